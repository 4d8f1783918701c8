//! A cluster of copies and a cluster of all else, for a large scaled dot.
//!
//! The second step is the lowering's: it cuts the marked dot's matrix instructions in two with another
//! barrier, so that the LDS reads share a cluster with the first half only.

use super::Recipe;
use super::cursor::{Cursor, PIN};
use super::survey::{Survey, prefer};
use crate::analysis::clusters::TWO_STEP;
use crate::ir::{Attr, OpKind};
use crate::passes::Decision;
use crate::passes::rules::Rules;

const SIDE: usize = 256;

pub const RECIPE: Recipe =
    Recipe { title: "two steps", check, slices: 1, arrange, offsets_groups: true, race: |_, _| None };

fn check(survey: &Survey, _: Rules, decision: &mut Decision) {
    survey.check_warps(8, decision);
    survey.check_stages(survey.stages == 2, "2", decision);
    let [m, n, _, bits] = survey.tile().0;
    prefer(decision, [m, n] == [SIDE; 2], format!("a {m}×{n} tile"), format!("{SIDE}×{SIDE}"));
    prefer(decision, bits == 8, format!("A is held in {bits}-bit elements"), "8 bits");
    survey.check_dots(1, true, decision);
    survey.check_copies(decision);
    survey.check_unnested(&[&survey.dots, &survey.commits, &survey.waits, &survey.global_loads], decision);
}

fn arrange(cursor: &mut Cursor, survey: &Survey, _: Rules) -> Option<()> {
    cursor.last = *survey.waits.first()?;
    survey.commits.iter().chain(&survey.global_loads).for_each(|&op| cursor.append_if_free(op));
    cursor.add([PIN, OpKind::SBarrier, PIN]);
    cursor.module[survey.dots[0]].attrs.set(TWO_STEP, Attr::Unit);
    Some(())
}
