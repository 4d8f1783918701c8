//! `convert-warp-pipeline`: inlines the stages, with a barrier at each boundary and the second warp group held back.
//!
//! ```text
//! barrier; cond_barrier (second group); setprio P0
//! for { stage 0; setprio P1; BOUNDARY; stage 1; setprio P0; BOUNDARY }
//! setprio 0; cond_barrier (first group)
//! ```
//!
//! A boundary is a barrier between two `sched.barrier`s. The pass has no conditions, and checks no hazard.

use itertools::Itertools;

use super::fences::{Analysis, Fence};
use super::join::Join;
use super::{PIPELINED, SCHEDULING_WALL, Stage, WarpPipeline, inline, ops_of_stage};
use crate::analysis::clusters::{MARKER, STAGE_END};
use crate::ir::{Attr, BinaryOp, Fenced, IntPredicate, Module, OpId, OpKind, Place, Result, Type};
use crate::passes::rules::GluonRules;
use crate::passes::{Context, Criterion, Decision, DecisionId, simplify};

/// One warp for each SIMD of a compute unit.
const GROUP_WARPS: usize = 4;
const FENCED_BARRIER: OpKind = OpKind::Barrier { fenced: Fenced::Local };
/// LLVM may move across it only what neither accesses memory nor has a side effect.
const KEEPS_ACCESSES_IN_ORDER: OpKind = OpKind::SchedBarrier { mask: 1 };

/// A pipeline, with all that is decided about it before the module changes.
pub(super) struct Conversion {
    pub pipeline: WarpPipeline,
    pub fences: Vec<Fence>,
    pub rules: GluonRules,
    /// With one, the warp groups come from the loop before it still a stage apart.
    join_before: Option<Join>,
    /// Whether it is left to the next pipeline to bring the warp groups together again.
    stays_offset: bool,
}

