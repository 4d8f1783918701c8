//! Rewriting a scheduled loop into a prologue, a steady loop and an epilogue.
//!
//! Time is counted in trips: iteration `i` of an op runs in trip `i + stage`. With `S` as the last stage, the
//! prologue is trips `0..S`, and the loop's body stands for trip `S` and all that follow. A loop of fewer than `S`
//! iterations is treated as one of `S`, whose surplus iterations are guarded so that they change nothing.

use std::ops::RangeInclusive;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::body::Body;
use super::guard::guard;
use super::timetable::Timetable;
use crate::ir::{Attr, BinaryOp, Builder, IntPredicate, Module, OpId, OpKind, Place, Use, Value, ValueMap};

/// Marks the prologue's loads, for the reordering pass.
pub const PART: &str = "amd.pipeliner_part";

/// What becomes of the iterations that are under way when the last one has started.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Drain {
    /// They finish in an epilogue, which keeps the loop free of guards.
    Peeled,
    /// The loop keeps its trip count, and its early stages are guarded.
    InLoop,
}

/// A value that each iteration has its own instance of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Stream {
    Result(Value),
    /// What is yielded in this position. It has one more instance, the initial value, as iteration -1.
    Carried(usize),
}

/// One trip: which stages run, and on which iterations.
struct Trip {
    time: isize,
    stages: RangeInclusive<usize>,
    /// A value of the loop's counter, and how many iterations past it stage 0 is.
    counter: (Value, usize),
    /// By stage: whether its iteration exists. `None` where it always does.
    guards: Vec<Option<Value>>,
    /// Whether the body's own ops are used, rather than copies.
    in_place: bool,
}

struct Expander<'a> {
    module: &'a mut Module,
    body: &'a Body,
    table: &'a Timetable,
    /// Each op in a trip's order, with its inputs before any rewriting.
    order: Vec<(OpId, Vec<Value>)>,
    /// By position: the uses of the loop's result.
    result_uses: Vec<Vec<Use>>,
    /// The instance of a stream that was made in a trip.
    history: FxHashMap<(Stream, isize), Value>,
}

pub fn expand_loop(module: &mut Module, body: &Body, table: &Timetable, drain: Drain) {
    let uses = module.uses();
    let mut expander = Expander {
        order: table.in_order(body).into_iter().map(|op| (op, module.inputs(op))).collect(),
        result_uses: body.of.results.iter().map(|&result| uses[result].clone()).collect(),
        history: FxHashMap::default(),
        module,
        body,
        table,
    };
    let exists = expander.prologue();
    let carried = expander.carry();
    if drain == Drain::Peeled {
        expander.epilogue(&carried, &exists);
    }
    expander.steady_loop(&carried, drain);
}

/// A stream's instance of so many trips ago, for each value that the new loop carries.
type Carried = Vec<(Stream, isize)>;

