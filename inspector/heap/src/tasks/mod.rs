//! Work that is on no thread: parked fibers, suspended C++ coroutines and Rust futures.
//!
//! A task is found in two ways. The heap's blocks are scanned for the marks that [`fibers`],
//! [`coroutines`], [`tokio`] and [`async_task`] leave, which needs no pointer to the task. Then a [`search`] goes
//! from the variables, and from the locals of each task, to the objects that stand for tasks. That
//! also gives them names. Work that is [`running`] on a thread is left out.
//!
//! The tasks' locals become roots of the graph, so this comes between the first two stages.

mod async_task;
mod coroutines;
mod fibers;
mod futures;
mod running;
mod search;
mod stack_scan;
mod suspension_sites;
mod tokio;

pub use search::{Met, Name, Search};

use crate::allocators::inventory::Inventory;
use crate::{Cancelled, Progress};
use coroutines::Coroutines;
use fibers::Fibers;
use futures::Futures;
use rookscope_memory::Os;
use rookscope_symbols::{Frame, FrameKind, Local, Source, Stack, Symbols, TypeCandidate};
use rookscope_values::Inspector;
use running::Running;
use rustc_hash::FxHashMap;
use search::own_modules;

/// How many values are looked at for tasks.
const SEARCH_BUDGET: u64 = 1_000_000;

/// What sort of work a task is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskKind {
    Fiber,
    Coroutine,
    Future,
    TokioTask,
}

/// A parked fiber, or a chain of coroutines or futures of which each awaits the one before.
#[derive(Clone, Debug)]
pub struct Task {
    pub kind: TaskKind,
    /// The object that stands for it: a fiber's context, or the outermost coroutine or future.
    pub address: u64,
    /// The number or name that its scheduler gave it. This is data of the program.
    pub id: Option<String>,
    /// A variable that leads to it.
    pub name: Option<Name>,
    /// `None` if that cannot be told.
    pub is_started: Option<bool>,
    /// The type that its innermost future awaits.
    pub awaits: Option<String>,
    /// The position of a task that awaits this one among others, or through a handle.
    pub awaited_by: Option<usize>,
    /// Innermost first.
    pub frames: Vec<TaskFrame>,
    /// Why a fiber's frames end before its first function.
    pub cut_short: Option<String>,
}

/// A function of a task, at the place where it will go on.
#[derive(Clone, Debug)]
pub struct TaskFrame {
    /// Its `pc` is 0 where no instruction is known.
    pub frame: Frame,
    pub locals: Vec<Local>,
}

/// The tasks of a target.
#[derive(Clone, Debug, Default)]
pub struct Tasks {
    pub all: Vec<Task>,
    /// Why some may be missing, as clauses in lower case.
    pub gaps: Vec<String>,
}

impl Task {
    fn new(kind: TaskKind, address: u64, frames: Vec<TaskFrame>) -> Task {
        let (id, name, awaits, awaited_by, cut_short) = Default::default();
        Task {
            kind,
            address,
            id,
            name,
            is_started: Some(true),
            awaits,
            awaited_by,
            frames,
            cut_short,
        }
    }
}

impl TaskFrame {
    /// The frame of a coroutine or a future, which is on no stack.
    fn suspended(function: Option<String>, source: Option<Source>, locals: Vec<Local>) -> Self {
        let kind = FrameKind::Call;
        TaskFrame {
            frame: Frame { pc: 0, kind, function, source, module: None, is_guessed: false },
            locals,
        }
    }
}

/// Which sorts of task a program can have at all, by its types and symbols.
#[derive(Clone, Copy)]
struct Possible {
    fibers: bool,
    coroutines: bool,
    futures: bool,
}

impl Possible {
    fn of(inspector: &Inspector) -> Option<Possible> {
        let symbols = inspector.symbols();
        let possible = Possible {
            fibers: fibers::are_possible(inspector),
            coroutines: own_type(symbols, "std::coroutine_handle").is_some(),
            futures: own_type(symbols, "core::task::wake::Context").is_some(),
        };
        let has_run = !inspector.target().threads().is_empty();
        (has_run && (possible.fibers || possible.coroutines || possible.futures))
            .then_some(possible)
    }
}

