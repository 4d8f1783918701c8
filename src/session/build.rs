//! The background jobs that work out the parts of one build. Each is started when a view first asks for it.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::figures::{Figure, Reading};
use super::jobs::{Job, Progress, Workers};
use crate::evaluate::check::{Finding, Report};
use crate::evaluate::lines::{LineFigures, SourceLine, lines_of};
use crate::evaluate::loops::MachineLoop;
use crate::evaluate::mend::Mend;
use crate::evaluate::timeline::Timeline;
use crate::evaluate::{Build, Builder, Code};
use crate::ir::{Module, OpId};

pub struct BuildJobs {
    pub build: Arc<Build>,
    /// Whether it gets the full check, beyond what synchronisation alone shows.
    is_checked: bool,
    workers: Workers,
    code: OnceCell<Job<Compiled>>,
    timeline: OnceCell<Job<Arc<Timeline>>>,
    line_figures: OnceCell<Job<LineFigures>>,
    quick_races: OnceCell<Job<Vec<Fault>>>,
    check: OnceCell<Job<Check>>,
    mend: OnceCell<Job<Option<Arc<Mend>>>>,
    pub(super) readings: RefCell<FxHashMap<Figure, Reading>>,
}

pub struct Compiled {
    pub code: Arc<Code>,
    pub timed_loop: Option<MachineLoop>,
}

/// Something that the check found.
pub struct Fault {
    pub text: String,
    /// The ops to mark, and the module that holds them.
    pub ops: Option<(Vec<OpId>, Arc<Module>)>,
    /// For a race between two of those ops, each with the warp that ran it.
    pub sides: Option<[(OpId, usize); 2]>,
    pub lines: Vec<SourceLine>,
}

pub struct Check {
    pub report: Arc<Report>,
    faults: Vec<Fault>,
}

pub enum CheckStatus<'a> {
    Checking,
    Found(&'a [Fault]),
    None,
    NotChecked(&'a str),
}

const NOT_RUN: &str = "only its synchronisation was followed, and it was not run";

fn faults(findings: &[Finding], build: &Build) -> Vec<Fault> {
    let module = build.trace().ok().map(|trace| trace.last_module());
    let live = |op: Option<OpId>| op.filter(|&op| module.is_some_and(|module| module.is_live(op)));
    let fault = |finding: &Finding| Fault {
        text: format!("{}: {finding}", build.builder.phrase()),
        ops: module.map(|module| (finding.ops().filter(|&op| module.is_live(op)).collect(), module.clone())),
        sides: finding.accesses.iter().filter_map(|access| live(access.place.op).zip(access.warp)).collect_array(),
        lines: lines_of(finding, build),
    };
    findings.iter().map(fault).collect()
}

impl BuildJobs {
    pub(super) fn new(build: Arc<Build>, workers: &Workers) -> BuildJobs {
        BuildJobs { is_checked: workers.runs_kernels, ..BuildJobs::unchecked(build, workers) }
    }

    pub(super) fn unchecked(build: Arc<Build>, workers: &Workers) -> BuildJobs {
        BuildJobs {
            build,
            is_checked: false,
            workers: workers.clone(),
            code: OnceCell::new(),
            timeline: OnceCell::new(),
            line_figures: OnceCell::new(),
            quick_races: OnceCell::new(),
            check: OnceCell::new(),
            mend: OnceCell::new(),
            readings: RefCell::default(),
        }
    }

    pub fn builder(&self) -> Builder {
        self.build.builder
    }

    pub fn code(&self) -> &Job<Compiled> {
        self.code.get_or_init(|| {
            let build = self.build.clone();
            self.workers.compiler.start(move |_| {
                Ok(Compiled { code: build.code()?.clone(), timed_loop: build.timed_loop().ok().cloned() })
            })
        })
    }

    /// Why there is no machine code.
    pub fn failure(&self) -> Option<&str> {
        match self.code().progress() {
            Progress::Failed(reason) => Some(reason),
            _ => None,
        }
    }

    pub fn timeline(&self) -> &Job<Arc<Timeline>> {
        self.timeline.get_or_init(|| {
            let build = self.build.clone();
            self.workers.compiler.start(move |_| Ok(build.timeline()?.clone()))
        })
    }

    pub fn line_figures(&self) -> &Job<LineFigures> {
        self.line_figures.get_or_init(|| {
            let build = self.build.clone();
            self.workers.compiler.start(move |_| Ok(LineFigures::of(&build)))
        })
    }

    fn quick_races(&self) -> &Job<Vec<Fault>> {
        self.quick_races.get_or_init(|| {
            let build = self.build.clone();
            self.workers.compiler.start(move |_| Ok(faults(build.quick_races()?, &build)))
        })
    }

    pub fn check(&self) -> Option<&Job<Check>> {
        if !self.is_checked {
            return None;
        }
        Some(self.check.get_or_init(|| {
            let build = self.build.clone();
            self.workers.checker.start(move |monitor| {
                // The timeline is what the user waits for after an edit, so it has the cores first.
                let _ = build.timeline();
                anyhow::ensure!(!monitor.is_cancelled());
                let report = build.report().clone();
                Ok(Check { faults: faults(&report.findings, &build), report })
            })
        }))
    }

    pub fn check_status(&self) -> CheckStatus<'_> {
        let quick = self.quick_races();
        let check = self.check().map(Job::progress);
        if let Some(Progress::Done(check)) = check
            && !check.faults.is_empty()
        {
            return CheckStatus::Found(&check.faults);
        }
        if let Some(faults) = quick.value().filter(|faults| !faults.is_empty()) {
            return CheckStatus::Found(faults);
        }
        match (check, quick.progress()) {
            (Some(Progress::Done(check)), _) => match check.report.not_checked.first() {
                Some(reason) => CheckStatus::NotChecked(reason),
                None => CheckStatus::None,
            },
            (Some(Progress::Running), _) | (None, Progress::Running) => CheckStatus::Checking,
            (Some(Progress::Failed(reason)), _) | (None, Progress::Failed(reason)) => CheckStatus::NotChecked(reason),
            (None, Progress::Done(_)) => CheckStatus::NotChecked(NOT_RUN),
        }
    }

    /// For a build with a fault, the search for its mend.
    pub fn mend(&self) -> Option<&Job<Option<Arc<Mend>>>> {
        if !matches!(self.check_status(), CheckStatus::Found(_)) {
            return None;
        }
        Some(self.mend.get_or_init(|| {
            let build = self.build.clone();
            self.workers.searcher.start(move |_| Ok(build.mend()?.cloned()))
        }))
    }

    pub(super) fn is_running(&self) -> bool {
        self.code.get().is_some_and(Job::is_running) || self.quick_races.get().is_some_and(Job::is_running)
    }
}
