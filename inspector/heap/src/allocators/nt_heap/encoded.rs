//! Blocks that Microsoft's runtime holds only by encoded pointers, such as its tables of exit functions.
//!
//! Such a pointer is rotated and mixed with the runtime's security cookie, so no search for pointers
//! would find it, and the block would look leaked.

use crate::allocators::Words;
use crate::allocators::blocks::Block;
use crate::searched;
use rookscope_memory::Module;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The position of the load configuration among the directories of a PE header.
const LOAD_CONFIGURATION: u64 = 10;
/// A process can have the debug and the release runtime, each for both widths of pointer.
const MAX_RUNTIMES: usize = 4;

/// The blocks whose encoded address is among the variables of a module.
pub(super) fn held_blocks(words: Words, blocks: &[Block]) -> Vec<Range<u64>> {
    let (target, mut encoded) = (words.target, FxHashMap::default());
    // A module's table is encoded by the shared runtime, unless the module has a runtime of its own.
    let runtimes =
        target.modules().iter().filter(|it| it.name().to_lowercase().starts_with("ucrtbase"));
    let shared: Vec<_> = runtimes.take(MAX_RUNTIMES).filter_map(|it| cookie(words, it)).collect();
    let with_cookies = target.modules().iter().flat_map(|module| {
        let cookies = shared.iter().copied().chain(cookie(words, module));
        cookies.map(move |cookie| (module, cookie))
    });
    for (module, cookie) in with_cookies {
        let decode = |word: u64| match words.word {
            8 => (word ^ cookie).rotate_right(cookie as u32 % 64),
            _ => u64::from(((word ^ cookie) as u32).rotate_right(cookie as u32 % 32)),
        };
        for region in searched::regions(target).filter(|it| module.contains(it.range.start)) {
            searched::for_each_run(target, region.range.clone(), |_, bytes| {
                // A table is three pointers: to its start, past its last entry, and to its end.
                let mut last = [0; 3];
                for word in bytes.chunks_exact(words.word as usize) {
                    last = [last[1], last[2], decode(target.arch().uint(word))];
                    if last.is_sorted() && (1..1 << 24).contains(&(last[2] - last[0])) {
                        encoded.insert(last[0], last[2]);
                    }
                }
            });
        }
    }
    let held = blocks.iter().filter(|it| encoded.get(&it.start()) == Some(&it.end()));
    held.map(|block| block.start()..block.end()).collect()
}

fn cookie(words: Words, module: &Module) -> Option<u64> {
    let at = |offset: u64| module.base.checked_add(offset);
    let u32_at = |offset: u64| words.target.read_uint(at(offset)?, 4).ok();
    // Where the directories start after the PE signature, and where the cookie's address is.
    let (directories, member) = if words.word == 8 { (136, 0x58) } else { (120, 0x3c) };
    let configuration = u32_at(u32_at(0x3c)? + directories + 8 * LOAD_CONFIGURATION)?;
    let address = words.at(at(configuration + member).filter(|_| configuration != 0)?, 0)?;
    words.at(address, 0)
}
