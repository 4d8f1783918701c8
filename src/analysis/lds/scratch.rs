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

/// `None` for an op that keeps all its values within their warps, and until layouts are assigned.
pub fn scratch(module: &Module, id: OpId) -> Option<Scratch> {
    let op = &module[id];
    let bytes = match op.kind {
        OpKind::ConvertLayout => {
            let source = module.ty(op.source()).registers()?;
            let target = module.ty(op.result()).registers()?;
            return conversion(&source, &target, element_bytes(module, op.result()));
        }
        // Each warp along the axis leaves one total for each row, of every operand.
        OpKind::Reduce { axis } | OpKind::Scan { axis, .. } => {
            let source = module.ty(op.source()).registers()?;
            let warps = 1 << warp_bits_along(&source, axis);
            if warps == 1 {
                return None;
            }
            let rows = source.shape.elements() / source.shape.sizes()[axis];
            rows * warps * op.operands.iter().map(|&value| element_bytes(module, value)).sum::<usize>()
        }
        OpKind::Gather { .. } | OpKind::Cat if module.ty(op.result()).registers().is_none() => return None,
        OpKind::Gather { .. } => module.ty(op.source()).bytes(),
        OpKind::Cat => module.ty(op.result()).bytes(),
        // One owner of each element performs an atomic, and owners in other warps must be told the result.
        _ if op.kind.is_atomic() && is_in_several_warps(module, op.result()) => {
            if module.users(op.result()).is_empty() {
                return None;
            }
            module.ty(op.result()).bytes()
        }
        _ => return None,
    };
    Some(Scratch { bytes, rounds: Vec::new() })
}

fn element_bytes(module: &Module, value: Value) -> usize {
    module.ty(value).element().map_or(0, Element::bytes)
}

fn is_in_several_warps(module: &Module, value: Value) -> bool {
    match module.ty(value).registers() {
        Some(layout) => layout.free_bits().warp != 0,
        None => !module.ty(value).is_tensor() && module.num_warps().is_some_and(|warps| warps > 1),
    }
}

/// Whether an op passes values between the first `group` warps and the others.
pub fn crosses_warp_groups(module: &Module, id: OpId, group: usize) -> bool {
    if module.num_warps().is_none_or(|warps| warps <= group) {
        return false;
    }
    let op = &module[id];
    let source = match op.kind {
        OpKind::LocalLoad => filled_from(module, op.buffer(), module.block_of(id)),
        _ if scratch(module, id).is_none() => return false,
        OpKind::ConvertLayout => module.ty(op.source()).registers(),
        OpKind::Reduce { axis } | OpKind::Scan { axis, .. } => {
            let source = module.ty(op.source()).registers();
            return source.is_some_and(|source| warp_bits_along(&groups_as_warps(source, group), axis) > 0);
        }
        _ => return true,
    };
    let (Some(source), Some(target)) = (source, module.ty(op.result()).registers()) else {
        return false;
    };
    groups_as_warps(source, group).conversion_to(&groups_as_warps(target, group)) == Conversion::AcrossWarps
}

/// The layout in which each `group` warps count as one wide warp. What crosses warps there crosses groups.
fn groups_as_warps(layout: RegisterLayout, group: usize) -> RegisterLayout {
    let group_bits = group.max(1).ilog2() as usize;
    let (within, between) = layout.warp.bases().split_at(group_bits.min(layout.warp.bits()));
    let lane = layout.lane.concat(&within.iter().copied().collect());
    let warp: LinearMap = between.iter().copied().collect();
    RegisterLayout { lane, warp, ..layout }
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

/// How many bits of a warp's index move along the axis.
fn warp_bits_along(layout: &RegisterLayout, axis: usize) -> usize {
    layout.warp.bases().iter().filter(|&&basis| basis & layout.shape.mask(axis) != 0).count()
}

/// Elements that differ only in a register bit of both layouts can take turns in the same bytes. The lowest such bits
/// stay together, to move as a vector, unless that takes too much room.
///
/// A 128x128 tensor of f16 has 32 KiB. If both layouts share five register bits, three make a vector of 16 bytes and
/// the other two make four rounds of 8 KiB.
fn conversion(source: &RegisterLayout, target: &RegisterLayout, element_bytes: usize) -> Option<Scratch> {
    if source.conversion_to(target) != Conversion::AcrossWarps {
        return None;
    }
    let mut shared = source.register.bases().to_vec();
    shared.retain(|&bit| bit.is_power_of_two() && is_only_a_register(source, bit) && is_only_a_register(target, bit));
    let whole = source.shape.elements() * element_bytes;
    let vector_bits = (VECTOR_BYTES / element_bytes.max(1)).ilog2() as usize;
    let least_round_bits = whole.div_ceil(ROOMY_BYTES).max(1).ilog2() as usize;
    let rounds = shared.split_off(vector_bits.min(shared.len().saturating_sub(least_round_bits)));
    Some(Scratch { bytes: whole >> rounds.len(), rounds })
}

/// Whether one bit of a register's number sets this bit of an element's index, and nothing else does.
fn is_only_a_register(layout: &RegisterLayout, bit: usize) -> bool {
    layout.register.bases().contains(&bit)
        && layout.map().bases().iter().filter(|&&basis| basis & bit != 0).count() == 1
}
