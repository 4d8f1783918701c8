//! `wavepong sweep`: a kernel in many configurations, or one loop in many schedules.

mod report;
mod schedules;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::builder::BoolishValueParser;
use signal_hook::consts::SIGINT;

use super::execution::RunArgs;
use super::kernel::KernelArgs;
use super::output::{emit, say, show_progress};
use crate::evaluate::{Builder, Workload};
use crate::export::write_whole;
use crate::input::{Kernel, Log, gemm};
use crate::passes::{Pass, Pingpong};
use crate::sim::launch::Monitor;
use crate::tune::sweep::{self, Depth, Row, Space};
use report::{Format, Report};

/// What a shell reports for a command that Ctrl-C ended.
const INTERRUPTED: u8 = 130;
/// How often the output file is brought up to date.
const SAVE_EVERY: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(
    after_help = "With no list of values, it tries 4 and 8 warps, 1 to 3 stages, both MFMA sizes and both kpacks.

Examples:
  wavepong sweep --gemm 256x256x64 --tiles 256x256x64,256x128x64,128x128x64 --warps 4,8
  wavepong sweep gemm.ttir --verdicts
  wavepong sweep gemm.ttir --stages 2,3 --transposes on,off -o rows.csv
  wavepong sweep sample:declined-tile --schedules -o pair"
)]
pub struct Args {
    #[command(flatten)]
    kernel: KernelArgs,
    /// Stop at the pingpong verdict, without LLVM
    #[arg(long)]
    verdicts: bool,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    /// Print CSV instead of a table
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Also keep the rows in this .json or .csv file, as they are finished. With --schedules, the folder for the pair
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// How many of the best rows to print as triton.Config lines
    #[arg(long, value_name = "N", default_value_t = 3)]
    best: usize,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    lists: Lists,
    #[command(flatten)]
    search: schedules::Args,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Values to try")]
struct Lists {
    /// Tiles, for a script's kernel or a GEMM description
    #[arg(long, value_name = "MxNxK,..", value_delimiter = ',', value_parser = gemm::parse_tile)]
    tiles: Vec<[usize; 3]>,
    /// Sizes of the GEMM, for each of which the whole launch is predicted [default for a description: 16384x16384x16384]
    #[arg(long, value_name = "MxNxK,..", value_delimiter = ',', value_parser = gemm::parse_tile, conflicts_with_all = ["verdicts", "schedules"])]
    sizes: Vec<[usize; 3]>,
    /// Numbers of warps
    #[arg(long, value_name = "N,..", value_delimiter = ',', conflicts_with = "num_warps")]
    warps: Vec<usize>,
    /// Numbers of stages
    #[arg(long, value_name = "N,..", value_delimiter = ',', conflicts_with = "num_stages")]
    stages: Vec<usize>,
    /// Sizes of the matrix instruction, as in --matrix-instr-nonkdim
    #[arg(long, value_name = "N,..", value_delimiter = ',', conflicts_with = "matrix_instr_nonkdim")]
    mfma_sizes: Vec<usize>,
    /// Values of kpack
    #[arg(long, value_name = "N,..", value_delimiter = ',', conflicts_with = "kpack")]
    kpacks: Vec<usize>,
    /// The in-thread transpose: on, off or both
    #[arg(long, value_name = "BOOL,..", value_delimiter = ',', value_parser = BoolishValueParser::new(), hide_possible_values = true, conflicts_with = "in_thread_transpose")]
    transposes: Vec<bool>,
    /// Values of --pingpong: auto, off, or schedules to force
    #[arg(long, value_name = "SCHEDULE,..", value_delimiter = ',', conflicts_with = "pingpong")]
    pingpongs: Vec<Pingpong>,
}

impl Args {
    /// The listed values; with none, the usual ones for each setting that no flag fixes.
    fn space(&self, kernel: &Kernel) -> Space {
        let listed = Space {
            tiles: self.lists.tiles.clone(),
            warps: self.lists.warps.clone(),
            stages: self.lists.stages.clone(),
            matrix_sizes: self.lists.mfma_sizes.clone(),
            kpacks: self.lists.kpacks.clone(),
            transposes: self.lists.transposes.clone(),
            schedules: self.lists.pingpongs.clone(),
        };
        if listed != Space::default() {
            return listed;
        }
        let (mut usual, flags) = (Space::usual(kernel), &self.kernel.settings);
        usual.warps.retain(|_| flags.num_warps.is_none());
        usual.stages.retain(|_| flags.num_stages.is_none());
        usual.matrix_sizes.retain(|_| flags.matrix_instr_nonkdim.is_none());
        usual.kpacks.retain(|_| flags.kpack.is_none());
        usual
    }

    fn printed_format(&self) -> Format {
        match (self.json, self.csv) {
            (true, _) => Format::Json,
            (_, true) => Format::Csv,
            _ => Format::Table,
        }
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut kernel = KernelArgs::only_kernel(args.kernel.open()?, Log::last_ttir)?;
    // A sweep's advice is followed in Triton, wherever the kernel came from.
    kernel.back_end = if args.verdicts { None } else { kernel.back_end.or_else(|| args.kernel.users_triton()) };
    let workload = Workload::of_kernel(&kernel, args.run.request(&kernel)?)?;
    // It is not the workload's monitor, since an interrupted search still checks its best schedule.
    let stop = Monitor::default();
    signal_hook::flag::register(SIGINT, stop.cancel_flag()).context("cannot catch Ctrl-C")?;
    if args.search.schedules {
        schedules::run(&args.search, &kernel, &workload, args.json, args.output.as_deref(), &stop)?;
    } else {
        sweep_configurations(&args, &kernel, &workload, &stop)?;
    }
    Ok(if stop.is_cancelled() { INTERRUPTED.into() } else { ExitCode::SUCCESS })
}

fn sweep_configurations(args: &Args, kernel: &Kernel, workload: &Arc<Workload>, stop: &Monitor) -> Result<()> {
    ensure!(
        kernel.done < Pass::Pingpong,
        "{} has every setting built in: sweep the kernel's .ttir, or search this file's schedules with --schedules",
        kernel.module.source.name
    );
    let configurations = args.space(kernel).configurations(kernel)?;
    let sizes = if args.verdicts { Vec::new() } else { sweep::sizes(&args.lists.sizes, kernel, workload)? };
    let file = args.output.as_deref().map(|path| Format::of_file(path).map(|format| (path, format))).transpose()?;
    let save = |report: &Report| file.map_or(Ok(()), |(path, format)| write_whole(path, report.render(format)?));
    let mut report = Report {
        kernel,
        builder: Builder::for_variants_of(kernel),
        loops: &workload.loops,
        sizes: &sizes,
        rows: Vec::new(),
        planned: configurations.len(),
        best: args.best,
    };
    save(&report)?;

    let depth = if args.verdicts { Depth::Verdicts } else { Depth::MachineCode };
    let (sender, finished) = mpsc::channel::<Row>();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            sweep::sweep(kernel, workload, &configurations, &sizes, depth, stop, move |row| drop(sender.send(row)))
        });
        let mut saved = Instant::now();
        for row in finished {
            report.add(row);
            show_progress(&format!("{} of {} configurations", report.finished(), report.planned));
            if saved.elapsed() > SAVE_EVERY {
                // The last save reports whatever goes wrong here.
                let _ = save(&report);
                saved = Instant::now();
            }
        }
    });
    show_progress("");
    emit(report.render(args.printed_format())?)?;
    if report.finished() < report.planned {
        say(format_args!("interrupted after {} of {} configurations", report.finished(), report.planned));
    }
    save(&report)
}
