//! A cycle model of one compute unit running a kernel's main loop.
//!
//! The emulator records a few trips of the real machine code, with each lane's addresses. The model
//! replays them without end on as many workgroups as fit, and measures once they have settled.

mod parameters;
mod queues;
mod report;
mod unit;
mod warp;
mod work;

use std::collections::BTreeMap;

use itertools::Itertools;

pub use report::{Activity, LdsAccess, Limit, Prediction, Span, Stall, Unit, WarpTrack};

use super::machine::{Program, RunError, Shape, Step, record};
use crate::target::Arch;
use parameters::{MEMORY_RATE, Parameters, SIMDS};
use unit::ComputeUnit;
use warp::Script;
use work::Work;

/// The first trip may differ from the others, so it is not among those that repeat.
const REPEATED_TRIPS: usize = 2;
const SETTLING_TRIPS: usize = 3;
const SHOWN_TRIPS: usize = 2;
const MEASURED_TRIPS: usize = 12;
/// Long loops are measured over fewer trips, to replay about this many instructions.
const REPLAY_BUDGET: usize = 200_000;
const MAX_CYCLES: u32 = 20_000_000;
/// A resource that is busy for this share of the time is what limits the loop.
const SATURATED: f64 = 0.85;
/// Conflicts take the blame for LDS once they make up this share of the banks' time.
const CONFLICTED: f64 = 0.3;
/// A causal kernel's first workgroup may make too few trips, so a later one is tried next.
const WORKGROUPS_TRIED: [[u32; 3]; 2] = [[0; 3], [16, 0, 0]];

#[derive(Debug, thiserror::Error)]
pub enum TimingError {
    #[error("{0} has no published timings to predict from")]
    NoTimings(String),
    #[error("the kernel has no loop to time")]
    NoLoop,
    #[error(
        "the main loop makes too few trips to time when every size is large and every buffer holds zeros"
    )]
    TooFewTrips,
    #[error("the loop did not settle within {MAX_CYCLES} cycles")]
    TooLong,
    #[error("the loop cannot be replayed: {0}")]
    Run(#[from] RunError),
}

pub fn predict(program: &Program, shape: Shape) -> Result<Prediction, TimingError> {
    let object = program.object();
    let no_timings = || TimingError::NoTimings(object.processor.clone());
    let arch: Arch = object.processor.parse().map_err(|_| no_timings())?;
    let scripts = scripts(
        program,
        shape,
        Parameters::of(arch.family()).ok_or_else(no_timings)?,
    )?;
    let lds_bytes = shape.lds_bytes + object.descriptor.static_lds_bytes as usize;
    let workgroups = arch
        .resources()
        .workgroups(shape.warps, object.metadata.vgprs as usize, lds_bytes)
        .max(1);
    replay(&scripts, workgroups)
}

/// The header of the loop that has the most matrix instructions outside its inner loops.
fn main_header(program: &Program) -> Option<usize> {
    let mut weights = vec![(0, 0); program.loops.len()];
    for (decoded, instruction) in program.code.iter().zip(&program.object().instructions) {
        if let Some(number) = decoded.within {
            weights[number] = (
                weights[number].0 + usize::from(instruction.is_matrix()),
                weights[number].1 + 1,
            );
        }
    }
    Some(program.loops[weights.iter().position_max()?].header)
}

fn scripts(
    program: &Program,
    shape: Shape,
    parameters: Parameters,
) -> Result<Vec<Script>, TimingError> {
    let header = main_header(program).ok_or(TimingError::NoLoop)?;
    let script = |steps: &Vec<Step>| {
        let starts: Vec<_> = steps
            .iter()
            .positions(|step| step.instruction == header)
            .collect();
        let (&repeat, &end) = starts
            .get(1)
            .zip(starts.get(1 + REPEATED_TRIPS))
            .ok_or(TimingError::TooFewTrips)?;
        let steps = steps[..end]
            .iter()
            .map(|step| Ok((step.instruction, Work::of(step, program, parameters)?)));
        Ok(Script {
            steps: steps.collect::<Result<_, TimingError>>()?,
            repeat,
            trips: REPEATED_TRIPS,
        })
    };
    for workgroup in WORKGROUPS_TRIED {
        match record(program, shape, workgroup, header, REPEATED_TRIPS + 2)?
            .iter()
            .map(script)
            .collect()
        {
            Err(TimingError::TooFewTrips) => {}
            result => return result,
        }
    }
    Err(TimingError::TooFewTrips)
}

/// Runs until the first warp starts its next trip.
fn run_trip(unit: &mut ComputeUnit) -> Result<u32, TimingError> {
    let (first, started) = (unit.warps[0].script, unit.warps[0].executed);
    while unit.warps[0].executed == started || unit.warps[0].next().0 != first.repeated()[0].0 {
        if unit.now == MAX_CYCLES {
            return Err(TimingError::TooLong);
        }
        unit.tick();
    }
    Ok(unit.now)
}

