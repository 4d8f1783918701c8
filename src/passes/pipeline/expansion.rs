//! Rewriting a scheduled loop into a prologue, a steady loop and an epilogue.
//!
//! Time is counted in trips: iteration `i` of an op runs in trip `i + stage`. With `S` as the last stage, the
//! prologue is trips `0..S`, and the loop's body stands for trip `S` and all that follow. A loop of fewer than `S`
//! iterations is treated as one of `S`, whose surplus iterations are guarded so that they change nothing.
//!
//! For example, take `x = load(i)` in stage 0 and `sum = dot(x, sum)` in stage 2, over `n` iterations:
//!
//! ```text
//!            trip     stage 0      stage 2
//! prologue   0        load(0)
//!            1        load(1)
//! loop       t        load(t)      dot(x of iteration t - 2)
//! epilogue   n                     dot(x of iteration n - 2)
//!            n + 1                 dot(x of iteration n - 1)
//! ```
//!
//! The dot reads an `x` that is two trips old: its *age* is 2. So the new loop carries two instances of `x`, of ages
//! 1 and 2, and each trip shifts them along.
//!
//! All three parts are made by [`Expander::emit_trip`]. It looks up each op's inputs in `history`, under the value and
//! the trip that made it, and records the op's results there. Before the loop's body and before the epilogue, `history`
//! starts afresh from the loop's arguments or results, as the instances of trips -1, -2 and so on.

