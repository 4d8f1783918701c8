//! The Why panel: a step's reasons, what a view says of its cursor, and the figures of a comparison.

use itertools::Itertools;
use ratatui::text::Line;
use strum::EnumCount;
use unicode_width::UnicodeWidthStr;

use super::Explorer;
use crate::evaluate::Builder;
use crate::session::{Figure, Reading, StepRef, differences, in_words};
use crate::tui::theme::{Role, Theme};
use crate::tui::views::ViewContext;
use crate::tui::widgets::{flow, wrap};

/// In a panel that is too low, what failed and what to do each keep this many rows.
const LEAST_ROWS: usize = 2;

/// The figures of a comparison after the time, the most telling first.
const COMPARED: [Figure; 11] = [
    Figure::MatrixUse,
    Figure::LdsReads,
    Figure::Conflicts,
    Figure::OtherInstructions,
    Figure::Vgprs,
    Figure::Spills,
    Figure::Lds,
    Figure::Occupancy,
    Figure::Findings,
    Figure::Schedule,
    Figure::Bottleneck,
];

/// The parts of the panel, from the top.
#[derive(Clone, Copy, EnumCount)]
pub(super) enum Part {
    Verdict,
    Failed,
    Remedies,
    Held,
    Rest,
}

/// Lines of one width in the making.
pub(super) struct Text {
    pub theme: Theme,
    pub width: usize,
    /// Whether each condition and finding gets a line of its own.
    pub is_full: bool,
    /// Of what [`Text::say`] adds.
    pub indent: usize,
    parts: [Vec<Line<'static>>; Part::COUNT],
    /// The part that lines are added to.
    open: Part,
}

pub(super) struct Explanation {
    pub title: String,
    pub text: Text,
    /// Whether it is about the view's cursor, and so changes with every key.
    pub follows_cursor: bool,
}

impl Explorer {
    pub(super) fn explanation(&self, width: usize) -> Explanation {
        let (mut text, here) = (self.text(width), self.session.here());
        if let Some(title) = self.add_view_details(&mut text) {
            return Explanation { title, text, follows_cursor: true };
        }
        text.reasons(here);
        let title = format!("Why: {}", here.entry().group().unwrap_or(&here.entry().title));
        Explanation { title, text, follows_cursor: false }
    }

    pub(super) fn explanation_in_full(&self, width: usize) -> Vec<Line<'static>> {
        let mut text = Text { is_full: true, ..self.text(width) };
        if self.add_view_details(&mut text).is_some() {
            text.add(&Line::default());
        }
        text.reasons(self.session.here());
        text.parts.concat()
    }

    fn text(&self, width: usize) -> Text {
        let mut parts: [Vec<Line>; Part::COUNT] = Default::default();
        parts[Part::Verdict as usize] = self.message_lines(width);
        Text { theme: self.look.theme, width, is_full: false, indent: 0, parts, open: Part::Verdict }
    }

    /// Adds a comparison's figures and what the view says of its cursor. If there is either, it gives their title.
    fn add_view_details(&self, text: &mut Text) -> Option<String> {
        let beside = self.look.context_beside(&self.session, self.tab());
        beside.iter().for_each(|beside| text.comparison(beside, self.session.here()));
        let details = self.views.get(self.tab()).details(&self.look.context(&self.session));
        details.iter().for_each(|line| text.add(line));
        match beside {
            Some(_) => Some("Left → right".into()),
            None => (!details.is_empty()).then(|| self.tab().title().into()),
        }
    }

    /// The answer to the last key, and a broken save for as long as it lasts.
    pub(super) fn message_lines(&self, width: usize) -> Vec<Line<'static>> {
        let broken = if self.session.is_running_script() {
            Some((Role::Accent, "The script was saved, and is running again…".into()))
        } else {
            self.session.broken_save().map(|error| (Role::Bad, format!("{error}. This is the last good version.")))
        };
        let mut lines = Vec::new();
        for (role, words) in self.message.clone().into_iter().chain(broken) {
            let glyph = if role == Role::Accent { "»" } else { role.glyph() };
            // Good news may end in code, which keeps its lines.
            let words = if role == Role::Good { words } else { words.replace('\n', " ") };
            for (index, line) in words.lines().enumerate() {
                let span = match index {
                    0 => self.look.theme.span(role, format!("{glyph} {line}")),
                    _ => self.look.theme.span(Role::Text, format!("  {line}")),
                };
                lines.extend(wrap(&span.into(), width, 2));
            }
        }
        lines
    }

    /// What sets the left and the right half of a comparison apart.
    pub(super) fn names_compared(&self, beside: &ViewContext) -> [String; 2] {
        if beside.shows_triton {
            let is_current = beside.step_ref.variant.evaluation.triton.is_some();
            let tritons = if is_current { Builder::Triton.phrase() } else { "Triton's build, as it is in the cache" };
            return [tritons.into(), Builder::Wavepong.phrase().into()];
        }
        let (left, right) = (&beside.step_ref.variant.recipe, &self.session.here().variant.recipe);
        [(right, left), (left, right)].map(|(other, this)| {
            let settings = in_words(&differences(&other.kernel, &this.kernel));
            let edits = this.edits.as_ref().map(|edits| edits.summary());
            let name = edits.into_iter().chain((!settings.is_empty()).then_some(settings)).join(", ");
            if name.is_empty() { "unchanged".into() } else { name }
        })
    }
}

