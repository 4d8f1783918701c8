//! Lays a loop's clusters out as rows: time runs down, with a column for each warp group.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::play::Moment;
use crate::analysis::clusters::{Activity, Boundary, Cluster, ClusterKind, LoopClusters, TWO_STEP};
use crate::ir::{Module, OpId, OpKind};
use crate::session::{Label, Labels};
use crate::tui::theme::Role;
use crate::tui::views::{ViewContext, role_of};
use crate::tui::widgets::fit;

const NAME_WIDTH: usize = 9;
/// Gluon's stages have longer names.
const WIDEST_NAME: usize = 18;
const TEXT_WIDTH: usize = 15;
/// Columns that are wider than this only put the two groups further apart.
const WIDEST_COLUMN: usize = 56;
const NARROWEST_COLUMN: usize = 26;

/// How much room the picture takes. The view picks the first that fits.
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

type Pieces = Vec<Piece>;

pub struct Board {
    pub rows: Vec<Pieces>,
    /// The first row of each cluster in the first column.
    pub starts: Vec<usize>,
}

pub struct Painter<'a> {
    pub cx: &'a ViewContext<'a>,
    pub clusters: &'a LoopClusters,
    pub labels: &'a Labels<'a>,
    pub density: Density,
    pub width: usize,
    pub moment: Option<Moment>,
}

impl Board {
    /// The ops that the cursor can rest on, in order.
    pub fn ops(&self, module: &Module, clusters: &LoopClusters) -> Vec<OpId> {
        let is_drawn = |op: &OpId| self.rows.iter().flatten().any(|piece| piece.op == Some(*op));
        let body = module.for_loop(clusters.op).map(|of| module[of.body].ops());
        body.unwrap_or_default().iter().copied().filter(is_drawn).collect()
    }

    pub fn line(&self, row: usize) -> Line<'static> {
        self.rows[row].iter().map(|piece| piece.span.clone()).collect()
    }

    pub fn op_at(&self, row: usize, column: usize) -> Option<OpId> {
        let mut end = 0;
        let reaches = |piece: &&Piece| {
            end += piece.span.width();
            column < end
        };
        self.rows.get(row)?.iter().find(reaches)?.op
    }
}

fn plain(text: impl Into<String>, style: Style) -> Piece {
    Piece { span: Span::styled(text.into(), style), op: None }
}

fn width_of(pieces: &[Piece]) -> usize {
    pieces.iter().map(|piece| piece.span.width()).sum()
}

/// Pads or cuts a row to a width.
fn resize(pieces: &mut Pieces, width: usize) {
    let mut left = width;
    for piece in pieces.iter_mut() {
        if piece.span.width() > left {
            piece.span.content = fit(&piece.span.content, left).into();
        }
        left -= piece.span.width();
    }
    pieces.push(plain(" ".repeat(left), Style::new()));
}

pub fn role_of_cluster(cluster: &Cluster) -> Role {
    match cluster.kind {
        ClusterKind::Memory => Role::Memory,
        ClusterKind::Dot | ClusterKind::Mixed => Role::Matrix,
        ClusterKind::Other => Role::Dim,
    }
}

