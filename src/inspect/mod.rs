//! Plain data about one module, for the views and the commands: its buffers, its layouts and the sections of a loop.

pub mod buffers;
pub mod layouts;
pub mod sections;
