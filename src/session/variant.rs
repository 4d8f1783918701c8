//! A kernel under one set of options and edits, as the steps that the user walks through.

use std::cell::OnceCell;
use std::fmt;
use std::sync::Arc;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::advice::Advice;
use super::build::BuildJobs;
use super::edits::{Edits, SetAside};
use super::jobs::{Job, Progress, Workers};
use super::nearest::{Suggestion, Way, nearest};
use super::page::Page;
use super::searching::Searching;
use super::settings::request_for;
use crate::analysis::clusters::of_loop;
use crate::evaluate::loops::Loops;
use crate::evaluate::mend::Mend;
use crate::evaluate::{Build, Builder, Evaluation, Request, Workload};
use crate::input::{Input, Kernel, Log, TritonFiles};
use crate::passes::{Decision, Outcome, Pass, Step, StepId, SubStep, Trace};
use crate::text::counted;

/// All that a variant is made from. It is cheap to keep, which is how undo works.
#[derive(Clone)]
pub struct Recipe {
    pub kernel: Kernel,
    /// Triton's own passes, which are then shown in place of ours.
    pub log: Option<Arc<Log>>,
    pub edits: Option<Edits>,
    pub set_aside: Option<SetAside>,
    pub request: Request,
}

/// A recipe whose passes have run. Making one is the slow part of a variant, and can be done on any thread.
pub struct Prepared {
    pub recipe: Recipe,
    pub(super) trace: Arc<Trace>,
    workload: Arc<Workload>,
    /// What the user's Triton makes of a recipe that its cache does not hold.
    rebuilt: Option<TritonFiles>,
}

pub struct Variant {
    pub recipe: Recipe,
    pub trace: Arc<Trace>,
    /// Never empty.
    pub entries: Vec<StepEntry>,
    pub(super) workers: Workers,
    pub evaluation: Evaluation,
    pub(super) build: BuildJobs,
    tritons_build: Option<BuildJobs>,
    nearest: OnceCell<Job<Vec<Suggestion>>>,
    advice: OnceCell<Job<Advice>>,
    pub(super) searching: OnceCell<Searching>,
}

/// One entry in the list of steps.
pub struct StepEntry {
    pub id: EntryId,
    pub title: String,
    pub content: Content,
    pub(super) page: OnceCell<Arc<Page>>,
    /// For a step before the schedule is final: what would come of it with no further pass.
    pub(super) build: OnceCell<BuildJobs>,
}

/// What identifies a step across variants and in lessons. Its `Display` is the id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EntryId {
    Step(StepId),
    /// A log's dump after a pass that has another name than any of ours.
    Dump(String),
    LlvmIr,
    Assembly,
}

impl fmt::Display for EntryId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            EntryId::Step(id) => write!(f, "{id}"),
            EntryId::Dump(pass) => f.write_str(pass),
            EntryId::LlvmIr => f.write_str("llvm-ir"),
            EntryId::Assembly => f.write_str("amdgcn"),
        }
    }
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

    /// The same request on other settings, without the edits.
    pub fn with_kernel(&self, kernel: Kernel) -> Recipe {
        Recipe { request: request_for(&kernel, &self.kernel, &self.request), ..kernel.into() }
    }

    fn is_as_triton_built_it(&self) -> bool {
        self.kernel.is_as_triton_built_it() && self.edits.is_none()
    }

    pub(super) fn without_edits(&self) -> Recipe {
        Recipe { edits: None, set_aside: None, ..self.clone() }
    }

    /// The edits, whether or not they fit at present.
    pub(super) fn edits_in_hand(&self) -> Option<&Edits> {
        self.edits.as_ref().or(self.set_aside.as_ref().map(|set_aside| &set_aside.edits))
    }

    /// The edits to take along to other options or a new file. A mend alone stays behind: it suits one schedule of
    /// Triton's, and is offered again if it is needed.
    pub(super) fn lasting_edits(&self) -> Option<Edits> {
        let edits = self.edits_in_hand().filter(|edits| edits.part != SubStep::Mend)?;
        Some(Edits::new(edits.plan.clone(), edits.part))
    }

    /// A sentence for the user, if the edits do not fit.
    pub fn why_set_aside(&self) -> Option<String> {
        Some(format!("The schedule is Triton's, since {}.", self.set_aside.as_ref()?.reason))
    }

    /// A change of settings or of the file may have taken away the loop that was asked for.
    fn workload(&self) -> Arc<Workload> {
        Workload::of_kernel(&self.kernel, self.request.clone()).unwrap_or_else(|_| {
            let request = Request { loop_number: None, ..self.request.clone() };
            Workload::of_kernel(&self.kernel, request).expect("only the number of a loop can be refused")
        })
    }
}

