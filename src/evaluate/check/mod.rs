//! Judges a kernel: races in its IR and its machine code, the sanitizer's faults, and numbers that change on the way.

mod finding;
mod machine;
mod numbers;
mod report;
mod scene;
mod steps;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use super::launches::{DEFAULT_TRIPS, make_up_launch};
pub use finding::{Access, Finding, Kind, Origin, Place};
pub use machine::{check_machine_code, machine_error};
use numbers::Comparison;
use rayon::prelude::*;
pub use report::{Report, Verdict};
use scene::Scene;
pub use scene::of_failure;
pub use steps::{quick_races, runnable};

use crate::codegen;
use crate::ir::{Module, OpKind};
use crate::passes::{Pass, Trace};
use crate::sim::interpret::{self, Run};
use crate::sim::launch::{Launch, Monitor, Outcome};
use crate::sim::machine::{Program, run as emulate};

const TOO_SHORT: &str = "the pipelined loop, which the made-up launch is too short to enter: give one with --launch";

/// Runs every step of a trace and its HSACO on `launch`, or on one that is made up.
pub fn check(trace: &Trace, launch: Option<&Launch>, monitor: &Monitor) -> Report {
    if let Some(launch) = launch {
        return Check::new(trace, launch, monitor, None).run();
    }
    let mut report = match make_up_launch(&trace.steps[0].module, DEFAULT_TRIPS) {
        Ok(made_up) => {
            let mut report = Check::new(trace, &made_up.launch, monitor, Some(made_up.summary())).run();
            // Pipelining peels trips off a loop, which may leave it none.
            let skipped = |pass| made_up.skipped_loops(trace.module_after(pass));
            if skipped(Pass::ScheduleLoops).zip(skipped(Pass::Pipeline)).is_some_and(|(before, after)| after > before) {
                report.not_checked.push(TOO_SHORT.into());
            }
            report
        }
        Err(reason) => Report::unchecked(reason),
    };
    // Synchronisation can be followed further than the launch went, and a race that it shows is one all the same.
    if report.findings.is_empty() {
        report.findings = quick_races(trace);
        steps::trace_back(trace, &mut report.findings);
    }
    report
}

struct Check<'a> {
    trace: &'a Trace,
    launch: &'a Launch,
    monitor: &'a Monitor,
    comparison: Comparison,
    report: Report,
}

impl<'a> Check<'a> {
    fn new(trace: &'a Trace, launch: &'a Launch, monitor: &'a Monitor, made_up_launch: Option<String>) -> Self {
        let comparison = Comparison::of(&trace.steps[0].module, launch);
        Self { trace, launch, monitor, comparison, report: Report { made_up_launch, ..Report::default() } }
    }

    fn run(mut self) -> Report {
        let Some(expected) = self.input() else {
            return self.report;
        };
        match self.trace.finished() {
            Ok(last) => {
                let agree = self.steps_agree(&expected, self.trace.steps.len() - 1);
                let agree = self.last_step(last, agree.then_some(&expected));
                if self.trace.options.arch.is_amd() {
                    self.machine_code(last, agree.then_some(&expected));
                }
            }
            Err(error) => {
                self.steps_agree(&expected, self.trace.steps.len());
                self.report.not_checked.push(format!("races, because a pass failed: {error}"));
            }
        }
        self.report
    }

    fn run_step(&self, index: usize) -> Result<Run, interpret::Error> {
        interpret::run(
            &runnable(&self.trace.steps[index].module, &self.trace.options),
            self.launch,
            false,
            self.monitor,
        )
    }

    /// The numbers that all later steps must give. A kernel is not to blame for a launch that we got wrong.
    fn input(&mut self) -> Option<Outcome> {
        let (input, is_made_up) = (&self.trace.steps[0].module, self.report.made_up_launch.is_some());
        let is_own = |op| input.is_live(op) && matches!(input[op].kind, OpKind::Assert { .. });
        let misfit = match self.run_step(0) {
            Ok(run) => match run.failures.iter().find(|failure| is_made_up && is_own(failure.op)) {
                Some(failure) => input.error(failure.op, &failure.message),
                None => return Some(run.outcome),
            },
            Err(interpret::Error::OutOfBounds(error)) if is_made_up => error,
            Err(error) => {
                self.fault(0, error);
                return None;
            }
        };
        self.report
            .not_checked
            .push(format!("the made-up launch does not suit the kernel ({misfit}): give one with --launch"));
        None
    }

