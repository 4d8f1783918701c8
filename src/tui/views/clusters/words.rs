//! The words of one block: its name, its ops, and what is said of its cycles.

use itertools::Itertools;
use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

use crate::analysis::clusters::{Activity, Boundary, OpName};
use crate::evaluate::timeline::BlockTime;
use crate::inspect::sections::{Block, Ending, Sections, Work};
use crate::ir::{Module, OpId, OpKind};
use crate::session::{Label, Labels};
use crate::sim::timing::Unit;
use crate::text::counted;
use crate::tui::theme::Role;
use crate::tui::views::{ViewContext, role_of};
use crate::tui::widgets::fit;

const TEXT_WIDTH: usize = 15;
/// With less room than this, every priority is an arrow.
const ROOMY: usize = 20;

/// How much room the ops take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Density {
    /// A row for each op, arithmetic and hints included.
    Everything,
    /// A row for each op that keeps memory or the matrix unit busy.
    Rows,
    /// Those ops side by side.
    Flow,
    /// The same, with a sign in place of each barrier's rule.
    Tight,
}

/// A piece of a row, and the op that a click on it selects.
#[derive(Clone)]
pub struct Piece {
    pub span: Span<'static>,
    pub op: Option<OpId>,
}

pub type Pieces = Vec<Piece>;

pub struct Writer<'a> {
    pub cx: &'a ViewContext<'a>,
    pub labels: &'a Labels<'a>,
    /// The columns that a row has.
    pub room: usize,
}

pub fn plain(text: impl Into<String>, style: Style) -> Piece {
    Piece { span: Span::styled(text.into(), style), op: None }
}

pub fn width_of(pieces: &[Piece]) -> usize {
    pieces.iter().map(|piece| piece.span.width()).sum()
}

pub fn role_of_work(work: Work) -> Role {
    match work {
        Work::Memory => Role::Memory,
        Work::Matrix => Role::Matrix,
        Work::Vector => Role::Vector,
        Work::Other => Role::Dim,
    }
}

/// Whether a block is the one that carries its cluster's name: the first with a dot or an access, else the first.
pub fn leads_its_cluster(sections: &Sections, block: &Block) -> bool {
    let is_stage = sections.clusters.clusters[block.cluster].stage.is_some();
    let all = sections.all.iter().flat_map(|section| &section.blocks);
    let leader = all
        .filter(|other| other.cluster == block.cluster)
        .find_or_first(|other| is_stage || matches!(other.work, Work::Memory | Work::Matrix));
    leader.is_some_and(|leader| std::ptr::eq(leader, block))
}

/// Its cluster's name, or its kind of work where another block has that name or the loop has no clusters.
pub fn name(sections: &Sections, block: &Block) -> String {
    let clusters = &sections.clusters.clusters;
    if clusters.len() > 1 && leads_its_cluster(sections, block) {
        return clusters[block.cluster].name();
    }
    match block.work {
        Work::Memory => "mem",
        Work::Matrix => "dot",
        Work::Vector => "vector",
        Work::Other => "other",
    }
    .into()
}

/// The stroke, the words and the op of what ends a section.
pub fn ending(end: Ending) -> (&'static str, &'static str, Option<OpId>) {
    match end {
        Ending::Boundary(Boundary::Barrier { op, fenced: true }) => ("═", "barrier", Some(op)),
        Ending::Boundary(Boundary::Barrier { op, fenced: false }) => ("╌", "s_barrier, no fence", Some(op)),
        Ending::Boundary(Boundary::AfterWait(op)) => ("═", "barrier after the wait", Some(op)),
        Ending::Boundary(Boundary::Open) => ("┈", "", None),
        Ending::Coming => ("═", "barrier, added later", None),
        Ending::WithinDot(dot) => ("═", "barrier halfway through the dot", Some(dot)),
    }
}

/// Such as "340 stalled on LDS".
pub fn stall(time: &BlockTime) -> String {
    let cause = match time.cause {
        _ if time.stalled < 0.5 => "",
        Unit::Memory => " on global memory",
        Unit::Lds => " on LDS",
        Unit::Matrix => " on the matrix unit",
        Unit::Vector => " on the vector unit",
        Unit::Sync => " at barriers",
        Unit::Scalar => "",
    };
    format!("{:.0} stalled{cause}", time.stalled)
}

