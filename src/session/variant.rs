//! A kernel under one set of options and edits, as the steps that the user walks through.

use std::cell::OnceCell;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::build::Build;
use super::jobs::{Job, Workers};
use super::nearest::{Nearest, nearest};
use super::page::Page;
use crate::analysis::clusters::{main_loop, of_loop};
use crate::input::{Input, Kernel, Log};
use crate::ir::Module;
use crate::passes::{Decision, Outcome, Pass, Step, Trace, pingpong};

const HAND_EDITS: &str = "hand edits";

/// All that a variant is made from. It is cheap to keep, which is how undo works.
#[derive(Clone)]
pub struct Recipe {
    pub kernel: Kernel,
    /// Triton's own passes, which are then shown in place of ours.
    pub log: Option<Arc<Log>>,
    pub edits: Option<Edits>,
}

#[derive(Clone)]
pub struct Edits {
    /// The steps up to the first of them.
    pub unedited: Arc<[Step]>,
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
    pub(super) build: Build,
    tritons_build: Option<Build>,
    nearest: OnceCell<Job<Nearest>>,
}

/// One entry in the list of steps.
pub struct Stop {
    pub title: String,
    pub content: Content,
    pub(super) page: OnceCell<Arc<Page>>,
    /// For a step before the schedule is final: what would come of it with no further pass.
    pub(super) build: OnceCell<Build>,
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
                Ok(Recipe { kernel: log.kernel(log.last_ttgir())?, log: Some(Arc::new(log)), edits: None })
            }
            Input::Choice(entries) => bail!("it now holds {} kernels; open it again to choose one", entries.len()),
            Input::Binary(binary) => bail!(
                "{} is machine code without its IR. Open the kernel's .ttir or .ttgir, and the .hsaco beside it is shown too",
                binary.path.display()
            ),
        }
    }

    fn trace(&self) -> Trace {
        let Some(edits) = &self.edits else {
            return self.kernel.trace();
        };
        let mut trace = Trace::run(edits.module.clone(), Pass::Pingpong, &self.kernel.options);
        let decisions = edits.notes.iter().rev().map(|note| Decision::about(None).applied(note)).collect();
        let edited =
            Step { pass: Pass::Pingpong, part: Some(HAND_EDITS.into()), module: edits.module.clone(), decisions };
        trace.steps.splice(..1, edits.unedited.iter().cloned().chain([edited]));
        trace
    }
}

impl From<Kernel> for Recipe {
    fn from(kernel: Kernel) -> Recipe {
        Recipe { kernel, log: None, edits: None }
    }
}

/// The pingpong pass's decision, if it gave the loop a schedule.
pub fn schedule_of(trace: &Trace) -> Option<&Decision> {
    pingpong::verdict(trace).filter(|decision| decision.outcome == Outcome::Applied)
}

/// The schedule's name, whether our pass made it or the input already had it.
pub fn schedule_name(trace: &Trace) -> Option<String> {
    schedule_of(trace).map(|decision| decision.summary.clone()).or_else(|| {
        let module = trace.module_after(Pass::Pingpong);
        of_loop(module, main_loop(module)?)?.is_pingponged().then(|| "as given".into())
    })
}

impl Stop {
    fn new(title: &str, content: Content) -> Stop {
        Stop { title: title.into(), content, page: OnceCell::new(), build: OnceCell::new() }
    }

    /// The pass that it is a part of.
    pub fn group(&self) -> Option<&'static str> {
        match &self.content {
            Content::Ir(step) if step.part.is_some() && !self.is_hand_edits() => Some(step.pass.title()),
            _ => None,
        }
    }

    pub fn is_hand_edits(&self) -> bool {
        self.title == HAND_EDITS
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
        Variant {
            build: Build::of_trace(trace.clone(), workers),
            tritons_build: Build::of_triton(&recipe.kernel, workers),
            workers: workers.clone(),
            nearest: OnceCell::new(),
            recipe,
            trace,
            stops,
        }
    }

    pub fn build(&self) -> &Build {
        &self.build
    }

    pub fn tritons_build(&self) -> Option<&Build> {
        self.tritons_build.as_ref()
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
        if self.recipe.edits.is_some() || pingpong::verdict(&self.trace)?.outcome == Outcome::Applied {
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
        if self.stops[stop].build.get().is_some_and(Build::is_running) {
            self.stops[stop].build.take();
        }
    }
}
