//! Block pingpong: orders a pipelined loop into memory and dot clusters, so that of two warps on one SIMD
//! one feeds the matrix unit while the other moves data.
//!
//! For each innermost loop with a dot, the pass:
//! 1. collects the loop's dots and memory ops ([`LoopFacts`]);
//! 2. picks the one schedule that Triton would consider, or the one that the user forced;
//! 3. tests that schedule's conditions;
//! 4. slices the dot and arranges the body on a copy of the module;
//! 5. takes the copy only if no dependency is broken, and then offsets the two warp groups.
//!
//! A loop that is declined is left exactly as it was.

mod asynchronous;
mod chained_dot;
mod cursor;
mod facts;
mod four_cluster;
mod gemm;
mod leftovers;
mod offset;
mod one_cluster;
mod report;
mod reslice;
mod slice;
mod sliced;
mod tile;
mod two_cluster;
mod two_step;
mod versions;

use cursor::Cursor;
pub use cursor::{FENCED_BARRIER, PIN};
use facts::LoopFacts;
pub use leftovers::run_alone;
pub use offset::{has_two_groups, offset_groups, remove_offset};
pub use reslice::{SLICE_COUNTS, reslice};

use super::rules::Rules;
use super::{Context, Criterion, Decision, DecisionId, Options, Outcome, Pingpong, Schedule, SubStep, Trace};
use crate::analysis::clusters::Activity;
use crate::analysis::dependencies::Graph;
use crate::ir::{Module, OpId, OpKind, Result};
use crate::target::Arch;
use crate::text::counted;

/// What defines a schedule.
struct ScheduleSpec {
    check: fn(&LoopFacts, Rules, &mut Decision),
    /// How many slices the dot is cut into first; 1 leaves it whole.
    slices: usize,
    /// Called only if every correctness condition of `check` held. `None` if the loop lacks an op to place.
    arrange: fn(&mut Cursor, &LoopFacts, Rules) -> Option<()>,
    offsets_groups: bool,
    /// The race that the schedule has under these rules, if it has one.
    race: fn(&LoopFacts, Rules) -> Option<&'static str>,
}

/// The two stages of a schedule that was built.
struct Built {
    sliced: Module,
    arranged: Module,
}

fn spec_of(schedule: Schedule) -> ScheduleSpec {
    match schedule {
        Schedule::OneCluster => one_cluster::SPEC,
        Schedule::TwoCluster => two_cluster::SPEC,
        Schedule::FourCluster => four_cluster::SPEC,
        Schedule::ChainedDot => chained_dot::SPEC,
        Schedule::Async => asynchronous::SPEC,
        Schedule::TwoStep => two_step::SPEC,
    }
}

/// The pass's decision on the first loop that it scheduled, or else on the first loop.
pub fn verdict(trace: &Trace) -> Option<&Decision> {
    let mut first = None;
    for (_, decision) in trace.decisions() {
        if decision.id != Some(DecisionId::Schedule) {
            continue;
        }
        if decision.outcome == Outcome::Applied {
            return Some(decision);
        }
        first = first.or(Some(decision));
    }
    first
}

pub fn run(module: &mut Module, cx: &mut Context) -> Result<()> {
    for loop_op in loops_to_schedule(module, cx) {
        schedule_loop(module, cx, loop_op);
    }
    Ok(())
}

/// If there are none, it records why.
fn loops_to_schedule(module: &Module, cx: &mut Context) -> Vec<OpId> {
    let loops = innermost_loops_with_dots(module);
    let is_enabled = cx.options.pingpong != Pingpong::Off;
    if is_enabled && !loops.is_empty() {
        return loops;
    }
    let mut decision = Decision::new(DecisionId::Schedule, loops.first().copied());
    decision.check(Criterion::Enabled, is_enabled, format!("pingpong is set to {}", cx.options.pingpong));
    decision.check(Criterion::LoopWithDot, !loops.is_empty(), format!("{} with a dot", counted(loops.len(), "loop")));
    cx.decide(decision.declined("no pingpong"));
    Vec::new()
}

