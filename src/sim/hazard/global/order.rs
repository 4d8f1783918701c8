//! Decides whether one access to global memory happens before another.
//!
//! Within a workgroup, program order and barriers decide. Between workgroups it takes a chain: the first access, a
//! *signal* (an atomic or a store to a flag), a *receipt* (an atomic or a coherent load that reads the signal), perhaps
//! more signals and receipts, and the second access. A cached store also needs a release before the first signal, and
//! a cached load an acquire after the last receipt.
//!
//! ```text
//! workgroup A: store X, release, atomic on F ─┐          (a signal)
//! workgroup B:                   atomic on F ◄┘─┐        (a receipt, and a signal again)
//! workgroup C:                   poll of F ◄────┘ acquire, load X
//! ```
//!
//! To order A's store before C's load, the search starts at C's last receipt before its acquire. That read B's signal,
//! which follows B's receipt, which read A's signal. A's store and its release precede that one, so the chain holds.
//!
//! Vector clocks would grow with the square of the grid as soon as all workgroups add to one counter. So the signals
//! and receipts are kept as a graph, which is searched only for accesses that do conflict.

use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Access;
use crate::sim::event::{Fence, GlobalEffect};
use crate::sim::hazard::Missing;

/// How many searches are kept to be taken up again.
const KEPT_SEARCHES: usize = 32;

/// A point in the run of one workgroup.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub warp: u32,
    /// Differs between the moments of a workgroup, and grows along each warp's program.
    pub order: u32,
    /// How many barriers the warp has arrived at, and passed. They differ between the halves of a split barrier.
    pub arrived: u32,
    pub passed: u32,
}

impl Moment {
    /// Whether it is `later` or comes before it, in one workgroup.
    fn precedes(self, later: Self) -> bool {
        if self.warp == later.warp { self.order <= later.order } else { self.arrived < later.passed }
    }
}

/// Signals are numbered in the order in which they were made, which is the same in every run.
pub type SignalId = u32;

type ReceiptId = u32;

type WorkgroupId = [u32; 3];

type KnownAfter = SmallVec<[(WorkgroupId, Moment); 2]>;

/// The fences that a chain must have at its two ends.
#[derive(Clone, Copy)]
struct Fences {
    release: bool,
    acquire: bool,
}

impl Fences {
    const NONE: Self = Self { release: false, acquire: false };
}

struct Receipt {
    signals: SmallVec<[SignalId; 2]>,
    /// The same warp's receipt before this one.
    previous: Option<ReceiptId>,
    /// How many signals had been made. It has seen none of the later ones.
    time: u32,
}

/// Each list is in program order.
#[derive(Default)]
struct WarpHistory {
    receipts: Vec<(Moment, ReceiptId)>,
    releases: Vec<Moment>,
    acquires: Vec<Moment>,
}

#[derive(Default)]
struct Graph {
    signals: Vec<(WorkgroupId, Moment)>,
    receipts: Vec<Receipt>,
    histories: FxHashMap<WorkgroupId, Vec<WarpHistory>>,
}

/// A search backwards in time from some receipts. It goes only as far back as it has been asked to.
#[derive(Default)]
struct Search {
    /// With their times, the latest on top.
    pending: BinaryHeap<(u32, ReceiptId)>,
    visited: FxHashSet<ReceiptId>,
    /// By workgroup, the last signal of each warp from which a chain leads to those receipts.
    reached: FxHashMap<WorkgroupId, Vec<Moment>>,
}

#[derive(Default)]
pub struct Order {
    graph: Graph,
    /// By the receipts that they started from.
    searches: FxHashMap<Vec<ReceiptId>, Search>,
    /// By an access, and whether it needed a release, moments that are known to come after it: one in each of the last
    /// two workgroups that a chain led to. A search that reaches one of them has its answer. Without this, the nth
    /// holder of a lock would search back through all n - 1 before it.
    known_after: FxHashMap<(WorkgroupId, u32, bool), KnownAfter>,
}

impl Order {
    /// How many signals have been made.
    pub fn time(&self) -> u32 {
        self.graph.signals.len() as u32
    }

