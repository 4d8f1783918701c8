//! Why a race of a Gluon kernel comes about, in terms of its stages.

use super::{Access, Finding};
use crate::analysis::clusters::{Activity, GROUP_THREADS, is_gluon, offset_of};
use crate::evaluate::loops::loop_around;
use crate::ir::{Module, OpId, OpKind};
use crate::sim::hazard::Gap;

/// The reason for a race between two accesses to LDS, if the offset between the warp groups has a part in it.
pub fn reason(module: &Module, first: &Access, second: &Access, gap: Gap) -> Option<String> {
    if !is_gluon(module) || first.place.stage.is_none() && second.place.stage.is_none() {
        return None;
    }
    let ops = [first.place.op?, second.place.op?];
    let warps = [first.warp?, second.warp?];
    let group_warps = GROUP_THREADS / module.warp_size()?;
    let lags = warps.map(|warp| warp >= group_warps);
    if lags[0] == lags[1] || ops.iter().any(|&op| !module.is_live(op)) {
        return None;
    }
    if ops
        .iter()
        .any(|&op| matches!(module[op].kind, OpKind::Reduce { .. } | OpKind::Scan { .. } | OpKind::ConvertLayout))
    {
        return Some(
            "The op counts on all warps being at the same barrier, but in a pipeline the warp groups are one apart. \
             Move it out of the stages, or give it a layout that keeps its values within each warp"
                .to_owned(),
        );
    }
    if !lags[0] {
        return None;
    }
    let behind = format!("Warp {} runs a stage behind", warps[0]);
    match gap {
        Gap::Unfenced(_) if Activity::of(module, ops[0]) == Activity::Copy => {
            Some(format!("{behind}, and has not yet waited for its part of the copy"))
        }
        Gap::NoBarrier(_) if is_across_a_join(module, ops) => {
            Some(format!("{behind}, even here: Triton joins the two pipelines without letting the warp groups meet"))
        }
        Gap::NoBarrier(_) if first.place.stage == second.place.stage && first.iteration == second.iteration => {
            Some(format!(
                "Warp {} runs a barrier behind, so the one that Triton puts between the two does not part them",
                warps[0]
            ))
        }
        Gap::NoBarrier(_) => Some(format!("{behind}, so the two run at the same time, and no fence parts them")),
        Gap::Unfenced(_) | Gap::NoWait => None,
    }
}

fn is_across_a_join(module: &Module, [first, second]: [OpId; 2]) -> bool {
    let Some(first_loop) = loop_around(module, first) else {
        return false;
    };
    loop_around(module, second) != Some(first_loop) && offset_of(module, first_loop).is_some()
}

/// What to add to a race that Triton's machine code has though its IR, `module`, has none.
pub fn lost_in_llvm(module: &Module, finding: &Finding) -> Option<String> {
    let crossed_a_barrier = finding.barrier.is_some() && !finding.is_global_race;
    if !is_gluon(module) || !crossed_a_barrier || !finding.accesses.first()?.place.text.starts_with("ds_") {
        return None;
    }
    let mut text = " The IR has a fence there, so LLVM dropped its wait.".to_owned();
    if module.for_loops().iter().any(|found| begins_with_a_wait(module, found.op)) {
        text += " It does so where a loop begins with `wait_group`: wait before the loop and at the end of its body instead.";
    }
    Some(text)
}

fn begins_with_a_wait(module: &Module, for_loop: OpId) -> bool {
    let mut activities = module.walk_inside(for_loop).into_iter().map(|op| Activity::of(module, op));
    activities.find(|activity| activity.is_work()) == Some(Activity::Wait)
}
