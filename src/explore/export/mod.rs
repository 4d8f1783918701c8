//! Taking a kernel to a GPU: a folder with a launcher, or a patched entry of Triton's cache.

mod entry;
mod folder;
mod gemm;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
pub use entry::CacheEntry;
pub use folder::write_folder;
use serde_json::{Value, json};

use super::check::{self, DEFAULT_TRIPS, Report};
use crate::codegen;
use crate::input::{self, Binary};
use crate::ir::{Module, Version};
use crate::passes::{Options, Trace};
use crate::sim::interpret;
use crate::sim::launch::{Buffer, Launch, Monitor};
use crate::sim::machine::{Program, Shape};

/// A kernel's machine code, with what `check` said of it.
pub struct Variant {
    /// Where it came from, in a few words.
    pub description: String,
    pub hsaco: Vec<u8>,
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
        let made_up = check::make_up_launch(input, DEFAULT_TRIPS)?.launch;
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
        let files = input::entry_files(trace, spelling, &artifact)?;
        let (_, metadata) =
            files.iter().find(|(name, _)| name.ends_with(".json")).context("the kernel has no metadata")?;
        Ok(Variant {
            description: describe(&artifact.name, options),
            metadata: serde_json::from_slice(metadata)?,
            hsaco: artifact.hsaco,
            module: trace.steps[0].module.clone(),
            report: check::check(trace, launch, monitor),
        })
    }

    /// Someone else's build of the kernel that `like` is a build of.
    pub fn from_binary(binary: Binary, like: &Variant, launch: &Launch, monitor: &Monitor) -> Result<Variant> {
        let path = binary.path.display();
        let program = Program::load(&binary.bytes).with_context(|| format!("cannot read {path}"))?;
        like.check_replaces(&binary.bytes).with_context(|| format!("{path} is not a build of the same kernel"))?;
        let lds_bytes =
            binary.metadata.shared.with_context(|| format!("{path} needs a .json beside it that gives `shared`"))?;
        let (object, warps) = (&program.object().metadata, program.warps());
        Ok(Variant {
            description: format!(
                "{}, as {} holds it",
                object.name,
                binary.path.file_name().unwrap_or_default().display()
            ),
            metadata: json!({"name": object.name, "num_warps": warps, "warp_size": object.wavefront_size, "shared": lds_bytes}),
            report: check::check_machine_code(&program, Shape { warps, lds_bytes }, launch, monitor),
            module: like.module.clone(),
            hsaco: binary.bytes,
        })
    }

    /// Refuses an HSACO for another GPU or with other arguments.
    fn check_replaces(&self, hsaco: &[u8]) -> Result<()> {
        let (ours, theirs) =
            (codegen::object::CodeObject::read(&self.hsaco)?, codegen::object::CodeObject::read(hsaco)?);
        ensure!(ours.processor == theirs.processor, "it is for {}, not {}", theirs.processor, ours.processor);
        let [ours, theirs] = [ours, theirs].map(|object| {
            let explicit =
                object.metadata.arguments.into_iter().filter(|argument| !argument.kind.starts_with("hidden"));
            explicit.map(|argument| argument.size).collect::<Vec<_>>()
        });
        ensure!(ours == theirs, "its arguments take {theirs:?} bytes, not {ours:?}");
        Ok(())
    }
}

fn describe(name: &str, options: &Options) -> String {
    let Options { arch, num_warps, num_stages, pingpong, rules, .. } = options;
    format!("{name} for {arch}, num_warps {num_warps}, num_stages {num_stages}, pingpong {pingpong}, rules {rules}")
}
