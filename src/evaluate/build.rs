//! One build of a kernel, and all that is worked out from it. Each part is worked out once, when it is first asked for.

use std::sync::{Arc, OnceLock};

use super::check::{self, Finding, Report};
use super::loops::{self, MachineLoop};
use super::measured::Measured;
use super::mend::{self, Mend};
use super::part::{Missing, Part, borrowed};
use super::timeline::Timeline;
use super::workload::Workload;
use crate::codegen::object::Instruction;
use crate::codegen::{self, Artifact, Toolchain};
use crate::input::thread_trace::MatchedTrace;
use crate::input::{Binary, Kernel, TritonFiles};
use crate::ir::{Module, OpId};
use crate::passes::{Options, Pass, Trace};
use crate::sim::machine::Program;

/// Who made a build. Its `Display` is the name in JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub enum Builder {
    /// The files that Triton wrote, which the user runs
    Triton,
    /// What wavepong makes of the same source
    Wavepong,
    /// A code object that comes without a word on its compiler
    #[value(skip)]
    Other,
}

pub struct Build {
    pub builder: Builder,
    pub workload: Arc<Workload>,
    origin: Origin,
    trace: OnceLock<Part<Arc<Trace>>>,
    quick_races: OnceLock<Part<Vec<Finding>>>,
    code: OnceLock<Part<Arc<Code>>>,
    timed_loop: OnceLock<Part<MachineLoop>>,
    timeline: OnceLock<Part<Arc<Timeline>>>,
    thread_trace: OnceLock<Part<MatchedTrace>>,
    measured: OnceLock<Part<Arc<Measured>>>,
    report: OnceLock<Arc<Report>>,
    mend: OnceLock<Part<Option<Arc<Mend>>>>,
}

#[derive(Clone)]
enum Origin {
    /// Our passes after `done`, then our code generator.
    Passes {
        module: Arc<Module>,
        done: Pass,
        options: Options,
    },
    /// Triton's files, and the kernel under the options that they were built with.
    Triton {
        files: TritonFiles,
        kernel: Box<Kernel>,
    },
    Binary(Box<Binary>),
}

/// Machine code that is ready to run.
pub struct Code {
    pub artifact: Artifact,
    pub program: Program,
    /// The module whose ops the instructions name. Code that was read from a file has none.
    pub module: Option<Arc<Module>>,
}

impl Builder {
    /// Who builds a kernel under other settings. The first call may wait for Triton to load.
    pub fn for_variants_of(kernel: &Kernel) -> Builder {
        match &kernel.back_end {
            Some(back_end) if back_end.can_build(kernel).is_ok() => Builder::Triton,
            _ => Builder::Wavepong,
        }
    }

    /// Such as "Triton's build".
    pub fn phrase(self) -> &'static str {
        match self {
            Builder::Triton => "Triton's build",
            Builder::Wavepong => "wavepong's build",
            Builder::Other => "the code object",
        }
    }
}

impl Code {
    fn new(artifact: Artifact, module: Option<Arc<Module>>, workload: &Workload) -> Arc<Code> {
        let mut program = Program::new(&artifact);
        if let Some(source) = &workload.source {
            program = program.with_parameters(source);
        }
        Arc::new(Code { program, artifact, module })
    }

    /// The op that an instruction of ours came from, and its module.
    pub fn op_of(&self, instruction: &Instruction) -> Option<(OpId, &Module)> {
        let module = self.module.as_ref()?;
        let op = self.artifact.op_of(instruction).filter(|&op| module.is_live(op))?;
        Some((op, module))
    }

    /// Triton's line table holds the Python line itself.
    pub fn python_line(&self, instruction: &Instruction) -> Option<u32> {
        instruction.line.filter(|&line| line > 0 && self.module.is_none())
    }
}

impl Build {
    fn new(builder: Builder, origin: Origin, workload: &Arc<Workload>) -> Arc<Build> {
        Arc::new(Build {
            builder,
            workload: workload.clone(),
            origin,
            trace: OnceLock::new(),
            quick_races: OnceLock::new(),
            code: OnceLock::new(),
            timed_loop: OnceLock::new(),
            timeline: OnceLock::new(),
            thread_trace: OnceLock::new(),
            measured: OnceLock::new(),
            report: OnceLock::new(),
            mend: OnceLock::new(),
        })
    }

