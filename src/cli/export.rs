//! `wavepong export`: a kernel to a folder with a launcher, or into Triton's cache.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use clap::{ArgGroup, Parser};

use super::execution::{RunArgs, with_progress};
use super::kernel::KernelArgs;
use super::output;
use crate::evaluate::{Build, Builder, Evaluation, Workload};
use crate::export::{self, CacheEntry, Outgoing, Problem, Races, Variant};
use crate::input::{Input, Kernel, Log, Settings};

const EXAMPLES: &str = "\
Examples:
  wavepong export gemm.ttir --launch launch.json -o to-gpu
  wavepong export sample:four-cluster --versus-options='--pingpong off' -o to-gpu
  wavepong export captured --pick 1 --build triton -o to-gpu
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
    /// Whose build the launcher runs [default: wavepong]
    #[arg(long, value_enum, conflicts_with_all = ["into", "restore"])]
    build: Option<Builder>,
    /// A second variant to time against the first: another kernel, or an HSACO of the same one
    #[arg(long, value_name = "KERNEL", conflicts_with_all = ["into", "restore"])]
    versus: Option<PathBuf>,
    /// A second variant that differs in these kernel options
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true, conflicts_with_all = ["into", "restore"])]
    versus_options: Option<String>,
    /// Export the schedule as it is: do not mend its races, nor refuse what `check` finds
    #[arg(long)]
    allow_races: bool,
    #[command(flatten)]
    run: RunArgs,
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
    if let Some(entry) = &args.restore {
        CacheEntry::open(entry)?.restore()?;
        output::say(format_args!("{} holds Triton's own kernel again", entry.display()));
    } else if let Some(entry) = &args.into {
        patch(&args, entry)?;
    } else if let Some(folder) = &args.output {
        export::write_folder(folder, &variants(&args)?)?;
        output::say(format_args!("on the GPU machine, run: python3 {}", folder.join("launch.py").display()));
    }
    Ok(ExitCode::SUCCESS)
}

fn patch(args: &Args, folder: &Path) -> Result<()> {
    let entry = CacheEntry::open(folder)?;
    let mut source = args.kernel.clone();
    if !source.is_given() {
        source.path = Some(folder.to_owned());
    }
    let (variant, _) = build(args, &source.kernel()?, None)?;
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

/// Our build of a kernel, mended and checked.
fn build(args: &Args, kernel: &Kernel, other: Option<&Kernel>) -> Result<(Variant, Arc<Workload>)> {
    let races = Races::allowed_if(args.allow_races);
    let workload = Workload::of_kernel(kernel, args.run.request(kernel)?)?;
    let outgoing = Outgoing::of(&Build::of_kernel(kernel, &workload), races)?;
    let description = export::describe(kernel, other);
    let variant = with_progress(&workload.monitor, || Variant::of_ours(&outgoing, kernel.spelling, description))?;
    variant.admit(races)?.iter().for_each(output::warn);
    if outgoing.mend.is_some() {
        output::tell_of(&outgoing);
    }
    Ok((variant, workload))
}

/// Triton's build of a kernel, checked. Machine code cannot be mended.
fn tritons_build(args: &Args, kernel: &Kernel) -> Result<(Variant, Arc<Workload>)> {
    let Evaluation { triton, workload, .. } = Evaluation::of_kernel(kernel, args.run.request(kernel)?)?;
    let build = triton.context("there is no HSACO that Triton built with these options beside it")?;
    let description = format!("Triton's build of {}", kernel.name);
    let variant = with_progress(&workload.monitor, || Variant::of_file(&build, &kernel.module, description))?;
    variant.admit(Races::allowed_if(args.allow_races))?.iter().for_each(output::warn);
    Ok((variant, workload))
}

fn variants(args: &Args) -> Result<Vec<(Variant, Problem)>> {
    let solved = |builder: Option<Builder>, kernel: &Kernel, other: Option<&Kernel>| {
        let (variant, workload) = match builder {
            Some(Builder::Triton) => tritons_build(args, kernel)?,
            _ => build(args, kernel, other)?,
        };
        anyhow::Ok((variant, Problem::solve(&workload)?, workload))
    };
    let first = args.kernel.kernel()?;
    match second_kernel(args)?.map(|second| second.open()).transpose()? {
        None => {
            let (variant, problem, _) = solved(args.build, &first, None)?;
            Ok(vec![(variant, problem)])
        }
        Some(Input::Binary(binary)) => {
            let (ours, problem, workload) = solved(args.build, &first, None)?;
            let build = Build::of_binary(&binary, &workload);
            let path = binary.path.display();
            let fit = ours.check_replaces(&build.code()?.artifact);
            fit.with_context(|| format!("{path} is not a build of the same kernel"))?;
            let description = format!("{} of {}, as {path} holds it", build.builder.phrase(), first.name);
            let theirs = Variant::of_file(&build, &ours.module, description)?;
            theirs.admit(Races::allowed_if(args.allow_races))?.iter().for_each(output::warn);
            Ok(vec![(ours, problem.clone()), (theirs, problem)])
        }
        Some(input) => {
            let second = KernelArgs::only_kernel(input, Log::last_ttgir)?;
            let (one, one_problem, _) = solved(args.build, &first, Some(&second))?;
            let (other, other_problem, _) = solved(None, &second, Some(&first)).context("the second variant")?;
            Ok(vec![(one, one_problem), (other, other_problem)])
        }
    }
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
    // A plan is timed against what it replaces, so the second variant has only one that it is given.
    let inherited = Settings { plan: None, ..args.kernel.settings.clone() };
    let settings = if is_built { changed.settings } else { changed.settings.or(&inherited) };
    Ok(Some(match &args.versus {
        Some(path) => {
            let script = args.kernel.script.for_another(path);
            KernelArgs {
                path: Some(path.clone()),
                gemm: None,
                pick: Vec::new(),
                dump: None,
                settings,
                script,
                back_end: None,
            }
        }
        None => KernelArgs { settings, ..args.kernel.clone() },
    }))
}
