//! Blocks grouped by the call stack that their headers record.
//!
//! Only a question about sites reads the stacks, so other questions do not pay for them.

use crate::Heap;
use crate::allocators::blocks::{Node, Tag};
use rookscope_symbols::{Frame, Symbols};
use rookscope_values::Allocator;
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, PoisonError};

/// A distinct call stack, or one of the [`REMARKS`].
pub(crate) type Site = u32;

/// The names of the first sites, which stand for blocks without a stack.
const REMARKS: [&str; 3] = ["(no call stack)", "(unreadable call stack)", "(other call stacks)"];
const NO_STACK: Site = 0;
const UNREADABLE: Site = 1;
const OTHERS: Site = 2;
const MAX_SITES: usize = 1 << 22;

/// What stands between the frames in a site's name.
pub(super) const CALLED_BY: &str = " ← ";

/// The site of every block.
#[derive(Default)]
pub(crate) struct Sites {
    of_block: Vec<Site>,
    /// The return addresses of each site after the remarks, innermost first.
    stacks: Vec<Arc<[u64]>>,
    /// The text of each frame at a return address. Most stacks share most of their addresses.
    frames: Mutex<FxHashMap<u64, Arc<[String]>>>,
}

impl Sites {
    fn read(heap: &Heap) -> Self {
        let (inventory, mut sites) = (&heap.inventory, Self::default());
        let mut allocators = FxHashMap::<Tag, Option<Allocator>>::default();
        let mut numbers = FxHashMap::<Arc<[u64]>, Site>::default();
        // Distinct stacks lie in distinct memory, unless the headers are damaged.
        let mut room = inventory.target_size / 4;
        let (symbols, mut stack) = (heap.inspector.symbols(), Vec::new());
        for block in inventory.blocks.iter() {
            let allocator = allocators.entry(block.tag()).or_insert_with(|| {
                heap.inspector.allocator(inventory.tags.get(block.tag()).stack_reader?)
            });
            let Some((allocator, header)) =
                allocator.as_ref().and_then(|it| Some((it, it.header?)))
            else {
                sites.of_block.push(NO_STACK);
                continue;
            };
            let read = allocator.stack(block.payload().wrapping_sub(header.size), &mut stack);
            stack.iter_mut().for_each(|address| *address = symbols.unsigned(*address));
            let site = match read {
                Err(_) => UNREADABLE,
                Ok(()) if stack.is_empty() => NO_STACK,
                Ok(()) => match numbers.get(&stack[..]) {
                    Some(&site) => site,
                    None if room < stack.len() as u64 || numbers.len() >= MAX_SITES => OTHERS,
                    None => {
                        room -= stack.len() as u64;
                        let site = (REMARKS.len() + sites.stacks.len()) as Site;
                        let stack = Arc::<[u64]>::from(&stack[..]);
                        numbers.insert(stack.clone(), site);
                        sites.stacks.push(stack);
                        site
                    }
                },
            };
            sites.of_block.push(site);
        }
        sites
    }

    fn stack(&self, site: Site) -> Option<&[u64]> {
        Some(&self.stacks[(site as usize).checked_sub(REMARKS.len())?])
    }
}

impl Heap {
    fn sites(&self) -> &Sites {
        self.sites.get_or_init(|| Sites::read(self))
    }

    /// Whether the header of any block records a call stack.
    pub fn has_sites(&self) -> bool {
        self.inventory.tags.has_stacks() && self.sites().of_block.iter().any(|&it| it != NO_STACK)
    }

    pub(crate) fn site_of(&self, block: Node) -> Site {
        self.sites().of_block[block as usize]
    }

    /// The text of each frame, innermost first. It has no address that differs between two runs,
    /// so `diff` can match sites by name.
    pub(crate) fn site_frames(&self, site: Site) -> Vec<String> {
        let (sites, symbols) = (self.sites(), self.inspector.symbols());
        let Some(stack) = sites.stack(site) else { return vec![REMARKS[site as usize].into()] };
        let mut known = sites.frames.lock().unwrap_or_else(PoisonError::into_inner);
        let mut frames = Vec::new();
        for &address in stack {
            let found = known.entry(address).or_insert_with(|| {
                let frames = symbols.frames_returning_to(address);
                frames.iter().map(|frame| describe(symbols, frame)).collect()
            });
            frames.extend(found.iter().cloned());
            // As in a debugger, the code that calls `main` is left out.
            if found.last().is_some_and(|it| it == "main" || it.starts_with("main (")) {
                break;
            }
        }
        frames
    }

    pub(crate) fn site_name(&self, site: Site) -> String {
        self.site_frames(site).join(CALLED_BY)
    }

    /// Whether the site's name shows a word that is in no module, and so may be any data.
    pub(crate) fn is_site_data(&self, site: Site) -> bool {
        let symbols = self.inspector.symbols();
        let stack = self.sites().stack(site).unwrap_or_default();
        stack.iter().any(|address| symbols.module_at(address.saturating_sub(1)).is_none())
    }
}

fn describe(symbols: &Symbols, frame: &Frame) -> String {
    let name = frame.short_name().unwrap_or_else(|| match frame.module {
        Some(module) => {
            let module = &symbols.modules()[module];
            format!("{}+{:#x}", module.name(), frame.pc.wrapping_sub(module.base))
        }
        None => format!("{:#x}", frame.pc),
    });
    match &frame.source {
        Some(source) => {
            let file = source.file.rsplit(['/', '\\']).next().unwrap_or_default();
            format!("{name} ({file}:{})", source.line)
        }
        None => name,
    }
}
