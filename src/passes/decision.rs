//! Why a pass did what it did, as data. The code that decides fills these in.

use itertools::Itertools;

use super::{Criterion, DecisionId, Schedule};
use crate::ir::OpId;

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    /// `None` for a remark that no pass decided, such as the description of a hand edit.
    pub id: Option<DecisionId>,
    /// The schedule that was applied or declined.
    pub schedule: Option<Schedule>,
    /// The op that it is about.
    pub subject: Option<OpId>,
    pub outcome: Outcome,
    /// The result in a few words, such as "four clusters".
    pub summary: String,
    pub conditions: Vec<Condition>,
    /// What else the user should know, such as another version deciding otherwise.
    pub notes: Vec<String>,
    /// Where we are safer than the Triton whose rules we follow: what it does instead, and what can then go wrong.
    /// A whole sentence without its full stop, which names the version. Only a warning has one.
    pub triton_would: Option<String>,
    /// One for each failed condition that Triton does not test.
    pub(super) harms_in_triton: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Applied,
    Declined,
    /// The user must hear of it even when not asking: commands print it on standard error.
    Warning,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub criterion: Criterion,
    /// What was tested, with its actual numbers.
    pub text: String,
    pub held: bool,
    pub kind: ConditionKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConditionKind {
    /// A guess at what runs fast, which the user may overrule.
    Heuristic,
    /// Without it the result would be wrong or could not be built.
    Correctness,
}

impl Decision {
    /// A decision without an id: a remark, or a place to collect conditions.
    pub fn about(subject: impl Into<Option<OpId>>) -> Decision {
        Decision {
            id: None,
            schedule: None,
            subject: subject.into(),
            outcome: Outcome::Declined,
            summary: String::new(),
            conditions: Vec::new(),
            notes: Vec::new(),
            triton_would: None,
            harms_in_triton: Vec::new(),
        }
    }

    /// An open decision. Test its conditions, then close it with `applied`, `declined` or `warning`.
    pub fn new(id: DecisionId, subject: impl Into<Option<OpId>>) -> Decision {
        Decision { id: Some(id), ..Decision::about(subject) }
    }

    /// The schedule that this decision gave its loop, if it gave one.
    pub fn applied_schedule(&self) -> Option<Schedule> {
        if self.outcome == Outcome::Applied { self.schedule } else { None }
    }

    /// Records a condition, and returns whether it held.
    pub fn check(&mut self, criterion: Criterion, held: bool, text: impl Into<String>) -> bool {
        self.conditions.push(Condition { criterion, text: text.into(), held, kind: criterion.kind() });
        held
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.notes.push(text.into());
    }

    pub fn failed(&self) -> impl Iterator<Item = &Condition> {
        self.conditions.iter().filter(|condition| !condition.held)
    }

    pub fn held(&self) -> impl Iterator<Item = &Condition> {
        self.conditions.iter().filter(|condition| condition.held)
    }

    /// Such as "3 other conditions hold: 8 warps; 2 stages; 1 dot". `None` if none does.
    pub fn held_in_a_line(&self) -> Option<String> {
        let other = if self.all_held() { "" } else { " other" };
        let texts = self.held().map(|condition| &condition.text).join("; ");
        match self.held().count() {
            0 => None,
            1 => Some(texts),
            count => Some(format!("{count}{other} conditions hold: {texts}")),
        }
    }

    pub fn all_held(&self) -> bool {
        self.failed().next().is_none()
    }

    /// Whether only heuristics stand in the way, if anything does.
    pub fn can_be_forced(&self) -> bool {
        self.failed().all(|condition| condition.kind == ConditionKind::Heuristic)
    }

    pub fn applied(self, summary: impl Into<String>) -> Decision {
        Decision { outcome: Outcome::Applied, summary: summary.into(), ..self }
    }

    pub fn declined(self, summary: impl Into<String>) -> Decision {
        Decision { outcome: Outcome::Declined, summary: summary.into(), ..self }
    }

    pub fn warning(self, summary: impl Into<String>) -> Decision {
        Decision { outcome: Outcome::Warning, summary: summary.into(), ..self }
    }

    /// A warning that Triton does something less safe than we do. The summary says both.
    pub fn safer_than_triton(self, triton_would: impl Into<String>, ours: &str) -> Decision {
        let triton_would = triton_would.into();
        let summary = format!("{triton_would}; {ours}");
        Decision { triton_would: Some(triton_would), ..self.warning(summary) }
    }

    /// Records that a correctness condition failed which Triton does not test, and what comes of that there.
    pub(super) fn fail_check_unlike_triton(
        &mut self,
        criterion: Criterion,
        text: impl Into<String>,
        harm: impl Into<String>,
    ) {
        self.check(criterion, false, text);
        self.harms_in_triton.push(harm.into());
    }

    /// What goes wrong in Triton, if only conditions that it does not test have failed.
    pub(super) fn harm_in_triton(&self) -> Option<&str> {
        if self.failed().count() > self.harms_in_triton.len() {
            return None;
        }
        self.harms_in_triton.first().map(String::as_str)
    }
}
