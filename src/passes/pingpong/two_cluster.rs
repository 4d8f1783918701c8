//! Two memory and two dot clusters, for a medium tile at eight warps.

use super::cursor::Cursor;
use super::gemm::Feeders;
use super::sliced::{self, Item};
use super::survey::{Survey, power};
use super::{Recipe, four_cluster};
use crate::analysis::lds::{Overlap, Slots};
use crate::passes::Decision;
use crate::passes::rules::Rules;

const BITS: usize = 1 << 25;
const SLICES: usize = 2;

pub const RECIPE: Recipe = Recipe { title: "two clusters", check, slices: SLICES, arrange, offsets_groups: true, race };

/// Both schedules for eight warps judge the tile so. `wanted` says what the one in question takes.
pub fn check_tile(survey: &Survey, held: bool, wanted: &str, decision: &mut Decision) {
    let (tile, large) = (survey.tile(), four_cluster::LEAST_BITS);
    let text = match held {
        true => format!("{tile}, {wanted}"),
        false if tile.bits() == BITS || tile.bits() >= large => {
            format!("{tile}; the schedule needs {wanted}")
        }
        false => format!("{tile}, and 8 warps need {}, or {} and more", power(BITS), power(large)),
    };
    decision.prefer(held, text);
}

fn check(survey: &Survey, rules: Rules, decision: &mut Decision) {
    check_tile(survey, survey.tile().bits() == BITS, &format!("exactly {}", power(BITS)), decision);
    survey.check_warps(8, decision);
    survey.check_stages(survey.stages == 2, "2", decision);
    sliced::check(survey, rules, SLICES, decision);
}

fn items(fenced: bool) -> Vec<Item> {
    use Item::*;
    let loads = [LdsLoads(0), Pin, GlobalLoad(0), Pin, LdsLoads(1), Pin, GlobalLoad(1), Barrier { fenced }];
    let stores = [LdsStore(0), LdsStore(1), Item::FENCED];
    [&loads[..], &Item::dot_cluster(0), &stores, &Item::dot_cluster(1)].concat()
}

fn arrange(cursor: &mut Cursor, survey: &Survey, rules: Rules) -> Option<()> {
    sliced::arrange(cursor, survey, &items(rules.fences_two_clusters))
}

fn race(survey: &Survey, rules: Rules) -> Option<&'static str> {
    let (module, feeders, slots) = (survey.module, Feeders::of(survey), Slots::of(survey.module, &survey.of));
    let pairs = feeders.lds_loads.iter().zip(&feeders.lds_stores);
    let mut overlaps =
        pairs.map(|(&load, &store)| slots.overlap(module[load].operands[0], module[store].operands[1], 0));
    (!rules.fences_two_clusters && overlaps.any(|overlap| overlap != Overlap::Never)).then_some(
        "the first barrier has no fence, so one warp group refills LDS while the other's reads may be in flight",
    )
}
