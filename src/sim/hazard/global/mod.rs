//! Finds races on global memory, between the warps of a workgroup and between workgroups.
//!
//! Each workgroup logs its accesses while it runs. Whenever it pauses or ends, [`GlobalRaces`] replays the log on a
//! shadow of the buffers, which holds for each byte the last store and the accesses since. A new access is compared
//! with those that it conflicts with, and `order` says whether they happen before it. Logs arrive in an order that is
//! the same in every run and agrees with happens-before, so the findings are repeatable.

mod judge;
mod log;
mod order;
mod shadow;

use std::ops::Range;
use std::sync::Arc;

use judge::Judge;
pub use log::GlobalLog;
use log::{Action, LoadFilter, buffer_of};
use order::Moment;
use rustc_hash::{FxHashMap, FxHashSet};
use shadow::Shadow;

use super::Hazard;
use crate::sim::event::{GlobalEffect, Site};
use crate::sim::memory::Memory;

/// How many bytes of each buffer that is not known to be written the whole grid logs loads of.
const LOAD_ALLOWANCE: u64 = 1 << 20;

/// One warp's part in one op or instruction.
pub struct Access {
    workgroup: [u32; 3],
    moment: Moment,
    site: Site,
    effect: GlobalEffect,
    needs_release: bool,
    /// How many signals had been made before it.
    time: u32,
}

impl Access {
    fn is_by_warp_of(&self, other: &Self) -> bool {
        self.workgroup == other.workgroup && self.moment.warp == other.moment.warp
    }
}

/// The check of one run of a grid.
pub struct GlobalRaces<'a> {
    memory: &'a Memory,
    filter: LoadFilter,
    skipped: FxHashSet<usize>,
    shadows: FxHashMap<usize, Shadow>,
    judge: Judge<'a>,
}

impl<'a> GlobalRaces<'a> {
    pub fn new(memory: &'a Memory, workgroups: u64) -> Self {
        let filter = LoadFilter { written: Arc::default(), allowance: LOAD_ALLOWANCE / workgroups.max(1) };
        Self::with_filter(memory, filter)
    }

    fn with_filter(memory: &'a Memory, filter: LoadFilter) -> Self {
        Self { memory, filter, skipped: FxHashSet::default(), shadows: FxHashMap::default(), judge: Judge::new(memory) }
    }

    /// Whether loads were left out of a buffer that has turned out to be written. Then the grid must run again.
    pub fn has_missed_loads(&self) -> bool {
        !self.skipped.is_disjoint(&self.filter.written)
    }

    /// The check for that new run, which knows from the start that the buffer is written.
    pub fn start_over(self) -> Self {
        Self::with_filter(self.memory, self.filter)
    }

    /// Tells a workgroup that is about to run which loads to log.
    pub fn prepare(&self, log: &mut GlobalLog) {
        log.filter = self.filter.clone();
    }

    /// Judges what a workgroup has logged since the last time, and empties its log.
    pub fn take(&mut self, log: &mut GlobalLog) {
        let entries = std::mem::take(&mut log.entries);
        let workgroup = log.workgroup;
        self.skipped.extend(entries.skipped);
        for (moment, action) in entries.actions {
            match action {
                Action::Fence(fence) => self.judge.order.add_fence(workgroup, moment, fence),
                Action::Access { site, effect, needs_release, ranges, stored } => {
                    let time = self.judge.order.time();
                    let access = Access { workgroup, moment, site, effect, needs_release, time };
                    self.access(access, &entries.ranges[ranges], &entries.stored[stored..]);
                }
            }
        }
    }

    /// The races, earliest first.
    pub fn finish(self) -> Vec<Hazard> {
        self.judge.finish()
    }

    fn access(&mut self, access: Access, ranges: &[Range<u64>], mut stored: &[u8]) {
        let effect = access.effect;
        self.judge.begin(access);
        for ranges in ranges.chunk_by(|one, other| buffer_of(one) == buffer_of(other)) {
            let buffer = buffer_of(&ranges[0]);
            if effect.writes() && !self.filter.written.contains(&buffer) {
                Arc::make_mut(&mut self.filter.written).insert(buffer);
            }
            let shadow = self.shadows.entry(buffer).or_insert_with(|| Shadow::new(self.memory.length(buffer)));
            for range in ranges {
                let start = (range.start - Memory::address(buffer)) as usize;
                let size = (range.end - range.start) as usize;
                let (data, rest) = stored.split_at(if effect.is_store() { size } else { 0 });
                stored = rest;
                shadow.update(start..start + size, data, |state, offset, is_same| {
                    self.judge.touch(state, is_same, (buffer, offset))
                });
            }
        }
        self.judge.end();
    }
}
