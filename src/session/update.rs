//! The changes to a session that need the passes to run.
//!
//! Each takes two moves. The method that the user's key calls only starts a job, which makes an [`Update`].
//! [`Session::finish_update`] later puts that in place. Until then the variants, the edits and the undo history are
//! untouched, so a job that fails or panics loses nothing. The caller must start no second change in between.

use std::num::NonZeroUsize;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::catalog::most_like;
use super::edits::at_same_places;
use super::watch::Watch;
use super::{
    Change, Edits, Figure, Prepared, Recipe, Searching, Session, Setting, Variant, Workers, changed, differences,
    requested,
};
use crate::input::{Input, PythonFiles};
use crate::ir::{Module, OpId};
use crate::passes::edit::{self, Edit};
use crate::passes::plan::Plan;
use crate::passes::{Pass, SubStep};

pub(super) enum Update {
    /// A change that can be undone.
    Take(Prepared),
    /// The same for an edit or a mend, which may put the cursor on an op.
    Edit {
        edited: Prepared,
        cursor: Option<OpId>,
    },
    /// Back to the entry of the history with this index.
    Undo {
        to: Prepared,
        index: usize,
    },
    Redo(Prepared),
    Compare(Prepared),
    /// The same variants, with another loop timed.
    TimeLoop {
        number: usize,
        current: Prepared,
        baseline: Option<Box<Prepared>>,
    },
    Reload {
        opened: Box<Recipe>,
        python: PythonFiles,
        current: Prepared,
    },
    /// The file was written, but holds the same kernel.
    SameFile(PythonFiles),
    UnreadableFile(String),
}

/// What the user must be told of a finished update.
pub enum Updated {
    Quietly,
    Reloaded {
        set_aside: Option<String>,
    },
    /// The edits do not fit the new settings, for this reason.
    SetAside(String),
}

impl Session {
    /// Whether a change has been started and is not in place yet.
    pub fn is_updating(&self) -> bool {
        self.pending.is_waiting()
    }

    /// Puts the started change in place, if its job has finished.
    pub fn finish_update(&mut self) -> Result<Updated> {
        let Some(update) = self.pending.take() else {
            return Ok(Updated::Quietly);
        };
        match update? {
            Update::Take(prepared) => {
                self.show_undoably(prepared);
                if let Some(reason) = self.current.recipe.why_set_aside() {
                    return Ok(Updated::SetAside(reason));
                }
            }
            Update::Edit { edited, cursor } => {
                self.show_undoably(edited);
                self.go_to(self.current.schedule_index());
                if let Some(op) = cursor {
                    self.select(op);
                }
            }
            Update::Undo { to, index } => {
                let left = self.show(to);
                self.undone.push(left);
                self.undone.extend(self.history.drain(index + 1..).rev());
                self.history.pop();
            }
            Update::Redo(prepared) => {
                let left = self.show(prepared);
                self.undone.pop();
                self.history.push(left);
            }
            Update::Compare(prepared) => self.set_baseline(prepared),
            Update::TimeLoop { number, current, baseline } => {
                self.opened = timing_loop(&self.opened, number);
                if let Some(baseline) = baseline {
                    self.set_baseline(*baseline);
                }
                self.show(current);
            }
            Update::Reload { opened, python, current } => {
                self.python = python;
                self.broken_save = None;
                self.opened = *opened;
                self.show_undoably(current);
                return Ok(Updated::Reloaded { set_aside: self.current.recipe.why_set_aside() });
            }
            Update::SameFile(python) => (self.python, self.broken_save) = (python, None),
            Update::UnreadableFile(error) => self.broken_save = Some(error),
        }
        Ok(Updated::Quietly)
    }

    fn start_update(&mut self, work: impl FnOnce() -> Result<Update> + Send + 'static) {
        self.pending.start(&self.workers, work);
    }

    fn show_undoably(&mut self, prepared: Prepared) {
        self.undone.clear();
        let left = self.show(prepared);
        self.history.push(left);
    }

    /// Shows a variant at the same step and op, and returns the recipe of the one that was shown.
    fn show(&mut self, prepared: Prepared) -> Recipe {
        let variant = Variant::new(prepared, &self.workers);
        self.step_index = self.here().in_variant(&variant).index;
        let left = std::mem::replace(&mut self.current, variant);
        self.follow_anchor();
        left.recipe.clone()
    }

    pub(super) fn set_baseline(&mut self, prepared: Prepared) {
        self.baseline = Some(Variant::new(prepared, &self.workers));
    }

    /// Goes on to another recipe, which can be undone.
    pub fn take(&mut self, recipe: Recipe) {
        self.start_update(move || Ok(Update::Take(Prepared::new(recipe))));
    }

