//! Records which instructions each warp runs, and at which addresses, for the timing model.

use super::dispatch::Dispatch;
use super::ordering::Caches;
use super::steering::Steering;
use super::workgroup::{Fidelity, Workgroup};
use super::{Cause, Program, RunError, arguments};
use crate::sim::event::{Detail, Event, Observer};
use crate::sim::launch::{Launch, Monitor, Status, Stop};
use crate::sim::memory::Memory;

/// The most instructions that a recording runs by default, over all warps.
const MAX_STEPS: u64 = 2_000_000;

/// A workgroup that has only waited for so many turns is waiting for another, which a recording does not run.
pub(super) const MAX_IDLE_TURNS: usize = 80;

/// One instruction that a warp ran.
pub struct Step {
    pub instruction: usize,
    /// For each of its memory accesses, the lanes and their addresses.
    pub addresses: Vec<Vec<(usize, u64)>>,
}

/// Where a recording ends: once a warp has started so many trips of these loops.
#[derive(Clone, Copy)]
pub struct Until<'a> {
    pub headers: &'a [usize],
    pub trips: usize,
}

struct Recorder<'a> {
    until: Until<'a>,
    /// For each warp, how many times it has reached a header.
    reached: Vec<usize>,
    steps: Vec<Vec<Step>>,
}

impl<'a> Recorder<'a> {
    fn new(warps: usize, until: Until<'a>) -> Self {
        Self { until, reached: vec![0; warps], steps: (0..warps).map(|_| Vec::new()).collect() }
    }
}

impl Observer for Recorder<'_> {
    fn observe(&mut self, event: &Event) {
        match *event {
            Event::Instruction { warp, index, .. } => {
                self.reached[warp] += usize::from(self.until.headers.contains(&index));
                if !self.has_seen_enough(warp) {
                    self.steps[warp].push(Step { instruction: index, addresses: Vec::new() });
                }
            }
            Event::Lanes { warp, accesses } => {
                if let Some(step) = self.steps[warp].last_mut() {
                    step.addresses = accesses.to_vec();
                }
            }
            _ => {}
        }
    }

    fn wants(&self, detail: Detail) -> bool {
        detail == Detail::Lanes
    }

    fn has_seen_enough(&self, warp: usize) -> bool {
        self.reached[warp] > self.until.trips
    }
}

/// Each warp's steps through one workgroup.
///
/// No launch is needed: every number is large, and every buffer is endless and holds zeros.
pub fn record_large(
    program: &Program,
    workgroup: [u32; 3],
    steering: Option<Steering>,
    until: Until,
    monitor: &Monitor,
) -> Result<Vec<Vec<Step>>, RunError> {
    /// The buffers lie past the regions that the dispatch maps.
    const MAPPED: usize = 8;
    let grid = workgroup.map(|id| id + 1);
    let mut memory = Memory::new(&Launch::new(grid, Vec::new()));
    let values = arguments::large_values(program, MAPPED)?;
    let dispatch = Dispatch::new(program, grid, &values, &mut memory)?;
    let recorder = Recorder::new(program.warps, until);
    let mut run = Workgroup::new(&dispatch, Caches::new(program), workgroup, &memory, recorder);
    run.fidelity = Fidelity::NoBuffers(Memory::address(0)..Memory::address(MAPPED - 1));
    run.steering = steering;
    run_alone(&mut run, monitor)?;
    Ok(run.events.observer.steps)
}

/// Like [`record_large`], on the arguments and the data of a launch.
///
/// The workgroup runs alone and without its matrix products, so it may wait for ever or compute a wild address.
/// A recording that ends early, in these ways or at the kernel's end, returns the steps that it has.
pub fn record_launch(
    program: &Program,
    launch: &Launch,
    workgroup: [u32; 3],
    until: Until,
    monitor: &Monitor,
) -> Result<Vec<Vec<Step>>, RunError> {
    let mut memory = Memory::new(launch);
    let dispatch = Dispatch::new(program, launch.grid, &arguments::values(program, launch)?, &mut memory)?;
    let recorder = Recorder::new(program.warps, until);
    let mut run = Workgroup::new(&dispatch, Caches::new(program), workgroup, &memory, recorder);
    run.fidelity = Fidelity::NoMatrices;
    match run_alone(&mut run, monitor) {
        Ok(()) | Err(RunError::Stop(Stop::StepLimit(_))) => {}
        Err(RunError::Fault(fault)) if matches!(fault.cause, Cause::Access { .. } | Cause::Trap { .. }) => {}
        Err(error) => return Err(error),
    }
    Ok(run.events.observer.steps)
}

/// Runs the workgroup until it ends or waits for another.
fn run_alone(workgroup: &mut Workgroup<Recorder>, monitor: &Monitor) -> Result<(), RunError> {
    let monitor = for_recording(monitor);
    let mut meter = monitor.meter();
    let mut idle_turns = 0;
    while idle_turns < MAX_IDLE_TURNS && workgroup.run(&mut meter)? == Status::Paused {
        idle_turns = if meter.resume_alone() { idle_turns + 1 } else { 0 };
    }
    Ok(())
}

/// A recording keeps every step, so its default limit is lower than a run's. A limit that the user chose stands.
fn for_recording(monitor: &Monitor) -> Monitor {
    if monitor.max_steps() == Monitor::DEFAULT_MAX_STEPS { monitor.with_max_steps(MAX_STEPS) } else { monitor.clone() }
}
