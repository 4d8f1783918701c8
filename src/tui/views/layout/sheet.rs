//! What the Layout view shows of a step: which op, which of its values, and which pictures.

use ratatui::text::Line;

use super::Choice;
use crate::analysis::lds::{self, AccessFigures};
use crate::inspect::layouts::{self, Kind, Picture, Subject};
use crate::ir::{Module, OpId};
use crate::passes::Pass;
use crate::tui::theme::{Role, Theme};
use crate::tui::views::ViewContext;

pub(super) struct Panel {
    pub subject: Subject,
    pub picture: Box<dyn Picture>,
    /// Which of the op's values it shows.
    pub value: usize,
    /// Whether it shows the step before.
    pub is_before: bool,
}

pub(super) struct Sheet {
    op: OpId,
    /// The ops to step through.
    stops: Vec<OpId>,
    pub value: usize,
    pub kind: Kind,
    pub panels: Vec<Panel>,
    pub focus: usize,
}

/// The module to compare with, in the step whose whole purpose is to change layouts.
fn earlier<'a>(cx: &ViewContext<'a>) -> Option<&'a Module> {
    cx.before.filter(|_| cx.step.pass == Pass::Transpose).map(|module| &**module)
}

impl Sheet {
    /// Shows the selected op if it has a layout, and else the first op worth a look. In the
    /// transpose step only the ops that it changed are.
    pub fn of(cx: &ViewContext, choice: Choice) -> Option<Sheet> {
        let (module, arch) = (&*cx.step.module, cx.options.arch);
        let is_changed = |op: &OpId| earlier(cx).is_some_and(|before| layouts::is_changed(module, *op, before, arch));
        let mut stops = layouts::stops(module, cx.step_ref.main_loop());
        let compares = stops.iter().any(is_changed);
        stops.retain(|op| !compares || is_changed(op));
        let selected = cx
            .selected
            .filter(|op| (module[*op].regions.is_empty() || stops.contains(op)) && (!compares || is_changed(op)));
        let accesses = stops.iter().filter(|&&op| compares && lds::Traffic::of(module, op, arch).is_some());
        let candidates = selected.iter().chain(accesses).chain(&stops).copied().chain(module.walk());
        let (op, subjects) =
            candidates.map(|op| (op, Subject::all_of(module, op, arch))).find(|(_, subjects)| !subjects.is_empty())?;
        let value = if compares { 0 } else { choice.value % subjects.len() };
        let kinds = subjects[value].kinds();
        let kind = choice.kind.filter(|kind| kinds.contains(kind)).or(kinds.first().copied())?;
        let panel = |(value, subject): (usize, Subject), is_before| {
            Some(Panel { picture: subject.picture(kind, choice.by, !choice.zoomed)?, subject, value, is_before })
        };
        let before = earlier(cx).filter(|_| compares).and_then(|before| layouts::counterpart(module, op, before, arch));
        let is_exchange = subjects.len() == 2 && subjects.iter().all(|subject| subject.traffic.is_some());
        let shows_all = module[op].kind.is_dot() || is_exchange && kind != Kind::Buffer;
        let shown =
            subjects.into_iter().enumerate().filter(|&(index, _)| index == value || shows_all && kind != Kind::Threads);
        let panels: Vec<_> = before
            .and_then(|subject| panel((0, subject), true))
            .into_iter()
            .chain(shown.filter_map(|shown| panel(shown, false)))
            .collect();
        let focus = panels.iter().position(|panel| panel.value == value && !panel.is_before)?;
        Some(Sheet { op, stops, value, kind, panels, focus })
    }

    pub fn subject(&self) -> &Subject {
        &self.panels[self.focus].subject
    }

    pub fn picture(&self) -> &dyn Picture {
        &*self.panels[self.focus].picture
    }

    pub fn clamp(&self, place: [usize; 2]) -> [usize; 2] {
        [0, 1].map(|axis| place[axis].min(self.picture().size()[axis] - 1))
    }

    /// The step before has its cursor on the same element.
    pub fn cursor_in(&self, panel: usize, cursor: [usize; 2]) -> Option<[usize; 2]> {
        match &self.panels[panel] {
            _ if panel == self.focus => Some(cursor),
            Panel { is_before: true, picture, .. } => picture.locate(self.picture().element(cursor)?),
            _ => None,
        }
    }

    pub fn neighbour(&self, forwards: bool) -> Option<OpId> {
        let count = self.stops.len();
        let index = self.stops.iter().position(|&op| op == self.op);
        let next = index.map_or(0, |index| (index + if forwards { 1 } else { count - 1 }) % count);
        self.stops.get(next).copied()
    }

