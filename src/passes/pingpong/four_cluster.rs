//! Four memory and four dot clusters, for a tile so large that its whole operands would not fit in registers.

use super::cursor::Cursor;
use super::survey::Survey;
use super::{Recipe, sliced, two_cluster};
use crate::passes::Decision;
use crate::passes::rules::Rules;

pub const LEAST_BITS: usize = 1 << 26;
const SLICES: usize = 4;

pub const RECIPE: Recipe = Recipe {
    title: "four clusters",
    check,
    slices: SLICES,
    arrange,
    offsets_groups: true,
    race: |_, _| None,
};

fn check(survey: &Survey, rules: Rules, decision: &mut Decision) {
    survey.check_warps(8, decision);
    survey.check_stages(survey.stages == 2, "2", decision);
    let text = format!(
        "{} (four clusters take the second)",
        two_cluster::describe_tile(survey)
    );
    decision.prefer(survey.tile().bits() >= LEAST_BITS, text);
    if let Some((mfma, k_width)) = survey.mfma() {
        let spills = (mfma.m, mfma.n, k_width) == (16, 16, 8);
        let verdict = if spills {
            "is known to spill registers"
        } else {
            "is not the case that spills (16×16 with 8)"
        };
        decision.prefer(
            !spills,
            format!(
                "a {}×{} MFMA with kWidth {k_width} {verdict}",
                mfma.m, mfma.n
            ),
        );
    }
    sliced::check(survey, rules, SLICES, decision);
}

fn arrange(cursor: &mut Cursor, survey: &Survey, _: Rules) -> Option<()> {
    sliced::arrange(cursor, survey, &sliced::just_in_time(SLICES))
}
