//! A launch: the grid and the arguments that a kernel is run with.

mod addresses;
mod grid;
mod meter;
mod monitor;

use std::sync::Arc;

pub use grid::{GridRun, Resumable, Status, run_grid};
pub use meter::{Meter, Poll};
pub use monitor::{Monitor, Stop};

use super::hazard::Hazard;
use super::memory::Memory;
use crate::target::Scalar;

/// The grid, in workgroups, and the arguments in the kernel's order.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub grid: [u32; 3],
    pub arguments: Vec<Argument>,
    /// Where each argument lies, if the launch says so. Otherwise it is empty.
    pub fields: Vec<Field>,
    pub storages: Vec<Storage>,
    /// The workgroups of the grid to run, or `None` for all of them.
    pub workgroups: Option<Vec<[u32; 3]>>,
    /// Whether `workgroups` only stand in for a grid that takes too long to check. A GPU runs all of it.
    pub is_sample: bool,
    /// Whether a user's program made this very launch, so that its size is the one that matters.
    pub is_captured: bool,
}

impl Launch {
    /// A launch of the whole grid.
    pub fn new(grid: [u32; 3], arguments: Vec<Argument>) -> Self {
        Self {
            grid,
            arguments,
            fields: Vec::new(),
            storages: Vec::new(),
            workgroups: None,
            is_sample: false,
            is_captured: false,
        }
    }

    /// The workgroups that stand in for the grid, if any do.
    pub fn sample(&self) -> Option<&[[u32; 3]]> {
        self.workgroups.as_deref().filter(|_| self.is_sample)
    }

    /// How many workgroups the grid has.
    pub fn grid_size(&self) -> u64 {
        self.grid.iter().fold(1, |size: u64, &extent| size.saturating_mul(extent.into()))
    }

    /// The id of a workgroup, counted along x first.
    pub fn workgroup_at(&self, index: u64) -> [u32; 3] {
        let [x, y, _] = self.grid.map(u64::from);
        [index % x, index / x % y, index / (x * y)].map(|id| id as u32)
    }

    /// Memory has a position for each argument, and after those one for each storage.
    pub fn storage_position(&self, storage: usize) -> usize {
        self.arguments.len() + storage
    }

    /// The name and the buffer at each position. An argument that is a number or an address has no buffer.
    pub fn positions(&self) -> impl Iterator<Item = (&str, Option<&Buffer>)> {
        let arguments = self.arguments.iter().map(|argument| (&*argument.name, argument.value.buffer()));
        arguments.chain(self.storages.iter().map(|storage| (&*storage.name, Some(&storage.buffer))))
    }

    pub fn buffer_at(&self, position: usize) -> Option<&Buffer> {
        match self.arguments.get(position) {
            Some(argument) => argument.value.buffer(),
            None => Some(&self.storages.get(position - self.arguments.len())?.buffer),
        }
    }

    /// Where an argument that is no number points.
    pub fn address_of(&self, argument: usize) -> u64 {
        match self.arguments[argument].value {
            ArgumentValue::Address { storage, offset } => Memory::address(self.storage_position(storage)) + offset,
            _ => Memory::address(argument),
        }
    }
}

/// Memory that belongs to no one argument: several point into it, or another storage holds its address.
#[derive(Clone, Debug, PartialEq)]
pub struct Storage {
    pub name: String,
    /// What its contents are compared as.
    pub element: Scalar,
    pub buffer: Buffer,
    /// Whether some of its 64-bit words point into storages. They hold the addresses of [`Memory`].
    pub holds_addresses: bool,
    /// Where it lay in the user's program, if the kernel may find it by that.
    pub address: Option<u64>,
}

/// A place among the bytes that a code object takes as its arguments, such as a field of a struct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub at: u32,
    /// 1, 2, 4 or 8.
    pub bytes: Option<u32>,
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
    /// Points `offset` bytes into one of the launch's storages. The kernel may take it as a pointer or as an `i64`.
    Address {
        storage: usize,
        offset: u64,
    },
    /// A tensor descriptor over `buffer`, with its shape and strides in elements.
    Descriptor {
        buffer: Buffer,
        shape: Vec<u64>,
        strides: Vec<u64>,
    },
}

impl ArgumentValue {
    /// The memory that is the argument's own.
    pub fn buffer(&self) -> Option<&Buffer> {
        match self {
            Self::Buffer(buffer) | Self::Descriptor { buffer, .. } => Some(buffer),
            Self::Integer(_) | Self::Float(_) | Self::Address { .. } => None,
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
    /// Shared, since a launch of real size has gigabytes that no run changes.
    pub bytes: Arc<Vec<u8>>,
}

/// What a finished run leaves.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Every buffer argument with its name, in the kernel's order, and then every storage.
    pub buffers: Vec<(String, Buffer)>,
    /// Empty unless hazards were tracked.
    pub hazards: Vec<Hazard>,
    /// For each loop of an emulated program, how many times any warp passed its header.
    pub loop_trips: Vec<u64>,
}
