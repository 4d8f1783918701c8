//! Mends the races of a schedule, by the cheapest changes that the hazard tracker proves enough.
//!
//! It knows no schedule by name. It takes the first finding, tries the changes that the finding suggests from the
//! cheapest up, keeps the first that removes it without causing another, and repeats. In Triton 3.5's two-cluster
//! loop, the finding is an LDS read that crosses a bare barrier; the first suggestion fences that barrier, and nothing
//! is left. Only if the search gets stuck does it start again with the warp groups running together.

mod change;
mod judge;
mod source;

use std::sync::Arc;

use change::Change;
use judge::Judge;

use super::check::Finding;
use super::{Build, Missing, Part};
use crate::analysis::clusters::offset_of;
use crate::ir::{self, Module, OpId, OpKind};
use crate::passes::{Decision, DecisionId, Pass, SubStep, Trace};
use crate::text::counted;

/// The most schedules that one search tries before it gives up.
const MOST_ATTEMPTS: usize = 200;

pub struct Mend {
    /// How many races the schedule had.
    pub races: usize,
    /// What was changed, a phrase each.
    pub changes: Vec<String>,
    /// Whether the author can make these changes in the kernel's Python.
    pub is_in_source: bool,
    /// The ops of the mended schedule that were changed or added.
    pub ops: Vec<OpId>,
    pub build: Arc<Build>,
}

impl Mend {
    /// Such as "mended 1 race: fence the barrier at line 54".
    pub fn summary(&self) -> String {
        format!("mended {}: {}", counted(self.races, "race"), self.changes.join("; "))
    }

    /// What the mend is predicted to cost, against the build that it mends. It compiles and times both.
    pub fn cost(&self, unmended: &Build) -> String {
        let builds = [unmended, &*self.build];
        let cycles = super::parallel::map(&builds, |build| build.timeline().map(|it| it.unit_cycles_per_iteration()));
        match (&cycles[0], &cycles[1]) {
            (Ok(before), Ok(after)) => {
                let percent = 100.0 * (after - before) / before;
                format!("predicted cost {percent:+.1}% ({before:.0} → {after:.0} CU cycles per iteration)")
            }
            (Err(reason), _) | (_, Err(reason)) => format!("its cost is not predicted: {}", reason.brief()),
        }
    }
}

/// A schedule, with the changes that made it and the races that it still has.
#[derive(Clone)]
struct Attempt {
    changes: Vec<Change>,
    trace: Arc<Trace>,
    ops: Vec<OpId>,
    races: Vec<Race>,
}

/// A finding, with its ops as those of the unmended schedule.
#[derive(Clone)]
struct Race {
    finding: Finding,
    first: Option<OpId>,
    second: Option<OpId>,
    /// The barrier that the first access crossed in flight.
    crossed: Option<OpId>,
}

struct Search<'a> {
    build: &'a Build,
    trace: &'a Trace,
    /// The schedule as pingpong, the user's edits or the input left it.
    schedule: &'a Module,
    judge: Judge<'a>,
    attempts: usize,
}

/// The races that a mend would start from.
pub(super) fn races(build: &Build) -> Part<Vec<Finding>> {
    Ok(Judge::first_look(build)?.1)
}

pub(super) fn find(build: &Build) -> Part<Option<Mend>> {
    let trace = build.trace()?;
    trace.finished()?;
    let (judge, findings) = Judge::first_look(build)?;
    if findings.is_empty() {
        return Ok(None);
    }
    if let Some(mend) = source::find(build, trace, &judge, &findings) {
        return Ok(Some(mend));
    }
    let schedule = trace.module_after(Pass::Pingpong);
    let mut search = Search { build, trace, schedule, judge, attempts: 0 };
    let races = search.races(trace.last_module(), findings);
    let unmended = Attempt { changes: Vec::new(), trace: trace.clone(), ops: Vec::new(), races };

    let mut result = search.descend(unmended.clone());
    if let Err(stuck) = &result
        && let Some(together) = search.without_offsets(stuck)
    {
        result = search.descend(together);
    }
    let mended = search.prune(result.map_err(|stuck| unmendable(&stuck))?);
    Ok(Some(Mend {
        races: unmended.races.len(),
        changes: mended.changes.iter().map(|change| change.describe(schedule)).collect(),
        is_in_source: false,
        ops: mended.ops,
        build: Build::of_trace(mended.trace, build.done(), &build.workload),
    }))
}

fn unmendable(stuck: &Attempt) -> Missing {
    Missing::Failed(ir::Error::new(format!("no change that was tried mends this race: {}", stuck.races[0].finding)))
}

