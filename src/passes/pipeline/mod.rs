//! Software pipelining, for every target, in three steps.
//!
//! 1. [`assign_latencies`] says how many iterations ahead each load runs.
//! 2. [`schedule_loops`] gives each op a stage and a place.
//! 3. [`expand`] routes the loaded tiles through ring buffers in LDS and rewrites the loop.
//!
//! Between the steps the state is in the IR, as Triton's attributes, so each can be run and read alone.

mod aliasing;
mod body;
mod bypass;
mod expansion;
mod guard;
mod latency;
mod operands;
mod overlap;
mod rings;
mod routes;
mod schedules;
mod timetable;

pub use expansion::PART;
pub use guard::guard;
pub use latency::assign_latencies;
pub use schedules::schedule_loops;

use self::body::Body;
use self::expansion::Drain;
use self::routes::Route;
use self::timetable::Timetable;
use super::rules::Rules;
use super::{Context, Criterion, Decision, DecisionId, Options, propagate, simplify, waits};
use crate::analysis::axis::Axes;
use crate::ir::{Module, OpId, Result};
use crate::text::counted;

/// How much is done to a scheduled loop.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Nothing,
    RingsOnly,
    Expansion(Drain),
}

pub fn expand(module: &mut Module, cx: &mut Context) -> Result<()> {
    let changed_layouts = pipeline_loops(module, cx)?;
    simplify::fold_all(module);
    if Rules::of(cx.options.rules).counts_relative_trips {
        simplify::unroll_relative(module);
        simplify::fold_all(module);
    }
    if cx.options.arch.is_amd() {
        operands::stage_through_lds(module, cx);
    } else {
        simplify::tidy(module);
    }
    finish(module, changed_layouts)
}

/// The step as `triton-opt` runs it, without the clean-ups that follow it in Triton's pipeline.
pub fn expand_alone(module: &mut Module, cx: &mut Context) -> Result<()> {
    let changed_layouts = pipeline_loops(module, cx)?;
    finish(module, changed_layouts)
}

fn finish(module: &mut Module, changed_layouts: bool) -> Result<()> {
    if changed_layouts {
        propagate::remove_conversions(module)?;
    }
    waits::count_groups(module);
    Ok(())
}

/// Pipelines each loop that has a schedule. Returns whether any copy's pointers were given another layout.
fn pipeline_loops(module: &mut Module, cx: &mut Context) -> Result<bool> {
    let mut changed_layouts = false;
    for for_loop in module.for_loops() {
        // Pipelining an earlier loop may have replaced this one's operands.
        let body = Body::new(module, module.for_loop(for_loop.op).unwrap_or(for_loop));
        if let Some(table) = Timetable::read(module, &body)? {
            Timetable::erase(module, &body);
            changed_layouts |= pipeline_loop(module, &body, table, cx);
        }
    }
    Ok(changed_layouts)
}

/// Returns whether a copy's pointers were given another layout.
fn pipeline_loop(module: &mut Module, body: &Body, mut table: Timetable, cx: &mut Context) -> bool {
    let extent = decide(module, body, &table, cx);
    if extent == Extent::Nothing {
        return false;
    }
    let tiles = routes::plan(module, body, &table, cx);
    rings::lower(module, body, &mut table, &tiles);
    if let Extent::Expansion(drain) = extent {
        let body = body.refreshed(module);
        table.place_producers(&body);
        expansion::expand_loop(module, &body, &table, drain);
    }
    if extent == Extent::Expansion(Drain::InLoop) {
        overlap::dot(module, &body.refreshed(module), cx);
        overlap::stores(module, &body.refreshed(module), cx);
    }
    tiles.iter().any(|tile| matches!(tile.route, Route::Direct { pointer_layout: Some(_), .. }))
}

fn decide(module: &Module, body: &Body, table: &Timetable, cx: &mut Context) -> Extent {
    let mut decision = Decision::new(DecisionId::Expansion, body.for_loop.op);
    let last = table.last_stage;
    let stages = last + 1;
    decision.check(Criterion::SeveralStages, last > 0, format!("the schedule has {}", counted(stages, "stage")));
    // The earlier steps have shown these, but a step may be run alone. Only what fails is worth telling again.
    let mut again = Decision::about(None);
    latency::check_loop(module, body, &mut again);
    let loop_suits = last > 0 && again.all_held();
    table.check(module, body, &mut again);
    decision.conditions.extend(again.failed().cloned());

    if loop_suits && gets_idle_rings(body, table, cx.options) {
        cx.decide(decision.declined("the tiles get their rings, but no load runs ahead"));
        return Extent::RingsOnly;
    }
    if !decision.all_held() {
        cx.decide(decision.declined("the loop is left as it was"));
        return Extent::Nothing;
    }
    let start = format!("{stages} stages: a prologue starts {}", counted(last, "iteration"));
    if cx.options.arch.is_amd() {
        cx.decide(decision.applied(format!("{start}, and an epilogue finishes {last}")));
        Extent::Expansion(Drain::Peeled)
    } else {
        cx.decide(decision.applied(format!("{start}, and the last loads are masked off")));
        Extent::Expansion(Drain::InLoop)
    }
}

/// Triton's AMD pipeliner makes the rings first, and only then finds that a schedule would use a value too early.
/// The loop keeps its order, and each iteration writes and reads one buffer of each ring.
fn gets_idle_rings(body: &Body, table: &Timetable, options: &Options) -> bool {
    options.arch.is_amd() && !table.is_feasible(body)
}

/// How many elements a thread loads with one instruction.
fn vector_width(module: &Module, load: OpId, axes: &Axes) -> usize {
    module.ty(module[load].result()).registers().map_or(1, |layout| axes.vector_width(module, load, &layout))
}
