//! One workgroup's accesses to global memory, kept until [`GlobalRaces`](super::GlobalRaces) takes them.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::order::Moment;
use crate::sim::event::{Event, Fence, GlobalBytes, GlobalEffect, Observer, Site};
use crate::sim::memory::Memory;

/// A log of this many bytes is to be handed over before the workgroup goes on.
const FULL_BYTES: usize = 4 << 20;

/// Which plain loads to log. Most are of buffers that nobody writes, and cannot race.
#[derive(Clone, Default)]
pub struct LoadFilter {
    /// The buffers that are known to be written. All loads of these are logged.
    pub written: Arc<FxHashSet<usize>>,
    /// How many bytes of each other buffer a workgroup logs, in case the buffer is written later.
    pub allowance: u64,
}

pub enum Action {
    Access {
        site: Site,
        effect: GlobalEffect,
        needs_release: bool,
        /// Its part of the log's `ranges`, and where its part of `stored` starts.
        ranges: Range<usize>,
        stored: usize,
    },
    Fence(Fence),
}

#[derive(Default)]
pub struct Entries {
    pub actions: Vec<(Moment, Action)>,
    pub ranges: Vec<Range<u64>>,
    pub stored: Vec<u8>,
    /// The buffers of which loads were left out.
    pub skipped: FxHashSet<usize>,
}

pub struct GlobalLog {
    pub(super) workgroup: [u32; 3],
    pub(super) entries: Entries,
    pub(super) filter: LoadFilter,
    /// By buffer, how many bytes of it the workgroup has loaded.
    loaded: FxHashMap<usize, u64>,
    /// The buffers that the workgroup has written, which `filter` may not know of yet.
    written: FxHashSet<usize>,
    logged: u32,
    barriers_passed: u32,
    /// By warp, whether it has arrived at the next barrier.
    has_arrived: Vec<bool>,
}

impl Observer for GlobalLog {
    #[inline]
    fn observe(&mut self, event: &Event) {
        match *event {
            Event::Global { warp, site, effect, bytes, needs_release } => {
                self.access(warp, site, effect, bytes, needs_release);
            }
            Event::Fence { warp, fence } => self.push(warp, Action::Fence(fence)),
            Event::Arrive { warp, .. } => self.has_arrived[warp] = true,
            Event::BarrierDone => {
                self.barriers_passed += 1;
                self.has_arrived.fill(false);
            }
            _ => {}
        }
    }
}

impl GlobalLog {
    pub fn new(workgroup: [u32; 3], warps: usize) -> Self {
        Self {
            workgroup,
            entries: Entries::default(),
            filter: LoadFilter::default(),
            loaded: FxHashMap::default(),
            written: FxHashSet::default(),
            logged: 0,
            barriers_passed: 0,
            has_arrived: vec![false; warps],
        }
    }

    pub fn is_full(&self) -> bool {
        let Entries { actions, ranges, stored, .. } = &self.entries;
        size_of_val(&actions[..]) + size_of_val(&ranges[..]) + stored.len() > FULL_BYTES
    }

    fn access(&mut self, warp: usize, site: Site, effect: GlobalEffect, bytes: &GlobalBytes, needs_release: bool) {
        let first = self.entries.ranges.len();
        for ranges in bytes.ranges.chunk_by(|one, other| buffer_of(one) == buffer_of(other)) {
            let buffer = buffer_of(&ranges[0]);
            if effect.writes() {
                self.written.insert(buffer);
            }
            if effect != GlobalEffect::Load || self.admits_load(buffer, ranges) {
                self.entries.ranges.extend_from_slice(ranges);
            }
        }
        let ranges = first..self.entries.ranges.len();
        if !ranges.is_empty() {
            let stored = self.entries.stored.len();
            self.entries.stored.extend_from_slice(&bytes.stored);
            self.push(warp, Action::Access { site, effect, needs_release, ranges, stored });
        }
    }

    fn admits_load(&mut self, buffer: usize, ranges: &[Range<u64>]) -> bool {
        if self.written.contains(&buffer) || self.filter.written.contains(&buffer) {
            return true;
        }
        let loaded = self.loaded.entry(buffer).or_default();
        if *loaded >= self.filter.allowance {
            self.entries.skipped.insert(buffer);
            return false;
        }
        *loaded += ranges.iter().map(|range| range.end - range.start).sum::<u64>();
        true
    }

    fn push(&mut self, warp: usize, action: Action) {
        self.logged += 1;
        let moment = Moment {
            warp: warp as u32,
            order: self.logged,
            arrived: self.barriers_passed + u32::from(self.has_arrived[warp]),
            passed: self.barriers_passed,
        };
        self.entries.actions.push((moment, action));
    }
}

pub fn buffer_of(range: &Range<u64>) -> usize {
    Memory::nearest(range.start).0
}
