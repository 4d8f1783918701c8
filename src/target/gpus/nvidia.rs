//! NVIDIA's A100 and H100. Their IR can be read, run and checked, but not compiled.

use crate::target::arch::Gpu;
use crate::target::lds::{LdsLanes, RUNS_OF_8, RUNS_OF_16, RUNS_OF_32, assumed};
use crate::target::{Family, Resources};

pub const SM80: Gpu = Gpu {
    family: Family::Nvidia,
    warp_size: 32,
    resources: Resources {
        workgroup_threads: 1024,
        lds_bytes: 163 * 1024,
        unit_lds_bytes: 164 * 1024,
        // No occupancy is reported for this GPU.
        lds_granule: 1,
        simds: 4,
        warps_per_simd: 16,
        registers_per_lane: 512,
        register_granule: 8,
    },
};

pub const SM90: Gpu = Gpu {
    family: Family::Nvidia,
    warp_size: 32,
    resources: Resources {
        workgroup_threads: 1024,
        lds_bytes: 227 * 1024,
        unit_lds_bytes: 228 * 1024,
        // No occupancy is reported for this GPU.
        lds_granule: 1,
        simds: 4,
        warps_per_simd: 16,
        registers_per_lane: 512,
        register_granule: 8,
    },
};

pub const LDS_LANES: LdsLanes = LdsLanes {
    transposing_reads: false,
    lanes: 32,
    reads: [assumed(32, RUNS_OF_32), assumed(32, RUNS_OF_16), assumed(32, RUNS_OF_8), assumed(32, RUNS_OF_8)],
    writes: [assumed(32, RUNS_OF_32), assumed(32, RUNS_OF_16), assumed(32, RUNS_OF_8), assumed(32, RUNS_OF_8)],
};
