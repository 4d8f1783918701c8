//! Holds the second warp group one barrier behind the first for as long as a loop runs.

use super::cursor::FENCED_BARRIER;
use super::facts::LoopFacts;
use crate::analysis::clusters::{GROUP_THREADS, describe, offset_of};
use crate::analysis::lds::scratch;
use crate::ir::{BinaryOp, IntPredicate, Module, OpId, OpKind, Role, Type};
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
    let module = facts.module;
    let is_flag = |&op: &OpId| module[op].kind.releases() && !module.ty(module[op].result()).is_tensor();
    if let Some(atomic) = module.walk_inside(facts.for_loop.op).into_iter().find(is_flag) {
        let atomic = describe(module, atomic);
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
    let is_written_twice = |&op: &OpId| {
        let passes = module[op].kind == OpKind::LocalAlloc || scratch(module, op).is_some();
        let source = module[op].find(Role::Source).filter(|_| passes).and_then(|source| module.ty(source).registers());
        source.is_some_and(|layout| layout.free_bits().warp >= group)
    };
    let op = module.walk_inside(loop_op).into_iter().find(is_written_twice)?;
    let race = format!("one warp group writes the LDS of {} again while the other reads it", describe(module, op));
    Some(
        Decision::new(DecisionId::SharedWrites, op)
            .warning(format!("the schedule has a race: {race}, though with the same values")),
    )
}

pub fn has_two_groups(module: &Module) -> bool {
    module.num_warps().zip(module.warp_size()).is_some_and(|(warps, lanes)| warps * lanes > GROUP_THREADS)
}

/// Returns the `cond_barrier` before the loop.
pub fn offset_groups(module: &mut Module, loop_op: OpId) -> OpId {
    let mut builder = module.before(loop_op);
    builder.effect(FENCED_BARRIER, &[]);
    let thread = builder.value(OpKind::ThreadId, &[], Type::I32);
    let (zero, size) = (builder.int(0, Type::I32), builder.int(GROUP_THREADS as i64, Type::I32));
    let group = builder.binary(BinaryOp::DivSI, thread, size);
    let [leads, follows] =
        [IntPredicate::Eq, IntPredicate::Ne].map(|predicate| builder.compare(predicate, group, zero));
    let hold = builder.effect(OpKind::CondBarrier, &[follows]);
    module.after(loop_op).effect(OpKind::CondBarrier, &[leads]);
    hold
}

/// Removes both `cond_barrier`s, the barrier before them, and the arithmetic that only they needed.
pub fn remove_offset(module: &mut Module, loop_op: OpId) {
    let Some(offset) = offset_of(module, loop_op) else {
        return;
    };
    let before = module[module.block_of(loop_op)].ops()[..module.position(offset.hold)].iter().copied();
    let barrier = before.rev().find(|&op| !module.effects(op).is_pure());
    let barrier = barrier.filter(|&op| matches!(module[op].kind, OpKind::Barrier { .. }));
    let mut unneeded: Vec<OpId> = [Some(offset.hold), offset.release, barrier].into_iter().flatten().collect();
    while let Some(op) = unneeded.pop() {
        module.erase(op);
        let operands = module[op].operands.iter().filter(|&&operand| module.users(operand).is_empty());
        let producers = operands.filter_map(|&operand| module.defining_op(operand));
        unneeded.extend(producers.filter(|&op| module[op].results.len() == 1 && module.effects(op).is_pure()));
    }
}
