//! The figures of a variant, by name: for the header, for comparisons and for lessons.

use std::fmt;

use strum::{Display, EnumIter, EnumString};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Figure {
    Tile,
    Schedule,
    DotClusters,
    Barriers,
    BareBarriers,
    Findings,
    /// The worst bank conflict of the main loop, where 1 is none.
    Conflicts,
    LdsReads,
    LiveRegisters,
    Lds,
    Vgprs,
    Spills,
    Occupancy,
    MatrixInstruction,
    MatrixInstructions,
    OtherInstructions,
    Cycles,
    /// A compute unit's cycles for each iteration of any of its workgroups, which is what compares across occupancies.
    UnitCycles,
    /// The same for a million floating-point operations, which compares across tiles too.
    CyclesPerMflop,
    MatrixUse,
    Bottleneck,
    /// What a thread trace has in place of the predicted ones.
    TraceCycles,
    TraceMatrixUse,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reading {
    Pending,
    Missing,
    /// With the sign of its unit.
    Number(f64, &'static str),
    Text(String),
}

impl Reading {
    pub fn number(&self) -> Option<f64> {
        match self {
            Reading::Number(number, _) => Some(*number),
            _ => None,
        }
    }
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Reading::Pending => f.write_str("…"),
            Reading::Missing => f.write_str("unknown"),
            Reading::Number(number, unit) => write!(f, "{number:.0}{unit}"),
            Reading::Text(text) => f.write_str(text),
        }
    }
}

impl Figure {
    pub fn title(self) -> &'static str {
        match self {
            Figure::Tile => "tile",
            Figure::Schedule => "schedule",
            Figure::DotClusters => "dot clusters",
            Figure::Barriers => "barriers",
            Figure::BareBarriers => "bare barriers",
            Figure::Findings => "findings",
            Figure::Conflicts => "worst bank conflict",
            Figure::LdsReads => "LDS reads",
            Figure::LiveRegisters => "live registers",
            Figure::Lds => "LDS",
            Figure::Vgprs => "VGPRs",
            Figure::Spills => "spills",
            Figure::Occupancy => "warps/SIMD",
            Figure::MatrixInstruction => "matrix instruction",
            Figure::MatrixInstructions => "matrix instructions",
            Figure::OtherInstructions => "other instructions",
            Figure::Cycles => "predicted cycles/iteration",
            Figure::UnitCycles => "predicted CU cycles/iteration",
            Figure::CyclesPerMflop => "predicted CU cycles/MFLOP",
            Figure::MatrixUse => "matrix unit",
            Figure::Bottleneck => "bound by",
            Figure::TraceCycles => "cycles/iteration in the trace",
            Figure::TraceMatrixUse => "matrix unit in the trace",
        }
    }

    /// Whether Triton's build has it too.
    pub fn is_of_machine_code(self) -> bool {
        use Figure::*;
        !matches!(self, Tile | Schedule | DotClusters | Barriers | BareBarriers | Conflicts | LdsReads | LiveRegisters)
    }

    pub fn is_better_high(self) -> bool {
        matches!(self, Figure::Occupancy | Figure::MatrixUse | Figure::TraceMatrixUse)
    }
}
