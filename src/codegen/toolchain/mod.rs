//! The foreign code that may crash, in child processes: LLVM inside our own worker, and lld.

mod disassembler;
mod linker;
mod process;
mod worker;

use std::process::Command;

pub use disassembler::Listing;
pub use linker::Linker;
use process::Process;
pub use worker::worker_main;
use worker::{Request, read_frame, write_frame};

use crate::ir::{Error, Result};
use crate::target::Arch;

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

/// Our end of a worker.
pub struct Llvm(Process);

impl Llvm {
    pub fn start() -> Result<Llvm> {
        let program = std::env::current_exe()
            .map_err(|error| Error::new(format!("cannot find wavepong's own program: {error}")))?;
        Process::start("LLVM", Command::new(program).arg("__llvm")).map(Llvm)
    }

    /// Hands a module over, once, as `options` are the whole process's. LLVM then runs while the caller goes on, and
    /// the [`reply`](Self::reply) is a relocatable object.
    pub fn generate(&mut self, arch: Arch, options: Vec<String>, bitcode: &[u8]) {
        self.send(&Request::Generate { arch, options }, bitcode);
    }

    pub fn disassemble(&mut self, processor: &str, features: &str, code: &[u8]) -> Result<Listing> {
        self.send(&Request::Disassemble { processor: processor.to_owned(), features: features.to_owned() }, code);
        rmp_serde::from_slice(&self.reply()?).map_err(|error| Error::new(format!("LLVM's reply is damaged: {error}")))
    }

    pub fn reply(&mut self) -> Result<Vec<u8>> {
        read_frame(&mut self.0.output).or_else(|_| self.0.finish().and(Err(Error::new("LLVM ended without a reply"))))
    }

    /// A worker that has died says why when its reply is read.
    fn send(&mut self, request: &Request, bytes: &[u8]) {
        if let (Some(input), Ok(request)) = (&mut self.0.input, rmp_serde::to_vec(request)) {
            let _ = write_frame(input, &request).and_then(|()| write_frame(input, bytes));
        }
    }
}
