//! What is worked out in the background from one module: its machine code, its timeline and its races.
//!
//! Each is started when it is first asked for.

use std::cell::{OnceCell, RefCell};
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::figures::{Figure, Reading};
use super::jobs::{Job, Progress, Workers, is_cancelled, outcome};
use crate::codegen::object::Instruction;
use crate::codegen::{self, Artifact};
use crate::evaluate::check::{self, Finding, Report};
use crate::evaluate::timeline::Timeline;
use crate::input::{Binary, Kernel, Metadata};
use crate::ir::{Module, OpId};
use crate::passes::{Options, Pass, Trace};

pub struct Build {
    source: Source,
    options: Options,
    workers: Workers,
    code: OnceCell<Job<Code>>,
    timeline: OnceCell<Job<Timeline>>,
    /// What synchronisation alone shows, which takes milliseconds.
    races: OnceCell<Job<Check>>,
    check: OnceCell<Job<Check>>,
    pub(super) readings: RefCell<FxHashMap<Figure, Reading>>,
}

#[derive(Clone)]
enum Source {
    /// A whole compilation, whose every step can be checked.
    Trace(Arc<Trace>),
    /// A module that has been through this pass, and gets only what no kernel can do without.
    Step(Arc<Module>, Pass),
    Triton(PathBuf),
}

pub struct Code {
    pub artifact: Artifact,
    /// The module whose ops its instructions name. Triton's machine code has none.
    module: Option<Arc<Module>>,
}

/// Something that the check found.
pub struct Fault {
    pub text: String,
    pub ops: Vec<OpId>,
    /// The module that holds the ops.
    pub module: Arc<Module>,
}

pub struct Check {
    pub report: Report,
    faults: Vec<Fault>,
}

pub enum Verdict<'a> {
    Checking,
    Found(&'a [Fault]),
    None,
    NotChecked(&'a str),
}

impl Check {
    fn new(report: Report, trace: &Trace) -> Check {
        let fault = |finding: &Finding| Fault {
            text: finding.to_string(),
            ops: finding.ops().collect(),
            module: trace.last_module().clone(),
        };
        Check { faults: report.findings.iter().map(fault).collect(), report }
    }
}

impl Code {
    /// The op that an instruction of ours came from, and its module.
    pub fn op_of(&self, instruction: &Instruction) -> Option<(OpId, &Module)> {
        let module = self.module.as_ref()?;
        Some((self.artifact.op_of(instruction).filter(|&op| module.is_live(op))?, module))
    }

    /// Triton's line table holds the Python line itself.
    pub fn python_line(&self, instruction: &Instruction) -> Option<u32> {
        instruction.line.filter(|&line| line > 0 && self.module.is_none())
    }
}

impl Source {
    /// The trace that ends in a module with LDS offsets and barriers.
    fn trace(&self, options: &Options) -> anyhow::Result<Arc<Trace>> {
        match self {
            Source::Trace(trace) => Ok(trace.clone()),
            Source::Step(module, done) if *done >= Pass::PropagateLayouts => {
                Ok(Arc::new(Trace::run(module.clone(), Pass::Pingpong.max(*done), options)))
            }
            Source::Step(..) => anyhow::bail!(
                "This step cannot be lowered, since its layouts are not settled yet. Go on to a later one."
            ),
            Source::Triton(_) => anyhow::bail!("machine code has no IR"),
        }
    }

    fn code(&self, options: &Options) -> anyhow::Result<Code> {
        if let Source::Triton(path) = self {
            let binary = Binary::read(path, Metadata::beside(path)?)?;
            return Ok(Code { artifact: binary.artifact()?, module: None });
        }
        let module = self.trace(options)?.finished()?.clone();
        Ok(Code { artifact: codegen::compile(&module, options)?, module: Some(module) })
    }
}

impl Build {
    fn new(source: Source, options: &Options, workers: &Workers) -> Build {
        Build {
            source,
            options: options.clone(),
            workers: workers.clone(),
            code: OnceCell::new(),
            timeline: OnceCell::new(),
            races: OnceCell::new(),
            check: OnceCell::new(),
            readings: RefCell::default(),
        }
    }

    pub(super) fn of_trace(trace: Arc<Trace>, workers: &Workers) -> Build {
        Build::new(Source::Trace(trace.clone()), &trace.options, workers)
    }

    pub(super) fn of_step(module: Arc<Module>, done: Pass, options: &Options, workers: &Workers) -> Build {
        Build::new(Source::Step(module, done), options, workers)
    }

    pub(super) fn of_triton(kernel: &Kernel, workers: &Workers) -> Option<Build> {
        Some(Build::new(Source::Triton(kernel.triton_hsaco.clone()?), &kernel.options, workers))
    }

    pub fn code(&self) -> &Job<Code> {
        self.code.get_or_init(|| {
            let (source, options) = (self.source.clone(), self.options.clone());
            self.workers.compiler.start(move |_| source.code(&options))
        })
    }

    /// Why there is no machine code.
    pub fn failure(&self) -> Option<&str> {
        match self.code().progress() {
            Progress::Failed(reason) => Some(reason),
            _ => None,
        }
    }

    fn races(&self) -> &Job<Check> {
        self.races.get_or_init(|| {
            let (source, options) = (self.source.clone(), self.options.clone());
            self.workers.compiler.start(move |_| {
                let trace = source.trace(&options)?;
                let unrun = Report::unchecked("only its synchronisation was followed, and it was not run");
                Ok(Check::new(Report { findings: check::quick_races(&trace), ..unrun }, &trace))
            })
        })
    }

    pub fn verdict(&self) -> Verdict<'_> {
        let races = self.races();
        let full = self.check().unwrap_or(races);
        match (full.progress(), races.value()) {
            (Progress::Done(check), _) if !check.faults.is_empty() => Verdict::Found(&check.faults),
            (_, Some(quick)) if !quick.faults.is_empty() => Verdict::Found(&quick.faults),
            (Progress::Done(check), _) => {
                check.report.not_checked.first().map_or(Verdict::None, |reason| Verdict::NotChecked(reason))
            }
            (Progress::Running, _) => Verdict::Checking,
            (Progress::Failed(reason), _) => Verdict::NotChecked(reason),
        }
    }

    /// Every step and the machine code, run on a made-up launch. Only a whole compilation gets this.
    pub fn check(&self) -> Option<&Job<Check>> {
        let (Source::Trace(trace), true) = (&self.source, self.workers.runs_kernels) else {
            return None;
        };
        Some(self.check.get_or_init(|| {
            let (trace, timeline) = (trace.clone(), self.timeline().promise());
            self.workers.checker.start(move |monitor| {
                // The timeline is what the user waits for after an edit, so it has the cores first.
                timeline.wait();
                anyhow::ensure!(!is_cancelled(monitor));
                Ok(Check::new(check::check(&trace, None, monitor), &trace))
            })
        }))
    }

    pub fn timeline(&self) -> &Job<Timeline> {
        self.timeline.get_or_init(|| {
            let code = self.code().promise();
            self.workers.compiler.start(move |_| Ok(Timeline::predict(&outcome(&code)?.artifact)?))
        })
    }

    pub(super) fn is_running(&self) -> bool {
        self.code.get().is_some_and(Job::is_running) || self.races.get().is_some_and(Job::is_running)
    }
}
