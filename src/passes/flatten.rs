//! `tl.range(flatten=True)`: a loop over tiles and the loop over K inside it become one, so that the
//! pipeline stays full from one tile to the next.

use indexmap::IndexSet;

use super::Decision;
use super::rules::Rules;
use crate::ir::BinaryOp::{AddI, CeilDivSI, MulI, SubI};
use crate::ir::IntPredicate::{Eq, Sgt, Sle, Slt};
use crate::ir::{BlockId, Builder, ForLoop, Module, OpId, OpKind, Place, Value, ValueMap};

const REQUEST: &str = "tt.flatten";

/// Fuses each pair of loops that asks for it. Invariant ops must have left the loops already.
pub fn flatten_loops(module: &mut Module, rules: Rules) -> Vec<Decision> {
    let requested = module.walk().into_iter().rev().filter(|&op| module[op].attrs.has(REQUEST));
    let requested: Vec<OpId> = requested.collect();
    requested.into_iter().filter_map(|op| Some(flatten(module, &module.for_loop(op)?, rules))).collect()
}

fn flatten(module: &mut Module, outer: &ForLoop, rules: Rules) -> Decision {
    let mut decision = Decision::about(outer.op);
    let inner: Vec<ForLoop> = module[outer.body].ops().iter().filter_map(|&op| module.for_loop(op)).collect();
    decision.require(inner.len() == 1, format!("it holds {} loops, and one can be fused", inner.len()));
    for inner in &inner {
        let varies =
            [inner.lower, inner.upper, inner.step].iter().any(|&bound| module.is_defined_inside(bound, outer.op));
        decision.require(!varies, "the inner loop has the same bounds on every trip of the outer one");
        decision.require(module.ty(inner.counter) == module.ty(outer.counter), "both counters have one type");
        let carries_buffer = module.walk_inside(outer.op).into_iter().any(|op| module.effects(op).allocates);
        decision.require(!carries_buffer, "it allocates no buffer");
    }
    let (true, [inner]) = (decision.all_held(), &inner[..]) else {
        return decision.declined("the loops stay nested");
    };
    module[outer.op].attrs.remove(REQUEST);
    let length = trip_count(&mut module.before(outer.op), inner);
    if !(rules.flattening_trusts_assumptions && is_assumed_to_run(module, inner)) {
        set_aside_empty_case(module, outer, inner, length);
    }
    sink_into_epilogue(module, outer, inner);
    decision.subject = Some(fuse(module, outer, inner, length));
    decision.applied("two loops flattened into one")
}

/// Whether a `tl.assume` on the way to the loop says that its upper bound is above its lower one.
fn is_assumed_to_run(module: &Module, for_loop: &ForLoop) -> bool {
    let always_passed = |op: OpId| module.ancestor_in(module.block_of(op), for_loop.op).is_some();
    let assumptions = module.walk().into_iter().filter(|&op| module[op].kind == OpKind::Assume && always_passed(op));
    assumptions.filter_map(|op| module.defining_op(module[op].condition())).any(|test| match module[test].kind {
        OpKind::CmpI { predicate: Sgt } => module[test].operands == [for_loop.upper, for_loop.lower],
        OpKind::CmpI { predicate: Slt } => module[test].operands == [for_loop.lower, for_loop.upper],
        _ => false,
    })
}

fn trip_count(build: &mut Builder, for_loop: &ForLoop) -> Value {
    let span = build.binary(SubI, for_loop.upper, for_loop.lower);
    build.binary(CeilDivSI, span, for_loop.step)
}

fn end_with(module: &mut Module, block: BlockId, values: &[Value]) {
    let origin = module[block].owner();
    module.builder(Place::End(block), origin).effect(OpKind::Yield, values);
}

