//! The encodings of gfx9, which each CDNA description names.

use crate::target::counters::Encoding::Packed;
use crate::target::{Counter, Counters, Traffic};

/// CDNA4 4.4, and `S_WAITCNT` in its chapter 12.
pub const COUNTERS: Counters = Counters(&[
    Counter { name: "vmcnt", counts: &[Traffic::Loads, Traffic::Stores], max: 63, encoding: Packed { mask: 0xc00f } },
    Counter { name: "expcnt", counts: &[], max: 7, encoding: Packed { mask: 0x0070 } },
    Counter { name: "lgkmcnt", counts: &[Traffic::Lds, Traffic::Scalar], max: 15, encoding: Packed { mask: 0x0f00 } },
]);

/// A 13-bit field in units of 256 dwords (LLVM, `getMaxWaveScratchSize`).
pub const SCRATCH_BYTES_PER_WARP: usize = ((1 << 13) - 1) * 1024;

/// The number format 7 and the data format 4, which is 32 bits (CDNA4 9.1.8).
pub const RAW_BUFFER_FLAGS: u32 = 7 << 12 | 4 << 15;

/// The cache bits of gfx942 and gfx950 (CDNA4 9.1.10), at their places in LLVM's `cachepolicy` argument.
pub const SC0: u32 = 1;
pub const NT: u32 = 2;
pub const SC1: u32 = 16;
