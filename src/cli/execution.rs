//! What the commands that execute a kernel share: what they take, and how long they go on.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use anyhow::Result;

use super::kernel::KernelArgs;
use super::output::show_progress;
use crate::input::{Binary, Input, Kernel, Log};
use crate::sim::launch::Monitor;
use crate::sim::machine::Program;

const PROGRESS_EVERY: Duration = Duration::from_millis(500);

pub enum Executable {
    Ir(Box<Kernel>),
    Machine(Box<Program>),
}

impl Executable {
    pub fn open(args: &KernelArgs) -> Result<Self> {
        match args.open()? {
            Input::Binary(binary) => Self::load(&binary),
            input => Ok(Self::Ir(KernelArgs::only_kernel(input, Log::last_ttgir)?.into())),
        }
    }

    fn load(binary: &Binary) -> Result<Self> {
        let artifact = binary.artifact()?;
        Ok(Self::Machine(Program::new(&artifact).into()))
    }
}

#[derive(clap::Args)]
pub struct Limit {
    /// The most steps that one workgroup may take; a step is about one instruction of one warp
    #[arg(long, value_name = "N", default_value_t = Monitor::DEFAULT_MAX_STEPS)]
    max_steps: u64,
}

impl Limit {
    /// Does the work under this limit. If it takes a while, a terminal shows its progress.
    pub fn watch<T>(&self, work: impl FnOnce(&Monitor) -> T) -> T {
        let monitor = &Monitor::new(self.max_steps);
        std::thread::scope(|scope| {
            let (_working, ended) = channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(PROGRESS_EVERY) == Err(RecvTimeoutError::Timeout) {
                    let ((finished, all), steps) = (monitor.workgroups(), monitor.steps());
                    show_progress(&format!("{finished} of {all} workgroups, {steps} steps"));
                }
                show_progress("");
            });
            work(monitor)
        })
    }
}
