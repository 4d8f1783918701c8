//! Atomics on global memory.

use inkwell::AtomicOrdering;
use itertools::Itertools;

use super::Lowering;
use super::global::{pointer, runs};
use super::lds::Addressing;
use super::sync::GLOBAL_ACCESSES;
use crate::codegen::ssa::{Atomic, Op, Scope, Ty, Val};
use crate::ir::{self, AtomicOp, Result, Role};
use crate::layout::LinearMap;

impl Lowering<'_> {
    /// Relaxed atomics between one pair of fences, rather than a pair for each element. The fences order one
    /// warp's accesses; the barrier pass has put barriers around them, which extend that to the workgroup.
    pub(super) fn atomic(&mut self, scope: ir::Scope) -> Result<Vec<Val>> {
        let op = self.current();
        let scope = match scope {
            ir::Scope::Workgroup => Scope::Workgroup,
            ir::Scope::Gpu => Scope::Agent,
            ir::Scope::System => Scope::System,
        };
        let element = self.element_type(op.result())?;
        let kind = self.atomic_kind(element)?;
        let width = if kind == Atomic::FAdd && element.bits() == 16 { self.width()?.min(2) } else { 1 };
        let ty = if kind == Atomic::CompareExchange { Ty::int(element.bits()) } else { element.times(width) };
        let written: Vec<_> = op.find(Role::Expected).into_iter().chain([op.value()]).collect();
        let operands = self.all(&written);
        let vectors = self.vectors_to_write(width)?;

        // LLVM 22 drops a fence's waits where it sees nothing in flight. It overlooks the write-back of L2 that the
        // fence itself starts, and whatever arrives round a loop, so the waits are written out.
        if op.kind.releases() {
            self.wait(GLOBAL_ACCESSES);
            self.graph.effect(Op::Fence(AtomicOrdering::Release, scope), Ty::VOID, &[]);
            self.wait(GLOBAL_ACCESSES);
        }
        let mut old = Vec::new();
        for (mask, run) in runs(&vectors.masks) {
            let zeros = vec![self.graph.int(ty, 0); run.len()];
            old.extend(self.graph.when(mask, &zeros, |graph| {
                let update = |index: usize| {
                    let mut args = vec![pointer(graph, &[vectors.addresses[index]])];
                    args.extend(
                        operands.iter().map(|values| graph.pack(&values[vectors.registers[index]..][..width], ty)),
                    );
                    graph.effect(Op::Atomic(kind, AtomicOrdering::Monotonic, scope), ty, &args)
                };
                run.map(update).collect()
            }));
        }
        if op.kind.acquires() {
            self.wait(GLOBAL_ACCESSES);
            self.graph.effect(Op::Fence(AtomicOrdering::Acquire, scope), Ty::VOID, &[]);
        }
        let old = old.into_iter().flat_map(|vector| self.graph.unpack(vector, element)).collect_vec();
        let old = self.with_repeats(&old)?;
        self.share_with_other_owners(old)
    }

    pub(super) fn atomic_kind(&self, element: Ty) -> Result<Atomic> {
        let Some(op) = self.current().kind.atomic_op() else {
            return Ok(Atomic::CompareExchange);
        };
        Ok(match (op, element.is_int()) {
            (AtomicOp::Exchange, _) => Atomic::Exchange,
            (AtomicOp::And, true) => Atomic::And,
            (AtomicOp::Or, true) => Atomic::Or,
            (AtomicOp::Xor, true) => Atomic::Xor,
            (AtomicOp::Add, true) => Atomic::Add,
            (AtomicOp::Max, true) => Atomic::Max,
            (AtomicOp::Min, true) => Atomic::Min,
            (AtomicOp::UMax, true) => Atomic::UMax,
            (AtomicOp::UMin, true) => Atomic::UMin,
            (AtomicOp::FAdd, false) => Atomic::FAdd,
            (AtomicOp::Max, false) => Atomic::FMax,
            (AtomicOp::Min, false) => Atomic::FMin,
            _ => {
                return Err(self.error(format!("`{op}` is not defined on {}", self.format(self.current().result()))));
            }
        })
    }

    /// Only an element's first owner did the atomic. The others get the old value from it.
    pub(super) fn share_with_other_owners(&mut self, mut old: Vec<Val>) -> Result<Vec<Val>> {
        let result = self.current().result();
        let layout = self.layout(result)?;
        let free = layout.free_bits();
        if free.lane != 0 {
            let first = self.lane_at(&LinearMap::identity(self.lane_bits).map(|bit| bit & free.lane));
            old = old.into_iter().map(|value| self.shuffle(value, first)).collect();
        }
        if free.warp == 0 || self.uses[result].is_empty() {
            return Ok(old);
        }
        let addressing =
            Addressing::plain(self.scratch_address()?, self.graph.ty(old[0]), layout.register.clone(), layout.thread());
        let is_first = self.has_none_of(free.warp << self.lane_bits);
        self.write_lds_if(is_first, &addressing, &old);
        self.barrier(Scope::Lds);
        Ok(self.read_lds(&addressing))
    }
}
