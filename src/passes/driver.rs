//! Runs the passes of a pipeline, and keeps the module after each as a step of a trace.

use std::sync::Arc;

use strum::{Display, EnumIter, EnumString};

use super::{
    Decision, FrontEnd, Language, Options, StepId, SubStep, allocate, barriers, buffer_ops, coalesce, infer_layouts,
    matmul, pingpong, pipeline, propagate, reorder, sanitizer, simplify, transpose, unroll, waits, warp_pipeline,
};
use crate::ir::{self, Error, Module, Result};

/// Every pass, in an order that each pipeline keeps. Its `Display` is the id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Pass {
    /// No pass: the module as it was read.
    Input,
    AssignLayouts,
    SelectMatrix,
    PropagateLayouts,
    AssignLatencies,
    ScheduleLoops,
    Pipeline,
    Transpose,
    Reorder,
    InferLayouts,
    Simplify,
    Unroll,
    WarpPipeline,
    ConvertWarpPipeline,
    /// In any pipeline, the schedule is final once this place is passed.
    Pingpong,
    BufferOps,
    Waits,
    AllocateLds,
    Sanitize,
    Barriers,
}

/// What a pass reads its options from and reports to.
pub struct Context<'a> {
    pub options: &'a Options,
    decisions: Vec<Decision>,
    sub_steps: Vec<(SubStep, Module, Vec<Decision>)>,
}

/// The module after a pass, or after a part of one.
#[derive(Clone, Debug)]
pub struct Step {
    pub pass: Pass,
    /// For a pass that is shown in several steps, which of them this is.
    pub part: Option<SubStep>,
    pub module: Arc<Module>,
    pub decisions: Vec<Decision>,
}

/// The steps that a module went through, of which the first is the input.
#[derive(Clone, Debug)]
pub struct Trace {
    pub options: Options,
    /// The last pass that the input had been through.
    done: Pass,
    pub steps: Vec<Step>,
    /// The pass that failed, if one did. The steps before it stand.
    pub failure: Option<(Pass, Error)>,
}

impl Pass {
    /// The last of the passes whose work the author of a Gluon kernel does by hand.
    pub const BY_HAND: Pass = Pass::Reorder;
    /// The last pass whose work a Triton cache's `.ttgir` holds.
    pub const CACHED: Pass = Pass::Waits;
    pub const LAST: Pass = Pass::Barriers;

