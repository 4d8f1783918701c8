//! CDNA 2: gfx90a (MI210, MI250).

use super::gfx9;
use crate::target::arch::Gpu;
use crate::target::lds::{LdsLanes, PAIRED_QUADS, RUNS_OF_8, RUNS_OF_16, RUNS_OF_32, assumed};
use crate::target::wait_states::{WaitStates, tables};
use crate::target::{
    Agprs, Atomics, Barrier, CachePolicy, Family, Generation, InstructionSet, MatrixForm, MatrixUnit, Resources,
    WorkgroupIds, matrix,
};

/// Sizes from ROCm.
pub const GFX90A: Gpu = Gpu {
    family: Family::Cdna2,
    warp_size: 64,
    resources: Resources {
        workgroup_threads: 1024,
        lds_bytes: 64 * 1024,
        unit_lds_bytes: 64 * 1024,
        // LLVM, `GRANULATED_LDS_SIZE` in AMDGPUUsage.
        lds_granule: 512,
        simds: 4,
        warps_per_simd: 8,
        registers_per_lane: 512,
        // LLVM, `getVGPRAllocGranule`.
        register_granule: 8,
    },
};

/// From LLVM's features of gfx90a, where no other source is named.
pub const INSTRUCTION_SET: InstructionSet = InstructionSet {
    generation: Generation::Gfx9,
    counters: gfx9::COUNTERS,
    loads_land_in_order: true,
    pairs_compute_units: false,
    barrier: Barrier::Single,
    workgroup_ids: WorkgroupIds::AfterUserRegisters,
    packed_thread_ids: true,
    architected_scratch: false,
    scratch_bytes_per_warp: gfx9::SCRATCH_BYTES_PER_WARP,
    matrix: MatrixUnit {
        form: MatrixForm::Mfma,
        layout_version: 2,
        operand_lanes: 64,
        // PyTorch's notes on numerical accuracy, under MI200.
        flushes_16_bit_denormals: true,
        saturates_by_mode: false,
        tables: &[matrix::CDNA2, matrix::CDNA1],
    },
    agprs: Agprs::SharedFile,
    fp8: None,
    scaled_conversions: false,
    packed_f32: true,
    dot4_takes_signs: false,
    direct_to_lds_bits: &[32, 16, 8],
    raw_buffer_flags: gfx9::RAW_BUFFER_FLAGS,
    // Triton sets no bit on this GPU.
    cache_policy: CachePolicy { load_cg: 0, load_cs: 0, load_cv: 0, store_cg: 0, store_cs: 0, store_wt: 0 },
    several_l2_caches: false,
    // LLVM's feature `MemoryAtomicFAddF32DenormalSupport`.
    atomics: Atomics { f32_add_keeps_denormals: false },
    wait_states: Some(WaitStates {
        f32_is_xdl: true,
        xdl_16x16_passes: 8,
        tables: &[tables::GFX9, tables::MATRIX_SINCE_CDNA2, tables::CDNA2],
    }),
};

/// Assumed to be as on gfx942.
pub const LDS_LANES: LdsLanes = LdsLanes {
    transposing_reads: false,
    lanes: 64,
    reads: [assumed(32, RUNS_OF_32), assumed(32, RUNS_OF_16), assumed(32, PAIRED_QUADS), assumed(32, PAIRED_QUADS)],
    writes: [assumed(32, RUNS_OF_32), assumed(32, RUNS_OF_16), assumed(32, RUNS_OF_8), assumed(32, RUNS_OF_8)],
};
