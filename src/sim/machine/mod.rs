//! The emulator of linked HSACOs.
//!
//! Each instruction means what AMD's documents say, and nothing here is shared with the code
//! generator. A value is taken when its read issues; that it arrives later is for the checks to judge.

mod alu;
mod arguments;
mod control;
mod count;
mod coverage;
mod dispatch;
mod exchange;
mod matrix;
mod memory;
mod ordering;
mod program;
mod steering;
mod syntax;
mod trace;
mod value;
mod warp;
mod workgroup;

pub use count::{Counts, count};
pub use program::Program;
pub use steering::Steering;
pub use syntax::register_name;
pub use trace::{Until, record_large, record_launch};
pub(super) use {
    control::Control,
    matrix::Matrix,
    memory::{Address, MemoryInstruction, Transfer},
    program::Operation,
    trace::Step,
    value::Type,
};

use super::hazard::Checks;
use super::launch::{Buffer, Launch, Meter, Monitor, Outcome, Resumable, Status, Stop, run_grid};
use super::memory::{AccessError, Memory};
use coverage::LoopTrips;
use dispatch::Dispatch;
use ordering::Caches;
use workgroup::Workgroup;

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// The launch does not fit the kernel.
    #[error("{0}")]
    Launch(String),
    #[error(transparent)]
    Stop(#[from] Stop),
    #[error("{0}")]
    Fault(Box<Fault>),
    /// The kernel stopped itself, and left its buffers so.
    #[error("{at}")]
    Trap { at: Box<Fault>, buffers: Vec<(String, Buffer)> },
}

/// An instruction that could not go on.
#[derive(Debug, thiserror::Error)]
#[error("`{text}` at {address:#x}, in warp {warp} of workgroup {workgroup:?}: {cause}")]
pub struct Fault {
    pub workgroup: [u32; 3],
    pub warp: usize,
    pub address: u64,
    pub text: String,
    /// Its line in the HSACO's line table.
    pub line: Option<u32>,
    pub cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("lane {lane}: {error}")]
    Access { lane: usize, error: AccessError },
    #[error("lane {lane}: offset {offset} lies outside its scratch memory")]
    Scratch { lane: usize, offset: u64 },
    #[error("the emulator lacks {0}")]
    Lacking(String),
    #[error("what follows it is not an instruction of the kernel")]
    Strayed,
    #[error("the warp waits for a barrier that it has not signalled")]
    Unsignalled,
    #[error("the kernel trapped")]
    Trap { m0: u32 },
}

/// Runs every workgroup of a launch, on all cores.
pub fn run(program: &Program, launch: &Launch, track_hazards: bool, monitor: &Monitor) -> Result<Outcome, RunError> {
    let mut memory = Memory::new(launch);
    let dispatch =
        Dispatch::new(program, launch.grid, &arguments::values(program, launch)?, &mut memory)?.with_preload_stub();
    let caches = Caches::new(program);
    let start = |id| {
        let checks = if track_hazards { Some(Checks::new(id, program.warps)) } else { None };
        Ok(Workgroup::new(&dispatch, caches, id, &memory, (checks, LoopTrips(vec![0; program.loops.len()]))))
    };
    match run_grid(launch, &memory, monitor, start) {
        Ok(run) => {
            let total = |number: usize| run.outputs.iter().map(|trips| trips.0[number]).sum();
            let loop_trips = (0..program.loops.len()).map(total).collect();
            Ok(Outcome { buffers: memory.buffers(launch), hazards: run.hazards, loop_trips })
        }
        Err(RunError::Fault(at)) if matches!(at.cause, Cause::Trap { .. }) => {
            Err(RunError::Trap { at, buffers: memory.buffers(launch) })
        }
        Err(error) => Err(error),
    }
}

impl Resumable for Workgroup<'_, (Option<Checks>, LoopTrips)> {
    type Error = RunError;
    type Output = LoopTrips;

    fn resume(&mut self, meter: &mut Meter) -> Result<Status, RunError> {
        self.run(meter)
    }

    fn checks(&mut self) -> &mut Option<Checks> {
        &mut self.events.observer.0
    }

    fn finish(self) -> LoopTrips {
        self.events.observer.1
    }
}
