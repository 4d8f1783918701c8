//! The plans that the search starts from, and those one move away from any plan.

use std::sync::Arc;

use strum::IntoEnumIterator;

use crate::analysis::clusters::{self, Activity, Boundary, ClusterKind, LoopClusters};
use crate::input::Kernel;
use crate::ir::{Module, OpId};
use crate::passes::edit::{self, Edit};
use crate::passes::plan::{self, LoopPlan};
use crate::passes::{Options, Outcome, Pass, Pingpong, Schedule, Trace, pingpong};

/// A schedule of the loop that has not been compiled yet.
#[derive(Clone)]
pub struct Draft {
    /// The schedule that it starts from, then each edit.
    pub notes: Vec<String>,
    pub plan: LoopPlan,
    /// The plan, applied. The next move is made on it.
    module: Arc<Module>,
}

/// The loop whose schedules are searched.
pub struct Space<'a> {
    pub kernel: &'a Kernel,
    /// The module before the pingpong pass.
    pub input: &'a Arc<Module>,
    pub loop_op: OpId,
}

impl Space<'_> {
    /// The schedule that the loop has in a module. `None` if no plan can order this loop.
    pub fn draft(&self, module: Arc<Module>, notes: Vec<String>) -> Option<Draft> {
        Some(Draft { notes, plan: LoopPlan::read(self.input, &module, self.loop_op)?, module })
    }

    /// No pingpong, each named schedule that can be forced, and each number of slices that fits.
    pub fn starts(&self, given: &Draft) -> Vec<Draft> {
        let mut starts = Vec::new();
        if self.kernel.done < Pass::Pingpong {
            for choice in Schedule::iter().map(Pingpong::Forced).chain([Pingpong::Off]) {
                starts.extend(self.with_pingpong(choice));
            }
        }

        // A schedule with a bare barrier may race as it stands, and be the best once that is fenced.
        let mut fenced = Vec::new();
        for draft in starts.iter().chain([given]) {
            fenced.extend(self.with_every_barrier_fenced(draft));
        }

        let blank = Draft { notes: Vec::new(), ..given.clone() };
        for slices in pingpong::SLICE_COUNTS {
            starts.extend(self.edited(&blank, &[Edit::Slices(slices)]));
        }
        starts.extend(fenced);
        starts
    }

    /// Runs the pingpong pass again under another setting. `None` if it declines the schedule.
    fn with_pingpong(&self, choice: Pingpong) -> Option<Draft> {
        let options = Options { pingpong: choice, ..self.kernel.options.clone() };
        let trace = Trace::run_through(self.input.clone(), Pass::Reorder, Pass::Pingpong, &options);
        let verdict = pingpong::verdict(&trace)?;
        if choice != Pingpong::Off && verdict.outcome != Outcome::Applied {
            return None;
        }
        self.draft(trace.finished().ok()?.clone(), vec![verdict.summary.clone()])
    }

    /// The schedules one move away, and how many further moves a dependency forbids.
    pub fn neighbours(&self, draft: &Draft) -> (Vec<Draft>, usize) {
        let Some(found) = clusters::of_loop(&draft.module, self.loop_op) else {
            return (Vec::new(), 0);
        };
        let mut drafts = Vec::new();
        let mut illegal = 0;
        for edits in moves(&draft.module, &found) {
            match self.edited(draft, &edits) {
                Some(draft) => drafts.push(draft),
                None => illegal += 1,
            }
        }
        (drafts, illegal)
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
            draft.notes.push(edit.describe(&draft.module, self.loop_op));
            let edited = edit::apply(self.input, &draft.module, self.loop_op, edit, &self.kernel.options).ok()?;
            draft.plan = edited.plan;
            draft.module = Arc::new(edited.module);
        }
        Some(draft)
    }
}

/// The moves of the search. Most are one edit; giving one kind of cluster the high priority takes one per cluster.
fn moves(module: &Module, found: &LoopClusters) -> Vec<Vec<Edit>> {
    let mut moves = Vec::new();
    for favoured in [Some(ClusterKind::Dot), Some(ClusterKind::Memory), None] {
        moves.push(prioritise(found, favoured));
    }
    for (index, cluster) in found.clusters.iter().enumerate() {
        for &op in &cluster.ops {
            let activity = Activity::of(module, op);
            if !activity.is_work() || activity == Activity::Dot {
                continue;
            }
            for (target, other) in found.clusters.iter().enumerate() {
                if is_worth_moving(activity, index.abs_diff(target), other.kind) {
                    moves.push(vec![Edit::Move { op, cluster: target }]);
                }
            }
        }
        if let Boundary::Barrier { fenced, .. } = cluster.end {
            moves.push(vec![Edit::Fence { cluster: index, fenced: !fenced }]);
        }
    }
    if plan::offset::has_two_groups(module) {
        moves.push(vec![Edit::Offset(found.offset.is_none())]);
    }
    moves
}

/// The edits that give the clusters of one kind priority 1, and all others 0.
fn prioritise(found: &LoopClusters, favoured: Option<ClusterKind>) -> Vec<Edit> {
    let mut edits = Vec::new();
    // Last first: removing a priority change can merge two clusters, which renumbers the later ones.
    for (index, cluster) in found.clusters.iter().enumerate().rev() {
        let priority = usize::from(Some(cluster.kind) == favoured);
        if priority != cluster.priority {
            edits.push(Edit::Priority { cluster: index, priority });
        }
    }
    edits
}

/// Whether to try a memory op in a cluster that is `distance` clusters from its own.
fn is_worth_moving(activity: Activity, distance: usize, target: ClusterKind) -> bool {
    match distance {
        0 => false,
        1 => true,
        2 => target == ClusterKind::Memory,
        // A global load is issued at once and finishes later, so it may suit any memory cluster.
        _ => target == ClusterKind::Memory && activity == Activity::GlobalLoad,
    }
}
