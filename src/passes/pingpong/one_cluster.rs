//! One memory and one dot cluster, for small tiles at four warps.
//!
//! The two warps of a SIMD belong to different workgroups, so no barrier can pair them. Priorities alone
//! let each finish a cluster before the other cuts in.

use super::cursor::Cursor;
use super::facts::LoopFacts;
use super::gemm::{self, Feeders};
use super::{Cut, ScheduleSpec};
use crate::passes::Decision;
use crate::passes::plan::SyncOp;
use crate::passes::rules::Rules;

/// Arithmetic may cross it, and memory instructions may not.
const PIN_MEMORY: SyncOp = SyncOp::Pin { mask: 1 };

pub const SPEC: ScheduleSpec =
    ScheduleSpec { check, cut: Cut::Nothing, arrange, offsets_groups: false, race: |_, _| None };

fn check(facts: &LoopFacts, rules: Rules, decision: &mut Decision) {
    facts.tile().check_for_one_cluster(decision);
    facts.check_warps(4, decision);
    facts.check_stages_at_least(2, decision);
    gemm::check(facts, rules, decision);
}

fn arrange(cursor: &mut Cursor, facts: &LoopFacts, _: Rules) -> Option<()> {
    let feeders = Feeders::of(facts);
    let dot = facts.dots[0];
    let [first_global, second_global] = feeders.global_loads.try_into().ok()?;
    let [first_lds, second_lds] = feeders.lds_loads.try_into().ok()?;

    // LDS and global loads take turns, so that neither queue fills.
    cursor.keep_through(first_lds);
    cursor.add(&[SyncOp::HIGH]);
    cursor.append_if_free(first_global);
    cursor.add(&[SyncOp::PIN]);
    cursor.append_if_free(second_lds);
    cursor.add(&[SyncOp::LOW]);
    cursor.append_if_free(second_global);

    cursor.keep_before(dot);
    cursor.add(&[PIN_MEMORY, SyncOp::HIGH]);
    cursor.append(dot);
    cursor.add(&[SyncOp::LOW]);
    Some(())
}
