//! A search for a faster schedule that runs in the background.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::jobs::{Job, Progress};
use super::variant::Variant;
use crate::input::Kernel;
use crate::tune::search::{self, Candidate, Search};

pub struct Searching {
    job: Job<Search>,
    compiled: Arc<AtomicUsize>,
}

impl Searching {
    /// Fewer than the command compiles, since the user is waiting.
    pub const BUDGET: usize = 40;

    /// Searches from the variant's schedule, edits included. It ends when the variant does.
    pub(super) fn start(variant: &Variant) -> Searching {
        let plan = variant.recipe.edits.as_ref().map(|edits| edits.plan.clone());
        let kernel = Kernel { plan, ..variant.recipe.kernel.clone() };
        let workload = variant.evaluation.workload.clone();
        let compiled = Arc::new(AtomicUsize::new(0));
        let counter = compiled.clone();
        let wake = variant.workers.wake.clone();
        let job = variant.workers.sweeper.start(move |monitor| {
            let progress = |count| {
                counter.fetch_max(count, Relaxed);
                wake();
            };
            search::schedules(&kernel, &workload, Searching::BUDGET, monitor, &progress)
        });
        Searching { job, compiled }
    }

    pub fn progress(&self) -> Progress<'_, Search> {
        self.job.progress()
    }

    pub fn compiled(&self) -> usize {
        self.compiled.load(Relaxed)
    }
}

impl Variant {
    /// The search, if the user has asked for one.
    pub fn searching(&self) -> Option<&Searching> {
        self.searching.get()
    }

    pub fn search_winner(&self) -> Option<&Candidate> {
        self.searching()?.job.value()?.winner()
    }
}