impl Text {
    pub fn start(&mut self, part: Part) {
        self.open = part;
    }

    pub fn add(&mut self, line: &Line) {
        self.parts[self.open as usize].extend(wrap(line, self.width, 2));
    }

    /// Adds words after a sign or a key, which their further rows stay clear of.
    pub fn say(&mut self, sign: &str, role: Role, body: Role, words: &str) {
        let sign = " ".repeat(self.indent) + sign;
        let spans = [self.theme.span(role, format!("{sign} ")), self.theme.span(body, words.replace('\n', " "))];
        self.parts[self.open as usize].extend(wrap(&Line::from_iter(spans), self.width, sign.width() + 1));
    }

    pub fn rows(&self) -> usize {
        self.parts.iter().map(Vec::len).sum()
    }

    /// The rows without the notes and the lesser decisions.
    pub fn essential_rows(&self) -> usize {
        self.rows() - self.parts[Part::Rest as usize].len()
    }

    /// As many lines as fit. A long finding is cut short, so that it does not push its remedy out of sight.
    pub fn fitted(mut self, rows: usize) -> Vec<Line<'static>> {
        let [verdict, failed, remedies, ..] = &mut self.parts;
        let room = rows.saturating_sub(verdict.len() + remedies.len().min(LEAST_ROWS)).max(LEAST_ROWS);
        if failed.len() > room {
            failed.truncate(room);
            failed[room - 1].push_span("…");
        }
        self.parts.into_iter().flatten().take(rows).collect()
    }

    pub fn change(&self, figure: Figure, left: &Reading, right: &Reading) -> Line<'static> {
        let (role, words) = match left.number().zip(right.number()) {
            _ if left.to_string() == right.to_string() => (Role::Text, right.to_string()),
            None => (Role::Text, format!("{left} → {right}")),
            Some((old, new)) => {
                let is_time = matches!(figure, Figure::Cycles | Figure::UnitCycles | Figure::CyclesPerMflop);
                let share = if is_time { format!(" ({:+.1}%)", 100.0 * (new - old) / old) } else { String::new() };
                let role = if (new > old) == figure.is_better_high() { Role::Good } else { Role::Bad };
                (role, format!("{left} → {right}{share}"))
            }
        };
        Line::from_iter([self.theme.span(Role::Dim, format!("{} ", figure.title())), self.theme.span(role, words)])
    }

    /// The time, then the figures that differ, then the rest.
    fn comparison(&mut self, beside: &ViewContext, here: StepRef) {
        let (left, right) = (beside.step_ref.variant, here.variant);
        // Two variants are compared in the builds of one compiler: Triton's, if it has built both.
        let (left_build, right_build) = if beside.shows_triton {
            (beside.build(), right.build())
        } else if left.subject().builder() == right.subject().builder() {
            (left.subject(), right.subject())
        } else {
            (left.build(), right.build())
        };
        if !beside.shows_triton && (left.tritons_build().is_some() || right.tritons_build().is_some()) {
            self.add(&self.theme.span(Role::Dim, format!("in {}s", right_build.builder().phrase())).into());
        }
        // An iteration of another tile is another amount of work.
        let work = |place: StepRef| place.variant.loops().chosen().map(|chosen| chosen.flop_per_iteration);
        let time = if work(beside.step_ref) == work(here) { Figure::UnitCycles } else { Figure::CyclesPerMflop };
        let item = |figure: Figure| {
            let (left, right) =
                (figure.read(beside.step_ref.variant, left_build), figure.read(here.variant, right_build));
            (left.to_string() == right.to_string() && figure != time, self.change(figure, &left, &right))
        };
        let figures =
            [time].into_iter().chain(COMPARED).filter(|figure| !beside.shows_triton || figure.is_of_machine_code());
        let items = figures.map(item).sorted_by_key(|(is_dull, _)| *is_dull);
        self.parts[self.open as usize].extend(flow(items.map(|(_, line)| line), self.width));
    }
}
