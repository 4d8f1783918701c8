//! Lets a compute unit settle, measures some trips, and says what limits them.
//!
//! Trips are counted by the first warp, but other workgroups may run ahead of it or behind. So the time of a trip comes
//! from the instructions of all warps: if a trip of them all has 1,000, and they ran 11,500 in 46,000 cycles, then a trip
//! takes 4,000 cycles.

use std::cmp::Reverse;
use std::ops::Range;

use super::TimingError;
use super::parameters::{Parameters, SIMDS};
use super::report::{LdsAccess, Limit, Prediction, Profile, Span, Time, Tracks, WarpTrack};
use super::unit::ComputeUnit;
use super::warp::{IdleCycles, Script};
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
    vector_cycles: f64,
    bank_cycles: f64,
    conflict_cycles: f64,
    memory_cycles: f64,
}

impl Demand {
    fn of(scripts: &[Script], workgroups: usize, parameters: &Parameters) -> Self {
        let mut demand = Self::default();
        for script in scripts {
            let weight = workgroups as f64 / script.trips as f64;
            for &(_, work) in script.repeated() {
                demand.add(work, weight, parameters);
            }
        }
        demand
    }

    fn add(&mut self, work: Work, weight: f64, parameters: &Parameters) {
        self.instructions += weight;
        match work {
            Work::Matrix { cycles, blocks_vector } => {
                self.matrix_cycles += weight * f64::from(cycles);
                self.vector_cycles += weight * f64::from(blocks_vector);
            }
            Work::Vector { cycles, .. } => self.vector_cycles += weight * f64::from(cycles),
            Work::Lds(work) => {
                self.bank_cycles += weight * work.banks.cycles as f64;
                self.conflict_cycles += weight * (work.banks.cycles - work.banks.ideal_cycles) as f64;
            }
            Work::Memory(work) if work.misses => {
                self.bank_cycles += weight * f64::from(work.lds_cycles);
                self.memory_cycles += weight * f64::from(work.bytes) / f64::from(parameters.memory.bytes_per_cycle);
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
    idle: IdleCycles,
}

/// Runs until the first warp starts its next trip.
fn run_trip(unit: &mut ComputeUnit) -> Result<u32, TimingError> {
    let header = unit.warps[0].script.header();
    let started = unit.warps[0].executed;
    while unit.warps[0].executed == started || unit.warps[0].next().0 != header {
        if unit.now == MAX_CYCLES {
            return Err(TimingError::TooLong);
        }
        unit.tick();
    }
    Ok(unit.now)
}

fn executed(unit: &ComputeUnit) -> usize {
    unit.warps.iter().map(|warp| warp.executed).sum()
}

fn measure(unit: &mut ComputeUnit, trips: usize) -> Result<Measurement, TimingError> {
    for trip in 0..=SETTLING_TRIPS {
        // What is under way when the shown trips start began in the trip before.
        unit.recording = trip == SETTLING_TRIPS;
        run_trip(unit)?;
    }
    unit.take_idle();
    for warp in &mut unit.warps {
        warp.times.fill(Time::default());
    }
    let mut marks = vec![unit.now];
    let before = executed(unit);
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

pub fn replay(scripts: &[Script], workgroups: usize, parameters: &Parameters) -> Result<Prediction, TimingError> {
    let mut unit = ComputeUnit::new(scripts, workgroups, parameters);
    let demand = Demand::of(scripts, workgroups, parameters);
    let trips = (REPLAY_BUDGET / demand.instructions as usize).clamp(SHOWN_TRIPS, MEASURED_TRIPS);
    let measured = measure(&mut unit, trips)?;

    // No trip is shorter than its matrix work. The mean could be, a little, as other workgroups are cut off in mid-trip.
    let matrix_floor = demand.matrix_cycles / unit.warps.len().min(SIMDS) as f64;
    let cycles = (measured.cycles * demand.instructions / measured.instructions as f64).max(matrix_floor);
    let losses = losses(&measured, &demand, cycles);
    let bottleneck = match losses.first() {
        Some(&(largest, _)) if matrix_floor < SATURATED * cycles => largest,
        _ => Limit::MatrixUnit,
    };

    let window = measured.marks[0]..measured.marks[SHOWN_TRIPS];
    let mut warps = Vec::new();
    for warp in &unit.warps {
        warps.push(WarpTrack {
            workgroup: warp.index / scripts.len(),
            warp: warp.index % scripts.len(),
            simd: warp.simd(),
            spans: clip(&warp.spans, &window),
        });
    }
    Ok(Prediction {
        cycles_per_iteration: cycles,
        workgroups,
        matrix_use: demand.matrix_cycles / SIMDS as f64 / cycles,
        vector_use: (demand.vector_cycles / SIMDS as f64 / cycles).min(1.0),
        lds_use: (demand.bank_cycles / cycles).min(1.0),
        memory_use: (demand.memory_cycles / cycles).min(1.0),
        bottleneck,
        losses,
        lds_accesses: lds_accesses(scripts),
        tracks: Tracks {
            iterations: measured.marks[..=SHOWN_TRIPS].iter().map(|cycle| cycle - window.start).collect(),
            warps,
            matrix_units: unit.simds.iter().map(|simd| clip(&simd.matrix_spans, &window)).collect(),
        },
        profile: profile(&unit, cycles / measured.cycles),
        barriers_before_loop: scripts.iter().map(Script::barriers_before_loop).collect(),
        caveat: parameters.caveat.clone(),
    })
}

/// `share` is the part of the measured time that one trip takes.
fn profile(unit: &ComputeUnit, share: f64) -> Profile {
    let mut profile = Profile::default();
    for warp in &unit.warps {
        let in_same_loop = unit.warps.iter().filter(|other| other.script.header() == warp.script.header()).count();
        for (&(instruction, _), &time) in warp.script.repeated().iter().zip(&warp.times[warp.script.repeat..]) {
            profile.add(instruction, time, share / in_same_loop as f64);
        }
    }
    profile
}

/// The share of the matrix units' time that each limit leaves idle, the largest first.
fn losses(measured: &Measurement, demand: &Demand, cycles: f64) -> Vec<(Limit, f64)> {
    let mut losses = Vec::new();
    for (limit, idle) in Limit::ALL.into_iter().zip(measured.idle) {
        // A stall shows what a warp waits for. Only the totals show why that is slow.
        let limit = match limit {
            Limit::Lds if demand.conflict_cycles > CONFLICTED * demand.bank_cycles => Limit::BankConflicts,
            Limit::MemoryLatency if demand.memory_cycles >= SATURATED * cycles => Limit::MemoryBandwidth,
            other => other,
        };
        if idle > 0.0 {
            losses.push((limit, idle / measured.cycles / SIMDS as f64));
        }
    }
    losses.sort_by(|(_, one), (_, other)| other.total_cmp(one));
    losses
}

/// The parts of the spans within a window, counted from its start.
fn clip(spans: &[Span], window: &Range<u32>) -> Vec<Span> {
    let mut clipped = Vec::new();
    for span in spans {
        let start = span.start.max(window.start);
        let end = span.end.min(window.end);
        if start < end {
            clipped.push(Span { start: start - window.start, end: end - window.start, ..*span });
        }
    }
    clipped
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
