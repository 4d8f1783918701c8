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
mod hopper;
mod latency;
mod operands;
mod rings;
mod routes;
mod schedules;
mod timetable;

pub use expansion::PART;
pub use latency::assign_latencies;
pub use schedules::schedule_loops;

use self::body::Body;
use self::expansion::Drain;
use self::routes::Route;
use self::timetable::Timetable;
use super::rules::Rules;
use super::{Context, Decision, propagate, simplify, waits};
use crate::analysis::axis::Axes;
use crate::ir::{Module, OpId, Result};
use crate::text::counted;

pub fn expand(module: &mut Module, cx: &mut Context) -> Result<()> {
    let relaid = pipeline_loops(module, cx)?;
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
    finish(module, relaid)
}

/// The step as `triton-opt` runs it, without the clean-ups that follow it in Triton's pipeline.
pub fn expand_alone(module: &mut Module, cx: &mut Context) -> Result<()> {
    let relaid = pipeline_loops(module, cx)?;
    finish(module, relaid)
}

fn finish(module: &mut Module, relaid: bool) -> Result<()> {
    if relaid {
        propagate::remove_conversions(module)?;
    }
    waits::count_groups(module);
    Ok(())
}

/// Pipelines each loop that has a schedule. Returns whether any copy's pointers were given another layout.
fn pipeline_loops(module: &mut Module, cx: &mut Context) -> Result<bool> {
    let mut relaid = false;
    for for_loop in module.for_loops() {
        // Pipelining an earlier loop may have replaced this one's operands.
        let body = Body::new(module, module.for_loop(for_loop.op).unwrap_or(for_loop));
        if let Some(table) = Timetable::read(module, &body)? {
            Timetable::erase(module, &body);
            relaid |= pipeline_loop(module, &body, table, cx);
        }
    }
    Ok(relaid)
}

/// Returns whether a copy's pointers were given another layout.
fn pipeline_loop(module: &mut Module, body: &Body, mut table: Timetable, cx: &mut Context) -> bool {
    let mut decision = Decision::about(body.for_loop.op);
    let last = table.last_stage;
    decision.require(last > 0, format!("the schedule has {}", counted(last + 1, "stage")));
    latency::recheck(&mut decision, |decision| {
        latency::check_loop(module, body, decision);
        table.check(module, body, decision);
    });
    if !decision.all_held() {
        cx.decide(decision.declined("the loop is left as it was"));
        return false;
    }
    let drain = if cx.options.arch.is_amd() { Drain::Peeled } else { Drain::InLoop };
    let (ahead, stages) = (counted(last, "iteration"), last + 1);
    cx.decide(decision.applied(match drain {
        Drain::Peeled => format!("{stages} stages: a prologue starts {ahead}, and an epilogue finishes {last}"),
        Drain::InLoop => format!("{stages} stages: a prologue starts {ahead}, and the last loads are masked off"),
    }));

    let tiles = routes::plan(module, body, &table, cx);
    let relaid = tiles.iter().any(|tile| matches!(tile.route, Route::Direct { relaid: Some(_), .. }));
    rings::lower(module, body, &mut table, &tiles);
    let body = body.refreshed(module);
    table.place_producers(&body);
    expansion::expand_loop(module, &body, &table, drain);
    if drain == Drain::InLoop {
        hopper::overlap_dot(module, &body.refreshed(module), cx);
        hopper::overlap_stores(module, &body.refreshed(module), cx);
    }
    relaid
}

/// How many elements a thread loads with one instruction.
fn vector_width(module: &Module, load: OpId, axes: &Axes) -> usize {
    module.ty(module[load].result()).registers().map_or(1, |layout| axes.vector_width(module, load, &layout))
}
