//! When each op of a loop runs: its stage, and its place within a trip of the pipelined loop.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::aliasing::Footprint;
use super::body::{Body, is_load};
use super::latency::MAX_STAGES;
use crate::ir::{Attr, Module, OpId, Result};
use crate::passes::{Criterion, Decision};

const STAGE: &str = "loop.stage";
const CLUSTER: &str = "loop.cluster";
const LAST_STAGE: &str = "tt.scheduled_max_stage";

/// Iteration `i` of an op runs in trip `i + stage`. A trip runs its clusters in order, each in program order.
///
/// Schedules use odd clusters. The even one before each holds what it needs from the previous iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    pub stage: usize,
    pub cluster: usize,
}

pub struct Timetable {
    pub last_stage: usize,
    slots: FxHashMap<OpId, Slot>,
}

impl Slot {
    pub const fn new(stage: usize, cluster: usize) -> Slot {
        Slot { stage, cluster }
    }

    /// The latest slot for an op whose result this one takes from the iteration before.
    fn lead_in(self) -> Slot {
        if self.cluster % 2 == 1 { Slot::new(self.stage + 1, self.cluster - 1) } else { self }
    }
}

impl Timetable {
    pub fn new(last_stage: usize) -> Timetable {
        Timetable { last_stage, slots: FxHashMap::default() }
    }

    /// The timetable that a loop's attributes hold, if it has been scheduled.
    pub fn read(module: &Module, body: &Body) -> Result<Option<Timetable>> {
        if !module[body.for_loop.op].attrs.has(LAST_STAGE) {
            return Ok(None);
        }
        let mut table = Timetable::new(read_number(module, body.for_loop.op, LAST_STAGE, MAX_STAGES - 1)?);
        for &op in &body.ops {
            if module[op].attrs.has(STAGE) {
                let stage = read_number(module, op, STAGE, table.last_stage)?;
                let cluster = read_number(module, op, CLUSTER, u16::MAX.into())?;
                table.place(op, Slot::new(stage, cluster));
            }
        }
        table.complete(module, body, table.last_cluster());
        Ok(Some(table))
    }

    pub fn write(&self, module: &mut Module, body: &Body) {
        module[body.for_loop.op].attrs.set(LAST_STAGE, Attr::i32(self.last_stage as i64));
        for &op in &body.ops {
            module[op].attrs.set(STAGE, Attr::i32(self[op].stage as i64));
            module[op].attrs.set(CLUSTER, Attr::i32(self[op].cluster as i64));
        }
    }

    pub fn erase(module: &mut Module, body: &Body) {
        module[body.for_loop.op].attrs.remove(LAST_STAGE);
        for &op in &body.ops {
            module[op].attrs.remove(STAGE);
            module[op].attrs.remove(CLUSTER);
        }
    }

    pub fn place(&mut self, op: OpId, slot: Slot) {
        self.slots.insert(op, slot);
    }

    pub fn place_if_free(&mut self, op: OpId, slot: Slot) {
        self.slots.entry(op).or_insert(slot);
    }

    pub fn slot(&self, op: OpId) -> Option<Slot> {
        self.slots.get(&op).copied()
    }

    pub fn last_cluster(&self) -> usize {
        self.slots.values().map(|slot| slot.cluster).max().unwrap_or(0)
    }

    /// The ops in the order in which a trip runs them.
    pub fn in_order(&self, body: &Body) -> Vec<OpId> {
        body.ops.iter().copied().sorted_by_key(|&op| self[op].cluster).collect()
    }

    /// Places every other op: as late as its users allow, else in the last stage, no earlier than `cluster`.
    ///
    /// For example, let `x = load p` be in stage 0, where the loop carries `p`, and yields `p + step` for it. The load
    /// of iteration `i + 1` runs in trip `i + 1`, and needs the sum of iteration `i`. So the sum can wait until that
    /// trip: it gets stage 1, and the cluster before the load's.
    pub fn complete(&mut self, module: &Module, body: &Body, cluster: usize) {
        // The ops whose producers have yet to be pulled in front of them, the earliest on top.
        let mut pending: Vec<(OpId, Slot)> = body.ops.iter().filter_map(|&op| Some((op, self.slot(op)?))).collect();
        pending.sort_by_key(|&(_, slot)| Reverse(slot));
        // The latest slots of the ops that the next iteration needs. They wait until `pending` is empty.
        let mut carried = Vec::new();
        loop {
            if let Some((op, slot)) = pending.pop() {
                for &producer in body.producers(op) {
                    if self.pull(module, producer, slot) {
                        pending.push((producer, slot));
                    }
                }
                for &producer in body.carried_producers(op) {
                    // A load stays in the stage of its user, so that it has an iteration in which to arrive.
                    carried.push((producer, if is_load(module, producer) { slot } else { slot.lead_in() }));
                }
            } else if let Some((op, slot)) = carried.pop() {
                if slot.stage <= self.last_stage && self.pull(module, op, slot) {
                    pending.push((op, slot));
                }
            } else {
                break;
            }
        }
        for &op in &body.ops {
            let mut slot = Slot::new(self.last_stage, cluster);
            for &producer in body.producers(op) {
                slot = slot.max(self[producer]);
            }
            self.place_if_free(op, slot);
        }
    }