use std::ops::RangeInclusive;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::body::Body;
use super::guard::guard;
use super::timetable::Timetable;
use crate::ir::{Attr, BinaryOp, Builder, IntPredicate, Module, OpId, OpKind, Place, Role, Use, Value, ValueMap};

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
        result_uses: body.for_loop.results.iter().map(|&result| uses[result].clone()).collect(),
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
    fn last_stage(&self) -> usize {
        self.table.last_stage
    }

    fn builder(&mut self, place: Place) -> Builder<'_> {
        self.module.builder(place, self.body.for_loop.op)
    }

    /// The stage that makes a value. One from outside the loop is there from the start.
    fn stage_of(&self, value: Value) -> isize {
        self.body.producer(self.module, value).map_or(0, |op| self.table[op].stage as isize)
    }

    /// Where an op of `stage` finds an input: its stream, and how many trips ago that instance was made.
    fn source(&self, value: Value, stage: usize) -> Option<(Stream, isize)> {
        let for_loop = &self.body.for_loop;
        if let Some(slot) = for_loop.slot_of(value) {
            // An argument is what the iteration before yielded, hence the extra trip.
            return Some((Stream::Carried(slot), stage as isize + 1 - self.stage_of(for_loop.yielded[slot])));
        }
        // The counter and values from outside the loop belong to no stream.
        self.body.producer(self.module, value)?;
        let age = stage as isize - self.stage_of(value);
        // A value that the loop already carries need not be carried twice.
        if age > 0
            && let Some(slot) = for_loop.yielded.iter().position(|&yielded| yielded == value)
        {
            return Some((Stream::Carried(slot), age));
        }
        Some((Stream::Result(value), age))
    }

    /// Returns, for each of the first iterations, whether the loop has it.
    fn prologue(&mut self) -> Vec<Value> {
        let for_loop = &self.body.for_loop;
        for (slot, (&initial, &yielded)) in for_loop.initial.iter().zip(&for_loop.yielded).enumerate() {
            self.history.insert((Stream::Carried(slot), self.stage_of(yielded) - 1), initial);
        }
        let place = Place::Before(for_loop.op);
        let mut exists = Vec::new();
        for time in 0..self.last_stage() {
            let mut builder = self.builder(place);
            let counter = offset(&mut builder, BinaryOp::AddI, for_loop.lower, time, for_loop.step);
            exists.push(builder.compare(IntPredicate::Sgt, for_loop.upper, counter));
            // Stage `s` works on iteration `time - s`.
            let guards = exists.iter().rev().copied().map(Some).collect();
            let trip = Trip {
                time: time as isize,
                stages: 0..=time,
                counter: (for_loop.lower, time),
                guards,
                in_place: false,
            };
            for op in self.emit_trip(&trip, place) {
                if matches!(self.module[op].kind, OpKind::Load { .. }) {
                    self.module[op].attrs.set(PART, Attr::string("prologue"));
                }
            }
        }
        exists
    }

    /// Makes the loop carry every instance that a later trip needs, starting from the prologue's.
    fn carry(&mut self) -> Carried {
        let for_loop = &self.body.for_loop;
        let mut oldest: IndexMap<Stream, isize> =
            (0..for_loop.carried.len()).map(|slot| (Stream::Carried(slot), 1)).collect();
        for (op, inputs) in &self.order {
            for &input in inputs {
                if let Some((stream, age)) = self.source(input, self.table[*op].stage) {
                    let known = oldest.entry(stream).or_insert(age);
                    *known = age.max(*known);
                }
            }
        }
        let mut carried = Carried::new();
        for (stream, oldest_age) in oldest {
            for age in 1..=oldest_age {
                carried.push((stream, age));
            }
        }
        // The loop's own carried values keep their positions.
        carried.sort_by_key(|&(stream, age)| !matches!((stream, age), (Stream::Carried(_), 1)));
        for (slot, &(stream, age)) in carried.iter().enumerate() {
            let initial = self.history[&(stream, self.last_stage() as isize - age)];
            if slot < for_loop.carried.len() {
                self.module.set_initial(for_loop, slot, initial);
            } else {
                self.module.add_carried(for_loop, initial);
            }
        }
        carried
    }

    /// Starts afresh at trip 0, with `values` as the carried instances.
    fn resume(&mut self, carried: &Carried, values: Vec<Value>) {
        self.history = carried.iter().map(|&(stream, age)| (stream, -age)).zip(values).collect();
    }

    /// Finishes the iterations under way. Its trip `t` runs the stages after `t`, and its results replace the loop's.
    fn epilogue(&mut self, carried: &Carried, exists: &[Value]) {
        let for_loop = &self.body.for_loop;
        let last = self.last_stage();
        self.resume(carried, self.module[for_loop.op].results.clone());
        let block = self.module.block_of(for_loop.op);
        let place = Place::Before(self.module[block].ops()[self.module.position(for_loop.op) + 1]);
        let first = self.first_peeled_counter(place);
        for time in 0..last {
            let guards = (0..=last).map(|stage| exists.get(time + last - stage).copied()).collect();
            let counter = (first, time + last);
            self.emit_trip(
                &Trip { time: time as isize, stages: time + 1..=last, counter, guards, in_place: false },
                place,
            );
        }
        for (slot, &yielded) in for_loop.yielded.iter().enumerate() {
            let result = self.history[&(Stream::Carried(slot), self.stage_of(yielded) - 1)];
            for &found in &self.result_uses[slot] {
                self.module.set_used(found, result);
            }
        }
    }

    /// The counter of the first iteration that the epilogue finishes: `lower`, plus a step for each trip of the new loop.
    fn first_peeled_counter(&mut self, place: Place) -> Value {
        let for_loop = &self.body.for_loop;
        let last = self.last_stage();
        let mut builder = self.builder(place);
        let [zero, one] = [0, 1].map(|value| builder.int(value, builder.ty(for_loop.lower)));
        let end = offset(&mut builder, BinaryOp::SubI, for_loop.upper, last - 1, for_loop.step);
        let span = builder.binary(BinaryOp::SubI, end, for_loop.lower);
        let span = builder.binary(BinaryOp::SubI, span, one);
        let span = builder.binary(BinaryOp::MaxSI, span, zero);
        let trips = builder.binary(BinaryOp::DivSI, span, for_loop.step);
        let advance = builder.binary(BinaryOp::MulI, trips, for_loop.step);
        builder.binary(BinaryOp::AddI, for_loop.lower, advance)
    }

    /// Turns the body itself into one trip of all stages, and yields each carried instance one trip older.
    fn steady_loop(&mut self, carried: &Carried, drain: Drain) {
        let for_loop = &self.body.for_loop;
        let last = self.last_stage();
        self.resume(carried, self.module[for_loop.body].arguments[1..].to_vec());
        let place = Place::Before(for_loop.terminator);
        let mut guards = vec![None; last + 1];
        if drain == Drain::Peeled {
            let upper = offset(
                &mut self.builder(Place::Before(for_loop.op)),
                BinaryOp::SubI,
                for_loop.upper,
                last,
                for_loop.step,
            );
            self.module[for_loop.op].set(Role::Upper, upper);
        } else {
            let mut builder = self.builder(place);
            for (stage, guard) in guards[..last].iter_mut().enumerate() {
                let end = offset(&mut builder, BinaryOp::SubI, for_loop.upper, last - stage, for_loop.step);
                *guard = Some(builder.compare(IntPredicate::Slt, for_loop.counter, end));
            }
        }
        self.emit_trip(
            &Trip { time: 0, stages: 0..=last, counter: (for_loop.counter, last), guards, in_place: true },
            place,
        );
        self.module[for_loop.terminator].operands =
            carried.iter().map(|&(stream, age)| self.history[&(stream, 1 - age)]).collect();
    }

    /// Emits one trip, and returns its ops.
    fn emit_trip(&mut self, trip: &Trip, place: Place) -> Vec<OpId> {
        let for_loop = &self.body.for_loop;
        // A yielded value that no op of the body makes counts as made in stage 0.
        for (slot, &yielded) in for_loop.yielded.iter().enumerate() {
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
                } else if input == for_loop.counter {
                    let (base, ahead) = trip.counter;
                    let counter = counters.entry(stage).or_insert_with(|| {
                        offset(&mut self.builder(place), BinaryOp::AddI, base, ahead - stage, for_loop.step)
                    });
                    map.insert(input, *counter);
                }
            }
            let new = if trip.in_place { self.rewire(op, &map, place) } else { self.builder(place).copy(op, &mut map) };
            self.finish(op, new, trip, place);
            emitted.push(new);
        }
        emitted
    }

    /// Moves one of the body's own ops to `place`, and gives it the inputs in `map`.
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
        let for_loop = &self.body.for_loop;
        let condition = trip.guards[self.table[op].stage];
        let accumulator = match self.module[op].kind {
            OpKind::Dot { .. } | OpKind::DotScaled { .. } => Some(self.module[op].accumulator()),
            _ => None,
        };
        let results = match condition {
            Some(condition) => guard(self.module, new, condition),
            None => self.module[new].results.clone(),
        };
        for (old, value) in self.module[op].results.clone().into_iter().zip(results) {
            self.history.insert((Stream::Result(old), trip.time), value);
            for slot in (0..for_loop.yielded.len()).filter(|&slot| for_loop.yielded[slot] == old) {
                // A guarded dot that does not run gives its accumulator, so it needs no second guard.
                let keeps_old_value = accumulator == Some(for_loop.carried[slot]);
                let condition = if keeps_old_value { None } else { condition };
                self.hand_on(slot, value, trip.time, condition, place);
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
