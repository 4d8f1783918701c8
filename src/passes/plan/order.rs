//! Where a plan's members put the ops of a body. Applying a plan and reading one both follow these rules.
//!
//! A plan lists the loads, stores and dots, and says little of arithmetic, which differs from one specialisation of a
//! kernel to the next. Take the unscheduled body
//!
//! ```text
//! next_a = addptr;  load a;  read a;  dot;  slot = index;  write a
//! ```
//!
//! The members `read a, dot, load a, write a` put `next_a` just before `load a` and `slot` just before `write a`,
//! where each is first needed. With `math before load a` in front of them, `next_a` stays at the top.

use rustc_hash::FxHashSet;

use super::SyncOp;
use super::body::Body;
use crate::ir::OpId;

/// One op of a scheduled body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Op(OpId),
    /// An op that is yet to be made.
    Sync(SyncOp),
}

/// The ops that a body's new order has so far.
pub struct Order<'a> {
    body: &'a Body,
    placed: FxHashSet<OpId>,
}

impl<'a> Order<'a> {
    pub fn new(body: &'a Body) -> Order<'a> {
        Order { body, placed: FxHashSet::default() }
    }

    pub fn has(&self, op: OpId) -> bool {
        self.placed.contains(&op)
    }

    pub fn place(&mut self, ops: &[OpId]) {
        for &op in ops {
            let is_new = self.placed.insert(op);
            debug_assert!(is_new, "an op has one place");
        }
    }

    /// The arithmetic that an op still needs, and then the op. Each producer comes straight before its first user.
    pub fn with_producers(&self, op: OpId) -> Vec<OpId> {
        let mut seen = FxHashSet::default();
        let mut ops = Vec::new();
        let mut path = vec![(op, self.body[op].producers.iter())];
        while let Some((user, producers)) = path.last_mut() {
            match producers.next() {
                Some(&producer) if self.is_waiting_arithmetic(producer) && seen.insert(producer) => {
                    path.push((producer, self.body[producer].producers.iter()));
                }
                Some(_) => {}
                None => {
                    ops.push(*user);
                    path.pop();
                }
            }
        }
        ops
    }

    /// The arithmetic whose operands are ready, in its old order. With a `limit`, only what stood before that op.
    ///
    /// An op that takes a part for a slice comes only with its first user.
    pub fn ready_arithmetic(&self, limit: Option<OpId>) -> Vec<OpId> {
        let mut ready = Vec::new();
        let mut is_ready = FxHashSet::default();
        let mut views = FxHashSet::default();
        for &op in &self.body.ops {
            if Some(op) == limit {
                break;
            }
            let facts = &self.body[op];
            if !self.is_waiting_arithmetic(op)
                || !facts.producers.iter().all(|producer| self.has(*producer) || is_ready.contains(producer))
            {
                continue;
            }
            is_ready.insert(op);
            if facts.is_slice_view {
                views.insert(op);
            } else {
                ready.extend(facts.producers.iter().filter(|&producer| views.remove(producer)));
                ready.push(op);
            }
        }
        ready
    }

    fn is_waiting_arithmetic(&self, op: OpId) -> bool {
        self.body.contains(op) && self.body[op].is_arithmetic && !self.has(op)
    }
}
