//! A sweep that runs in the background, with the rows that it has finished so far.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use itertools::{Itertools, iproduct};

use super::jobs::Job;
use super::variant::{Recipe, Variant};
use crate::input::Kernel;
use crate::sim::launch::Monitor;
use crate::tune::sweep::{self, Configuration, Depth, Row, Space};

pub struct Sweeping {
    recipe: Recipe,
    pub planned: usize,
    rows: Arc<Mutex<Vec<Row>>>,
    stop: Monitor,
    job: Job<()>,
}

/// The usual settings, on the kernel's own tile or on it and those with M, N or K halved or doubled.
pub fn configurations(kernel: &Kernel, with_tiles: bool) -> Result<Vec<Configuration>> {
    let mut space = Space::usual(kernel);
    if let Some(tile) = kernel.tile().filter(|_| with_tiles) {
        let scaled = |(axis, twice): (usize, usize)| {
            std::array::from_fn(|own| if own == axis { tile[own] * twice / 2 } else { tile[own] })
        };
        space.tiles = iproduct!(0..3, [2, 1, 4]).map(scaled).unique().collect();
    }
    space.configurations(kernel)
}

impl Sweeping {
    pub fn start(variant: &Variant, with_tiles: bool) -> Result<Sweeping> {
        let kernel = variant.recipe.kernel.clone();
        let configurations = configurations(&kernel, with_tiles)?;
        let (rows, stop) = (Arc::<Mutex<Vec<Row>>>::default(), Monitor::default());
        let (planned, shared) = (configurations.len(), (kernel.clone(), rows.clone(), stop.clone()));
        let workload = variant.evaluation.workload.renewed();
        let job = variant.workers.sweeper.start(move |_| {
            let (kernel, rows, stop) = shared;
            let keep = |row| rows.lock().unwrap_or_else(PoisonError::into_inner).push(row);
            let sizes = sweep::sizes(&[], &kernel, &workload)?;
            sweep::sweep(&kernel, &workload, &configurations, &sizes, Depth::MachineCode, &stop, keep);
            Ok(())
        });
        Ok(Sweeping { recipe: variant.recipe.clone(), planned, rows, stop, job })
    }

    pub fn rows(&self) -> Vec<Row> {
        self.rows.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn is_running(&self) -> bool {
        self.job.is_running() && !self.stop.is_cancelled()
    }

    /// The finished rows stay.
    pub fn stop(&self) {
        self.stop.cancel();
    }

    pub fn recipe(&self, row: &Row) -> Result<Recipe> {
        Ok(self.recipe.with_kernel(row.configuration.kernel(&self.recipe.kernel)?))
    }
}

impl Drop for Sweeping {
    fn drop(&mut self) {
        self.stop();
    }
}
