//! The Why panel: findings, each decision with its conditions, what to try, and the figures of a comparison.

use itertools::Itertools;
use ratatui::text::Line;

use super::Explorer;
use crate::evaluate::Builder;
use crate::passes::{Condition, ConditionKind, Decision, Outcome};
use crate::session::{
    CheckStatus, Figure, Job, Progress, Reading, Searching, StepRef, Suggestion, differences, in_words,
};
use crate::tui::keys::Action;
use crate::tui::theme::{Role, Theme};
use crate::tui::views::ViewContext;
use crate::tui::widgets::{flow, wrap};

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

/// Lines of one width in the making.
struct Text {
    theme: Theme,
    width: usize,
    /// Whether each condition and finding gets a line of its own.
    is_full: bool,
    lines: Vec<Line<'static>>,
}

impl Explorer {
    /// The panel's title and lines.
    pub(super) fn explanation(&self, width: usize) -> (String, Vec<Line<'static>>) {
        let (mut text, here) = (self.text(width), self.session.here());
        let name = self.add_view_details(&mut text).unwrap_or_else(|| {
            text.reasons(here);
            format!("Why: {}", here.entry().group().unwrap_or(&here.entry().title))
        });
        (name, text.lines)
    }

    pub(super) fn explanation_in_full(&self, width: usize) -> Vec<Line<'static>> {
        let mut text = Text { is_full: true, ..self.text(width) };
        if self.add_view_details(&mut text).is_some() {
            text.lines.push(Line::default());
        }
        text.reasons(self.session.here());
        text.lines
    }

    fn text(&self, width: usize) -> Text {
        Text { theme: self.look.theme, width, is_full: false, lines: self.message_lines(width) }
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
    fn add(&mut self, line: &Line) {
        self.lines.extend(wrap(line, self.width, 2));
    }

    fn marked(&self, glyph: &str, role: Role, body: Role, words: &str) -> Line<'static> {
        Line::from_iter([self.theme.span(role, format!("{glyph} ")), self.theme.span(body, words.replace('\n', " "))])
    }

    fn items(&mut self, items: Vec<Line<'static>>) {
        match self.is_full {
            true => items.iter().for_each(|item| {
                self.lines.extend(wrap(&Line::from([&["  ".into()], &item.spans[..]].concat()), self.width, 4))
            }),
            false => self.lines.extend(flow(items, self.width)),
        }
    }

    fn reasons(&mut self, here: StepRef) {
        if let Some(failure) = here.variant.failure() {
            self.add(&self.marked("✗", Role::Bad, Role::Bad, &failure));
        }
        if let Some(edits) =
            here.variant.recipe.edits.as_ref().filter(|_| here.entry().is_edits() || here.is_schedule())
        {
            let before = edits.cycles_before.map(|cycles| Reading::Number(cycles, ""));
            let now = Figure::Cycles.read(here.variant, here.variant.edited_build());
            self.add(&self.change(Figure::Cycles, before.as_ref().unwrap_or(&now), &now));
            // Changed stages have their own step, but the user watches the one after it.
            if edits.plan.staged && !here.entry().is_edits() {
                let words = format!("in the source: {}", edits.plan.notes.join("; "));
                self.add(&self.marked("»", Role::Accent, Role::Text, &words));
            }
        }
        if here.is_schedule() {
            self.search(here);
        }
        let decisions = here.decisions().into_iter().map(|decision| Text::labelled(decision, here)).collect_vec();
        // What went wrong must be in sight even when the panel has only a few rows.
        let leads = decisions.first().filter(|_| !self.is_full && !here.faults().is_empty());
        if let Some(first) = leads {
            self.add(&self.summary(first));
        }
        self.faults(here);
        for (index, decision) in decisions.iter().enumerate() {
            self.decision(decision, index > 0 || leads.is_none(), (index == 0).then_some(here));
        }
        if self.is_full {
            self.coverage(here);
        }
        self.add(&self.theme.span(Role::Dim, here.purpose()).into());
    }

    /// How far the search for a faster schedule has come.
    fn search(&mut self, here: StepRef) {
        let Some(searching) = here.variant.searching() else {
            return;
        };
        let line = match searching.progress() {
            Progress::Running => {
                let words = format!("searching: {} of at most {} schedules", searching.compiled(), Searching::BUDGET);
                self.marked("…", Role::Dim, Role::Dim, &words)
            }
            Progress::Failed(reason) => self.marked("✗", Role::Bad, Role::Text, &format!("no search: {reason}")),
            Progress::Done(found) => match (found.winner(), &found.best) {
                (Some(winner), _) => {
                    let percent = 100.0 * (winner.cycles / found.triton.cycles - 1.0);
                    let reason = winner.why_it_beats(&found.triton);
                    let words = format!("adopt the best schedule, {percent:+.1}% cycles predicted: {reason}");
                    self.marked(&format!("[{}]", Action::Tune.key_name()), Role::Accent, Role::Text, &words)
                }
                (None, Ok(kept)) => {
                    let (percent, unit) = (100.0 * kept.gap(), kept.bound.unit);
                    let words = format!("no schedule wins; this one is {percent:.0}% above the bound set by {unit}");
                    self.marked("·", Role::Dim, Role::Text, &words)
                }
                (None, Err(reason)) => self.marked("✗", Role::Bad, Role::Text, reason),
            },
        };
        self.add(&line);
    }

    /// What the check's verdict rests on.
    fn coverage(&mut self, here: StepRef) {
        let mut builds = vec![here.variant.subject(), here.variant.build()];
        builds.dedup_by_key(|build| build.builder());
        for build in builds {
            let name = build.builder().phrase();
            if let Some(check) = build.check().and_then(Job::value).filter(|check| !check.report.checked.is_empty()) {
                let mut words = format!("{name}: checked {}", check.report.checked.join(", "));
                if let Some(launch) = check.report.made_up_launches.first() {
                    words += &format!(", on made-up launches such as this: {launch}");
                }
                self.add(&self.marked("·", Role::Dim, Role::Text, &words));
            }
            if let CheckStatus::NotChecked(reason) = build.check_status() {
                self.add(&self.marked("?", Role::Warning, Role::Text, &format!("{name}: not checked: {reason}")));
            }
        }
    }

    fn faults(&mut self, here: StepRef) {
        if let Some(mend) = here.variant.mend().filter(|_| here.index >= here.variant.schedule_index()) {
            let key = format!("[{}]", Action::Mend.key_name());
            self.add(&self.marked(&key, Role::Accent, Role::Text, &format!("mend: {}", mend.changes.join("; "))));
        }
        let shown = if self.is_full { usize::MAX } else { 1 };
        for fault in here.faults().iter().take(shown) {
            self.add(&self.marked("✗", Role::Bad, Role::Text, &fault.text));
        }
    }

    /// In a kernel with several loops, a decision names the one that it is about.
    fn labelled(decision: &Decision, here: StepRef) -> Decision {
        let (loops, module) = (here.variant.loops(), &here.step().module);
        let subject = decision.subject.filter(|&op| loops.all.len() > 1 && module.is_live(op));
        let mut labelled = decision.clone();
        if let Some(listed) = subject.and_then(|op| loops.around(op, module)) {
            labelled.summary += &format!(", in loop {}", listed.number);
        }
        labelled.notes.splice(..0, decision.triton_would.clone());
        labelled
    }

    fn summary(&self, decision: &Decision) -> Line<'static> {
        let (glyph, role) = match decision.outcome {
            Outcome::Applied => (Role::Good.glyph(), Role::Good),
            Outcome::Declined => ("–", Role::Warning),
            Outcome::Warning => (Role::Warning.glyph(), Role::Warning),
        };
        self.marked(glyph, role, Role::Strong, &decision.summary)
    }

    fn condition(&self, condition: &Condition) -> Line<'static> {
        match (condition.held, condition.kind) {
            (true, _) => self.marked(Role::Good.glyph(), Role::Good, Role::Text, &condition.text),
            (false, ConditionKind::Heuristic) if self.is_full => {
                self.marked("✗", Role::Bad, Role::Text, &format!("{} (a heuristic)", condition.text))
            }
            (false, _) => self.marked("✗", Role::Bad, Role::Text, &condition.text),
        }
    }

    /// The failed conditions, then what to do about them, then the rest.
    fn decision(&mut self, decision: &Decision, with_summary: bool, advised: Option<StepRef>) {
        let mut urgent = Vec::from_iter(with_summary.then(|| self.summary(decision)));
        if self.is_full {
            urgent.drain(..).for_each(|summary| self.add(&summary));
        }
        urgent.extend(decision.failed().map(|condition| self.condition(condition)));
        urgent.extend(advised.filter(|here| here.is_schedule()).map_or(Vec::new(), |here| self.advice(here)));
        let held =
            decision.conditions.iter().filter(|condition| condition.held).map(|condition| self.condition(condition));
        let notes = decision.notes.iter().map(|note| self.marked("·", Role::Dim, Role::Dim, note));
        self.items(urgent.into_iter().chain(held).chain(notes).collect());
    }

    fn advice(&self, here: StepRef) -> Vec<Line<'static>> {
        let Some(nearest) = here.variant.nearest() else {
            return Vec::new();
        };
        let key = |action: Action| format!("[{}]", action.key_name());
        let offer = |(index, found): (usize, &Suggestion)| {
            let lead = if index == 0 { key(Action::Suggestion) } else { "or".into() };
            self.marked(
                &lead,
                Role::Accent,
                Role::Text,
                &format!("{} → {}", in_words(&found.changes), found.schedule.title()),
            )
        };
        let mut lines = nearest.passing.iter().enumerate().map(offer).collect_vec();
        let retile = |found: &Suggestion| {
            let words = format!("in the source, {} → {}", in_words(&found.changes), found.schedule.title());
            let mut line = self.marked(if lines.is_empty() { "»" } else { "or" }, Role::Accent, Role::Text, &words);
            line.push_span(self.theme.span(Role::Dim, " (tried on a like GEMM)"));
            line
        };
        lines.extend(nearest.retiled.as_ref().map(retile));
        if lines.is_empty() {
            lines.push(self.marked("·", Role::Dim, Role::Dim, "none of the nearby settings passes"));
        }
        let force = |found: &Suggestion| {
            self.marked(&key(Action::Force), Role::Accent, Role::Text, &format!("force {}", found.schedule.title()))
        };
        lines.extend(nearest.forced.iter().map(force));
        lines
    }

    fn change(&self, figure: Figure, left: &Reading, right: &Reading) -> Line<'static> {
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
        self.lines.extend(flow(items.map(|(_, line)| line), self.width));
    }
}