/// The type with this path in the program's own debug info, whatever its template arguments.
fn own_type(symbols: &Symbols, path: &str) -> Option<TypeCandidate> {
    let stems: Vec<_> = path.split("::").collect();
    own_modules(symbols).find_map(|module| symbols.types_named_in(module, &stems).next())
}

impl Tasks {
    /// Whether the program has the types or symbols of any sort of task.
    pub fn are_possible(inspector: &Inspector) -> bool {
        Possible::of(inspector).is_some()
    }

    /// Finds the tasks. That takes a walk of the heap only in a program that can have any.
    pub fn find(inspector: &Inspector, progress: &Progress) -> Result<Tasks, Cancelled> {
        let symbols = inspector.symbols();
        let mut tasks = Tasks::default();
        if Tasks::are_possible(inspector) {
            let allocators: Vec<_> = inspector.allocators().into_iter().flatten().collect();
            let inventory = Inventory::take(inspector, &allocators, progress)?;
            tasks = Tasks::among(inspector, &inventory, progress)?;
            tasks.gaps.extend(inventory.coverage.reason().map(Into::into));
        }
        if inspector.target().arch().os == Os::Windows {
            tasks.gaps.push("on Windows, only the fibers that a layout describes are read".into());
        }
        if !symbols.has_debug_info(0) {
            tasks.gaps.push("the program has no debug info".into());
        }
        Ok(tasks)
    }

    /// As [`Self::find`], once the blocks are known.
    pub(crate) fn among(
        inspector: &Inspector,
        inventory: &Inventory,
        progress: &Progress,
    ) -> Result<Tasks, Cancelled> {
        let Some(possible) = Possible::of(inspector) else { return Ok(Tasks::default()) };
        progress.begin("Finding tasks", 0)?;
        let symbols = inspector.symbols();
        let stacks: Vec<Stack> =
            inspector.target().threads().iter().map(|thread| symbols.stack(thread)).collect();
        let running = Running::new(symbols, &stacks);
        let mut fibers = Fibers::new(inspector, inventory, &stacks);
        let mut coroutines = Coroutines::new(inspector, &running);
        let mut futures = Futures::new(inspector, &running);
        let mut cells = tokio::Cells::new(inspector);
        let mut raw_tasks = async_task::RawTasks::new(inspector);
        let mut search = Search::new(inspector, move |ty| {
            let name = symbols.type_name(ty);
            possible.futures && (futures::is_future(name) || tokio::is_cell(name))
                || possible.coroutines && coroutines::is_handle(name)
                || possible.fibers && fibers::is_fiber(inspector, ty)
        });
        search.restart(SEARCH_BUDGET, Vec::new());
        search.add_globals();
        for only_own in [true, false] {
            let threads = stacks.iter().enumerate();
            threads.for_each(|(thread, stack)| search.add_locals(thread, stack, only_own));
        }

        if possible.fibers {
            stack_scan::scan(inspector, inventory, &mut fibers, progress)?;
        }
        for block in inventory.blocks.iter().filter(|_| possible.coroutines || possible.futures) {
            progress.check()?;
            if possible.coroutines {
                coroutines.add(block.payload(), Some(block.size()));
            }
            let cell = cells.as_mut().and_then(|it| it.in_block(*block));
            if let Some(task) = cell.or_else(|| raw_tasks.as_mut()?.in_block(*block)) {
                futures.add_spawned(task);
            }
        }

        let mut names = FxHashMap::default();
        let mut searched = [0; 3];
        // The locals of tasks are searched last, since other variables give better names.
        let mut add_locals = |search: &mut Search, found: [&[TaskFrame]; 3]| {
            for (frames, searched) in found.into_iter().zip(&mut searched) {
                for TaskFrame { frame, locals } in &frames[*searched..] {
                    let place = frame.short_name().map(|name| format!("{name}, a task"));
                    locals
                        .iter()
                        .for_each(|it| search.add_variable(&it.variable, place.as_deref()));
                }
                *searched = frames.len();
            }
        };
        while let Some(met) = search.next().or_else(|| {
            add_locals(&mut search, [fibers.frames(), coroutines.frames(), futures.frames()]);
            search.next()
        }) {
            progress.check()?;
            let name = symbols.type_name(symbols.strip(met.value.ty));
            let address = met.value.address();
            let task = match address {
                Some(address) if inventory.is_freed(address) => continue,
                Some(address) if futures::is_future(name) => {
                    let is_boxed = inventory
                        .blocks
                        .find(address)
                        .is_some_and(|block| inventory.blocks[block as usize].payload() == address);
                    futures.add(met.value.ty, address, is_boxed);
                    Some(address)
                }
                Some(address) if tokio::is_cell(name) => {
                    let cell = cells.as_mut().and_then(|it| it.read(met.value.ty, address));
                    cell.into_iter().for_each(|cell| futures.add_spawned(cell));
                    None
                }
                Some(address) if coroutines::is_handle(name) => {
                    let frame = inspector.target().read_pointer(address).ok();
                    let frame = frame.filter(|&frame| !inventory.is_freed(frame));
                    frame.inspect(|&frame| coroutines.add(frame, None))
                }
                _ => {
                    search.enter(&met);
                    address.filter(|_| possible.fibers).and_then(|at| fibers.add(met.value.ty, at))
                }
            };
            if let Some(task) = task.filter(|task| !names.contains_key(task)) {
                // A promise names the coroutine that it will resume, but does not own it.
                let name = Some(met.name()).filter(|it| !it.path.to_string().contains("_promise."));
                names.extend(name.map(|name| (task, name)));
            }
        }

        let mut tasks = Tasks::default();
        for mut found in [fibers.finish(), coroutines.finish(), futures.finish()] {
            for task in &mut found {
                task.name = names.get(&task.address).cloned();
                task.awaited_by = task.awaited_by.map(|position| position + tasks.all.len());
            }
            tasks.all.append(&mut found);
        }
        tasks.gaps.extend(cells.and_then(|cells| cells.gap));
        if !search.is_complete() {
            tasks.gaps.push(format!("only the first {SEARCH_BUDGET} values were searched"));
        }
        Ok(tasks)
    }
}

