//! What each GPU has. Tables, not branches.

mod arch;
mod scalar;

pub use arch::Arch;
pub use scalar::Scalar;
