//! Writes what the user is looking at into a folder. Each export ends in a sentence that says what was written.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use strum::VariantArray;

use super::jobs::Job;
use super::{BuildJobs, Recipe, Session, Setting, StepRef, differences, in_words};
use crate::evaluate::{Build, Builder};
use crate::export::{self, Outgoing, Problem, Races, Variant, write_all, write_entry, write_schedule};
use crate::input::Kernel;
use crate::passes::plan::Plan;
use crate::text::file_stem;

#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum Export {
    Binary,
    Launcher,
    Schedule,
    Picture,
    Trace,
    Report,
}

/// A build that is on the screen, ready to be exported on another thread.
pub struct Shown {
    build: Arc<Build>,
    kernel: Kernel,
    /// What sets it apart beyond its settings, such as its edits.
    remark: String,
}

impl Shown {
    pub fn new(place: StepRef, jobs: &BuildJobs) -> Shown {
        let variant = place.variant;
        let is_a_step = jobs.builder() == Builder::Wavepong && !Arc::ptr_eq(&jobs.build, &variant.build().build);
        let remark = match &variant.recipe.edits {
            _ if is_a_step => format!(", as it stands after step \"{}\"", place.entry().title),
            Some(edits) => format!(", edited ({})", edits.plan.notes.join("; ")),
            None => String::new(),
        };
        // The export goes on when the user changes the variant, which cancels that variant's work.
        Shown { build: jobs.build.on(&jobs.build.workload.renewed()), kernel: variant.recipe.kernel.clone(), remark }
    }

    /// The variant, and what the user must hear of it.
    fn prepare(&self, other: Option<&Shown>) -> Result<(Variant, Vec<String>)> {
        let mut remarks = Vec::new();
        let variant = match self.build.builder {
            Builder::Triton => {
                let description = if self.kernel.is_as_triton_built_it() && self.remark.is_empty() {
                    format!("Triton's build of {}, as its cache holds it", self.kernel.name)
                } else {
                    format!("Triton's build of a variant of {}{}", self.kernel.name, self.remark)
                };
                Variant::of_file(&self.build, &self.kernel.module, description)?
            }
            Builder::Wavepong | Builder::Other => {
                let outgoing = Outgoing::of(&self.build, Races::Mended)?;
                remarks.extend(outgoing.mend.clone());
                let description = export::describe(&self.kernel, other.map(|other| &other.kernel)) + &self.remark;
                Variant::of_ours(&outgoing, self.kernel.spelling, description)?
            }
        };
        remarks.extend(variant.admit(Races::Mended)?);
        Ok((variant, remarks))
    }
}

fn with_remarks(sentence: String, remarks: impl IntoIterator<Item = String>) -> String {
    std::iter::once(sentence).chain(remarks).join("; ")
}

fn wrote(paths: &[PathBuf]) -> String {
    let others = paths
        .iter()
        .skip(1)
        .filter_map(|path| path.extension())
        .map(|ending| format!(", .{}", ending.display()))
        .join("");
    format!("Wrote {}{others}", paths.first().map_or(Path::new(""), PathBuf::as_path).display())
}

/// What applies a plan file in the user's own program.
fn lines_of_python(plan: &Path) -> Result<String> {
    // A JSON string is a Python string too.
    let path = serde_json::to_string(&std::path::absolute(plan)?)?;
    Ok(format!(" In your program:\nimport wavepong\n@wavepong.plan({path})  # above the kernel's decorator"))
}

impl Session {
    fn file_name(&self, ending: &str) -> String {
        format!("{}.{ending}", file_stem(&self.kernel().name))
    }

    pub fn write(&self, folder: &Path, ending: &str, text: String) -> Result<String> {
        write_all(folder, &[(self.file_name(ending), text.into_bytes())]).map(|paths| wrote(&paths))
    }

