//! One memory and one dot cluster, for small tiles at four warps.
//!
//! The two warps of a SIMD belong to different workgroups, so no barrier can pair them. Priorities alone
//! let each finish a cluster before the other cuts in.

use super::ScheduleSpec;
use super::cursor::{Cursor, HIGH, LOW, PIN};
use super::facts::LoopFacts;
use super::gemm::{self, Feeders};
use crate::ir::OpKind;
use crate::passes::Decision;
use crate::passes::rules::Rules;

/// Arithmetic may cross it, and memory instructions may not.
const PIN_MEMORY: OpKind = OpKind::SchedBarrier { mask: 1 };

pub const SPEC: ScheduleSpec = ScheduleSpec { check, slices: 1, arrange, offsets_groups: false, race: |_, _| None };

fn check(facts: &LoopFacts, rules: Rules, decision: &mut Decision) {
    facts.tile().check_for_one_cluster(decision);
    facts.check_warps(4, decision);
    facts.check_stages_at_least(2, decision);
    gemm::check(facts, rules, decision);
}

fn arrange(cursor: &mut Cursor, facts: &LoopFacts, _: Rules) -> Option<()> {
    let feeders = Feeders::of(facts);
    let dot = facts.dots[0];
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