    pub fn add_signal(&mut self, workgroup: WorkgroupId, moment: Moment) {
        self.graph.signals.push((workgroup, moment));
    }

    pub fn add_receipt(&mut self, workgroup: WorkgroupId, moment: Moment, signals: SmallVec<[SignalId; 2]>) {
        let id = self.graph.receipts.len() as ReceiptId;
        let time = self.time();
        let previous = self.graph.history(workgroup, moment).receipts.last().map(|&(_, previous)| previous);
        // A poll that sees nothing new adds nothing.
        if previous.is_some_and(|previous| self.graph.receipts[previous as usize].signals == signals) {
            return;
        }
        self.graph.history(workgroup, moment).receipts.push((moment, id));
        self.graph.receipts.push(Receipt { signals, previous, time });
    }

    pub fn add_fence(&mut self, workgroup: WorkgroupId, moment: Moment, fence: Fence) {
        let history = self.graph.history(workgroup, moment);
        match fence {
            Fence::Release => history.releases.push(moment),
            Fence::Acquire => history.acquires.push(moment),
        }
    }

    /// What keeps `first`, which ran earlier, from happening before `second`, if anything does.
    pub fn missing(&mut self, first: &Access, second: &Access) -> Option<Missing> {
        debug_assert!(first.time <= second.time, "accesses are judged in the order in which they ran");
        if first.workgroup == second.workgroup {
            if self.graph.is_done_by(first, second.moment) || self.has_chain(first, second, Fences::NONE) {
                return None;
            }
            return Some(if first.moment.precedes(second.moment) { Missing::Wait } else { Missing::Barrier });
        }
        let needed = Fences {
            release: first.effect == GlobalEffect::Store,
            acquire: first.effect.writes() && second.effect == GlobalEffect::Load,
        };
        if self.has_chain(first, second, needed) {
            None
        } else if !self.has_chain(first, second, Fences::NONE) {
            Some(Missing::Signal)
        } else if !self.has_chain(first, second, Fences { acquire: false, ..needed }) {
            Some(Missing::Release)
        } else {
            Some(Missing::Acquire)
        }
    }

    /// Whether signals lead from `first` to `second`, with the fences that are asked for.
    fn has_chain(&mut self, first: &Access, second: &Access, Fences { release, acquire }: Fences) -> bool {
        let graph = &self.graph;
        let start = graph.receipts_before(second, acquire);
        if start.is_empty() {
            return false;
        }
        if self.searches.len() >= KEPT_SEARCHES {
            self.searches.clear();
        }
        let search = self.searches.entry(start).or_insert_with_key(|start| Search::new(graph, start));
        let known_after = self.known_after.entry((first.workgroup, first.moment.order, release)).or_default();
        loop {
            let reaches_first = search.signals(first.workgroup).any(|signal| graph.publishes(signal, first, release));
            if reaches_first || search.reaches_any(known_after) {
                break;
            }
            if !search.step_back(graph, first.time) {
                return false;
            }
        }
        if known_after.last().is_none_or(|&(workgroup, _)| workgroup != second.workgroup) {
            if known_after.len() == 2 {
                known_after.remove(0);
            }
            known_after.push((second.workgroup, second.moment));
        }
        true
    }
}

impl Graph {
    fn history(&mut self, workgroup: WorkgroupId, moment: Moment) -> &mut WarpHistory {
        let warps = self.histories.entry(workgroup).or_default();
        if warps.len() <= moment.warp as usize {
            warps.resize_with(moment.warp as usize + 1, WarpHistory::default);
        }
        &mut warps[moment.warp as usize]
    }

    fn warps(&self, workgroup: WorkgroupId) -> &[WarpHistory] {
        self.histories.get(&workgroup).map_or(&[], Vec::as_slice)
    }

