//! CDNA 3: gfx942 (MI300).

use super::gfx9::{self, NT, SC0, SC1};
use crate::target::arch::Gpu;
use crate::target::lds::{LdsLanes, PAIRED_QUADS, RUNS_OF_8, RUNS_OF_16, RUNS_OF_32, assumed, measured};
use crate::target::wait_states::{WaitStates, tables};
use crate::target::{
    Agprs, Atomics, Barrier, CachePolicy, Family, Fp8Encoding, Generation, InstructionSet, MatrixForm, MatrixUnit,
    Resources, WorkgroupIds, matrix,
};

/// Sizes from ROCm.
pub const GFX942: Gpu = Gpu {
    family: Family::Cdna3,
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

/// From LLVM's features of gfx942, where no other source is named.
pub const INSTRUCTION_SET: InstructionSet = InstructionSet {
    generation: Generation::Gfx9,
    counters: gfx9::COUNTERS,
    loads_land_in_order: true,
    pairs_compute_units: false,
    barrier: Barrier::Single,
    workgroup_ids: WorkgroupIds::AfterUserRegisters,
    packed_thread_ids: true,
    architected_scratch: true,
    scratch_bytes_per_warp: gfx9::SCRATCH_BYTES_PER_WARP,
    matrix: MatrixUnit {
        form: MatrixForm::Mfma,
        layout_version: 3,
        operand_lanes: 64,
        // PyTorch's notes on numerical accuracy name only MI200.
        flushes_16_bit_denormals: false,
        saturates_by_mode: false,
        tables: &[matrix::CDNA3, matrix::CDNA3_ONLY],
    },
    agprs: Agprs::SharedFile,
    fp8: Some(Fp8Encoding::Fnuz),
    scaled_conversions: false,
    packed_f32: true,
    dot4_takes_signs: false,
    direct_to_lds_bits: &[32, 16, 8],
    raw_buffer_flags: gfx9::RAW_BUFFER_FLAGS,
    // Triton.
    cache_policy: CachePolicy {
        load_cg: SC0 | NT,
        load_cs: SC0 | NT,
        load_cv: SC0 | SC1,
        store_cg: 0,
        store_cs: SC0 | NT,
        store_wt: SC0 | SC1,
    },
    several_l2_caches: true,
    // LLVM's feature `MemoryAtomicFAddF32DenormalSupport`.
    atomics: Atomics { f32_add_keeps_denormals: true },
    wait_states: Some(WaitStates {
        f32_is_xdl: false,
        xdl_16x16_passes: 4,
        tables: &[tables::GFX9, tables::SINCE_CDNA3, tables::MATRIX_SINCE_CDNA2, tables::CDNA3],
    }),
};

pub const LDS_LANES: LdsLanes = LdsLanes {
    transposing_reads: false,
    lanes: 64,
    reads: [measured(32, RUNS_OF_32), measured(32, RUNS_OF_16), assumed(32, PAIRED_QUADS), measured(32, PAIRED_QUADS)],
    writes: [measured(32, RUNS_OF_32), assumed(32, RUNS_OF_16), assumed(32, RUNS_OF_8), measured(32, RUNS_OF_8)],
};
