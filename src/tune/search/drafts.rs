//! The schedules that the search starts from, and those one step away from any schedule.

use std::sync::Arc;

use anyhow::{Result, ensure};
use itertools::Itertools;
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
    let choices =
        Schedule::iter().map(Pingpong::Forced).chain([Pingpong::Off]).filter(|_| kernel.done < Pass::Pingpong);
    let named = choices.filter_map(|choice| {
        let options = Options { pingpong: choice, ..kernel.options.clone() };
        let trace =
            Trace::run_through(trace.module_after(Pass::Reorder).clone(), Pass::Reorder, Pass::Pingpong, &options);
        let verdict = pingpong::verdict(&trace)
            .filter(|verdict| verdict.outcome == Outcome::Applied || choice == Pingpong::Off)?;
        Some(Draft { recipe: vec![verdict.summary.clone()], module: trace.finished().ok()?.clone() })
    });
    let named = named.collect_vec();
    let plainest = named.last().unwrap_or(triton);
    let sliced = pingpong::SLICE_COUNTS.into_iter().filter_map(|slices| {
        let edit = Edit::Slices(slices);
        let module = edit::apply(&plainest.module, loop_op, edit, &kernel.options).ok()?;
        Some(Draft { recipe: vec![edit.describe(&module, loop_op)], module: module.into() })
    });
    let sliced = sliced.collect_vec();
    // A schedule with a bare barrier may race as it stands, and be the best once that is fenced.
    let fenced = named.iter().chain([triton]).filter_map(|draft| {
        let found = clusters::of_loop(&draft.module, loop_op)?;
        let bare =
            found.clusters.iter().positions(|cluster| matches!(cluster.end, Boundary::Barrier { fenced: false, .. }));
        draft.edited(loop_op, &bare.map(|cluster| Edit::Fence { cluster, fenced: true }).collect_vec(), &kernel.options)
    });
    let fenced = fenced.collect_vec();
    [named, sliced, fenced].concat()
}

impl Draft {
    pub fn signature(&self, loop_op: OpId) -> Signature {
        let module = &*self.module;
        let entry = |op: OpId| {
            let is_own = !Activity::of(module, op).is_scaffolding();
            (module[op].kind.clone(), module.lineage(op).last().filter(|_| is_own))
        };
        (module.walk_inside(loop_op).into_iter().map(entry).collect(), clusters::offset_of(module, loop_op).is_some())
    }

    /// The schedules one step away, and how many further steps a dependency forbids.
    pub fn neighbours(&self, loop_op: OpId, options: &Options) -> (Vec<Draft>, usize) {
        let steps = clusters::of_loop(&self.module, loop_op).map_or(Vec::new(), |found| steps(&self.module, &found));
        let drafts = steps.iter().filter_map(|edits| self.edited(loop_op, edits, options)).collect_vec();
        let illegal = steps.len() - drafts.len();
        (drafts, illegal)
    }

    fn edited(&self, loop_op: OpId, edits: &[Edit], options: &Options) -> Option<Draft> {
        edits.iter().try_fold(self.clone(), |mut draft, &edit| {
            draft.recipe.push(edit.describe(&draft.module, loop_op));
            draft.module = edit::apply(&draft.module, loop_op, edit, options).ok()?.into();
            Some(draft)
        })
    }
}

/// Each step is one change of mind, which may take an edit per cluster.
fn steps(module: &Module, found: &LoopClusters) -> Vec<Vec<Edit>> {
    let clusters = || found.clusters.iter().enumerate();
    let mut steps = Vec::new();
    for favoured in [Some(ClusterKind::Dot), Some(ClusterKind::Memory), None] {
        let wanted =
            clusters().map(|(index, cluster)| (index, cluster.priority, usize::from(Some(cluster.kind) == favoured)));
        // From the end, since a priority can be what parts two clusters, and the later ones then shift.
        let changes = wanted.filter(|(_, old, new)| old != new).rev();
        steps.push(changes.map(|(cluster, _, priority)| Edit::Priority { cluster, priority }).collect());
    }
    for (index, cluster) in clusters() {
        for &op in &cluster.ops {
            let activity = Activity::of(module, op);
            if !activity.is_work() || activity == Activity::Dot {
                continue;
            }
            // Global loads are issued at once and finish later, so they may suit any cluster.
            let is_target = |&(other, target): &(usize, &clusters::Cluster)| {
                other != index
                    && (other.abs_diff(index) == 1
                        || target.kind == ClusterKind::Memory
                            && (other.abs_diff(index) == 2 || activity == Activity::GlobalLoad))
            };
            steps.extend(clusters().filter(is_target).map(|(cluster, _)| vec![Edit::Move { op, cluster }]));
        }
        if let Boundary::Barrier { fenced, .. } = cluster.end {
            steps.push(vec![Edit::Fence { cluster: index, fenced: !fenced }]);
        }
    }
    if pingpong::has_two_groups(module) {
        steps.push(vec![Edit::Offset(found.offset.is_none())]);
    }
    steps
}
