//! Where jemalloc's structures keep their members, in each known version.

use crate::allocators::common::Struct;
use rookscope_symbols::Symbols;

/// Offsets and sizes in bytes.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// Version 5.3 rearranged an extent's bits, the thread caches and an arena's bins.
    pub(super) is_before_5_3: bool,
    pub(super) extent: ExtentLayout,
    pub(super) cache_bin: CacheBinLayout,
    /// The size of `bin_info_t`, which describes a class of small blocks.
    pub(super) class_size: u64,
    pub(super) arena: ArenaLayout,
}

/// `edata_t`, or `extent_t` before 5.3.
#[derive(Clone, Copy)]
pub(super) struct ExtentLayout {
    pub(super) bits: u64,
    pub(super) address: u64,
    pub(super) size: u64,
    pub(super) bitmap: u64,
}

/// `cache_bin_t`: one thread's stack of free blocks of one size.
#[derive(Clone, Copy)]
pub(super) struct CacheBinLayout {
    pub(super) size: u64,
    /// The top of the stack. Before 5.3, its bottom.
    pub(super) stack: u64,
    /// The low 16 bits of the stack's bottom. Before 5.3, the number of blocks on it.
    pub(super) extent: u64,
}

/// `arena_t`, and its `bin_t` for each class of small blocks.
#[derive(Clone, Copy)]
pub(super) struct ArenaLayout {
    pub(super) base: u64,
    pub(super) active_pages: u64,
    /// The bins. Before 5.3, a pointer to the bins of each class.
    pub(super) bins: u64,
    pub(super) bin_size: u64,
    pub(super) bin_blocks: u64,
}

const V5_2: Layout = Layout {
    is_before_5_3: true,
    extent: ExtentLayout { bits: 0, address: 8, size: 16, bitmap: 64 },
    cache_bin: CacheBinLayout { size: 24, stack: 16, extent: 4 },
    class_size: 40,
    arena: ArenaLayout {
        base: 29480,
        active_pages: 10344,
        bins: 29192,
        bin_size: 280,
        bin_blocks: 160,
    },
};

const fn since_5_3(base: u64, active_pages: u64, bins: u64) -> Layout {
    Layout {
        is_before_5_3: false,
        cache_bin: CacheBinLayout { size: 24, stack: 0, extent: 20 },
        arena: ArenaLayout { base, active_pages, bins, bin_size: 224, bin_blocks: 136 },
        ..V5_2
    }
}

/// The builds for x86-64.
const KNOWN: [Layout; 5] = [
    since_5_3(78936, 10656, 78952),   // 5.3.0
    since_5_3(80648, 12296, 80704),   // 5.3.1
    since_5_3(100744, 12424, 100800), // 5.4
    V5_2,
    // With blocks aligned to 8 bytes, as Redis builds it, there are three more classes.
    Layout { arena: ArenaLayout { base: 29504, ..V5_2.arena }, ..V5_2 },
];

impl Layout {
    /// The one layout that the module's debug info gives, or else all known ones.
    pub(super) fn candidates(symbols: &Symbols, module: usize) -> Vec<Self> {
        Self::from_debug_info(symbols, module).map_or(KNOWN.to_vec(), |layout| vec![layout])
    }

    fn from_debug_info(symbols: &Symbols, module: usize) -> Option<Self> {
        let find = |name| Struct::find(symbols, module, &[name]);
        let (cache_bin, arena, bin) = (find("cache_bin_s")?, find("arena_s")?, find("bin_s")?);
        let is_before_5_3 = cache_bin.offset("ncached").is_some();
        let [extent, stack, stack_extent, active_pages] = match is_before_5_3 {
            true => ["extent_s", "avail", "ncached", "nactive"],
            false => ["edata_s", "stack_head", "low_bits_empty", "pa_shard.nactive"],
        };
        let extent = find(extent)?;
        Some(Self {
            is_before_5_3,
            extent: ExtentLayout {
                bits: extent.offset("e_bits")?,
                address: extent.offset("e_addr")?,
                size: extent.offset("e_size_esn")?,
                bitmap: extent.offset("e_slab_data")?,
            },
            cache_bin: CacheBinLayout {
                size: cache_bin.size()?,
                stack: cache_bin.offset(stack)?,
                extent: cache_bin.offset(stack_extent)?,
            },
            class_size: find("bin_info_s")?.size()?,
            arena: ArenaLayout {
                base: arena.offset("base")?,
                active_pages: arena.offset(active_pages)?,
                bins: arena.offset("all_bins").or(arena.offset("bins"))?,
                bin_size: bin.size()?,
                bin_blocks: bin.offset("stats.curregs")?,
            },
        })
    }
}
