//! A loop as its clusters, barriers and priorities. They are read from the IR alone, so any loop has them.

mod activity;
mod name;
mod outline;
mod parts;
mod source;
mod stages;

use std::sync::Arc;

pub use activity::Activity;
pub use name::{OpName, describe, place};
pub use outline::outline;
use parts::Part;
pub use source::{TOTAL_WARPS, buffer_variable, is_gluon, source_place, source_position};
pub use stages::{
    MARKER, PRIORITY, STAGE, STAGE_END, is_marker_heeded, stage_end, stage_name, stage_of, stage_priority,
};

use crate::ir::{Module, OpId, OpKind};

/// The threads of the warp group that runs ahead.
pub const GROUP_THREADS: usize = 256;
/// On a scaled dot whose lowering waits for LDS and puts a barrier between the two halves of its matrix instructions.
pub const TWO_STEP: &str = "pingpong_2step";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopClusters {
    pub op: OpId,
    /// Never empty. Together they hold every op of the body but its `yield`, in order.
    pub clusters: Vec<Cluster>,
    pub offset: Option<Offset>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cluster {
    pub kind: ClusterKind,
    /// Counts the clusters of the same kind.
    pub number: usize,
    /// The label of the Gluon stage that it is, or is a part of.
    pub stage: Option<Arc<str>>,
    /// That label, with a number if other stages have it too.
    stage_name: Option<String>,
    pub ops: Vec<OpId>,
    /// The priority at its first dot; without a dot, the highest that a memory op has.
    pub priority: usize,
    pub end: Boundary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClusterKind {
    Memory,
    Dot,
    /// Both dots and LDS accesses or copies.
    Mixed,
    /// Neither.
    Other,
}

/// What ends a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Boundary {
    /// When `fenced`, each warp finishes its LDS accesses before it arrives.
    Barrier { op: OpId, fenced: bool },
    /// The fenced barrier that will follow this wait once barriers are inserted.
    AfterWait(OpId),
    /// The warps do not meet: a change of priority, or the end of the body.
    Open,
}

/// The pair of `cond_barrier`s that keeps the second warp group one barrier behind the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offset {
    pub hold: OpId,
    pub release: Option<OpId>,
}

impl LoopClusters {
    /// The index of the cluster that holds an op of the body.
    pub fn cluster_of(&self, op: OpId) -> Option<usize> {
        self.clusters.iter().position(|cluster| cluster.ops.contains(&op))
    }

    /// Whether anything sets the loop's warps against each other.
    pub fn is_pingponged(&self) -> bool {
        self.offset.is_some() || self.clusters.iter().any(|cluster| cluster.priority > 0)
    }
}

impl Cluster {
    /// Its stage's name, or else such as "mem 0" or "dot 1".
    pub fn name(&self) -> String {
        if let Some(name) = &self.stage_name {
            return name.clone();
        }
        let kind = match self.kind {
            ClusterKind::Memory => "mem",
            ClusterKind::Dot => "dot",
            ClusterKind::Mixed => "mixed",
            ClusterKind::Other => "other",
        };
        format!("{kind} {}", self.number)
    }
}

/// `None` for an op that is no `scf.for`.
pub fn of_loop(module: &Module, op: OpId) -> Option<LoopClusters> {
    let (_, body) = module[module.for_loop(op)?.body].ops().split_last()?;
    let offset = offset_of(module, op);
    let parts = stages::cut(module, body).unwrap_or_else(|| parts::cut(module, body, offset.is_none()));
    // Each iteration starts at the priority that the one before it set last.
    let mut current = body.iter().rev().find_map(|&op| priority_set_by(module, op)).unwrap_or(0);
    let has_stages = stages::has_any(module, op);
    let mut clusters: Vec<Cluster> = Vec::new();
    for Part { ops, end } in parts {
        let kind = kind_of(module, &ops);
        let number = clusters.iter().filter(|cluster| cluster.kind == kind).count();
        let end_of_stage = if has_stages { ops.iter().find_map(|&op| stage_end(module, op)) } else { None };
        // A stage's marker or region has its priority. Once those are gone, the boundary before it sets that.
        let declared = end_of_stage.map(|end| stage_priority(module, end).unwrap_or(current));
        let priority = declared.unwrap_or(priority_of(module, &ops, &mut current));
        let stage = end_of_stage.and_then(|op| stage_of(module, op)).map(Arc::from);
        let stage_name = end_of_stage.and_then(|op| stage_name(module, op));
        clusters.push(Cluster { kind, number, stage, stage_name, ops, priority, end });
    }
    Some(LoopClusters { op, clusters, offset })
}

pub fn offset_of(module: &Module, for_op: OpId) -> Option<Offset> {
    let (before, after) = module[module.block_of(for_op)].ops().split_at(module.position(for_op));
    let is_cond_barrier = |op: &OpId| module[*op].kind == OpKind::CondBarrier;
    // They come in pairs, so an odd number before the loop means that one group is still held back.
    if before.iter().copied().filter(is_cond_barrier).count() % 2 == 0 {
        return None;
    }
    let hold = before.iter().copied().rfind(is_cond_barrier)?;
    let release = after.iter().copied().find(is_cond_barrier);
    Some(Offset { hold, release })
}

/// Whether the op waits for copies, and no barrier or further wait follows before anything touches memory.
pub fn needs_barrier_after(module: &Module, op: OpId) -> bool {
    if !is_copy_wait(&module[op].kind) {
        return false;
    }
    for &next in &module[module.block_of(op)].ops()[module.position(op) + 1..] {
        let kind = &module[next].kind;
        if is_copy_wait(kind) || matches!(kind, OpKind::Barrier { fenced } if fenced.covers_lds()) {
            return false;
        }
        // A region or a layout conversion may use LDS, though it has no effect that shows.
        if !module[next].regions.is_empty() || *kind == OpKind::ConvertLayout || !module.effects(next).is_pure() {
            return true;
        }
    }
    true
}

fn is_copy_wait(kind: &OpKind) -> bool {
    matches!(kind, OpKind::AsyncWait { .. } | OpKind::InstructionWait { .. } | OpKind::TmaStoreWait { .. })
}

fn kind_of(module: &Module, ops: &[OpId]) -> ClusterKind {
    let has = |wanted: &[Activity]| ops.iter().any(|&op| wanted.contains(&Activity::of(module, op)));
    let uses_lds = has(&[Activity::LdsLoad, Activity::LdsStore, Activity::Copy]);
    match has(&[Activity::Dot]) {
        true if uses_lds => ClusterKind::Mixed,
        true => ClusterKind::Dot,
        false if uses_lds || has(&[Activity::GlobalLoad, Activity::GlobalStore]) => ClusterKind::Memory,
        false => ClusterKind::Other,
    }
}

fn priority_set_by(module: &Module, op: OpId) -> Option<usize> {
    match module[op].kind {
        OpKind::SetPrio { priority } => Some(priority),
        _ => None,
    }
}

/// Follows `current` through a cluster, and gives the priority that stands for it.
fn priority_of(module: &Module, ops: &[OpId], current: &mut usize) -> usize {
    let mut at_dot = None;
    let mut highest = 0;
    for &op in ops {
        *current = priority_set_by(module, op).unwrap_or(*current);
        match Activity::of(module, op) {
            Activity::Dot => at_dot = at_dot.or(Some(*current)),
            activity if activity.is_work() => highest = highest.max(*current),
            _ => {}
        }
    }
    at_dot.unwrap_or(highest)
}
