//! Records which instructions each warp runs, and at which addresses, for the timing model.

use super::dispatch::Dispatch;
use super::memory::{Location, Locations};
use super::workgroup::Workgroup;
use super::{Cause, Program, RunError, arguments};
use crate::sim::launch::{Launch, Monitor, Stop};
use crate::sim::memory::Memory;

/// Every size and stride of a recorded run.
pub const EXTENT: u64 = 8192;

/// The most instructions that a recording runs by default, over all warps.
const MAX_STEPS: u64 = 2_000_000;

/// One instruction that a warp ran.
pub struct Step {
    pub instruction: usize,
    /// For each of its memory accesses, the lanes and their addresses.
    pub addresses: Vec<Vec<(usize, u64)>>,
}

pub struct Recorder {
    header: usize,
    /// For each warp, how many more times it may pass the header.
    remaining: Vec<usize>,
    steps: Vec<Vec<Step>>,
    /// Without a launch, where the arguments and the kernel's own constants lie. All other memory reads as zeros.
    real: Option<std::ops::Range<u64>>,
}

impl Recorder {
    /// Returns whether the warp goes on.
    pub fn record(&mut self, warp: usize, instruction: usize) -> bool {
        if instruction == self.header {
            let Some(remaining) = self.remaining[warp].checked_sub(1) else {
                return false;
            };
            self.remaining[warp] = remaining;
        }
        self.steps[warp].push(Step { instruction, addresses: Vec::new() });
        true
    }

    pub fn record_addresses(&mut self, warp: usize, accesses: &[Locations]) {
        let address = |&(lane, location): &(usize, Location)| match location {
            Location::Lds(offset) => Some((lane, offset.into())),
            Location::Global { bytes: 0, .. } => None,
            Location::Global { address, .. } => Some((lane, address)),
            // The hardware interleaves the lanes' scratch word by word.
            Location::Scratch(offset) => Some((lane, offset * 64 + 4 * lane as u64)),
        };
        if let Some(step) = self.steps[warp].last_mut() {
            step.addresses = accesses.iter().map(|lanes| lanes.iter().filter_map(address).collect()).collect();
        }
    }

    pub fn is_real(&self, accesses: &[Locations]) -> bool {
        let Some(real) = &self.real else {
            return true;
        };
        let first = accesses.iter().flatten().next();
        matches!(first, Some((_, Location::Global { address, .. })) if real.contains(address))
    }
}

/// [`record_large`] with nobody watching.
pub fn record(program: &Program, workgroup: [u32; 3], header: usize, trips: usize) -> Result<Vec<Vec<Step>>, RunError> {
    record_large(program, workgroup, header, trips, &Monitor::new(MAX_STEPS))
}

/// Each warp's steps through one workgroup, until it has passed the instruction `header` `trips` times.
///
/// No launch is needed: every integer argument is [`EXTENT`], and every buffer is endless and holds zeros.
pub fn record_large(
    program: &Program,
    workgroup: [u32; 3],
    header: usize,
    trips: usize,
    monitor: &Monitor,
) -> Result<Vec<Vec<Step>>, RunError> {
    /// The buffers lie past the regions that the dispatch maps.
    const MAPPED: usize = 8;
    let grid = workgroup.map(|id| id + 1);
    let mut memory = Memory::new(&Launch::new(grid, Vec::new()));
    let slots = program.object.metadata.explicit_arguments().enumerate();
    let values: Vec<_> = slots
        .map(|(position, slot)| if slot.is_pointer() { Memory::address(MAPPED + position) } else { EXTENT })
        .collect();
    let dispatch = Dispatch::new(program, grid, &values, &mut memory)?;
    let mut run = Workgroup::new(&dispatch, workgroup, &memory);
    let steps = (0..program.warps).map(|_| Vec::new()).collect();
    run.recorder = Some(Recorder {
        header,
        remaining: vec![trips; program.warps],
        steps,
        real: Some(Memory::address(0)..Memory::address(MAPPED - 1)),
    });
    run.run(&mut for_recording(monitor).meter())?;
    Ok(run.recorder.map(|recorder| recorder.steps).unwrap_or_default())
}

/// Like [`record_large`], on the arguments and the data of a launch.
///
/// The workgroup runs alone and without its matrix products, so it may wait for ever or compute a wild address.
/// A recording that ends early, in these ways or at the kernel's end, returns the steps that it has.
pub fn record_launch(
    program: &Program,
    launch: &Launch,
    workgroup: [u32; 3],
    header: usize,
    trips: usize,
    monitor: &Monitor,
) -> Result<Vec<Vec<Step>>, RunError> {
    let mut memory = Memory::new(launch);
    let dispatch = Dispatch::new(program, launch.grid, &arguments::values(program, launch)?, &mut memory)?;
    let mut run = Workgroup::new(&dispatch, workgroup, &memory);
    let steps = (0..program.warps).map(|_| Vec::new()).collect();
    run.recorder = Some(Recorder { header, remaining: vec![trips; program.warps], steps, real: None });
    match run.run(&mut for_recording(monitor).meter()) {
        Ok(()) | Err(RunError::Stop(Stop::StepLimit(_))) => {}
        Err(RunError::Fault(fault)) if matches!(fault.cause, Cause::Access { .. } | Cause::Trap { .. }) => {}
        Err(error) => return Err(error),
    }
    Ok(run.recorder.map(|recorder| recorder.steps).unwrap_or_default())
}

/// A recording keeps every step, so its default limit is lower than a run's. A limit that the user chose stands.
fn for_recording(monitor: &Monitor) -> Monitor {
    if monitor.max_steps() == Monitor::DEFAULT_MAX_STEPS { monitor.with_max_steps(MAX_STEPS) } else { monitor.clone() }
}
