//! Advancing a buffer op's one base in a loop, rather than each of its offsets.
//!
//! The offsets then stay those of the first trip. The hardware takes them as unsigned, so this is only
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

/// Moves the stepping of a buffer op's offsets to its base if it can, and says why not otherwise.
pub fn advance_base(module: &mut Module, op: OpId, decision: &mut Decision) -> Option<()> {
    let of = module.for_loop(module.parent(op)?)?;
    let (base, offsets) = (module[op].address(), module[op].offsets());
    let (slot, ahead) = steps_from_carried(module, &of, offsets).filter(|_| !module.is_defined_inside(base, of.op))?;
    let (_, per_trip) = steps_from_carried(module, &of, of.yielded[slot]).filter(|(own, _)| *own == slot)?;
    let mask = module[op].optional(Role::Mask).map_or(Some(Trend::Steady), |mask| trend(module, &of, mask, DEPTH));
    if !matches!(mask, Some(Trend::Steady | Trend::Falling)) {
        decision.note("its offsets advance rather than its base, since its mask may admit elements late");
        return None;
    }
    let mut build = module.builder(Place::Before(of.op), op);
    let first = ahead.into_iter().fold(of.initial[slot], |sum, step| {
        let step = step.scalar(&mut build);
        let step = build.splat(step, &build.ty(sum));
        build.binary(BinaryOp::AddI, sum, step)
    });
    let (carried, _) = module.add_carried(&of, base);
    let mut build = module.builder(Place::After(op), op);
    let next = per_trip.into_iter().fold(carried, |pointer, step| {
        let step = step.scalar(&mut build);
        build.value(OpKind::AddPtr, &[pointer, step], build.ty(pointer))
    });
    module.set_yielded(&of, of.yielded.len(), next);
    module[op].set(Role::Address, carried);
    module[op].set(Role::Offsets, first);
    decision.note("its base advances with the loop, and its offsets stay as they are");
    Some(())
}

impl Step {
    fn scalar(self, build: &mut Builder) -> Value {
        match self {
            Step::Constant(value) => build.int(value, Type::I32),
            Step::Scalar(value) => value,
        }
    }

    /// A tensor whose elements are all equal and the same on every trip.
    fn of(module: &Module, of: &ForLoop, value: Value) -> Option<Step> {
        let op = &module[module.defining_op(value)?];
        match op.kind {
            OpKind::Splat if !module.is_defined_inside(op.source(), of.op) => Some(Step::Scalar(op.source())),
            _ => module.constant_int(value).map(Step::Constant),
        }
    }
}

/// The slot and the steps that `value` adds to what that slot carries.
fn steps_from_carried(module: &Module, of: &ForLoop, mut value: Value) -> Option<(usize, Vec<Step>)> {
    let mut steps = Vec::new();
    loop {
        if let Some(slot) = of.slot_of(value) {
            return Some((slot, steps));
        }
        let op = &module[module.defining_op(value)?];
        if op.kind != OpKind::Binary(BinaryOp::AddI) {
            return None;
        }
        steps.push(Step::of(module, of, op.rhs())?);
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

    fn with(self, other: Trend) -> Option<Trend> {
        match (self, other) {
            (Trend::Steady, trend) | (trend, Trend::Steady) => Some(trend),
            _ => (self == other).then_some(self),
        }
    }
}

fn trend(module: &Module, of: &ForLoop, value: Value, depth: usize) -> Option<Trend> {
    use {BinaryOp::*, IntPredicate::*, OpKind::*};
    if value == of.counter {
        return Some(Trend::Rising);
    } else if !module.is_defined_inside(value, of.op) {
        return Some(Trend::Steady);
    }
    let op = &module[module.defining_op(value)?];
    let operand = |role: Role| trend(module, of, op.operand(role), depth.checked_sub(1)?);
    match op.kind {
        Splat | Broadcast | ExpandDims { .. } | ConvertLayout => operand(Role::Source),
        Binary(AddI) => operand(Role::Lhs)?.with(operand(Role::Rhs)?),
        Binary(AndI | OrI) if module.ty(value).scalar()?.bits() == 1 => operand(Role::Lhs)?.with(operand(Role::Rhs)?),
        Binary(MulI) if module.constant_int(op.rhs())? >= 0 => operand(Role::Lhs),
        Binary(SubI) | CmpI { predicate: Sgt | Sge } => operand(Role::Lhs)?.with(operand(Role::Rhs)?.reversed()),
        CmpI { predicate: Slt | Sle } => operand(Role::Lhs)?.reversed().with(operand(Role::Rhs)?),
        _ => None,
    }
}
