//! Lays a GEMM loop out afresh around so many slices, whatever schedule it has now.

use itertools::Itertools;

use super::facts::LoopFacts;
use super::{Built, build, offset, slice, sliced};
use crate::analysis::clusters::Activity;
use crate::ir::{Module, OpId};
use crate::passes::rules::Rules;
use crate::passes::{ConditionKind, Decision, Options};

pub const SLICE_COUNTS: [usize; 4] = [1, 2, 4, 8];

/// No heuristic is asked. The error says why it cannot be done.
pub fn reslice(module: &Module, op: OpId, options: &Options, slices: usize) -> Result<Module, String> {
    if !SLICE_COUNTS.contains(&slices) {
        return Err(format!("a dot can be cut into {} slices", SLICE_COUNTS.iter().join(", ")));
    }
    let plain = unscheduled(module, op);
    let facts = LoopFacts::collect(&plain, op, options).ok_or("the loop has no dot")?;
    let mut decision = Decision::about(op);
    let offsets_groups = offset::has_two_groups(&plain);
    sliced::check(&facts, Rules::of(options.rules), slices, &mut decision);
    if offsets_groups {
        offset::check(&facts, &mut decision);
    }
    decision.conditions.retain(|condition| condition.kind == ConditionKind::Correctness);
    let mut built = None;
    if decision.all_held() {
        let items = sliced::just_in_time(slices);
        built = build(&facts, slices, |cursor| sliced::arrange(cursor, &facts, &items), &mut decision);
    }
    let Some(Built { mut arranged, .. }) = built else {
        return Err(decision.failed().map(|failed| &failed.text).join("; "));
    };
    if offsets_groups {
        offset::offset_groups(&mut arranged, op);
    }
    Ok(arranged)
}

/// The loop without its barriers, priorities, slices and offset. Its other ops keep their order.
fn unscheduled(module: &Module, op: OpId) -> Module {
    let mut plain = module.clone();
    if let Some(for_loop) = module.for_loop(op) {
        for &inner in module[for_loop.body].ops() {
            if Activity::of(module, inner).is_scaffolding() {
                plain.erase(inner);
            }
        }
        offset::remove_offset(&mut plain, op);
        slice::join(&mut plain, &for_loop);
    }
    plain
}
