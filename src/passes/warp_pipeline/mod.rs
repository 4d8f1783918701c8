//! Gluon's warp pipelines: the author divides code into stages, and the second warp group runs one stage behind.
//!
//! [`cut`] turns the front end's markers into one region for each stage, which is what a cached `.ttgir` holds.
//! [`convert`] turns the regions into barriers and priorities.

mod change;
mod convert;
mod cut;
mod fences;
mod join;

use std::sync::Arc;

pub use change::{Neighbour, StageChange};
pub use convert::{convert, convert_alone};
pub use cut::cut;
use itertools::Itertools;

use crate::analysis::clusters::{MARKER, PRIORITY, STAGE, stage_name, stage_priority};
use crate::ir::{Attr, BlockId, Module, OpId, OpKind, Place, Result};

/// On a loop whose body is stages.
const PIPELINED: &str = "triton.warp_pipeline.pipelined_for";
/// On the op that stands in a stage without any.
const EMPTY: &str = "triton.warp_pipeline.empty_cluster";
/// LLVM may move no instruction across it.
const SCHEDULING_WALL: OpKind = OpKind::SchedBarrier { mask: 0 };

/// The stages of a loop's body, or a run of stages with no loop, which is called flat.
#[derive(Clone, Debug)]
struct WarpPipeline {
    for_loop: Option<OpId>,
    /// At least two.
    stages: Vec<Stage>,
    /// Whether the author's barrier between two iterations begins the body, rather than ends it.
    opens_with_barrier: bool,
}

#[derive(Clone, Debug)]
struct Stage {
    region: OpId,
    label: Arc<str>,
    /// The label, with a number if other stages have it too.
    name: Arc<str>,
    priority: Option<usize>,
    /// The author's wait or barrier at the boundary before this stage.
    own_barrier: Option<OpId>,
}

/// Whether the module has Gluon's stages, as markers or as regions.
pub fn has_stages(module: &Module) -> bool {
    module.walk().into_iter().any(|op| module[op].attrs.has(MARKER) || is_stage(module, op))
}

pub fn is_stage(module: &Module, op: OpId) -> bool {
    matches!(module[op].kind, OpKind::ExecuteRegion { .. }) && module[op].attrs.str(STAGE).is_some()
}

/// Ends a stage at a place, as leaving a `with warp_pipeline_stage` block does.
pub fn marker(module: &mut Module, place: Place, label: &str, priority: Option<usize>) -> OpId {
    let origin = match place {
        Place::Before(op) | Place::After(op) => Some(op),
        Place::Start(block) | Place::End(block) => module[block].owner(),
    };
    let marker = module.builder(place, origin).effect(SCHEDULING_WALL, &[]);
    module[marker].attrs.set(MARKER, Attr::string(label));
    if let Some(priority) = priority {
        module[marker].attrs.set(PRIORITY, Attr::i32(priority as i64));
    }
    marker
}

/// Undoes [`cut`]: each region gives way to its ops and a marker. Moving an op between stages is then a plain move.
pub fn unstage(module: &mut Module) {
    for op in module.walk() {
        module[op].attrs.remove(PIPELINED);
        if module[op].attrs.has(EMPTY) {
            module.erase(op);
        } else if is_stage(module, op) {
            let stage = Stage::new(module, op, None);
            marker(module, Place::After(op), &stage.label, stage.priority);
            inline(module, op);
        }
    }
}

/// Waits and barriers stand between stages, never in one.
fn stands_between_stages(module: &Module, op: OpId) -> bool {
    matches!(module[op].kind, OpKind::AsyncWait { .. } | OpKind::InstructionWait { .. } | OpKind::Barrier { .. })
}

/// The blocks directly in the module's functions.
fn top_level_blocks(module: &Module) -> Vec<BlockId> {
    module.functions().into_iter().flat_map(|function| module[function].blocks()).collect()
}

/// The ops of a stage, without its `yield`.
fn ops_of_stage(module: &Module, region: OpId) -> &[OpId] {
    let block = module[region].entry(0).expect("a verified region has a block");
    module[block].ops().split_last().map_or(&[], |(_, ops)| ops)
}

/// Puts a stage's ops in the place of its region.
fn inline(module: &mut Module, region: OpId) {
    for op in ops_of_stage(module, region).to_vec() {
        module.move_op(op, Place::Before(region));
    }
    let end = module.walk_inside(region)[0];
    module.replace_op(region, &module[end].operands.clone());
}

