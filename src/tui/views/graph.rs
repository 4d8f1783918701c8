//! The loop's dependencies, stages and live registers, and why an op cannot move further.

use std::sync::Arc;

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::macros::vertical;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use super::{NO_LOOP, Query, Request, View, ViewContext, role_of};
use crate::analysis::clusters::{Activity, Cluster, of_loop};
use crate::analysis::dependencies::{Dependency, Graph};
use crate::analysis::registers::{self, Pressure};
use crate::ir::{Module, OpId};
use crate::session::{Label, Labels};
use crate::tui::keys::{Action, Command};
use crate::tui::theme::{Role, Theme};
use crate::tui::widgets::{Cursor, MOVES, fit, notice};

const CLUSTER_WIDTH: usize = 8;
/// Gluon's stages have longer names.
const WIDEST_CLUSTER: usize = 20;
const OP_WIDTH: usize = 25;
const STAGE_WIDTH: usize = 6;
/// Two columns of arcs: within the iteration, and across iterations.
const ARCS_WIDTH: usize = 9;
const WIDEST_BAR: usize = 64;

/// The kinds of live value, as the bar stacks them.
const KINDS: [(&str, &str, Role); 4] = [
    ("█", "accumulators", Role::Matrix),
    ("▓", "operands", Role::Good),
    ("▒", "staged", Role::Memory),
    ("░", "addresses", Role::Dim),
];

#[derive(Default)]
pub struct GraphView {
    cursor: Cursor,
    model: Option<Model>,
}

struct Model {
    module: Arc<Module>,
    of: OpId,
    graph: Graph,
    rows: Vec<Row>,
    /// Whether the clusters are Gluon's stages.
    is_staged: bool,
    cluster_width: usize,
}

struct Row {
    label: Label,
    cluster: String,
    stage: Option<usize>,
    live: Pressure,
}

