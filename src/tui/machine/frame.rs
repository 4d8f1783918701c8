//! Lays out the screen of a code object.

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::macros::vertical;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Padding, Paragraph, Widget};
use strum::IntoEnumIterator;

use super::rows::{self, Subject};
use super::{Dialog, MachineExplorer, Tab, timeline_of};
use crate::session::{CheckStatus, Progress};
use crate::text::counted;
use crate::tui::theme::{Role, Theme};
use crate::tui::widgets::{fit, notice, panel, title, wrap};
use crate::tui::{dialogs, hints};

const PREDICTING: &str = "Predicting…";

#[derive(PartialEq, Eq)]
pub struct RowsKey {
    loop_number: Option<usize>,
    /// For finding the loop, predicting it and checking the kernel.
    is_running: [bool; 3],
    width: u16,
}

impl MachineExplorer {
    pub fn draw(&mut self, theme: Theme, area: Rect, buffer: &mut Buffer) {
        let bottom_rows = (area.height / 6).clamp(2, 6) + 2;
        let [top, middle, bottom, bar] = vertical![==1, *=1, ==bottom_rows, ==1].areas(area);
        self.draw_header(theme, top, buffer);

        let mut block = panel(theme);
        if let Some(number) = self.session.loop_number().filter(|_| self.session.loop_count() > 1) {
            let words = format!("loop {number} of {}", self.session.loop_count());
            block = block.title_bottom(Line::from(title(theme, Role::Accent, &words)).right_aligned());
        }
        let inside = block.inner(middle);
        block.render(middle, buffer);
        self.draw_tabs(theme, middle, buffer);
        match self.tab {
            Tab::Timeline => self.draw_timeline(theme, inside, buffer),
            _ => self.draw_rows(theme, inside, buffer),
        }

        let block = panel(theme).padding(Padding::horizontal(1));
        let width = block.inner(bottom).width.into();
        let lines: Vec<Line> = self.details(theme).iter().flat_map(|line| wrap(line, width, 2)).collect();
        Paragraph::new(lines).block(block).render(bottom, buffer);

        let sections = [(self.tab.to_string(), self.view_commands()), ("Everywhere".into(), self.screen_commands())];
        match &mut self.dialog {
            Some(Dialog::Search(text)) => dialogs::prompt("/", text, theme).render(bar, buffer),
            Some(Dialog::Help { top }) => {
                let lines = hints::help(&sections, theme, dialogs::page_width(area));
                dialogs::page("Keys", lines, top, theme, middle.union(bottom), buffer);
            }
            None => {
                let commands = sections.map(|(_, commands)| commands).concat();
                hints::bar(&commands, theme, bar.width.into()).render(bar, buffer);
            }
        }
    }

    /// The figures give way from the right on a narrow screen. The verdict never does.
    fn draw_header(&self, theme: Theme, area: Rect, buffer: &mut Buffer) {
        let artifact = &self.session.code().artifact;
        let (role, verdict) = match self.session.checked().check_status() {
            CheckStatus::Found(faults) => (Role::Bad, format!("✗ {}", counted(faults.len(), "finding"))),
            CheckStatus::Checking => (Role::Dim, "checking".into()),
            CheckStatus::None => (Role::Good, "✓ no race found".into()),
            CheckStatus::NotChecked(_) => (Role::Warning, "? not checked".into()),
        };
        let busy = if self.session.is_busy() { " ◐ " } else { " " };
        let right = Line::from_iter([theme.span(role, verdict), theme.span(Role::Accent, busy)]);
        let room = usize::from(area.width).saturating_sub(right.width() + 1);

        let mut figures =
            vec![(Role::Text, artifact.arch.to_string()), (Role::Text, counted(artifact.num_warps, "warp"))];
        if let Some(timeline) = timeline_of(&self.session) {
            if let Some(measured) = timeline.measurement() {
                figures.push((Role::Text, format!("{:.0} cycles measured", measured.cycles_per_iteration)));
            }
            figures.push((Role::Dim, format!("{:.0} cycles predicted", timeline.cycles_per_iteration())));
        }
        if artifact.spills() > 0 {
            figures.push((Role::Warning, counted(artifact.spills(), "spill")));
        }
        if !artifact.object.is_listing() {
            figures.push((Role::Dim, format!("{} VGPR", artifact.vgprs())));
        }
        figures.extend(artifact.total_lds_bytes().map(|bytes| (Role::Dim, format!("{bytes} bytes LDS"))));
        let name = format!(" {}", fit(&self.session.name(), room / 2).trim_end());
        let mut left = Line::from(theme.span(Role::Strong, name));
        for (role, words) in figures {
            let figure = theme.span(role, format!("  {words}"));
            if left.width() + figure.width() > room {
                break;
            }
            left.push_span(figure);
        }
        left.render(area, buffer);
        right.right_aligned().render(area, buffer);
    }

