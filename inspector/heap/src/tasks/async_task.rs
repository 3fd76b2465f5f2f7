//! The tasks of the crate async-task, on which smol, async-std and Bevy run futures.
//!
//! Each is one block that starts with a header. Its vtable gives the offset of the future, and has a
//! function whose first type argument is the future's type.

use super::futures::{Spawned, member};
use super::{TaskKind, own_modules};
use crate::allocators::blocks::Block;
use rookscope_symbols::{TemplateArgument, TypeId};
use rookscope_values::Inspector;
use rustc_hash::FxHashMap;

const RUN: &str = "async_task::raw::";
/// The bits of a task's state.
const RUNNING: u64 = 2;
const COMPLETED_OR_CLOSED: u64 = 4 | 8;

/// Reads the tasks of a program that uses async-task.
pub(super) struct RawTasks<'a> {
    inspector: &'a Inspector,
    /// The offsets of a header's vtable and state. In some versions they depend on its metadata.
    headers: Vec<(u64, u64)>,
    /// The offsets of the vtable's `run` and `layout_info`, and of `offset_f` in the latter.
    offsets: [u64; 3],
    /// The type and offset of the future.
    by_vtable: FxHashMap<u64, Option<(TypeId, u64)>>,
}

impl<'a> RawTasks<'a> {
    pub(super) fn new(inspector: &'a Inspector) -> Option<Self> {
        let symbols = inspector.symbols();
        let offset = |ty, name| Some(member(inspector, (ty, 0), name)?.1);
        let named = |path| Some(symbols.resolve(&super::own_type(symbols, path)?));
        let vtable = named("async_task::raw::TaskVTable")?;
        let future = offset(named("async_task::raw::TaskLayout")?, "offset_f")?;
        let offsets = [offset(vtable, "run")?, offset(vtable, "layout_info")?, future];
        let path = ["async_task", "header", "Header"];
        let headers = own_modules(symbols).flat_map(|module| symbols.types_named_in(module, &path));
        let headers = headers.map(|header| symbols.resolve(&header));
        let mut headers: Vec<_> =
            headers.filter_map(|it| Some((offset(it, "vtable")?, offset(it, "state")?))).collect();
        headers.sort_unstable();
        headers.dedup();
        Some(RawTasks { inspector, headers, offsets, by_vtable: FxHashMap::default() })
    }

    pub(super) fn in_block(&mut self, block: Block) -> Option<Spawned> {
        let (symbols, target) = (self.inspector.symbols(), self.inspector.target());
        let word = |start: u64, offset| target.read_pointer(start.checked_add(offset)?).ok();
        let ([run, layout, future], address) = (self.offsets, block.payload());
        let read_vtable = |vtable| {
            let run = word(vtable, run)?;
            own_modules(symbols).find(|&own| symbols.module_at(run) == Some(own))?;
            symbols
                .function_name_at(run)
                .filter(|it| it.starts_with(RUN) && it.contains("::run<"))?;
            match *symbols.function_arguments(run).ok()?.first()? {
                TemplateArgument::Type(ty) => Some((ty, word(word(vtable, layout)?, future)?)),
                _ => None,
            }
        };
        self.headers.iter().find_map(|&(vtable, state)| {
            let vtable = word(address, vtable).filter(|&it| symbols.module_at(it).is_some())?;
            let (ty, offset) =
                (*self.by_vtable.entry(vtable).or_insert_with(|| read_vtable(vtable)))?;
            let state = word(address, state).filter(|state| state & COMPLETED_OR_CLOSED == 0)?;
            let fits = offset.checked_add(symbols.ty(ty).size?)? <= block.size();
            let (is_running, future) = (state & RUNNING != 0, (ty, address.wrapping_add(offset)));
            fits.then_some(Spawned {
                kind: TaskKind::Future,
                address,
                id: None,
                is_running,
                future,
            })
        })
    }
}
