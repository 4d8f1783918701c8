//! What each step of a schedule tells the user, read from the module that it made.

use crate::analysis::clusters::{self, Activity, GROUP_THREADS};
use crate::ir::{Module, OpId};
use crate::passes::plan::SyncOp;
use crate::passes::plan::offset::has_two_groups;
use crate::passes::{Decision, DecisionId};
use crate::text::counted;

/// One op of each kind that a schedule adds, its name and its purpose.
const SYNC_OPS: [(SyncOp, &str, &str); 4] = [
    (SyncOp::FENCED_BARRIER, "fenced barrier", "lets a warp pass once all have finished their LDS accesses"),
    (SyncOp::BareBarrier, "bare barrier", "only makes the warps meet: LDS accesses may still be in flight"),
    (SyncOp::HIGH, "priority change", "decides which warp of a SIMD issues first when both are ready"),
    (SyncOp::PIN, "scheduling barrier", "keeps LLVM from moving instructions across it, and costs nothing"),
];

pub fn slices(module: &Module, loop_op: OpId, slices: usize) -> Decision {
    let dot = module.walk_inside(loop_op).into_iter().find(|&op| module[op].kind.is_dot());
    let width = dot.map_or(0, |dot| module.ty(module[dot].rhs()).shape()[0]);
    let mut decision = Decision::new(DecisionId::Slices, dot);
    decision
        .note(format!("each slice loads 1/{slices} of A and of B from LDS, and adds to the sum of the slice before"));
    decision.applied(format!("{slices} slices of K = {width}"))
}

pub fn clusters(module: &Module, loop_op: OpId) -> Decision {
    let clusters = clusters::of_loop(module, loop_op).map_or(Vec::new(), |found| found.clusters);
    let work = |ops: &[OpId]| ops.iter().copied().filter(|&op| Activity::of(module, op).is_work()).collect::<Vec<_>>();
    let mut decision =
        Decision::new(DecisionId::Clusters, clusters.iter().find_map(|cluster| work(&cluster.ops).first().copied()));
    for cluster in &clusters {
        let members = work(&cluster.ops).into_iter().map(|op| clusters::OpName::of(module, op).phrase);
        decision.note(format!("{}: {}", cluster.name(), itertools::join(members, ", ")));
    }
    decision.applied(itertools::join(clusters.iter().map(|cluster| cluster.name()), ", "))
}

pub fn sync_ops(module: &Module, loop_op: OpId) -> Decision {
    let ops = module.walk_inside(loop_op);
    let mut decision = Decision::new(
        DecisionId::Barriers,
        ops.iter().copied().find(|&op| Activity::of(module, op).is_schedule_control()),
    );
    decision.note(clusters::outline(module, loop_op));
    let mut counts = Vec::new();
    for (sync, noun, meaning) in SYNC_OPS {
        let kind = sync.kind();
        let found = ops.iter().filter(|&&op| module[op].kind.name() == kind.name()).count();
        if found > 0 {
            counts.push(counted(found, noun));
            decision.note(format!("a {noun} {meaning}"));
        }
    }
    decision.applied(counts.join(", "))
}

pub fn offset(module: &Module, loop_op: OpId) -> Decision {
    let hold = clusters::offset_of(module, loop_op).map(|offset| offset.hold);
    let mut decision = Decision::new(DecisionId::Offset, hold);
    let warps = module.num_warps().unwrap_or(0);
    let group = GROUP_THREADS / module.warp_size().unwrap_or(64).max(1);
    if !has_two_groups(module) {
        decision.note(format!("the second group starts at thread {GROUP_THREADS}, and {warps} warps do not reach it"));
        return decision.applied("one warp group, so no offset");
    }
    decision
        .note("barriers pair up by count, so after one extra barrier the second group is always one cluster behind");
    decision.note("after the loop the first group takes the extra barrier, and the two run together again");
    decision.applied(format!("warps {group}-{} follow warps 0-{}", warps - 1, group.saturating_sub(1)))
}
