//! Searches the schedules of a kernel's main loop for the fewest predicted cycles.
//!
//! It starts from every named schedule and every number of slices that fit, and climbs from the best of
//! them by hand-scheduling edits. So each result is a plan, with a short list of the edits that led to it.

mod drafts;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use drafts::{Draft, Space};
use rustc_hash::FxHashSet;

use crate::analysis::clusters;
use crate::evaluate::check::Verdict;
use crate::evaluate::{Build, Part, Workload, parallel};
use crate::input::Kernel;
use crate::ir::OpId;
use crate::passes::plan::{LoopPlan, Plan};
use crate::passes::{Pass, SubStep, Trace};
use crate::sim::launch::Monitor;

/// How many schedules are compiled unless the user says otherwise.
pub const DEFAULT_BUDGET: usize = 200;
/// A smaller share of the cycles is no reason to prefer a schedule with more edits.
const LEAST_GAIN: f64 = 0.002;

/// A schedule that compiled. Its cycles are a prediction.
#[derive(Clone)]
pub struct Candidate {
    /// Its notes are the schedule that it starts from, then each edit.
    pub plan: Plan,
    /// The loop on one line, as [`clusters::outline`] writes it.
    pub outline: String,
    pub build: Arc<Build>,
    /// The compute unit's, for each iteration of any of its `workgroups`.
    pub cycles: f64,
    pub workgroups: usize,
    pub matrix_use: f64,
    pub vgprs: usize,
    pub spills: usize,
    /// Only Triton's own can have this: any other is dropped.
    pub has_race: bool,
}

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
    pub triton: Candidate,
    /// The fastest that `check` finds nothing in, which may be Triton's. Else why there is none.
    pub best: Result<Candidate, String>,
    pub tally: Tally,
    /// Whether the budget ran out, or the user interrupted, while there was more to try.
    pub is_cut_short: bool,
}

/// What the race check makes of a draft, before it is compiled.
enum Screening {
    Clean(Arc<Build>),
    Racy,
    Failed,
    Interrupted,
}

struct Searcher<'a> {
    space: Space<'a>,
    trace: &'a Trace,
    /// The plan that the kernel came with, whose other loops and patches stay as they are.
    given: Plan,
    workload: &'a Arc<Workload>,
    budget: usize,
    interrupted: &'a Monitor,
    progress: &'a (dyn Fn(usize) + Sync),
    seen: FxHashSet<LoopPlan>,
    /// Every race-free schedule so far.
    found: Vec<(Draft, Candidate)>,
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
    let unchanged = Build::of_kernel(kernel, workload);
    let trace = unchanged.trace()?;
    trace.finished()?;
    let scheduled = trace.module_after(Pass::Pingpong);
    let loop_op = workload.loops.chosen_in(scheduled).context("the kernel has no loop to schedule")?;
    let space = Space { kernel, input: trace.before_pingpong(), loop_op };
    let verdict = workload.loops.schedule(workload.loops.chosen(), trace);
    let name = verdict.map_or("as in the input", |verdict| &verdict.summary);
    let start = space.draft(scheduled.clone(), vec![name.to_owned()]).context(Plan::NOT_PLANNABLE)?;
    let given = kernel.plan.as_deref().cloned().unwrap_or_else(|| Plan::new(&kernel.name));

    let mut triton = predict(plan_with(&given, &start), unchanged.clone(), loop_op)?;
    triton.has_race = !unchanged.races().context("the schedule cannot be checked for races")?.is_empty();
    let starts = space.starts(&start);
    let mut searcher = Searcher {
        space,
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
        searcher.found.push((start, triton.clone()));
    }
    searcher.climb(starts);
    let best = searcher.best_that_checks();
    Ok(Search { triton, best, tally: searcher.tally, is_cut_short: searcher.is_cut_short })
}

