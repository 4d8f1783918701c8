//! The log that `MLIR_ENABLE_DUMP=1` writes: the whole module before each of Triton's passes.

mod options;
mod streams;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::modules::first_function;
use super::{Kernel, Settings};
use crate::ir::{self, Module, Source};
use crate::passes::Pass;

const HEADER: &str = "// -----// IR Dump Before ";
const FIRST_PASS: &str = "inline";
const ASSIGNS_LAYOUTS: &str = "convert-triton-to-tritongpu";

/// The dumps of one kernel's compilation.
#[derive(Clone, Debug)]
pub struct Log {
    pub path: PathBuf,
    pub dumps: Vec<Dump>,
    source: Arc<Source>,
    flags: Settings,
    recorded: Settings,
    /// The pass before which the log's last dump breaks off. That dump is left out, unless it is the only one.
    broken_dump: Option<String>,
}

/// The module before one of Triton's passes, which is the module after the previous dump's pass.
#[derive(Clone, Debug)]
pub struct Dump {
    /// The pass that runs next, as `triton-opt` names it.
    pub next_pass: String,
    /// That pass's `name=value` options, which Triton prints from 3.8 on.
    options: Option<String>,
    range: Range<usize>,
    /// Whether the module's last brace is there.
    is_closed: bool,
}

pub fn is_log(text: &str) -> bool {
    streams::without_colour(text).contains(HEADER)
}

impl Log {
    /// One log per kernel that was compiled. Only the headers are read; a dump is parsed when it is asked for.
    pub fn split(source: &Arc<Source>, path: PathBuf, flags: &Settings) -> Vec<Log> {
        let mut logs: Vec<Log> = Vec::new();
        for stream in streams::split(source) {
            let of_other_processes = logs.len();
            for log in Log::split_stream(&stream, &path, flags) {
                // Every rank of a job compiles the same kernels.
                if !logs[..of_other_processes].iter().any(|other| other.has_same_dumps(&log)) {
                    logs.push(log);
                }
            }
        }
        logs
    }

    fn split_stream(source: &Arc<Source>, path: &Path, flags: &Settings) -> Vec<Log> {
        let starts: Vec<usize> =
            source.text.match_indices(HEADER).map(|(at, _)| at).chain([source.text.len()]).collect();
        let mut logs: Vec<Log> = Vec::new();
        for bounds in starts.windows(2) {
            let dump = Dump::read(&source.text, bounds[0]..bounds[1]);
            match logs.last_mut() {
                Some(log) if !log.ends_before(&dump) => log.dumps.push(dump),
                _ => logs.push(Log {
                    path: path.to_owned(),
                    dumps: vec![dump],
                    source: source.clone(),
                    flags: flags.clone(),
                    recorded: Settings::default(),
                    broken_dump: None,
                }),
            }
        }
        for log in &mut logs {
            log.drop_broken_dump();
        }
        logs
    }

    /// Whether the dump begins another compilation.
    fn ends_before(&self, dump: &Dump) -> bool {
        let first = &self.dumps[0].next_pass;
        let is_past_ttir = self.dumps.iter().any(|dump| dump.next_pass.contains("gpu"));
        if dump.next_pass == FIRST_PASS {
            return is_past_ttir;
        }
        dump.next_pass == *first && self.find(ASSIGNS_LAYOUTS).is_some()
    }

    fn has_same_dumps(&self, other: &Log) -> bool {
        let count = self.dumps.len();
        count == other.dumps.len() && (0..count).all(|dump| self.text(dump) == other.text(dump))
    }

    fn drop_broken_dump(&mut self) {
        let last = self.dumps.len() - 1;
        // The aliases of locations follow the brace, so only parsing shows whether they are all there.
        let ends_the_text = self.dumps[last].range.end == self.source.text.len();
        let lacks_aliases = ends_the_text && !self.text(last).contains("llvm.") && self.module(last).is_err();
        if self.dumps[last].is_closed && !lacks_aliases {
            return;
        }
        self.broken_dump = Some(self.dumps[last].next_pass.clone());
        if last > 0 {
            self.dumps.pop();
        }
    }

