//! Which op may run after which.

use crate::ir::{BlockId, Module, OpId, Regions};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edge {
    Forward,
    /// Into a loop's next iteration.
    Back,
}

/// The ops that can run straight after this one.
pub fn successors(module: &Module, op: OpId) -> Vec<(OpId, Edge)> {
    if !module[op].successors.is_empty() {
        return forward(module[op].successors.iter().map(|&block| first_of(module, block)));
    }
    if module[op].kind.is_terminator() {
        return after_region(module, op);
    }
    let next = after(module, op);
    match module[op].kind.regions() {
        Some(Regions::CountedLoop) => forward([enter(module, op, 0), next]),
        Some(Regions::Alternatives) => forward([enter(module, op, 0), enter(module, op, 1).or(next)]),
        Some(Regions::TestAndBody | Regions::Once) => forward([enter(module, op, 0)]),
        Some(Regions::Function | Regions::Combiner) | None => forward([next]),
    }
}

/// Where control goes from the terminator that ends a region.
fn after_region(module: &Module, terminator: OpId) -> Vec<(OpId, Edge)> {
    let Some(parent) = module.parent(terminator) else {
        return Vec::new();
    };
    let next = after(module, parent);
    let back = enter(module, parent, 0).map(|first| (first, Edge::Back));
    let ends_first_region = module[parent].entry(0) == Some(module.block_of(terminator));
    match module[parent].kind.regions() {
        Some(Regions::CountedLoop) => forward([next]).into_iter().chain(back).collect(),
        Some(Regions::TestAndBody) if ends_first_region => forward([enter(module, parent, 1), next]),
        Some(Regions::TestAndBody) => Vec::from_iter(back),
        Some(Regions::Alternatives | Regions::Once) => forward([next]),
        Some(Regions::Function | Regions::Combiner) | None => Vec::new(),
    }
}

fn forward(ops: impl IntoIterator<Item = Option<OpId>>) -> Vec<(OpId, Edge)> {
    ops.into_iter().flatten().map(|op| (op, Edge::Forward)).collect()
}

fn first_of(module: &Module, block: BlockId) -> Option<OpId> {
    module[block].ops().first().copied()
}

fn enter(module: &Module, op: OpId, region: usize) -> Option<OpId> {
    first_of(module, module[op].entry(region)?)
}

fn after(module: &Module, op: OpId) -> Option<OpId> {
    module[module.block_of(op)].ops().get(module.position(op) + 1).copied()
}
