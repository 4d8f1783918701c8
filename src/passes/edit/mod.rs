//! Hand scheduling. An edit is a small change to the schedule on show, and its result is the loop's new plan.
//!
//! An edit that would change what one warp computes is refused. Whether warps then race is for the checker to say.

mod ahead;
mod buffer;
mod movement;
mod slices;
mod spread;
mod stages;
#[cfg(test)]
mod tests;

pub use buffer::{Choice, notes as buffer_notes};
pub use spread::is_spread;

use super::plan::{self, Axis, Body, Caution, HIGHEST_PRIORITY, LoopPlan, Plan, SyncOp, offset};
use super::{Options, Planning};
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
    /// Moves a load, a copy, a read or a wait to the end of the iteration before its own, or back to the start of that.
    Ahead {
        op: OpId,
        wanted: bool,
    },
    /// Moves an op past the memory op, dot, barrier or priority change next to it.
    Shift {
        op: OpId,
        up: bool,
    },
    /// Doubles or halves the slices of a dot along an axis. `dot` may be any of its slices.
    ///
    /// A GEMM loop that is cut along K alone is laid out afresh. Elsewhere the slices stand where those before stood.
    Slices {
        dot: OpId,
        axis: Axis,
        more: bool,
    },
    /// Lets a wait between Gluon's stages leave so many groups of copies in flight.
    Pending {
        wait: OpId,
        groups: usize,
    },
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
    /// Whether hints spread the other instructions among each dot's.
    Spread(bool),
    /// Gives the buffer of a read another layout.
    Layout {
        read: OpId,
        choice: Choice,
    },
    /// Adds a buffer to the ring of a read, or takes one back.
    Buffers {
        read: OpId,
        more: bool,
    },
    /// Cuts the vector work around a sliced dot along with it, or makes that whole again.
    SliceMath(OpId),
}

/// Why an edit cannot be made, in the user's words.
pub type Refusal = String;

pub struct Edited {
    pub plan: LoopPlan,
    /// The schedule as the plan gives it, in which the ops that were there before the edit have kept their ids.
    pub module: Module,
    /// What was done. For Gluon's stages, that is the change to make in the source.
    pub note: String,
    /// Whether the loop was laid out afresh, so that nothing remains of earlier edits.
    pub is_afresh: bool,
}

impl Edited {
    /// The result of an edit that was made to the plan.
    fn of_plan(planning: &Planning, loop_op: OpId, plan: LoopPlan, note: String) -> Result<Edited, Refusal> {
        let applied = plan::apply(&planning.input, &planning.result, loop_op, &plan, Caution::Full);
        Ok(Edited { module: applied.map_err(|misfit| misfit.to_string())?, plan, note, is_afresh: false })
    }
}

/// Edits a loop of the planning's result. The edit's ops and clusters are those of `shown`: that result, or what
/// Triton's passes make of its stages.
pub fn apply(
    planning: &Planning,
    shown: &Module,
    loop_op: OpId,
    edit: Edit,
    options: &Options,
) -> Result<Edited, Refusal> {
    let (input, module) = (&*planning.input, &*planning.result);
    if !plan::plannable_loops(module).contains(&loop_op) {
        return Err(Plan::NOT_PLANNABLE.into());
    }
    let found = clusters::of_loop(shown, loop_op).ok_or("there is no loop to edit")?;
    let mut edited = module.clone();
    // Converting stages changes nothing in a loop that has none.
    let has_stages = planning.is_staged && found.clusters.iter().any(|cluster| cluster.stage.is_some());
    let name = |op: OpId| name_in_plan(planning, loop_op, op).unwrap_or_else(|| describe(module, op));
    let note = match edit {
        _ if has_stages => stages::change(&mut edited, shown, &found, edit)?,
        Edit::Slices { dot, axis, more } => return slices::change(planning, loop_op, dot, axis, more, options),
        Edit::Ahead { op, wanted } => return ahead::change(planning, loop_op, op, wanted),
        Edit::SliceMath(dot) => return slices::toggle_math(planning, loop_op, dot),
        Edit::Layout { read, choice } => return buffer::change_layout(planning, loop_op, read, choice, options),
        Edit::Buffers { read, more } => return buffer::change_slots(planning, loop_op, read, more),
        Edit::Spread(wanted) => {
            spread::set(&mut edited, input, loop_op, wanted)?;
            if wanted { "spread the other work among the matrix instructions" } else { "stop spreading the work" }
                .into()
        }
        Edit::Pending { .. } => return Err("only a wait between Gluon's stages has a count of its own".into()),
        Edit::Move { op, cluster } => {
            let cluster = cluster_at(&found, cluster)?;
            movement::into_cluster(&mut edited, loop_op, in_body(&found, op)?, cluster)?;
            format!("move {} to {}", name(op), cluster.name())
        }
        Edit::Shift { op, up } => {
            movement::shift(&mut edited, loop_op, in_body(&found, op)?, up)?;
            format!("move {} {}", name(op), if up { "up" } else { "down" })
        }
        Edit::AddBarrier { after, fenced } => {
            let mut builder = edited.builder(Place::After(in_body(&found, after)?), loop_op);
            barrier(fenced).build(&mut builder);
            SyncOp::PIN.build(&mut builder);
            format!("add a {} barrier after {}", if fenced { "fenced" } else { "bare" }, name(after))
        }
        Edit::Remove(op) => {
            if !plan::is_schedules_op(module, in_body(&found, op)?, input) {
                return Err(format!("{} is part of the computation, and cannot be removed", describe(module, op)));
            }
            edited.erase(op);
            format!("remove {}", describe(module, op))
        }
        Edit::Fence { cluster, fenced } => {
            let cluster = cluster_at(&found, cluster)?;
            set_fence(&mut edited, input, cluster, fenced)?;
            format!("{} the fence after {}", if fenced { "add" } else { "remove" }, cluster.name())
        }
        Edit::Priority { cluster, priority } => {
            let cluster = cluster_at(&found, cluster)?;
            set_priority(&mut edited, loop_op, cluster, priority)?;
            format!("run {} at priority {priority}", cluster.name())
        }
        Edit::Offset(wanted) => {
            set_offset(&mut edited, &found, wanted)?;
            if wanted { "offset the warp groups" } else { "run the warp groups together" }.into()
        }
    };
    let plan = LoopPlan::read(input, &edited, loop_op).ok_or(Plan::NOT_PLANNABLE)?;
    Ok(Edited { plan, module: edited, note, is_afresh: false })
}

/// Unlike an op's shape, this tells the slices of a dot or a read apart.
fn name_in_plan(planning: &Planning, loop_op: OpId, op: OpId) -> Option<String> {
    let body = Body::new(&planning.result, &planning.result.for_loop(loop_op)?, &planning.input);
    body.contains(op).then(|| format!("`{}`", body[op].name))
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
