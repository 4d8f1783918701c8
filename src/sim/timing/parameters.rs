//! The model's parameters, in shader cycles. They belong to a GPU, never to a kernel.
//!
//! Each GPU that the model knows has a file in `assets/timing/`, which gives the basis of every figure. A user's
//! file has the same form, and holds only the figures that it replaces.

use anyhow::{Context, Result, bail, ensure};
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use toml::{Table, Value};

use crate::target::Arch;

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/timing");

pub const SIMDS: usize = 4;
pub const LANES: usize = 64;

/// The scheduler visits one SIMD in each cycle, so a warp issues at most once in this many.
pub const ISSUE: u32 = 4;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameters {
    pub gpu: Arch,
    /// What the reader of a prediction should know of how far the model was checked on this GPU.
    pub caveat: Option<String>,
    pub scalar: ScalarParameters,
    pub vector: VectorParameters,
    pub lds: LdsParameters,
    pub l1: L1Parameters,
    pub l2: L2Parameters,
    pub memory: MemoryParameters,
    pub range: RangeParameters,
    pub launch: LaunchParameters,
    pub power: PowerParameters,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScalarParameters {
    pub taken_branch_cycles: u32,
    /// From the last warp's arrival until a warp issues again.
    pub barrier_cycles: u32,
}

#[derive(Clone, Copy, Debug, Deserialize)]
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

#[derive(Clone, Copy, Debug, Deserialize)]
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

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct L1Parameters {
    /// The vector memory instructions that may wait for L1.
    pub queue: usize,
    pub line_bytes: u64,
    pub cycles_per_line: u32,
    /// The most that L1 has asked for and not yet received.
    pub bytes_in_flight: u32,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct L2Parameters {
    pub bytes: f64,
    /// How many share one L2.
    pub compute_units: f64,
    /// The round trip of a hit. The kernel's arguments always hit.
    pub latency: u32,
    pub bytes_per_cycle: f64,
    /// The share of an L2's workgroups that are near enough, in the grid and in time, to use each other's lines.
    pub sharing: f64,
}

/// What lies behind L2. Latencies are round trips on an idle GPU.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MemoryParameters {
    pub last_level_bytes: f64,
    pub last_level_latency: f64,
    pub last_level_bytes_per_cycle: f64,
    pub dram_latency: f64,
    pub dram_bytes_per_cycle: f64,
    /// The share by which latency has grown once all compute units use all the bandwidth.
    pub latency_growth: f64,
    /// Compute units drift apart, so one may catch up on the bandwidth that it left unused for this long.
    pub burst_cycles: f64,
    /// The standard deviation of latency between trips, as a share of it.
    pub spread: f64,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RangeParameters {
    /// The times of all that lies behind L2 are multiplied by these at the two ends of a prediction's range.
    pub quick_memory: f64,
    pub slow_memory: f64,
    /// The share that is added at each end for what else the model misses.
    pub margin: f64,
}

/// The time of a workgroup outside its main loop.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LaunchParameters {
    /// For its arguments, its addresses and the latency of its first loads.
    pub start_cycles: f64,
    /// The rate of its first loads and of its final stores, which the whole GPU makes at once.
    pub bytes_per_cycle: f64,
}

/// Under its power cap, the GPU's cycle lasts `base + per_matrix_use * use` times as long as at the peak clock.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PowerParameters {
    pub base: f64,
    pub per_matrix_use: f64,
    /// How much more the use of 32x32 instructions counts. They move twice the accumulators for the same products.
    pub large_instructions: f64,
}

impl Parameters {
    /// The same GPU, with everything behind L2 so many times as slow.
    pub fn with_slower_memory(&self, factor: f64) -> Parameters {
        let mut slower = self.clone();
        slower.memory.last_level_latency *= factor;
        slower.memory.dram_latency *= factor;
        slower.memory.last_level_bytes_per_cycle /= factor;
        slower.memory.dram_bytes_per_cycle /= factor;
        slower
    }

    /// `None` for a GPU that has no published timings.
    pub fn of(arch: Arch) -> Option<Self> {
        Some(built_in(arch)?.try_into().expect("the built-in timing files are valid"))
    }

    pub fn compute_units(&self) -> u64 {
        self.gpu.card().expect("only AMD GPUs have timings").compute_units
    }

    /// Reads a user's file, which names its `gpu`. A figure may be a hundred times off the built-in one, and no more.
    pub fn parse(text: &str) -> Result<Self> {
        let mut given: Table = text.parse()?;
        let gpu: Arch = given.remove("gpu").context("it must name its `gpu`")?.try_into()?;
        let mut all = built_in(gpu).with_context(|| format!("{gpu} has no published timings to start from"))?;
        for (name, section) in given {
            let (Value::Table(section), Some(Value::Table(known))) = (section, all.get_mut(&name)) else {
                bail!("there is no section [{name}]");
            };
            for (key, value) in section {
                let own = known.get_mut(&key).with_context(|| format!("[{name}] has no `{key}`"))?;
                if let (Some(number), Some(built_in)) = (number_in(&value), number_in(own)) {
                    let may_be_zero =
                        built_in == 0.0 || matches!(&*key, "latency_growth" | "burst_cycles" | "spread" | "margin");
                    let least = if may_be_zero { 0.0 } else { built_in / 100.0 };
                    let most = if matches!(&*key, "spread" | "margin") { 0.7 } else { 100.0 * built_in.max(1.0) };
                    ensure!(
                        (least..=most).contains(&number),
                        "`{key}` in [{name}] must lie between {least} and {most}"
                    );
                }
                *own = value;
            }
        }
        Ok(all.try_into()?)
    }
}

fn built_in(arch: Arch) -> Option<Table> {
    let text = FILES.get_file(format!("{arch}.toml"))?.contents_utf8()?;
    Some(text.parse().expect("the built-in timing files are valid"))
}

fn number_in(value: &Value) -> Option<f64> {
    value.as_float().or(value.as_integer().map(|integer| integer as f64))
}
