//! One exploration as plain data: the steps, the cursor, changes with undo, a comparison and the jobs behind them.

mod build;
mod catalog;
mod export;
mod figures;
mod follow;
mod jobs;
mod labels;
pub mod lessons;
mod nearest;
mod page;
mod place;
mod settings;
mod sweeping;
mod tab;
mod variant;
mod watch;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};

pub use build::{BuildJobs, Compiled, Verdict};
pub use catalog::Catalog;
pub use export::{Export, Shown};
pub use figures::{Figure, Reading};
pub use follow::follow;
pub use jobs::{Job, Progress, Workers};
pub use labels::{Label, Labels};
pub use nearest::Suggestion;
pub use page::{Mark, Page, Row};
pub use place::Place;
pub use settings::{Change, Setting, changed, differences, in_words};
pub use sweeping::{Sweeping, configurations};
pub use tab::Tab;
pub use variant::{Content, Edits, Recipe, Stop, Variant};

use self::watch::Watch;
use crate::evaluate::Workload;
use crate::input::{Input, Kernel};
use crate::inspect::dots;
use crate::ir::{Module, OpId};
use crate::passes::edit::{self, Edit};
use crate::passes::{Outcome, Pass};

/// Reads the input afresh.
pub type Opener = Arc<dyn Fn() -> Result<Input> + Send + Sync>;

pub struct Session {
    workers: Workers,
    /// The input as it was last read.
    opened: Recipe,
    current: Variant,
    /// What `current` is shown beside.
    baseline: Option<Variant>,
    undone: Vec<Recipe>,
    history: Vec<Recipe>,
    stop: usize,
    /// The op that the user last chose, and its module. It outlasts the steps that lack it.
    anchor: Option<(OpId, Arc<Module>)>,
    selected: Option<OpId>,
    /// The edits as they were last saved, and the file.
    saved: Option<Arc<Module>>,
    saved_in: Option<PathBuf>,
    watch: Option<(Watch, Opener)>,
    /// Why the file as it now stands cannot be read.
    broken_save: Option<String>,
}

impl Session {
    /// Opens an input under the command line's request. Also returns what looks like a mistake in the launch.
    pub fn open(input: Input, workers: &Workers) -> Result<(Session, Vec<String>)> {
        let (recipe, warnings) = requested(input, workers)?;
        Ok((Session::new(recipe, workers), warnings))
    }

    /// Opens on the schedule, with the cursor on the main loop's first dot.
    pub fn new(recipe: Recipe, workers: &Workers) -> Session {
        let current = Variant::new(recipe.clone(), workers);
        let mut session = Session {
            workers: workers.clone(),
            opened: recipe,
            stop: current.schedule_stop(),
            current,
            baseline: None,
            undone: Vec::new(),
            history: Vec::new(),
            anchor: None,
            selected: None,
            saved: None,
            saved_in: None,
            watch: None,
            broken_save: None,
        };
        let module = session.here().step().module.clone();
        let ops: Vec<OpId> = dots::loop_first(&module, session.here().main_loop()).collect();
        if let Some(&op) = ops.iter().find(|&&op| module[op].kind.is_dot()).or(ops.first()) {
            session.select(op);
        }
        session
    }

    /// Reloads through `opener` whenever the kernel's file changes.
    pub fn watch(&mut self, opener: Opener) -> Result<()> {
        if let Some(path) = &self.opened.kernel.path {
            self.watch = Some((Watch::new(path, self.workers.wake.clone())?, opener));
        }
        Ok(())
    }

    pub fn workers(&self) -> &Workers {
        &self.workers
    }

    pub fn kernel(&self) -> &Kernel {
        &self.current.recipe.kernel
    }

    pub fn opened(&self) -> &Kernel {
        &self.opened.kernel
    }

