//! The predicted timeline of a build's chosen loop, in words and as files.

mod blocks;
mod chrome;
mod json;
mod lanes;
mod record;

use std::sync::Arc;

pub use blocks::{BlockTime, Placement, SectionTime};
use indexmap::IndexMap;
use itertools::Itertools;
pub use json::Predicted;
pub use lanes::Lanes;
pub use record::first_trips;

use super::loops::{self, MachineStage};
use super::measured::{Measured, resident_workgroups};
use super::{Build, Code, Missing, Part};
use crate::analysis::lds::AccessFigures;
use crate::codegen::object::{CodeObject, Instruction, Loop};
pub use crate::sim::timing::{Limit, Prediction};
use crate::sim::timing::{Loads, LoopWork, Operands, Parameters, Problem, TimingError};

pub struct Timeline {
    code: Arc<Code>,
    pub prediction: Prediction,
    /// How many iterations of the source's loop one trip of the machine code makes.
    pub unrolled: usize,
    flop_per_trip: u64,
    /// The loop that was timed. Where warps have copies of it, this is one that a warp did run.
    pub the_loop: Loop,
    /// For each warp, the header of the loop that it ran.
    pub headers: Vec<usize>,
    is_steered: bool,
    /// Those of a Gluon loop.
    pub stages: Vec<MachineStage>,
    /// What it was predicted from, with which it can be predicted again for another size.
    pub work: LoopWork,
    pub problem: Problem,
    pub basis: Basis,
    pub parameters: Arc<Parameters>,
    /// What the request's thread trace says of the loop, or why it says nothing. `None` without a trace.
    pub measured: Option<Part<Arc<Measured>>>,
}

/// Where the size of the problem comes from. Its `Display` is the name in JSON.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Basis {
    Trace,
    Launch,
    Large,
}

/// A trace tells the size of its launch by how many waves ran, and how many trips they made.
fn problem(build: &Build, code: &Code, the_loop: &Loop, parameters: &Parameters) -> (Problem, Basis) {
    if let Ok(matched) = build.thread_trace()
        && let waves @ [_, ..] = &matched.trace.waves[..]
    {
        let warps = code.artifact.num_warps;
        let all_waves = matched.rows().map(|(_, row)| row.hits).find(|&hits| hits > 0).unwrap_or(1);
        let traced_units = waves.iter().map(|wave| wave.engine).dedup().count() as u64;
        let workgroups = all_waves.saturating_mul(parameters.compute_units()) / traced_units / warps as u64;
        let problem = Problem {
            workgroups: Some(workgroups),
            residents: Some(resident_workgroups(waves, warps)),
            operands: Operands::OfTrips(matched.hits(the_loop.header) / all_waves),
            tiling: None,
        };
        return (problem, Basis::Trace);
    }
    match &build.workload.request.launch {
        Some(launch) => (Problem::of_launch(launch), Basis::Launch),
        None => (Problem::default(), Basis::Large),
    }
}

impl Timeline {
    pub(super) fn predict(build: &Build) -> Part<Timeline> {
        let code = build.code()?;
        let timed = build.timed_loop()?;
        let arch = code.artifact.arch;
        let parameters = match &build.workload.request.timings {
            Some(given) if given.gpu == arch => given.clone(),
            Some(given) => return Err(Missing::skipped(format!("--timings is for {}, not {arch}", given.gpu))),
            None => Arc::new(Parameters::of(arch).ok_or(Missing::skipped(TimingError::NoTimings(arch.to_string())))?),
        };
        let recording = record::steady_trips(build)?;
        let (problem, basis) = problem(build, code, &timed.cycle, &parameters);
        let work = recording.work(&code.program, &parameters).map_err(Missing::skipped)?;
        let prediction = work.predict(&problem, &parameters).map_err(Missing::skipped)?;
        let mut the_loop = timed.cycle.clone();
        if !recording.headers().contains(&the_loop.header) {
            let mut copies = loops::matrix_loops(code).into_iter().map(|found| found.cycle);
            the_loop = copies.find(|copy| recording.headers().contains(&copy.header)).unwrap_or(the_loop);
        }
        let request = &build.workload.request;
        let measured = match request.made_up_trace {
            Some(slowdown) => {
                let slower = work.predict(&problem, &parameters.with_slower_memory(slowdown));
                Some(slower.map(|slower| Arc::new(Measured::made_up(slower))).map_err(Missing::skipped))
            }
            None => request.measured.as_ref().map(|_| build.measured().cloned()),
        };
        Ok(Timeline {
            stages: timed.stages.clone(),
            code: code.clone(),
            prediction,
            unrolled: timed.unrolled,
            flop_per_trip: timed.flop_per_trip,
            the_loop,
            headers: recording.headers().collect(),
            is_steered: recording.is_steered && basis != Basis::Trace,
            work,
            problem,
            basis,
            parameters,
            measured,
        })
    }

