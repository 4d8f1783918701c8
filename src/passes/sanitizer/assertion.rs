//! The sanitizer's four faults, and the values in its tables.

use std::fmt;
use std::sync::Arc;

use crate::ir::OpKind;

/// In the write state: a write is outstanding.
pub const WRITTEN: i8 = 1;
/// In the write state: the hardware does not order it with the accesses that follow.
pub const WRITTEN_UNPIPELINED: i8 = 2;
/// In a table of commits: the access is in no group yet. A positive entry is its group's age, the youngest being 1.
pub const STAGED: i8 = -1;

/// What a checking op reports when it fails. The words are Triton's, for users who know them from a GPU.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assertion {
    OutstandingWrites,
    OutstandingReads,
    BarrierReused,
    /// With the kind of access that is pending.
    PendingAccess(Arc<str>),
}

/// What a sanitized HSACO leaves in `m0` when it traps on a pending copy, which is the one fault that AMD kernels can have.
pub const PENDING_COPY_TRAP: u32 = 0x5a5a_0001;

impl Assertion {
    /// The fault that a trap with this in `m0` stands for.
    pub fn of_trap(m0: u32) -> Option<Self> {
        (m0 == PENDING_COPY_TRAP).then(|| Self::PendingAccess(super::COPY.into()))
    }

    /// The fault that an op looks for.
    pub fn of(kind: &OpKind) -> Option<Self> {
        match kind {
            OpKind::CheckWriteState { .. } => Some(Self::OutstandingWrites),
            OpKind::CheckReadBarriers { .. } => Some(Self::OutstandingReads),
            OpKind::CheckBarrierWritesCleared { .. } => Some(Self::BarrierReused),
            OpKind::CheckOutstandingCommits { access, .. } => Some(Self::PendingAccess(access.clone())),
            _ => None,
        }
    }
}

impl fmt::Display for Assertion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::OutstandingWrites => f.write_str("Buffer being accessed has outstanding writes"),
            Self::OutstandingReads => f.write_str("Buffer being accessed has outstanding reads"),
            Self::BarrierReused => f.write_str("Barrier is being reused while still tracking writes"),
            Self::PendingAccess(access) => {
                write!(f, "Accessing buffer with pending access. Pending access type: {access}")
            }
        }
    }
}
