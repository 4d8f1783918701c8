//! Judges one build: races in its IR and its machine code, the sanitizer's faults, and numbers that differ from the
//! source's.
//!
//! The build runs on the user's launch. If there is none, or it leaves a loop out, the build also runs on made-up
//! launches. A loop that no launch entered makes the verdict "not checked".

mod coverage;
mod finding;
mod machine;
mod numbers;
mod report;
mod reporter;
mod stages;
mod steps;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use finding::{Access, Finding, Kind, Origin, Place};
pub use machine::machine_error;
pub use report::{Report, Verdict};
pub use reporter::of_failure;
pub use steps::{quick_races, races_on, runnable};

use super::{Build, Builder, Code, Missing, Trial};
use crate::ir::{Module, OpKind};
use crate::passes::Trace;
use crate::sim::interpret;
use crate::sim::launch::{Outcome, Stop};
use crate::sim::machine::run as emulate;
use coverage::Coverage;
use numbers::Comparison;
use reporter::Reporter;

pub fn check(build: &Build) -> Report {
    let workload = &build.workload;
    let mut checker = Checker::new(build);
    if let Some(given) = workload.given() {
        checker.run(given);
    }
    let mut no_launch = None;
    if workload.given().is_none() || checker.wants_more_launches() {
        no_launch = checker.run_made_up().err();
    }
    checker.finish(no_launch)
}

struct Checker<'a> {
    build: &'a Build,
    trace: Option<&'a Trace>,
    /// The trace's last module, with the sanitizer's ops if it has anything for them to track.
    watched: Option<Arc<Module>>,
    code: Option<&'a Code>,
    coverage: Coverage,
    report: Report,
}

