//! The predicted timeline of a build's chosen loop, in words and as files.

mod chrome;
mod json;
mod record;

use std::sync::Arc;

use indexmap::IndexMap;
pub use json::Predicted;
pub use record::first_trips;

use super::loops::MachineLoop;
use super::{Code, Missing, Part, Workload};
use crate::codegen::object::{CodeObject, Instruction};
use crate::inspect::layouts::AccessFigures;
use crate::sim::timing::{self, Activity, Span, Stall, TimingError};
pub use crate::sim::timing::{Limit, Prediction};

pub struct Timeline {
    code: Arc<Code>,
    pub prediction: Prediction,
    /// How many iterations of the source's loop one trip of the machine code makes.
    pub unrolled: usize,
    flop_per_trip: u64,
}

impl Timeline {
    pub(super) fn predict(code: &Arc<Code>, timed: &MachineLoop, workload: &Workload) -> Part<Timeline> {
        let arch = code.artifact.arch;
        if !timing::has_timings(arch) {
            return Err(Missing::skipped(TimingError::NoTimings(arch.to_string())));
        }
        let recording = record::steady_trips(code, timed, workload)?;
        let prediction = timing::predict(&code.program, arch, &recording).map_err(Missing::skipped)?;
        Ok(Timeline { code: code.clone(), prediction, unrolled: timed.unrolled, flop_per_trip: timed.flop_per_trip })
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

    pub fn instruction(&self, span: &Span) -> &Instruction {
        &self.object().instructions[span.instruction]
    }

    /// The main figures in one line.
    pub fn summary(&self) -> String {
        let (cycles, percent) = (self.cycles_per_iteration(), 100.0 * self.prediction.matrix_use);
        format!("predicted {cycles:.0} cycles per iteration, matrix use {percent:.0}%, bound by {}", self.bounds())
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

    /// What the reader should know of how far the model was checked on this GPU.
    pub fn caveat(&self) -> Option<&str> {
        self.prediction.caveat.as_deref()
    }

    /// Names a warp by its index in the prediction.
    pub fn warp_name(&self, index: usize) -> String {
        let track = &self.prediction.warps[index];
        match self.prediction.workgroups {
            1 => format!("warp {}", track.warp),
            _ => format!("warp {} of workgroup {}", track.warp, track.workgroup),
        }
    }

    /// What happens during a span, as a phrase.
    pub fn describe(&self, span: &Span) -> String {
        let text = |index: usize| &self.object().instructions[index].text;
        match span.activity {
            Activity::Issue(_) => format!("issues{}", self.conflicts(span.instruction)),
            Activity::Multiply { warp } => format!("multiplies for {}", self.warp_name(warp)),
            Activity::Stall(Stall::MatrixUnit { warp }) => {
                format!("waits for the matrix unit, which works for {}", self.warp_name(warp))
            }
            Activity::Stall(Stall::Port { warp }) => {
                format!("waits to issue behind {}", self.warp_name(warp))
            }
            Activity::Stall(Stall::LdsQueue) => {
                format!("waits for room in the LDS queue{}", self.conflicts(span.instruction))
            }
            Activity::Stall(Stall::MemoryQueue) => "waits for room in the vector memory queue".to_owned(),
            Activity::Stall(Stall::Lds { instruction }) => {
                format!("waits for `{}`{}", text(instruction), self.conflicts(instruction))
            }
            Activity::Stall(Stall::Memory { instruction }) => {
                format!("waits for global memory: `{}`", text(instruction))
            }
            Activity::Stall(Stall::Barrier { warp }) => {
                format!("waits at the barrier for {}", self.warp_name(warp))
            }
        }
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

    fn conflicts(&self, instruction: usize) -> String {
        let access = self.prediction.lds_accesses.iter().find(|access| access.instruction == instruction);
        match access.map(|access| access.banks).filter(|banks| banks.degree > 1) {
            Some(banks) => {
                format!(" ({}-way bank conflict: {} cycles, not {})", banks.degree, banks.cycles, banks.ideal_cycles)
            }
            None => String::new(),
        }
    }
}
