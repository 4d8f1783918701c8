//! Which op may run after which.

use crate::ir::{BlockId, Module, OpId, OpKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edge {
    Forward,
    /// Into a loop's next iteration.
    Back,
}

pub fn successors(module: &Module, id: OpId) -> Vec<(OpId, Edge)> {
    let first = |block: BlockId| module[block].ops().first().copied();
    let enter = |op: OpId, region| module[op].entry(region).and_then(first);
    let after = |op: OpId| module[module.block_of(op)].ops().get(module.position(op) + 1).copied();
    let parent = module.parent(id).map(|parent| (parent, &module[parent].kind));
    let (forward, back) = match (&module[id].kind, parent) {
        (OpKind::For, _) => (vec![enter(id, 0), after(id)], None),
        (OpKind::If, _) => (vec![enter(id, 0), enter(id, 1).or(after(id))], None),
        (OpKind::While | OpKind::ExecuteRegion { .. }, _) => (vec![enter(id, 0)], None),
        (OpKind::Condition, Some((parent, _))) => (vec![enter(parent, 1), after(parent)], None),
        (OpKind::Yield, Some((parent, OpKind::For))) => (vec![after(parent)], enter(parent, 0)),
        (OpKind::Yield, Some((parent, OpKind::While))) => (Vec::new(), enter(parent, 0)),
        (OpKind::Yield, Some((parent, _))) => (vec![after(parent)], None),
        (OpKind::Branch | OpKind::CondBranch, _) => {
            (module[id].successors.iter().map(|&block| first(block)).collect(), None)
        }
        _ => (vec![after(id)], None),
    };
    let forward = forward.into_iter().flatten().map(|op| (op, Edge::Forward));
    forward.chain(back.map(|op| (op, Edge::Back))).collect()
}
