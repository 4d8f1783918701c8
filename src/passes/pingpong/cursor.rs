//! Writes down a loop's new order from the top, one op after another. The module is not changed.

use rustc_hash::FxHashSet;

use crate::ir::{ForLoop, Module, OpId};
use crate::passes::plan::{Entry, SyncOp};

pub struct Cursor<'m> {
    pub module: &'m Module,
    /// The body in its old order, without the terminator.
    pub body: &'m [OpId],
    entries: Vec<Entry>,
    /// The ops of the body that the order does not have yet.
    waiting: FxHashSet<OpId>,
}

impl<'m> Cursor<'m> {
    pub fn new(module: &'m Module, for_loop: &ForLoop) -> Cursor<'m> {
        let (_, body) = module[for_loop.body].ops().split_last().expect("a body ends with its terminator");
        Cursor { module, body, entries: Vec::new(), waiting: body.iter().copied().collect() }
    }

    /// Goes on in the old order, up to this op.
    pub fn keep_before(&mut self, op: OpId) {
        self.keep(self.module.position(op));
    }

    /// Goes on in the old order, up to and including this op.
    pub fn keep_through(&mut self, op: OpId) {
        self.keep(self.module.position(op) + 1);
    }

    pub fn keep_rest(&mut self) {
        self.keep(self.body.len());
    }

    fn keep(&mut self, count: usize) {
        for &op in &self.body[..count] {
            if self.waiting.remove(&op) {
                self.entries.push(Entry::Op(op));
            }
        }
    }

    pub fn add(&mut self, sync_ops: &[SyncOp]) {
        self.entries.extend(sync_ops.iter().copied().map(Entry::Sync));
    }

    /// Puts an op here, after all that it needs from further down. An op from further up moves down.
    pub fn append(&mut self, op: OpId) {
        self.entries.retain(|&entry| entry != Entry::Op(op));
        self.waiting.remove(&op);
        // Depth first, so that each producer comes straight before its first user. Values that regions capture count.
        let module = self.module;
        let mut path = vec![(op, module.inputs(op).into_iter())];
        while let Some((user, inputs)) = path.last_mut() {
            let Some(input) = inputs.next() else {
                self.entries.push(Entry::Op(*user));
                path.pop();
                continue;
            };
            if let Some(producer) = module.defining_op(input)
                && self.waiting.remove(&producer)
            {
                path.push((producer, module.inputs(producer).into_iter()));
            }
        }
    }

    /// The same, but an op that is already used above this point stays where it is.
    pub fn append_if_free(&mut self, op: OpId) {
        for &entry in &self.entries {
            if let Entry::Op(user) = entry
                && self.module.inputs(user).iter().any(|input| self.module[op].results.contains(input))
            {
                return;
            }
        }
        self.append(op);
    }

    /// The whole order. What has not been placed follows in its old order.
    pub fn finish(mut self) -> Vec<Entry> {
        self.keep_rest();
        self.entries
    }
}
