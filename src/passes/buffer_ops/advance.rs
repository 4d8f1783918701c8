//! Advancing a buffer op's one base in a loop, rather than each of its offsets.
//!
//! ```text
//! for ...:                            for ...:
//!     load base[offsets]                  load base[offsets]
//!     offsets += splat(step)              base += step
//! ```
//!
//! One scalar addition replaces one for each element. The offsets then stay those of the first trip. The hardware takes them as unsigned, so this is only
//! right if every element that a later trip accesses was accessed, and hence in range, on the first.

use crate::ir::{BinaryOp, Builder, ForLoop, IntPredicate, Module, OpId, OpKind, Place, Role, Type, Value};
use crate::passes::Decision;

/// How deep an expression is followed.
const DEPTH: usize = 12;

/// How each element of a value changes from trip to trip. For a mask, falling is from true to false.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Trend {
    Steady,
    Rising,
    Falling,
}

/// The amount that is added to every element.
#[derive(Clone, Copy)]
enum Step {
    Constant(i64),
    Scalar(Value),
}

/// Offsets that a loop carries, and moves on by the same amount for every element.
struct Induction {
    for_loop: ForLoop,
    slot: usize,
    /// What the access adds to the carried offsets.
    ahead: Vec<Step>,
    /// What each trip adds to them.
    per_trip: Vec<Step>,
}

/// Moves the stepping of a buffer op's offsets to its base if it can, and says why not otherwise.
pub fn advance_base(module: &mut Module, op: OpId, decision: &mut Decision) {
    let Some(Induction { for_loop, slot, ahead, per_trip }) = find_induction(module, op) else {
        return;
    };
    if let Some(mask) = module[op].optional(Role::Mask)
        && !matches!(trend(module, &for_loop, mask, DEPTH), Some(Trend::Steady | Trend::Falling))
    {
        decision.note("its offsets advance rather than its base, since its mask may admit elements late");
        return;
    }

    let mut build = module.builder(Place::Before(for_loop.op), op);
    let mut offsets = for_loop.initial[slot];
    for step in ahead {
        let step = step.scalar(&mut build);
        let step = build.splat(step, &build.ty(offsets));
        offsets = build.binary(BinaryOp::AddI, offsets, step);
    }

    let (base, _) = module.add_carried(&for_loop, module[op].address());
    let mut build = module.builder(Place::After(op), op);
    let mut next_base = base;
    for step in per_trip {
        let step = step.scalar(&mut build);
        next_base = build.value(OpKind::AddPtr, &[next_base, step], build.ty(next_base));
    }
    module.set_yielded(&for_loop, for_loop.yielded.len(), next_base);
    module[op].set(Role::Address, base);
    module[op].set(Role::Offsets, offsets);
    decision.note("its base advances with the loop, and its offsets stay as they are");
}

fn find_induction(module: &Module, op: OpId) -> Option<Induction> {
    let for_loop = module.for_loop(module.parent(op)?)?;
    if module.is_defined_inside(module[op].address(), for_loop.op) {
        return None;
    }
    let (slot, ahead) = steps_from_carried(module, &for_loop, module[op].offsets())?;
    let (source_slot, per_trip) = steps_from_carried(module, &for_loop, for_loop.yielded[slot])?;
    if source_slot != slot {
        return None;
    }
    Some(Induction { for_loop, slot, ahead, per_trip })
}

impl Step {
    fn scalar(self, build: &mut Builder) -> Value {
        match self {
            Step::Constant(value) => build.int(value, Type::I32),
            Step::Scalar(value) => value,
        }
    }

    /// A tensor whose elements are all equal and the same on every trip.
    fn of(module: &Module, for_loop: &ForLoop, value: Value) -> Option<Step> {
        let op = &module[module.defining_op(value)?];
        match op.kind {
            OpKind::Splat if !module.is_defined_inside(op.source(), for_loop.op) => Some(Step::Scalar(op.source())),
            _ => module.constant_int(value).map(Step::Constant),
        }
    }
}

/// The slot and the steps that `value` adds to what that slot carries.
fn steps_from_carried(module: &Module, for_loop: &ForLoop, mut value: Value) -> Option<(usize, Vec<Step>)> {
    let mut steps = Vec::new();
    loop {
        if let Some(slot) = for_loop.slot_of(value) {
            return Some((slot, steps));
        }
        let op = &module[module.defining_op(value)?];
        if op.kind != OpKind::Binary(BinaryOp::AddI) {
            return None;
        }
        steps.push(Step::of(module, for_loop, op.rhs())?);
        value = op.lhs();
    }
}

impl Trend {
    fn reversed(self) -> Trend {
        match self {
            Trend::Steady => Trend::Steady,
            Trend::Rising => Trend::Falling,
            Trend::Falling => Trend::Rising,
        }
    }

    /// The trend of a sum, or of the AND or OR of two masks.
    fn with(self, other: Trend) -> Option<Trend> {
        match (self, other) {
            (Trend::Steady, trend) | (trend, Trend::Steady) => Some(trend),
            _ if self == other => Some(self),
            _ => None,
        }
    }
}

/// `None` if it is not known. For example, `rows < K - 64 * k` falls: its left side is steady and its right side falls.
fn trend(module: &Module, for_loop: &ForLoop, value: Value, depth: usize) -> Option<Trend> {
    use {BinaryOp::*, IntPredicate::*, OpKind::*};
    if value == for_loop.counter {
        return Some(Trend::Rising);
    }
    if !module.is_defined_inside(value, for_loop.op) {
        return Some(Trend::Steady);
    }
    let op = &module[module.defining_op(value)?];
    let depth = depth.checked_sub(1)?;
    if matches!(op.kind, Splat | Broadcast | ExpandDims { .. } | ConvertLayout) {
        return trend(module, for_loop, op.source(), depth);
    }
    if !matches!(op.kind, Binary(_) | CmpI { .. }) {
        return None;
    }
    let left = trend(module, for_loop, op.lhs(), depth)?;
    if op.kind == Binary(MulI) && module.constant_int(op.rhs())? >= 0 {
        return Some(left);
    }
    let right = trend(module, for_loop, op.rhs(), depth)?;
    match op.kind {
        Binary(AddI) => left.with(right),
        Binary(AndI | OrI) if module.ty(value).scalar()?.bits() == 1 => left.with(right),
        Binary(SubI) | CmpI { predicate: Sgt | Sge } => left.with(right.reversed()),
        CmpI { predicate: Slt | Sle } => left.reversed().with(right),
        _ => None,
    }
}
