//! `convert-warp-pipeline`: inlines the stages, with a barrier at each boundary and the second warp group held back.
//!
//! ```text
//! barrier; cond_barrier (second group); setprio P0
//! for { stage 0; setprio P1; BOUNDARY; stage 1; setprio P0; BOUNDARY }
//! setprio 0; cond_barrier (first group)
//! ```
//!
//! A boundary is a barrier between two `sched.barrier`s. The pass has no conditions, and checks no hazard.

use super::fences::{Analysis, Fence};
use super::{PIPELINED, SCHEDULING_WALL, Stage, WarpPipeline, inline, ops_of_stage};
use crate::analysis::clusters::{MARKER, STAGE_END, is_marker_heeded};
use crate::ir::{Attr, BinaryOp, Fenced, IntPredicate, Module, OpId, OpKind, Place, Result, Type};
use crate::passes::{Context, Decision, DecisionId, simplify};

/// One warp for each SIMD of a compute unit.
const GROUP_WARPS: usize = 4;
const FENCED_BARRIER: OpKind = OpKind::Barrier { fenced: Fenced::Local };
/// LLVM may move across it only what neither accesses memory nor has a side effect.
const KEEPS_ACCESSES_IN_ORDER: OpKind = OpKind::SchedBarrier { mask: 1 };

/// A pipeline, with all that is decided about it before the module changes.
struct Conversion {
    pipeline: WarpPipeline,
    fences: Vec<Fence>,
    /// Whether the warp groups come from the loop before it still a stage apart.
    is_joined: bool,
}

pub fn convert(module: &mut Module, cx: &mut Context) -> Result<()> {
    warn_of_ignored_markers(module, cx);
    let pipelines = WarpPipeline::all(module)?;
    if pipelines.is_empty() {
        return Ok(());
    }
    let analysis = Analysis::new(module)?;
    let mut conversions: Vec<Conversion> = Vec::new();
    let mut joins = Vec::new();
    for pipeline in pipelines {
        let mut conversion = Conversion { fences: analysis.fences(&pipeline), pipeline, is_joined: false };
        let join = conversions.last().and_then(|before| decide_join(module, &analysis, before, &conversion));
        conversion.is_joined = join.as_ref().is_some_and(Decision::all_held);
        joins.push(join);
        conversions.push(conversion);
    }
    for (index, (conversion, join)) in conversions.iter().zip(joins).enumerate() {
        let stays_offset = conversions.get(index + 1).is_some_and(|next| next.is_joined);
        if let Some(join) = join {
            cx.decide(join);
        }
        conversion.apply(module, cx, stays_offset);
    }
    Ok(())
}

/// The pass as `triton-opt` runs it. It loses the labels, and folds and removes what it can on its way.
pub fn convert_alone(module: &mut Module, cx: &mut Context) -> Result<()> {
    convert(module, cx)?;
    for op in module.walk() {
        module[op].attrs.remove(STAGE_END);
    }
    simplify::fold_scalars(module);
    Ok(())
}

fn warn_of_ignored_markers(module: &Module, cx: &mut Context) {
    for op in module.walk() {
        let (Some(label), Some(parent)) = (module[op].attrs.str(MARKER), module.parent(op)) else { continue };
        if !is_marker_heeded(module, op) {
            let construct = if module[parent].kind == OpKind::While { "a `while` loop" } else { "an `if`" };
            cx.decide(Decision::new(DecisionId::IgnoredMarker, op).warning(format!(
                "Triton ignores the stage `{label}`, which stands in {construct}: it gets no barrier and no priority. \
                 A stage must stand directly in a `for` loop or in the kernel"
            )));
        }
    }
}

/// `None` unless the first is a loop at the function's top level, and nothing stands between the two.
fn decide_join(module: &Module, analysis: &Analysis, first: &Conversion, next: &Conversion) -> Option<Decision> {
    let for_loop = first.pipeline.for_loop?;
    let is_top_level = matches!(module[module.parent(for_loop)?].kind, OpKind::Func { .. });
    let follower = module[module.block_of(for_loop)].ops()[module.position(for_loop) + 1];
    if !is_top_level || follower != next.pipeline.first_op() {
        return None;
    }
    let mut decision = Decision::new(DecisionId::Join, for_loop);
    decision.require(true, "another pipeline follows the loop at once");
    decision.require(!first.pipeline.opens_with_barrier, "the loop does not begin with a wait or a barrier");
    let mut fenced = first.fenced_barriers(module);
    fenced.push(fenced[0]);
    fenced.extend(&next.fenced_barriers(module)[1..]);
    match analysis.unfenced_between(&first.pipeline, &next.pipeline, &fenced) {
        Some(dependency) => decision.require(false, format!("no fence lies in between where {dependency}")),
        None => decision.require(true, "each LDS dependency from one to the other crosses a fence"),
    };
    if !decision.all_held() {
        return Some(decision.declined("the warp groups meet between two pipelines"));
    }
    if let Some(dependency) = analysis.between(first.pipeline.stage_before(0), &next.pipeline.stages[0]) {
        decision.note(format!("{dependency}, at the same time: a fence does not order the two warp groups"));
    }
    Some(decision.applied("joined to the next pipeline: the warp groups stay a stage apart"))
}

