//! Makes up small launches that cover a kernel, and counts the trips of its loops without computing its numbers.
//!
//! `variables` says what can be chosen, and a `guess` chooses. A `trial` runs a `slice` of the kernel on a guess. The
//! `search` tries many guesses on the cheap slice that decides control flow, until one meets a `goal`. Then `mend` runs
//! the slice that computes addresses, and changes what causes a `flaw`. `cover` sets the goals.

mod cover;
mod data;
mod dataflow;
mod flaw;
mod footprint;
mod goal;
mod guess;
mod handover;
mod kernel;
mod limit;
mod mend;
mod promise;
mod search;
mod slice;
#[cfg(test)]
mod tests;
mod trial;
mod variables;

use cover::Cover;
use flaw::{Flaw, Kind};
use goal::Goal;
use guess::{Guess, Setting};
use kernel::Kernel;
pub use limit::trip_limit;
use mend::Examined;
use search::Search;
use variables::Pattern;

use crate::ir::{self, Module, OpId};
use crate::sim::interpret::{self, Trips};
use crate::sim::launch::{ArgumentValue, Launch, Monitor, Stop};
use crate::text::counted;

/// The sizes of a large problem, and the trips at which a loop counts as long.
const LARGE_SIZE: i64 = 4096;
const LARGE_TRIPS: u32 = 32;

/// Of a larger grid, [`trips_on`] runs an even sample of so many workgroups.
const MAX_COUNTED_WORKGROUPS: u64 = 1024;

/// A launch that we chose. Floats are small integers, so that a matrix product is exact in any order of summation.
#[derive(Clone, Debug)]
pub struct MadeUp {
    pub launch: Launch,
    pub trips: Trips,
    summary: String,
}

/// Why no launch could be made up.
#[derive(Clone, Debug, thiserror::Error)]
#[error("no launch could be made up ({0})")]
pub struct NeedsLaunch(String);

impl From<ir::Error> for NeedsLaunch {
    fn from(error: ir::Error) -> Self {
        Self(error.to_string())
    }
}

impl NeedsLaunch {
    fn of_flaw(module: &Module, flaw: &Flaw) -> Self {
        match &flaw.kind {
            Kind::Unrunnable(reason) => Self(reason.clone()),
            kind => module.error(flaw.op, format!("with the values that were tried, {}", kind.describe())).into(),
        }
    }
}

impl MadeUp {
    fn new(kernel: &Kernel, Examined { guess, trial }: Examined) -> Self {
        let launch = guess.launch(kernel, &trial.extents);
        let summary = summarize(kernel, &guess, &launch, &trial.trips);
        Self { launch, trips: trial.trips, summary }
    }

    /// Such as "1 workgroup, 6 trips, M = 256, K = 384, starts = [0, 256, …]".
    pub fn summary(&self) -> String {
        self.summary.clone()
    }
}

fn summarize(kernel: &Kernel, guess: &Guess, launch: &Launch, trips: &Trips) -> String {
    let mut parts = vec![match launch.workgroups.as_deref() {
        Some([workgroup]) => format!("workgroup {workgroup:?}"),
        Some([first, second]) => format!("workgroups {first:?} and {second:?}"),
        _ => counted(launch.grid.iter().product::<u32>() as usize, "workgroup"),
    }];
    let inner_loops = kernel.loops.iter().filter(|the_loop| !the_loop.is_outer);
    if let Some(most) = inner_loops.map(|the_loop| trips.most(the_loop.op)).max() {
        parts.push(counted(most as usize, "trip"));
    }
    let uses = kernel.module.uses();
    for (id, argument) in launch.arguments.iter().enumerate() {
        let value = match (&argument.value, guess.table(kernel, id)) {
            _ if uses[kernel.dataflow.parameters[id]].is_empty() => continue,
            (ArgumentValue::Integer(value), _) => value.to_string(),
            (ArgumentValue::Float(value), _) => value.to_string(),
            (_, Some(table)) => describe_table(table),
            (_, None) => continue,
        };
        parts.push(format!("{} = {value}", argument.name));
    }
    parts.join(", ")
}

fn describe_table(Setting { pattern, amount }: Setting) -> String {
    match pattern {
        Pattern::Constant => format!("[{amount}, {amount}, …]"),
        Pattern::Ramp => format!("[0, {amount}, {}, …]", 2 * amount),
        Pattern::Shuffled => "[1, 0, 3, 2, …]".into(),
        Pattern::Addresses => "addresses".into(),
    }
}

