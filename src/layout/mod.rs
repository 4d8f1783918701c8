//! Linear layouts, each encoding's map, and bank conflicts.
//!
//! Every size is a power of two, so an element's row-major index is a vector of bits, and so are
//! the number of a register, a lane or a warp and an offset into a buffer. A layout is a linear map
//! from the latter to the former: [`Encoding::in_registers`] and [`Encoding::in_lds`] give it.

mod access;
mod banks;
mod distributed;
mod encoding;
pub mod exchange;
mod infer;
mod map;
mod registers;
mod reshape;
mod shape;
mod shared;
#[cfg(test)]
mod tests;
mod tiler;

pub use access::LdsAccess;
pub use banks::Service;
pub use encoding::*;
pub use map::LinearMap;
pub use registers::{Conversion, Owner, RegisterLayout};
pub use shape::{Shape, bases_in_order, inverse_order, row_major_bases};
pub use shared::{SharedLayout, Transfer};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LayoutError {
    #[error("{what} {value} is not a power of two")]
    NotPowerOfTwo { what: &'static str, value: usize },
    #[error("{what} has rank {found}, but the tensor has rank {rank}")]
    Rank { what: &'static str, found: usize, rank: usize },
    #[error("the order {0:?} does not name each dimension once")]
    NotPermutation(Vec<usize>),
    #[error("the layout has more than 2^{bits} {0}", bits = shape::MAX_BITS)]
    TooLarge(&'static str),
    #[error("{0}")]
    Invalid(&'static str),
}

type Result<T> = std::result::Result<T, LayoutError>;
