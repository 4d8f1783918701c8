//! Block pingpong: orders a pipelined loop into memory and dot clusters, so that of two warps on one SIMD
//! one feeds the matrix unit while the other moves data.
//!
//! For each innermost loop with a dot, the pass:
//! 1. collects the loop's dots and memory ops ([`LoopFacts`]);
//! 2. picks the one schedule that Triton would consider, or the one that the user forced;
//! 3. tests that schedule's conditions;
//! 4. has the schedule write its plan for the loop;
//! 5. applies that plan, unless it would break a dependency.
//!
//! A loop that is declined is left exactly as it was.

mod asynchronous;
mod build;
mod chained_dot;
mod cursor;
mod facts;
mod four_cluster;
mod gemm;
mod leftovers;
mod offset;
mod one_cluster;
mod report;
mod sliced;
mod tile;
mod two_cluster;
mod two_step;
mod versions;

pub use build::{SLICE_COUNTS, plan_with_slices};
use cursor::Cursor;
use facts::LoopFacts;
pub use leftovers::run_alone;

use super::plan::{self, Caution, Misfit};
use super::rules::{self, Rules};
use super::{Context, Criterion, Decision, DecisionId, Options, Outcome, Pingpong, Schedule, SubStep, Trace};
use crate::analysis::clusters::Activity;
use crate::ir::{Module, OpId, Result};
use crate::text::counted;

/// What defines a schedule.
struct ScheduleSpec {
    check: fn(&LoopFacts, Rules, &mut Decision),
    cut: Cut,
    arrange: Arrange,
    offsets_groups: bool,
    /// The race that the schedule has under these rules, if it has one.
    race: fn(&LoopFacts, Rules) -> Option<&'static str>,
}

/// What a schedule does to the loop's ops before it puts them in order.
#[derive(Clone, Copy)]
enum Cut {
    Nothing,
    /// Cuts the dot along K.
    Slices(usize),
    /// Merges the waits.
    OneWait,
    /// Has the lowering cut the dot's matrix instructions in two.
    TwoStep,
}

/// Writes down the new order, once every correctness condition has held. `None` if the loop lacks an op to place.
type Arrange = fn(&mut Cursor, &LoopFacts, Rules) -> Option<()>;

/// A schedule that was built.
struct Built {
    /// After the cut, in the old order.
    cut: Module,
    scheduled: Module,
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
    run_except(module, cx, &[]);
    Ok(())
}

/// The pass on every loop but those that a plan has ordered.
pub(super) fn run_except(module: &mut Module, cx: &mut Context, planned: &[OpId]) {
    for loop_op in loops_to_schedule(module, cx) {
        if !planned.contains(&loop_op) {
            schedule_loop(module, cx, loop_op);
        }
    }
}

/// If there are none, it records why.
fn loops_to_schedule(module: &Module, cx: &mut Context) -> Vec<OpId> {
    // An outer loop is left out: it only repeats the inner one with its prologue and epilogue.
    let mut loops = plan::plannable_loops(module);
    loops.retain(|&op| plan::has_dot(module, op));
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
        built = build(&facts, &spec, rules, &mut decision);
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
    record_stages(&built, loop_op, &spec, cx);
    *module = built.scheduled;
    if spec.offsets_groups {
        cx.decide(report::offset(module, loop_op));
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
fn record_stages(built: &Built, loop_op: OpId, spec: &ScheduleSpec, cx: &mut Context) {
    if let Cut::Slices(slices) = spec.cut {
        cx.decide(report::slices(&built.cut, loop_op, slices));
        cx.checkpoint(SubStep::SliceDot, &built.cut);
    }
    let mut arranged = built.scheduled.clone();
    if spec.offsets_groups {
        plan::offset::remove(&mut arranged, loop_op);
    }
    let mut only_reordered = arranged.clone();
    for op in arranged.walk_inside(loop_op) {
        if !built.cut.is_live(op) && Activity::of(&arranged, op).is_schedule_control() {
            only_reordered.erase(op);
        }
    }
    cx.decide(report::clusters(&arranged, loop_op));
    cx.checkpoint(SubStep::FormClusters, &only_reordered);
    cx.decide(report::sync_ops(&arranged, loop_op));
    cx.checkpoint(SubStep::AddBarriers, &arranged);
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
        let held = rules::pingpongs_on(arch, options.async_copy);
        let text = if held {
            arch.to_string()
        } else {
            format!("the GPU is {arch}; Triton pingpongs on {}", rules::PINGPONG_GPUS)
        };
        decision.check(Criterion::Gpu { arch }, held, text);
    }
    decision
}

/// Builds a schedule on copies of the module. If it cannot be built, `decision` says why.
fn build(facts: &LoopFacts, spec: &ScheduleSpec, rules: Rules, decision: &mut Decision) -> Option<Built> {
    debug_assert!(decision.can_be_forced(), "a schedule relies on its correctness conditions");
    let cut = build::cut(facts, spec.cut);
    let Some(planned) = build::plan(facts, &cut, spec.arrange, rules, spec.offsets_groups) else {
        decision.check(Criterion::OpsPresent, false, "the loop lacks an op that the schedule places");
        return None;
    };
    match plan::apply(facts.module, facts.module, facts.for_loop.op, &planned, Caution::AsTriton) {
        Ok(scheduled) => {
            decision.check(Criterion::Dependencies, true, "no dependency is broken");
            Some(Built { cut, scheduled })
        }
        Err(Misfit::Order { reason, .. }) => {
            decision.fail_check_unlike_triton(
                Criterion::Dependencies,
                format!("the new order would break a dependency: {reason}"),
                format!("the order breaks a dependency ({reason})"),
            );
            None
        }
        Err(misfit) => {
            decision.check(Criterion::OpsPresent, false, misfit.to_string());
            None
        }
    }
}