impl Search<'_> {
    /// Removes one race after another. `Err` holds the schedule on which it got stuck.
    fn descend(&mut self, mut current: Attempt) -> Result<Attempt, Attempt> {
        self.attempts = 0;
        while !current.races.is_empty() {
            match self.improve(&current) {
                Some(better) => current = better,
                None => return Err(current),
            }
        }
        Ok(current)
    }

    /// The cheapest change that removes a race and causes none. Failing that, one that leaves fewer.
    fn improve(&mut self, current: &Attempt) -> Option<Attempt> {
        let mut suggestions: Vec<Change> = Vec::new();
        for race in &current.races {
            for change in change::suggestions(self.schedule, race, self.build.done()) {
                if !suggestions.contains(&change) && !current.changes.contains(&change) {
                    suggestions.push(change);
                }
            }
        }
        suggestions.sort_by_key(Change::cost);
        let mut with_fewer = None;
        for change in suggestions {
            let Some(next) = self.attempt([&current.changes[..], &[change]].concat()) else { continue };
            let has_fewer = next.races.len() < current.races.len();
            let causes_none =
                next.races.iter().all(|race| current.races.iter().any(|known| known.is_between_same_ops(race)));
            if causes_none && (has_fewer || next.closes_a_gap_of(current)) {
                return Some(next);
            }
            if has_fewer {
                with_fewer.get_or_insert(next);
            }
        }
        with_fewer
    }

    /// The last resort: no offset in the loops whose races remain, or in any loop if they lie elsewhere.
    fn without_offsets(&mut self, stuck: &Attempt) -> Option<Attempt> {
        let mut loops: Vec<OpId> = self.schedule.for_loops().iter().map(|found| found.op).collect();
        loops.retain(|&op| offset_of(self.schedule, op).is_some());
        let mut racing = Vec::new();
        for op in stuck.races.iter().flat_map(|race| [race.first, race.second]).flatten() {
            racing.extend(self.schedule.ancestors(op));
        }
        if loops.iter().any(|op| racing.contains(op)) {
            loops.retain(|op| racing.contains(op));
        }
        if loops.is_empty() {
            return None;
        }
        self.attempts = 0;
        self.attempt(loops.into_iter().map(Change::NoOffset).collect())
    }

    /// A later change may have made an earlier one needless.
    fn prune(&mut self, mut mended: Attempt) -> Attempt {
        self.attempts = 0;
        for index in (0..mended.changes.len().saturating_sub(1)).rev() {
            let mut fewer = mended.changes.clone();
            fewer.remove(index);
            if let Some(enough) = self.attempt(fewer).filter(|attempt| attempt.races.is_empty()) {
                mended = enough;
            }
        }
        mended
    }

    /// `None` if the changed schedule does not compile, as when it needs too much LDS, or cannot be judged.
    fn attempt(&mut self, changes: Vec<Change>) -> Option<Attempt> {
        if self.attempts == MOST_ATTEMPTS || self.build.workload.monitor.is_cancelled() {
            return None;
        }
        self.attempts += 1;
        let mut module = self.schedule.clone();
        let mut ops = Vec::new();
        let mut decisions = Vec::new();
        for change in &changes {
            let changed = change.apply(&mut module)?;
            decisions.push(Decision::new(DecisionId::Mend, changed).applied(change.describe(self.schedule)));
            ops.push(changed);
        }
        ir::verify(&module).ok()?;
        let trace = Arc::new(self.trace.with_schedule(SubStep::Mend, Arc::new(module), decisions));
        let findings = self.judge.races(trace.finished().ok()?).ok()?;
        let races = self.races(trace.last_module(), findings);
        Some(Attempt { changes, trace, ops, races })
    }

    /// An op that a later pass or a change added stands for the op that it was put beside.
    fn races(&self, last: &Module, findings: Vec<Finding>) -> Vec<Race> {
        let in_schedule = |op: Option<OpId>| last.lineage(op?).find(|&op| self.schedule.is_live(op));
        let mut races = Vec::new();
        for finding in findings {
            races.push(Race {
                first: in_schedule(finding.accesses.first().and_then(|access| access.place.op)),
                second: in_schedule(finding.accesses.last().and_then(|access| access.place.op)),
                crossed: in_schedule(finding.barrier.as_ref().and_then(|barrier| barrier.op)),
                finding,
            });
        }
        races
    }
}

impl Attempt {
    /// Two ops may race across several barriers, and only the first is reported. Ordering them there is progress,
    /// unless the race merely moved because a barrier came or went.
    fn closes_a_gap_of(&self, before: &Attempt) -> bool {
        let remains =
            |old: &Race| self.races.iter().any(|new| new.is_between_same_ops(old) && new.crossed == old.crossed);
        self.barriers() == before.barriers() && !before.races.iter().all(remains)
    }

    fn barriers(&self) -> usize {
        let module = self.trace.last_module();
        let ops = module.walk();
        ops.into_iter().filter(|&op| matches!(module[op].kind, OpKind::Barrier { .. } | OpKind::SBarrier)).count()
    }
}

impl Race {
    fn is_between_same_ops(&self, other: &Race) -> bool {
        let ops = (self.first, self.second);
        ops == (other.first, other.second) || ops == (other.second, other.first)
    }
}