    pub fn here(&self) -> Place<'_> {
        Place { variant: &self.current, index: self.stop }
    }

    /// The same step of the variant that is compared with.
    pub fn beside(&self) -> Option<Place<'_>> {
        Some(self.here().in_variant(self.baseline.as_ref()?))
    }

    pub fn go_to(&mut self, stop: usize) {
        let stop = stop.min(self.current.stops.len() - 1);
        if stop != self.stop {
            self.current.leave(self.stop);
            self.stop = stop;
            self.follow_anchor();
        }
    }

    pub fn selected(&self) -> Option<OpId> {
        self.selected
    }

    pub fn select(&mut self, op: OpId) {
        self.anchor = Some((op, self.here().step().module.clone()));
        self.selected = Some(op);
    }

    fn follow_anchor(&mut self) {
        let module = &self.here().step().module;
        let followed = self.anchor.as_ref().and_then(|(op, from)| follow(*op, from, module));
        self.selected = followed.or_else(|| self.here().main_loop());
    }

    /// The innermost loop around the cursor, or else the main one.
    pub fn loop_in_focus(&self) -> Option<OpId> {
        self.here().loop_around(self.selected)
    }

    /// Moves the cursor to the next loop. If that has dots, it is timed from now on.
    pub fn select_next_loop(&mut self) {
        let module = self.here().step().module.clone();
        let loops = module.for_loops();
        let Some(present) = loops.iter().position(|found| Some(found.op) == self.loop_in_focus()) else {
            return;
        };
        let next = loops[(present + 1) % loops.len()].op;
        self.select(next);
        let listed = self.current.loops();
        let picked = listed.all.iter().rfind(|other| listed.locate(other, &module) == Some(next));
        if let Some(number) = picked.map(|picked| picked.number)
            && listed.chosen().is_some_and(|chosen| chosen.number != number)
        {
            let timing_it = |recipe: &Recipe| {
                let mut recipe = recipe.clone();
                recipe.request.loop_number = NonZeroUsize::new(number);
                recipe
            };
            self.opened = timing_it(&self.opened);
            self.baseline = self.baseline.take().map(|old| Variant::new(timing_it(&old.recipe), &self.workers));
            self.show(timing_it(&self.current.recipe));
        }
    }

    pub fn change(&mut self, changes: &[Change]) -> Result<()> {
        let recipe = self.opened.with_kernel(changed(self.kernel(), changes)?);
        self.take(Recipe { log: self.opened.log.clone(), ..recipe });
        Ok(())
    }

    /// Edits the loop in focus.
    pub fn edit(&mut self, edit: Edit) -> Result<()> {
        self.go_to(self.current.schedule_stop());
        let (module, of) = (&self.here().step().module, self.loop_in_focus().context("there is no loop to edit")?);
        let edited = edit::apply(module, of, edit, &self.kernel().options).map_err(anyhow::Error::msg)?;
        let mut edits = self.edits_so_far(Arc::new(edited));
        let starts_afresh = matches!(edit, Edit::Slices(_)) && !edits.notes.is_empty();
        edits.notes.push(edit.describe(module, of) + if starts_afresh { ", in place of the edits before" } else { "" });
        edits.is_by_hand = true;
        self.take(Recipe { edits: Some(edits), ..self.current.recipe.clone() });
        Ok(())
    }

    /// Applies the mend that was found for our build, and puts the cursor on its first change.
    pub fn mend(&mut self) -> Result<()> {
        let mend = self.current.mend().context("no mend has been found, so far")?.clone();
        let mut edits = self.edits_so_far(mend.build.trace()?.module_after(Pass::Pingpong).clone());
        edits.notes.extend(mend.changes.iter().cloned());
        edits.mended.extend(&mend.ops);
        self.take(Recipe { edits: Some(edits), ..self.current.recipe.clone() });
        self.go_to(self.current.schedule_stop());
        if let Some(&first) = mend.ops.first() {
            self.select(first);
        }
        Ok(())
    }

    /// The present edits, or none yet, with `module` as their result.
    fn edits_so_far(&self, module: Arc<Module>) -> Edits {
        match &self.current.recipe.edits {
            Some(edits) => Edits { module, ..edits.clone() },
            None => Edits {
                unedited: self.current.trace.clone(),
                is_by_hand: false,
                mended: Vec::new(),
                module,
                notes: Vec::new(),
                cycles_before: Figure::Cycles.read(&self.current, self.current.build()).number(),
            },
        }
    }

    /// Goes on to another recipe, which can be undone.
    pub fn take(&mut self, recipe: Recipe) {
        self.undone.clear();
        let left = self.show(recipe);
        self.history.push(left);
    }

    /// Shows a recipe at the same step and op, and gives back the one that was shown.
    fn show(&mut self, recipe: Recipe) -> Recipe {
        let variant = Variant::new(recipe, &self.workers);
        self.stop = self.here().in_variant(&variant).index;
        let left = std::mem::replace(&mut self.current, variant);
        self.follow_anchor();
        left.recipe.clone()
    }

    pub fn can_undo(&self) -> bool {
        !self.history.is_empty()
    }

    pub fn undo(&mut self) -> Result<()> {
        let recipe = self.history.pop().context("there is nothing to undo")?;
        let left = self.show(recipe);
        self.undone.push(left);
        Ok(())
    }

    pub fn redo(&mut self) -> Result<()> {
        let recipe = self.undone.pop().context("there is nothing to redo")?;
        let left = self.show(recipe);
        self.history.push(left);
        Ok(())
    }

    pub fn has_unsaved_edits(&self) -> bool {
        self.is_unsaved(&self.current.recipe)
    }

    /// Goes back to the last edits, if an option or a reload set them aside before they were saved.
    pub fn recall_unsaved_edits(&mut self) {
        let last_edited = self.history.iter().rfind(|recipe| recipe.edits.is_some());
        if last_edited.is_some_and(|recipe| self.is_unsaved(recipe)) {
            while self.current.recipe.edits.is_none() && self.undo().is_ok() {}
        }
    }

    fn is_unsaved(&self, recipe: &Recipe) -> bool {
        let is_saved = |module| self.saved.as_ref().is_some_and(|saved| Arc::ptr_eq(saved, module));
        recipe.edits.as_ref().is_some_and(|edits| edits.is_by_hand && !is_saved(&edits.module))
    }

    pub fn is_changed(&self) -> bool {
        self.current.recipe.edits.is_some() || !differences(self.opened(), self.kernel()).is_empty()
    }

    /// The change that turns off the pass of this step, if it can be turned off and is on.
    pub fn without_this_pass(&self) -> Option<Change> {
        let (setting, off) = match self.here().step().pass {
            Pass::AssignLatencies | Pass::ScheduleLoops | Pass::Pipeline => (Setting::NumStages, "1"),
            Pass::Transpose => (Setting::InThreadTranspose, "off"),
            Pass::Pingpong if self.current.schedule().is_some_and(|it| it.outcome == Outcome::Applied) => {
                (Setting::Pingpong, "off")
            }
            _ => return None,
        };
        (setting.is_open(self.kernel()) && setting.value(self.kernel())? != off).then(|| (setting, off.into()))
    }

    /// Compares with the input as it was read. If nothing has changed yet, it compares with the same kernel
    /// without this step's pass.
    pub fn compare(&mut self) -> Result<()> {
        let recipe = match self.without_this_pass().filter(|_| !self.is_changed()) {
            Some(change) => self.opened.with_kernel(changed(self.kernel(), &[change])?),
            None => self.opened.clone(),
        };
        self.compare_with(recipe);
        Ok(())
    }

    pub fn compare_with(&mut self, recipe: Recipe) {
        self.baseline = Some(Variant::new(recipe, &self.workers));
    }

    pub fn stop_comparing(&mut self) {
        self.baseline = None;
    }

    pub fn broken_save(&self) -> Option<&str> {
        self.broken_save.as_deref()
    }

    /// Reloads if the file has changed, and says whether it did. The user's changes of settings carry over.
    pub fn reload_if_changed(&mut self) -> bool {
        let Some((_, opener)) = self.watch.as_ref().filter(|(watch, _)| watch.take_change()) else {
            return false;
        };
        let reloaded = opener().and_then(|input| self.reload(input));
        self.broken_save = reloaded.as_ref().err().map(|error| format!("{error:#}"));
        reloaded.unwrap_or(false)
    }

    fn reload(&mut self, input: Input) -> Result<bool> {
        let (opened, _) = requested(input, &self.workers)?;
        let (old, new) = (self.opened(), &opened.kernel);
        if old.module.source.text == new.module.source.text && (&old.options, &old.gemm) == (&new.options, &new.gemm) {
            return Ok(false);
        }
        let mut changes = differences(self.opened(), self.kernel());
        changes.retain(|(setting, _)| setting.is_open(&opened.kernel));
        let recipe = Recipe { log: opened.log.clone(), ..opened.with_kernel(changed(&opened.kernel, &changes)?) };
        self.opened = opened;
        self.take(recipe);
        Ok(true)
    }
}

fn requested(input: Input, workers: &Workers) -> Result<(Recipe, Vec<String>)> {
    let recipe = Recipe::of(input)?;
    let (request, warnings) = (workers.requester)(&recipe.kernel)?;
    if request.loop_number.is_some() {
        Workload::of_kernel(&recipe.kernel, request.clone())?;
    }
    Ok((Recipe { request, ..recipe }, warnings))
}
