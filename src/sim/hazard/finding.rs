//! What the checks report.

pub use crate::analysis::dependencies::Conflict;
use crate::sim::event::Site;

/// The most hazards kept for one run. Each is a distinct pair of places, so a real kernel has far fewer.
const MAX_HAZARDS: usize = 1000;

/// A warp at a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WarpSite {
    pub warp: usize,
    pub site: Site,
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

/// What would order two accesses to global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Missing {
    /// Within a workgroup.
    Barrier,
    /// Within a workgroup, a wait for the store before the barrier.
    Wait,
    /// An atomic or a flag that leads from one workgroup to the other.
    Signal,
    Release,
    Acquire,
}

/// Two accesses to the byte at `offset` of an argument's buffer, in either order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GlobalRace {
    pub conflict: Conflict,
    pub buffer: String,
    pub offset: usize,
    pub first_workgroup: [u32; 3],
    pub missing: Missing,
}

/// What went wrong.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HazardKind {
    /// `first` and `second` touch the LDS byte at `offset`, in either order.
    Race {
        conflict: Conflict,
        offset: u32,
        gap: Gap,
    },
    GlobalRace(GlobalRace),
    /// `second` reads or overwrites a register that `first` is still loading.
    UsedBeforeWait {
        register: usize,
    },
    /// `first` ended after `passed` barriers, and `second` is at one more.
    UnequalBarriers {
        passed: u64,
    },
}

/// The earliest instance of a fault between two places.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hazard {
    /// That of `second`.
    pub workgroup: [u32; 3],
    /// How many barriers `second` had passed.
    pub epoch: u64,
    pub first: WarpSite,
    pub second: WarpSite,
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
