//! The passes' part of an explanation. These types are the JSON's shape.

use std::fmt::{self, Display};

use serde::Serialize;

use crate::analysis::clusters::OpName;
use crate::evaluate::loops::Loops;
use crate::ir::{Module, OpId};
use crate::passes::{self, ConditionKind, Language, Outcome};

#[derive(Serialize)]
pub struct Options {
    language: Language,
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
pub struct Step {
    id: String,
    pass: String,
    title: String,
    decisions: Vec<Decision>,
}

#[derive(Serialize)]
pub struct Decision {
    id: Option<&'static str>,
    schedule_id: Option<String>,
    outcome: &'static str,
    summary: String,
    #[serde(flatten)]
    place: OpLocation,
    conditions: Vec<Condition>,
    notes: Vec<String>,
    /// The loop with dots that it is about, or lies in.
    #[serde(rename = "loop")]
    loop_number: Option<usize>,
    triton_would: Option<String>,
    #[serde(skip)]
    is_one_of_several_loops: bool,
    /// The text gives the verdict on the chosen loop ahead of the steps.
    #[serde(skip)]
    is_verdict: bool,
    #[serde(skip)]
    held: Option<String>,
}

#[derive(Serialize)]
struct Condition {
    id: &'static str,
    text: String,
    held: bool,
    kind: &'static str,
}

#[derive(Default, Serialize)]
pub struct OpLocation {
    op: Option<String>,
    /// The line of the IR file.
    line: Option<usize>,
    /// The Python file and line.
    source: Option<String>,
    #[serde(skip)]
    name: Option<OpName>,
}

impl Options {
    pub fn of(options: &passes::Options) -> Options {
        Options {
            language: options.language,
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
        }
    }
}

impl Step {
    pub fn of(step: &passes::Step, loops: &Loops, verdict: Option<&passes::Decision>) -> Step {
        let decision = |decision: &passes::Decision| Decision {
            is_verdict: verdict.is_some_and(|verdict| std::ptr::eq(verdict, decision)),
            ..Decision::of(decision, &step.module, loops)
        };
        let pass = step.pass.title();
        Step {
            id: step.id().to_string(),
            pass: step.pass.to_string(),
            title: step.part.as_ref().map_or(pass.into(), |part| format!("{pass}: {part}")),
            decisions: step.decisions.iter().map(decision).collect(),
        }
    }

    pub fn verdict(&self) -> Option<&Decision> {
        self.decisions.iter().find(|decision| decision.is_verdict)
    }
}

impl Decision {
    fn of(decision: &passes::Decision, module: &Module, loops: &Loops) -> Decision {
        let subject = decision.subject.filter(|&op| module.is_live(op));
        let condition = |condition: &passes::Condition| Condition {
            id: condition.criterion.into(),
            text: condition.text.clone(),
            held: condition.held,
            kind: match condition.kind {
                ConditionKind::Heuristic => "heuristic",
                ConditionKind::Correctness => "correctness",
            },
        };
        Decision {
            id: decision.id.map(<&str>::from),
            schedule_id: decision.schedule.map(|schedule| schedule.to_string()),
            outcome: match decision.outcome {
                Outcome::Applied => "applied",
                Outcome::Declined => "declined",
                Outcome::Warning => "warning",
            },
            summary: decision.summary.clone(),
            place: OpLocation::of(module, decision.subject),
            conditions: decision.conditions.iter().map(condition).collect(),
            notes: decision.notes.clone(),
            loop_number: subject.and_then(|op| loops.around(op, module)).map(|listed| listed.number),
            triton_would: decision.triton_would.clone(),
            is_one_of_several_loops: loops.all.len() > 1,
            is_verdict: false,
            held: decision.held_in_a_line(),
        }
    }

    /// The summary, and the conditions that failed.
    pub fn write_outcome(&self, indent: &str, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{indent}{}: {}", self.outcome, self.summary)?;
        if let Some(number) = self.loop_number.filter(|_| self.is_one_of_several_loops) {
            write!(f, ", in loop {number}")?;
        }
        writeln!(f, "{}", self.place)?;
        let mut failed = self.conditions.iter().filter(|condition| !condition.held);
        failed.try_for_each(|condition| writeln!(f, "{indent}  ✗ {}", condition.text))
    }

    /// The conditions that held, and the notes.
    pub fn write_rest(&self, indent: &str, f: &mut fmt::Formatter) -> fmt::Result {
        self.held.iter().try_for_each(|held| writeln!(f, "{indent}  ✓ {held}"))?;
        self.triton_would.iter().chain(&self.notes).try_for_each(|note| writeln!(f, "{indent}  · {note}"))
    }
}

impl OpLocation {
    pub fn of(module: &Module, op: Option<OpId>) -> OpLocation {
        let name = op.filter(|&op| module.get(op).is_some()).map(|op| OpName::of(module, op));
        let op = op.and_then(|op| module.get(op));
        OpLocation {
            name,
            op: op.map(|op| op.kind.name().to_owned()),
            line: op.and_then(|op| op.span).map(|span| module.source.line_and_column(span.start).0),
            source: op.and_then(|op| op.location.innermost()).map(|at| format!("{}:{}", at.file, at.line)),
        }
    }
}

impl Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Options { arch, num_warps, num_stages, rules, .. } = self;
        match self.language {
            Language::Triton => write!(f, "{arch}  num_warps {num_warps}  num_stages {num_stages}  rules {rules}"),
            Language::Gluon => write!(f, "{arch}  num_warps {num_warps}  Gluon  rules {rules}"),
        }
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut decisions = self.decisions.iter().filter(|decision| !decision.is_verdict).peekable();
        if decisions.peek().is_some() {
            writeln!(f, "\n{}", self.title)?;
        }
        for decision in decisions {
            decision.write_outcome("  ", f)?;
            decision.write_rest("  ", f)?;
        }
        Ok(())
    }
}

impl Display for OpLocation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.name.as_ref().map_or(Ok(()), |name| write!(f, "  [{name}]"))
    }
}