impl Prepared {
    /// Edits that do not fit are set aside, and the loop stays as Triton has it.
    pub fn new(mut recipe: Recipe) -> Prepared {
        let workload = recipe.workload();
        let Some(mut edits) = recipe.edits.take() else {
            return Prepared::of_trace(Arc::new(recipe.kernel.trace()), workload, recipe);
        };
        let unedited = edits.unedited.get_or_insert_with(|| Arc::new(recipe.kernel.trace())).clone();
        match unedited.with_plan(recipe.kernel.done, &edits.plan, edits.part) {
            Ok(trace) => {
                recipe.edits = Some(edits);
                Prepared::of_trace(Arc::new(trace), workload, recipe)
            }
            Err(error) => {
                recipe.set_aside = Some(SetAside { edits, reason: error.message });
                Prepared::of_trace(unedited, workload, recipe)
            }
        }
    }

    fn of_trace(trace: Arc<Trace>, workload: Arc<Workload>, recipe: Recipe) -> Prepared {
        let rebuilt = if recipe.is_as_triton_built_it() { None } else { recipe.kernel.order_from_triton(&trace) };
        Prepared { recipe, trace, workload, rebuilt }
    }

    /// The makings of a second variant, whose work goes on when the first is dropped.
    pub fn duplicate(&self) -> Prepared {
        Prepared {
            recipe: self.recipe.clone(),
            trace: self.trace.clone(),
            workload: self.workload.renewed(),
            rebuilt: self.rebuilt.clone(),
        }
    }
}

impl From<Kernel> for Recipe {
    /// A plan that the kernel came with becomes its edits, so that Triton's own schedule is shown before it.
    fn from(mut kernel: Kernel) -> Recipe {
        let edits = kernel.plan.take().map(|plan| Edits::new(plan, SubStep::Plan));
        Recipe { kernel, log: None, edits, set_aside: None, request: Request::default() }
    }
}

/// The name of the chosen loop's schedule, whether our pass made it or the input already had it.
pub fn schedule_name(loops: &Loops, trace: &Trace) -> Option<String> {
    if let Some(decision) = loops.schedule(loops.chosen(), trace)
        && let Some(schedule) = decision.applied_schedule()
    {
        return Some(schedule.title().to_owned());
    }
    let module = trace.module_after(Pass::Pingpong);
    let clusters = of_loop(module, loops.chosen_in(module)?)?;
    let stages =
        clusters.clusters.iter().filter(|cluster| cluster.stage.is_some()).unique_by(|stage| stage.name()).count();
    if stages > 0 {
        return Some(counted(stages, "stage"));
    }
    if clusters.is_pingponged() { Some("as given".into()) } else { None }
}

impl StepEntry {
    fn new(id: EntryId, title: &str, content: Content) -> StepEntry {
        StepEntry { id, title: title.into(), content, page: OnceCell::new(), build: OnceCell::new() }
    }

    /// The pass that it is a part of.
    pub fn group(&self) -> Option<&'static str> {
        match &self.content {
            Content::Ir(step) if step.part.is_some() && !self.is_edits() => Some(step.pass.title()),
            _ => None,
        }
    }

    /// Whether it holds a plan, hand edits, a mend or a search's result.
    pub fn is_edits(&self) -> bool {
        matches!(
            self.id,
            EntryId::Step(StepId {
                part: Some(SubStep::Plan | SubStep::HandEdits | SubStep::Mend | SubStep::Search),
                ..
            })
        )
    }

    pub fn pass(&self) -> Option<Pass> {
        match &self.content {
            Content::Ir(step) => Some(step.pass),
            _ => None,
        }
    }
}

fn entries_of_trace(trace: &Trace) -> Vec<StepEntry> {
    let mut entries = Vec::new();
    for step in &trace.steps {
        entries.push(StepEntry::new(EntryId::Step(step.id()), step.title(), Content::Ir(step.clone())));
    }
    if let Some((pass, error)) = &trace.failure {
        entries.push(StepEntry::new(EntryId::Step((*pass).into()), pass.title(), Content::Failure(error.render())));
    } else if trace.options.arch.is_amd() {
        entries.push(StepEntry::new(EntryId::LlvmIr, "LLVM IR", Content::LlvmIr));
        entries.push(StepEntry::new(EntryId::Assembly, "AMDGCN", Content::Assembly));
    }
    entries
}

/// A log names each dump after the pass that is about to run. We name it after the pass that made it.
fn entries_of_log(log: &Arc<Log>) -> Vec<StepEntry> {
    let mut entries = Vec::new();
    let mut name = Pass::Input.title();
    for dump in &log.dumps {
        let id = match name.parse::<Pass>() {
            Ok(pass) => EntryId::Step(pass.into()),
            Err(_) => EntryId::Dump(name.to_owned()),
        };
        entries.push(StepEntry::new(id, name, Content::Dump(log.clone(), OnceCell::new())));
        name = match dump.next_pass.split_once('-') {
            Some((dialect, rest)) if dialect.starts_with("triton") => rest,
            _ => &dump.next_pass,
        };
    }
    entries
}

