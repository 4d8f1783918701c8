//! Triton's layout encodings as plain data, free of any version's spelling.

use std::sync::Arc;

use crate::target::Scalar;

/// Each input bit's image: one coordinate per tensor dimension.
pub type Bases = Vec<Vec<usize>>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    Blocked(Blocked),
    Slice {
        dim: usize,
        parent: Arc<Encoding>,
    },
    /// `k_width` is 0 under a blocked parent.
    DotOperand {
        index: usize,
        parent: Arc<Encoding>,
        k_width: usize,
    },
    Mfma(Mfma),
    Wmma(Wmma),
    NvidiaMma(NvidiaMma),
    Linear {
        register: Bases,
        lane: Bases,
        warp: Bases,
    },
    SwizzledShared(Swizzle),
    RotatingShared(Swizzle),
    PaddedShared(Padded),
    /// An offset's bits mapped straight to coordinates.
    LinearShared {
        offset: Bases,
        alignment: usize,
    },
    NvmmaShared(NvmmaShared),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Blocked {
    pub size_per_thread: Vec<usize>,
    pub threads_per_warp: Vec<usize>,
    pub warps: Vec<usize>,
    /// Dimensions from the fastest-varying to the slowest.
    pub order: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mfma {
    pub version: usize,
    pub warps: Vec<usize>,
    /// One entry per dimension; all ones unless a warp owns neighbouring tiles.
    pub tiles_per_warp: Vec<usize>,
    pub m: usize,
    pub n: usize,
    /// `None` under Triton 3.5, which leaves the instruction's K to the lowering.
    pub k: Option<usize>,
    pub transposed: bool,
    /// The accumulator's type. From Triton 3.6 only its width is written, so it is `F32` or `F64`.
    pub element: Scalar,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wmma {
    pub version: usize,
    pub transposed: bool,
    pub warps: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NvidiaMma {
    pub version_major: usize,
    pub version_minor: usize,
    pub warps: Vec<usize>,
    pub instruction: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Swizzle {
    pub vec: usize,
    pub per_phase: usize,
    pub max_phase: usize,
    pub order: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Padded {
    /// `(interval, padding)`: after every `interval` elements come `padding` unused ones.
    pub paddings: Vec<(usize, usize)>,
    /// The map from an offset, before padding, to coordinates.
    pub offset: Bases,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NvmmaShared {
    pub swizzle_bytes: usize,
    pub transposed: bool,
    pub element_bits: usize,
}

impl Encoding {
    /// Whether it places a buffer in LDS, rather than a tensor in registers.
    pub fn is_shared(&self) -> bool {
        use Encoding::*;
        matches!(self, SwizzledShared(_) | RotatingShared(_) | PaddedShared(_) | LinearShared { .. } | NvmmaShared(_))
    }

    pub fn slice(&self, dim: usize) -> Encoding {
        Encoding::Slice { dim, parent: Arc::new(self.clone()) }
    }

    pub fn dot_operand(&self, index: usize, k_width: usize) -> Encoding {
        Encoding::DotOperand { index, parent: Arc::new(self.clone()), k_width }
    }
}
