//! Which members of a Rust future's state are alive.
//!
//! Each state lists the locals that it keeps, and then all that the future was created with. An
//! `async fn` moves those arguments into locals when it starts, and any future drops them when it
//! ends, but the debug info goes on listing them.

use rookscope_symbols::TypeId;

use crate::types::{Member, Repr, Types};

impl Types {
    /// Leaves out of a future's state the stale copies and the compiler's drop flags.
    pub(super) fn remove_stale_locals(&self, state: TypeId, members: &mut Vec<Member>) {
        let Some((is_function, given)) = self.started_future(state) else { return };
        let own_name = self.symbols.type_name(state).rsplit("::").next();
        let is_suspended = own_name.is_some_and(|it| it.starts_with("Suspend"));
        let arguments = members.split_off(members.len().saturating_sub(given));
        let is_nameless = |it: &Member| it.name.trim_start_matches('_').parse::<u32>().is_ok();
        members.retain(|it| !(is_nameless(it) && self.info(it.ty).repr == Repr::Bool));
        // rustc gives the variables of two calls of one macro the same place.
        members.dedup_by(|a, b| (&a.name, &a.route) == (&b.name, &b.route));
        for argument in arguments.into_iter().filter(|_| is_suspended) {
            // A number is copied and not moved, so it still says what the function was given.
            let is_kept = matches!(
                self.info(argument.ty).repr,
                Repr::Bool | Repr::Integer { .. } | Repr::Float(_) | Repr::Enum { .. }
            );
            if !is_function || is_kept && members.iter().all(|it| it.name != argument.name) {
                members.push(argument);
            }
        }
    }

    /// If `state` is a future's state other than its first: whether the future is that of a
    /// function, and how many values it was created with.
    fn started_future(&self, state: TypeId) -> Option<(bool, usize)> {
        let symbols = &self.symbols;
        symbols.type_name(state).contains("{async_").then_some(())?;
        let future = symbols.ty(symbols.enclosing_type(state)?);
        let first = future.as_record()?.variants.as_ref()?.variants.first()?;
        if first.name != "Unresumed" || first.ty == state {
            return None;
        }
        // The arguments of a generic function may be futures too, so only the path is looked at.
        let is_function = future.name.split('<').next()?.contains("{async_fn_env#");
        Some((is_function, symbols.ty(first.ty).as_record()?.members.len()))
    }
}
