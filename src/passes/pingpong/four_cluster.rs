//! Four memory and four dot clusters, for a tile so large that its whole operands would not fit in registers.

use super::facts::LoopFacts;
use super::{Cut, ScheduleSpec, sliced};
use crate::layout::Mfma;
use crate::passes::rules::Rules;
use crate::passes::{Criterion, Decision};

const SLICES: usize = 4;

pub const SPEC: ScheduleSpec = ScheduleSpec {
    check,
    cut: Cut::Slices(SLICES),
    arrange: sliced::just_in_time,
    offsets_groups: true,
    race: |_, _| None,
};

fn check(facts: &LoopFacts, rules: Rules, decision: &mut Decision) {
    facts.tile().check_for_four_clusters(decision);
    facts.check_warps(8, decision);
    facts.check_stages(2, decision);
    match facts.mfma() {
        Some((Mfma { m: 16, n: 16, .. }, 8)) => {
            let text = "a 16×16 MFMA with kWidth 8, as kpack 2 gives, is known to spill registers";
            decision.check(Criterion::NoKnownSpill, false, text);
        }
        Some((_, k_width)) => {
            decision.check(Criterion::NoKnownSpill, true, format!("kWidth {k_width}: no known spill"));
        }
        None => {}
    }
    sliced::check(facts, rules, SLICES, decision);
}
