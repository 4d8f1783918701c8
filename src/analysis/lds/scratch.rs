//! The LDS through which an op passes values between warps. The allocator and the lowering both ask here.

use crate::ir::{BlockId, Element, Module, OpId, OpKind, Role, Value};
use crate::layout::{Conversion, LinearMap, RegisterLayout};

/// The widest LDS access, in bytes.
const VECTOR_BYTES: usize = 16;
/// Past this size, a conversion gives up wide accesses for more rounds.
const ROOMY_BYTES: usize = 32 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scratch {
    pub bytes: usize,
    /// For a layout conversion, the bits of an element's index that choose the round in which it passes.
    /// Each is a register basis of both layouts. Empty when one round takes all.
    pub rounds: Vec<usize>,
}

/// `None` for an op that keeps all its values within their warps.
pub fn scratch(module: &Module, id: OpId) -> Option<Scratch> {
    let op = &module[id];
    let bytes_of = |value: Value| module.ty(value).element().map_or(0, Element::bytes);
    let whole = |bytes: usize| Some(Scratch { bytes, rounds: Vec::new() });
    match op.kind {
        OpKind::ConvertLayout => {
            let [source, target] = [op.source(), op.result()].map(|value| module.ty(value).registers());
            conversion(&source?, &target?, bytes_of(op.result()))
        }
        OpKind::Reduce { axis } | OpKind::Scan { axis, .. } => {
            let source = module.ty(op.source()).registers()?;
            let warps = 1 << warp_bits_along(&source, axis).count();
            let rows = source.shape.elements() / source.shape.sizes()[axis];
            let bytes: usize = op.operands.iter().map(|&value| bytes_of(value)).sum();
            whole(rows * warps * bytes).filter(|_| warps > 1)
        }
        OpKind::Gather { .. } => module.ty(op.result()).registers().and(whole(module.ty(op.source()).bytes())),
        OpKind::Cat => module.ty(op.result()).registers().and(whole(module.ty(op.result()).bytes())),
        _ if op.kind.is_atomic() => {
            // One owner of each element performs it; owners in other warps must be told the result.
            let is_repeated = match module.ty(op.result()).registers() {
                Some(layout) => layout.free_bits().warp != 0,
                None => !module.ty(op.result()).is_tensor() && module.num_warps().is_some_and(|warps| warps > 1),
            };
            let is_needed = is_repeated && !module.users(op.result()).is_empty();
            whole(module.ty(op.result()).bytes()).filter(|_| is_needed)
        }
        _ => None,
    }
}

/// Whether an op passes values between the first `group` warps and the others.
pub fn crosses_warp_groups(module: &Module, id: OpId, group: usize) -> bool {
    if module.num_warps().is_none_or(|warps| warps <= group) {
        return false;
    }
    let (op, group_bits) = (&module[id], group.max(1).ilog2() as usize);
    // Seen as one wide warp per group, such an op crosses warps.
    let widened = |layout: RegisterLayout| {
        let (inner, outer) = layout.warp.bases().split_at(group_bits.min(layout.warp.bases().len()));
        let map = |bases: &[usize]| bases.iter().copied().collect::<LinearMap>();
        RegisterLayout { lane: layout.lane.concat(&map(inner)), warp: map(outer), ..layout.clone() }
    };
    let layout = |value: Value| module.ty(value).registers();
    let converts_across = |source: Option<RegisterLayout>| {
        let layouts = source.map(widened).zip(layout(op.result()).map(widened));
        layouts.is_some_and(|(source, target)| source.conversion_to(&target) == Conversion::AcrossWarps)
    };
    match op.kind {
        OpKind::LocalLoad => converts_across(filled_from(module, op.buffer(), module.block_of(id))),
        _ if scratch(module, id).is_none() => false,
        OpKind::ConvertLayout => converts_across(layout(op.source())),
        OpKind::Reduce { axis } | OpKind::Scan { axis, .. } => {
            layout(op.source()).is_some_and(|source| warp_bits_along(&widened(source), axis).count() > 0)
        }
        _ => true,
    }
}

/// Where the elements of a view were held, if its buffer was made from a tensor in `block`.
fn filled_from(module: &Module, view: Value, block: BlockId) -> Option<RegisterLayout> {
    let op = &module[module.defining_op(view).filter(|&op| module.block_of(op) == block)?];
    match &op.kind {
        OpKind::LocalAlloc => module.ty(op.find(Role::Value)?).registers(),
        OpKind::MemDescTrans { order } => filled_from(module, op.buffer(), block)?.transposed(order).ok(),
        OpKind::MemDescReshape => filled_from(module, op.buffer(), block)?.reshaped(module.ty(view).shape()).ok(),
        _ => None,
    }
}

fn warp_bits_along(layout: &RegisterLayout, axis: usize) -> impl Iterator<Item = &usize> {
    layout.warp.bases().iter().filter(move |&&basis| basis & layout.shape.mask(axis) != 0)
}

/// Registers that both layouts have can take turns in the same bytes. The lowest stay together, to move as a vector,
/// unless that takes too much room.
fn conversion(source: &RegisterLayout, target: &RegisterLayout, element_bytes: usize) -> Option<Scratch> {
    if source.conversion_to(target) != Conversion::AcrossWarps {
        return None;
    }
    let only_as_a_register = |layout: &RegisterLayout, bit: usize| {
        layout.register.bases().contains(&bit)
            && layout.map().bases().iter().filter(|&&basis| basis & bit != 0).count() == 1
    };
    let is_shared = |&basis: &usize| {
        basis.is_power_of_two() && only_as_a_register(source, basis) && only_as_a_register(target, basis)
    };
    let shared: Vec<usize> = source.register.bases().iter().copied().filter(is_shared).collect();
    let whole = source.shape.elements() * element_bytes;
    let vector_bits = (VECTOR_BYTES / element_bytes.max(1)).ilog2() as usize;
    let rounds_to_fit = whole.div_ceil(ROOMY_BYTES).max(1).ilog2() as usize;
    let rounds = shared[vector_bits.min(shared.len().saturating_sub(rounds_to_fit))..].to_vec();
    Some(Scratch { bytes: whole >> rounds.len(), rounds })
}