    pub fn of_kernel(kernel: &Kernel, workload: &Arc<Workload>) -> Arc<Build> {
        if kernel.plan.is_some() {
            return Build::of_trace(Arc::new(kernel.trace()), kernel.done, workload);
        }
        Build::of_module(kernel.module.clone(), kernel.done, &kernel.options, workload)
    }

    /// Our build of a module that has been through `done`.
    fn of_module(module: Arc<Module>, done: Pass, options: &Options, workload: &Arc<Workload>) -> Arc<Build> {
        Build::new(Builder::Wavepong, Origin::Passes { module, done, options: options.clone() }, workload)
    }

    /// What comes of a step before the schedule is final: it gets only the passes that no kernel can do without.
    pub fn of_step(module: Arc<Module>, done: Pass, options: &Options, workload: &Arc<Workload>) -> Arc<Build> {
        let build = Build::of_module(module, done.max(Pass::Pingpong), options, workload);
        if done < Pass::PropagateLayouts {
            let reason = "This step cannot be lowered, since its layouts are not settled yet. Go on to a later one.";
            build.trace.get_or_init(|| Err(Missing::skipped(reason)));
        }
        build
    }

    /// Our build from passes that have already run, on an input that had been through `done`.
    pub fn of_trace(trace: Arc<Trace>, done: Pass, workload: &Arc<Workload>) -> Arc<Build> {
        let build = Build::of_module(trace.steps[0].module.clone(), done, &trace.options, workload);
        build.trace.get_or_init(|| Ok(trace));
        build
    }

    pub fn of_triton(kernel: &Kernel, files: &TritonFiles, workload: &Arc<Workload>) -> Arc<Build> {
        let kernel = Box::new(Kernel { options: files.options.clone(), ..kernel.clone() });
        Build::new(Builder::Triton, Origin::Triton { files: files.clone(), kernel }, workload)
    }

    /// The same schedule of `kernel`, built by the user's Triton. `None` if that is not at hand.
    pub fn rebuilt_by_triton(&self, kernel: &Kernel) -> Option<Arc<Build>> {
        kernel.back_end.as_ref()?;
        let files = kernel.order_from_triton(self.trace().ok()?)?;
        Some(Build::of_triton(kernel, &files, &self.workload))
    }

    pub fn of_binary(binary: &Binary, workload: &Arc<Workload>) -> Arc<Build> {
        let builder = if binary.is_ours() {
            Builder::Wavepong
        } else if binary.has_metadata() {
            Builder::Triton
        } else {
            Builder::Other
        };
        Build::new(builder, Origin::Binary(Box::new(binary.clone())), workload)
    }

    /// The same build on another workload. What does not depend on the workload is kept.
    pub fn on(&self, workload: &Arc<Workload>) -> Arc<Build> {
        let build = Build::new(self.builder, self.origin.clone(), workload);
        if let Some(trace) = self.trace.get() {
            build.trace.get_or_init(|| trace.clone());
        }
        if let Some(code) = self.code.get() {
            build.code.get_or_init(|| code.clone());
        }
        build
    }

    /// The last pass that the first step of the trace had been through.
    pub fn done(&self) -> Pass {
        match self.origin {
            Origin::Passes { done, .. } => done,
            Origin::Triton { .. } | Origin::Binary(_) => Pass::CACHED,
        }
    }

    /// Whether a launch must keep all its workgroups resident.
    pub fn is_cooperative(&self) -> bool {
        match &self.origin {
            Origin::Passes { options, .. } => options.codegen.cooperative_grid,
            Origin::Triton { files, .. } => files.options.codegen.cooperative_grid,
            Origin::Binary(binary) => binary.metadata.settings.options().codegen.cooperative_grid,
        }
    }

    /// Whether the kernel's GPU is one that we have machine code for.
    pub fn has_machine_code(&self) -> bool {
        match &self.origin {
            Origin::Passes { options, .. } => options.arch.is_amd(),
            Origin::Triton { .. } | Origin::Binary(_) => true,
        }
    }

