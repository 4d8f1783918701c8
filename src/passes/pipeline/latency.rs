//! The first step: which loads run ahead of their use, and by how many iterations.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::aliasing::{Footprint, depends_on, describe_load};
use super::body::{Body, is_load};
use super::bypass::bypass_lds;
use super::vector_width;
use crate::analysis::axis::Axes;
use crate::ir::{Attr, Module, OpId, OpKind, Result, Value};
use crate::passes::rules::PipelineRules;
use crate::passes::{Context, Criterion, Decision, DecisionId, Options, propagate};
use crate::text::counted;

pub const LATENCY: &str = "tt.latency";
const NUM_STAGES: &str = "tt.num_stages";
/// Far above what fits in LDS. The prologue grows with the square of this.
pub const MAX_STAGES: usize = 32;
const NARROWEST_LOAD_BITS: usize = 32;

/// What the pipeliner knows of how wide each load is.
struct Widths {
    axes: Axes,
    /// Values whose alignment it no longer knows.
    forgotten: FxHashSet<Value>,
}

/// The latency of each op of the body that has one.
pub fn latencies(module: &Module, body: &Body) -> Result<FxHashMap<OpId, usize>> {
    let mut latencies = FxHashMap::default();
    for &op in &body.ops {
        let Some(attr) = module[op].attrs.get(LATENCY) else {
            continue;
        };
        let Some(Ok(latency @ ..MAX_STAGES)) = attr.as_int().map(usize::try_from) else {
            return Err(module.error(op, format!("`{LATENCY}` must be an integer from 0 to {}", MAX_STAGES - 1)));
        };
        latencies.insert(op, latency);
    }
    Ok(latencies)
}

pub fn assign_latencies(module: &mut Module, cx: &mut Context) -> Result<()> {
    let rules = PipelineRules::of(cx.options.rules, cx.options.arch);
    let mut widths = Widths { axes: Axes::of(module), forgotten: FxHashSet::default() };
    let mut early_loads = Vec::new();
    for body in Body::all(module) {
        let loads = assign_in_loop(module, &body, &widths, cx)?;
        if rules.forgets_pipelined_results && !loads.is_empty() {
            widths.forgotten.extend(&body.for_loop.results);
        }
        early_loads.extend(loads);
    }
    if !rules.bypasses_lds {
        return Ok(());
    }
    let uses = module.uses();
    let mut changed_layouts = false;
    for load in early_loads {
        if let Some(decision) = bypass_lds(module, &uses, load) {
            cx.decide(decision);
            changed_layouts = true;
        }
    }
    if changed_layouts {
        propagate::remove_conversions(module)?;
    }
    Ok(())
}

/// Returns the loads to which it gave a latency.
fn assign_in_loop(module: &mut Module, body: &Body, widths: &Widths, cx: &mut Context) -> Result<Vec<OpId>> {
    let given = latencies(module, body)?;
    let mut decision = Decision::new(DecisionId::Latencies, body.for_loop.op);
    let (stages, source) = stage_count(module, body, cx.options)?;
    if given.is_empty() {
        decision.check(
            Criterion::SeveralStages,
            stages > 1,
            format!("{source} is {stages}; pipelining needs 2 or more"),
        );
    }
    check_loop(module, body, &mut decision);
    if !decision.all_held() {
        for &op in given.keys() {
            module[op].attrs.remove(LATENCY);
        }
        cx.decide(decision.declined("the loop is not pipelined"));
        return Ok(Vec::new());
    }
    if !given.is_empty() {
        let listed = body.ops.iter().filter_map(|op| given.get(op)).join(", ");
        cx.decide(decision.applied(format!("the latencies are the kernel's own: {listed}")));
        return Ok(Vec::new());
    }

    let candidates = find_candidates(module, body, widths, stages, cx.options);
    let count = candidates.iter().filter(|candidate| candidate.indirection.is_some()).count();
    decision.check(
        Criterion::EarlyLoads,
        count > 0,
        format!("{count} of {} can run ahead", counted(candidates.len(), "load")),
    );
    cx.decide(match count {
        0 => decision.declined("the loop is not pipelined"),
        _ => decision.applied(format!("{} in a loop of {stages} stages", counted(count, "early load"))),
    });
    let deepest = candidates.iter().filter_map(|candidate| candidate.indirection).max().unwrap_or(0);
    let mut early_loads = Vec::new();
    for Candidate { load, indirection, decision } in candidates {
        let name = describe_load(module, load);
        let Some(indirection) = indirection else {
            decline_load(load, &name, decision, cx);
            continue;
        };
        let latency = share_of_stages(stages, indirection, deepest, cx.options);
        module[load].attrs.set(LATENCY, Attr::i32(latency as i64));
        cx.decide(decision.applied(format!("{name} is loaded {} ahead", counted(latency, "iteration"))));
        early_loads.push(load);
    }
    Ok(early_loads)
}

