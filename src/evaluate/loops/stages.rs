//! Finds a Gluon loop's stages in its machine code, whoever compiled it.
//!
//! Machine code has no labels, but the boundaries survive: the loop has the IR's barriers, in the IR's order, once for
//! each time that LLVM unrolled it. Where it has others too, or none because the workgroup is one warp, the `s_setprio`
//! at each boundary serves instead.

use itertools::Itertools;

use crate::analysis::clusters::{Boundary, Cluster, ClusterKind, of_loop};
use crate::codegen::object::{CodeObject, Instruction, Loop};
use crate::evaluate::timeline::Timeline;
use crate::evaluate::{Build, Code};

#[derive(Clone, Debug)]
pub struct MachineStage {
    pub name: String,
    pub priority: usize,
    /// Sorted. They include the boundary that ends the stage.
    pub instructions: Vec<usize>,
}

/// The predicted cycles of one warp in a stage, for one iteration. Those of all stages add up to the iteration's.
#[derive(Clone, Copy, Debug)]
pub struct StageTime {
    /// From the barrier before the stage until the warp reaches the next.
    pub cycles: f64,
    /// How long it then waits for the other warps.
    pub at_barrier: f64,
}

impl MachineStage {
    pub fn time(&self, timeline: &Timeline) -> StageTime {
        let profile = &timeline.prediction.profile;
        let instructions = self.instructions.iter().copied();
        let barriers = instructions.clone().filter(|&index| is_barrier(&timeline.object().instructions[index]));
        let at_barrier = profile.sum(barriers).stalled;
        let iterations = timeline.unrolled as f64;
        StageTime {
            cycles: (profile.sum(instructions).cycles - at_barrier) / iterations,
            at_barrier: at_barrier / iterations,
        }
    }

    pub fn contains(&self, instruction: usize) -> bool {
        self.instructions.binary_search(&instruction).is_ok()
    }
}

/// Empty for a loop without stages, and for one whose boundaries cannot be told in the machine code.
pub fn find(build: &Build, code: &Code, cycle: &Loop, unrolled: usize) -> Vec<MachineStage> {
    let Some(clusters) = staged_clusters(build) else {
        return Vec::new();
    };
    let object = &code.artifact.object;
    let order = object.flow_order();
    let body = cycle.body.iter().copied().sorted_by_key(|&index| order[index]).collect_vec();

    let mut pieces = cut(object, &body, is_barrier);
    let mut stages = clusters.iter().collect_vec();
    if pieces.len() != stages.len() * unrolled || stages.iter().any(|stage| stage.end == Boundary::Open) {
        stages.dedup_by_key(|cluster| cluster.name());
        pieces = cut(object, &body, |it| it.mnemonic() == "s_setprio");
    }
    if pieces.len() != stages.len() * unrolled {
        return Vec::new();
    }

    let first = first_stage(object, &stages, &pieces);
    pieces.rotate_left(first);
    let mut found: Vec<MachineStage> = Vec::new();
    for (cluster, piece) in stages.iter().cycle().zip(pieces) {
        match found.iter_mut().find(|stage| stage.name == cluster.name()) {
            Some(stage) => stage.instructions.extend(piece),
            None => found.push(MachineStage { name: cluster.name(), priority: cluster.priority, instructions: piece }),
        }
    }
    for stage in &mut found {
        stage.instructions.sort_unstable();
    }
    found
}

fn is_barrier(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), "s_barrier" | "s_barrier_wait")
}

fn staged_clusters(build: &Build) -> Option<Vec<Cluster>> {
    let module = build.trace().ok()?.finished().ok()?;
    // Where no loop has a dot, the IR's first loop need not be the one that is timed.
    if build.workload.loops.chosen().is_none() && module.for_loops().len() > 1 {
        return None;
    }
    let clusters = of_loop(module, build.workload.loops.chosen_in(module)?)?.clusters;
    if clusters.iter().all(|cluster| cluster.stage.is_some()) { Some(clusters) } else { None }
}

/// Cuts a trip after each boundary. What follows the last one belongs to the first piece of the next trip.
fn cut(object: &CodeObject, body: &[usize], is_boundary: fn(&Instruction) -> bool) -> Vec<Vec<usize>> {
    let mut pieces: Vec<Vec<usize>> = Vec::new();
    let mut gathered = Vec::new();
    for &index in body {
        gathered.push(index);
        if is_boundary(&object.instructions[index]) {
            pieces.push(std::mem::take(&mut gathered));
        }
    }
    if let Some(first) = pieces.first_mut() {
        first.append(&mut gathered);
    }
    pieces
}

/// The piece that is the first stage. It is the second one if the body opens with a boundary, which shows in where the
/// matrix instructions and the LDS accesses lie.
fn first_stage(object: &CodeObject, stages: &[&Cluster], pieces: &[Vec<usize>]) -> usize {
    let mismatches = |&start: &usize| {
        let rotated = pieces.iter().cycle().skip(start).take(pieces.len());
        rotated.zip(stages.iter().cycle()).filter(|(piece, stage)| kind_of(object, piece) != stage.kind).count()
    };
    (0..pieces.len().min(2)).min_by_key(mismatches).unwrap_or(0)
}

fn kind_of(object: &CodeObject, piece: &[usize]) -> ClusterKind {
    let has = |test: fn(&Instruction) -> bool| piece.iter().any(|&index| test(&object.instructions[index]));
    let moves_data = has(|it| {
        ["ds_read", "ds_write", "ds_load", "ds_store", "buffer_", "global_"]
            .iter()
            .any(|start| it.text.starts_with(start))
    });
    match (has(Instruction::is_matrix), moves_data) {
        (true, true) => ClusterKind::Mixed,
        (true, false) => ClusterKind::Dot,
        (false, true) => ClusterKind::Memory,
        (false, false) => ClusterKind::Other,
    }
}
