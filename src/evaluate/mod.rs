//! What a kernel does when it is built, run and timed.

pub mod check;
pub mod launches;
pub mod timeline;
