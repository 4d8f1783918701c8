//! The dot operands that no ring serves: those of a loop that is not pipelined, or outside any loop.

use super::routes::describe_layout;
use super::swizzle;
use crate::ir::{MemDesc, Module, OpId, OpKind};
use crate::layout::{Conversion, Encoding};
use crate::passes::{Context, Decision};

/// Turns each conversion to a dot operand that crosses warps into a store to a swizzled buffer and a read of it.
pub fn stage_through_lds(module: &mut Module, cx: &mut Context) {
    for op in module.walk() {
        let Some(buffer) = buffer_for(module, op) else {
            continue;
        };
        let (source, result) = (module[op].operands[0], module[op].result());
        let mut decision = Decision::about(op);
        decision.require(true, "warps need elements that other warps hold");
        decision.note(describe_layout(&buffer.encoding));
        let buffer = module
            .before(op)
            .value(OpKind::LocalAlloc, &[source], buffer.into());
        module[op].kind = OpKind::LocalLoad;
        module[op].operands = vec![buffer];
        let name = module
            .value_name(result)
            .map_or(String::new(), |name| format!(" for {name}"));
        cx.decide(decision.applied(format!(
            "an operand{name} passes through a buffer of its own"
        )));
    }
}

fn buffer_for(module: &Module, op: OpId) -> Option<MemDesc> {
    if module[op].kind != OpKind::ConvertLayout {
        return None;
    }
    let source = module.ty(module[op].operands[0]).as_tensor()?;
    let (from, to) = (
        source.encoding.as_ref()?,
        module.ty(module[op].result()).encoding()?,
    );
    let shape = &source.shape;
    if !matches!(to, Encoding::DotOperand { .. })
        || from
            .in_registers(shape)
            .ok()?
            .conversion_to(&to.in_registers(shape).ok()?)
            != Conversion::AcrossWarps
    {
        return None;
    }
    let swizzle = swizzle::for_operand(
        to,
        shape,
        &swizzle::buffer_order(from, shape)?,
        source.element.bits(),
    );
    Some(MemDesc {
        shape: shape.clone(),
        element: source.element,
        encoding: Encoding::SwizzledShared(swizzle),
        mutable: false,
        alloc_shape: shape.clone(),
    })
}
