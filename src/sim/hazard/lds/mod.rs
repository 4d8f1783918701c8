//! Finds races on the LDS of one workgroup, and barriers that not all its warps take.
//!
//! Barriers pair up by count and cut time into epochs. An LDS access is live from the epoch in which it issues to the
//! one in which its warp waits for it, so a barrier without a wait orders nothing that is in flight. Two warps race when
//! they touch one byte, not both reading, with accesses that are live in the same epoch. Epochs are judged whole, at
//! their end, which makes the findings independent of the order in which the warps ran.
//!
//! ```text
//! epoch   warp 0        warp 1
//!   0                   read X      live in epochs 0 and 1, since the wait comes after the barrier
//!         barrier       barrier
//!   1     write X       wait        the write is live in epoch 1 too: a write after a read
//! ```
//!
//! With the wait before the barrier, the read would be live in epoch 0 alone, and there would be no race.

mod warp;

use warp::{Access, State, Warp};

use super::footprint::Coverage;
use super::{Conflict, Footprint, Gap, Hazard, HazardKind, WarpSite, merge};
use crate::sim::event::{Effect, Event, Observer, Ticket};

pub struct LdsRaces {
    workgroup: [u32; 3],
    epoch: u64,
    warps: Vec<Warp>,
    hazards: Vec<Hazard>,
}

impl Observer for LdsRaces {
    #[inline]
    fn observe(&mut self, event: &Event) {
        match *event {
            Event::Lds { warp, site, ticket, effect, bytes } => {
                self.access(WarpSite { warp, site }, ticket, effect, bytes.clone());
            }
            Event::Completed { warp, ticket } => self.warps[warp].completed.include(ticket),
            Event::Arrive { warp, site } => self.warps[warp].arrive(site),
            Event::Exit { warp, site } => self.warps[warp].state = State::Ended { site, passed: self.epoch },
            Event::BarrierDone => self.end_epoch(),
            _ => {}
        }
    }
}

impl LdsRaces {
    pub fn new(workgroup: [u32; 3], warps: usize) -> Self {
        Self { workgroup, epoch: 0, warps: (0..warps).map(|_| Warp::default()).collect(), hazards: Vec::new() }
    }

    /// Ends the last epoch and returns the hazards, earliest first.
    pub fn finish(mut self) -> Vec<Hazard> {
        self.find_races();
        self.hazards
    }

    fn access(&mut self, by: WarpSite, ticket: Ticket, effect: Effect, bytes: Footprint) {
        let warp = &mut self.warps[by.warp];
        let access = Access { by, ticket, effect, bytes, epoch: self.epoch, order: warp.made, crossed: None };
        // Only the accesses of one queue stay in order, so a warp can race with its own copies.
        if warp.has_other_queue_in_flight(ticket.queue) {
            for own in &warp.accesses {
                if own.ticket.queue != ticket.queue && !warp.completed.includes(own.ticket) {
                    merge(&mut self.hazards, race(self.workgroup, own, &access, Gap::NoWait));
                }
            }
        }
        warp.record(access);
    }

    fn end_epoch(&mut self) {
        self.find_races();
        self.find_unequal_barriers();
        for warp in &mut self.warps {
            debug_assert!(!matches!(warp.state, State::Running), "an epoch ends when all warps have arrived or ended");
            warp.pass_barrier();
        }
        self.epoch += 1;
    }

    fn find_unequal_barriers(&mut self) {
        let mut ended = None;
        let mut waiting = None;
        // Backwards, so that the lowest warp of each kind is left.
        for (warp, state) in self.warps.iter().enumerate().rev() {
            match state.state {
                State::Ended { site, passed } if passed == self.epoch => ended = Some(WarpSite { warp, site }),
                State::Arrived { site, .. } => waiting = Some(WarpSite { warp, site }),
                State::Ended { .. } | State::Running => {}
            }
        }
        if let (Some(first), Some(second)) = (ended, waiting) {
            let kind = HazardKind::UnequalBarriers { passed: self.epoch };
            merge(&mut self.hazards, [Hazard { workgroup: self.workgroup, epoch: self.epoch, first, second, kind }]);
        }
    }

    /// Compares each warp's accesses with those of the warps before it. The union of what those read and wrote rules
    /// out nearly every access, so that few are compared in pairs.
    fn find_races(&mut self) {
        if self.warps.iter().flat_map(|warp| &warp.accesses).all(|access| access.effect == Effect::Read) {
            return;
        }
        let mut read = Coverage::default();
        let mut written = Coverage::default();
        for (index, warp) in self.warps.iter().enumerate() {
            for access in &warp.accesses {
                let overwrites_read = access.effect != Effect::Read && read.meets(&access.bytes);
                if !overwrites_read && !written.meets(&access.bytes) {
                    continue;
                }
                for other in self.warps[..index].iter().flat_map(|warp| &warp.accesses) {
                    // A pair from before this epoch has been judged already.
                    if other.epoch.max(access.epoch) == self.epoch {
                        merge(&mut self.hazards, race_between_warps(self.workgroup, &self.warps, other, access));
                    }
                }
            }
            for access in &warp.accesses {
                if access.effect == Effect::Read { read.add(&access.bytes) } else { written.add(&access.bytes) }
            }
        }
    }
}

fn race_between_warps(workgroup: [u32; 3], warps: &[Warp], one: &Access, other: &Access) -> Option<Hazard> {
    // Within one epoch, the access that its program reaches first is called the first.
    let (first, second) = if (other.epoch, other.order) < (one.epoch, one.order) { (other, one) } else { (one, other) };
    let gap = match first.crossed {
        Some(barrier) => Gap::Unfenced(barrier),
        None => Gap::NoBarrier(warps[first.by.warp].last_barrier),
    };
    race(workgroup, first, second, gap)
}

fn race(workgroup: [u32; 3], first: &Access, second: &Access, gap: Gap) -> Option<Hazard> {
    // Warps that hold copies of one element all store it, with one instruction and the same value. That is no race.
    let one_place = first.by.site.place == second.by.site.place;
    let conflict = match (first.effect, second.effect) {
        (Effect::Read, Effect::Read) | (Effect::Atomic, Effect::Atomic) => return None,
        (Effect::Rewrite, Effect::Write | Effect::Rewrite) | (Effect::Write, Effect::Rewrite) if one_place => {
            return None;
        }
        (Effect::Read, _) => Conflict::WriteAfterRead,
        (_, Effect::Read) => Conflict::ReadAfterWrite,
        _ => Conflict::WriteAfterWrite,
    };
    let kind = HazardKind::Race { conflict, offset: first.bytes.first_common(&second.bytes)?, gap };
    Some(Hazard { workgroup, epoch: second.epoch, first: first.by, second: second.by, kind })
}

#[cfg(test)]
impl LdsRaces {
    pub fn live_accesses(&self, warp: usize) -> usize {
        self.warps[warp].accesses.len()
    }
}