impl<'a> Checker<'a> {
    fn new(build: &'a Build) -> Checker<'a> {
        let mut report = Report::new(build.builder);
        let mut trace = None;
        let mut watched = None;
        match build.trace() {
            Ok(steps) => {
                trace = Some(&**steps);
                match steps.finished().and_then(steps::with_sanitizer) {
                    Ok(module) => watched = Some(module),
                    Err(error) => report.leave_out(format!("races in the IR, because a pass failed: {error}")),
                }
            }
            // An HSACO is judged by itself where there is no IR of the same build.
            Err(Missing::Skipped(_)) => {}
            Err(error) => report.leave_out(format!("the IR: {error}")),
        }
        let mut code = None;
        let is_blamed_already = build.builder == Builder::Wavepong && trace.is_some() && watched.is_none();
        if build.has_machine_code() && !is_blamed_already {
            match build.code() {
                Ok(built) => code = Some(&**built),
                Err(error) => report.leave_out(format!("the machine code: {error}")),
            }
        }
        let coverage = Coverage::new(watched.clone(), code);
        Checker { build, trace, watched, code, coverage, report }
    }

    fn wants_more_launches(&self) -> bool {
        self.report.findings.is_empty() && !self.coverage.is_complete()
    }

    fn run_made_up(&mut self) -> Result<(), Missing> {
        let workload = &self.build.workload;
        for trial in workload.made_up()? {
            self.run(trial);
        }
        // Pipelining peels trips off a loop, so a deep pipeline may need more than those launches give.
        let stages = self.trace.map_or(0, |trace| trace.options.num_stages as u32);
        for (the_loop, trips) in self.coverage.short_loops(workload, stages) {
            if self.report.findings.is_empty()
                && let Ok(trial) = workload.deep(the_loop, trips)
            {
                self.run(&trial);
            }
        }
        Ok(())
    }

    fn run(&mut self, trial: &Trial) {
        let known = self.report.findings.len();
        self.report.made_up_launches.extend(trial.made_up.clone());
        if let Ok(expected) = self.source_numbers(trial) {
            let agrees = self.run_ir(trial, expected);
            self.run_machine_code(trial, expected.filter(|_| agrees));
        }
        for finding in &mut self.report.findings[known..] {
            finding.launch = trial.made_up.clone();
        }
    }

    /// The numbers that the build must give; `None` without a source. On `Err`, the report says what is wrong.
    fn source_numbers<'t>(&mut self, trial: &'t Trial) -> Result<Option<&'t Outcome>, ()> {
        let workload = &self.build.workload;
        let (Some(source), Some(expected)) = (&workload.source, workload.expected(trial)) else {
            return Ok(None);
        };
        match expected {
            Ok(run) => {
                let is_own = |op| source.is_live(op) && matches!(source[op].kind, OpKind::Assert { .. });
                // A kernel is not to blame for refusing values that we made up.
                if let Some(failure) = run.failures.iter().find(|failure| is_own(failure.op))
                    && trial.made_up.is_some()
                {
                    let error = source.error(failure.op, &failure.message);
                    self.report.leave_out(format!("the kernel refuses a made-up launch ({error}): {GIVE_A_LAUNCH}"));
                    return Err(());
                }
                Ok(Some(&run.outcome))
            }
            // The machine code can still be judged for races, though not for its numbers.
            Err(error @ interpret::Error::Unsupported(_)) if trial.made_up.is_none() && self.code.is_some() => {
                self.report.leave_out(format!("step \"input\": {error}"));
                self.run_machine_code(trial, None);
                Err(())
            }
            Err(interpret::Error::Stopped(stop)) if trial.made_up.is_some() => {
                self.report.leave_out(format!("a made-up launch does not end ({stop}): {GIVE_A_LAUNCH}"));
                Err(())
            }
            Err(error) => {
                self.blame(Origin { index: Some(0), title: "input".into() }, error.clone());
                Err(())
            }
        }
    }

    /// Runs the last step with hazards tracked. Returns false if the numbers say nothing more.
    fn run_ir(&mut self, trial: &Trial, expected: Option<&Outcome>) -> bool {
        let Some(trace) = self.trace else {
            return true;
        };
        let Some(watched) = self.watched.clone() else {
            return !self.blame_a_step(trace, trial, expected);
        };
        let last = steps::origin(trace, trace.steps.len() - 1);
        let run = match interpret::run(&watched, &trial.launch, true, &self.build.workload.monitor) {
            Ok(run) => run,
            Err(error) => {
                if matches!(error, interpret::Error::Stopped(_)) || !self.blame_a_step(trace, trial, expected) {
                    self.blame(last, error);
                }
                return false;
            }
        };
        self.coverage.add_ir(&run.trips);
        self.report.cover(if trace.options.arch.is_amd() { RACES_IN_IR } else { "the sanitizer's assertions" });
        let mut findings = Reporter::of_ir(&watched).all_findings(&run.outcome.hazards, &run.failures);
        findings.retain(|finding| !self.is_known(finding));
        self.add_from_ir(trace, findings);
        if self.races_on_global_memory() {
            return false;
        }

        let Some(difference) = self.difference(trial, expected, &run.outcome) else {
            self.report.cover("the numbers of the IR");
            return true;
        };
        if !self.blame_a_step(trace, trial, expected) {
            self.add(difference, last);
        }
        false
    }

    /// Looks for the first step that fails or gives other numbers than the source, and says whether there is one.
    fn blame_a_step(&mut self, trace: &Trace, trial: &Trial, expected: Option<&Outcome>) -> bool {
        // Our first step is the source itself; Triton's is its `.ttgir`.
        let first = (self.build.builder == Builder::Triton).then_some(0);
        for index in first.into_iter().chain(steps::changed(trace)) {
            let module = runnable(&trace.steps[index].module, &trace.options);
            match interpret::run(&module, &trial.launch, false, &self.build.workload.monitor) {
                Ok(run) => {
                    let Some(difference) = self.difference(trial, expected, &run.outcome) else { continue };
                    self.add(difference, self.origin(trace, index));
                }
                Err(error) => self.blame(self.origin(trace, index), error),
            }
            return true;
        }
        false
    }

    fn run_machine_code(&mut self, trial: &Trial, expected: Option<&Outcome>) {
        let Some(code) = self.code else {
            return;
        };
        let origin = Origin { index: None, title: MACHINE_CODE.into() };
        let outcome = match emulate(&code.program, &trial.launch, true, &self.build.workload.monitor) {
            Ok(outcome) => outcome,
            Err(error) => {
                return match machine::fault(&error) {
                    Some(finding) => self.add(finding, origin),
                    None => self.report.leave_out(format!("the machine code: {error}")),
                };
            }
        };
        self.coverage.add_machine_code(&outcome.loop_trips);
        self.report.cover("races and waits in the machine code");
        if !code.artifact.is_lds_known {
            self.report.leave_out("the bounds of LDS, since the file does not say its size: give it with --lds");
        }
        let is_right_in_ir = self.report.checked.iter().any(|subject| subject == RACES_IN_IR)
            && self.report.findings.iter().all(|known| known.step.as_ref() == Some(&origin));
        for mut finding in machine::races(self.build, code, &outcome) {
            if let Some(module) = self.watched.as_ref().filter(|_| is_right_in_ir && code.module.is_none()) {
                finding.message.extend(stages::lost_in_llvm(module, &finding));
            }
            self.add(finding, origin.clone());
        }
        let expected = expected.filter(|_| !self.races_on_global_memory());
        match self.difference(trial, expected, &outcome) {
            Some(difference) => self.add(difference, origin),
            None if expected.is_some() => self.report.cover("the numbers of the machine code"),
            None => {}
        }
    }

    /// Workgroups run side by side, so the numbers then differ from run to run, the source's too.
    fn races_on_global_memory(&self) -> bool {
        self.report.findings.iter().any(|finding| finding.is_global_race)
    }

    fn difference(&self, trial: &Trial, expected: Option<&Outcome>, got: &Outcome) -> Option<Finding> {
        let comparison = Comparison::new(self.build.workload.source.as_ref()?, &trial.launch);
        let (buffer, sentence) = comparison.difference(&expected?.buffers, &got.buffers)?;
        Some(Finding { buffer: Some(buffer), ..Finding::plain(Kind::WrongNumbers, sentence + ".") })
    }

    fn blame(&mut self, origin: Origin, error: interpret::Error) {
        match error {
            interpret::Error::OutOfBounds(error) => {
                self.add(Finding::plain(Kind::OutOfBounds, format!("{error}.")), origin)
            }
            interpret::Error::Stopped(stop) if is_a_deadlock(&stop) => {
                self.add(Finding::plain(Kind::EndlessWait, format!("{stop}.")), origin)
            }
            error => self.report.leave_out(format!("step \"{}\": {error}", origin.title)),
        }
    }

    /// The steps after Triton's `.ttgir` are our stand-ins for its own, so all of them go by its name.
    fn origin(&self, trace: &Trace, index: usize) -> Origin {
        match self.build.builder {
            Builder::Triton => Origin { index: None, title: TRITONS_IR.into() },
            Builder::Wavepong | Builder::Other => steps::origin(trace, index),
        }
    }

    fn add_from_ir(&mut self, trace: &Trace, mut findings: Vec<Finding>) {
        match self.build.builder {
            Builder::Triton => findings.iter_mut().for_each(|finding| finding.step = Some(self.origin(trace, 0))),
            Builder::Wavepong | Builder::Other => steps::trace_back(trace, &mut findings),
        }
        for finding in findings {
            if !self.report.findings.iter().any(|known| known.has_same_source(&finding)) {
                self.report.findings.push(finding);
            }
        }
    }

    fn add(&mut self, finding: Finding, origin: Origin) {
        if !self.is_known(&finding) {
            self.report.findings.push(Finding { step: Some(origin), ..finding });
        }
    }

    /// Whether another launch, or the IR of the same code, has shown this fault already.
    fn is_known(&self, finding: &Finding) -> bool {
        self.report.findings.iter().any(|known| match finding.accesses.is_empty() {
            true => known.kind == finding.kind,
            false => sides(known) == sides(finding) || known.has_same_source(finding),
        })
    }

    fn finish(mut self, no_launch: Option<Missing>) -> Report {
        // Synchronisation can be followed further than the launches went, and a race that it shows is one all the same.
        if let (Some(trace), Ok(races)) = (self.trace, self.build.quick_races())
            && self.report.findings.is_empty()
        {
            self.add_from_ir(trace, races.clone());
        }
        if let Some(code) = self.code {
            machine::check_wait_states(code, &mut self.report);
        }
        let workload = &self.build.workload;
        match no_launch {
            Some(reason) if workload.given().is_none() => self.report.leave_out(format!("{reason}: {GIVE_A_LAUNCH}")),
            // A fault ends a run early, so the loops after it say nothing about the launch.
            _ if !self.report.findings.is_empty() || !self.report.not_checked.is_empty() => {}
            _ => self.coverage.report(workload, &mut self.report),
        }
        for finding in &mut self.report.findings {
            finding.loop_number = coverage::loop_of(finding, self.watched.as_deref(), self.code, self.build);
        }
        self.report
    }
}

const GIVE_A_LAUNCH: &str = "give a launch with --launch";
const RACES_IN_IR: &str = "races in the IR";
const MACHINE_CODE: &str = "machine code";
const TRITONS_IR: &str = "Triton's .ttgir";

/// If only some workgroups of the grid run, the one that is waited for may simply be left out.
fn is_a_deadlock(stop: &Stop) -> bool {
    matches!(stop, Stop::Deadlock { is_grid_running: true, .. })
}

/// What a finding is between: ops, or the mnemonics of instructions that name no op.
fn sides(finding: &Finding) -> BTreeSet<Result<crate::ir::OpId, &str>> {
    let places = finding.accesses.iter().map(|access| &access.place);
    places.map(|place| place.op.ok_or(place.text.split(' ').next().unwrap_or_default())).collect()
}
