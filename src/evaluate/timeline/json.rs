//! A prediction as the `predicted` object of JSON output.

use serde::Serialize;

use super::{Limit, Timeline};

#[derive(Clone, Debug, Serialize)]
pub struct Predicted {
    cycles_per_iteration: u64,
    range: [u64; 2],
    problem: String,
    cycles_per_mflop: Option<f64>,
    workgroups_per_cu: usize,
    matrix_use: f64,
    vector_use: f64,
    lds_use: f64,
    memory_use: f64,
    bottleneck: &'static str,
    losses: Vec<Loss>,
    lds_instructions: Vec<LdsInstruction>,
    #[serde(skip_serializing_if = "Option::is_none")]
    caveat: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
struct Loss {
    cause: &'static str,
    share: f64,
}

#[derive(Clone, Debug, Serialize)]
struct LdsInstruction {
    instruction: String,
    bytes_per_lane: usize,
    conflict_degree: usize,
    bank_cycles: usize,
    conflict_free_bank_cycles: usize,
}

impl Limit {
    /// Its name in JSON and CSV.
    pub fn key(self) -> &'static str {
        match self {
            Self::MatrixUnit => "matrix-unit",
            Self::Lds => "lds",
            Self::BankConflicts => "lds-bank-conflicts",
            Self::MemoryLatency => "global-memory-latency",
            Self::MemoryBandwidth => "global-memory-bandwidth",
            Self::VectorUnit => "vector-alu",
            Self::ScalarUnit => "scalar-alu",
            Self::Barriers => "barriers",
        }
    }
}

impl Timeline {
    pub fn predicted(&self) -> Predicted {
        let prediction = &self.prediction;
        let lds_instructions = prediction.lds_accesses.iter().map(|access| LdsInstruction {
            instruction: self.object().instructions[access.instruction].text.clone(),
            bytes_per_lane: access.bytes_per_lane,
            conflict_degree: access.banks.degree,
            bank_cycles: access.banks.cycles,
            conflict_free_bank_cycles: access.banks.ideal_cycles,
        });
        Predicted {
            cycles_per_iteration: prediction.cycles_per_iteration.round() as u64,
            range: prediction.range.map(|cycles| cycles.round() as u64),
            problem: self.basis.to_string(),
            cycles_per_mflop: self.cycles_per_mflop().map(round),
            workgroups_per_cu: prediction.workgroups,
            matrix_use: round(prediction.matrix_use),
            vector_use: round(prediction.vector_use),
            lds_use: round(prediction.lds_use),
            memory_use: round(prediction.memory_use),
            bottleneck: prediction.bottleneck.key(),
            losses: prediction
                .losses
                .iter()
                .map(|&(limit, share)| Loss { cause: limit.key(), share: round(share) })
                .collect(),
            lds_instructions: lds_instructions.collect(),
            caveat: self.caveat(),
        }
    }
}

fn round(share: f64) -> f64 {
    (share * 1e3).round() / 1e3
}
