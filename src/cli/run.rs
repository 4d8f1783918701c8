//! `wavepong run`: executes a kernel on the CPU, and what `check` shares with it.

use std::io::{IsTerminal, Write, stderr};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};

use super::kernel::KernelArgs;
use crate::explore::check;
use crate::input::launch::{encode_npy, read_launch};
use crate::input::{self, Binary, Input, Kernel, Log};
use crate::passes::Pass;
use crate::sim::interpret;
use crate::sim::launch::{Launch, Monitor, Outcome};
use crate::sim::machine::{self, Program, Shape};

const EXAMPLES: &str = "\
Examples:
  wavepong run gemm.ttir --launch launch.json -o results
  wavepong run out/gemm.hsaco --launch launch.json -o results";

const PROGRESS_EVERY: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The grid and the arguments, as JSON
    #[arg(long, value_name = "FILE")]
    launch: PathBuf,
    /// The folder that gets each buffer as ARG.npy
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    kernel: KernelArgs,
}

#[derive(clap::Args)]
pub struct Limit {
    /// The most steps that one workgroup may take; a step is about one instruction of one warp
    #[arg(long, value_name = "N", default_value_t = Monitor::DEFAULT_MAX_STEPS)]
    max_steps: u64,
}

/// What can be executed.
pub enum Executable {
    Ir(Box<Kernel>),
    Machine(Box<Program>, Shape),
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (executable, launch) = (Executable::open(&args.kernel)?, read_launch(&args.launch)?);
    let outcome = args.limit.watch(|monitor| match &executable {
        Executable::Ir(kernel) => run_ir(kernel, &launch, monitor),
        Executable::Machine(program, shape) => machine::run(program, *shape, &launch, false, monitor)
            .map_err(|error| anyhow!(check::machine_error(&error))),
    })?;
    let files: Vec<_> =
        outcome.buffers.into_iter().map(|(name, buffer)| (format!("{name}.npy"), encode_npy(&buffer))).collect();
    input::write_all(&args.output, &files)?;
    Ok(ExitCode::SUCCESS)
}

fn run_ir(kernel: &Kernel, launch: &Launch, monitor: &Monitor) -> Result<Outcome> {
    let module = match kernel.done {
        done if done >= Pass::CACHED || kernel.options.sanitize => kernel.trace().finished()?.clone(),
        _ => check::runnable(&kernel.module, &kernel.options),
    };
    let run = interpret::run(&module, launch, false, monitor).map_err(|error| match error {
        interpret::Error::Unsupported(error) | interpret::Error::OutOfBounds(error) => {
            anyhow!(error)
        }
        interpret::Error::Stopped(stop) => anyhow!(stop),
    })?;
    match run.failures.first() {
        Some(failure) => {
            bail!(module.error(failure.op, check::of_failure(&module, failure).message))
        }
        None => Ok(run.outcome),
    }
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
        let shape = Shape { warps: artifact.num_warps, lds_bytes: artifact.lds_bytes };
        Ok(Self::Machine(Program::new(artifact.object.into()).into(), shape))
    }
}

impl Limit {
    /// Does the work under this limit. If it takes a while, a terminal shows its progress.
    pub fn watch<T>(&self, work: impl FnOnce(&Monitor) -> T) -> T {
        let monitor = &Monitor::new(self.max_steps);
        if !stderr().is_terminal() {
            return work(monitor);
        }
        std::thread::scope(|scope| {
            let (_working, ended) = channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(PROGRESS_EVERY) == Err(RecvTimeoutError::Timeout) {
                    let ((finished, all), steps) = (monitor.workgroups(), monitor.steps());
                    let _ = write!(stderr(), "\r{finished} of {all} workgroups, {steps} steps\x1b[K");
                }
                let _ = write!(stderr(), "\r\x1b[K");
            });
            work(monitor)
        })
    }
}
