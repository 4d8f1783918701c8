//! Finds the users of a value without a walk over the module, so that asking or replacing costs only its uses.
//!
//! Passes write operands directly, so the index cannot be told of each change. Instead the module reports every op
//! that it lends out for writing, and the index reads those ops again when it is next asked. Entries are not removed
//! when a use goes: the index lists every user of a value, and perhaps some former ones.

use std::sync::{Mutex, PoisonError};

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashSet;

use super::{Op, OpId, Value};

/// Asking brings the index up to date, and threads that share a module may all ask.
#[derive(Debug, Default)]
pub(super) struct UserIndex(Mutex<Entries>);

#[derive(Debug, Default)]
struct Entries {
    /// Nothing is recorded until the first question.
    is_built: bool,
    users: SecondaryMap<Value, Vec<OpId>>,
    changed: FxHashSet<OpId>,
}

/// Most copies of a module are never asked, so a copy starts without an index.
impl Clone for UserIndex {
    fn clone(&self) -> Self {
        UserIndex::default()
    }
}

impl UserIndex {
    /// Notes that an op's operands may change.
    pub fn touch(&mut self, op: OpId) {
        let entries = self.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        if entries.is_built {
            entries.changed.insert(op);
        }
    }

    /// The ops, live or erased, that have `value` as an operand, in the order of their ids.
    pub fn users(&self, ops: &PrimaryMap<OpId, Op>, value: Value) -> Vec<OpId> {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !entries.is_built {
            entries.is_built = true;
            entries.changed.extend(ops.keys());
        }
        for op in std::mem::take(&mut entries.changed) {
            for &operand in &ops[op].operands {
                entries.users[operand].push(op);
            }
        }
        let users = &mut entries.users[value];
        users.retain(|&user| ops[user].operands.contains(&value));
        users.sort_unstable();
        users.dedup();
        users.clone()
    }
}
