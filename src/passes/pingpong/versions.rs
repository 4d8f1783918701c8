//! Tells the user where another Triton version would decide otherwise, by asking the same conditions again.

use itertools::Itertools;
use strum::IntoEnumIterator;

use crate::ir::{OpId, Version};
use crate::passes::rules::Rules;
use crate::passes::{Decision, DecisionId};

pub fn compare(decision: &mut Decision, ours: Version, conditions: impl Fn(Rules) -> Decision) {
    let accepted = conditions(Rules::of(ours)).all_held();
    let mut disagreeing = Vec::new();
    for version in Version::iter() {
        if conditions(Rules::of(version)).all_held() != accepted {
            disagreeing.push(version);
        }
    }
    let Some(&first) = disagreeing.first() else {
        return;
    };
    let subject = name(&disagreeing);
    // The newest version is named with "and later", which takes a plural verb.
    let s = if disagreeing.len() == 1 && first != Version::NEWEST { "s" } else { "" };
    if accepted {
        let reasons = conditions(Rules::of(first)).failed().map(|failed| &failed.text).join("; ");
        decision.note(format!("{subject} decline{s} this loop: {reasons}"));
    } else {
        decision.note(format!("{subject} accept{s} this loop"));
    }
}

pub fn race_warning(loop_op: OpId, ours: Version, race: impl Fn(Rules) -> Option<&'static str>) -> Option<Decision> {
    let text = race(Rules::of(ours))?;
    let mut decision = Decision::new(DecisionId::MissingFence, loop_op);
    if let Some(mended) = Version::iter().find(|&version| race(Rules::of(version)).is_none()) {
        decision.note(format!("{mended} and later add the fence: try `--rules {mended}`"));
    }
    Some(decision.warning(format!("Triton {ours}'s schedule has a race: {text}")))
}

/// A run of consecutive versions.
fn name(versions: &[Version]) -> String {
    match versions {
        [first, ..] if versions.contains(&Version::NEWEST) => format!("{first} and later"),
        [first, .., last] => format!("{first} to {last}"),
        _ => versions.iter().join(""),
    }
}
