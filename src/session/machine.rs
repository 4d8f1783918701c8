//! The exploration of a code object that comes without IR: one build, and the jobs that work on it.

use std::num::NonZeroUsize;
use std::sync::Arc;

use anyhow::Result;

use super::{BuildJobs, Workers};
use crate::evaluate::loops::matrix_loops;
use crate::evaluate::{Build, Code, Request, Workload};
use crate::input::Binary;

/// A code object that has been disassembled, which can be done on any thread.
pub struct PreparedBinary {
    binary: Binary,
    build: Arc<Build>,
    code: Arc<Code>,
    /// The header of each loop with matrix instructions, in the order in which `--loop` counts them.
    headers: Vec<usize>,
    /// What looks like a mistake in the launch.
    pub warnings: Vec<String>,
}

pub struct MachineSession {
    opened: PreparedBinary,
    workers: Workers,
    /// The check does not depend on the loop, so it stays with the build as it was opened.
    checked: BuildJobs,
    /// The same code on another loop.
    on_other_loop: Option<BuildJobs>,
}

impl PreparedBinary {
    pub fn new(binary: Binary, workers: &Workers) -> Result<PreparedBinary> {
        let (request, warnings) = (workers.binary_requester)(&binary)?;
        let build = Build::of_binary(&binary, &Workload::of_binary(&binary, request));
        let code = build.code()?.clone();
        if build.workload.request.measured.is_some() {
            build.thread_trace()?;
        }
        if build.workload.request.loop_number.is_some() {
            build.timed_loop()?;
        }
        let headers = matrix_loops(&code).iter().map(|found| found.cycle.header).collect();
        Ok(PreparedBinary { binary, build, code, headers, warnings })
    }
}

impl MachineSession {
    pub fn new(opened: PreparedBinary, workers: &Workers) -> MachineSession {
        let checked = BuildJobs::new(opened.build.clone(), workers);
        MachineSession { opened, workers: workers.clone(), checked, on_other_loop: None }
    }

    pub fn name(&self) -> String {
        self.opened.binary.name()
    }

    pub fn code(&self) -> &Code {
        &self.opened.code
    }

    pub fn is_busy(&self) -> bool {
        self.workers.are_busy()
    }

    pub fn checked(&self) -> &BuildJobs {
        &self.checked
    }

    /// The jobs that are about the loop on show.
    pub fn timed(&self) -> &BuildJobs {
        self.on_other_loop.as_ref().unwrap_or(&self.checked)
    }

    pub fn loop_count(&self) -> usize {
        self.opened.headers.len()
    }

    /// The number of the loop on show, from 1, once it is known.
    pub fn loop_number(&self) -> Option<usize> {
        let header = self.timed().code().value()?.timed_loop.as_ref()?.cycle.header;
        Some(1 + self.opened.headers.iter().position(|&listed| listed == header)?)
    }

    pub fn show_next_loop(&mut self) {
        let request = &self.timed().build.workload.request;
        let Some(number) = request.loop_number.map(NonZeroUsize::get).or(self.loop_number()) else {
            return;
        };
        let request = Request { loop_number: NonZeroUsize::new(number % self.loop_count() + 1), ..request.clone() };
        let build = self.opened.build.on(&Workload::of_binary(&self.opened.binary, request));
        if let Some(replaced) = self.on_other_loop.replace(BuildJobs::unchecked(build, &self.workers)) {
            replaced.build.workload.monitor.cancel();
        }
    }
}

impl Drop for MachineSession {
    fn drop(&mut self) {
        self.checked.build.workload.monitor.cancel();
        self.timed().build.workload.monitor.cancel();
    }
}
