//! The schedules that the search starts from, and those one move away from any schedule.

use std::sync::Arc;

use anyhow::{Result, ensure};
use strum::IntoEnumIterator;

use crate::analysis::clusters::{self, Activity, Boundary, ClusterKind, LoopClusters};
use crate::input::Kernel;
use crate::ir::{Module, OpId, OpKind};
use crate::passes::edit::{self, Edit};
use crate::passes::{Decision, Options, Outcome, Pass, Pingpong, Schedule, Trace, pingpong};

/// A schedule that has not been compiled yet.
#[derive(Clone)]
pub struct Draft {
    pub recipe: Vec<String>,
    /// After pingpong, and before LDS is allocated.
    pub module: Arc<Module>,
}

/// What tells two schedules apart: the loop's ops in order, and whether its warp groups are offset.
pub type Signature = (Vec<(OpKind, Option<OpId>)>, bool);

pub fn as_triton(kernel: &Kernel, trace: &Trace, verdict: Option<&Decision>) -> Result<Draft> {
    ensure!(kernel.done <= Pass::CACHED, "the kernel's LDS is already allocated: pass its .ttir or .ttgir instead");
    let name = verdict.map_or("as in the input", |verdict| &verdict.summary);
    Ok(Draft { recipe: vec![name.to_owned()], module: trace.module_after(Pass::Pingpong).clone() })
}

/// No pingpong, each named schedule that can be forced, and each number of slices that fits.
pub fn starts(kernel: &Kernel, trace: &Trace, triton: &Draft, loop_op: OpId) -> Vec<Draft> {
    let options = &kernel.options;
    let mut starts = Vec::new();
    if kernel.done < Pass::Pingpong {
        for choice in Schedule::iter().map(Pingpong::Forced).chain([Pingpong::Off]) {
            starts.extend(with_pingpong(trace, choice, options));
        }
    }

    // A schedule with a bare barrier may race as it stands, and be the best once that is fenced.
    let mut fenced = Vec::new();
    for draft in starts.iter().chain([triton]) {
        fenced.extend(draft.with_every_barrier_fenced(loop_op, options));
    }

    // The last so far is the loop without pingpong, unless the input was already scheduled.
    let unscheduled = starts.last().unwrap_or(triton).module.clone();
    for slices in pingpong::SLICE_COUNTS {
        let edit = Edit::Slices(slices);
        if let Ok(module) = edit::apply(&unscheduled, loop_op, edit, options) {
            starts.push(Draft { recipe: vec![edit.describe(&module, loop_op)], module: module.into() });
        }
    }
    starts.extend(fenced);
    starts
}

/// Runs the pingpong pass again under another setting. `None` if it declines the schedule.
fn with_pingpong(trace: &Trace, choice: Pingpong, options: &Options) -> Option<Draft> {
    let options = Options { pingpong: choice, ..options.clone() };
    let before = trace.module_after(Pass::Reorder).clone();
    let trace = Trace::run_through(before, Pass::Reorder, Pass::Pingpong, &options);
    let verdict = pingpong::verdict(&trace)?;
    if choice != Pingpong::Off && verdict.outcome != Outcome::Applied {
        return None;
    }
    Some(Draft { recipe: vec![verdict.summary.clone()], module: trace.finished().ok()?.clone() })
}

impl Draft {
    pub fn signature(&self, loop_op: OpId) -> Signature {
        let module = &*self.module;
        let mut ops = Vec::new();
        for op in module.walk_inside(loop_op) {
            // Two barriers of one kind are interchangeable. Any other op is known by the input op that it came from.
            let origin = if Activity::of(module, op).is_scaffolding() { None } else { module.lineage(op).last() };
            ops.push((module[op].kind.clone(), origin));
        }
        (ops, clusters::offset_of(module, loop_op).is_some())
    }

    /// The schedules one move away, and how many further moves a dependency forbids.
    pub fn neighbours(&self, loop_op: OpId, options: &Options) -> (Vec<Draft>, usize) {
        let Some(found) = clusters::of_loop(&self.module, loop_op) else {
            return (Vec::new(), 0);
        };
        let mut drafts = Vec::new();
        let mut illegal = 0;
        for edits in moves(&self.module, &found) {
            match self.edited(loop_op, &edits, options) {
                Some(draft) => drafts.push(draft),
                None => illegal += 1,
            }
        }
        (drafts, illegal)
    }

    fn with_every_barrier_fenced(&self, loop_op: OpId, options: &Options) -> Option<Draft> {
        let found = clusters::of_loop(&self.module, loop_op)?;
        let mut edits = Vec::new();
        for (index, cluster) in found.clusters.iter().enumerate() {
            if let Boundary::Barrier { fenced: false, .. } = cluster.end {
                edits.push(Edit::Fence { cluster: index, fenced: true });
            }
        }
        self.edited(loop_op, &edits, options)
    }

    /// `None` if an edit is refused.
    fn edited(&self, loop_op: OpId, edits: &[Edit], options: &Options) -> Option<Draft> {
        let mut draft = self.clone();
        for &edit in edits {
            draft.recipe.push(edit.describe(&draft.module, loop_op));
            draft.module = edit::apply(&draft.module, loop_op, edit, options).ok()?.into();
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
    if pingpong::has_two_groups(module) {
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
