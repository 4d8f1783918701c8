//! Searches the schedules of a kernel's main loop for the fewest predicted cycles.
//!
//! It compiles Triton's schedules, and layouts that it builds from the loop's dependencies. Then it keeps trying
//! hand-scheduling edits on the fastest so far, those first that a cheap estimate favours. So each result is a plan,
//! with a short list of the steps that led to it.
//!
//! | File | Job |
//! |---|---|
//! | `tasks.rs` | The ops of a loop that take time, with their costs and dependencies |
//! | `estimate.rs` | A rough time for an order of those |
//! | `layout.rs` | Clusters that are balanced by that estimate |
//! | `construct.rs` | A plan for each way to cut the dots, from such clusters |
//! | `drafts.rs` | The starts, and the edits of a schedule that are worth trying |
//! | `candidate.rs` | A compiled schedule's figures |
//! | `confirm.rs` | Which schedules the user's Triton builds |

mod candidate;
mod confirm;
mod construct;
mod drafts;
mod estimate;
mod layout;
mod tasks;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
pub use candidate::Candidate;
use drafts::{Draft, Space};
use rustc_hash::FxHashSet;
use tasks::Demand;

use crate::evaluate::check::Verdict;
use crate::evaluate::{Build, Builder, Workload, parallel};
use crate::input::Kernel;
use crate::ir::OpId;
use crate::passes::plan::{LoopPlan, Plan};
use crate::passes::{Options, Pass, SubStep, Trace};
use crate::sim::launch::Monitor;

/// How many schedules are compiled unless the user says otherwise.
pub const DEFAULT_BUDGET: usize = 200;
/// A schedule must save this share of Triton's cycles to win. The model cannot tell closer ones apart.
pub const LEAST_WIN: f64 = 0.02;
/// A smaller share of the cycles is no reason to prefer a schedule with more edits.
const LEAST_GAIN: f64 = 0.002;
/// No single edit is likely to save more than this share, so schedules further behind the best are not edited.
const MOST_BEHIND: f64 = 0.15;
/// The budget is spent in about this many rounds, whatever the number of cores, so that every machine finds the same.
const ROUNDS: usize = 12;
const SMALLEST_ROUND: usize = 6;
/// The share of the budget that goes to layouts of our own.
const STARTS_SHARE: f64 = 0.4;
const FEWEST_STARTS: usize = 4;

/// How many schedules met each fate.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// An edit would have broken a dependency.
    pub illegal: usize,
    pub racy: usize,
    /// It did not compile, or could not be timed.
    pub failed: usize,
    pub predicted: usize,
    /// Of those predicted, the faster ones that the full check then turned down.
    pub wrong: usize,
}

#[derive(Clone)]
pub struct Search {
    /// Whose builds the figures are about.
    pub builder: Builder,
    pub triton: Candidate,
    /// The fastest that `check` finds nothing in, which may be Triton's. Else why there is none.
    pub best: Result<Candidate, String>,
    /// Each schedule that was compiled, the fastest first, and its build by the user's Triton if there was one.
    pub tried: Vec<(Candidate, Option<Candidate>)>,
    pub tally: Tally,
    /// Whether the budget ran out, or the user interrupted, while there was more to try.
    pub is_cut_short: bool,
}

impl Search {
    /// The best, unless that is Triton's own schedule.
    pub fn winner(&self) -> Option<&Candidate> {
        self.best.as_ref().ok().filter(|best| best.plan != self.triton.plan)
    }
}

/// A schedule that is free of races.
struct Found {
    draft: Draft,
    candidate: Candidate,
    /// Its figures in the user's Triton, once that has been asked. `None` inside if that gives no clean build.
    by_triton: Option<Option<Candidate>>,
    /// How many times our cycles Triton's build takes. Until it is built, that is taken from the schedule that it came from.
    correction: f64,
    /// The schedules one edit away that are yet to be tried. They are listed when it first leads.
    neighbours: Option<VecDeque<Draft>>,
}

impl Found {
    fn new(draft: Draft, candidate: Candidate, correction: f64) -> Found {
        Found { draft, candidate, by_triton: None, correction, neighbours: None }
    }

