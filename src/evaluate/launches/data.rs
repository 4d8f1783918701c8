//! What made-up buffers hold. An element follows from its place alone, so the search reads it with no buffer built.

use super::guess::Setting;
use super::variables::Pattern;
use crate::sim::interpret::Number;
use crate::sim::memory::Memory;
use crate::target::Scalar;

/// A table of addresses has this many bytes of entries. What they point to follows.
const ADDRESS_TABLE_BYTES: usize = 4096;

/// Shuffled indices start again after this many, which keeps the buffers that they index small.
const DISTINCT_INDICES: u64 = 1024;

/// The kind of numbers in a buffer of data. All are small integers, so that a matrix product is exact in any order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fill {
    Small(Scalar),
    /// For divisors, and what goes under a root.
    Positive(Scalar),
    /// Integers with a small number in every four bits, as quantised weights are packed.
    Nibbles(Scalar),
    /// The E8M0 bytes of 1/2, 1 and 2.
    Scales,
}

impl Fill {
    pub fn element(self) -> Scalar {
        match self {
            Fill::Small(element) | Fill::Positive(element) | Fill::Nibbles(element) => element,
            Fill::Scales => Scalar::I8,
        }
    }

    /// The bit patterns that it is drawn from.
    fn choices(self) -> Vec<u64> {
        let encoded = |values: &[f64]| values.iter().map(|&value| Number::from(self.element()).encode(value)).collect();
        match self {
            Fill::Scales => vec![126, 127, 128],
            Fill::Nibbles(_) => (0..256).map(|seed| scramble(seed) & 0x3333_3333_3333_3333).collect(),
            Fill::Positive(Scalar::I1) => vec![1],
            Fill::Positive(_) => encoded(&[1., 2.]),
            // Bytes may be read as fp4 pairs or as fp8; without these two bits they are small in each.
            Fill::Small(Scalar::I8) => (0..256).filter(|byte| byte & 0x44 == 0).collect(),
            Fill::Small(Scalar::I1) => vec![0, 1],
            Fill::Small(element) if element.is_integer() => vec![0, 1, 2, 3],
            Fill::Small(_) => encoded(&[-2., -1., 0., 1., 2.]),
        }
    }
}

/// SplitMix64's mixing function.
fn scramble(seed: u64) -> u64 {
    let bits = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// The endless contents of one argument's buffer.
#[derive(Clone, Debug)]
pub struct Contents {
    argument: usize,
    element_bytes: usize,
    choices: Vec<u64>,
}

impl Contents {
    pub fn new(argument: usize, fill: Fill) -> Self {
        Self { argument, element_bytes: fill.element().bytes(), choices: fill.choices() }
    }

    /// The bits of the element that holds the byte at `offset`, and the element's size. `table` is `None` for data.
    fn element_at(&self, table: Option<Setting>, offset: usize) -> (u64, usize) {
        let index = (offset / self.element_bytes) as u64;
        let bits = match table {
            Some(Setting { pattern: Pattern::Constant, amount }) => amount as u64,
            Some(Setting { pattern: Pattern::Ramp, amount }) => index.wrapping_mul(amount as u64),
            Some(Setting { pattern: Pattern::Shuffled, .. }) => (index % DISTINCT_INDICES) ^ 1,
            Some(Setting { pattern: Pattern::Addresses, amount }) if offset < ADDRESS_TABLE_BYTES => {
                let target = ADDRESS_TABLE_BYTES + offset / 8 * amount as usize;
                return (Memory::address(self.argument) + target as u64, 8);
            }
            _ => {
                let random = scramble((self.argument as u64) << 40 | index) >> 32;
                self.choices[((random * self.choices.len() as u64) >> 32) as usize]
            }
        };
        (bits, self.element_bytes)
    }

    pub fn byte(&self, table: Option<Setting>, offset: usize) -> u8 {
        let (bits, size) = self.element_at(table, offset);
        bits.to_le_bytes()[offset % size]
    }

    /// The first `length` bytes, and the rest of the last element.
    pub fn bytes(&self, table: Option<Setting>, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length + 16];
        let mut end = 0;
        while end < length {
            // All eight bytes are written, and the next element overwrites those that are too many.
            let (bits, size) = self.element_at(table, end);
            bytes[end..end + 8].copy_from_slice(&bits.to_le_bytes());
            end += size;
        }
        bytes.truncate(end);
        bytes
    }
}
