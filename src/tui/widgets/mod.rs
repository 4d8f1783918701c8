//! Small pieces that several views draw.

mod boxes;
mod cursor;
mod text;

pub use boxes::{dialog, notice, panel, title};
pub use cursor::{Cursor, MOVES};
pub use text::{disarm, fit, flow, wrap};