    fn draw_tabs(&mut self, theme: Theme, area: Rect, buffer: &mut Buffer) {
        self.tab_areas.clear();
        let mut x = area.x + 1;
        for (number, tab) in (1..).zip(Tab::iter()) {
            let style = if tab == self.tab { theme.fill(Role::Accent).bold() } else { theme.style(Role::Dim) };
            let label =
                Span::styled(if area.width < 60 { format!(" {tab}") } else { format!(" {number} {tab} ") }, style);
            let place = Rect::new(x, area.y, label.width() as u16, 1).intersection(area);
            x = place.right();
            Clear.render(place, buffer);
            label.render(place, buffer);
            self.tab_areas.push((place, tab));
        }
    }

    fn draw_timeline(&mut self, theme: Theme, area: Rect, buffer: &mut Buffer) {
        let timeline = match self.session.timed().timeline().or_waiting(PREDICTING) {
            Ok(timeline) => timeline,
            Err(reason) => return notice(reason, theme, area, buffer),
        };
        if std::mem::take(&mut self.must_follow) {
            self.timeline.go_to_first(timeline, |instruction| Some(instruction) == self.selected);
        }
        self.timeline.draw(timeline, theme, area, buffer);
    }

    fn draw_rows(&mut self, theme: Theme, area: Rect, buffer: &mut Buffer) {
        let timed = self.session.timed();
        let is_checking = matches!(self.session.checked().check_status(), CheckStatus::Checking);
        let key = RowsKey {
            loop_number: self.session.loop_number(),
            is_running: [timed.code().is_running(), timed.timeline().is_running(), is_checking],
            width: area.width,
        };
        if key.is_running[0] {
            return notice("Looking for the main loop…", theme, area, buffer);
        }
        if self.rows_key.as_ref() != Some(&key) {
            let subject = Subject::new(&self.session, theme, area.width.into());
            self.rows = match self.tab {
                Tab::Clusters => subject.clusters(),
                Tab::Asm => subject.assembly(),
                Tab::Banks => subject.banks(),
                Tab::Check => rows::check(&self.session, theme, area.width.into()),
                Tab::Timeline => Vec::new(),
            };
            self.selected = self.selected.or(subject.header());
            self.rows_key = Some(key);
            self.must_follow = true;
        }
        let cursor = &mut self.cursors[self.tab as usize];
        if std::mem::take(&mut self.must_follow)
            && let Some(selected) = self.selected
            && let Some(row) = self.rows.iter().rposition(|row| row.instructions.contains(&selected))
        {
            cursor.row = row;
        }
        if self.rows.is_empty() {
            let reason = match timed.timeline().progress() {
                Progress::Running => PREDICTING,
                Progress::Failed(reason) => reason,
                Progress::Done(_) => "The loop does not use LDS.",
            };
            return notice(reason, theme, area, buffer);
        }
        cursor.draw(self.rows.len(), |row| self.rows[row].line.clone(), theme, area, buffer);
    }

    fn details(&self, theme: Theme) -> Vec<Line<'static>> {
        let mut lines = Vec::from_iter(self.message.clone().map(|text| theme.span(Role::Accent, text).into()));
        match self.session.timed().timeline().progress() {
            Progress::Done(timeline) if self.tab == Tab::Timeline => {
                let instructions = &timeline.object().instructions;
                let address = self.timeline.span(timeline).map(|span| instructions[span.instruction].address);
                let source = address.map_or(String::new(), |address| format!("at {address:#x}"));
                lines.extend(self.timeline.details(timeline, &source, theme));
            }
            Progress::Done(timeline) => {
                match &timeline.measured {
                    Some(Ok(measured)) => {
                        lines.push([measured.summary(1)].into_iter().chain(measured.alternation()).join("; ").into());
                    }
                    Some(Err(reason)) => lines.push(theme.span(Role::Warning, format!("! {reason}")).into()),
                    None => {}
                }
                lines.push(timeline.summary().into());
                lines.extend(timeline.caveat().map(|caveat| theme.span(Role::Warning, format!("! {caveat}")).into()));
            }
            Progress::Failed(reason) => lines.push(theme.span(Role::Dim, format!("no prediction: {reason}")).into()),
            Progress::Running => lines.push(theme.span(Role::Dim, PREDICTING).into()),
        }
        lines
    }
}
