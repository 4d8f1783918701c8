//! A launch: the grid and the arguments that a kernel is run with.

mod grid;
mod meter;
mod monitor;

pub use grid::{GridRun, Resumable, Status, run_grid};
pub use meter::{Meter, Poll};
pub use monitor::{Monitor, Stop};

use super::hazard::Hazard;

/// The grid, in workgroups, and the arguments in the kernel's order.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub grid: [u32; 3],
    pub arguments: Vec<Argument>,
    /// The workgroups of the grid to run, or `None` for all of them.
    pub workgroups: Option<Vec<[u32; 3]>>,
}

impl Launch {
    /// A launch of the whole grid.
    pub fn new(grid: [u32; 3], arguments: Vec<Argument>) -> Self {
        Self { grid, arguments, workgroups: None }
    }
}

/// One argument, under the name that the launch gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub name: String,
    pub value: ArgumentValue,
}

/// A scalar takes its width from the kernel's parameter.
#[derive(Clone, Debug, PartialEq)]
pub enum ArgumentValue {
    Integer(i64),
    Float(f64),
    Buffer(Buffer),
    /// A tensor descriptor over `buffer`, with its shape and strides in elements.
    Descriptor {
        buffer: Buffer,
        shape: Vec<u64>,
        strides: Vec<u64>,
    },
}

impl ArgumentValue {
    /// The memory that the argument points to.
    pub fn buffer(&self) -> Option<&Buffer> {
        match self {
            Self::Buffer(buffer) | Self::Descriptor { buffer, .. } => Some(buffer),
            Self::Integer(_) | Self::Float(_) => None,
        }
    }
}

/// An array in global memory. Kernels see only its bytes; the rest is kept to write it back as it came.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// NumPy's name for the element type, such as `<f2`.
    pub dtype: String,
    pub shape: Vec<u64>,
    pub column_major: bool,
    pub bytes: Vec<u8>,
}

/// What a finished run leaves.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Every buffer argument with its name, in the kernel's order.
    pub buffers: Vec<(String, Buffer)>,
    /// Empty unless hazards were tracked.
    pub hazards: Vec<Hazard>,
    /// For each loop of an emulated program, how many times any warp passed its header.
    pub loop_trips: Vec<u64>,
}