    /// The receipts at which a chain to an access can end, sorted. With `acquire`, one must lie in between.
    fn receipts_before(&self, access: &Access, acquire: bool) -> Vec<ReceiptId> {
        // An atomic is not ordered by what it reads itself: in another run it comes first.
        let just_before = Moment { order: access.moment.order - 1, ..access.moment };
        let mut receipts = Vec::new();
        if acquire {
            for history in self.warps(access.workgroup) {
                if let Some(fence) = last_before(&history.acquires, just_before) {
                    receipts.extend(self.last_receipts(access.workgroup, fence));
                }
            }
        } else {
            receipts.extend(self.last_receipts(access.workgroup, just_before));
        }
        receipts.sort_unstable();
        receipts.dedup();
        receipts
    }

    /// Each warp's last receipt before a moment.
    fn last_receipts(&self, workgroup: WorkgroupId, moment: Moment) -> impl Iterator<Item = ReceiptId> {
        self.warps(workgroup).iter().filter_map(move |history| {
            let count = history.receipts.partition_point(|(receipt, _)| receipt.precedes(moment));
            history.receipts[..count].last().map(|&(_, id)| id)
        })
    }

    /// Whether the warp of `later`, in the same workgroup, sees the access by then.
    fn is_done_by(&self, access: &Access, later: Moment) -> bool {
        if !access.needs_release || access.moment.warp == later.warp {
            return access.moment.precedes(later);
        }
        let Some(history) = self.warps(access.workgroup).get(access.moment.warp as usize) else {
            return false;
        };
        last_before(&history.releases, later).is_some_and(|release| access.moment.precedes(release))
    }

    /// Whether the access is done by the time of a signal of its workgroup, with a release in between if asked for.
    fn publishes(&self, signal: Moment, access: &Access, release: bool) -> bool {
        if !release {
            return self.is_done_by(access, signal);
        }
        let mut releases = self.warps(access.workgroup).iter().filter_map(|warp| last_before(&warp.releases, signal));
        releases.any(|release| self.is_done_by(access, release))
    }
}

/// The last of one warp's moments that precedes `later`.
fn last_before(moments: &[Moment], later: Moment) -> Option<Moment> {
    let count = moments.partition_point(|moment| moment.precedes(later));
    moments[..count].last().copied()
}

impl Search {
    fn new(graph: &Graph, start: &[ReceiptId]) -> Self {
        let mut search = Self::default();
        for &receipt in start {
            search.visit(graph, receipt);
        }
        search
    }

    /// The signals of a workgroup that it has reached so far.
    fn signals(&self, workgroup: WorkgroupId) -> impl Iterator<Item = Moment> {
        self.reached.get(&workgroup).into_iter().flatten().copied()
    }

    /// Whether it has reached a signal that one of these moments precedes.
    fn reaches_any(&self, moments: &[(WorkgroupId, Moment)]) -> bool {
        moments.iter().any(|&(workgroup, moment)| self.signals(workgroup).any(|signal| moment.precedes(signal)))
    }

    fn visit(&mut self, graph: &Graph, receipt: ReceiptId) {
        if self.visited.insert(receipt) {
            self.pending.push((graph.receipts[receipt as usize].time, receipt));
        }
    }

    /// Follows the latest pending receipt. Returns false if none can have seen a signal made from `since` on.
    fn step_back(&mut self, graph: &Graph, since: u32) -> bool {
        let id = match self.pending.peek() {
            Some(&(time, id)) if time > since => id,
            _ => return false,
        };
        self.pending.pop();
        let receipt = &graph.receipts[id as usize];
        if let Some(previous) = receipt.previous {
            self.visit(graph, previous);
        }
        for &signal in &receipt.signals {
            debug_assert!(signal < receipt.time, "a receipt reads only earlier signals");
            let (workgroup, moment) = graph.signals[signal as usize];
            let reached = self.reached.entry(workgroup).or_default();
            match reached.iter_mut().find(|known| known.warp == moment.warp) {
                Some(known) if known.order >= moment.order => continue,
                Some(known) => *known = moment,
                None => reached.push(moment),
            }
            // An atomic is among its own receipts, which links it to the signal that it replaced.
            for earlier in graph.last_receipts(workgroup, moment) {
                self.visit(graph, earlier);
            }
        }
        true
    }
}
