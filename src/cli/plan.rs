//! `wavepong plan` and `wavepong apply`: from a kernel's schedule to a plan file, and from a plan file to TTGIR.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use itertools::Itertools;

use super::execution::RunArgs;
use super::kernel::KernelArgs;
use super::output;
use crate::evaluate::{Build, Missing, Workload};
use crate::export;
use crate::input::Kernel;
use crate::ir;
use crate::passes::{Pass, pingpong};

/// The status of `apply` when the schedule has a race.
const WOULD_RACE: u8 = 1;

const PLAN_EXAMPLES: &str = "\
Examples:
  wavepong plan sample:four-cluster
  wavepong plan gemm.ttir --pingpong two-cluster -o gemm.plan.json
  wavepong plan sample:two-cluster --mend";

const APPLY_EXAMPLES: &str = "\
Examples:
  wavepong apply gemm.ttgir --plan gemm.plan.json -o planned.ttgir
  wavepong apply - --stage final --rules 3.9 --plan gemm.plan.json

Exit status: 0 done, 1 the schedule would race, 2 the plan does not fit, or bad input.";

#[derive(clap::Args)]
#[command(after_help = PLAN_EXAMPLES)]
pub struct PlanArgs {
    #[command(flatten)]
    shared: SharedArgs,
}

#[derive(clap::Args)]
#[command(after_help = APPLY_EXAMPLES)]
pub struct ApplyArgs {
    #[command(flatten)]
    shared: SharedArgs,
}

#[derive(clap::Args)]
struct SharedArgs {
    /// Write here instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Mend the schedule's races first
    #[arg(long)]
    mend: bool,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    kernel: KernelArgs,
}

impl SharedArgs {
    fn build(&self, kernel: &Kernel) -> Result<Arc<Build>> {
        let workload = Workload::of_kernel(kernel, self.run.request(kernel)?)?;
        Ok(Build::of_kernel(kernel, &workload))
    }
}

pub fn print_plan(PlanArgs { shared: args }: PlanArgs) -> Result<ExitCode> {
    let kernel = args.kernel.kernel()?;
    let build = args.build(&kernel)?;
    let trace = build.trace()?;
    // A later pass may fail, as when LDS runs out. The schedule stands all the same.
    if let Some((pass, error)) = &trace.failure
        && (*pass <= Pass::Pingpong || args.mend)
    {
        return Err(error.clone().into());
    }
    let mut notes = match &kernel.plan {
        Some(given) => given.notes.clone(),
        None => pingpong::verdict(trace).iter().map(|verdict| verdict.summary.clone()).collect(),
    };
    let mut plan = trace.plan()?;
    if args.mend
        && let Some(mend) = build.mend()?
    {
        output::say(mend.summary());
        notes.extend(mend.changes.iter().cloned());
        plan = mend.build.trace()?.plan()?;
    }
    plan.notes = notes;
    write(args.output.as_deref(), plan.to_json())
}

pub fn apply(ApplyArgs { shared: args }: ApplyArgs) -> Result<ExitCode> {
    let kernel = args.kernel.kernel()?;
    let mut build = args.build(&kernel)?;
    build.trace()?.finished()?;
    if args.mend {
        match build.mend() {
            Ok(None) => {}
            Ok(Some(mend)) => {
                output::say(mend.summary());
                build = mend.build.clone();
            }
            Err(Missing::Failed(error)) => return Ok(refuse_race(&error.message)),
            Err(reason) => return Err(reason).context("the schedule cannot be checked for races"),
        }
    } else {
        let races = build.races().context("the schedule cannot be checked for races")?;
        if !races.is_empty() {
            return Ok(refuse_race(&format!("the schedule would race:\n  {}", races.iter().join("\n  "))));
        }
    }

    // Triton places the buffers in LDS itself, so a race that only our placement avoids would be back.
    let trace = build.trace()?;
    for (pass, decision) in trace.decisions() {
        if let (Pass::AllocateLds, Some(harm)) = (pass, &decision.triton_would) {
            return Ok(refuse_race(&format!("the schedule would race in Triton's build: {harm}")));
        }
    }
    // From the middle of Triton's pipeline, the module goes back there. Any other input is finished.
    let text = if !kernel.is_gluon() && (Pass::Pipeline..Pass::CACHED).contains(&kernel.done) {
        ir::print(trace.module_after(Pass::Pingpong), kernel.spelling)
    } else {
        crate::passes::waits::ttgir_text(trace.cached_module(), kernel.spelling)
    };
    write(args.output.as_deref(), text)
}

fn refuse_race(message: &str) -> ExitCode {
    output::report(&anyhow!("{message}"));
    WOULD_RACE.into()
}

fn write(path: Option<&Path>, text: String) -> Result<ExitCode> {
    match path {
        Some(path) if path != "-" => export::write_whole(path, text)?,
        _ => output::emit(text)?,
    }
    Ok(ExitCode::SUCCESS)
}
