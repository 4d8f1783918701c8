//! Builds a register layout by handing out a tensor's dimensions, bit by bit.
//!
//! For example, on a 4×8 tensor, whose rows are 8 elements apart:
//!
//! ```text
//! call                     tile     adds
//! spread(Register, 1, 2)   1×2      the register basis 1
//! spread(Lane, 1, 4)       1×8      the lane bases 2 and 4
//! spread(Lane, 0, 2)       2×8      the lane basis 8
//! spread(Warp, 1, 2)       2×8      the warp basis 0: the row is used up, so the second warp repeats the first
//! finish(&[1, 0])          4×8      the register basis 16
//! ```

use super::shape::{MAX_BITS, check_rank, log2};
use super::{LayoutError, LinearMap, RegisterLayout, Result, Shape};

#[derive(Clone, Copy)]
pub(super) enum Unit {
    Register,
    Lane,
    Warp,
}

/// A tile that grows from one element. Whatever grows past the tensor's edge repeats data.
pub(super) struct Tiler {
    shape: Shape,
    maps: [LinearMap; 3],
    /// The tile's size along each dimension, capped at the tensor's.
    tile: Vec<usize>,
}

impl Tiler {
    pub fn new(shape: &Shape) -> Self {
        Self { shape: shape.clone(), maps: Default::default(), tile: vec![1; shape.rank()] }
    }

    /// Lays `count` copies of the tile side by side along `dim`, one to each `unit`.
    pub fn spread(&mut self, unit: Unit, dim: usize, count: usize) -> Result<&mut Self> {
        for _ in 0..log2("the count", count)? {
            if self.tile[dim] < self.shape.sizes()[dim] {
                self.push(unit, self.tile[dim] * self.shape.stride(dim))?;
                self.tile[dim] *= 2;
            } else {
                self.push(unit, 0)?;
            }
        }
        Ok(self)
    }

    /// Gives the same tile to `count` of `unit`.
    pub fn repeat(&mut self, unit: Unit, count: usize) -> Result<&mut Self> {
        for _ in 0..log2("the count", count)? {
            self.push(unit, 0)?;
        }
        Ok(self)
    }

    /// Spreads along each dimension in `order`, but repeats along `shared`.
    pub fn grid(&mut self, unit: Unit, counts: &[usize], order: &[usize], shared: Option<usize>) -> Result<&mut Self> {
        check_rank("the layout", counts.len(), self.shape.rank())?;
        for &dim in order {
            if Some(dim) == shared {
                self.repeat(unit, counts[dim])?;
            } else {
                self.spread(unit, dim, counts[dim])?;
            }
        }
        Ok(self)
    }

    /// Covers the rest of `dim` with further registers.
    pub fn fill(&mut self, dim: usize) -> Result<&mut Self> {
        self.spread(Unit::Register, dim, self.shape.sizes()[dim] / self.tile[dim])
    }

    /// Covers what is left of the tensor with registers, in `order`.
    pub fn finish(&mut self, order: &[usize]) -> Result<RegisterLayout> {
        for &dim in order {
            self.fill(dim)?;
        }
        let [register, lane, warp] = std::mem::take(&mut self.maps);
        Ok(RegisterLayout { shape: self.shape.clone(), register, lane, warp })
    }

    fn push(&mut self, unit: Unit, basis: usize) -> Result<()> {
        if self.maps.iter().map(LinearMap::bits).sum::<usize>() == MAX_BITS {
            return Err(LayoutError::TooLarge("registers in all"));
        }
        self.maps[unit as usize].push(basis);
        Ok(())
    }
}
