//! What each waiting thread waits for, and who holds that.

use crate::{Finding, Subject};

/// The rule for [`Cause::Deadlock`](crate::Cause::Deadlock).
pub fn deadlock(_subject: &dyn Subject) -> Option<Finding> {
    None
}