    pub fn change(&mut self, changes: &[Change]) -> Result<()> {
        // Asking for one of Triton's schedules is asking to see it, and a plan would hide it.
        let picks_schedule = changes.iter().any(|(setting, _)| *setting == Setting::Pingpong);
        let edits = if picks_schedule { None } else { self.current.recipe.lasting_edits() };
        let (opened, kernel, changes) = (self.opened.clone(), self.kernel().clone(), changes.to_vec());
        let make_recipe = move || -> Result<Recipe> {
            Ok(Recipe { log: opened.log.clone(), edits, ..opened.with_kernel(changed(&kernel, &changes)?) })
        };
        if self.kernel().tiler.is_some() {
            // Another tile runs the script, which the drawing thread must not wait for.
            self.start_update(move || Ok(Update::Take(Prepared::new(make_recipe()?))));
        } else {
            self.take(make_recipe()?);
        }
        Ok(())
    }

    /// Edits the loop in focus. An edit that is not legal is the error of [`Session::finish_update`].
    pub fn edit(&mut self, edit: Edit) -> Result<()> {
        self.go_to(self.current.schedule_index());
        let loop_op = self.loop_in_focus().context("there is no loop to edit")?;
        let mut edits = self.edits_so_far();
        let recipe = self.current.recipe.clone();
        let trace = self.current.trace.clone();
        let cursor = self.selected;
        self.start_update(move || {
            let planning = trace.planning();
            let edited =
                edit::apply(&planning, trace.module_after(Pass::Pingpong), loop_op, edit, &recipe.kernel.options);
            let mut edited = edited.map_err(anyhow::Error::msg).context("Refused")?;
            let plan = Arc::make_mut(&mut edits.plan);
            if edited.is_afresh && !plan.notes.is_empty() {
                edited.note += ", in place of the edits before";
            }
            plan.notes.push(edited.note);
            plan.staged = planning.is_staged;
            plan.set_loop(edited.plan);
            edits.part = SubStep::HandEdits;
            with_edits(recipe, edits, &edited.module, cursor)
        });
        Ok(())
    }

    /// Applies the mend that was found for our build, and puts the cursor on its first change.
    pub fn mend(&mut self) -> Result<()> {
        let mend = self.current.mend().context("no mend has been found, so far")?.clone();
        let mut edits = self.edits_so_far();
        let recipe = self.current.recipe.clone();
        self.start_update(move || {
            let trace = mend.build.trace()?;
            let mut plan = trace.plan().context("Refused")?;
            plan.notes = [&edits.plan.notes[..], &mend.changes].concat();
            edits.plan = Arc::new(plan);
            edits.mended.extend(&mend.ops);
            with_edits(recipe, edits, &trace.planning().result, mend.ops.first().copied())
        });
        Ok(())
    }

    /// Starts a search for a faster schedule, or adopts the one that it has found.
    pub fn search_or_adopt(&mut self) {
        self.go_to(self.current.schedule_index());
        let Some(winner) = self.current.search_winner() else {
            self.current.searching.get_or_init(|| Searching::start(&self.current));
            return;
        };
        let plan = Arc::new(winner.plan.clone());
        let edits = Edits { plan, part: SubStep::Search, mended: Vec::new(), ..self.edits_so_far() };
        let recipe = Recipe { edits: Some(edits), set_aside: None, ..self.current.recipe.clone() };
        self.start_update(move || Ok(Update::Edit { edited: Prepared::new(recipe), cursor: None }));
    }

    /// The present edits, or else ones that change nothing yet.
    fn edits_so_far(&self) -> Edits {
        if let Some(edits) = &self.current.recipe.edits {
            return edits.clone();
        }
        Edits {
            unedited: Some(self.current.trace.clone()),
            cycles_before: Figure::UnitCycles.read(&self.current, self.current.edited_build()).number(),
            ..Edits::new(Arc::new(Plan::new(&self.kernel().name)), SubStep::Mend)
        }
    }

    pub fn undo(&mut self) -> Result<()> {
        ensure!(self.can_undo(), "there is nothing to undo");
        self.undo_to(self.history.len() - 1);
        Ok(())
    }

    fn undo_to(&mut self, index: usize) {
        let recipe = self.history[index].clone();
        self.start_update(move || Ok(Update::Undo { to: Prepared::new(recipe), index }));
    }

    pub fn redo(&mut self) -> Result<()> {
        let recipe = self.undone.last().context("there is nothing to redo")?.clone();
        self.start_update(move || Ok(Update::Redo(Prepared::new(recipe))));
        Ok(())
    }

    /// Whether leaving would lose edits. If an option or a reload set them aside, it goes back to them.
    pub fn recall_unsaved_edits(&mut self) -> bool {
        if self.current.recipe.edits.is_some() {
            return self.has_unsaved_edits();
        }
        let Some(index) = self.history.iter().rposition(|recipe| recipe.edits.is_some()) else {
            return false;
        };
        if !self.is_unsaved(&self.history[index]) {
            return false;
        }
        self.undo_to(index);
        true
    }

    /// Compares with the input as it was read. If nothing has changed yet, it compares with the same kernel
    /// without this step's pass.
    pub fn compare(&mut self) -> Result<()> {
        let recipe = match self.without_this_pass() {
            Some(change) if !self.is_changed() => self.opened.with_kernel(changed(self.kernel(), &[change])?),
            _ => self.opened.clone(),
        };
        self.compare_with(recipe);
        Ok(())
    }