impl Searcher<'_> {
    /// Follows each start downhill in turn, the most promising first.
    fn climb(&mut self, starts: Vec<Draft>) {
        self.try_all(starts);
        let mut starts = self.found.clone();
        starts.sort_by(|(_, one), (_, other)| one.cycles.total_cmp(&other.cycles));
        for (draft, candidate) in starts {
            self.descend(draft, candidate.cycles);
        }
    }

    /// Moves to the fastest new neighbour for as long as that gains enough.
    fn descend(&mut self, mut draft: Draft, mut cycles: f64) {
        while !self.is_cut_short {
            let (neighbours, illegal) = self.space.neighbours(&draft);
            self.tally.illegal += illegal;
            let known = self.found.len();
            self.try_all(neighbours);
            let fastest = self.found[known..].iter().min_by(|(_, one), (_, other)| one.cycles.total_cmp(&other.cycles));
            let Some((next, candidate)) = fastest else {
                return;
            };
            if candidate.cycles >= cycles * (1.0 - LEAST_GAIN) {
                return;
            }
            draft = next.clone();
            cycles = candidate.cycles;
        }
    }

    /// Adds the drafts that are new and race-free to `found`. Only those that are compiled count against the budget.
    fn try_all(&mut self, mut drafts: Vec<Draft>) {
        drafts.retain(|draft| self.seen.insert(draft.plan.clone()));
        let screened = parallel::map(&drafts, |draft| self.screen(draft));
        let mut clean = Vec::new();
        for (draft, screening) in drafts.into_iter().zip(screened) {
            match screening {
                Screening::Clean(build) => clean.push((draft, build)),
                Screening::Racy => self.tally.racy += 1,
                Screening::Failed => self.tally.failed += 1,
                Screening::Interrupted => self.is_cut_short = true,
            }
        }
        let spent = self.tally.predicted + self.tally.failed;
        self.is_cut_short |= spent + clean.len() > self.budget;
        clean.truncate(self.budget.saturating_sub(spent));
        let done = AtomicUsize::new(spent);
        let candidates = parallel::map(&clean, |(draft, build)| {
            if self.interrupted.is_cancelled() {
                return None;
            }
            let candidate = predict(plan_with(&self.given, draft), build.clone(), self.space.loop_op);
            (self.progress)(done.fetch_add(1, Relaxed) + 1);
            Some(candidate)
        });
        for ((draft, _), candidate) in clean.into_iter().zip(candidates) {
            match candidate {
                Some(Ok(candidate)) => {
                    self.tally.predicted += 1;
                    self.found.push((draft, candidate));
                }
                Some(Err(_)) if !self.interrupted.is_cancelled() => self.tally.failed += 1,
                _ => self.is_cut_short = true,
            }
        }
    }

    fn screen(&self, draft: &Draft) -> Screening {
        if self.interrupted.is_cancelled() {
            return Screening::Interrupted;
        }
        let done = self.space.kernel.done;
        let Ok(trace) = self.trace.with_plan(done, &plan_with(&self.given, draft), SubStep::Search) else {
            return Screening::Failed;
        };
        let build = Build::of_trace(Arc::new(trace), done, self.workload);
        match build.races() {
            Ok(races) if races.is_empty() => Screening::Clean(build),
            Ok(_) => Screening::Racy,
            Err(_) => Screening::Failed,
        }
    }

    /// Runs the fastest schedules against the input kernel until one passes.
    fn best_that_checks(&mut self) -> Result<Candidate, String> {
        self.found.sort_by(|(_, one), (_, other)| weighted_cycles(one).total_cmp(&weighted_cycles(other)));
        for (_, candidate) in &self.found {
            let report = candidate.build.report();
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

fn predict(plan: Plan, build: Arc<Build>, loop_op: OpId) -> Part<Candidate> {
    let artifact = &build.code()?.artifact;
    let timeline = build.timeline()?;
    Ok(Candidate {
        plan,
        outline: clusters::outline(build.trace()?.last_module(), loop_op),
        cycles: timeline.unit_cycles_per_iteration(),
        workgroups: timeline.prediction.workgroups,
        matrix_use: timeline.prediction.matrix_use,
        vgprs: artifact.vgprs(),
        spills: artifact.spills(),
        has_race: false,
        // The search keeps hundreds of candidates, and needs the code of few again.
        build: Build::of_trace(build.trace()?.clone(), build.done(), &build.workload),
    })
}
