//! Lays out a loop's body from a point onwards, one op after another.

use rustc_hash::FxHashSet;

use super::slice::Slice;
use crate::ir::{Fenced, ForLoop, Module, OpId, OpKind, Place};

/// LLVM moves no instruction across it.
pub const PIN: OpKind = OpKind::SchedBarrier { mask: 0 };
pub const FENCED_BARRIER: OpKind = OpKind::Barrier { fenced: Fenced::Local };
pub const HIGH: OpKind = OpKind::SetPrio { priority: 1 };
pub const LOW: OpKind = OpKind::SetPrio { priority: 0 };

pub struct Cursor<'m> {
    pub module: &'m mut Module,
    pub for_loop: &'m ForLoop,
    /// Empty while the dot is whole.
    pub slices: Vec<Slice>,
    /// The op that the next one follows.
    pub last: OpId,
}

impl<'m> Cursor<'m> {
    /// Set `last` before appending.
    pub fn new(module: &'m mut Module, for_loop: &'m ForLoop, slices: Vec<Slice>) -> Cursor<'m> {
        Cursor { module, for_loop, slices, last: for_loop.terminator }
    }

    /// Makes ops here.
    pub fn add(&mut self, kinds: impl IntoIterator<Item = OpKind>) {
        for kind in kinds {
            self.last = self.module.builder(Place::After(self.last), self.for_loop.op).effect(kind, &[]);
        }
    }

    /// Makes ops before another, and goes on after them.
    pub fn add_before(&mut self, op: OpId, kinds: impl IntoIterator<Item = OpKind>) {
        for kind in kinds {
            self.last = self.module.builder(Place::Before(op), self.for_loop.op).effect(kind, &[]);
        }
    }

    /// Moves an op here, after all that it needs from further down.
    pub fn append(&mut self, op: OpId) {
        for op in self.with_later_producers(op) {
            self.module.move_op(op, Place::After(self.last));
            self.last = op;
        }
    }

    /// The same, but an op that is already used above this point stays where it is.
    pub fn append_if_free(&mut self, op: OpId) {
        let above = &self.module[self.for_loop.body].ops()[..self.module.position(self.last)];
        let uses_it =
            |&user: &OpId| self.module.inputs(user).iter().any(|input| self.module[op].results.contains(input));
        if !above.iter().any(uses_it) {
            self.append(op);
        }
    }

    /// Depth first, so that each producer comes straight before its first user. Values that regions capture count.
    fn with_later_producers(&self, op: OpId) -> Vec<OpId> {
        let module = &*self.module;
        let mut later: FxHashSet<OpId> =
            module[self.for_loop.body].ops()[module.position(self.last) + 1..].iter().copied().collect();
        let (mut order, mut path) = (Vec::new(), vec![(op, module.inputs(op).into_iter())]);
        while let Some((op, inputs)) = path.last_mut() {
            match inputs.filter_map(|input| module.defining_op(input)).find(|producer| later.remove(producer)) {
                Some(producer) => path.push((producer, module.inputs(producer).into_iter())),
                None => {
                    order.push(*op);
                    path.pop();
                }
            }
        }
        order
    }
}
