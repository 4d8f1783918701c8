//! Facts about a module, kept beside it.

pub mod axis;
pub mod clusters;
pub mod dependencies;
pub mod dots;
pub mod global;
pub mod lds;
pub mod registers;
pub mod sources;