/// A search that was cancelled has stopped early, and what it found means nothing.
fn unless_cancelled<T>(found: Result<T, NeedsLaunch>, monitor: &Monitor) -> Result<T, NeedsLaunch> {
    if monitor.is_cancelled() { Err(NeedsLaunch(Stop::Cancelled.to_string())) } else { found }
}

/// A few launches, mostly of one workgroup, that together cover the kernel's loops, the fullest first. A loop that no
/// values reach is absent from the trips of all of them.
pub fn make_up(module: &Module, monitor: &Monitor) -> Result<Vec<MadeUp>, NeedsLaunch> {
    let kernel = Kernel::of(module)?;
    let found = unless_cancelled(Cover::new(&kernel, monitor).all(), monitor)?;
    Ok(found.into_iter().map(|examined| MadeUp::new(&kernel, examined)).collect())
}

/// One workgroup in which `the_loop` makes at least `trips` trips in one entry, or as many as its constants allow.
pub fn reach(module: &Module, the_loop: OpId, trips: u32, monitor: &Monitor) -> Result<MadeUp, NeedsLaunch> {
    let kernel = Kernel::of(module)?;
    let goal = Goal { loops: vec![(the_loop, trips..=u32::MAX)], ..Goal::default() };
    let found = unless_cancelled(Cover::new(&kernel, monitor).one(&goal), monitor)?;
    if !goal.is_entered(&found.trial) {
        return Err(module.error(the_loop, "no values that were tried make this loop run").into());
    }
    Ok(MadeUp::new(&kernel, found))
}

/// A launch that a GPU can run: all workgroups of its grid are sound, and its buffers hold no addresses.
pub fn for_hardware(module: &Module, monitor: &Monitor) -> Result<MadeUp, NeedsLaunch> {
    let kernel = Kernel::of(module)?;
    if (0..kernel.dataflow.parameters.len()).any(|argument| kernel.holds_addresses(argument)) {
        return Err(NeedsLaunch("the kernel loads addresses, which are not known before it is launched".into()));
    }
    let found = unless_cancelled(Cover::new(&kernel, monitor).whole_grid(), monitor)?;
    Ok(MadeUp::new(&kernel, found))
}

/// The trips of one workgroup on a large problem. Where they differ between workgroups, it is one with long loops.
pub fn typical_trips(module: &Module, monitor: &Monitor) -> Result<Trips, NeedsLaunch> {
    let kernel = Kernel::of(module)?;
    let mut goal = Goal { ignores_work: true, ..Goal::default() };
    let has_dots = kernel.loops.iter().any(|the_loop| the_loop.has_dot);
    for the_loop in kernel.loops.iter().filter(|the_loop| the_loop.has_dot || !has_dots) {
        let wanted = if the_loop.is_outer { 1 } else { LARGE_TRIPS };
        goal.loops.push((the_loop.op, wanted.min(the_loop.limit)..=u32::MAX));
    }
    let mut search = Search::new(&kernel, monitor);
    let guess = search.solve_thoroughly(&goal, &Guess::first(&kernel, LARGE_SIZE));
    let trial = search.trial(&guess);
    let found = match trial.flaws.first() {
        Some(flaw) => Err(NeedsLaunch::of_flaw(module, flaw)),
        None => Ok(trial.trips.clone()),
    };
    unless_cancelled(found, monitor)
}

/// The trips of a launch, found by running only what decides them. Loops that just wait for another workgroup are left
/// out. Of a large grid it runs a sample, whose totals keep their proportions.
pub fn trips_on(module: &Module, launch: &Launch, monitor: &Monitor) -> Result<Trips, interpret::Error> {
    let kernel = Kernel::of(module)?;
    let workgroups = launch.workgroups.clone().unwrap_or_else(|| sample(launch.grid));
    trial::count_trips(&kernel, launch, &workgroups, monitor)
}

/// All workgroups of a grid, or an even sample with the first and the last.
fn sample(grid: [u32; 3]) -> Vec<[u32; 3]> {
    let [x, y, z] = grid.map(u128::from);
    let all = x * y * z;
    let count = all.min(MAX_COUNTED_WORKGROUPS.into());
    let indices = (0..count).map(|nth| nth * (all - 1) / (count - 1).max(1));
    indices.map(|index| [index % x, index / x % y, index / (x * y)].map(|id| id as u32)).collect()
}
