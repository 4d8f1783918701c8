//! `wavepong explain`: every decision of every pass, as text or as JSON.

mod machine;
mod passes;

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde::{Serialize, Serializer};

use super::kernel::KernelArgs;
use super::output;
use crate::input::{self, Input, Log};
use crate::ir;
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
    /// Also write the predicted timeline, as a Chrome trace for Perfetto
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    kernel: KernelArgs,
}

#[derive(Serialize)]
struct Explanation {
    kernel: String,
    /// Machine code has none.
    options: Option<Options>,
    steps: Vec<Step>,
    /// Why the steps end early.
    #[serde(serialize_with = "as_text")]
    error: Option<ir::Error>,
    #[serde(flatten)]
    machine: Machine,
}

fn as_text<S: Serializer>(error: &Option<ir::Error>, serializer: S) -> Result<S::Ok, S::Error> {
    error.as_ref().map(ir::Error::to_string).serialize(serializer)
}

pub fn run(args: Args) -> Result<ExitCode> {
    let explanation = explain(args.kernel.open()?)?;
    if args.json {
        output::emit_json(&explanation)?;
    } else {
        output::emit(&explanation)?;
    }
    if let Some(error) = explanation.error {
        return Err(error.into());
    }
    if let Some(path) = args.trace {
        input::write_whole(&path, explanation.machine.timeline()?.chrome_trace())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn explain(input: Input) -> Result<Explanation> {
    if let Input::Binary(binary) = input {
        let artifact = binary.artifact()?;
        let machine = Machine::of_code(&artifact);
        return Ok(Explanation { kernel: artifact.name, options: None, steps: Vec::new(), error: None, machine });
    }
    let kernel = KernelArgs::only_kernel(input, Log::last_ttir)?;
    let trace = kernel.trace();
    Ok(Explanation {
        kernel: kernel.name,
        options: Some(Options::of(&trace.options)),
        steps: trace.steps[1..].iter().map(Step::of).collect(),
        error: trace.finished().err(),
        machine: Machine::of(&trace),
    })
}

impl Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.options {
            Some(options) => writeln!(f, "{}  {options}", self.kernel)?,
            None => writeln!(f, "{}", self.kernel)?,
        }
        self.steps.iter().try_for_each(|step| step.fmt(f))?;
        self.machine.fmt(f)
    }
}
