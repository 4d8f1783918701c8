//! Our end of an LLVM worker, and the workers that wait to be used again.
//!
//! Loading LLVM takes about as long as compiling a small kernel. So a worker that has answered everything is kept, and
//! the next compilation or disassembly takes it. One that is dropped in the middle of its work is killed.

use std::process::Command;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use super::Listing;
use super::process::Process;
use super::worker::{Form, Request, read_frame, write_frame};
use crate::ir::{Error, Result};
use crate::target::Arch;

/// Workers with different options cannot stand in for each other, so this many more are kept than there are cores.
const SPARE_WORKERS: usize = 3;

/// The most recently used comes last.
static IDLE: Mutex<Vec<Worker>> = Mutex::new(Vec::new());

struct Worker {
    process: Process,
    /// LLVM's options belong to the whole process, and cannot be taken back. `None` until the first compilation.
    options: Option<Vec<String>>,
}

pub struct Llvm {
    /// `None` only while it is dropped.
    worker: Option<Worker>,
    /// Whether a request is unanswered. It stays so for a worker that has died.
    is_busy: bool,
}

impl Llvm {
    pub fn start() -> Result<Llvm> {
        Llvm::take(|_| true)
    }

    /// An idle worker that `suits`, or else a new one.
    fn take(suits: impl Fn(&Worker) -> bool) -> Result<Llvm> {
        let mut idle = idle_workers();
        idle.retain_mut(|worker| worker.process.is_running());
        if let Some(index) = idle.iter().rposition(suits) {
            return Ok(Llvm { worker: Some(idle.remove(index)), is_busy: false });
        }
        drop(idle);
        let program = std::env::current_exe()
            .map_err(|error| Error::new(format!("cannot find wavepong's own program: {error}")))?;
        let mut command = Command::new(program);
        command.arg("__llvm");
        let worker = Worker { process: Process::start("LLVM", command)?, options: None };
        Ok(Llvm { worker: Some(worker), is_busy: false })
    }

    /// Sets the options for [`generate`](Self::generate), as `llc` takes them.
    pub fn configure(&mut self, options: Vec<String>) -> Result<()> {
        let suits = |worker: &Worker| worker.options.as_ref().is_none_or(|set| *set == options);
        if !suits(self.worker()) {
            *self = Llvm::take(suits)?;
        }
        if self.worker().options.is_none() {
            self.send(&Request::SetOptions(options.clone()), &[]);
            self.worker().options = Some(options);
        }
        Ok(())
    }

    /// Hands a module over. LLVM then runs while the caller goes on, and the [`reply`](Self::reply) is the code.
    pub fn generate(&mut self, arch: Arch, form: Form, bitcode: &[u8]) {
        self.ask(&Request::Generate { arch, form }, bitcode);
    }

    /// Gives a relocatable object.
    pub fn assemble(&mut self, arch: Arch, assembly: &str) -> Result<Vec<u8>> {
        self.ask(&Request::Assemble { arch }, assembly.as_bytes());
        self.reply()
    }

    pub fn disassemble(&mut self, processor: &str, features: &str, code: &[u8]) -> Result<Listing> {
        self.ask(&Request::Disassemble { processor: processor.to_owned(), features: features.to_owned() }, code);
        rmp_serde::from_slice(&self.reply()?).map_err(|error| Error::new(format!("LLVM's reply is damaged: {error}")))
    }

    pub fn reply(&mut self) -> Result<Vec<u8>> {
        let process = &mut self.worker().process;
        let Ok(reply) = read_frame(&mut process.output) else {
            process.finish()?;
            return Err(Error::new("LLVM ended without a reply"));
        };
        self.is_busy = false;
        Ok(reply)
    }

    fn ask(&mut self, request: &Request, bytes: &[u8]) {
        self.is_busy = true;
        self.send(request, bytes);
    }

    /// A worker that has died says why when its reply is read.
    fn send(&mut self, request: &Request, bytes: &[u8]) {
        let request = rmp_serde::to_vec(request).expect("a request is plain data");
        if let Some(input) = &mut self.worker().process.input {
            let _ = write_frame(input, &request).and_then(|()| write_frame(input, bytes));
        }
    }

    fn worker(&mut self) -> &mut Worker {
        self.worker.as_mut().expect("it has its worker until it is dropped")
    }
}

impl Drop for Llvm {
    fn drop(&mut self) {
        if self.is_busy {
            return;
        }
        reap_at_exit();
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut idle = idle_workers();
        idle.extend(self.worker.take());
        if idle.len() > cores + SPARE_WORKERS {
            idle.remove(0);
        }
    }
}

fn idle_workers() -> MutexGuard<'static, Vec<Worker>> {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Idle workers would die with us anyway. Waiting for them leaves no zombie in a container that has no init process,
/// and counts their CPU time as ours.
fn reap_at_exit() {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    extern "C" fn reap() {
        idle_workers().clear();
    }
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        atexit(reap);
    });
}
