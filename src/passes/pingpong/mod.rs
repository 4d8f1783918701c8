//! Block pingpong: orders a pipelined loop into memory and dot clusters, so that of two warps on one SIMD
//! one feeds the matrix unit while the other moves data.
//!
//! A schedule is built on a copy of the module, and replaces it only if no dependency is broken.

mod asynchronous;
mod chained_dot;
mod cursor;
mod four_cluster;
mod gemm;
mod leftovers;
mod offset;
mod one_cluster;
mod report;
mod reslice;
mod slice;
mod sliced;
mod survey;
mod two_cluster;
mod two_step;
mod versions;

use cursor::Cursor;
pub use cursor::{FENCED_BARRIER, PIN};
pub use offset::{has_two_groups, offset_groups, remove_offset};
pub use reslice::{SLICE_COUNTS, reslice};
use survey::Survey;

use super::rules::Rules;
use super::{Context, Decision, Options, Outcome, Pass, Pingpong, Schedule, Trace};
use crate::analysis::clusters::Activity;
use crate::analysis::dependencies::Graph;
use crate::ir::{Module, OpId, OpKind, Result};
use crate::target::Arch;
use crate::text::counted;

/// The two halves of a schedule. `arrange` is called only if every correctness condition of `check` held.
struct Recipe {
    title: &'static str,
    check: fn(&Survey, Rules, &mut Decision),
    /// How many slices the dot is cut into first; 1 leaves it whole.
    slices: usize,
    arrange: fn(&mut Cursor, &Survey, Rules) -> Option<()>,
    offsets_groups: bool,
    /// The race that the schedule has under these rules, if it has one.
    race: fn(&Survey, Rules) -> Option<&'static str>,
}

fn recipe(schedule: Schedule) -> Recipe {
    match schedule {
        Schedule::OneCluster => one_cluster::RECIPE,
        Schedule::TwoCluster => two_cluster::RECIPE,
        Schedule::FourCluster => four_cluster::RECIPE,
        Schedule::ChainedDot => chained_dot::RECIPE,
        Schedule::Async => asynchronous::RECIPE,
        Schedule::TwoStep => two_step::RECIPE,
    }
}

/// The pass's decision on the loop that matters most: one that it scheduled, else the first.
pub fn verdict(trace: &Trace) -> Option<&Decision> {
    let module = trace.module_after(Pass::Pingpong);
    let is_verdict = |decision: &Decision| {
        decision.outcome != Outcome::Warning && decision.subject.is_none_or(|op| module[op].kind == OpKind::For)
    };
    let verdicts = trace.decisions().filter(|(pass, decision)| *pass == Pass::Pingpong && is_verdict(decision));
    verdicts.map(|(_, decision)| decision).min_by_key(|decision| decision.outcome != Outcome::Applied)
}

pub fn run(module: &mut Module, cx: &mut Context) -> Result<()> {
    let loops = loops_with_dots(module);
    if cx.options.pingpong == Pingpong::Off || loops.is_empty() {
        let mut decision = Decision::about(loops.first().copied());
        decision.prefer(cx.options.pingpong != Pingpong::Off, format!("pingpong is set to {}", cx.options.pingpong));
        decision.require(!loops.is_empty(), format!("{} with a dot", counted(loops.len(), "loop")));
        cx.decide(decision.declined("no pingpong"));
    } else {
        for op in loops {
            schedule_loop(module, cx, op);
        }
    }
    if cx.standalone && Rules::of(cx.options.rules).recounts_waits && !module.for_loops().is_empty() {
        leftovers::recount_waits(module);
    }
    Ok(())
}

/// A loop around one that has dots is left out: it only repeats that loop with its prologue and epilogue.
fn loops_with_dots(module: &Module) -> Vec<OpId> {
    let has_dot = |op: OpId| module.walk_inside(op).into_iter().any(|inner| module[inner].kind.is_dot());
    let is_candidate = |op: OpId| module[op].kind == OpKind::For && has_dot(op);
    let is_innermost = |op: OpId| !module.walk_inside(op).into_iter().any(is_candidate);
    module.walk().into_iter().filter(|&op| is_candidate(op) && is_innermost(op)).collect()
}

