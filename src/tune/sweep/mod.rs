//! Sweeps: one kernel in many configurations, each measured into a row of a table.

mod space;
mod table;

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use rayon::prelude::*;

pub use space::{Configuration, Space};
pub use table::Column;

use crate::analysis::lds;
use crate::codegen;
use crate::evaluate::check::quick_races;
use crate::evaluate::timeline::Timeline;
use crate::input::Kernel;
use crate::inspect::dots::flop_per_iteration;
use crate::ir;
use crate::passes::{Outcome, Pass, pingpong};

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
    /// Its place among the configurations.
    pub index: usize,
    pub configuration: Configuration,
    pub verdict: Option<Verdict>,
    /// How many races show without a launch. Zero is no proof that there are none.
    pub races: Option<usize>,
    pub lds_bytes: Option<usize>,
    pub code: Option<Code>,
    pub prediction: Option<Prediction>,
    /// Why it did not compile.
    pub failure: Option<String>,
    /// Why code that did compile has no prediction.
    pub unpredicted: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Verdict {
    /// The schedule that pingpong gave the loop, if any.
    pub schedule: Option<String>,
    /// The conditions that failed.
    pub reasons: Vec<String>,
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
    pub bottleneck: &'static str,
}

/// Measures the configurations on all cores, and hands over each row as it is finished.
/// Once `stop` is set, no further row comes.
pub fn sweep(
    kernel: &Kernel,
    configurations: &[Configuration],
    depth: Depth,
    stop: &AtomicBool,
    finished: impl Fn(Row) + Sync,
) {
    // A pool of its own, so that a sweep holds up no other work.
    let work = || {
        let remaining = configurations.iter().enumerate().take_while(|_| !stop.load(Ordering::Relaxed));
        remaining.par_bridge().for_each(|(index, configuration)| {
            let row = Row::measure(kernel, index, configuration, depth);
            if !stop.load(Ordering::Relaxed) {
                finished(row);
            }
        })
    };
    match rayon::ThreadPoolBuilder::new().build() {
        Ok(pool) => pool.install(work),
        Err(_) => work(),
    }
}

/// The rows that are predicted to be fastest, best first. One that fails or races is never among them.
pub fn best(rows: &[Row]) -> Vec<&Row> {
    let mut sound: Vec<&Row> = rows.iter().filter(|row| row.races == Some(0) && row.cost().is_some()).collect();
    sound.sort_by(|a, b| Column::Cost.compare(a, b).then(a.index.cmp(&b.index)));
    sound
}

impl Row {
    fn measure(kernel: &Kernel, index: usize, configuration: &Configuration, depth: Depth) -> Row {
        let mut row = Row {
            index,
            configuration: configuration.clone(),
            verdict: None,
            races: None,
            lds_bytes: None,
            code: None,
            prediction: None,
            failure: None,
            unpredicted: None,
        };
        if let Err(error) = configuration.kernel(kernel).and_then(|kernel| row.fill(&kernel, depth)) {
            row.failure = Some(
                error.downcast_ref::<ir::Error>().map_or_else(|| format!("{error:#}"), |error| error.message.clone()),
            );
        }
        row
    }

    fn fill(&mut self, kernel: &Kernel, depth: Depth) -> Result<()> {
        let last = if depth == Depth::Verdicts { Pass::Pingpong } else { Pass::LAST };
        let trace = kernel.trace_through(last);
        self.verdict = pingpong::verdict(&trace).map(|decision| Verdict {
            schedule: (decision.outcome == Outcome::Applied).then(|| decision.summary.clone()),
            reasons: decision.failed().map(|condition| condition.text.clone()).collect(),
        });
        let module = trace.finished()?;
        if depth == Depth::Verdicts {
            return Ok(());
        }
        self.lds_bytes = lds::total(module);
        self.races = Some(quick_races(&trace).len());
        let artifact = codegen::compile(module, &kernel.options)?;
        self.code = Some(Code {
            vgprs: artifact.vgprs(),
            spills: artifact.spills(),
            warps_per_simd: artifact.warps_per_simd(),
        });
        match Timeline::predict(&artifact) {
            Ok(Timeline { prediction, .. }) => {
                let mflop = flop_per_iteration(&kernel.module).map(|flop| flop as f64 / 1e6);
                self.prediction = Some(Prediction {
                    cycles_per_iteration: prediction.cycles_per_iteration,
                    cycles_per_mflop: mflop.map(|mflop| prediction.cycles_per_workgroup_iteration() / mflop),
                    bottleneck: prediction.bottleneck.key(),
                });
            }
            Err(error) => self.unpredicted = Some(error.to_string()),
        }
        Ok(())
    }

    pub fn cost(&self) -> Option<f64> {
        self.prediction.as_ref()?.cycles_per_mflop
    }
}
