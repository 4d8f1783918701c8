//! One memory and one dot cluster around direct-to-LDS copies, at three stages.
//!
//! The third buffer does what slicing does elsewhere: it lets a copy run while both groups still read.

use super::cursor::Cursor;
use super::facts::{LoopFacts, check_need};
use super::tile::{ASYNC_SMALL_SIDE, Tile};
use super::{Cut, ScheduleSpec};
use crate::ir::OpKind;
use crate::passes::plan::SyncOp;
use crate::passes::rules::Rules;
use crate::passes::{Criterion, Decision};

const ONE_MFMA: SyncOp = SyncOp::Group { mask: 8, size: 1, group: 0 };
const THREE_SCALAR: SyncOp = SyncOp::Group { mask: 4, size: 3, group: 0 };

pub const SPEC: ScheduleSpec =
    ScheduleSpec { check, cut: Cut::OneWait, arrange, offsets_groups: true, race: |_, _| None };

fn check(facts: &LoopFacts, rules: Rules, decision: &mut Decision) {
    facts.check_warps(8, decision);
    if rules.async_needs_three_stages {
        facts.check_stages(3, decision);
    } else {
        facts.check_stages_at_least(3, decision);
    }
    let Tile { m, n, element_bits, .. } = facts.tile();
    let is_large = m.min(n) > ASYNC_SMALL_SIDE;
    let need = format!("both sides above {ASYNC_SMALL_SIDE}");
    check_need(decision, Criterion::TileSides { m, n }, is_large, format!("a {m}×{n} tile"), need);
    let is_narrow = matches!(element_bits, 8 | 16);
    let found = format!("{element_bits}-bit operands");
    check_need(decision, Criterion::ElementBits { found: element_bits }, is_narrow, found, "8 or 16 bits");
    facts.check_dots(1, false, decision);
    facts.check_mfma(decision);
    facts.check_copies(decision);
    facts.check_unnested(&[&facts.dots, &facts.copies, &facts.commits, &facts.waits, &facts.lds_loads], decision);
}

fn arrange(cursor: &mut Cursor, facts: &LoopFacts, _: Rules) -> Option<()> {
    let copies = facts.copies.get(..2)?;
    let commits = facts.commits.get(..2)?;
    let wait = *cursor.body.iter().find(|&&op| matches!(cursor.module[op].kind, OpKind::AsyncWait { .. }))?;
    cursor.keep_through(copies[1]);
    for &load in facts.lds_loads.get(..2)? {
        cursor.append_if_free(load);
    }
    cursor.add(&[SyncOp::PIN]);
    cursor.append(copies[0]);
    cursor.append(commits[0]);
    // The last point at which the follower's copies can finish before the leader reads them.
    cursor.add(&[SyncOp::PIN]);
    cursor.append(wait);
    cursor.add(&[SyncOp::PIN, ONE_MFMA, THREE_SCALAR, ONE_MFMA, THREE_SCALAR, ONE_MFMA]);
    cursor.append(copies[1]);
    cursor.append(commits[1]);
    cursor.append(facts.dots[0]);
    cursor.add(&[SyncOp::PIN, SyncOp::BareBarrier, SyncOp::PIN]);
    Some(())
}
