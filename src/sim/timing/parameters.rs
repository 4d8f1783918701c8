//! The model's constants, in shader cycles. They belong to a GPU, never to a kernel.
//!
//! The book's page on the timing model says which are published and which assumed.

use crate::target::Family;

pub const SIMDS: usize = 4;
pub const LANES: usize = 64;

/// The scheduler visits one SIMD in each cycle, so a warp issues at most once in this many.
pub const ISSUE: u32 = 4;
pub const TRANSCENDENTAL: u32 = 16;

/// The LDS instructions, and their slots of data, that a pair of SIMDs may have waiting.
pub const LDS_QUEUE: usize = 8;
pub const LDS_DATA_SLOTS: u32 = 10;
/// From the end of an access's data to the drop of its counter.
pub const LDS_LATENCY: u32 = 40;
/// Bytes in each cycle from a pair of SIMDs to LDS, addresses included.
pub const LDS_WRITE_PORT: usize = 64;
/// Bytes in each cycle that the banks take from a direct load.
pub const LDS_FILL_RATE: usize = 128;

pub const MEMORY_QUEUE: usize = 12;
pub const LINE_BYTES: u64 = 128;
pub const L1_CYCLES_PER_LINE: u32 = 2;
pub const L1_BYTES_IN_FLIGHT: u32 = 32 << 10;
/// The round trip to L2, where scratch and the kernel's arguments stay.
pub const L2_LATENCY: u32 = 204;
/// The round trip to the last-level cache. Hits wait behind misses, so a tile's loads all see it.
pub const MISS_LATENCY: u32 = 600;
/// Bytes in each cycle for one compute unit while all of them run a GEMM with warm caches.
pub const MEMORY_RATE: u32 = 42;

/// What differs between the GPUs that have published timings.
#[derive(Clone, Copy)]
pub struct Parameters {
    pub family: Family,
    /// Bytes in each cycle from LDS to a pair of SIMDs.
    pub lds_read_port: usize,
    /// Whether `f32` matrix instructions shut out other vector work for their whole time.
    pub f32_matrix_blocks_vector: bool,
    /// How long a matrix instruction of 32 cycles or more shuts it out otherwise.
    pub long_matrix_blocks_vector: u32,
    /// Whether packed `f32` instructions wait for the matrix unit.
    pub packed_f32_waits: bool,
}

impl Parameters {
    pub fn of(family: Family) -> Option<Self> {
        let cdna2 = Self {
            family,
            lds_read_port: 64,
            f32_matrix_blocks_vector: false,
            long_matrix_blocks_vector: ISSUE,
            packed_f32_waits: false,
        };
        match family {
            Family::Cdna2 => Some(cdna2),
            Family::Cdna3 => Some(Self { f32_matrix_blocks_vector: true, ..cdna2 }),
            Family::Cdna4 => Some(Self {
                family,
                lds_read_port: 128,
                f32_matrix_blocks_vector: true,
                long_matrix_blocks_vector: 8,
                packed_f32_waits: true,
            }),
            _ => None,
        }
    }
}