    pub fn title(self) -> &'static str {
        match self {
            Pass::Input => "input",
            Pass::AssignLayouts => "assign layouts",
            Pass::SelectMatrix => "matrix instructions",
            Pass::PropagateLayouts => "propagate layouts",
            Pass::AssignLatencies => "assign latencies",
            Pass::ScheduleLoops => "schedule loops",
            Pass::Pipeline => "pipeline",
            Pass::Transpose => "in-thread transpose",
            Pass::Reorder => "reorder",
            Pass::InferLayouts => "infer layouts",
            Pass::Simplify => "simplify",
            Pass::Unroll => "unroll",
            Pass::WarpPipeline => "cut into stages",
            Pass::ConvertWarpPipeline => "warp pipeline",
            Pass::Pingpong => "pingpong",
            Pass::BufferOps => "buffer ops",
            Pass::Waits => "count waits",
            Pass::AllocateLds => "allocate LDS",
            Pass::Sanitize => "sanitizer",
            Pass::Barriers => "barriers",
        }
    }

    /// Runs the pass as `triton-opt` does, for `opt`: whatever the GPU or the switches, and with what Triton's pass
    /// leaves for later ones to tidy.
    pub fn run_alone(self, module: &mut Module, cx: &mut Context) -> Result<()> {
        match self {
            Pass::SelectMatrix => matmul::run_alone(module, cx),
            Pass::Pipeline => pipeline::expand_alone(module, cx),
            Pass::Transpose => transpose::run_alone(module, cx),
            Pass::ConvertWarpPipeline => warp_pipeline::convert_alone(module, cx),
            Pass::Pingpong => pingpong::run_alone(module, cx),
            Pass::BufferOps => buffer_ops::run_alone(module, cx),
            Pass::Sanitize => sanitizer::run_alone(module, cx),
            _ => self.run(module, cx),
        }
    }

    fn run(self, module: &mut Module, cx: &mut Context) -> Result<()> {
        match self {
            Pass::Input => Ok(()),
            Pass::AssignLayouts => coalesce::run(module, cx),
            Pass::SelectMatrix => matmul::run(module, cx),
            Pass::PropagateLayouts => propagate::run(module, cx),
            Pass::AssignLatencies => pipeline::assign_latencies(module, cx),
            Pass::ScheduleLoops => pipeline::schedule_loops(module, cx),
            Pass::Pipeline => pipeline::expand(module, cx),
            Pass::Transpose => transpose::run(module, cx),
            Pass::Reorder => reorder::run(module, cx),
            Pass::InferLayouts => infer_layouts::run(module, cx),
            Pass::Simplify => simplify::run(module, cx),
            Pass::Unroll => unroll::run(module, cx),
            Pass::WarpPipeline => warp_pipeline::cut(module, cx),
            Pass::ConvertWarpPipeline => warp_pipeline::convert(module, cx),
            Pass::Pingpong => pingpong::run(module, cx),
            Pass::BufferOps => buffer_ops::run(module, cx),
            Pass::Waits => waits::run(module, cx),
            Pass::AllocateLds => allocate::run(module, cx),
            Pass::Sanitize => sanitizer::run(module, cx),
            Pass::Barriers => barriers::run(module, cx),
        }
    }
}

impl<'a> Context<'a> {
    pub fn new(options: &'a Options) -> Context<'a> {
        Context { options, decisions: Vec::new(), sub_steps: Vec::new() }
    }

    pub fn decide(&mut self, decision: Decision) {
        self.decisions.push(decision);
    }

    /// Ends a part of the pass, with the decisions made since the last one. The module must be valid here.
    /// A pass that has parts ends with one; what it does after that is added to it.
    pub fn checkpoint(&mut self, part: SubStep, module: &Module) {
        self.sub_steps.push((part, module.clone(), std::mem::take(&mut self.decisions)));
    }

    /// Every decision so far.
    pub fn decisions(&self) -> impl Iterator<Item = &Decision> {
        self.sub_steps.iter().flat_map(|(_, _, decisions)| decisions).chain(&self.decisions)
    }

    fn into_steps(self, pass: Pass, module: Module) -> Vec<Step> {
        let mut steps = Vec::new();
        for (part, module, decisions) in self.sub_steps {
            steps.push(Step { pass, part: Some(part), module: Arc::new(module), decisions });
        }
        let module = Arc::new(module);
        match steps.last_mut() {
            Some(last) => {
                last.module = module;
                last.decisions.extend(self.decisions);
            }
            None => steps.push(Step { pass, part: None, module, decisions: self.decisions }),
        }
        steps
    }
}

impl Step {
    pub fn id(&self) -> StepId {
        StepId { pass: self.pass, part: self.part }
    }

    pub fn title(&self) -> &'static str {
        self.id().title()
    }
}

impl Trace {
    /// Runs every pass after `done` on a module that has been through `done`.
    pub fn run(module: impl Into<Arc<Module>>, done: Pass, options: &Options) -> Trace {
        Trace::run_through(module, done, Pass::LAST, options)
    }

    /// The same, stopping after `last`.
    pub fn run_through(module: impl Into<Arc<Module>>, done: Pass, last: Pass, options: &Options) -> Trace {
        let input = Step { pass: Pass::Input, part: None, module: module.into(), decisions: Vec::new() };
        let mut trace = Trace { options: options.clone(), done, steps: vec![input], failure: None };
        trace.run_passes(done, last);
        trace
    }

