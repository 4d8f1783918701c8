//! Lays a GEMM loop out afresh around so many slices, whatever schedule it has now.

use itertools::Itertools;

use super::cursor::Cursor;
use super::survey::Survey;
use super::{build, offset, slice, sliced};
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
    let survey = Survey::of(&plain, op, options).ok_or("the loop has no dot")?;
    let (mut decision, offsets_groups) = (Decision::about(op), offset::has_two_groups(&plain));
    sliced::check(&survey, Rules::of(options.rules), slices, &mut decision);
    if offsets_groups {
        offset::check(&survey, &mut decision);
    }
    decision.conditions.retain(|condition| condition.kind == ConditionKind::Correctness);
    let arrange = |cursor: &mut Cursor| sliced::arrange(cursor, &survey, &sliced::just_in_time(slices));
    let built = decision.all_held().then(|| build(&survey, slices, arrange, &mut decision)).flatten();
    let (_, mut arranged) = built.ok_or_else(|| decision.failed().map(|failed| &failed.text).join("; "))?;
    if offsets_groups {
        offset::offset_groups(&mut arranged, op);
    }
    Ok(arranged)
}

/// The loop without its barriers, priorities, slices and offset. Its other ops keep their order.
fn unscheduled(module: &Module, op: OpId) -> Module {
    let mut plain = module.clone();
    if let Some(of) = module.for_loop(op) {
        let scaffolding = module[of.body].ops().iter().filter(|&&op| Activity::of(module, op).is_scaffolding());
        scaffolding.for_each(|&op| plain.erase(op));
        offset::remove_offset(&mut plain, op);
        slice::join(&mut plain, &of);
    }
    plain
}
