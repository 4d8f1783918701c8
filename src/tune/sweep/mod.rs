//! Sweeps: one kernel in many configurations, each measured into a row of a table.

mod sizes;
mod space;
mod table;

use std::sync::Arc;

use anyhow::Result;

pub use sizes::{Size, sizes};
pub use space::{Configuration, Space};
pub use table::Column;

use crate::analysis::lds;
use crate::evaluate::timeline::Timeline;
use crate::evaluate::{Build, Part, Request, Workload, parallel};
use crate::input::Kernel;
use crate::ir;
use crate::passes::{Condition, DecisionId, Outcome, Pass, Schedule};
use crate::sim::launch::Monitor;

/// How far each configuration is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Through pingpong, which needs no LLVM.
    Verdicts,
    /// To machine code and its predicted timing.
    MachineCode,
}

/// What became of one configuration. It holds whatever was learnt before a failure.
#[derive(Clone, Debug)]
pub struct Row {
    /// Its place among the rows, which go through the configurations for each size in turn.
    pub index: usize,
    pub size: Option<Size>,
    pub configuration: Configuration,
    pub pingpong: Option<PingpongResult>,
    /// How many races show in its synchronisation. Zero is no proof that there are none.
    pub races: Option<usize>,
    /// Why they could not be counted.
    pub unchecked: Option<String>,
    pub lds_bytes: Option<usize>,
    pub code: Option<Code>,
    pub prediction: Option<Prediction>,
    /// Why it did not compile.
    pub failure: Option<String>,
    /// Why code that did compile has no prediction.
    pub unpredicted: Option<String>,
}

#[derive(Clone, Debug)]
pub struct PingpongResult {
    /// The schedule that pingpong gave the loop, if any.
    pub schedule: Option<Schedule>,
    /// Whether the loop got that, a plan's schedule, or Gluon's warp pipeline.
    pub is_applied: bool,
    is_warp_pipeline: bool,
    pub failed: Vec<Condition>,
}

