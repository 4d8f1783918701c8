//! Makes one prediction, with its range and its causes, out of several replays.
//!
//! Workgroups that share a compute unit lock into a phase. It depends on how they started, and on whether the younger's
//! dot ends just before the older takes the matrix unit back or just after, which can turn on fewer cycles than the model
//! resolves. So two starts are replayed, each with dots that can be interrupted and with dots that cannot, and averaged.
//! The range covers those, and memory that is quicker or slower than it is on average.

use std::cmp::Reverse;

use super::TimingError;
use super::caches::{Problem, Reuse, Surroundings, TripBytes};
use super::parameters::{ISSUE, Parameters, SIMDS};
use super::replay::Replay;
use super::report::{LdsAccess, Limit, Prediction};
use super::unit::{Arbitration, Sharing};
use super::warp::{IdleCycles, Script};
use super::work::Work;

/// A resource that is busy for this share of the time is what limits the loop.
const SATURATED: f64 = 0.9;
/// At the slow end of the range, the matrix unit must still be this busy to be called the limit.
const STILL_SATURATED: f64 = 0.85;
/// Conflicts take the blame for LDS once they make up this share of the banks' time.
const CONFLICTED: f64 = 0.3;

/// All that the model needs of a loop. It serves for any size of problem.
pub struct LoopWork {
    /// One for each warp of a workgroup.
    pub(super) scripts: Vec<Script>,
    /// How many workgroups fit on a compute unit.
    pub(super) fitting: usize,
}

/// How a loop's global accesses fare.
#[derive(Clone, Copy)]
pub struct Loads {
    /// The mean, under the traffic that the loop makes.
    pub latency: f64,
    pub most_bytes_in_flight: f64,
    /// What one trip of one workgroup takes, if L1 always has that many bytes in flight.
    pub least_cycles: f64,
}

/// What one trip of one workgroup asks of the compute unit.
#[derive(Default)]
pub(super) struct Demand {
    matrix_cycles: f64,
    /// The part of them in 32x32 instructions.
    large_matrix_cycles: f64,
    vector_cycles: f64,
    bank_cycles: f64,
    conflict_cycles: f64,
    pub bytes: TripBytes,
}

impl Demand {
    fn add(&mut self, work: Work, weight: f64) {
        match work {
            Work::Matrix { cycles, blocks_vector, is_large } => {
                self.matrix_cycles += weight * f64::from(cycles);
                self.large_matrix_cycles += if is_large { weight * f64::from(cycles) } else { 0.0 };
                self.vector_cycles += weight * f64::from(blocks_vector.max(ISSUE));
            }
            Work::Vector { cycles, .. } => self.vector_cycles += weight * f64::from(cycles),
            Work::Lds(work) => {
                self.bank_cycles += weight * work.banks.cycles as f64;
                self.conflict_cycles += weight * (work.banks.cycles - work.banks.ideal_cycles) as f64;
            }
            Work::Memory(work) => {
                self.bank_cycles += weight * f64::from(work.lds_cycles);
                *match work.reuse {
                    Reuse::Shared => &mut self.bytes.shared,
                    Reuse::Streamed => &mut self.bytes.streamed,
                    Reuse::Scratch => &mut self.bytes.scratch,
                } += weight * f64::from(work.bytes);
            }
            Work::Scalar { .. } | Work::ScalarLoad | Work::Branch { .. } => {}
            Work::Priority(_) | Work::Wait { .. } | Work::Barrier => {}
        }
    }

    /// The time that its bytes take out of L2, or out of the memory behind if that is longer.
    fn memory_cycles(&self, surroundings: &Surroundings, parameters: &Parameters) -> f64 {
        let TripBytes { shared, streamed, scratch } = self.bytes;
        let by_reuse = [(Reuse::Shared, shared), (Reuse::Streamed, streamed), (Reuse::Scratch, scratch)];
        let behind_l2 = by_reuse.iter().map(|&(reuse, bytes)| bytes * surroundings.path(reuse).cycles_per_byte).sum();
        ((shared + streamed + scratch) / parameters.l2.bytes_per_cycle).max(behind_l2)
    }
}

impl LoopWork {
    pub(super) fn demand(&self) -> Demand {
        let mut demand = Demand::default();
        for script in &self.scripts {
            for &(_, work) in script.repeated() {
                demand.add(work, 1.0 / script.trips as f64);
            }
        }
        demand
    }

