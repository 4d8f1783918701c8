//! Turns the tables of commits from global scratch into values that control flow carries, for the code generator.
//!
//! In the result, an op that changes a table takes its contents as an operand and gives the new ones, which Triton's
//! ops do not. It is fit only to be lowered.

use std::borrow::Cow;

use crate::ir::{BlockId, Literal, Module, OpId, OpKind, Place, Type, Value};

pub fn carry_tables(module: &Module) -> Cow<'_, Module> {
    if !super::is_instrumented(module) {
        return Cow::Borrowed(module);
    }
    let mut module = module.clone();
    for op in module.walk() {
        if let (OpKind::GlobalScratchAlloc { .. }, Some(function)) =
            (&module[op].kind, module.parent(op).filter(|&parent| matches!(module[parent].kind, OpKind::Func { .. })))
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
    fn function(&mut self, function: OpId, zeros: Value) {
        let (blocks, ty): (Vec<BlockId>, _) = (self.module[function].blocks().collect(), self.module.ty(zeros).clone());
        let mut ends = Vec::new();
        for (index, &block) in blocks.iter().enumerate() {
            let contents = if index == 0 { zeros } else { self.module.add_argument(block, ty.clone()) };
            ends.extend(self.module[block].terminator().zip(Some(self.block(block, contents))));
        }
        for (branch, contents) in ends {
            if let [then, _] = self.module[branch].successors[..] {
                let position = self.module[then].arguments.len();
                self.module[branch].operands.insert(position, contents);
            }
            if !self.module[branch].successors.is_empty() {
                self.module[branch].operands.push(contents);
            }
        }
    }

    /// Returns the table's contents at the end of the block.
    fn block(&mut self, block: BlockId, contents: Value) -> Value {
        self.module[block].ops().to_vec().into_iter().fold(contents, |contents, op| self.op(op, contents))
    }

    fn op(&mut self, op: OpId, contents: Value) -> Value {
        if !self.module.inputs(op).contains(&self.table) {
            return contents;
        }
        let ty = self.module.ty(contents).clone();
        match self.module[op].kind {
            ref kind if kind.is_structured_control() => self.regions(op, contents),
            ref kind if table_type(kind).is_some() => {
                let is_check = matches!(kind, OpKind::CheckOutstandingCommits { .. });
                self.module.replace_uses_where(self.table, contents, |_, user| user == op);
                if is_check {
                    return contents;
                }
            }
            _ => return contents,
        }
        self.module.add_result(op, ty)
    }

    fn regions(&mut self, op: OpId, contents: Value) {
        let (is_loop, ty) = (self.module[op].kind.is_loop(), self.module.ty(contents).clone());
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
