//! `wavepong explain`: every decision of every pass, as text or as JSON.

mod advice;
mod clusters;
mod loops;
mod machine;
mod measured;
mod passes;

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::{Serialize, Serializer};

use super::execution::{MeasuredArgs, RunArgs};
use super::kernel::KernelArgs;
use super::output;
use crate::codegen::object::readable_name;
use crate::evaluate::{Evaluation, parallel};
use crate::export::write_whole;
use crate::input::{Input, Log};
use crate::ir;
use crate::session::Recipe;
use crate::tui::report;
use advice::Advice;
use clusters::RecoveredLoop;
use loops::Loop;
use machine::{Figures, Hazards};
use measured::Measurement;
use passes::{Options, Step};

const EXAMPLES: &str = "\
Examples:
  wavepong explain sample:declined-tile
  wavepong explain sample:two-cluster --html report.html
  wavepong explain gemm.ttir --num-warps 8 --rules 3.9 --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Put the advice into the JSON too, which takes a build for each change that is tried
    #[arg(long, requires = "json")]
    advice: bool,
    /// Also write the predicted timeline, of Triton's build if it is at hand, as a Chrome trace for Perfetto
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Also check the kernel, and write a report to share: one HTML page with the steps, pictures, reasons and findings
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    thread_trace: MeasuredArgs,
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
    loops: Vec<Loop>,
    advice: Option<Advice>,
    #[serde(flatten)]
    hazards: Hazards,
    /// Those of our build, or of an HSACO that is given alone.
    #[serde(flatten)]
    figures: Figures,
    triton: Option<Figures>,
    /// Only for machine code that is given alone, or that has a thread trace.
    recovered_loop: Option<RecoveredLoop>,
    measured: Option<Measurement>,
    #[serde(skip)]
    has_two_builds: bool,
}

fn as_text<S: Serializer>(error: &Option<ir::Error>, serializer: S) -> Result<S::Ok, S::Error> {
    error.as_ref().map(ir::Error::to_string).serialize(serializer)
}

pub fn run(args: Args) -> Result<ExitCode> {
    let run = RunArgs { measured: args.thread_trace.measured, ..args.run };
    let input = args.kernel.open()?;
    let kernel = match &input {
        Input::Kernel(kernel) => Some(kernel.clone()),
        Input::Log(log) => log.kernel(log.last_ttir()).ok(),
        Input::Choice(_) | Input::Binary(_) => None,
    };
    let evaluation = run.evaluate(input, Log::last_ttir)?;
    if let Some(path) = &args.html {
        let kernel = kernel.clone().context("--html needs the kernel's IR, and this is machine code alone")?;
        let recipe = Recipe { request: evaluation.workload.request.clone(), ..kernel.into() };
        write_whole(path, report::page(recipe, true))?;
    }
    let mut explanation = explain(&evaluation)?;
    if args.advice || !args.json {
        explanation.advice = kernel.and_then(|kernel| Advice::of(&kernel, &evaluation));
    }
    if args.json {
        output::emit_json(&explanation)?;
    } else {
        output::emit(&explanation)?;
    }
    if let Some(error) = explanation.error {
        return Err(error.into());
    }
    if let Some(path) = args.trace {
        let timeline = evaluation.builds()[0].timeline().context("there is no timeline")?;
        write_whole(&path, timeline.chrome_trace())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn explain(evaluation: &Evaluation) -> Result<Explanation> {
    let builds = evaluation.builds();
    let figures = parallel::map(&builds, |build| Figures::of(build));
    let (subject, own_figures) = builds.last().zip(figures.last()).context("the kernel has no build")?;
    let mut explanation = Explanation {
        kernel: String::new(),
        options: None,
        steps: Vec::new(),
        error: None,
        loops: loops::list(subject),
        advice: None,
        hazards: Hazards::of(subject),
        figures: own_figures.clone(),
        triton: evaluation.triton.as_ref().map(|_| figures[0].clone()),
        recovered_loop: None,
        measured: None,
        has_two_builds: builds.len() == 2,
    };
    match &evaluation.workload.source {
        Some(source) => {
            let trace = subject.trace()?;
            explanation.kernel = source.function_name(source.kernel()?).to_owned();
            explanation.options = Some(Options::of(&trace.options));
            let loops = &evaluation.workload.loops;
            let verdict = loops.schedule(loops.chosen(), trace);
            explanation.steps = trace.steps[1..].iter().map(|step| Step::of(step, loops, verdict)).collect();
            explanation.error = trace.finished().err();
        }
        None => {
            explanation.kernel = readable_name(&subject.code()?.artifact.name);
            explanation.recovered_loop = RecoveredLoop::of(subject);
        }
    }
    if evaluation.workload.request.measured.is_some() {
        let traced = builds.iter().find(|build| build.thread_trace().is_ok()).unwrap_or(&builds[0]);
        explanation.measured = Some(Measurement::of(traced)?);
        explanation.recovered_loop = RecoveredLoop::of(traced);
    }
    Ok(explanation)
}

impl Explanation {
    /// The verdict on the chosen loop, then what failed, then what to do, then what held.
    fn head(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let verdict = self.steps.iter().find_map(Step::verdict);
        if let Some(verdict) = verdict {
            writeln!(f)?;
            verdict.write_outcome("", f)?;
        }
        self.hazards.write_races(f)?;
        if let Some(advice) = &self.advice {
            advice.fmt(f)?;
        }
        verdict.map_or(Ok(()), |verdict| verdict.write_rest("", f))
    }
}

impl Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.options {
            Some(options) => writeln!(f, "{}  {options}", self.kernel)?,
            None => writeln!(f, "{}", self.kernel)?,
        }
        self.head(f)?;
        self.steps.iter().try_for_each(|step| step.fmt(f))?;
        if self.loops.len() > 1 {
            writeln!(f, "\nloops with dots; --loop picks the one to time")?;
            self.loops.iter().try_for_each(|listed| writeln!(f, "  {listed}"))?;
        }
        let triton = self.triton.as_ref().filter(|_| self.has_two_builds);
        if let Some(triton) = triton {
            triton.fmt(f)?;
        }
        if self.error.is_some() {
            return Ok(());
        }
        self.figures.fmt(f)?;
        if let (Some(theirs), Some(ours)) = (triton.and_then(|it| it.cycles_per_mflop), self.figures.cycles_per_mflop) {
            writeln!(f, "  predicted to take {:.2} of the time of Triton's for the same matrix work", ours / theirs)?;
        }
        if let Some(measured) = &self.measured {
            measured.fmt(f)?;
        }
        if let Some(recovered) = &self.recovered_loop {
            recovered.fmt(f)?;
        }
        self.hazards.fmt(f)
    }
}
