//! A user's Python script, whose launches are captured by running it.

use std::ffi::OsString;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use super::files::{extension, note_input};
use super::python::{Python, scratch};
use super::{Input, Settings, listing};
use crate::codegen::spawn_tied;
use crate::target::Arch;

const POLL_EVERY: Duration = Duration::from_millis(20);

#[derive(Clone, Debug)]
pub struct Script {
    pub path: PathBuf,
    pub python: Python,
    pub arguments: Vec<OsString>,
    /// The GPU to emulate. Without one, a real GPU is used if there is any.
    pub arch: Option<Arch>,
    pub max_steps: Option<u64>,
    /// A plan to apply inside Triton's compile.
    pub plan: Option<PathBuf>,
    /// Whether races are mended there.
    pub mend: bool,
}

/// One run of a script. Its launches lie in a temporary folder for as long as a kernel refers to it.
#[derive(Debug)]
pub struct ScriptRun {
    pub script: Script,
    _folder: TempDir,
}

/// What becomes of the output of a script that is opened as a kernel. Standard output is the command's own.
#[derive(Clone, Copy, Default)]
pub enum ScriptOutput {
    #[default]
    StandardError,
    /// The explorer has the terminal. If the script fails, the error holds the cause.
    Hidden,
}

impl Script {
    pub fn is_at(path: &Path) -> bool {
        extension(path) == "py"
    }

    /// Runs the script with our own input and output, and keeps its launches in `folder`.
    pub fn capture(&self, folder: &Path) -> Result<()> {
        let status = self.run(self.command(folder, true)?)?;
        ensure!(status.success(), self.failure(status));
        Ok(())
    }

    /// Runs the script, and opens its launches.
    pub fn open(self, flags: &Settings, output: ScriptOutput) -> Result<Input> {
        let folder = TempDir::new_in(scratch()?).context("cannot make a temporary folder")?;
        let mut command = self.command(folder.path(), false)?;
        let mut log = tempfile::tempfile().context("cannot make a temporary file")?;
        match output {
            ScriptOutput::StandardError => command.stdout(std::io::stderr()),
            ScriptOutput::Hidden => command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.try_clone()?),
        };
        let status = self.run(command)?;
        let has_launches = !listing(folder.path())?.is_empty();
        if !status.success() {
            let mut printed = Vec::new();
            log.rewind()?;
            log.read_to_end(&mut printed)?;
            let failure = self.failure(status);
            if let Some(cause) = self.cause(&String::from_utf8_lossy(&printed)) {
                bail!("{failure}: {cause}");
            }
            ensure!(has_launches, failure);
            bail!("{failure}. `wavepong capture` keeps the launches that it made until then");
        }
        ensure!(has_launches, "{} launched no Triton kernel", self.path.display());
        let input = super::open(folder.path(), flags)?;
        input.launched_by(&Arc::new(ScriptRun { script: self, _folder: folder }))
    }

    /// A command that runs the script up to the launch of the kernel with this hash, and then serves its other tiles.
    pub(super) fn pausing_at(&self, hash: &str) -> Result<Command> {
        let mut command = self.python.command("tiles")?;
        command.args(["--hash", hash]);
        if let Some(arch) = self.arch {
            command.args(["--arch", &arch.to_string()]);
        }
        command.arg("--").arg(&self.path).args(&self.arguments);
        Ok(command)
    }

    fn command(&self, folder: &Path, sums_up: bool) -> Result<Command> {
        let path = self.path.display();
        let metadata = self.path.metadata().with_context(|| format!("cannot read {path}"))?;
        ensure!(metadata.is_file(), "{path} is not a Python script");
        note_input(&self.path);

        // The script may change its working folder.
        let mut command = self.python.command("capture")?;
        command.arg("--output").arg(std::path::absolute(folder)?);
        if let Some(arch) = self.arch {
            command.args(["--arch", &arch.to_string()]);
        }
        if let Some(steps) = self.max_steps {
            command.args(["--max-steps", &steps.to_string()]);
        }
        if let Some(plan) = &self.plan {
            command.arg("--plan").arg(std::path::absolute(plan)?);
        }
        if self.mend {
            command.arg("--mend");
        }
        if sums_up {
            command.arg("--summary");
        }
        command.arg("--").arg(&self.path).args(&self.arguments);
        Ok(command)
    }

    /// A later run ends this one: the user has saved the script again, perhaps because it never ends.
    fn run(&self, command: Command) -> Result<ExitStatus> {
        static RUNS: AtomicUsize = AtomicUsize::new(0);
        let number = RUNS.fetch_add(1, Relaxed) + 1;
        let mut child = spawn_tied(command).map_err(|error| self.python.cannot_start(error))?;
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            if RUNS.load(Relaxed) != number {
                child.kill()?;
            }
            thread::sleep(POLL_EVERY);
        }
    }

    fn failure(&self, status: ExitStatus) -> String {
        let path = self.path.display();
        match status.code() {
            Some(_) => format!("{path} did not run to its end"),
            None => format!("{path} did not run to its end ({status})"),
        }
    }

    /// The last line of a traceback, after the last line of the script that it names.
    fn cause(&self, printed: &str) -> Option<String> {
        let last = printed.lines().rfind(|line| !line.trim().is_empty())?.trim();
        let place = format!("{}\", line ", self.path.file_name()?.display());
        Some(match printed.rsplit_once(&place).and_then(|(_, rest)| rest.split([',', '\n']).next()) {
            Some(line) => format!("line {line}: {last}"),
            None => last.to_owned(),
        })
    }
}
