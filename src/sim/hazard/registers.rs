//! Finds registers that are used while a load into them is in flight.

use std::ops::Range;

use super::{Hazard, HazardKind, WarpSite, merge};
use crate::sim::event::{Counts, Event, Observer, Queue, Site, Ticket};

#[derive(Default)]
struct Warp {
    completed: Counts,
    /// By register, the last load into it.
    loads: Vec<Option<(Ticket, Site)>>,
}

pub struct RegisterWaits {
    workgroup: [u32; 3],
    epoch: u64,
    warps: Vec<Warp>,
    hazards: Vec<Hazard>,
}

impl RegisterWaits {
    pub fn new(workgroup: [u32; 3], warps: usize) -> Self {
        Self { workgroup, epoch: 0, warps: (0..warps).map(|_| Warp::default()).collect(), hazards: Vec::new() }
    }

    pub fn finish(self) -> Vec<Hazard> {
        self.hazards
    }

    /// Reports the first of the registers that a load has yet to fill, unless that load is in the queue `behind`.
    #[inline]
    fn check(&mut self, warp: usize, site: Site, registers: &Range<usize>, behind: Option<Queue>) {
        let state = &self.warps[warp];
        for register in registers.start..registers.end.min(state.loads.len()) {
            if let Some((ticket, load)) = state.loads[register]
                && !state.completed.includes(ticket)
                && behind != Some(ticket.queue)
            {
                let hazard = Hazard {
                    workgroup: self.workgroup,
                    epoch: self.epoch,
                    first: WarpSite { warp, site: load },
                    second: WarpSite { warp, site },
                    kind: HazardKind::UsedBeforeWait { register },
                };
                merge(&mut self.hazards, [hazard]);
                return;
            }
        }
    }
}

impl Observer for RegisterWaits {
    #[inline]
    fn observe(&mut self, event: &Event) {
        match *event {
            Event::Instruction { warp, site, uses, .. } => {
                for registers in uses {
                    self.check(warp, site, registers, None);
                }
            }
            Event::Fill { warp, site, ticket, ref registers, in_order } => {
                let behind = if in_order { Some(ticket.queue) } else { None };
                self.check(warp, site, registers, behind);
                let loads = &mut self.warps[warp].loads;
                if loads.len() < registers.end {
                    loads.resize(registers.end, None);
                }
                loads[registers.clone()].fill(Some((ticket, site)));
            }
            Event::Completed { warp, ticket } => self.warps[warp].completed.include(ticket),
            Event::BarrierDone => self.epoch += 1,
            _ => {}
        }
    }
}
