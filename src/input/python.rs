//! Runs the user's Python on the package that is built into the program.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, anyhow};
use include_dir::{Dir, include_dir};
use tempfile::TempDir;

static PACKAGE: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/python/wavepong");
const START: &str = include_str!("../../assets/python/start.py");

/// Holds the unpacked package and this process's captures.
static SCRATCH: Mutex<Option<Scratch>> = Mutex::new(None);

#[derive(Clone, Debug, PartialEq)]
pub struct Python {
    pub program: PathBuf,
}

impl Python {
    /// The program that the user named, else `WAVEPONG_PYTHON`, else `python3`.
    pub fn new(named: Option<&Path>) -> Python {
        let from_environment = std::env::var_os("WAVEPONG_PYTHON").filter(|program| !program.is_empty());
        Python {
            program: named.map(Path::to_owned).or(from_environment.map(PathBuf::from)).unwrap_or("python3".into()),
        }
    }

    /// A command that hands the arguments which are added to it to `main` of the module `wavepong.MODULE`.
    pub fn command(&self, module: &str) -> Result<Command> {
        let mut command = Command::new(&self.program);
        // The program may be a wrapper that sets PYTHONPATH, so the package is found from the script beside it.
        command.arg(scratch()?.join("start.py")).arg(module);
        command.env("WAVEPONG_BINARY", std::env::current_exe().context("cannot find the program's own file")?);
        Ok(command)
    }

    pub fn cannot_start(&self, error: std::io::Error) -> anyhow::Error {
        let program = self.program.display();
        match error.kind() {
            ErrorKind::NotFound => anyhow!("there is no program {program}: name your Python with --python"),
            _ => anyhow!("cannot start {program}: {error}"),
        }
    }
}

/// A temporary folder with the package in it, which lasts as long as the process.
pub fn scratch() -> Result<PathBuf> {
    let mut scratch = SCRATCH.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(made) = &*scratch {
        return Ok(made.folder.clone());
    }
    let made = Scratch::new().context("cannot unpack wavepong's Python package into a temporary folder")?;
    Ok(scratch.insert(made).folder.clone())
}

/// Returns once the folder is gone. The program calls this at its end.
pub fn remove_scratch() {
    if let Some(mut made) = SCRATCH.lock().unwrap_or_else(PoisonError::into_inner).take() {
        let _ = made.sweeper.wait();
    }
}

struct Scratch {
    folder: PathBuf,
    /// Removes the folder when its input closes. A capture can take gigabytes, which Ctrl-C must not leave behind.
    sweeper: Child,
}

impl Scratch {
    fn new() -> std::io::Result<Scratch> {
        let folder = TempDir::with_prefix("wavepong-")?;
        let package = folder.path().join("wavepong");
        fs::create_dir(&package)?;
        for file in PACKAGE.files() {
            fs::write(package.join(file.path()), file.contents())?;
        }
        fs::write(folder.path().join("start.py"), START)?;

        let mut command = Command::new("/bin/sh");
        command.args(["-c", r#"read _; command -p rm -rf -- "$0""#]).arg(folder.path()).process_group(0);
        let sweeper = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Scratch { folder: folder.keep(), sweeper })
    }
}