/// An outer loop is left out: it only repeats the inner one with its prologue and epilogue.
fn innermost_loops_with_dots(module: &Module) -> Vec<OpId> {
    let mut loops = Vec::new();
    for op in module.walk() {
        if !is_loop_with_dot(module, op) {
            continue;
        }
        if !module.walk_inside(op).into_iter().any(|inner| is_loop_with_dot(module, inner)) {
            loops.push(op);
        }
    }
    loops
}

fn is_loop_with_dot(module: &Module, op: OpId) -> bool {
    module[op].kind == OpKind::For && module.walk_inside(op).into_iter().any(|inner| module[inner].kind.is_dot())
}

fn schedule_loop(module: &mut Module, cx: &mut Context, loop_op: OpId) {
    let options = cx.options;
    let Some(facts) = LoopFacts::collect(module, loop_op, options) else {
        return;
    };
    let schedule = match options.pingpong {
        Pingpong::Forced(schedule) => schedule,
        Pingpong::Auto | Pingpong::Off => tritons_choice(&facts),
    };
    let spec = spec_of(schedule);
    let rules = Rules::of(options.rules);
    let mut decision = test_conditions(schedule, &facts, rules, options);

    let is_forced = matches!(options.pingpong, Pingpong::Forced(_)) && decision.can_be_forced();
    if !decision.all_held() && decision.can_be_forced() {
        if is_forced {
            decision.note("forced past the heuristics that failed");
        } else {
            decision.note(format!("only heuristics failed, so `--pingpong {schedule}` can try it anyway"));
        }
    }
    let mut built = None;
    if decision.all_held() || is_forced {
        built = build(&facts, spec.slices, |cursor| (spec.arrange)(cursor, &facts, rules), &mut decision);
    }
    if !is_forced {
        versions::compare(&mut decision, options.rules, |rules| test_conditions(schedule, &facts, rules, options));
    }
    let Some(built) = built else {
        decline(decision, schedule, &facts, cx);
        return;
    };

    let race = versions::race_warning(loop_op, options.rules, |rules| (spec.race)(&facts, rules));
    cx.decide(decision.applied(schedule.title()));
    cx.checkpoint(SubStep::Match, module);
    record_stages(&built, loop_op, spec.slices, cx);
    *module = built.arranged;
    if spec.offsets_groups {
        let hold = offset_groups(module, loop_op);
        cx.decide(report::offset(module, hold));
        if let Some(warning) = race {
            cx.decide(warning);
        }
        if let Some(warning) = offset::shared_writes(module, loop_op) {
            cx.decide(warning);
        }
        cx.checkpoint(SubStep::OffsetGroups, module);
    }
}

/// Records that the loop gets no schedule, and warns if Triton would give it one that does harm.
fn decline(decision: Decision, schedule: Schedule, facts: &LoopFacts, cx: &mut Context) {
    let mut warning = None;
    // A schedule that the user forced need not be one that Triton would take.
    if schedule == tritons_choice(facts)
        && let Some(harm) = decision.harm_in_triton()
    {
        let version = cx.options.rules;
        let triton_would = format!("Triton {version} gives this loop the {schedule} schedule, in which {harm}");
        let unsafe_in_triton = Decision::new(DecisionId::UnsafeInTriton, facts.for_loop.op);
        warning = Some(unsafe_in_triton.safer_than_triton(triton_would, "the schedule is declined"));
    }
    cx.decide(decision.declined(format!("no pingpong ({} declined)", schedule.title())));
    if let Some(warning) = warning {
        cx.decide(warning);
    }
}