    /// The op, and the pictures that there are of its value.
    pub fn heading(&self, cx: &ViewContext) -> Line<'static> {
        let theme = cx.theme;
        let mut line = Line::from(theme.span(Role::Strong, format!("{} ", cx.step.module[self.op].kind.name())));
        for kind in self.subject().kinds() {
            let (role, [open, close]) =
                if kind == self.kind { (Role::Accent, ['[', ']']) } else { (Role::Dim, [' ', ' ']) };
            line.push_span(theme.span(role, format!("{open}{kind}{close}")));
        }
        line
    }

    pub fn title(&self, index: usize, theme: Theme) -> Line<'static> {
        let panel = &self.panels[index];
        let mut line = Line::default();
        if self.panels[0].is_before {
            line.push_span(theme.span(Role::Accent, if panel.is_before { "before: " } else { "after: " }));
        }
        line.push_span(
            theme.span(if index == self.focus { Role::Strong } else { Role::Text }, panel.subject.title(self.kind)),
        );
        line
    }

    pub fn details(&self, cursor: [usize; 2], cx: &ViewContext) -> Vec<Line<'static>> {
        let theme = cx.theme;
        let mut lines = Vec::new();
        let before = self.panels.first().filter(|panel| panel.is_before);
        let labelled = before
            .map(|panel| ("before: ", &panel.subject))
            .into_iter()
            .chain([(if before.is_some() { "after: " } else { "" }, self.subject())]);
        for (label, subject) in labelled.clone() {
            lines.extend(subject.traffic.as_ref().map(|traffic| verdict(label, &traffic.figures, theme)));
        }
        let others = self.panels.iter().filter(|panel| panel.value != self.value && !panel.is_before);
        lines.extend(others.filter_map(|panel| Some(verdict("", &panel.subject.traffic.as_ref()?.figures, theme))));
        if lds::is_settled_late(&cx.step.module, self.op) && self.subject().traffic.is_none() {
            lines.extend(in_machine_code(self.op, self.subject().kinds().contains(&Kind::Copy), cx));
        }
        lines.extend(earlier(cx).filter(|_| before.is_some()).and_then(|before| saving(before, cx)));
        lines.push(Line::from(theme.span(Role::Strong, self.picture().describe(cursor))));
        for (label, subject) in labelled {
            lines.extend(
                subject.summary().into_iter().map(|text| Line::from(theme.span(Role::Dim, format!("{label}{text}")))),
            );
        }
        lines
    }
}

fn verdict(label: &str, figures: &AccessFigures, theme: Theme) -> Line<'static> {
    let role = if figures.conflict_degree == 1 { Role::Good } else { Role::Bad };
    let assumed = if figures.measured_lane_groups { "" } else { " (groups assumed)" };
    Line::from(vec![
        theme.span(role, role.glyph()),
        format!(" {label}{figures}").into(),
        theme.span(Role::Dim, assumed),
    ])
}

/// An op's LDS accesses, as the timing model saw them.
fn in_machine_code(op: OpId, is_direct_copy: bool, cx: &ViewContext) -> Vec<Line<'static>> {
    let figures = cx.timeline().map(|timeline| timeline.lds_figures(|it| cx.op_of(it) == Some(op)));
    let reason = match figures {
        Ok(figures) if figures.is_empty() => "the machine code is replayed for the main loop alone",
        Ok(figures) => return figures.iter().map(|figures| verdict("", figures, cx.theme)).collect(),
        Err(reason) => reason,
    };
    // A direct copy fills one run, in which no two lanes can conflict.
    Vec::from_iter((!is_direct_copy).then(|| cx.theme.span(Role::Dim, format!("? conflicts unknown: {reason}")).into()))
}

/// What the step did to all the LDS accesses of the main loop together.
fn saving(before: &Module, cx: &ViewContext) -> Option<Line<'static>> {
    let totals = |module: &Module| {
        let accesses = lds::loop_accesses(module, cx.step_ref.main_loop_in(module)?, cx.options.arch)
            .into_iter()
            .map(|traffic| traffic.figures);
        Some(accesses.fold([0, 0], |[count, cycles], it| [count + it.instructions, cycles + it.bank_cycles]))
    };
    let ([old_count, old_cycles], [count, cycles]) = (totals(before)?, totals(&cx.step.module)?);
    let text = format!(" per iteration: {old_count} → {count} LDS instructions, {old_cycles} → {cycles} bank cycles");
    Some(Line::from(vec![cx.theme.span(Role::Memory, Role::Memory.glyph()), text.into()]))
}
