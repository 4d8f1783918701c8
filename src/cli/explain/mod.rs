//! `wavepong explain`: every decision of every pass, as text or as JSON.

mod machine;
mod passes;

use std::fmt::{self, Display};
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use super::kernel::KernelArgs;
use super::output;
use crate::input::Log;
use machine::Machine;
use passes::{Options, Step};

const EXAMPLES: &str = "\
Examples:
  wavepong explain sample:declined-tile
  wavepong explain gemm.ttir --num-warps 8 --rules 3.9 --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    kernel: KernelArgs,
}

#[derive(Serialize)]
struct Explanation {
    kernel: String,
    options: Options,
    steps: Vec<Step>,
    /// Why the steps end early.
    error: Option<String>,
    #[serde(flatten)]
    machine: Machine,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let kernel = KernelArgs::only_kernel(args.kernel.open()?, Log::last_ttir)?;
    let trace = kernel.trace();
    let explanation = Explanation {
        kernel: kernel.name,
        options: Options::of(&trace.options),
        steps: trace.steps[1..].iter().map(Step::of).collect(),
        error: trace.finished().err().map(|error| error.to_string()),
        machine: Machine::of(&trace),
    };
    if args.json {
        output::emit_json(&explanation)?;
    } else {
        output::emit(explanation)?;
    }
    trace.finished()?;
    Ok(ExitCode::SUCCESS)
}

impl Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}  {}", self.kernel, self.options)?;
        self.steps.iter().try_for_each(|step| step.fmt(f))?;
        self.machine.fmt(f)
    }
}