    pub fn stage_of(&self, instruction: usize) -> Option<&MachineStage> {
        self.stages.iter().find(|stage| stage.contains(instruction))
    }

    pub fn object(&self) -> &CodeObject {
        &self.code.artifact.object
    }

    /// The cycles of one workgroup for one iteration of the source's loop, however often a compiler unrolled it.
    pub fn cycles_per_iteration(&self) -> f64 {
        self.prediction.cycles_per_iteration / self.unrolled as f64
    }

    /// The compute unit's cycles for one such iteration of any of its workgroups. It compares across occupancies.
    pub fn unit_cycles_per_iteration(&self) -> f64 {
        self.cycles_per_iteration() / self.prediction.workgroups as f64
    }

    /// The compute unit's cycles for a million floating-point operations. It compares across tiles too.
    pub fn cycles_per_mflop(&self) -> Option<f64> {
        if self.flop_per_trip == 0 {
            return None;
        }
        Some(self.prediction.cycles_per_workgroup_iteration() * 1e6 / self.flop_per_trip as f64)
    }

    pub fn loads(&self) -> Loads {
        self.work.loads(self.prediction.cycles_per_iteration, &self.problem, &self.parameters)
    }

    pub fn lanes(&self) -> Lanes<'_> {
        Lanes {
            tracks: &self.prediction.tracks,
            object: self.object(),
            lds_accesses: &self.prediction.lds_accesses,
            measured: None,
        }
    }

    pub fn measurement(&self) -> Option<&Measured> {
        self.measured.as_ref()?.as_deref().ok()
    }

    pub fn measured_lanes(&self) -> Option<Lanes<'_>> {
        let measured = self.measurement()?;
        Some(Lanes { tracks: measured.tracks.as_ref()?, measured: Some(measured), ..self.lanes() })
    }

    /// The main figures in one line.
    pub fn summary(&self) -> String {
        let (cycles, percent) = (self.cycles_per_iteration(), 100.0 * self.prediction.matrix_use);
        let [least, most] = self.prediction.range.map(|cycles| cycles / self.unrolled as f64);
        let bounds = self.bounds();
        format!(
            "predicted {cycles:.0} cycles per iteration ({least:.0}-{most:.0}), matrix use {percent:.0}%, bound by {bounds}"
        )
    }

    /// The ends of the prediction's range, as multiples of it.
    pub fn relative_range(&self) -> [f64; 2] {
        self.prediction.range.map(|cycles| cycles / self.prediction.cycles_per_iteration)
    }

    /// The bottleneck, and the next limit too if that costs at least half as much.
    pub fn bounds(&self) -> String {
        match self.prediction.losses[..] {
            [(first, most), (second, less), ..] if first == self.prediction.bottleneck && 2.0 * less >= most => {
                format!("{first} and {second}")
            }
            _ => self.prediction.bottleneck.to_string(),
        }
    }

    /// What the reader should know of how far the model was checked on this GPU, and of what it had to assume.
    pub fn caveat(&self) -> Option<String> {
        let mut sentences = Vec::from_iter(self.prediction.caveat.as_deref());
        if self.is_steered {
            sentences
                .push("The arguments are made up, and the code was steered into its loop; --launch gives real ones.");
        }
        if !self.code.artifact.is_lds_known && self.measurement().is_none_or(|measured| measured.tracks.is_none()) {
            sentences.push("The LDS size is taken from the addresses that the loop uses; --lds gives the real one.");
        }
        if sentences.is_empty() { None } else { Some(sentences.join(" ")) }
    }

    /// What some of the loop's instructions ask of LDS, summed up by mnemonic.
    pub fn lds_figures(&self, is_wanted: impl Fn(&Instruction) -> bool) -> Vec<AccessFigures> {
        let mut sums: IndexMap<&str, AccessFigures> = IndexMap::new();
        for access in &self.prediction.lds_accesses {
            let instruction = &self.object().instructions[access.instruction];
            if !is_wanted(instruction) {
                continue;
            }
            let sum = sums.entry(instruction.mnemonic()).or_insert_with(|| AccessFigures {
                instruction: instruction.mnemonic().into(),
                bytes_per_lane: access.bytes_per_lane,
                measured_lane_groups: access.is_measured,
                ..AccessFigures::default()
            });
            sum.instructions += 1;
            sum.conflict_degree = sum.conflict_degree.max(access.banks.degree);
            sum.bank_cycles += access.banks.cycles;
            sum.conflict_free_bank_cycles += access.banks.ideal_cycles;
        }
        sums.into_values().collect()
    }
}