    /// Places the ops that were added to a complete timetable, each with its earliest user.
    pub fn place_producers(&mut self, body: &Body) {
        for &op in body.ops.iter().rev() {
            let earliest = body.users(op).iter().filter_map(|&user| self.slot(user)).min();
            self.place_if_free(op, earliest.unwrap_or(Slot::new(self.last_stage, self.last_cluster())));
        }
    }

    /// Puts an op no later than `slot`, and says whether that moved it. As in Triton, a dot stays where the schedule put
    /// it, and [`Self::check`] then declines a loop whose next loads have to wait for that dot.
    fn pull(&mut self, module: &Module, op: OpId, slot: Slot) -> bool {
        if let Some(known) = self.slot(op)
            && (known <= slot || module[op].kind.is_dot())
        {
            return false;
        }
        self.place(op, slot);
        true
    }

    /// Whether every value is ready before its use.
    pub fn is_feasible(&self, body: &Body) -> bool {
        self.clock(body).late_producer(body).is_none()
    }

    fn clock(&self, body: &Body) -> Clock<'_> {
        Clock { table: self, ranks: self.in_order(body).into_iter().zip(0..).collect() }
    }

    /// The conditions under which the pipelined loop computes what the plain one does.
    pub fn check(&self, module: &Module, body: &Body, decision: &mut Decision) {
        let clock = self.clock(body);
        match clock.late_producer(body) {
            None => decision.check(Criterion::ValuesReady, true, "every value is ready before its use"),
            Some((producer, user)) => {
                let producer = module[producer].kind.name();
                let user = module[user].kind.name();
                decision.check(
                    Criterion::ValuesReady,
                    false,
                    format!("{user} would run before the {producer} that it needs"),
                )
            }
        };
        match clock.swapped_accesses(module, body) {
            None => decision.check(
                Criterion::AccessOrder,
                true,
                "no access to global memory passes a write to the same buffer",
            ),
            Some((first, second)) => {
                let first = module[first].kind.name();
                let second = module[second].kind.name();
                decision.check(
                    Criterion::AccessOrder,
                    false,
                    format!("{first} and {second} touch one buffer and would change order"),
                )
            }
        };
    }
}

/// Tells when the pipelined loop runs each iteration of an op.
struct Clock<'a> {
    table: &'a Timetable,
    /// Each op's position within a trip.
    ranks: FxHashMap<OpId, usize>,
}

impl Clock<'_> {
    /// The trip, and the position within it.
    fn time(&self, op: OpId, iteration: usize) -> (usize, usize) {
        (iteration + self.table[op].stage, self.ranks[&op])
    }

    /// An op that would run after one that needs its result, and that user.
    fn late_producer(&self, body: &Body) -> Option<(OpId, OpId)> {
        for &user in &body.ops {
            for &producer in body.producers(user) {
                if self.time(producer, 0) > self.time(user, 0) {
                    return Some((producer, user));
                }
            }
            for &producer in body.carried_producers(user) {
                if self.time(producer, 0) > self.time(user, 1) {
                    return Some((producer, user));
                }
            }
        }
        None
    }

    /// Two accesses to global memory that must take turns as they do in the plain loop, and would not.
    fn swapped_accesses(&self, module: &Module, body: &Body) -> Option<(OpId, OpId)> {
        let mut accesses: Vec<_> = body.ops.iter().map(|&op| (op, Footprint::of(module, op))).collect();
        accesses.retain(|(_, footprint)| !footprint.is_empty());
        for [(first, ours), (second, theirs)] in accesses.iter().array_combinations() {
            let between = self.time(*second, 0);
            let keeps_order = self.time(*first, 0) < between && between < self.time(*first, 1);
            if !keeps_order && ours.conflicts_with(theirs) {
                return Some((*first, *second));
            }
        }
        None
    }
}

fn read_number(module: &Module, op: OpId, name: &str, most: usize) -> Result<usize> {
    match module[op].attrs.int(name).map(usize::try_from) {
        Some(Ok(number)) if number <= most => Ok(number),
        _ => Err(module.error(op, format!("in a scheduled loop, `{name}` must be an integer from 0 to {most}"))),
    }
}

impl std::ops::Index<OpId> for Timetable {
    type Output = Slot;

    fn index(&self, op: OpId) -> &Slot {
        &self.slots[&op]
    }
}
