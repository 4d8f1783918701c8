//! The happens-before tracker of one workgroup, for IR and machine code alike.
//!
//! Barriers pair up by count and cut time into epochs. An LDS access is live from the epoch in which it issues to the
//! one in which its warp waits for it, so a barrier without a wait orders nothing that is in flight. Two warps race when
//! they touch one byte, not both reading, with accesses that are live in the same epoch. Epochs are judged whole, at
//! their end, which makes the findings independent of the order in which the warps ran.

mod finding;
mod footprint;
#[cfg(test)]
mod tests;
mod warp;

use std::ops::Range;

pub use finding::{Conflict, Gap, Hazard, HazardKind, Party, Site, merge};
use footprint::Coverage;
pub use footprint::Footprint;
use warp::{Access, State, Warp};

/// A class of memory operations of one warp that complete in the order of their issue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Queue {
    Lds,
    /// Global loads and copies to LDS, and stores where they share the counter. In IR, commit groups.
    Vector,
    /// Global stores, where they have a counter of their own.
    Store,
    /// These return in any order, so only a wait for all of them may be passed on.
    Scalar,
}

/// An operation's place in its warp's queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    queue: Queue,
    number: u64,
}

/// What an access does to its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Read,
    Write,
    /// A write of what the bytes hold already. Warps with copies of one element all store it, from one place, and that
    /// is no race; against any other access it counts as a write.
    Rewrite,
    Atomic,
}

/// Run every warp until it has called [`arrive`](Self::arrive) or [`exit`](Self::exit), call
/// [`release`](Self::release), and repeat.
pub struct Tracker {
    workgroup: [u32; 3],
    epoch: u64,
    warps: Vec<Warp>,
    hazards: Vec<Hazard>,
}

impl Tracker {
    /// The tracker of the workgroup with this id.
    pub fn new(workgroup: [u32; 3], warps: usize) -> Self {
        Self { workgroup, epoch: 0, warps: (0..warps).map(|_| Warp::default()).collect(), hazards: Vec::new() }
    }

    /// Counts one more operation in the queue. Call it for everything that the hardware's counter counts.
    pub fn issue(&mut self, warp: usize, queue: Queue) -> Ticket {
        let ticket = self.upcoming(warp, queue);
        self.warps[warp].issued[queue as usize] += 1;
        ticket
    }

    /// The ticket that the next [`issue`](Self::issue) will return: that of a commit group which is still open.
    pub fn upcoming(&self, warp: usize, queue: Queue) -> Ticket {
        Ticket { queue, number: self.warps[warp].issued[queue as usize] }
    }

    /// The warp waits until at most `outstanding` operations of the queue remain.
    pub fn wait(&mut self, warp: usize, queue: Queue, outstanding: u64) {
        let warp = &mut self.warps[warp];
        warp.complete(queue, warp.issued[queue as usize].saturating_sub(outstanding));
    }

    /// The warp waits for this operation, and hence for those before it in its queue.
    pub fn wait_for(&mut self, warp: usize, ticket: Ticket) {
        self.warps[warp].complete(ticket.queue, ticket.number + 1);
    }

    /// The operation with this ticket touches LDS.
    pub fn access(&mut self, warp: usize, site: Site, ticket: Ticket, effect: Effect, bytes: Footprint) {
        let access = Access {
            party: Party { warp, site },
            ticket,
            effect,
            bytes,
            epoch: self.epoch,
            order: self.warps[warp].made,
            crossed: None,
        };
        let state = &self.warps[warp];
        if state.has_other_queue_in_flight(ticket.queue) {
            let unordered =
                state.accesses.iter().filter(|own| own.ticket.queue != ticket.queue && state.in_flight(own.ticket));
            let found = unordered.filter_map(|own| race(self.workgroup, own, &access, Gap::NoWait));
            merge(&mut self.hazards, found);
        }
        self.warps[warp].record(access);
    }

    /// The operation with this ticket will fill these registers, in any numbering that starts near 0.
    pub fn load_registers(&mut self, warp: usize, site: Site, ticket: Ticket, registers: Range<usize>) {
        // Loads of one queue land in order, so only another queue's can be overtaken.
        self.check_registers(warp, site, registers.clone(), Some(ticket.queue));
        let loads = &mut self.warps[warp].loads;
        if loads.len() < registers.end {
            loads.resize(registers.end, None);
        }
        loads[registers].fill(Some((ticket, site)));
    }

