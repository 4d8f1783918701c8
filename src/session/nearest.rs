//! The settings nearest to a declined kernel's under which it gets a schedule, found by running the passes.

use std::num::NonZeroUsize;

use itertools::{Itertools, iproduct};
use strum::IntoEnumIterator;

use super::settings::{Change, Setting, changed};
use crate::analysis::dots;
use crate::evaluate::Evaluation;
use crate::evaluate::loops::Loops;
use crate::input::Kernel;
use crate::input::gemm::{Description, Dtype};
use crate::passes::{Condition, Criterion, Pass, Schedule, Trace, pingpong};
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
/// Each suggestion is then built and timed, which is the slow part.
const MOST_SINGLES: usize = 5;
const MOST_PAIRS: usize = 2;
/// How many variants are compiled before the search gives up.
const MOST_TRIALS: usize = 150;

#[derive(Clone, Debug)]
pub struct Suggestion {
    pub changes: Vec<Change>,
    /// What the pingpong pass then decides.
    pub schedule: Schedule,
    pub way: Way,
}

#[derive(Clone, Debug)]
pub enum Way {
    Settings,
    /// A schedule that only heuristics keep from the kernel as it is.
    Force,
    /// A tile for a kernel whose own is built into its IR, so that only its author can apply it. It was tried on this GEMM.
    Source(Box<Kernel>),
}

/// What came of running the passes with some settings changed.
enum Trial {
    Scheduled(Schedule),
    /// With the conditions that failed.
    Declined(Vec<Criterion>),
    DoesNotCompile,
}

struct Search<'a> {
    kernel: &'a Kernel,
    /// The loop that is to get a schedule, by its number. `None` for any.
    loop_number: Option<NonZeroUsize>,
    monitor: &'a Monitor,
    /// The kernel's failed conditions that have failed with the same figures in every declined trial so far.
    unaffected: Vec<Criterion>,
}

/// Tries each setting alone, then pairs of settings, then forcing each schedule.
///
/// Pairs are many, so they are tried only if every failed condition responded to some single change. For example, a
/// tile that is four times too small fails with other figures once K is doubled, so doubling M too may pass. But if
/// no single change affects the number of dots, no pair will.
pub fn nearest(kernel: &Kernel, present: &Evaluation, monitor: &Monitor) -> Vec<Suggestion> {
    let loop_number = present.workload.loops.chosen().and_then(|chosen| NonZeroUsize::new(chosen.number));
    let unaffected = match run_trial(kernel, loop_number, &[]) {
        Trial::Declined(failed) => failed,
        Trial::Scheduled(_) | Trial::DoesNotCompile => Vec::new(),
    };
    let mut search = Search { kernel, loop_number, monitor, unaffected };

    let singles = single_changes(kernel);
    let candidates = singles.iter().map(|(_, change)| vec![change.clone()]).collect();
    let mut passing = search.first_passing(candidates, MOST_SINGLES);
    if passing.is_empty() && search.unaffected.is_empty() {
        passing = search.first_passing(pairs_of(&singles), MOST_PAIRS);
    }

    let mut candidates = Vec::new();
    for schedule in forcing_order(kernel) {
        candidates.push(vec![(Setting::Pingpong, schedule.to_string())]);
    }
    let forced = search.first_passing(candidates, 1).pop();
    passing.extend(forced.map(|forced| Suggestion { way: Way::Force, ..forced }));
    passing.extend(retiled(kernel, monitor));
    passing
}

impl Search<'_> {
    /// The first `most` candidates that get a schedule. No two of them change the same settings.
    fn first_passing(&mut self, candidates: Vec<Vec<Change>>, most: usize) -> Vec<Suggestion> {
        let mut passing: Vec<Suggestion> = Vec::new();
        for changes in candidates.into_iter().take(MOST_TRIALS) {
            if passing.len() == most || self.monitor.is_cancelled() {
                break;
            }
            if passing.iter().any(|found| settings_of(&found.changes) == settings_of(&changes)) {
                continue;
            }
            match run_trial(self.kernel, self.loop_number, &changes) {
                Trial::Scheduled(schedule) => passing.push(Suggestion { changes, schedule, way: Way::Settings }),
                Trial::Declined(failed) => self.unaffected.retain(|criterion| failed.contains(criterion)),
                Trial::DoesNotCompile => {}
            }
        }
        passing
    }
}

fn settings_of(changes: &[Change]) -> Vec<Setting> {
    changes.iter().map(|(setting, _)| *setting).collect()
}

/// Every two changes to different settings, nearest first. Another Triton is asking enough by itself.
fn pairs_of(singles: &[(usize, Change)]) -> Vec<Vec<Change>> {
    let mut pairs = Vec::new();
    for (index, (first_distance, first)) in singles.iter().enumerate() {
        for (second_distance, second) in &singles[index + 1..] {
            if first.0 != second.0 && ![first.0, second.0].contains(&Setting::Rules) {
                pairs.push((first_distance + second_distance, vec![first.clone(), second.clone()]));
            }
        }
    }
    pairs.sort_by_key(|(distance, _)| *distance);
    pairs.into_iter().map(|(_, pair)| pair).collect()
}

