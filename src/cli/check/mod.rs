//! `wavepong check`: looks for races and wrong numbers in each build, and prints the verdicts.

mod all;
mod json;

use std::fmt::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::execution::{RunArgs, with_progress};
use super::kernel::KernelArgs;
use super::output;
use crate::evaluate::check::{Report, Verdict};
use crate::evaluate::{Builder, Evaluation};
use crate::input::{Input, Log};
use crate::text::counted;

const EXAMPLES: &str = "\
Examples:
  wavepong check sample:two-cluster
  wavepong check ~/.triton/cache/KEY
  wavepong check ~/.triton/cache --all --build triton
  wavepong check gemm.hsaco --launch launch.json --json

Exit status: 0 nothing found, 1 something found, 2 not checked.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Check every kernel that KERNEL holds, on all cores, and exit with the worst status
    #[arg(long)]
    all: bool,
    /// Check only this build [default: both, where Triton's files are at hand]
    #[arg(long, value_enum)]
    build: Option<Builder>,
    /// Print the verdicts and the findings as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    kernel: KernelArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let input = args.kernel.open()?;
    if args.all {
        return all::run(&args, input).map(exit_code);
    }
    let evaluation = evaluate(&args, input)?;
    let verdict = with_progress(&evaluation.workload.monitor, || evaluation.verdict());
    if args.json {
        output::emit_json(&json::Document::of(&evaluation))?;
    } else {
        output::emit(text(&evaluation))?;
    }
    Ok(exit_code(verdict))
}

fn evaluate(args: &Args, input: Input) -> Result<Evaluation> {
    let mut evaluation = args.run.evaluate(input, Log::last_ttgir)?;
    match args.build {
        Some(Builder::Triton) => {
            evaluation.triton.as_ref().context("there is no HSACO that Triton built with these options beside it")?;
            evaluation.ours = None;
        }
        Some(Builder::Wavepong) => {
            evaluation.ours.as_ref().context("wavepong cannot build an HSACO without its IR")?;
            evaluation.triton = None;
        }
        Some(Builder::Other) | None => {}
    }
    Ok(evaluation)
}

fn exit_code(verdict: Verdict) -> ExitCode {
    ExitCode::from(match verdict {
        Verdict::None => 0,
        Verdict::Found => 1,
        Verdict::NotChecked => 2,
    })
}

fn text(evaluation: &Evaluation) -> String {
    let mut text = String::new();
    for build in evaluation.builds() {
        text += &report_text(build.report(), evaluation);
    }
    if let Some(ours) = &evaluation.ours
        && !ours.report().findings.is_empty()
        && ours.has_machine_code()
        && ours.trace().is_ok()
        && let Some(offer) = output::mend_on_offer(ours)
    {
        let _ = writeln!(text, "  {offer}");
    }
    for safer in evaluation.where_triton_is_less_safe() {
        let _ = writeln!(text, "in Triton's build, which is not at hand: {safer}");
    }
    if let Some(launch) = &evaluation.workload.request.launch
        && let Some(sample) = launch.sample()
    {
        let _ = writeln!(text, "sample: {} of the launch's {} workgroups were run", sample.len(), launch.grid_size());
    }
    let launches = evaluation.made_up_launches();
    if let Some(fullest) = launches.first() {
        let _ = writeln!(text, "made-up launch: {fullest}");
    }
    if launches.len() > 1 {
        let _ = writeln!(text, "  and {} with other trip counts or workgroups", launches.len() - 1);
    }
    text
}

fn report_text(report: &Report, evaluation: &Evaluation) -> String {
    let build = report.builder.phrase();
    let mut text = match report.verdict() {
        Verdict::Found => format!("found: {} in {build}\n", counted(report.findings.len(), "fault")),
        Verdict::None => format!("none: no fault in {build}, in this model and for these launches\n"),
        Verdict::NotChecked => format!("not checked: {build}\n"),
    };
    let loops = &evaluation.workload.loops;
    for finding in &report.findings {
        let _ = write!(text, "  {finding}");
        if let Some(listed) = finding.loop_number.and_then(|number| loops.all.get(number - 1))
            && loops.all.len() > 1
        {
            let _ = write!(text, " In {}.", loops.name(listed));
        }
        if let Some(launch) = finding.launch.as_ref().filter(|&launch| Some(launch) != report.made_up_launches.first())
        {
            let _ = write!(text, " On the made-up launch of {launch}.");
        }
        text.push('\n');
    }
    if !report.checked.is_empty() {
        let _ = writeln!(text, "  checked: {}", report.checked.join(", "));
    }
    for reason in &report.not_checked {
        let _ = writeln!(text, "  not checked: {reason}");
    }
    if !report.not_reached.is_empty() {
        let _ = writeln!(text, "  not reached: {}", report.not_reached.join(", "));
    }
    text
}
