//! Gives each warp group its own bytes for a tensor that passes through LDS.
//!
//! Where a tile has too few rows for its warps, both groups hold the same elements and write the same bytes. Offset
//! groups do so at different times, one while the other reads. The mend allocates a slot for each group before the
//! loop, and each group stores to and loads from its own.

use super::offset::has_two_groups;
use crate::analysis::clusters::GROUP_THREADS;
use crate::analysis::lds::crosses_warp_groups;
use crate::ir::{BinaryOp, MemDesc, Module, OpId, OpKind, Place, Role, Type, Value};
use crate::layout::{Encoding, Swizzle};

/// Whether the op passes a tensor through LDS in a loop, and no warp group needs what another holds.
pub fn can_separate(module: &Module, op: OpId) -> bool {
    let Some(warp_size) = module.warp_size() else {
        return false;
    };
    if loop_around(module, op).is_none() || !has_two_groups(module) {
        return false;
    }
    let stays_in_its_group = |reader: OpId| !crosses_warp_groups(module, reader, GROUP_THREADS / warp_size);
    match module[op].kind {
        OpKind::ConvertLayout => stays_in_its_group(op),
        OpKind::LocalAlloc if !module[op].operands.is_empty() => {
            let is_plain_read = |&user: &OpId| {
                module[user].kind == OpKind::LocalLoad
                    && module.block_of(user) == module.block_of(op)
                    && stays_in_its_group(user)
            };
            module.users(module[op].result()).iter().all(is_plain_read)
        }
        _ => false,
    }
}

/// Replaces an op for which [`can_separate`] holds, and returns the store to the group's slot.
pub fn separate(module: &mut Module, op: OpId) -> Option<OpId> {
    let tensor = module[op].find(Role::Source)?;
    let result_type = module.ty(module[op].result()).clone();
    let encoding = match result_type.as_memdesc() {
        Some(buffer) => buffer.encoding.clone(),
        None => {
            let order = (0..result_type.rank()).rev().collect();
            Encoding::SwizzledShared(Swizzle { vec: 1, per_phase: 1, max_phase: 1, order })
        }
    };
    let slot_type = MemDesc::new(result_type.shape(), result_type.element()?, encoding, true);
    let slot = own_slot(module, op, slot_type)?;
    let is_conversion = module[op].kind == OpKind::ConvertLayout;
    let mut builder = module.before(op);
    let store = builder.effect(OpKind::LocalStore, &[tensor, slot]);
    let replacement = if is_conversion { builder.value(OpKind::LocalLoad, &[slot], result_type) } else { slot };
    module.replace_op(op, &[replacement]);
    Some(store)
}

/// Allocates the slots around the op's loop, and picks the group's own just before the op.
fn own_slot(module: &mut Module, op: OpId, slot_type: MemDesc) -> Option<Value> {
    let the_loop = loop_around(module, op)?;
    let groups = module.num_warps()? * module.warp_size()? / GROUP_THREADS;
    let shape = [&[groups], &slot_type.shape[..]].concat();
    let ring_type = MemDesc::new(&shape, slot_type.element, slot_type.encoding.clone(), true);
    let ring = module.builder(Place::Before(the_loop), op).value(OpKind::LocalAlloc, &[], ring_type.into());
    module.builder(Place::After(the_loop), op).effect(OpKind::LocalDealloc, &[ring]);

    let mut builder = module.before(op);
    let thread = builder.value(OpKind::ThreadId, &[], Type::I32);
    let group_size = builder.int(GROUP_THREADS as i64, Type::I32);
    let group = builder.binary(BinaryOp::DivSI, thread, group_size);
    Some(builder.value(OpKind::MemDescIndex, &[ring, group], slot_type.into()))
}

fn loop_around(module: &Module, op: OpId) -> Option<OpId> {
    module.ancestors(op).find(|&ancestor| module[ancestor].kind.is_loop())
}