/// Shades tell the kinds apart only where colours cannot.
fn bar(shade: &'static str, theme: Theme) -> &'static str {
    if theme == Theme::Plain { shade } else { "■" }
}

/// Such as "dot 1", or for a stage with a priority, "read↑1".
fn title(cluster: &Cluster) -> String {
    if cluster.stage.is_some() && cluster.priority > 0 {
        return format!("{}↑{}", cluster.name(), cluster.priority);
    }
    cluster.name()
}

impl Model {
    fn new(module: &Arc<Module>, of: OpId) -> Option<Model> {
        let (parts, clusters, labels) = (module.for_loop(of)?, of_loop(module, of)?, Labels::of(module));
        let graph = Graph::of(module, &parts);
        let stages = graph.stages(module);
        let row = |live: Pressure| Row {
            label: labels.label(live.op),
            cluster: clusters.cluster_of(live.op).map_or(String::new(), |index| title(&clusters.clusters[index])),
            stage: stages.get(&live.op).copied(),
            live,
        };
        let all = registers::along(module, &parts).into_iter().map(row);
        let rows = all.filter(|row| !matches!(row.label.activity, Activity::Hint | Activity::Priority)).collect_vec();
        let is_staged = clusters.clusters.iter().any(|cluster| cluster.stage.is_some());
        let longest = rows.iter().map(|row| row.cluster.width() + 1).max().unwrap_or(0);
        let cluster_width = longest.clamp(CLUSTER_WIDTH, WIDEST_CLUSTER);
        Some(Model { module: module.clone(), of, graph, rows, is_staged, cluster_width })
    }

    fn row_of(&self, op: OpId) -> Option<usize> {
        self.rows.iter().position(|row| row.label.op == op)
    }

    /// The piece of the cursor's arcs that crosses a row. An arrow leaves what comes first and enters what waits.
    fn arc(&self, row: usize, cursor: usize, carried: bool) -> &'static str {
        let op = self.rows[cursor].label.op;
        let is_drawn = |dependency: &&Dependency| (dependency.distance > 0) == carried;
        let sources = self
            .graph
            .leading_to(op)
            .filter(is_drawn)
            .filter_map(|dependency| self.row_of(dependency.from))
            .collect_vec();
        let targets =
            self.graph.out_of(op).filter(is_drawn).filter_map(|dependency| self.row_of(dependency.to)).collect_vec();
        let Some((&low, &high)) = sources.iter().chain(&targets).minmax().into_option() else {
            return "   ";
        };
        let (top, bottom) = (low.min(cursor), high.max(cursor));
        let ends = if row == cursor {
            ["╭─●", "├─●", "╰─●", " ↻●"]
        } else if targets.contains(&row) {
            ["╭─▶", "├─▶", "╰─▶", ""]
        } else if sources.contains(&row) {
            ["╭──", "├──", "╰──", ""]
        } else {
            return if (top..bottom).contains(&row) { "│  " } else { "   " };
        };
        match (row == top, row == bottom) {
            (true, false) => ends[0],
            (false, false) => ends[1],
            (false, true) => ends[2],
            (true, true) => ends[3],
        }
    }

    /// A dependency in words, with the cluster of the op at its other end.
    fn explain(&self, dependency: &Dependency, op: OpId) -> String {
        let (way, other) = if dependency.to == op { ("from", dependency.from) } else { ("to", dependency.to) };
        let home = self.row_of(other).map_or(String::new(), |row| format!(" ({way} {})", self.rows[row].cluster));
        dependency.explain(&self.module) + &home
    }

    fn peak(&self) -> usize {
        self.rows.iter().map(|row| row.live.total()).max().unwrap_or(0)
    }

    fn line(&self, index: usize, cursor: usize, bar_width: usize, cx: &ViewContext) -> Line<'static> {
        let (row, theme) = (&self.rows[index], cx.theme);
        let starts_cluster = index == 0 || self.rows[index - 1].cluster != row.cluster;
        let role = if cx.is_marked(row.label.op) { Role::Bad } else { role_of(row.label.activity) };
        let mut line = Line::from_iter([
            theme.span(Role::Strong, fit(if starts_cluster { &row.cluster } else { "" }, self.cluster_width)),
            theme.span(Role::Warning, format!("{} ", self.arc(index, cursor, true))),
            theme.span(Role::Accent, format!("{}  ", self.arc(index, cursor, false))),
            theme.span(role, fit(&format!("{} {} {}", role.glyph(), row.label.text, row.label.detail), OP_WIDTH)),
            theme.span(Role::Dim, fit(&row.stage.map_or(String::new(), |stage| format!("  {stage}")), STAGE_WIDTH)),
            Span::raw(format!("{:3} ", row.live.total())),
        ]);
        let (scale, live) = (self.peak().max(1), row.live);
        let (mut sum, mut drawn) = (0, 0);
        for (count, (shade, _, role)) in
            [live.accumulators, live.operands, live.staged, live.addresses].into_iter().zip(KINDS)
        {
            sum += count;
            let end = sum * bar_width / scale;
            line.push_span(theme.span(role, bar(shade, theme).repeat(end - drawn)));
            drawn = end;
        }
        line
    }
}

impl GraphView {
    fn sync(&mut self, cx: &ViewContext) {
        let (module, of) = (&cx.step.module, cx.step_ref.loop_around(cx.selected));
        let kept = self.model.take().filter(|model| Arc::ptr_eq(&model.module, module) && Some(model.of) == of);
        self.model = kept.or_else(|| Model::new(module, of?));
        if let Some(row) = self.model.as_ref().zip(cx.selected).and_then(|(model, op)| model.row_of(op)) {
            self.cursor.row = row;
        }
    }

    fn select(&self, row: usize) -> Option<Request> {
        Some(Request::Select(self.model.as_ref()?.rows.get(row)?.label.op))
    }
}

