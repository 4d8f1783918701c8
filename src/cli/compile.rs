//! `wavepong compile`: a kernel to the files of a Triton cache entry.

use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;

use anyhow::Result;

use super::kernel::KernelArgs;
use super::output;
use crate::codegen;
use crate::evaluate::check;

const EXAMPLES: &str = "\
Examples:
  wavepong compile gemm.ttir -o out
  wavepong compile --gemm 256x256x64 --num-warps 8 -o out";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The folder for NAME.ttgir, .llir, .amdgcn, .hsaco and .json
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    kernel: KernelArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    // LLVM and the linker load while the passes run.
    let tools = codegen::Toolchain::start();
    let kernel = args.kernel.kernel()?;
    let trace = kernel.trace();
    output::warnings(trace.decisions().map(|(_, decision)| decision));
    let module = trace.finished()?;
    output::warn_of_prints(module);
    let (artifact, races) = thread::scope(|scope| {
        let races = scope.spawn(|| check::quick_races(&trace));
        let artifact = tools.and_then(|tools| codegen::compile_with(tools, module, &kernel.options));
        (artifact, races.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let artifact = artifact?;
    if let Some(race) = races.first() {
        output::warn(format_args!("{} `wavepong check` lists every finding.", race.message));
    }
    crate::export::write_entry(&args.output, &trace, kernel.spelling, &artifact)?;
    Ok(ExitCode::SUCCESS)
}
