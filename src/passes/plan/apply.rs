//! Puts a plan into a loop.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;

use super::body::{Body, is_schedules_op};
use super::clusters::{self, Item};
use super::member::MemberRole;
use super::order::Order;
use super::{
    LoopPlan, Member, Name, Plan, Slices, SyncOp, ahead, apply_patches, buffer, offset, plannable_loops, slice,
};
use crate::analysis::clusters::{STAGE_END, TWO_STEP, describe, offset_of};
use crate::analysis::dependencies::Graph;
use crate::ir::{Attr, ForLoop, Module, OpId, OpKind, Place, Type};
use crate::passes::warp_pipeline;

/// Why a plan does not fit a loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Misfit {
    /// The plan names a member that the loop lacks. `present` are those that it has.
    Missing {
        name: Box<Name>,
        present: Vec<Name>,
    },
    /// The loop has an op that the plan gives no place.
    Unplaced(Box<Name>),
    /// The order breaks a dependency.
    Order {
        first: Box<Name>,
        second: Box<Name>,
        reason: String,
    },
    Other(String),
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Misfit::Missing { name, present } if present.is_empty() => write!(f, "there is no `{name}`"),
            Misfit::Missing { name, present } => {
                write!(f, "there is no `{name}`, only {}", present.iter().map(|name| format!("`{name}`")).join(", "))
            }
            Misfit::Unplaced(name) => write!(f, "the plan has no place for `{name}`"),
            Misfit::Order { first, second, reason } => write!(f, "`{first}` must come before `{second}`: {reason}"),
            Misfit::Other(reason) => f.write_str(reason),
        }
    }
}

/// What a plan may get away with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caution {
    /// Accesses keep their order wherever they may touch the same memory, and slices are ones that Triton can lower.
    Full,
    /// Accesses keep it only where they are known to, as in Triton's own schedules.
    AsTriton,
}

/// The module with one loop in the plan's order. Any schedule that the loop had is replaced.
///
/// `input` is the module before the pingpong pass, which `module` has come from.
pub fn apply(
    input: &Module,
    module: &Module,
    loop_op: OpId,
    plan: &LoopPlan,
    caution: Caution,
) -> Result<Module, Misfit> {
    let mut module = without_lasting_changes(input, module, loop_op)?;
    let for_loop = module.for_loop(loop_op).expect("it was found to be a loop");
    let items = clusters::flatten(&plan.clusters);

    let removed = remove_sync_ops(&mut module, &for_loop, input);
    if plan.changes_buffers() {
        // The slices that the loop had before need not suit the new layouts.
        cut_dots(&mut module, &for_loop, &BTreeMap::new(), input, caution)?;
        // The second warp group must meet its extra barrier straight before the loop.
        offset::remove(&mut module, loop_op);
        buffer::set(&mut module, &for_loop, plan, input)?;
    }
    cut_dots(&mut module, &for_loop, &plan.slices, input, caution)?;
    let plain_wait = Name { role: MemberRole::Wait, source: None, ordinal: None, slice: Default::default() };
    if items.contains(&Item::Member(Member::Op(plain_wait))) {
        merge_waits(&mut module, &for_loop);
    }
    if !plan.ahead.is_empty() {
        let body = Body::new(&module, &for_loop, input);
        let members: Vec<OpId> = plan.ahead.iter().map(|name| find(&body, name)).try_collect()?;
        offset::remove(&mut module, loop_op);
        let for_loop = module.for_loop(loop_op).expect("it was a loop above");
        ahead::rotate(&mut module, &for_loop, &body, &members)?;
    }
    let body = Body::new(&module, &for_loop, input);
    mark_two_step_dots(&mut module, &body, &plan.two_step)?;

    let graph = Graph::of(&module, &module.for_loop(loop_op).expect("it was a loop above"));
    let added = arrange(&mut module, &for_loop, &body, &items)?;
    inherit(&mut module, &added, &removed);
    for broken in graph.broken_in(&module) {
        if broken.is_certain() || caution == Caution::Full {
            let first = body[broken.from].name.clone();
            let second = body[body.listed_user(broken.to)].name.clone();
            return Err(Misfit::Order { first: first.into(), second: second.into(), reason: broken.explain(&module) });
        }
    }
    set_offset(&mut module, loop_op, plan.offset > 0)?;
    Ok(module)
}

