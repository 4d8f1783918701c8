//! The checks for races and missing waits. They observe the events of IR and machine code alike.

mod finding;
mod footprint;
mod global;
mod lds;
mod registers;
#[cfg(test)]
mod tests;

pub use finding::{Conflict, Gap, GlobalRace, Hazard, HazardKind, Missing, WarpSite, merge};
pub use footprint::Footprint;
use global::GlobalLog;
pub use global::GlobalRaces;
use lds::LdsRaces;
use registers::RegisterWaits;

use super::event::{Detail, Event, Observer};

/// All the checks of one workgroup.
pub struct Checks {
    lds: LdsRaces,
    registers: RegisterWaits,
    /// Races on global memory involve other workgroups, so [`GlobalRaces`] judges this.
    pub global: GlobalLog,
}

impl Checks {
    pub fn new(workgroup: [u32; 3], warps: usize) -> Self {
        Self {
            lds: LdsRaces::new(workgroup, warps),
            registers: RegisterWaits::new(workgroup, warps),
            global: GlobalLog::new(workgroup, warps),
        }
    }

    /// The hazards on LDS and on registers, earliest first.
    pub fn finish(self) -> Vec<Hazard> {
        let mut hazards = self.lds.finish();
        merge(&mut hazards, self.registers.finish());
        hazards
    }
}

impl Observer for Checks {
    #[inline]
    fn observe(&mut self, event: &Event) {
        self.lds.observe(event);
        self.registers.observe(event);
        self.global.observe(event);
    }

    fn wants(&self, detail: Detail) -> bool {
        detail == Detail::Memory
    }

    fn is_full(&self) -> bool {
        self.global.is_full()
    }
}
