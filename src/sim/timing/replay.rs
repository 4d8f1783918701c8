//! Lets a compute unit settle, measures some trips, and says what limits them.

use std::cmp::Reverse;

use itertools::Itertools;

use super::TimingError;
use super::parameters::{MEMORY_RATE, SIMDS};
use super::report::{LdsAccess, Limit, Prediction, Span, WarpTrack};
use super::unit::ComputeUnit;
use super::warp::{Blame, Script, Warp};
use super::work::Work;

const SETTLING_TRIPS: usize = 3;
const SHOWN_TRIPS: usize = 2;
const MEASURED_TRIPS: usize = 12;
/// Long loops are measured over fewer trips, to replay about this many instructions.
const REPLAY_BUDGET: usize = 200_000;
pub const MAX_CYCLES: u32 = 20_000_000;
/// A resource that is busy for this share of the time is what limits the loop.
const SATURATED: f64 = 0.9;
/// Conflicts take the blame for LDS once they make up this share of the banks' time.
const CONFLICTED: f64 = 0.3;

/// What one trip of every warp asks of the compute unit.
#[derive(Default)]
struct Demand {
    instructions: f64,
    matrix_cycles: f64,
    bank_cycles: f64,
    conflict_cycles: f64,
    memory_cycles: f64,
}

impl Demand {
    fn of(scripts: &[Script], workgroups: usize) -> Self {
        let mut demand = Self::default();
        for script in scripts {
            let weight = workgroups as f64 / script.trips as f64;
            for &(_, work) in script.repeated() {
                demand.add(work, weight);
            }
        }
        demand
    }

    fn add(&mut self, work: Work, weight: f64) {
        self.instructions += weight;
        match work {
            Work::Matrix { cycles, .. } => self.matrix_cycles += weight * f64::from(cycles),
            Work::Lds(work) => {
                self.bank_cycles += weight * work.banks.cycles as f64;
                self.conflict_cycles += weight * (work.banks.cycles - work.banks.ideal_cycles) as f64;
            }
            Work::Memory(work) if work.misses => {
                self.bank_cycles += weight * f64::from(work.lds_cycles);
                self.memory_cycles += weight * f64::from(work.bytes) / f64::from(MEMORY_RATE);
            }
            _ => {}
        }
    }
}

struct Measurement {
    /// When the first warp starts each trip, and ends the last.
    marks: Vec<u32>,
    cycles: f64,
    instructions: usize,
    idle: Blame,
}

/// Runs until the first warp starts its next trip.
fn run_trip(unit: &mut ComputeUnit) -> Result<u32, TimingError> {
    let (header, started) = (unit.warps[0].script.repeated()[0].0, unit.warps[0].executed);
    while unit.warps[0].executed == started || unit.warps[0].next().0 != header {
        if unit.now == MAX_CYCLES {
            return Err(TimingError::TooLong);
        }
        unit.tick();
    }
    Ok(unit.now)
}

fn measure(unit: &mut ComputeUnit, trips: usize) -> Result<Measurement, TimingError> {
    let executed = |unit: &ComputeUnit| unit.warps.iter().map(|warp| warp.executed).sum::<usize>();
    for trip in 0..=SETTLING_TRIPS {
        // What is under way when the shown trips start began in the trip before.
        unit.recording = trip == SETTLING_TRIPS;
        run_trip(unit)?;
    }
    unit.take_idle();
    let (mut marks, before) = (vec![unit.now], executed(unit));
    for trip in 0..trips {
        unit.recording = trip < SHOWN_TRIPS;
        marks.push(run_trip(unit)?);
    }
    Ok(Measurement {
        cycles: f64::from(unit.now - marks[0]),
        marks,
        instructions: executed(unit) - before,
        idle: unit.take_idle(),
    })
}

pub fn replay(scripts: &[Script], workgroups: usize) -> Result<Prediction, TimingError> {
    let (mut unit, demand) = (ComputeUnit::new(scripts, workgroups), Demand::of(scripts, workgroups));
    let trips = (REPLAY_BUDGET / demand.instructions as usize).clamp(SHOWN_TRIPS, MEASURED_TRIPS);
    let measured = measure(&mut unit, trips)?;
    // Other workgroups are cut off in mid-trip, which could put the mean a little below this floor.
    let floor = demand.matrix_cycles / unit.warps.len().min(SIMDS) as f64;
    let cycles = (measured.cycles * demand.instructions / measured.instructions as f64).max(floor);
    let losses = losses(&measured, &demand, cycles);
    let window = measured.marks[0]..measured.marks[SHOWN_TRIPS];
    let track = |warp: &Warp| WarpTrack {
        workgroup: warp.index / scripts.len(),
        warp: warp.index % scripts.len(),
        simd: warp.simd(),
        spans: clip(&warp.spans, &window),
    };
    Ok(Prediction {
        cycles_per_iteration: cycles,
        workgroups,
        matrix_use: demand.matrix_cycles / SIMDS as f64 / cycles,
        lds_use: (demand.bank_cycles / cycles).min(1.0),
        memory_use: (demand.memory_cycles / cycles).min(1.0),
        bottleneck: losses
            .first()
            .filter(|_| floor < SATURATED * cycles)
            .map_or(Limit::MatrixUnit, |&(limit, _)| limit),
        losses,
        lds_accesses: lds_accesses(scripts),
        iterations: measured.marks[..=SHOWN_TRIPS].iter().map(|cycle| cycle - window.start).collect(),
        warps: unit.warps.iter().map(track).collect(),
        matrix_units: unit.simds.iter().map(|simd| clip(&simd.matrix_spans, &window)).collect(),
    })
}

fn losses(measured: &Measurement, demand: &Demand, cycles: f64) -> Vec<(Limit, f64)> {
    let refine = |limit| match limit {
        Limit::Lds if demand.conflict_cycles > CONFLICTED * demand.bank_cycles => Limit::BankConflicts,
        Limit::MemoryLatency if demand.memory_cycles >= SATURATED * cycles => Limit::MemoryBandwidth,
        other => other,
    };
    let shares = measured.idle.map(|idle| idle / measured.cycles / SIMDS as f64);
    let losses = Limit::ALL.map(refine).into_iter().zip(shares).filter(|&(_, share)| share > 0.0);
    losses.sorted_by(|a, b| b.1.total_cmp(&a.1)).collect()
}

/// The parts of the spans within a window, counted from its start.
fn clip(spans: &[Span], window: &std::ops::Range<u32>) -> Vec<Span> {
    let within = |cycle: u32| cycle.clamp(window.start, window.end) - window.start;
    let clipped = spans.iter().map(|span| Span { start: within(span.start), end: within(span.end), ..*span });
    clipped.filter(|span| span.start < span.end).collect()
}

fn lds_accesses(scripts: &[Script]) -> Vec<LdsAccess> {
    let steps = scripts.iter().flat_map(Script::repeated);
    let accesses = steps.filter_map(|&(instruction, work)| work.lds_access(instruction));
    let slowest_first = accesses.sorted_by_key(|access| (access.instruction, Reverse(access.banks.cycles)));
    slowest_first.unique_by(|access| access.instruction).collect()
}
