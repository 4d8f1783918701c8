//! The answer of a check.

use super::Finding;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    Found,
    /// Nothing, in this model and for this launch.
    None,
    NotChecked,
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub findings: Vec<Finding>,
    /// The launch in a few words, if we made it up.
    pub made_up_launch: Option<String>,
    /// What was looked at, a phrase each.
    pub checked: Vec<String>,
    /// What could not be, each with its reason.
    pub not_checked: Vec<String>,
}

impl Report {
    pub fn verdict(&self) -> Verdict {
        match (self.findings.is_empty(), self.not_checked.is_empty()) {
            (false, _) => Verdict::Found,
            (true, true) => Verdict::None,
            (true, false) => Verdict::NotChecked,
        }
    }

    pub fn unchecked(reason: impl ToString) -> Self {
        Self { not_checked: vec![reason.to_string()], ..Self::default() }
    }
}
