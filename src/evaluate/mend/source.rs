//! Mends the races of a Gluon kernel by changes that its author can make in the Python.
//!
//! Each race suggests changes, the cheapest first. A change is made in the stages, both warp-pipeline passes run again,
//! and the hazard tracker judges the result. The search goes on from the attempt with the fewest races, so that two
//! changes which only help together are found too.
//!
//! A wait that stands just before the stage that reads the copy is first raised by a stage. That leaves one race, in the
//! first iteration, which a deeper wait before the loop removes.

use std::sync::Arc;

use super::judge::Judge;
use super::{MOST_ATTEMPTS, Mend};
use crate::analysis::clusters::stage_end;
use crate::evaluate::Build;
use crate::evaluate::check::Finding;
use crate::evaluate::loops::loop_around;
use crate::ir::{self, Module, OpId, OpKind};
use crate::passes::warp_pipeline::{self, Neighbour, StageChange};
use crate::passes::{Decision, DecisionId, Language, Pass, SubStep, Trace};

/// A race is mended at a wait near its reader, or not by a wait at all.
const NEAREST_WAITS: usize = 3;

struct Attempt {
    changes: Vec<StageChange>,
    trace: Arc<Trace>,
    ops: Vec<OpId>,
    findings: Vec<Finding>,
}

struct Search<'a> {
    build: &'a Build,
    trace: &'a Trace,
    /// The unmended kernel, with its stages as markers.
    kernel: Module,
    judge: &'a Judge<'a>,
    attempts: usize,
}

/// `None` for other kernels, for one whose schedule is no longer that of its stages, and if no such change is found.
pub fn find(build: &Build, trace: &Arc<Trace>, judge: &Judge, findings: &[Finding]) -> Option<Mend> {
    let is_converted_here = trace.steps.iter().any(|step| step.pass == Pass::ConvertWarpPipeline);
    let is_rescheduled = trace.steps.iter().any(|step| step.pass == Pass::Pingpong);
    if trace.options.language != Language::Gluon || !is_converted_here || is_rescheduled {
        return None;
    }
    let mut kernel = Module::clone(trace.module_after(Pass::WarpPipeline));
    warp_pipeline::unstage(&mut kernel);
    let mut search = Search { build, trace, kernel, judge, attempts: 0 };
    let unmended = Attempt { changes: Vec::new(), trace: trace.clone(), ops: Vec::new(), findings: findings.to_vec() };
    let mended = search.run(unmended)?;
    let mended = search.prune(mended);
    Some(Mend {
        races: findings.len(),
        changes: mended.changes.iter().map(|change| change.describe(&search.kernel)).collect(),
        is_in_source: true,
        ops: mended.ops,
        build: Build::of_trace(mended.trace, build.done(), &build.workload),
    })
}

impl Search<'_> {
    fn run(&mut self, unmended: Attempt) -> Option<Attempt> {
        let mut open = vec![unmended];
        loop {
            let best = (0..open.len()).min_by_key(|&index| (open[index].findings.len(), open[index].changes.len()))?;
            let current = open.remove(best);
            if current.findings.is_empty() {
                return Some(current);
            }
            for change in self.suggestions(&current) {
                let Some(next) = self.attempt([&current.changes[..], &[change]].concat()) else { continue };
                let races = next.findings.len();
                if races <= current.findings.len() {
                    open.push(next);
                }
                if races < current.findings.len() {
                    break;
                }
            }
        }
    }

    /// A later change may have made an earlier one needless.
    fn prune(&mut self, mut mended: Attempt) -> Attempt {
        self.attempts = 0;
        for index in (0..mended.changes.len() - 1).rev() {
            let mut fewer = mended.changes.clone();
            fewer.remove(index);
            if let Some(enough) = self.attempt(fewer).filter(|attempt| attempt.findings.is_empty()) {
                mended = enough;
            }
        }
        mended
    }

    /// `None` if the changes cannot be made, if Triton would refuse the result, or if it cannot be judged.
    fn attempt(&mut self, changes: Vec<StageChange>) -> Option<Attempt> {
        if self.attempts == MOST_ATTEMPTS || self.build.workload.monitor.is_cancelled() {
            return None;
        }
        let mut module = self.kernel.clone();
        let mut ops = Vec::new();
        let mut decisions = Vec::new();
        for change in &changes {
            ops.extend(change.apply(&mut module)?);
            decisions.push(Decision::new(DecisionId::Mend, None).applied(change.describe(&self.kernel)));
        }
        ir::verify(&module).ok()?;
        self.attempts += 1;
        let trace = Arc::new(self.trace.with_stages(SubStep::Mend, module, decisions).ok()?);
        let last = trace.finished().ok()?;
        ops.retain(|&op| last.is_live(op));
        let findings = self.judge.races(last).ok()?;
        Some(Attempt { changes, trace, ops, findings })
    }

    /// Each op is changed at most once, so that every change can be told against the author's own text.
    fn suggestions(&self, current: &Attempt) -> Vec<StageChange> {
        let mut suggestions = Vec::new();
        for finding in current.findings.iter().filter(|finding| !finding.is_global_race) {
            let [first, second] = &finding.accesses[..] else { continue };
            let (Some(first), Some(second)) = (first.place.op, second.place.op) else { continue };
            let kernel = &self.kernel;
            if !uses_a_buffer(kernel, first) || !uses_a_buffer(kernel, second) {
                continue;
            }
            for change in changes_of_waits(kernel, first, second).into_iter().chain(partings(kernel, first, second)) {
                let is_changed = current.changes.iter().any(|made| made.anchor() == change.anchor());
                if !is_changed && !suggestions.contains(&change) {
                    suggestions.push(change);
                }
            }
        }
        suggestions
    }
}

