//! Each slot of each ring buffer, iteration by iteration, with what guards it.

use std::sync::Arc;

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::macros::vertical;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use super::{Request, View, ViewContext};
use crate::inspect::buffers::{Buffers, Change, Guard, State};
use crate::ir::Module;
use crate::tui::keys::{Action, Command};
use crate::tui::theme::{Role, Theme};
use crate::tui::widgets::{Cursor, MOVES, fit, notice};

/// Twice round a ring of four buffers.
const TRIPS: u32 = 8;
const PERIOD_WIDTH: usize = 13;
const STATES: [State; 4] = [State::Filling, State::Ready, State::Reading, State::Free];

#[derive(Default)]
pub struct BuffersView {
    cursor: Cursor,
    /// Counts the slots of all rings in a row.
    column: usize,
    model: Option<(Arc<Module>, Result<Buffers, String>)>,
    /// The first column on show, and the width of each.
    grid: (usize, usize),
    body: Rect,
}

fn look(state: State) -> (&'static str, Role) {
    match state {
        State::Filling => ("▼", Role::Memory),
        State::Ready => ("●", Role::Good),
        State::Reading => ("▲", Role::Matrix),
        State::Free => ("·", Role::Dim),
    }
}

/// Each ring's index with each of its slots.
fn columns(buffers: &Buffers) -> Vec<(usize, usize)> {
    buffers.rings.iter().enumerate().flat_map(|(index, ring)| (0..ring.slots).map(move |slot| (index, slot))).collect()
}

/// How much a cell says: the view picks the most that lets every slot show.
#[derive(Clone, Copy, PartialEq)]
enum Wording {
    Words,
    /// A word for the last state alone.
    Brief,
    Glyphs,
}

fn cell(buffers: &Buffers, changes: &[Change], wording: Wording, theme: Theme) -> Line<'static> {
    let state = |(index, change): (usize, &Change)| {
        let (glyph, role) = look(change.state);
        let is_named = wording == Wording::Words || wording == Wording::Brief && index + 1 == changes.len();
        let text = match buffers.stage_of(change) {
            Some(stage) if wording != Wording::Glyphs => format!("{glyph} {} ", stage.name),
            _ if is_named => format!("{glyph} {} ", change.state),
            _ => format!("{glyph} "),
        };
        theme.span(role, text)
    };
    let guard = changes.iter().rev().find_map(|change| match (change.guard?, wording) {
        (Guard::Barrier, _) => None,
        (guard, Wording::Words) => Some(guard.to_string()),
        (Guard::CommitGroup(group), _) => Some(format!("g{group}")),
        (Guard::Mbarrier { phase, .. }, _) => Some(format!("p{phase}")),
    });
    changes.iter().enumerate().map(state).chain(guard.map(|guard| theme.span(Role::Sync, guard))).collect()
}

impl BuffersView {
    fn sync(&mut self, cx: &ViewContext) {
        let module = &cx.step.module;
        if !self.model.as_ref().is_some_and(|(known, _)| Arc::ptr_eq(known, module)) {
            let buffers = Buffers::of(module, cx.step_ref.done(), TRIPS);
            self.model = Some((module.clone(), buffers.map_err(|error| error.to_string())));
        }
        self.column = self.column.min(self.buffers().map_or(0, |buffers| columns(buffers).len().saturating_sub(1)));
    }

    fn buffers(&self) -> Option<&Buffers> {
        self.model.as_ref()?.1.as_ref().ok()
    }

    fn changes(&self) -> Option<&[Change]> {
        let buffers = self.buffers()?;
        let &(ring, slot) = columns(buffers).get(self.column)?;
        Some(buffers.rows.get(self.cursor.row)?.slots.get(ring)?.get(slot)?)
    }

    fn select(&self) -> Option<Request> {
        self.changes()?.iter().find_map(|change| change.op).map(Request::Select)
    }
}

