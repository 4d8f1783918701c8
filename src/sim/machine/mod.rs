//! The emulator of linked HSACOs.
//!
//! Each instruction means what AMD's documents say, and nothing here is shared with the code
//! generator. A value is taken when its read issues; that it arrives later is the hazard tracker's business.

mod alu;
mod arguments;
mod control;
mod dispatch;
mod exchange;
mod matrix;
mod memory;
mod program;
mod syntax;
mod trace;
mod value;
mod warp;
mod workgroup;

pub use program::Program;
pub use syntax::register_name;
pub use trace::{record_large, record_launch};
pub(super) use {
    control::Control,
    matrix::Matrix,
    memory::{Address, MemoryInstruction, Transfer},
    program::Operation,
    trace::{Step, record},
    value::Type,
};

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::hazard::Tracker;
use super::launch::{Buffer, Launch, Meter, Monitor, Outcome, Stop, run_grid};
use super::memory::{AccessError, Memory};
use dispatch::Dispatch;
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
    let dispatch = Dispatch::new(program, launch.grid, &arguments::values(program, launch)?, &mut memory)?;
    let loop_trips: Vec<AtomicU64> = program.loops.iter().map(|_| AtomicU64::new(0)).collect();
    let run_workgroup = |id, meter: &mut Meter| {
        let mut workgroup = Workgroup::new(&dispatch, id, &memory);
        workgroup.tracker = track_hazards.then(|| Tracker::new(id, program.warps));
        workgroup.run(meter)?;
        for (total, &trips) in loop_trips.iter().zip(&workgroup.loop_trips) {
            total.fetch_add(trips, Relaxed);
        }
        Ok(workgroup.tracker.map(Tracker::finish).unwrap_or_default())
    };
    match run_grid(launch, monitor, run_workgroup) {
        Ok(hazards) => {
            let loop_trips = loop_trips.into_iter().map(AtomicU64::into_inner).collect();
            Ok(Outcome { buffers: memory.buffers(launch), hazards, loop_trips })
        }
        Err(RunError::Fault(at)) if matches!(at.cause, Cause::Trap { .. }) => {
            Err(RunError::Trap { at, buffers: memory.buffers(launch) })
        }
        Err(error) => Err(error),
    }
}
