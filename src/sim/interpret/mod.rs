//! Runs IR of any step on the CPU.
//!
//! Warps that have taken the same path form a *cohort*, which computes whole tensors at once. Layouts say which warp
//! holds which element, and hence which bytes of LDS and of global memory each warp touches. A branch on the thread id,
//! such as a `cond_barrier`, splits a cohort, and from then on the parts meet only through barriers that pair by count.

mod arguments;
mod control;
mod dispatch;
mod dot;
mod elementwise;
mod events;
mod exchange;
mod global;
mod indexed;
mod lds;
mod library;
mod operands;
mod placement;
mod reduce;
mod sanitizer;
mod shape;
mod slice;
mod sync;
mod tma;
mod trips;
mod value;
mod workgroup;

use cranelift_entity::EntityRef;
pub use slice::{Probe, State, Treatment, run_slice};
pub use trips::Trips;
pub use value::{Elements, Number, View};
use workgroup::{Mode, Runner};

use super::event::Site;
use super::hazard::Hazard;
use super::launch::{GridRun, Launch, Monitor, Outcome, Stop, run_grid};
use super::memory::Memory;
use crate::ir::{self, Module, OpId};

/// Why a run did not finish.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The launch does not fit the kernel, or an op cannot be executed.
    #[error(transparent)]
    Unsupported(#[from] ir::Error),
    /// An access outside a buffer or the allocated LDS.
    #[error(transparent)]
    OutOfBounds(ir::Error),
    #[error(transparent)]
    Stopped(#[from] Stop),
}

/// An assertion that did not hold, or a wait that would never end. The run goes on past it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Failure {
    pub workgroup: [u32; 3],
    pub iteration: Option<u32>,
    pub op: OpId,
    pub message: String,
    /// The buffer or mbarrier that it is about.
    pub buffer: Option<View>,
}

/// A finished run, with the first failure of each op.
#[derive(Clone, Debug, Default)]
pub struct Run {
    pub outcome: Outcome,
    pub failures: Vec<Failure>,
    pub trips: Trips,
}

/// One execution, by warp 0, of an op that uses LDS or waits for it.
#[derive(Clone, Debug)]
pub struct Visit {
    pub op: OpId,
    pub iteration: Option<u32>,
    /// The buffers among its operands and results, in order.
    pub buffers: Vec<View>,
    /// For an op on an mbarrier, the phase that it arms or waits for.
    pub phase: Option<u32>,
}

/// What a workgroup did.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    pub hazards: Vec<Hazard>,
    pub failures: Vec<Failure>,
    /// Kept by a dry run.
    pub visits: Vec<Visit>,
    pub trips: Trips,
}

/// Runs the module's kernel. Hazards mean something only once LDS is allocated and the barriers are in.
pub fn run(module: &Module, launch: &Launch, track_hazards: bool, monitor: &Monitor) -> Result<Run, Error> {
    let mut memory = Memory::new(launch);
    let arguments = arguments::bind(module, launch)?;
    let scratch = global::map_scratch(module, launch.grid, &mut memory)?;
    let mode = Mode::Numbers { memory: &memory, grid: launch.grid, scratch: &scratch };
    let start = |id| Runner::new(module, mode, id, &arguments, track_hazards);
    let GridRun { hazards, outputs } = run_grid(launch, &memory, monitor, start)?;
    let mut failures = Vec::new();
    let mut trips = Trips::default();
    for seen in outputs {
        trips.merge(&seen.trips);
        failures.extend(seen.failures);
    }
    failures.sort_by_key(|failure| (failure.op, failure.workgroup));
    failures.dedup_by_key(|failure| failure.op);
    failures.sort();
    Ok(Run { outcome: Outcome { buffers: memory.buffers(launch), hazards, loop_trips: Vec::new() }, failures, trips })
}

/// Follows one workgroup's synchronisation and LDS addresses with no launch and no tensor values. Each loop takes at
/// most `trips` trips, and a branch on an argument goes both ways on alternate trips.
pub fn dry_run(module: &Module, trips: u32, track_hazards: bool) -> Result<Seen, Error> {
    let arguments = vec![value::Data::Unknown; module.arguments(module.kernel()?).len()];
    let monitor = Monitor::new(1 << 20);
    Runner::new(module, Mode::Dry { trips }, [0; 3], &arguments, track_hazards)?.run_alone(&mut monitor.meter())
}

/// The op at a site of a hazard found here.
pub fn op_at(site: Site) -> OpId {
    OpId::new(site.place as usize)
}
