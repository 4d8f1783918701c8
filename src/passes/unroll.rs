//! Unrolls the loops that ask for it with `loop_unroll_factor`. Triton does so before its TTIR, and Gluon after its GLIR.
//!
//! With a factor of 2, a loop of 7 trips becomes one of 3 trips that holds the body twice, and a second loop for the rest.

use super::rules::GluonRules;
use super::{Context, Criterion, Decision, DecisionId, simplify};
use crate::ir::{Attr, BinaryOp, ForLoop, Module, OpId, Result, Role, Value, ValueMap};

const FACTOR: &str = "tt.loop_unroll_factor";
const MOST_UNROLLED_OPS: usize = 50_000;

pub fn run(module: &mut Module, cx: &mut Context) -> Result<()> {
    if !GluonRules::of(cx.options.rules).unrolls {
        cx.decide(
            Decision::new(DecisionId::Unroll, None)
                .declined(format!("Triton {} unrolls no Gluon loop", cx.options.rules)),
        );
        return Ok(());
    }
    let mut has_changed = false;
    for op in module.walk().into_iter().rev() {
        let Some(for_loop) = module.for_loop(op) else { continue };
        let Some(factor) = module[op].attrs.remove(FACTOR).and_then(|factor| factor.as_int()) else { continue };
        if factor < 2 {
            continue;
        }
        if module.walk_inside(op).len().saturating_mul(factor as usize) > MOST_UNROLLED_OPS {
            return Err(
                module.error(op, format!("unrolled {factor} times, this loop has over {MOST_UNROLLED_OPS} ops"))
            );
        }
        split_off_remainder(module, &for_loop, factor);
        repeat_body(module, op, factor);
        let mut decision = Decision::new(DecisionId::Unroll, op);
        decision.check(Criterion::UnrollFactor, true, format!("its `loop_unroll_factor` is {factor}"));
        decision.note("the trips that are left over follow it");
        cx.decide(decision.applied(format!("unrolled {factor} times")));
        has_changed = true;
    }
    if has_changed {
        simplify::fold_all(module);
    } else {
        let mut decision = Decision::new(DecisionId::Unroll, None);
        decision.check(Criterion::UnrollFactor, false, "a loop has a `loop_unroll_factor` of 2 or more");
        cx.decide(decision.declined("nothing to unroll"));
    }
    Ok(())
}

/// Shortens the loop to a multiple of `factor` trips, and puts a copy for the others after it.
fn split_off_remainder(module: &mut Module, for_loop: &ForLoop, factor: i64) {
    let mut builder = module.before(for_loop.op);
    let ty = builder.ty(for_loop.lower);
    let zero = builder.int(0, ty.clone());
    let one = builder.int(1, ty.clone());
    let factor = builder.int(factor, ty);
    let span = builder.binary(BinaryOp::SubI, for_loop.upper, for_loop.lower);
    let span = builder.binary(BinaryOp::MaxSI, span, zero);
    let rounding = builder.binary(BinaryOp::SubI, for_loop.step, one);
    let rounded = builder.binary(BinaryOp::AddI, span, rounding);
    let trips = builder.binary(BinaryOp::DivUI, rounded, for_loop.step);
    let left_over = builder.binary(BinaryOp::RemUI, trips, factor);
    let whole = builder.binary(BinaryOp::SubI, trips, left_over);
    let length = builder.binary(BinaryOp::MulI, whole, for_loop.step);
    let middle = builder.binary(BinaryOp::AddI, for_loop.lower, length);

    let remainder = module.after(for_loop.op).copy(for_loop.op, &mut ValueMap::default());
    for (&old, new) in for_loop.results.iter().zip(module[remainder].results.clone()) {
        module.replace_uses(old, new);
    }
    let bounds = module[remainder].operands.len() - for_loop.results.len();
    module[remainder].operands[bounds..].copy_from_slice(&for_loop.results);
    module[remainder].set(Role::Lower, middle);
    module[remainder].attrs.set("tt.num_stages", Attr::i32(1));
    module[for_loop.op].set(Role::Upper, middle);
}

fn repeat_body(module: &mut Module, op: OpId, factor: i64) {
    let for_loop = module.for_loop(op).expect("only loops are unrolled");
    let ty = module.ty(for_loop.step).clone();
    let mut body = module[for_loop.body].ops().to_vec();
    body.pop();
    let mut carried: Vec<Value> = for_loop.yielded.clone();
    for copy in 1..factor {
        let mut builder = module.before(for_loop.terminator);
        let steps = builder.int(copy, ty.clone());
        let ahead = builder.binary(BinaryOp::MulI, for_loop.step, steps);
        let counter = builder.binary(BinaryOp::AddI, for_loop.counter, ahead);
        let mut map: ValueMap = for_loop.carried.iter().copied().zip(carried).collect();
        map.insert(for_loop.counter, counter);
        for &inner in &body {
            builder.copy(inner, &mut map);
        }
        carried = for_loop.yielded.iter().map(|value| *map.get(value).unwrap_or(value)).collect();
    }
    module[for_loop.terminator].operands = carried;
    let mut builder = module.before(op);
    let factor = builder.int(factor, ty);
    let step = builder.binary(BinaryOp::MulI, for_loop.step, factor);
    module[op].set(Role::Step, step);
}
