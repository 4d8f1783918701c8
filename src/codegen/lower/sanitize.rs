//! Assertions, and the sanitizer's tracking of commit groups. A table lives in registers, so each warp follows its own
//! copies.
//!
//! A failed assertion of the sanitizer leaves its code in `m0`, sends that to the thread trace, and traps.

use inkwell::IntPredicate;

use super::Lowering;
use crate::codegen::ssa::{Binary, Graph, Op, Ty, Val};
use crate::ir::{OpKind, Result, Role};
use crate::passes::sanitizer::{PENDING_COPY_TRAP, STAGED};

impl Lowering<'_> {
    /// Lowers an assertion, or an op whose table [`carry_tables`](crate::passes::sanitizer::carry_tables) has made a value.
    pub(super) fn sanitize(&mut self) -> Result<Vec<Val>> {
        let op = self.current();
        if op.optional(Role::Pred).is_some() {
            return Err(self.error("predicates on tracking ops belong to NVIDIA's mbarriers"));
        }
        let [zero, one, staged, oldest] = [0, 1, STAGED, i8::MAX].map(|age| self.graph.int(Ty::I8, age.into()));
        Ok(match op.kind {
            OpKind::BufferPointers { ref offsets } => offsets.iter().map(|&offset| self.graph.i32(offset)).collect(),
            OpKind::StageAccessForCommit { .. } => {
                let entries = self.entries_of_buffer();
                entries.into_iter().map(|(is_it, age)| self.graph.select(is_it, staged, age)).collect()
            }
            OpKind::CommitAccesses { .. } => self.change_ages(|graph, age| {
                let is_staged = graph.compare(IntPredicate::EQ, age, staged);
                let is_free = graph.compare(IntPredicate::EQ, age, zero);
                let is_oldest = graph.compare(IntPredicate::EQ, age, oldest);
                let stays = graph.binary(Binary::Or, is_free, is_oldest);
                let older = graph.add(age, one);
                let aged = graph.select(stays, age, older);
                graph.select(is_staged, one, aged)
            }),
            OpKind::ClearOutstandingCommits { pending, .. } => self.change_ages(|graph, age| {
                let pending = graph.int(Ty::I8, pending.min(i8::MAX as usize) as i64);
                let is_complete = graph.compare(IntPredicate::SGT, age, pending);
                graph.select(is_complete, zero, age)
            }),
            OpKind::Assert { .. } => {
                let fails = self.fails(Binary::And).map(|fails| self.in_any_lane(fails));
                self.graph.effect(Op::TrapIf, Ty::VOID, fails.as_slice());
                Vec::new()
            }
            OpKind::AssertInThread { any, .. } => {
                let fails = self.fails(if any { Binary::Or } else { Binary::And });
                self.trap_with(fails, 0)
            }
            _ => {
                let mut pending = Vec::new();
                for (is_it, age) in self.entries_of_buffer() {
                    let is_pending = self.graph.compare(IntPredicate::NE, age, zero);
                    pending.push(self.graph.binary(Binary::And, is_it, is_pending));
                }
                let fails = pending.into_iter().reduce(|any, one| self.graph.binary(Binary::Or, any, one));
                self.trap_with(fails, PENDING_COPY_TRAP)
            }
        })
    }

    /// Whether the thread's elements of the condition, combined so, are false.
    fn fails(&mut self, combine: Binary) -> Option<Val> {
        let holds =
            self.operand(Role::Condition).iter().copied().reduce(|all, one| self.graph.binary(combine, all, one))?;
        Some(self.graph.binary_with(Binary::Xor, holds, 1))
    }

    /// For each entry of the table, whether it is that of the op's buffer, and its age.
    fn entries_of_buffer(&mut self) -> Vec<(Val, Val)> {
        let slot = self.operand(Role::Buffer)[0];
        let offsets = self.operand(Role::BufferTable);
        let ages = self.operand(Role::Commits);
        offsets
            .iter()
            .zip(ages.iter())
            .map(|(&offset, &age)| (self.graph.compare(IntPredicate::EQ, offset, slot), age))
            .collect()
    }

    fn change_ages(&mut self, change: impl Fn(&mut Graph, Val) -> Val) -> Vec<Val> {
        self.operand(Role::Commits).iter().map(|&age| change(&mut self.graph, age)).collect()
    }

    fn trap_with(&mut self, fails: Option<Val>, code: u32) -> Vec<Val> {
        if let Some(fails) = fails {
            let fails = self.in_any_lane(fails);
            let code = self.graph.i32(code as usize);
            self.graph.only_if(fails, |graph| {
                graph.command("llvm.amdgcn.s.ttracedata", &[code]);
                graph.command("llvm.trap", &[]);
            });
        }
        Vec::new()
    }
}
