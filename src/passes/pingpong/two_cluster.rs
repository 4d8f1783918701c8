//! Two memory and two dot clusters, for a medium tile at eight warps.

use super::cursor::Cursor;
use super::facts::LoopFacts;
use super::gemm::Feeders;
use super::sliced::{self, FENCED_END, SlicedGemm};
use super::{Cut, ScheduleSpec};
use crate::analysis::lds::{Overlap, Slots};
use crate::passes::Decision;
use crate::passes::plan::SyncOp;
use crate::passes::rules::Rules;

const SLICES: usize = 2;

pub const SPEC: ScheduleSpec = ScheduleSpec { check, cut: Cut::Slices(SLICES), arrange, offsets_groups: true, race };

fn check(facts: &LoopFacts, rules: Rules, decision: &mut Decision) {
    facts.tile().check_for_two_clusters(decision);
    facts.check_warps(8, decision);
    facts.check_stages(2, decision);
    sliced::check(facts, rules, SLICES, decision);
}

fn arrange(cursor: &mut Cursor, facts: &LoopFacts, rules: Rules) -> Option<()> {
    let gemm = SlicedGemm::find(cursor, facts)?;
    // After the second global load, both addresses are ready.
    cursor.keep_through(gemm.global_loads[1]);
    gemm.read(cursor, 0);
    cursor.add(&[SyncOp::PIN]);
    cursor.append(gemm.global_loads[0]);
    cursor.add(&[SyncOp::PIN]);
    gemm.read(cursor, 1);
    cursor.add(&[SyncOp::PIN]);
    cursor.append(gemm.global_loads[1]);
    if rules.fences_two_clusters {
        cursor.add(&FENCED_END);
    } else {
        cursor.add(&[SyncOp::BareBarrier, SyncOp::PIN]);
    }

    gemm.dot_at_high_priority(cursor, 0);
    cursor.add(&FENCED_END);

    gemm.refill(cursor);
    cursor.add(&FENCED_END);

    gemm.dot_at_high_priority(cursor, 1);
    // The last barrier goes to the very end of the body, after a persistent GEMM's epilogue.
    cursor.keep_rest();
    cursor.add(&FENCED_END);
    Some(())
}

fn race(facts: &LoopFacts, rules: Rules) -> Option<&'static str> {
    if rules.fences_two_clusters {
        return None;
    }
    let module = facts.module;
    let feeders = Feeders::of(facts);
    let slots = Slots::of(module, &facts.for_loop);
    for (&load, &store) in feeders.lds_loads.iter().zip(&feeders.lds_stores) {
        if slots.overlap(module[load].buffer(), module[store].buffer(), 0) != Overlap::Never {
            return Some(
                "the first barrier has no fence, so one warp group refills LDS while the other's reads may be in flight",
            );
        }
    }
    None
}
