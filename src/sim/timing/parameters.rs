//! The model's parameters, in shader cycles. They belong to a GPU, never to a kernel.
//!
//! Each GPU that the model knows has a file in `assets/timing/`, which gives the basis of every figure.

use include_dir::{Dir, include_dir};
use serde::Deserialize;

use crate::target::Arch;

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/timing");

pub const SIMDS: usize = 4;
pub const LANES: usize = 64;

/// The scheduler visits one SIMD in each cycle, so a warp issues at most once in this many.
pub const ISSUE: u32 = 4;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    /// What the reader of a prediction should know of how far the model was checked on this GPU.
    pub caveat: Option<String>,
    pub vector: VectorParameters,
    pub lds: LdsParameters,
    pub memory: MemoryParameters,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VectorParameters {
    pub transcendental_cycles: u32,
    /// Whether `f32` matrix instructions shut out other vector work for their whole time.
    pub f32_matrix_blocks_vector: bool,
    /// How long a matrix instruction of 32 cycles or more shuts it out otherwise.
    pub long_matrix_blocks_vector: u32,
    /// Whether packed `f32` instructions wait for the matrix unit.
    pub packed_f32_waits: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LdsParameters {
    /// The LDS instructions that a pair of SIMDs may have waiting.
    pub queue: usize,
    /// The registers of addresses and data that those may hold.
    pub data_slots: u32,
    /// Bytes in each cycle from LDS to a pair of SIMDs.
    pub read_port_bytes: usize,
    /// Bytes in each cycle from a pair of SIMDs to LDS, addresses included.
    pub write_port_bytes: usize,
    /// Bytes in each cycle that the banks take from a direct load.
    pub fill_bytes: usize,
    /// From the end of an access's data to the drop of its counter.
    pub latency: u32,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MemoryParameters {
    /// The vector memory instructions that may wait for L1.
    pub queue: usize,
    pub line_bytes: u64,
    pub l1_cycles_per_line: u32,
    /// The most that L1 has asked for and not yet received.
    pub bytes_in_flight: u32,
    /// The round trip to L2, where scratch and the kernel's arguments stay.
    pub l2_latency: u32,
    /// The round trip to the last-level cache. Hits wait behind misses, so a tile's loads all see it.
    pub miss_latency: u32,
    /// What one compute unit gets while all of them run a GEMM with warm caches.
    pub bytes_per_cycle: u32,
}

impl Parameters {
    /// `None` for a GPU that has no published timings.
    pub fn of(arch: Arch) -> Option<Self> {
        let text = FILES.get_file(format!("{arch}.toml"))?.contents_utf8()?;
        Some(toml::from_str(text).expect("the built-in timing files are valid"))
    }
}