    /// The trace as it would be with `step` after the steps of its pass. The passes that follow run again.
    pub fn resume_from(&self, step: Step) -> Trace {
        let done = self.done.max(step.pass);
        let mut steps = self.steps.clone();
        steps.retain(|earlier| earlier.pass <= step.pass);
        steps.push(step);
        let mut trace = Trace { options: self.options.clone(), done: self.done, steps, failure: None };
        trace.run_passes(done, Pass::LAST);
        trace
    }

    /// The trace with another schedule in place of the result of pingpong.
    pub fn with_schedule(&self, part: SubStep, module: Arc<Module>, decisions: Vec<Decision>) -> Trace {
        self.resume_from(Step { pass: Pass::Pingpong, part: Some(part), module, decisions })
    }

    /// The trace of a Gluon kernel with other stages, which `module` has as markers. The error is Triton's for them.
    pub fn with_stages(&self, part: SubStep, mut module: Module, decisions: Vec<Decision>) -> Result<Trace> {
        warp_pipeline::cut(&mut module, &mut Context::new(&self.options))?;
        Ok(self.resume_from(Step { pass: Pass::WarpPipeline, part: Some(part), module: Arc::new(module), decisions }))
    }

    /// Runs the passes after `done` on the last step, through `last` or until one fails.
    fn run_passes(&mut self, done: Pass, last: Pass) {
        for &pass in FrontEnd::for_options(&self.options).passes_after(done) {
            if pass > last {
                return;
            }
            // The sanitizer is a step only on request. Any other pass that is switched off still runs, to say so.
            if pass == Pass::Sanitize && !self.options.sanitize {
                continue;
            }
            if pass == Pass::InferLayouts && !infer_layouts::is_needed(self.last_module()) {
                continue;
            }
            if let Err(error) = self.apply(pass) {
                self.failure = Some((pass, error));
                return;
            }
        }
    }

    fn apply(&mut self, pass: Pass) -> Result<()> {
        let mut module = Module::clone(self.last_module());
        let mut cx = Context::new(&self.options);
        pass.run(&mut module, &mut cx)?;
        let steps = cx.into_steps(pass, module);
        // The next pass relies on the last part alone. The others are verified while testing.
        let first_verified = if cfg!(debug_assertions) { 0 } else { steps.len() - 1 };
        for step in &steps[first_verified..] {
            ir::verify(&step.module).map_err(|error| error.prefixed(format!("after `{}`", step.title())))?;
        }
        self.steps.extend(steps);
        Ok(())
    }

    /// The module after the last step that succeeded.
    pub fn last_module(&self) -> &Arc<Module> {
        &self.steps.last().expect("a trace starts with its input").module
    }

    /// The module after every pass, or the failure.
    pub fn finished(&self) -> Result<&Arc<Module>> {
        match &self.failure {
            Some((_, error)) => Err(error.clone()),
            None => Ok(self.last_module()),
        }
    }

    /// The module as it stood once `pass` and all before it had run, or as far as they got.
    pub fn module_after(&self, pass: Pass) -> &Arc<Module> {
        &self.steps.iter().rfind(|step| step.pass <= pass).expect("a trace starts with its input").module
    }

    /// The module that a cache's `.ttgir` holds. Gluon's has its stages, unless the schedule changed after they went.
    pub fn cached_module(&self) -> &Arc<Module> {
        let is_rescheduled = self.steps.iter().any(|step| step.pass == Pass::Pingpong);
        if self.options.language == Language::Gluon && !is_rescheduled {
            return self.module_after(Pass::WarpPipeline);
        }
        self.module_after(Pass::CACHED)
    }

    pub fn decisions(&self) -> impl Iterator<Item = (Pass, &Decision)> {
        self.steps.iter().flat_map(|step| step.decisions.iter().map(|decision| (step.pass, decision)))
    }
}
