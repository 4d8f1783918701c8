//! One memory and one dot cluster, for small tiles at four warps.
//!
//! The two warps of a SIMD belong to different workgroups, so no barrier can pair them. Priorities alone
//! let each finish a cluster before the other cuts in.

use super::Recipe;
use super::cursor::{Cursor, HIGH, LOW, PIN};
use super::gemm::{self, Feeders};
use super::survey::{Survey, power};
use crate::ir::OpKind;
use crate::passes::Decision;
use crate::passes::rules::Rules;

const LEAST_BITS: usize = 1 << 18;
const MOST_BITS: usize = 1 << 24;
/// Arithmetic may cross it, and memory instructions may not.
const PIN_MEMORY: OpKind = OpKind::SchedBarrier { mask: 1 };

pub const RECIPE: Recipe =
    Recipe { title: "one cluster", check, slices: 1, arrange, offsets_groups: false, race: |_, _| None };

fn check(survey: &Survey, rules: Rules, decision: &mut Decision) {
    let (tile, range) = (survey.tile(), format!("{} to {}", power(LEAST_BITS), power(MOST_BITS)));
    match (LEAST_BITS..=MOST_BITS).contains(&tile.bits()) {
        true => decision.prefer(true, format!("{tile}, within {range}")),
        false => decision.prefer(false, format!("{tile}, and 4 warps need {range}")),
    };
    survey.check_warps(4, decision);
    survey.check_stages(survey.stages >= 2, "2 or more", decision);
    gemm::check(survey, rules, decision);
}

fn arrange(cursor: &mut Cursor, survey: &Survey, _: Rules) -> Option<()> {
    let (feeders, dot) = (Feeders::of(survey), survey.dots[0]);
    let ([first_global, second_global], [first_lds, second_lds]) = (&feeders.global_loads[..], &feeders.lds_loads[..])
    else {
        return None;
    };
    cursor.add_before(dot, [PIN_MEMORY]);
    let before_dot = cursor.last;

    // LDS and global loads take turns, so that neither queue fills.
    cursor.last = *first_lds;
    cursor.add([HIGH]);
    cursor.append_if_free(*first_global);
    cursor.add([PIN]);
    cursor.append_if_free(*second_lds);
    cursor.add([LOW]);
    cursor.append_if_free(*second_global);

    cursor.last = before_dot;
    cursor.add([HIGH]);
    cursor.append(dot);
    cursor.add([LOW]);
    Some(())
}
