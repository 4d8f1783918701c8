//! Turns the tables of commits from global scratch into values that control flow carries, for the code generator.
//!
//! In the result, an op that changes a table takes its contents as an operand and gives the new ones, which Triton's
//! ops do not. It is fit only to be lowered.
//!
//! `commit(table); for { commit(table) }; check(table)` becomes
//! `a = commit(zeros); c = for (b = a) { yield commit(b) }; check(c)`.

use std::borrow::Cow;

use crate::ir::{BlockId, Literal, Module, OpId, OpKind, Place, Role, Type, Value};

pub fn carry_tables(module: &Module) -> Cow<'_, Module> {
    if !super::is_instrumented(module) {
        return Cow::Borrowed(module);
    }
    let mut module = module.clone();
    for op in module.walk() {
        if matches!(module[op].kind, OpKind::GlobalScratchAlloc { .. })
            && let Some(function) = module.parent(op)
            && matches!(module[function].kind, OpKind::Func { .. })
        {
            carry_table(&mut module, function, op);
        }
    }
    Cow::Owned(module)
}

fn carry_table(module: &mut Module, function: OpId, allocation: OpId) {
    let table = module[allocation].result();
    erase_initialisation(module, table);
    // The write state is allocated even where no op uses it.
    if let Some(ty) = module.users(table).into_iter().find_map(|user| table_type(&module[user].kind)) {
        let zeros = module.before(allocation).constant(Literal::Int(0), ty);
        Carrier { module, table }.function(function, zeros);
    }
    if module.users(table).is_empty() {
        module.erase(allocation);
    }
}

fn table_type(kind: &OpKind) -> Option<Type> {
    use OpKind::*;
    match kind {
        StageAccessForCommit { commits }
        | CommitAccesses { commits }
        | ClearOutstandingCommits { commits, .. }
        | CheckOutstandingCommits { commits, .. } => Some(commits.clone()),
        _ => None,
    }
}

/// Erases the store of zeros through a pointer, with the address arithmetic that leads to it.
fn erase_initialisation(module: &mut Module, pointer: Value) {
    for user in module.users(pointer) {
        match module[user].kind {
            OpKind::Splat | OpKind::AddPtr => {
                erase_initialisation(module, module[user].result());
                if module.users(module[user].result()).is_empty() {
                    module.erase(user);
                }
            }
            OpKind::Store { .. } if module.constant(module[user].value()).is_some_and(Literal::is_zero) => {
                module.erase(user)
            }
            _ => {}
        }
    }
}

struct Carrier<'a> {
    module: &'a mut Module,
    table: Value,
}

impl Carrier<'_> {
    /// Every block but the first takes the contents as a further argument, and every branch passes them.
    fn function(&mut self, function: OpId, zeros: Value) {
        let ty = self.module.ty(zeros).clone();
        let blocks: Vec<BlockId> = self.module[function].blocks().collect();
        let mut ends = Vec::new();
        for (index, &block) in blocks.iter().enumerate() {
            let at_start = if index == 0 { zeros } else { self.module.add_argument(block, ty.clone()) };
            let at_end = self.block(block, at_start);
            if let Some(terminator) = self.module[block].terminator() {
                ends.push((terminator, at_end));
            }
        }
        for (branch, contents) in ends {
            if let [then, _] = self.module[branch].successors[..] {
                // After the condition and the block's other arguments.
                let position = self.module[then].arguments.len();
                self.module[branch].operands.insert(position, contents);
            }
            if !self.module[branch].successors.is_empty() {
                self.module[branch].operands.push(contents);
            }
        }
    }

    /// Returns the table's contents at the end of the block.
    fn block(&mut self, block: BlockId, mut contents: Value) -> Value {
        for op in self.module[block].ops().to_vec() {
            if self.module.inputs(op).contains(&self.table) {
                contents = self.user(op, contents);
            }
        }
        contents
    }

    /// Returns the table's contents after an op that uses it, or that holds one which does.
    fn user(&mut self, op: OpId, contents: Value) -> Value {
        let kind = self.module[op].kind.clone();
        if kind.is_structured_control() {
            self.regions(op, contents);
        } else if table_type(&kind).is_some() {
            self.module[op].set(Role::Commits, contents);
            if matches!(kind, OpKind::CheckOutstandingCommits { .. }) {
                return contents;
            }
        } else {
            return contents;
        }
        self.module.add_result(op, self.module.ty(contents).clone())
    }

    fn regions(&mut self, op: OpId, contents: Value) {
        let is_loop = self.module[op].kind.is_loop();
        let ty = self.module.ty(contents).clone();
        if is_loop {
            self.module[op].operands.push(contents);
        } else if self.module[op].kind == OpKind::If && self.module[op].entry(1).is_none() {
            let otherwise = self.module.add_block(op, 1);
            self.module.builder(Place::End(otherwise), op).effect(OpKind::Yield, &[]);
        }
        for block in self.module[op].blocks().collect::<Vec<_>>() {
            let at_start = if is_loop { self.module.add_argument(block, ty.clone()) } else { contents };
            let at_end = self.block(block, at_start);
            if let Some(terminator) = self.module[block].terminator() {
                self.module[terminator].operands.push(at_end);
            }
        }
    }
}
