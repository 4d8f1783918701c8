//! Writing a compiled kernel as Triton's cache holds one.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use crate::codegen::Artifact;
use crate::ir::{self, Module, Version};
use crate::passes::{self, Options, Pass, Trace};
use crate::text::file_stem;

/// A module as the final `.ttgir` of a Triton that spells so.
pub fn ttgir_text(module: &Module, spelling: Version) -> ir::Result<String> {
    let mut module = module.clone();
    passes::waits::to_triton(&mut module, spelling)?;
    Ok(ir::print(&module, spelling))
}

/// The names and contents of `NAME.{ttgir,llir,amdgcn,hsaco,json}`.
pub fn entry_files(trace: &Trace, spelling: Version, artifact: &Artifact) -> Result<Vec<(String, Vec<u8>)>> {
    let stem = file_stem(&artifact.name);
    let contents = [
        ("ttgir", ttgir_text(trace.module_after(Pass::CACHED), spelling)?.into_bytes()),
        ("llir", artifact.llvm_ir.clone().into_bytes()),
        ("amdgcn", artifact.assembly().into_bytes()),
        ("hsaco", artifact.hsaco.clone()),
        ("json", format!("{:#}\n", metadata(&trace.options, spelling, artifact)).into_bytes()),
    ];
    Ok(contents.map(|(extension, bytes)| (format!("{stem}.{extension}"), bytes)).into())
}

/// Writes those files into a folder, and returns their paths.
pub fn write_entry(folder: &Path, trace: &Trace, spelling: Version, artifact: &Artifact) -> Result<Vec<PathBuf>> {
    super::write_all(folder, &entry_files(trace, spelling, artifact)?)
}

fn metadata(options: &Options, spelling: Version, artifact: &Artifact) -> serde_json::Value {
    json!({
        "name": artifact.name,
        "target": {"backend": "hip", "arch": options.arch, "warp_size": options.arch.warp_size()},
        "backend_name": "hip",
        "arch": options.arch,
        "warp_size": options.arch.warp_size(),
        "num_warps": options.num_warps,
        "num_ctas": 1,
        "num_stages": options.num_stages,
        "waves_per_eu": options.waves_per_eu,
        "matrix_instr_nonkdim": options.matrix_instr_nonkdim,
        "kpack": options.kpack,
        "shared": artifact.lds_bytes,
        "launch_cooperative_grid": false,
        "profile_scratch_size": 0,
        "profile_scratch_align": 1,
        "triton_version": spelling,
        "wavepong_version": env!("CARGO_PKG_VERSION"),
        "rules": options.rules,
        "async_copy": options.async_copy,
        "in_thread_transpose": options.in_thread_transpose,
        "pingpong": options.pingpong.to_string(),
    })
}
