//! The padded layout that Triton 3.6 and later give an operand which is copied straight into LDS.
//!
//! Such a copy fills 1 KiB with no gap, so padding can only come between those blocks. Each block therefore holds
//! rows that lie far apart in the tile, and neighbouring rows, which are read together, start in different banks.
//!
//! For example, a block holds 8 rows of a 128×64 tile of f16. Spread over 16 blocks, the first holds rows 0, 16, .. 112
//! and the second rows 1, 17, .. 113. The padding between the two moves row 1 off the banks of row 0.

use crate::layout::{Encoding, Padded};
use crate::passes::rules::Padding;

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

/// `None` where `rule` keeps the swizzle.
pub fn for_operand(rule: Padding, operand: &Encoding, shape: &[usize], order: &[usize], bits: usize) -> Option<Padded> {
    let Encoding::DotOperand { index: index @ ..2, parent, k_width: k_width @ (4 | 8 | 16) } = operand else {
        return None;
    };
    let (Encoding::Mfma(mfma), &[fastest, slowest], 8 | 16) = (&**parent, order, bits) else {
        return None;
    };
    let is_latest = rule == Padding::NoWorseThanSwizzle;
    if !is_latest && (bits != 16 || *k_width == 16) {
        return None;
    }
    let bytes = bits / 8;
    let side = [mfma.m, mfma.n][*index];
    let width = shape[fastest];
    let height = shape[slowest];
    let block = BLOCK_BYTES / bytes;
    if !matches!(side, 16 | 32) || width > block {
        return None;
    }
    let read = match (fastest == 1 - index, k_width * bytes) {
        (true, 16) => Read::Wide,
        (false, 8..) => Read::Transposing,
        _ => Read::Narrow,
    };
    // The padding in elements, and the bytes of the banks that such a read spreads over.
    let (padding, bank_bytes) = match read {
        Read::Narrow if rule != Padding::ConflictFree => (8 / bytes, 128),
        Read::Wide | Read::Narrow => (k_width * 32 / side, 256),
        Read::Transposing => (side, 256),
    };

    // How many neighbouring rows go into different blocks.
    let blocks = height * width / block;
    let needed = match rule {
        Padding::LargeTiles => ROWS_PER_READ,
        _ => width.min(bank_bytes / bytes) / padding,
    };
    let tolerated_conflicts = if is_latest && read != Read::Wide { 2 } else { 1 };
    if needed == 0 || blocks * tolerated_conflicts < needed {
        return None;
    }
    let is_widened = blocks >= ROWS_PER_READ && needed < ROWS_PER_READ;
    let spread = if is_widened { ROWS_PER_READ } else { needed.min(blocks) };

    // What each bit of an offset in LDS steps by: along a row, then to the rows that share its block,
    // then to the neighbouring rows, then to the rest.
    let beyond = spread * block / width;
    let mut offset = steps(fastest, 1, width);
    offset.extend(steps(slowest, spread, beyond));
    offset.extend(steps(slowest, 1, spread));
    offset.extend(steps(slowest, beyond, height));

    let skips_runs = k_width * bytes == 16 || rule == Padding::ConflictFree;
    if read == Read::Transposing && side == 16 && skips_runs {
        // Such an operand takes two reads, whose lanes skip every other run of 8 bytes along K.
        let near = offset.iter().position(|step| step[slowest] == 8 / bytes)?;
        let far = offset.iter().position(|step| step[slowest] == 16 / bytes)?;
        offset.swap(near, far);
    }
    let has_short_rows = is_widened && width * bytes < 256;
    let moves_row_16 = match rule {
        Padding::LargeTiles => read != Read::Transposing,
        Padding::ConflictFree => read != Read::Transposing && has_short_rows,
        Padding::NoWorseThanSwizzle => read == Read::Wide && has_short_rows,
    };
    if side == 32 && moves_row_16 {
        // Rows 16 apart are read by different groups of lanes, whose banks this lines up.
        let distance: usize = if read == Read::Wide { 256 } else { 128 };
        offset.swap(width.ilog2() as usize, distance.ilog2() as usize);
    }
    Some(Padded { paddings: vec![(block, padding)], offset })
}

/// A step along `dim` for each power of two from `from` up to, but without, `to`.
fn steps(dim: usize, from: usize, to: usize) -> Vec<Vec<usize>> {
    let mut steps = Vec::new();
    for bit in from.ilog2()..to.ilog2() {
        let mut step = vec![0; 2];
        step[dim] = 1 << bit;
        steps.push(step);
    }
    steps
}
