//! The arguments that name a kernel, which most commands share.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use itertools::Itertools;

use super::capture::ScriptArgs;
use crate::analysis::dots;
use crate::input::gemm::Description;
use crate::input::python::Python;
use crate::input::{self, BackEnd, Entry, Input, Kernel, Log, Script, Settings};
use crate::text::counted;

/// How many of the kernels to choose from an error lists.
const LISTED: usize = 20;

#[derive(Clone, clap::Args)]
pub struct KernelArgs {
    /// A Python script, a .ttir, .ttgir or .mlir file, a Triton cache folder, a pass dump log, a GEMM description, or sample:NAME
    #[arg(value_name = "KERNEL")]
    pub path: Option<PathBuf>,
    /// A GEMM of this tile instead of a file, such as 256x256x64 or 256x128x64,bf16,tb,masked
    #[arg(long, value_name = "MxNxK", conflicts_with = "path")]
    pub gemm: Option<Description>,
    /// Which kernel, where there are several: its name, or its number from 1. Repeat it to choose within a choice
    #[arg(long, value_name = "NAME")]
    pub pick: Vec<String>,
    /// Which dump of a log, from 1
    #[arg(long, value_name = "N")]
    pub dump: Option<std::num::NonZeroUsize>,
    #[command(flatten)]
    pub settings: Settings,
    #[command(flatten)]
    pub script: ScriptArgs,
    /// Who builds other options, tiles and schedules [default: your Triton, if it is at hand]
    #[arg(long, value_name = "WHO", help_heading = "Python")]
    pub back_end: Option<BackEndChoice>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum BackEndChoice {
    /// The Triton of --python. It is an error if that cannot build the kernel
    Triton,
    /// wavepong's own code generator, which is quicker
    Wavepong,
}

impl KernelArgs {
    /// The user's Triton. Unless a flag asks for it, it builds only kernels that came with a build of Triton's.
    pub fn users_triton(&self) -> Option<Arc<BackEnd>> {
        if self.back_end == Some(BackEndChoice::Wavepong) {
            return None;
        }
        let is_asked_for = self.back_end.is_some() || self.script.python.is_some();
        Some(BackEnd::new(Python::new(self.script.python.as_deref()), is_asked_for))
    }

    pub fn is_given(&self) -> bool {
        self.path.is_some() || self.gemm.is_some() || !self.script.arguments.is_empty()
    }

    /// KERNEL, and the arguments for it as a script. After `--`, KERNEL may start with a dash.
    fn path_and_arguments(&self) -> (Option<PathBuf>, &[OsString]) {
        match self.script.arguments.split_first() {
            Some((first, rest)) if self.path.is_none() && self.gemm.is_none() => (Some(first.into()), rest),
            _ => (self.path.clone(), &self.script.arguments),
        }
    }

    /// Whatever the arguments name, after `--pick` and `--dump`.
    pub fn open(&self) -> Result<Input> {
        let (path, arguments) = self.path_and_arguments();
        let settings = Settings { back_end: self.users_triton(), ..self.settings.clone() };
        let mut input = match (path, &self.gemm) {
            (Some(path), _) if Script::is_at(&path) => {
                let script = Script { arguments: arguments.to_vec(), ..self.script.script(path, self.settings.arch) };
                script.open(&settings, self.script.output)?
            }
            _ if !arguments.is_empty() => bail!("only a Python script takes arguments after `--`"),
            (Some(path), _) => input::open(&path, &settings)?,
            (None, Some(description)) => Input::Kernel(Kernel::from_gemm(description.clone(), &settings)?),
            (None, None) => bail!("name a kernel: a file, a cache folder, sample:four-cluster, or --gemm 256x256x64"),
        };
        for wanted in &self.pick {
            input = match input {
                Input::Choice(entries) => pick(entries, wanted)?,
                Input::Kernel(kernel) if *wanted != kernel.name && wanted != "1" => {
                    bail!("there is no kernel `{wanted}`, only {}", kernel.name)
                }
                only => only,
            };
        }
        if let (Input::Kernel(kernel), Some(BackEndChoice::Triton)) = (&input, self.back_end)
            && let Some(back_end) = &kernel.back_end
        {
            back_end.can_build(kernel).context("Triton cannot be the back end")?;
        }
        if let Input::Log(log) = &input
            && let Some(warning) = log.cut_short()
        {
            super::output::warn(warning);
        }
        match (input, self.dump) {
            (Input::Log(log), Some(dump)) => Ok(Input::Kernel(log.kernel(dump.get() - 1)?)),
            (Input::Kernel(_) | Input::Binary(_), Some(_)) => {
                bail!("--dump needs a log that MLIR_ENABLE_DUMP=1 wrote")
            }
            (input, _) => Ok(input),
        }
    }

    /// One kernel's IR. Of a log, that is the final `.ttgir`: what Triton really built.
    pub fn kernel(&self) -> Result<Kernel> {
        KernelArgs::only_kernel(self.open()?, Log::last_ttgir)
    }

    /// The kernel in an input, where `dump` chooses among a log's.
    pub fn only_kernel(input: Input, dump: fn(&Log) -> usize) -> Result<Kernel> {
        match input {
            Input::Kernel(kernel) => Ok(kernel),
            Input::Log(log) => log.kernel(dump(&log)),
            Input::Choice(entries) => {
                bail!("there are {} kernels; choose one with --pick:\n{}", entries.len(), list(&entries))
            }
            Input::Binary(binary) => {
                bail!(
                    "{} is machine code, which only the explorer, `run`, `check` and `explain` take. Pass the kernel's .ttir or .ttgir",
                    binary.path.display()
                )
            }
        }
    }
}

fn pick(entries: Vec<Entry>, wanted: &str) -> Result<Input> {
    let is_wanted = |(number, entry): &(usize, &Entry)| entry.name == wanted || number.to_string() == wanted;
    let chosen: Vec<Entry> = (1..).zip(&entries).filter(is_wanted).map(|(_, entry)| entry.clone()).collect();
    let first = chosen.first().with_context(|| format!("there is no kernel `{wanted}` among:\n{}", list(&entries)))?;
    if chosen.len() == 1 { first.open() } else { Ok(Input::Choice(chosen)) }
}

fn list(entries: &[Entry]) -> String {
    let line = |(number, entry): (usize, &Entry)| {
        let about = match entry.open() {
            Ok(Input::Kernel(Kernel { module, options, .. })) => {
                let tile = dots::tile(&module).map_or(String::new(), |tile| tile + ", ");
                format!("  {tile}{}, {}", counted(options.num_warps, "warp"), counted(options.num_stages, "stage"))
            }
            Ok(Input::Binary(binary)) => {
                binary.num_warps().map_or(String::new(), |it| format!("  {}", counted(it, "warp")))
            }
            _ => String::new(),
        };
        format!("{number:4}  {}  {}{about}", entry.name, entry.about())
    };
    let lines = (1..).zip(entries).take(LISTED).map(line);
    lines.chain((entries.len() > LISTED).then(|| format!("      and {} more", entries.len() - LISTED))).join("\n")
}
