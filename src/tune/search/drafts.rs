//! The plans that the search starts from, and those one move away from any plan.

use std::sync::Arc;

use itertools::{Itertools, iproduct};
use strum::IntoEnumIterator;

use super::tasks::{self, Demand, Kind};
use super::{construct, estimate};
use crate::analysis::clusters::{self, Activity, Boundary, ClusterKind, LoopClusters};
use crate::evaluate::parallel;
use crate::input::Kernel;
use crate::ir::{Module, OpId};
use crate::passes::edit::{self, Choice, Edit};
use crate::passes::plan::buffer::Buffer;
use crate::passes::plan::{self, Body, Caution, LoopPlan, Name, Slices};
use crate::passes::{Options, Outcome, Pass, Pingpong, Planning, Schedule, Trace, pingpong};

/// The kind of cluster that gets the high priority, and that in words.
const PRIORITIES: [(Option<ClusterKind>, &str); 3] = [
    (None, "run every cluster at priority 0"),
    (Some(ClusterKind::Dot), "run only the dots at priority 1"),
    (Some(ClusterKind::Memory), "run only the memory clusters at priority 1"),
];

const MOVES_BEFORE_HINTS: usize = 4;
/// The estimate seldom errs by more, so a start that is further behind the best is not compiled.
const MOST_BEHIND_BY_ESTIMATE: f64 = 0.3;

/// A schedule of the loop that has not been compiled yet.
#[derive(Clone)]
pub struct Draft {
    /// The schedule that it starts from, then each edit.
    pub notes: Vec<String>,
    pub plan: LoopPlan,
    /// The plan, applied. The next move is made on it.
    module: Arc<Module>,
    is_edited: bool,
}

/// The loop whose schedules are searched.
pub struct Space<'a> {
    pub kernel: &'a Kernel,
    pub planning: Planning,
    pub loop_op: OpId,
    pub demand: Demand,
    /// Plans whose swizzles and paddings are worth trying under any schedule.
    pub layouts: Vec<LoopPlan>,
}

impl Draft {
    /// The schedule that a loop has in the planning's result. `None` if no plan can order this loop.
    pub fn as_given(planning: &Planning, loop_op: OpId, notes: Vec<String>) -> Option<Draft> {
        let plan = LoopPlan::read(&planning.input, &planning.result, loop_op)?;
        Some(Draft { notes, plan, module: planning.result.clone(), is_edited: false })
    }
}