impl Conversion {
    /// For each boundary, whether its op is a fenced barrier. A wait gets its own only later.
    fn fenced_barriers(&self, module: &Module) -> Vec<bool> {
        let mut fenced = Vec::new();
        for (stage, fence) in self.pipeline.stages.iter().zip(&self.fences) {
            fenced.push(match stage.own_barrier {
                Some(op) => matches!(module[op].kind, OpKind::Barrier { fenced } if fenced != Fenced::None),
                None => fence.cause.is_some(),
            });
        }
        fenced
    }

    /// With `stays_offset`, the next pipeline brings the warp groups together again.
    fn apply(&self, module: &mut Module, cx: &mut Context, stays_offset: bool) {
        let pipeline = &self.pipeline;
        let warp_size = cx.options.arch.warp_size();
        let last_op = self.offset_groups(module, warp_size, stays_offset);
        self.report_offset(module, cx);
        let count = pipeline.stages.len();
        for index in 1..count {
            let barrier = self.add_boundary(module, index, Place::Before(pipeline.stages[index].region));
            cx.decide(self.explain_boundary(module, index, barrier));
        }
        match pipeline.for_loop.and_then(|op| module.for_loop(op)) {
            Some(for_loop) => {
                let barrier = self.add_last_boundary(module, for_loop.op, for_loop.terminator);
                cx.decide(self.explain_boundary(module, 0, barrier));
                module[for_loop.op].attrs.remove(PIPELINED);
            }
            None => mark_end(module, last_op, pipeline.stage_before(0)),
        }
        for stage in &pipeline.stages {
            for op in ops_of_stage(module, stage.region).to_vec() {
                if accesses_memory(module, op) {
                    module.after(op).effect(KEEPS_ACCESSES_IN_ORDER, &[]);
                }
            }
            inline(module, stage.region);
        }
    }

    /// Adds what stands before and after the pipeline. Returns the last of those ops.
    fn offset_groups(&self, module: &mut Module, warp_size: usize, stays_offset: bool) -> OpId {
        let priority = self.pipeline.priority_of(0);
        let mut builder = module.before(self.pipeline.first_op());
        if !self.is_joined {
            builder.effect(FENCED_BARRIER, &[]);
        }
        let mut is_first_group = None;
        if !self.is_joined || !stays_offset {
            let thread = builder.value(OpKind::ThreadId, &[], Type::I32);
            let zero = builder.int(0, Type::I32);
            let group_threads = builder.int((GROUP_WARPS * warp_size) as i64, Type::I32);
            let group = builder.binary(BinaryOp::DivSI, thread, group_threads);
            if !stays_offset {
                is_first_group = Some(builder.compare(IntPredicate::Eq, group, zero));
            }
            if !self.is_joined {
                let is_later_group = builder.compare(IntPredicate::Ne, group, zero);
                builder.effect(OpKind::CondBarrier, &[is_later_group]);
            }
        }
        if let Some(priority) = priority {
            builder.effect(OpKind::SetPrio { priority }, &[]);
        }

        let mut last_op = self.pipeline.last_op();
        let mut builder = module.after(last_op);
        if priority.is_some() {
            last_op = builder.effect(OpKind::SetPrio { priority: 0 }, &[]);
        }
        if let Some(is_first_group) = is_first_group {
            last_op = builder.effect(OpKind::CondBarrier, &[is_first_group]);
        }
        last_op
    }

    /// The boundary before stage `index`, at `place` unless the author's own op stands there. Returns its barrier.
    fn add_boundary(&self, module: &mut Module, index: usize, place: Place) -> OpId {
        let ended = self.pipeline.stage_before(index);
        let barrier = match self.pipeline.stages[index].own_barrier {
            Some(own) => own,
            None => module.builder(place, ended.region).effect(self.barrier_kind(index), &[]),
        };
        if let Some(priority) = self.pipeline.priority_of(index) {
            module.before(barrier).effect(OpKind::SetPrio { priority }, &[]);
        }
        let wall = surround_with_walls(module, barrier);
        mark_end(module, wall, ended);
        barrier
    }

