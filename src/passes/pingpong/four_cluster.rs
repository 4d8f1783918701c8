//! Four memory and four dot clusters, for a tile so large that its whole operands would not fit in registers.

use super::cursor::Cursor;
use super::survey::{Survey, power};
use super::{Recipe, sliced, two_cluster};
use crate::layout::Mfma;
use crate::passes::Decision;
use crate::passes::rules::Rules;

pub const LEAST_BITS: usize = 1 << 26;
const SLICES: usize = 4;

pub const RECIPE: Recipe =
    Recipe { title: "four clusters", check, slices: SLICES, arrange, offsets_groups: true, race: |_, _| None };

fn check(survey: &Survey, rules: Rules, decision: &mut Decision) {
    two_cluster::check_tile(
        survey,
        survey.tile().bits() >= LEAST_BITS,
        &format!("at least {}", power(LEAST_BITS)),
        decision,
    );
    survey.check_warps(8, decision);
    survey.check_stages(survey.stages == 2, "2", decision);
    match survey.mfma() {
        Some((Mfma { m: 16, n: 16, .. }, 8)) => {
            decision.prefer(false, "a 16×16 MFMA with kWidth 8, as kpack 2 gives, is known to spill registers")
        }
        Some((_, k_width)) => decision.prefer(true, format!("kWidth {k_width}: no known spill")),
        None => false,
    };
    sliced::check(survey, rules, SLICES, decision);
}

fn arrange(cursor: &mut Cursor, survey: &Survey, _: Rules) -> Option<()> {
    sliced::arrange(cursor, survey, &sliced::just_in_time(SLICES))
}
