//! How often each loop of a kernel went round.

use std::collections::BTreeMap;

use crate::ir::OpId;

/// The trips of one loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopTrips {
    /// Over all entries and workgroups.
    pub total: u64,
    /// The most in one entry.
    pub most: u32,
    /// The lowest workgroup in which it made `most` trips.
    pub workgroup: [u32; 3],
}

/// The trips of each loop whose body ran. A loop that is absent was never entered.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trips(BTreeMap<OpId, LoopTrips>);

impl Trips {
    pub fn get(&self, the_loop: OpId) -> Option<LoopTrips> {
        self.0.get(&the_loop).copied()
    }

    /// The most trips in one entry; 0 for a loop that was never entered.
    pub fn most(&self, the_loop: OpId) -> u32 {
        self.get(the_loop).map_or(0, |trips| trips.most)
    }

    /// The trips over all entries and workgroups.
    pub fn total(&self, the_loop: OpId) -> u64 {
        self.get(the_loop).map_or(0, |trips| trips.total)
    }

    pub fn iter(&self) -> impl Iterator<Item = (OpId, LoopTrips)> + '_ {
        self.0.iter().map(|(&the_loop, &trips)| (the_loop, trips))
    }

    /// Adds the trips of other workgroups, or of another launch.
    pub fn merge(&mut self, other: &Trips) {
        for (the_loop, trips) in other.iter() {
            self.add(the_loop, trips);
        }
    }

    pub(super) fn add(&mut self, the_loop: OpId, more: LoopTrips) {
        let known = self.0.entry(the_loop).or_insert(LoopTrips { total: 0, ..more });
        known.total = known.total.saturating_add(more.total);
        if more.most > known.most || (more.most == known.most && more.workgroup < known.workgroup) {
            known.most = more.most;
            known.workgroup = more.workgroup;
        }
    }
}
