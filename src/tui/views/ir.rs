//! A step's text, with the diff against the step before.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::macros::vertical;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::{Query, Request, View, ViewContext, role_of};
use crate::analysis::clusters::Activity;
use crate::evaluate::lines::LineTable;
use crate::ir::OpId;
use crate::session::{Mark, Page, Row};
use crate::text::counted;
use crate::tui::keys::{Action, Command};
use crate::tui::theme::Role;
use crate::tui::widgets::{Cursor, MOVES, notice, wrap};

/// The most rows that the foot gives to the whole of the cursor's line.
const FOOT_ROWS: u16 = 3;

#[derive(Default)]
pub struct IrView {
    cursor: Cursor,
    /// The page and the op that the cursor was last put on.
    synced: Option<(Arc<Page>, Option<OpId>)>,
    hides_diff: bool,
    /// Whether it leaves out types, and the rows of indices and hints.
    is_brief: bool,
}

impl IrView {
    /// The indices of the page's rows that are shown.
    fn shown(&self, page: &Page) -> Vec<usize> {
        let is_hidden = |row: &Row| self.hides_diff && row.mark == Mark::Removed || self.is_brief && row.is_minor;
        (0..page.rows.len()).filter(|&index| !is_hidden(&page.rows[index])).collect()
    }

    fn sync(&mut self, page: &Arc<Page>, selected: Option<OpId>) {
        if self.synced.as_ref().is_some_and(|(old, op)| Arc::ptr_eq(old, page) && *op == selected) {
            return;
        }
        // The row after a hidden one stands in for it.
        let own = page.rows.iter().position(|row| selected.is_some() && row.op == selected).unwrap_or(0);
        self.cursor.row = self.shown(page).partition_point(|&index| index < own);
        self.synced = Some((page.clone(), selected));
    }

    fn go_to(&mut self, row: usize, page: &Arc<Page>) -> Option<Request> {
        self.cursor.row = row;
        let op = page.rows[*self.shown(page).get(row)?].op?;
        self.synced = Some((page.clone(), Some(op)));
        Some(Request::Select(op))
    }

    fn line(&self, row: &Row, cx: &ViewContext) -> Line<'static> {
        let theme = cx.theme;
        let mark = if self.hides_diff { Mark::Same } else { row.mark };
        let (sign, role) = sign_of(mark);
        let race = if row.op.is_some_and(|op| cx.is_marked(op)) { Role::Bad.glyph() } else { " " };
        let mut line =
            Line::from_iter([theme.span(role, sign), theme.span(Role::Bad, race), "  ".repeat(row.depth).into()]);
        let text = if self.is_brief && (row.op.is_some() || mark == Mark::Removed) {
            row.without_types()
        } else {
            row.text.clone()
        };
        match (mark, row.op) {
            (Mark::Removed, _) => line.push_span(Span::styled(text, theme.style(Role::Dim).crossed_out())),
            (_, Some(op)) => line.spans.extend(highlight(&text, op, cx)),
            (_, None) => line.push_span(text),
        }
        line.style(theme.tint(role))
    }

    fn tally(page: &Page, cx: &ViewContext) -> Line<'static> {
        let kinds =
            [(Mark::Added, "added"), (Mark::Removed, "removed"), (Mark::Moved, "moved"), (Mark::Changed, "changed")];
        let present = kinds.into_iter().filter(|&(mark, _)| page.count(mark) > 0);
        let count =
            |(mark, word)| cx.theme.span(sign_of(mark).1, format!("{}{} {word}  ", sign_of(mark).0, page.count(mark)));
        let tally = Line::from_iter(present.map(count));
        match (tally.spans.is_empty(), cx.before) {
            (true, Some(_)) if page.rows.iter().any(|row| row.op.is_some()) => {
                cx.theme.span(Role::Dim, "this step changed nothing").into()
            }
            (true, _) => cx.theme.span(Role::Dim, format!("{} lines", page.rows.len())).into(),
            (false, _) => tally,
        }
    }
}

fn sign_of(mark: Mark) -> (&'static str, Role) {
    match mark {
        Mark::Same => (" ", Role::Text),
        Mark::Added => ("+", Role::Good),
        Mark::Removed => ("-", Role::Bad),
        Mark::Moved => (Role::Moved.glyph(), Role::Moved),
        Mark::Changed => ("~", Role::Warning),
    }
}

/// What a thread trace says of an op. Triton's instructions name no op, so its Python line stands for it.
fn measured_time(op: OpId, cx: &ViewContext) -> Option<String> {
    let profile = &cx.measured()?.profile;
    let code = &cx.build().code().value()?.code;
    let line = cx.step.module[op].location.innermost().map(|position| (position.file.clone(), position.line));
    let table = LineTable::of(&cx.build().build, code);
    let is_its = |&index: &usize| {
        let instruction = &code.artifact.object.instructions[index];
        match code.module {
            Some(_) => cx.op_of(instruction) == Some(op),
            None => line.is_some() && table.line_of(instruction) == line,
        }
    };
    let time = profile.sum(profile.0.keys().copied().filter(is_its));
    if time.cycles == 0.0 {
        return None;
    }
    let subject = if code.module.is_some() { "the op" } else { "the line" };
    Some(format!("{subject} {} {:.0} cycles, {:.0} stalled  ", cx.measured()?.origin(), time.cycles, time.stalled))
}

