//! Layouts as plain data: what there is to show of a value, and the pictures of it.

mod banks;
mod buffer;
mod copy;
mod picture;
mod scratch;
mod subject;
mod tensor;

pub use picture::{Cell, Kind, Picture, Shade};
pub use subject::{Subject, counterpart, is_changed, stops};
pub use tensor::By;
