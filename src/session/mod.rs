//! One exploration as plain data: the steps, the cursor, changes with undo, a comparison and the jobs behind them.

mod advice;
mod build;
mod catalog;
mod edits;
mod export;
mod figures;
mod follow;
mod jobs;
mod labels;
pub mod lessons;
mod machine;
mod measure;
mod nearest;
mod page;
mod searching;
mod settings;
mod step_ref;
mod sweeping;
mod tab;
mod update;
mod variant;
mod watch;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

pub use advice::{Advice, Offer};
pub use build::{BuildJobs, CheckStatus, Compiled};
pub use catalog::{Catalog, Summary};
pub use edits::Edits;
pub use export::{Export, Shown};
pub use figures::{Figure, Reading};
pub use follow::follow;
pub use jobs::{Job, Pending, Progress, Workers};
pub use labels::{Label, Labels};
pub use machine::{MachineSession, PreparedBinary};
pub use nearest::{Way, nearest};
pub use page::{Mark, Page, Row};
pub use searching::Searching;
pub use settings::{Change, Setting, changed, differences, in_words};
pub use step_ref::StepRef;
pub use sweeping::{Sweeping, configurations};
pub use tab::Tab;
pub use update::Updated;
pub use variant::{Content, Prepared, Recipe, StepEntry, Variant};

use self::update::Update;
use self::watch::Watch;
use crate::analysis::dots;
use crate::evaluate::Workload;
use crate::input::{Input, Kernel, PythonFiles};
use crate::ir::{Module, OpId};
use crate::passes::plan::Plan;
use crate::passes::{Outcome, Pass};

/// Reads the input afresh.
pub type Opener = Arc<dyn Fn() -> Result<Input> + Send + Sync>;

pub struct Session {
    workers: Workers,
    /// The input as it was last read.
    opened: Recipe,
    /// The files that it was made from.
    python: PythonFiles,
    current: Variant,
    /// What `current` is shown beside.
    baseline: Option<Variant>,
    undone: Vec<Recipe>,
    history: Vec<Recipe>,
    step_index: usize,
    /// The op that the user last chose, and its module. It is kept while steps without that op are shown, so that
    /// the cursor returns to it.
    anchor: Option<(OpId, Arc<Module>)>,
    selected: Option<OpId>,
    /// The edits as they were last saved, and the file.
    saved: Option<Arc<Plan>>,
    saved_in: Option<PathBuf>,
    watch: Option<Watch>,
    /// Why the file as it now stands cannot be read.
    broken_save: Option<String>,
    /// The change whose passes are running.
    pending: Pending<Update>,
}

impl Session {
    /// Runs the passes on an input under the command line's request. Also returns what looks like a mistake in
    /// the launch, and why a plan does not fit.
    pub fn prepare(input: Input, workers: &Workers) -> Result<(Prepared, Vec<String>)> {
        let (recipe, mut warnings) = requested(input, workers)?;
        let prepared = Prepared::new(recipe);
        warnings.extend(prepared.recipe.why_set_aside());
        Ok((prepared, warnings))
    }

    /// Opens on the schedule, with the cursor on the main loop's first dot.
    pub fn new(prepared: Prepared, workers: &Workers) -> Session {
        let opened = prepared.recipe.without_edits();
        let current = Variant::new(prepared, workers);
        let mut session = Session {
            workers: workers.clone(),
            python: PythonFiles::of(&opened.kernel, &workers.source_folders),
            opened,
            step_index: current.schedule_index(),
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
            pending: Pending::default(),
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
        self.watch = Watch::of_kernel(&self.opened.kernel, opener, self.workers.wake.clone())?;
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

    pub fn python(&self) -> &PythonFiles {
        &self.python
    }

    pub fn here(&self) -> StepRef<'_> {
        StepRef { variant: &self.current, index: self.step_index }
    }

    /// The same step of the variant that is compared with.
    pub fn beside(&self) -> Option<StepRef<'_>> {
        Some(self.here().in_variant(self.baseline.as_ref()?))
    }

    pub fn go_to(&mut self, step_index: usize) {
        let step_index = step_index.min(self.current.entries.len() - 1);
        if step_index != self.step_index {
            self.current.leave(self.step_index);
            self.step_index = step_index;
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

    pub fn can_undo(&self) -> bool {
        !self.history.is_empty()
    }

    pub fn has_unsaved_edits(&self) -> bool {
        self.is_unsaved(&self.current.recipe)
    }

    /// Whether the schedule as it now stands has been written as a plan.
    pub fn is_saved(&self) -> bool {
        self.saved_in.is_some() && self.saved.as_ref() == self.current.recipe.edits.as_ref().map(|edits| &edits.plan)
    }

    fn is_unsaved(&self, recipe: &Recipe) -> bool {
        recipe.edits_in_hand().is_some_and(|edits| edits.took_effort() && self.saved.as_ref() != Some(&edits.plan))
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
        if !setting.is_open(self.kernel()) || setting.value(self.kernel())? == off {
            return None;
        }
        Some((setting, off.into()))
    }

    pub fn stop_comparing(&mut self) {
        self.baseline = None;
    }

    /// Whether the kernel's script has been saved, and is being run again.
    pub fn is_running_script(&self) -> bool {
        self.opened.kernel.script.is_some() && self.watch.as_ref().is_some_and(Watch::is_reading)
    }

    pub fn broken_save(&self) -> Option<&str> {
        self.broken_save.as_deref()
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