/// On AMD, a load that gives another its address gets one stage, and the loads at the end of such chains get the rest.
/// On NVIDIA they all get equal shares.
fn share_of_stages(stages: usize, indirection: usize, deepest: usize, options: &Options) -> usize {
    debug_assert!(deepest + 2 <= stages, "`check_use` leaves each load of a chain a stage");
    if !options.arch.is_amd() {
        (stages - 1) / (deepest + 1)
    } else if indirection == 0 {
        stages - 1 - deepest
    } else {
        1
    }
}

fn decline_load(load: OpId, name: &str, decision: Decision, cx: &mut Context) {
    let harm = decision.harm_in_triton().map(str::to_owned);
    cx.decide(decision.declined(format!("{name} gets no latency")));
    if let Some(harm) = harm {
        let triton_would = format!("Triton {} loads {name} an iteration or more ahead, where {harm}", cx.options.rules);
        cx.decide(
            Decision::new(DecisionId::UnsafeInTriton, load).safer_than_triton(triton_would, "the load stays in place"),
        );
    }
}

/// The loop's number of stages, and the name of what sets it.
fn stage_count(module: &Module, body: &Body, options: &Options) -> Result<(usize, &'static str)> {
    let (stages, source) = match module[body.for_loop.op].attrs.int(NUM_STAGES) {
        Some(stages) => (usize::try_from(stages).unwrap_or(0), NUM_STAGES),
        None => (options.num_stages, "num_stages"),
    };
    if stages > MAX_STAGES {
        return Err(module.error(body.for_loop.op, format!("{source} is {stages}, and the limit is {MAX_STAGES}")));
    }
    Ok((stages, source))
}

/// The conditions under which a loop's ops may be spread over iterations at all.
pub fn check_loop(module: &Module, body: &Body, decision: &mut Decision) {
    let inside = module.walk_inside(body.for_loop.op);
    let loops = inside.iter().filter(|&&op| is_inner_loop(module, body, op)).count();
    decision.check(
        Criterion::Innermost,
        loops == 0,
        format!("it holds {}; only an innermost loop is pipelined", counted(loops, "loop")),
    );

    let fixed = inside.iter().filter(|&&op| must_keep_order(module, op));
    let names = fixed.map(|&op| module[op].kind.name()).unique().join(", ");
    if names.is_empty() {
        decision.check(Criterion::NoOrderedOps, true, "no op synchronises, prints or manages LDS itself");
    } else {
        decision.check(Criterion::NoOrderedOps, false, format!("these ops must keep their order: {names}"));
    }

    let arguments = &module[body.for_loop.body].arguments;
    let passed_on = body.for_loop.yielded.iter().filter(|value| arguments.contains(value)).count();
    decision.check(
        Criterion::YieldsNewValues,
        passed_on == 0,
        format!("it yields {} as it got them; each must be computed anew", counted(passed_on, "value")),
    );
}

/// A loop under a branch, as in the epilogue of a flattened loop, is just a part of that branch, unless it is one to
/// pipeline itself.
fn is_inner_loop(module: &Module, body: &Body, op: OpId) -> bool {
    if module.block_of(op) == body.for_loop.body {
        return module[op].kind.is_loop();
    }
    if module[op].kind != OpKind::For {
        return false;
    }
    let inside = module.walk_inside(op);
    module[op].attrs.int(NUM_STAGES).is_some_and(|stages| stages > 1)
        || inside.iter().any(|&inner| module[inner].kind.is_dot() || module[inner].attrs.has(LATENCY))
}

/// An op with regions is judged by the ops inside it.
fn must_keep_order(module: &Module, op: OpId) -> bool {
    if module[op].kind.is_terminator() || module[op].kind == OpKind::Assume || !module[op].regions.is_empty() {
        return false;
    }
    let effects = module.effects(op);
    effects.pinned || effects.writes_lds && !effects.allocates
}

