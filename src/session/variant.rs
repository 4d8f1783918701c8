//! A kernel under one set of options and edits, as the steps that the user walks through.

use std::cell::OnceCell;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::build::BuildJobs;
use super::jobs::{Job, Workers};
use super::nearest::{Nearest, nearest};
use super::page::Page;
use crate::analysis::clusters::of_loop;
use crate::evaluate::loops::Loops;
use crate::evaluate::mend::{MEND, Mend};
use crate::evaluate::{Build, Evaluation, Request, Workload, rescheduled};
use crate::input::{Input, Kernel, Log};
use crate::ir::{Module, OpId};
use crate::passes::{Decision, Outcome, Pass, Step, Trace};

const HAND_EDITS: &str = "hand edits";

/// All that a variant is made from. It is cheap to keep, which is how undo works.
#[derive(Clone)]
pub struct Recipe {
    pub kernel: Kernel,
    /// Triton's own passes, which are then shown in place of ours.
    pub log: Option<Arc<Log>>,
    pub edits: Option<Edits>,
    pub request: Request,
}

#[derive(Clone)]
pub struct Edits {
    /// The passes as they ran before the first edit.
    pub unedited: Arc<Trace>,
    /// False while a mend is the only change.
    pub is_by_hand: bool,
    /// The ops that a mend changed or added.
    pub mended: Vec<OpId>,
    /// What stands in for the result of pingpong.
    pub module: Arc<Module>,
    pub notes: Vec<String>,
    /// The prediction before the first of them, if it had been made by then.
    pub cycles_before: Option<f64>,
}

pub struct Variant {
    pub recipe: Recipe,
    pub trace: Arc<Trace>,
    /// Never empty.
    pub stops: Vec<Stop>,
    pub(super) workers: Workers,
    pub evaluation: Evaluation,
    pub(super) build: BuildJobs,
    tritons_build: Option<BuildJobs>,
    nearest: OnceCell<Job<Nearest>>,
}

/// One entry in the list of steps.
pub struct Stop {
    pub title: String,
    pub content: Content,
    pub(super) page: OnceCell<Arc<Page>>,
    /// For a step before the schedule is final: what would come of it with no further pass.
    pub(super) build: OnceCell<BuildJobs>,
}

pub enum Content {
    Ir(Step),
    /// A log's dump, parsed when it is first looked at. `None` is for one that we cannot parse.
    Dump(Arc<Log>, OnceCell<Option<Step>>),
    Failure(String),
    LlvmIr,
    Assembly,
}

impl Recipe {
    pub fn of(input: Input) -> Result<Recipe> {
        match input {
            Input::Kernel(kernel) => Ok(kernel.into()),
            Input::Log(log) => {
                let kernel = log.kernel(log.last_ttgir())?;
                Ok(Recipe { log: Some(Arc::new(log)), ..kernel.into() })
            }
            Input::Choice(entries) => bail!("it now holds {} kernels; open it again to choose one", entries.len()),
            Input::Binary(binary) => bail!(
                "{} is machine code without its IR. Open the kernel's .ttir or .ttgir, and the .hsaco beside it is shown too",
                binary.path.display()
            ),
        }
    }

    /// The same request on other settings, without the edits. The user's launch does not fit another GEMM.
    pub fn with_kernel(&self, kernel: Kernel) -> Recipe {
        let mut request = self.request.clone();
        if kernel.gemm != self.kernel.gemm {
            request.launch = None;
        }
        Recipe { request, ..kernel.into() }
    }

    fn trace(&self) -> Trace {
        let Some(edits) = &self.edits else {
            return self.kernel.trace();
        };
        let decisions = edits.notes.iter().rev().map(|note| Decision::about(None).applied(note)).collect();
        let title = if edits.is_by_hand { HAND_EDITS } else { MEND };
        rescheduled(&edits.unedited, self.kernel.done, title, edits.module.clone(), decisions)
    }

    /// A change of settings or of the file may have taken away the loop that was asked for.
    fn workload(&self) -> Arc<Workload> {
        Workload::of_kernel(&self.kernel, self.request.clone()).unwrap_or_else(|_| {
            let request = Request { loop_number: None, ..self.request.clone() };
            Workload::of_kernel(&self.kernel, request).expect("only the number of a loop can be refused")
        })
    }
}

impl From<Kernel> for Recipe {
    fn from(kernel: Kernel) -> Recipe {
        Recipe { kernel, log: None, edits: None, request: Request::default() }
    }
}

/// The name of the chosen loop's schedule, whether our pass made it or the input already had it.
pub fn schedule_name(loops: &Loops, trace: &Trace) -> Option<String> {
    if let Some(decision) = loops.schedule(loops.chosen(), trace)
        && decision.outcome == Outcome::Applied
    {
        return Some(decision.summary.clone());
    }
    let module = trace.module_after(Pass::Pingpong);
    of_loop(module, loops.chosen_in(module)?)?.is_pingponged().then(|| "as given".into())
}

impl Stop {
    fn new(title: &str, content: Content) -> Stop {
        Stop { title: title.into(), content, page: OnceCell::new(), build: OnceCell::new() }
    }

