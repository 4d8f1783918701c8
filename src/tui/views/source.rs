//! The user's Python, with each line's cycles, bank conflicts and findings in the margin.

use std::sync::Arc;

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::macros::vertical;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::{Query, Request, View, ViewContext, role_of};
use crate::analysis::clusters::{Activity, OpName};
use crate::evaluate::Builder;
use crate::evaluate::lines::{LineFigures, SourceLine};
use crate::input::PythonFile;
use crate::ir::{Module, OpId};
use crate::text::printable;
use crate::tui::keys::{Action, Command};
use crate::tui::theme::Role;
use crate::tui::widgets::{Cursor, MOVES, fit, notice, wrap};

/// The most rows that the foot gives to the whole of the cursor's line.
const FOOT_ROWS: u16 = 3;
const CYCLES_WIDTH: usize = 5;
/// A line that takes this share of an iteration stands out.
const HOT_SHARE: f64 = 0.1;
const COLUMNS_PER_SCROLL: usize = 16;
const MOST_OPS_NAMED: usize = 6;

#[derive(Default)]
pub struct SourceView {
    cursor: Cursor,
    /// Among the files that were found.
    file: usize,
    /// The columns that are scrolled out to the left.
    shift: usize,
    /// The module and the op that the cursor was last put on.
    synced: Option<(Arc<Module>, Option<OpId>)>,
}

/// What the margin says of the open file.
struct Margin<'a> {
    file: &'a PythonFile,
    /// Whose figures these are.
    builder: Builder,
    figures: Option<&'a LineFigures>,
    /// The ops of this step by their row, the most telling first.
    ops: Vec<(usize, OpId)>,
}

