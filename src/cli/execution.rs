//! What the commands that run or time a kernel share: the launch, the loop, the limit, and a line of progress.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use anyhow::Result;

use super::kernel::KernelArgs;
use super::output::{self, show_progress};
use crate::evaluate::{Evaluation, Request};
use crate::input::launch::{self, UserLaunch};
use crate::input::thread_trace::ThreadTrace;
use crate::input::{Binary, Input, Kernel, Log, read_text};
use crate::sim::launch::Monitor;
use crate::sim::timing::Parameters;
use crate::text::printable;

const PROGRESS_EVERY: Duration = Duration::from_millis(500);

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Running and timing")]
pub struct RunArgs {
    /// The grid and the arguments, as JSON [default: NAME.launch.json beside the kernel, else launches are made up]
    #[arg(long, value_name = "FILE")]
    pub launch: Option<PathBuf>,
    /// The loop to show and time, as `explain` numbers them [default: the one with the most matrix work]
    #[arg(long = "loop", value_name = "N")]
    pub loop_number: Option<NonZeroUsize>,
    /// The most steps that one workgroup may take; a step is about one instruction of one warp [default: 25000000]
    #[arg(long, value_name = "N")]
    pub max_steps: Option<u64>,
    /// Parameters for the timing model, as `wavepong fit` writes them
    #[arg(long, value_name = "FILE", value_parser = read_timings)]
    pub timings: Option<Arc<Parameters>>,
    /// Set by the commands that take [`MeasuredArgs`]
    #[arg(skip)]
    pub measured: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Running and timing")]
pub struct MeasuredArgs {
    /// Lay a thread trace of the kernel, as `rocprofv3 --att` writes it, over the prediction
    #[arg(long, value_name = "DIR")]
    pub measured: Option<PathBuf>,
}

fn read_timings(path: &str) -> Result<Arc<Parameters>, String> {
    let parameters = read_text(Path::new(path)).and_then(|source| Parameters::parse(&source.text));
    parameters.map(Arc::new).map_err(|error| printable(&format!("{error:#}")))
}

impl RunArgs {
    pub fn request(&self, kernel: &Kernel) -> Result<Request> {
        let (request, warnings) = self.request_quietly(kernel)?;
        warnings.iter().for_each(output::warn);
        Ok(request)
    }

    /// The request, with what looks like a mistake in its launch.
    pub fn request_quietly(&self, kernel: &Kernel) -> Result<(Request, Vec<String>)> {
        let file = self.launch_file(kernel.path.as_deref());
        let given = file.map(|file| launch::read_for(&file, &kernel.module)).transpose()?;
        Ok(self.with_launch(given, self.thread_trace(&kernel.name)?))
    }

    pub fn request_for_binary(&self, binary: &Binary) -> Result<Request> {
        let (request, warnings) = self.request_for_binary_quietly(binary)?;
        warnings.iter().for_each(output::warn);
        Ok(request)
    }

    pub fn request_for_binary_quietly(&self, binary: &Binary) -> Result<(Request, Vec<String>)> {
        let file = self.launch_file(Some(&binary.path));
        let given = file.map(|file| launch::read_for_binary(&file, binary)).transpose()?;
        Ok(self.with_launch(given, self.thread_trace(&binary.kernel.metadata.name)?.or(binary.trace.clone())))
    }

    fn thread_trace(&self, symbol: &str) -> Result<Option<Arc<ThreadTrace>>> {
        self.measured.as_ref().map(|path| ThreadTrace::find(path, symbol).map(Arc::new)).transpose()
    }

    /// The evaluation of one kernel or HSACO. Of a log, `dump` chooses the module.
    pub fn evaluate(&self, input: Input, dump: fn(&Log) -> usize) -> Result<Evaluation> {
        if let Input::Binary(binary) = &input {
            let evaluation = Evaluation::of_binary(binary, self.request_for_binary(binary)?);
            // A file that is no HSACO is bad input, not a kernel that could not be checked.
            evaluation.builds()[0].code()?;
            return Ok(evaluation);
        }
        let kernel = KernelArgs::only_kernel(input, dump)?;
        Evaluation::of_kernel(&kernel, self.request(&kernel)?)
    }

    fn launch_file(&self, kernel: Option<&Path>) -> Option<PathBuf> {
        self.launch.clone().or_else(|| launch::beside(kernel?))
    }

    fn with_launch(&self, given: Option<UserLaunch>, measured: Option<Arc<ThreadTrace>>) -> (Request, Vec<String>) {
        let mut request = Request {
            launch: None,
            loop_number: self.loop_number,
            max_steps: self.max_steps,
            measured,
            made_up_trace: None,
            timings: self.timings.clone(),
        };
        let Some(UserLaunch { launch, warnings }) = given else {
            return (request, Vec::new());
        };
        request.launch = Some(Arc::new(launch));
        (request, warnings)
    }
}

/// Does some work that runs under `monitor`. If it takes a while, a terminal shows its progress.
pub fn with_progress<T>(monitor: &Monitor, work: impl FnOnce() -> T) -> T {
    std::thread::scope(|scope| {
        let (_working, ended) = channel::<()>();
        scope.spawn(move || {
            while ended.recv_timeout(PROGRESS_EVERY) == Err(RecvTimeoutError::Timeout) {
                let (finished, all) = monitor.workgroups();
                show_progress(&format!("{finished} of {all} workgroups, {} steps", monitor.steps()));
            }
            show_progress("");
        });
        work()
    })
}
