//! The first step: which loads run ahead of their use, and by how many iterations.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::aliasing::{Reach, describe_load};
use super::body::{Body, is_load};
use super::bypass::bypass_lds;
use super::vector_width;
use crate::analysis::axis::Axes;
use crate::ir::{Attr, Module, OpId, OpKind, Result};
use crate::passes::rules::PipelineRules;
use crate::passes::{Context, Decision, Options, propagate};
use crate::text::counted;

pub const LATENCY: &str = "tt.latency";
const NUM_STAGES: &str = "tt.num_stages";
/// Far above what fits in LDS. The prologue grows with the square of this.
pub const MAX_STAGES: usize = 32;
const NARROWEST_LOAD_BITS: usize = 32;

/// The latency of each op of the body that has one.
pub fn latencies(module: &Module, body: &Body) -> Result<FxHashMap<OpId, usize>> {
    let marked = body.ops.iter().filter_map(|&op| Some((op, module[op].attrs.get(LATENCY)?)));
    marked
        .map(|(op, attr)| match attr.as_int().map(usize::try_from) {
            Some(Ok(latency @ ..MAX_STAGES)) => Ok((op, latency)),
            _ => Err(module.error(op, format!("`{LATENCY}` must be an integer from 0 to {}", MAX_STAGES - 1))),
        })
        .collect()
}

pub fn assign_latencies(module: &mut Module, cx: &mut Context) -> Result<()> {
    let axes = Axes::of(module);
    let mut early_loads = Vec::new();
    for body in Body::all(module) {
        let given = latencies(module, &body)?;
        let mut decision = Decision::about(body.for_loop.op);
        let stages = stage_count(module, &body, cx.options, &mut decision, given.is_empty())?;
        check_loop(module, &body, &mut decision);
        if !decision.all_held() {
            for &op in given.keys() {
                module[op].attrs.remove(LATENCY);
            }
            cx.decide(decision.declined("the loop is not pipelined"));
        } else if given.is_empty() {
            let chosen = choose(module, &body, &axes, stages, cx.options);
            let count = chosen.iter().filter(|choice| choice.latency.is_some()).count();
            decision.require(count > 0, format!("{count} of {} can run ahead", counted(chosen.len(), "load")));
            cx.decide(match count {
                0 => decision.declined("the loop is not pipelined"),
                _ => decision.applied(format!("{} in a loop of {stages} stages", counted(count, "early load"))),
            });
            for Choice { load, latency, decision } in chosen {
                if let Some(latency) = latency {
                    module[load].attrs.set(LATENCY, Attr::i32(latency as i64));
                    early_loads.push(load);
                }
                let triton_would = decision.harm_in_triton().map(|harm| {
                    let (version, name) = (cx.options.rules, describe_load(module, load));
                    format!("Triton {version} loads {name} an iteration or more ahead, where {harm}")
                });
                cx.decide(decision);
                if let Some(triton_would) = triton_would {
                    cx.decide(Decision::about(load).safer_than_triton(triton_would, "the load stays in place"));
                }
            }
        } else {
            let listed = body.ops.iter().filter_map(|op| given.get(op)).join(", ");
            cx.decide(decision.applied(format!("the latencies are the kernel's own: {listed}")));
        }
    }
    let uses = module.uses();
    let mut relaid = false;
    for load in early_loads {
        if let Some(decision) = bypass_lds(module, &uses, load) {
            cx.decide(decision);
            relaid = true;
        }
    }
    if relaid {
        propagate::remove_conversions(module)?;
    }
    Ok(())
}

fn stage_count(
    module: &Module,
    body: &Body,
    options: &Options,
    decision: &mut Decision,
    needed: bool,
) -> Result<usize> {
    let (stages, source) = match module[body.for_loop.op].attrs.int(NUM_STAGES) {
        Some(stages) => (usize::try_from(stages).unwrap_or(0), NUM_STAGES),
        None => (options.num_stages, "num_stages"),
    };
    if stages > MAX_STAGES {
        return Err(module.error(body.for_loop.op, format!("{source} is {stages}, and the limit is {MAX_STAGES}")));
    }
    if needed {
        decision.require(stages > 1, format!("{source} is {stages}; pipelining needs 2 or more"));
    }
    Ok(stages)
}

/// Tests again what an earlier step has shown, since a step may be run alone. Only failures are recorded.
pub fn recheck(decision: &mut Decision, check: impl FnOnce(&mut Decision)) {
    let mut again = Decision::about(None);
    check(&mut again);
    decision.conditions.extend(again.failed().cloned());
}

