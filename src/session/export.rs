//! Writes what the user is looking at into a folder. Each export ends in a sentence that says what was written.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use strum::VariantArray;

use super::Session;
use super::jobs::{Job, outcome};
use crate::evaluate::check::quick_races;
use crate::export::{self, Problem, write_entry, write_schedule};
use crate::input::write_all;
use crate::ir::Version;
use crate::passes::Trace;
use crate::text::file_stem;

#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum Export {
    Binary,
    Launcher,
    Schedule,
    Picture,
    Trace,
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

impl Session {
    fn file_name(&self, ending: &str) -> String {
        format!("{}.{ending}", file_stem(&self.kernel().name))
    }

    pub fn write(&self, folder: &Path, ending: &str, text: String) -> Result<String> {
        write_all(folder, &[(self.file_name(ending), text.into_bytes())]).map(|paths| wrote(&paths))
    }

    /// Writes the schedule as a final `.ttgir`, beside the options that open it as it is here.
    ///
    /// An autotuner's variants all have one name, so it replaces no schedule but one that it has written itself.
    pub fn save(&mut self, folder: &Path) -> Result<String> {
        let first = self.file_name("schedule");
        let mut stems = std::iter::once(first.clone()).chain((2..).map(|number| format!("{first}-{number}")));
        let is_free = |stem: &String| {
            let path = folder.join(format!("{stem}.ttgir"));
            self.saved_in.as_ref() == Some(&path) || !path.exists()
        };
        let stem = stems.find(is_free).context("every name is taken")?;
        let paths = write_schedule(folder, &stem, &self.current.trace, self.kernel().spelling)?;
        self.saved_in = paths.first().cloned();
        self.saved = self.current.recipe.edits.as_ref().map(|edits| edits.module.clone());
        Ok(wrote(&paths))
    }

    pub fn export_binary(&self, folder: PathBuf) -> Job<String> {
        let (code, trace, spelling) =
            (self.current.build().code().promise(), self.current.trace.clone(), self.kernel().spelling);
        self.workers.compiler.start(move |_| {
            let paths = write_entry(&folder, &trace, spelling, &outcome(&code)?.artifact)?;
            let warning = if quick_races(&trace).is_empty() { "" } else { ". Warning: this kernel has a race" };
            Ok(wrote(&paths) + warning)
        })
    }

    /// In a comparison, the launcher runs both variants in turn. A kernel with a finding is refused.
    pub fn export_launcher(&self, folder: PathBuf) -> Job<String> {
        let shown = std::iter::once(&self.current).chain(&self.baseline);
        let traces = shown.map(|variant| (variant.trace.clone(), variant.recipe.kernel.spelling)).collect_vec();
        self.workers.checker.start(move |monitor| {
            let prepare = |(trace, spelling): &(Arc<Trace>, Version)| {
                let problem = Problem::solve(trace, None, monitor)?;
                let variant = export::Variant::compile(trace, *spelling, Some(&problem.launch), monitor)?;
                match variant.report.findings.first() {
                    Some(finding) => {
                        bail!("`wavepong export` needs --allow-races for this kernel: {finding}")
                    }
                    None => Ok((variant, problem)),
                }
            };
            let variants: Vec<_> = traces.iter().map(prepare).try_collect()?;
            let folder = folder.join("launcher");
            export::write_folder(&folder, &variants)?;
            let unchecked = variants.iter().flat_map(|(variant, _)| &variant.report.not_checked);
            Ok(format!(
                "Wrote {}{}",
                folder.display(),
                unchecked.map(|reason| format!(". Not checked: {reason}")).join("")
            ))
        })
    }

    pub fn export_trace(&self, folder: PathBuf) -> Job<String> {
        let (timeline, name) = (self.here().build().timeline().promise(), self.file_name("trace.json"));
        self.workers
            .compiler
            .start(move |_| Ok(wrote(&write_all(&folder, &[(name, outcome(&timeline)?.chrome_trace().into_bytes())])?)))
    }
}
