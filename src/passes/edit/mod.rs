//! Hand scheduling. An edit is a small change to the schedule on show, and its result is the loop's new plan.
//!
//! An edit that would change what one warp computes is refused. Whether warps then race is for the checker to say.

mod movement;
#[cfg(test)]
mod tests;

use super::plan::{self, Caution, HIGHEST_PRIORITY, LoopPlan, Plan, SyncOp, offset};
use super::{Options, pingpong};
use crate::analysis::clusters::{self, Activity, Boundary, Cluster, LoopClusters, describe};
use crate::ir::{Module, OpId, OpKind, Place};

/// Ops are those of the loop's own body, and clusters are indices into [`LoopClusters::clusters`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Edit {
    /// Moves an op into a cluster at its nearer end, with the arithmetic that must go along.
    Move {
        op: OpId,
        cluster: usize,
    },
    /// Moves an op past the memory op, dot, barrier or priority change next to it.
    Shift {
        op: OpId,
        up: bool,
    },
    /// Cuts the dot into so many slices, and lays the loop out afresh around them.
    Slices(usize),
    AddBarrier {
        after: OpId,
        fenced: bool,
    },
    /// Removes a barrier, a fence, a priority change or a scheduling hint.
    Remove(OpId),
    /// Adds or removes the fence of the barrier that ends a cluster.
    Fence {
        cluster: usize,
        fenced: bool,
    },
    /// Runs a cluster at this priority, and drops to 0 at its end.
    Priority {
        cluster: usize,
        priority: usize,
    },
    /// Whether the second warp group runs one barrier behind the first.
    Offset(bool),
}

/// Why an edit cannot be made, in the user's words.
pub type Refusal = String;

pub struct Edited {
    pub plan: LoopPlan,
    /// The schedule as the plan gives it, in which the ops that were there before the edit have kept their ids.
    pub module: Module,
}

/// Edits a loop of `module`, which is what the pingpong step made of `input`.
pub fn apply(input: &Module, module: &Module, loop_op: OpId, edit: Edit, options: &Options) -> Result<Edited, Refusal> {
    if !plan::plannable_loops(module).contains(&loop_op) {
        return Err(Plan::NOT_PLANNABLE.into());
    }
    let found = clusters::of_loop(module, loop_op).ok_or("there is no loop to edit")?;
    let mut edited = module.clone();
    match edit {
        Edit::Slices(slices) => {
            let plan = pingpong::plan_with_slices(input, loop_op, options, slices)?;
            let module = plan::apply(input, module, loop_op, &plan, Caution::Full).map_err(|it| it.to_string())?;
            return Ok(Edited { plan, module });
        }
        Edit::Move { op, cluster } => {
            movement::into_cluster(&mut edited, loop_op, in_body(&found, op)?, cluster_at(&found, cluster)?)?;
        }
        Edit::Shift { op, up } => movement::shift(&mut edited, loop_op, in_body(&found, op)?, up)?,
        Edit::AddBarrier { after, fenced } => {
            let mut builder = edited.builder(Place::After(in_body(&found, after)?), loop_op);
            barrier(fenced).build(&mut builder);
            SyncOp::PIN.build(&mut builder);
        }
        Edit::Remove(op) => {
            if !plan::is_schedules_op(module, in_body(&found, op)?, input) {
                return Err(format!("{} is part of the computation, and cannot be removed", describe(module, op)));
            }
            edited.erase(op);
        }
        Edit::Fence { cluster, fenced } => set_fence(&mut edited, input, cluster_at(&found, cluster)?, fenced)?,
        Edit::Priority { cluster, priority } => {
            set_priority(&mut edited, loop_op, cluster_at(&found, cluster)?, priority)?;
        }
        Edit::Offset(wanted) => set_offset(&mut edited, &found, wanted)?,
    }
    let plan = LoopPlan::read(input, &edited, loop_op).ok_or(Plan::NOT_PLANNABLE)?;
    Ok(Edited { plan, module: edited })
}

fn in_body(found: &LoopClusters, op: OpId) -> Result<OpId, Refusal> {
    match found.cluster_of(op) {
        Some(_) => Ok(op),
        None => Err("only an op directly in the loop's body can be edited".into()),
    }
}

fn cluster_at(found: &LoopClusters, index: usize) -> Result<&Cluster, Refusal> {
    found.clusters.get(index).ok_or("the loop has no such cluster".into())
}

