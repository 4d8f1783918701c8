//! `wavepong explain`: every decision of every pass, as text or as JSON.

use std::fmt::{self, Display};
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use super::kernel::KernelArgs;
use super::output;
use crate::input::{Kernel, Log};
use crate::ir::Module;
use crate::passes::{self, ConditionKind, Outcome, Trace};

const EXAMPLES: &str = "\
Examples:
  wavepong explain sample:declined-tile
  wavepong explain gemm.ttir --num-warps 8 --rules 3.9 --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Print JSON, which adds the machine code's registers, bank conflicts and predicted cycles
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
}

#[derive(Serialize)]
struct Options {
    arch: String,
    num_warps: usize,
    num_stages: usize,
    matrix_instr_nonkdim: usize,
    kpack: usize,
    waves_per_eu: usize,
    async_copy: bool,
    in_thread_transpose: bool,
    pingpong: String,
    rules: String,
}

#[derive(Serialize)]
struct Step {
    pass: String,
    title: String,
    decisions: Vec<Decision>,
}

#[derive(Serialize)]
struct Decision {
    outcome: &'static str,
    summary: String,
    op: Option<String>,
    /// The line of the IR file.
    line: Option<usize>,
    /// The Python file and line.
    source: Option<String>,
    conditions: Vec<Condition>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Condition {
    text: String,
    held: bool,
    kind: &'static str,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let kernel = KernelArgs::only_kernel(args.kernel.open()?, Log::last_ttir)?;
    let trace = kernel.trace();
    let explanation = Explanation::of(&kernel, &trace);
    if args.json {
        output::emit_json(&explanation)?;
    } else {
        output::emit(explanation)?;
    }
    trace.finished()?;
    Ok(ExitCode::SUCCESS)
}

impl Explanation {
    fn of(kernel: &Kernel, trace: &Trace) -> Explanation {
        let step = |step: &passes::Step| Step {
            pass: step.pass.to_string(),
            title: step.part.as_ref().map_or(step.title().into(), |part| {
                format!("{}: {part}", step.pass.title())
            }),
            decisions: step
                .decisions
                .iter()
                .map(|decision| Decision::of(decision, &step.module))
                .collect(),
        };
        let options = &trace.options;
        Explanation {
            kernel: kernel.name.clone(),
            options: Options {
                arch: options.arch.to_string(),
                num_warps: options.num_warps,
                num_stages: options.num_stages,
                matrix_instr_nonkdim: options.matrix_instr_nonkdim,
                kpack: options.kpack,
                waves_per_eu: options.waves_per_eu,
                async_copy: options.async_copy,
                in_thread_transpose: options.in_thread_transpose,
                pingpong: options.pingpong.to_string(),
                rules: options.rules.to_string(),
            },
            steps: trace.steps[1..].iter().map(step).collect(),
            error: trace.failure.as_ref().map(|(_, error)| error.to_string()),
        }
    }
}

impl Decision {
    fn of(decision: &passes::Decision, module: &Module) -> Decision {
        let op = decision.subject.and_then(|op| module.get(op));
        let condition = |condition: &passes::Condition| Condition {
            text: condition.text.clone(),
            held: condition.held,
            kind: match condition.kind {
                ConditionKind::Heuristic => "heuristic",
                ConditionKind::Correctness => "correctness",
            },
        };
        Decision {
            outcome: match decision.outcome {
                Outcome::Applied => "applied",
                Outcome::Declined => "declined",
                Outcome::Warning => "warning",
            },
            summary: decision.summary.clone(),
            op: op.map(|op| op.kind.name().to_owned()),
            line: op
                .and_then(|op| op.span)
                .map(|span| module.source.line_and_column(span.start).0),
            source: op
                .and_then(|op| op.location.position())
                .map(|at| format!("{}:{}", at.file, at.line)),
            conditions: decision.conditions.iter().map(condition).collect(),
            notes: decision.notes.clone(),
        }
    }
}

impl Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Options {
            arch,
            num_warps,
            num_stages,
            rules,
            ..
        } = &self.options;
        writeln!(
            f,
            "{}  {arch}  num_warps {num_warps}  num_stages {num_stages}  rules {rules}",
            self.kernel
        )?;
        for step in self.steps.iter().filter(|step| !step.decisions.is_empty()) {
            writeln!(f, "\n{}", step.title)?;
            step.decisions
                .iter()
                .try_for_each(|decision| decision.fmt(f))?;
        }
        Ok(())
    }
}

impl Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "  {}: {}", self.outcome, self.summary)?;
        match (
            &self.op,
            self.source
                .clone()
                .or(self.line.map(|line| format!("line {line}"))),
        ) {
            (Some(op), Some(place)) => writeln!(f, "  [{op}, {place}]")?,
            _ => writeln!(f)?,
        }
        for condition in &self.conditions {
            writeln!(
                f,
                "    {} {}",
                if condition.held { '✓' } else { '✗' },
                condition.text
            )?;
        }
        self.notes
            .iter()
            .try_for_each(|note| writeln!(f, "    · {note}"))
    }
}