/// Branches to a copy without the inner loop when that has no trips, so that the fused loop may count on one.
fn set_aside_empty_case(module: &mut Module, outer: &ForLoop, inner: &ForLoop, length: Value) {
    let mut build = module.before(outer.op);
    let zero = build.int(0, build.ty(length));
    let is_empty = build.compare(Sle, length, zero);
    let (branch, [empty, full]) =
        build.if_else(is_empty, outer.results.iter().map(|&result| build.ty(result)).collect());
    for (&old, new) in outer.results.iter().zip(module[branch].results.clone()) {
        module.replace_uses(old, new);
    }
    let copy = module.builder(Place::End(empty), None).copy(outer.op, &mut ValueMap::default());
    let inner_copy = module.walk_inside(copy).into_iter().find(|&op| module[op].origin == Some(inner.op));
    if let Some(skipped) = inner_copy.and_then(|op| module.for_loop(op)) {
        module.replace_op(skipped.op, &skipped.initial);
    }
    end_with(module, empty, &module[copy].results.clone());
    module.move_op(outer.op, Place::End(full));
    end_with(module, full, &outer.results);
}

/// Moves below the inner loop what only the ops below it need, which then need not be carried.
fn sink_into_epilogue(module: &mut Module, outer: &ForLoop, inner: &ForLoop) {
    let uses = module.uses();
    let above = module[outer.body].ops()[..module.position(inner.op)].to_vec();
    for &op in above.iter().rev() {
        let is_below = |user| {
            module.ancestor_in(outer.body, user).is_some_and(|user| module.position(user) > module.position(inner.op))
        };
        let mut users = module[op].results.iter().flat_map(|&result| &uses[result]);
        if module.effects(op).is_pure() && users.all(|user| is_below(user.op)) {
            module.move_op(op, Place::After(inner.op));
        }
    }
}

/// The fused loop while it is being filled.
struct Fused<'a> {
    module: &'a mut Module,
    for_loop: ForLoop,
}

impl Fused<'_> {
    fn build(&mut self) -> Builder<'_> {
        self.module.builder(Place::Before(self.for_loop.terminator), self.for_loop.op)
    }

    /// Carries one more value, from `initial` or from a value that is never read.
    fn carry(&mut self, like: Value, initial: Option<Value>) -> Value {
        let ty = self.module.ty(like).clone();
        // A zero costs carried indices their contiguity, and so may cost a load its pipelining. It does in Triton too.
        let initial = initial.unwrap_or_else(|| match ty.scalar() {
            Some(_) => self.module.before(self.for_loop.op).zero(ty),
            None => self.module.before(self.for_loop.op).value(OpKind::Poison, &[], ty),
        });
        self.module.add_carried(&self.for_loop, initial).0
    }

    fn hand_on(&mut self, carried: Value, next: Value) {
        let slot = self.module[self.for_loop.body].arguments[1..].iter().position(|&argument| argument == carried);
        if let Some(slot) = slot {
            self.module.set_yielded(&self.for_loop, slot, next);
        }
    }

    /// Runs `ops` only if `condition` holds. Each `(then, otherwise)` becomes a result.
    fn guard(&mut self, condition: Value, ops: &[OpId], choices: &[(Value, Value)]) -> (OpId, Vec<Value>) {
        let (then, otherwise): (Vec<Value>, Vec<Value>) = choices.iter().copied().unzip();
        let types = then.iter().map(|&value| self.module.ty(value).clone()).collect();
        let (branch, [taken, skipped]) = self.build().if_else(condition, types);
        ops.iter().for_each(|&op| self.module.move_op(op, Place::End(taken)));
        end_with(self.module, taken, &then);
        end_with(self.module, skipped, &otherwise);
        (branch, self.module[branch].results.clone())
    }

    /// The ops above the inner loop run on its first trip, and the loop carries what they give to those below.
    fn prologue(&mut self, starts: Value, ops: &[OpId], needed: IndexSet<Value>) {
        let choices: Vec<(Value, Value)> = needed.into_iter().map(|value| (value, self.carry(value, None))).collect();
        let (branch, results) = self.guard(starts, ops, &choices);
        for (&(value, carried), result) in choices.iter().zip(results) {
            self.module.replace_uses_where(value, result, |module, user| module.ancestors(user).all(|op| op != branch));
            self.hand_on(carried, result);
        }
    }

    /// The position in the inner loop, and whether it is the first and the last.
    fn count(&mut self, length: Value) -> [Value; 3] {
        let mut build = self.module.before(self.for_loop.op);
        let [zero, one] = [0, 1].map(|value| build.int(value, build.ty(length)));
        let last = build.binary(SubI, length, one);
        let previous = self.carry(last, Some(last));
        let mut build = self.build();
        let starts = build.compare(Eq, previous, last);
        let next = build.binary(AddI, previous, one);
        let position = build.select(starts, zero, next);
        let ends = build.compare(Eq, position, last);
        self.hand_on(previous, position);
        [position, starts, ends]
    }

    /// The outer loop's counter, which steps as the inner loop starts.
    fn outer_counter(&mut self, outer: &ForLoop, starts: Value) -> Value {
        let before_first = self.module.before(self.for_loop.op).binary(SubI, outer.lower, outer.step);
        let previous = self.carry(before_first, Some(before_first));
        let next = self.build().binary(AddI, previous, outer.step);
        let counter = self.build().select(starts, next, previous);
        self.hand_on(previous, counter);
        counter
    }

    /// One trip of the inner loop. A value that starts from a constant, as a sum does, is reset after the
    /// last trip rather than before the first, which leaves nothing between the dots of two trips.
    fn inner_trip(&mut self, inner: &ForLoop, [position, starts, ends]: [Value; 3]) {
        let offset = self.build().binary(MulI, position, inner.step);
        let counter = self.build().binary(AddI, offset, inner.lower);
        self.module.replace_uses(inner.counter, counter);
        let mut slots = Vec::new();
        for (&argument, &initial) in inner.carried.iter().zip(&inner.initial) {
            let reset = (!self.module.is_defined_inside(initial, self.for_loop.op)).then_some(initial);
            let carried = self.carry(argument, reset);
            let current = if reset.is_some() { carried } else { self.build().select(starts, initial, carried) };
            self.module.replace_uses(argument, current);
            slots.push((carried, reset));
        }
        let yielded = self.module[inner.terminator].operands.clone();
        for op in self.module[inner.body].ops().to_vec().into_iter().filter(|&op| op != inner.terminator) {
            self.build().append(op);
        }
        for ((carried, reset), &next) in slots.into_iter().zip(&yielded) {
            let next = reset.map_or(next, |initial| self.build().select(ends, initial, next));
            self.hand_on(carried, next);
        }
        self.module.replace_op(inner.op, &yielded);
    }
}

