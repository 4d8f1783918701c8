//! How far through the pipeline a module has come, judged from what it holds.

use crate::analysis::clusters::{MARKER, is_gluon, is_marker_heeded};
use crate::ir::{Module, Op, OpKind, Result, Type};
use crate::layout::Encoding;
use crate::passes::{Language, Pass, infer_layouts, warp_pipeline};

/// Both front ends write a `.source`, but only Gluon's has a count of warps.
pub fn language(module: &Module, extension: &str) -> Language {
    let is_from_front_end = extension == "glir" || extension == "source" && module.num_warps().is_some();
    if is_from_front_end || is_gluon(module) || warp_pipeline::has_stages(module) || infer_layouts::is_needed(module) {
        Language::Gluon
    } else {
        Language::Triton
    }
}

/// The last pass that a Gluon kernel has been through. Its cached `.ttgir` still has the stages.
pub fn last_gluon_pass(module: &Module, is_cached: bool) -> Pass {
    let ops = module.walk();
    if infer_layouts::is_needed(module) {
        Pass::BY_HAND
    } else if module.attrs.has("ttg.shared") {
        Pass::AllocateLds
    } else if ops.iter().any(|&op| warp_pipeline::is_stage(module, op)) {
        Pass::WarpPipeline
    } else if ops.iter().any(|&op| module[op].attrs.has(MARKER) && is_marker_heeded(module, op)) {
        Pass::BY_HAND
    } else if ops.iter().any(|&op| module[op].kind == OpKind::CondBarrier) {
        Pass::CACHED
    } else if is_cached {
        Pass::WarpPipeline
    } else {
        Pass::BY_HAND
    }
}

/// The last pass that has left its mark. `is_cached` says that the file is a `.ttgir`, which is final.
pub fn last_pass(module: &Module, is_cached: bool) -> Pass {
    let ops = module.walk();
    let has_layouts = || ops.iter().any(|&op| module.defined_types(op).any(|ty| ty.encoding().is_some()));
    if module.num_warps().is_none() && !has_layouts() {
        Pass::Input
    } else if module.attrs.has("ttg.shared") {
        Pass::AllocateLds
    } else if is_cached {
        Pass::CACHED
    } else {
        ops.iter().map(|&op| maker(module, &module[op])).max().unwrap_or(Pass::AssignLayouts)
    }
}

/// The passes after the first count on a layout for every tensor, which a module that was edited may lack.
pub fn check_layouts(module: &Module) -> Result<()> {
    let is_bare = |ty: &&Type| ty.is_tensor() && ty.encoding().is_none() && ty.inferred().is_none();
    module.walk().into_iter().try_for_each(|op| match module.defined_types(op).find(is_bare) {
        Some(ty) => {
            Err(module.error(op, format!("{ty} has no layout, which every tensor needs once layouts are assigned")))
        }
        None => Ok(()),
    })
}

/// The pass that makes such an op.
fn maker(module: &Module, op: &Op) -> Pass {
    use OpKind::*;
    let has_matrix_layout = || matches!(module.ty(op.result()).encoding(), Some(Encoding::Mfma(_) | Encoding::Wmma(_)));
    match op.kind {
        BufferLoad { .. } | BufferStore { .. } | BufferLoadToLocal { .. } => Pass::BufferOps,
        SetPrio { .. } | CondBarrier => Pass::Pingpong,
        InThreadTranspose => Pass::Transpose,
        MemDescIndex | AsyncCopy { .. } | TmaLoad { .. } => Pass::Pipeline,
        _ if op.attrs.has("loop.stage") => Pass::ScheduleLoops,
        _ if op.kind.is_dot() && has_matrix_layout() => Pass::SelectMatrix,
        _ => Pass::AssignLayouts,
    }
}
