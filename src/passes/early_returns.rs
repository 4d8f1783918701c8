//! Turns the branches that an early `return` makes into nested `scf.if`s, so that a body is one block.
//!
//! A block that several paths reach is copied into each. `if a { return x }; return y` becomes
//! `return scf.if a { yield x } else { yield y }`.

use crate::ir::{BlockId, Module, OpId, OpKind, Place, Result, Type, Value, ValueMap};

/// Branches that go back never end, and those that join again double the copies each time.
const MAX_NESTING: usize = 24;
const MAX_COPIED_OPS: usize = 50_000;

struct Rewriter<'a> {
    module: &'a mut Module,
    owner: OpId,
    result_types: Vec<Type>,
    map: ValueMap,
    copied_ops: usize,
}

/// Leaves one block in the region of a function or of a `tt.map_elementwise`.
pub fn remove(module: &mut Module, owner: OpId) -> Result<()> {
    let blocks: Vec<BlockId> = module[owner].blocks().collect();
    let ends: Vec<OpId> = blocks.iter().filter_map(|&block| module[block].terminator()).collect();
    let [first_end, _, ..] = ends[..] else {
        return Ok(());
    };
    if !module[first_end].successors.is_empty() {
        let Some(&exit) = ends.iter().find(|&&end| module[end].successors.is_empty()) else {
            return Err(module.error(owner, "its body never returns"));
        };
        let exit_kind = module[exit].kind.clone();
        let result_types = module[exit].operands.iter().map(|&value| module.ty(value).clone()).collect();
        let mut rewriter = Rewriter { module, owner, result_types, map: ValueMap::default(), copied_ops: 0 };
        let results = rewriter.follow(first_end, Place::Before(first_end), 0)?;
        module.before(first_end).effect(exit_kind, &results);
        module.erase(first_end);
    }
    for &block in &blocks[1..] {
        for op in module[block].ops().to_vec() {
            module.erase(op);
        }
    }
    module[owner].regions[0].truncate(1);
    Ok(())
}

impl Rewriter<'_> {
    /// Puts all that runs after a terminator at `place`, and gives the values that are returned in the end.
    fn follow(&mut self, mut end: OpId, place: Place, depth: usize) -> Result<Vec<Value>> {
        while self.module[end].kind == OpKind::Branch {
            let arguments = self.mapped(&self.module[end].operands);
            end = self.copy_block(self.module[end].successors[0], &arguments, place, depth)?;
        }
        let branch = self.module[end].clone();
        if branch.kind != OpKind::CondBranch {
            return Ok(self.mapped(&branch.operands));
        }
        let condition = self.mapped(&[branch.condition()])[0];
        let passed = self.mapped(branch.variadic());
        let (to_then, to_else) = passed.split_at(self.module[branch.successors[0]].arguments.len());
        let (conditional, arms) = self.module.builder(place, end).if_else(condition, self.result_types.clone());
        for ((arm, &block), arguments) in arms.into_iter().zip(&branch.successors).zip([to_then, to_else]) {
            let next = self.copy_block(block, arguments, Place::End(arm), depth + 1)?;
            let results = self.follow(next, Place::End(arm), depth + 1)?;
            self.module.builder(Place::End(arm), end).effect(OpKind::Yield, &results);
        }
        Ok(self.module[conditional].results.clone())
    }

    /// Copies a block but for its terminator, which it returns.
    fn copy_block(&mut self, block: BlockId, arguments: &[Value], place: Place, depth: usize) -> Result<OpId> {
        self.copied_ops += self.module[block].ops().len();
        if self.copied_ops > MAX_COPIED_OPS || depth > MAX_NESTING {
            let limits = format!("nest more than {MAX_NESTING} deep, or need more than {MAX_COPIED_OPS} ops copied");
            return Err(self.module.error(self.owner, format!("its branches loop, {limits}")));
        }
        self.map.extend(self.module[block].arguments.iter().copied().zip(arguments.iter().copied()));
        let mut ops = self.module[block].ops().to_vec();
        let end = ops.pop().expect("a verified block has a terminator");
        for op in ops {
            self.module.builder(place, op).copy(op, &mut self.map);
        }
        Ok(end)
    }

    fn mapped(&self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|value| *self.map.get(value).unwrap_or(value)).collect()
    }
}
