//! Which lanes LDS serves together, and over how many banks.

use super::Family;

pub const BANK_BYTES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Read,
    Write,
}

/// How one kind of LDS instruction is served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaneGroups {
    pub banks: usize,
    /// A mask of lanes for each group. Only lanes of one group can conflict.
    pub groups: &'static [u64],
    /// False where the grouping is assumed from a similar GPU or instruction.
    pub measured: bool,
}

const RUNS_OF_64: &[u64] = &[u64::MAX];
const RUNS_OF_32: &[u64] = &[0xffff_ffff, 0xffff_ffff << 32];
const RUNS_OF_16: &[u64] = &[0xffff, 0xffff << 16, 0xffff << 32, 0xffff << 48];
const RUNS_OF_8: &[u64] = &[0xff, 0xff << 8, 0xff << 16, 0xff << 24, 0xff << 32, 0xff << 40, 0xff << 48, 0xff << 56];
/// Lanes {0-3, 20-23}, {4-7, 16-19}, {8-11, 28-31}, {12-15, 24-27}, and the same plus 32.
const PAIRED_QUADS: &[u64] = &[
    0x00f0_000f,
    0x000f_00f0,
    0xf000_0f00,
    0x0f00_f000,
    0x00f0_000f << 32,
    0x000f_00f0 << 32,
    0xf000_0f00 << 32,
    0x0f00_f000 << 32,
];
/// Lanes {0-3, 12-15, 20-27}, {4-11, 16-19, 28-31}, and the same plus 32.
const FOUR_QUADS: &[u64] = &[0x0ff0_f00f, 0xf00f_0ff0, 0x0ff0_f00f << 32, 0xf00f_0ff0 << 32];

impl Family {
    /// The groups of an instruction in which each lane moves `bytes` bytes.
    pub fn lane_groups(self, direction: Direction, bytes: usize) -> LaneGroups {
        use {Direction::*, Family::*};
        let (banks, groups) = match (self, direction, bytes) {
            (Cdna4, Read, ..=4) => (64, RUNS_OF_64),
            (Cdna4, Read, 5..=8) => (64, RUNS_OF_32),
            (Cdna4, Read, 13..) => (64, FOUR_QUADS),
            (_, _, ..=4) => (32, RUNS_OF_32),
            (_, _, 5..=8) => (32, RUNS_OF_16),
            (Rdna4 | Nvidia, _, _) | (_, Write, _) => (32, RUNS_OF_8),
            (_, Read, _) => (32, PAIRED_QUADS),
        };
        let measured = matches!(
            (self, direction, bytes),
            (Cdna3 | Rdna3 | Rdna4, Read, 4 | 8 | 16)
                | (Cdna3, Write, 4 | 16)
                | (Cdna4, Read, 8 | 12 | 16)
                | (Cdna4, Write, 8)
        );
        let in_wave = if matches!(self, Rdna3 | Rdna4 | Nvidia) { groups.len() / 2 } else { groups.len() };
        LaneGroups { banks, groups: &groups[..in_wave], measured }
    }
}