    /// An instruction reads or overwrites these registers.
    #[inline]
    pub fn use_registers(&mut self, warp: usize, site: Site, registers: Range<usize>) {
        self.check_registers(warp, site, registers, None);
    }

    #[inline]
    fn check_registers(&mut self, warp: usize, site: Site, registers: Range<usize>, ordered: Option<Queue>) {
        let state = &self.warps[warp];
        for register in registers.start..registers.end.min(state.loads.len()) {
            if let Some((ticket, load)) = state.loads[register]
                && state.in_flight(ticket)
                && ordered != Some(ticket.queue)
            {
                return self.report(
                    Party { warp, site: load },
                    Party { warp, site },
                    HazardKind::UsedBeforeWait { register },
                );
            }
        }
    }

    /// The warp reaches a barrier. A fenced barrier is a [`wait`](Self::wait) and then this.
    pub fn arrive(&mut self, warp: usize, site: Site) {
        self.warps[warp].state = State::AtBarrier(site);
    }

    /// The warp ends.
    pub fn exit(&mut self, warp: usize, site: Site) {
        self.warps[warp].state = State::Ended { site, passed: self.epoch };
    }

    /// Ends the epoch and lets the waiting warps go on. As in hardware, warps that have ended do not hold them up.
    pub fn release(&mut self) {
        self.find_races();
        self.find_unequal_barriers();
        self.warps.iter_mut().for_each(Warp::pass_barrier);
        self.epoch += 1;
    }

    /// Ends the last epoch and returns the hazards, earliest first.
    pub fn finish(mut self) -> Vec<Hazard> {
        self.find_races();
        self.hazards
    }

    fn report(&mut self, first: Party, second: Party, kind: HazardKind) {
        merge(&mut self.hazards, [Hazard { workgroup: self.workgroup, epoch: self.epoch, first, second, kind }]);
    }

    fn find_unequal_barriers(&mut self) {
        let states = || self.warps.iter().map(|warp| warp.state).enumerate();
        let ended = states().find_map(|(warp, state)| match state {
            State::Ended { site, passed } if passed == self.epoch => Some(Party { warp, site }),
            _ => None,
        });
        let waiting = states().find_map(|(warp, state)| match state {
            State::AtBarrier(site) => Some(Party { warp, site }),
            _ => None,
        });
        if let (Some(ended), Some(waiting)) = (ended, waiting) {
            self.report(ended, waiting, HazardKind::UnequalBarriers { passed: self.epoch });
        }
    }

    fn find_races(&mut self) {
        if self.warps.iter().flat_map(|warp| &warp.accesses).all(|access| access.effect == Effect::Read) {
            return;
        }
        let (mut read, mut written) = (Coverage::default(), Coverage::default());
        for (index, warp) in self.warps.iter().enumerate() {
            let suspect = |access: &&Access| {
                written.meets(&access.bytes) || (access.effect != Effect::Read && read.meets(&access.bytes))
            };
            for access in warp.accesses.iter().filter(suspect) {
                let others = self.warps[..index].iter().flat_map(|warp| &warp.accesses);
                // A pair from before this epoch has been judged already.
                let fresh = others.filter(|other| other.epoch.max(access.epoch) == self.epoch);
                merge(
                    &mut self.hazards,
                    fresh.filter_map(|other| race_between_warps(self.workgroup, &self.warps, other, access)),
                );
            }
            for access in &warp.accesses {
                if access.effect == Effect::Read { read.add(&access.bytes) } else { written.add(&access.bytes) }
            }
        }
    }
}

fn race_between_warps(workgroup: [u32; 3], warps: &[Warp], one: &Access, other: &Access) -> Option<Hazard> {
    // Within one epoch, the access that its program reaches first is called the first.
    let order = |access: &Access| (access.epoch, access.order);
    let (first, second) = if order(other) < order(one) { (other, one) } else { (one, other) };
    let gap = first.crossed.map_or(Gap::NoBarrier(warps[first.party.warp].last_barrier), Gap::Unfenced);
    race(workgroup, first, second, gap)
}

fn race(workgroup: [u32; 3], first: &Access, second: &Access, gap: Gap) -> Option<Hazard> {
    let one_place = first.party.site.place == second.party.site.place;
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
    Some(Hazard { workgroup, epoch: second.epoch, first: first.party, second: second.party, kind })
}
