//! What Triton's pass leaves for later ones to tidy. Only `opt` reproduces it, so that its output is Triton's.

use itertools::Itertools;

use super::facts::LoopFacts;
use super::gemm::Feeders;
use super::{Cut, loops_to_schedule, schedule_loop, spec_of};
use crate::ir::{self, Module, OpId, OpKind, Place, Result};
use crate::passes::plan::slice;
use crate::passes::rules::Rules;
use crate::passes::{Context, Outcome, waits};

/// The pass as `triton-opt` runs it.
pub fn run_alone(module: &mut Module, cx: &mut Context) -> Result<()> {
    for loop_op in loops_to_schedule(module, cx) {
        schedule_loop(module, cx, loop_op);
        if let Some(sliced) = half_sliced(module, loop_op, cx) {
            *module = sliced;
        }
    }
    if Rules::of(cx.options.rules).recounts_waits && !module.for_loops().is_empty() {
        recount_waits(module);
    }
    Ok(())
}

/// The module with unused slices of A, if Triton would cut them before it finds that B cannot be cut.
fn half_sliced(whole: &Module, loop_op: OpId, cx: &Context) -> Option<Module> {
    let verdict = cx.decisions().find(|decision| decision.subject == Some(loop_op) && decision.schedule.is_some())?;
    let Cut::Slices(slices) = spec_of(verdict.schedule?).cut else {
        return None;
    };
    // With a second failed condition, Triton would not have begun to slice.
    if verdict.outcome != Outcome::Declined || verdict.failed().count() != 1 {
        return None;
    }
    let facts = LoopFacts::collect(whole, loop_op, cx.options)?;
    let dot = &whole[facts.dots[0]];
    let load_a = whole.defining_op(dot.lhs())?;
    if whole[load_a].kind != OpKind::LocalLoad || whole.kind_of(dot.rhs()) == Some(&OpKind::LocalLoad) {
        return None;
    }
    let first_global_load = *Feeders::of(&facts).global_loads.first()?;
    let mut module = whole.clone();
    for index in (0..slices).rev() {
        let part = slice::part_of_read(&mut module, load_a, [1, slices], [0, index]);
        let view = module.defining_op(module[part].buffer())?;
        module.move_op(part, Place::After(first_global_load));
        module.move_op(view, Place::After(first_global_load));
    }
    ir::verify(&module).ok()?;
    Some(module)
}

/// Triton does not follow a token into the loop or branch that gave it, and so waits for more than it must.
fn recount_waits(module: &mut Module) {
    waits::count_groups(module);
    for wait in module.walk() {
        let OpKind::AsyncWait { pending } = module[wait].kind else {
            continue;
        };
        let givers = module[wait].operands.iter().filter_map(|&token| module.defining_op(token));
        let commits = givers.filter(|&giver| !module[giver].regions.is_empty()).filter_map(|giver| {
            let block = module.block_of(giver);
            let between =
                &module[block].ops()[module.position(giver)..module.position(module.ancestor_in(block, wait)?)];
            Some(between.iter().filter(|&&op| module[op].kind == OpKind::AsyncCommit).count())
        });
        module[wait].kind = OpKind::AsyncWait { pending: commits.fold(pending, usize::min) };
    }
    for wait in module.walk() {
        if module.is_live(wait) {
            merge_later_waits(module, wait);
        }
    }
}

/// Makes a wait do the job of those that follow it with no commit, loop or branch between.
fn merge_later_waits(module: &mut Module, wait: OpId) {
    let OpKind::AsyncWait { mut pending } = module[wait].kind else {
        return;
    };
    let later = module[module.block_of(wait)].ops()[module.position(wait) + 1..].iter().copied();
    let parts = |kind: &OpKind| kind.is_loop() || matches!(kind, OpKind::AsyncCommit | OpKind::If);
    let run = later.take_while(|&op| !parts(&module[op].kind)).collect_vec();
    for &other in &run {
        let tokens = module[other].operands.clone();
        let is_ready = |&token| module.defining_op(token).is_none_or(|op| !run.contains(&op));
        if let OpKind::AsyncWait { pending: theirs } = module[other].kind
            && tokens.iter().all(is_ready)
        {
            pending = pending.min(theirs);
            module[wait].operands.extend(tokens);
            module.replace_op(other, &[module[wait].result()]);
        }
    }
    module[wait].kind = OpKind::AsyncWait { pending };
}
