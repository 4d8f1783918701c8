//! Where Triton's versions select differently.

use crate::ir::Version;
use crate::target::Family;

pub(super) struct Rules {
    /// An `amd_mfma` encoding names the instruction's K, and only the accumulator's width.
    pub names_k: bool,
    /// A forced MFMA size is refused when the tile's K is too shallow for it.
    pub checks_forced_k: bool,
    /// kpack stops short of making an operand wider than the tile.
    pub limits_kpack: bool,
    /// Tiles per warp follow from the scales' loads and the next dot, not from one known shuffle.
    pub groups_tiles_freely: bool,
    /// Widening casts before an FMA carry a rounding mode.
    pub rounds_widening: bool,
    pub transposes_wmma: bool,
    /// WMMA takes results smaller than its tile, and pads a shallow K with zeros.
    pub pads_wmma: bool,
    /// A scaled dot without an instruction is upcast in its MFMA layout, not decomposed.
    pub upcasts_in_layout: bool,
    /// One op both widens and scales a decomposed operand.
    pub fuses_scaling: bool,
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
            names_k: version >= V3_6,
            checks_forced_k: version >= V3_6,
            limits_kpack: version >= V3_8,
            groups_tiles_freely: version >= V3_6,
            rounds_widening: version < V3_6,
            transposes_wmma: version >= V3_6,
            pads_wmma: version >= V3_8,
            upcasts_in_layout: version < decomposes_from,
            fuses_scaling: version >= fuses_from,
            spreads_scale: version >= V3_8,
            keeps_least_scale: version >= V3_9,
        }
    }
}
