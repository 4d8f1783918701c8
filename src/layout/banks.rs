//! Bank conflicts: how long LDS takes to serve one instruction of one warp.

use smallvec::SmallVec;

use crate::target::{BANK_BYTES, LaneGroups};

/// The banks' work for one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Service {
    pub cycles: usize,
    /// The cycles that it would take without conflicts: one for each group with an active lane.
    pub ideal_cycles: usize,
    /// The most distinct dwords that one group asks of one bank: 1 is free of conflicts.
    pub degree: usize,
}

impl Service {
    /// Each lane for which `address` gives a byte address moves `bytes` bytes there. A group takes
    /// a cycle for each distinct dword in its busiest bank, so lanes at one address cost one.
    /// A 16-byte access that is not aligned is served a lane at a time, as measured on gfx950.
    pub fn of(lanes: LaneGroups, bytes: usize, address: impl Fn(usize) -> Option<usize>) -> Self {
        let mut service = Self::default();
        for &group in lanes.groups {
            let active = (0..64).filter(|lane| group >> lane & 1 == 1).filter_map(&address);
            let is_misaligned = bytes == 16 && active.clone().any(|start| start % 16 != 0);
            let mut dwords: SmallVec<[(usize, usize); 128]> = active
                .clone()
                .flat_map(|start| start / BANK_BYTES..(start + bytes).div_ceil(BANK_BYTES))
                .map(|dword| (dword % lanes.banks, dword))
                .collect();
            dwords.sort_unstable();
            dwords.dedup();
            let busiest = dwords.chunk_by(|a, b| a.0 == b.0).map(<[_]>::len).max().unwrap_or(0);
            let busiest = if is_misaligned { active.count() } else { busiest };
            service.cycles += busiest;
            service.ideal_cycles += busiest.min(1);
            service.degree = service.degree.max(busiest);
        }
        service
    }
}
