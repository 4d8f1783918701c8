//! Follows one warp's accesses and waits, and notes what each does to a slot.

use rustc_hash::FxHashMap;

use super::{Buffers, Change, Guard, Period, Ring, Row, Stage, State};
use crate::analysis::clusters::{buffer_variable, of_loop};
use crate::analysis::sources::Sources;
use crate::ir::{Module, OpId, OpKind};
use crate::passes::{Pass, waits};
use crate::sim::interpret::{self, View, Visit};

/// A ring has at most this many slots shown.
const MAX_SLOTS: usize = 64;

impl Buffers {
    /// Follows `trips` trips of the loop, after the pass `done`. There are no rings before pipelining has made some.
    pub fn of(module: &Module, done: Pass, trips: u32) -> Result<Buffers, interpret::Error> {
        let module = &mut module.clone();
        if done < Pass::Waits {
            // Until then a wait's tokens say what it covers, and its count may be stale.
            waits::count_groups(module);
        }
        let visits = interpret::dry_run(module, trips, false)?.visits;
        let mut replay = Replay {
            module,
            buffers: Buffers { rings: rings(module, &visits), rows: Vec::new(), stages: stages(module) },
            slots: FxHashMap::default(),
            commits: 0,
            dots: 0,
        };
        visits.iter().for_each(|visit| replay.visit(visit));
        Ok(replay.buffers)
    }
}

fn stages(module: &Module) -> FxHashMap<OpId, Stage> {
    let mut stages = FxHashMap::default();
    for found in module.for_loops().iter().filter_map(|for_loop| of_loop(module, for_loop.op)) {
        for cluster in found.clusters.iter().filter(|cluster| cluster.stage.is_some()) {
            let stage = Stage { name: cluster.name(), priority: cluster.priority };
            for &op in &cluster.ops {
                stages.extend([op].into_iter().chain(module.walk_inside(op)).map(|op| (op, stage.clone())));
            }
        }
    }
    stages
}

/// The allocations that data are written to.
fn rings(module: &Module, visits: &[Visit]) -> Vec<Ring> {
    let (sources, uses) = (Sources::of(module), module.uses());
    let is_written = |op: &OpId| {
        visits.iter().any(|visit| {
            module.lds_written(visit.op).is_some() && visit.buffers.first().is_some_and(|view| view.allocation == *op)
        })
    };
    let ring = |op: OpId| {
        let whole = module[op].result();
        let is_indexed = uses[whole].iter().any(|used| module[used.op].kind == OpKind::MemDescIndex);
        let slots = module.ty(whole).shape().first().filter(|_| is_indexed).map_or(1, |&slots| slots.min(MAX_SLOTS));
        let source = buffer_variable(module, op).or_else(|| sources.filled_from(op));
        Ring { op, name: sources.buffer_name(op), source: source.map(str::to_owned), slots }
    };
    module.walk().into_iter().filter(|&op| module[op].kind == OpKind::LocalAlloc).filter(is_written).map(ring).collect()
}

/// What a slot that is being filled or read is waiting for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Until {
    /// The end of the period.
    #[default]
    Soon,
    Group(usize),
    /// A wait on the mbarrier at this address.
    Mbarrier(usize),
    Dot(usize),
    StoreWait,
}

struct Replay<'a> {
    module: &'a Module,
    buffers: Buffers,
    /// By ring and slot.
    slots: FxHashMap<(usize, usize), (Change, Until)>,
    commits: usize,
    dots: usize,
}

