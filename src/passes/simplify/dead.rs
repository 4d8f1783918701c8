//! Removing the ops and carried values that nothing with an effect depends on.
//!
//! It marks what is live and removes the rest, so that a sum which a loop only carries round goes too. For that, a loop's
//! initial and yielded values count as used only once the loop's argument or result for them is.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::ir::flow::{self, Slot};
use crate::ir::{Module, OpId, OpKind, Use, Value};

/// Returns whether it removed anything.
pub fn remove_dead(module: &mut Module) -> bool {
    let ops = module.walk();
    let slots = flow::all_slots(module);
    let Live { ops: live_ops, slots: live_slots } = mark(module, &ops, &slots);
    let mut changed = false;
    // Removing a slot shifts the later ones.
    for (index, slot) in slots.iter().enumerate().rev() {
        if live_slots[index] {
            continue;
        }
        slot.remove(module);
        changed = true;
    }
    for &op in &ops {
        if !live_ops.contains(op) && module.is_live(op) {
            module.erase(op);
            changed = true;
        }
    }
    changed
}

/// Whether an op stays for its own sake. Control flow stays for what it holds.
fn is_root(module: &Module, op: OpId) -> bool {
    match &module[op].kind {
        // An empty stage still takes its turn in a warp pipeline.
        OpKind::Func { .. } | OpKind::ExecuteRegion { .. } => true,
        OpKind::For | OpKind::If | OpKind::While => false,
        kind => !kind.is_terminator() && !module.effects(op).is_removable(),
    }
}

struct Live {
    ops: EntitySet<OpId>,
    /// By index among the module's slots.
    slots: Vec<bool>,
}

enum Needed {
    Op(OpId),
    Value(Value),
}

fn mark(module: &Module, ops: &[OpId], slots: &[Slot]) -> Live {
    let feeding = flow::feeding(slots);
    let mut slot_of: SecondaryMap<Value, Option<usize>> = SecondaryMap::new();
    for (index, slot) in slots.iter().enumerate() {
        for &value in &slot.values {
            slot_of[value] = Some(index);
        }
    }
    let mut live = Live { ops: EntitySet::new(), slots: vec![false; slots.len()] };
    let mut pending: Vec<Needed> = ops.iter().copied().filter(|&op| is_root(module, op)).map(Needed::Op).collect();
    while let Some(needed) = pending.pop() {
        match needed {
            Needed::Value(value) => {
                pending.extend(module.defining_op(value).map(Needed::Op));
                if let Some(index) = slot_of[value]
                    && !live.slots[index]
                {
                    live.slots[index] = true;
                    pending.push(Needed::Op(slots[index].op));
                    pending.extend(slots[index].incoming(module).map(Needed::Value));
                }
            }
            Needed::Op(op) => {
                if !live.ops.insert(op) {
                    continue;
                }
                pending.extend(module.parent(op).map(Needed::Op));
                for block in module[op].blocks() {
                    pending.extend(module[block].terminator().map(Needed::Op));
                }
                for (operand, &value) in module[op].operands.iter().enumerate() {
                    if !feeding.contains(&Use { op, operand }) {
                        pending.push(Needed::Value(value));
                    }
                }
            }
        }
    }
    live
}
