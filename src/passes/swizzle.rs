//! Triton's choice of swizzle for a dot operand in LDS.

use crate::layout::{Encoding, Swizzle};

/// How many lanes read a column of the tile at once, each from its own row.
const ROWS_PER_READ: usize = 16;
const BANK_BITS: usize = 32;
const WIDEST_READ_BITS: usize = 128;

/// The swizzle that spreads the rows which `operand`, a dot operand's encoding, reads together over the banks.
/// `order` is that of the buffer, and `bits` the width of an element.
///
/// For example, take rows of 32 f16 along K, 32 banks, and lanes that read 4 elements each. Two rows fill the banks, so
/// they share a phase, and the 16 rows of a read need 8 phases. A row has 8 runs of 4, so there is room for all 8.
pub fn for_operand(operand: &Encoding, shape: &[usize], order: &[usize], bits: usize) -> Swizzle {
    let Encoding::DotOperand { index: index @ ..2, parent, k_width } = operand else {
        return none(order);
    };
    let Some(&fastest) = order.first() else {
        return none(order);
    };
    let along_k = fastest == 1 - index;
    let (run, banks) = match &**parent {
        // Version 4 comes with reads that transpose narrow elements, so it reads whole rows either way.
        Encoding::Mfma(mfma) if mfma.version == 4 && (along_k || matches!(bits, 8 | 16)) => (*k_width, 64),
        Encoding::Mfma(_) if along_k => (*k_width, 32),
        Encoding::Wmma(_) if along_k => ((*k_width).min(WIDEST_READ_BITS / bits), 32),
        _ => return none(order),
    };
    let vec = run.max(1);
    let row = shape[fastest];
    let per_phase = (banks * BANK_BITS / bits / row).max(1);
    let max_phase = match &**parent {
        Encoding::Mfma(mfma) if mfma.m == 4 => 4,
        _ => (ROWS_PER_READ / per_phase).min(row / vec).max(1),
    };
    Swizzle { vec, per_phase, max_phase, order: order.to_vec() }
}

pub fn none(order: &[usize]) -> Swizzle {
    Swizzle { vec: 1, per_phase: 1, max_phase: 1, order: order.to_vec() }
}

/// The order of a buffer for a tensor in this layout. It is Triton's, except that a dot's result keeps the order of its
/// registers, in which it is stored and read with wide accesses.
pub fn buffer_order(encoding: &Encoding, shape: &[usize]) -> Option<Vec<usize>> {
    match encoding {
        Encoding::Mfma(_) | Encoding::Wmma(_) => Some(batch_slowest(encoding.order(shape).ok()?)),
        _ => tritons_buffer_order(encoding, shape),
    }
}

/// The order of the registers. But if each thread has one element along the lanes' fastest dimension, that of the lanes.
pub fn tritons_buffer_order(encoding: &Encoding, shape: &[usize]) -> Option<Vec<usize>> {
    let layout = encoding.in_registers(shape).ok()?;
    let lane_order = layout.shape.order_of(&layout.lane);
    let along_lanes = layout.shape.mask(*lane_order.first()?);
    let has_several = layout.register.bases().iter().any(|basis| basis & along_lanes != 0);
    Some(batch_slowest(if has_several { layout.order() } else { lane_order }))
}

fn batch_slowest(mut order: Vec<usize>) -> Vec<usize> {
    if order.len() == 3 {
        order.sort_by_key(|&dim| dim == 0);
    }
    order
}
