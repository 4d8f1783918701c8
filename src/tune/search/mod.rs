//! Searches the schedules of a kernel's main loop for the fewest predicted cycles.
//!
//! It starts from every named schedule and every number of slices that fit, and climbs from the best of
//! them by hand-scheduling edits. So each result is a short list of edits that a user could make too.

mod drafts;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result, anyhow};
use drafts::Draft;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::analysis::clusters;
use crate::codegen;
use crate::evaluate::check::{self, Verdict};
use crate::evaluate::timeline::Timeline;
use crate::input::Kernel;
use crate::ir::OpId;
use crate::passes::{Pass, Step, Trace};
use crate::sim::launch::{Launch, Monitor};

/// How many schedules are compiled unless the user says otherwise.
pub const DEFAULT_BUDGET: usize = 200;
/// A smaller share of the cycles is no reason to prefer a schedule with more edits.
const LEAST_GAIN: f64 = 0.002;

/// A schedule that compiled. Its cycles are a prediction.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// The schedule that it starts from, then each edit.
    pub recipe: Vec<String>,
    /// The loop on one line, as [`clusters::outline`] writes it.
    pub outline: String,
    /// The kernel with this schedule built in.
    pub kernel: Kernel,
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

#[derive(Clone, Debug)]
pub struct Search {
    pub triton: Candidate,
    /// The fastest that `check` finds nothing in, which may be Triton's. Else why there is none.
    pub best: Result<Candidate, String>,
    pub tally: Tally,
    /// Whether the budget ran out, or the user interrupted, while there was more to try.
    pub is_cut_short: bool,
}

struct Searcher<'a> {
    kernel: &'a Kernel,
    of: OpId,
    budget: usize,
    interrupted: &'a AtomicBool,
    progress: &'a (dyn Fn(usize) + Sync),
    seen: FxHashSet<drafts::Signature>,
    /// Every race-free schedule so far.
    found: Vec<(Draft, Candidate)>,
    tally: Tally,
    is_cut_short: bool,
}

/// Compiles at most `budget` schedules, and calls `progress` with how many it has. Once interrupted, it still
/// checks the best so far. Without a `launch`, that check makes one up.
pub fn schedules(
    kernel: &Kernel,
    launch: Option<&Launch>,
    budget: usize,
    interrupted: &AtomicBool,
    progress: &(dyn Fn(usize) + Sync),
) -> Result<Search> {
    let trace = kernel.trace();
    trace.finished().map_err(|error| anyhow!("{error}"))?;
    let scheduled = drafts::as_triton(kernel, &trace)?;
    let of = clusters::main_loop(&scheduled.module).context("the kernel has no loop to schedule")?;
    let triton = predict(&scheduled, scheduled.kernel(kernel), of)
        .map(|triton| Candidate { has_race: !check::quick_races(&trace).is_empty(), ..triton })?;
    let mut searcher = Searcher {
        kernel,
        of,
        budget,
        interrupted,
        progress,
        seen: FxHashSet::from_iter([scheduled.signature(of)]),
        found: Vec::from_iter((!triton.has_race).then(|| (scheduled.clone(), triton.clone()))),
        tally: Tally::default(),
        is_cut_short: false,
    };
    searcher.climb(drafts::starts(kernel, &trace, &scheduled, of));
    let best = searcher.best_that_checks(&trace, launch);
    Ok(Search { triton, best, tally: searcher.tally, is_cut_short: searcher.is_cut_short })
}

