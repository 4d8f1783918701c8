//! Runs a slice of a kernel: only the ops that a probe asks for, on memory that the probe supplies.
//!
//! This is how loop trips and addresses are found without computing a kernel's numbers. The probe must ask for every
//! op that the ones it wants depend on. The workgroup runs alone, and its barriers hold nobody up.

use super::dispatch::{Exec, Fault, Flow};
use super::trips::Trips;
use super::value::{Data, Elements};
use super::workgroup::{Cohort, Mode, Workgroup};
use super::{Error, arguments};
use crate::ir::{Module, OpId, Value};
use crate::sim::launch::{Launch, Monitor};
use crate::sim::memory::{AccessError, Memory};

/// What to do with the op that a run has come to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Treatment {
    #[default]
    Skip,
    Run,
    /// Work out the trips of an `scf.for` from its bounds, and skip its body.
    Count,
    /// End the run here.
    Stop,
}

/// Steers the run of a slice, and stands in for global memory.
pub trait Probe {
    /// Called before each op. A block's terminator must not be skipped.
    fn visit(&self, op: OpId, state: &State) -> Treatment;
    /// Whether the slice has an op that uses LDS.
    fn needs_lds(&self) -> bool;
    fn load(&self, address: u64, size: usize) -> u64;
    fn store(&self, address: u64, size: usize, bits: u64);
}

/// Where a run's loads and stores go.
#[derive(Clone, Copy)]
pub enum GlobalMemory<'a> {
    Launch(&'a Memory),
    Probe(&'a dyn Probe),
}

impl GlobalMemory<'_> {
    #[inline]
    pub fn load(self, address: u64, size: usize) -> Result<u64, AccessError> {
        match self {
            Self::Launch(memory) => memory.load(address, size),
            Self::Probe(probe) => Ok(probe.load(address, size)),
        }
    }

    #[inline]
    pub fn store(self, address: u64, size: usize, bits: u64) -> Result<(), AccessError> {
        match self {
            Self::Launch(memory) => memory.store(address, size, bits)?,
            Self::Probe(probe) => probe.store(address, size, bits),
        }
        Ok(())
    }

    /// Changes a value atomically, and returns what it was.
    pub fn update(self, address: u64, size: usize, change: impl Fn(u64) -> u64) -> Result<u64, AccessError> {
        match self {
            Self::Launch(memory) => memory.update(address, size, change),
            Self::Probe(probe) => {
                let old = probe.load(address, size);
                probe.store(address, size, change(old));
                Ok(old)
            }
        }
    }
}

/// What a probe can see of a run.
pub struct State<'a>(&'a Cohort);

impl State<'_> {
    /// `None` for a value that the slice does not compute.
    pub fn elements(&self, value: Value) -> Option<&Elements> {
        match &self.0.values[value].data {
            Data::Numbers(elements) => Some(elements),
            _ => None,
        }
    }

    /// The trip of the innermost loop.
    pub fn iteration(&self) -> Option<u32> {
        self.0.iteration()
    }
}

/// What the run of a slice found.
#[derive(Clone, Debug, Default)]
pub struct SliceRun {
    pub trips: Trips,
    /// The work that it took, in the steps of a [`Monitor`].
    pub steps: u64,
    /// The op at which the probe or `max_steps` ended it early.
    pub stopped_at: Option<OpId>,
}

/// Runs one workgroup of `launch`, whose buffers are not read.
pub fn run_slice(
    module: &Module,
    launch: &Launch,
    id: [u32; 3],
    probe: &dyn Probe,
    max_steps: u64,
    monitor: &Monitor,
) -> Result<SliceRun, Error> {
    let mut group = Workgroup::new(module, Mode::Slice { needs_lds: probe.needs_lds(), grid: launch.grid }, id, false)?;
    let mut cohorts = vec![Cohort::at_entry(module, &arguments::bind(module, launch)?, group.num_warps)?];
    let mut meter = monitor.meter();
    let mut steps = 0;
    while let Some(cohort) = cohorts.last_mut() {
        let Some(frame) = cohort.frames.last() else {
            cohorts.pop();
            continue;
        };
        let Some(&op) = module[frame.block].ops().get(frame.next) else {
            return Err(module.error(module.kernel()?, "a block has no terminator").into());
        };
        let treatment = probe.visit(op, &State(cohort));
        if treatment == Treatment::Skip {
            cohort.advance();
            continue;
        }
        if treatment == Treatment::Stop || steps > max_steps {
            return Ok(SliceRun { trips: group.seen.trips, steps, stopped_at: Some(op) });
        }
        let site = cohort.site(op);
        let mut exec = Exec { module, group: &mut group, cohort, id: op, op: &module[op], probe: Some(probe) };
        // A loop or a yield only hands its tensors on.
        let hands_on = exec.op.kind.is_loop() || exec.op.kind.is_terminator();
        let cost = if hands_on { 4 } else { exec.cost() };
        steps += cost;
        meter.spend(cost)?;
        let flow = if treatment == Treatment::Count { exec.count_trips() } else { exec.execute() };
        match flow {
            Ok(Flow::Jumped) => {}
            Ok(Flow::BarrierWithin) => cohort.phase += 1,
            Ok(_) => cohort.advance(),
            Err(Fault::Diverged(staying)) => {
                let leaving = Cohort { warps: cohort.warps.without(staying), ..cohort.clone() };
                cohort.warps = staying;
                cohorts.insert(0, leaving);
            }
            Err(Fault::Unsupported(cause)) => return Err(group.error(op, site, &cause).into()),
            Err(Fault::OutOfBounds(cause)) => return Err(Error::OutOfBounds(group.error(op, site, &cause))),
        }
    }
    Ok(SliceRun { trips: group.seen.trips, steps, stopped_at: None })
}
