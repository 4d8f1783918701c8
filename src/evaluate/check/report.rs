//! The answer of a check, for one build.

use super::Finding;
use crate::evaluate::Builder;

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    /// Nothing, in this model and on launches that entered every loop that matters.
    None,
    NotChecked,
    Found,
}

#[derive(Clone, Debug)]
pub struct Report {
    pub builder: Builder,
    pub findings: Vec<Finding>,
    /// The launches that we made up, in a few words each.
    pub made_up_launches: Vec<String>,
    /// What was looked at, a phrase each.
    pub checked: Vec<String>,
    /// What could not be, each with its reason.
    pub not_checked: Vec<String>,
    /// Loops of the machine code that no launch entered.
    pub not_reached: Vec<String>,
}

impl Report {
    pub fn new(builder: Builder) -> Report {
        Report {
            builder,
            findings: Vec::new(),
            made_up_launches: Vec::new(),
            checked: Vec::new(),
            not_checked: Vec::new(),
            not_reached: Vec::new(),
        }
    }

    pub fn verdict(&self) -> Verdict {
        if !self.findings.is_empty() {
            Verdict::Found
        } else if self.not_checked.is_empty() && !self.checked.is_empty() {
            Verdict::None
        } else {
            Verdict::NotChecked
        }
    }

    /// Records something that was looked at.
    pub(super) fn cover(&mut self, subject: &str) {
        if !self.checked.iter().any(|known| known == subject) {
            self.checked.push(subject.into());
        }
    }

    /// Records something that could not be, with the reason.
    pub(super) fn leave_out(&mut self, reason: impl Into<String>) {
        let reason = reason.into();
        if !self.not_checked.contains(&reason) {
            self.not_checked.push(reason);
        }
    }
}