impl Space<'_> {
    /// Each of Triton's schedules that can be forced.
    pub fn named_starts(&self, given: &Draft) -> Vec<Draft> {
        let mut named = Vec::new();
        if self.kernel.done < Pass::Pingpong {
            for choice in Schedule::iter().map(Pingpong::Forced).chain([Pingpong::Off]) {
                named.extend(self.with_pingpong(choice));
            }
        }
        // A schedule with a bare barrier may race as it stands, and be the best once that is fenced.
        let mut starts = named.clone();
        for draft in named.iter().chain([given]) {
            starts.extend(self.with_every_barrier_fenced(draft));
        }
        starts
    }

    /// The schedule with each buffer swizzled by the bank model. `None` if that changes none.
    pub fn swizzled(&self, given: &Draft) -> Option<Draft> {
        self.with_each_buffer(given, |read| Edit::Layout { read, choice: Choice::Swizzle })
    }

    /// The same with padding, wherever that is as good for the banks.
    pub fn padded(&self, given: &Draft) -> Option<Draft> {
        self.with_each_buffer(given, |read| Edit::Layout { read, choice: Choice::Padding })
    }

    /// The same with one more buffer in each ring, as far as LDS has room.
    fn deepened(&self, given: &Draft) -> Option<Draft> {
        self.with_each_buffer(given, |read| Edit::Buffers { read, more: true })
    }

    fn with_each_buffer(&self, given: &Draft, edit: impl Fn(OpId) -> Edit) -> Option<Draft> {
        let mut changed = None;
        for name in self.reads(given).into_iter().map(|(name, _)| name).unique() {
            let draft = changed.as_ref().unwrap_or(given);
            let (_, read) = self.reads(draft).into_iter().find(|(other, _)| *other == name)?;
            changed = self.edited(draft, &[edit(read)]).or(changed);
        }
        changed
    }

    /// Each read with the name of its buffer.
    fn reads(&self, draft: &Draft) -> Vec<(Name, OpId)> {
        let for_loop = draft.module.for_loop(self.loop_op).expect("a plan keeps its loop");
        let body = Body::new(&draft.module, &for_loop, &self.planning.input);
        let name = |op: OpId| Buffer::read_by(&draft.module, op).ok()?.name(&draft.module, &body);
        body.ops.iter().filter_map(|&op| Some((name(op)?, op))).collect()
    }

    /// The loop laid out around whole dots. Its order is pinned, so its registers tell those of the other layouts.
    pub fn probes(&self, given: &Draft) -> Vec<Draft> {
        let shapes = construct::shapes(&self.planning.input).into_iter().filter(|shape| shape.slices == Slices::WHOLE);
        shapes.filter_map(|shape| self.constructed(given, shape).into_iter().next()).collect()
    }

    pub fn calibrate(&mut self, probe: &Draft, registers: usize) {
        let for_loop = probe.module.for_loop(self.loop_op).expect("a plan keeps its loop");
        self.demand.calibrate(&probe.module, &for_loop, registers);
    }

    /// The layouts of our own, the most promising first.
    pub fn own_starts(&self, given: &Draft) -> Vec<Draft> {
        let input = &self.planning.input;
        let deepened = self.deepened(given);
        let starts = iproduct!([given].into_iter().chain(&deepened), construct::shapes(input)).collect_vec();
        let constructed = parallel::map(&starts, |&(like, shape)| self.constructed(like, shape));
        let mut own: Vec<Draft> = constructed.into_iter().flatten().collect();
        for slices in pingpong::SLICE_COUNTS {
            if let Ok(plan) = pingpong::plan_with_slices(input, self.loop_op, &self.kernel.options, slices) {
                own.extend(self.of_plan(plan, vec![Slices::along_k(slices).instruction("the dot")]));
            }
        }
        // The estimate errs differently for the two kinds, so neither may crowd the other out.
        let (offset, together): (Vec<_>, Vec<_>) = own.into_iter().partition(|draft| draft.plan.offset > 0);
        let [offset, together] = [offset, together].map(|drafts| {
            let ranked = self.ranked(drafts);
            let slowest = ranked.first().map_or(0.0, |(estimate, _)| estimate * (1.0 + MOST_BEHIND_BY_ESTIMATE));
            ranked.into_iter().filter(move |(estimate, _)| *estimate <= slowest).map(|(_, draft)| draft)
        });
        offset.interleave(together).collect()
    }

    fn constructed(&self, given: &Draft, shape: construct::Shape) -> Vec<Draft> {
        let plans = construct::construct(&self.planning.input, self.loop_op, &given.plan, shape, &self.demand);
        let mut drafts = Vec::new();
        for (plan, note) in plans {
            let notes = [edit::buffer_notes(&plan), vec![note]].concat();
            drafts.extend(self.of_plan(plan, notes));
        }
        drafts
    }

    fn of_plan(&self, plan: LoopPlan, notes: Vec<String>) -> Option<Draft> {
        let input = &self.planning.input;
        let module = plan::apply(input, input, self.loop_op, &plan, Caution::Full).ok()?;
        Some(Draft { notes, plan, module: Arc::new(module), is_edited: false })
    }

    /// Runs the pingpong pass again under another setting. `None` if it declines the schedule.
    fn with_pingpong(&self, choice: Pingpong) -> Option<Draft> {
        let options = Options { pingpong: choice, ..self.kernel.options.clone() };
        let trace = Trace::run_through(self.planning.input.clone(), Pass::Reorder, Pass::Pingpong, &options);
        let verdict = pingpong::verdict(&trace)?;
        if choice != Pingpong::Off && verdict.outcome != Outcome::Applied || trace.failure.is_some() {
            return None;
        }
        Draft::as_given(&trace.planning(), self.loop_op, vec![verdict.summary.clone()])
    }

    /// With their estimates, the least first.
    fn ranked(&self, drafts: Vec<Draft>) -> Vec<(f64, Draft)> {
        let estimates = parallel::map(&drafts, |draft| {
            let for_loop = draft.module.for_loop(self.loop_op).expect("a plan keeps its loop");
            estimate::of_loop(&draft.module, &for_loop, &self.demand)
        });
        let mut ranked: Vec<(f64, Draft)> = estimates.into_iter().zip(drafts).collect();
        ranked.sort_by(|(one, _), (other, _)| one.total_cmp(other));
        ranked
    }

    /// The schedules one move away, and how many further moves a dependency forbids.
    ///
    /// They come in the order of their estimates. That knows nothing of hints, priorities and fences. Hints are tried
    /// early, and so are layouts and priorities for a start. The rest come last.
    pub fn neighbours(&self, draft: &Draft) -> (Vec<Draft>, usize) {
        let Some(found) = clusters::of_loop(&draft.module, self.loop_op) else {
            return (Vec::new(), 0);
        };
        let moves = self.moves(&draft.module, &found);
        let moved: Vec<Draft> =
            parallel::map(&moves, |&edit| self.edited(draft, &[edit])).into_iter().flatten().collect();
        let illegal = moves.len() - moved.len();
        let mut drafts = self.ranked(moved).into_iter().map(|(_, draft)| draft).collect_vec();

        if !edit::is_spread(&draft.module, self.loop_op) {
            let place = if draft.is_edited { drafts.len().min(MOVES_BEFORE_HINTS) } else { 0 };
            drafts.splice(place..place, self.edited(draft, &[Edit::Spread(true)]));
        }
        if !PRIORITIES.iter().any(|&(_, note)| draft.notes.last().is_some_and(|last| last == note)) {
            let prioritised = PRIORITIES.iter().filter_map(|&(kind, note)| self.prioritised(draft, &found, kind, note));
            let place = if draft.is_edited { drafts.len() } else { 0 };
            drafts.splice(place..place, prioritised);
        }
        let place = if draft.is_edited { drafts.len() } else { 0 };
        drafts.splice(place..place, self.layouts.iter().filter_map(|like| self.with_layouts_of(draft, like)));
        drafts.extend(fence_changes(&found).into_iter().filter_map(|edit| self.edited(draft, &[edit])));
        (drafts, illegal)
    }

    /// `None` if it has them already.
    fn with_layouts_of(&self, draft: &Draft, like: &LoopPlan) -> Option<Draft> {
        let plan = LoopPlan { swizzles: like.swizzles.clone(), paddings: like.paddings.clone(), ..draft.plan.clone() };
        if plan == draft.plan {
            return None;
        }
        let outdated = edit::buffer_notes(&draft.plan);
        let mut notes = edit::buffer_notes(&plan);
        notes.extend(draft.notes.iter().filter(|note| !outdated.contains(note)).cloned());
        Some(Draft { is_edited: draft.is_edited, ..self.of_plan(plan, notes)? })
    }

    /// The schedule with the clusters of one kind at priority 1, and all others at 0.
    fn prioritised(
        &self,
        draft: &Draft,
        found: &LoopClusters,
        favoured: Option<ClusterKind>,
        note: &str,
    ) -> Option<Draft> {
        let mut edits = Vec::new();
        // Last first: removing a priority change can merge two clusters, which renumbers the later ones.
        for (index, cluster) in found.clusters.iter().enumerate().rev() {
            let kind = if cluster.kind == ClusterKind::Mixed { ClusterKind::Dot } else { cluster.kind };
            let priority = usize::from(Some(kind) == favoured);
            if priority != cluster.priority && kind != ClusterKind::Other {
                edits.push(Edit::Priority { cluster: index, priority });
            }
        }
        let mut prioritised = self.edited(draft, &edits)?;
        // The author of stages is told each change to make.
        if !self.planning.is_staged {
            prioritised.notes = [&draft.notes[..], &[note.to_owned()]].concat();
        }
        Some(prioritised)
    }

    fn moves(&self, module: &Module, found: &LoopClusters) -> Vec<Edit> {
        let for_loop = module.for_loop(self.loop_op).expect("a plan keeps its loop");
        let is_staged = self.planning.is_staged;
        let mut moves = Vec::new();
        for task in tasks::of_loop(module, &for_loop, &self.demand) {
            let Some(own) = found.cluster_of(task.op) else { continue };
            if task.can_run_ahead
                && task.kind != Kind::Commit
                && !is_staged
                && (own == 0 || own + 1 == found.clusters.len())
            {
                moves.push(Edit::Ahead { op: task.op, wanted: own == 0 });
            }
            for (target, other) in found.clusters.iter().enumerate() {
                let is_worth_trying = match own.abs_diff(target) {
                    _ if matches!(task.kind, Kind::Dot | Kind::Commit | Kind::Other) => false,
                    0 => false,
                    1 => true,
                    _ if is_staged || other.kind != ClusterKind::Memory => false,
                    2 => true,
                    // A global load is issued at once and finishes later, so it may suit any memory cluster.
                    _ => Activity::of(module, task.op) == Activity::GlobalLoad,
                };
                if is_worth_trying {
                    moves.push(Edit::Move { op: task.op, cluster: target });
                }
            }
        }
        if !is_staged && plan::offset::has_two_groups(module) {
            moves.push(Edit::Offset(found.offset.is_none()));
        }
        moves
    }

    fn with_every_barrier_fenced(&self, draft: &Draft) -> Option<Draft> {
        let found = clusters::of_loop(&draft.module, self.loop_op)?;
        let mut edits = Vec::new();
        for (index, cluster) in found.clusters.iter().enumerate() {
            if let Boundary::Barrier { fenced: false, .. } = cluster.end {
                edits.push(Edit::Fence { cluster: index, fenced: true });
            }
        }
        self.edited(draft, &edits)
    }

    /// `None` if an edit is refused.
    fn edited(&self, draft: &Draft, edits: &[Edit]) -> Option<Draft> {
        let mut draft = draft.clone();
        for &edit in edits {
            let planning = Planning { result: draft.module.clone(), ..self.planning.clone() };
            let edited = edit::apply(&planning, &draft.module, self.loop_op, edit, &self.kernel.options).ok()?;
            draft.notes.push(edited.note);
            draft.is_edited = true;
            draft.plan = edited.plan;
            draft.module = Arc::new(edited.module);
        }
        Some(draft)
    }
}

fn fence_changes(found: &LoopClusters) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (index, cluster) in found.clusters.iter().enumerate() {
        // A fence costs nothing where no LDS access is in flight.
        let uses_lds = matches!(cluster.kind, ClusterKind::Memory | ClusterKind::Mixed);
        if let Boundary::Barrier { fenced, .. } = cluster.end
            && uses_lds
        {
            edits.push(Edit::Fence { cluster: index, fenced: !fenced });
        }
    }
    edits
}
