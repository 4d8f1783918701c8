//! Triton's choice of swizzle for a dot operand in LDS.

use crate::layout::{Encoding, Swizzle};

/// How many lanes read a column of the tile at once, each from its own row.
const ROWS_PER_READ: usize = 16;
const BANK_BITS: usize = 32;
const WIDEST_READ_BITS: usize = 128;

/// The swizzle that spreads the rows which `operand`, a dot operand's encoding, reads together over the banks.
/// `order` is that of the buffer, and `bits` the width of an element.
pub fn for_operand(operand: &Encoding, shape: &[usize], order: &[usize], bits: usize) -> Swizzle {
    let (Encoding::DotOperand { index: index @ ..2, parent, k_width }, Some(&fastest)) = (operand, order.first())
    else {
        return none(order);
    };
    let along_k = fastest == 1 - index;
    let (vec, banks) = match &**parent {
        // gfx950 transposes narrow elements as it reads them, so it reads whole rows either way.
        Encoding::Mfma(mfma) if mfma.version == 4 && (along_k || matches!(bits, 8 | 16)) => (*k_width, 64),
        Encoding::Mfma(_) if along_k => (*k_width, 32),
        Encoding::Wmma(_) if along_k => ((*k_width).min(WIDEST_READ_BITS / bits), 32),
        _ => return none(order),
    };
    let (vec, row) = (vec.max(1), shape[fastest]);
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

/// The order of a buffer for a tensor in this layout: the same, but with a batch dimension slowest.
pub fn buffer_order(encoding: &Encoding, shape: &[usize]) -> Option<Vec<usize>> {
    let mut order = match encoding {
        Encoding::Blocked(blocked) => blocked.order.clone(),
        _ => encoding.order(shape).ok()?,
    };
    if order.len() == 3 {
        order.sort_by_key(|&dim| dim == 0);
    }
    Some(order)
}
