//! The guided course: lessons as data files, with computed figures and checked tasks.

mod file;
mod run;
mod words;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use include_dir::{Dir, include_dir};
use itertools::Itertools;

pub use file::{Lesson, Page};
pub use run::{PreparedPage, Run, TaskState};

use crate::input::{listing, read_text};

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/lessons");

/// Lessons in the order of their files' names. Never empty.
#[derive(Clone)]
pub struct Course {
    pub lessons: Arc<[Lesson]>,
}

impl Course {
    pub fn built_in() -> Result<Course> {
        let files = BUILT_IN.files().sorted_by_key(|file| file.path());
        let lesson = |file: &include_dir::File| Lesson::parse(&String::from_utf8_lossy(file.contents()), file.path());
        Ok(Course { lessons: files.map(lesson).try_collect()? })
    }

    /// Reads a lesson's file, or every `.toml` file of a folder.
    pub fn load(path: &Path) -> Result<Course> {
        let mut files = vec![path.to_owned()];
        if path.is_dir() {
            files = listing(path)?;
            files.retain(|file| file.extension().is_some_and(|extension| extension == "toml"));
            ensure!(!files.is_empty(), "{} holds no .toml file", path.display());
        }
        let lesson = |file: &std::path::PathBuf| Lesson::parse(&read_text(file)?.text, file);
        Ok(Course { lessons: files.iter().map(lesson).try_collect()? })
    }
}
