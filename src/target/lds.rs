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

pub(super) const RUNS_OF_64: &[u64] = &[u64::MAX];
pub(super) const RUNS_OF_32: &[u64] = &[0xffff_ffff, 0xffff_ffff << 32];
pub(super) const RUNS_OF_16: &[u64] = &[0xffff, 0xffff << 16, 0xffff << 32, 0xffff << 48];
pub(super) const RUNS_OF_8: &[u64] =
    &[0xff, 0xff << 8, 0xff << 16, 0xff << 24, 0xff << 32, 0xff << 40, 0xff << 48, 0xff << 56];
/// Lanes {0-3, 20-23}, {4-7, 16-19}, {8-11, 28-31}, {12-15, 24-27}, and the same plus 32.
pub(super) const PAIRED_QUADS: &[u64] = &[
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
pub(super) const FOUR_QUADS: &[u64] = &[0x0ff0_f00f, 0xf00f_0ff0, 0x0ff0_f00f << 32, 0xf00f_0ff0 << 32];

/// A family's groups, for accesses of one to four dwords a lane.
pub struct LdsLanes {
    /// Whether there is `ds_read_b64_tr_*`, in which a lane addresses elements that other lanes receive.
    pub transposing_reads: bool,
    /// The lanes of a warp. Groups of higher lanes are left out.
    pub lanes: u32,
    pub reads: [LaneGroups; 4],
    pub writes: [LaneGroups; 4],
}

pub(super) const fn measured(banks: usize, groups: &'static [u64]) -> LaneGroups {
    LaneGroups { banks, groups, measured: true }
}

pub(super) const fn assumed(banks: usize, groups: &'static [u64]) -> LaneGroups {
    LaneGroups { banks, groups, measured: false }
}

impl Family {
    pub fn has_transposing_reads(self) -> bool {
        self.lds_lanes().transposing_reads
    }

    /// The groups of an instruction in which each lane moves `bytes` bytes.
    pub fn lane_groups(self, direction: Direction, bytes: usize) -> LaneGroups {
        let lds = self.lds_lanes();
        let by_width = match direction {
            Direction::Read => &lds.reads,
            Direction::Write => &lds.writes,
        };
        let dwords = bytes.div_ceil(BANK_BYTES).clamp(1, by_width.len());
        let row = by_width[dwords - 1];
        let in_warp = row.groups.partition_point(|group| group.trailing_zeros() < lds.lanes);
        LaneGroups {
            banks: row.banks,
            groups: &row.groups[..in_warp],
            // Nobody has measured accesses of 8 or 16 bits.
            measured: row.measured && bytes == dwords * BANK_BYTES,
        }
    }
}
