//! What each GPU has. Tables, not branches.

mod arch;
mod lds;
mod matrix;
mod resources;
mod scalar;

pub use arch::Arch;
pub use lds::{BANK_BYTES, Direction, LaneGroups};
pub use matrix::{Format, MatrixInstruction};
pub use resources::Family;
pub use scalar::Scalar;