fn fuse(module: &mut Module, outer: &ForLoop, inner: &ForLoop, length: Value) -> OpId {
    let ops = module[outer.body].ops().to_vec();
    let (above, rest) = ops.split_at(module.position(inner.op));
    let made_above = |value: &Value| module.defining_op(*value).is_some_and(|op| above.contains(&op));
    let needed = rest.iter().flat_map(|&op| module.inputs(op)).filter(made_above).collect();

    let mut build = module.builder(Place::Before(outer.op), inner.op);
    let [zero, one] = [0, 1].map(|value| build.int(value, build.ty(length)));
    let tiles = trip_count(&mut build, outer);
    let trips = build.binary(MulI, tiles, length);
    let (op, body) = build.for_loop([zero, trips, one], &outer.initial);
    let states = module[body].arguments[1..].to_vec();
    end_with(module, body, &states);
    for source in [outer.op, inner.op] {
        let attrs = module[source].attrs.clone();
        module[op].attrs.extend(attrs);
    }
    outer.carried.iter().zip(&states).for_each(|(&old, &new)| module.replace_uses(old, new));
    let for_loop = module.for_loop(op).expect("the loop has its terminator");

    let mut fused = Fused { module, for_loop };
    let position @ [_, starts, ends] = fused.count(length);
    let counter = fused.outer_counter(outer, starts);
    fused.module.replace_uses(outer.counter, counter);
    fused.prologue(starts, above, needed);
    let inner = fused.module.for_loop(inner.op).unwrap_or_else(|| inner.clone());
    fused.inner_trip(&inner, position);
    let choices: Vec<(Value, Value)> =
        fused.module[outer.terminator].operands.iter().copied().zip(states.clone()).collect();
    let (_, next) = fused.guard(ends, &rest[1..rest.len() - 1], &choices);
    states.into_iter().zip(next).for_each(|(state, next)| fused.hand_on(state, next));
    module.replace_op(outer.op, &module[op].results.clone());
    op
}
