//! `tl.range(flatten=True)`: a loop over tiles and the loop over K inside it become one, so that the
//! pipeline stays full from one tile to the next.
//!
//! The ops above the inner loop are its *prologue*, and those below it its *epilogue*. Each goes into a branch:
//!
//! ```text
//! for tile in 0..tiles:              for _ in 0..tiles * n:
//!     p = address(tile)                  k = if k == n - 1 then 0 else k + 1
//!     sum = 0                            if k == 0: tile += 1; p = address(tile)
//!     for k in 0..n:                     sum += load(p)
//!         sum += load(p)                 p += step
//!         p += step                      if k == n - 1: store(tile, sum)
//!     store(tile, sum)                   sum = if k == n - 1 then 0 else sum
//! ```
//!
//! The fused loop carries `k`, `tile`, `p` and `sum`. It needs `n` to be 1 or more, so the case of 0 gets a copy of the
//! outer loop to itself.

use indexmap::IndexSet;

use super::rules::Rules;
use super::{Criterion, Decision, DecisionId};
use crate::ir::BinaryOp::{AddI, CeilDivSI, MulI, SubI};
use crate::ir::IntPredicate::{Eq, Sgt, Sle, Slt};
use crate::ir::{BlockId, Builder, ForLoop, Module, OpId, OpKind, Place, Value, ValueMap};

const REQUEST: &str = "tt.flatten";

/// Fuses each pair of loops that asks for it. Invariant ops must have left the loops already.
pub fn flatten_loops(module: &mut Module, rules: Rules) -> Vec<Decision> {
    let mut decisions = Vec::new();
    for op in module.walk().into_iter().rev() {
        if module[op].attrs.has(REQUEST)
            && let Some(outer) = module.for_loop(op)
        {
            decisions.push(flatten(module, &outer, rules));
        }
    }
    decisions
}

/// A value of the same type as `like`, for where it is never read.
///
/// A zero costs carried indices their contiguity, and so may cost a load its pipelining. It does in Triton too.
pub fn placeholder(builder: &mut Builder, like: Value) -> Value {
    let ty = builder.ty(like);
    match ty.scalar() {
        Some(_) => builder.zero(ty),
        None => builder.value(OpKind::Poison, &[], ty),
    }
}

fn flatten(module: &mut Module, outer: &ForLoop, rules: Rules) -> Decision {
    let mut decision = Decision::new(DecisionId::Flatten, outer.op);
    let inner_loops: Vec<ForLoop> = module[outer.body].ops().iter().filter_map(|&op| module.for_loop(op)).collect();
    decision.check(
        Criterion::OneInnerLoop,
        inner_loops.len() == 1,
        format!("it holds {} loops, and one can be fused", inner_loops.len()),
    );
    for inner in &inner_loops {
        let bounds = [inner.lower, inner.upper, inner.step];
        let varies = bounds.iter().any(|&bound| module.is_defined_inside(bound, outer.op));
        decision.check(
            Criterion::InvariantBounds,
            !varies,
            "the inner loop has the same bounds on every trip of the outer one",
        );
        decision.check(
            Criterion::SameCounterType,
            module.ty(inner.counter) == module.ty(outer.counter),
            "both counters have one type",
        );
        decision.check(Criterion::NoAllocation, !module.effects(outer.op).allocates, "it allocates no buffer");
    }
    if !decision.all_held() {
        return decision.declined("the loops stay nested");
    }
    let inner = &inner_loops[0];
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
    for op in module.walk() {
        if module[op].kind != OpKind::Assume || module.ancestor_in(module.block_of(op), for_loop.op).is_none() {
            continue;
        }
        let Some(test) = module.defining_op(module[op].condition()) else {
            continue;
        };
        let (larger, smaller) = match module[test].kind {
            OpKind::CmpI { predicate: Sgt } => (module[test].lhs(), module[test].rhs()),
            OpKind::CmpI { predicate: Slt } => (module[test].rhs(), module[test].lhs()),
            _ => continue,
        };
        if larger == for_loop.upper && smaller == for_loop.lower {
            return true;
        }
    }
    false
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
    let types = outer.results.iter().map(|&result| build.ty(result)).collect();
    let (branch, [empty, full]) = build.if_else(is_empty, types);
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
        let mut users = module[op].results.iter().flat_map(|&result| &uses[result]);
        if module.effects(op).is_pure() && users.all(|user| is_in_epilogue(module, outer, inner, user.op)) {
            module.move_op(op, Place::After(inner.op));
        }
    }
}

