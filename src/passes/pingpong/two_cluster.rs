//! Two memory and two dot clusters, for a medium tile at eight warps.

use super::ScheduleSpec;
use super::cursor::Cursor;
use super::facts::LoopFacts;
use super::gemm::Feeders;
use super::sliced::{self, Item};
use crate::analysis::lds::{Overlap, Slots};
use crate::passes::Decision;
use crate::passes::rules::Rules;

const SLICES: usize = 2;

pub const SPEC: ScheduleSpec = ScheduleSpec { check, slices: SLICES, arrange, offsets_groups: true, race };

fn check(facts: &LoopFacts, rules: Rules, decision: &mut Decision) {
    facts.tile().check_for_two_clusters(decision);
    facts.check_warps(8, decision);
    facts.check_stages(2, decision);
    sliced::check(facts, rules, SLICES, decision);
}

fn items(fenced: bool) -> Vec<Item> {
    use Item::*;
    let loads = [LdsLoads(0), Pin, GlobalLoad(0), Pin, LdsLoads(1), Pin, GlobalLoad(1), Barrier { fenced }];
    let stores = [LdsStore(0), LdsStore(1), Item::FENCED];
    [&loads[..], &Item::dot_cluster(0), &stores, &Item::dot_cluster(1)].concat()
}

fn arrange(cursor: &mut Cursor, facts: &LoopFacts, rules: Rules) -> Option<()> {
    sliced::arrange(cursor, facts, &items(rules.fences_two_clusters))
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
