//! The options that Triton ran with, as far as a log's headers and modules show them.

use super::{ASSIGNS_LAYOUTS, Log};
use crate::input::{Kernel, Settings, spelling};
use crate::ir::{Module, OpId, OpKind, Version};
use crate::layout::Encoding;
use crate::passes::Pingpong;
use crate::target::Scalar;

const PINGPONG: &str = "tritonamdgpu-block-pingpong";

pub fn of(log: &Log) -> Settings {
    let before_pingpong = log.find(PINGPONG).unwrap_or(log.last_ttgir());
    let mut seen = log.module(before_pingpong).map(|module| seen_in(&module)).unwrap_or_default();
    let pipeliner = log.find("tritonamdgpu-stream-pipeline").or(log.find("tritonamdgpu-pipeline"));
    let ends_before_pipelining = log.first_lowering().is_none() && pipeliner.is_none_or(|dump| dump >= before_pingpong);
    if ends_before_pipelining && log.find(PINGPONG).is_none() {
        // A module without ring buffers would read as one of a single stage.
        seen.num_stages = None;
    }
    let number = |name: &str| log.dumps.iter().find_map(|dump| dump.option(name)?.parse().ok());
    seen.num_stages = number("num-stages").or(number("num_stages")).or(seen.num_stages);
    seen.matrix_instr_nonkdim = number("matrix-instruction-size").or(seen.matrix_instr_nonkdim);
    seen.kpack = number("kPack").or(seen.kpack);
    if let Ok(last) = log.module(log.last_ttgir()) {
        seen.rules = Some(spelling(&last, newest_version(log)));
    }
    seen.async_copy = switch(log, "tritonamdgpu-coalesce-async-copy", "tritongpu-reduce-data-duplication");
    seen.in_thread_transpose = switch(log, "tritonamdgpu-in-thread-transpose", "tritonamdgpu-fold-true-cmpi");
    let pingpong = switch(log, PINGPONG, "tritonamdgpu-fold-true-cmpi");
    seen.pingpong = pingpong.map(|on| if on { Pingpong::Auto } else { Pingpong::Off });
    seen
}

/// Whether an optional pass ran. `None` if the log does not cover its place, which lies before `later_pass`.
fn switch(log: &Log, pass: &str, later_pass: &str) -> Option<bool> {
    if log.find(pass).is_some() {
        return Some(true);
    }
    let starts_before = log.find(ASSIGNS_LAYOUTS).is_some();
    let ends_after = log.find(later_pass).is_some() || log.first_lowering().is_some();
    if starts_before && ends_after { Some(false) } else { None }
}

/// The newest Triton that runs these passes. Many kernels are spelled alike by several.
fn newest_version(log: &Log) -> Version {
    let ran = |pass| log.find(pass).is_some();
    if ran("tritonamdgpu-stream-pipeline") {
        Version::V3_5
    } else if ran("tritonamdgpu-reorder-instructions") {
        Version::V3_6
    } else if log.dumps.iter().all(|dump| dump.options.is_none()) {
        Version::V3_7
    } else if ran("convert-triton-amdgpu-to-llvm") && !ran("triton-amdgpu-membar") {
        Version::V3_8
    } else {
        Version::NEWEST
    }
}

/// The options that a pipelined module shows by its layouts and buffers.
fn seen_in(module: &Module) -> Settings {
    let mut seen = Kernel::settings_in(module).unwrap_or_default();
    let ops = module.walk();
    let dots: Vec<_> = ops.iter().copied().filter(|&op| module[op].kind.is_dot()).collect();
    if let Some(&dot) = dots.first()
        && let a = module.ty(module[dot].lhs())
        && let Some(Encoding::DotOperand { parent, k_width, .. }) = a.encoding()
        && let Encoding::Mfma(mfma) = &**parent
    {
        seen.matrix_instr_nonkdim = Some(mfma.m).filter(|&m| m == mfma.n);
        let bits = k_width * a.scalar().map_or(0, Scalar::bits);
        seen.kpack = (mfma.version < 4 && bits == 128).then_some(2);
    }
    let rings = ops.iter().filter(|&&op| module[op].kind == OpKind::MemDescIndex);
    let slots = rings.map(|&op| module.ty(module[op].buffer()).shape()[0]).max().unwrap_or(0);
    let is_async = ops.iter().any(|&op| module[op].kind.is_copy());
    let in_loop = |&&dot: &&OpId| module.ancestors(dot).any(|op| module[op].kind == OpKind::For);
    let looping = dots.iter().filter(in_loop).count();
    // Chained dots at four stages peel six dots: two for each stage but the last.
    let is_chained = looping == 2 && dots.len() - looping > 4;
    seen.num_stages = Some(if is_chained { 4 } else { slots + usize::from(!is_async) });
    seen
}
