//! Plain data about one module, for the views and the commands: its dots, buffers and layouts.

pub mod buffers;
pub mod layouts;
