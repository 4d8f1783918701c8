//! Puts a plan into a loop.

use std::fmt;

use itertools::Itertools;

use super::body::{Body, is_schedules_op};
use super::member::MemberRole;
use super::order::Order;
use super::{Entry, LoopPlan, Member, Name, clusters, offset, slice};
use crate::analysis::clusters::{TWO_STEP, describe, offset_of};
use crate::analysis::dependencies::Graph;
use crate::ir::{Attr, ForLoop, Module, OpId, OpKind, Place, Type};

/// Why a plan does not fit a loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Misfit {
    /// The plan names a member that the loop lacks. `present` are those that it has.
    Missing {
        name: Name,
        present: Vec<Name>,
    },
    /// The loop has an op that the plan gives no place.
    Unplaced(Name),
    /// The order breaks a dependency.
    Order {
        first: Name,
        second: Name,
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

/// Which dependencies a new order may break.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caution {
    /// Accesses keep their order wherever they may touch the same memory.
    Full,
    /// Only where they are known to, as in Triton's own schedules.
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
    let mut module = module.clone();
    let for_loop = module.for_loop(loop_op).ok_or(Misfit::Other("it is no `scf.for`".into()))?;
    let members = clusters::flatten(&plan.clusters);

    remove_sync_ops(&mut module, &for_loop, input);
    cut_dots(&mut module, &for_loop, plan, input)?;
    let plain_wait = Name { role: MemberRole::Wait, source: None, ordinal: None, slice: None };
    if members.contains(&Member::Op(plain_wait)) {
        merge_waits(&mut module, &for_loop);
    }
    let body = Body::new(&module, &for_loop, input);
    mark_two_step_dots(&mut module, &body, &plan.two_step)?;

    let entries = entries(&body, &members)?;
    let graph = Graph::of(&module, &module.for_loop(loop_op).expect("it was a loop above"));
    let mut builder = module.builder(Place::Before(for_loop.terminator), loop_op);
    for entry in entries {
        match entry {
            Entry::Op(op) => builder.append(op),
            Entry::Sync(sync) => _ = sync.build(&mut builder),
        }
    }
    for broken in graph.broken_in(&module) {
        if broken.is_certain() || caution == Caution::Full {
            let first = body[broken.from].name.clone();
            let second = body[body.listed_user(broken.to)].name.clone();
            return Err(Misfit::Order { first, second, reason: broken.explain(&module) });
        }
    }
    set_offset(&mut module, loop_op, plan.offset > 0)?;
    Ok(module)
}

/// The input without any schedule that one of its loops has. The loop's own ops keep their order.
pub fn unscheduled(input: &Module, loop_op: OpId) -> Module {
    let mut module = input.clone();
    if let Some(for_loop) = input.for_loop(loop_op) {
        remove_sync_ops(&mut module, &for_loop, input);
        for sliced in slice::sliced_dots(input, input[for_loop.body].ops()) {
            slice::join(&mut module, sliced);
        }
        offset::remove(&mut module, loop_op);
    }
    module
}

fn remove_sync_ops(module: &mut Module, for_loop: &ForLoop, input: &Module) {
    for op in module[for_loop.body].ops().to_vec() {
        if is_schedules_op(module, op, input) {
            module.erase(op);
        }
    }
}

/// Gives each dot the plan's number of slices. One that has that many already is left alone.
fn cut_dots(module: &mut Module, for_loop: &ForLoop, plan: &LoopPlan, input: &Module) -> Result<(), Misfit> {
    if plan.slices.is_empty() && slice::sliced_dots(module, module[for_loop.body].ops()).is_empty() {
        return Ok(());
    }
    let body = Body::new(module, for_loop, input);
    let mut dots = Vec::new();
    for &op in &body.ops {
        let name = &body[op].name;
        if name.role == MemberRole::Dot && name.slice.unwrap_or(0) == 0 {
            dots.push((op, name.whole()));
        }
    }
    for name in plan.slices.keys() {
        if !dots.iter().any(|(_, present)| present == name) {
            return Err(Misfit::Missing { name: name.clone(), present: dots.into_iter().map(|dot| dot.1).collect() });
        }
    }
    for (first, name) in dots {
        let wanted = plan.slices.get(&name).map_or(1, |slices| slices.k);
        let whole = match slice::sliced_dots(module, &body.ops).into_iter().find(|dot| dot.dots[0] == first) {
            Some(sliced) if sliced.dots.len() == wanted => continue,
            Some(sliced) => slice::join(module, sliced),
            None => first,
        };
        if wanted > 1 {
            slice::can_cut(module, whole, wanted)
                .map_err(|why| Misfit::Other(format!("`{name}` cannot be cut: {why}")))?;
            slice::cut(module, whole, wanted);
        }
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

/// The body's new order.
fn entries(body: &Body, members: &[Member]) -> Result<Vec<Entry>, Misfit> {
    let mut order = Order::new(body);
    for member in members {
        match member {
            Member::Sync(sync) => order.entries.push(Entry::Sync(*sync)),
            Member::Math => order.place(&order.ready_arithmetic(None)),
            Member::MathBefore(name) => order.place(&order.ready_arithmetic(Some(find(body, name)?))),
            // Arithmetic comes and goes with a kernel's specialisation, and leaving it to its users is always right.
            Member::Op(name) if matches!(name.role, MemberRole::Other(_)) && body.find(name).is_none() => {}
            Member::Op(name) => {
                let op = find(body, name)?;
                if !order.has(op) {
                    order.place(&order.with_producers(op));
                }
            }
        }
    }
    if let Some(op) = body.required().into_iter().find(|&op| !order.has(op)) {
        return Err(Misfit::Unplaced(body[op].name.clone()));
    }
    debug_assert!(body.ops.iter().all(|&op| order.has(op)), "the last `math` places all that is left");
    Ok(order.entries)
}

fn find(body: &Body, name: &Name) -> Result<OpId, Misfit> {
    body.find(name).ok_or_else(|| {
        let present = body.required().into_iter().map(|op| body[op].name.clone()).collect();
        Misfit::Missing { name: name.clone(), present }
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
