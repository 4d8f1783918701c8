//! A step's reasons: the verdict, then what failed, then what to do, then what held.

use itertools::Itertools;

use super::why::{Part, Text};
use crate::passes::{ConditionKind, Decision, DecisionId, Outcome};
use crate::session::{Advice, CheckStatus, Figure, Job, Progress, Reading, Searching, StepRef, Way};
use crate::tui::keys::Action;
use crate::tui::theme::Role;
use crate::tui::widgets::fit;

fn key(action: Action) -> String {
    format!("[{}]", action.key_name())
}

impl Text {
    pub(super) fn reasons(&mut self, here: StepRef) {
        let decisions = self.decisions_to_show(here);
        let (verdict, others) = (decisions.first(), decisions.get(1..).unwrap_or_default());
        // A finding says all that a warning of the same race does, and more exactly.
        let is_urgent = |decision: &&Decision| decision.outcome == Outcome::Warning && here.faults().is_empty();

        self.start(Part::Verdict);
        if let Some(failure) = here.variant.failure() {
            self.say("✗", Role::Bad, Role::Bad, &failure);
        }
        self.edits(here);
        verdict.into_iter().for_each(|verdict| self.summary(verdict));

        self.start(Part::Failed);
        verdict.into_iter().for_each(|verdict| self.failed(verdict));
        self.findings(here);
        others.iter().filter(is_urgent).for_each(|warning| self.decision(warning));

        self.start(Part::Remedies);
        self.mend(here);
        if here.is_schedule() {
            self.advice(here);
            self.search(here);
        }

        self.start(Part::Held);
        verdict.into_iter().for_each(|verdict| self.held(verdict));

        self.start(Part::Rest);
        verdict.into_iter().for_each(|verdict| self.notes(verdict));
        others.iter().filter(|other| !is_urgent(other)).for_each(|other| self.decision(other));
        if self.is_full {
            self.coverage(here);
        }
        self.add(&self.theme.span(Role::Dim, here.purpose()).into());
    }

    /// The panel leaves the earlier parts of pingpong to their own steps.
    fn decisions_to_show(&self, here: StepRef) -> Vec<Decision> {
        let mut shown = Vec::new();
        for decision in here.decisions() {
            let is_a_verdict = decision.id == Some(DecisionId::Schedule) || decision.outcome == Outcome::Warning;
            if self.is_full || shown.is_empty() || is_a_verdict || here.step().decisions.contains(decision) {
                shown.push(labelled(decision, here));
            }
        }
        shown
    }

    fn decision(&mut self, decision: &Decision) {
        self.summary(decision);
        self.indent = 2;
        self.failed(decision);
        self.held(decision);
        self.notes(decision);
        self.indent = 0;
    }

    fn summary(&mut self, decision: &Decision) {
        let (glyph, role) = match decision.outcome {
            Outcome::Applied => (Role::Good.glyph(), Role::Good),
            Outcome::Declined => ("–", Role::Warning),
            Outcome::Warning => (Role::Warning.glyph(), Role::Warning),
        };
        self.say(glyph, role, Role::Strong, &decision.summary);
    }

    fn failed(&mut self, decision: &Decision) {
        for condition in decision.failed() {
            let kind = if self.is_full && condition.kind == ConditionKind::Heuristic { " (a heuristic)" } else { "" };
            self.say("✗", Role::Bad, Role::Text, &format!("{}{kind}", condition.text));
        }
    }

    fn held(&mut self, decision: &Decision) {
        let held = decision.held().map(|condition| &condition.text).collect_vec();
        if self.is_full {
            held.iter().for_each(|text| self.say("✓", Role::Good, Role::Text, text));
        } else if let Some(words) = decision.held_in_a_line() {
            let words = fit(&words, self.width.saturating_sub(self.indent + 2));
            self.say("✓", Role::Good, Role::Dim, words.trim_end());
        }
    }

    fn notes(&mut self, decision: &Decision) {
        for note in decision.triton_would.iter().filter(|&it| !decision.summary.contains(it)).chain(&decision.notes) {
            self.say("·", Role::Dim, Role::Dim, note);
        }
    }

    fn edits(&mut self, here: StepRef) {
        let Some(edits) = here.variant.recipe.edits.as_ref().filter(|_| here.entry().is_edits() || here.is_schedule())
        else {
            return;
        };
        let build = here.variant.edited_build();
        let before = edits.cycles_before.map(|cycles| Reading::Number(cycles, ""));
        let now = Figure::UnitCycles.read(here.variant, build);
        let mut line = self.change(Figure::UnitCycles, before.as_ref().unwrap_or(&now), &now);
        line.push_span(self.theme.span(Role::Dim, format!(" in {}", build.builder().phrase())));
        self.add(&line);
        // Changed stages have their own step, but the user watches the one after it.
        if edits.plan.staged && !here.entry().is_edits() {
            self.say("»", Role::Accent, Role::Text, &format!("in the source: {}", edits.plan.notes.join("; ")));
        }
    }

