//! Searches the schedules of a kernel's main loop for the fewest predicted cycles.
//!
//! It starts from every named schedule and every number of slices that fit, and climbs from the best of
//! them by hand-scheduling edits. So each result is a short list of edits that a user could make too.

mod drafts;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result};
use drafts::Draft;
use rustc_hash::FxHashSet;

use crate::analysis::clusters;
use crate::evaluate::check::Verdict;
use crate::evaluate::{Build, Part, Workload, parallel};
use crate::input::Kernel;
use crate::ir::OpId;
use crate::passes::{SubStep, Trace};
use crate::sim::launch::Monitor;

/// How many schedules are compiled unless the user says otherwise.
pub const DEFAULT_BUDGET: usize = 200;
/// A smaller share of the cycles is no reason to prefer a schedule with more edits.
const LEAST_GAIN: f64 = 0.002;

/// A schedule that compiled. Its cycles are a prediction.
#[derive(Clone)]
pub struct Candidate {
    /// The schedule that it starts from, then each edit.
    pub recipe: Vec<String>,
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
    kernel: &'a Kernel,
    trace: &'a Trace,
    workload: &'a Arc<Workload>,
    loop_op: OpId,
    budget: usize,
    interrupted: &'a Monitor,
    progress: &'a (dyn Fn(usize) + Sync),
    seen: FxHashSet<drafts::Signature>,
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
    let unchanged = Build::of_kernel(kernel, workload);
    let trace = unchanged.trace()?;
    trace.finished()?;
    let verdict = workload.loops.schedule(workload.loops.chosen(), trace);
    let scheduled = drafts::as_triton(kernel, trace, verdict)?;
    let loop_op = workload.loops.chosen_in(&scheduled.module).context("the kernel has no loop to schedule")?;
    let mut triton = predict(&scheduled, unchanged.clone(), loop_op)?;
    triton.has_race = !unchanged.races().context("the schedule cannot be checked for races")?.is_empty();
    let mut searcher = Searcher {
        kernel,
        trace,
        workload,
        loop_op,
        budget,
        interrupted,
        progress,
        seen: FxHashSet::from_iter([scheduled.signature(loop_op)]),
        found: Vec::new(),
        tally: Tally::default(),
        is_cut_short: false,
    };
    if !triton.has_race {
        searcher.found.push((scheduled.clone(), triton.clone()));
    }
    searcher.climb(drafts::starts(kernel, trace, &scheduled, loop_op));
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
            let (neighbours, illegal) = draft.neighbours(self.loop_op, &self.kernel.options);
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
        drafts.retain(|draft| self.seen.insert(draft.signature(self.loop_op)));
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
            let candidate = predict(draft, build.clone(), self.loop_op);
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
        let trace = self.trace.with_schedule(SubStep::Search, draft.module.clone(), Vec::new());
        let build = Build::of_trace(Arc::new(trace), self.kernel.done, self.workload);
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
    candidate.cycles * (1.0 + LEAST_GAIN * candidate.recipe.len() as f64)
}

fn predict(draft: &Draft, build: Arc<Build>, loop_op: OpId) -> Part<Candidate> {
    let artifact = &build.code()?.artifact;
    let timeline = build.timeline()?;
    Ok(Candidate {
        recipe: draft.recipe.clone(),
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
