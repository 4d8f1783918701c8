//! Barriers around ordered atomics.
//!
//! An atomic's order is a promise about the whole program, that is the workgroup, but its fences cover one warp. So
//! all warps must have finished their accesses before one of them releases, and none may go on before it has acquired.

use crate::analysis::clusters::describe;
use crate::ir::{Fenced, Module, OpId, OpKind};
use crate::passes::rules::Rules;
use crate::passes::{Context, Criterion, Decision, DecisionId};

const BARRIER: OpKind = OpKind::Barrier { fenced: Fenced::All };

/// Returns how many barriers it added.
pub fn surround(module: &mut Module, cx: &mut Context) -> usize {
    if module.num_warps() == Some(1) {
        return 0;
    }
    let mut added = 0;
    for atomic in module.walk() {
        if module[atomic].kind.releases() && !is_barrier(module, atomic, -1) {
            warn_of_early_release(module, cx, atomic);
            let barrier = module.before(atomic).effect(BARRIER, &[]);
            let mut decision = Decision::new(DecisionId::Barrier, barrier);
            decision.check(
                Criterion::ReleaseCoversAllWarps,
                true,
                "a release publishes what every warp did before it, and its fence covers one warp",
            );
            cx.decide(decision.applied(format!("barrier before {}", describe(module, atomic))));
            added += 1;
        }
        if module[atomic].kind.acquires() && !is_barrier(module, atomic, 1) {
            let barrier = module.after(atomic).effect(BARRIER, &[]);
            let mut decision = Decision::new(DecisionId::Barrier, barrier);
            decision.check(
                Criterion::AcquireCoversAllWarps,
                true,
                "every warp may rely on an acquire, though another warp performs it",
            );
            cx.decide(decision.applied(format!("barrier after {}", describe(module, atomic))));
            added += 1;
        }
    }
    added
}

/// Whether a full barrier stands at this distance from the op, in its block.
fn is_barrier(module: &Module, op: OpId, distance: isize) -> bool {
    let ops = module[module.block_of(op)].ops();
    let neighbour = module.position(op).checked_add_signed(distance).and_then(|position| ops.get(position));
    neighbour.is_some_and(|&neighbour| module[neighbour].kind == BARRIER)
}

/// Atomics are `acq_rel` unless the kernel says otherwise, and those on a tensor mostly just sum. So only a scalar one
/// is taken for a flag or a lock. A scalar acquire needs no warning, since Triton passes its result through a barrier.
fn warn_of_early_release(module: &Module, cx: &mut Context, atomic: OpId) {
    let version = cx.options.rules;
    if Rules::of(version).barriers_around_atomics || module.ty(module[atomic].result()).is_tensor() {
        return;
    }
    let Some(write) = unfinished_write(module, atomic) else { return };
    let (atomic_name, write) = (describe(module, atomic), describe(module, write));
    cx.decide(Decision::new(DecisionId::UnsafeInTriton, atomic).safer_than_triton(
        format!(
            "Triton {version} puts no barrier before {atomic_name}, so another workgroup can see it \
             before all warps have done {write}"
        ),
        "a barrier is added",
    ));
}

/// The last write to global memory before `op`, unless a barrier follows that write.
fn unfinished_write(module: &Module, op: OpId) -> Option<OpId> {
    for inner in std::iter::once(op).chain(module.ancestors(op)) {
        if matches!(module[inner].kind, OpKind::Func { .. }) {
            break;
        }
        for &earlier in module[module.block_of(inner)].ops()[..module.position(inner)].iter().rev() {
            if matches!(module[earlier].kind, OpKind::Barrier { .. }) {
                return None;
            }
            let mut ops = module.walk_inside(earlier).into_iter().chain([earlier]);
            if let Some(write) = ops.rfind(|&op| writes_a_tensor(module, op)) {
                return Some(write);
            }
        }
    }
    None
}

/// One thread does all scalar writes, so those are in order without a barrier.
fn writes_a_tensor(module: &Module, op: OpId) -> bool {
    module[op].regions.is_empty()
        && module.effects(op).writes_global
        && module[op].operands.iter().any(|&operand| module.ty(operand).is_tensor())
}