fn is_in_epilogue(module: &Module, outer: &ForLoop, inner: &ForLoop, op: OpId) -> bool {
    module.ancestor_in(outer.body, op).is_some_and(|op| module.position(op) > module.position(inner.op))
}

/// Returns the fused loop.
fn fuse(module: &mut Module, outer: &ForLoop, inner: &ForLoop, length: Value) -> OpId {
    let ops = module[outer.body].ops().to_vec();
    let split = module.position(inner.op);
    let prologue = &ops[..split];
    let epilogue = &ops[split + 1..ops.len() - 1];

    let mut fused = Fused::new(module, outer, inner, length);
    let progress = fused.count(length);
    fused.step_outer_counter(outer, progress.is_first);
    let states = fused.add_prologue(outer, inner.op, prologue, progress.is_first);
    fused.add_inner_trip(inner.op, &states, &progress);
    fused.add_epilogue(outer, epilogue, progress.is_last);

    let op = fused.for_loop.op;
    module.replace_op(outer.op, &module[op].results.clone());
    op
}

/// The fused loop while it is being filled. Its first carried values are the outer loop's.
struct Fused<'a> {
    module: &'a mut Module,
    for_loop: ForLoop,
}

/// Where a trip of the fused loop is in the inner loop.
struct Progress {
    /// From 0.
    trip: Value,
    is_first: Value,
    is_last: Value,
}

/// One of the values that the inner loop carries.
struct InnerState {
    /// The fused loop's argument for it.
    carried: Value,
    /// What this trip starts from.
    current: Value,
    /// Its initial value, if that is the same for every tile, as the zeros of a sum are. It is then restored after the
    /// last trip rather than by the prologue, which leaves nothing between the dots of two trips.
    reset: Option<Value>,
}

impl<'a> Fused<'a> {
    /// An empty loop before `outer`, with a trip for each trip of the inner loop in each tile.
    fn new(module: &'a mut Module, outer: &ForLoop, inner: &ForLoop, length: Value) -> Fused<'a> {
        let mut build = module.builder(Place::Before(outer.op), inner.op);
        let [zero, one] = [0, 1].map(|value| build.int(value, build.ty(length)));
        let tiles = trip_count(&mut build, outer);
        let trips = build.binary(MulI, tiles, length);
        let (op, body) = build.for_loop([zero, trips, one], &outer.initial);
        let carried = module[body].arguments[1..].to_vec();
        end_with(module, body, &carried);
        for source in [outer.op, inner.op] {
            let attrs = module[source].attrs.clone();
            module[op].attrs.extend(attrs);
        }
        for (&old, &new) in outer.carried.iter().zip(&carried) {
            module.replace_uses(old, new);
        }
        let for_loop = module.for_loop(op).expect("the loop has its terminator");
        Fused { module, for_loop }
    }

    fn build(&mut self) -> Builder<'_> {
        self.module.builder(Place::Before(self.for_loop.terminator), self.for_loop.op)
    }

    fn carry(&mut self, initial: Value) -> Value {
        let (carried, _) = self.module.add_carried(&self.for_loop, initial);
        carried
    }

    /// Carries a value that the first trip sets before reading it.
    fn carry_like(&mut self, like: Value) -> Value {
        let initial = placeholder(&mut self.module.before(self.for_loop.op), like);
        self.carry(initial)
    }

    /// Makes `next` the next trip's value of `carried`.
    fn set_next(&mut self, carried: Value, next: Value) {
        let (for_loop, slot) = self.module.carrying_loop(carried).expect("the fused loop carries it");
        self.module.set_yielded(&for_loop, slot, next);
    }

    /// Runs `ops` only if `condition` holds. Each `(then, otherwise)` becomes a result of the branch.
    fn add_branch(&mut self, condition: Value, ops: &[OpId], choices: &[(Value, Value)]) -> OpId {
        let (then, otherwise): (Vec<Value>, Vec<Value>) = choices.iter().copied().unzip();
        let types = then.iter().map(|&value| self.module.ty(value).clone()).collect();
        let (branch, [taken, skipped]) = self.build().if_else(condition, types);
        for &op in ops {
            self.module.move_op(op, Place::End(taken));
        }
        end_with(self.module, taken, &then);
        end_with(self.module, skipped, &otherwise);
        branch
    }