    pub fn compare_with(&mut self, recipe: Recipe) {
        self.start_update(move || Ok(Update::Compare(Prepared::new(recipe))));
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

        let with_dots = self.current.loops();
        let Some(picked) = with_dots.all.iter().rfind(|other| with_dots.locate(other, &module) == Some(next)) else {
            return;
        };
        let number = picked.number;
        if with_dots.chosen().is_none_or(|chosen| chosen.number == number) {
            return;
        }
        let current = timing_loop(&self.current.recipe, number);
        let baseline = self.baseline.as_ref().map(|baseline| timing_loop(&baseline.recipe, number));
        self.start_update(move || {
            let baseline = baseline.map(|recipe| Box::new(Prepared::new(recipe)));
            Ok(Update::TimeLoop { number, current: Prepared::new(current), baseline })
        });
    }

    /// Reloads if the file has changed. The user's edits and changes of settings carry over.
    pub fn reload_if_changed(&mut self) {
        let Some(input) = self.watch.as_mut().and_then(Watch::take_input) else {
            return;
        };
        let workers = self.workers.clone();
        let old = self.opened.clone();
        let changes = differences(self.opened(), self.kernel());
        let edits = self.current.recipe.lasting_edits();
        self.start_update(move || match reload(input, &workers, &old, changes, edits) {
            Ok(update) => Ok(update),
            Err(error) => Ok(Update::UnreadableFile(format!("{error:#}"))),
        });
    }
}

/// Applies new edits, which have been tried out on `sketch`. `cursor` and the edits' mended ops are ops of that.
fn with_edits(recipe: Recipe, edits: Edits, sketch: &Module, cursor: Option<OpId>) -> Result<Update> {
    let mut edited = Prepared::new(Recipe { edits: Some(edits), set_aside: None, ..recipe });
    if let Some(set_aside) = &edited.recipe.set_aside {
        bail!("Refused: {}", set_aside.reason);
    }
    let module = &edited.trace.planning().result;
    if let Some(edits) = &mut edited.recipe.edits {
        edits.mended = at_same_places(&edits.mended, sketch, module);
    }
    // Among Gluon's stages, the markers are gone from what is shown.
    let shown = edited.trace.module_after(Pass::Pingpong);
    let cursor = at_same_places(cursor.as_slice(), sketch, module).pop().filter(|&op| shown.is_live(op));
    Ok(Update::Edit { edited, cursor })
}

fn timing_loop(recipe: &Recipe, number: usize) -> Recipe {
    let mut recipe = recipe.clone();
    recipe.request.loop_number = NonZeroUsize::new(number);
    recipe
}

fn reload(
    input: Result<Input>,
    workers: &Workers,
    old: &Recipe,
    mut changes: Vec<Change>,
    edits: Option<Edits>,
) -> Result<Update> {
    let mut input = input?;
    // A script may have gained launches.
    if let Input::Choice(entries) = &input {
        input = most_like(entries, &old.kernel.name, "")?.open()?;
    }
    let opened = requested(input, workers)?.0.without_edits();
    let is_same_launch = old.request.launch == opened.request.launch;
    let old = &old.kernel;
    let new = &opened.kernel;
    let is_same_kernel =
        old.module.source.text == new.module.source.text && old.options == new.options && old.gemm == new.gemm;
    let python = PythonFiles::of(new, &workers.source_folders);
    if is_same_kernel && is_same_launch {
        return Ok(Update::SameFile(python));
    }
    changes.retain(|(setting, _)| setting.is_open(new));
    let recipe = Recipe { log: opened.log.clone(), edits, ..opened.with_kernel(changed(new, &changes)?) };
    Ok(Update::Reload { opened: Box::new(opened), python, current: Prepared::new(recipe) })
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::sync::mpsc::{Receiver, channel};

    use super::*;
    use crate::input::{self, Settings};

    fn finish(session: &mut Session, wakes: &Receiver<()>) -> Result<()> {
        while session.is_updating() {
            wakes.recv().unwrap();
            session.finish_update()?;
        }
        Ok(())
    }

    #[test]
    fn a_panic_while_the_passes_run_is_an_error_and_loses_no_edits() {
        let (waker, wakes) = channel();
        let workers = Workers::new(Arc::new(move || _ = waker.send(())));
        let input = input::open(Path::new("sample:two-cluster"), &Settings::default()).unwrap();
        let mut session = Session::new(Session::prepare(input, &workers).unwrap().0, &workers);

        session.edit(Edit::Offset(false)).unwrap();
        assert!(!session.has_unsaved_edits(), "the old variant stays until the update is finished");
        finish(&mut session, &wakes).unwrap();
        assert!(session.has_unsaved_edits());

        session.start_update(|| panic!("in a pass"));
        assert_eq!(finish(&mut session, &wakes).unwrap_err().to_string(), "internal error: in a pass");
        assert!(session.has_unsaved_edits());
        assert_eq!(session.history.len(), 1);
    }
}