impl<'a> Margin<'a> {
    fn of(file: &'a PythonFile, cx: &ViewContext<'a>) -> Margin<'a> {
        let (module, the_loop) = (&cx.step.module, cx.step_ref.loop_around(cx.selected));
        let mut ranked = Vec::new();
        for op in module.walk() {
            let (location, activity) = (&module[op].location, Activity::of(module, op));
            let is_outside = !module.ancestors(op).any(|around| Some(around) == the_loop);
            let rank = (is_outside, activity != Activity::Dot, !activity.is_work(), !module[op].kind.is_loop());
            // A call stands for the ops of the helper too.
            for position in location.calls().into_iter().filter(|position| position.file == file.recorded) {
                ranked.extend((position.line as usize).checked_sub(1).map(|row| (rank, row, op)));
            }
        }
        ranked.sort_by_key(|&(rank, ..)| rank);
        let ops = ranked.into_iter().map(|(_, row, op)| (row, op)).collect();
        // Triton's code has no lines under TRITON_DISABLE_LINE_INFO.
        let has_no_lines = |figures: &Arc<LineFigures>| figures.times.is_empty() && figures.origin.is_none();
        let build =
            if cx.build().line_figures().value().is_some_and(has_no_lines) { cx.step_ref.build() } else { cx.build() };
        Margin { file, builder: build.builder(), figures: build.line_figures().value().map(|figures| &**figures), ops }
    }

    fn key(&self, row: usize) -> SourceLine {
        (self.file.recorded.clone(), row as u32 + 1)
    }

    fn ops_on(&self, row: usize) -> impl Iterator<Item = OpId> + '_ {
        self.ops.iter().filter(move |(own, _)| *own == row).map(|&(_, op)| op)
    }

    fn cycles(&self, row: usize) -> Option<f64> {
        Some(self.figures?.times.get(&self.key(row))?.cycles).filter(|&cycles| cycles >= 0.5)
    }

    fn conflict(&self, row: usize) -> Option<usize> {
        self.figures?.conflicts.get(&self.key(row)).copied()
    }

    fn findings(&self, row: usize, cx: &ViewContext<'a>) -> Vec<&'a str> {
        let faults = cx.step_ref.faults().into_iter().filter(|fault| fault.lines.contains(&self.key(row)));
        faults.map(|fault| fault.text.as_str()).collect()
    }

    fn line(&self, row: usize, shift: usize, cx: &ViewContext<'a>) -> Line<'static> {
        let (theme, digits) = (cx.theme, self.file.lines.len().to_string().len());
        let cycles = match (self.cycles(row), self.figures) {
            (Some(cycles), Some(all)) => {
                let role = if cycles >= HOT_SHARE * all.cycles { Role::Strong } else { Role::Dim };
                theme.span(role, format!("{cycles:CYCLES_WIDTH$.0}"))
            }
            _ => " ".repeat(CYCLES_WIDTH).into(),
        };
        let conflict = self.conflict(row).map_or(String::new(), |degree| format!("{degree}×"));
        let conflict_width = if self.figures.is_some_and(|figures| !figures.conflicts.is_empty()) { 4 } else { 0 };
        let first = self.ops_on(row).next();
        let (role, sign) = match first.map(|op| role_of(Activity::of(&cx.step.module, op))) {
            _ if !self.findings(row, cx).is_empty() => (Role::Bad, Role::Bad.glyph()),
            Some(role @ (Role::Memory | Role::Matrix | Role::Sync)) => (role, role.glyph()),
            _ => (Role::Text, " "),
        };
        let text: String = self.file.lines[row].chars().skip(shift).collect();
        let ink = match first {
            _ if role == Role::Bad => Role::Bad,
            None if text.trim_start().starts_with('#') => Role::Dim,
            _ => Role::Text,
        };
        Line::from_iter([
            cycles,
            theme.span(Role::Warning, format!("{conflict:>conflict_width$} ")),
            theme.span(role, sign),
            theme.span(Role::Dim, format!(" {:digits$} ", row + 1)),
            theme.span(ink, text),
        ])
    }

    fn heading(&self, cx: &ViewContext) -> Line<'static> {
        let name = cx.theme.span(Role::Strong, format!("{} ", self.file.name()));
        let (role, words) = match (&self.file.mismatch, self.figures) {
            (Some(sign), _) => (Role::Bad, format!("✗ no longer matches: {sign}")),
            (None, _) if self.file.is_newer => (Role::Warning, format!("! saved since; {}", self.legend())),
            (None, _) => (Role::Dim, self.legend()),
        };
        Line::from_iter([name, cx.theme.span(role, words)])
    }

    fn legend(&self) -> String {
        match self.figures {
            None => "…".into(),
            Some(figures) if figures.times.is_empty() => format!("no cycles for {}", self.builder.phrase()),
            Some(figures) => format!("cycles {}, {}", basis(figures), self.builder.phrase()),
        }
    }
}

fn basis(figures: &LineFigures) -> &'static str {
    figures.origin.unwrap_or("predicted")
}

impl SourceView {
    /// The file and the row of the cursor, which follows the selected op.
    fn place(&self, cx: &ViewContext) -> (usize, usize) {
        let module = &cx.step.module;
        let is_synced = self.synced.as_ref().is_some_and(|(old, op)| Arc::ptr_eq(old, module) && *op == cx.selected);
        // Where a helper's file is missing, its call stands for it.
        let calls = cx.selected.filter(|_| !is_synced).map_or(Vec::new(), |op| module[op].location.calls());
        let found = calls.iter().rev().find_map(|position| Some((cx.python.index_of(&position.file)?, position.line)));
        match found {
            Some((file, line)) => (file, (line as usize).saturating_sub(1)),
            None => (self.file.min(cx.python.found.len().saturating_sub(1)), self.cursor.row),
        }
    }