    /// The count starts at the last trip, so that the first trip of all wraps it round like any other first trip.
    fn count(&mut self, length: Value) -> Progress {
        let mut build = self.module.before(self.for_loop.op);
        let [zero, one] = [0, 1].map(|value| build.int(value, build.ty(length)));
        let last = build.binary(SubI, length, one);
        let previous = self.carry(last);
        let mut build = self.build();
        let is_first = build.compare(Eq, previous, last);
        let next = build.binary(AddI, previous, one);
        let trip = build.select(is_first, zero, next);
        let is_last = build.compare(Eq, trip, last);
        self.set_next(previous, trip);
        Progress { trip, is_first, is_last }
    }

    fn step_outer_counter(&mut self, outer: &ForLoop, is_first: Value) {
        let before_first = self.module.before(self.for_loop.op).binary(SubI, outer.lower, outer.step);
        let previous = self.carry(before_first);
        let next = self.build().binary(AddI, previous, outer.step);
        let counter = self.build().select(is_first, next, previous);
        self.set_next(previous, counter);
        self.module.replace_uses(outer.counter, counter);
    }

    /// One branch gives all that a new tile starts with, as in Triton. So if a sum starts from a loaded value, the next
    /// tile's pointers have to wait for this tile's dots, and the loop cannot be pipelined.
    fn add_prologue(&mut self, outer: &ForLoop, inner: OpId, ops: &[OpId], is_first: Value) -> Vec<InnerState> {
        let kept = results_used_later(self.module, outer, ops);
        let mut choices: Vec<(Value, Value)> = kept.iter().map(|&value| (value, self.carry_like(value))).collect();
        let mut states = Vec::new();
        for initial in self.module.for_loop(inner).expect("the inner loop is a loop").initial {
            let varies = [outer.op, self.for_loop.op].iter().any(|&op| self.module.is_defined_inside(initial, op));
            if varies {
                let carried = self.carry_like(initial);
                choices.push((initial, carried));
                states.push(InnerState { carried, current: carried, reset: None });
            } else {
                let carried = self.carry(initial);
                states.push(InnerState { carried, current: carried, reset: Some(initial) });
            }
        }

        let branch = self.add_branch(is_first, ops, &choices);
        let results = self.module[branch].results.clone();
        let (kept_results, state_results) = results.split_at(kept.len());
        for (&(value, carried), &result) in choices.iter().zip(kept_results) {
            self.module.replace_uses_where(value, result, |module, user| module.ancestors(user).all(|op| op != branch));
            self.set_next(carried, result);
        }
        for (state, &result) in states.iter_mut().filter(|state| state.reset.is_none()).zip(state_results) {
            state.current = result;
        }
        states
    }

    fn add_inner_trip(&mut self, inner: OpId, states: &[InnerState], progress: &Progress) {
        let inner = self.module.for_loop(inner).expect("the inner loop is a loop");
        let offset = self.build().binary(MulI, progress.trip, inner.step);
        let counter = self.build().binary(AddI, offset, inner.lower);
        self.module.replace_uses(inner.counter, counter);
        for (&argument, state) in inner.carried.iter().zip(states) {
            self.module.replace_uses(argument, state.current);
        }
        for op in self.module[inner.body].ops().to_vec() {
            if op != inner.terminator {
                self.build().append(op);
            }
        }
        let yielded = self.module[inner.terminator].operands.clone();
        for (state, &value) in states.iter().zip(&yielded) {
            let next = match state.reset {
                Some(initial) => self.build().select(progress.is_last, initial, value),
                None => value,
            };
            self.set_next(state.carried, next);
        }
        self.module.replace_op(inner.op, &yielded);
    }

    /// The outer loop's carried values change only when a tile ends.
    fn add_epilogue(&mut self, outer: &ForLoop, ops: &[OpId], is_last: Value) {
        let carried = self.for_loop.carried.clone();
        let yielded = &self.module[outer.terminator].operands;
        let choices: Vec<(Value, Value)> = yielded.iter().copied().zip(carried.iter().copied()).collect();
        let branch = self.add_branch(is_last, ops, &choices);
        for (carried, next) in carried.into_iter().zip(self.module[branch].results.clone()) {
            self.set_next(carried, next);
        }
    }
}

/// The results of `prologue`, the first ops of the outer loop, that the rest of that loop uses.
fn results_used_later(module: &Module, outer: &ForLoop, prologue: &[OpId]) -> IndexSet<Value> {
    let mut used = IndexSet::new();
    for &op in &module[outer.body].ops()[prologue.len()..] {
        for input in module.inputs(op) {
            if module.defining_op(input).is_some_and(|producer| prologue.contains(&producer)) {
                used.insert(input);
            }
        }
    }
    used
}