impl Writer<'_> {
    /// At least one row.
    pub fn rows(&self, block: &Block, priority: usize, density: Density) -> Vec<Pieces> {
        let labels = block.ops.iter().filter(|&&op| self.is_shown(op, density)).map(|&op| self.labels.label(op));
        let labels = labels.collect_vec();
        let mut rows = Vec::from_iter(self.arithmetic(block, density));
        match density {
            Density::Everything | Density::Rows => rows.extend(labels.iter().map(|label| self.row(label))),
            Density::Flow | Density::Tight => self.flow(&labels, &mut rows),
        }
        if priority > 0 {
            // An arrow, as in the outline of a schedule, saves a row.
            let in_full = format!(" prio {priority}");
            let is_short = rows.last().map_or(0, |row| width_of(row)) + in_full.len() > self.room;
            let words = if is_short || self.room < ROOMY { format!(" ↑{priority}") } else { in_full };
            self.append(&mut rows, plain(words, self.cx.theme.style(Role::Sync)));
        }
        if rows.is_empty() {
            rows.push(Vec::new());
        }
        rows
    }

    /// Adds a remark to the last row, or else below it.
    pub fn append(&self, rows: &mut Vec<Pieces>, piece: Piece) {
        match rows.last_mut() {
            Some(row) if width_of(row) + piece.span.width() <= self.room => row.push(piece),
            _ => rows.push(vec![piece]),
        }
    }

    /// An op's words, marked if it is part of a race or of a mend.
    pub fn chip(&self, op: OpId, text: String, role: Role) -> Piece {
        let (text, role) = match self.cx.is_marked(op) {
            true => (text + Role::Bad.glyph(), Role::Bad),
            false if self.cx.is_mended(op) => (text + " ✚ mend", Role::Good),
            false => (text, role),
        };
        Piece { span: self.cx.theme.span(role, text), op: Some(op) }
    }

    fn is_shown(&self, op: OpId, density: Density) -> bool {
        let module = &self.cx.step.module;
        let kind = &module[op].kind;
        match density {
            _ if matches!(kind, OpKind::For | OpKind::While | OpKind::If)
                || self.cx.is_marked(op) && !is_barrier(kind) =>
            {
                true
            }
            Density::Everything => !is_barrier(kind),
            Density::Rows => Activity::of(module, op).is_work() || *kind == OpKind::InThreadTranspose,
            Density::Flow | Density::Tight => Activity::of(module, op).is_work(),
        }
    }

    /// One row for all of a block's arithmetic. It stands for the op under the cursor, or else for the first.
    fn arithmetic(&self, block: &Block, density: Density) -> Option<Pieces> {
        let module = &self.cx.step.module;
        let ops = block.ops.iter().copied().filter(|&op| Work::of(module, op) == Work::Vector).collect_vec();
        if block.work != Work::Vector {
            return None;
        }
        let op = ops.iter().copied().find_or_first(|&op| Some(op) == self.cx.selected)?;
        let count = counted(ops.len(), "op");
        let text = if is_softmax(module, &ops) { format!("softmax, {count}") } else { count };
        let text = if text.len() < self.room { text } else { text.split(',').next()?.to_owned() };
        let kinds = ops.iter().map(|&op| self.labels.label(op).text).unique().join(" ");
        let chip = self.chip(op, text, Role::Vector);
        Some(if density == Density::Rows {
            self.with_detail(chip, &kinds)
        } else {
            vec![plain(" ", Style::new()), chip]
        })
    }

    fn row(&self, label: &Label) -> Pieces {
        let chip = self.chip(label.op, self.text(label), role_of(label.activity));
        let mut row = self.with_detail(chip, &label.detail);
        if let Some(line) = self.cx.python_line(label.op) {
            let gap = " ".repeat((2 * TEXT_WIDTH).saturating_sub(width_of(&row)).max(1));
            let place = plain(gap + &line, self.cx.theme.style(Role::Dim));
            // It leaves room for a priority.
            if width_of(&row) + place.span.width() + " prio 1".len() <= self.room {
                row.push(place);
            }
        }
        row
    }

    /// A dot is told from the others by its variable and its slice, where there is room.
    fn text(&self, label: &Label) -> String {
        if label.text.width() + 2 > self.room {
            return label.text.replace(" → ", "→");
        }
        if label.activity != Activity::Dot || self.room < 2 * TEXT_WIDTH {
            return label.text.clone();
        }
        let OpName { variable, slice, .. } = OpName::of(&self.cx.step.module, label.op);
        let slice = slice.map_or(String::new(), |slice| format!("[{slice}]"));
        let arrow = variable.map_or(String::new(), |variable| format!(" → {}", fit(&variable, TEXT_WIDTH).trim_end()));
        format!("{}{arrow}{slice}", label.text)
    }

    fn with_detail(&self, chip: Piece, detail: &str) -> Pieces {
        let column = if self.room >= 2 * TEXT_WIDTH { TEXT_WIDTH } else { 0 };
        let gap = " ".repeat(column.saturating_sub(chip.span.width()).max(1));
        let mut row = vec![plain(" ", Style::new()), chip, plain(gap + detail, self.cx.theme.style(Role::Dim))];
        if width_of(&row) > self.room {
            row.pop();
        }
        row
    }

    /// Loads from one place share their arrow: "LDS→A,B".
    fn flow(&self, labels: &[Label], rows: &mut Vec<Pieces>) {
        let share_an_arrow = |one: &Label, next: &Label| {
            one.activity == next.activity && matches!(one.activity, Activity::LdsLoad | Activity::GlobalLoad)
        };
        for run in labels.chunk_by(share_an_arrow) {
            let pairs = run.iter().enumerate().map(|(index, label)| self.in_flow(label, index == 0)).collect_vec();
            let width = width_of(pairs.as_flattened());
            if width <= self.room && rows.last().is_some_and(|row| width_of(row) + width > self.room) {
                rows.push(Vec::new());
            }
            for pair in pairs {
                match rows.last_mut() {
                    Some(row) if width_of(row) + width_of(&pair) <= self.room => row.extend(pair),
                    _ => rows.push(pair.into()),
                }
            }
        }
    }

    /// What parts an op from the one before it, and its words.
    fn in_flow(&self, label: &Label, opens_a_run: bool) -> [Piece; 2] {
        let (glue, text) = match &label.route {
            Some(route) if !opens_a_run => (",", route.to.clone()),
            Some(route) => (" ", format!("{}→{}", route.from, route.to)),
            None if label.activity == Activity::Dot => (" ", label.detail.clone()),
            None => (" ", label.text.clone()),
        };
        let role = role_of(label.activity);
        [plain(glue, self.cx.theme.style(role)), self.chip(label.op, text, role)]
    }
}

fn is_barrier(kind: &OpKind) -> bool {
    matches!(kind, OpKind::Barrier { .. } | OpKind::SBarrier)
}

/// Whether the ops take exponentials and reduce.
fn is_softmax(module: &Module, ops: &[OpId]) -> bool {
    let kinds = || ops.iter().map(|&op| &module[op].kind);
    kinds().any(|kind| kind.name().starts_with("math.exp")) && kinds().any(|kind| matches!(kind, OpKind::Reduce { .. }))
}
