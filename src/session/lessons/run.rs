//! One page of a lesson, live: it sets the exploration up, and checks its task.

use anyhow::{Context, Result};

use super::file::step_id;
use super::words::{Template, Variants};
use super::{Course, Lesson, Page};
use crate::analysis::dots::loop_first;
use crate::evaluate::Request;
use crate::ir::OpId;
use crate::session::{Labels, Prepared, Recipe, Session, StepRef, Variant, Workers, changed};

pub struct Run {
    pub course: Course,
    pub lesson: usize,
    pub page: usize,
    start: Variant,
}

/// A page whose passes have run. It can be made on any thread.
pub struct PreparedPage {
    course: Course,
    lesson: usize,
    page: usize,
    current: Prepared,
    baseline: Option<Prepared>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskState {
    Open,
    Checking,
    Done,
}

impl PreparedPage {
    pub fn new(course: Course, lesson: usize, page: usize) -> Result<PreparedPage> {
        let (current, baseline) =
            run_passes(&course.lessons[lesson], page).with_context(|| page_name(&course.lessons[lesson], page))?;
        Ok(PreparedPage { course, lesson, page, current, baseline })
    }
}

impl Run {
    /// Opens a page, with the exploration that it speaks of.
    pub fn open(prepared: PreparedPage, workers: &Workers) -> Result<(Run, Session)> {
        let PreparedPage { course, lesson, page, current, baseline } = prepared;
        let run = Run { course, lesson, page, start: Variant::new(current.duplicate(), workers) };
        let mut session = Session::new(current, workers);
        place_cursor(&mut session, run.page()).with_context(|| page_name(run.lesson(), page))?;
        if let Some(baseline) = baseline {
            session.set_baseline(baseline);
        }
        Ok((run, session))
    }

    pub fn lesson(&self) -> &Lesson {
        &self.course.lessons[self.lesson]
    }

    pub fn page(&self) -> &Page {
        &self.lesson().pages[self.page]
    }

    /// The lesson and the page after this one.
    pub fn next(&self) -> Option<(usize, usize)> {
        if self.page + 1 < self.lesson().pages.len() {
            return Some((self.lesson, self.page + 1));
        }
        if self.lesson + 1 < self.course.lessons.len() {
            return Some((self.lesson + 1, 0));
        }
        None
    }

    fn variants<'a>(&'a self, session: &'a Session) -> Variants<'a> {
        let current = session.here().variant;
        Variants {
            current,
            left: session.beside().map(|place| place.variant),
            start: if session.is_changed() { &self.start } else { current },
            is_saved: session.is_saved(),
        }
    }

    pub fn fill(&self, text: &Template, session: &Session) -> Vec<(String, bool)> {
        text.fill(self.variants(session))
    }

    /// `None` on a page that sets no task.
    pub fn task(&self, session: &Session) -> Option<TaskState> {
        let verdicts: Vec<_> = self.page().goal.iter().map(|goal| goal.is_met(self.variants(session))).collect();
        match verdicts.as_slice() {
            [] => None,
            all if all.contains(&Some(false)) => Some(TaskState::Open),
            all if all.contains(&None) => Some(TaskState::Checking),
            _ => Some(TaskState::Done),
        }
    }
}

fn page_name(lesson: &Lesson, page: usize) -> String {
    format!("page {} of “{}”", page + 1, lesson.title)
}

/// The page's variant, and the one that it is compared with.
fn run_passes(lesson: &Lesson, page: usize) -> Result<(Prepared, Option<Prepared>)> {
    let page = &lesson.pages[page];
    let kernel = changed(&lesson.kernel()?, &page.settings.0)?;
    let prepared = |kernel| {
        let request = Request { made_up_trace: lesson.made_up_trace, ..Request::default() };
        Prepared::new(Recipe { request, ..Recipe::from(kernel) })
    };
    let mut baseline = None;
    if let Some(changes) = &page.compare {
        baseline = Some(prepared(changed(&kernel, &changes.0)?));
    }
    Ok((prepared(kernel), baseline))
}

fn place_cursor(session: &mut Session, page: &Page) -> Result<()> {
    if let Some(name) = &page.step {
        let id = step_id(name);
        let index = session.here().variant.entries.iter().position(|entry| entry.id.to_string() == id);
        session.go_to(index.with_context(|| format!("no step is called `{name}`"))?);
    }
    if let Some(words) = &page.select {
        session.select(find_op(session.here(), words).with_context(|| format!("the kernel has no op `{words}`"))?);
    }
    Ok(())
}

fn find_op(place: StepRef, words: &str) -> Option<OpId> {
    let module = &place.step().module;
    let labels = Labels::of(module);
    let is_meant = |&op: &OpId| module[op].kind.name() == words || labels.label(op).text == words.replace("->", "→");
    loop_first(module, place.main_loop()).find(is_meant)
}