    fn expected_cycles(&self) -> f64 {
        self.correction * weighted_cycles(&self.candidate)
    }
}

/// What the race check makes of a draft, before it is compiled.
enum Screening {
    Clean(Arc<Build>),
    Racy,
    /// The plan does not fit.
    Refused,
    Failed,
    Interrupted,
}

struct Searcher<'a> {
    space: Space<'a>,
    /// Whose builds decide.
    builder: Builder,
    trace: &'a Trace,
    /// The plan that the kernel came with, whose other loops and patches stay as they are.
    given: Plan,
    workload: &'a Arc<Workload>,
    budget: usize,
    interrupted: &'a Monitor,
    progress: &'a (dyn Fn(usize) + Sync),
    seen: FxHashSet<LoopPlan>,
    found: Vec<Found>,
    tally: Tally,
    is_cut_short: bool,
}

/// Compiles at most `budget` schedules, and calls `progress` with how many it has. Once interrupted, it still
/// checks the best so far.
pub fn schedules(
    kernel: &Kernel,
    workload: &Arc<Workload>,
    budget: usize,
    interrupted: &Monitor,
    progress: &(dyn Fn(usize) + Sync),
) -> Result<Search> {
    ensure!(kernel.done <= Pass::CACHED, "the kernel's LDS is already allocated: pass its .ttir or .ttgir instead");
    let only_ranks = Build::of_kernel(kernel, workload).rebuilt_by_triton(kernel).is_some();
    let kernel = &Kernel { options: Options { only_ranks, ..kernel.options.clone() }, ..kernel.clone() };
    let unchanged = Build::of_kernel(kernel, workload);
    let trace = unchanged.trace()?;
    trace.finished()?;
    let planning = trace.planning();
    let loop_op = workload.loops.chosen_in(&planning.result).context("the kernel has no loop to schedule")?;
    let mut given = kernel.plan.as_deref().cloned().unwrap_or_else(|| Plan::new(&kernel.name));
    given.staged = planning.is_staged;
    let verdict = workload.loops.schedule(workload.loops.chosen(), trace);
    let notes = match verdict {
        _ if !given.notes.is_empty() => given.notes.clone(),
        Some(verdict) => vec![verdict.summary.clone()],
        None => vec!["as in the input".to_owned()],
    };
    let start = Draft::as_given(&planning, loop_op, notes).context(Plan::NOT_PLANNABLE)?;

    let mut triton = Candidate::predict(plan_with(&given, &start), &unchanged, loop_op)?;
    triton.has_race = !unchanged.races().context("the schedule cannot be checked for races")?.is_empty();
    let built = trace.last_module();
    let for_loop = built.for_loop(loop_op).context(Plan::NOT_PLANNABLE)?;
    let demand =
        Demand::of(built, &for_loop, unchanged.timeline()?).context("the module does not say what it runs on")?;
    let space = Space { kernel, planning, loop_op, demand, layouts: Vec::new() };
    let mut mended = None;
    if triton.has_race {
        mended = mended_start(&unchanged, &mut given, loop_op)?;
    }
    let mut searcher = Searcher {
        space,
        builder: Builder::Wavepong,
        trace,
        given,
        workload,
        budget,
        interrupted,
        progress,
        seen: FxHashSet::from_iter([start.plan.clone()]),
        found: Vec::new(),
        tally: Tally::default(),
        is_cut_short: false,
    };
    if !triton.has_race {
        searcher.found.push(Found::new(start.clone(), triton.clone(), 1.0));
    }
    if let Some(rebuilt) = triton.rebuilt_by_triton(kernel, loop_op) {
        triton = rebuilt;
        searcher.follow(&triton);
    }
    searcher.try_next(&mut mended.iter().cloned().collect(), 1, 1.0);
    // Gluon's stages have no other start than the author's, so that the result is a few changes to the source.
    if !searcher.space.planning.is_staged {
        searcher.try_starts(mended.as_ref().unwrap_or(&start));
    }
    searcher.correct_starts();
    searcher.improve();
    let builder = searcher.builder;
    searcher.sort();
    let tried = searcher.found.iter().map(|it| (it.candidate.clone(), it.by_triton.clone().flatten())).collect();
    if builder == Builder::Triton {
        searcher.keep_tritons_builds();
    }
    let best = searcher.best_that_checks(&triton);
    Ok(Search { builder, triton, best, tried, tally: searcher.tally, is_cut_short: searcher.is_cut_short })
}

