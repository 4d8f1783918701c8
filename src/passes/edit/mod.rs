//! Hand scheduling. An edit is plain data, and applying one gives a new module, so undo is keeping the old one.
//!
//! An edit that would change what one warp computes is refused. Whether warps then race is for the checker to say.

mod movement;
#[cfg(test)]
mod tests;

use super::{Options, pingpong, waits};
use crate::analysis::clusters::{self, Activity, Boundary, LoopClusters, describe};

use crate::ir::{self, Module, OpId, OpKind, Place};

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

/// `s_setprio` takes two bits.
pub const HIGHEST_PRIORITY: usize = 3;

/// Edits a loop in a module that has been through pingpong, but has no LDS offsets or inserted barriers yet.
pub fn apply(module: &Module, loop_op: OpId, edit: Edit, options: &Options) -> Result<Module, Refusal> {
    let found = module
        .is_live(loop_op)
        .then(|| clusters::of_loop(module, loop_op))
        .flatten()
        .ok_or("there is no loop to edit")?;
    let own = |op: OpId| found.cluster_of(op).map(|_| op).ok_or("only an op directly in the loop's body can be edited");
    let cluster = |index: usize| found.clusters.get(index).ok_or("the loop has no such cluster");
    let mut edited = module.clone();
    match edit {
        Edit::Move { op, cluster: index } => movement::into_cluster(&mut edited, loop_op, own(op)?, cluster(index)?)?,
        Edit::Shift { op, up } => movement::shift(&mut edited, loop_op, own(op)?, up)?,
        Edit::Slices(slices) => edited = pingpong::reslice(module, loop_op, options, slices)?,
        Edit::AddBarrier { after, fenced } => {
            let mut builder = edited.builder(Place::After(own(after)?), loop_op);
            builder.effect(barrier(fenced), &[]);
            builder.effect(pingpong::PIN, &[]);
        }
        Edit::Remove(op) if Activity::of(module, own(op)?).is_scaffolding() => edited.erase(op),
        Edit::Remove(op) => {
            return Err(format!("{} is part of the computation, and cannot be removed", describe(module, op)));
        }
        Edit::Fence { cluster: index, fenced } => set_fence(&mut edited, cluster(index)?, fenced)?,
        Edit::Priority { cluster: index, priority } => set_priority(&mut edited, loop_op, cluster(index)?, priority)?,
        Edit::Offset(wanted) => set_offset(&mut edited, &found, wanted)?,
    }
    waits::count_groups(&mut edited);
    ir::verify(&edited).map_err(|error| error.to_string())?;
    Ok(edited)
}

fn barrier(fenced: bool) -> OpKind {
    if fenced { pingpong::FENCED_BARRIER } else { OpKind::SBarrier }
}

fn set_fence(module: &mut Module, cluster: &clusters::Cluster, wanted: bool) -> Result<(), Refusal> {
    match cluster.end {
        Boundary::Barrier { fenced, .. } if fenced == wanted => {
            Err(format!("that barrier already has {} fence", if fenced { "a" } else { "no" }))
        }
        Boundary::Barrier { op, .. } => {
            module[op].kind = barrier(wanted);
            let is_fence = |op: &&OpId| matches!(module[**op].kind, OpKind::Fence { .. } | OpKind::CounterWait { .. });
            let fences: Vec<OpId> = cluster.ops.iter().filter(is_fence).copied().collect();
            fences.into_iter().for_each(|fence| module.erase(fence));
            Ok(())
        }
        Boundary::AfterWait(_) => Err("the barrier after a wait is inserted later, and is always fenced".into()),
        Boundary::Open => Err(format!("no barrier ends {}", cluster.name())),
    }
}

fn set_priority(
    module: &mut Module,
    loop_op: OpId,
    cluster: &clusters::Cluster,
    priority: usize,
) -> Result<(), Refusal> {
    if priority > HIGHEST_PRIORITY {
        return Err(format!("priorities go from 0 to {HIGHEST_PRIORITY}"));
    }
    let doing = |wanted: fn(Activity) -> bool| {
        cluster.ops.iter().copied().filter(|&op| wanted(Activity::of(module, op))).collect::<Vec<_>>()
    };
    let (work, old) = (doing(Activity::is_work), doing(|activity| activity == Activity::Priority));
    let (&first, &last) = work.first().zip(work.last()).ok_or("that cluster has no dot or memory op")?;
    old.into_iter().for_each(|op| module.erase(op));
    // Even 0 needs setting where an earlier cluster leaves its own priority standing.
    let inherited =
        clusters::of_loop(module, loop_op).and_then(|now| Some(now.clusters[now.cluster_of(first)?].priority));
    if priority > 0 || inherited != Some(0) {
        module.builder(Place::Before(first), loop_op).effect(OpKind::SetPrio { priority }, &[]);
    }
    if priority > 0 {
        module.builder(Place::After(last), loop_op).effect(OpKind::SetPrio { priority: 0 }, &[]);
    }
    Ok(())
}

fn set_offset(module: &mut Module, found: &LoopClusters, wanted: bool) -> Result<(), Refusal> {
    match (found.offset.is_some(), wanted) {
        (true, false) => pingpong::remove_offset(module, found.op),
        (false, true) if pingpong::has_two_groups(module) => {
            pingpong::offset_groups(module, found.op);
        }
        (false, true) => {
            return Err(format!(
                "the second warp group starts at thread {}, and this kernel has no more",
                clusters::GROUP_THREADS
            ));
        }
        (offset, _) => {
            return Err(format!("the warp groups are {} offset", if offset { "already" } else { "not" }));
        }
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
