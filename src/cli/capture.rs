//! `wavepong capture`: runs a Python script, and keeps each of its launches.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::input::python::Python;
use crate::input::{Script, ScriptOutput, parse_arch};
use crate::target::Arch;

const EXAMPLES: &str = "\
Examples:
  wavepong capture matmul.py -o captured
  wavepong capture bench.py --arch gfx950 --python .venv/bin/python -o captured -- --size 8192
  wavepong capture matmul.py --plan best.plan.json -o planned
  wavepong check captured --all

Exit status: 0 the script ran to its end, 2 it did not. What was captured stays.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A Python script that launches Triton or Gluon kernels
    script: PathBuf,
    /// The folder that gets a folder for each distinct launch
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The GPU to emulate [default: gfx942; on a machine with a GPU, launches run there and are only recorded]
    #[arg(long, value_parser = parse_arch)]
    arch: Option<Arch>,
    /// Have Triton compile each kernel with this plan. Where it does not fit or would race, Triton's schedule is used
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Have Triton compile each kernel with its races mended
    #[arg(long)]
    mend: bool,
    /// The most steps that one workgroup may take [default: 25000000]
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    #[command(flatten)]
    script_args: ScriptArgs,
}

/// How a script is run.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Python")]
pub struct ScriptArgs {
    /// The Python that has Triton, to run a script in and to build with [default: $WAVEPONG_PYTHON, else python3]
    #[arg(long, value_name = "PROGRAM")]
    pub python: Option<PathBuf>,
    /// A script's own arguments
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<OsString>,
    #[arg(skip)]
    pub output: ScriptOutput,
}

impl ScriptArgs {
    /// For a second KERNEL, which gets the first one's arguments if it is a script too.
    pub fn for_another(&self, path: &Path) -> ScriptArgs {
        let arguments = if Script::is_at(path) { self.arguments.clone() } else { Vec::new() };
        ScriptArgs { arguments, ..self.clone() }
    }

    pub fn script(&self, path: PathBuf, arch: Option<Arch>) -> Script {
        let python = Python::new(self.python.as_deref());
        Script { path, python, arguments: self.arguments.clone(), arch, max_steps: None, plan: None, mend: false }
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let folder = &args.output;
    let script = Script {
        max_steps: args.max_steps,
        plan: args.plan,
        mend: args.mend,
        ..args.script_args.script(args.script, args.arch)
    };
    script.path.metadata().with_context(|| format!("cannot read {}", script.path.display()))?;
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    script.capture(folder)?;
    Ok(ExitCode::SUCCESS)
}
