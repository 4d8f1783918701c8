//! Linear layouts, each encoding's map, and bank conflicts.

mod encoding;

pub use encoding::*;
