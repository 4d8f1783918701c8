//! Holds the second warp group one barrier behind the first for as long as a loop runs.

use super::SyncOp;
use crate::analysis::clusters::{GROUP_THREADS, offset_of};
use crate::ir::{BinaryOp, IntPredicate, Module, OpId, OpKind, Type};

pub fn has_two_groups(module: &Module) -> bool {
    module.num_warps().zip(module.warp_size()).is_some_and(|(warps, lanes)| warps * lanes > GROUP_THREADS)
}

/// An atomic in the loop by which the workgroup tells others that its work is done.
pub fn releasing_atomic(module: &Module, loop_op: OpId) -> Option<OpId> {
    let inside = module.walk_inside(loop_op);
    inside.into_iter().find(|&op| module[op].kind.releases() && !module.ty(module[op].result()).is_tensor())
}

/// The second group takes one more barrier before the loop, and the first takes one more after it.
pub fn add(module: &mut Module, loop_op: OpId) {
    let mut builder = module.before(loop_op);
    SyncOp::FENCED_BARRIER.build(&mut builder);
    let thread = builder.value(OpKind::ThreadId, &[], Type::I32);
    let zero = builder.int(0, Type::I32);
    let size = builder.int(GROUP_THREADS as i64, Type::I32);
    let group = builder.binary(BinaryOp::DivSI, thread, size);
    let leads = builder.compare(IntPredicate::Eq, group, zero);
    let follows = builder.compare(IntPredicate::Ne, group, zero);
    builder.effect(OpKind::CondBarrier, &[follows]);
    module.after(loop_op).effect(OpKind::CondBarrier, &[leads]);
}

/// The barrier at which all warps meet before the second group is held back.
pub(super) fn opening_barrier(module: &Module, loop_op: OpId) -> Option<OpId> {
    let hold = offset_of(module, loop_op)?.hold;
    let before = &module[module.block_of(loop_op)].ops()[..module.position(hold)];
    let last_effect = before.iter().copied().rfind(|&op| !module.effects(op).is_pure())?;
    if matches!(module[last_effect].kind, OpKind::Barrier { .. }) { Some(last_effect) } else { None }
}

/// Removes both `cond_barrier`s, the barrier before them, and the arithmetic that only they needed.
pub fn remove(module: &mut Module, loop_op: OpId) {
    let Some(offset) = offset_of(module, loop_op) else {
        return;
    };
    let mut unneeded = vec![offset.hold];
    unneeded.extend(offset.release);
    unneeded.extend(opening_barrier(module, loop_op));
    while let Some(op) = unneeded.pop() {
        module.erase(op);
        for operand in module[op].operands.clone() {
            if let Some(producer) = module.defining_op(operand)
                && module[producer].results.len() == 1
                && module.effects(producer).is_pure()
                && module.users(operand).is_empty()
            {
                unneeded.push(producer);
            }
        }
    }
}
