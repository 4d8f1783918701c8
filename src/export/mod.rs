//! Everything that writes a user's folder: a cache entry, a launcher, or a patch to Triton's cache.

mod cache;
mod capture;
mod entry;
mod folder;
mod gemm;
mod outgoing;
mod write;

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
pub use cache::{write_entry, write_schedule};
pub use capture::CaptureWriter;
pub use entry::CacheEntry;
pub use folder::{write_folder, write_pair};
use itertools::Itertools;
pub use outgoing::{Outgoing, Races};
use serde_json::{Value, json};
use strum::IntoEnumIterator;
pub use write::{write_all, write_whole};

use crate::codegen::Artifact;
use crate::evaluate::check::Report;
use crate::evaluate::{Build, Trial, Workload, launches};
use crate::input::{Kernel, Setting};
use crate::ir::{Module, Version};
use crate::passes::plan::Plan;
use crate::sim::launch::{Buffer, Launch};

/// A kernel's machine code, with what `check` said of it.
pub struct Variant {
    /// Whose build it is, and of what. No two variants of a launcher have the same.
    pub description: String,
    pub artifact: Artifact,
    /// Under Triton's field names.
    pub metadata: Value,
    /// The IR that says what the arguments mean.
    pub module: Arc<Module>,
    pub report: Arc<Report>,
    /// The plan of its schedule. An HSACO that was read from a file has none, nor has a schedule that no plan can hold.
    pub plan: Option<Plan>,
}

/// A launch, and the buffers that it must leave.
#[derive(Clone)]
pub struct Problem {
    pub launch: Launch,
    pub answer: Vec<(String, Buffer)>,
}

impl Problem {
    /// Runs the source on the user's launch, or on one that is made up.
    pub fn solve(workload: &Workload) -> Result<Problem> {
        if let Some(given) = workload.given() {
            return Problem::of_trial(workload, given);
        }
        let source = workload.source.as_ref().context("an HSACO does not say what its arguments mean")?;
        let made_up = launches::for_hardware(source, &workload.monitor)
            .map_err(|reason| anyhow::anyhow!("{reason}: give a launch with --launch"))?
            .launch;
        // Only a launch shaped like a GEMM can be scaled up for timing, but not every kernel with those names takes one.
        if let Some(as_gemm) = gemm::reshaped(source, &made_up)
            && let Ok(problem) = Problem::of_trial(workload, &Trial::given(Arc::new(as_gemm)))
        {
            return Ok(problem);
        }
        Problem::of_trial(workload, &Trial::given(Arc::new(made_up)))
    }

    fn of_trial(workload: &Workload, trial: &Trial) -> Result<Problem> {
        let run = workload.expected(trial).context("an HSACO has no expected answer")?;
        let run = run.as_ref().map_err(Clone::clone).context("cannot compute the expected answer")?;
        Ok(Problem { launch: Launch::clone(&trial.launch), answer: run.outcome.buffers.clone() })
    }
}

impl Variant {
    /// One of our builds, which has passed the gate. `spelling` is that of its kernel.
    pub fn of_ours(outgoing: &Outgoing, spelling: Version, description: String) -> Result<Variant> {
        let build = &outgoing.build;
        let trace = build.trace()?;
        ensure!(
            !trace.options.sanitize,
            "a sanitized kernel needs scratch memory that neither the launcher nor Triton would give it"
        );
        let artifact = build.code()?.artifact.clone();
        Ok(Variant {
            description: description + if outgoing.mend.is_some() { ", mended" } else { "" },
            metadata: cache::launch_metadata(&trace.options, spelling, &artifact),
            artifact,
            module: trace.steps[0].module.clone(),
            plan: trace.plan().ok(),
            report: build.report().clone(),
        })
    }

    /// An HSACO that was read from a file, which cannot be mended. `module` is the kernel that it is a build of.
    pub fn of_file(build: &Build, module: &Arc<Module>, description: String) -> Result<Variant> {
        let artifact = build.code()?.artifact.clone();
        let Artifact { name, arch, num_warps, lds_bytes, .. } = &artifact;
        Ok(Variant {
            description,
            metadata: json!({"name": name, "num_warps": num_warps, "warp_size": arch.warp_size(), "shared": lds_bytes, "launch_cooperative_grid": build.is_cooperative()}),
            report: build.report().clone(),
            module: module.clone(),
            plan: None,
            artifact,
        })
    }

    /// Refuses a variant in which `check` found something, unless races are allowed. Returns what to warn of.
    pub fn admit(&self, races: Races) -> Result<Vec<String>> {
        let mut warnings: Vec<String> =
            self.report.not_checked.iter().map(|reason| format!("not checked: {reason}")).collect();
        if !self.report.findings.is_empty() {
            let findings = self.report.findings.iter().join("\n  ");
            let found = format!("`check` finds a fault in {}:\n  {findings}", self.description);
            if races == Races::Mended {
                bail!("{found}\n{}", outgoing::WAY_ON);
            }
            warnings.insert(0, found);
        }
        Ok(warnings)
    }

    /// Refuses an HSACO for another GPU or with other arguments.
    pub fn check_replaces(&self, theirs: &Artifact) -> Result<()> {
        let ours = &self.artifact;
        ensure!(ours.arch == theirs.arch, "it is for {}, not {}", theirs.arch, ours.arch);
        let [ours, theirs] = [ours, theirs].map(|artifact| {
            artifact.object.metadata.explicit_arguments().map(|argument| argument.size).collect::<Vec<_>>()
        });
        ensure!(ours == theirs, "its arguments take {theirs:?} bytes, not {ours:?}");
        Ok(())
    }
}

/// Our build of a kernel in words, with every setting in which it differs from the one that it is timed against.
pub fn describe(kernel: &Kernel, other: Option<&Kernel>) -> String {
    let always = [Setting::NumWarps, Setting::NumStages, Setting::Pingpong, Setting::Rules];
    let mut words = format!("wavepong's build of {} for {}", kernel.name, kernel.options.arch);
    for setting in Setting::iter() {
        let differs = other.is_some_and(|other| setting.value(other) != setting.value(kernel));
        if let Some(value) = setting.value(kernel).filter(|_| differs || always.contains(&setting)) {
            words += &format!(", {setting} {value}");
        }
    }
    if kernel.plan.is_some() {
        words += ", as planned";
    }
    if let Some(path) = kernel.path.as_ref().filter(|_| other.is_some_and(|other| other.path != kernel.path)) {
        words += &format!(", from {}", path.display());
    }
    words
}