/// The conditions under which a loop's ops may be spread over iterations at all.
pub fn check_loop(module: &Module, body: &Body, decision: &mut Decision) {
    let inside = module.walk_inside(body.for_loop.op);
    let loops = inside.iter().filter(|&&op| module[op].kind.is_loop()).count();
    decision.require(loops == 0, format!("it holds {}; only an innermost loop is pipelined", counted(loops, "loop")));

    let is_fixed = |&&op: &&OpId| {
        let effects = module.effects(op);
        let is_exempt = module[op].kind.is_terminator() || module[op].kind == OpKind::Assume;
        !is_exempt && module[op].regions.is_empty() && (effects.pinned || effects.writes_lds && !effects.allocates)
    };
    let fixed = inside.iter().filter(is_fixed).map(|&op| module[op].kind.name()).unique().join(", ");
    decision.require(
        fixed.is_empty(),
        match fixed.as_str() {
            "" => "no op synchronises, prints or manages LDS itself".to_owned(),
            _ => format!("these ops must keep their order: {fixed}"),
        },
    );

    let is_argument = |&&value: &&_| module[body.for_loop.body].arguments.contains(&value);
    let passed_on = body.for_loop.yielded.iter().filter(is_argument).count();
    decision.require(
        passed_on == 0,
        format!("it hands on {} from an earlier iteration unchanged; it may hand on none", counted(passed_on, "value")),
    );
}

struct Choice {
    load: OpId,
    latency: Option<usize>,
    decision: Decision,
}

/// A load that gives another its address gets one stage. The loads at the end of such chains get the rest.
fn choose(module: &Module, body: &Body, axes: &Axes, stages: usize, options: &Options) -> Vec<Choice> {
    let any_use = module[body.for_loop.op].attrs.has(NUM_STAGES);
    let written = Reach::of(module, body.for_loop.op);
    // For each op that feeds a dot: how many early loads stand between them.
    let mut levels: FxHashMap<OpId, usize> = FxHashMap::default();
    let mut judged = Vec::new();
    for &op in body.ops.iter().rev() {
        let mut level = levels.get(&op).copied();
        let mut producers = body.producers(op).to_vec();
        if is_load(module, op) {
            let mut decision = Decision::about(op);
            check_use(level, any_use, stages, &mut decision);
            check_load(module, op, axes, &written, options, &mut decision);
            level = level.filter(|_| decision.all_held());
            judged.push((op, level, decision));
            level = level.map(|level| level + 1);
        } else if module[op].kind.is_dot() && !any_use {
            let accumulator = body.producer(module, module[op].accumulator());
            producers.retain(|&producer| Some(producer) != accumulator);
            level = level.or(Some(0));
        } else if any_use {
            level = level.or(Some(0));
        }
        for (producer, level) in producers.into_iter().cartesian_product(level) {
            levels.entry(producer).and_modify(|known| *known = level.max(*known)).or_insert(level);
        }
    }
    let deepest = judged.iter().filter_map(|(_, level, _)| *level).max().unwrap_or(0);
    let latency = |level| match level {
        _ if !options.arch.is_amd() => (stages - 1) / (deepest + 1),
        0 => stages - 1 - deepest,
        _ => 1,
    };
    let close = |(load, level, decision): (OpId, Option<usize>, Decision)| {
        let (latency, name) = (level.map(latency), describe_load(module, load));
        let decision = match latency {
            Some(latency) => decision.applied(format!("{name} is loaded {} ahead", counted(latency, "iteration"))),
            None => decision.declined(format!("{name} gets no latency")),
        };
        Choice { load, latency, decision }
    };
    judged.into_iter().rev().map(close).collect()
}

fn check_use(level: Option<usize>, any_use: bool, stages: usize, decision: &mut Decision) {
    match level {
        None => decision.prefer(false, "it feeds no operand of a dot"),
        Some(0) if any_use => decision.prefer(true, format!("the loop sets {NUM_STAGES}, so any use counts")),
        Some(0) => decision.prefer(true, "it feeds an operand of a dot"),
        Some(level) => decision.require(
            level + 2 <= stages,
            format!("it gives another load its address, which takes {} stages; there are {stages}", level + 2),
        ),
    };
}

fn check_load(module: &Module, load: OpId, axes: &Axes, written: &Reach, options: &Options, decision: &mut Decision) {
    if Reach::of(module, load).shares_written_buffer_with(written) {
        decision
            .fail_unlike_triton("the loop also writes its buffer", "it can miss what the loop writes to that buffer");
    } else {
        decision.require(true, "the loop does not write its buffer");
    }
    if written.acquires() {
        decision.fail_unlike_triton(
            "an atomic in the loop acquires, after which another workgroup's writes must show",
            "it passes an acquiring atomic and can miss what another workgroup wrote",
        );
    }
    if matches!(module[load].kind, OpKind::Load { .. })
        && !PipelineRules::of(options.rules, options.arch).takes_narrow_loads
    {
        let width = vector_width(module, load, axes);
        let bits = module.ty(module[load].result()).element().map_or(0, |element| element.bits());
        decision.prefer(
            width * bits >= NARROWEST_LOAD_BITS,
            format!("a thread loads {width}·{bits} = {} bits at once; {NARROWEST_LOAD_BITS} or more pay", width * bits),
        );
    }
}
