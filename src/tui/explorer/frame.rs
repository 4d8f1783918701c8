//! Lays out the explorer's screen.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::macros::{horizontal, vertical};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Clear, Padding, Paragraph, Widget};
use strum::IntoEnumIterator;

use super::why::Explanation;
use super::{Explorer, Target, header, steps};
use crate::session::Tab;
use crate::tui::dialogs::{self, Dialog};
use crate::tui::hints;
use crate::tui::keys::Action;
use crate::tui::theme::{Role, Theme};
use crate::tui::widgets::{disarm, fit, panel, title};

/// The view gets at least this many columns before the list of steps gets any.
const NARROW_VIEW: u16 = 58;
const MIDDLE_VIEW: u16 = 71;
const WIDE_VIEW: u16 = 96;
const NARROW_STEPS: u16 = 22;
const WIDE_STEPS: u16 = 33;
const NARROW_SOURCE: u16 = 52;
const WIDE_SOURCE: u16 = 112;
/// The rows that the screen needs for all but the text of the Why panel, if the view is not to be cramped.
const ROOMY_SCREEN: usize = 30;
const LOW_PANEL: usize = 5;
const PICTURE: Rect = Rect::new(0, 0, 132, 42);

impl Explorer {
    pub fn draw(&mut self, theme: Theme, area: Rect, buffer: &mut Buffer) {
        self.look.theme = theme;
        self.targets.clear();
        let [top, middle, bottom, bar] = vertical![==1, *=1, ==self.bottom_rows(area), ==1].areas(area);
        header::draw(&self.session, theme, self.ticks, top, buffer);

        let [steps_width, source_width] = self.side_widths(area.width);
        let shows_steps = steps_width > 0;
        let [left, centre, right] = horizontal![==steps_width, *=1, ==source_width].areas(middle);
        if shows_steps {
            let rows = steps::draw(&self.session, &mut self.steps, theme, left, buffer);
            self.targets.extend(rows.into_iter().map(|(row, step_index)| (row, Target::Step(step_index))));
        }
        self.draw_view(!shows_steps, centre, buffer);
        if source_width > 0 {
            self.draw_source(right, buffer);
        }
        self.draw_bottom(bottom, buffer);

        match &self.dialog {
            Some(Dialog::Search(text)) => dialogs::prompt("/", text, theme).render(bar, buffer),
            Some(dialog) => hints::bar(&dialog.commands(), theme, bar.width.into()).render(bar, buffer),
            None => hints::bar(&self.hints(), theme, bar.width.into()).render(bar, buffer),
        }
        self.draw_dialog(middle, middle.union(bottom), buffer);
    }

    /// The columns of the steps and of the Python. The view gets its own first, then the Python, then the steps.
    fn side_widths(&self, width: u16) -> [u16; 2] {
        let needed = match self.tab() {
            tab if self.look.context_beside(&self.session, tab).is_some() => 2 * NARROW_VIEW + 8,
            Tab::Ir | Tab::Clusters | Tab::Source => NARROW_VIEW,
            _ => WIDE_VIEW,
        };
        let has_source = self.wants_source && self.tab() != Tab::Source && !self.session.python().found.is_empty();
        let source = if has_source && width >= NARROW_STEPS + NARROW_VIEW + NARROW_SOURCE {
            Some((width * 3 / 8).min(WIDE_SOURCE).min(width.saturating_sub(needed))).filter(|&it| it >= NARROW_SOURCE)
        } else {
            None
        };
        let rest = width - source.unwrap_or(0);
        let steps = (rest / 4).clamp(NARROW_STEPS, WIDE_STEPS);
        [if rest >= steps + needed { steps } else { 0 }, source.unwrap_or(0)]
    }

    fn draw_source(&mut self, area: Rect, buffer: &mut Buffer) {
        let block = panel(self.look.theme).title(title(self.look.theme, Role::Strong, Tab::Source.title()));
        let inside = block.inner(area);
        block.render(area, buffer);
        self.views.get_mut(Tab::Source).draw(&self.look.context(&self.session), inside, buffer);
        self.targets.push((inside, Target::Source));
    }

    /// The verdict and its remedies may take a third of the screen, and the rest of the reasons what a view can spare.
    /// A lesson's page is never cut short while the view keeps half the screen.
    fn bottom_rows(&self, area: Rect) -> u16 {
        let (width, height) = (self.lesson_width(area), usize::from(area.height));
        let lesson = self.lesson_lines(width.saturating_sub(4).into(), width == area.width).len();
        let usual = (height / 5).clamp(2, 10);
        // The other views need their room, and most speak of their cursor, which they know only once they are drawn.
        let may_grow = width < area.width && matches!(self.tab(), Tab::Ir | Tab::Clusters);
        let why = may_grow.then(|| self.explanation((area.width - width).saturating_sub(4).into()));
        let reasons = match why {
            Some(Explanation { text, follows_cursor: false, .. }) => {
                let spare = height.saturating_sub(ROOMY_SCREEN);
                text.rows().min(spare).max(text.essential_rows()).min(height / 3).max(usual.min(LOW_PANEL))
            }
            _ => usual,
        };
        // A message may end in code to copy.
        let message = self.message_lines((area.width - width).saturating_sub(4).into()).len();
        let message = if width < area.width { message } else { 0 };
        (reasons.max(lesson).max(message) + 2).min(height / 2) as u16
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
                // Nine whole titles are too many for 80 columns.
                _ if tab == Tab::Source => Line::from_iter([" ".into(), Span::styled("Py", style)]),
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
        // The view has settled its cursor in drawing, so this may differ from the text that gave the panel its height.
        let Explanation { title: name, text, .. } = self.explanation(right.width.saturating_sub(4).into());
        let theme = self.look.theme;
        let mut block = panel(theme).title(title(theme, Role::Strong, &name)).padding(Padding::horizontal(1));
        let rows = text.rows();
        let lines = text.fitted(block.inner(right).height.into());
        let hidden = rows - lines.len();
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
