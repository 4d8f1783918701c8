//! One page of a lesson, live: it sets the exploration up, and checks its task.

use anyhow::{Context, Result};

use super::file::step_id;
use super::words::{Template, Variants};
use super::{Course, Lesson, Page};
use crate::inspect::dots::loop_first;
use crate::ir::OpId;
use crate::session::{Labels, Place, Recipe, Session, Variant, Workers, changed};

pub struct Run {
    pub course: Course,
    pub lesson: usize,
    pub page: usize,
    start: Variant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskState {
    Open,
    Checking,
    Done,
}

impl Run {
    /// Opens a page, with the exploration that it speaks of.
    pub fn open(course: Course, lesson: usize, page: usize, workers: &Workers) -> Result<(Run, Session)> {
        let of = &course.lessons[lesson];
        let session =
            set_up(of, &of.pages[page], workers).with_context(|| format!("page {} of “{}”", page + 1, of.title))?;
        let start = Variant::new(session.here().variant.recipe.clone(), workers);
        Ok((Run { course, lesson, page, start }, session))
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
        (self.lesson + 1 < self.course.lessons.len()).then_some((self.lesson + 1, 0))
    }

    fn variants<'a>(&'a self, session: &'a Session) -> Variants<'a> {
        let current = session.here().variant;
        Variants {
            current,
            left: session.beside().map(|place| place.variant),
            start: if session.is_changed() { &self.start } else { current },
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

fn set_up(lesson: &Lesson, page: &Page, workers: &Workers) -> Result<Session> {
    let kernel = changed(&lesson.kernel()?, &page.settings.0)?;
    let mut session = Session::new(Recipe::from(kernel), workers);
    if let Some(name) = &page.step {
        let id = step_id(name);
        let stop = session.here().variant.stops.iter().position(|stop| stop.id.to_string() == id);
        session.go_to(stop.with_context(|| format!("no step is called `{name}`"))?);
    }
    if let Some(words) = &page.select {
        session.select(find_op(session.here(), words).with_context(|| format!("the kernel has no op `{words}`"))?);
    }
    if let Some(changes) = &page.compare {
        session.compare_with(changed(session.kernel(), &changes.0)?.into());
    }
    Ok(session)
}

fn find_op(place: Place, words: &str) -> Option<OpId> {
    let module = &place.step().module;
    let labels = Labels::of(module);
    let is_meant = |&op: &OpId| module[op].kind.name() == words || labels.label(op).text == words.replace("->", "→");
    loop_first(module, place.main_loop()).find(is_meant)
}