fn schedule_loop(module: &mut Module, cx: &mut Context, op: OpId) {
    let Some(survey) = Survey::of(module, op, cx.options) else { return };
    let schedule = match cx.options.pingpong {
        Pingpong::Forced(schedule) => schedule,
        _ => nearest_schedule(&survey),
    };
    let is_tritons_choice = schedule == nearest_schedule(&survey);
    let (recipe, rules) = (recipe(schedule), Rules::of(cx.options.rules));
    let mut decision = conditions(&recipe, &survey, rules, cx);
    let is_forced = matches!(cx.options.pingpong, Pingpong::Forced(_)) && decision.can_be_forced();
    if !decision.all_held() && decision.can_be_forced() {
        decision.note(match is_forced {
            true => "forced past the heuristics that failed".to_owned(),
            false => format!("only heuristics failed, so `--pingpong {schedule}` can try it anyway"),
        });
    }
    let arrange = |cursor: &mut Cursor| (recipe.arrange)(cursor, &survey, rules);
    let built =
        (decision.all_held() || is_forced).then(|| build(&survey, recipe.slices, arrange, &mut decision)).flatten();
    if !is_forced {
        versions::compare(&mut decision, cx.options.rules, |rules| conditions(&recipe, &survey, rules, cx));
    }
    let Some((sliced, arranged)) = built else {
        if cx.standalone
            && decision.failed().count() == 1
            && let Some(sliced) = leftovers::half_sliced(&survey, recipe.slices)
        {
            *module = sliced;
        }
        let version = cx.options.rules;
        let triton_would = decision
            .harm_in_triton()
            .map(|harm| format!("Triton {version} gives this loop the {schedule} schedule, in which {harm}"));
        cx.decide(decision.declined(format!("no pingpong ({} declined)", recipe.title)));
        // A schedule that the user forced need not be one that Triton would take.
        if let Some(triton_would) = triton_would
            && is_tritons_choice
        {
            cx.decide(Decision::about(op).safer_than_triton(triton_would, "the schedule is declined"));
        }
        return;
    };
    let race = versions::race_warning(op, cx.options.rules, |rules| (recipe.race)(&survey, rules));
    cx.decide(decision.applied(recipe.title));
    cx.checkpoint("match", module);
    if recipe.slices > 1 {
        cx.decide(report::slices(&sliced, op, recipe.slices));
        cx.checkpoint("slice the dot", &sliced);
    }
    cx.decide(report::clusters(&arranged, op));
    cx.checkpoint("form the clusters", &without_new_scaffolding(&arranged, &sliced, op));
    cx.decide(report::scaffolding(&arranged, op));
    cx.checkpoint("add priorities and barriers", &arranged);
    *module = arranged;
    if recipe.offsets_groups {
        let hold = offset_groups(module, op);
        cx.decide(report::offset(module, hold));
        race.into_iter().chain(offset::shared_writes(module, op)).for_each(|warning| cx.decide(warning));
        cx.checkpoint("offset the warp groups", module);
    }
}

/// The only schedule that Triton would consider for a loop of this kind.
fn nearest_schedule(survey: &Survey) -> Schedule {
    if survey.dots.len() > 1 {
        Schedule::ChainedDot
    } else if survey.is_scaled() {
        Schedule::TwoStep
    } else if !survey.copies.is_empty() {
        Schedule::Async
    } else if survey.warps < 8 {
        Schedule::OneCluster
    } else if survey.tile().bits() < four_cluster::LEAST_BITS {
        Schedule::TwoCluster
    } else {
        Schedule::FourCluster
    }
}

fn conditions(recipe: &Recipe, survey: &Survey, rules: Rules, cx: &Context) -> Decision {
    let mut decision = Decision::about(survey.of.op);
    (recipe.check)(survey, rules, &mut decision);
    if recipe.offsets_groups {
        offset::check(survey, &mut decision);
    }
    let Options { arch, async_copy, .. } = *cx.options;
    if !cx.standalone && !cx.options.codegen.pingpong_on_any_gpu {
        let suits = arch == Arch::Gfx942 || arch == Arch::Gfx950 && async_copy;
        let elsewhere = format!("the GPU is {arch}; Triton pingpongs on gfx942, and on gfx950 with async copies");
        decision.prefer(suits, if suits { arch.to_string() } else { elsewhere });
    }
    decision
}

/// The module with its dot sliced, and with the whole schedule. `None` if that would break a dependency.
fn build(
    survey: &Survey,
    slices: usize,
    arrange: impl FnOnce(&mut Cursor) -> Option<()>,
    decision: &mut Decision,
) -> Option<(Module, Module)> {
    let mut sliced = survey.module.clone();
    let slices = slice::cut(&mut sliced, survey.dots[0], slices);
    let mut arranged = sliced.clone();
    if arrange(&mut Cursor::new(&mut arranged, &survey.of, slices)).is_none() {
        decision.require(false, "the loop lacks an op that the schedule places");
        return None;
    }
    keeps_dependencies(&sliced, &arranged, survey.of.op, decision).then_some((sliced, arranged))
}

fn keeps_dependencies(before: &Module, after: &Module, op: OpId, decision: &mut Decision) -> bool {
    // Ops that the schedule made are only in the second graph.
    let graphs = [before, after].map(|module| module.for_loop(op).map(|of| Graph::of(module, &of)));
    let mut broken =
        graphs.iter().flatten().flat_map(|graph| graph.broken_in(after)).filter(|broken| broken.is_certain());
    let Some(broken) = broken.next() else {
        return decision.require(true, "no dependency is broken");
    };
    let why = broken.explain(after);
    decision.fail_unlike_triton(
        format!("the new order would break a dependency: {why}"),
        format!("the order breaks a dependency ({why})"),
    );
    false
}

fn without_new_scaffolding(arranged: &Module, before: &Module, of: OpId) -> Module {
    let mut module = arranged.clone();
    let is_new = |op: &OpId| !before.is_live(*op) && Activity::of(arranged, *op).is_scaffolding();
    arranged.walk_inside(of).into_iter().filter(is_new).for_each(|op| module.erase(op));
    module
}
