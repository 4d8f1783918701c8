//! The figures of a variant, by name: for the header, for comparisons and for lessons.

use std::fmt;

use strum::{Display, EnumIter, EnumString};

use super::build::{Build, Verdict};
use super::jobs::{Job, Progress};
use super::variant::{Variant, schedule_name};
use crate::analysis::clusters::{Boundary, Cluster, ClusterKind, main_loop, of_loop};
use crate::analysis::registers::{self, Pressure};
use crate::codegen::Artifact;
use crate::codegen::object::Instruction;
use crate::evaluate::timeline::Prediction;
use crate::inspect::dots;
use crate::inspect::layouts::loop_accesses;
use crate::ir::Module;
use crate::passes::Pass;
use crate::target::Direction;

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
        let (kernel, module) = (&variant.recipe.kernel, variant.trace.last_module());
        let counted = |count: Option<usize>| count.map_or(Reading::Missing, Reading::count);
        let clusters = |is_counted: fn(&Cluster) -> bool| {
            let found = main_loop(module).and_then(|of| of_loop(module, of));
            counted(found.map(|found| found.clusters.into_iter().filter(is_counted).count()))
        };
        let accesses = || loop_accesses(module, kernel.options.arch);
        let of_code = |read: fn(&Artifact) -> Reading| Reading::of_job(build.code(), |code| read(&code.artifact));
        let predicted =
            |read: fn(&Prediction) -> Reading| Reading::of_job(build.timeline(), |timeline| read(&timeline.prediction));
        match self {
            Figure::Tile => dots::tile(&kernel.module).map_or(Reading::Missing, Reading::Text),
            Figure::Schedule if variant.recipe.edits.is_some() => Reading::Text("by hand".into()),
            Figure::Schedule => Reading::Text(schedule_name(&variant.trace).unwrap_or("none".into())),
            Figure::DotClusters => clusters(|cluster| matches!(cluster.kind, ClusterKind::Dot | ClusterKind::Mixed)),
            Figure::Barriers => clusters(|cluster| cluster.end != Boundary::Open),
            Figure::BareBarriers => clusters(|cluster| matches!(cluster.end, Boundary::Barrier { fenced: false, .. })),
            Figure::Findings => match build.verdict() {
                Verdict::Checking => Reading::Pending,
                Verdict::Found(faults) => Reading::count(faults.len()),
                Verdict::None => Reading::count(0),
                Verdict::NotChecked(_) => Reading::Missing,
            },
            Figure::Conflicts => {
                let worst = accesses().into_iter().flatten().map(|access| access.figures.conflict_degree).max();
                worst.map_or(Reading::Missing, |degree| Reading::Number(degree as f64, "-way"))
            }
            Figure::LdsReads => counted(accesses().map(|all| {
                let reads = all.iter().filter(|traffic| traffic.access.direction == Direction::Read);
                reads.map(|read| read.figures.instructions).sum()
            })),
            Figure::LiveRegisters => counted(most_live_registers(variant.trace.module_after(Pass::Pingpong))),
            Figure::Lds => of_code(|code| Reading::Number(code.lds_bytes as f64 / 1024.0, "K")),
            Figure::Vgprs => of_code(|code| Reading::count(code.vgprs())),
            Figure::Spills => of_code(|code| Reading::count(code.spills())),
            Figure::Occupancy => of_code(|code| Reading::count(code.warps_per_simd())),
            Figure::MatrixInstruction => of_code(|code| {
                let first = in_loop(code).find(|it| it.is_matrix());
                first.map_or(Reading::Missing, |first| Reading::Text(first.mnemonic().into()))
            }),
            Figure::MatrixInstructions => {
                of_code(|code| Reading::count(in_loop(code).filter(|it| it.is_matrix()).count()))
            }
            Figure::OtherInstructions => {
                of_code(|code| Reading::count(in_loop(code).filter(|it| !it.is_matrix()).count()))
            }
            Figure::Cycles => predicted(|it| Reading::Number(it.cycles_per_iteration, "")),
            Figure::UnitCycles => predicted(|it| Reading::Number(it.cycles_per_workgroup_iteration(), "")),
            Figure::MatrixUse => predicted(|it| Reading::Number(100.0 * it.matrix_use, "%")),
            Figure::Bottleneck => predicted(|it| Reading::Text(it.bottleneck.to_string())),
        }
    }
}

fn in_loop(code: &Artifact) -> impl Iterator<Item = &Instruction> {
    code.object.main_loop().into_iter().map(|index| &code.object.instructions[index])
}

fn most_live_registers(module: &Module) -> Option<usize> {
    registers::along(module, &module.for_loop(main_loop(module)?)?).iter().map(Pressure::total).max()
}
