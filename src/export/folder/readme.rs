//! The folder's README, whose profiler commands suit the exported kernel and its GPU.

use crate::codegen::Artifact;
use crate::text::file_stem;

const TEMPLATE: &str = include_str!("../../../assets/export/README.md");

pub fn text(artifact: &Artifact) -> String {
    let profiler = artifact.arch.family().profiler().expect("only AMD GPUs have an HSACO");
    let trace_flags: String = profiler.trace_flags.iter().map(|flag| format!(" {flag}")).collect();
    TEMPLATE
        .replace("{gpu}", &artifact.arch.to_string())
        .replace("{counters}", &profiler.counters.join(" "))
        .replace("{trace_flags}", &trace_flags)
        .replace("{kernel}", &file_stem(&artifact.name))
}