impl PingpongResult {
    /// `None` if the loop got no schedule.
    pub fn title(&self) -> Option<&'static str> {
        match self.schedule {
            _ if !self.is_applied => None,
            Some(schedule) => Some(schedule.title()),
            None if self.is_warp_pipeline => Some("warp pipeline"),
            None => Some("as planned"),
        }
    }

    pub fn reasons(&self) -> Vec<&str> {
        self.failed.iter().map(|condition| condition.text.as_str()).collect()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Code {
    pub vgprs: usize,
    pub spills: usize,
    pub warps_per_simd: usize,
}

#[derive(Clone, Debug)]
pub struct Prediction {
    pub cycles_per_iteration: f64,
    /// Cycles of one compute unit for a million of the loop's floating-point operations: lower is faster,
    /// and it compares across tiles. `None` for a loop without a dot.
    pub cycles_per_mflop: Option<f64>,
    /// The whole launch at the row's size, in cycles of the peak clock.
    pub launch_cycles: Option<f64>,
    /// The ends of the range of each figure, as multiples of it.
    pub range: [f64; 2],
    pub bottleneck: &'static str,
}

/// Measures the configurations on all cores, and hands over each row as it is finished. A configuration is compiled
/// once, and gives a row for each size.
/// Once `stop` is cancelled, no further row comes.
pub fn sweep(
    kernel: &Kernel,
    workload: &Arc<Workload>,
    configurations: &[Configuration],
    sizes: &[Size],
    depth: Depth,
    stop: &Monitor,
    finished: impl Fn(Row) + Sync,
) {
    let numbered: Vec<_> = configurations.iter().enumerate().collect();
    parallel::map(&numbered, |&(index, configuration)| {
        if stop.is_cancelled() {
            return;
        }
        let (row, timed) = Row::measure(kernel, workload, index, configuration, depth);
        if sizes.is_empty() && !stop.is_cancelled() {
            return finished(row);
        }
        for (position, &size) in sizes.iter().enumerate() {
            let row = row.at_size(position * configurations.len() + index, size, timed.as_ref());
            if stop.is_cancelled() {
                return;
            }
            finished(row);
        }
    });
}

/// The rows of one size that are predicted to be fastest, best first. One that fails or races is never among them.
pub fn best(rows: &[Row], size: Option<Size>) -> Vec<&Row> {
    let mut sound: Vec<&Row> =
        rows.iter().filter(|row| row.size == size && row.races == Some(0) && row.time().is_some()).collect();
    sound.sort_by(|a, b| Column::Launch.compare(a, b).then(Column::Cost.compare(a, b)).then(a.index.cmp(&b.index)));
    sound
}

/// What a configuration leaves for the predictions of its sizes.
struct Timed {
    kernel: Kernel,
    workload: Arc<Workload>,
    timeline: Arc<Timeline>,
}

impl Row {
    fn measure(
        kernel: &Kernel,
        workload: &Arc<Workload>,
        index: usize,
        configuration: &Configuration,
        depth: Depth,
    ) -> (Row, Option<Timed>) {
        let mut row = Row {
            index,
            size: None,
            configuration: configuration.clone(),
            pingpong: None,
            races: None,
            unchecked: None,
            lds_bytes: None,
            code: None,
            prediction: None,
            failure: None,
            unpredicted: None,
        };
        let mut timed = None;
        match configuration.kernel(kernel).and_then(|configured| workload_of(configured, kernel, workload)) {
            Ok((kernel, workload)) => match row.fill(&kernel, &workload, depth) {
                Ok(timeline) => timed = timeline.map(|timeline| Timed { kernel, workload, timeline }),
                Err(reason) => row.failure = Some(reason.brief().into()),
            },
            Err(error) => {
                let located = error.downcast_ref::<ir::Error>();
                row.failure = Some(located.map_or_else(|| format!("{error:#}"), |error| error.message.clone()));
            }
        }
        (row, timed)
    }

    fn at_size(&self, index: usize, size: Size, timed: Option<&Timed>) -> Row {
        let mut row = Row { index, size: Some(size), ..self.clone() };
        if let (Some(prediction), Some(Timed { kernel, workload, timeline })) = (&mut row.prediction, timed) {
            match sizes::launch_cycles(size, kernel, workload, timeline) {
                Ok(cycles) => prediction.launch_cycles = Some(cycles),
                Err(reason) => row.unpredicted = Some(reason),
            }
        }
        row
    }

    fn fill(&mut self, kernel: &Kernel, workload: &Arc<Workload>, depth: Depth) -> Part<Option<Arc<Timeline>>> {
        let last = if depth == Depth::Verdicts { Pass::Pingpong } else { Pass::LAST };
        let trace = Arc::new(kernel.trace_through(last));
        self.pingpong = workload.loops.schedule(workload.loops.chosen(), &trace).map(|decision| PingpongResult {
            schedule: decision.applied_schedule(),
            is_applied: decision.outcome == Outcome::Applied,
            is_warp_pipeline: kernel.is_gluon() && decision.id == Some(DecisionId::Offset),
            failed: decision.failed().cloned().collect(),
        });
        let module = trace.finished()?;
        if depth == Depth::Verdicts {
            return Ok(None);
        }
        let ours = Build::of_trace(trace.clone(), kernel.done, workload);
        let build = match ours.rebuilt_by_triton(kernel) {
            Some(tritons) => {
                self.lds_bytes = Some(tritons.code()?.artifact.lds_bytes);
                tritons
            }
            None => {
                self.lds_bytes = lds::total(module);
                ours
            }
        };
        match build.races() {
            Ok(races) => self.races = Some(races.len()),
            Err(reason) => self.unchecked = Some(reason.brief().into()),
        }
        let artifact = &build.code()?.artifact;
        self.code = Some(Code {
            vgprs: artifact.vgprs(),
            spills: artifact.spills(),
            warps_per_simd: artifact.warps_per_simd(),
        });
        match build.timeline() {
            Ok(timeline) => {
                self.prediction = Some(Prediction {
                    cycles_per_iteration: timeline.cycles_per_iteration(),
                    cycles_per_mflop: timeline.cycles_per_mflop(),
                    launch_cycles: None,
                    range: timeline.relative_range(),
                    bottleneck: timeline.prediction.bottleneck.key(),
                });
            }
            Err(reason) => self.unpredicted = Some(reason.brief().into()),
        }
        Ok(build.timeline().ok().cloned())
    }

    pub fn cost(&self) -> Option<f64> {
        self.prediction.as_ref()?.cycles_per_mflop
    }

    /// What it is ranked by among the rows of its size.
    pub fn time(&self) -> Option<f64> {
        if self.size.is_some() { self.prediction.as_ref()?.launch_cycles } else { self.cost() }
    }

    pub fn time_range(&self) -> Option<[f64; 2]> {
        let time = self.time()?;
        Some(self.prediction.as_ref()?.range.map(|end| end * time))
    }

    /// Whether the model cannot tell them apart: each lies within the other's range.
    pub fn ties_with(&self, other: &Row) -> bool {
        let covers = |one: &Row, other: &Row| {
            one.time_range().zip(other.time()).is_some_and(|([least, most], time)| (least..=most).contains(&time))
        };
        covers(self, other) && covers(other, self)
    }
}

/// Rows share the kernel's workload. Another tile is another source, whose grid the user's launch does not fit.
fn workload_of(configured: Kernel, kernel: &Kernel, shared: &Arc<Workload>) -> Result<(Kernel, Arc<Workload>)> {
    if configured.has_source_of(kernel) {
        let same_source = Kernel { module: kernel.module.clone(), ..configured };
        return Ok((same_source, shared.clone()));
    }
    let workload = Workload::of_kernel(&configured, Request { launch: None, ..shared.request.clone() })?;
    Ok((configured, workload))
}
