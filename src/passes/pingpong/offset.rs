//! What can go wrong when the second warp group runs one barrier behind the first.

use super::facts::LoopFacts;
use crate::analysis::clusters::{GROUP_THREADS, describe};
use crate::analysis::lds::scratch;
use crate::ir::{Module, OpId, OpKind, Role};
use crate::passes::plan::offset::releasing_atomic;
use crate::passes::{Criterion, Decision, DecisionId};

/// An op that passes values through LDS counts on its own barrier to bring all warps to the same point.
pub fn check(facts: &LoopFacts, decision: &mut Decision) {
    for &op in &facts.exchanges {
        let op = describe(facts.module, op);
        decision.fail_check_unlike_triton(
            Criterion::NoGroupExchange,
            format!(
                "{op} passes values between the warp groups, which would be a barrier apart (Triton does not test this)"
            ),
            format!("{op} reads what the other warp group has not yet written"),
        );
    }
    if let Some(atomic) = releasing_atomic(facts.module, facts.for_loop.op) {
        let atomic = describe(facts.module, atomic);
        decision.fail_check_unlike_triton(
            Criterion::NoGroupRelease,
            format!("{atomic} releases the work of both warp groups, which would be a barrier apart"),
            format!("{atomic} can release before the second warp group has done its part"),
        );
    }
}

/// Values may pass through LDS within a group. Where both groups hold the same ones, they write the same bytes.
pub fn shared_writes(module: &Module, loop_op: OpId) -> Option<Decision> {
    let group = GROUP_THREADS / module.warp_size()?.max(1);
    for op in module.walk_inside(loop_op) {
        if (module[op].kind == OpKind::LocalAlloc || scratch(module, op).is_some())
            && let Some(source) = module[op].find(Role::Source)
            && let Some(layout) = module.ty(source).registers()
            && layout.free_bits().warp >= group
        {
            let race =
                format!("one warp group writes the LDS of {} again while the other reads it", describe(module, op));
            let warning = format!("the schedule has a race: {race}, though with the same values");
            return Some(Decision::new(DecisionId::SharedWrites, op).warning(warning));
        }
    }
    None
}
