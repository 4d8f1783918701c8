//! How large a launch is, from a few of its workgroups, and which of them stand for it in a check.

use itertools::Itertools;
use rayon::prelude::*;

use super::Code;
use crate::sim::launch::{Launch, Monitor};
use crate::sim::machine::{self, Counts, RunError};
use crate::sim::timing;

const COUNTED_WORKGROUPS: u64 = 4;
/// A check runs a launch five times over, so this many steps take it some seconds.
const CHECKED_STEPS: u64 = 500_000;
const MOST_CHECKED_WORKGROUPS: u64 = 256;
/// What is taken for a workgroup's steps where there is no machine code to count them in.
const TYPICAL_STEPS: u64 = 50_000;

pub struct LaunchSize {
    /// Workgroups from all over the grid.
    counted: Vec<Counts>,
    /// The first has work even where most leave at once, as when a persistent kernel gets a small problem.
    first: Counts,
    workgroups: u64,
}

impl LaunchSize {
    pub fn of(code: &Code, launch: &Launch, monitor: &Monitor) -> Result<LaunchSize, RunError> {
        let mut ids = spread(launch, COUNTED_WORKGROUPS);
        ids.push([0; 3]);
        let mut counted: Vec<Counts> = ids
            .into_par_iter()
            .map(|id| machine::count(&code.program, launch, id, monitor))
            .collect::<Result<_, _>>()?;
        let first = counted.pop().expect("it was just added");
        Ok(LaunchSize { counted, first, workgroups: launch.grid_size() })
    }

    fn busiest(&self) -> &Counts {
        self.counted.iter().chain([&self.first]).max_by_key(|counts| counts.steps()).unwrap_or(&self.first)
    }

    /// About how many steps the whole grid takes.
    pub fn steps(&self) -> u64 {
        let counted: u64 = self.counted.iter().map(Counts::steps).sum();
        (counted / self.counted.len() as u64).saturating_mul(self.workgroups).max(self.first.steps())
    }

    /// The predicted time of the whole launch.
    pub fn milliseconds(&self, code: &Code, launch: &Launch, monitor: &Monitor) -> f64 {
        let arch = code.artifact.arch;
        let card = arch.card().expect("only AMD GPUs have machine code");
        // With a compute unit for each workgroup, the launch lasts as long as the slowest.
        let is_one_round = self.workgroups <= card.compute_units;
        let typical = if is_one_round { std::slice::from_ref(self.busiest()) } else { &self.counted };
        timing::milliseconds(&code.program, arch, card, launch, typical, monitor)
    }
}

/// The workgroups that a check runs; `None` if it can run all.
pub fn sample(launch: &Launch, size: Option<&LaunchSize>) -> Option<Vec<[u32; 3]>> {
    let busiest = size.map(LaunchSize::busiest);
    let affordable = CHECKED_STEPS / busiest.map_or(TYPICAL_STEPS, Counts::steps).max(1);
    let count = affordable.clamp(3, MOST_CHECKED_WORKGROUPS);
    let all = launch.grid_size();
    if all <= 2 * count {
        return None;
    }
    // The ends meet the masks. The busiest has work to do where many leave at once, as in a mixture of experts.
    let mut ids = vec![launch.workgroup_at(0), launch.workgroup_at(all - 1)];
    ids.extend(busiest.map(|counts| counts.workgroup));
    // Neighbours are the likeliest to race with each other.
    ids.push(launch.workgroup_at(1));
    ids.extend(spread(launch, count.saturating_sub(4)));
    Some(ids.into_iter().unique().take(count as usize).sorted_by_key(|&[x, y, z]| [z, y, x]).collect())
}

/// Up to `count` workgroups along the grid's diagonal, one from each of so many equal stretches.
fn spread(launch: &Launch, count: u64) -> Vec<[u32; 3]> {
    if launch.grid_size() <= count {
        return (0..launch.grid_size()).map(|index| launch.workgroup_at(index)).collect();
    }
    let mut ids = Vec::new();
    for stretch in 0..count {
        // Even steps would fall on the same tile of each row in a flattened grid. Those of the golden ratio never do.
        let within = ((stretch + 1) as f64 * 0.618_034).fract();
        let share = (stretch as f64 + within) / count as f64;
        ids.push(launch.grid.map(|extent| (share * f64::from(extent)) as u32));
    }
    ids.into_iter().unique().collect()
}
