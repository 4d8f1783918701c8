//! Where an op of a Gluon kernel stands in its author's Python.

use super::{Activity, stage_end};
use crate::ir::{Module, OpId, Position};

/// On AMD GPUs, only Gluon's pipeline gives a module this attribute.
pub const TOTAL_WARPS: &str = "ttg.total-num-warps";

/// Whether the kernel's author wrote its buffers, waits and stages, and so knows them by their Python names.
pub fn is_gluon(module: &Module) -> bool {
    module.attrs.has(TOTAL_WARPS) && module.arch().is_some_and(|arch| arch.is_amd())
}

/// The Python variable that a Gluon kernel keeps a `local_alloc` in.
pub fn buffer_variable(module: &Module, allocation: OpId) -> Option<&str> {
    if is_gluon(module) { module[allocation].location.name() } else { None }
}

/// The op's statement in the function that has the `with` block of its stage, or else in the kernel itself.
///
/// That function may be a helper, and the statement may call another. Its depth is the number of calls that the op
/// shares with the work of a neighbouring stage.
pub fn source_position(module: &Module, op: OpId) -> Option<&Position> {
    let own = module[op].location.calls();
    let mut depth = 0;
    if own.len() > 1 {
        for other in work_in_neighbouring_stages(module, op) {
            let theirs = module[other].location.calls();
            depth = depth.max(own.iter().zip(&theirs).take_while(|(one, other)| one == other).count());
        }
    }
    own.get(depth).or(own.first()).copied()
}

/// That statement, for a change to the source: such as "gemm.py:31", or the line of the IR where that has no locations.
pub fn source_place(module: &Module, op: OpId) -> Option<String> {
    place_in_words(module, op, source_position(module, op))
}

pub(super) fn place_in_words(module: &Module, op: OpId, position: Option<&Position>) -> Option<String> {
    match position {
        Some(position) => Some(position.to_string()),
        None => Some(format!("line {}", module.source.line_and_column(module[op].span?.start).0)),
    }
}

/// The nearest dot or access of another stage, on each side.
fn work_in_neighbouring_stages(module: &Module, op: OpId) -> Vec<OpId> {
    let Some(own) = stage_end(module, op) else {
        return Vec::new();
    };
    let ops = module.parent(own).map_or(Vec::new(), |parent| module.walk_inside(parent));
    let (before, after) = ops.split_at(ops.iter().position(|&other| other == op).unwrap_or(0));
    let is_wanted = |&&other: &&OpId| {
        Activity::of(module, other).is_work() && stage_end(module, other).is_some_and(|stage| stage != own)
    };
    before.iter().rfind(is_wanted).into_iter().chain(after.iter().find(is_wanted)).copied().collect()
}