impl Stage {
    fn new(module: &Module, region: OpId, own_barrier: Option<OpId>) -> Stage {
        let label = module[region].attrs.str(STAGE).unwrap_or_default().into();
        let name = stage_name(module, region).unwrap_or_default().into();
        Stage { region, label, name, priority: stage_priority(module, region), own_barrier }
    }
}

impl WarpPipeline {
    /// Every pipeline of a module whose stages are regions, in program order.
    fn all(module: &Module) -> Result<Vec<WarpPipeline>> {
        let mut pipelines = Vec::new();
        for block in top_level_blocks(module) {
            let mut flat: Vec<Stage> = Vec::new();
            let mut own_barrier = None;
            for &op in module[block].ops() {
                if is_stage(module, op) {
                    flat.push(Stage::new(module, op, own_barrier.take()));
                    continue;
                }
                if stands_between_stages(module, op) {
                    if !flat.is_empty() {
                        own_barrier.get_or_insert(op);
                    }
                    continue;
                }
                own_barrier = None;
                let stages = std::mem::take(&mut flat);
                if stages.len() >= 2 {
                    pipelines.push(WarpPipeline { for_loop: None, stages, opens_with_barrier: false });
                }
                for inner in [op].into_iter().chain(module.walk_inside(op)) {
                    if module[inner].kind == OpKind::For && module[inner].attrs.has(PIPELINED) {
                        pipelines.push(WarpPipeline::of_loop(module, inner)?);
                    }
                }
            }
        }
        Ok(pipelines)
    }

    fn of_loop(module: &Module, for_loop: OpId) -> Result<WarpPipeline> {
        let mut stages = Vec::new();
        let mut own_barrier = None;
        for &op in ops_of_stage(module, for_loop) {
            if is_stage(module, op) {
                stages.push(Stage::new(module, op, own_barrier.take()));
            } else if !stands_between_stages(module, op) {
                return Err(module.error(op, "a warp-pipelined loop may hold only stages, waits and barriers"));
            } else if own_barrier.replace(op).is_some() {
                let message = "multiple pre-existing barriers between pipeline stages: \
                               keep one wait or barrier here, or put an empty stage between the two";
                return Err(module.error(op, message));
            }
        }
        if stages.len() < 2 {
            return Err(module.error(for_loop, "a warp-pipelined loop needs at least two stages"));
        }
        let opens_with_barrier = stages[0].own_barrier.is_some();
        if let Some(last) = own_barrier {
            if opens_with_barrier {
                let message = "the loop has both top-of-loop and bottom-of-loop pre-existing barriers: \
                               they stand at the same boundary, so keep one";
                return Err(module.error(last, message));
            }
            stages[0].own_barrier = own_barrier;
        }
        Ok(WarpPipeline { for_loop: Some(for_loop), stages, opens_with_barrier })
    }

    /// The first op of the pipeline in the block that holds it.
    fn first_op(&self) -> OpId {
        self.for_loop.unwrap_or(self.stages[0].region)
    }

    fn is_at_top_level(&self, module: &Module) -> bool {
        module.parent(self.first_op()).is_some_and(|parent| matches!(module[parent].kind, OpKind::Func { .. }))
    }

    fn last_op(&self) -> OpId {
        self.for_loop.unwrap_or(self.stage_before(0).region)
    }

    /// The stage that a boundary ends. Boundary `i` is the one before stage `i`.
    fn stage_before(&self, boundary: usize) -> &Stage {
        &self.stages[(boundary + self.stages.len() - 1) % self.stages.len()]
    }

    /// What `s_setprio` sets for a stage. There is none unless some stage has a priority.
    fn priority_of(&self, stage: usize) -> Option<usize> {
        if self.stages.iter().all(|stage| stage.priority.is_none()) {
            return None;
        }
        Some(self.stages[stage].priority.unwrap_or(0))
    }

    /// Such as "2 stages: read, dot".
    fn summary(&self) -> String {
        let kind = if self.for_loop.is_some() { "stages" } else { "stages with no loop" };
        format!("{} {kind}: {}", self.stages.len(), self.stages.iter().map(|stage| &stage.label).join(", "))
    }
}
