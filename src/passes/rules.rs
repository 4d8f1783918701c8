//! Where Triton's versions decide differently. The passes ask these switches, rather than test the version or the GPU.

use crate::ir::Version;
use crate::target::{Arch, Family};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rules {
    /// Between equally contiguous dimensions, an access is laid out along the last rather than the first.
    pub ties_go_to_last_dimension: bool,
    /// Flattening keeps no copy for an empty inner loop that `tl.assume` rules out.
    pub flattening_trusts_assumptions: bool,
    /// Accesses to a small allocation become buffer ops.
    pub buffer_ops: bool,
    /// A lane's run of a dot operand is sought along its fastest dimension, not along the first.
    pub seeks_run_in_any_dimension: bool,
    /// A loop from `x` to `x` plus a constant counts as one of known length, and goes if pipelining leaves it a trip.
    pub counts_relative_trips: bool,
    /// Reordering moves ops in the loop too, not only the prologue's loads.
    pub reorders_loops: bool,
    /// How the chained-dot schedule ends its memory clusters.
    pub chained_dot_end: ClusterEnd,
    /// The async schedule takes three stages and no more.
    pub async_needs_three_stages: bool,
    /// The one-, two- and four-cluster schedules decline a load whose mask varies with the loop.
    pub declines_varying_mask: bool,
    /// The two-cluster schedule's first barrier is fenced.
    pub fences_two_clusters: bool,
    /// Pingpong counts the async waits again after it has moved ops.
    pub recounts_waits: bool,
    /// In a pingponged loop, a barrier parts an LDS load from a later copy to any slot of its buffer.
    pub barrier_before_refill: bool,
    /// Triton too puts barriers before a release and after an acquire. We do under all rules.
    pub barriers_around_atomics: bool,
    /// Triton's buffer copy never writes its `other`. Ours does under all rules.
    pub drops_other_of_copies: bool,
    /// Its back end takes a `#ttg.padded_shared` with any order of the elements, as a plan's padding needs.
    pub pads_any_buffer: bool,
    /// Its LLVM starts a small tile's loads early. We ask ours to only then, since a sweep's builds stand in for Triton's.
    pub schedules_for_latency: bool,
}

/// The options that Triton builds with when the user sets none.
pub struct Defaults {
    pub num_stages: usize,
    pub waves_per_eu: usize,
    pub async_copy: bool,
    pub in_thread_transpose: bool,
}

impl Defaults {
    pub fn of(version: Version, arch: Arch) -> Defaults {
        use Version::*;
        let is_rdna = matches!(arch.family(), Family::Rdna3 | Family::Rdna4);
        Defaults {
            num_stages: if arch.is_amd() { 2 } else { 3 },
            waves_per_eu: usize::from(version == V3_5),
            async_copy: arch == Arch::Gfx950 && version >= V3_8,
            in_thread_transpose: arch == Arch::Gfx942 || is_rdna && version >= V3_8,
        }
    }
}

/// What a warp does about its LDS accesses before a bare barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClusterEnd {
    Nothing,
    CounterWait,
    Fence,
}

impl Rules {
    pub fn of(version: Version) -> Rules {
        use Version::*;
        Rules {
            ties_go_to_last_dimension: version >= V3_7,
            flattening_trusts_assumptions: version >= V3_6,
            buffer_ops: version >= V3_6,
            seeks_run_in_any_dimension: version >= V3_6,
            counts_relative_trips: version == V3_5,
            reorders_loops: version <= V3_6,
            chained_dot_end: match version {
                V3_5 => ClusterEnd::Nothing,
                V3_6 | V3_7 => ClusterEnd::CounterWait,
                V3_8 | V3_9 => ClusterEnd::Fence,
            },
            async_needs_three_stages: version >= V3_7,
            declines_varying_mask: version >= V3_8,
            fences_two_clusters: version >= V3_9,
            recounts_waits: version >= V3_8,
            barrier_before_refill: version >= V3_9,
            barriers_around_atomics: version >= V3_9,
            drops_other_of_copies: matches!(version, V3_6 | V3_7),
            pads_any_buffer: version >= V3_6,
            schedules_for_latency: version >= V3_7,
        }
    }
}

/// The switches of Gluon's passes. Warp pipelines came with Triton 3.7.
#[derive(Clone, Copy, Debug)]
pub struct GluonRules {
    /// `loop_unroll_factor` has an effect.
    pub unrolls: bool,
    /// Stages outside loops make a pipeline, and a loop is joined to the pipeline after it.
    pub has_flat_pipelines: bool,
    /// A dependency between neighbouring stages fences their boundary. Before, it counted only a whole iteration later.
    pub fences_neighbours: bool,
    /// An access under an `scf.if` counts among those of its stage.
    pub sees_nested_accesses: bool,
    /// The first stage's priority is set before a loop that ends with a wait, too.
    pub sets_priority_before_closing_wait: bool,
    /// Triton too converts a loop with a wait between its stages. We do under all rules.
    pub converts_loops_with_waits: bool,
    /// `gl.barrier()` may stand between two stages.
    pub allows_own_barriers: bool,
    /// A loop that begins with a wait sets its priority at the end of the body, and gets one more boundary after it.
    pub closes_open_loops: bool,
    /// A `sched.barrier` follows each access of a stage.
    pub pins_accesses: bool,
    /// Two slices of a buffer are told apart only within an iteration, and only if they are cut from the same value.
    pub needs_same_source_of_slices: bool,
    /// Two copies never conflict, and a relaxed load conflicts with a later copy. Before, it was the other way round.
    pub orders_copies_after_loads: bool,
}

