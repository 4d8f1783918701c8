//! `wavepong run`: executes a kernel on the CPU.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};

use super::execution::{RunArgs, with_progress};
use super::kernel::KernelArgs;
use super::output;
use crate::evaluate::{Request, check};
use crate::export::write_all;
use crate::input::launch::encode_npy;
use crate::input::{Input, Kernel, Log};
use crate::passes::Pass;
use crate::sim::launch::{Launch, Monitor, Outcome};
use crate::sim::machine::Program;
use crate::sim::{interpret, machine};

const EXAMPLES: &str = "\
Examples:
  wavepong run gemm.ttir --launch launch.json -o results
  wavepong run out/gemm.hsaco --launch launch.json -o results";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The folder that gets each buffer as ARG.npy
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    kernel: KernelArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let outcome = match args.kernel.open()? {
        Input::Binary(binary) => {
            let program = Program::new(&binary.artifact()?);
            execute(args.run.request_for_binary(&binary)?, |launch, monitor| {
                machine::run(&program, launch, false, monitor).map_err(|error| anyhow!(check::machine_error(&error)))
            })?
        }
        input => {
            let kernel = KernelArgs::only_kernel(input, Log::last_ttgir)?;
            execute(args.run.request(&kernel)?, |launch, monitor| run_ir(&kernel, launch, monitor))?
        }
    };
    let files: Vec<_> =
        outcome.buffers.into_iter().map(|(name, buffer)| (format!("{name}.npy"), encode_npy(&buffer))).collect();
    write_all(&args.output, &files)?;
    Ok(ExitCode::SUCCESS)
}

fn execute(request: Request, run: impl FnOnce(&Launch, &Monitor) -> Result<Outcome>) -> Result<Outcome> {
    let monitor = request.monitor();
    let mut launch = request.launch.context("give the grid and the arguments with --launch")?;
    if launch.is_sample {
        Arc::make_mut(&mut launch).workgroups = None;
    }
    let mut outcome = with_progress(&monitor, || run(&launch, &monitor))?;
    launch.restore_addresses(&mut outcome.buffers);
    Ok(outcome)
}

fn run_ir(kernel: &Kernel, launch: &Launch, monitor: &Monitor) -> Result<Outcome> {
    let module = match kernel.done {
        done if done >= Pass::CACHED || kernel.options.sanitize || kernel.is_gluon() || kernel.plan.is_some() => {
            kernel.trace().finished()?.clone()
        }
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
