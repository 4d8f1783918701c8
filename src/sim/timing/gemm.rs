//! Predicts the whole launch of a GEMM at any size, from one recording of its loop.
//!
//! The grid runs in rounds of as many workgroups as the GPU holds, and the last round may be a small one. In each, the
//! workgroups wait for their first tiles, go round the loop at the clock that the power cap allows, and store.

use super::TimingError;
use super::caches::{Operands, Problem, Tiling};
use super::parameters::Parameters;
use super::predict::LoopWork;

/// Each triple is M, N and K.
#[derive(Clone, Copy)]
pub struct Gemm {
    pub size: [u64; 3],
    pub tile: [u64; 3],
    /// How many tiles along K one trip of the machine code multiplies.
    pub unrolled: u64,
    pub result_bytes: u64,
}

impl LoopWork {
    /// In cycles of the peak clock.
    pub fn launch_cycles(&self, gemm: &Gemm, parameters: &Parameters) -> Result<f64, TimingError> {
        let [down, across, steps] = [0, 1, 2].map(|dim| gemm.size[dim].div_ceil(gemm.tile[dim]));
        let [m, n, _] = gemm.tile;
        let trips = steps as f64 / gemm.unrolled as f64;
        let bytes = self.demand().bytes;
        let trip_bytes = bytes.shared + bytes.streamed;
        let operand_bytes = trips * trip_bytes * (down * m + across * n) as f64 / (m + n) as f64;
        let outside_loop = trip_bytes / gemm.unrolled as f64 + (m * n * gemm.result_bytes) as f64;

        let round = |workgroups: u64| {
            let problem = Problem {
                workgroups: Some(workgroups),
                residents: None,
                operands: Operands::Bytes(operand_bytes as u64),
                tiling: Some(Tiling { tile: [m, n], tiles: [down, across] }),
            };
            let trip = self.cycles(&problem, parameters)?;
            let surroundings = self.surroundings(&problem, parameters);
            // Idle units leave their share of the bandwidth to the others.
            let rate = (parameters.launch.bytes_per_cycle / surroundings.busy_units).min(parameters.l2.bytes_per_cycle);
            let ends = parameters.launch.start_cycles + surroundings.residents as f64 * outside_loop / rate;
            Ok::<_, TimingError>(ends + trips * trip * self.slowdown(trip, &problem, parameters))
        };
        let at_once = parameters.compute_units() * self.fitting as u64;
        let full_rounds = down * across / at_once;
        let left_over = down * across % at_once;
        let mut cycles = 0.0;
        if full_rounds > 0 {
            cycles += full_rounds as f64 * round(at_once)?;
        }
        if left_over > 0 {
            cycles += round(left_over)?;
        }
        Ok(cycles)
    }
}
