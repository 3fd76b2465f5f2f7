//! What debug info says about suspended work: C++ coroutines and Rust futures.

use std::ops::Range;

use crate::{Local, Source, Symbols, TypeId};

/// The function that resumes a C++20 coroutine. The coroutine's frame starts with its address.
#[derive(Clone, Debug)]
pub struct Coroutine {
    pub name: Option<String>,
    /// Where the coroutine is declared.
    pub source: Option<Source>,
    /// The code that GCC places at the closing brace, which is of the compiler's own making.
    pub at_closing_brace: Vec<Range<u64>>,
    /// The type of its frame. clang leaves it out when it optimises.
    pub frame_type: Option<TypeId>,
    /// The code that may suspend it: that of this function, and of the one that starts it.
    pub code: Vec<Range<u64>>,
}

/// A C++ coroutine's frame, and where it was suspended.
#[derive(Clone, Copy, Debug)]
pub struct Suspension {
    pub resume: u64,
    pub frame: u64,
    /// The instruction that recorded the suspension, and the register through which it reached the
    /// frame. Without them, only the parameters and the promise are known to be alive.
    pub site: Option<(u64, u16)>,
}

impl Symbols {
    /// The coroutine that the function at `address` resumes or destroys, if it is such a function.
    pub fn coroutine_at(&self, address: u64) -> Option<Coroutine> {
        self.debug_info_at(address)?.coroutine_at(self, address)
    }

    /// A suspended coroutine's parameters, its promise, and the locals that are declared by then.
    pub fn coroutine_locals(&self, suspension: Suspension) -> Vec<Local> {
        let info = self.debug_info_at(suspension.resume);
        info.map(|info| info.coroutine_locals(self, suspension)).unwrap_or_default()
    }

    /// The name of the function that holds `address`, whatever was inlined there.
    pub fn function_name_at(&self, address: u64) -> Option<String> {
        let info = self.debug_info_at(address)?;
        info.function_name(self, *info.functions_at(address).last()?)
    }

    /// The line of the function that holds `address`, and whether the code there was inlined from a
    /// call on that line.
    pub fn outer_line_at(&self, address: u64) -> Option<(Source, bool)> {
        let info = self.debug_info_at(address)?;
        match *info.functions_at(address) {
            [.., inlined, _] => Some((info.inlined_at(inlined)?, true)),
            _ => Some((info.line_at(address)?, false)),
        }
    }

    /// Where a variant of a Rust enum is declared. For the state of a future, that is its `await`.
    pub fn variant_source(&self, ty: TypeId, variant: &str) -> Option<Source> {
        let description = self.description_of(self.strip(ty))?;
        self.debug_info(description.module)?.variant_source(description.token, variant)
    }
}