/// A load of the loop, and the conditions for its running ahead.
struct Candidate {
    load: OpId,
    /// How many early loads stand between it and its use. `None` if it does not run ahead.
    indirection: Option<usize>,
    decision: Decision,
}

/// Walks back from the dots' operands, and counts the loads that it passes. In `dot(load(a + load(index)), load(b))`, the
/// tiles have an indirection of 0 and the index has 1. The walk stops at a load that may not run ahead.
fn find_candidates(module: &Module, body: &Body, widths: &Widths, stages: usize, options: &Options) -> Vec<Candidate> {
    let any_use = module[body.for_loop.op].attrs.has(NUM_STAGES);
    let whole_loop = Footprint::of(module, body.for_loop.op);
    let mut indirections: FxHashMap<OpId, usize> = FxHashMap::default();
    let mut candidates = Vec::new();
    for &op in body.ops.iter().rev() {
        let own = indirections.get(&op).copied();
        let mut producers = body.producers(op).to_vec();
        let of_producers = if is_load(module, op) {
            let mut decision = Decision::new(DecisionId::Latency, op);
            check_use(own, any_use, stages, &mut decision);
            check_memory(module, op, &whole_loop, &mut decision);
            if !PipelineRules::of(options.rules, options.arch).takes_narrow_loads {
                check_width(module, op, widths, &mut decision);
            }
            let indirection = if decision.all_held() { own } else { None };
            candidates.push(Candidate { load: op, indirection, decision });
            indirection.map(|indirection| indirection + 1)
        } else if any_use {
            Some(own.unwrap_or(0))
        } else if module[op].kind.is_dot() {
            let accumulator = body.producer(module, module[op].accumulator());
            producers.retain(|&producer| Some(producer) != accumulator);
            Some(own.unwrap_or(0))
        } else {
            own
        };
        let Some(indirection) = of_producers else {
            continue;
        };
        for producer in producers {
            let known = indirections.entry(producer).or_default();
            *known = indirection.max(*known);
        }
    }
    candidates.reverse();
    candidates
}

fn check_use(indirection: Option<usize>, any_use: bool, stages: usize, decision: &mut Decision) {
    match indirection {
        None => decision.check(Criterion::FeedsDot, false, "it feeds no operand of a dot"),
        Some(0) if any_use => {
            decision.check(Criterion::FeedsDot, true, format!("the loop sets {NUM_STAGES}, so any use counts"))
        }
        Some(0) => decision.check(Criterion::FeedsDot, true, "it feeds an operand of a dot"),
        Some(indirection) => decision.check(
            Criterion::StagesForIndirection,
            indirection + 2 <= stages,
            format!("it gives another load its address, which takes {} stages; there are {stages}", indirection + 2),
        ),
    };
}

fn check_memory(module: &Module, load: OpId, whole_loop: &Footprint, decision: &mut Decision) {
    if Footprint::of(module, load).shares_written_buffer_with(whole_loop) {
        decision.fail_check_unlike_triton(
            Criterion::BufferNotWritten,
            "the loop also writes its buffer",
            "it can miss what the loop writes to that buffer",
        );
    } else {
        decision.check(Criterion::BufferNotWritten, true, "the loop does not write its buffer");
    }
    if whole_loop.acquires() {
        decision.fail_check_unlike_triton(
            Criterion::NoAcquire,
            "an atomic in the loop acquires, after which another workgroup's writes must show",
            "it passes an acquiring atomic and can miss what another workgroup wrote",
        );
    }
}

fn check_width(module: &Module, load: OpId, widths: &Widths, decision: &mut Decision) {
    if !matches!(module[load].kind, OpKind::Load { .. }) {
        return;
    }
    let mut width = vector_width(module, load, &widths.axes);
    if !widths.forgotten.is_empty() && depends_on(module, module[load].address(), &widths.forgotten) {
        decision.note("its pointers come out of a pipelined loop, after which Triton 3.5 forgets their alignment");
        width = 1;
    }
    let bits = module.ty(module[load].result()).element().map_or(0, |element| element.bits());
    decision.check(
        Criterion::LoadWidth,
        width * bits >= NARROWEST_LOAD_BITS,
        format!("a thread loads {width}·{bits} = {} bits at once; {NARROWEST_LOAD_BITS} or more pay", width * bits),
    );
}
