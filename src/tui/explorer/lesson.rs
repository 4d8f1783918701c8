//! A lesson inside the explorer: its panel, and turning its pages.

use anyhow::Result;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Padding, Paragraph, Widget};

use super::Explorer;
use crate::session::Workers;
use crate::session::lessons::{Course, PreparedPage, Run, TaskState};
use crate::tui::app::Exit;
use crate::tui::keys::{Action, Command};
use crate::tui::theme::{Role, Theme};
use crate::tui::widgets::{panel, title, wrap};

impl Explorer {
    pub fn teaching(course: Course, lesson: usize, workers: &Workers) -> Result<Explorer> {
        Explorer::on_page(PreparedPage::new(course, lesson, 0)?, workers)
    }

    pub fn on_page(page: PreparedPage, workers: &Workers) -> Result<Explorer> {
        let (run, session) = Run::open(page, workers)?;
        let mut explorer = Explorer { chosen_tab: run.page().view, ..Explorer::new(session) };
        if run.page().play {
            explorer.act_in_view(Action::Play);
        }
        explorer.lesson = Some(run);
        Ok(explorer)
    }

    pub(super) fn lesson_commands(&self) -> Vec<Command> {
        let Some(run) = &self.lesson else {
            return Vec::new();
        };
        let task = run.task(&self.session);
        let is_unsolved = task.is_some_and(|task| task != TaskState::Done);
        let onward = match run.next() {
            Some((_, 0)) => "next lesson",
            Some(_) => "next",
            None => "finish",
        };
        let mut commands = vec![Command { hinted: !is_unsolved, ..Command::new(&[Action::Accept], onward) }];
        if is_unsolved && run.page().hint.is_some() {
            commands.push(Command::new(&[Action::Hint], "hint"));
        }
        commands.push(Command::unhinted(&[Action::Back], "the page before"));
        commands
    }

    pub(super) fn act_in_lesson(&mut self, action: Action) -> Option<Exit> {
        let run = self.lesson.as_ref()?;
        let (lesson, page) = match (action, run.task(&self.session)) {
            (Action::Back, _) => (run.lesson, run.page.saturating_sub(1)),
            (Action::Hint, _) => {
                let hint: String =
                    run.fill(run.page().hint.as_ref()?, &self.session).into_iter().map(|(text, _)| text).collect();
                self.say(hint.replace('`', ""));
                return None;
            }
            (_, Some(TaskState::Open | TaskState::Checking)) => {
                self.say(format!(
                    "The task is not done yet. {} leads back to the list of lessons.",
                    Action::Open.key_name()
                ));
                return None;
            }
            _ => match run.next() {
                Some(page) => page,
                None => return Some(Exit::Back),
            },
        };
        let course = run.course.clone();
        self.next_page.start(self.session.workers(), move || PreparedPage::new(course, lesson, page));
        None
    }

    /// Shows the page that was asked for, once its passes have run.
    pub(super) fn finish_page_turn(&mut self) -> Result<()> {
        if let Some(page) = self.next_page.take() {
            *self = Explorer::on_page(page?, self.session.workers())?;
        }
        Ok(())
    }

    /// The page's text. Where the Why panel has no room beside it, messages show here.
    pub(super) fn lesson_lines(&self, width: usize, is_alone: bool) -> Vec<Line<'static>> {
        let Some(run) = &self.lesson else {
            return Vec::new();
        };
        let (theme, page) = (self.look.theme, run.page());
        let (lead, text) = match run.task(&self.session) {
            None => (Span::default(), Some(&page.text)),
            Some(TaskState::Open) => (theme.span(Role::Warning, "Task: "), Some(&page.text)),
            Some(TaskState::Checking) => (theme.span(Role::Warning, "Checking… "), Some(&page.text)),
            Some(TaskState::Done) => (theme.span(Role::Good, "✓ Done. "), page.done.as_ref()),
        };
        let pieces = text.map_or(Vec::new(), |text| run.fill(text, &self.session));
        let line = Line::from_iter(
            std::iter::once(lead).chain(pieces.iter().flat_map(|(text, is_figure)| styled(text, *is_figure, theme))),
        );
        let mut lines = if is_alone { self.message_lines(width) } else { Vec::new() };
        lines.extend(wrap(&line, width, 0));
        lines
    }

    pub(super) fn draw_lesson(&self, is_alone: bool, area: Rect, buffer: &mut Buffer) {
        let Some(run) = &self.lesson else { return };
        let (theme, lesson) = (self.look.theme, run.lesson());
        let dots: String = (0..lesson.pages.len()).map(|page| if page <= run.page { '●' } else { '○' }).collect();
        let block = panel(theme)
            .border_style(theme.style(Role::Accent).not_bold())
            .title(title(theme, Role::Accent, &format!("{}. {}", run.lesson + 1, lesson.title)))
            .title(Line::from(title(theme, Role::Accent, &dots)).right_aligned())
            .padding(Padding::horizontal(1));
        Paragraph::new(self.lesson_lines(block.inner(area).width.into(), is_alone)).block(block).render(area, buffer);
    }
}

/// Figures stand out, and so do keys, which lessons put in backticks.
fn styled(text: &str, is_figure: bool, theme: Theme) -> Vec<Span<'static>> {
    let roles = if is_figure { [Role::Strong; 2] } else { [Role::Text, Role::Accent] };
    text.split('`').zip(roles.into_iter().cycle()).map(|(piece, role)| theme.span(role, piece.to_owned())).collect()
}