fn replay(scripts: &[Script], workgroups: usize) -> Result<Prediction, TimingError> {
    let mut unit = ComputeUnit::new(scripts, workgroups);
    let per_trip = |cost: fn(Work) -> u32| {
        workgroups as f64
            * scripts
                .iter()
                .map(|script| script.per_trip(cost))
                .sum::<f64>()
    };
    for trip in 0..=SETTLING_TRIPS {
        // What is under way when the shown trips start began in the trip before.
        unit.recording = trip == SETTLING_TRIPS;
        run_trip(&mut unit)?;
    }
    let (start, before) = (
        unit.now,
        unit.warps.iter().map(|warp| warp.executed).collect_vec(),
    );
    unit.idle = Default::default();
    let mut iterations = vec![start];
    for trip in 0..(REPLAY_BUDGET / per_trip(|_| 1) as usize).clamp(SHOWN_TRIPS, MEASURED_TRIPS) {
        unit.recording = trip < SHOWN_TRIPS;
        iterations.push(run_trip(&mut unit)?);
    }
    iterations.truncate(SHOWN_TRIPS + 1);

    let executed: usize = unit
        .warps
        .iter()
        .zip(before)
        .map(|(warp, before)| warp.executed - before)
        .sum();
    let measured = f64::from(unit.now - start) * per_trip(|_| 1) / executed as f64;
    let simds = unit.warps.len().min(SIMDS) as f64;
    let matrix = per_trip(|work| {
        if let Work::Matrix { cycles, .. } = work {
            cycles
        } else {
            0
        }
    });
    // Other workgroups are cut off in mid-trip, which could make the mean a little too short.
    let cycles = measured.max(matrix / simds);
    let banks = per_trip(|work| match work {
        Work::Lds(work) => work.banks.cycles as u32,
        Work::Memory(work) => work.lds_cycles,
        _ => 0,
    });
    let conflicts = per_trip(|work| {
        if let Work::Lds(work) = work {
            (work.banks.cycles - work.banks.ideal_cycles) as u32
        } else {
            0
        }
    });
    let bytes = per_trip(|work| {
        if let Work::Memory(work) = work {
            work.bytes * u32::from(work.misses)
        } else {
            0
        }
    });
    let (matrix_use, memory_use) = (
        matrix / SIMDS as f64 / cycles,
        bytes / f64::from(MEMORY_RATE) / cycles,
    );
    let losses = losses(
        &unit,
        f64::from(unit.now - start),
        conflicts > CONFLICTED * banks,
        memory_use >= SATURATED,
    );
    let window = start..iterations[SHOWN_TRIPS];
    let track = |warp: &warp::Warp| WarpTrack {
        workgroup: warp.index / scripts.len(),
        warp: warp.index % scripts.len(),
        simd: warp.simd(),
        spans: clip(&warp.spans, &window),
    };
    Ok(Prediction {
        cycles_per_iteration: cycles,
        workgroups,
        matrix_use,
        lds_use: (banks / cycles).min(1.0),
        memory_use: memory_use.min(1.0),
        bottleneck: losses
            .first()
            .filter(|_| matrix / simds < SATURATED * cycles)
            .map_or(Limit::MatrixUnit, |&(limit, _)| limit),
        losses,
        lds_accesses: lds_accesses(scripts),
        iterations: iterations.iter().map(|cycle| cycle - start).collect(),
        warps: unit.warps.iter().map(track).collect(),
        matrix_units: unit
            .simds
            .iter()
            .map(|simd| clip(&simd.matrix_spans, &window))
            .collect(),
    })
}

fn losses(unit: &ComputeUnit, cycles: f64, conflicted: bool, saturated: bool) -> Vec<(Limit, f64)> {
    let refine = |limit| match limit {
        Limit::Lds if conflicted => Limit::BankConflicts,
        Limit::MemoryLatency if saturated => Limit::MemoryBandwidth,
        other => other,
    };
    let shares = Limit::ALL.into_iter().map(|limit| {
        (
            refine(limit),
            unit.idle[limit as usize] / cycles / SIMDS as f64,
        )
    });
    shares
        .filter(|&(_, share)| share > 0.0)
        .sorted_by(|a, b| b.1.total_cmp(&a.1))
        .collect()
}

/// The parts of the spans within a window, counted from its start.
fn clip(spans: &[Span], window: &std::ops::Range<u32>) -> Vec<Span> {
    let within = |cycle: u32| cycle.clamp(window.start, window.end) - window.start;
    let clipped = spans.iter().map(|span| Span {
        start: within(span.start),
        end: within(span.end),
        ..*span
    });
    clipped.filter(|span| span.start < span.end).collect()
}

fn lds_accesses(scripts: &[Script]) -> Vec<LdsAccess> {
    let mut slowest = BTreeMap::new();
    for &(instruction, work) in scripts.iter().flat_map(Script::repeated) {
        if let Work::Lds(work) = work {
            let access = LdsAccess {
                instruction,
                bytes_per_lane: work.bytes_per_lane,
                banks: work.banks,
            };
            let known = slowest.entry(instruction).or_insert(access);
            if access.banks.cycles > known.banks.cycles {
                *known = access;
            }
        }
    }
    slowest.into_values().collect()
}