impl Painter<'_> {
    /// Where two columns would be unreadable, only the first group is drawn.
    pub fn groups(&self) -> usize {
        1 + usize::from(self.clusters.offset.is_some() && self.width >= 2 * NARROWEST_COLUMN)
    }

    pub fn column_width(&self) -> usize {
        (self.width / self.groups()).min(2 * WIDEST_COLUMN / self.groups())
    }

    fn name_width(&self) -> usize {
        let stages = self.clusters.clusters.iter().filter(|cluster| cluster.stage.is_some());
        let longest = stages.map(|cluster| cluster.name().width()).max().unwrap_or(0);
        // A space, the glyph and another space come first.
        (longest + 3).min(self.column_width() / 3).clamp(NAME_WIDTH, WIDEST_NAME)
    }

    pub fn board(&self) -> Board {
        let count = self.clusters.clusters.len();
        let mut board = Board { rows: Vec::new(), starts: Vec::new() };
        for slot in 0..count {
            board.starts.push(board.rows.len());
            let running = |group: usize| &self.clusters.clusters[(slot + count - group) % count];
            let cells: Vec<_> = (0..self.groups()).map(|group| self.cell(running(group), group, slot)).collect();
            let height = cells.iter().map(Vec::len).max().unwrap_or(0);
            for row in 0..height {
                let part = |(group, cell): (usize, &Vec<Pieces>)| {
                    let mut pieces = vec![self.name(running(group), group, slot, row)];
                    pieces.extend(cell.get(row).cloned().unwrap_or_default());
                    let sign =
                        (self.density == Density::Tight && row + 1 == height).then(|| self.sign(running(group), group));
                    resize(&mut pieces, self.column_width().saturating_sub(1));
                    pieces.into_iter().chain([sign.unwrap_or_else(|| plain(" ", Style::new()))])
                };
                board.rows.push(cells.iter().enumerate().flat_map(part).collect());
            }
            if self.density != Density::Tight {
                board.rows.push((0..self.groups()).flat_map(|group| self.rule(running(group), group)).collect());
            }
        }
        board
    }

    fn is_held(&self, group: usize, slot: usize) -> bool {
        group == 1 && slot == 0 && self.moment.is_some_and(|moment| moment.0 == 0)
    }

    fn is_lit(&self, slot: usize) -> bool {
        self.moment.is_none_or(|moment| moment.0 % self.clusters.clusters.len() == slot)
    }

    /// One row of the solid block that names a cluster.
    fn name(&self, cluster: &Cluster, group: usize, slot: usize, row: usize) -> Piece {
        let (role, name) = match self.is_held(group, slot) {
            true => (Role::Sync, "held".into()),
            false if self.clusters.clusters.len() == 1 => (role_of_cluster(cluster), "body".into()),
            false => (role_of_cluster(cluster), cluster.name()),
        };
        let text = if row == 0 { format!("{} {name}", role.glyph()) } else { String::new() };
        let theme = self.cx.theme;
        let style = if self.is_lit(slot) { theme.fill(role) } else { theme.style(Role::Border) };
        let padding = if text.width() < self.name_width() { " " } else { "" };
        plain(fit(&format!("{padding}{text}"), self.name_width()), style)
    }

    fn is_shown(&self, label: &Label) -> bool {
        let module = &self.cx.step.module;
        let is_barrier = matches!(module[label.op].kind, OpKind::Barrier { .. } | OpKind::SBarrier);
        match self.density {
            _ if matches!(module[label.op].kind, OpKind::For | OpKind::While | OpKind::If) => true,
            Density::Everything => !is_barrier,
            Density::Rows => label.activity.is_work() || module[label.op].kind == OpKind::InThreadTranspose,
            Density::Flow | Density::Tight => label.activity.is_work(),
        }
    }

    fn cell(&self, cluster: &Cluster, group: usize, slot: usize) -> Vec<Pieces> {
        let theme = self.cx.theme;
        if self.is_held(group, slot) {
            return vec![vec![plain(" at cond_barrier", theme.style(Role::Sync))]];
        }
        let labels = cluster.ops.iter().map(|&op| self.labels.label(op));
        let (shown, hidden): (Vec<Label>, Vec<Label>) = labels.partition(|label| self.is_shown(label));
        let mut rows = match self.density {
            Density::Everything | Density::Rows => shown.iter().map(|label| self.row(label, group)).collect(),
            Density::Flow | Density::Tight => self.flow(&shown, group),
        };
        if rows.is_empty() {
            rows.push(Vec::new());
        }
        if cluster.priority > 0 {
            self.append(&mut rows, plain(format!(" prio {}", cluster.priority), theme.style(Role::Sync)));
        }
        if let Some(cycles) = self.predicted_cycles(cluster) {
            self.append(&mut rows, plain(format!(" {cycles:.0} cycles predicted"), theme.style(Role::Dim)));
        }
        let arithmetic = hidden.iter().filter(|label| self.is_arithmetic(label.op)).count();
        if arithmetic > 0 {
            self.append(&mut rows, plain(format!(" +{arithmetic} vector ops"), theme.style(Role::Dim)));
        }
        if !self.is_lit(slot) {
            rows.iter_mut().flatten().for_each(|piece| piece.span.style = theme.style(Role::Border));
        }
        rows
    }

    /// For a stage of the timed loop, up to the barrier that ends it. Earlier steps have other machine code.
    fn predicted_cycles(&self, cluster: &Cluster) -> Option<f64> {
        let here = self.cx.step_ref;
        if cluster.stage.is_none()
            || here.index < here.variant.schedule_index()
            || here.main_loop() != Some(self.clusters.op)
        {
            return None;
        }
        let timeline = self.cx.timeline().ok()?;
        let stage = timeline.stages.iter().find(|stage| stage.name == cluster.name())?;
        Some(stage.time(timeline).cycles)
    }

    /// Whether it computes on a tensor of floats, as a softmax does.
    fn is_arithmetic(&self, op: OpId) -> bool {
        let module = &self.cx.step.module;
        let is_floats = |&value: &_| {
            module.ty(value).is_tensor() && module.ty(value).scalar().is_some_and(|scalar| scalar.is_float())
        };
        let computes = module[op].kind.is_elementwise() || matches!(module[op].kind, OpKind::Reduce { .. });
        computes && module[op].results.iter().any(is_floats)
    }

    fn room(&self) -> usize {
        self.column_width().saturating_sub(self.name_width() + 1)
    }

    fn append(&self, rows: &mut Vec<Pieces>, piece: Piece) {
        match rows.last_mut() {
            Some(row) if width_of(row) + piece.span.width() <= self.room() => row.push(piece),
            _ => rows.push(vec![piece]),
        }
    }

    /// An op's words, marked if it is under the cursor or part of a race.
    fn chip(&self, op: OpId, text: String, role: Role, group: usize) -> Piece {
        let theme = self.cx.theme;
        let (text, role) = match self.cx.is_marked(op) {
            true => (text + Role::Bad.glyph(), Role::Bad),
            false if self.cx.is_mended(op) => (text + " ✚ mend", Role::Good),
            false => (text, role),
        };
        let mut style = theme.style(role);
        if group == 0 && self.cx.selected == Some(op) && self.moment.is_none() {
            style = style.patch(theme.selection()).underlined();
        }
        Piece { span: Span::styled(text, style), op: Some(op) }
    }

    fn row(&self, label: &Label, group: usize) -> Pieces {
        let chip = self.chip(label.op, label.text.clone(), role_of(label.activity), group);
        let column = if self.room() >= 2 * TEXT_WIDTH { TEXT_WIDTH } else { 0 };
        let gap = " ".repeat(column.saturating_sub(chip.span.width()).max(1));
        let detail = plain(gap + &label.detail, self.cx.theme.style(Role::Dim));
        let mut row = vec![plain(" ", Style::new()), chip, detail];
        if width_of(&row) > self.room() {
            row.pop();
        }
        row
    }

    /// Loads from one place share their arrow: "LDS→A,B".
    fn flow(&self, labels: &[Label], group: usize) -> Vec<Pieces> {
        let mut rows: Vec<Pieces> = Vec::new();
        let mut previous = None;
        for label in labels {
            let is_load = matches!(label.activity, Activity::LdsLoad | Activity::GlobalLoad);
            let (glue, text) = match &label.route {
                Some(route) if is_load && previous == Some(label.activity) => (",", route.to.clone()),
                Some(route) => (" ", format!("{}→{}", route.from, route.to)),
                None if label.activity == Activity::Dot => (" ", label.detail.clone()),
                None => (" ", label.text.clone()),
            };
            let role = role_of(label.activity);
            let pieces = [plain(glue, self.cx.theme.style(role)), self.chip(label.op, text, role, group)];
            match rows.last_mut() {
                Some(row) if width_of(row) + width_of(&pieces) <= self.room() => row.extend(pieces),
                _ => rows.push(pieces.into()),
            }
            previous = Some(label.activity);
        }
        rows
    }

    fn sign(&self, cluster: &Cluster, group: usize) -> Piece {
        let (stroke, _, op) = ending(&self.cx.step.module, cluster);
        let mut sign = match op {
            Some(op) => self.chip(op, stroke.into(), Role::Sync, group),
            None => plain(" ", Style::new()),
        };
        sign.span.content = sign.span.content.chars().take(1).collect::<String>().into();
        sign
    }

    fn rule(&self, cluster: &Cluster, group: usize) -> Pieces {
        let (stroke, words, op) = ending(&self.cx.step.module, cluster);
        let style = self.cx.theme.style(Role::Border);
        let mut pieces = vec![plain(stroke.repeat(2), style)];
        if let Some(op) = op {
            pieces.extend([plain(" ", style), self.chip(op, words.into(), Role::Sync, group), plain(" ", style)]);
        }
        pieces.push(plain(stroke.repeat(self.column_width().saturating_sub(width_of(&pieces) + 1)), style));
        resize(&mut pieces, self.column_width());
        pieces
    }
}

/// The stroke, the words and the op of what ends a cluster.
fn ending(module: &Module, cluster: &Cluster) -> (&'static str, &'static str, Option<OpId>) {
    match cluster.end {
        Boundary::Barrier { op, fenced: true } => ("═", "barrier", Some(op)),
        Boundary::Barrier { op, fenced: false } => ("╌", "s_barrier, no fence", Some(op)),
        Boundary::AfterWait(op) => ("═", "barrier after the wait", Some(op)),
        Boundary::Open => match cluster.ops.iter().find(|&&op| module[op].attrs.has(TWO_STEP)) {
            Some(&dot) => ("═", "barrier halfway through the dot", Some(dot)),
            None => ("┈", "", None),
        },
    }
}
