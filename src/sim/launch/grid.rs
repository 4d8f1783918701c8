//! Runs the workgroups of a grid on all cores, with progress, cancellation and a limit on work.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use super::Launch;
use crate::sim::hazard::{Hazard, merge};

const MAX_WORKGROUPS: u64 = 1 << 20;

/// Steps between two looks at the shared state.
const REPORT_EVERY: u64 = 1 << 12;

/// Why a run ended early through no fault of one instruction.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    #[error("the run was cancelled")]
    Cancelled,
    #[error("a workgroup passed the limit of {0} steps: a loop may never end (--max-steps raises the limit)")]
    StepLimit(u64),
    #[error("the grid has more than the limit of {MAX_WORKGROUPS} workgroups")]
    GridLimit,
}

/// Limits, cancels and reports on runs. Its clones share the cancellation and the progress.
#[derive(Clone, Debug)]
pub struct Monitor {
    max_steps: u64,
    shared: Arc<Shared>,
}

#[derive(Debug, Default)]
struct Shared {
    cancelled: Arc<AtomicBool>,
    workgroups: AtomicU64,
    finished: AtomicU64,
    steps: AtomicU64,
}

impl Default for Monitor {
    fn default() -> Self {
        Self::new(Self::DEFAULT_MAX_STEPS)
    }
}

impl Monitor {
    /// About thirty times what a 256x256 tile takes at K = 16384.
    pub const DEFAULT_MAX_STEPS: u64 = 25_000_000;

    /// Each workgroup may take `max_steps` steps. A step is one instruction of one warp, or as much IR.
    pub fn new(max_steps: u64) -> Self {
        Self { max_steps, shared: Arc::default() }
    }

    /// A monitor with another step limit, which is cancelled together with this one.
    pub fn with_max_steps(&self, max_steps: u64) -> Self {
        Self { max_steps, shared: self.shared.clone() }
    }

    pub fn max_steps(&self) -> u64 {
        self.max_steps
    }

    pub fn is_cancelled(&self) -> bool {
        self.shared.cancelled.load(Relaxed)
    }

    /// The flag that [`cancel`](Self::cancel) sets, for a signal handler.
    pub fn cancel_flag(&self) -> Arc<AtomicBool> {
        self.shared.cancelled.clone()
    }

    /// Makes every run under this monitor end soon with [`Stop::Cancelled`].
    pub fn cancel(&self) {
        self.shared.cancelled.store(true, Relaxed);
    }

    /// Workgroups finished and workgroups in all, over the runs started so far.
    pub fn workgroups(&self) -> (u64, u64) {
        (self.shared.finished.load(Relaxed), self.shared.workgroups.load(Relaxed))
    }

    /// Steps taken so far.
    pub fn steps(&self) -> u64 {
        self.shared.steps.load(Relaxed)
    }

    /// A fresh allowance for one workgroup.
    pub fn meter(&self) -> Meter<'_> {
        Meter { monitor: self, reported: 0, unreported: 0 }
    }
}

/// Counts the steps of one workgroup.
pub struct Meter<'a> {
    monitor: &'a Monitor,
    reported: u64,
    unreported: u64,
}

impl Meter<'_> {
    /// Cheap enough to call for every instruction.
    #[inline]
    pub fn spend(&mut self, steps: u64) -> Result<(), Stop> {
        self.unreported += steps;
        if self.unreported < REPORT_EVERY { Ok(()) } else { self.report() }
    }

    fn report(&mut self) -> Result<(), Stop> {
        self.monitor.shared.steps.fetch_add(self.unreported, Relaxed);
        self.reported += std::mem::take(&mut self.unreported);
        if self.monitor.is_cancelled() {
            Err(Stop::Cancelled)
        } else if self.reported > self.monitor.max_steps {
            Err(Stop::StepLimit(self.monitor.max_steps))
        } else {
            Ok(())
        }
    }
}

/// Calls `workgroup` with each id that the launch runs and merges the hazards. Of several errors, the lowest id's is returned.
pub fn run_grid<E: From<Stop> + Send>(
    launch: &Launch,
    monitor: &Monitor,
    workgroup: impl Fn([u32; 3], &mut Meter) -> Result<Vec<Hazard>, E> + Sync,
) -> Result<Vec<Hazard>, E> {
    let [x, y, z] = launch.grid.map(u64::from);
    let count = match &launch.workgroups {
        Some(ids) => ids.len() as u64,
        None => (x * y).saturating_mul(z),
    };
    if count > MAX_WORKGROUPS {
        return Err(Stop::GridLimit.into());
    }
    monitor.shared.workgroups.fetch_add(count, Relaxed);
    let hazards = Mutex::new(Vec::new());
    let run = |index: u64| -> Result<(), E> {
        let mut meter = monitor.meter();
        meter.report()?;
        let id = match &launch.workgroups {
            Some(ids) => ids[index as usize],
            None => [index % x, index / x % y, index / (x * y)].map(|id| id as u32),
        };
        let found = workgroup(id, &mut meter)?;
        merge(&mut hazards.lock().unwrap_or_else(|poisoned| poisoned.into_inner()), found);
        monitor.shared.finished.fetch_add(1, Relaxed);
        Ok(meter.report()?)
    };
    match (0..count as usize).into_par_iter().find_map_first(|index| run(index as u64).err()) {
        Some(error) => Err(error),
        None => Ok(hazards.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner())),
    }
}
