//! The foreign code that may crash, in child processes: LLVM inside our own worker, and lld.

mod disassembler;
mod linker;
mod llvm;
mod padding;
mod process;
mod worker;

pub use disassembler::Listing;
pub use linker::Linker;
pub use llvm::Llvm;
pub use padding::pad;
pub use process::{Process, spawn_tied};
pub use worker::{Form, worker_main};

use crate::ir::Result;

/// The processes for one module. Each takes a while to load LLVM, so it pays to start them before the module exists.
pub struct Toolchain {
    pub(super) llvm: Llvm,
    pub(super) linker: Linker,
}

impl Toolchain {
    pub fn start() -> Result<Toolchain> {
        Ok(Toolchain { linker: Linker::start()?, llvm: Llvm::start()? })
    }
}
