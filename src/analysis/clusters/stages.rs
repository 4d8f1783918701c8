//! Gluon's stages, in each of the three forms that they take.
//!
//! The front end puts a marker at the end of each stage. The first warp-pipeline pass makes each stage a region. The
//! second inlines the regions between barriers. Triton loses the labels there, and we keep each on the op that ends
//! its stage.

use super::Boundary;
use super::parts::Part;
use crate::ir::{Module, OpId, OpKind};

/// On a marker: the label of the stage that it ends.
pub const MARKER: &str = "triton.warp_pipeline.border";
/// On a region: its label.
pub const STAGE: &str = "triton.warp_pipeline.stage";
/// On a marker or a region.
pub const PRIORITY: &str = "triton.warp_pipeline.priority";
/// On the op that ends an inlined stage: its label.
pub const STAGE_END: &str = "wavepong.stage";

/// The op that stands for the stage that an op is in: the stage's marker, its region, or the op that ends it.
pub fn stage_end(module: &Module, op: OpId) -> Option<OpId> {
    for inner in module.ancestors(op) {
        // No stage holds a loop.
        if module[inner].kind.is_loop() || !module.is_live(inner) {
            return None;
        }
        if module[inner].attrs.has(STAGE) {
            return Some(inner);
        }
        for &later in &module[module.block_of(inner)].ops()[module.position(inner)..] {
            if module[later].kind.is_loop() || module[later].attrs.has(STAGE) {
                break;
            }
            if label(module, later).is_some() {
                return Some(later);
            }
            if module[later].kind == OpKind::CondBarrier {
                break;
            }
        }
    }
    None
}

/// Whether a loop has stages, in any of their forms.
pub(super) fn has_any(module: &Module, for_op: OpId) -> bool {
    module.walk_inside(for_op).into_iter().any(|op| label(module, op).is_some())
}

/// The label of the stage that an op stands in.
pub fn stage_of(module: &Module, op: OpId) -> Option<&str> {
    label(module, stage_end(module, op)?)
}

/// The same, but where several stages of a pipeline have one label, they are `mem#1`, `mem#2` and so on.
pub fn stage_name(module: &Module, op: OpId) -> Option<String> {
    let end = stage_end(module, op)?;
    let own = label(module, end)?;
    let mut alike = module[module.block_of(end)].ops().to_vec();
    alike.retain(|&other| label(module, other) == Some(own));
    if alike.len() == 1 {
        return Some(own.to_owned());
    }
    Some(format!("{own}#{}", alike.iter().position(|&other| other == end)? + 1))
}

/// The label of the stage that an op stands for.
fn label(module: &Module, op: OpId) -> Option<&str> {
    let attrs = &module[op].attrs;
    match attrs.str(MARKER) {
        Some(label) if is_marker_heeded(module, op) => Some(label),
        _ => attrs.str(STAGE).or(attrs.str(STAGE_END)),
    }
}

/// Triton looks for markers only directly in an `scf.for` and directly in the function.
pub fn is_marker_heeded(module: &Module, marker: OpId) -> bool {
    module.parent(marker).is_some_and(|parent| matches!(module[parent].kind, OpKind::For | OpKind::Func { .. }))
}

/// The priority that a marker or a region gives its stage.
pub fn stage_priority(module: &Module, op: OpId) -> Option<usize> {
    module[op].attrs.int(PRIORITY)?.try_into().ok()
}

/// One part for each stage of a body whose stages are still markers or regions. `None` for any other body.
pub(super) fn cut(module: &Module, body: &[OpId]) -> Option<Vec<Part>> {
    let mut parts = Vec::new();
    let mut gathered = Vec::new();
    for &op in body {
        gathered.push(op);
        if module[op].attrs.has(STAGE) {
            let (_, inside) = module[module[op].entry(0)?].ops().split_last()?;
            gathered.extend(inside);
        }
        if module[op].attrs.has(STAGE) || module[op].attrs.has(MARKER) {
            parts.push(Part { ops: std::mem::take(&mut gathered), end: Boundary::Open });
        }
    }
    parts.last_mut()?.ops.append(&mut gathered);
    Some(parts)
}