    /// The steps to a module with LDS offsets and barriers. For Triton's build they start at its `.ttgir`, which has
    /// neither. A pass that fails is recorded in the trace.
    pub fn trace(&self) -> Part<&Arc<Trace>> {
        borrowed(self.trace.get_or_init(|| match &self.origin {
            Origin::Passes { module, done, options } => Ok(Arc::new(Trace::run(module.clone(), *done, options))),
            Origin::Triton { files, .. } => match files.ttgir() {
                Some(scheduled) => Ok(Arc::new(scheduled?.trace())),
                None => Err(Missing::skipped("Triton's .ttgir is not beside its HSACO")),
            },
            Origin::Binary(_) => Err(Missing::skipped("an HSACO has no IR")),
        }))
    }

    /// A module with the layouts that the machine code was built from.
    pub(super) fn layouts(&self) -> Option<Arc<Module>> {
        match (self.trace(), &self.origin) {
            (Ok(trace), _) => Some(trace.last_module().clone()),
            (Err(_), Origin::Triton { kernel, .. }) => {
                Some(kernel.trace_through(Pass::PropagateLayouts).last_module().clone())
            }
            (Err(_), _) => None,
        }
    }

    /// The races that show in synchronisation and LDS addresses alone, in a few milliseconds.
    /// Finding none is no verdict: that takes [`Build::report`].
    pub fn quick_races(&self) -> Part<&Vec<Finding>> {
        borrowed(self.quick_races.get_or_init(|| check::quick_races(self.trace()?.finished()?)))
    }

    /// The races of the IR, from its synchronisation or, where that cannot tell, from launches.
    pub fn races(&self) -> Part<Vec<Finding>> {
        mend::races(self)
    }

    pub fn code(&self) -> Part<&Arc<Code>> {
        self.code_with(None)
    }

    /// The same. `tools` were started earlier, so that LLVM could load while the passes ran.
    pub fn code_with(&self, tools: Option<Toolchain>) -> Part<&Arc<Code>> {
        borrowed(self.code.get_or_init(|| match &self.origin {
            Origin::Passes { options, .. } => {
                let module = self.trace()?.finished()?;
                let tools = tools.map_or_else(Toolchain::start, Ok)?;
                Ok(Code::new(codegen::compile_with(tools, module, options)?, Some(module.clone()), &self.workload))
            }
            Origin::Triton { files, .. } => Ok(Code::new(files.binary()?.artifact()?, None, &self.workload)),
            Origin::Binary(binary) => Ok(Code::new(binary.artifact()?, None, &self.workload)),
        }))
    }

    /// The workload's chosen loop, in the machine code.
    pub fn timed_loop(&self) -> Part<&MachineLoop> {
        borrowed(self.timed_loop.get_or_init(|| loops::in_machine_code(self, self.code()?)))
    }

    pub fn timeline(&self) -> Part<&Arc<Timeline>> {
        borrowed(self.timeline.get_or_init(|| Ok(Arc::new(Timeline::predict(self)?))))
    }

    /// The request's thread trace, if it is one of this build.
    pub fn thread_trace(&self) -> Part<&MatchedTrace> {
        borrowed(self.thread_trace.get_or_init(|| {
            let trace = self.workload.request.measured.as_ref().ok_or(Missing::skipped("no thread trace was given"))?;
            trace.matched_with(&self.code()?.artifact.object).map_err(Missing::skipped)
        }))
    }

    /// What that trace says of the chosen loop.
    pub fn measured(&self) -> Part<&Arc<Measured>> {
        borrowed(self.measured.get_or_init(|| {
            Ok(Arc::new(Measured::new(self.thread_trace()?, self.code()?, &self.timed_loop()?.cycle)?))
        }))
    }

    /// The full check. Whatever it could not look at is in the report.
    pub fn report(&self) -> &Arc<Report> {
        self.report.get_or_init(|| Arc::new(check::check(self)))
    }

    /// The least change that removes the races of this build's schedule; `None` if it needs none.
    pub fn mend(&self) -> Part<Option<&Arc<Mend>>> {
        let mend = borrowed(self.mend.get_or_init(|| Ok(mend::find(self)?.map(Arc::new))))?;
        Ok(mend.as_ref())
    }
}
