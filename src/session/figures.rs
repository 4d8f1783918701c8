//! The figures of a variant, by name: for the header, for comparisons and for lessons.

use std::fmt;

use strum::{Display, EnumIter, EnumString};

use super::build::{BuildJobs, Compiled, Verdict};
use super::jobs::{Job, Progress};
use super::variant::{Variant, schedule_name};
use crate::analysis::clusters::{Boundary, Cluster, ClusterKind, of_loop};
use crate::analysis::registers::{self, Pressure};
use crate::codegen::Artifact;
use crate::evaluate::loops::MachineLoop;
use crate::evaluate::timeline::Timeline;
use crate::inspect::dots;
use crate::inspect::layouts::loop_accesses;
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
    /// The same for a million floating-point operations, which compares across tiles too.
    CyclesPerMflop,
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
            Figure::CyclesPerMflop => "predicted CU cycles/MFLOP",
            Figure::MatrixUse => "matrix unit",
            Figure::Bottleneck => "bound by",
        }
    }

    /// Whether Triton's build has it too.
    pub fn is_of_machine_code(self) -> bool {
        use Figure::*;
        !matches!(self, Tile | Schedule | DotClusters | Barriers | BareBarriers | Conflicts | LdsReads | LiveRegisters)
    }

    pub fn is_better_high(self) -> bool {
        matches!(self, Figure::Occupancy | Figure::MatrixUse)
    }

    /// `build` is the variant's own, or Triton's. Figures are asked for in every frame, so settled ones are kept.
    pub fn read(self, variant: &Variant, build: &BuildJobs) -> Reading {
        if let Some(known) = build.readings.borrow().get(&self) {
            return known.clone();
        }
        let reading = self.work_out(variant, build);
        if reading != Reading::Pending && self != Figure::Findings {
            build.readings.borrow_mut().insert(self, reading.clone());
        }
        reading
    }

    fn work_out(self, variant: &Variant, build: &BuildJobs) -> Reading {
        let (kernel, module) = (&variant.recipe.kernel, variant.trace.last_module());
        let main_loop = variant.loops().chosen_in(module);
        let counted = |count: Option<usize>| count.map_or(Reading::Missing, Reading::count);
        let clusters = |is_counted: fn(&Cluster) -> bool| {
            let found = main_loop.and_then(|the_loop| of_loop(module, the_loop));
            counted(found.map(|found| found.clusters.into_iter().filter(is_counted).count()))
        };
        let accesses = || main_loop.map(|the_loop| loop_accesses(module, the_loop, kernel.options.arch));
        let of_code = |read: fn(&Artifact) -> Reading| Reading::of_job(build.code(), |it| read(&it.code.artifact));
        let per_iteration = |count: fn(&MachineLoop) -> usize| {
            Reading::of_job(build.code(), |compiled| match &compiled.timed_loop {
                Some(timed) => Reading::Number(count(timed) as f64 / timed.unrolled as f64, ""),
                None => Reading::count(0),
            })
        };
        let predicted = |read: fn(&Timeline) -> Reading| Reading::of_job(build.timeline(), |timeline| read(timeline));
        match self {
            Figure::Tile => dots::tile(&kernel.module).map_or(Reading::Missing, Reading::Text),
            Figure::Schedule if variant.recipe.edits.as_ref().is_some_and(|edits| edits.is_by_hand) => {
                Reading::Text("by hand".into())
            }
            Figure::Schedule => Reading::Text(schedule_name(variant.loops(), &variant.trace).unwrap_or("none".into())),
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
            Figure::LiveRegisters => counted(most_live_registers(variant)),
            Figure::Lds => of_code(|code| Reading::Number(code.lds_bytes as f64 / 1024.0, "K")),
            Figure::Vgprs => of_code(|code| Reading::count(code.vgprs())),
            Figure::Spills => of_code(|code| Reading::count(code.spills())),
            Figure::Occupancy => of_code(|code| Reading::count(code.warps_per_simd())),
            Figure::MatrixInstruction => {
                Reading::of_job(build.code(), |it| matrix_instruction(it).map_or(Reading::Missing, Reading::Text))
            }
            Figure::MatrixInstructions => per_iteration(|timed| timed.matrix.len()),
            Figure::OtherInstructions => per_iteration(MachineLoop::other_instructions),
            Figure::Cycles => predicted(|it| Reading::Number(it.cycles_per_iteration(), "")),
            Figure::UnitCycles => predicted(|it| Reading::Number(it.unit_cycles_per_iteration(), "")),
            Figure::CyclesPerMflop => {
                predicted(|it| it.cycles_per_mflop().map_or(Reading::Missing, |cycles| Reading::Number(cycles, "")))
            }
            Figure::MatrixUse => predicted(|it| Reading::Number(100.0 * it.prediction.matrix_use, "%")),
            Figure::Bottleneck => predicted(|it| Reading::Text(it.prediction.bottleneck.to_string())),
        }
    }
}

fn matrix_instruction(compiled: &Compiled) -> Option<String> {
    let &first = compiled.timed_loop.as_ref()?.matrix.first()?;
    Some(compiled.code.artifact.object.instructions[first].mnemonic().into())
}

fn most_live_registers(variant: &Variant) -> Option<usize> {
    let module = variant.trace.module_after(Pass::Pingpong);
    let main_loop = module.for_loop(variant.loops().chosen_in(module)?)?;
    registers::along(module, &main_loop).iter().map(Pressure::total).max()
}
