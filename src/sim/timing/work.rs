//! What an instruction asks of the hardware.

use super::caches::Reuse;
use super::report::{LdsAccess, Unit};
use crate::layout::Service;

#[derive(Clone, Copy, Debug)]
pub struct LdsWork {
    pub banks: Service,
    /// The cycles for which it holds its pair's port.
    pub port: u32,
    pub slots: u32,
    pub writes: bool,
    pub bytes_per_lane: usize,
    pub is_measured: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct MemoryWork {
    pub l1_cycles: u32,
    pub bytes: u32,
    pub bytes_per_lane: usize,
    pub reuse: Reuse,
    /// The cycles that a direct load takes of the LDS banks.
    pub lds_cycles: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Work {
    Scalar {
        cycles: u32,
    },
    ScalarLoad,
    Branch {
        jumps: bool,
    },
    Priority(u8),
    Vector {
        cycles: u32,
        waits_for_matrix: bool,
    },
    Matrix {
        cycles: u32,
        blocks_vector: u32,
        /// Whether its result is 32x32.
        is_large: bool,
    },
    Lds(LdsWork),
    Memory(MemoryWork),
    /// Until at most so many operations remain on each counter.
    Wait {
        memory: usize,
        lds: usize,
    },
    Barrier,
}

impl Work {
    pub fn unit(self) -> Unit {
        match self {
            Self::Scalar { .. } | Self::ScalarLoad | Self::Branch { .. } => Unit::Scalar,
            Self::Vector { .. } => Unit::Vector,
            Self::Matrix { .. } => Unit::Matrix,
            Self::Lds(_) => Unit::Lds,
            Self::Memory(_) => Unit::Memory,
            Self::Priority(_) | Self::Wait { .. } | Self::Barrier => Unit::Sync,
        }
    }

    /// What it asks of the banks, as the code object's instruction of this number.
    pub fn lds_access(self, instruction: usize) -> Option<LdsAccess> {
        match self {
            Self::Lds(LdsWork { bytes_per_lane, banks, is_measured, .. }) => {
                Some(LdsAccess { instruction, bytes_per_lane, banks, is_measured })
            }
            // A direct load fills one contiguous range, in which no two lanes can conflict.
            Self::Memory(MemoryWork { bytes_per_lane, lds_cycles: cycles @ 1.., .. }) => {
                let banks = Service { cycles: cycles as usize, ideal_cycles: cycles as usize, degree: 1 };
                Some(LdsAccess { instruction, bytes_per_lane, banks, is_measured: false })
            }
            _ => None,
        }
    }
}
