//! A cluster of copies and a cluster of all else, for a large scaled dot.
//!
//! The second step is the lowering's: it cuts the marked dot's matrix instructions in two with another
//! barrier, so that the LDS reads share a cluster with the first half only.

use super::cursor::Cursor;
use super::facts::{LoopFacts, check_need};
use super::tile::{TWO_STEP_SIDE, Tile};
use super::{Cut, ScheduleSpec};
use crate::passes::plan::SyncOp;
use crate::passes::rules::Rules;
use crate::passes::{Criterion, Decision};

pub const SPEC: ScheduleSpec =
    ScheduleSpec { check, cut: Cut::TwoStep, arrange, offsets_groups: true, race: |_, _| None };

fn check(facts: &LoopFacts, _: Rules, decision: &mut Decision) {
    facts.check_warps(8, decision);
    facts.check_stages(2, decision);
    let Tile { m, n, element_bits, .. } = facts.tile();
    let fits = m == TWO_STEP_SIDE && n == TWO_STEP_SIDE;
    let need = format!("{TWO_STEP_SIDE}×{TWO_STEP_SIDE}");
    check_need(decision, Criterion::TileSides { m, n }, fits, format!("a {m}×{n} tile"), need);
    let found = format!("A is held in {element_bits}-bit elements");
    check_need(decision, Criterion::ElementBits { found: element_bits }, element_bits == 8, found, "8 bits");
    facts.check_dots(1, true, decision);
    facts.check_copies(decision);
    facts.check_unnested(&[&facts.dots, &facts.commits, &facts.waits, &facts.global_loads], decision);
}

fn arrange(cursor: &mut Cursor, facts: &LoopFacts, _: Rules) -> Option<()> {
    cursor.keep_through(*facts.waits.first()?);
    for &op in facts.commits.iter().chain(&facts.global_loads) {
        cursor.append_if_free(op);
    }
    cursor.add(&[SyncOp::PIN, SyncOp::BareBarrier, SyncOp::PIN]);
    Some(())
}