    fn sync<'a>(&mut self, cx: &ViewContext<'a>) -> Option<Margin<'a>> {
        (self.file, self.cursor.row) = self.place(cx);
        self.synced = Some((cx.step.module.clone(), cx.selected));
        Some(Margin::of(cx.python.found.get(self.file)?, cx))
    }

    fn select(&mut self, op: OpId, cx: &ViewContext) -> Option<Request> {
        self.synced = Some((cx.step.module.clone(), Some(op)));
        Some(Request::Select(op))
    }

    /// A line without an op leaves the selection as it is.
    fn go_to(&mut self, row: usize, margin: &Margin, cx: &ViewContext) -> Option<Request> {
        self.cursor.row = row;
        self.select(margin.ops_on(row).next()?, cx)
    }
}

fn why_no_file(cx: &ViewContext) -> String {
    match &cx.python.missing[..] {
        [] => "This kernel's IR names no Python file.".into(),
        missing => {
            format!("{} was not found. Name a folder that holds it with --source DIR.", missing.iter().join(", "))
        }
    }
}

impl View for SourceView {
    fn draw(&mut self, cx: &ViewContext, area: Rect, buffer: &mut Buffer) {
        let Some(margin) = self.sync(cx) else {
            return notice(&why_no_file(cx), cx.theme, area, buffer);
        };
        let [head, body, foot] = vertical![==1, *=1, ==FOOT_ROWS.min(area.height / 8)].areas(area);
        margin.heading(cx).render(head, buffer);
        let (lines, width) = (&margin.file.lines, usize::from(body.width));
        // The indentation that the kernel's own lines in sight share would only take room from them.
        let window = self.cursor.window(body, lines.len());
        let indent = |row: usize| lines[row].len() - lines[row].trim_start_matches(' ').len();
        let common = window.filter(|&row| !lines[row].trim().is_empty()).map(indent).min().unwrap_or(0);
        let line = |row| clipped(margin.line(row, common + self.shift, cx), width);
        self.cursor.draw(lines.len(), line, cx.theme, body, buffer);

        // The end of a line, such as a load's mask, is often what matters.
        let row = self.cursor.row;
        if row < lines.len() && margin.line(row, common + self.shift, cx).width() > width {
            let whole = Line::from_iter([cx.theme.span(Role::Accent, "» "), printable(lines[row].trim()).into()]);
            wrap(&whole, width, 2).iter().zip(foot.rows()).for_each(|(line, place)| line.render(place, buffer));
        }
    }

    fn commands(&self, cx: &ViewContext) -> Vec<Command> {
        if cx.python.found.is_empty() {
            return Vec::new();
        }
        let mut own = vec![
            Command::new(&[Action::Previous, Action::Next], "line").meaning("the lines with a note in the margin"),
            Command::new(&[Action::Mode], "op").meaning("the line's next op"),
            Command::unhinted(&[Action::Less, Action::More], "scroll sideways"),
        ];
        own.extend((cx.python.found.len() > 1).then_some(Command::new(&[Action::By], "file").meaning("the next file")));
        [&own[..], &MOVES].concat()
    }

    fn act(&mut self, action: Action, cx: &ViewContext) -> Option<Request> {
        let margin = self.sync(cx)?;
        let (length, present) = (margin.file.lines.len(), self.cursor.row);
        let has_a_note = |&row: &usize| {
            margin.cycles(row).is_some() || margin.conflict(row).is_some() || !margin.findings(row, cx).is_empty()
        };
        let noted = (0..length).filter(has_a_note);
        let row = match action {
            Action::Less | Action::More => {
                let longest = margin.file.lines.iter().map(String::len).max().unwrap_or(0);
                self.shift = match action {
                    Action::More => longest.min(self.shift + COLUMNS_PER_SCROLL),
                    _ => self.shift.saturating_sub(COLUMNS_PER_SCROLL),
                };
                return None;
            }
            Action::Mode => {
                let ops = worth_naming(&margin, present, cx);
                let next = ops.iter().position(|&op| Some(op) == cx.selected).map_or(0, |index| index + 1);
                return self.select(*ops.get(next).or(ops.first())?, cx);
            }
            Action::By => {
                self.file = (self.file + 1) % cx.python.found.len();
                let margin = Margin::of(&cx.python.found[self.file], cx);
                return self.go_to(margin.ops.first().map_or(0, |&(row, _)| row), &margin, cx);
            }
            Action::Next => noted.clone().find(|&row| row > present).or(noted.min())?,
            Action::Previous => noted.clone().rfind(|&row| row < present).or(noted.max())?,
            _ => {
                self.cursor.go(action, length);
                self.cursor.row
            }
        };
        self.go_to(row, &margin, cx)
    }

