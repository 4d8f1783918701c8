//! Where a loop's loads come from, given the size of the problem.
//!
//! The workgroups that share an L2 cover a patch of the grid of tiles. Those in a row of the patch load the same A, and
//! those in a column the same B, so only the first to ask misses. Say 16 of them cover 4 by 4 square tiles: they ask for
//! 32 operands, of which 8 differ, and a quarter of their bytes miss. A skinny problem has no room for such a patch.
//!
//! A miss goes to the last-level cache while the operands fit there, and to DRAM beyond that.

use super::parameters::Parameters;

/// The operands of a problem whose size is not known: those of an 8192x8192x8192 GEMM of 16-bit numbers.
const LARGE_OPERAND_BYTES: f64 = (256 << 20) as f64;

/// What is known of the launch around a loop. The default is a large one that fills the GPU.
#[derive(Clone, Copy, Debug, Default)]
pub struct Problem {
    /// The workgroups of the grid.
    pub workgroups: Option<u64>,
    /// How many of them were seen to share a compute unit.
    pub residents: Option<usize>,
    pub operands: Operands,
    pub tiling: Option<Tiling>,
}

/// How many different bytes the whole launch loads.
#[derive(Clone, Copy, Debug, Default)]
pub enum Operands {
    #[default]
    Large,
    Bytes(u64),
    /// As many as a square grid of tiles does, if each workgroup makes so many trips.
    OfTrips(u64),
}

/// The grid of a GEMM, along M and N.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub tile: [u64; 2],
    pub tiles: [u64; 2],
}

/// The bytes that one workgroup moves in a trip.
#[derive(Clone, Copy, Debug, Default)]
pub struct TripBytes {
    pub shared: f64,
    pub streamed: f64,
    pub scratch: f64,
}

/// How the caches serve an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reuse {
    /// Other workgroups load the same tiles.
    Shared,
    /// The instruction says that its data is used once, or the loop has no dot whose operands could be shared.
    Streamed,
    /// Spilled registers, which stay in L2 for as long as they fit.
    Scratch,
}

/// The way of one kind of access behind L1.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    /// The round trip on an idle GPU.
    pub latency: f64,
    /// Whether it goes past L2, where the traffic of the whole GPU delays it.
    pub misses: bool,
    /// What each byte takes of this compute unit's share of the bandwidth behind L2.
    pub cycles_per_byte: f64,
}

/// The memory as one compute unit finds it during a launch.
#[derive(Clone, Copy, Debug)]
pub struct Surroundings {
    /// The workgroups on this unit.
    pub residents: usize,
    /// The share of the GPU's units that have any.
    pub busy_units: f64,
    paths: [Path; 3],
}

impl Surroundings {
    /// `fitting` workgroups fit on each of `units` compute units.
    pub fn new(problem: &Problem, bytes: TripBytes, fitting: usize, units: u64, parameters: &Parameters) -> Self {
        let Parameters { l2, memory, .. } = parameters;
        let workgroups = problem.workgroups.unwrap_or(u64::MAX).max(1);
        let residents = problem.residents.unwrap_or(workgroups.div_ceil(units).min(fitting as u64) as usize).max(1);
        let running = workgroups.min(units * residents as u64) as f64;
        let busy_units = (running / units as f64).min(1.0);
        let on_one_l2 = running * l2.compute_units / units as f64;

        let operand_bytes = match problem.operands {
            Operands::Large => LARGE_OPERAND_BYTES,
            Operands::Bytes(bytes) => bytes as f64,
            Operands::OfTrips(trips) => {
                let workgroups = workgroups as f64;
                trips as f64 * (bytes.shared * workgroups.sqrt() + bytes.streamed * workgroups)
            }
        };
        let from_dram = share_evicted(operand_bytes, memory.last_level_bytes);
        // Loads return in order, so a tile waits for DRAM even if only some of its lines come from there.
        let latency = between(memory.last_level_latency, memory.dram_latency, 2.0 * from_dram);
        let last_level_rate = busy_units / memory.last_level_bytes_per_cycle;
        let dram_rate = busy_units / memory.dram_bytes_per_cycle;
        let missing = share_of_misses((on_one_l2 * l2.sharing).max(1.0), problem.tiling);
        let shared =
            Path { latency, misses: true, cycles_per_byte: missing * between(last_level_rate, dram_rate, from_dram) };
        let streamed = Path { latency: memory.dram_latency, misses: true, cycles_per_byte: dram_rate };
        let evicted = share_evicted(bytes.scratch * on_one_l2, l2.bytes);
        let scratch = Path {
            latency: between(l2.latency.into(), memory.last_level_latency, evicted),
            misses: false,
            cycles_per_byte: evicted * last_level_rate,
        };
        Surroundings { residents, busy_units, paths: [shared, streamed, scratch] }
    }

    pub fn path(&self, reuse: Reuse) -> Path {
        self.paths[reuse as usize]
    }

    /// The same with all that lies behind L2 taking `factor` times as long.
    pub fn slowed_by(mut self, factor: f64) -> Self {
        for path in &mut self.paths {
            path.cycles_per_byte *= factor;
            if path.misses {
                path.latency *= factor;
            }
        }
        self
    }
}

/// Other data takes its part of a cache, so only half of it holds these bytes.
fn share_evicted(bytes: f64, cache_bytes: f64) -> f64 {
    (1.0 - cache_bytes / 2.0 / bytes.max(1.0)).max(0.0)
}

fn between(from: f64, to: f64, share: f64) -> f64 {
    from + (to - from) * share.min(1.0)
}

/// The share of their bytes that miss, if so many workgroups cover the patch that loads the fewest.
fn share_of_misses(sharers: f64, tiling: Option<Tiling>) -> f64 {
    let Some(Tiling { tile, tiles }) = tiling else {
        return sharers.sqrt().recip();
    };
    let [m, n] = tile.map(|size| size as f64);
    let [down, across] = tiles.map(|count| count as f64);
    let rows = (sharers * n / m).sqrt().max(sharers / across).min(down).clamp(1.0, sharers);
    let columns = sharers / rows;
    (rows * m + columns * n) / (sharers * (m + n))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_square_patch_shares_most_and_a_single_row_shares_only_one_operand() {
        let grid = |tiles| Some(Tiling { tile: [128, 128], tiles });
        assert_eq!(share_of_misses(16.0, None), 0.25);
        assert_eq!(share_of_misses(16.0, grid([64, 64])), 0.25);
        assert_eq!(share_of_misses(16.0, grid([1, 64])), 17.0 / 32.0);
        assert_eq!(share_of_misses(16.0, grid([64, 1])), 17.0 / 32.0);
        assert_eq!(share_of_misses(1.0, grid([64, 64])), 1.0);
    }
}