    pub(super) fn surroundings(&self, problem: &Problem, parameters: &Parameters) -> Surroundings {
        Surroundings::new(problem, self.demand().bytes, self.fitting, parameters.compute_units(), parameters)
    }

    /// `cycles` are those of a trip.
    pub fn loads(&self, cycles: f64, problem: &Problem, parameters: &Parameters) -> Loads {
        let surroundings = self.surroundings(problem, parameters);
        let TripBytes { shared, streamed, .. } = self.demand().bytes;
        let (mut byte_cycles, mut busy_cycles) = (0.0, 0.0);
        for (reuse, bytes) in [(Reuse::Shared, shared), (Reuse::Streamed, streamed)] {
            byte_cycles += bytes * surroundings.path(reuse).latency;
            busy_cycles += bytes * surroundings.path(reuse).cycles_per_byte;
        }
        let load = (surroundings.residents as f64 * busy_cycles / cycles).min(1.0);
        byte_cycles *= 1.0 + parameters.memory.latency_growth * load;
        let most_bytes_in_flight = f64::from(parameters.l1.bytes_in_flight);
        Loads {
            latency: byte_cycles / (shared + streamed).max(1.0),
            most_bytes_in_flight,
            least_cycles: byte_cycles / most_bytes_in_flight,
        }
    }

    /// No trip is shorter than its matrix work. A replay's mean could be, a little, as it cuts workgroups off in mid-trip.
    fn matrix_floor(&self, residents: usize) -> f64 {
        self.demand().matrix_cycles * residents as f64 / (residents * self.scripts.len()).min(SIMDS) as f64
    }

    /// A replay for each way to share the compute unit, and the mean time of a trip.
    fn replays(
        &self,
        surroundings: Surroundings,
        parameters: &Parameters,
    ) -> Result<(Vec<Replay<'_>>, f64), TimingError> {
        let mut replays = vec![Replay::run(&self.scripts, surroundings, Sharing::default(), parameters)?];
        if surroundings.residents > 1 {
            let even = replays[0].cycles as u32 / surroundings.residents as u32;
            let others = [(even, Arbitration::Oldest), (0, Arbitration::Running), (even, Arbitration::Running)];
            for (stagger, arbitration) in others {
                replays.push(Replay::run(&self.scripts, surroundings, Sharing { stagger, arbitration }, parameters)?);
            }
        }
        let mean = replays.iter().map(|replay| replay.cycles).sum::<f64>() / replays.len() as f64;
        Ok((replays, mean.max(self.matrix_floor(surroundings.residents))))
    }

    /// Only the `cycles_per_iteration` of a prediction.
    pub fn cycles(&self, problem: &Problem, parameters: &Parameters) -> Result<f64, TimingError> {
        Ok(self.replays(self.surroundings(problem, parameters), parameters)?.1)
    }

    /// How many times as long as at the peak clock a cycle lasts under the power cap, if a trip takes so many.
    pub fn slowdown(&self, cycles: f64, problem: &Problem, parameters: &Parameters) -> f64 {
        let power = parameters.power;
        let demand = self.demand();
        let Surroundings { residents, busy_units, .. } = self.surroundings(problem, parameters);
        let weighted = demand.matrix_cycles + (power.large_instructions - 1.0) * demand.large_matrix_cycles;
        let matrix_use = busy_units * weighted * residents as f64 / SIMDS as f64 / cycles;
        (power.base + power.per_matrix_use * matrix_use).max(1.0)
    }

