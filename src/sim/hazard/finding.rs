//! What the tracker reports.

/// The most hazards kept for one run. Each is a distinct pair of places, so a real kernel has far fewer.
const MAX_HAZARDS: usize = 1000;

/// One execution of an op or an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    /// The op's index, or the instruction's address.
    pub place: u64,
    /// The trip, from 0, of the innermost loop around it.
    pub iteration: Option<u32>,
}

/// A warp at a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Party {
    pub warp: usize,
    pub site: Site,
}

/// Which of two unordered accesses write, the earlier one being named last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Conflict {
    ReadAfterWrite,
    WriteAfterRead,
    WriteAfterWrite,
}

/// Why nothing orders two accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    /// The first warp passed this barrier with its access still in flight.
    Unfenced(Site),
    /// Both lie between the same two barriers; this is the one that the first warp passed last.
    NoBarrier(Option<Site>),
    /// One warp made both, and did not wait for the first.
    NoWait,
}

/// What went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HazardKind {
    /// `first` and `second` touch the LDS byte at `offset`, in either order.
    Race { conflict: Conflict, offset: u32, gap: Gap },
    /// `second` reads or overwrites a register that `first` is still loading.
    UsedBeforeWait { register: usize },
    /// `first` ended after `passed` barriers, and `second` is at one more.
    UnequalBarriers { passed: u64 },
}

/// The earliest instance of a fault between two places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hazard {
    pub workgroup: [u32; 3],
    /// How many barriers `second` had passed.
    pub epoch: u64,
    pub first: Party,
    pub second: Party,
    pub kind: HazardKind,
}

impl Hazard {
    fn same_fault(&self, other: &Self) -> bool {
        let places = |hazard: &Self| {
            let (first, second) = (hazard.first.site.place, hazard.second.site.place);
            (first.min(second), first.max(second), std::mem::discriminant(&hazard.kind))
        };
        places(self) == places(other)
    }
}

/// Adds `found` to the sorted list `hazards`, which keeps the earliest instance of each fault.
pub fn merge(hazards: &mut Vec<Hazard>, found: impl IntoIterator<Item = Hazard>) {
    for hazard in found {
        if hazards.len() == MAX_HAZARDS && hazards.last() < Some(&hazard) {
            continue;
        }
        match hazards.iter().position(|known| known.same_fault(&hazard)) {
            Some(known) if hazards[known] <= hazard => continue,
            Some(known) => _ = hazards.remove(known),
            None => {}
        }
        hazards.insert(hazards.partition_point(|known| *known < hazard), hazard);
        hazards.truncate(MAX_HAZARDS);
    }
}
