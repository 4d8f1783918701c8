//! Lays out the explorer's screen.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::macros::{horizontal, vertical};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Clear, Padding, Paragraph, Widget};
use strum::IntoEnumIterator;

use super::{Explorer, Target, header, steps};
use crate::session::Tab;
use crate::tui::dialogs::{self, Dialog};
use crate::tui::hints;
use crate::tui::keys::Action;
use crate::tui::theme::{Role, Theme};
use crate::tui::widgets::{disarm, fit, panel, title};

/// The view gets at least this many columns before the list of steps gets any.
const NARROW_VIEW: u16 = 58;
const MIDDLE_VIEW: u16 = 68;
const WIDE_VIEW: u16 = 96;
const PICTURE: Rect = Rect::new(0, 0, 132, 42);

impl Explorer {
    pub fn draw(&mut self, theme: Theme, area: Rect, buffer: &mut Buffer) {
        self.look.theme = theme;
        self.targets.clear();
        let [top, middle, bottom, bar] = vertical![==1, *=1, ==self.bottom_rows(area), ==1].areas(area);
        header::draw(&self.session, theme, self.ticks, top, buffer);

        let steps_width = (area.width / 4).clamp(22, 33);
        let is_split = self.look.context_beside(&self.session, self.tab()).is_some();
        let needed = if matches!(self.tab(), Tab::Ir | Tab::Clusters) { NARROW_VIEW } else { WIDE_VIEW };
        let shows_steps = area.width >= steps_width + if is_split { 2 * NARROW_VIEW + 8 } else { needed };
        let [left, right] = horizontal![==if shows_steps { steps_width } else { 0 }, *=1].areas(middle);
        if shows_steps {
            let rows = steps::draw(&self.session, &mut self.steps, theme, left, buffer);
            self.targets.extend(rows.into_iter().map(|(row, step_index)| (row, Target::Step(step_index))));
        }
        self.draw_view(!shows_steps, right, buffer);
        self.draw_bottom(bottom, buffer);

        match &self.dialog {
            Some(Dialog::Search(text)) => dialogs::prompt("/", text, theme).render(bar, buffer),
            Some(dialog) => hints::bar(&dialog.commands(), theme, bar.width.into()).render(bar, buffer),
            None => hints::bar(&self.hints(), theme, bar.width.into()).render(bar, buffer),
        }
        self.draw_dialog(middle, middle.union(bottom), buffer);
    }

    /// A lesson's page is never cut short while the view keeps half the screen.
    fn bottom_rows(&self, area: Rect) -> u16 {
        let width = self.lesson_width(area);
        let lesson = self.lesson_lines(width.saturating_sub(4).into(), width == area.width).len();
        let rows = (area.height / 5).clamp(2, 10).max(lesson.try_into().unwrap_or(u16::MAX));
        rows.saturating_add(2).min(area.height / 2)
    }

    fn lesson_width(&self, area: Rect) -> u16 {
        match &self.lesson {
            None => 0,
            Some(_) if area.width >= 130 => area.width / 2,
            Some(_) => area.width,
        }
    }

