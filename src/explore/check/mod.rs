//! Judges a kernel: races in its IR and its machine code, the sanitizer's faults, and numbers that change on the way.

mod finding;
mod made_up;
mod numbers;
mod sources;
mod steps;

use std::sync::Arc;

use finding::Scene;
pub use finding::{Access, Finding, Kind, Origin, Place, of_failure};
pub use made_up::{DEFAULT_TRIPS, MadeUp, NeedsLaunch, make_up_launch};
use numbers::Comparison;
use rayon::prelude::*;
pub use sources::Sources;
pub use steps::{quick_races, runnable};

use crate::codegen;
use crate::ir::Module;
use crate::passes::Trace;
use crate::passes::sanitizer::Assertion;
use crate::sim::interpret;
use crate::sim::launch::{Buffer, Launch, Monitor, Outcome};
use crate::sim::machine::{self, Cause, Program, RunError, Shape};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    Found,
    /// Nothing, in this model and for this launch.
    None,
    NotChecked,
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub findings: Vec<Finding>,
    /// The launch in a few words, if we made it up.
    pub made_up_launch: Option<String>,
    /// What was looked at, a phrase each.
    pub checked: Vec<String>,
    /// What could not be, each with its reason.
    pub not_checked: Vec<String>,
}

impl Report {
    pub fn verdict(&self) -> Verdict {
        match (self.findings.is_empty(), self.not_checked.is_empty()) {
            (false, _) => Verdict::Found,
            (true, true) => Verdict::None,
            (true, false) => Verdict::NotChecked,
        }
    }

    pub fn unchecked(reason: impl ToString) -> Self {
        Self {
            not_checked: vec![reason.to_string()],
            ..Self::default()
        }
    }

    /// Runs an HSACO with hazards tracked. Returns its buffers if it ran to its end.
    fn run_machine_code(
        &mut self,
        scene: &Scene,
        program: &Program,
        shape: Shape,
        launch: &Launch,
        monitor: &Monitor,
    ) -> Option<Vec<(String, Buffer)>> {
        match machine::run(program, shape, launch, true, monitor) {
            Ok(Outcome { buffers, hazards }) => {
                self.checked
                    .push("races and waits in the machine code".into());
                self.findings.extend(scene.findings(&hazards));
                return Some(buffers);
            }
            Err(RunError::Fault(fault))
                if matches!(fault.cause, Cause::Access { .. } | Cause::Scratch { .. }) =>
            {
                self.findings
                    .push(Finding::plain(Kind::OutOfBounds, format!("{fault}.")));
            }
            Err(error @ RunError::Trap { .. }) => {
                let kind = if recorded_assertion(&error).is_some() {
                    Kind::PendingAccess
                } else {
                    Kind::Assertion
                };
                self.findings
                    .push(Finding::plain(kind, format!("{}.", machine_error(&error))));
            }
            Err(error) => self.not_checked.push(format!("the machine code: {error}")),
        }
        None
    }
}

/// An error of the emulator, with the assertion that a sanitized kernel recorded before its trap.
pub fn machine_error(error: &RunError) -> String {
    recorded_assertion(error).map_or_else(
        || error.to_string(),
        |message| format!("{message}: {error}"),
    )
}

fn recorded_assertion(error: &RunError) -> Option<Assertion> {
    let RunError::Trap { at, .. } = error else {
        return None;
    };
    let Cause::Trap { m0 } = at.cause else {
        return None;
    };
    Assertion::of_trap(m0)
}

/// Checks an HSACO alone.
pub fn check_machine_code(
    program: &Program,
    shape: Shape,
    launch: &Launch,
    monitor: &Monitor,
) -> Report {
    let mut report = Report::default();
    report.run_machine_code(
        &Scene {
            module: None,
            machine: Some((program, &|_| None)),
        },
        program,
        shape,
        launch,
        monitor,
    );
    report
}

/// Runs every step of a trace and its HSACO on `launch`, or on one that is made up.
pub fn check(trace: &Trace, launch: Option<&Launch>, monitor: &Monitor) -> Report {
    let input = &trace.steps[0].module;
    let made_up;
    let (launch, made_up_launch) = match launch {
        Some(launch) => (launch, None),
        None => match make_up_launch(input, DEFAULT_TRIPS) {
            Ok(launch) => {
                made_up = launch;
                (&made_up.launch, Some(made_up.summary()))
            }
            // Synchronisation can be followed without a launch, and a race that it shows is one all the same.
            Err(reason) => {
                return Report {
                    findings: quick_races(trace),
                    ..Report::unchecked(reason)
                };
            }
        },
    };
    let mut check = Check {
        trace,
        launch,
        monitor,
        comparison: Comparison::of(input, launch),
        report: Report {
            made_up_launch,
            ..Report::default()
        },
    };
    if let Some(expected) = check.input() {
        match trace.finished() {
            Ok(last) => check.compiled(last, &expected),
            Err(error) => {
                check.numbers(&expected, trace.steps.len());
                check
                    .report
                    .not_checked
                    .push(format!("races, because a pass failed: {error}"));
            }
        }
    }
    check.report
}

struct Check<'a> {
    trace: &'a Trace,
    launch: &'a Launch,
    monitor: &'a Monitor,
    comparison: Comparison,
    report: Report,
}

type Buffers = Vec<(String, Buffer)>;

