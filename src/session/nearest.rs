//! The settings nearest to a declined kernel's under which it gets a schedule, found by running the passes.

use itertools::{Itertools, iproduct};
use strum::IntoEnumIterator;

use super::settings::{Change, Setting, changed};
use crate::input::Kernel;
use crate::input::gemm::{Description, Dtype};
use crate::inspect::dots;
use crate::passes::{Outcome, Pass, Schedule, Trace, pingpong};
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
    /// A tile that passes, for a kernel whose own is built into its IR. Only its author can apply it.
    pub retiled: Option<Suggestion>,
}

/// The conditions that a trial failed.
type Obstacles = Vec<String>;

pub fn nearest(kernel: &Kernel, monitor: &Monitor) -> Nearest {
    // The obstacles that no trial so far has moved.
    let mut lasting = trial(kernel, Vec::new()).and_then(Result::err).unwrap_or_default();
    let mut search = |candidates: Vec<Vec<Change>>, most: usize| {
        let wanted = candidates.into_iter().take(MOST_TRIALS).take_while(|_| !monitor.is_cancelled());
        let trials = wanted.filter_map(|changes| trial(kernel, changes));
        let passing =
            trials.filter_map(|tried| tried.map_err(|failed| lasting.retain(|text| failed.contains(text))).ok());
        let settings = |found: &Suggestion| found.changes.iter().map(|(setting, _)| *setting).collect_vec();
        (passing.unique_by(settings).take(most).collect_vec(), lasting.is_empty())
    };
    let singles = single_changes(kernel);
    let (mut passing, has_hope) =
        search(singles.iter().map(|(_, change)| vec![change.clone()]).collect(), MOST_SUGGESTIONS);
    if passing.is_empty() && has_hope {
        let pairs = singles.iter().array_combinations().filter(|[(_, one), (_, other)]| one.0 != other.0);
        let pairs = pairs.sorted_by_key(|[(near, _), (far, _)]| near + far);
        (passing, _) = search(pairs.map(|pair| pair.map(|(_, change)| change.clone()).into()).collect(), 1);
    }
    let forcings = forcing_order(kernel).map(|schedule| vec![(Setting::Pingpong, schedule.to_string())]);
    Nearest { passing, forced: search(forcings.collect(), 1).0.pop(), retiled: retiled(kernel, monitor) }
}

fn retiled(kernel: &Kernel, monitor: &Monitor) -> Option<Suggestion> {
    let stand_in = kernel.gemm.is_none().then(|| stand_in(kernel))??;
    let changes = single_changes(&stand_in).into_iter().map(|(_, change)| change);
    let tiles = changes.filter(|(setting, _)| matches!(setting, Setting::TileM | Setting::TileN | Setting::TileK));
    tiles.take_while(|_| !monitor.is_cancelled()).find_map(|change| trial(&stand_in, vec![change])?.ok())
}

/// A GEMM description that the pingpong pass cannot tell from the kernel: each condition comes out the same.
fn stand_in(kernel: &Kernel) -> Option<Kernel> {
    let (module, dot) = (&kernel.module, dots::main(&kernel.module)?);
    let a = Dtype::iter().find(|dtype| module.ty(module[dot].operands[0]).scalar() == Some(dtype.scalar()))?;
    let plain = Description { a, ..Description::plain(dots::sizes(module, dot).try_into().ok()?) };
    let conditions =
        |kernel: &Kernel| Some(pingpong::verdict(&kernel.trace_through(Pass::Pingpong))?.conditions.clone());
    let own = conditions(kernel)?;
    let variant = |(mask_k, transpose_a, transpose_b)| {
        let gemm = kernel.with_gemm(Description { mask_k, transpose_a, transpose_b, ..plain.clone() }).ok()?;
        Some(Kernel { done: Pass::Input, ..gemm })
    };
    let switch = [false, true];
    iproduct!(switch, switch, switch).filter_map(variant).find(|gemm| conditions(gemm).as_ref() == Some(&own))
}

/// `None` if the kernel does not compile with these changes.
fn trial(kernel: &Kernel, changes: Vec<Change>) -> Option<Result<Suggestion, Obstacles>> {
    let kernel = changed(kernel, &changes).ok()?;
    let trace = kernel.trace_through(Pass::Pingpong);
    let verdict = pingpong::verdict(&trace)?;
    if verdict.outcome != Outcome::Applied {
        return Some(Err(verdict.failed().map(|condition| condition.text.clone()).collect()));
    }
    // A schedule is of no use if the kernel then needs more LDS than the GPU has.
    Trace::run(trace.finished().ok()?.clone(), Pass::Pingpong, &kernel.options).finished().ok()?;
    Some(Ok(Suggestion { changes, schedule: verdict.summary.clone() }))
}

/// Two warps of a SIMD come from one workgroup at 8 warps, which is what the offset schedules are for.
fn forcing_order(kernel: &Kernel) -> impl Iterator<Item = Schedule> {
    let has_two_groups = kernel.options.num_warps >= 8;
    Schedule::iter().sorted_by_key(move |&schedule| has_two_groups && schedule == Schedule::OneCluster)
}

/// Every other value of each setting with its distance from the present one, nearest first.
fn single_changes(kernel: &Kernel) -> Vec<(usize, Change)> {
    let mut changes = Vec::new();
    for setting in TRIED.into_iter().filter(|setting| setting.is_open(kernel)) {
        let choices = setting.choices();
        let present = choices.iter().position(|choice| Some(choice) == setting.value(kernel).as_ref());
        for (index, value) in choices.into_iter().enumerate() {
            if Some(index) != present && (setting != Setting::Pingpong || value == "auto") {
                changes.push((index.abs_diff(present.unwrap_or(0)), (setting, value)));
            }
        }
    }
    changes.sort_by_key(|(distance, _)| *distance);
    changes
}
