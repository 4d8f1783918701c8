//! The dependencies of a loop that no value shows.

use itertools::{Itertools, iproduct};

use super::{Dependency, Hazard, Reason};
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

pub fn dependencies(module: &Module, of: &ForLoop, ops: &[OpId]) -> Vec<Dependency> {
    let (aliases, slots) = (Aliases::of(module), Slots::of(module, of));
    let matters = |op: &&OpId| !module.effects(**op).is_pure() && !Activity::of(module, **op).is_scaffolding();
    let footprints = ops.iter().filter(matters).map(|&op| footprint(module, op)).collect_vec();
    let mut found = Vec::new();
    for ((i, first), (j, second)) in iproduct!(footprints.iter().enumerate(), footprints.iter().enumerate()) {
        let nearest = usize::from(i >= j);
        let mut add = |reason, distance| found.push(Dependency { from: first.op, to: second.op, reason, distance });
        for (&(one, wrote), &(other, writes)) in iproduct!(&first.lds, &second.lds).filter(|_| i != j) {
            let overlap = |distance| match distance {
                0 if one == other => Overlap::Certain,
                _ => slots.overlap(one, other, distance),
            };
            if let Some(hazard) = hazard(wrote, writes).filter(|_| aliases.share_an_allocation(one, other))
                && let Some(distance) = (nearest..=FURTHEST).find(|&distance| overlap(distance) != Overlap::Never)
            {
                add(Reason::Lds { hazard, certain: overlap(distance) == Overlap::Certain }, distance);
            }
        }
        let is_global = |effects: Effects| effects.reads_global || effects.writes_global;
        let in_global = hazard(first.effects.writes_global, second.effects.writes_global);
        if let Some(hazard) = in_global.filter(|_| i < j && is_global(first.effects) && is_global(second.effects)) {
            add(Reason::Global(hazard), 0);
        }
        if i < j && (relies_on_order(module, first.op, second.op) || relies_on_order(module, second.op, first.op)) {
            add(Reason::Wait, 0);
        }
    }
    found
}

fn footprint(module: &Module, op: OpId) -> Footprint {
    let mut lds = Vec::new();
    for inner in [op].into_iter().chain(module.walk_inside(op)) {
        lds.extend(module.lds_read(inner).into_iter().map(|view| (view, false)));
        lds.extend(module.lds_written(inner).map(|view| (view, true)));
    }
    Footprint { op, effects: module.effects(op), lds }
}

fn hazard(first_writes: bool, second_writes: bool) -> Option<Hazard> {
    match (first_writes, second_writes) {
        (true, false) => Some(Hazard::ReadAfterWrite),
        (false, true) => Some(Hazard::WriteAfterRead),
        (true, true) => Some(Hazard::WriteAfterWrite),
        (false, false) => None,
    }
}

/// Whether `op` has no token, and so means something else on the other side of `other`.
fn relies_on_order(module: &Module, op: OpId, other: OpId) -> bool {
    let (kind, activity) = (&module[other].kind, Activity::of(module, other));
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