impl Variant {
    pub fn new(prepared: Prepared, workers: &Workers) -> Variant {
        let Prepared { recipe, trace, workload, rebuilt } = prepared;
        let entries = match (&recipe.log, &recipe.edits) {
            (Some(log), None) => entries_of_log(log),
            _ => entries_of_trace(&trace),
        };
        let kernel = &recipe.kernel;
        if let Some(back_end) = &kernel.back_end {
            back_end.load_ahead();
        }
        let ours = Build::of_trace(trace.clone(), kernel.done, &workload);
        let is_current = rebuilt.is_some() || recipe.is_as_triton_built_it();
        let files = rebuilt.as_ref().or(kernel.triton.as_ref().filter(|_| !kernel.is_rewritten()));
        let theirs = files.map(|files| Build::of_triton(kernel, files, &workload));
        Variant {
            build: BuildJobs::new(ours.clone(), workers),
            tritons_build: theirs.clone().map(|theirs| BuildJobs::new(theirs, workers)),
            evaluation: Evaluation { triton: theirs.filter(|_| is_current), ours: Some(ours), other: None, workload },
            workers: workers.clone(),
            nearest: OnceCell::new(),
            advice: OnceCell::new(),
            searching: OnceCell::new(),
            recipe,
            trace,
            entries,
        }
    }

    pub fn build(&self) -> &BuildJobs {
        &self.build
    }

    /// Triton's build of this variant, or else the one in its cache, which stays at hand to compare with.
    pub fn tritons_build(&self) -> Option<&BuildJobs> {
        self.tritons_build.as_ref()
    }

    /// The build that the user runs: Triton's where there is one of this very variant, and else ours.
    pub fn subject(&self) -> &BuildJobs {
        match (&self.evaluation.triton, &self.tritons_build) {
            (Some(_), Some(theirs)) => theirs,
            _ => &self.build,
        }
    }

    /// The build whose figures an edit is judged by: Triton's, if that is at hand to build the edits too.
    pub fn edited_build(&self) -> &BuildJobs {
        match Builder::for_variants_of(&self.recipe.kernel) {
            Builder::Triton => self.subject(),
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
        if let Some((pass, error)) = &self.trace.failure {
            return Some(format!("{} failed: {error}", pass.title()));
        }
        let reason = self.build.failure()?;
        // A kernel for another vendor's GPU is not expected to have machine code.
        if self.trace.options.arch.is_amd() { Some(reason.to_owned()) } else { None }
    }

    /// The step at which the loop has its final order.
    pub fn schedule_index(&self) -> usize {
        match &self.entries[0].content {
            Content::Dump(log, _) => log.last_ttgir(),
            _ => self.last_index_of(Pass::Pingpong),
        }
    }

    pub fn last_index_of(&self, pass: Pass) -> usize {
        self.entries.iter().rposition(|entry| entry.pass().is_some_and(|own| own <= pass)).unwrap_or(0)
    }

    /// For a loop without a schedule, the search for the changes under which it gets one.
    fn nearest(&self) -> Option<&Job<Vec<Suggestion>>> {
        if self.recipe.edits.is_some() || self.schedule()?.outcome == Outcome::Applied {
            return None;
        }
        Some(self.nearest.get_or_init(|| {
            let (kernel, present) = (self.recipe.kernel.clone(), self.evaluation.clone());
            self.workers.searcher.start(move |monitor| Ok(nearest(&kernel, &present, monitor)))
        }))
    }

    /// A schedule that only heuristics keep from the loop, whether or not it is faster.
    pub fn forcible(&self) -> Option<&Suggestion> {
        self.nearest()?.value()?.iter().find(|suggestion| matches!(suggestion.way, Way::Force))
    }

    /// `None` for a loop that has a schedule.
    pub fn advice(&self) -> Option<Progress<'_, Advice>> {
        let suggestions = match self.nearest()?.progress() {
            Progress::Running => return Some(Progress::Running),
            Progress::Failed(reason) => return Some(Progress::Failed(reason)),
            Progress::Done(suggestions) => suggestions,
        };
        let job = self.advice.get_or_init(|| {
            let (suggestions, kernel) = (suggestions.clone(), self.recipe.kernel.clone());
            let present = self.evaluation.clone();
            self.workers.searcher.start(move |monitor| Ok(Advice::of(&suggestions, &kernel, &present, monitor)))
        });
        Some(job.progress())
    }

    /// Gives up the work that only this step wanted, so that walking through the steps builds no backlog.
    pub(super) fn leave(&mut self, index: usize) {
        if self.entries[index].build.get().is_some_and(BuildJobs::is_running) {
            self.entries[index].build.take();
        }
    }
}

impl Drop for Variant {
    fn drop(&mut self) {
        self.evaluation.workload.monitor.cancel();
    }
}