impl Expander<'_> {
    fn last(&self) -> usize {
        self.table.last_stage
    }

    fn builder(&mut self, place: Place) -> Builder<'_> {
        self.module.builder(place, self.body.of.op)
    }

    /// The stage that makes a value. One from outside the loop is there from the start.
    fn stage_of(&self, value: Value) -> isize {
        self.body.producer(self.module, value).map_or(0, |op| self.table[op].stage as isize)
    }

    /// Where an op of `stage` finds an input: its stream, and how many trips ago that instance was made.
    fn source(&self, value: Value, stage: usize) -> Option<(Stream, isize)> {
        let of = &self.body.of;
        if let Some(slot) = of.slot_of(value) {
            return Some((Stream::Carried(slot), stage as isize + 1 - self.stage_of(of.yielded[slot])));
        }
        self.body.producer(self.module, value)?;
        let age = stage as isize - self.stage_of(value);
        let slot = of.yielded.iter().position(|&yielded| yielded == value && age > 0);
        Some((slot.map_or(Stream::Result(value), Stream::Carried), age))
    }

    /// Returns, for each of the first iterations, whether the loop has it.
    fn prologue(&mut self) -> Vec<Value> {
        let of = &self.body.of;
        for (slot, (&initial, &yielded)) in of.initial.iter().zip(&of.yielded).enumerate() {
            self.history.insert((Stream::Carried(slot), self.stage_of(yielded) - 1), initial);
        }
        let place = Place::Before(of.op);
        let mut exists = Vec::new();
        for time in 0..self.last() {
            let mut builder = self.builder(place);
            let counter = offset(&mut builder, BinaryOp::AddI, of.lower, time, of.step);
            exists.push(builder.compare(IntPredicate::Sgt, of.upper, counter));
            let guards = exists.iter().rev().copied().map(Some).collect();
            let trip =
                Trip { time: time as isize, stages: 0..=time, counter: (of.lower, time), guards, in_place: false };
            for op in self.run(&trip, place) {
                if matches!(self.module[op].kind, OpKind::Load { .. }) {
                    self.module[op].attrs.set(PART, Attr::string("prologue"));
                }
            }
        }
        exists
    }

    /// Makes the loop carry every instance that a later trip needs, starting from the prologue's.
    fn carry(&mut self) -> Carried {
        let of = &self.body.of;
        let mut oldest: IndexMap<Stream, isize> =
            (0..of.carried.len()).map(|slot| (Stream::Carried(slot), 1)).collect();
        for (op, inputs) in &self.order {
            for (stream, age) in inputs.iter().filter_map(|&input| self.source(input, self.table[*op].stage)) {
                oldest.entry(stream).and_modify(|known| *known = age.max(*known)).or_insert(age);
            }
        }
        let mut carried: Carried =
            oldest.iter().flat_map(|(&stream, &age)| (1..=age).map(move |age| (stream, age))).collect();
        // The loop's own carried values keep their positions.
        carried.sort_by_key(|&(stream, age)| !matches!((stream, age), (Stream::Carried(_), 1)));
        for (slot, &(stream, age)) in carried.iter().enumerate() {
            let initial = self.history[&(stream, self.last() as isize - age)];
            if slot < of.carried.len() {
                let operand = self.module[of.op].operands.len() - of.carried.len() + slot;
                self.module[of.op].operands[operand] = initial;
            } else {
                self.module.add_carried(of, initial);
            }
        }
        carried
    }

    /// Starts afresh at trip 0, with `values` as the carried instances.
    fn resume(&mut self, carried: &Carried, values: Vec<Value>) {
        self.history = carried.iter().map(|&(stream, age)| (stream, -age)).zip(values).collect();
    }

    fn epilogue(&mut self, carried: &Carried, exists: &[Value]) {
        let (of, last) = (&self.body.of, self.last());
        self.resume(carried, self.module[of.op].results.clone());
        let block = self.module.block_of(of.op);
        let place = Place::Before(self.module[block].ops()[self.module.position(of.op) + 1]);
        let first = self.first_peeled_counter(place);
        for time in 0..last {
            let guards = (0..=last).map(|stage| exists.get(time + last - stage).copied()).collect();
            let counter = (first, time + last);
            self.run(&Trip { time: time as isize, stages: time + 1..=last, counter, guards, in_place: false }, place);
        }
        for (slot, &yielded) in of.yielded.iter().enumerate() {
            let result = self.history[&(Stream::Carried(slot), self.stage_of(yielded) - 1)];
            for &Use { op, operand } in &self.result_uses[slot] {
                self.module[op].operands[operand] = result;
            }
        }
    }

    /// The counter of the first iteration that the epilogue finishes.
    fn first_peeled_counter(&mut self, place: Place) -> Value {
        let (of, last) = (&self.body.of, self.last());
        let mut builder = self.builder(place);
        let [zero, one] = [0, 1].map(|value| builder.int(value, builder.ty(of.lower)));
        let end = offset(&mut builder, BinaryOp::SubI, of.upper, last - 1, of.step);
        let span = builder.binary(BinaryOp::SubI, end, of.lower);
        let span = builder.binary(BinaryOp::SubI, span, one);
        let span = builder.binary(BinaryOp::MaxSI, span, zero);
        let trips = builder.binary(BinaryOp::DivSI, span, of.step);
        let advance = builder.binary(BinaryOp::MulI, trips, of.step);
        builder.binary(BinaryOp::AddI, of.lower, advance)
    }

    fn steady_loop(&mut self, carried: &Carried, drain: Drain) {
        let (of, last) = (&self.body.of, self.last());
        self.resume(carried, self.module[of.body].arguments[1..].to_vec());
        let place = Place::Before(of.terminator);
        let mut guards = vec![None; last + 1];
        if drain == Drain::Peeled {
            self.module[of.op].operands[1] =
                offset(&mut self.builder(Place::Before(of.op)), BinaryOp::SubI, of.upper, last, of.step);
        } else {
            let mut builder = self.builder(place);
            for (stage, guard) in guards[..last].iter_mut().enumerate() {
                let end = offset(&mut builder, BinaryOp::SubI, of.upper, last - stage, of.step);
                *guard = Some(builder.compare(IntPredicate::Slt, of.counter, end));
            }
        }
        self.run(&Trip { time: 0, stages: 0..=last, counter: (of.counter, last), guards, in_place: true }, place);
        self.module[of.terminator].operands =
            carried.iter().map(|&(stream, age)| self.history[&(stream, 1 - age)]).collect();
    }

    /// Emits one trip, and returns its ops.
    fn run(&mut self, trip: &Trip, place: Place) -> Vec<OpId> {
        let of = &self.body.of;
        for (slot, &yielded) in of.yielded.iter().enumerate() {
            if trip.stages.contains(&0) && self.body.producer(self.module, yielded).is_none() {
                self.hand_on(slot, yielded, trip.time, trip.guards[0], place);
            }
        }
        let mut counters = FxHashMap::default();
        let mut emitted = Vec::new();
        for (op, inputs) in self.order.clone() {
            let stage = self.table[op].stage;
            if !trip.stages.contains(&stage) {
                continue;
            }
            let mut map = ValueMap::default();
            for input in inputs {
                if let Some((stream, age)) = self.source(input, stage) {
                    map.insert(input, self.history[&(stream, trip.time - age)]);
                } else if input == of.counter {
                    let (base, ahead) = trip.counter;
                    let advance = || offset(&mut self.builder(place), BinaryOp::AddI, base, ahead - stage, of.step);
                    map.insert(input, *counters.entry(stage).or_insert_with(advance));
                }
            }
            let new = if trip.in_place { self.rewire(op, &map, place) } else { self.builder(place).copy(op, &mut map) };
            self.finish(op, new, trip, place);
            emitted.push(new);
        }
        emitted
    }

    fn rewire(&mut self, op: OpId, map: &ValueMap, place: Place) -> OpId {
        self.module.move_op(op, place);
        for user in self.module.walk_inside(op).into_iter().chain([op]) {
            for operand in &mut self.module[user].operands {
                *operand = *map.get(operand).unwrap_or(operand);
            }
        }
        op
    }

    /// Guards an op's new instance, and records its results.
    fn finish(&mut self, op: OpId, new: OpId, trip: &Trip, place: Place) {
        let (of, condition) = (&self.body.of, trip.guards[self.table[op].stage]);
        let accumulator = match self.module[op].kind {
            OpKind::Dot { .. } | OpKind::DotScaled { .. } => Some(self.module[op].operands[2]),
            _ => None,
        };
        let results = match condition {
            Some(condition) => guard(self.module, new, condition),
            None => self.module[new].results.clone(),
        };
        for (old, value) in self.module[op].results.clone().into_iter().zip(results) {
            self.history.insert((Stream::Result(old), trip.time), value);
            for slot in (0..of.yielded.len()).filter(|&slot| of.yielded[slot] == old) {
                let keeps_old_value = accumulator == Some(of.carried[slot]);
                self.hand_on(slot, value, trip.time, condition.filter(|_| !keeps_old_value), place);
            }
        }
    }

    /// Records what an iteration yields. One that does not exist must leave the loop's result as it was.
    fn hand_on(&mut self, slot: usize, value: Value, time: isize, condition: Option<Value>, place: Place) {
        let stream = Stream::Carried(slot);
        let value = match condition {
            Some(condition) if !self.result_uses[slot].is_empty() => {
                let previous = self.history[&(stream, time - 1)];
                self.builder(place).select(condition, value, previous)
            }
            _ => value,
        };
        self.history.insert((stream, time), value);
    }
}

/// `base` plus or minus `count` steps.
fn offset(builder: &mut Builder, op: BinaryOp, base: Value, count: usize, step: Value) -> Value {
    if count == 0 {
        return base;
    }
    let count = builder.int(count as i64, builder.ty(step));
    let distance = builder.binary(BinaryOp::MulI, count, step);
    builder.binary(op, base, distance)
}
