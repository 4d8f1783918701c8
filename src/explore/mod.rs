//! What the explorer and the commands show, as plain data.

pub mod buffers;
pub mod check;
pub mod dots;
pub mod export;
pub mod layouts;
pub mod lessons;
pub mod search;
pub mod session;
mod sources;
pub mod sweep;
pub mod timeline;
