//! Writing a kernel as Triton's cache holds one.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use crate::codegen::Artifact;
use crate::export::write::{NamedFile, with_checksums, write_all};
use crate::input::Binary;
use crate::input::codegen_fields;
use crate::ir::{self, Module, Version};
use crate::passes::plan::Plan;
use crate::passes::{self, Options, Pass, Trace};
use crate::text::file_stem;

/// A module as the final `.ttgir` of a Triton that spells so.
pub fn ttgir_text(module: &Module, spelling: Version) -> ir::Result<String> {
    let mut module = module.clone();
    passes::waits::to_triton(&mut module, spelling);
    Ok(ir::print(&module, spelling))
}

/// Writes `NAME.{hsaco,ttgir,llir,amdgcn,json}` into a folder, and returns their paths.
pub fn write_entry(folder: &Path, trace: &Trace, spelling: Version, artifact: &Artifact) -> Result<Vec<PathBuf>> {
    let stem = file_stem(&artifact.name);
    let files = vec![
        (format!("{stem}.hsaco"), artifact.hsaco.clone()),
        (format!("{stem}.ttgir"), ttgir_text(trace.cached_module(), spelling)?.into_bytes()),
        (format!("{stem}.llir"), artifact.llvm_ir.clone().into_bytes()),
        (format!("{stem}.amdgcn"), artifact.object.assembly().into_bytes()),
    ];
    let mut metadata = launch_metadata(&trace.options, spelling, artifact);
    metadata[Binary::SOURCE_FIELD] = ir::print(&trace.steps[0].module, spelling).into();
    write_all(folder, &with_checksums(files, &stem, metadata))
}

/// Writes a kernel's schedule as `STEM.plan.json` and as `IR_STEM.ttgir`, which `IR_STEM.json` opens under the same
/// options.
pub fn write_schedule(
    folder: &Path,
    [stem, ir_stem]: [&str; 2],
    plan: &Plan,
    trace: &Trace,
    spelling: Version,
) -> Result<Vec<PathBuf>> {
    let mut files = schedule_files(ir_stem, trace, spelling)?;
    files.push(plan_file(stem, plan));
    write_all(folder, &files)
}

pub(super) fn plan_file(stem: &str, plan: &Plan) -> NamedFile {
    (format!("{stem}.{}", Plan::ENDING), plan.to_json().into_bytes())
}

pub(super) fn schedule_files(stem: &str, trace: &Trace, spelling: Version) -> Result<Vec<NamedFile>> {
    if let Some((_, error)) = trace.failure.as_ref().filter(|(pass, _)| *pass <= Pass::CACHED) {
        return Err(error.clone().into());
    }
    let module = trace.cached_module();
    let metadata = metadata(module.function_name(module.kernel()?), &trace.options, spelling);
    let files = vec![(format!("{stem}.ttgir"), ttgir_text(module, spelling)?.into_bytes())];
    Ok(with_checksums(files, stem, metadata))
}

/// The metadata of a compiled kernel, with all that Triton's launcher reads.
pub fn launch_metadata(options: &Options, spelling: Version, artifact: &Artifact) -> Value {
    let mut metadata = metadata(&artifact.name, options, spelling);
    metadata["shared"] = artifact.lds_bytes.into();
    metadata
}

fn metadata(name: &str, options: &Options, spelling: Version) -> Value {
    let mut metadata = json!({
        "name": name,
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
        "profile_scratch_size": 0,
        "profile_scratch_align": 1,
        "triton_version": spelling,
        "wavepong_version": env!("CARGO_PKG_VERSION"),
        "rules": options.rules,
        "async_copy": options.async_copy,
        "in_thread_transpose": options.in_thread_transpose,
        "pingpong": options.pingpong.to_string(),
    });
    for (field, value) in codegen_fields(&options.codegen) {
        metadata[field] = value;
    }
    metadata
}
