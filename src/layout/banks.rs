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
    /// Each lane for which `address` gives a byte address moves `bytes` bytes there. The groups of lanes are served one
    /// after another.
    pub fn of(lanes: LaneGroups, bytes: usize, address: impl Fn(usize) -> Option<usize>) -> Self {
        let mut service = Self::default();
        for &group in lanes.groups {
            let members = (0..64).filter(|lane| (group >> lane) & 1 == 1);
            let starts: SmallVec<[usize; 64]> = members.filter_map(&address).collect();
            let cycles = group_cycles(&starts, bytes, lanes.banks);
            service.cycles += cycles;
            service.ideal_cycles += cycles.min(1);
            service.degree = service.degree.max(cycles);
        }
        service
    }
}

/// A group takes a cycle for each distinct dword in its busiest bank, so lanes at one address cost one.
fn group_cycles(starts: &[usize], bytes: usize, banks: usize) -> usize {
    // A 16-byte access that is not aligned was measured to be served a lane at a time.
    if bytes == 16 && starts.iter().any(|start| start % 16 != 0) {
        return starts.len();
    }
    let mut banks_and_dwords: SmallVec<[(usize, usize); 128]> = SmallVec::new();
    for start in starts {
        for dword in start / BANK_BYTES..(start + bytes).div_ceil(BANK_BYTES) {
            banks_and_dwords.push((dword % banks, dword));
        }
    }
    banks_and_dwords.sort_unstable();
    banks_and_dwords.dedup();
    let by_bank = banks_and_dwords.chunk_by(|(one, _), (other, _)| one == other);
    by_bank.map(|dwords| dwords.len()).max().unwrap_or(0)
}
