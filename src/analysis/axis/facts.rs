//! What is known of one value, dimension by dimension.

use smallvec::SmallVec;

use crate::ir::Type;
use crate::target::Scalar;

/// Stands for "divisible by anything", which is true of zero.
const UNBOUNDED: u64 = 1 << 40;

/// The facts along one dimension. All three are powers of two, and the runs start at multiples of their length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// The length of the runs of consecutive values. Pointers are consecutive when one element apart.
    pub contiguity: u64,
    /// What divides the first value of each of those runs; in bytes for a pointer.
    pub divisibility: u64,
    /// The length of the runs of equal values.
    pub constancy: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Facts {
    /// One per dimension. A scalar has one too.
    pub axes: SmallVec<[Axis; 2]>,
    /// The integer in every element, if there is one.
    pub constant: Option<i64>,
    /// The step between consecutive values: 1, or the size of what a pointer points to.
    pub(super) unit: u64,
    /// Whether the tensor's own arithmetic can take it below zero, where `/` and `%` break up runs.
    pub(super) dips: bool,
    /// Whether it is a placeholder that is never read, and so weakens nothing that it is merged with.
    pub(super) unread: bool,
}

/// The greatest power of two that divides `value`.
pub(super) fn power_dividing(value: i64) -> u64 {
    1 << value.trailing_zeros().min(UNBOUNDED.ilog2())
}

/// A type's shape, with a scalar as one element.
pub(super) fn sizes(ty: &Type) -> SmallVec<[u64; 2]> {
    let shape = if ty.rank() == 0 { &[1] } else { ty.shape() };
    shape.iter().map(|&size| power_dividing(size as i64)).collect()
}

impl Axis {
    pub(super) const UNKNOWN: Axis = Axis { contiguity: 1, divisibility: 1, constancy: 1 };

    /// An axis without runs of consecutive values.
    pub(super) fn flat(divisibility: u64, constancy: u64) -> Axis {
        Axis { contiguity: 1, divisibility: divisibility.clamp(1, UNBOUNDED), constancy }
    }
}

impl Facts {
    /// Facts for a value of type `ty`, from each dimension's index and size.
    pub(super) fn new(ty: &Type, mut axis: impl FnMut(usize, u64) -> Axis) -> Facts {
        Facts {
            axes: sizes(ty).into_iter().enumerate().map(|(dim, size)| axis(dim, size)).collect(),
            constant: None,
            unit: ty.pointee().map_or(1, Scalar::bytes) as u64,
            dips: false,
            unread: false,
        }
    }

    pub(super) fn unknown(ty: &Type) -> Facts {
        Facts::new(ty, |_, _| Axis::UNKNOWN)
    }

    pub(super) fn uniform(ty: &Type, constant: i64) -> Facts {
        let facts = Facts::new(ty, |_, size| Axis::flat(power_dividing(constant), size));
        Facts { constant: Some(constant), dips: ty.is_tensor() && constant < 0, ..facts }
    }

    /// The facts along `dim`.
    pub fn axis(&self, dim: usize) -> Axis {
        self.axes.get(dim).copied().unwrap_or(Axis::UNKNOWN)
    }

    /// What divides the first value of every run of `run` elements along `dim`.
    pub fn divisibility_of_runs(&self, dim: usize, run: u64) -> u64 {
        let axis = self.axis(dim);
        if run >= axis.contiguity { axis.divisibility } else { axis.divisibility.min(run * self.unit) }
    }

    /// What divides every element.
    pub(super) fn common_divisor(&self) -> u64 {
        (0..self.axes.len()).map(|dim| self.divisibility_of_runs(dim, 1)).max().unwrap_or(1)
    }

    /// The length of the runs along `dim` that are consecutive and start at a multiple of their length.
    pub fn aligned_run(&self, dim: usize) -> u64 {
        let axis = self.axis(dim);
        axis.contiguity.min(axis.divisibility / self.unit).max(1)
    }

    /// The same facts with runs of consecutive values no longer than `limit`.
    pub(super) fn shortened(&self, dim: usize, limit: u64) -> Axis {
        let contiguity = self.axis(dim).contiguity.min(limit);
        Axis { contiguity, divisibility: self.divisibility_of_runs(dim, contiguity), ..self.axis(dim) }
    }

    /// What holds of a value that is either this one or `other`.
    pub(super) fn either(&self, other: &Facts) -> Facts {
        if self.unread || other.unread {
            return if self.unread { other } else { self }.clone();
        }
        let axis = |dim| {
            let limit = self.axis(dim).contiguity.min(other.axis(dim).contiguity);
            let ours = self.shortened(dim, limit);
            let theirs = other.shortened(dim, limit);
            Axis {
                contiguity: limit,
                divisibility: ours.divisibility.min(theirs.divisibility),
                constancy: ours.constancy.min(theirs.constancy),
            }
        };
        Facts {
            axes: (0..self.axes.len()).map(axis).collect(),
            constant: self.constant.filter(|_| self.constant == other.constant),
            unit: self.unit,
            dips: self.dips || other.dips,
            unread: false,
        }
    }
}
