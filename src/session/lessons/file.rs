//! A lesson's file format.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;
use serde::Deserialize;
use strum::IntoEnumIterator;

use super::words::{Goal, Template};
use crate::input::{self, Kernel, Settings, samples};
use crate::session::{Change, Recipe, Setting, Tab, changed};

const VERSION_FIELD: &str = "lesson_version";
const VERSION: i64 = 1;

/// Older lessons name steps by these titles. The table stays as it is when a title on the screen is reworded.
const OLD_STEP_NAMES: [(&str, &str); 17] = [
    ("assign layouts", "assign-layouts"),
    ("matrix instructions", "select-matrix"),
    ("propagate layouts", "propagate-layouts"),
    ("assign latencies", "assign-latencies"),
    ("schedule loops", "schedule-loops"),
    ("in-thread transpose", "transpose"),
    ("match", "pingpong.match"),
    ("slice the dot", "pingpong.slice-dot"),
    ("form the clusters", "pingpong.form-clusters"),
    ("add priorities and barriers", "pingpong.add-barriers"),
    ("offset the warp groups", "pingpong.offset-groups"),
    ("buffer ops", "buffer-ops"),
    ("count waits", "waits"),
    ("allocate LDS", "allocate-lds"),
    ("sanitizer", "sanitize"),
    ("LLVM IR", "llvm-ir"),
    ("AMDGCN", "amdgcn"),
];

/// The id of the step that a page names.
pub fn step_id(name: &str) -> &str {
    for (title, id) in OLD_STEP_NAMES {
        if title == name {
            return id;
        }
    }
    name
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lesson {
    #[serde(rename = "lesson_version")]
    _version: i64,
    pub title: String,
    #[serde(default)]
    pub summary: String,
    /// `sample:NAME`, or a path from the lesson's folder.
    kernel: Option<PathBuf>,
    gemm: Option<String>,
    #[serde(default)]
    settings: Changes,
    /// Lays a made-up trace over the kernel, in which memory is so many times as slow as the model has it.
    pub made_up_trace: Option<f64>,
    #[serde(rename = "page")]
    pub pages: Vec<Page>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Page {
    pub text: Template,
    pub view: Option<Tab>,
    /// A step's id. Without one, the page shows the schedule.
    pub step: Option<String>,
    /// Words of an op's name or label. The cursor goes to the first such op, looking in the main loop first.
    pub select: Option<String>,
    #[serde(default)]
    pub settings: Changes,
    /// The settings of a variant to show on the left.
    pub compare: Option<Changes>,
    #[serde(default)]
    pub play: bool,
    /// Conditions that make the page a task.
    #[serde(default)]
    pub goal: Vec<Goal>,
    pub hint: Option<Template>,
    /// What to say once the goal is met.
    pub done: Option<Template>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, toml::Value>")]
pub struct Changes(pub Vec<Change>);

impl TryFrom<BTreeMap<String, toml::Value>> for Changes {
    type Error = String;

    fn try_from(table: BTreeMap<String, toml::Value>) -> Result<Changes, String> {
        let change = |(name, value): (String, toml::Value)| {
            let setting = name
                .parse()
                .map_err(|_| format!("`{name}` is not one of the settings {}", Setting::iter().join(", ")))?;
            Ok::<Change, String>(match value {
                toml::Value::String(text) => (setting, text),
                toml::Value::Boolean(is_on) => (setting, if is_on { "on" } else { "off" }.into()),
                other => (setting, other.to_string()),
            })
        };
        // A new GPU or version resets switches to its defaults, so it goes before them.
        let mut changes: Vec<Change> = table.into_iter().map(change).try_collect()?;
        changes.sort_by_key(|(setting, _)| !matches!(setting, Setting::Arch | Setting::Rules));
        Ok(Changes(changes))
    }
}

impl Lesson {
    pub fn parse(text: &str, path: &Path) -> Result<Lesson> {
        let parse = || {
            match text.parse::<toml::Table>()?.get(VERSION_FIELD) {
                Some(version) if version.as_integer() == Some(VERSION) => {}
                Some(version) => bail!("{VERSION_FIELD} is {version}, but this wavepong reads only version {VERSION}"),
                None => bail!("a lesson starts with `{VERSION_FIELD} = {VERSION}`"),
            }
            let mut lesson: Lesson = toml::from_str(text)?;
            ensure!(!lesson.pages.is_empty(), "a lesson needs a [[page]]");
            ensure!(lesson.kernel.is_some() != lesson.gemm.is_some(), "a lesson needs either `kernel` or `gemm`");
            let is_sensible = lesson.made_up_trace.is_none_or(|slowdown| (0.1..=10.0).contains(&slowdown));
            ensure!(is_sensible, "`made_up_trace` is from 0.1 to 10");
            if let Some(kernel) =
                lesson.kernel.as_mut().filter(|kernel| !kernel.to_string_lossy().starts_with(samples::PREFIX))
            {
                *kernel = path.with_file_name(&kernel);
            }
            Ok(lesson)
        };
        parse().with_context(|| format!("bad lesson {}", path.display()))
    }

    /// The lesson's kernel under the lesson's settings.
    pub fn kernel(&self) -> Result<Kernel> {
        let flags = Settings::default();
        let kernel = match (&self.kernel, &self.gemm) {
            (Some(path), _) => Recipe::of(input::open(path, &flags)?)?.kernel,
            (None, gemm) => Kernel::from_gemm(
                gemm.as_deref().unwrap_or_default().parse().map_err(|error| anyhow!("{error}"))?,
                &flags,
            )?,
        };
        changed(&kernel, &self.settings.0)
    }
}