impl Check<'_> {
    fn run_step(&self, index: usize) -> Result<Buffers, interpret::Error> {
        let module = runnable(&self.trace.steps[index].module, &self.trace.options);
        Ok(interpret::run(&module, self.launch, false, self.monitor)?
            .outcome
            .buffers)
    }

    fn input(&mut self) -> Option<Buffers> {
        match self.run_step(0) {
            Ok(buffers) => return Some(buffers),
            Err(interpret::Error::OutOfBounds(error)) if self.report.made_up_launch.is_some() => {
                self.report.not_checked.push(format!(
                    "the made-up launch does not suit the kernel ({error}): give one with --launch"
                ));
            }
            Err(error) => self.fault(0, error),
        }
        None
    }

    fn fault(&mut self, index: usize, error: interpret::Error) {
        let origin = steps::origin(self.trace, index);
        match error {
            interpret::Error::OutOfBounds(error) => self.report.findings.push(Finding {
                step: Some(origin),
                ..Finding::plain(Kind::OutOfBounds, format!("{error}."))
            }),
            error => self
                .report
                .not_checked
                .push(format!("step \"{}\": {error}", origin.title)),
        }
    }

    fn compare(&mut self, expected: &Buffers, got: &Buffers, origin: Origin) -> bool {
        let Some((buffer, sentence)) = self.comparison.difference(expected, got) else {
            return true;
        };
        self.report.findings.push(Finding {
            buffer: Some(buffer),
            step: Some(origin),
            ..Finding::plain(Kind::WrongNumbers, sentence + ".")
        });
        false
    }

    /// Compares the steps before `end` with the input, and says whether all agree.
    fn numbers(&mut self, expected: &Buffers, end: usize) -> bool {
        let is_wrong = |run: &Result<Buffers, _>| {
            run.as_ref().map_or(true, |got| {
                self.comparison.difference(expected, got).is_some()
            })
        };
        let changed = steps::changed(self.trace, end);
        let first_wrong = changed
            .par_iter()
            .map(|&index| (index, self.run_step(index)))
            .find_first(|(_, run)| is_wrong(run));
        match first_wrong {
            Some((index, Ok(got))) => {
                _ = self.compare(expected, &got, steps::origin(self.trace, index))
            }
            Some((index, Err(error))) => self.fault(index, error),
            None => return true,
        }
        false
    }

    fn compiled(&mut self, last: &Arc<Module>, expected: &Buffers) {
        let index = self.trace.steps.len() - 1;
        let mut is_right = self.numbers(expected, index);
        let watched = steps::with_sanitizer(last);
        match watched.and_then(|watched| {
            Ok((
                interpret::run(&watched, self.launch, true, self.monitor)?,
                watched,
            ))
        }) {
            Ok((run, watched)) => {
                self.report.checked.push(
                    if self.trace.options.arch.is_amd() {
                        "races in the IR"
                    } else {
                        "the sanitizer's assertions"
                    }
                    .into(),
                );
                let failures = run
                    .failures
                    .iter()
                    .map(|failure| of_failure(&watched, failure));
                let mut findings: Vec<Finding> = Scene::of_ir(last)
                    .findings(&run.outcome.hazards)
                    .into_iter()
                    .chain(failures)
                    .collect();
                steps::trace_back(self.trace, &mut findings);
                self.report.findings.extend(findings);
                is_right = is_right
                    && self.compare(
                        expected,
                        &run.outcome.buffers,
                        steps::origin(self.trace, index),
                    );
                if is_right {
                    self.report
                        .checked
                        .push(format!("the numbers of {} steps", self.trace.steps.len()));
                }
            }
            Err(error) if is_right => return self.fault(index, error),
            Err(_) => return,
        }
        if self.trace.options.arch.is_amd() {
            self.machine_code(last, is_right.then_some(expected));
        }
    }

    fn machine_code(&mut self, last: &Module, expected: Option<&Buffers>) {
        let compiled =
            codegen::compile(last, &self.trace.options).map_err(|error| error.to_string());
        let loaded = compiled.and_then(|artifact| {
            Ok((
                Program::load(&artifact.hsaco).map_err(|error| error.to_string())?,
                artifact,
            ))
        });
        let (program, artifact) = match loaded {
            Ok(loaded) => loaded,
            Err(error) => {
                return self
                    .report
                    .not_checked
                    .push(format!("the machine code: {error}"));
            }
        };
        let origin = Origin {
            index: None,
            title: "machine code".into(),
        };
        let scene = Scene {
            module: Some(last),
            machine: Some((&program, &|instruction| artifact.op_of(instruction))),
        };
        let in_ir = std::mem::take(&mut self.report.findings);
        let shape = Shape {
            warps: program.warps(),
            lds_bytes: artifact.lds_bytes,
        };
        let got = self
            .report
            .run_machine_code(&scene, &program, shape, self.launch, self.monitor);
        let in_machine_code = std::mem::replace(&mut self.report.findings, in_ir);
        for finding in in_machine_code {
            let accessed = |finding: &Finding| {
                finding
                    .accesses
                    .iter()
                    .map(|access| access.place.op)
                    .collect::<std::collections::BTreeSet<_>>()
            };
            if finding.accesses.is_empty()
                || !self.report.findings.iter().any(|known| {
                    known.step != Some(origin.clone()) && accessed(known) == accessed(&finding)
                })
            {
                self.report.findings.push(Finding {
                    step: Some(origin.clone()),
                    ..finding
                });
            }
        }
        if expected
            .zip(got)
            .is_some_and(|(expected, got)| self.compare(expected, &got, origin))
        {
            self.report
                .checked
                .push("the numbers of the machine code".into());
        }
    }
}
