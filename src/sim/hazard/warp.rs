//! What the tracker remembers of one warp.

use indexmap::IndexMap;

use super::{Effect, Footprint, Party, Queue, Site, Ticket};

/// Past this many live accesses, a warp's are merged by place, so that a loop without barriers takes bounded memory.
const MERGE_AT: usize = 2048;

/// No wait leaves this many operations outstanding, so older ones all complete together.
const DEEPEST_WAIT: u64 = 256;

pub struct Access {
    pub party: Party,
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
    AtBarrier(Site),
    Ended {
        site: Site,
        passed: u64,
    },
}

#[derive(Default)]
pub struct Warp {
    pub state: State,
    pub last_barrier: Option<Site>,
    /// By queue: how many operations have issued, how many have completed, and one past the last that touched LDS.
    pub issued: [u64; 4],
    completed: [u64; 4],
    touched: [u64; 4],
    /// The accesses that are live in this epoch.
    pub accesses: Vec<Access>,
    pub made: u64,
    after_merge: usize,
    /// By register, the last load into it.
    pub loads: Vec<Option<(Ticket, Site)>>,
}

impl Warp {
    #[inline]
    pub fn in_flight(&self, ticket: Ticket) -> bool {
        ticket.number >= self.completed[ticket.queue as usize]
    }

    pub fn has_other_queue_in_flight(&self, queue: Queue) -> bool {
        (0..self.touched.len()).any(|other| other != queue as usize && self.touched[other] > self.completed[other])
    }

    pub fn complete(&mut self, queue: Queue, count: u64) {
        let completed = &mut self.completed[queue as usize];
        *completed = count.max(*completed);
    }

    pub fn record(&mut self, access: Access) {
        self.touched[access.ticket.queue as usize] = access.ticket.number + 1;
        self.accesses.push(access);
        self.made += 1;
        if self.accesses.len() >= MERGE_AT.max(2 * self.after_merge) {
            self.merge_by_place();
        }
    }

    pub fn pass_barrier(&mut self) {
        let State::AtBarrier(barrier) = self.state else {
            return self.accesses.clear();
        };
        let completed = self.completed;
        self.accesses.retain_mut(|access| {
            access.crossed = Some(barrier);
            access.ticket.number >= completed[access.ticket.queue as usize]
        });
        (self.state, self.last_barrier) = (State::Running, Some(barrier));
    }

    /// Merges the accesses of one place that no later wait can tell apart.
    fn merge_by_place(&mut self) {
        let mut merged: IndexMap<_, Access> = IndexMap::new();
        for access in std::mem::take(&mut self.accesses) {
            let Ticket { queue, number } = access.ticket;
            let recent = number + DEEPEST_WAIT >= self.issued[queue as usize];
            let fate = self.in_flight(access.ticket).then_some(recent.then_some(number));
            let key = (access.party.site.place, access.effect, queue, fate);
            let bytes =
                merged.get(&key).map_or_else(|| access.bytes.clone(), |earlier| earlier.bytes.union(&access.bytes));
            merged.insert(key, Access { bytes, ..access });
        }
        self.accesses = merged.into_values().collect();
        self.after_merge = self.accesses.len();
    }
}
