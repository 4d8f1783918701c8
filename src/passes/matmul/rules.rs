//! Where Triton's versions select differently.

use crate::ir::Version;
use crate::target::Family;

pub(super) struct Rules {
    /// A forced MFMA size is refused when the tile's K is too shallow for it.
    pub checks_forced_k: bool,
    /// kpack stops short of making an operand wider than the tile.
    pub limits_kpack: bool,
    /// Tiles per warp follow from the scales' loads and the next dot, not from one known shuffle.
    pub groups_tiles_freely: bool,
    /// Widening casts before an FMA carry a rounding mode.
    pub rounds_widening: bool,
    pub transposes_wmma: bool,
    /// WMMA takes E4M3 with E5M2, instead of converting one to the other.
    pub mixes_wmma_fp8: bool,
    /// WMMA takes results smaller than its tile.
    pub takes_small_wmma: bool,
    /// WMMA pads a shallow K with zeros, and ignores a forced size.
    pub pads_wmma: bool,
    /// A scaled dot without an instruction is upcast in its MFMA layout, not decomposed.
    pub upcasts_in_layout: bool,
    /// One op both widens and scales a decomposed operand.
    pub fuses_scaling: bool,
    /// That op needs a thread to hold whole words along K.
    pub scales_whole_words: bool,
    /// With one decomposed scale, warps are spread so that few share it.
    pub spreads_scale: bool,
    /// A decomposed scale of 0 means 2^-127, as it should, and not zero.
    pub keeps_least_scale: bool,
}

impl Rules {
    pub fn of(version: Version, family: Family) -> Rules {
        use Version::*;
        let (decomposes_from, fuses_from) = match family {
            Family::Cdna1 | Family::Cdna2 | Family::Cdna3 => (V3_8, V3_6),
            Family::Cdna4 => (V3_6, V3_6),
            _ => (V3_5, V3_9),
        };
        Rules {
            checks_forced_k: version >= V3_6,
            limits_kpack: version >= V3_8,
            groups_tiles_freely: version >= V3_6,
            rounds_widening: version < V3_6,
            transposes_wmma: version >= V3_6,
            mixes_wmma_fp8: version >= V3_7,
            takes_small_wmma: version >= V3_8,
            pads_wmma: version >= V3_7,
            upcasts_in_layout: version < decomposes_from,
            fuses_scaling: version >= fuses_from,
            scales_whole_words: version >= V3_9,
            spreads_scale: version >= V3_8,
            keeps_least_scale: version >= V3_9,
        }
    }
}
