//! Progress, cancellation and the limit on work.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::Meter;
use super::grid::MAX_WORKGROUPS;

/// Why a run ended early through no fault of one instruction.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    #[error("the run was cancelled")]
    Cancelled,
    #[error("a workgroup passed the limit of {0} steps: a loop may never end (--max-steps raises the limit)")]
    StepLimit(u64),
    #[error("the grid has more than the limit of {MAX_WORKGROUPS} workgroups")]
    GridLimit,
    #[error(
        "workgroup {workgroup:?} waits for ever: it polls byte {offset} of `{buffer}`, and {}",
        if *is_grid_running { "no workgroup changes that" } else { "the workgroups that could run do not change that" }
    )]
    Deadlock {
        workgroup: [u32; 3],
        buffer: String,
        offset: i64,
        /// False if some workgroups of the grid were left out, or found no room beside those that wait.
        is_grid_running: bool,
    },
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

    /// A fresh allowance for a workgroup that runs alone.
    pub fn meter(&self) -> Meter<'_> {
        Meter::new(self)
    }

    pub(super) fn add_workgroups(&self, count: u64) {
        self.shared.workgroups.fetch_add(count, Relaxed);
    }

    pub(super) fn add_finished(&self, count: u64) {
        self.shared.finished.fetch_add(count, Relaxed);
    }

    pub(super) fn add_steps(&self, steps: u64) {
        self.shared.steps.fetch_add(steps, Relaxed);
    }
}