/// No order of the stages mends a race on the scratch of a reduction or a layout conversion.
fn uses_a_buffer(kernel: &Module, op: OpId) -> bool {
    kernel.is_live(op) && (kernel.lds_written(op).is_some() || !kernel.lds_read(op).is_empty())
}

/// The changes that complete a copy sooner. The more groups a wait leaves in flight, the less it costs.
fn changes_of_waits(kernel: &Module, copy: OpId, user: OpId) -> Vec<StageChange> {
    if !kernel[copy].kind.is_copy() {
        return Vec::new();
    }
    let waits = waits_before(kernel, user);
    let mut changes: Vec<StageChange> = waits.iter().take(1).map(|&(wait, _)| StageChange::RaiseWait(wait)).collect();
    let deepest = waits.iter().map(|&(_, pending)| pending).max().unwrap_or(0);
    for fewer in 1..=deepest {
        for &(wait, pending) in waits.iter().filter(|&&(_, pending)| pending >= fewer) {
            changes.push(StageChange::DeepenWait { wait, pending: pending - fewer });
        }
    }

    let ops = kernel.walk();
    let commits = ops.iter().filter(|&&op| kernel[op].kind == OpKind::AsyncCommit).count();
    for pending in (0..commits).rev() {
        let Some(own) = stage_end(kernel, user) else {
            changes.push(StageChange::WaitBefore { op: user, pending });
            continue;
        };
        // A whole stage must lie between the wait and the user, for the lagging group to have waited too.
        let mut markers = kernel[kernel.block_of(own)].ops().to_vec();
        markers.retain(|&op| stage_end(kernel, op) == Some(op));
        let index = markers.iter().position(|&marker| marker == own).unwrap_or(0);
        let marker = markers[(index + 2 * markers.len() - 2) % markers.len()];
        changes.push(StageChange::WaitAfterStage { marker, pending });
        changes.extend(loop_around(kernel, user).map(|op| StageChange::WaitBefore { op, pending }));
    }
    changes
}

/// The waits that run last before an op, with their counts: those of its loop, then the last one before that loop.
fn waits_before(kernel: &Module, op: OpId) -> Vec<(OpId, usize)> {
    let ops = kernel.walk();
    let (before, after) = ops.split_at(ops.iter().position(|&other| other == op).unwrap_or(0));
    let own_loop = loop_around(kernel, op);
    let mut inside = Vec::new();
    let mut outside = Vec::new();
    for &other in before.iter().rev().chain(after.iter().rev()) {
        let OpKind::AsyncWait { pending } = kernel[other].kind else { continue };
        if own_loop.is_some() && loop_around(kernel, other) == own_loop {
            inside.push((other, pending));
        } else if before.contains(&other) {
            outside.push((other, pending));
        }
    }
    inside.truncate(NEAREST_WAITS);
    outside.truncate(if inside.is_empty() { NEAREST_WAITS } else { 1 });
    [inside, outside].concat()
}

/// The changes that put one more boundary between two ops.
fn partings(kernel: &Module, first: OpId, second: OpId) -> Vec<StageChange> {
    let mut changes = Vec::new();
    if let Some(first_loop) = loop_around(kernel, first)
        && loop_around(kernel, second) != Some(first_loop)
    {
        changes.push(StageChange::BarrierAfterLoop(first_loop));
    }
    for with_rest in [false, true] {
        changes.push(StageChange::MoveStatement { op: second, to: Neighbour::Next, with_rest });
        changes.push(StageChange::MoveStatement { op: first, to: Neighbour::Previous, with_rest });
    }
    if stage_end(kernel, first).is_some() && stage_end(kernel, first) == stage_end(kernel, second) {
        changes.push(StageChange::SplitStageBefore(second));
    }
    for op in [first, second] {
        changes.extend(stage_end(kernel, op).map(StageChange::EmptyStageAfter));
    }
    changes
}