    /// What is missing of the compilation, as a warning.
    pub fn cut_short(&self) -> Option<String> {
        let path = self.path.display();
        if !self.dumps[0].is_closed && self.dumps.len() == 1 {
            return Some(format!("{path} was cut short in its first dump"));
        }
        let last_pass = &self.dumps[self.dumps.len() - 1].next_pass;
        if self.first_lowering().is_none() {
            return Some(format!(
                "{path} was cut short before Triton's final TTGIR: its last whole dump is the one before `{last_pass}`. \
                 Later steps are wavepong's, with defaults for the options and the version where the log does not show them"
            ));
        }
        if let Some(pass) = &self.broken_dump {
            return Some(format!("{path} was cut short in the dump before `{pass}`, after Triton's final TTGIR"));
        }
        let first_pass = &self.dumps[0].next_pass;
        if self.find(ASSIGNS_LAYOUTS).is_none() && !first_pass.contains(FIRST_PASS) {
            return Some(format!(
                "{path} was cut short at its start: its first dump is the one before `{first_pass}`, and it has no TTIR"
            ));
        }
        None
    }

    /// Works out the options that Triton ran with, which takes parsing a dump.
    pub(super) fn with_recorded_options(self) -> Log {
        Log { recorded: options::of(&self), ..self }
    }

    /// The kernel's name, as the first dump gives it.
    pub fn name(&self) -> &str {
        first_function(self.text(0))
    }

    pub fn text(&self, dump: usize) -> &str {
        &self.source.text[self.dumps[dump].range.clone()]
    }

    /// Fails for the dumps in the LLVM dialect, which can only be shown as text.
    pub fn module(&self, dump: usize) -> ir::Result<Module> {
        ir::parse_part(&self.source, self.dumps[dump].range.clone())
    }

    /// A dump as a kernel, with Triton's options as far as the log tells them.
    pub fn kernel(&self, dump: usize) -> Result<Kernel> {
        let count = self.dumps.len();
        self.dumps.get(dump).with_context(|| format!("{} has {count} dumps for this kernel", self.path.display()))?;
        let is_broken = self.broken_dump.is_some() && count == 1 && self.module(0).is_err();
        ensure!(!is_broken, "{} was cut short in its first dump", self.path.display());
        let module = self.module(dump)?;
        let is_final = dump >= self.last_ttgir() && self.first_lowering().is_some() && !module.attrs.has("ttg.shared");
        let recorded = Settings { stage: is_final.then_some(Pass::CACHED), ..self.recorded.clone() };
        let kernel = Kernel::new(module, None, &self.flags, &recorded)?;
        Ok(Kernel { path: Some(self.path.clone()), ..kernel })
    }

    /// The dump that is the kernel's `.ttir`, or the first one.
    pub fn last_ttir(&self) -> usize {
        self.find(ASSIGNS_LAYOUTS).unwrap_or(0)
    }

    /// The dump that is the kernel's `.ttgir`, or the last one.
    pub fn last_ttgir(&self) -> usize {
        self.first_lowering().unwrap_or(self.dumps.len() - 1)
    }

    fn first_lowering(&self) -> Option<usize> {
        let lowers = |pass: &str| {
            ["convert-scf-to-cf", "optimize-amd-lds-usage"].contains(&pass) || pass.contains("shared-memory")
                // Triton 3.5 counts its waits before it writes the .ttgir, and later versions after.
                || pass.ends_with("update-async-wait-count") && self.find("tritonamdgpu-stream-pipeline").is_none()
        };
        self.dumps.iter().position(|dump| lowers(&dump.next_pass))
    }

    fn find(&self, pass: &str) -> Option<usize> {
        self.dumps.iter().position(|dump| dump.next_pass == pass)
    }
}

impl Dump {
    /// The header reads `Before Name (flag) (...` up to Triton 3.7, and `Before Name: flag{options} (...` later.
    fn read(text: &str, whole: Range<usize>) -> Dump {
        let mut lines = text[whole.clone()].split_inclusive('\n');
        let header = lines.next().unwrap_or_default();
        let flag = header[HEADER.len()..].split_once(' ').unwrap_or_default().1.trim_start_matches('(');
        let next_pass = flag.split([')', '{', ' ', '\n']).next().unwrap_or_default().to_owned();
        let options =
            flag.split_once('{').and_then(|(_, rest)| rest.split_once('}')).map(|(options, _)| options.to_owned());
        // Whatever else the program printed follows the module and its aliases.
        let (mut end, mut is_closed) = (whole.start + header.len(), false);
        for line in lines {
            if is_closed && !line.starts_with('#') {
                break;
            }
            is_closed |= line.starts_with('}');
            end += line.len();
        }
        Dump { next_pass, options, range: whole.start + header.len()..end, is_closed }
    }

    fn option(&self, name: &str) -> Option<&str> {
        self.options.as_ref()?.split(' ').find_map(|option| option.strip_prefix(name)?.strip_prefix('='))
    }
}
