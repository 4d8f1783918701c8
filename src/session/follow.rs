//! Finds, in one module, the op that stands for an op of another.

use std::sync::Arc;

use crate::ir::{Module, OpId, OpKind};

/// The op itself, else one made from it, else the one that it was made from.
/// Between modules that share no history, it is the op of the same name at the same place.
pub fn follow(op: OpId, from: &Module, to: &Module) -> Option<OpId> {
    if Arc::ptr_eq(&from.source, &to.source) { by_lineage(op, from, to) } else { by_place(op, from, to) }
}

/// An edit can give a barrier a fence, which changes its name.
fn is_barrier(module: &Module, op: OpId) -> bool {
    matches!(module[op].kind, OpKind::Barrier { .. } | OpKind::SBarrier)
}

fn by_lineage(op: OpId, from: &Module, to: &Module) -> Option<OpId> {
    let name = from[op].kind.name();
    // Two variants of a kernel give the same ids to the different ops that their passes add.
    let is_same = |id: OpId| {
        to[id].span == from[id].span
            && (to[id].kind.name() == from[id].kind.name() || is_barrier(to, id) && is_barrier(from, id))
    };
    if to.is_live(op) && is_same(op) {
        return Some(op);
    }
    let ops = to.walk();
    from.lineage(op).find_map(|ancestor| {
        let heirs = ops.iter().rev().copied();
        heirs
            .filter(|&heir| to.lineage(heir).any(|id| id == ancestor) && is_same(ancestor))
            .max_by_key(|&heir| (to[heir].kind.name() == name, to.ancestors(heir).count()))
    })
}

fn by_place(op: OpId, from: &Module, to: &Module) -> Option<OpId> {
    let namesakes = |module: &Module| -> Vec<OpId> {
        let is_namesake = |&other: &OpId| module[other].kind.name() == from[op].kind.name();
        module.walk().into_iter().filter(is_namesake).collect()
    };
    let place = namesakes(from).iter().position(|&other| other == op)?;
    let candidates = namesakes(to);
    candidates.get(place).or(candidates.last()).copied()
}
