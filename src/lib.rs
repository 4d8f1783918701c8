//! Steps through Triton's AMD scheduling passes, finds races and emits an HSACO, without a GPU.
//!
//! The command line is the stable interface, so the library offers only its entry point.

mod analysis;
mod cli;
mod codegen;
mod explore;
mod input;
mod ir;
mod layout;
mod passes;
mod sim;
mod target;
mod text;
mod tui;

pub use cli::main;
