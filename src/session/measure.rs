//! Works out the figures of a variant.

use super::build::{BuildJobs, CheckStatus, Compiled};
use super::figures::{Figure, Reading};
use super::jobs::{Job, Progress};
use super::variant::{Variant, schedule_name};
use crate::analysis::clusters::{Boundary, Cluster, ClusterKind, of_loop};
use crate::analysis::dots;
use crate::analysis::lds::loop_accesses;
use crate::analysis::registers::{self, Pressure};
use crate::codegen::Artifact;
use crate::evaluate::loops::MachineLoop;
use crate::evaluate::timeline::Timeline;
use crate::passes::Pass;
use crate::passes::SubStep;
use crate::target::Direction;

impl Reading {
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

impl Figure {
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
        match self {
            Figure::Tile => dots::tile(&variant.recipe.kernel.module).map_or(Reading::Missing, Reading::Text),
            Figure::Schedule => match variant.recipe.edits.as_ref().map(|edits| edits.part) {
                Some(SubStep::HandEdits) => Reading::Text("by hand".into()),
                Some(SubStep::Plan) => Reading::Text("planned".into()),
                Some(SubStep::Search) => Reading::Text("searched".into()),
                _ => Reading::Text(schedule_name(variant.loops(), &variant.trace).unwrap_or("none".into())),
            },
            Figure::DotClusters => {
                count_clusters(variant, |cluster| matches!(cluster.kind, ClusterKind::Dot | ClusterKind::Mixed))
            }
            Figure::Barriers => count_clusters(variant, |cluster| cluster.end != Boundary::Open),
            Figure::BareBarriers => {
                count_clusters(variant, |cluster| matches!(cluster.end, Boundary::Barrier { fenced: false, .. }))
            }
            Figure::Findings => match build.check_status() {
                CheckStatus::Checking => Reading::Pending,
                CheckStatus::Found(faults) => Reading::count(faults.len()),
                CheckStatus::None => Reading::count(0),
                CheckStatus::NotChecked(_) => Reading::Missing,
            },
            Figure::Conflicts => {
                worst_conflict(variant).map_or(Reading::Missing, |degree| Reading::Number(degree as f64, "-way"))
            }
            Figure::LdsReads => lds_reads(variant).map_or(Reading::Missing, Reading::count),
            Figure::LiveRegisters => most_live_registers(variant).map_or(Reading::Missing, Reading::count),
            Figure::Lds => of_code(build, |code| Reading::Number(code.lds_bytes as f64 / 1024.0, "K")),
            Figure::Vgprs => of_code(build, |code| Reading::count(code.vgprs())),
            Figure::Spills => of_code(build, |code| Reading::count(code.spills())),
            Figure::Occupancy => of_code(build, |code| Reading::count(code.warps_per_simd())),
            Figure::MatrixInstruction => {
                Reading::of_job(build.code(), |it| matrix_instruction(it).map_or(Reading::Missing, Reading::Text))
            }
            Figure::MatrixInstructions => per_iteration(build, |timed| timed.matrix.len()),
            Figure::OtherInstructions => per_iteration(build, MachineLoop::other_instructions),
            Figure::Cycles => predicted(build, |it| Reading::Number(it.cycles_per_iteration(), "")),
            Figure::UnitCycles => predicted(build, |it| Reading::Number(it.unit_cycles_per_iteration(), "")),
            Figure::CyclesPerMflop => predicted(build, |it| {
                it.cycles_per_mflop().map_or(Reading::Missing, |cycles| Reading::Number(cycles, ""))
            }),
            Figure::MatrixUse => predicted(build, |it| Reading::Number(100.0 * it.prediction.matrix_use, "%")),
            Figure::TraceCycles => predicted(build, |it| {
                it.measurement().map_or(Reading::Missing, |trace| {
                    Reading::Number(trace.cycles_per_iteration / it.unrolled as f64, "")
                })
            }),
            Figure::TraceMatrixUse => predicted(build, |it| {
                it.measurement().map_or(Reading::Missing, |trace| Reading::Number(100.0 * trace.matrix_use, "%"))
            }),
            Figure::Bottleneck => predicted(build, |it| Reading::Text(it.prediction.bottleneck.to_string())),
        }
    }
}

fn count_clusters(variant: &Variant, is_counted: fn(&Cluster) -> bool) -> Reading {
    let module = variant.trace.last_module();
    match variant.loops().chosen_in(module).and_then(|loop_op| of_loop(module, loop_op)) {
        Some(found) => Reading::count(found.clusters.into_iter().filter(is_counted).count()),
        None => Reading::Missing,
    }
}

fn worst_conflict(variant: &Variant) -> Option<usize> {
    let module = variant.trace.last_module();
    let accesses = loop_accesses(module, variant.loops().chosen_in(module)?, variant.recipe.kernel.options.arch);
    accesses.iter().map(|traffic| traffic.figures.conflict_degree).max()
}

fn lds_reads(variant: &Variant) -> Option<usize> {
    let module = variant.trace.last_module();
    let mut instructions = 0;
    for traffic in loop_accesses(module, variant.loops().chosen_in(module)?, variant.recipe.kernel.options.arch) {
        if traffic.access.direction == Direction::Read {
            instructions += traffic.figures.instructions;
        }
    }
    Some(instructions)
}

fn of_code(build: &BuildJobs, read: fn(&Artifact) -> Reading) -> Reading {
    Reading::of_job(build.code(), |compiled| read(&compiled.code.artifact))
}

fn per_iteration(build: &BuildJobs, count: fn(&MachineLoop) -> usize) -> Reading {
    Reading::of_job(build.code(), |compiled| match &compiled.timed_loop {
        Some(timed) => Reading::Number(count(timed) as f64 / timed.unrolled as f64, ""),
        None => Reading::count(0),
    })
}

fn predicted(build: &BuildJobs, read: fn(&Timeline) -> Reading) -> Reading {
    Reading::of_job(build.timeline(), |timeline| read(timeline))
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
