//! What one launch should cover, and how far a trial falls short of that.
//!
//! Shortfalls are counted in trips of a loop, so that they can be weighed against the work of running the launch.

use std::ops::RangeInclusive;

use super::kernel::Kernel;
use super::trial::Trial;
use super::variables::VariableId;
use crate::ir::OpId;

/// A loop that is never entered, or a branch with a dot or LDS access that is never taken.
const NOT_ENTERED: u64 = 1000;
/// A loop that should be passed by with no trip, and that the run never comes to.
const NOT_PASSED: u64 = 100;
/// Each trip too few or too many.
const WRONG_TRIP: u64 = 8;
/// A branch that only stores, and is never taken.
const STORE_MISSED: u64 = 6;
/// More work than this counts only by its logarithm, so that no loop is too long to be worth entering.
const MUCH_WORK: u64 = 200;

#[derive(Clone, Debug, Default)]
pub struct Goal {
    /// The trips that each loop should make in its longest entry.
    pub loops: Vec<(OpId, RangeInclusive<u32>)>,
    /// The ops that the run must come to, such as the ends of branches with a dot.
    pub required: Vec<OpId>,
    /// The ops that are worth a few trips more, such as the ends of branches that only store.
    pub welcome: Vec<OpId>,
    /// The variables that keep the value that the search starts with.
    pub pinned: Vec<VariableId>,
    /// The launch will not be run, so its work does not matter.
    pub ignores_work: bool,
}

impl Goal {
    /// How far a trial is from the loops' trips and the required ops. No mending of a guess may raise this.
    pub fn shortfall(&self, trial: &Trial) -> u64 {
        let mut shortfall = 0;
        for (the_loop, wanted) in &self.loops {
            let trips = trial.trips.most(*the_loop);
            let is_reached = trial.reached.contains(the_loop);
            shortfall += match (trips, *wanted.start()) {
                (0, 0) if is_reached => 0,
                (0, 0) => NOT_PASSED,
                // To come to the loop is a step towards entering it.
                (0, _) if is_reached => NOT_ENTERED,
                (0, _) => NOT_ENTERED + NOT_PASSED,
                (_, least) if trips < least => (WRONG_TRIP * u64::from(least - trips)).min(NOT_ENTERED - 1),
                _ => WRONG_TRIP * u64::from(trips.saturating_sub(*wanted.end()).min(10)),
            };
        }
        shortfall + NOT_ENTERED * missed(&self.required, trial)
    }

    /// The shortfall, with the welcome ops and the work of running the launch.
    pub fn cost(&self, kernel: &Kernel, trial: &Trial) -> u64 {
        let work = if self.ignores_work { 0 } else { work(kernel, trial) };
        let work = if work > MUCH_WORK { MUCH_WORK + u64::from(work.ilog2()) } else { work };
        self.shortfall(trial) + STORE_MISSED * missed(&self.welcome, trial) + work
    }

    pub fn wants_no_trip(&self) -> bool {
        self.loops.iter().any(|(_, wanted)| *wanted.end() == 0)
    }

    /// Whether a trial enters every loop and comes to every op that it must.
    pub fn is_entered(&self, trial: &Trial) -> bool {
        let is_entered = |(op, wanted): &(OpId, RangeInclusive<u32>)| *wanted.start() == 0 || trial.trips.most(*op) > 0;
        self.loops.iter().all(is_entered) && missed(&self.required, trial) == 0
    }
}

fn missed(ops: &[OpId], trial: &Trial) -> u64 {
    ops.iter().filter(|op| !trial.reached.contains(op)).count() as u64
}

/// The trips of all loops that work on tensors.
pub fn work(kernel: &Kernel, trial: &Trial) -> u64 {
    kernel.loops.iter().fold(0, |work, the_loop| work.saturating_add(trial.trips.total(the_loop.op)))
}
