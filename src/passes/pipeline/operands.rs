//! The dot operands that no ring serves: those of a loop that is not pipelined, or outside any loop.

use itertools::Itertools;

use super::routes::describe_layout;

use crate::ir::{MemDesc, Module, OpId, OpKind, Place, Tensor, Uses};
use crate::layout::{Conversion, Encoding};
use crate::passes::{Context, Decision, swizzle};

/// Turns each costly conversion to a dot operand into a store to a swizzled buffer and a read of it.
pub fn stage_through_lds(module: &mut Module, cx: &mut Context) {
    let uses = module.uses();
    for op in module.walk() {
        let Some(buffer) = buffer_for(module, op) else {
            continue;
        };
        let readers = readers(module, &uses, op);
        let mut decision = Decision::about(op);
        decision.prefer(true, "its elements change warps, or more than one register bit becomes a lane bit");
        decision.note(describe_layout(&buffer.encoding));
        let (source, shape) = (module[op].source(), buffer.shape.iter().join("×"));
        let buffer = module.builder(Place::Before(readers[0]), op).value(OpKind::LocalAlloc, &[source], buffer.into());
        for reader in readers {
            module[reader].kind = OpKind::LocalLoad;
            module[reader].operands = vec![buffer];
        }
        cx.decide(decision.applied(format!("a {shape} operand passes through a buffer of its own")));
    }
}

/// The conversion, and those of the same tensor in its block that are as costly and get no buffer of their own.
fn readers(module: &Module, uses: &Uses, conversion: OpId) -> Vec<OpId> {
    let mut readers = Vec::new();
    for found in &uses[module[conversion].source()] {
        let op = found.op;
        let is_neighbour = module.block_of(op) == module.block_of(conversion);
        if op == conversion || is_neighbour && is_costly(module, op) && buffer_for(module, op).is_none() {
            readers.push(op);
        }
    }
    readers
}

/// Whether an op is a conversion that crosses warps, or that would take more than one round of shuffles.
fn is_costly(module: &Module, op: OpId) -> bool {
    let layout = |value| module.ty(value).registers();
    if module[op].kind != OpKind::ConvertLayout {
        return false;
    }
    let (Some(from), Some(to)) = (layout(module[op].source()), layout(module[op].result())) else {
        return false;
    };
    let leaves_thread = |&&basis: &&usize| basis != 0 && to.lane.bases().contains(&basis);
    match from.conversion_to(&to) {
        Conversion::WithinThreads => false,
        Conversion::WithinWarps => from.register.bases().iter().filter(leaves_thread).count() > 1,
        Conversion::AcrossWarps => true,
    }
}

fn buffer_for(module: &Module, op: OpId) -> Option<MemDesc> {
    let operand = module.ty(*module[op].results.first()?).encoding()?;
    if !matches!(operand, Encoding::DotOperand { .. }) || !is_costly(module, op) {
        return None;
    }
    let Tensor { shape, element, encoding, .. } = module.ty(module[op].source()).as_tensor()?;
    let swizzle =
        swizzle::for_operand(operand, shape, &swizzle::buffer_order(encoding.as_ref()?, shape)?, element.bits());
    Some(MemDesc::new(shape, *element, Encoding::SwizzledShared(swizzle), false))
}