/// Some changes are not undone. Where a loop has one, the rest of the module's plan is applied afresh.
fn without_lasting_changes(input: &Module, module: &Module, loop_op: OpId) -> Result<Module, Misfit> {
    let for_loop = module.for_loop(loop_op).ok_or(Misfit::Other("it is no `scf.for`".into()))?;
    if std::ptr::eq(input, module) || !has_lasting_changes(module, &for_loop, input) {
        return Ok(module.clone());
    }
    let plan = Plan::read(input, module);
    let loops = plannable_loops(input);
    let mut afresh = apply_patches(input, &plan.patches)?;
    for other in plan.loops.iter().filter(|planned| loops[planned.number - 1] != loop_op) {
        afresh = apply(input, &afresh, loops[other.number - 1], other, Caution::AsTriton)?;
    }
    Ok(afresh)
}

fn has_lasting_changes(module: &Module, for_loop: &ForLoop, input: &Module) -> bool {
    let body = Body::new(module, for_loop, input);
    !ahead::members(module, for_loop, input).is_empty()
        || !buffer::changed(module, &body, input).is_empty()
        || body.dots.iter().any(|&(_, first, slices)| slices.math && !input.is_live(first))
}

/// The input with the buffers and the slices that a plan gives one of its loops, but in the order of no schedule.
pub fn unordered(input: &Module, loop_op: OpId, plan: &LoopPlan) -> Result<Module, Misfit> {
    let mut module = unscheduled(input, loop_op);
    let for_loop = module.for_loop(loop_op).ok_or(Misfit::Other("it is no `scf.for`".into()))?;
    buffer::set(&mut module, &for_loop, plan, input)?;
    cut_dots(&mut module, &for_loop, &plan.slices, input, Caution::Full)?;
    Ok(module)
}

/// The input without any schedule that one of its loops has. The loop's own ops keep their order.
pub fn unscheduled(input: &Module, loop_op: OpId) -> Module {
    let mut module = input.clone();
    if let Some(for_loop) = input.for_loop(loop_op) {
        remove_sync_ops(&mut module, &for_loop, input);
        for sliced in slice::sliced_dots(input, input[for_loop.body].ops()) {
            if sliced.why_it_stays().is_none() {
                slice::join(&mut module, sliced);
            }
        }
        offset::remove(&mut module, loop_op);
    }
    module
}

/// Returns them, in order.
fn remove_sync_ops(module: &mut Module, for_loop: &ForLoop, input: &Module) -> Vec<OpId> {
    let mut ops = module[for_loop.body].ops().to_vec();
    ops.retain(|&op| is_schedules_op(module, op, input));
    for &op in &ops {
        module.erase(op);
    }
    ops
}

/// Hands on what a Gluon kernel's author gave its sync ops: each wait's line, and the labels of converted stages.
fn inherit(module: &mut Module, added: &[OpId], removed: &[OpId]) {
    for name in [SyncOp::AwaitCopies(0), SyncOp::PIN].map(|sync| sync.kind().name().to_owned()) {
        let [added, removed] =
            [added, removed].map(|ops| ops.iter().copied().filter(|&op| module[op].kind.name() == name).collect_vec());
        for (new, old) in added.into_iter().zip(removed) {
            if let Some(label) = module[old].attrs.get(STAGE_END).cloned() {
                module[new].attrs.set(STAGE_END, label);
            } else if matches!(module[old].kind, OpKind::AsyncWait { .. }) {
                module[new].location = module[old].location.clone();
            }
        }
    }
}

/// Cuts the dots that `wanted` names, and makes the others whole. One that is as it should be is left alone.
fn cut_dots(
    module: &mut Module,
    for_loop: &ForLoop,
    wanted: &BTreeMap<Name, Slices>,
    input: &Module,
    caution: Caution,
) -> Result<(), Misfit> {
    if wanted.is_empty() && slice::sliced_dots(module, module[for_loop.body].ops()).is_empty() {
        return Ok(());
    }
    let body = Body::new(module, for_loop, input);
    let present = body.dots.iter().map(|(name, ..)| name.clone()).collect_vec();
    if let Some(name) = wanted.keys().find(|name| !present.contains(name)) {
        return Err(Misfit::Missing { name: name.clone().into(), present });
    }
    for (name, first, present) in &body.dots {
        let slices = wanted.get(name).copied().unwrap_or_default();
        if slices == *present {
            continue;
        }
        let whole = match slice::sliced_dots(module, &body.ops).into_iter().find(|dot| dot.dots[0] == *first) {
            Some(sliced) => match sliced.why_it_stays() {
                Some(why) => return Err(Misfit::Other(format!("`{name}` keeps its slices, since {why}"))),
                None => slice::join(module, sliced),
            },
            None => *first,
        };
        if slices.count() == 1 {
            continue;
        }
        let refusal = |why| Misfit::Other(format!("`{name}` cannot be cut: {why}"));
        slice::can_cut(module, whole, slices).map_err(refusal)?;
        if caution == Caution::Full {
            slice::splits_no_swizzle(module, whole, slices).map_err(refusal)?;
        }
        slice::cut(module, whole, slices);
    }
    Ok(())
}