    /// Writes the schedule as a plan, and as a final `.ttgir` beside the options that open it as it is here.
    ///
    /// An autotuner's variants all have one name, so it replaces no schedule but one that it has written itself.
    pub fn save(&mut self, folder: &Path) -> Result<String> {
        let edited = self.current.recipe.edits.as_ref().map(|edits| edits.plan.clone());
        let plan = match &edited {
            Some(plan) => plan.clone(),
            None => Arc::new(self.current.trace.plan()?),
        };
        let name = file_stem(&self.kernel().name);
        let mut number = 1;
        loop {
            let suffix = if number == 1 { String::new() } else { format!("-{number}") };
            number += 1;
            let stem = format!("{name}{suffix}");
            let ir_stem = format!("{name}.schedule{suffix}");
            let plan_path = folder.join(format!("{stem}.{}", Plan::ENDING));
            let ttgir = folder.join(format!("{ir_stem}.ttgir"));
            let is_ours = self.saved_in.as_ref() == Some(&ttgir);
            if !is_ours && (plan_path.exists() || ttgir.exists() || ttgir.with_extension("json").exists()) {
                continue;
            }
            match write_schedule(folder, [&stem, &ir_stem], &plan, &self.current.trace, self.kernel().spelling) {
                Ok(_) => {
                    let mut words = format!("Wrote {}, and {ir_stem}.ttgir with its .json.", plan_path.display());
                    if self.current.mend().is_some() {
                        words += " It has a race, so Triton will not be given it: mend it and save again.";
                    }
                    let mut changes = differences(self.opened(), self.kernel());
                    // The plan itself stands for a forced schedule.
                    changes.retain(|(setting, _)| *setting != Setting::Pingpong);
                    if !changes.is_empty() {
                        words += &format!(" It was made for {}, which a plan does not set.", in_words(&changes));
                    }
                    words += &lines_of_python(&plan_path)?;
                    self.saved_in = Some(ttgir);
                    self.saved = edited;
                    return Ok(words);
                }
                // The user may have edited a file since it was saved. It is theirs then, and the next name is taken.
                Err(_) if is_ours => self.saved_in = None,
                Err(error) => return Err(error),
            }
        }
    }

    /// Our build of the present variant, mended.
    pub fn export_binary(&self, folder: PathBuf) -> Job<String> {
        let Shown { build, kernel, .. } = Shown::new(self.here(), self.current.build());
        self.workers.checker.start(move |_| {
            let Outgoing { build, mend, .. } = Outgoing::of(&build, Races::Mended)?;
            let paths = write_entry(&folder, build.trace()?, kernel.spelling, &build.code()?.artifact)?;
            Ok(with_remarks(wrote(&paths), mend))
        })
    }

    /// The launcher runs the builds in turn, from left to right. One with a fault that is not mended is refused.
    pub fn export_launcher(&self, folder: PathBuf, shown: Vec<Shown>) -> Job<String> {
        self.workers.checker.start(move |_| {
            let mut variants = Vec::new();
            let mut remarks = Vec::new();
            for (index, one) in shown.iter().enumerate() {
                let other = shown.iter().rev().nth(index).filter(|_| shown.len() > 1);
                let (variant, of_it) = one.prepare(other)?;
                variants.push((variant, Problem::solve(&one.build.workload)?));
                remarks.extend(of_it);
            }
            if let [(left, _), (right, _)] = &mut variants[..]
                && left.description == right.description
            {
                left.description += ", on the left";
                right.description += ", on the right";
            }
            let folder = folder.join("launcher");
            export::write_folder(&folder, &variants)?;
            Ok(with_remarks(format!("Wrote {}", folder.display()), remarks))
        })
    }

    /// `page` makes the report of a recipe, with the full check or without.
    pub fn export_report(&self, folder: PathBuf, page: fn(Recipe, bool) -> String) -> Job<String> {
        let (name, recipe, runs_kernels) =
            (self.file_name("html"), self.current.recipe.clone(), self.workers.runs_kernels);
        self.workers
            .checker
            .start(move |_| Ok(wrote(&write_all(&folder, &[(name, page(recipe, runs_kernels).into_bytes())])?)))
    }

    pub fn export_trace(&self, folder: PathBuf, shown: Shown) -> Job<String> {
        let name = self.file_name("trace.json");
        self.workers.compiler.start(move |_| {
            let trace = shown.build.timeline()?.chrome_trace();
            Ok(format!(
                "{}, of {}",
                wrote(&write_all(&folder, &[(name, trace.into_bytes())])?),
                shown.build.builder.phrase()
            ))
        })
    }
}
