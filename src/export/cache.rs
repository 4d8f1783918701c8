//! Writing a kernel as Triton's cache holds one.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::codegen::Artifact;
use crate::export::write::{NamedFile, with_checksums, write_all};
use crate::input::Binary;
use crate::input::option_fields;
use crate::ir::{self, Version};
use crate::passes::plan::Plan;
use crate::passes::waits::ttgir_text;
use crate::passes::{Options, Pass, Trace};
use crate::text::file_stem;

/// Writes `NAME.{hsaco,ttgir,llir,amdgcn,json}` into a folder, and returns their paths.
pub fn write_entry(folder: &Path, trace: &Trace, spelling: Version, artifact: &Artifact) -> Result<Vec<PathBuf>> {
    let stem = file_stem(&artifact.name);
    let files = vec![
        (format!("{stem}.hsaco"), artifact.hsaco.clone()),
        (format!("{stem}.ttgir"), ttgir_text(trace.cached_module(), spelling).into_bytes()),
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
    let metadata = option_fields(module.function_name(module.kernel()?), &trace.options, spelling);
    let files = vec![(format!("{stem}.ttgir"), ttgir_text(module, spelling).into_bytes())];
    Ok(with_checksums(files, stem, metadata))
}

/// The metadata of a compiled kernel, with all that Triton's launcher reads.
pub fn launch_metadata(options: &Options, spelling: Version, artifact: &Artifact) -> Value {
    let mut metadata = option_fields(&artifact.name, options, spelling);
    metadata["shared"] = artifact.lds_bytes.into();
    metadata
}
