//! Merging ops that compute the same thing, and moving out of loops what does not vary in them.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::ir::{Attrs, BinaryOp, BlockId, Module, OpId, OpKind, Place, Role, Type, Value};

/// All that decides an op's results.
#[derive(PartialEq, Eq, Hash, Clone)]
struct Key {
    kind: OpKind,
    operands: Vec<(Value, Option<Role>)>,
    attrs: Attrs,
    types: Vec<Type>,
    /// For an op that reads memory: its block, and how many ops with effects came before it there.
    memory: Option<(BlockId, usize)>,
}

#[derive(Default)]
struct Merger {
    available: FxHashMap<Key, OpId>,
    replaced: SecondaryMap<Value, Option<Value>>,
    merged: usize,
}

/// Replaces each op by an earlier equal one that dominates it. Returns how many went.
pub fn merge_common(module: &mut Module) -> usize {
    let mut merger = Merger::default();
    for function in module.functions() {
        merger.visit_regions(module, function);
    }
    if merger.merged > 0 {
        // A block may stand before the one that defines what it uses.
        for op in module.walk() {
            merger.rewire(module, op);
        }
    }
    merger.merged
}

impl Merger {
    fn rewire(&self, module: &mut Module, op: OpId) {
        for operand in &mut module[op].operands {
            *operand = self.replaced[*operand].unwrap_or(*operand);
        }
    }

    /// A region's entry block dominates its other blocks, which share nothing with one another.
    fn visit_regions(&mut self, module: &mut Module, op: OpId) {
        for region in module[op].regions.clone() {
            let Some((&entry, others)) = region.split_first() else {
                continue;
            };
            let added = self.visit_block(module, entry);
            for &block in others {
                let added = self.visit_block(module, block);
                self.forget(added);
            }
            self.forget(added);
        }
    }

    fn forget(&mut self, keys: Vec<Key>) {
        for key in keys {
            self.available.remove(&key);
        }
    }

    /// Returns the keys that it made available.
    fn visit_block(&mut self, module: &mut Module, block: BlockId) -> Vec<Key> {
        let mut added = Vec::new();
        let mut effects_seen = 0;
        for op in module[block].ops().to_vec() {
            self.rewire(module, op);
            self.visit_regions(module, op);
            let effects = module.effects(op);
            if !effects.is_removable() || effects.allocates {
                effects_seen += 1;
                continue;
            }
            if !module[op].regions.is_empty() {
                continue;
            }
            // Two reads are equal only if nothing with an effect stands between them.
            let memory = if effects.is_pure() { None } else { Some((block, effects_seen)) };
            let key = Key::of(module, op, memory);
            if let Some(&earlier) = self.available.get(&key) {
                self.merge(module, op, earlier);
            } else {
                self.available.insert(key.clone(), op);
                added.push(key);
            }
        }
        added
    }

    fn merge(&mut self, module: &mut Module, op: OpId, earlier: OpId) {
        for (&old, &new) in module[op].results.iter().zip(&module[earlier].results) {
            self.replaced[old] = Some(new);
        }
        module.erase(op);
        self.merged += 1;
    }
}

impl Key {
    fn of(module: &Module, op: OpId, memory: Option<(BlockId, usize)>) -> Key {
        let op = &module[op];
        Key {
            kind: op.kind.clone(),
            operands: op.operands.iter().enumerate().map(|(index, &value)| (value, op.role(index))).collect(),
            attrs: op.attrs.clone(),
            types: op.results.iter().map(|&result| module.ty(result).clone()).collect(),
            memory,
        }
    }
}

/// Moves each pure op whose inputs a loop does not change to just before the loop. Returns how many moved.
pub fn hoist_invariants(module: &mut Module) -> usize {
    let mut moved = 0;
    // Inner loops come first, so that an op can leave several.
    for loop_op in module.walk().into_iter().rev() {
        if !module[loop_op].kind.is_loop() {
            continue;
        }
        let body: Vec<OpId> = module[loop_op].blocks().flat_map(|block| module[block].ops().to_vec()).collect();
        for op in body {
            let varies = module.inputs(op).into_iter().any(|input| module.is_defined_inside(input, loop_op));
            if !varies && can_run_early(module, op) {
                module.move_op(op, Place::Before(loop_op));
                moved += 1;
            }
        }
    }
    moved
}

/// Whether running the op is harmless even where the program would have skipped it.
fn can_run_early(module: &Module, op: OpId) -> bool {
    use BinaryOp::*;
    match module[op].kind {
        ref kind if kind.is_structured_control() => false,
        OpKind::Binary(DivSI | DivUI | RemSI | RemUI | CeilDivSI) => {
            module.constant_int(module[op].rhs()).is_some_and(|divisor| divisor > 0)
        }
        _ => module.effects(op).is_pure(),
    }
}
