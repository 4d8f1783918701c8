//! Many configurations of the kernel in a table that sorts, and whose rows open.

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::macros::vertical;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use strum::IntoEnumIterator;
use unicode_width::UnicodeWidthStr;

use super::{Query, Request, View, ViewContext};
use crate::session::{Sweeping, configurations};
use crate::tui::keys::{Action, Command};
use crate::tui::theme::{Role, Theme};
use crate::tui::widgets::{Cursor, MOVES, fit, notice};
use crate::tune::sweep::{Column, Row};

/// The columns that give way on a narrow screen, the first soonest.
const SPARE: [Column; 5] = [Column::Remark, Column::Lds, Column::Occupancy, Column::Vgprs, Column::Verdict];
const REMARK_WIDTH: usize = 16;
const GAP: usize = 1;

pub struct SweepView {
    sweeping: Option<Sweeping>,
    with_tiles: bool,
    order: Column,
    is_descending: bool,
    cursor: Cursor,
    /// Where each heading was drawn.
    headings: Vec<(Rect, Column)>,
}

impl Default for SweepView {
    fn default() -> SweepView {
        SweepView {
            sweeping: None,
            with_tiles: false,
            order: Column::Cost,
            is_descending: false,
            cursor: Cursor::default(),
            headings: Vec::new(),
        }
    }
}

/// The columns that fit, with their widths.
fn columns(rows: &[Row], order: Column, room: usize) -> Vec<(Column, usize)> {
    let width = |column: Column| {
        let heading = column.to_string().len() + usize::from(column == order);
        let widest = rows.iter().map(|row| column.text(row).width()).fold(heading, usize::max);
        if column == Column::Remark { REMARK_WIDTH } else { GAP + widest }
    };
    let mut columns =
        Column::iter().filter(|column| column.matters(rows)).map(|column| (column, width(column))).collect_vec();
    let used = |columns: &[(Column, usize)]| columns.iter().map(|(_, width)| width).sum::<usize>();
    for spare in SPARE.into_iter().filter(|&spare| spare != order) {
        if used(&columns) > room {
            columns.retain(|(column, _)| *column != spare);
        }
    }
    let left = room.saturating_sub(used(&columns));
    if let Some((Column::Remark, width)) = columns.last_mut() {
        *width += left;
    }
    columns
}

fn aligned(column: Column, text: &str, width: usize) -> String {
    if column.is_words() { fit(&format!(" {text}"), width) } else { format!("{text:>width$}") }
}

fn cell(row: &Row, (column, width): (Column, usize), theme: Theme) -> Span<'static> {
    match column {
        Column::Cost if row.failure.is_some() => theme.span(Role::Bad, aligned(column, "✗ fails", width)),
        _ => theme.span(role_of(column, row), aligned(column, &column.text(row), width)),
    }
}

fn role_of(column: Column, row: &Row) -> Role {
    let is_some = column.number(row).is_some_and(|count| count > 0.0);
    match column {
        _ if row.failure.is_some() => Role::Dim,
        Column::Races if is_some => Role::Bad,
        Column::Spills if is_some => Role::Warning,
        Column::Verdict if row.pingpong.as_ref().is_some_and(|verdict| verdict.is_applied) => Role::Good,
        Column::Cost => Role::Strong,
        Column::Remark => Role::Dim,
        _ => Role::Text,
    }
}

impl SweepView {
    fn rows(&self) -> Vec<Row> {
        let mut rows = self.sweeping.as_ref().map_or(Vec::new(), Sweeping::rows);
        rows.sort_by(|one, other| self.order.compare(one, other).then(one.index.cmp(&other.index)));
        if self.is_descending {
            rows.reverse();
        }
        rows
    }

    fn invitation(&self, cx: &ViewContext) -> String {
        let kernel = &cx.step_ref.variant.recipe.kernel;
        let count = configurations(kernel, self.with_tiles).map_or(0, |all| all.len());
        let tiles = if self.with_tiles { "neighbouring tiles, " } else { "" };
        match count {
            0 | 1 => {
                "This input has already fixed every setting. Open its .ttir or a GEMM description to sweep.".into()
            }
            _ => format!(
                "Press {} to compile {count} configurations: {tiles}warps, stages, MFMA size and kpack.",
                Action::Play.key_name()
            ),
        }
    }

    fn sort_by(&mut self, column: Column) {
        (self.is_descending, self.order, self.cursor.row) = (column == self.order && !self.is_descending, column, 0);
    }
}

