//! From one of Triton's schedules to its plan for one loop.

use itertools::Itertools;

use super::cursor::Cursor;
use super::facts::LoopFacts;
use super::{Arrange, Cut, offset, sliced};
use crate::analysis::clusters::{TWO_STEP, offset_of};
use crate::ir::{Attr, Module, OpId};
use crate::passes::plan::{self, LoopPlan, Slices, slice};
use crate::passes::rules::Rules;
use crate::passes::{ConditionKind, Decision, Options};

pub const SLICE_COUNTS: [usize; 4] = [1, 2, 4, 8];

/// The module with the loop's ops cut or merged as a schedule needs them, and still in their old order.
pub(super) fn cut(facts: &LoopFacts, cut: Cut) -> Module {
    let mut module = facts.module.clone();
    match cut {
        Cut::Nothing | Cut::Slices(1) => {}
        Cut::Slices(slices) => slice::cut(&mut module, facts.dots[0], Slices::along_k(slices)),
        Cut::OneWait => plan::merge_waits(&mut module, &facts.for_loop),
        Cut::TwoStep => module[facts.dots[0]].attrs.set(TWO_STEP, Attr::Unit),
    }
    module
}

/// `None` if the loop lacks an op that the schedule places.
pub(super) fn plan(facts: &LoopFacts, cut: &Module, arrange: Arrange, rules: Rules, offsets: bool) -> Option<LoopPlan> {
    let loop_op = facts.for_loop.op;
    let for_loop = cut.for_loop(loop_op)?;
    let mut cursor = Cursor::new(cut, &for_loop);
    arrange(&mut cursor, facts, rules)?;
    let is_offset = offsets || offset_of(cut, loop_op).is_some();
    LoopPlan::from_entries(facts.module, cut, &for_loop, &cursor.finish(), is_offset)
}

/// A plan that lays a GEMM loop out afresh around so many slices. No heuristic is asked.
///
/// `input` is the module before the pingpong pass. The error says why there is no such plan.
pub fn plan_with_slices(input: &Module, loop_op: OpId, options: &Options, slices: usize) -> Result<LoopPlan, String> {
    if !SLICE_COUNTS.contains(&slices) {
        return Err(format!("a dot can be cut into {} slices", SLICE_COUNTS.iter().join(", ")));
    }
    let plain = plan::unscheduled(input, loop_op);
    let facts = LoopFacts::collect(&plain, loop_op, options).ok_or("the loop has no dot")?;
    let rules = Rules::of(options.rules);
    let offsets = plan::offset::has_two_groups(&plain);
    let mut decision = Decision::about(loop_op);
    sliced::check(&facts, rules, slices, &mut decision);
    if offsets {
        offset::check(&facts, &mut decision);
    }
    decision.conditions.retain(|condition| condition.kind == ConditionKind::Correctness);
    if !decision.all_held() {
        return Err(decision.failed().map(|failed| &failed.text).join("; "));
    }
    let cut = cut(&facts, Cut::Slices(slices));
    plan(&facts, &cut, sliced::just_in_time, rules, offsets).ok_or("the loop lacks an op to place".into())
}
