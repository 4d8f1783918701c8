//! The two child processes that turn LLVM IR into an HSACO: our worker, piped into lld.

mod linker;
mod worker;

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

pub use worker::{Job, worker_main};

use crate::ir::{Error, Result};

/// The processes for one module. Each takes a while to load LLVM, so it pays to start them before the module exists.
pub struct Toolchain {
    worker: Process,
    linker: Process,
}

struct Process {
    name: &'static str,
    child: Child,
}

impl Toolchain {
    pub fn start() -> Result<Toolchain> {
        let program = std::env::current_exe()
            .map_err(|error| Error::new(format!("cannot find wavepong's own program: {error}")))?;
        let mut link = linker::command()?;
        let mut worker = Process::start("LLVM", Command::new(program).arg("__llvm").stdin(Stdio::piped()))?;
        let object = worker.child.stdout.take().map_or(Stdio::null(), Stdio::from);
        Ok(Toolchain { linker: Process::start("the linker", link.stdin(object))?, worker })
    }

    /// Hands the module over. LLVM then runs while the caller goes on.
    pub(super) fn submit(&mut self, job: &Job, bitcode: &[u8]) {
        if let (Some(mut input), Ok(header)) = (self.worker.child.stdin.take(), serde_json::to_string(job)) {
            // A worker that has died says why in `finish`.
            let _ = writeln!(input, "{header}").and_then(|()| input.write_all(bitcode));
        }
    }

    pub(super) fn finish(mut self) -> Result<Vec<u8>> {
        let generated = self.worker.finish();
        let linked = self.linker.finish();
        // A linker that fails early takes the worker with it, through the pipe.
        match generated {
            Err(error) if linked.is_ok() || !error.message.contains("Broken pipe") => Err(error),
            _ => linked,
        }
    }
}

impl Process {
    fn start(name: &'static str, command: &mut Command) -> Result<Process> {
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let child = child.map_err(|error| {
            Error::new(format!("cannot start {name} ({}): {error}", command.get_program().display()))
        })?;
        Ok(Process { name, child })
    }

    /// What it wrote, or why it failed.
    fn finish(&mut self) -> Result<Vec<u8>> {
        let (output, errors) = (drain(self.child.stdout.take()), drain(self.child.stderr.take()));
        let status = self.child.wait().map_err(|error| Error::new(format!("lost {}: {error}", self.name)))?;
        if status.success() {
            return Ok(output);
        }
        let errors = String::from_utf8_lossy(&errors);
        let cause =
            errors.lines().find(|line| !line.trim().is_empty()).map_or_else(|| status.to_string(), str::to_owned);
        Err(Error::new(format!("{} failed: {}", self.name, cause.trim_start_matches("error: "))))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn drain(pipe: Option<impl Read>) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        let _ = pipe.read_to_end(&mut bytes);
    }
    bytes
}
