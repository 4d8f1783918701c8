//! What lives in LDS: which buffer a value views, how long each buffer lives, where it can go, and what an access costs.

mod flow;
mod plan;
mod scratch;
mod slots;
mod traffic;

pub use flow::{Aliases, Flow};
pub use plan::{Buffer, Plan};
pub use scratch::{crosses_warp_groups, scratch};
pub use slots::{Overlap, Slots, constant_slot};
pub use traffic::{AccessFigures, Traffic, ends, is_settled_late, loop_accesses};

use crate::ir::{Module, OpId};

/// On an op that owns LDS: where its bytes start.
pub const OFFSET: &str = "allocation.offset";
/// On the module: how many bytes of LDS a workgroup needs.
pub const TOTAL: &str = "ttg.shared";

/// Where an op's buffer or scratch starts, once LDS is allocated.
pub fn offset(module: &Module, op: OpId) -> Option<usize> {
    module[op].attrs.int(OFFSET)?.try_into().ok()
}

/// The bytes that a workgroup needs, once LDS is allocated.
pub fn total(module: &Module) -> Option<usize> {
    module.attrs.int(TOTAL)?.try_into().ok()
}
