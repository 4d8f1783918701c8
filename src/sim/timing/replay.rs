//! Lets a compute unit settle, and measures some trips.
//!
//! Trips are counted by the first warp, but other workgroups may run ahead of it or behind. So the time of a trip comes
//! from the instructions of all warps: if a trip of them all has 1,000, and they ran 11,500 in 46,000 cycles, then a trip
//! takes 4,000 cycles.

use std::ops::Range;

use super::TimingError;
use super::caches::Surroundings;
use super::parameters::{Parameters, SIMDS};
use super::queues::DEVIATIONS;
use super::report::{Profile, Span, Time, Tracks, WarpTrack};
use super::unit::{ComputeUnit, Sharing};
use super::warp::{IdleCycles, Script};

/// With the way to the loop they make one round of [`DEVIATIONS`], so that the shown trips are the ordinary ones.
const SETTLING_TRIPS: usize = 4;
const SHOWN_TRIPS: usize = 2;
const MEASURED_TRIPS: usize = 8;
/// Long loops are measured over fewer trips, to replay about this many instructions.
const REPLAY_BUDGET: f64 = 100_000.0;
pub const MAX_CYCLES: u32 = 20_000_000;

/// One run of the model.
pub struct Replay<'a> {
    unit: ComputeUnit<'a>,
    /// When the first warp starts each measured trip, and ends the last.
    marks: Vec<u32>,
    /// The mean time of a trip.
    pub cycles: f64,
    /// For each limit, the share of the time for which it left the matrix units idle.
    pub idle: IdleCycles,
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
    unit.memory.start_trip(unit.now);
    Ok(unit.now)
}

fn executed(unit: &ComputeUnit) -> usize {
    unit.warps.iter().map(|warp| warp.executed).sum()
}

impl<'a> Replay<'a> {
    pub fn run(
        scripts: &'a [Script],
        surroundings: Surroundings,
        sharing: Sharing,
        parameters: &Parameters,
    ) -> Result<Replay<'a>, TimingError> {
        let mut unit = ComputeUnit::new(scripts, surroundings, sharing, parameters);
        let of_workgroup: f64 = scripts.iter().map(|script| script.repeated().len() as f64 / script.trips as f64).sum();
        let instructions = of_workgroup * surroundings.residents as f64;
        let affordable = (REPLAY_BUDGET / instructions) as usize;
        let trips = affordable.next_multiple_of(DEVIATIONS.len()).clamp(SHOWN_TRIPS, MEASURED_TRIPS);

        for trip in 0..=SETTLING_TRIPS {
            // What is under way when the shown trips start began in the trip before.
            unit.recording = trip == SETTLING_TRIPS;
            run_trip(&mut unit)?;
        }
        unit.take_idle();
        for warp in &mut unit.warps {
            warp.times.fill(Time::default());
        }
        let mut marks = vec![unit.now];
        let before = executed(&unit);
        for trip in 0..trips {
            unit.recording = trip < SHOWN_TRIPS;
            marks.push(run_trip(&mut unit)?);
        }
        let elapsed = f64::from(unit.now - marks[0]);
        Ok(Replay {
            cycles: elapsed * instructions / (executed(&unit) - before) as f64,
            idle: unit.take_idle().map(|cycles| cycles / elapsed / SIMDS as f64),
            marks,
            unit,
        })
    }

    pub fn tracks(&self, warps_per_workgroup: usize) -> Tracks {
        let window = self.marks[0]..self.marks[SHOWN_TRIPS];
        let mut warps = Vec::new();
        for warp in &self.unit.warps {
            warps.push(WarpTrack {
                workgroup: warp.index / warps_per_workgroup,
                warp: warp.index % warps_per_workgroup,
                simd: warp.simd(),
                spans: clip(&warp.spans, &window),
            });
        }
        Tracks {
            iterations: self.marks[..=SHOWN_TRIPS].iter().map(|cycle| cycle - window.start).collect(),
            warps,
            matrix_units: self.unit.simds.iter().map(|simd| clip(&simd.matrix_spans, &window)).collect(),
        }
    }

    /// The time of each instruction in the warps that are wanted, scaled to a trip of so many cycles.
    pub fn profile(&self, cycles: f64, is_wanted: impl Fn(&Script) -> bool) -> Profile {
        let share = cycles / f64::from(self.unit.now - self.marks[0]);
        let warps: Vec<_> = self.unit.warps.iter().filter(|warp| is_wanted(warp.script)).collect();
        let mut profile = Profile::default();
        for warp in &warps {
            let in_same_loop = warps.iter().filter(|other| other.script.header() == warp.script.header()).count();
            for (&(instruction, _), &time) in warp.script.repeated().iter().zip(&warp.times[warp.script.repeat..]) {
                profile.add(instruction, time, share / in_same_loop as f64);
            }
        }
        profile
    }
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
