//! A target without its libraries, whose symbols take most of the time of a short run.

use rookscope_memory::{Facts, Fault, Target};
use std::sync::Arc;

struct Alone(Facts, Arc<dyn Target>);

pub(crate) fn without_libraries(target: Arc<dyn Target>) -> Arc<dyn Target> {
    let mut facts = target.facts().clone();
    facts.modules.truncate(1);
    Arc::new(Alone(facts, target))
}

impl Target for Alone {
    fn facts(&self) -> &Facts {
        &self.0
    }

    fn run_at(&self, address: u64) -> Result<&[u8], Fault> {
        self.1.run_at(address)
    }

    fn is_readable(&self, address: u64, len: u64) -> bool {
        self.1.is_readable(address, len)
    }
}
