//! The machine code, grouped by cluster and linked to the IR and the Python line.

use std::sync::Arc;

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::macros::vertical;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use rustc_hash::FxHashMap;

use super::{Query, Request, View, ViewContext};
use crate::analysis::clusters::Activity;
use crate::codegen::object::Instruction;
use crate::evaluate::Code;
use crate::evaluate::lines::LineTable;
use crate::evaluate::loops::MachineStage;
use crate::evaluate::measured::Measured;
use crate::ir::{Module, OpId};
use crate::session::{Compiled, Figure, Labels};
use crate::sim::timing::Time;
use crate::tui::keys::{Action, Command};
use crate::tui::theme::Role;
use crate::tui::widgets::{Cursor, MOVES, fit, notice};

const INSTRUCTION_WIDTH: usize = 66;
/// Notes are left out where they would leave an instruction less room than this.
const NARROWEST_INSTRUCTION: usize = 36;

#[derive(Default)]
pub struct AssemblyView {
    cursor: Cursor,
    listing: Option<Listing>,
    /// The op that the cursor was last put on.
    synced: Option<OpId>,
}

struct Listing {
    code: Arc<Compiled>,
    module: Arc<Module>,
    rows: Vec<Row>,
    loop_start: usize,
    note_width: usize,
    has_measurement: bool,
}

struct Row {
    is_heading: bool,
    role: Role,
    text: String,
    /// The op and the Python line that it came from.
    note: String,
    op: Option<OpId>,
    measured: Option<Time>,
}

pub fn role_of_instruction(instruction: &Instruction) -> Role {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| instruction.mnemonic().starts_with(prefix));
    if instruction.is_matrix() {
        Role::Matrix
    } else if starts(&["ds_", "global_", "buffer_", "flat_", "scratch_"]) {
        Role::Memory
    } else if starts(&["s_barrier", "s_wait", "s_setprio"]) {
        Role::Sync
    } else {
        Role::Text
    }
}

fn heading(role: Role, text: String) -> Row {
    Row { is_heading: true, role, text, note: String::new(), op: None, measured: None }
}

/// A row for each instruction.
fn instruction_rows(code: &Code, cx: &ViewContext) -> Vec<Row> {
    let labels = Labels::of(&cx.step.module);
    let table = LineTable::of(&cx.build().build, code);
    let mut origins = FxHashMap::default();
    let origin = |instruction: &Instruction| match cx.op_of(instruction) {
        Some(op) => {
            (Some(op), format!("{}  {}", fit(&labels.label(op).text, 12), cx.python_line(op).unwrap_or_default()))
        }
        None => (
            None,
            match (table.line_of(instruction), code.python_line(instruction)) {
                (Some((file, line)), _) => format!("{}:{line}", crate::text::file_name(&file)),
                (None, Some(line)) => format!("{}:{line}", instruction.file.as_deref().unwrap_or("Python line")),
                (None, None) => String::new(),
            },
        ),
    };
    let row = |(index, instruction): (usize, &Instruction)| {
        let (op, mut note) =
            origins.entry((instruction.file.clone(), instruction.line)).or_insert_with(|| origin(instruction)).clone();
        let measured = cx.measured().and_then(|measured| measured.profile.0.get(&index).copied());
        if let Some(Time { cycles, stalled }) = measured {
            note = format!("{cycles:5.0} cycles {stalled:5.0} stalled  {note}");
        }
        let text = instruction.text.clone();
        Row { is_heading: false, role: role_of_instruction(instruction), text, note, op, measured }
    };
    code.artifact.object.instructions.iter().enumerate().map(row).collect()
}

/// Names a stretch between barriers after the cluster that most of its work came from.
fn cluster_heading(rows: &[Row], cx: &ViewContext) -> Row {
    let role = main_role(rows);
    let name = cx.clusters().and_then(|clusters| {
        let homes = rows.iter().filter(|row| row.role == role).filter_map(|row| clusters.cluster_of(row.op?));
        let (_, home) = homes.sorted().dedup_with_count().max()?;
        Some(clusters.clusters[home].name())
    });
    counted_heading(name.as_deref().unwrap_or(if role == Role::Matrix { "dot" } else { "mem" }), rows, cx)
}

fn main_role(rows: &[Row]) -> Role {
    if rows.iter().any(|row| row.role == Role::Matrix) { Role::Matrix } else { Role::Memory }
}