impl Replay<'_> {
    fn visit(&mut self, visit: &Visit) {
        use OpKind::*;
        self.begin(visit.iteration);
        let (op, views) = (visit.op, &visit.buffers[..]);
        match (&self.module[op].kind, views) {
            (AsyncCopy { .. } | BufferLoadToLocal { .. }, [view]) => {
                self.enter(view, op, State::Filling, Some(Guard::CommitGroup(self.commits)), Until::Group(self.commits))
            }
            (TmaLoad { .. }, [view, mbarrier]) => {
                let guard = visit.phase.map(|phase| Guard::Mbarrier { slot: mbarrier.slot, phase });
                self.enter(view, op, State::Filling, guard, Until::Mbarrier(mbarrier.base));
            }
            (WarpGroupDot { is_async: true, .. }, _) => {
                self.read(views, op, Until::Dot(self.dots));
                self.dots += 1;
            }
            (TmaStore, _) => self.read(views, op, Until::StoreWait),
            (AsyncCommit, _) => self.commits += 1,
            (&AsyncWait { pending }, _) => self
                .settle(op, |until, replay| matches!(until, Until::Group(group) if replay.commits - group > pending)),
            (&WarpGroupDotWait { pending }, _) => {
                self.settle(op, |until, replay| matches!(until, Until::Dot(dot) if replay.dots - dot > pending))
            }
            (TmaStoreWait { .. }, _) => self.settle(op, |until, _| until == Until::StoreWait),
            (WaitBarrier, [mbarrier, ..]) => self.settle(op, |until, _| until == Until::Mbarrier(mbarrier.base)),
            (_, [view]) if self.module.lds_written(op).is_some() => {
                self.enter(view, op, State::Filling, Some(Guard::Barrier), Until::Soon)
            }
            _ if !self.module.lds_read(op).is_empty() => self.read(views, op, Until::Soon),
            _ => {}
        }
    }

    /// Starts a row if the visit lies in another period than the last one.
    fn begin(&mut self, iteration: Option<u32>) {
        let last = self.buffers.rows.last().map(|row| row.period);
        let outside = if matches!(last, None | Some(Period::Prologue)) { Period::Prologue } else { Period::Epilogue };
        let period = iteration.map_or(outside, Period::Iteration);
        if last == Some(period) {
            return;
        }
        for (change, _) in self.slots.values_mut().filter(|(_, until)| *until == Until::Soon) {
            *change = settled(*change, change.op);
        }
        let state = |ring: usize, slot: usize| {
            vec![self.slots.get(&(ring, slot)).map(|&(change, _)| Change { op: None, ..change }).unwrap_or_default()]
        };
        let slots = self
            .buffers
            .rings
            .iter()
            .enumerate()
            .map(|(index, ring)| (0..ring.slots).map(|slot| state(index, slot)).collect())
            .collect();
        self.buffers.rows.push(Row { period, slots });
    }

    fn read(&mut self, views: &[View], op: OpId, until: Until) {
        for view in views {
            let guard = self.key(view).and_then(|key| self.slots.get(&key)?.0.guard);
            self.enter(view, op, State::Reading, guard, until);
        }
    }

    fn key(&self, view: &View) -> Option<(usize, usize)> {
        let ring = self.buffers.rings.iter().position(|ring| ring.op == view.allocation && view.slot < ring.slots)?;
        Some((ring, view.slot))
    }

    fn enter(&mut self, view: &View, op: OpId, state: State, guard: Option<Guard>, until: Until) {
        if let Some(key) = self.key(view) {
            self.record(key, Change { state, guard, op: Some(op) }, until);
        }
    }

    fn settle(&mut self, op: OpId, is_over: impl Fn(Until, &Self) -> bool) {
        let over: Vec<_> = self
            .slots
            .iter()
            .filter(|(_, (_, until))| is_over(*until, self))
            .map(|(&key, &(change, _))| (key, change))
            .collect();
        over.into_iter().for_each(|(key, change)| self.record(key, settled(change, Some(op)), Until::Soon));
    }

    fn record(&mut self, (ring, slot): (usize, usize), change: Change, until: Until) {
        self.slots.insert((ring, slot), (change, until));
        let Some(row) = self.buffers.rows.last_mut() else {
            return;
        };
        let changes = &mut row.slots[ring][slot];
        changes.retain(|earlier| earlier.op.is_some());
        if changes.last().is_none_or(|last| (last.state, last.guard) != (change.state, change.guard)) {
            changes.push(change);
        }
    }
}

/// What a slot becomes once its access is over.
fn settled(change: Change, op: Option<OpId>) -> Change {
    match change.state {
        State::Filling | State::Ready => Change { state: State::Ready, op, ..change },
        State::Reading | State::Free => Change { state: State::Free, guard: None, op },
    }
}
