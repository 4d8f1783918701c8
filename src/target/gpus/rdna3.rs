//! RDNA 3 and 3.5: gfx1100 to gfx1153.

use crate::target::arch::Gpu;
use crate::target::counters::Encoding::{Alone, Packed};
use crate::target::lds::{LdsLanes, PAIRED_QUADS, RUNS_OF_8, RUNS_OF_16, RUNS_OF_32, assumed, measured};
use crate::target::{
    Agprs, Atomics, Barrier, CachePolicy, Counter, Counters, Family, Generation, InstructionSet, MatrixForm,
    MatrixUnit, Resources, Traffic, WorkgroupIds, matrix,
};

/// The GPUs with LLVM's feature `1_5xVGPRs`.
pub const WITH_1536_REGISTERS: Gpu = Gpu {
    family: Family::Rdna3,
    warp_size: 32,
    resources: Resources {
        workgroup_threads: 1024,
        lds_bytes: 64 * 1024,
        unit_lds_bytes: 128 * 1024,
        // RDNA3 3.3.4.
        lds_granule: 1024,
        simds: 4,
        warps_per_simd: 16,
        registers_per_lane: 1536,
        // RDNA3 3.3.2.
        register_granule: 24,
    },
};

pub const WITH_1024_REGISTERS: Gpu = Gpu {
    family: Family::Rdna3,
    warp_size: 32,
    resources: Resources {
        workgroup_threads: 1024,
        lds_bytes: 64 * 1024,
        unit_lds_bytes: 128 * 1024,
        // RDNA3 3.3.4.
        lds_granule: 1024,
        simds: 4,
        warps_per_simd: 16,
        registers_per_lane: 1024,
        // RDNA3 3.3.2.
        register_granule: 16,
    },
};

/// From LLVM's features of gfx11, where no other source is named.
pub const INSTRUCTION_SET: InstructionSet = InstructionSet {
    generation: Generation::Gfx11,
    counters: COUNTERS,
    // RDNA3 5.6.
    loads_land_in_order: true,
    pairs_compute_units: true,
    barrier: Barrier::Single,
    workgroup_ids: WorkgroupIds::AfterUserRegisters,
    packed_thread_ids: true,
    architected_scratch: true,
    // A field of 15 bits in units of 64 dwords (LLVM, `getMaxWaveScratchSize`).
    scratch_bytes_per_warp: ((1 << 15) - 1) * 256,
    matrix: MatrixUnit {
        form: MatrixForm::Wmma { k: 16 },
        layout_version: 1,
        operand_lanes: 16,
        flushes_16_bit_denormals: false,
        saturates_by_mode: false,
        tables: &[matrix::RDNA3],
    },
    agprs: Agprs::None,
    fp8: None,
    scaled_conversions: false,
    packed_f32: false,
    dot4_takes_signs: true,
    direct_to_lds_bits: &[],
    // Triton: gfx9's format bits, bit 24, and the range check 3, which is the offset against the size.
    raw_buffer_flags: 7 << 12 | 4 << 15 | 1 << 24 | 3 << 28,
    // Triton.
    cache_policy: CachePolicy {
        load_cg: GLC,
        load_cs: GLC | SLC | DLC,
        load_cv: GLC | SLC | DLC,
        store_cg: 0,
        store_cs: GLC | SLC | DLC,
        store_wt: GLC | SLC | DLC,
    },
    several_l2_caches: false,
    // LLVM's feature `MemoryAtomicFAddF32DenormalSupport`.
    atomics: Atomics { f32_add_keeps_denormals: true },
    wait_states: None,
};

/// RDNA3 5.6, and `S_WAITCNT` in 16.5.
const COUNTERS: Counters = Counters(&[
    Counter { name: "vmcnt", counts: &[Traffic::Loads], max: 63, encoding: Packed { mask: 0xfc00 } },
    Counter { name: "lgkmcnt", counts: &[Traffic::Lds, Traffic::Scalar], max: 63, encoding: Packed { mask: 0x03f0 } },
    Counter { name: "expcnt", counts: &[], max: 7, encoding: Packed { mask: 0x0007 } },
    Counter {
        name: "vscnt",
        counts: &[Traffic::Stores],
        max: 63,
        encoding: Alone { assembly: "s_waitcnt_vscnt null,", intrinsic: None },
    },
]);

/// The cache bits (RDNA3 4.1.1), at their places in LLVM's `cachepolicy` argument.
const GLC: u32 = 1;
const SLC: u32 = 2;
const DLC: u32 = 4;

pub const LDS_LANES: LdsLanes = LdsLanes {
    transposing_reads: false,
    lanes: 32,
    reads: [measured(32, RUNS_OF_32), measured(32, RUNS_OF_16), assumed(32, PAIRED_QUADS), measured(32, PAIRED_QUADS)],
    writes: [assumed(32, RUNS_OF_32), assumed(32, RUNS_OF_16), assumed(32, RUNS_OF_8), assumed(32, RUNS_OF_8)],
};