    fn fault(&mut self, index: usize, error: interpret::Error) {
        let origin = steps::origin(self.trace, index);
        match error {
            interpret::Error::OutOfBounds(error) => {
                self.find(Finding::plain(Kind::OutOfBounds, format!("{error}.")), origin)
            }
            error => self.report.not_checked.push(format!("step \"{}\": {error}", origin.title)),
        }
    }

    fn find(&mut self, finding: Finding, origin: Origin) {
        self.report.findings.push(Finding { step: Some(origin), ..finding });
    }

    fn agree(&mut self, expected: &Outcome, got: &Outcome, origin: Origin) -> bool {
        let Some((buffer, sentence)) = self.comparison.difference(&expected.buffers, &got.buffers) else {
            return true;
        };
        self.find(Finding { buffer: Some(buffer), ..Finding::plain(Kind::WrongNumbers, sentence + ".") }, origin);
        false
    }

    /// Compares the steps before `end` with the input, and reports the first that differs.
    fn steps_agree(&mut self, expected: &Outcome, end: usize) -> bool {
        let differs = |run: &Run| self.comparison.difference(&expected.buffers, &run.outcome.buffers).is_some();
        let runs = steps::changed(self.trace, end).into_par_iter().map(|index| (index, self.run_step(index)));
        match runs.find_first(|(_, run)| run.as_ref().map_or(true, differs)) {
            Some((index, Ok(run))) => self.agree(expected, &run.outcome, steps::origin(self.trace, index)),
            Some((index, Err(error))) => {
                self.fault(index, error);
                false
            }
            None => true,
        }
    }

    /// Runs the last step with hazards and the sanitizer on. Says whether its numbers are the `expected` ones.
    fn last_step(&mut self, last: &Arc<Module>, expected: Option<&Outcome>) -> bool {
        let index = self.trace.steps.len() - 1;
        let run = |watched: Arc<Module>| Ok((interpret::run(&watched, self.launch, true, self.monitor)?, watched));
        let (run, watched) = match steps::with_sanitizer(last).and_then(run) {
            Ok(ran) => ran,
            Err(error) => {
                // Without expected numbers, an earlier step has been blamed already.
                if expected.is_some() {
                    self.fault(index, error);
                }
                return false;
            }
        };
        let subject = if self.trace.options.arch.is_amd() { "races in the IR" } else { "the sanitizer's assertions" };
        self.report.checked.push(subject.into());
        let mut findings = Scene::of_ir(&watched).all_findings(&run.outcome.hazards, &run.failures);
        steps::trace_back(self.trace, &mut findings);
        self.report.findings.extend(findings);
        let agree =
            expected.is_some_and(|expected| self.agree(expected, &run.outcome, steps::origin(self.trace, index)));
        self.report.checked.extend(agree.then(|| "the numbers of every step".into()));
        agree
    }

    fn machine_code(&mut self, last: &Module, expected: Option<&Outcome>) {
        let artifact = match codegen::compile(last, &self.trace.options) {
            Ok(artifact) => artifact,
            Err(error) => {
                return self.report.not_checked.push(format!("the machine code: {error}"));
            }
        };
        let program = Program::new(&artifact);
        let run = emulate(&program, self.launch, true, self.monitor);
        let scene = Scene { module: Some(last), machine: Some((&program, &|instruction| artifact.op_of(instruction))) };
        let Report { mut findings, checked, not_checked, .. } = machine::judge(&scene, &run);
        self.report.checked.extend(checked);
        self.report.not_checked.extend(not_checked);

        let origin = Origin { index: None, title: "machine code".into() };
        let is_known = |finding: &Finding, known: &Finding| {
            known.has_same_ops(finding) || (finding.accesses.is_empty() && known.kind == finding.kind)
        };
        findings.retain(|finding| !self.report.findings.iter().any(|known| is_known(finding, known)));
        findings.into_iter().for_each(|finding| self.find(finding, origin.clone()));
        if expected.zip(run.ok()).is_some_and(|(expected, got)| self.agree(expected, &got, origin)) {
            self.report.checked.push("the numbers of the machine code".into());
        }
    }
}