fn barrier(fenced: bool) -> SyncOp {
    if fenced { SyncOp::FENCED_BARRIER } else { SyncOp::BareBarrier }
}

fn set_fence(module: &mut Module, input: &Module, cluster: &Cluster, wanted: bool) -> Result<(), Refusal> {
    let (end, fenced) = match cluster.end {
        Boundary::Barrier { op, fenced } => (op, fenced),
        Boundary::AfterWait(_) => return Err("the barrier after a wait is inserted later, and is always fenced".into()),
        Boundary::Open => return Err(format!("no barrier ends {}", cluster.name())),
    };
    if fenced == wanted {
        return Err(format!("that barrier already has {} fence", if fenced { "a" } else { "no" }));
    }
    if !plan::is_schedules_op(module, end, input) {
        return Err("that barrier is in the kernel's source, so it keeps its fence".into());
    }
    module[end].kind = barrier(wanted).kind();
    // A separate fence or wait for LDS did what the barrier's own fence now does, or what is no longer wanted.
    for &op in &cluster.ops {
        if matches!(module[op].kind, OpKind::Fence { .. } | OpKind::CounterWait { .. })
            && plan::is_schedules_op(module, op, input)
        {
            module.erase(op);
        }
    }
    Ok(())
}

fn set_priority(module: &mut Module, loop_op: OpId, cluster: &Cluster, priority: usize) -> Result<(), Refusal> {
    if priority > HIGHEST_PRIORITY {
        return Err(format!("priorities go from 0 to {HIGHEST_PRIORITY}"));
    }
    let mut work = cluster.ops.clone();
    work.retain(|&op| Activity::of(module, op).is_work());
    let (Some(&first), Some(&last)) = (work.first(), work.last()) else {
        return Err("that cluster has no dot or memory op".into());
    };
    for &op in &cluster.ops {
        if Activity::of(module, op) == Activity::Priority {
            module.erase(op);
        }
    }
    // Even 0 needs setting where an earlier cluster leaves its own priority standing.
    if priority > 0 || priority_at(module, loop_op, first) != Some(0) {
        SyncOp::Priority(priority).build(&mut module.builder(Place::Before(first), loop_op));
    }
    if priority > 0 {
        SyncOp::LOW.build(&mut module.builder(Place::After(last), loop_op));
    }
    Ok(())
}

/// The priority of the cluster that holds an op.
fn priority_at(module: &Module, loop_op: OpId, op: OpId) -> Option<usize> {
    let found = clusters::of_loop(module, loop_op)?;
    Some(found.clusters[found.cluster_of(op)?].priority)
}

fn set_offset(module: &mut Module, found: &LoopClusters, wanted: bool) -> Result<(), Refusal> {
    if wanted == found.offset.is_some() {
        return Err(format!("the warp groups are {} offset", if wanted { "already" } else { "not" }));
    }
    if !wanted {
        offset::remove(module, found.op);
    } else if offset::has_two_groups(module) {
        offset::add(module, found.op);
    } else {
        let start = clusters::GROUP_THREADS;
        return Err(format!("the second warp group starts at thread {start}, and this kernel has no more"));
    }
    Ok(())
}

impl Edit {
    /// What the edit does, in terms of the module that it is applied to.
    pub fn describe(self, module: &Module, loop_op: OpId) -> String {
        let clusters = clusters::of_loop(module, loop_op).map_or(Vec::new(), |found| found.clusters);
        let name = |index: usize| clusters.get(index).map_or(String::new(), |cluster| cluster.name());
        match self {
            Edit::Move { op, cluster } => format!("move {} to {}", describe(module, op), name(cluster)),
            Edit::Shift { op, up } => format!("move {} {}", describe(module, op), if up { "up" } else { "down" }),
            Edit::Slices(1) => "leave the dot whole".to_owned(),
            Edit::Slices(slices) => format!("cut the dot into {slices} slices"),
            Edit::AddBarrier { after, fenced } => {
                format!("add a {} barrier after {}", if fenced { "fenced" } else { "bare" }, describe(module, after))
            }
            Edit::Remove(op) => format!("remove {}", describe(module, op)),
            Edit::Fence { cluster, fenced } => {
                format!("{} the fence after {}", if fenced { "add" } else { "remove" }, name(cluster))
            }
            Edit::Priority { cluster, priority } => format!("run {} at priority {priority}", name(cluster)),
            Edit::Offset(true) => "offset the warp groups".to_owned(),
            Edit::Offset(false) => "run the warp groups together".to_owned(),
        }
    }
}