/// A schedule that races is searched from its mend. What that changes outside the loop goes into `given`.
fn mended_start(build: &Build, given: &mut Plan, loop_op: OpId) -> Result<Option<Draft>> {
    let Some(mend) = build.mend().ok().flatten().filter(|mend| mend.is_in_source || !given.staged) else {
        return Ok(None);
    };
    let trace = mend.build.trace()?;
    let notes = [&given.notes[..], &mend.changes].concat();
    *given = trace.plan()?;
    Ok(Draft::as_given(&trace.planning(), loop_op, notes))
}

impl Searcher<'_> {
    fn try_starts(&mut self, given: &Draft) {
        let like = &self.with_best_swizzles(given);
        let known = self.found.len();
        self.try_next(&mut self.space.probes(like).into(), 1, 1.0);
        if let Some(Found { draft, candidate, .. }) = self.found.get(known) {
            self.space.calibrate(draft, candidate.vgprs + candidate.spills);
        }
        self.try_next(&mut self.space.named_starts(given).into(), usize::MAX, 1.0);
        if !self.is_cut_short {
            let count = (self.budget as f64 * STARTS_SHARE) as usize;
            self.try_next(&mut self.space.own_starts(like).into(), count.max(FEWEST_STARTS), 1.0);
        }
    }

    /// The schedule with its buffers swizzled by the bank model, unless it is clearly faster as it is.
    ///
    /// Padding is tried on each schedule that leads, since the LDS that it takes costs some of them a workgroup.
    fn with_best_swizzles(&mut self, given: &Draft) -> Draft {
        let swizzled = self.space.swizzled(given);
        self.try_next(&mut swizzled.iter().cloned().collect(), 1, 1.0);
        self.rebuild_fastest(1, f64::INFINITY);
        let padded = self.space.padded(swizzled.as_ref().unwrap_or(given));
        self.space.layouts = [given].into_iter().chain(&swizzled).chain(&padded).map(|it| it.plan.clone()).collect();
        let cycles = |draft: &Draft| {
            let found = self.found.iter().find(|found| found.draft.plan == draft.plan);
            found.map_or(f64::INFINITY, |found| found.correction * found.candidate.cycles)
        };
        // Fewer bank cycles may tell only under a better schedule.
        swizzled
            .filter(|swizzled| cycles(swizzled) <= cycles(given) * (1.0 + LEAST_WIN))
            .unwrap_or_else(|| given.clone())
    }

    /// Tries a few neighbours of the fastest schedule that has any left, again and again.
    fn improve(&mut self) {
        let round = (self.budget / ROUNDS).max(SMALLEST_ROUND);
        while !self.is_cut_short {
            self.sort();
            let best = self.found.iter().find(|found| self.is_confirmed(found));
            let Some(best) = best.filter(|best| best.candidate.gap() >= LEAST_WIN) else {
                return;
            };
            let slowest = best.expected_cycles() * (1.0 + MOST_BEHIND);
            let is_open = |found: &Found| {
                self.is_confirmed(found) && found.neighbours.as_ref().is_none_or(|left| !left.is_empty())
            };
            let Some(leader) = self.found.iter().position(|found| is_open(found) && found.expected_cycles() <= slowest)
            else {
                return;
            };
            let mut neighbours = self.found[leader].neighbours.take().unwrap_or_else(|| {
                let (neighbours, illegal) = self.space.neighbours(&self.found[leader].draft);
                self.tally.illegal += illegal;
                neighbours.into()
            });
            self.try_next(&mut neighbours, round, self.found[leader].correction);
            self.found[leader].neighbours = Some(neighbours);
            self.confirm_round();
        }
    }

    fn sort(&mut self) {
        self.found.sort_by(|one, other| one.expected_cycles().total_cmp(&other.expected_cycles()));
    }

    /// Compiles the first `count` drafts of the queue that are new and free of races, and adds them to `found`.
    fn try_next(&mut self, queue: &mut VecDeque<Draft>, count: usize, correction: f64) {
        let spent = self.tally.predicted + self.tally.failed;
        let count = count.min(self.budget.saturating_sub(spent));
        self.is_cut_short |= count == 0;
        let clean = self.next_clean(queue, count);
        let done = AtomicUsize::new(spent);
        let candidates = parallel::map(&clean, |(draft, build)| {
            if self.interrupted.is_cancelled() {
                return None;
            }
            let candidate = Candidate::predict(plan_with(&self.given, draft), build, self.space.loop_op);
            (self.progress)(done.fetch_add(1, Relaxed) + 1);
            Some(candidate)
        });
        for ((draft, _), candidate) in clean.into_iter().zip(candidates) {
            match candidate {
                Some(Ok(candidate)) => {
                    self.tally.predicted += 1;
                    self.found.push(Found::new(draft, candidate, correction));
                }
                Some(Err(_)) if !self.interrupted.is_cancelled() => self.tally.failed += 1,
                _ => self.is_cut_short = true,
            }
        }
    }

    fn next_clean(&mut self, queue: &mut VecDeque<Draft>, count: usize) -> Vec<(Draft, Arc<Build>)> {
        let mut clean = Vec::new();
        while clean.len() < count && !queue.is_empty() && !self.is_cut_short {
            let mut drafts: Vec<Draft> = queue.drain(..queue.len().min(count - clean.len())).collect();
            drafts.retain(|draft| self.seen.insert(draft.plan.clone()));
            let screened = parallel::map(&drafts, |draft| self.screen(draft));
            for (draft, screening) in drafts.into_iter().zip(screened) {
                match screening {
                    Screening::Clean(build) => clean.push((draft, build)),
                    Screening::Racy => self.tally.racy += 1,
                    Screening::Refused => self.tally.illegal += 1,
                    Screening::Failed => self.tally.failed += 1,
                    Screening::Interrupted => self.is_cut_short = true,
                }
            }
        }
        clean
    }

    fn screen(&self, draft: &Draft) -> Screening {
        if self.interrupted.is_cancelled() {
            return Screening::Interrupted;
        }
        let done = self.space.kernel.done;
        let Ok(trace) = self.trace.with_plan(done, &plan_with(&self.given, draft), SubStep::Search) else {
            return Screening::Refused;
        };
        let build = Build::of_trace(Arc::new(trace), done, self.workload);
        match build.races() {
            Ok(races) if races.is_empty() => Screening::Clean(build),
            Ok(_) => Screening::Racy,
            Err(_) => Screening::Failed,
        }
    }

    /// Runs the fastest schedules against the input kernel until one passes.
    fn best_that_checks(&mut self, triton: &Candidate) -> Result<Candidate, String> {
        let rank = |candidate: &Candidate| {
            if candidate.plan == triton.plan {
                candidate.cycles * (1.0 - LEAST_WIN)
            } else {
                weighted_cycles(candidate)
            }
        };
        self.found.retain(|found| triton.has_race || found.candidate.is_nowhere_slower_than(triton));
        self.found.sort_by(|one, other| rank(&one.candidate).total_cmp(&rank(&other.candidate)));
        for Found { candidate, .. } in &self.found {
            let mut report = candidate.build.report();
            if let (Verdict::None, Some(rebuilt)) = (report.verdict(), &candidate.rebuilt) {
                report = rebuilt.report();
            }
            match report.verdict() {
                Verdict::None => return Ok(candidate.clone()),
                Verdict::Found => self.tally.wrong += 1,
                Verdict::NotChecked => return Err(format!("not checked: {}", report.not_checked.join("; "))),
            }
        }
        Err("no schedule that was tried passes the check".to_owned())
    }
}

/// The cycles with a small penalty for each edit, so that the simpler of two equal schedules wins.
fn weighted_cycles(candidate: &Candidate) -> f64 {
    candidate.cycles * (1.0 + LEAST_GAIN * candidate.plan.notes.len() as f64)
}

fn plan_with(given: &Plan, draft: &Draft) -> Plan {
    let mut plan = given.clone();
    plan.set_loop(draft.plan.clone());
    plan.notes = draft.notes.clone();
    plan
}
