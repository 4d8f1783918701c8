//! `wavepong compile`: a kernel to the files of a Triton cache entry.

use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;

use anyhow::Result;

use super::execution::RunArgs;
use super::kernel::KernelArgs;
use super::output;
use crate::codegen::Toolchain;
use crate::evaluate::{Build, Workload};
use crate::export::{self, Outgoing, Races};
use crate::passes::{Decision, Pass};

const EXAMPLES: &str = "\
Examples:
  wavepong compile gemm.ttir -o out
  wavepong compile --gemm 256x256x64 --num-warps 8 -o out
  wavepong compile sample:two-cluster --allow-races -o as-triton";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The folder for NAME.ttgir, .llir, .amdgcn, .hsaco and .json
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Write the schedule as it is, and do not mend its races
    #[arg(long)]
    allow_races: bool,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    kernel: KernelArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    // LLVM and the linker load while the passes run.
    let tools = Toolchain::start();
    let kernel = args.kernel.kernel()?;
    let workload = Workload::of_kernel(&kernel, args.run.request(&kernel)?)?;
    let build = Build::of_kernel(&kernel, &workload);
    let trace = build.trace()?;
    // What becomes of a schedule's own race is told below, once.
    let is_of_its_race = |pass, decision: &Decision| pass == Pass::Pingpong && decision.triton_would.is_none();
    output::warnings(trace.decisions().filter(|&(pass, it)| !is_of_its_race(pass, it)).map(|(_, decision)| decision));
    output::warn_of_prints(trace.finished()?);

    // Most schedules need no mend, so LLVM does not wait to hear that.
    let outgoing = thread::scope(|scope| {
        scope.spawn(|| build.code_with(tools.ok()).is_ok());
        Outgoing::of(&build, Races::allowed_if(args.allow_races))
    })?;
    export::write_entry(&args.output, outgoing.build.trace()?, kernel.spelling, &outgoing.build.code()?.artifact)?;
    output::tell_of(&outgoing);
    Ok(ExitCode::SUCCESS)
}
