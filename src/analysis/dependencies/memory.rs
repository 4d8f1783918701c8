//! The dependencies of a loop that no value shows.

use itertools::iproduct;

use super::{Conflict, Dependency, Reason};
use crate::analysis::clusters::Activity;
use crate::analysis::lds::{Aliases, Overlap, Slots};
use crate::ir::{Effects, ForLoop, Module, OpId, OpKind, Role, Value};

/// No ring is deeper than this.
const FURTHEST: usize = 16;

/// What one op of the body does to memory, with all that it holds.
struct Footprint {
    op: OpId,
    effects: Effects,
    /// Each view, and whether it is written.
    lds: Vec<(Value, bool)>,
}

/// Compares every op that touches memory with every other, in both orders. An op that stands later in the body can
/// come first only from an earlier iteration.
pub fn dependencies(module: &Module, for_loop: &ForLoop, ops: &[OpId]) -> Vec<Dependency> {
    let aliases = Aliases::of(module);
    let slots = Slots::of(module, for_loop);
    let mut footprints = Vec::new();
    for &op in ops {
        if !module.effects(op).is_pure() && !Activity::of(module, op).is_schedule_control() {
            footprints.push(footprint(module, op));
        }
    }
    let mut found = Vec::new();
    for (i, first) in footprints.iter().enumerate() {
        for (j, second) in footprints.iter().enumerate().filter(|&(j, _)| j != i) {
            let mut reasons = through_lds(&aliases, &slots, first, second, if i < j { 0 } else { 1 });
            if i < j {
                reasons.extend(through_global(first.effects, second.effects).map(|reason| (reason, 0)));
                if relies_on_order(module, first.op, second.op) || relies_on_order(module, second.op, first.op) {
                    reasons.push((Reason::Wait, 0));
                }
            }
            for (reason, distance) in reasons {
                found.push(Dependency { from: first.op, to: second.op, reason, distance });
            }
        }
    }
    found
}

/// For each two views that conflict, the fewest iterations, from `nearest` on, after which they may be one slot.
fn through_lds(
    aliases: &Aliases,
    slots: &Slots,
    first: &Footprint,
    second: &Footprint,
    nearest: usize,
) -> Vec<(Reason, usize)> {
    let mut reasons = Vec::new();
    for (&(earlier, wrote), &(later, writes)) in iproduct!(&first.lds, &second.lds) {
        let Some(conflict) = Conflict::between(wrote, writes) else {
            continue;
        };
        if !aliases.share_an_allocation(earlier, later) {
            continue;
        }
        for distance in nearest..=FURTHEST {
            let is_same_view = distance == 0 && earlier == later;
            let overlap = if is_same_view { Overlap::Certain } else { slots.overlap(earlier, later, distance) };
            if overlap != Overlap::Never {
                reasons.push((Reason::Lds { conflict, certain: overlap == Overlap::Certain }, distance));
                break;
            }
        }
    }
    reasons
}

fn through_global(first: Effects, second: Effects) -> Option<Reason> {
    if [first, second].iter().any(|effects| !effects.reads_global && !effects.writes_global) {
        return None;
    }
    Conflict::between(first.writes_global, second.writes_global).map(Reason::Global)
}

fn footprint(module: &Module, op: OpId) -> Footprint {
    let mut lds = Vec::new();
    for inner in [op].into_iter().chain(module.walk_inside(op)) {
        lds.extend(module.lds_read(inner).into_iter().map(|view| (view, false)));
        lds.extend(module.lds_written(inner).map(|view| (view, true)));
    }
    Footprint { op, effects: module.effects(op), lds }
}

/// Whether `op` has no token, and so means something else on the other side of `other`.
fn relies_on_order(module: &Module, op: OpId, other: OpId) -> bool {
    let kind = &module[other].kind;
    let activity = Activity::of(module, other);
    match module[op].kind {
        OpKind::AsyncCommit => module[op].operands.is_empty() && activity == Activity::Copy,
        OpKind::AsyncWait { .. } => module[op].operands.is_empty() && *kind == OpKind::AsyncCommit,
        OpKind::WaitBarrier | OpKind::WarpGroupDotWait { .. } => activity.is_work(),
        _ if Activity::of(module, op) == Activity::LdsLoad => {
            module[op].optional(Role::Token).is_none() && activity == Activity::Wait
        }
        _ => false,
    }
}
