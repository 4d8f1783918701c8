//! Simplifying loops and branches whose course is known.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::fold::made_by;
use crate::ir::{BinaryOp, BlockId, ForLoop, Module, OpId, OpKind, Place, Value, flow};

/// Returns whether anything changed. Slots that it leaves unused go with the dead code.
pub(super) fn simplify(module: &mut Module, op: OpId) -> bool {
    match module.for_loop(op) {
        Some(for_loop) => {
            unroll_short(module, &for_loop, constant_span(module, &for_loop)) || forward_carried(module, &for_loop)
        }
        None if module[op].kind == OpKind::If => take_known_branch(module, op) || forward_yielded(module, op),
        None => false,
    }
}

/// Replaces `op` by the ops of one of its blocks.
fn inline(module: &mut Module, op: OpId, block: BlockId, arguments: &[Value]) {
    for (argument, &value) in module[block].arguments.clone().into_iter().zip(arguments) {
        module.replace_uses(argument, value);
    }
    let ops = module[block].ops().to_vec();
    let Some((&end, body)) = ops.split_last() else {
        return;
    };
    for &inner in body {
        module.move_op(inner, Place::Before(op));
    }
    module.replace_op(op, &module[end].operands.clone());
}

fn constant_span(module: &Module, for_loop: &ForLoop) -> Option<i64> {
    if for_loop.lower == for_loop.upper {
        return Some(0);
    }
    module.constant_int(for_loop.upper)?.checked_sub(module.constant_int(for_loop.lower)?)
}

/// Unrolls the short loops whose upper bound is their lower one plus a constant, taking it that the sum does not overflow.
pub fn unroll_relative(module: &mut Module) {
    for op in module.walk().into_iter().rev() {
        let Some(for_loop) = module.for_loop(op) else { continue };
        let span = match made_by(module, for_loop.upper, &OpKind::Binary(BinaryOp::AddI)) {
            Some(&[base, span]) if base == for_loop.lower => module.constant_int(span),
            _ => None,
        };
        unroll_short(module, &for_loop, span);
    }
}

/// A loop that runs once or never is no loop. `span` is from its lower bound to its upper one, if that is known.
fn unroll_short(module: &mut Module, for_loop: &ForLoop, span: Option<i64>) -> bool {
    let step = module.constant_int(for_loop.step);
    match span {
        Some(..=0) => module.replace_op(for_loop.op, &for_loop.initial),
        Some(span) if step.is_some_and(|step| step >= span) => {
            inline(module, for_loop.op, for_loop.body, &[&[for_loop.lower], &for_loop.initial[..]].concat())
        }
        _ => return false,
    }
    true
}

/// Bypasses each carried value that never changes, or that always equals an earlier one.
fn forward_carried(module: &mut Module, for_loop: &ForLoop) -> bool {
    let mut first_with = FxHashMap::default();
    for slot in 0..for_loop.initial.len() {
        let initial = for_loop.initial[slot];
        let yielded = for_loop.yielded[slot];
        let first = *first_with.entry((initial, yielded)).or_insert(slot);
        let (carried, result) = if yielded == initial || yielded == for_loop.carried[slot] {
            (initial, initial)
        } else if first != slot {
            (for_loop.carried[first], for_loop.results[first])
        } else {
            continue;
        };
        module.replace_uses(for_loop.carried[slot], carried);
        module.replace_uses(for_loop.results[slot], result);
        module.remove_carried(for_loop, slot);
        return true;
    }
    false
}

fn take_known_branch(module: &mut Module, op: OpId) -> bool {
    let Some(condition) = module.constant_int(module[op].condition()) else {
        return false;
    };
    match module[op].entry(usize::from(condition == 0)) {
        Some(block) => inline(module, op, block, &[]),
        None => module.erase(op),
    }
    true
}

/// A result that neither branch computes is a choice between two values from outside.
fn forward_yielded(module: &mut Module, op: OpId) -> bool {
    let mut changed = false;
    for slot in flow::slots(module, op).iter().rev() {
        let Some((then, otherwise)) = slot.incoming(module).collect_tuple() else {
            continue;
        };
        if module.is_defined_inside(then, op) || module.is_defined_inside(otherwise, op) {
            continue;
        }
        // A select takes numbers and pointers, but no buffers or tokens.
        let ty = module.ty(then);
        let can_select = ty.element().is_some() && ty.as_memdesc().is_none();
        if !can_select && then != otherwise {
            continue;
        }
        let condition = module[op].condition();
        let chosen = module.before(op).select(condition, then, otherwise);
        module.replace_uses(slot.values[0], chosen);
        slot.remove(module);
        changed = true;
    }
    changed
}