impl Searcher<'_> {
    /// Follows each start downhill in turn, the most promising first.
    fn climb(&mut self, starts: Vec<Draft>) {
        self.try_all(starts);
        let mut starts = self.found.clone();
        starts.sort_by(|(_, one), (_, other)| one.cycles.total_cmp(&other.cycles));
        for (mut draft, Candidate { mut cycles, .. }) in starts {
            while !self.is_cut_short {
                let (neighbours, illegal) = draft.neighbours(self.of, &self.kernel.options);
                self.tally.illegal += illegal;
                let known = self.found.len();
                self.try_all(neighbours);
                let best =
                    self.found[known..].iter().min_by(|(_, one), (_, other)| one.cycles.total_cmp(&other.cycles));
                let Some((next, candidate)) =
                    best.filter(|(_, candidate)| candidate.cycles < cycles * (1.0 - LEAST_GAIN))
                else {
                    break;
                };
                (draft, cycles) = (next.clone(), candidate.cycles);
            }
        }
    }

    fn try_all(&mut self, mut drafts: Vec<Draft>) {
        drafts.retain(|draft| self.seen.insert(draft.signature(self.of)));
        let is_racy = |draft: &Draft| {
            !self.interrupted.load(Relaxed) && !check::quick_races(&draft.kernel(self.kernel).trace()).is_empty()
        };
        let (racy, mut drafts): (Vec<Draft>, Vec<Draft>) = drafts.into_par_iter().partition(is_racy);
        self.tally.racy += racy.len();
        let spent = self.tally.predicted + self.tally.failed;
        self.is_cut_short |= spent + drafts.len() > self.budget;
        drafts.truncate(self.budget.saturating_sub(spent));
        let done = AtomicUsize::new(spent);
        let compile = |draft: &Draft| {
            let candidate =
                (!self.interrupted.load(Relaxed)).then(|| predict(draft, draft.kernel(self.kernel), self.of))?;
            (self.progress)(done.fetch_add(1, Relaxed) + 1);
            Some(candidate)
        };
        let candidates: Vec<_> = drafts.par_iter().map(compile).collect();
        for (draft, candidate) in drafts.into_iter().zip(candidates) {
            match candidate {
                Some(Ok(candidate)) => {
                    self.tally.predicted += 1;
                    self.found.push((draft, candidate));
                }
                Some(Err(_)) if !self.interrupted.load(Relaxed) => self.tally.failed += 1,
                _ => self.is_cut_short = true,
            }
        }
    }

    /// Runs the fastest schedules against the input kernel until one passes.
    fn best_that_checks(&mut self, original: &Trace, launch: Option<&Launch>) -> Result<Candidate, String> {
        let weighed = |candidate: &Candidate| candidate.cycles * (1.0 + LEAST_GAIN * candidate.recipe.len() as f64);
        self.found.sort_by(|(_, one), (_, other)| weighed(one).total_cmp(&weighed(other)));
        for (_, candidate) in &self.found {
            let mut trace = candidate.kernel.trace();
            trace.steps[0] = Step { pass: Pass::Pingpong, ..trace.steps[0].clone() };
            trace.steps.insert(0, original.steps[0].clone());
            let report = check::check(&trace, launch, &Monitor::default());
            match report.verdict() {
                Verdict::None => return Ok(candidate.clone()),
                Verdict::Found => self.tally.wrong += 1,
                Verdict::NotChecked => {
                    return Err(format!("not checked: {}", report.not_checked.join("; ")));
                }
            }
        }
        Err("no schedule that was tried passes the check".to_owned())
    }
}

fn predict(draft: &Draft, kernel: Kernel, of: OpId) -> Result<Candidate> {
    let trace = kernel.trace();
    let module = trace.finished().map_err(|error| anyhow!("{error}"))?;
    let artifact = codegen::compile(module, &kernel.options).map_err(|error| anyhow!("{error}"))?;
    let prediction = Timeline::predict(&artifact)?.prediction;
    Ok(Candidate {
        recipe: draft.recipe.clone(),
        outline: clusters::outline(module, of),
        cycles: prediction.cycles_per_workgroup_iteration(),
        workgroups: prediction.workgroups,
        matrix_use: prediction.matrix_use,
        vgprs: artifact.vgprs(),
        spills: artifact.spills(),
        has_race: false,
        kernel,
    })
}