/// Joins coroutines or futures into chains, each listed from its innermost link outwards.
///
/// `awaited_by` gives for each link the one that awaits it. A link that awaits several ends its own
/// chain, and each of those starts another, which comes with the position of the chain that awaits it.
/// Links that await each other in a ring, as in damaged memory, form a chain too.
fn chains(awaited_by: &[Option<usize>]) -> Vec<(Vec<usize>, Option<usize>)> {
    let mut awaited = vec![Vec::new(); awaited_by.len()];
    for (link, outer) in awaited_by.iter().enumerate() {
        outer.iter().for_each(|&outer| awaited[outer].push(link));
    }
    let (mut chains, mut is_taken) = (Vec::new(), vec![false; awaited_by.len()]);
    let all = 0..awaited_by.len();
    for start in all.clone().filter(|&link| awaited_by[link].is_none()).chain(all) {
        let mut starts = vec![(start, None)];
        while let Some((mut link, outer)) = starts.pop() {
            let mut chain = Vec::new();
            while !std::mem::replace(&mut is_taken[link], true) {
                chain.push(link);
                match awaited[link][..] {
                    [only] => link = only,
                    ref all => starts.extend(all.iter().rev().map(|&it| (it, Some(chains.len())))),
                }
            }
            chain.reverse();
            chains.extend((!chain.is_empty()).then_some((chain, outer)));
        }
    }
    chains
}

#[cfg(test)]
mod tests {
    use super::chains;

    #[test]
    fn a_chain_forks_where_a_link_awaits_several() {
        let found = chains(&[Some(1), Some(4), Some(1), Some(2), None]);
        assert_eq!(found, [(vec![1, 4], None), (vec![0], Some(0)), (vec![3, 2], Some(0))]);
    }

    #[test]
    fn a_ring_is_one_chain() {
        assert_eq!(chains(&[Some(1), Some(0), Some(2)]), [(vec![1, 0], None), (vec![2], None)]);
    }
}
