//! The LDS through which an op passes values between warps. The allocator and the lowering both ask here.

use crate::ir::{Module, OpId, OpKind, Result, Value};
use crate::layout::{Conversion, LinearMap, RegisterLayout};

/// The widest LDS access, in bytes.
const VECTOR_BYTES: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scratch {
    pub bytes: usize,
    /// For a layout conversion, the bits of an element's index that choose the round in which it passes.
    /// Each is a register basis of both layouts. Empty when one round takes all.
    pub rounds: Vec<usize>,
}

/// `None` for an op that keeps all its values within their warps.
pub fn scratch(module: &Module, id: OpId) -> Result<Option<Scratch>> {
    let op = &module[id];
    let bytes_of = |value: Value| module.ty(value).element().map_or(0, |element| element.bytes());
    let whole = |bytes: usize| Some(Scratch { bytes, rounds: Vec::new() });
    Ok(match op.kind {
        OpKind::ConvertLayout => match (layout(module, id, op.operands[0])?, layout(module, id, op.result())?) {
            (Some(source), Some(target)) => conversion(&source, &target, bytes_of(op.result())),
            _ => None,
        },
        OpKind::Reduce { axis } | OpKind::Scan { axis, .. } => {
            let Some(source) = layout(module, id, op.operands[0])? else {
                return Ok(None);
            };
            let warps = 1 << warp_bits_along(&source, axis).count();
            let rows = source.shape.elements() / source.shape.sizes()[axis];
            let bytes: usize = op.operands.iter().map(|&value| bytes_of(value)).sum();
            whole(rows * warps * bytes).filter(|_| warps > 1)
        }
        OpKind::AtomicRmw { .. } | OpKind::AtomicCas { .. } | OpKind::BufferAtomicRmw { .. } => {
            // One owner of each element performs it; owners in other warps must be told the result.
            let is_repeated = match layout(module, id, op.result())? {
                Some(layout) => layout.free_bits().warp != 0,
                None => !module.ty(op.result()).is_tensor() && module.num_warps().is_some_and(|warps| warps > 1),
            };
            let is_needed = is_repeated && !module.users(op.result()).is_empty();
            whole(module.ty(op.result()).size() * bytes_of(op.result())).filter(|_| is_needed)
        }
        _ => None,
    })
}

/// Whether an op passes values between the first `group` warps and the others.
pub fn crosses_warp_groups(module: &Module, id: OpId, group: usize) -> Result<bool> {
    if scratch(module, id)?.is_none() || module.num_warps().is_none_or(|warps| warps <= group) {
        return Ok(false);
    }
    let (op, group_bits) = (&module[id], group.max(1).ilog2() as usize);
    // Seen as one wide warp per group, such an op crosses warps.
    let widened = |layout: RegisterLayout| {
        let (inner, outer) = layout.warp.bases().split_at(group_bits.min(layout.warp.bases().len()));
        let map = |bases: &[usize]| bases.iter().copied().collect::<LinearMap>();
        RegisterLayout { lane: layout.lane.concat(&map(inner)), warp: map(outer), ..layout.clone() }
    };
    let source = layout(module, id, op.operands[0])?.map(widened);
    Ok(match (&op.kind, source) {
        (OpKind::ConvertLayout, Some(source)) => layout(module, id, op.result())?
            .is_some_and(|target| source.conversion_to(&widened(target)) == Conversion::AcrossWarps),
        (OpKind::Reduce { axis } | OpKind::Scan { axis, .. }, Some(source)) => {
            warp_bits_along(&source, *axis).count() > 0
        }
        _ => true,
    })
}

fn warp_bits_along(layout: &RegisterLayout, axis: usize) -> impl Iterator<Item = &usize> {
    layout.warp.bases().iter().filter(move |&&basis| basis & layout.shape.mask(axis) != 0)
}

/// Registers that both layouts have can take turns in the same bytes. The lowest stay together, to move as a vector.
fn conversion(source: &RegisterLayout, target: &RegisterLayout, element_bytes: usize) -> Option<Scratch> {
    if source.conversion_to(target) != Conversion::AcrossWarps {
        return None;
    }
    let only_as_a_register = |layout: &RegisterLayout, bit: usize| {
        layout.register.bases().contains(&bit)
            && layout.map().bases().iter().filter(|&&basis| basis & bit != 0).count() == 1
    };
    let shared = source.register.bases().iter().copied().filter(|&basis| {
        basis.is_power_of_two() && only_as_a_register(source, basis) && only_as_a_register(target, basis)
    });
    let vector_bits = (VECTOR_BYTES / element_bytes.max(1)).ilog2() as usize;
    let rounds: Vec<usize> = shared.skip(vector_bits).collect();
    Some(Scratch { bytes: (source.shape.elements() >> rounds.len()) * element_bytes, rounds })
}

/// `None` for a scalar, or before layouts are assigned.
fn layout(module: &Module, op: OpId, value: Value) -> Result<Option<RegisterLayout>> {
    let ty = module.ty(value);
    let layout = ty.encoding().map(|encoding| encoding.in_registers(ty.shape()));
    layout.transpose().map_err(|error| module.error(op, error.to_string()))
}
