//! Block pingpong: orders a pipelined loop into memory and dot clusters, so that of two warps on one SIMD
//! one feeds the matrix unit while the other moves data.
//!
//! A schedule is built on a copy of the module, and replaces it only if no dependency is broken.

mod asynchronous;
mod chained_dot;
mod cursor;
mod four_cluster;
mod gemm;
mod offset;
mod one_cluster;
mod recount;
mod slice;
mod sliced;
mod survey;
mod two_cluster;
mod two_step;
mod versions;

use cursor::Cursor;
pub use offset::{has_two_groups, offset_groups, remove_offset};
pub use sliced::{SLICE_COUNTS, reslice};
use survey::Survey;

use super::rules::Rules;
use super::{Context, Decision, Options, Outcome, Pass, Pingpong, Schedule, Trace};
use crate::analysis::clusters::{self, Activity};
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
            schedule_loop(module, cx, op)?;
        }
    }
    if cx.standalone && Rules::of(cx.options.rules).recounts_waits && !module.for_loops().is_empty() {
        recount::as_triton(module);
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

fn schedule_loop(module: &mut Module, cx: &mut Context, op: OpId) -> Result<()> {
    let Some(survey) = Survey::of(module, op, cx.options)? else {
        return Ok(());
    };
    let schedule = match cx.options.pingpong {
        Pingpong::Forced(schedule) => schedule,
        _ => nearest_schedule(&survey),
    };
    let (recipe, rules) = (recipe(schedule), Rules::of(cx.options.rules));
    let mut decision = conditions(&recipe, &survey, rules, cx);
    let is_forced = matches!(cx.options.pingpong, Pingpong::Forced(_)) && decision.can_be_forced();
    if !decision.all_held() && decision.can_be_forced() {
        decision.note(match is_forced {
            true => "forced past the heuristics that failed".to_owned(),
            false => {
                format!("only heuristics failed, so `--pingpong {schedule}` can try it anyway")
            }
        });
    }
    let built = (decision.all_held() || is_forced).then(|| build(&recipe, &survey, rules, &mut decision)).flatten();
    if !is_forced {
        versions::compare(&mut decision, cx.options.rules, |rules| conditions(&recipe, &survey, rules, cx));
    }
    let Some((sliced, arranged)) = built else {
        cx.decide(decision.declined(format!("no pingpong ({} declined)", recipe.title)));
        return Ok(());
    };
    let race = versions::race_warning(op, cx.options.rules, |rules| (recipe.race)(&survey, rules));
    cx.decide(decision.applied(recipe.title));
    cx.checkpoint("match", module);
    if recipe.slices > 1 {
        cx.decide(slice::report(&sliced, op, recipe.slices));
        cx.checkpoint("slice the dot", &sliced);
    }
    cx.decide(report_clusters(&arranged, op));
    cx.checkpoint("form the clusters", &without_new_scaffolding(&arranged, &sliced, op));
    cx.decide(report_scaffolding(&arranged, op));
    cx.checkpoint("add priorities and barriers", &arranged);
    *module = arranged;
    if recipe.offsets_groups {
        let hold = offset_groups(module, op);
        cx.decide(offset::report(module, hold));
        race.into_iter().for_each(|warning| cx.decide(warning));
        cx.checkpoint("offset the warp groups", module);
    }
    Ok(())
}

/// The only schedule that Triton would consider for a loop of this kind.
fn nearest_schedule(survey: &Survey) -> Schedule {
    match () {
        _ if survey.dots.len() > 1 => Schedule::ChainedDot,
        _ if survey.is_scaled() => Schedule::TwoStep,
        _ if !survey.copies.is_empty() => Schedule::Async,
        _ if survey.warps < 8 => Schedule::OneCluster,
        _ if survey.tile().bits() < four_cluster::LEAST_BITS => Schedule::TwoCluster,
        _ => Schedule::FourCluster,
    }
}

fn conditions(recipe: &Recipe, survey: &Survey, rules: Rules, cx: &Context) -> Decision {
    let mut decision = Decision::about(survey.of.op);
    (recipe.check)(survey, rules, &mut decision);
    if recipe.offsets_groups {
        offset::check(survey, &mut decision);
    }
    let Options { arch, async_copy, .. } = *cx.options;
    match arch == Arch::Gfx942 || arch == Arch::Gfx950 && async_copy {
        _ if cx.standalone => true,
        true => decision.prefer(true, arch.to_string()),
        false => decision
            .prefer(false, format!("the GPU is {arch}; Triton pingpongs on gfx942, and on gfx950 with async copies")),
    };
    decision
}

/// The module with its dot sliced, and with the whole schedule. `None` if that would break a dependency.
fn build(recipe: &Recipe, survey: &Survey, rules: Rules, decision: &mut Decision) -> Option<(Module, Module)> {
    let mut sliced = survey.module.clone();
    let slices = slice::cut(&mut sliced, survey.dots[0], recipe.slices);
    let mut arranged = sliced.clone();
    (recipe.arrange)(&mut Cursor::new(&mut arranged, &survey.of, slices), survey, rules)?;
    keeps_dependencies(&sliced, &arranged, survey.of.op, decision).then_some((sliced, arranged))
}

fn keeps_dependencies(before: &Module, after: &Module, op: OpId, decision: &mut Decision) -> bool {
    // Ops that the schedule made are only in the second graph.
    let graphs = [before, after].map(|module| module.for_loop(op).map(|of| Graph::of(module, &of)));
    let mut broken =
        graphs.iter().flatten().flat_map(|graph| graph.broken_in(after)).filter(|broken| broken.is_certain());
    match broken.next() {
        Some(broken) => {
            decision.require(false, format!("the new order would break a dependency: {}", broken.explain(after)))
        }
        None => decision.require(true, "no dependency is broken"),
    }
}

fn without_new_scaffolding(arranged: &Module, before: &Module, of: OpId) -> Module {
    let mut module = arranged.clone();
    let is_new = |op: &OpId| !before.is_live(*op) && Activity::of(arranged, *op).is_scaffolding();
    arranged.walk_inside(of).into_iter().filter(is_new).for_each(|op| module.erase(op));
    module
}

fn report_clusters(module: &Module, of: OpId) -> Decision {
    let clusters = clusters::of_loop(module, of).map_or(Vec::new(), |found| found.clusters);
    let work = |ops: &[OpId]| ops.iter().copied().filter(|&op| Activity::of(module, op).is_work()).collect::<Vec<_>>();
    let mut decision = Decision::about(clusters.iter().find_map(|cluster| work(&cluster.ops).first().copied()));
    for cluster in &clusters {
        let members = work(&cluster.ops).into_iter().map(|op| clusters::describe(module, op));
        decision.note(format!("{}: {}", cluster.name(), itertools::join(members, ", ")));
    }
    decision.applied(itertools::join(clusters.iter().map(|cluster| cluster.name()), ", "))
}

fn report_scaffolding(module: &Module, of: OpId) -> Decision {
    let ops = module.walk_inside(of);
    let mut decision = Decision::about(ops.iter().copied().find(|&op| Activity::of(module, op).is_scaffolding()));
    decision.note(clusters::outline(module, of));
    let mut counts = Vec::new();
    let mut list = |is_one: fn(&OpKind) -> bool, noun: &str, meaning: &str| {
        let found = ops.iter().filter(|&&op| is_one(&module[op].kind)).count();
        if found > 0 {
            counts.push(counted(found, noun));
            decision.note(format!("a {noun} {meaning}"));
        }
    };
    list(
        |kind| matches!(kind, OpKind::Barrier { .. }),
        "fenced barrier",
        "lets a warp pass once all have finished their LDS accesses",
    );
    list(
        |kind| *kind == OpKind::SBarrier,
        "bare barrier",
        "only makes the warps meet: LDS accesses may still be in flight",
    );
    list(
        |kind| matches!(kind, OpKind::SetPrio { .. }),
        "priority change",
        "decides which warp of a SIMD issues first when both are ready",
    );
    list(
        |kind| matches!(kind, OpKind::SchedBarrier { .. }),
        "scheduling barrier",
        "keeps LLVM from moving instructions across it, and costs nothing",
    );
    decision.applied(counts.join(", "))
}
