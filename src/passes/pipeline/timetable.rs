//! When each op of a loop runs: its stage, and its place within a trip of the pipelined loop.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::aliasing::Reach;
use super::body::{Body, is_load};
use super::latency::MAX_STAGES;
use crate::ir::{Attr, Module, OpId, Result};
use crate::passes::Decision;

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
        let number = |op: OpId, name: &str, most: usize| match module[op].attrs.int(name).map(usize::try_from) {
            Some(Ok(number)) if number <= most => Ok(number),
            _ => Err(module.error(op, format!("in a scheduled loop, `{name}` must be an integer from 0 to {most}"))),
        };
        if !module[body.for_loop.op].attrs.has(LAST_STAGE) {
            return Ok(None);
        }
        let mut table = Timetable::new(number(body.for_loop.op, LAST_STAGE, MAX_STAGES - 1)?);
        for &op in body.ops.iter().filter(|&&op| module[op].attrs.has(STAGE)) {
            let slot = Slot::new(number(op, STAGE, table.last_stage)?, number(op, CLUSTER, u16::MAX.into())?);
            table.place(op, slot);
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
    pub fn complete(&mut self, module: &Module, body: &Body, cluster: usize) {
        let placed = body.ops.iter().filter_map(|&op| Some((op, self.slot(op)?)));
        let mut pending: Vec<(OpId, Slot)> = placed.sorted_by_key(|&(_, slot)| std::cmp::Reverse(slot)).collect();
        let mut carried = Vec::new();
        while let Some((op, slot)) = pending.pop().or_else(|| self.next_carried(&mut carried)) {
            for &producer in body.producers(op) {
                if self.pull(producer, slot) {
                    pending.push((producer, slot));
                }
            }
            for &producer in body.carried_producers(op) {
                // A load stays in the stage of its user, so that it has an iteration in which to arrive.
                carried.push((producer, if is_load(module, producer) { slot } else { slot.lead_in() }));
            }
        }
        for &op in &body.ops {
            let after = body.producers(op).iter().filter_map(|&producer| self.slot(producer));
            let slot = after.fold(Slot::new(self.last_stage, cluster), Slot::max);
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

    fn next_carried(&mut self, wanted: &mut Vec<(OpId, Slot)>) -> Option<(OpId, Slot)> {
        std::iter::from_fn(|| wanted.pop()).find(|&(op, slot)| slot.stage <= self.last_stage && self.pull(op, slot))
    }

    /// Puts an op no later than `slot`, and says whether that moved it.
    fn pull(&mut self, op: OpId, slot: Slot) -> bool {
        let moves = self.slot(op).is_none_or(|known| known > slot);
        if moves {
            self.place(op, slot);
        }
        moves
    }

    /// The conditions under which the pipelined loop computes what the plain one does.
    pub fn check(&self, module: &Module, body: &Body, decision: &mut Decision) {
        let rank: FxHashMap<OpId, usize> = self.in_order(body).into_iter().zip(0..).collect();
        let time = |op: OpId, iteration: usize| (self[op].stage + iteration, rank[&op]);
        let names = |(first, second): (OpId, OpId)| (module[first].kind.name(), module[second].kind.name());

        let too_late = body.ops.iter().find_map(|&op| {
            let same = body.producers(op).iter().find(|&&producer| time(producer, 0) > time(op, 0));
            let carried = body.carried_producers(op).iter().find(|&&producer| time(producer, 0) > time(op, 1));
            Some((*same.or(carried)?, op))
        });
        match too_late.map(names) {
            None => decision.require(true, "every value is ready before its use"),
            Some((producer, user)) => {
                decision.require(false, format!("{user} would run before the {producer} that it needs"))
            }
        };

        let reaches = body.ops.iter().map(|&op| (op, Reach::of(module, op)));
        let reaches: Vec<_> = reaches.filter(|(_, reach)| !reach.is_empty()).collect();
        let swapped = reaches.iter().array_combinations().find_map(|[(first, ours), (second, theirs)]| {
            let keeps_order = time(*first, 0) < time(*second, 0) && time(*second, 0) < time(*first, 1);
            (!keeps_order && ours.conflicts_with(theirs)).then_some((*first, *second))
        });
        match swapped.map(names) {
            None => decision.require(true, "no access to global memory passes a write to the same buffer"),
            Some((first, second)) => {
                decision.require(false, format!("{first} and {second} touch one buffer and would change order"))
            }
        };
    }
}

impl std::ops::Index<OpId> for Timetable {
    type Output = Slot;

    fn index(&self, op: OpId) -> &Slot {
        &self.slots[&op]
    }
}
