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
    // Go up the op's lineage until `to` has ops that were made from that ancestor. Of those, prefer one of the same
    // name, and then the most deeply nested, which is the copy in the loop and not in its prologue.
    let ops = to.walk();
    for ancestor in from.lineage(op) {
        let descendants =
            ops.iter().rev().copied().filter(|&other| to.lineage(other).any(|id| id == ancestor) && is_same(ancestor));
        let loops_around = |other: OpId| to.ancestors(other).filter(|&around| to[around].kind.is_loop()).count();
        let best = descendants
            .max_by_key(|&other| (to[other].kind.name() == name, loops_around(other), to.ancestors(other).count()));
        if best.is_some() {
            return best;
        }
    }
    None
}

fn by_place(op: OpId, from: &Module, to: &Module) -> Option<OpId> {
    let name = from[op].kind.name();
    let index = ops_named(from, name).iter().position(|&other| other == op)?;
    let candidates = ops_named(to, name);
    candidates.get(index).or(candidates.last()).copied()
}

fn ops_named(module: &Module, name: &str) -> Vec<OpId> {
    module.walk().into_iter().filter(|&op| module[op].kind.name() == name).collect()
}
