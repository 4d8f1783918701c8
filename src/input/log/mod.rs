//! The log that `MLIR_ENABLE_DUMP=1` writes: the whole module before each of Triton's passes.

mod options;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::modules::first_function;
use super::{Kernel, Settings};
use crate::ir::{self, Module, Source};
use crate::passes::Pass;

const HEADER: &str = "// -----// IR Dump Before ";
const ASSIGNS_LAYOUTS: &str = "convert-triton-to-tritongpu";

/// The dumps of one kernel's compilation.
#[derive(Clone, Debug)]
pub struct Log {
    pub path: PathBuf,
    pub dumps: Vec<Dump>,
    source: Arc<Source>,
    flags: Settings,
    recorded: Settings,
}

/// The module before one of Triton's passes, which is the module after the previous dump's pass.
#[derive(Clone, Debug)]
pub struct Dump {
    /// The pass that runs next, as `triton-opt` names it.
    pub next_pass: String,
    /// That pass's `name=value` options, which Triton prints from 3.8 on.
    options: Option<String>,
    range: Range<usize>,
}

pub fn is_log(text: &str) -> bool {
    text.contains(HEADER)
}

impl Log {
    /// One log per kernel that was compiled. Only the headers are read; a dump is parsed when it is asked for.
    pub fn split(source: &Arc<Source>, path: PathBuf, flags: &Settings) -> Vec<Log> {
        let starts: Vec<usize> =
            source.text.match_indices(HEADER).map(|(at, _)| at).chain([source.text.len()]).collect();
        let mut logs: Vec<Log> = Vec::new();
        for bounds in starts.windows(2) {
            let dump = Dump::read(&source.text, bounds[0]..bounds[1]);
            let continues =
                |log: &&mut Log| dump.next_pass != log.dumps[0].next_pass || log.find(ASSIGNS_LAYOUTS).is_none();
            match logs.last_mut().filter(continues) {
                Some(log) => log.dumps.push(dump),
                None => logs.push(Log {
                    path: path.clone(),
                    dumps: vec![dump],
                    source: source.clone(),
                    flags: flags.clone(),
                    recorded: Settings::default(),
                }),
            }
        }
        logs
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
        Dump { next_pass, options, range: whole.start + header.len()..end }
    }

    fn option(&self, name: &str) -> Option<&str> {
        self.options.as_ref()?.split(' ').find_map(|option| option.strip_prefix(name)?.strip_prefix('='))
    }
}