impl View for GraphView {
    fn draw(&mut self, cx: &ViewContext, area: Rect, buffer: &mut Buffer) {
        self.sync(cx);
        let theme = cx.theme;
        let Some(model) = &self.model else {
            return notice(NO_LOOP, theme, area, buffer);
        };
        let [head, body, foot] = vertical![==1, *=1, ==1].areas(area);
        let before_bar = model.cluster_width + ARCS_WIDTH + OP_WIDTH + STAGE_WIDTH;
        // To the author of a Gluon kernel a stage is a cluster, and not how many iterations an op runs behind.
        let (cluster, stage) = if model.is_staged { ("stage", "lag") } else { ("cluster", "stage") };
        let left = fit(cluster, model.cluster_width) + "dependencies";
        let headings = fit(&left, before_bar - STAGE_WIDTH) + &fit(stage, STAGE_WIDTH) + "live VGPRs, estimated";
        theme.span(Role::Dim, headings).render(head, buffer);
        let bar_width = usize::from(area.width).saturating_sub(before_bar + 5).min(WIDEST_BAR);
        let cursor = self.cursor.row.min(model.rows.len().saturating_sub(1));
        self.cursor.draw(model.rows.len(), |row| model.line(row, cursor, bar_width, cx), theme, body, buffer);
        let arcs = [theme.span(Role::Warning, "│ carried "), theme.span(Role::Accent, "│ same iteration  ")];
        let kinds = KINDS.map(|(shade, name, role)| theme.span(role, format!("{} {name} ", bar(shade, theme))));
        Line::from_iter(arcs.into_iter().chain(kinds)).render(foot, buffer);
    }

    fn commands(&self, _cx: &ViewContext) -> Vec<Command> {
        [&[Command::new(&[Action::Previous, Action::Next], "what blocks it")], &MOVES[..]].concat()
    }

    fn act(&mut self, action: Action, cx: &ViewContext) -> Option<Request> {
        self.sync(cx);
        let model = self.model.as_ref()?;
        let limits = model.graph.limits(model.rows.get(self.cursor.row)?.label.op);
        match action {
            Action::Previous => Some(Request::Select(limits.above?.from)),
            Action::Next => Some(Request::Select(limits.below?.to)),
            _ => {
                self.cursor.go(action, model.rows.len());
                self.select(self.cursor.row)
            }
        }
    }

    fn click(&mut self, at: Position, _cx: &ViewContext) -> Option<Request> {
        self.select(self.cursor.row_at(at, self.model.as_ref()?.rows.len())?)
    }

    fn search(&mut self, query: &Query, cx: &ViewContext) -> Option<Request> {
        query.among(&self.model.as_ref()?.rows.iter().map(|row| row.label.op).collect_vec(), cx)
    }

    fn details(&self, cx: &ViewContext) -> Vec<Line<'static>> {
        let Some((model, row)) = self.model.as_ref().and_then(|model| Some((model, model.rows.get(self.cursor.row)?)))
        else {
            return Vec::new();
        };
        let (op, theme) = (row.label.op, cx.theme);
        let limits = model.graph.limits(op);
        let limit = |lead: &'static str, dependency: Option<Dependency>, free: &str| {
            Line::from_iter([
                theme.span(Role::Accent, lead),
                dependency.map_or(free.into(), |found| model.explain(&found, op)).into(),
            ])
        };
        let carried = model
            .graph
            .leading_to(op)
            .chain(model.graph.out_of(op))
            .filter(|dependency| dependency.distance > 0)
            .unique();
        let across = |dependency: &Dependency| {
            Line::from_iter([theme.span(Role::Warning, "↻ carried: "), model.explain(dependency, op).into()])
        };
        let within = [
            limit("↑ no earlier: ", limits.above, "nothing in this iteration holds it back"),
            limit("↓ no later: ", limits.below, "nothing in this iteration waits for it"),
        ];
        within.into_iter().chain(carried.map(across)).collect()
    }
}
