//! The clean-ups that the other passes rely on: folding, dead code, common subexpressions and loop invariants.

mod common;
mod control;
mod dead;
mod fold;

use rustc_hash::FxHashMap;

pub use common::{hoist_invariants, merge_common};
pub use control::unroll_relative;
pub use dead::remove_dead;

use super::{Context, Decision, DecisionId};
use crate::analysis::axis::Axes;
use crate::ir::{Module, OpKind, Place, Result, Type};

/// `--canonicalize`.
pub fn canonicalize(module: &mut Module, cx: &mut Context) -> Result<()> {
    let before = module.walk().len();
    fold_all(module);
    cx.decide(
        Decision::new(DecisionId::CleanUp, None).applied(format!("folded {before} ops into {}", module.walk().len())),
    );
    Ok(())
}

/// The clean-up of a Gluon kernel, whose front end leaves every constant and overflow test in place.
pub fn run(module: &mut Module, cx: &mut Context) -> Result<()> {
    let before = module.walk().len();
    fold_all(module);
    while merge_common(module) > 0 {
        fold_all(module);
    }
    cx.decide(
        Decision::new(DecisionId::CleanUp, None)
            .applied(format!("folded and merged {before} ops into {}", module.walk().len())),
    );
    Ok(())
}

/// What MLIR's pattern driver does besides its patterns, as far as scalars go.
pub fn fold_scalars(module: &mut Module) {
    for op in module.walk() {
        let is_scalar = matches!(module[op].results[..], [result] if matches!(module.ty(result), Type::Scalar(_)));
        while is_scalar && module.is_live(op) && fold::fold(module, op) {}
    }
    remove_dead(module);
}

/// `--cse`.
pub fn cse(module: &mut Module, cx: &mut Context) -> Result<()> {
    let merged = merge_common(module);
    remove_dead(module);
    cx.decide(Decision::new(DecisionId::CleanUp, None).applied(format!("merged {merged} repeated ops")));
    Ok(())
}

/// Folds constants, identities and known control flow and removes dead code, until nothing is left to do.
/// It merges no ops but constants, and moves no others.
pub fn fold_all(module: &mut Module) {
    let mut changed = true;
    while changed {
        changed = gather_constants(module);
        for op in module.walk() {
            while module.is_live(op) && (fold::fold(module, op) || control::simplify(module, op)) {
                changed = true;
            }
        }
        changed |= remove_dead(module);
    }
}

/// Folds and merges, and also finds the scalars that a loop carries but never changes, such as the index
/// into a ring of one buffer. That hides a pipelined loop's form, so it comes after the schedule is made.
pub fn tidy(module: &mut Module) {
    let axes = Axes::of(module);
    for for_loop in module.for_loops() {
        for (&carried, &result) in for_loop.carried.iter().zip(&for_loop.results) {
            if let (Some(constant), &Type::Scalar(scalar)) = (axes.constant(carried), module.ty(carried)) {
                let constant = module.before(for_loop.op).int(constant, scalar.into());
                module.replace_uses(carried, constant);
                module.replace_uses(result, constant);
            }
        }
    }
    fold_all(module);
    while merge_common(module) > 0 {
        fold_all(module);
    }
}

/// Keeps one of each constant, at the top of its function. Returns whether it merged any.
fn gather_constants(module: &mut Module) -> bool {
    let mut merged = false;
    for function in module.functions() {
        let Some(entry) = module[function].entry(0) else {
            continue;
        };
        let mut kept = FxHashMap::default();
        let mut place = Place::Start(entry);
        for op in module.walk_inside(function) {
            let OpKind::Constant(literal) = module[op].kind else {
                continue;
            };
            let value = module[op].result();
            let first = *kept.entry((literal, module.ty(value).clone())).or_insert(value);
            if first == value {
                module.move_op(op, place);
                place = Place::After(op);
            } else {
                module.replace_op(op, &[first]);
                merged = true;
            }
        }
    }
    merged
}
