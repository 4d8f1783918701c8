//! Tells the user where another Triton version would decide otherwise, by asking the same conditions again.

use itertools::Itertools;
use strum::IntoEnumIterator;

use crate::ir::{OpId, Version};
use crate::passes::Decision;
use crate::passes::rules::Rules;

pub fn compare(decision: &mut Decision, ours: Version, conditions: impl Fn(Rules) -> Decision) {
    let accepted = conditions(Rules::of(ours)).all_held();
    let others = Version::iter().map(|version| (version, conditions(Rules::of(version))));
    let (versions, decisions): (Vec<_>, Vec<_>) = others.filter(|(_, other)| other.all_held() != accepted).unzip();
    let Some(other) = decisions.first() else {
        return;
    };
    let s = if versions.len() == 1 && versions != [Version::NEWEST] { "s" } else { "" };
    decision.note(match accepted {
        true => format!(
            "{} decline{s} this loop: {}",
            name(&versions),
            other.failed().map(|failed| &failed.text).join("; ")
        ),
        false => format!("{} accept{s} this loop", name(&versions)),
    });
}

pub fn race_warning(of: OpId, ours: Version, race: impl Fn(Rules) -> Option<&'static str>) -> Option<Decision> {
    let text = race(Rules::of(ours))?;
    let mut decision = Decision::about(of);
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
