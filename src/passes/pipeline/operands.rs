//! The dot operands that no ring serves: those of a loop that is not pipelined, or outside any loop.

use itertools::Itertools;

use super::routes::describe_layout;

use crate::ir::{MemDesc, Module, OpId, OpKind, Place, Tensor, Type, Uses};
use crate::layout::{Conversion, Encoding};
use crate::passes::{Context, Criterion, Decision, DecisionId, swizzle};

/// Turns each costly conversion to a dot operand into a store to a swizzled buffer and a read of it.
pub fn stage_through_lds(module: &mut Module, cx: &mut Context) {
    let uses = module.uses();
    for op in module.walk() {
        let Some(buffer) = buffer_for(module, op) else {
            continue;
        };
        let readers = readers(module, &uses, op);
        let mut decision = Decision::new(DecisionId::OperandBuffer, op);
        decision.check(
            Criterion::CostlyConversion,
            true,
            "its elements change warps, or more than one register bit becomes a lane bit",
        );
        decision.note(describe_layout(&buffer.encoding));
        let source = module[op].source();
        if let Some(dim) = other_order_in_triton(module.ty(source)) {
            decision.note(format!("Triton lays this buffer out along dimension {dim}, and so stores narrower runs"));
        }
        let shape = buffer.shape.iter().join("×");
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

/// The fastest dimension of Triton's buffer for such a tensor, if ours has another.
fn other_order_in_triton(ty: &Type) -> Option<usize> {
    let ours = swizzle::buffer_order(ty.encoding()?, ty.shape())?;
    let tritons = swizzle::tritons_buffer_order(ty.encoding()?, ty.shape())?;
    if ours == tritons { None } else { Some(tritons[0]) }
}

/// Whether an op is a conversion that crosses warps, or that would take more than one round of shuffles.
fn is_costly(module: &Module, op: OpId) -> bool {
    if module[op].kind != OpKind::ConvertLayout {
        return false;
    }
    let from = module.ty(module[op].source()).registers();
    let to = module.ty(module[op].result()).registers();
    let (Some(from), Some(to)) = (from, to) else {
        return false;
    };
    match from.conversion_to(&to) {
        Conversion::WithinThreads => false,
        Conversion::WithinWarps => {
            let registers = from.register.without_zeros();
            registers.bases().iter().filter(|basis| to.lane.bases().contains(basis)).count() > 1
        }
        Conversion::AcrossWarps => true,
    }
}

fn buffer_for(module: &Module, op: OpId) -> Option<MemDesc> {
    let operand = module.ty(*module[op].results.first()?).encoding()?;
    if !matches!(operand, Encoding::DotOperand { .. }) || !is_costly(module, op) {
        return None;
    }
    let Tensor { shape, element, encoding, .. } = module.ty(module[op].source()).as_tensor()?;
    let order = swizzle::buffer_order(encoding.as_ref()?, shape)?;
    let swizzle = swizzle::for_operand(operand, shape, &order, element.bits());
    Some(MemDesc::new(shape, *element, Encoding::SwizzledShared(swizzle), false))
}
