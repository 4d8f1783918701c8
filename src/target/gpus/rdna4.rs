//! RDNA 4: gfx1200 and gfx1201.

use crate::target::arch::Gpu;
use crate::target::counters::Encoding::Alone;
use crate::target::lds::{LdsLanes, RUNS_OF_8, RUNS_OF_16, RUNS_OF_32, assumed, measured};
use crate::target::{
    Agprs, Atomics, Barrier, CachePolicy, Counter, Counters, Family, Fp8Encoding, Generation, InstructionSet,
    MatrixForm, MatrixUnit, Resources, Traffic, WorkgroupIds, matrix,
};

/// Sizes from ROCm.
pub const GFX120X: Gpu = Gpu {
    family: Family::Rdna4,
    warp_size: 32,
    resources: Resources {
        workgroup_threads: 1024,
        lds_bytes: 64 * 1024,
        unit_lds_bytes: 128 * 1024,
        // RDNA4 3.3.5.
        lds_granule: 1024,
        simds: 4,
        warps_per_simd: 16,
        registers_per_lane: 1536,
        // RDNA4 3.3.2.
        register_granule: 24,
    },
};

/// From LLVM's features of gfx12, where no other source is named.
pub const INSTRUCTION_SET: InstructionSet = InstructionSet {
    generation: Generation::Gfx12,
    counters: COUNTERS,
    // RDNA4 5.7.1: only the counter keeps their order.
    loads_land_in_order: false,
    // RDNA4 5.6.
    pairs_compute_units: true,
    barrier: Barrier::Split,
    workgroup_ids: WorkgroupIds::TrapTemporaries,
    packed_thread_ids: true,
    architected_scratch: true,
    // A field of 18 bits in units of 64 dwords (LLVM, `getMaxWaveScratchSize`).
    scratch_bytes_per_warp: ((1 << 18) - 1) * 256,
    matrix: MatrixUnit {
        form: MatrixForm::Wmma { k: 16 },
        layout_version: 2,
        operand_lanes: 32,
        flushes_16_bit_denormals: false,
        saturates_by_mode: false,
        tables: &[matrix::RDNA4],
    },
    agprs: Agprs::None,
    fp8: Some(Fp8Encoding::Ocp),
    scaled_conversions: false,
    packed_f32: false,
    dot4_takes_signs: true,
    direct_to_lds_bits: &[],
    // Triton: gfx9's format bits, bit 24, and the range check 3, which is the offset against the size.
    raw_buffer_flags: 7 << 12 | 4 << 15 | 1 << 24 | 3 << 28,
    // Triton.
    cache_policy: CachePolicy {
        load_cg: DEVICE,
        load_cs: NON_TEMPORAL,
        load_cv: SYSTEM | BYPASS,
        store_cg: DEVICE,
        store_cs: NON_TEMPORAL,
        store_wt: SYSTEM,
    },
    several_l2_caches: false,
    // LLVM's feature `MemoryAtomicFAddF32DenormalSupport`.
    atomics: Atomics { f32_add_keeps_denormals: true },
    wait_states: None,
};

macro_rules! counter {
    ($name:literal, $counts:expr, $max:literal) => {
        Counter {
            name: $name,
            counts: &$counts,
            max: $max,
            encoding: Alone {
                assembly: concat!("s_wait_", $name),
                intrinsic: Some(concat!("llvm.amdgcn.s.wait.", $name)),
            },
        }
    };
}

/// RDNA4 5.7.1. `s_wait_loadcnt_dscnt` and `s_wait_storecnt_dscnt` state two counts, in bits 8 to 13 and 0 to 5.
const COUNTERS: Counters = Counters(&[
    counter!("loadcnt", [Traffic::Loads], 63),
    counter!("storecnt", [Traffic::Stores], 63),
    counter!("dscnt", [Traffic::Lds], 63),
    counter!("kmcnt", [Traffic::Scalar], 31),
    counter!("samplecnt", [], 63),
    counter!("bvhcnt", [], 7),
    counter!("expcnt", [], 7),
]);

/// The temporal hints and the scopes (RDNA4 4.1.1), at their places in LLVM's `cachepolicy` argument.
const NON_TEMPORAL: u32 = 1;
/// At system scope, this hint bypasses the caches.
const BYPASS: u32 = 3;
const DEVICE: u32 = 2 << 3;
const SYSTEM: u32 = 3 << 3;

pub const LDS_LANES: LdsLanes = LdsLanes {
    transposing_reads: false,
    lanes: 32,
    reads: [measured(32, RUNS_OF_32), measured(32, RUNS_OF_16), assumed(32, RUNS_OF_8), measured(32, RUNS_OF_8)],
    writes: [assumed(32, RUNS_OF_32), assumed(32, RUNS_OF_16), assumed(32, RUNS_OF_8), assumed(32, RUNS_OF_8)],
};
