//! `wavepong check`: looks for races and wrong numbers, and prints the verdict.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use super::execution::{Executable, Limit};
use super::kernel::KernelArgs;
use super::output;
use crate::evaluate::check::{self, Access, Finding, Place, Report, Verdict};
use crate::input::launch::read_launch;
use crate::text::counted;

const EXAMPLES: &str = "\
Examples:
  wavepong check sample:two-cluster
  wavepong check gemm.hsaco --launch launch.json --json

Exit status: 0 nothing found, 1 something found, 2 not checked.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The grid and the arguments, as JSON. Without it, a small launch is made up where the kernel allows
    #[arg(long, value_name = "FILE")]
    launch: Option<PathBuf>,
    /// Print the verdict and the findings as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    kernel: KernelArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (executable, launch) = (Executable::open(&args.kernel)?, args.launch.as_deref().map(read_launch).transpose()?);
    let report = args.limit.watch(|monitor| match (&executable, &launch) {
        (Executable::Ir(kernel), _) => check::check(&kernel.trace(), launch.as_ref(), monitor),
        (Executable::Machine(program), Some(launch)) => check::check_machine_code(program, launch, monitor),
        (Executable::Machine(..), None) => {
            Report::unchecked("an HSACO does not say what its arguments mean: give a launch with --launch")
        }
    });
    if args.json {
        output::emit_json(&ReportJson::from(&report))?
    } else {
        output::emit(text(&report))?
    }
    Ok(ExitCode::from(match report.verdict() {
        Verdict::None => 0,
        Verdict::Found => 1,
        Verdict::NotChecked => 2,
    }))
}

fn text(report: &Report) -> String {
    let verdict = match report.verdict() {
        Verdict::Found => format!("found: {}", counted(report.findings.len(), "fault")),
        Verdict::None => "none: no fault, in this model and for this launch".to_owned(),
        Verdict::NotChecked => "not checked".to_owned(),
    };
    let findings = report.findings.iter().map(|finding| format!("  {finding}"));
    let launch = report.made_up_launch.iter().map(|launch| format!("made-up launch: {launch}"));
    let checked = (!report.checked.is_empty()).then(|| format!("checked: {}", report.checked.join(", ")));
    let not_checked = report.not_checked.iter().map(|reason| format!("not checked: {reason}"));
    std::iter::once(verdict)
        .chain(findings)
        .chain(launch)
        .chain(checked)
        .chain(not_checked)
        .map(|line| line + "\n")
        .collect()
}

#[derive(Serialize)]
struct ReportJson<'a> {
    verdict: String,
    findings: Vec<FindingJson<'a>>,
    made_up_launch: Option<&'a str>,
    checked: &'a [String],
    not_checked: &'a [String],
}

#[derive(Serialize)]
struct FindingJson<'a> {
    kind: &'static str,
    message: &'a str,
    accesses: Vec<AccessJson<'a>>,
    buffer: Option<&'a str>,
    barrier: Option<PlaceJson<'a>>,
    workgroup: Option<[u32; 3]>,
    step: Option<&'a str>,
}

#[derive(Serialize)]
struct AccessJson<'a> {
    #[serde(flatten)]
    place: PlaceJson<'a>,
    warp: Option<usize>,
    iteration: Option<u32>,
}

#[derive(Serialize)]
struct PlaceJson<'a> {
    op: &'a str,
    line: Option<usize>,
    address: Option<u64>,
}

impl<'a> From<&'a Report> for ReportJson<'a> {
    fn from(report: &'a Report) -> Self {
        Self {
            verdict: report.verdict().to_string(),
            findings: report.findings.iter().map(Into::into).collect(),
            made_up_launch: report.made_up_launch.as_deref(),
            checked: &report.checked,
            not_checked: &report.not_checked,
        }
    }
}

impl<'a> From<&'a Finding> for FindingJson<'a> {
    fn from(finding: &'a Finding) -> Self {
        Self {
            kind: finding.kind.into(),
            message: &finding.message,
            accesses: finding.accesses.iter().map(Into::into).collect(),
            buffer: finding.buffer.as_deref(),
            barrier: finding.barrier.as_ref().map(Into::into),
            workgroup: finding.workgroup,
            step: finding.step.as_ref().map(|step| &*step.title),
        }
    }
}

impl<'a> From<&'a Access> for AccessJson<'a> {
    fn from(access: &'a Access) -> Self {
        Self { place: (&access.place).into(), warp: access.warp, iteration: access.iteration }
    }
}

impl<'a> From<&'a Place> for PlaceJson<'a> {
    fn from(place: &'a Place) -> Self {
        Self { op: &place.text, line: place.line, address: place.address }
    }
}