    /// The boundary between two iterations. If it begins the body, the last iteration needs one more after the loop.
    fn add_last_boundary(&self, module: &mut Module, for_loop: OpId, terminator: OpId) -> OpId {
        let (true, Some(own)) = (self.pipeline.opens_with_barrier, self.pipeline.stages[0].own_barrier) else {
            return self.add_boundary(module, 0, Place::Before(terminator));
        };
        surround_with_walls(module, own);
        if let Some(priority) = self.pipeline.priority_of(0) {
            module.before(terminator).effect(OpKind::SetPrio { priority }, &[]);
        }
        mark_end(module, terminator, self.pipeline.stage_before(0));
        let after_loop = module.after(for_loop).effect(self.barrier_kind(0), &[]);
        surround_with_walls(module, after_loop);
        own
    }

    fn barrier_kind(&self, boundary: usize) -> OpKind {
        if self.fences[boundary].cause.is_some() { FENCED_BARRIER } else { OpKind::SBarrier }
    }

    fn report_offset(&self, module: &Module, cx: &mut Context) {
        let warps = module.num_warps().unwrap_or(cx.options.num_warps);
        let mut decision = Decision::new(DecisionId::Offset, self.pipeline.first_op());
        if warps > GROUP_WARPS {
            decision.require(
                true,
                format!("warps {GROUP_WARPS} to {} run one stage behind the first {GROUP_WARPS}", warps - 1),
            );
        }
        for (index, stage) in self.pipeline.stages.iter().enumerate() {
            if warps > GROUP_WARPS && (index > 0 || self.pipeline.for_loop.is_some()) {
                let lagging = &self.pipeline.stage_before(index).name;
                decision.note(format!("`{}` runs beside `{lagging}`", stage.name));
            }
        }
        let subject = decision.subject;
        cx.decide(decision.applied(self.pipeline.summary()));
        if warps <= GROUP_WARPS {
            cx.decide(Decision::new(DecisionId::OneGroup, subject).warning(format!(
                "with num_warps {warps} no warp runs a stage behind, so the stages only add barriers: \
                 the second group starts at warp {GROUP_WARPS}"
            )));
        }
    }

    fn explain_boundary(&self, module: &Module, index: usize, barrier: OpId) -> Decision {
        let fence = &self.fences[index];
        let stage = &self.pipeline.stages[index];
        let between = format!("between `{}` and `{}`", self.pipeline.stage_before(index).name, stage.name);
        let mut decision = Decision::new(DecisionId::Boundary, barrier);
        if let Some(dependency) = &fence.cause {
            decision.require(true, format!("{dependency}, with no other fence in time"));
        }
        if stage.own_barrier.is_some() {
            if matches!(module[barrier].kind, OpKind::Barrier { .. }) {
                decision.require(true, "the kernel has a barrier here, so none is added");
                return decision.applied(format!("the kernel's barrier {between}"));
            }
            decision.require(true, "the kernel waits for copies here, and a fenced barrier will follow the wait");
            return decision.applied(format!("the kernel's wait {between}"));
        }
        if fence.cause.is_some() {
            return decision.applied(format!("fenced {between}"));
        }
        match &fence.served_elsewhere {
            Some((dependency, serving)) => {
                let fenced = &self.pipeline.stages[*serving].name;
                decision.require(true, format!("{dependency}, but the fence before `{fenced}` serves that"))
            }
            None => decision.require(true, "no LDS dependency crosses it, unless one that is left to waits for copies"),
        };
        decision.applied(format!("bare {between}"))
    }
}

/// Returns the first of the two.
fn surround_with_walls(module: &mut Module, barrier: OpId) -> OpId {
    module.after(barrier).effect(SCHEDULING_WALL, &[]);
    module.before(barrier).effect(SCHEDULING_WALL, &[])
}

fn mark_end(module: &mut Module, op: OpId, stage: &Stage) {
    module[op].attrs.set(STAGE_END, Attr::String(stage.label.clone()));
}

/// An `scf.if` does not count, whatever it holds.
fn accesses_memory(module: &Module, op: OpId) -> bool {
    let effects = module.effects(op);
    let is_access = effects.reads_global || effects.writes_global || effects.reads_lds || effects.writes_lds;
    let is_output = matches!(module[op].kind, OpKind::Assert { .. } | OpKind::Print { .. } | OpKind::Assume);
    is_output || is_access && module[op].regions.is_empty()
}
