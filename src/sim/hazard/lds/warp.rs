//! What the check of LDS remembers of one warp.

use indexmap::IndexMap;

use crate::sim::event::{Counts, Effect, Queue, Site, Ticket};
use crate::sim::hazard::{Footprint, WarpSite};

/// Past this many live accesses, a warp's are merged by place, so that a loop without barriers takes bounded memory.
const MERGE_AT: usize = 2048;

/// No wait leaves this many operations outstanding, so older ones all complete together.
const DEEPEST_WAIT: u64 = 256;

pub struct Access {
    pub by: WarpSite,
    pub ticket: Ticket,
    pub effect: Effect,
    pub bytes: Footprint,
    /// The epoch of its issue.
    pub epoch: u64,
    /// How many accesses its warp had made before it. Warps run one program, so this is its place in that program,
    /// even where one group runs a barrier behind the other.
    pub order: u64,
    /// The last barrier that its warp passed while it was in flight.
    pub crossed: Option<Site>,
}

#[derive(Clone, Copy, Default)]
pub enum State {
    #[default]
    Running,
    /// The barrier orders what had `completed` on arrival. A wait between the halves of a split one is too late.
    Arrived {
        site: Site,
        completed: Counts,
    },
    Ended {
        site: Site,
        passed: u64,
    },
}

/// Which wait completes an access.
#[derive(PartialEq, Eq, Hash)]
enum Completion {
    /// An earlier one, before the warp arrived at any barrier that it is now in.
    Done,
    /// Any wait on its queue.
    Next,
    /// One that reaches this number in its queue.
    At(u64),
}

#[derive(Default)]
pub struct Warp {
    pub state: State,
    pub last_barrier: Option<Site>,
    pub completed: Counts,
    /// For each queue, how many operations it had issued when it last touched LDS.
    touched: Counts,
    /// The accesses that are live in this epoch.
    pub accesses: Vec<Access>,
    /// How many accesses it has made in all.
    pub made: u64,
    /// How many were left by the last merge.
    after_merge: usize,
}

impl Warp {
    pub fn has_other_queue_in_flight(&self, queue: Queue) -> bool {
        let other = if queue == Queue::Lds { Queue::Vector } else { Queue::Lds };
        self.touched.of(other) > self.completed.of(other)
    }

    pub fn record(&mut self, access: Access) {
        debug_assert!(matches!(access.ticket.queue, Queue::Lds | Queue::Vector), "no other queue reaches LDS");
        self.touched.include(access.ticket);
        self.accesses.push(access);
        self.made += 1;
        if self.accesses.len() >= MERGE_AT.max(2 * self.after_merge) {
            self.merge_by_place();
        }
    }

    pub fn arrive(&mut self, site: Site) {
        self.state = State::Arrived { site, completed: self.completed };
    }

    pub fn pass_barrier(&mut self) {
        let State::Arrived { site, completed } = self.state else {
            // The warp has ended, and its accesses were judged in the epoch in which it did.
            self.accesses.clear();
            return;
        };
        self.accesses.retain(|access| !completed.includes(access.ticket));
        for access in &mut self.accesses {
            access.crossed = Some(site);
        }
        self.state = State::Running;
        self.last_barrier = Some(site);
    }

    fn completion(&self, ticket: Ticket) -> Completion {
        let completed = match self.state {
            State::Arrived { completed, .. } => completed,
            State::Running | State::Ended { .. } => self.completed,
        };
        if completed.includes(ticket) {
            Completion::Done
        } else if ticket.number + DEEPEST_WAIT < self.touched.of(ticket.queue) {
            Completion::Next
        } else {
            Completion::At(ticket.number)
        }
    }

    /// Merges the accesses of one place that no later wait can tell apart.
    fn merge_by_place(&mut self) {
        let mut merged: IndexMap<_, Access> = IndexMap::new();
        for mut access in std::mem::take(&mut self.accesses) {
            let key = (access.by.site.place, access.effect, access.ticket.queue, self.completion(access.ticket));
            if let Some(earlier) = merged.get(&key) {
                access.bytes = earlier.bytes.union(&access.bytes);
            }
            merged.insert(key, access);
        }
        self.accesses = merged.into_values().collect();
        self.after_merge = self.accesses.len();
    }
}
