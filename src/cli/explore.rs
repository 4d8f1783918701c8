//! `wavepong [KERNEL]`: the explorer.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::execution::{MeasuredArgs, RunArgs};
use super::kernel::KernelArgs;
use super::output;
use crate::export::write_whole;
use crate::input::ScriptOutput;
use crate::session::Workers;
use crate::tui::script::{self, Keys, Size};
use crate::tui::{App, Screen, Theme, svg, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    kernel: KernelArgs,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    trace: MeasuredArgs,
    /// Look for the kernel's Python under this folder too. It can be repeated
    #[arg(long, value_name = "DIR", help_heading = "Python")]
    source: Vec<PathBuf>,
    #[command(flatten)]
    screen: ScreenArgs,
}

/// How the explorer is shown.
#[derive(clap::Args)]
#[command(next_help_heading = "Screen")]
pub struct ScreenArgs {
    /// The colours; by default, those that suit the terminal, or plain under NO_COLOR
    #[arg(long, value_enum)]
    theme: Option<Theme>,
    /// Look for races by following synchronisation alone, without running the kernel in the background
    #[arg(long)]
    quick_check: bool,
    /// Write the screen to a file instead of using the terminal: SVG for a .svg, else text; - is standard output
    #[arg(long, value_name = "FILE")]
    screenshot: Option<PathBuf>,
    /// Keys to press before the screenshot, such as "3 + right enter"
    #[arg(long, requires = "screenshot", allow_hyphen_values = true)]
    keys: Option<Keys>,
    /// The screenshot's size
    #[arg(long, value_name = "COLUMNSxROWS", default_value = "120x36", requires = "screenshot")]
    size: Size,
}

pub fn run(args: Args) -> Result<ExitCode> {
    for folder in &args.source {
        ensure!(folder.is_dir(), "--source needs a folder, and {} is none", folder.display());
    }
    let mut kernel = args.kernel;
    let run = RunArgs { measured: args.trace.measured, ..args.run };
    args.screen.show(|workers| {
        let run_binary = run.clone();
        let workers = Workers {
            requester: Arc::new(move |kernel| run.request_quietly(kernel)),
            binary_requester: Arc::new(move |binary| run_binary.request_for_binary_quietly(binary)),
            source_folders: args.source,
            ..workers
        };
        let first = match kernel.is_given() {
            true => {
                let input = kernel.open()?;
                kernel.script.output = ScriptOutput::Hidden;
                Screen::open(input, Arc::new(move || kernel.open()), &workers)?
            }
            false => Screen::gallery(&kernel.settings, &workers),
        };
        Ok(App::new(first, workers))
    })
}

impl ScreenArgs {
    pub fn show(self, start: impl FnOnce(Workers) -> Result<App>) -> Result<ExitCode> {
        let start = |workers| start(Workers { runs_kernels: !self.quick_check, ..workers });
        let Some(path) = self.screenshot else {
            return terminal::run(self.theme, start).map(|()| ExitCode::SUCCESS);
        };
        let theme = self.theme.unwrap_or(Theme::Dark);
        let screen = script::screen_after(&self.keys.unwrap_or_default(), self.size, theme, start)?;
        match path.extension() {
            _ if path.as_os_str() == "-" => output::emit(script::text(&screen))?,
            Some(extension) if extension == "svg" => write_whole(&path, svg::picture(&screen, theme))?,
            _ => write_whole(&path, script::text(&screen))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