    fn click(&mut self, at: Position, cx: &ViewContext) -> Option<Request> {
        let margin = self.sync(cx)?;
        self.go_to(self.cursor.row_at(at, margin.file.lines.len())?, &margin, cx)
    }

    fn search(&mut self, query: &Query, cx: &ViewContext) -> Option<Request> {
        let Some(margin) = self.sync(cx) else {
            return query.missed();
        };
        match query.find(self.cursor.row, margin.file.lines.len(), |row| &margin.file.lines[row]) {
            Some(row) => self.go_to(row, &margin, cx),
            None => query.missed(),
        }
    }

    fn details(&self, cx: &ViewContext) -> Vec<Line<'static>> {
        let (file, row) = self.place(cx);
        let Some(file) = cx.python.found.get(file) else {
            return Vec::new();
        };
        let (margin, theme) = (Margin::of(file, cx), cx.theme);
        let mut first = Line::from(theme.span(Role::Moved, format!("{}:{}  ", file.path.display(), row + 1)));
        if let Some(figures) = margin.figures
            && let Some(time) = figures.times.get(&margin.key(row))
        {
            let (cycles, stalled, all) = (time.cycles, time.stalled, figures.cycles);
            let (basis, build) = (basis(figures), margin.builder.phrase());
            first.push_span(format!(
                "{cycles:.0} of an iteration's {all:.0} cycles, {stalled:.0} of them stalled, {basis} in {build}"
            ));
        }
        let mut lines = vec![first];
        let note =
            |role: Role, words: String| Line::from_iter([theme.span(role, role.glyph()), format!(" {words}").into()]);
        lines.extend(margin.findings(row, cx).first().map(|&text| note(Role::Bad, text.into())));
        lines.extend(margin.conflict(row).map(|degree| note(Role::Warning, format!("{degree}-way LDS bank conflict"))));
        let name = |&op: &OpId| {
            let role = if Some(op) == cx.selected { Role::Strong } else { Role::Dim };
            theme.span(role, OpName::of(&cx.step.module, op).phrase)
        };
        let ops = worth_naming(&margin, row, cx);
        let start = ops.iter().position(|&op| Some(op) == cx.selected).map_or(0, |it| it - it % MOST_OPS_NAMED);
        let names = ops.iter().skip(start).take(MOST_OPS_NAMED).map(name);
        let mut named = Line::from_iter(Itertools::intersperse(names, theme.span(Role::Dim, ", ")));
        if ops.len() > MOST_OPS_NAMED {
            named.push_span(theme.span(Role::Dim, format!(", among {} ops", ops.len())));
        }
        lines.push(named);
        lines
    }
}

/// A line's work, or where it has none, its arithmetic. The loop's op stands for its copies in the prologue.
fn worth_naming(margin: &Margin, row: usize, cx: &ViewContext) -> Vec<OpId> {
    let (work, rest): (Vec<_>, Vec<_>) =
        margin.ops_on(row).partition(|&op| Activity::of(&cx.step.module, op).is_work());
    let ops = if work.is_empty() { rest } else { work };
    ops.into_iter().unique_by(|&op| OpName::of(&cx.step.module, op)).collect()
}

/// Ends a line that is too long with an ellipsis.
fn clipped(mut line: Line<'static>, width: usize) -> Line<'static> {
    let Some(text) = line.spans.pop() else {
        return line;
    };
    let room = width.saturating_sub(line.width());
    line.push_span(Span::styled(fit(&text.content, room), text.style));
    line
}