fn counted_heading(name: &str, rows: &[Row], cx: &ViewContext) -> Row {
    let count = |role| rows.iter().filter(|row| row.role == role).count();
    let (matrix, memory) = (count(Role::Matrix), count(Role::Memory));
    let other = rows.len() - matrix - memory;
    let role = main_role(rows);
    let mut text = format!("{} {name}: {matrix} matrix, {memory} memory, {other} other", role.glyph());
    if let Some(cycles) = rows.iter().filter_map(|row| Some(row.measured?.cycles)).sum1::<f64>() {
        text += &format!("; {} {cycles:.0} cycles", cx.measured().map_or("", Measured::origin));
    }
    heading(role, text)
}

/// The rows of a loop, cut at the barriers that have work on both sides.
fn by_cluster(mut inside: Vec<Row>, cx: &ViewContext) -> Vec<Row> {
    let ends = |row: &Row| row.text == "s_barrier" || row.text.starts_with("s_barrier_wait");
    let works = |rows: &[Row]| rows.iter().any(|row| matches!(row.role, Role::Matrix | Role::Memory));
    let mut rows = Vec::new();
    while !inside.is_empty() {
        let end =
            (1..inside.len()).find(|&end| ends(&inside[end - 1]) && works(&inside[..end]) && works(&inside[end..]));
        let end = end.unwrap_or(inside.len());
        rows.push(cluster_heading(&inside[..end], cx));
        rows.extend(inside.drain(..end));
    }
    rows
}

/// The rows of a Gluon loop, of which the first is instruction `first`, cut where the stage changes.
fn by_stage(inside: Vec<Row>, first: usize, stages: &[MachineStage], cx: &ViewContext) -> Vec<Row> {
    let mut rows = Vec::new();
    let by_index = (first..).zip(inside);
    for (stage, run) in &by_index.chunk_by(|(index, _)| stages.iter().position(|stage| stage.contains(*index))) {
        let mut run = run.map(|(_, row)| row).collect_vec();
        let name = match stage.map(|index| &stages[index]) {
            Some(stage) => format!("{}, priority {}", stage.name, stage.priority),
            None => "outside the loop".into(),
        };
        rows.push(counted_heading(&name, &run, cx));
        rows.append(&mut run);
    }
    rows
}

impl Listing {
    fn of(code: &Arc<Compiled>, cx: &ViewContext) -> Listing {
        let body = code.timed_loop.as_ref().map_or(&[][..], |timed| &timed.cycle.body);
        let stages = code.timed_loop.as_ref().map_or(&[][..], |timed| &timed.stages);
        let mut rest = instruction_rows(&code.code, cx);
        let mut rows = Vec::new();
        let mut loop_start = 0;
        if let Some((&first, &last)) = body.iter().minmax().into_option() {
            let after = rest.split_off(last + 1);
            let inside = rest.split_off(first);
            rows.push(heading(Role::Dim, "before the loop".into()));
            rows.append(&mut rest);
            loop_start = rows.len();
            rows.extend(if stages.is_empty() { by_cluster(inside, cx) } else { by_stage(inside, first, stages, cx) });
            rows.push(heading(Role::Dim, "after the loop".into()));
            rest = after;
        }
        rows.append(&mut rest);
        let note_width = rows.iter().map(|row| row.note.chars().count()).max().unwrap_or(0);
        Listing {
            has_measurement: cx.measured().is_some(),
            note_width,
            code: code.clone(),
            module: cx.step.module.clone(),
            rows,
            loop_start,
        }
    }

    fn line(&self, index: usize, width: usize, cx: &ViewContext) -> Line<'static> {
        let (row, theme) = (&self.rows[index], cx.theme);
        if row.is_heading {
            let rule = "─".repeat(width.saturating_sub(row.text.chars().count() + 1));
            return Line::from_iter([
                theme.span(row.role, format!("{} ", row.text)).bold(),
                theme.span(Role::Border, rule),
            ]);
        }
        let link = match row.op {
            Some(op) if cx.is_marked(op) => theme.span(Role::Bad, "✗ "),
            Some(op) if cx.selected == Some(op) => theme.span(Role::Accent, "▌ "),
            _ => "  ".into(),
        };
        let room =
            width.checked_sub(self.note_width + 3).filter(|&room| room >= NARROWEST_INSTRUCTION).unwrap_or(width);
        let text = fit(&row.text, if room == width { width.saturating_sub(2) } else { room.min(INSTRUCTION_WIDTH) });
        let (mnemonic, operands) = text.split_once(' ').unwrap_or((&text, ""));
        let note = theme.span(Role::Dim, format!(" {}", row.note));
        Line::from_iter([link, theme.span(row.role, format!("{mnemonic} ")), operands.to_owned().into(), note])
    }
}

