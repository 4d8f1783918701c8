//! What Triton's pass leaves for later ones to tidy. Only `opt` reproduces it, so that its output is Triton's.

use itertools::Itertools;

use super::gemm::Feeders;
use super::slice;
use super::survey::Survey;
use crate::ir::{self, Module, OpId, OpKind, Place};
use crate::passes::waits;

/// The module with unused slices of A, if Triton would cut them before it finds that B cannot be cut.
pub fn half_sliced(survey: &Survey, slices: usize) -> Option<Module> {
    let whole = survey.module;
    let load = |index: usize| {
        whole.defining_op(whole[survey.dots[0]].operands[index]).filter(|&op| whole[op].kind == OpKind::LocalLoad)
    };
    let (Some(load), None, 2..) = (load(0), load(1), slices) else {
        return None;
    };
    let (mut module, after) = (whole.clone(), *Feeders::of(survey).global_loads.first()?);
    for index in (0..slices).rev() {
        let part = slice::part_of_load(&mut module, load, 1, index, slices);
        let view = module.defining_op(module[part].operands[0])?;
        [part, view].into_iter().for_each(|op| module.move_op(op, Place::After(after)));
    }
    ir::verify(&module).is_ok().then_some(module)
}

/// Triton does not follow a token into the loop or branch that gave it, and so waits for more than it must.
pub fn recount_waits(module: &mut Module) {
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