/// A tile that passes, for a kernel whose tile is no setting. The tiles are tried on an equivalent GEMM.
fn retiled(kernel: &Kernel, monitor: &Monitor) -> Option<Suggestion> {
    if kernel.tile().is_some() {
        return None;
    }
    let gemm = equivalent_gemm(kernel)?;
    let mut candidates = Vec::new();
    for (_, change) in single_changes(&gemm) {
        if matches!(change.0, Setting::TileM | Setting::TileN | Setting::TileK) {
            candidates.push(vec![change]);
        }
    }
    let found = Search { kernel: &gemm, loop_number: None, monitor, unaffected: Vec::new() }
        .first_passing(candidates, 1)
        .pop()?;
    Some(Suggestion { way: Way::Source(Box::new(gemm)), ..found })
}

/// A GEMM description that the pingpong pass cannot tell from the kernel: each condition comes out the same.
fn equivalent_gemm(kernel: &Kernel) -> Option<Kernel> {
    let module = &kernel.module;
    let dot = dots::main(module)?;
    let a = Dtype::iter().find(|dtype| module.ty(module[dot].lhs()).scalar() == Some(dtype.scalar()))?;
    let plain = Description { a, ..Description::plain(dots::sizes(module, dot).try_into().ok()?) };
    let wanted = conditions_of(kernel)?;
    for (mask_k, transpose_a, transpose_b) in iproduct!([false, true], [false, true], [false, true]) {
        let Ok(gemm) = kernel.with_gemm(Description { mask_k, transpose_a, transpose_b, ..plain.clone() }) else {
            continue;
        };
        let gemm = Kernel { done: Pass::Input, ..gemm };
        if conditions_of(&gemm).as_ref() == Some(&wanted) {
            return Some(gemm);
        }
    }
    None
}

fn conditions_of(kernel: &Kernel) -> Option<Vec<Condition>> {
    let trace = kernel.trace_through(Pass::Pingpong);
    Some(pingpong::verdict(&trace)?.conditions.clone())
}

fn run_trial(kernel: &Kernel, loop_number: Option<NonZeroUsize>, changes: &[Change]) -> Trial {
    let Ok(kernel) = changed(kernel, changes) else {
        return Trial::DoesNotCompile;
    };
    let trace = kernel.trace_through(Pass::Pingpong);
    let loops = Loops::of(&kernel.module, loop_number, || None).unwrap_or_default();
    let Some(verdict) = loops.schedule(loops.chosen(), &trace) else {
        return Trial::DoesNotCompile;
    };
    let Some(schedule) = verdict.applied_schedule() else {
        return Trial::Declined(verdict.failed().map(|condition| condition.criterion).collect());
    };
    // A schedule is of no use if the kernel then needs more LDS than the GPU has.
    let rest = Trace::run(trace.last_module().clone(), Pass::Pingpong, &kernel.options);
    if rest.failure.is_some() {
        return Trial::DoesNotCompile;
    }
    Trial::Scheduled(schedule)
}

/// The schedule that was declined comes first. At 8 warps the two warps of a SIMD come from one workgroup, which is
/// what the offset schedules are for.
fn forcing_order(kernel: &Kernel) -> Vec<Schedule> {
    let trace = kernel.trace_through(Pass::Pingpong);
    let declined = pingpong::verdict(&trace).and_then(|verdict| verdict.schedule);
    let has_two_groups = kernel.options.num_warps >= 8;
    let mut schedules = Schedule::iter().collect_vec();
    schedules.sort_by_key(|&schedule| (Some(schedule) != declined, has_two_groups && schedule == Schedule::OneCluster));
    schedules
}

/// Every other value of each setting with its distance from the present one, nearest first.
fn single_changes(kernel: &Kernel) -> Vec<(usize, Change)> {
    let mut changes = Vec::new();
    for setting in TRIED.into_iter().filter(|setting| setting.is_open(kernel)) {
        let choices = setting.choices();
        let present = choices.iter().position(|choice| Some(choice) == setting.value(kernel).as_ref());
        for (index, value) in choices.into_iter().enumerate() {
            let is_worth_trying = match setting {
                Setting::Pingpong => value == "auto",
                // Nobody goes back to an older Triton for one loop.
                Setting::Rules => Some(index) > present,
                Setting::MaskK => value == "off",
                _ => true,
            };
            if Some(index) != present && is_worth_trying {
                changes.push((index.abs_diff(present.unwrap_or(0)), (setting, value)));
            }
        }
    }
    changes.sort_by_key(|(distance, _)| *distance);
    changes
}
