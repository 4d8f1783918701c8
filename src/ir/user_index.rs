//! Finds the users of a value without a walk over the module, so that replacing a value costs only its uses.
//!
//! Passes write operands directly, so the index cannot be told of each change. Instead the module reports every op
//! that it lends out for writing, and the index reads those ops again when it is next asked. Entries are not removed
//! when a use goes: the index lists every user of a value, and perhaps some former ones.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashSet;

use super::{Op, OpId, Value};

#[derive(Debug, Default)]
pub(super) struct UserIndex {
    /// Nothing is recorded until the first question.
    is_built: bool,
    users: SecondaryMap<Value, Vec<OpId>>,
    changed: FxHashSet<OpId>,
}

/// Most copies of a module are only read, so a copy starts without an index.
impl Clone for UserIndex {
    fn clone(&self) -> Self {
        UserIndex::default()
    }
}

impl UserIndex {
    /// Notes that an op's operands may change.
    pub fn touch(&mut self, op: OpId) {
        if self.is_built {
            self.changed.insert(op);
        }
    }

    /// The ops, live or erased, that have `value` as an operand, in the order of their ids.
    pub fn users(&mut self, ops: &PrimaryMap<OpId, Op>, value: Value) -> Vec<OpId> {
        if !self.is_built {
            self.is_built = true;
            self.changed.extend(ops.keys());
        }
        for op in std::mem::take(&mut self.changed) {
            for &operand in &ops[op].operands {
                self.users[operand].push(op);
            }
        }
        let users = &mut self.users[value];
        users.retain(|&user| ops[user].operands.contains(&value));
        users.sort_unstable();
        users.dedup();
        users.clone()
    }
}
