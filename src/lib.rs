//! Steps through Triton's AMD scheduling passes, finds races and emits an HSACO, without a GPU.
//!
//! The command line is the stable interface, so the library offers only its entry point.

mod analysis;
mod cli;
mod codegen;
mod evaluate;
mod export;
mod input;
mod inspect;
mod ir;
mod layout;
mod passes;
mod session;
mod sim;
mod target;
mod text;
mod tui;
mod tune;

pub use cli::main;
