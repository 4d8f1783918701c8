//! Counts what one workgroup of a launch executes, without its matrix products.

use super::dispatch::Dispatch;
use super::ordering::Caches;
use super::trace::MAX_IDLE_TURNS;
use super::workgroup::{Fidelity, Workgroup};
use super::{Cause, Program, RunError, arguments};
use crate::sim::event::{Detail, Event, Observer};
use crate::sim::launch::{Launch, Monitor, Status};
use crate::sim::memory::Memory;

pub struct Counts {
    pub workgroup: [u32; 3],
    /// For each instruction, how many times any warp ran it.
    pub executed: Vec<u64>,
    /// The bytes that it moved from and to global memory.
    pub global_bytes: u64,
}

impl Counts {
    pub fn steps(&self) -> u64 {
        self.executed.iter().sum()
    }
}

impl Observer for Counts {
    #[inline]
    fn observe(&mut self, event: &Event) {
        match *event {
            Event::Instruction { index, .. } => self.executed[index] += 1,
            Event::Global { bytes, .. } => {
                self.global_bytes += bytes.ranges.iter().map(|range| range.end - range.start).sum::<u64>();
            }
            _ => {}
        }
    }

    fn wants(&self, detail: Detail) -> bool {
        detail == Detail::Memory
    }
}

/// The workgroup runs alone, so it may wait for ever or compute a wild address. It is counted up to there.
pub fn count(program: &Program, launch: &Launch, workgroup: [u32; 3], monitor: &Monitor) -> Result<Counts, RunError> {
    let mut memory = Memory::new(launch);
    let dispatch = Dispatch::new(program, launch.grid, &arguments::values(program, launch)?, &mut memory)?;
    let counts = Counts { workgroup, executed: vec![0; program.code.len()], global_bytes: 0 };
    let mut run = Workgroup::new(&dispatch, Caches::new(program), workgroup, &memory, counts);
    run.fidelity = Fidelity::NoMatrices;
    let mut meter = monitor.meter();
    let mut idle_turns = 0;
    while idle_turns < MAX_IDLE_TURNS {
        match run.run(&mut meter) {
            Ok(Status::Paused) => idle_turns = if meter.resume_alone() { idle_turns + 1 } else { 0 },
            Ok(Status::Ended) => break,
            Err(RunError::Fault(fault)) if matches!(fault.cause, Cause::Access { .. } | Cause::Trap { .. }) => break,
            Err(error) => return Err(error),
        }
    }
    Ok(run.events.observer)
}
