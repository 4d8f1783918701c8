//! Finding layout conversions, looking through them, and putting them around an op.

use crate::ir::{Module, OpId, OpKind, Use, Value};
use crate::layout::Encoding;

pub fn all(module: &Module) -> Vec<OpId> {
    module.walk().into_iter().filter(|&op| module[op].kind == OpKind::ConvertLayout).collect()
}

/// The value before any conversions.
pub fn unconverted(module: &Module, mut value: Value) -> Value {
    while let Some(op) = module.defining_op(value).filter(|&op| module[op].kind == OpKind::ConvertLayout) {
        value = module[op].source();
    }
    value
}

/// Makes an op take its tensors, by operand index, and give its results in these layouts.
pub fn impose(module: &mut Module, op: OpId, operands: impl Fn(usize) -> Encoding, results: &Encoding) {
    for (index, operand) in module[op].operands.clone().into_iter().enumerate() {
        if module.ty(operand).is_tensor() {
            let converted = module.before(op).convert_layout(operand, operands(index));
            module.set_used(Use { op, operand: index }, converted);
        }
    }
    for result in module[op].results.clone() {
        let Some(before) = module.ty(result).encoding().cloned() else {
            continue;
        };
        module.set_type(result, module.ty(result).with_encoding(results.clone()));
        let restored = module.after(op).convert_layout(result, before);
        let conversion = module.defining_op(restored);
        module.replace_uses_where(result, restored, |_, user| Some(user) != conversion);
    }
}
