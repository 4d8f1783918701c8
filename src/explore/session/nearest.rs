//! The settings nearest to a declined kernel's under which it gets a schedule, found by running the passes.

use std::sync::Arc;

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::jobs::is_cancelled;
use super::settings::{Change, Setting, changed};
use super::variant::schedule_of;
use crate::input::Kernel;
use crate::passes::{Pass, Schedule, Trace};
use crate::sim::launch::Monitor;

/// The settings that are tried, the ones that users most readily change first.
const TRIED: [Setting; 11] = [
    Setting::Pingpong,
    Setting::TileK,
    Setting::NumWarps,
    Setting::NumStages,
    Setting::Kpack,
    Setting::MatrixInstrNonkdim,
    Setting::TileM,
    Setting::TileN,
    Setting::MaskK,
    Setting::AsyncCopy,
    Setting::Rules,
];
const MOST_SUGGESTIONS: usize = 3;
/// How many variants are compiled before the search gives up.
const MOST_TRIALS: usize = 150;

#[derive(Clone, Debug)]
pub struct Suggestion {
    pub changes: Vec<Change>,
    /// What the pingpong pass then decides.
    pub schedule: String,
}

#[derive(Clone, Debug)]
pub struct Nearest {
    pub passing: Vec<Suggestion>,
    /// A schedule that only heuristics keep from the kernel as it is.
    pub forced: Option<Suggestion>,
}

pub fn nearest(kernel: &Kernel, monitor: &Arc<Monitor>) -> Nearest {
    let trial = |changes: Vec<Change>| {
        let kernel = changed(kernel, &changes)
            .ok()
            .filter(|_| !is_cancelled(monitor))?;
        let trace = Trace::run_through(
            kernel.module.clone(),
            kernel.done,
            Pass::Pingpong,
            &kernel.options,
        );
        let schedule = schedule_of(&trace)?.summary.clone();
        // A schedule is of no use if the kernel then needs more LDS than the GPU has.
        Trace::run(
            trace.finished().ok()?.clone(),
            Pass::Pingpong,
            &kernel.options,
        )
        .finished()
        .ok()?;
        Some(Suggestion { changes, schedule })
    };
    let singles = single_changes(kernel);
    let first_of_each = |found: &Suggestion| {
        found
            .changes
            .iter()
            .map(|(setting, _)| *setting)
            .collect_vec()
    };
    let search = |candidates: Vec<Vec<Change>>| {
        let found = candidates.into_iter().take(MOST_TRIALS).filter_map(trial);
        found
            .unique_by(first_of_each)
            .take(MOST_SUGGESTIONS)
            .collect_vec()
    };
    let mut passing = search(
        singles
            .iter()
            .map(|(_, change)| vec![change.clone()])
            .collect(),
    );
    if passing.is_empty() {
        let pairs = singles
            .iter()
            .array_combinations()
            .filter(|[(_, one), (_, other)]| one.0 != other.0);
        let pairs = pairs.sorted_by_key(|[(near, _), (far, _)]| near + far);
        passing = search(
            pairs
                .map(|pair| pair.map(|(_, change)| change.clone()).into())
                .collect(),
        );
    }
    let forced = forcing_order(kernel)
        .find_map(|schedule| trial(vec![(Setting::Pingpong, schedule.to_string())]));
    Nearest { passing, forced }
}

/// Two warps of a SIMD come from one workgroup at 8 warps, which is what the offset schedules are for.
fn forcing_order(kernel: &Kernel) -> impl Iterator<Item = Schedule> {
    let has_two_groups = kernel.options.num_warps >= 8;
    Schedule::iter()
        .sorted_by_key(move |&schedule| has_two_groups && schedule == Schedule::OneCluster)
}

/// Every other value of each setting with its distance from the present one, nearest first.
fn single_changes(kernel: &Kernel) -> Vec<(usize, Change)> {
    let mut changes = Vec::new();
    for setting in TRIED.into_iter().filter(|setting| setting.is_open(kernel)) {
        let choices = setting.choices();
        let present = choices
            .iter()
            .position(|choice| Some(choice) == setting.value(kernel).as_ref());
        for (index, value) in choices.into_iter().enumerate() {
            if Some(index) != present && (setting != Setting::Pingpong || value == "auto") {
                changes.push((index.abs_diff(present.unwrap_or(0)), (setting, value)));
            }
        }
    }
    changes.sort_by_key(|(distance, _)| *distance);
    changes
}