impl View for SweepView {
    fn draw(&mut self, cx: &ViewContext, area: Rect, buffer: &mut Buffer) {
        let theme = cx.theme;
        let Some(sweeping) = &self.sweeping else {
            return notice(&self.invitation(cx), theme, area, buffer);
        };
        let [head, body, foot] = vertical![==1, *=1, ==1].areas(area);
        let rows = self.rows();
        let columns = columns(&rows, self.order, area.width.into());
        self.headings.clear();
        let mut x = head.x;
        for &(column, width) in &columns {
            let place = Rect::new(x, head.y, width.try_into().unwrap_or(u16::MAX), 1).intersection(head);
            let (role, sign) = match (column == self.order, self.is_descending) {
                (true, true) => (Role::Accent, "▾"),
                (true, false) => (Role::Accent, "▴"),
                (false, _) => (Role::Dim, ""),
            };
            theme.span(role, aligned(column, &format!("{column}{sign}"), width)).render(place, buffer);
            self.headings.push((place, column));
            x = place.right();
        }
        let line = |row: usize| columns.iter().map(|&column| cell(&rows[row], column, theme)).collect();
        self.cursor.draw(rows.len(), line, theme, body, buffer);
        let state = if sweeping.is_running() { "compiling: " } else { "" };
        let count = format!("{state}{} of {}", rows.len(), sweeping.planned);
        theme
            .span(Role::Dim, count + "; cycles are predictions, and races are sought without a run")
            .render(foot, buffer);
    }

    fn commands(&self, cx: &ViewContext) -> Vec<Command> {
        let is_running = self.sweeping.as_ref().is_some_and(Sweeping::is_running);
        let mut commands = vec![Command::new(&[Action::Play], if is_running { "stop" } else { "sweep" })];
        if self.sweeping.is_some() {
            commands.extend([
                Command::new(&[Action::Accept], "open"),
                Command::new(&[Action::Previous, Action::Next], "sort").meaning("sort by another column"),
                Command::unhinted(&[Action::By], "reverse the order"),
            ]);
            commands.extend(MOVES);
        }
        let tiles = Command::new(&[Action::Mode], "tiles").meaning("sweep neighbouring tiles too");
        commands.extend(cx.step_ref.variant.recipe.kernel.tile().map(|_| tiles));
        commands
    }

    fn act(&mut self, action: Action, cx: &ViewContext) -> Option<Request> {
        let rows = self.rows();
        let refusal = |error: anyhow::Error| Request::Say(format!("{error:#}"));
        match (action, &self.sweeping) {
            (Action::Play, Some(sweeping)) if sweeping.is_running() => sweeping.stop(),
            (Action::Play, _) => match Sweeping::start(cx.step_ref.variant, self.with_tiles) {
                Ok(started) => {
                    self.sweeping = Some(started);
                    let recipe = &cx.step_ref.variant.recipe;
                    let has_size = recipe.kernel.gemm.is_some() && recipe.request.launch.is_none();
                    if matches!(self.order, Column::Cost | Column::Launch) {
                        self.order = if has_size { Column::Launch } else { Column::Cost };
                    }
                }
                Err(error) => return Some(refusal(error)),
            },
            (Action::Mode, _) => (self.with_tiles, self.sweeping) = (!self.with_tiles, None),
            (Action::Accept, Some(sweeping)) => {
                let recipe = sweeping.recipe(rows.get(self.cursor.row)?);
                return Some(recipe.map_or_else(refusal, |recipe| Request::Take(recipe.into())));
            }
            (Action::By, _) => self.sort_by(self.order),
            (Action::Previous | Action::Next, _) => {
                let all = Column::iter().filter(|column| column.matters(&rows)).collect_vec();
                let present = all.iter().position(|&column| column == self.order).unwrap_or(0);
                let next = present + if action == Action::Next { 1 } else { all.len().checked_sub(1)? };
                self.sort_by(*all.iter().cycle().nth(next)?);
            }
            _ => self.cursor.go(action, rows.len()),
        }
        None
    }

    fn click(&mut self, at: Position, _cx: &ViewContext) -> Option<Request> {
        match self.headings.iter().find(|(place, _)| place.contains(at)) {
            Some(&(_, column)) => self.sort_by(column),
            None => self.cursor.row = self.cursor.row_at(at, self.rows().len())?,
        }
        None
    }

    fn search(&mut self, query: &Query, _cx: &ViewContext) -> Option<Request> {
        let rows = self.rows();
        match query
            .find(self.cursor.row, rows.len(), |row| Column::iter().map(|column| column.text(&rows[row])).join(" "))
        {
            Some(row) => self.cursor.row = row,
            None => return query.missed(),
        }
        None
    }

    fn details(&self, cx: &ViewContext) -> Vec<Line<'static>> {
        let Some(row) = self.rows().into_iter().nth(self.cursor.row) else {
            return Vec::new();
        };
        let remark =
            cx.theme.span(if row.failure.is_some() { Role::Bad } else { Role::Dim }, Column::Remark.text(&row));
        vec![row.configuration.triton_config(&cx.step_ref.variant.recipe.kernel).into(), remark.into()]
    }
}
