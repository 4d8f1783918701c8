//! `wavepong fit`: fits the timing model's memory to a user's thread traces.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::execution::RunArgs;
use super::output;
use crate::evaluate::timeline::Timeline;
use crate::export::write_whole;
use crate::input::{self, Input, Log, Settings, thread_trace};
use crate::sim::timing::fit::{FITTED, MeasuredLoop, fit};
use crate::text::counted;

const EXAMPLES: &str = "\
Examples:
  wavepong fit traces/* -o mi300x.toml
  wavepong sweep --gemm 256x256x64 --timings mi300x.toml";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Folders that `rocprofv3 --att` wrote, all on one kind of GPU
    #[arg(value_name = "DIR", required = true)]
    traces: Vec<PathBuf>,
    /// The file to write, which --timings then takes
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The GPU, for traces that come without their code objects
    #[arg(long)]
    arch: Option<crate::target::Arch>,
    /// The warps of a workgroup, where a trace does not tell them
    #[arg(long, value_name = "N")]
    num_warps: Option<usize>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let flags = Settings { arch: args.arch, num_warps: args.num_warps, ..Settings::default() };
    let mut traced = Vec::new();
    for path in &args.traces {
        let folders = thread_trace::dispatch_folders(path);
        ensure!(!folders.is_empty(), "{} is no thread trace", path.display());
        for folder in folders {
            // A run also traces the kernels around the one that is meant, such as PyTorch's own.
            match input::open(&folder, &flags).and_then(timeline_of) {
                Ok((timeline, cycles)) => traced.push((folder, timeline, cycles)),
                Err(error) => output::warn(format_args!("{} is left out: {error:#}", folder.display())),
            }
        }
    }
    let start = traced.first().context("there is no loop to fit to")?.1.parameters.clone();
    if let Some((folder, other, _)) = traced.iter().find(|(_, timeline, _)| timeline.parameters.gpu != start.gpu) {
        bail!("{} is from {}, and the first trace from {}", folder.display(), other.parameters.gpu, start.gpu);
    }
    let mut loops = Vec::new();
    for (_, timeline, cycles) in &traced {
        loops.push(MeasuredLoop { work: &timeline.work, problem: timeline.problem, cycles: *cycles });
    }
    let mut fitted = fit(&loops, &start)?;

    let mut table = "measured  built-in  fitted\n".to_owned();
    for ((folder, timeline, cycles), measured) in traced.iter().zip(&loops) {
        let predictions = [timeline.prediction.cycles_per_iteration, measured.work.cycles(&measured.problem, &fitted)?];
        let [before, after] = predictions.map(|predicted| 100.0 * (predicted / cycles - 1.0));
        writeln!(table, "{cycles:8.0}{before:+9.0}%{after:+7.0}%  {}", folder.display())?;
    }
    let mut file =
        format!("# Fitted by wavepong to {}.\ngpu = \"{}\"\n\n[memory]\n", counted(loops.len(), "loop"), start.gpu);
    for (name, field) in FITTED {
        writeln!(file, "{name} = {}", field(&mut fitted.memory))?;
    }
    write_whole(&args.output, file)?;
    output::emit(table)?;
    Ok(ExitCode::SUCCESS)
}

/// The prediction for a trace's main loop, and the measured cycles of a trip.
fn timeline_of(trace: Input) -> Result<(Arc<Timeline>, f64)> {
    let evaluation = RunArgs::default().evaluate(trace, Log::last_ttgir)?;
    let build = evaluation.builds()[0];
    ensure!(!build.timed_loop()?.matrix.is_empty(), "its loop has no matrix instruction");
    Ok((build.timeline()?.clone(), build.measured()?.cycles_per_iteration))
}
