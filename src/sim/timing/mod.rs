//! A cycle model of one compute unit running a kernel's main loop.
//!
//! The emulator records a few trips of the real machine code, with each lane's addresses. The model
//! replays them without end on as many workgroups as fit, and measures once they have settled.

mod parameters;
mod queues;
mod replay;
mod report;
mod unit;
mod warp;
mod work;

use itertools::Itertools;

pub use report::{Activity, Limit, Prediction, Span, Stall, Unit};

use super::machine::{Program, RunError, Step, record};
use crate::target::Arch;
use parameters::Parameters;
use replay::{MAX_CYCLES, replay};
use warp::Script;
use work::Work;

/// The first trip may differ from the others, so it is not among those that repeat.
const REPEATED_TRIPS: usize = 2;
/// A causal kernel's first workgroup may make too few trips, so a later one is tried next.
const WORKGROUPS_TRIED: [[u32; 3]; 2] = [[0; 3], [16, 0, 0]];

#[derive(Debug, thiserror::Error)]
pub enum TimingError {
    #[error("{0} has no published timings to predict from")]
    NoTimings(String),
    #[error("the kernel has no loop to time")]
    NoLoop,
    #[error("the main loop makes too few trips to time when every size is large and every buffer holds zeros")]
    TooFewTrips,
    #[error("the loop did not settle within {MAX_CYCLES} cycles")]
    TooLong,
    #[error("the loop cannot be replayed: {0}")]
    Run(#[from] RunError),
}

pub fn predict(program: &Program) -> Result<Prediction, TimingError> {
    let object = &program.object;
    let no_timings = || TimingError::NoTimings(object.processor.clone());
    let arch: Arch = object.processor.parse().map_err(|_| no_timings())?;
    let scripts = scripts(program, Parameters::of(arch.family()).ok_or_else(no_timings)?)?;
    let workgroups =
        arch.resources().workgroups(program.warps, object.metadata.vgprs as usize, program.lds_bytes()).max(1);
    replay(&scripts, workgroups)
}

/// The header of the loop that has the most matrix instructions outside its inner loops.
fn main_header(program: &Program) -> Option<usize> {
    let mut weights = vec![(0, 0); program.loops.len()];
    for (decoded, instruction) in program.code.iter().zip(&program.object.instructions) {
        if let Some(number) = decoded.within {
            weights[number] = (weights[number].0 + usize::from(instruction.is_matrix()), weights[number].1 + 1);
        }
    }
    Some(program.loops[weights.iter().position_max()?].header)
}

fn scripts(program: &Program, parameters: Parameters) -> Result<Vec<Script>, TimingError> {
    let header = main_header(program).ok_or(TimingError::NoLoop)?;
    let script = |steps: &Vec<Step>| {
        let starts: Vec<_> = steps.iter().positions(|step| step.instruction == header).collect();
        let (&repeat, &end) = starts.get(1).zip(starts.get(1 + REPEATED_TRIPS)).ok_or(TimingError::TooFewTrips)?;
        let steps = steps[..end].iter().map(|step| Ok((step.instruction, Work::of(step, program, parameters)?)));
        Ok(Script { steps: steps.collect::<Result<_, TimingError>>()?, repeat, trips: REPEATED_TRIPS })
    };
    for workgroup in WORKGROUPS_TRIED {
        match record(program, workgroup, header, REPEATED_TRIPS + 2)?.iter().map(script).collect() {
            Err(TimingError::TooFewTrips) => {}
            result => return result,
        }
    }
    Err(TimingError::TooFewTrips)
}
