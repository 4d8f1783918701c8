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
    let (base, offsets) = (module[op].operands[0], module[op].operands[1]);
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
    module[of.terminator].operands[of.yielded.len()] = next;
    module[op].operands[..2].copy_from_slice(&[carried, first]);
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
            OpKind::Splat if !module.is_defined_inside(op.operands[0], of.op) => Some(Step::Scalar(op.operands[0])),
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
        let (OpKind::Binary(BinaryOp::AddI), &[sum, step]) = (&op.kind, &op.operands[..]) else {
            return None;
        };
        steps.push(Step::of(module, of, step)?);
        value = sum;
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
    let operand = |index: usize| trend(module, of, op.operands[index], depth.checked_sub(1)?);
    match op.kind {
        Splat | Broadcast | ExpandDims { .. } | ConvertLayout => operand(0),
        Binary(AddI) => operand(0)?.with(operand(1)?),
        Binary(AndI | OrI) if module.ty(value).scalar()?.bits() == 1 => operand(0)?.with(operand(1)?),
        Binary(MulI) if module.constant_int(op.operands[1])? >= 0 => operand(0),
        Binary(SubI) | CmpI { predicate: Sgt | Sge } => operand(0)?.with(operand(1)?.reversed()),
        CmpI { predicate: Slt | Sle } => operand(0)?.reversed().with(operand(1)?),
        _ => None,
    }
}
