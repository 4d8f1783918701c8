//! The padded layout that Triton 3.6 and later give an operand which gfx950 copies straight into LDS.
//!
//! Such a copy fills 1 KiB with no gap, so padding can only come between those blocks. Each block therefore holds
//! rows that lie far apart in the tile, and neighbouring rows, which are read together, start in different banks.

use crate::layout::{Encoding, Padded};

const BLOCK_BYTES: usize = 1024;
/// The rows that one instruction reads together. With as many blocks, none of them share one.
const ROWS_PER_READ: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Read {
    /// 16 bytes along K.
    Wide,
    /// 8 bytes across K.
    Transposing,
    Narrow,
}

/// `None` where padding would leave more bank conflicts than a swizzle.
pub fn for_operand(operand: &Encoding, shape: &[usize], order: &[usize], bits: usize) -> Option<Padded> {
    let Encoding::DotOperand { index: index @ ..2, parent, k_width: k_width @ (4 | 8 | 16) } = operand else {
        return None;
    };
    let (Encoding::Mfma(mfma), &[fastest, slowest], 8 | 16) = (&**parent, order, bits) else {
        return None;
    };
    let (bytes, side) = (bits / 8, [mfma.m, mfma.n][*index]);
    let (width, height, block) = (shape[fastest], shape[slowest], BLOCK_BYTES / bytes);
    if !matches!(side, 16 | 32) || width > block {
        return None;
    }
    let read = match (fastest == 1 - index, k_width * bytes) {
        (true, 16) => Read::Wide,
        (false, 8..) => Read::Transposing,
        _ => Read::Narrow,
    };
    let (padding, bank_bytes) = match read {
        Read::Wide => (k_width * 32 / side, 256),
        Read::Transposing => (side, 256),
        Read::Narrow => (8 / bytes, 128),
    };

    // How many neighbouring rows go into different blocks.
    let blocks = height * width / block;
    let needed = width.min(bank_bytes / bytes) / padding;
    let tolerated = if read == Read::Wide { 1 } else { 2 };
    if needed == 0 || blocks * tolerated < needed {
        return None;
    }
    let is_widened = blocks >= ROWS_PER_READ && needed < ROWS_PER_READ;
    let spread = if is_widened { ROWS_PER_READ } else { needed.min(blocks) };

    let powers = |from: usize, to: usize| (from.ilog2()..to.ilog2()).map(|bit| 1 << bit);
    let beyond = spread * block / width;
    let mut rows: Vec<usize> = powers(spread, beyond).chain(powers(1, spread)).chain(powers(beyond, height)).collect();
    let position = |rows: &[usize], row: usize| rows.iter().position(|&other| other == row);
    if read == Read::Transposing && side == 16 && k_width * bytes == 16 {
        // Such an operand takes two reads, whose lanes skip every other run of 8 bytes along K.
        let (near, far) = (position(&rows, 8 / bytes)?, position(&rows, 16 / bytes)?);
        rows.swap(near, far);
    }
    if read == Read::Wide && side == 32 && is_widened && width * bytes < 256 {
        // Rows 16 apart are read by different groups of lanes, and must start in the same bank.
        rows.swap(0, (256 / width).ilog2() as usize);
    }
    let along = |dim: usize| move |step: usize| (0..2).map(|axis| if axis == dim { step } else { 0 }).collect();
    let offset = powers(1, width).map(along(fastest)).chain(rows.into_iter().map(along(slowest))).collect();
    Some(Padded { paddings: vec![(block, padding)], offset })
}
