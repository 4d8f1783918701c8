//! Shapes whose sizes are powers of two, so that an element's coordinates are fields of its index.

use itertools::Itertools;
use smallvec::SmallVec;

use super::{Bases, LayoutError, LinearMap, Result};

/// The most bits in an index. Triton limits a tensor to 2^20 elements.
pub const MAX_BITS: usize = 24;

pub type Coordinates = SmallVec<[usize; 4]>;

/// A tensor's sizes. An *element* is an index into the tensor in row-major order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape(Coordinates);

impl Shape {
    pub fn new(sizes: &[usize]) -> Result<Self> {
        let mut bits = 0;
        for &size in sizes {
            bits += log2("the size", size)?;
            if bits > MAX_BITS {
                return Err(LayoutError::TooLarge("elements"));
            }
        }
        Ok(Self(sizes.into()))
    }

    pub fn sizes(&self) -> &[usize] {
        &self.0
    }

    pub fn rank(&self) -> usize {
        self.0.len()
    }

    pub fn elements(&self) -> usize {
        self.0.iter().product()
    }

    /// The number of bits in an element's index.
    pub fn bits(&self) -> usize {
        self.elements().ilog2() as usize
    }

    /// How far apart two neighbours along `dim` are.
    pub fn stride(&self, dim: usize) -> usize {
        self.0[dim + 1..].iter().product()
    }

    /// The bits of an element's index that hold its coordinate along `dim`.
    pub fn mask(&self, dim: usize) -> usize {
        (self.0[dim] - 1) * self.stride(dim)
    }

    pub fn coordinate(&self, element: usize, dim: usize) -> usize {
        element / self.stride(dim) % self.0[dim]
    }

    pub fn coordinates(&self, element: usize) -> Coordinates {
        (0..self.rank()).map(|dim| self.coordinate(element, dim)).collect()
    }

    /// The coordinates of each basis of a map to this shape's elements.
    pub fn bases(&self, map: &LinearMap) -> Bases {
        map.bases().iter().map(|&basis| self.coordinates(basis).to_vec()).collect()
    }

    /// The opposite of [`Self::bases`]: the map to this shape's elements whose bases have these coordinates.
    pub(super) fn map_of(&self, bases: &Bases) -> LinearMap {
        bases.iter().map(|basis| self.element(basis)).collect()
    }

    /// The element at `coordinates`, each of which wraps around at its size.
    pub fn element(&self, coordinates: &[usize]) -> usize {
        let mut element = 0;
        for (size, coordinate) in self.0.iter().zip(coordinates) {
            element = element * size + coordinate % size;
        }
        element
    }

    /// The map from this shape's elements to those at the same coordinates of `other`, which has
    /// the same rank. Where `other` is smaller the coordinates wrap around, as in a broadcast.
    pub fn onto(&self, other: &Shape) -> LinearMap {
        LinearMap::identity(self.bits()).map(|element| other.element(&self.coordinates(element)))
    }

    /// Which of the tiles that cover this shape holds an element, counting them in row-major order.
    pub fn tile_of(&self, element: usize, tile: &Shape) -> usize {
        let mut index = 0;
        for (dim, (&size, &side)) in self.sizes().iter().zip(tile.sizes()).enumerate() {
            index = index * (size / side) + self.coordinate(element, dim) / side;
        }
        index
    }

    /// The dimensions in the order in which the bits of `map` first step along them. Those that
    /// it never steps along follow, the last one first.
    pub fn order_of(&self, map: &LinearMap) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.rank()).rev().collect();
        order.sort_by_key(|&dim| {
            let first_step = map.bases().iter().position(|basis| basis & self.mask(dim) != 0);
            first_step.unwrap_or(usize::MAX)
        });
        order
    }

    /// The shape whose dimension `i` is this one's `order[i]`, and where each element goes in it.
    pub fn transposed(&self, order: &[usize]) -> Result<(Shape, LinearMap)> {
        check_order(order, self.rank())?;
        let shape = Self(permute(&self.0, order));
        let mut moves = LinearMap::default();
        for bit in 0..self.bits() {
            let coordinates: Coordinates = permute(&self.coordinates(1 << bit), order);
            moves.push(shape.element(&coordinates));
        }
        Ok((shape, moves))
    }
}

/// The bases that count through a shape, the first dimension of `order` fastest.
pub fn bases_in_order(shape: &[usize], order: impl IntoIterator<Item = usize>) -> Bases {
    let mut bases = Bases::new();
    for dim in order {
        for bit in 0..shape[dim].max(1).ilog2() {
            let mut basis = vec![0; shape.len()];
            basis[dim] = 1 << bit;
            bases.push(basis);
        }
    }
    bases
}

pub fn row_major_bases(shape: &[usize]) -> Bases {
    bases_in_order(shape, (0..shape.len()).rev())
}

/// The smallest shape that holds every basis.
pub(super) fn extent<'a>(bases: impl Iterator<Item = &'a Vec<usize>>, rank: usize) -> Result<Shape> {
    let mut sizes = vec![1; rank];
    for (count, basis) in bases.enumerate() {
        check_rank("a basis", basis.len(), rank)?;
        if count == MAX_BITS || basis.iter().any(|coordinate| coordinate >> MAX_BITS != 0) {
            return Err(LayoutError::TooLarge("elements"));
        }
        for (size, coordinate) in sizes.iter_mut().zip(basis) {
            *size = (coordinate + 1).next_power_of_two().max(*size);
        }
    }
    Shape::new(&sizes)
}

/// The order that undoes a transposition by `order`.
pub fn inverse_order(order: &[usize]) -> Vec<usize> {
    (0..order.len()).sorted_by_key(|&dim| order[dim]).collect()
}

pub(super) fn permute<C: FromIterator<usize>>(values: &[usize], order: &[usize]) -> C {
    order.iter().map(|&dim| values[dim]).collect()
}

pub(super) fn log2(what: &'static str, value: usize) -> Result<usize> {
    if value.is_power_of_two() { Ok(value.ilog2() as usize) } else { Err(LayoutError::NotPowerOfTwo { what, value }) }
}

pub(super) fn check_rank(what: &'static str, found: usize, rank: usize) -> Result<()> {
    if found == rank { Ok(()) } else { Err(LayoutError::Rank { what, found, rank }) }
}

pub(super) fn check_order(order: &[usize], rank: usize) -> Result<()> {
    check_rank("the order", order.len(), rank)?;
    if (0..rank).all(|dim| order.contains(&dim)) { Ok(()) } else { Err(LayoutError::NotPermutation(order.to_vec())) }
}
