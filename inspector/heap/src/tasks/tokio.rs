//! tokio's tasks. Each is one block, a `Cell`, that starts with a header and holds the future.
//!
//! The runtime knows a task only by its header. The header's vtable points to an instance of a
//! generic function, and that has the same type arguments as the `Cell`.

use super::futures::{Spawned, member, state_of};
use super::{TaskKind, own_type};
use crate::allocators::blocks::Block;
use rookscope_symbols::TypeId;
use rookscope_values::Inspector;
use rustc_hash::FxHashMap;

const CELL: &str = "tokio::runtime::task::core::Cell<";
const POLL: &str = "tokio::runtime::task::raw::poll<";
/// The bits of a task's state.
const RUNNING: u64 = 1;
const COMPLETE: u64 = 2;
/// How many wrappers may lie around the enum that holds the future.
const MAX_WRAPPERS: usize = 8;

pub(super) fn is_cell(type_name: &str) -> bool {
    type_name.starts_with(CELL)
}

/// Whether this is the future that awaits a task. It is only the address of the task's `Cell`.
pub(super) fn is_join_handle(type_name: &str) -> bool {
    type_name.starts_with("tokio::runtime::task::join::JoinHandle<")
}

/// Reads the tasks of a program that uses tokio.
pub(super) struct Cells<'a> {
    inspector: &'a Inspector,
    /// The offsets of the header's state and vtable, and of the vtable's `poll`.
    offsets: [u64; 3],
    by_vtable: FxHashMap<u64, Option<TypeId>>,
    /// Why the type of some task is not known.
    pub(super) gap: Option<String>,
}

impl<'a> Cells<'a> {
    pub(super) fn new(inspector: &'a Inspector) -> Option<Self> {
        let symbols = inspector.symbols();
        let header = symbols.resolve(&own_type(symbols, "tokio::runtime::task::core::Header")?);
        let vtable = symbols.resolve(&own_type(symbols, "tokio::runtime::task::raw::Vtable")?);
        let offset = |ty, name| Some(member(inspector, (ty, 0), name)?.1);
        let offsets =
            [offset(header, "state")?, offset(header, "vtable")?, offset(vtable, "poll")?];
        Some(Cells { inspector, offsets, by_vtable: FxHashMap::default(), gap: None })
    }

    pub(super) fn in_block(&mut self, block: Block) -> Option<Spawned> {
        let (symbols, target) = (self.inspector.symbols(), self.inspector.target());
        let [_, vtable, poll] = self.offsets;
        let vtable = target.read_pointer(block.payload().checked_add(vtable)?).ok()?;
        let module = symbols.module_at(vtable)?;
        let cell_type = || {
            let poll = target.read_pointer(vtable.checked_add(poll)?).ok()?;
            super::own_modules(symbols)
                .find(|&own| own == module && symbols.module_at(poll) == Some(own))?;
            symbols.function_name_at(poll).filter(|name| name.starts_with(POLL))?;
            let ty = symbols.function_instance(poll, CELL.trim_end_matches('<'));
            let ty = ty.and_then(|ty| symbols.ambiguity(ty).map_or(Ok(ty), |why| Err(why.into())));
            ty.map_err(|why| self.gap = Some(format!("a tokio task cannot be read: {why}"))).ok()
        };
        let ty = (*self.by_vtable.entry(vtable).or_insert_with(cell_type))?;
        symbols.ty(ty).size.filter(|&size| size <= block.size())?;
        self.read(ty, block.payload())
    }

    pub(super) fn read(&mut self, ty: TypeId, address: u64) -> Option<Spawned> {
        let (inspector, target) = (self.inspector, self.inspector.target());
        let symbols = inspector.symbols();
        let state = target.read_pointer(address.checked_add(self.offsets[0])?).ok()?;
        let core = member(inspector, (ty, address), "core").filter(|_| state & COMPLETE == 0)?;
        let unwrap = |&(ty, at): &(TypeId, u64)| {
            let inner = inspector.members_of(ty).first()?;
            Some((inner.ty, at.checked_add(inner.offset()?)?))
        };
        let mut wrappers =
            std::iter::successors(member(inspector, core, "stage"), unwrap).take(MAX_WRAPPERS);
        let (stage, at) = wrappers.find_map(|(ty, at)| Some((state_of(symbols, ty, at)?, at)))?;
        let fields =
            (stage.name == "Running").then_some((stage.ty, at.checked_add(stage.offset)?))?;
        Some(Spawned {
            kind: TaskKind::TokioTask,
            address,
            id: member(inspector, core, "task_id").and_then(|(_, at)| target.read_uint(at, 8).ok()),
            is_running: state & RUNNING != 0,
            future: unwrap(&fields)?,
        })
    }
}
