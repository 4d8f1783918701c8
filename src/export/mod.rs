//! Taking a kernel to a GPU: a folder with a launcher, or a patched entry of Triton's cache.

mod cache;
mod entry;
mod folder;
mod gemm;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
pub use cache::{ttgir_text, write_entry, write_schedule};
pub use entry::CacheEntry;
pub use folder::write_folder;
use serde_json::{Value, json};

use crate::codegen::{self, Artifact};
use crate::evaluate::check::{self, Report};
use crate::evaluate::launches::{DEFAULT_TRIPS, make_up_launch};
use crate::input::Binary;
use crate::ir::{Module, Version};
use crate::passes::{Options, Trace};
use crate::sim::interpret;
use crate::sim::launch::{Buffer, Launch, Monitor};
use crate::sim::machine::Program;

/// A kernel's machine code, with what `check` said of it.
pub struct Variant {
    /// Where it came from, in a few words.
    pub description: String,
    pub artifact: Artifact,
    /// Under Triton's field names.
    pub metadata: Value,
    /// The IR that says what the arguments mean.
    pub module: Arc<Module>,
    pub report: Report,
}

/// A launch, and the buffers that it must leave.
#[derive(Clone)]
pub struct Problem {
    pub launch: Launch,
    pub answer: Vec<(String, Buffer)>,
}

impl Problem {
    /// Runs the trace's input on `launch`, or on one that is made up.
    pub fn solve(trace: &Trace, launch: Option<&Launch>, monitor: &Monitor) -> Result<Problem> {
        let input = &trace.steps[0].module;
        let solve = |launch: Launch| {
            let run = interpret::run(&check::runnable(input, &trace.options), &launch, false, monitor);
            let answer = run.context("cannot compute the expected answer")?.outcome.buffers;
            Ok(Problem { launch, answer })
        };
        if let Some(launch) = launch {
            return solve(launch.clone());
        }
        let made_up = make_up_launch(input, DEFAULT_TRIPS)?.launch;
        // Only a launch shaped like a GEMM can be scaled up for timing, but not every kernel with those names takes one.
        let as_gemm = gemm::reshaped(input, &made_up).and_then(|launch| solve(launch).ok());
        as_gemm.map_or_else(|| solve(made_up), Ok)
    }
}

impl Variant {
    pub fn compile(trace: &Trace, spelling: Version, launch: Option<&Launch>, monitor: &Monitor) -> Result<Variant> {
        let options = &trace.options;
        ensure!(
            !options.sanitize,
            "a sanitized kernel needs scratch memory that neither the launcher nor Triton would give it"
        );
        let artifact = codegen::compile(trace.finished()?, options)?;
        Ok(Variant {
            description: describe(&artifact.name, options),
            metadata: cache::launch_metadata(options, spelling, &artifact),
            artifact,
            module: trace.steps[0].module.clone(),
            report: check::check(trace, launch, monitor),
        })
    }

    /// Someone else's build of the kernel that `like` is a build of.
    pub fn from_binary(binary: &Binary, like: &Variant, launch: &Launch, monitor: &Monitor) -> Result<Variant> {
        let (artifact, path) = (binary.artifact()?, &binary.path);
        like.check_replaces(&artifact)
            .with_context(|| format!("{} is not a build of the same kernel", path.display()))?;
        let Artifact { name, arch, num_warps, lds_bytes, .. } = &artifact;
        Ok(Variant {
            description: format!("{name}, as {} holds it", path.file_name().unwrap_or_default().display()),
            metadata: json!({"name": name, "num_warps": num_warps, "warp_size": arch.warp_size(), "shared": lds_bytes}),
            report: check::check_machine_code(&Program::new(&artifact), launch, monitor),
            module: like.module.clone(),
            artifact,
        })
    }

    /// Refuses an HSACO for another GPU or with other arguments.
    fn check_replaces(&self, theirs: &Artifact) -> Result<()> {
        let ours = &self.artifact;
        ensure!(ours.arch == theirs.arch, "it is for {}, not {}", theirs.arch, ours.arch);
        let [ours, theirs] = [ours, theirs].map(|artifact| {
            artifact.object.metadata.explicit_arguments().map(|argument| argument.size).collect::<Vec<_>>()
        });
        ensure!(ours == theirs, "its arguments take {theirs:?} bytes, not {ours:?}");
        Ok(())
    }
}

fn describe(name: &str, options: &Options) -> String {
    let Options { arch, num_warps, num_stages, pingpong, rules, .. } = options;
    format!("{name} for {arch}, num_warps {num_warps}, num_stages {num_stages}, pingpong {pingpong}, rules {rules}")
}