    pub fn predict(&self, problem: &Problem, parameters: &Parameters) -> Result<Prediction, TimingError> {
        let demand = self.demand();
        let surroundings = self.surroundings(problem, parameters);
        let residents = surroundings.residents as f64;
        let (mut replays, cycles) = self.replays(surroundings, parameters)?;
        replays.sort_by(|one, other| (one.cycles - cycles).abs().total_cmp(&(other.cycles - cycles).abs()));
        let typical = &replays[0];

        let mut ends = vec![cycles];
        ends.extend(replays.iter().map(|replay| replay.cycles));
        for factor in [parameters.range.quick_memory, parameters.range.slow_memory] {
            ends.push(
                Replay::run(&self.scripts, surroundings.slowed_by(factor), Sharing::default(), parameters)?.cycles,
            );
        }
        let quickest = ends.iter().copied().fold(cycles, f64::min);
        let slowest = ends.iter().copied().fold(cycles, f64::max);
        let matrix_floor = self.matrix_floor(surroundings.residents);
        let margin = parameters.range.margin;

        let memory_use = (residents * demand.memory_cycles(&surroundings, parameters) / cycles).min(1.0);
        let losses = losses(typical.idle, &demand, memory_use);
        let bottleneck = match losses.first() {
            Some(&(largest, _)) if matrix_floor < SATURATED * cycles => largest,
            // It would be the matrix unit, but for memory on a bad day.
            _ if matrix_floor < STILL_SATURATED * slowest => Limit::MemoryLatency,
            _ => Limit::MatrixUnit,
        };
        let barriers_before_loop: Vec<usize> = self.scripts.iter().map(Script::barriers_before_loop).collect();
        let leads = |script: &Script| script.barriers_before_loop() == barriers_before_loop[0];
        let group_profiles = (!self.scripts.iter().all(leads))
            .then(|| [true, false].map(|leading| typical.profile(cycles, |script| leads(script) == leading)));
        Ok(Prediction {
            cycles_per_iteration: cycles,
            range: [(quickest * (1.0 - margin)).max(matrix_floor), slowest * (1.0 + margin)],
            workgroups: surroundings.residents,
            matrix_use: residents * demand.matrix_cycles / SIMDS as f64 / cycles,
            vector_use: (residents * demand.vector_cycles / SIMDS as f64 / cycles).min(1.0),
            lds_use: (residents * demand.bank_cycles / cycles).min(1.0),
            memory_use,
            bottleneck,
            losses,
            lds_accesses: lds_accesses(&self.scripts),
            tracks: typical.tracks(self.scripts.len()),
            profile: typical.profile(cycles, |_| true),
            group_profiles,
            barriers_before_loop,
            caveat: parameters.caveat.clone(),
        })
    }
}

/// The share of the matrix units' time that each limit leaves idle, the largest first.
fn losses(idle: IdleCycles, demand: &Demand, memory_use: f64) -> Vec<(Limit, f64)> {
    let mut losses = Vec::new();
    for (limit, share) in Limit::ALL.into_iter().zip(idle).filter(|&(_, share)| share > 0.0) {
        // A stall shows what a warp waits for. Only the totals show why that is slow.
        let limit = match limit {
            Limit::Lds if demand.conflict_cycles > CONFLICTED * demand.bank_cycles => Limit::BankConflicts,
            Limit::MemoryLatency if memory_use >= SATURATED => Limit::MemoryBandwidth,
            other => other,
        };
        losses.push((limit, share));
    }
    losses.sort_by(|(_, one), (_, other)| other.total_cmp(one));
    losses
}

/// Each instruction of the loop that uses LDS, in the warp and the trip in which it is slowest.
fn lds_accesses(scripts: &[Script]) -> Vec<LdsAccess> {
    let mut accesses = Vec::new();
    for &(instruction, work) in scripts.iter().flat_map(Script::repeated) {
        accesses.extend(work.lds_access(instruction));
    }
    accesses.sort_by_key(|access| (access.instruction, Reverse(access.banks.cycles)));
    accesses.dedup_by_key(|access| access.instruction);
    accesses
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::Arch;

    /// Two workgroups of four warps, whose trips have a dot of 1,024 cycles and then a pause.
    fn predict_with_pause(cycles: u32) -> Prediction {
        let script = || {
            let mut work = vec![Work::Matrix { cycles: 16, blocks_vector: 4, is_large: false }; 64];
            work.push(Work::Scalar { cycles });
            Script { steps: work.into_iter().enumerate().collect(), repeat: 0, trips: 1 }
        };
        let work = LoopWork { scripts: (0..4).map(|_| script()).collect(), fitting: 2 };
        work.predict(&Problem::default(), &Parameters::of(Arch::Gfx942).unwrap()).unwrap()
    }

    #[test]
    fn a_longer_pause_is_no_gain_beyond_the_range() {
        // The other workgroup's dot fits into the longer pause, and just misses the shorter.
        let (short, long) = (predict_with_pause(960), predict_with_pause(1120));
        assert!(short.range[0] <= long.cycles_per_iteration, "{:?} {}", short.range, long.cycles_per_iteration);
    }
}