    fn findings(&mut self, here: StepRef) {
        let shown = if self.is_full { usize::MAX } else { 1 };
        for fault in here.faults().iter().take(shown) {
            self.say("✗", Role::Bad, Role::Text, &fault.text);
        }
    }

    fn mend(&mut self, here: StepRef) {
        if let Some(mend) = here.variant.mend().filter(|_| here.index >= here.variant.schedule_index()) {
            self.say(&key(Action::Mend), Role::Accent, Role::Text, &format!("mend: {}", mend.changes.join("; ")));
        }
    }

    fn advice(&mut self, here: StepRef) {
        match here.variant.advice() {
            None => {}
            Some(Progress::Running) => {
                self.say("…", Role::Dim, Role::Dim, "timing the changes that give it a schedule")
            }
            Some(Progress::Failed(reason)) => self.say("?", Role::Warning, Role::Text, &format!("no advice: {reason}")),
            Some(Progress::Done(advice)) => self.offers(advice),
        }
    }

    fn offers(&mut self, advice: &Advice) {
        for offer in &advice.offers {
            let lead = match offer.suggestion.way {
                Way::Force => key(Action::Force),
                _ if advice.to_apply().is_some_and(|best| std::ptr::eq(best, offer)) => key(Action::Suggestion),
                Way::Settings => key(Action::Options),
                Way::Source(_) => "»".into(),
            };
            self.say(&lead, Role::Accent, Role::Text, &offer.to_string());
        }
        if let Some(reason) = advice.why_none() {
            self.say("·", Role::Dim, Role::Text, &reason);
        }
        if self.is_full {
            for offer in &advice.fruitless {
                self.say("·", Role::Dim, Role::Dim, &format!("not advised: {offer}"));
            }
        }
    }

    /// How far the search for a faster schedule has come.
    fn search(&mut self, here: StepRef) {
        let Some(searching) = here.variant.searching() else {
            if matches!(here.variant.advice(), Some(Progress::Done(advice)) if advice.offers.is_empty())
                && here.variant.loops().chosen().is_some()
            {
                self.say(&key(Action::Tune), Role::Accent, Role::Text, "search for a schedule that Triton lacks");
            }
            return;
        };
        match searching.progress() {
            Progress::Running => {
                let words = format!("searching: {} of at most {} schedules", searching.compiled(), Searching::BUDGET);
                self.say("…", Role::Dim, Role::Dim, &words)
            }
            Progress::Failed(reason) => self.say("✗", Role::Bad, Role::Text, &format!("no search: {reason}")),
            Progress::Done(found) => match (found.winner(), &found.best) {
                (Some(winner), _) => {
                    let percent = 100.0 * (winner.cycles / found.triton.cycles - 1.0);
                    let reason = winner.why_it_beats(&found.triton);
                    let words = format!("adopt the best schedule, {percent:+.1}% cycles predicted: {reason}");
                    self.say(&key(Action::Tune), Role::Accent, Role::Text, &words)
                }
                (None, Ok(kept)) => {
                    let (percent, unit) = (100.0 * kept.gap(), kept.bound.unit);
                    let words = format!("no schedule wins; this one is {percent:.0}% above the bound set by {unit}");
                    self.say("·", Role::Dim, Role::Text, &words)
                }
                (None, Err(reason)) => self.say("✗", Role::Bad, Role::Text, reason),
            },
        }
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
                self.say("·", Role::Dim, Role::Text, &words);
            }
            if let CheckStatus::NotChecked(reason) = build.check_status() {
                self.say("?", Role::Warning, Role::Text, &format!("{name}: not checked: {reason}"));
            }
        }
    }
}

/// In a kernel with several loops, a decision names the one that it is about.
fn labelled(decision: &Decision, here: StepRef) -> Decision {
    let (loops, module) = (here.variant.loops(), &here.step().module);
    let subject = decision.subject.filter(|&op| loops.all.len() > 1 && module.is_live(op));
    let mut labelled = decision.clone();
    if let Some(listed) = subject.and_then(|op| loops.around(op, module)) {
        labelled.summary += &format!(", in {}", loops.name(listed));
    }
    labelled
}
