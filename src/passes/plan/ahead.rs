//! Runs loads, copies and LDS reads one iteration ahead of their users.
//!
//! Such an op moves to the end of the body with the arithmetic that it needs, and works for the next iteration there.
//! The loop carries its result, and a copy before the loop serves the first iteration:
//!
//! ```text
//! for i                          x = load(first)
//!     x = load(i)     becomes    for i, carrying x
//!     write x                        write x
//!                                    x = load(i + 1), masked off in the last iteration
//! ```
//!
//! That changes no order. But the plan may now move the op up, past whatever of this iteration it does not depend on.
//! The last iteration's async copy fills only a buffer that nothing reads again, and a wait after the loop ends it.

use indexmap::IndexSet;
use itertools::Itertools;

use super::{Body, Misfit, is_arithmetic};
use crate::analysis::clusters::Activity;
use crate::analysis::dependencies::Graph;
use crate::ir::{
    BinaryOp, ForLoop, IntPredicate, Module, OpId, OpKind, Place, Role, Type, UNSIGNED_LOOP, Value, ValueMap,
};
use crate::passes::pipeline::guard;

/// Whether it does no harm when it runs for an iteration that the loop does not have, if need be under a mask.
pub fn can_run_ahead(module: &Module, op: OpId) -> bool {
    match module[op].kind {
        OpKind::Load { access } => !access.volatile,
        OpKind::BufferLoad { .. } | OpKind::AsyncCopy { .. } | OpKind::BufferLoadToLocal { .. } => true,
        OpKind::AsyncCommit | OpKind::AsyncWait { .. } => !module[op].operands.is_empty(),
        _ => Activity::of(module, op) == Activity::LdsLoad && module[op].find(Role::Buffer).is_some(),
    }
}

/// The commits that name the result of a copy.
pub fn commits_of(module: &Module, copy: OpId) -> Vec<OpId> {
    let users = module[copy].results.iter().flat_map(|&token| module.users(token));
    users.filter(|&user| module[user].kind == OpKind::AsyncCommit).collect()
}

/// The members of a loop that a plan has put ahead. They are those with a copy before the loop that `input` lacks.
pub fn members(module: &Module, for_loop: &ForLoop, input: &Module) -> Vec<OpId> {
    let mut members = Vec::new();
    for &copy in &module[module.block_of(for_loop.op)].ops()[..module.position(for_loop.op)] {
        if !input.is_live(copy)
            && can_run_ahead(module, copy)
            && let Some(original) = module.lineage(copy).nth(1)
            && module.is_live(original)
            && module.block_of(original) == for_loop.body
        {
            members.push(original);
        }
    }
    members
}

/// The loop's warp groups must not be offset yet, since the first iteration's copies go straight before it.
pub fn rotate(module: &mut Module, for_loop: &ForLoop, body: &Body, members: &[OpId]) -> Result<(), Misfit> {
    let moved = with_arithmetic(module, for_loop, body, members)?;
    let is_moved = |module: &Module, user: OpId| module.ancestors(user).any(|op| moved.contains(&op));

    let mut first: ValueMap = for_loop.carried.iter().copied().zip(for_loop.initial.iter().copied()).collect();
    first.insert(for_loop.counter, for_loop.lower);
    for &op in &moved {
        let copy = module.before(for_loop.op).copy(op, &mut first);
        mask_past_the_end(module, for_loop, copy, for_loop.lower);
    }
    let mut last_groups = Vec::new();
    for result in moved.iter().flat_map(|&op| module[op].results.clone()).collect_vec() {
        if module.users(result).into_iter().all(|user| is_moved(module, user)) {
            continue;
        }
        let (carried, last) = module.add_carried(for_loop, first[&result]);
        if module.kind_of(result) == Some(&OpKind::AsyncCommit) {
            last_groups.push(last);
        }
        module.replace_uses_where(result, carried, |module, user| !is_moved(module, user));
        let slot = module[for_loop.terminator].operands.len() - 1;
        module.set_yielded(for_loop, slot, result);
    }

    if !last_groups.is_empty() {
        module.after(for_loop.op).value(OpKind::AsyncWait { pending: 0 }, &last_groups, Type::Token);
    }

    // What the next iteration will receive is what this one yields.
    let end = Place::Before(for_loop.terminator);
    let yielded = module[for_loop.terminator].operands.clone();
    let mut next: ValueMap = for_loop.carried.iter().copied().zip(yielded).collect();
    let next_counter = module.builder(end, moved[0]).binary(BinaryOp::AddI, for_loop.counter, for_loop.step);
    next.insert(for_loop.counter, next_counter);
    for &op in &moved {
        module.move_op(op, end);
        for user in module.walk_inside(op).into_iter().chain([op]) {
            for operand in &mut module[user].operands {
                *operand = *next.get(operand).unwrap_or(operand);
            }
        }
        mask_past_the_end(module, for_loop, op, next_counter);
    }
    Ok(())
}

/// The members and the arithmetic that they need, in the body's order.
fn with_arithmetic(module: &Module, for_loop: &ForLoop, body: &Body, members: &[OpId]) -> Result<Vec<OpId>, Misfit> {
    let graph = Graph::of(module, for_loop);
    let mut moved: IndexSet<OpId> = members.iter().copied().collect();
    for &member in members {
        let refusal = |why: String| Misfit::Other(format!("`{}` cannot run ahead: {why}", body[member].name));
        if !can_run_ahead(module, member) {
            return Err(refusal("only loads, copies, reads and what waits for them can".into()));
        }
        if module[member].kind.is_copy() && !commits_of(module, member).iter().any(|commit| members.contains(commit)) {
            return Err(refusal("its commit must go along".into()));
        }
        let mut open = vec![member];
        while let Some(op) = open.pop() {
            for dependency in graph.leading_to(op).filter(|dependency| dependency.distance == 0) {
                if !moved.insert(dependency.from) {
                    continue;
                }
                if !is_arithmetic(module, dependency.from) {
                    return Err(refusal(dependency.explain(module)));
                }
                open.push(dependency.from);
            }
        }
    }
    Ok(moved.into_iter().sorted_by_key(|&op| module.position(op)).collect())
}

/// Keeps a load from touching memory if the loop has no iteration with this counter.
fn mask_past_the_end(module: &mut Module, for_loop: &ForLoop, op: OpId, counter: Value) {
    if matches!(Activity::of(module, op), Activity::GlobalLoad | Activity::Copy) {
        let is_unsigned = module[for_loop.op].attrs.has(UNSIGNED_LOOP);
        let below = if is_unsigned { IntPredicate::Ult } else { IntPredicate::Slt };
        let exists = module.before(op).compare(below, counter, for_loop.upper);
        guard(module, op, exists);
    }
}
