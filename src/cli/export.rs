//! `wavepong export`: a kernel to a folder with a launcher, or into Triton's cache.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use clap::{ArgGroup, Parser};
use itertools::Itertools;

use super::execution::Limit;
use super::kernel::KernelArgs;
use super::output;
use crate::export::{self, CacheEntry, Problem, Variant};
use crate::input::launch::read_launch;
use crate::input::{Input, Kernel, Log, Settings};
use crate::sim::launch::{Launch, Monitor};

const EXAMPLES: &str = "\
Examples:
  wavepong export gemm.ttir --launch launch.json -o to-gpu
  wavepong export sample:four-cluster --versus-options='--pingpong off' -o to-gpu
  wavepong export gemm.ttir --versus gemm.hsaco -o to-gpu
  wavepong export tuned.ttgir --into ~/.triton/cache/KEY
  wavepong export --restore ~/.triton/cache/KEY";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = ArgGroup::new("destination").required(true))]
pub struct Args {
    /// The folder for the HSACO, its inputs, the expected answer and the launcher
    #[arg(short, long, value_name = "DIR", group = "destination")]
    output: Option<PathBuf>,
    /// Put the HSACO into this entry of Triton's cache, and keep the original. KERNEL defaults to the entry
    #[arg(long, value_name = "CACHE_ENTRY", group = "destination")]
    into: Option<PathBuf>,
    /// Bring back the original of an entry that --into patched
    #[arg(long, value_name = "CACHE_ENTRY", group = "destination", conflicts_with_all = ["path", "gemm", "launch"])]
    restore: Option<PathBuf>,
    /// The grid and the arguments, as JSON. Without it, a small launch is made up where the kernel allows
    #[arg(long, value_name = "FILE")]
    launch: Option<PathBuf>,
    /// A second variant to time against the first: another kernel, or an HSACO of the same one
    #[arg(long, value_name = "KERNEL", conflicts_with_all = ["into", "restore"])]
    versus: Option<PathBuf>,
    /// A second variant that differs in these kernel options
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true, conflicts_with_all = ["into", "restore"])]
    versus_options: Option<String>,
    /// Export the kernel even if `check` finds something in it
    #[arg(long)]
    allow_races: bool,
    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    kernel: KernelArgs,
}

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct VersusOptions {
    #[command(flatten)]
    settings: Settings,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let launch = args.launch.as_deref().map(read_launch).transpose()?;
    if let Some(entry) = &args.restore {
        CacheEntry::open(entry)?.restore()?;
        output::say(format_args!("{} holds Triton's own kernel again", entry.display()));
    } else if let Some(entry) = &args.into {
        patch(&args, entry, launch.as_ref())?;
    } else if let Some(folder) = &args.output {
        let variants = args.limit.watch(|monitor| variants(&args, launch.as_ref(), monitor))?;
        variants.iter().try_for_each(|(variant, _)| admit(variant, &args))?;
        export::write_folder(folder, &variants)?;
        output::say(format_args!("on the GPU machine, run: python3 {}", folder.join("launch.py").display()));
    }
    Ok(ExitCode::SUCCESS)
}

fn patch(args: &Args, folder: &Path, launch: Option<&Launch>) -> Result<()> {
    let entry = CacheEntry::open(folder)?;
    let mut source = args.kernel.clone();
    if !source.is_given() {
        source.path = Some(folder.to_owned());
    }
    let kernel = source.kernel()?;
    let variant = args.limit.watch(|monitor| Variant::compile(&kernel.trace(), kernel.spelling, launch, monitor))?;
    admit(&variant, args)?;
    entry.patch(&variant)?;
    if let Some(other) = entry.loaded_instead() {
        output::warn(format_args!(
            "this entry was copied or moved: its group file sends Triton to {}",
            other.display()
        ));
    }
    output::say(format_args!("{} now holds {}; --restore undoes it", folder.display(), variant.description));
    Ok(())
}

fn variants(args: &Args, launch: Option<&Launch>, monitor: &Monitor) -> Result<Vec<(Variant, Problem)>> {
    let build = |kernel: Kernel| {
        let trace = kernel.trace();
        trace.finished()?;
        let problem = Problem::solve(&trace, launch, monitor)?;
        anyhow::Ok((Variant::compile(&trace, kernel.spelling, Some(&problem.launch), monitor)?, problem))
    };
    let first = build(args.kernel.kernel()?)?;
    let second = match second_kernel(args)?.map(|second| second.open()).transpose()? {
        None => return Ok(vec![first]),
        Some(Input::Binary(binary)) => {
            (Variant::from_binary(&binary, &first.0, &first.1.launch, monitor)?, first.1.clone())
        }
        Some(input) => build(KernelArgs::only_kernel(input, Log::last_ttgir)?).context("the second variant")?,
    };
    Ok(vec![first, second])
}

/// The first variant's arguments, with what `--versus` and `--versus-options` change. An HSACO has its own options.
fn second_kernel(args: &Args) -> Result<Option<KernelArgs>> {
    if args.versus.is_none() && args.versus_options.is_none() {
        return Ok(None);
    }
    let words = args.versus_options.as_deref().unwrap_or_default().split_whitespace();
    let changed = VersusOptions::try_parse_from(words).map_err(|error| {
        let text = error.to_string();
        anyhow!("--versus-options: {}", text.lines().next().unwrap_or_default().trim_start_matches("error: "))
    })?;
    let is_built = args.versus.as_ref().is_some_and(|path| path.extension().is_some_and(|ending| ending == "hsaco"));
    let settings = if is_built { changed.settings } else { changed.settings.or(&args.kernel.settings) };
    Ok(Some(match &args.versus {
        Some(path) => KernelArgs { path: Some(path.clone()), gemm: None, pick: Vec::new(), dump: None, settings },
        None => KernelArgs { settings, ..args.kernel.clone() },
    }))
}

/// Refuses a variant in which `check` found something, and says what it could not look at.
fn admit(variant: &Variant, args: &Args) -> Result<()> {
    let Variant { description, report, .. } = variant;
    if !report.findings.is_empty() {
        let found = format!("`check` finds a fault in {description}:\n  {}", report.findings.iter().join("\n  "));
        if !args.allow_races {
            bail!("{found}\nNothing was written. --allow-races exports it all the same");
        }
        output::warn(found);
    }
    for reason in &report.not_checked {
        output::warn(format_args!("not checked: {reason}"));
    }
    Ok(())
}