/// The schedule is built in one go, but shown as the steps that a person would take.
fn record_stages(built: &Built, loop_op: OpId, slices: usize, cx: &mut Context) {
    if slices > 1 {
        cx.decide(report::slices(&built.sliced, loop_op, slices));
        cx.checkpoint(SubStep::SliceDot, &built.sliced);
    }
    cx.decide(report::clusters(&built.arranged, loop_op));
    cx.checkpoint(SubStep::FormClusters, &without_new_sync_ops(built, loop_op));
    cx.decide(report::sync_ops(&built.arranged, loop_op));
    cx.checkpoint(SubStep::AddBarriers, &built.arranged);
}

/// The only schedule that Triton would consider for a loop of this kind.
fn tritons_choice(facts: &LoopFacts) -> Schedule {
    if facts.dots.len() > 1 {
        Schedule::ChainedDot
    } else if facts.is_scaled() {
        Schedule::TwoStep
    } else if !facts.copies.is_empty() {
        Schedule::Async
    } else if facts.warps < 8 {
        Schedule::OneCluster
    } else if facts.tile().bits() < tile::FOUR_CLUSTER_LEAST_BITS {
        Schedule::TwoCluster
    } else {
        Schedule::FourCluster
    }
}

/// An open decision that holds every condition of the schedule.
fn test_conditions(schedule: Schedule, facts: &LoopFacts, rules: Rules, options: &Options) -> Decision {
    let spec = spec_of(schedule);
    let mut decision = Decision::new(DecisionId::Schedule, facts.for_loop.op);
    decision.schedule = Some(schedule);
    (spec.check)(facts, rules, &mut decision);
    if spec.offsets_groups {
        offset::check(facts, &mut decision);
    }
    if !options.codegen.pingpong_on_any_gpu {
        let arch = options.arch;
        let held = arch == Arch::Gfx942 || arch == Arch::Gfx950 && options.async_copy;
        let text = if held {
            arch.to_string()
        } else {
            format!("the GPU is {arch}; Triton pingpongs on gfx942, and on gfx950 with async copies")
        };
        decision.check(Criterion::Gpu { arch }, held, text);
    }
    decision
}

/// Builds a schedule on copies of the module. If it cannot be built, `decision` says why.
fn build(
    facts: &LoopFacts,
    slices: usize,
    arrange: impl FnOnce(&mut Cursor) -> Option<()>,
    decision: &mut Decision,
) -> Option<Built> {
    debug_assert!(decision.can_be_forced(), "a schedule relies on its correctness conditions");
    let mut sliced = facts.module.clone();
    let slices = slice::cut(&mut sliced, facts.dots[0], slices);
    let mut arranged = sliced.clone();
    if arrange(&mut Cursor::new(&mut arranged, &facts.for_loop, slices)).is_none() {
        decision.check(Criterion::OpsPresent, false, "the loop lacks an op that the schedule places");
        return None;
    }
    let built = Built { sliced, arranged };
    if let Some(why) = broken_dependency(&built, facts.for_loop.op) {
        decision.fail_check_unlike_triton(
            Criterion::Dependencies,
            format!("the new order would break a dependency: {why}"),
            format!("the order breaks a dependency ({why})"),
        );
        return None;
    }
    decision.check(Criterion::Dependencies, true, "no dependency is broken");
    Some(built)
}

/// Explains the first dependency that the new order is certain to break.
fn broken_dependency(built: &Built, loop_op: OpId) -> Option<String> {
    // Ops that the schedule made are only in the second module's graph.
    for module in [&built.sliced, &built.arranged] {
        let Some(for_loop) = module.for_loop(loop_op) else {
            continue;
        };
        let graph = Graph::of(module, &for_loop);
        for broken in graph.broken_in(&built.arranged) {
            if broken.is_certain() {
                return Some(broken.explain(&built.arranged));
            }
        }
    }
    None
}

/// The new order alone, without the barriers, priorities and hints that the schedule added.
fn without_new_sync_ops(built: &Built, loop_op: OpId) -> Module {
    let mut module = built.arranged.clone();
    for op in built.arranged.walk_inside(loop_op) {
        if !built.sliced.is_live(op) && Activity::of(&built.arranged, op).is_scaffolding() {
            module.erase(op);
        }
    }
    module
}
