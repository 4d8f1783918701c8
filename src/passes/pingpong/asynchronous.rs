//! One memory and one dot cluster around direct-to-LDS copies, at three stages.
//!
//! The third buffer does what slicing does elsewhere: it lets a copy run while both groups still read.

use itertools::Itertools;

use super::Recipe;
use super::cursor::{Cursor, PIN};
use super::survey::{Survey, prefer};
use crate::ir::{OpId, OpKind, Place, Type};
use crate::passes::Decision;
use crate::passes::rules::Rules;

/// The tile's M and N must both be greater.
const SMALL_SIDE: usize = 64;
const ONE_MFMA: OpKind = OpKind::SchedGroupBarrier { mask: 8, size: 1, group: 0 };
const THREE_SCALAR: OpKind = OpKind::SchedGroupBarrier { mask: 4, size: 3, group: 0 };

pub const RECIPE: Recipe =
    Recipe { title: "async copies", check, slices: 1, arrange, offsets_groups: true, race: |_, _| None };

fn check(survey: &Survey, rules: Rules, decision: &mut Decision) {
    survey.check_warps(8, decision);
    match rules.async_needs_three_stages {
        true => survey.check_stages(survey.stages == 3, "3", decision),
        false => survey.check_stages(survey.stages >= 3, "3 or more", decision),
    }
    let [m, n, _, bits] = survey.tile().0;
    prefer(decision, m.min(n) > SMALL_SIDE, format!("a {m}×{n} tile"), format!("both sides above {SMALL_SIDE}"));
    prefer(decision, matches!(bits, 8 | 16), format!("{bits}-bit operands"), "8 or 16 bits");
    survey.check_dots(1, false, decision);
    survey.check_mfma(decision);
    survey.check_copies(decision);
    survey.check_unnested(&[&survey.dots, &survey.copies, &survey.commits, &survey.waits, &survey.lds_loads], decision);
}

fn arrange(cursor: &mut Cursor, survey: &Survey, _: Rules) -> Option<()> {
    let (copies, commits) = (survey.copies.get(..2)?, survey.commits.get(..2)?);
    cursor.last = copies[1];
    let wait = merge_waits(cursor, &survey.waits)?;
    survey.lds_loads.get(..2)?.iter().for_each(|&load| cursor.append_if_free(load));
    cursor.add([PIN]);
    cursor.append(copies[0]);
    cursor.append(commits[0]);
    // The last point at which the follower's copies can finish before the leader reads them.
    cursor.add([PIN]);
    cursor.append(wait);
    cursor.add([PIN, ONE_MFMA, THREE_SCALAR, ONE_MFMA, THREE_SCALAR, ONE_MFMA]);
    cursor.append(copies[1]);
    cursor.append(commits[1]);
    cursor.append(survey.dots[0]);
    cursor.add([PIN, OpKind::SBarrier, PIN]);
    Some(())
}

/// One wait for all the tokens, since each wait brings a barrier with it.
fn merge_waits(cursor: &mut Cursor, waits: &[OpId]) -> Option<OpId> {
    let &[first, _, ..] = waits else {
        return waits.first().copied();
    };
    let module = &mut *cursor.module;
    let tokens = waits.iter().flat_map(|&wait| module[wait].operands.clone()).collect_vec();
    let merged =
        module.builder(Place::After(cursor.last), first).op(OpKind::AsyncWait { pending: 0 }, &tokens, [Type::Token]);
    waits.iter().for_each(|&wait| module.replace_op(wait, &[module[merged].result()]));
    Some(merged)
}
