//! The figures of a variant, by name: for the header, for comparisons and for lessons.

use std::fmt;

use strum::{Display, EnumIter, EnumString};

use super::build::{Build, Code, Verdict};
use super::jobs::{Job, Progress};
use super::labels::dot_shape;
use super::variant::{Variant, schedule_name};
use crate::analysis::clusters::{Boundary, Cluster, ClusterKind, main_loop, of_loop};
use crate::analysis::registers;
use crate::explore::layouts::{AccessFigures, accesses};
use crate::explore::timeline::Prediction;
use crate::ir::{Module, OpKind};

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
    MatrixUse,
    Bottleneck,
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

    fn count(count: usize) -> Reading {
        Reading::Number(count as f64, "")
    }

    fn of_job<T>(job: &Job<T>, read: impl FnOnce(&T) -> Reading) -> Reading {
        match job.progress() {
            Progress::Running => Reading::Pending,
            Progress::Done(value) => read(value),
            Progress::Failed(_) => Reading::Missing,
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

/// The shape and type of the main loop's first dot, such as "256×128×64 f16".
pub fn tile(module: &Module) -> Option<String> {
    let ops = main_loop(module).map_or_else(|| module.walk(), |of| module.walk_inside(of));
    let dots: Vec<_> = ops.into_iter().filter(|&op| module[op].kind.is_dot()).collect();
    let first = *dots.first()?;
    // In a scheduled file, each slice adds to the result of the one before.
    let slices = 1 + dots.windows(2).take_while(|pair| module[pair[1]].operands[2] == module[pair[0]].result()).count();
    let scalar = match (&module[first].kind, module.ty(module[first].operands[0]).scalar()?) {
        (OpKind::DotScaled { a_format, .. }, _) => a_format.to_string(),
        (_, scalar) if scalar.is_fp8() => "fp8".into(),
        (_, scalar) => scalar.to_string(),
    };
    Some(format!("{} {scalar}", dot_shape(module, first, slices)))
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
            Figure::MatrixUse => "matrix unit",
            Figure::Bottleneck => "bound by",
        }
    }

    /// Whether the machine code alone gives it.
    pub fn is_of_machine_code(self) -> bool {
        self as usize >= Figure::Lds as usize
    }

    pub fn is_better_high(self) -> bool {
        matches!(self, Figure::Occupancy | Figure::MatrixUse)
    }

    /// `build` is the variant's own, or Triton's. Figures are asked for in every frame, so settled ones are kept.
    pub fn read(self, variant: &Variant, build: &Build) -> Reading {
        if let Some(known) = build.readings.borrow().get(&self) {
            return known.clone();
        }
        let reading = self.work_out(variant, build);
        if reading != Reading::Pending && self != Figure::Findings {
            build.readings.borrow_mut().insert(self, reading.clone());
        }
        reading
    }

    fn work_out(self, variant: &Variant, build: &Build) -> Reading {
        let predicted =
            |read: fn(&Prediction) -> Reading| Reading::of_job(build.timeline(), |timeline| read(&timeline.prediction));
        match self {
            Figure::Tile => tile(&variant.recipe.kernel.module).map_or(Reading::Missing, Reading::Text),
            Figure::Schedule if variant.recipe.edits.is_some() => Reading::Text("by hand".into()),
            Figure::Schedule => Reading::Text(schedule_name(&variant.trace).unwrap_or("none".into())),
            Figure::Findings => match build.verdict() {
                Verdict::Checking => Reading::Pending,
                Verdict::Found(faults) => Reading::count(faults.len()),
                Verdict::None => Reading::count(0),
                Verdict::NotChecked(_) => Reading::Missing,
            },
            Figure::Cycles => predicted(|prediction| Reading::Number(prediction.cycles_per_iteration, "")),
            Figure::UnitCycles => {
                predicted(|prediction| Reading::Number(prediction.cycles_per_workgroup_iteration(), ""))
            }
            Figure::MatrixUse => predicted(|prediction| Reading::Number(100.0 * prediction.matrix_use, "%")),
            Figure::Bottleneck => predicted(|prediction| Reading::Text(prediction.bottleneck.to_string())),
            _ if self.is_of_machine_code() => Reading::of_job(build.code(), |code| self.of_code(code, build)),
            _ => self.of_loop(variant.trace.last_module(), build).unwrap_or(Reading::Missing),
        }
    }

    fn of_loop(self, module: &Module, build: &Build) -> Option<Reading> {
        let of = main_loop(module)?;
        let clusters = |is_counted: fn(&Cluster) -> bool| {
            Some(of_loop(module, of)?.clusters.iter().filter(|cluster| is_counted(cluster)).count())
        };
        let in_loop = |(op, _): &(_, AccessFigures)| module.ancestors(*op).any(|around| around == of);
        let accesses = || accesses(module, build.options().arch).into_iter().filter(in_loop);
        let count = match self {
            Figure::DotClusters => clusters(|cluster| matches!(cluster.kind, ClusterKind::Dot | ClusterKind::Mixed))?,
            Figure::Barriers => clusters(|cluster| cluster.end != Boundary::Open)?,
            Figure::BareBarriers => clusters(|cluster| matches!(cluster.end, Boundary::Barrier { fenced: false, .. }))?,
            Figure::Conflicts => {
                return Some(Reading::Number(
                    accesses().map(|(_, access)| access.conflict_degree).max()? as f64,
                    "-way",
                ));
            }
            Figure::LdsReads => accesses()
                .filter(|(op, _)| module.lds_written(*op).is_none())
                .map(|(_, access)| access.instructions)
                .sum(),
            _ => registers::along(module, &module.for_loop(of)?).iter().map(|pressure| pressure.total()).max()?,
        };
        Some(Reading::count(count))
    }

    fn of_code(self, code: &Code, build: &Build) -> Reading {
        let (object, options) = (code.object(), build.options());
        let in_loop = || object.main_loop().into_iter().map(|index| &object.instructions[index]);
        let vgprs = object.metadata.vgprs as usize;
        match self {
            Figure::Lds => Reading::Number(code.lds_bytes() as f64 / 1024.0, "K"),
            Figure::Vgprs => Reading::count(vgprs),
            Figure::Spills => Reading::count(object.metadata.vgpr_spills as usize),
            Figure::Occupancy => {
                let resources = options.arch.resources();
                let workgroups = resources.workgroups(options.num_warps, vgprs, code.lds_bytes());
                Reading::count((workgroups * options.num_warps).div_ceil(resources.simds))
            }
            Figure::MatrixInstruction => in_loop()
                .find(|found| found.is_matrix())
                .map_or(Reading::Missing, |found| Reading::Text(found.mnemonic().into())),
            _ => Reading::count(
                in_loop().filter(|found| found.is_matrix() == (self == Figure::MatrixInstructions)).count(),
            ),
        }
    }
}
