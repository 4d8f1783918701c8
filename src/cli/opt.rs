//! `wavepong opt`: single passes from text to text, under `triton-opt`'s flag names.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow, bail};
use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches};
use itertools::Itertools;

use super::output;
use crate::input::{self, Kernel, Metadata, Settings};
use crate::ir::{self, Module};
use crate::passes::{Context, Options, Pass, simplify};
use crate::target::Arch;

const EXAMPLES: &str = "\
Examples:
  wavepong opt in.mlir --tritonamdgpu-block-pingpong=num-stages=2
  wavepong opt in.mlir --tritonamdgpu-accelerate-matmul=\"matrix-instruction-size=16 kPack=2\" -o out.mlir
  wavepong opt gemm.ttir --through pipeline";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A file of IR, or sample:NAME; `-` is standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Write here instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Take each part between `// -----` lines as a module of its own
    #[arg(long)]
    split_input_file: bool,
    /// Accepted so that `triton-opt`'s command lines work. It changes nothing: an unknown op is still an error
    #[arg(long = "allow-unregistered-dialect")]
    _allow_unregistered_dialect: bool,
    /// First run the pipeline, from the file's stage through this pass
    #[arg(long, value_name = "PASS", value_parser = Settings::parse_stage)]
    through: Option<Pass>,
    #[command(flatten)]
    passes: Requests,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone, Copy)]
enum Action {
    Pass(Pass),
    Canonicalize,
    Cse,
}

const FLAGS: [(&str, Action, &str); 11] = [
    (
        "tritonamdgpu-accelerate-matmul",
        Action::Pass(Pass::SelectMatrix),
        "Select matrix instructions [arch-generation-name, matrix-instruction-size, kPack]",
    ),
    ("tritonamdgpu-in-thread-transpose", Action::Pass(Pass::Transpose), "Transpose operands in registers"),
    ("tritonamdgpu-block-pingpong", Action::Pass(Pass::Pingpong), "Apply a pingpong schedule [num-stages]"),
    ("tritonamdgpu-warp-pipeline", Action::Pass(Pass::WarpPipeline), "Cut a Gluon kernel into its stages"),
    (
        "convert-warp-pipeline",
        Action::Pass(Pass::ConvertWarpPipeline),
        "Turn stages into barriers and priorities [gfx-arch]",
    ),
    ("tritongpu-assign-latencies", Action::Pass(Pass::AssignLatencies), "Give each load a latency [num-stages]"),
    ("tritongpu-schedule-loops", Action::Pass(Pass::ScheduleLoops), "Give each op a stage and a place"),
    ("tritongpu-pipeline", Action::Pass(Pass::Pipeline), "Expand the scheduled loops [num-stages]"),
    ("tritoninstrument-concurrency-sanitizer", Action::Pass(Pass::Sanitize), "Add the sanitizer's tracking ops"),
    ("canonicalize", Action::Canonicalize, "Fold constants and remove dead ops"),
    ("cse", Action::Cse, "Merge equal ops"),
];

/// The passes in the order given, each with its `name=value` options. A derived parser would lose that order.
struct Requests(Vec<(String, Action, String)>);

