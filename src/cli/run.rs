//! `wavepong run`: executes a kernel on the CPU.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail};

use super::execution::{Executable, Limit};
use super::kernel::KernelArgs;
use super::output;
use crate::evaluate::check;
use crate::input::launch::{encode_npy, read_launch};
use crate::input::{self, Kernel};
use crate::passes::Pass;
use crate::sim::launch::{Launch, Monitor, Outcome};
use crate::sim::{interpret, machine};

const EXAMPLES: &str = "\
Examples:
  wavepong run gemm.ttir --launch launch.json -o results
  wavepong run out/gemm.hsaco --launch launch.json -o results";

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

pub fn run(args: Args) -> Result<ExitCode> {
    let (executable, launch) = (Executable::open(&args.kernel)?, read_launch(&args.launch)?);
    let outcome = args.limit.watch(|monitor| match &executable {
        Executable::Ir(kernel) => run_ir(kernel, &launch, monitor),
        Executable::Machine(program) => {
            machine::run(program, &launch, false, monitor).map_err(|error| anyhow!(check::machine_error(&error)))
        }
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
    output::warn_of_prints(&module);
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