impl GluonRules {
    pub fn of(version: Version) -> GluonRules {
        use Version::*;
        GluonRules {
            unrolls: version >= V3_8,
            has_flat_pipelines: version >= V3_8,
            fences_neighbours: version >= V3_8,
            sees_nested_accesses: version >= V3_8,
            sets_priority_before_closing_wait: version >= V3_8,
            converts_loops_with_waits: version >= V3_8,
            allows_own_barriers: version >= V3_9,
            closes_open_loops: version >= V3_9,
            pins_accesses: version >= V3_9,
            needs_same_source_of_slices: version >= V3_9,
            orders_copies_after_loads: version >= V3_9,
        }
    }
}

/// The cases of [`pingpongs_on`], in words.
pub const PINGPONG_GPUS: &str = "gfx942, and on gfx950 with async copies";

/// Whether Triton runs its pingpong pass without being told to.
pub fn pingpongs_on(arch: Arch, async_copy: bool) -> bool {
    arch == Arch::Gfx942 || arch == Arch::Gfx950 && async_copy
}

/// The switches of the software pipeliner that depend on the GPU.
pub struct PipelineRules {
    /// Loads of under 32 bits a thread run ahead too.
    pub takes_narrow_loads: bool,
    /// Which of the buffers that async copies fill are padded rather than swizzled, if any.
    pub padding: Option<Padding>,
    /// The scales of a decomposed dot wait in LDS, although no dot reads them.
    pub buffers_upcast_scales: bool,
    /// A tile that a dot takes keeps its ring although it is also converted for something else.
    pub rings_serve_any_conversion: bool,
    /// A tile that is transposed or reshaped on its way to a WMMA gets a ring, as one for an MFMA always does.
    pub rings_serve_linear_wmma: bool,
    /// A tile that loads as widely in its dot's layout as in any is loaded in that layout.
    pub bypasses_lds: bool,
    /// Loops are pipelined one by one, and nothing is then known of the alignment of what one hands to the next.
    pub forgets_pipelined_results: bool,
    /// A descriptor load becomes a copy by the tensor memory accelerator.
    pub has_tma: bool,
}

/// The three forms that Triton's choice of a padded layout has had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Padding {
    /// Tiles of 16-bit elements that take 16 KiB or more.
    LargeTiles,
    /// Tiles of 16-bit elements with enough rows to avoid every bank conflict.
    ConflictFree,
    /// Tiles of 8- or 16-bit elements, where padding leaves no more conflicts than a swizzle.
    NoWorseThanSwizzle,
}

impl PipelineRules {
    pub fn of(version: Version, arch: Arch) -> PipelineRules {
        use Version::*;
        let is_gfx950 = arch == Arch::Gfx950;
        let is_rdna = arch.is_amd() && arch.warp_size() == 32;
        PipelineRules {
            takes_narrow_loads: is_gfx950 || is_rdna && version >= V3_6,
            padding: match version {
                _ if !is_gfx950 => None,
                V3_5 => None,
                V3_6 => Some(Padding::LargeTiles),
                V3_7 => Some(Padding::ConflictFree),
                V3_8 | V3_9 => Some(Padding::NoWorseThanSwizzle),
            },
            buffers_upcast_scales: is_gfx950,
            rings_serve_any_conversion: arch.is_amd() && version >= V3_6,
            rings_serve_linear_wmma: version >= V3_8,
            bypasses_lds: version >= V3_6,
            forgets_pipelined_results: arch.is_amd() && version == V3_5,
            has_tma: arch == Arch::Sm90,
        }
    }
}

/// The switches of matrix instruction selection, some of which came to one family of GPUs before another.
pub struct MatrixRules {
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
    /// A decomposed scale of 0 means 2^-127, as it should, and not zero. Only `opt` follows Triton where it does not.
    pub keeps_least_scale: bool,
    /// Triton's driver resets kpack to 1 before the pass sees it.
    pub ignores_kpack: bool,
    /// There is an MFMA that applies block scales itself.
    pub has_scaled_mfma: bool,
    /// MFMA and the scaling conversions take the OCP 8-bit floats, E4M3FN and E5M2, as they are.
    pub takes_ocp_fp8: bool,
    /// Input precision tf32 selects the xf32 instructions.
    pub has_xf32: bool,
    /// A dot without a matrix instruction can multiply pairs of bf16.
    pub has_bf16_dot2: bool,
    /// A warp gets two neighbouring tiles where the next dot can then take the result without LDS.
    pub pairs_tiles_for_next_dot: bool,
}

impl MatrixRules {
    pub fn of(version: Version, family: Family) -> MatrixRules {
        use Version::*;
        let (decomposes_from, fuses_from) = match family {
            Family::Cdna1 | Family::Cdna2 | Family::Cdna3 => (V3_8, V3_6),
            Family::Cdna4 => (V3_6, V3_6),
            _ => (V3_5, V3_9),
        };
        MatrixRules {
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
            ignores_kpack: family == Family::Cdna4,
            has_scaled_mfma: family == Family::Cdna4,
            takes_ocp_fp8: family == Family::Cdna4,
            has_xf32: family == Family::Cdna3,
            has_bf16_dot2: family == Family::Cdna4,
            pairs_tiles_for_next_dot: family == Family::Cdna4,
        }
    }
}
