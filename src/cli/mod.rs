//! The command line.

mod bridge;
mod capture;
mod check;
mod compile;
mod execution;
mod explain;
mod explore;
mod export;
mod fit;
mod kernel;
mod layout;
mod learn;
mod manual;
mod opt;
mod output;
mod plan;
mod run;
mod sweep;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::error::ContextKind;
use clap::{Parser, Subcommand};

/// Bad input, or a kernel that could not be checked.
const REFUSED: u8 = 2;

const EXAMPLES: &str = "\
Examples:
  wavepong                                    a gallery of the built-in samples
  wavepong matmul.py                          run a script without a GPU, and explore its kernels
  wavepong ~/.triton/cache                    pick one of your own kernels
  wavepong --gemm 256x256x64 --num-warps 8    explore a GEMM of that tile
  wavepong explain sample:declined-tile       why this loop gets no pingpong
  wavepong check sample:two-cluster           find Triton 3.5's race
  wavepong compile gemm.ttir -o out           write out/gemm.hsaco

Exit status: 0 done, 1 `check` found something, 2 bad input or not checked.";

/// Step through Triton's AMD scheduling passes, find races and emit an HSACO, without a GPU.
///
/// With no command, it opens KERNEL in the explorer.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    explore: explore::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Run a Python script without a GPU, and keep each launch with its arguments
    Capture(capture::Args),
    /// Print every decision of every pass
    Explain(explain::Args),
    /// Run single passes on IR, like triton-opt
    Opt(opt::Args),
    /// Compile a kernel to an HSACO
    Compile(compile::Args),
    /// Execute a kernel or an HSACO on the CPU
    Run(run::Args),
    /// Find races, and steps that change the numbers
    Check(check::Args),
    /// Show which warp, lane and register, or which bank, holds each element
    Layout(layout::Args),
    /// Compare many configurations, or search a loop's schedules
    Sweep(sweep::Args),
    /// Print the plan of a kernel's schedule
    Plan(plan::PlanArgs),
    /// Put a plan into a kernel's TTGIR, unless it would race
    Apply(plan::ApplyArgs),
    /// Take a kernel to a GPU: write a launcher, or patch Triton's cache
    Export(export::Args),
    /// Fit the timing model to your own thread traces
    Fit(fit::Args),
    /// Take the guided course
    Learn(learn::Args),
    /// Print the completions for a shell
    Completions(manual::CompletionArgs),
    /// Print the man page
    Man(manual::ManArgs),
    #[command(name = "__llvm", hide = true)]
    LlvmWorker,
    #[command(name = "__python", hide = true)]
    PythonBridge,
}

/// Runs the program on the process's arguments.
pub fn main() -> ExitCode {
    let result = dispatch(parse(opt::with_two_dashes(std::env::args_os()).collect()));
    crate::input::python::remove_scratch();
    result.unwrap_or_else(|error| {
        output::report(&error);
        REFUSED.into()
    })
}

fn parse(arguments: Vec<OsString>) -> Cli {
    Cli::try_parse_from(&arguments).unwrap_or_else(|error| {
        // A misspelt command reads as KERNEL. Without that argument, clap names the command that was meant.
        let commands_alone = Command::augment_subcommands(clap::Command::new("wavepong"));
        let is_a_file = arguments.get(1).is_some_and(|first| Path::new(first).exists());
        match commands_alone.try_get_matches_from(arguments.iter().take(2)) {
            Err(misspelt) if !is_a_file && misspelt.get(ContextKind::SuggestedSubcommand).is_some() => misspelt.exit(),
            _ => error.exit(),
        }
    })
}

fn dispatch(cli: Cli) -> anyhow::Result<ExitCode> {
    match cli.command {
        None => explore::run(cli.explore),
        Some(Command::Capture(args)) => capture::run(args),
        Some(Command::Explain(args)) => explain::run(args),
        Some(Command::Opt(args)) => opt::run(args),
        Some(Command::Compile(args)) => compile::run(args),
        Some(Command::Run(args)) => run::run(args),
        Some(Command::Check(args)) => check::run(args),
        Some(Command::Layout(args)) => layout::run(args),
        Some(Command::Sweep(args)) => sweep::run(args),
        Some(Command::Plan(args)) => plan::print_plan(args),
        Some(Command::Apply(args)) => plan::apply(args),
        Some(Command::Export(args)) => export::run(args),
        Some(Command::Fit(args)) => fit::run(args),
        Some(Command::Learn(args)) => learn::run(args),
        Some(Command::Completions(args)) => manual::completions(args),
        Some(Command::Man(args)) => manual::man(args),
        Some(Command::LlvmWorker) => crate::codegen::worker_main().map(|()| ExitCode::SUCCESS),
        Some(Command::PythonBridge) => bridge::run(),
    }
}