/// Colours the op's name by what it keeps busy, and dims the types.
fn highlight(text: &str, op: OpId, cx: &ViewContext) -> Vec<Span<'static>> {
    let (code, types) = text.split_at(text.find(" : ").unwrap_or(text.len()));
    let start = if code.starts_with('%') { code.find(" = ").map_or(0, |at| at + 3) } else { 0 };
    let end = code[start..].find([' ', '(']).map_or(code.len(), |length| start + length);
    let role = match role_of(Activity::of(&cx.step.module, op)) {
        Role::Text => Role::Strong,
        role => role,
    };
    let pieces =
        [(Role::Text, &code[..start]), (role, &code[start..end]), (Role::Text, &code[end..]), (Role::Dim, types)];
    pieces.map(|(role, piece)| cx.theme.span(role, piece.to_owned())).into()
}

impl View for IrView {
    fn draw(&mut self, cx: &ViewContext, area: Rect, buffer: &mut Buffer) {
        let page = match cx.step_ref.page() {
            Ok(page) => page,
            Err(reason) => return notice(reason, cx.theme, area, buffer),
        };
        self.sync(page, cx.selected);
        let shown = self.shown(page);
        let foot_rows = FOOT_ROWS.min(area.height / 6);
        let [head, body, foot] = vertical![==1, *=1, ==foot_rows].areas(area);
        let mut tally = IrView::tally(page, cx);
        if self.is_brief {
            let hidden = counted(page.rows.iter().filter(|row| row.is_minor).count(), "line");
            let gap = if tally.to_string().ends_with(' ') { "" } else { "; " };
            tally.push_span(cx.theme.span(Role::Dim, format!("{gap}types and {hidden} of indices hidden")));
        }
        tally.render(head, buffer);
        let mut cursor = self.cursor;
        cursor.draw(shown.len(), |row| self.line(&page.rows[shown[row]], cx), cx.theme, body, buffer);
        self.cursor = cursor;

        let Some(row) = shown.get(cursor.row).map(|&index| &page.rows[index]) else {
            return;
        };
        let place = row.op.and_then(|op| cx.python_line(op)).map_or(String::new(), |line| line + "  ");
        let whole = Line::from_iter([
            cx.theme.span(Role::Accent, "» "),
            cx.theme.span(Role::Moved, place),
            cx.theme.span(Role::Strong, row.op.and_then(|op| measured_time(op, cx)).unwrap_or_default()),
            cx.theme.span(Role::Dim, row.text.as_str()),
        ]);
        for (line, place) in wrap(&whole, foot.width.into(), 2).iter().zip(foot.rows()) {
            line.render(place, buffer);
        }
    }

    fn commands(&self, _cx: &ViewContext) -> Vec<Command> {
        let own = [
            Command::new(&[Action::Previous, Action::Next], "change").meaning("the previous or next change"),
            Command::new(&[Action::By], if self.is_brief { "in full" } else { "brief" })
                .meaning("hide or show types and index arithmetic"),
            Command::unhinted(&[Action::Mode], "show or hide the diff"),
        ];
        [&own[..], &MOVES].concat()
    }

    fn act(&mut self, action: Action, cx: &ViewContext) -> Option<Request> {
        let page = cx.step_ref.page().ok()?;
        self.sync(page, cx.selected);
        let shown = self.shown(page);
        let mark = |row: usize| page.rows[shown[row]].mark;
        let starts_a_change = |&row: &usize| mark(row) != Mark::Same && (row == 0 || mark(row - 1) == Mark::Same);
        let changes = (0..shown.len()).filter(starts_a_change);
        let row = match action {
            Action::Mode => {
                (self.hides_diff, self.synced) = (!self.hides_diff, None);
                return None;
            }
            Action::By => {
                (self.is_brief, self.synced) = (!self.is_brief, None);
                return None;
            }
            Action::Next => changes.clone().find(|&row| row > self.cursor.row).or(changes.min())?,
            Action::Previous => changes.clone().rfind(|&row| row < self.cursor.row).or(changes.max())?,
            _ => {
                self.cursor.go(action, shown.len());
                self.cursor.row
            }
        };
        self.go_to(row, page)
    }

    fn click(&mut self, at: Position, cx: &ViewContext) -> Option<Request> {
        let page = cx.step_ref.page().ok()?;
        self.go_to(self.cursor.row_at(at, self.shown(page).len())?, page)
    }

    fn search(&mut self, query: &Query, cx: &ViewContext) -> Option<Request> {
        let page = cx.step_ref.page().ok()?;
        let shown = self.shown(page);
        match query.find(self.cursor.row, shown.len(), |row| &page.rows[shown[row]].text) {
            Some(row) => self.go_to(row, page),
            None => query.missed(),
        }
    }
}
