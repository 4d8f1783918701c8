//! Where a loop's body divides into clusters.

use super::{Activity, Boundary, STAGE_END, needs_barrier_after, priority_set_by};
use crate::ir::{MemoryOrder, Module, OpId, OpKind};
use crate::target::Arch;

/// Consecutive ops of the body, and what ends them.
pub struct Part {
    pub ops: Vec<OpId>,
    pub end: Boundary,
}

/// Cuts a body after each barrier and, if `at_priorities`, around each dot that has a priority of its own.
///
/// Ops gather until one of them makes a boundary. Those that do no work, such as a lone `s_setprio`, join a neighbour
/// where that hides no barrier.
pub fn cut(module: &Module, body: &[OpId], at_priorities: bool) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    let mut gathered: Vec<OpId> = Vec::new();
    for (index, &op) in body.iter().enumerate() {
        if gathered.is_empty()
            && belongs_to_the_boundary_before(module, op)
            && let Some(previous) = parts.last_mut()
        {
            previous.ops.push(op);
            continue;
        }
        gathered.push(op);
        let end = match module[op].kind {
            OpKind::Barrier { fenced } => Boundary::Barrier { op, fenced: fenced.covers_lds() },
            OpKind::SBarrier => Boundary::Barrier { op, fenced: ends_fenced(module, &gathered) },
            _ if needs_barrier_after(module, op) => Boundary::AfterWait(op),
            _ if at_priorities && borders_a_dot(module, body, index) => Boundary::Open,
            _ => continue,
        };
        if is_idle(module, &gathered) {
            if let Some(previous) = parts.last_mut()
                && previous.end == Boundary::Open
            {
                previous.ops.append(&mut gathered);
                previous.end = end;
                continue;
            }
            if end == Boundary::Open {
                continue;
            }
        }
        parts.push(Part { ops: std::mem::take(&mut gathered), end });
    }
    // A Gluon loop that begins with a wait or a barrier has none after its last stage.
    let end_of_body = body.first().and_then(|&op| module[module.block_of(op)].terminator());
    let last_stage_is_open = end_of_body.is_some_and(|end| module[end].attrs.has(STAGE_END));
    match parts.last_mut() {
        Some(previous) if is_idle(module, &gathered) && !last_stage_is_open => previous.ops.append(&mut gathered),
        _ => parts.push(Part { ops: gathered, end: Boundary::Open }),
    }
    wrap_opening_barrier(module, &mut parts, last_stage_is_open);
    debug_assert!(parts.iter().flat_map(|part| &part.ops).eq(body), "the parts hold the whole body, in order");
    parts
}

fn belongs_to_the_boundary_before(module: &Module, op: OpId) -> bool {
    // It may be all that is left of an empty stage.
    if module[op].attrs.has(STAGE_END) {
        return false;
    }
    matches!(module[op].kind, OpKind::SchedBarrier { .. } | OpKind::Fence { order: MemoryOrder::Acquire })
}

/// Whether `body[index]` is the last op before an `s_setprio` and its dot, or is the `s_setprio` after a dot.
fn borders_a_dot(module: &Module, body: &[OpId], index: usize) -> bool {
    if let [_, priority, dot, ..] = body[index..]
        && priority_set_by(module, priority).is_some()
        && module[dot].kind.is_dot()
    {
        return true;
    }
    let [.., dot, priority] = body[..=index] else {
        return false;
    };
    module[dot].kind.is_dot() && priority_set_by(module, priority).is_some()
}

/// A barrier that opens the body really ends the last part of the iteration before.
fn wrap_opening_barrier(module: &Module, parts: &mut Vec<Part>, last_stage_is_open: bool) {
    let [opening, second, .., last] = &mut parts[..] else {
        return;
    };
    if last.end != Boundary::Open || !(last_stage_is_open || is_idle(module, &opening.ops)) {
        return;
    }
    last.end = match opening.end {
        Boundary::Barrier { op, fenced } => Boundary::Barrier { op, fenced: fenced || ends_fenced(module, &last.ops) },
        Boundary::AfterWait(wait) => Boundary::AfterWait(wait),
        Boundary::Open => return,
    };
    second.ops.splice(..0, opening.ops.drain(..));
    parts.remove(0);
}

fn is_idle(module: &Module, ops: &[OpId]) -> bool {
    !ops.iter().any(|&op| Activity::of(module, op).is_work())
}

/// Whether the ops wait for all their LDS accesses after making the last.
fn ends_fenced(module: &Module, ops: &[OpId]) -> bool {
    let uses_lds = |op: OpId| matches!(Activity::of(module, op), Activity::LdsLoad | Activity::LdsStore);
    ops.iter().rev().take_while(|&&op| !uses_lds(op)).any(|&op| match module[op].kind {
        OpKind::Fence { order } => matches!(order, MemoryOrder::Release | MemoryOrder::AcqRel),
        OpKind::CounterWait { lds, .. } => lds == Some(0),
        OpKind::SWaitcnt { bits } => {
            let instruction_set = module.arch().and_then(Arch::instruction_set);
            instruction_set.is_some_and(|set| set.counters.decode(bits as u16).lds == Some(0))
        }
        _ => false,
    })
}