    /// The pass that it is a part of.
    pub fn group(&self) -> Option<&'static str> {
        match &self.content {
            Content::Ir(step) if step.part.is_some() && !self.is_edits() => Some(step.pass.title()),
            _ => None,
        }
    }

    /// Whether it holds hand edits or a mend.
    pub fn is_edits(&self) -> bool {
        self.title == HAND_EDITS || self.title == MEND
    }

    pub fn pass(&self) -> Option<Pass> {
        match &self.content {
            Content::Ir(step) => Some(step.pass),
            _ => None,
        }
    }
}

fn stops_of_trace(trace: &Trace) -> Vec<Stop> {
    let mut stops: Vec<Stop> =
        trace.steps.iter().map(|step| Stop::new(step.title(), Content::Ir(step.clone()))).collect();
    match &trace.failure {
        Some((pass, error)) => stops.push(Stop::new(pass.title(), Content::Failure(error.render()))),
        None if trace.options.arch.is_amd() => {
            stops.extend([Stop::new("LLVM IR", Content::LlvmIr), Stop::new("AMDGCN", Content::Assembly)])
        }
        None => {}
    }
    stops
}

/// A dump comes before its pass, so it shows the work of the previous dump's.
fn stops_of_log(log: &Arc<Log>) -> Vec<Stop> {
    let passes = log.dumps.iter().map(|dump| dump.next_pass.as_str());
    let titles = passes.map(|pass| {
        pass.split_once('-').filter(|(prefix, _)| prefix.starts_with("triton")).map_or(pass, |(_, rest)| rest)
    });
    let stop = |title| Stop::new(title, Content::Dump(log.clone(), OnceCell::new()));
    std::iter::once(Pass::Input.title()).chain(titles).take(log.dumps.len()).map(stop).collect()
}

impl Variant {
    pub fn new(recipe: Recipe, workers: &Workers) -> Variant {
        let trace = Arc::new(recipe.trace());
        let stops = match (&recipe.log, &recipe.edits) {
            (Some(log), None) => stops_of_log(log),
            _ => stops_of_trace(&trace),
        };
        let (kernel, workload) = (&recipe.kernel, recipe.workload());
        let ours = Build::of_trace(trace.clone(), kernel.done, &workload);
        let theirs = kernel.triton.as_ref().map(|files| Build::of_triton(kernel, files, &workload));
        let is_unchanged = kernel.is_as_triton_built_it() && recipe.edits.is_none();
        Variant {
            build: BuildJobs::new(ours.clone(), workers),
            tritons_build: theirs.clone().map(|theirs| BuildJobs::new(theirs, workers)),
            evaluation: Evaluation { triton: theirs.filter(|_| is_unchanged), ours: Some(ours), workload },
            workers: workers.clone(),
            nearest: OnceCell::new(),
            recipe,
            trace,
            stops,
        }
    }

    pub fn build(&self) -> &BuildJobs {
        &self.build
    }

    /// Triton's files, which stay at hand to compare with after a change.
    pub fn tritons_build(&self) -> Option<&BuildJobs> {
        self.tritons_build.as_ref()
    }

    /// The build that the user runs: Triton's while the variant is what Triton built, and else ours.
    pub fn subject(&self) -> &BuildJobs {
        match (&self.evaluation.triton, &self.tritons_build) {
            (Some(_), Some(theirs)) => theirs,
            _ => &self.build,
        }
    }

    /// The mend of our build, once it has a race and the mend has been found.
    pub fn mend(&self) -> Option<&Arc<Mend>> {
        Option::as_ref(self.build.mend()?.value()?)
    }

    pub fn loops(&self) -> &Loops {
        &self.evaluation.workload.loops
    }

    /// The pingpong pass's decision on the chosen loop.
    pub fn schedule(&self) -> Option<&Decision> {
        self.loops().schedule(self.loops().chosen(), &self.trace)
    }

    pub fn failure(&self) -> Option<String> {
        let of_a_pass = self.trace.failure.as_ref().map(|(pass, error)| format!("{} failed: {error}", pass.title()));
        of_a_pass.or_else(|| self.build.failure().filter(|_| self.trace.options.arch.is_amd()).map(str::to_owned))
    }

    /// The step at which the loop has its final order.
    pub fn schedule_stop(&self) -> usize {
        match &self.stops[0].content {
            Content::Dump(log, _) => log.last_ttgir(),
            _ => self.last_stop_of(Pass::Pingpong),
        }
    }

    pub fn last_stop_of(&self, pass: Pass) -> usize {
        self.stops.iter().rposition(|stop| stop.pass().is_some_and(|own| own <= pass)).unwrap_or(0)
    }

    /// For a loop without a schedule, the settings under which it gets one, once they are known.
    pub fn nearest(&self) -> Option<&Nearest> {
        let kernel = &self.recipe.kernel;
        if self.recipe.edits.is_some() || self.schedule()?.outcome == Outcome::Applied {
            return None;
        }
        let start = || {
            let kernel = kernel.clone();
            self.workers.searcher.start(move |monitor| Ok(nearest(&kernel, monitor)))
        };
        self.nearest.get_or_init(start).value().map(|found| &**found)
    }

    /// Gives up the work that only this step wanted, so that walking through the steps builds no backlog.
    pub(super) fn leave(&mut self, stop: usize) {
        if self.stops[stop].build.get().is_some_and(BuildJobs::is_running) {
            self.stops[stop].build.take();
        }
    }
}

impl Drop for Variant {
    fn drop(&mut self) {
        self.evaluation.workload.monitor.cancel();
    }
}
