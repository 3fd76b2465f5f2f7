//! The variables that a frame sees.

use foldhash::HashSet;
use rookscope_memory::Thread;

use super::Stack;
use crate::{Global, Location, Symbols, Variable, names};

/// A parameter or local variable.
#[derive(Clone, Debug)]
pub struct Local {
    pub variable: Variable,
    pub is_parameter: bool,
}

impl Symbols {
    /// A frame's parameters, then the locals in scope from the outermost block inwards. Of two
    /// with one name, the later hides the earlier.
    pub fn locals(&self, stack: &Stack, frame: usize) -> Vec<Local> {
        self.locals_named(stack, frame, None).unwrap_or_default()
    }

    /// What `name` means among a frame's parameters and locals.
    pub fn local(&self, stack: &Stack, frame: usize, name: &str) -> Option<Variable> {
        Some(self.locals_named(stack, frame, Some(name))?.pop()?.variable)
    }

    /// Whether a frame outside the `ignored` modules has a local of this name. Unlike a
    /// [`Stack`], it does not read those modules' debug info.
    pub fn may_have_local(
        &self,
        thread: &Thread,
        name: &str,
        ignored: &dyn Fn(usize) -> bool,
    ) -> bool {
        let is_read = |at| !self.module_at(at).is_some_and(ignored);
        let stack = self.stack_of(thread, self.unwind(thread), &is_read);
        self.find_local(&stack, name, &|_| true).is_some()
    }

    /// The innermost `wanted` frame in which `name` has a value; failing that, the innermost that has the name.
    pub fn find_local(
        &self,
        stack: &Stack,
        name: &str,
        wanted: &dyn Fn(usize) -> bool,
    ) -> Option<(usize, Variable)> {
        let mut without_value = None;
        // A deep recursion repeats the same few addresses, and each needs to be searched only once.
        let mut tried = HashSet::default();
        for (frame, slot) in stack.slots.iter().enumerate() {
            if !tried.insert((stack.activations[slot.activation].at, slot.depth)) {
                continue;
            }
            let Some(variable) = self.local(stack, frame, name).filter(|_| wanted(frame)) else {
                continue;
            };
            if matches!(variable.location, Location::Address(_) | Location::Bytes { .. }) {
                return Some((frame, variable));
            }
            without_value.get_or_insert((frame, variable));
        }
        without_value
    }

    /// As [`Self::globals_named`], as a frame's code would see it: in the function's classes and
    /// namespaces first, and of several files' statics, that of its own file.
    pub fn globals_seen_from(&self, stack: &Stack, frame: usize, name: &str) -> Vec<Global> {
        let own = || {
            let slot = stack.slots.get(frame)?;
            let at = stack.activations[slot.activation].at;
            let module = self.module_at(at)?;
            let info = self.debug_info(module)?;
            let function = info.function_name(self, *slot.functions.get(slot.depth)?)?;
            let scopes =
                if name.starts_with("::") { Vec::new() } else { names::segments(&function) };
            let mut paths = (0..=scopes.len())
                .rev()
                .map(|depth| [&scopes[..depth], &[name]].concat().join("::"));
            paths.find_map(|path| {
                let mut found = self.globals_among(&path, std::iter::once(module));
                found.retain(Global::is_defined);
                let is_near = |global: &Global| info.shares_unit(global.token, at);
                if found.iter().any(is_near) {
                    found.retain(is_near);
                }
                (!found.is_empty()).then_some(found)
            })
        };
        own().unwrap_or_else(|| self.globals_named(name))
    }

    fn locals_named(&self, stack: &Stack, frame: usize, name: Option<&str>) -> Option<Vec<Local>> {
        let slot = stack.slots.get(frame)?;
        let (function, frame) = (*slot.functions.get(slot.depth)?, stack.machine_frame(slot));
        let info = self.debug_info_at(frame.activation().at)?;
        Some(info.locals(self, frame, function, name))
    }
}