/// Makes one wait of all those in the body, since each wait brings a barrier with it.
///
/// The new wait stands where the first one did, which may be before some of its tokens until the body is put in order.
pub fn merge_waits(module: &mut Module, for_loop: &ForLoop) {
    let mut waits = module[for_loop.body].ops().to_vec();
    waits.retain(|&op| matches!(module[op].kind, OpKind::AsyncWait { .. }));
    // Without tokens, only a wait's place and count say what it waits for.
    if waits.len() < 2 || waits.iter().any(|&wait| module[wait].operands.is_empty()) {
        return;
    }
    let tokens = waits.iter().flat_map(|&wait| module[wait].variadic().to_vec()).collect_vec();
    let merged = module.before(waits[0]).value(OpKind::AsyncWait { pending: 0 }, &tokens, Type::Token);
    for wait in waits {
        module.replace_op(wait, &[merged]);
    }
}

fn mark_two_step_dots(module: &mut Module, body: &Body, names: &[Name]) -> Result<(), Misfit> {
    for &op in &body.ops {
        module[op].attrs.remove(TWO_STEP);
    }
    for name in names {
        let dot = find(body, name)?;
        if !matches!(module[dot].kind, OpKind::DotScaled { .. }) {
            return Err(Misfit::Other(format!("`{name}` is no scaled dot, so it cannot run in two steps")));
        }
        module[dot].attrs.set(TWO_STEP, Attr::Unit);
    }
    Ok(())
}

/// Puts the body's ops in the order of the items, and returns the sync ops that it adds among them.
fn arrange(module: &mut Module, for_loop: &ForLoop, body: &Body, items: &[Item]) -> Result<Vec<OpId>, Misfit> {
    let end = Place::Before(for_loop.terminator);
    let mut order = Order::new(body);
    let mut added = Vec::new();
    for item in items {
        let ops = match item {
            Item::StageEnd { label, priority } => {
                warp_pipeline::marker(module, end, label, *priority);
                continue;
            }
            Item::Member(Member::Sync(sync)) => {
                added.push(sync.build(&mut module.builder(end, for_loop.op)));
                continue;
            }
            Item::Member(Member::Math) => order.ready_arithmetic(None),
            Item::Member(Member::MathBefore(name)) => order.ready_arithmetic(Some(find(body, name)?)),
            Item::Member(Member::Op(name)) => match body.find(name) {
                Some(op) if order.has(op) => continue,
                // Arithmetic comes and goes with a kernel's specialisation, and leaving it to its users is always right.
                None if matches!(name.role, MemberRole::Other(_)) => continue,
                _ => order.with_producers(find(body, name)?),
            },
        };
        order.place(&ops);
        for op in ops {
            module.move_op(op, end);
        }
    }
    // Arithmetic is left over only if it needs such an op, or one that follows the last stage.
    match body.required().into_iter().chain(body.ops.iter().copied()).find(|&op| !order.has(op)) {
        Some(op) => Err(Misfit::Unplaced(body[op].name.clone().into())),
        None => Ok(added),
    }
}

pub(super) fn find(body: &Body, name: &Name) -> Result<OpId, Misfit> {
    body.find(name).ok_or_else(|| {
        let present = body.required().into_iter().map(|op| body[op].name.clone()).collect();
        Misfit::Missing { name: name.clone().into(), present }
    })
}

fn set_offset(module: &mut Module, loop_op: OpId, wanted: bool) -> Result<(), Misfit> {
    if wanted == offset_of(module, loop_op).is_some() {
        return Ok(());
    }
    if !wanted {
        offset::remove(module, loop_op);
        return Ok(());
    }
    // The race check follows one workgroup, so it would not see what this does to the others.
    if let Some(atomic) = offset::releasing_atomic(module, loop_op) {
        let atomic = describe(module, atomic);
        return Err(Misfit::Other(format!("{atomic} releases the work of both warp groups, so they cannot be offset")));
    }
    offset::add(module, loop_op);
    Ok(())
}
