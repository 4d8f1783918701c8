//! Making an op harmless in an iteration that the loop does not have.

use crate::ir::{BinaryOp, Builder, Module, OpId, OpKind, Place, Role, Value};
use crate::passes::flatten::placeholder;

/// Makes `op` do nothing unless `condition` holds, and returns the values that now stand for its results.
/// They are unspecified when it does not hold, but for a dot's, which is then its accumulator.
pub fn guard(module: &mut Module, op: OpId, condition: Value) -> Vec<Value> {
    use OpKind::*;
    let results = module[op].results.clone();
    match module[op].kind {
        Load { .. } | Store { .. } | AtomicRmw { .. } => narrow_mask(module, op, condition),
        AsyncCopy { .. } => {
            narrow_mask(module, op, condition);
            if module[op].optional(Role::Other).is_none() {
                let pointers = module[op].address();
                let zeros = zero_filling(&mut module.before(op), pointers);
                module[op].set_optional(Role::Other, zeros);
            }
        }
        BufferLoad { .. } | BufferLoadToLocal { .. } | BufferStore { .. } | BufferAtomicRmw { .. } => {
            narrow_mask(module, op, condition)
        }
        BarrierExpect { .. } | TmaLoad { .. } => narrow_operand(module, op, Role::Pred, condition),
        WaitBarrier => module[op].set_optional(Role::Pred, Some(condition)),
        Assume => module.erase(op),
        // A branch costs no registers, where a select would keep two accumulators alive.
        Dot { .. } | DotScaled { .. } => {
            let accumulator = module[op].accumulator();
            return wrap(module, op, condition, &[accumulator]);
        }
        AtomicCas { .. } | BufferAtomicCas { .. } | DescriptorStore | For | While => {
            let mut builder = module.before(op);
            let unspecified: Vec<Value> = results.iter().map(|&result| placeholder(&mut builder, result)).collect();
            return wrap(module, op, condition, &unspecified);
        }
        If if needs_guard(module, op) => guard_branches(module, op, condition),
        _ => {}
    }
    results
}

/// The `other` with which a masked copy gives zeros, as the load that it stands for did. NVIDIA's needs none. AMD's would
/// keep what LDS held, and a warp could skip it, so that no wait could count on it.
pub fn zero_filling(builder: &mut Builder, pointers: Value) -> Option<Value> {
    if !builder.module.arch()?.is_amd() {
        return None;
    }
    let pointers = builder.ty(pointers);
    Some(builder.zero(pointers.with_element(pointers.pointee()?)))
}

fn needs_guard(module: &Module, op: OpId) -> bool {
    if module[op].kind.is_terminator() {
        return false;
    }
    // A loop on unspecified values may never end.
    if module[op].kind.is_loop() || module.walk_inside(op).into_iter().any(|inner| module[inner].kind.is_loop()) {
        return true;
    }
    let effects = module.effects(op);
    effects.reads_global || effects.writes_global || effects.pinned
}

/// A false condition leads into the `else` branch, so its ops need guards of their own.
fn guard_branches(module: &mut Module, branch: OpId, condition: Value) {
    narrow_operand(module, branch, Role::Condition, condition);
    let Some(otherwise) = module[branch].entry(1) else {
        return;
    };
    for op in module[otherwise].ops().to_vec() {
        if !needs_guard(module, op) {
            continue;
        }
        let results = module[op].results.clone();
        for (old, new) in results.into_iter().zip(guard(module, op, condition)) {
            // If the op is now inside a branch, that branch goes on yielding the op's own result.
            let wrapper = module.defining_op(new);
            module.replace_uses_where(old, new, |module, user| module.parent(user) != wrapper);
        }
    }
}

fn narrow_mask(module: &mut Module, op: OpId, condition: Value) {
    let like = module.ty(module[op].element_addresses()).clone();
    let mask = module[op].optional(Role::Mask);
    let mut builder = module.before(op);
    let all = builder.splat(condition, &like);
    let mask = match mask {
        Some(mask) => builder.binary(BinaryOp::AndI, all, mask),
        None => all,
    };
    module[op].set_optional(Role::Mask, Some(mask));
}

fn narrow_operand(module: &mut Module, op: OpId, role: Role, condition: Value) {
    let old = module[op].operand(role);
    let narrowed = match module.constant_int(old) {
        Some(1) => condition,
        _ => module.before(op).binary(BinaryOp::AndI, condition, old),
    };
    module[op].set(role, narrowed);
}

/// Puts the op inside a branch, which gives `otherwise` when it is not taken.
fn wrap(module: &mut Module, op: OpId, condition: Value, otherwise: &[Value]) -> Vec<Value> {
    let results = module[op].results.clone();
    let types = results.iter().map(|&result| module.ty(result).clone()).collect();
    let (branch, [then_block, else_block]) = module.before(op).if_else(condition, types);
    module.move_op(op, Place::End(then_block));
    module.builder(Place::End(then_block), op).effect(OpKind::Yield, &results);
    module.builder(Place::End(else_block), op).effect(OpKind::Yield, otherwise);
    module[branch].results.clone()
}