impl View for BuffersView {
    fn draw(&mut self, cx: &ViewContext, area: Rect, buffer: &mut Buffer) {
        self.sync(cx);
        let theme = cx.theme;
        let buffers = match &self.model {
            Some((_, Ok(buffers))) if !buffers.rings.is_empty() => buffers,
            Some((_, Err(reason))) => return notice(reason, theme, area, buffer),
            _ => {
                return notice("This step has no buffers in LDS. The pipeline step makes them.", theme, area, buffer);
            }
        };
        let [head, body, foot] = vertical![==1, *=1, ==1].areas(area);
        let (columns, room) = (columns(buffers), usize::from(area.width).saturating_sub(PERIOD_WIDTH));
        let heading = |&(ring, slot): &(usize, usize)| {
            format!("{}[{slot}]", buffers.rings[ring].source.clone().unwrap_or(format!("#{ring}")))
        };
        let width_of = |wording| {
            let cells = buffers
                .rows
                .iter()
                .flat_map(|row| row.slots.iter().flatten())
                .map(|changes| cell(buffers, changes, wording, theme).width());
            1 + cells.chain(columns.iter().map(|column| heading(column).width())).max().unwrap_or(0)
        };
        let fits = |&wording: &Wording| width_of(wording) * columns.len() <= room;
        let wording = [Wording::Words, Wording::Brief].into_iter().find(fits).unwrap_or(Wording::Glyphs);
        let width = width_of(wording);
        let first = (self.column + 1).saturating_sub((room / width).max(1));
        (self.grid, self.body) = ((first, width), body);

        let headings = columns[first..].iter().map(|column| theme.span(Role::Strong, fit(&heading(column), width)));
        Line::from_iter([Span::raw(fit("", PERIOD_WIDTH))].into_iter().chain(headings)).render(head, buffer);
        for (index, place) in self.cursor.window(body, buffers.rows.len()).zip(body.rows()) {
            let row = &buffers.rows[index];
            let mut line = Line::from(theme.span(
                if index == self.cursor.row { Role::Strong } else { Role::Dim },
                fit(&row.period.to_string(), PERIOD_WIDTH),
            ));
            for (column, &(ring, slot)) in columns.iter().enumerate().skip(first) {
                let mut cell = cell(buffers, &row.slots[ring][slot], wording, theme);
                cell.push_span(" ".repeat(width - cell.width()));
                let is_selected = (index, column) == (self.cursor.row, self.column);
                let style = if is_selected { theme.selection() } else { Style::new() };
                line.extend(cell.into_iter().map(|span| span.patch_style(style)));
            }
            line.render(place, buffer);
        }
        let states = STATES.map(|state| theme.span(look(state).1, format!("{} {state}  ", look(state).0)));
        let guards = (wording != Wording::Words).then(|| theme.span(Role::Sync, "g commit group  p phase"));
        Line::from_iter(states.into_iter().chain(guards)).render(foot, buffer);
    }

    fn commands(&self, _cx: &ViewContext) -> Vec<Command> {
        [&[Command::new(&[Action::Previous, Action::Next], "slot").meaning("the previous or next slot")], &MOVES[..]]
            .concat()
    }

    fn act(&mut self, action: Action, cx: &ViewContext) -> Option<Request> {
        match action {
            Action::Previous => self.column = self.column.saturating_sub(1),
            Action::Next => self.column += 1,
            _ => self.cursor.go(action, self.buffers()?.rows.len()),
        }
        self.sync(cx);
        self.select()
    }

    fn click(&mut self, at: Position, cx: &ViewContext) -> Option<Request> {
        self.cursor.row = self.cursor.row_at(at, self.buffers()?.rows.len())?;
        let (first, width) = self.grid;
        self.column = first + usize::from(at.x - self.body.x).saturating_sub(PERIOD_WIDTH).checked_div(width)?;
        self.sync(cx);
        self.select()
    }

    fn details(&self, cx: &ViewContext) -> Vec<Line<'static>> {
        let Some((buffers, changes)) = self.buffers().zip(self.changes()) else {
            return Vec::new();
        };
        let (ring, slot) = columns(buffers)[self.column];
        let words = |change: &Change| {
            let mut text = change.state.to_string();
            if let Some(stage) = buffers.stage_of(change) {
                text += &format!(" in stage `{}`", stage.name);
                if stage.priority > 0 {
                    text += &format!(" at priority {}", stage.priority);
                }
            }
            if let Some(guard) = change.guard {
                text += &format!(" (guarded by {guard})");
            }
            text
        };
        let ring = &buffers.rings[ring];
        let name = format!("Slot {slot} of {} in {}, {}", ring.slots, ring.name, buffers.rows[self.cursor.row].period);
        vec![cx.theme.span(Role::Strong, name).into(), changes.iter().map(words).join(", then ").into()]
    }
}