    fn draw_view(&mut self, names_step: bool, area: Rect, buffer: &mut Buffer) {
        let (theme, tab, here) = (self.look.theme, self.tab(), self.session.here());
        let mut block = panel(theme);
        if names_step {
            let words = format!("step {} of {}: {}", here.index + 1, here.variant.entries.len(), here.entry().title);
            block = block.title_bottom(title(theme, Role::Strong, &words));
        }
        if tab.shows_machine_code() && self.look.context_beside(&self.session, tab).is_none() {
            let mut words = self.look.context(&self.session).build().builder().phrase().to_owned();
            let loops = here.variant.loops();
            if let Some(chosen) = loops.chosen().filter(|_| loops.all.len() > 1) {
                words += &format!(", {}", loops.name(chosen));
            }
            block = block.title_bottom(Line::from(title(theme, Role::Accent, &words)).right_aligned());
        }
        if self.is_editing() {
            block = block.title_bottom(
                Line::from(Span::styled(" editing; esc ends it ", theme.fill(Role::Warning))).right_aligned(),
            );
        }
        let mut inside = block.inner(area);
        block.render(area, buffer);
        if let Some(cx) = self.look.context_beside(&self.session, tab) {
            let [left, right] = horizontal![*=1, *=1].areas(inside);
            let [left_name, right_name] = self.names_compared(&cx);
            let half = |name: &str, half: Rect, borders, buffer: &mut Buffer| {
                let name = theme.span(Role::Accent, fit(name, half.width.saturating_sub(1).into()));
                let block = Block::new().borders(borders).border_style(theme.style(Role::Border)).title(name);
                let inside = block.inner(half);
                block.render(half, buffer);
                inside
            };
            let left = half(&left_name, left, Borders::RIGHT, buffer);
            self.views_beside.get_mut(tab).draw(&cx, left, buffer);
            inside = half(&right_name, right, Borders::NONE, buffer);
        }
        self.views.get_mut(tab).draw(&self.look.context(&self.session), inside, buffer);
        self.targets.push((inside, Target::View));
        self.draw_tabs(area, buffer);
    }

    fn draw_tabs(&mut self, area: Rect, buffer: &mut Buffer) {
        let (theme, open) = (self.look.theme, self.tab());
        let mut x = area.x + 1;
        for (index, tab) in Tab::iter().enumerate() {
            let style = if tab == open { theme.fill(Role::Accent).bold() } else { theme.style(Role::Dim) };
            let label = match area.width {
                WIDE_VIEW.. => Line::styled(format!(" {} {} ", index + 1, tab.title()), style),
                MIDDLE_VIEW.. => Line::styled(format!(" {} ", tab.title()), style),
                _ => Line::from_iter([" ".into(), Span::styled(tab.title(), style)]),
            };
            let place = Rect::new(x, area.y, label.width() as u16, 1).intersection(area);
            x = place.right();
            Clear.render(place, buffer);
            label.render(place, buffer);
            self.targets.push((place, Target::Tab(tab)));
        }
        Clear.render(Rect::new(x, area.y, 1, 1).intersection(area), buffer);
    }

    fn draw_bottom(&mut self, area: Rect, buffer: &mut Buffer) {
        let [left, right] = horizontal![==self.lesson_width(area), *=1].areas(area);
        self.draw_lesson(right.is_empty(), left, buffer);
        if right.is_empty() {
            return;
        }
        let theme = self.look.theme;
        let (name, lines) = self.explanation(right.width.saturating_sub(4).into());
        let mut block = panel(theme).title(title(theme, Role::Strong, &name)).padding(Padding::horizontal(1));
        let hidden = lines.len().saturating_sub(block.inner(right).height.into());
        if hidden > 0 {
            let more = format!("{} {hidden} more", Action::Why.key_name());
            block = block.title_bottom(Line::from(title(theme, Role::Accent, &more)).right_aligned());
        }
        Paragraph::new(lines).block(block).render(right, buffer);
        self.targets.push((right, Target::Why));
    }

    fn draw_dialog(&mut self, middle: Rect, whole: Rect, buffer: &mut Buffer) {
        let (theme, width) = (self.look.theme, dialogs::page_width(whole));
        let lines = match &self.dialog {
            Some(Dialog::Help { .. }) => hints::help(&self.help(), theme, width),
            Some(Dialog::Why { .. }) => self.explanation_in_full(width),
            _ => Vec::new(),
        };
        if let Some(dialog) = &mut self.dialog {
            let area = if lines.is_empty() { middle } else { whole };
            dialog.draw(lines, &self.session, theme, area, buffer);
        }
    }

    /// The open view by itself, at a size for a document.
    pub(super) fn picture(&mut self) -> Buffer {
        let mut buffer = Buffer::empty(PICTURE);
        let [top, rest] = vertical![==1, *=1].areas(PICTURE);
        header::draw(&self.session, self.look.theme, 0, top, &mut buffer);
        self.draw_view(true, rest, &mut buffer);
        disarm(&mut buffer);
        buffer
    }
}
