//! A schedule as a value.
//!
//! A [`Plan`] says how a kernel's loops are ordered: the slices of their dots, their clusters with members, priorities
//! and barriers, and the offset between the warp groups. It names ops by role and source, as in `read a[k0]`, so it
//! holds nothing of one module and fits the same kernel at another size or under other options.
//!
//! Triton's schedules, Gluon's stages, hand edits, mends and the search all produce plans, and [`apply`] alone puts one into a module.
//! The invariant that ties the two directions together: applying the plan that [`Plan::read`] reads from a scheduled
//! module to the unscheduled one gives the scheduled module again, op for op.

pub mod ahead;
mod apply;
mod body;
pub mod buffer;
mod clusters;
mod file;
mod member;
pub mod offset;
mod order;
mod patch;
mod read;
pub mod scratch;
pub mod slice;
mod sync;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use apply::{Caution, Misfit, apply, merge_waits, unordered, unscheduled};
pub use body::{Body, has_dot, is_arithmetic, is_schedules_op, plannable_loops};
pub use member::{Member, Name};
pub use order::Entry;
pub use patch::{Patch, apply_patches};
pub use slice::{Axis, Slices};
pub use sync::{HIGHEST_PRIORITY, LARGEST_COUNT, SyncOp};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    plan_version: u64,
    /// The kernel that it was made for. It may be applied to any kernel that has its members.
    #[serde(default)]
    pub kernel: String,
    /// Whether it gives Gluon's stages, from which Triton makes the barriers.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub staged: bool,
    /// How it came about, a step each. Nothing depends on them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// A loop that is not listed keeps Triton's schedule.
    pub loops: Vec<LoopPlan>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<Patch>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LoopPlan {
    /// From 1, in the order of [`plannable_loops`].
    #[serde(rename = "loop")]
    pub number: usize,
    /// The dots that are cut, each with the LDS reads of its operands.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub slices: BTreeMap<Name, Slices>,
    /// The reads whose buffers get another swizzle.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub swizzles: BTreeMap<Name, buffer::BufferSwizzle>,
    /// Those whose buffers are padded instead.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub paddings: BTreeMap<Name, buffer::BufferPadding>,
    /// Those whose rings get more buffers, and how many in all.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub buffers: BTreeMap<Name, usize>,
    /// The loads, copies, reads and waits that work for the next iteration.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub ahead: BTreeSet<Name>,
    /// The scaled dots whose lowering puts a barrier between the two halves of their matrix instructions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub two_step: Vec<Name>,
    /// How many barriers the second warp group runs behind the first: 0 or 1.
    #[serde(default)]
    pub offset: usize,
    pub clusters: Vec<Cluster>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cluster {
    /// The label of the Gluon stage that it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    /// The stage's priority. Without a stage, the members run at this priority, which drops to 0 after them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub priority: Option<usize>,
    pub members: Vec<Member>,
    /// The barrier that ends it. A pin follows that, so that LLVM keeps the clusters apart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub barrier: Option<Barrier>,
    /// Leaves that pin out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unpinned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Barrier {
    /// Each warp finishes its LDS accesses before it arrives.
    Fenced,
    /// The warps only meet.
    Bare,
}

impl Plan {
    /// Why a loop that is not among the [`plannable_loops`] is refused.
    pub const NOT_PLANNABLE: &str = "only an `scf.for` with no loop of dots inside it can be scheduled";

    /// A plan that changes nothing.
    pub fn new(kernel: &str) -> Plan {
        let kernel = kernel.to_owned();
        Plan {
            plan_version: file::VERSION,
            kernel,
            staged: false,
            notes: Vec::new(),
            loops: Vec::new(),
            patches: Vec::new(),
        }
    }

    /// Adds the plan of one loop, in place of any that it had.
    pub fn set_loop(&mut self, planned: LoopPlan) {
        self.loops.retain(|other| other.number != planned.number);
        self.loops.push(planned);
        self.loops.sort_by_key(|planned| planned.number);
    }
}