pub fn convert(module: &mut Module, cx: &mut Context) -> Result<()> {
    warn_of_ignored_markers(module, cx);
    let pipelines = WarpPipeline::all(module)?;
    if pipelines.is_empty() {
        return Ok(());
    }
    let rules = GluonRules::of(cx.options.rules);
    if !rules.allows_own_barriers {
        refuse_own_barriers(module, &pipelines, cx)?;
    }
    let analysis = Analysis::new(module, rules)?;
    let mut conversions: Vec<Conversion> = Vec::new();
    for pipeline in pipelines {
        let fences = analysis.fences(&pipeline);
        conversions.push(Conversion { pipeline, fences, rules, join_before: None, stays_offset: false });
    }
    let mut decisions: Vec<Vec<Decision>> = vec![Vec::new(); conversions.len()];
    let top_level = conversions.iter().positions(|it| it.pipeline.is_at_top_level(module)).collect_vec();
    for (first, next) in top_level.into_iter().tuple_windows() {
        let Some(join) = Join::between(module, &conversions[first], &conversions[next]) else { continue };
        decisions[next] = join.decide(module, &analysis, &conversions[first], &conversions[next]);
        if decisions[next][0].all_held() {
            conversions[first].stays_offset = true;
            conversions[next].join_before = Some(join);
        }
    }
    for (conversion, decisions) in conversions.iter().zip(decisions) {
        decisions.into_iter().for_each(|decision| cx.decide(decision));
        conversion.apply(module, cx);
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

fn refuse_own_barriers(module: &Module, pipelines: &[WarpPipeline], cx: &Context) -> Result<()> {
    let in_loops = pipelines.iter().filter(|pipeline| pipeline.for_loop.is_some());
    for op in in_loops.flat_map(|pipeline| &pipeline.stages).filter_map(|stage| stage.own_barrier) {
        if matches!(module[op].kind, OpKind::Barrier { .. }) {
            let message = format!(
                "unexpected op inside pipelined_for body: Triton {} allows only waits between stages",
                cx.options.rules
            );
            return Err(module.error(op, message));
        }
    }
    Ok(())
}

/// Any marker that is left is one that the first pass did not look at.
fn warn_of_ignored_markers(module: &Module, cx: &mut Context) {
    for op in module.walk() {
        let (Some(label), Some(parent)) = (module[op].attrs.str(MARKER), module.parent(op)) else { continue };
        let place = match module[parent].kind {
            OpKind::While => "in a `while` loop",
            OpKind::If => "in an `if`",
            _ => "outside any loop",
        };
        cx.decide(Decision::new(DecisionId::IgnoredMarker, op).warning(format!(
            "Triton {} ignores the stage `{label}`, which stands {place}: it gets no barrier and no priority. \
             Put it directly in a `for` loop",
            cx.options.rules
        )));
    }
}

impl Conversion {
    fn apply(&self, module: &mut Module, cx: &mut Context) {
        let pipeline = &self.pipeline;
        let warp_size = cx.options.arch.warp_size();
        let last_op = self.offset_groups(module, warp_size);
        self.report_offset(module, cx);
        self.warn_of_waits(cx);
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
                if self.rules.pins_accesses && accesses_memory(module, op) {
                    module.after(op).effect(KEEPS_ACCESSES_IN_ORDER, &[]);
                }
            }
            inline(module, stage.region);
        }
    }

    /// Adds what stands before and after the pipeline. Returns the last of those ops.
    fn offset_groups(&self, module: &mut Module, warp_size: usize) -> OpId {
        let is_joined = self.join_before.is_some();
        let stays_offset = self.stays_offset;
        if let Some(Join::AtBarrier(barrier)) = self.join_before {
            module.erase(barrier);
        }
        let priority = self.pipeline.priority_of(0);
        let mut builder = module.before(self.pipeline.first_op());
        if self.join_before != Some(Join::Direct) {
            builder.effect(FENCED_BARRIER, &[]);
        }
        let mut is_first_group = None;
        if !is_joined || !stays_offset {
            let thread = builder.value(OpKind::ThreadId, &[], Type::I32);
            let zero = builder.int(0, Type::I32);
            let group_threads = builder.int((GROUP_WARPS * warp_size) as i64, Type::I32);
            let group = builder.binary(BinaryOp::DivSI, thread, group_threads);
            if !stays_offset {
                is_first_group = Some(builder.compare(IntPredicate::Eq, group, zero));
            }
            if !is_joined {
                let is_later_group = builder.compare(IntPredicate::Ne, group, zero);
                builder.effect(OpKind::CondBarrier, &[is_later_group]);
            }
        }
        if let Some(priority) = priority
            && self.sets_first_priority()
        {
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

    /// Whether the first stage's priority is set before the pipeline.
    fn sets_first_priority(&self) -> bool {
        if self.pipeline.opens_with_barrier {
            return self.rules.closes_open_loops;
        }
        self.pipeline.stages[0].own_barrier.is_none() || self.rules.sets_priority_before_closing_wait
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
        let wall = surround_with_walls(module, own);
        if let Some(priority) = self.pipeline.priority_of(0) {
            let place = if self.rules.closes_open_loops { terminator } else { wall };
            module.before(place).effect(OpKind::SetPrio { priority }, &[]);
        }
        mark_end(module, terminator, self.pipeline.stage_before(0));
        if self.rules.closes_open_loops {
            let after_loop = module.after(for_loop).effect(self.barrier_kind(0), &[]);
            surround_with_walls(module, after_loop);
        }
        own
    }

    fn barrier_kind(&self, boundary: usize) -> OpKind {
        if self.fences[boundary].cause.is_some() { FENCED_BARRIER } else { OpKind::SBarrier }
    }

    fn report_offset(&self, module: &Module, cx: &mut Context) {
        let warps = module.num_warps().unwrap_or(cx.options.num_warps);
        let mut decision = Decision::new(DecisionId::Offset, self.pipeline.first_op());
        if warps > GROUP_WARPS {
            decision.check(
                Criterion::TwoGroups,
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

    /// Triton 3.7 counts the waits first, and then does not know the op that it has made of them.
    fn warn_of_waits(&self, cx: &mut Context) {
        let wait = self.pipeline.stages.iter().find_map(|stage| stage.own_barrier);
        if wait.is_some() && !self.rules.converts_loops_with_waits {
            let triton_would = format!(
                "Triton {} gives up on a loop with a wait between its stages, after it has held one warp group back: \
                 the groups never meet again, and the numbers can be wrong",
                cx.options.rules
            );
            let decision = Decision::new(DecisionId::UnsafeInTriton, wait);
            cx.decide(decision.safer_than_triton(triton_would, "wavepong converts it"));
        }
    }

    fn explain_boundary(&self, module: &Module, index: usize, barrier: OpId) -> Decision {
        let fence = &self.fences[index];
        let stage = &self.pipeline.stages[index];
        let between = format!("between `{}` and `{}`", self.pipeline.stage_before(index).name, stage.name);
        let mut decision = Decision::new(DecisionId::Boundary, barrier);
        if let Some(dependency) = &fence.cause {
            decision.check(Criterion::LdsDependency, true, format!("{dependency}, with no other fence in time"));
        }
        if stage.own_barrier.is_some() {
            if matches!(module[barrier].kind, OpKind::Barrier { .. }) {
                decision.check(Criterion::OwnBarrier, true, "the kernel has a barrier here, so none is added");
                return decision.applied(format!("the kernel's barrier {between}"));
            }
            decision.check(
                Criterion::OwnWait,
                true,
                "the kernel waits for copies here, and a fenced barrier will follow the wait",
            );
            return decision.applied(format!("the kernel's wait {between}"));
        }
        if fence.cause.is_some() {
            return decision.applied(format!("fenced {between}"));
        }
        match &fence.served_elsewhere {
            Some((dependency, serving)) => {
                let fenced = &self.pipeline.stages[*serving].name;
                decision.check(
                    Criterion::LdsDependency,
                    true,
                    format!("{dependency}, but the fence before `{fenced}` serves that"),
                )
            }
            None => decision.check(
                Criterion::LdsDependency,
                true,
                "no LDS dependency crosses it, unless one that is left to waits for copies",
            ),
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