impl AssemblyView {
    fn sync(&mut self, code: &Arc<Compiled>, cx: &ViewContext) {
        let is_fresh = |listing: &Listing| {
            Arc::ptr_eq(&listing.code, code)
                && Arc::ptr_eq(&listing.module, &cx.step.module)
                && listing.has_measurement == cx.measured().is_some()
        };
        if self.listing.as_ref().is_some_and(is_fresh) && self.synced == cx.selected {
            return;
        }
        let listing = self.listing.take().filter(is_fresh).unwrap_or_else(|| Listing::of(code, cx));
        let from_the_loop = (listing.loop_start..listing.rows.len()).chain(0..listing.loop_start);
        let first = |is_wanted: &dyn Fn(&Row) -> bool| from_the_loop.clone().find(|&row| is_wanted(&listing.rows[row]));
        // Triton's instructions name no op, so the first of the same kind stands in.
        let linked = cx.selected.and_then(|op| {
            let role = super::role_of(Activity::of(&cx.step.module, op));
            first(&|row| row.op == Some(op)).or_else(|| first(&|row| !row.is_heading && row.role == role))
        });
        self.cursor.row = linked.unwrap_or(listing.loop_start);
        (self.listing, self.synced) = (Some(listing), cx.selected);
    }

    fn go_to(&mut self, row: usize) -> Option<Request> {
        self.cursor.row = row;
        let op = self.listing.as_ref()?.rows.get(row)?.op?;
        self.synced = Some(op);
        Some(Request::Select(op))
    }
}

/// Whole figures, as many as fit.
fn resources(cx: &ViewContext, width: usize) -> Line<'static> {
    let figures = [
        (Figure::Vgprs, "VGPRs"),
        (Figure::Spills, "spills"),
        (Figure::Lds, "LDS"),
        (Figure::Occupancy, "warps/SIMD"),
        (Figure::MatrixInstructions, "matrix"),
        (Figure::OtherInstructions, "other per iteration"),
    ];
    let spans = |(figure, unit): (Figure, &str)| {
        let value = figure.read(cx.step_ref.variant, cx.build()).to_string();
        [cx.theme.span(Role::Strong, value), cx.theme.span(Role::Dim, format!(" {unit}  "))]
    };
    let mut used = 0;
    let fits = |spans: &[Span; 2]| {
        used += spans.iter().map(Span::width).sum::<usize>();
        used <= width + 2
    };
    figures.into_iter().map(spans).take_while(fits).flatten().collect()
}

impl View for AssemblyView {
    fn draw(&mut self, cx: &ViewContext, area: Rect, buffer: &mut Buffer) {
        match cx.build().code().or_waiting("Compiling…") {
            Ok(code) => self.sync(code, cx),
            Err(reason) => {
                self.listing = None;
                return notice(reason, cx.theme, area, buffer);
            }
        }
        let Some(listing) = &self.listing else { return };
        let [head, body] = vertical![==1, *=1].areas(area);
        resources(cx, head.width.into()).render(head, buffer);
        self.cursor.draw(listing.rows.len(), |row| listing.line(row, body.width.into(), cx), cx.theme, body, buffer);
    }

    fn commands(&self, _cx: &ViewContext) -> Vec<Command> {
        [
            &[Command::new(&[Action::Previous, Action::Next], "cluster").meaning("the previous or next cluster")],
            &MOVES[..],
        ]
        .concat()
    }

    fn act(&mut self, action: Action, _cx: &ViewContext) -> Option<Request> {
        let rows = &self.listing.as_ref()?.rows;
        let mut headings = rows.iter().positions(|row| row.is_heading);
        match action {
            Action::Next => self.cursor.row = headings.find(|&row| row > self.cursor.row)?,
            Action::Previous => self.cursor.row = headings.rfind(|&row| row < self.cursor.row)?,
            _ => self.cursor.go(action, rows.len()),
        }
        if matches!(action, Action::Next | Action::Previous) {
            self.cursor.raise();
        }
        self.go_to(self.cursor.row)
    }

    fn click(&mut self, at: Position, _cx: &ViewContext) -> Option<Request> {
        self.go_to(self.cursor.row_at(at, self.listing.as_ref()?.rows.len())?)
    }

    fn search(&mut self, query: &Query, _cx: &ViewContext) -> Option<Request> {
        let rows = &self.listing.as_ref()?.rows;
        match query.find(self.cursor.row, rows.len(), |row| format!("{} {}", rows[row].text, rows[row].note)) {
            Some(row) => self.go_to(row),
            None => query.missed(),
        }
    }
}
