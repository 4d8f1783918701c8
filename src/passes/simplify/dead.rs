//! Removing the ops and carried values that nothing with an effect depends on.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::ir::flow::{self, Slot};
use crate::ir::{Module, OpId, OpKind, Use, Value};

/// Returns whether it removed anything.
pub fn remove_dead(module: &mut Module) -> bool {
    let (ops, slots) = (module.walk(), flow::all_slots(module));
    let (live_ops, live_slots) = mark(module, &ops, &slots);
    let mut changed = false;
    for (slot, _) in slots.iter().zip(live_slots).rev().filter(|(_, live)| !live) {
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

fn mark(module: &Module, ops: &[OpId], slots: &[Slot]) -> (EntitySet<OpId>, Vec<bool>) {
    let feeding = flow::feeding(slots);
    let mut slot_of: SecondaryMap<Value, Option<usize>> = SecondaryMap::new();
    for (index, slot) in slots.iter().enumerate() {
        slot.values.iter().for_each(|&value| slot_of[value] = Some(index));
    }
    let (mut live_ops, mut live_slots) = (EntitySet::new(), vec![false; slots.len()]);
    let mut needed_ops: Vec<OpId> = ops.iter().copied().filter(|&op| is_root(module, op)).collect();
    let mut needed_values = Vec::new();
    loop {
        if let Some(value) = needed_values.pop() {
            match slot_of[value] {
                Some(index) if !std::mem::replace(&mut live_slots[index], true) => {
                    needed_ops.push(slots[index].op);
                    needed_values.extend(slots[index].incoming(module));
                }
                _ => needed_ops.extend(module.defining_op(value)),
            }
        } else if let Some(op) = needed_ops.pop() {
            if live_ops.insert(op) {
                needed_ops.extend(module.parent(op));
                needed_ops.extend(module[op].blocks().filter_map(|block| module[block].terminator()));
                let operands = module[op].operands.iter().enumerate();
                let own = operands.filter(|&(operand, _)| !feeding.contains(&Use { op, operand }));
                needed_values.extend(own.map(|(_, &value)| value));
            }
        } else {
            return (live_ops, live_slots);
        }
    }
}