impl clap::Args for Requests {
    fn augment_args(command: Command) -> Command {
        let arg =
            |name| Arg::new(name).long(name).action(ArgAction::Append).help_heading("Passes, run in the order given");
        let flags = FLAGS.map(|(name, _, help)| {
            arg(name).help(help).value_name("OPTIONS").num_args(0..=1).require_equals(true).default_missing_value("")
        });
        command.args(flags).arg(
            arg("pass")
                .value_name("PASS")
                .value_parser(Settings::parse_stage)
                .help("Any pass of the pipeline, by its name"),
        )
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Requests {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let places = |name| matches.indices_of(name).into_iter().flatten();
        let by_flag = FLAGS.into_iter().flat_map(|(name, action, _)| {
            let options = matches.get_many::<String>(name).into_iter().flatten();
            places(name).zip(options.map(move |options| (format!("--{name}"), action, options.clone())))
        });
        let named = matches.get_many::<Pass>("pass").into_iter().flatten();
        let by_name = places("pass").zip(named.map(|&pass| (pass.to_string(), Action::Pass(pass), String::new())));
        Ok(Requests(by_flag.chain(by_name).sorted_by_key(|(place, _)| *place).map(|(_, request)| request).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|requests| *self = requests)
    }
}

/// MLIR's tools take a long flag with one dash too, and people's scripts use both.
pub fn with_two_dashes(arguments: impl Iterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    arguments.map(|argument| {
        if !is_long_flag_with_one_dash(&argument) {
            return argument;
        }
        let mut with_two = OsString::from("-");
        with_two.push(argument);
        with_two
    })
}

fn is_long_flag_with_one_dash(argument: &OsStr) -> bool {
    let Some(flag) = argument.to_str().and_then(|text| text.strip_prefix('-')) else {
        return false;
    };
    let name = flag.split_once('=').map_or(flag, |(name, _)| name);
    matches!(name, "split-input-file" | "allow-unregistered-dialect") || FLAGS.iter().any(|(known, ..)| *known == name)
}

pub fn run(args: Args) -> Result<ExitCode> {
    input::refuse_other_stages(&args.file)?;
    let (source, recorded) = match input::samples::at(&args.file)? {
        Some(sample) => sample.read()?,
        None => (input::read_text(&args.file)?, Metadata::settings_beside(&args.file, &args.settings)?),
    };
    let ranges = input::module_ranges(&source.text);
    if ranges.len() > 1 && !args.split_input_file {
        bail!("{} holds {} modules: add --split-input-file", source.name, ranges.len());
    }
    let texts = ranges.into_iter().map(|range| transform(input::parse_module(&source, range)?, &args, &recorded));
    let text = texts.collect::<Result<Vec<_>>>()?.join(&format!("\n{}\n\n", input::SEPARATOR));
    match args.output.filter(|path| path != "-") {
        Some(path) => crate::export::write_whole(&path, text)?,
        None => output::emit(text)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn transform(mut module: Module, args: &Args, recorded: &Settings) -> Result<String> {
    let in_module = Kernel::settings_in(&module).unwrap_or_default();
    let mut options = args.settings.or(recorded).or(&in_module).options();
    // A plan is applied at the pingpong step, so the pipeline runs at least that far.
    let through = if args.settings.plan.is_some() { args.through.max(Some(Pass::Pingpong)) } else { args.through };
    let mut is_final = through >= Some(Pass::CACHED);
    if let Some(last) = through {
        let kernel = Kernel::new(module, Some(args.file.clone()), &args.settings, recorded)?;
        is_final |= kernel.done >= Pass::CACHED;
        let trace = kernel.trace_through(last);
        output::warnings(trace.decisions().map(|(_, decision)| decision));
        module = Module::clone(trace.finished()?);
    } else if let (Some(asked), Some(actual)) = (args.settings.num_warps, in_module.num_warps)
        && asked != actual
    {
        bail!(
            "{} was made with --num-warps {actual}, so it cannot take --num-warps {asked}: pass the kernel's .ttir instead",
            module.source.name
        );
    }
    options.num_warps = module.num_warps().unwrap_or(options.num_warps);
    for (name, action, pass_options) in &args.passes.0 {
        let options = with_pass_options(&options, pass_options).with_context(|| name.clone())?;
        apply(&mut module, *action, &options)?;
        ir::verify(&module).map_err(|error| error.prefixed(format!("after `{name}`")))?;
    }
    let spelling = input::spelling(&module, options.rules);
    Ok(if is_final { crate::passes::waits::ttgir_text(&module, spelling) } else { ir::print(&module, spelling) })
}

fn apply(module: &mut Module, action: Action, options: &Options) -> ir::Result<()> {
    // A pass that is asked for by name runs whatever the GPU.
    let mut options = options.clone();
    options.codegen.pingpong_on_any_gpu = true;
    let mut cx = Context::new(&options);
    match action {
        Action::Pass(pass) => pass.run_alone(module, &mut cx)?,
        Action::Canonicalize => simplify::canonicalize(module, &mut cx)?,
        Action::Cse => simplify::cse(module, &mut cx)?,
    }
    output::warnings(cx.decisions());
    Ok(())
}

fn with_pass_options(options: &Options, text: &str) -> Result<Options> {
    let mut options = options.clone();
    for option in text.trim_matches(['"', '\'']).split_whitespace() {
        let (name, value) = option.split_once('=').ok_or_else(|| anyhow!("expected name=value, found `{option}`"))?;
        let number = || value.parse().map_err(|_| anyhow!("`{name}` needs a number, not `{value}`"));
        match name {
            "arch-generation-name" | "gfx-arch" | "arch" => {
                options.arch = value.parse().map_err(|_| anyhow!(Arch::refusal(value)))?
            }
            "matrix-instruction-size" => options.matrix_instr_nonkdim = number()?,
            "kPack" => options.kpack = number()?,
            "num-stages" | "num_stages" => options.num_stages = number()?,
            _ => bail!(
                "`{name}` is no option; they are arch-generation-name, gfx-arch, matrix-instruction-size, kPack and num-stages"
            ),
        }
    }
    input::validate(&options)?;
    Ok(options)
}
