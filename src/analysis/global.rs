//! Which of a kernel's arguments it may read through, and which it may write through.

use super::lds::Flow;
use crate::ir::flow::reachable;
use crate::ir::{CastOp, Module, OpKind, Role, Type, Value};

/// By argument. Where an address cannot be followed back to an argument, it may be any of them.
#[derive(Debug)]
pub struct GlobalUse {
    pub reads: Vec<bool>,
    pub writes: Vec<bool>,
    /// Whether it turns integers into pointers, or pointers into integers.
    pub casts_addresses: bool,
}

impl GlobalUse {
    pub fn of(module: &Module, parameters: &[Value]) -> GlobalUse {
        let flow = Flow::of(module);
        let nothing = vec![false; parameters.len()];
        let mut found = GlobalUse { reads: nothing.clone(), writes: nothing, casts_addresses: false };
        for id in module.walk() {
            let op = &module[id];
            found.casts_addresses |= matches!(op.kind, OpKind::Cast(CastOp::IntToPtr | CastOp::PtrToInt));
            let effects = module.effects(id);
            let (reads, writes) = match op.kind {
                OpKind::Unknown { .. } => (true, true),
                OpKind::InlineAsm { .. } | OpKind::ExternElementwise { .. } => {
                    let may_access = effects.pinned || op.operands.iter().any(|&value| is_address(module, value));
                    (may_access, may_access)
                }
                // The effects of a region are those of the ops inside it, which come by themselves.
                _ if op.blocks().next().is_some() => continue,
                _ => (effects.reads_global, effects.writes_global),
            };
            if !reads && !writes {
                continue;
            }
            let bases = op.find(Role::Address).and_then(|address| bases(module, &flow, parameters, address));
            for position in bases.unwrap_or_else(|| (0..parameters.len()).collect()) {
                found.reads[position] |= reads;
                found.writes[position] |= writes;
            }
        }
        found
    }
}

fn is_address(module: &Module, value: Value) -> bool {
    module.ty(value).pointee().is_some() || matches!(module.ty(value), Type::TensorDesc(_))
}

/// The positions of the parameters that an address may come from; `None` if it may come from elsewhere.
fn bases(module: &Module, flow: &Flow, parameters: &[Value], address: Value) -> Option<Vec<usize>> {
    let mut positions = Vec::new();
    let mut is_lost = false;
    reachable([address], |value| {
        let mut inputs = flow.sources(value).to_vec();
        if let Some(position) = parameters.iter().position(|&parameter| parameter == value) {
            positions.push(position);
            return inputs;
        }
        if let Some(op) = module.defining_op(value)
            && inputs.is_empty()
            && module.effects(op).is_pure()
        {
            inputs.extend(module[op].operands.iter().filter(|&&operand| is_address(module, operand)));
        }
        is_lost |= inputs.is_empty();
        inputs
    });
    if is_lost { None } else { Some(positions) }
}
