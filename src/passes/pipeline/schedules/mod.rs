//! The second step: from latencies to a stage and a place for every op.
//!
//! A schedule places the loads and the ops that depend on them, and says when a tile enters LDS.
//! Everything else, here and in the expansion, is common to all of them.

mod chained;
mod plain;
mod producer_last;

use rustc_hash::FxHashMap;

use super::aliasing::describe_load;
use super::body::Body;
use super::gets_idle_rings;
use super::latency::{LATENCY, MAX_STAGES, check_loop, latencies};
use super::timetable::{Slot, Timetable};
use crate::ir::{Module, OpId, Result};
use crate::passes::{Context, Criterion, Decision, DecisionId, Options};
use crate::text::counted;

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Schedule {
    #[strum(serialize = "plain")]
    Plain,
    #[strum(serialize = "chained-dot")]
    Chained,
    #[strum(serialize = "loads-last")]
    ProducerLast,
}

/// When a loaded tile enters LDS.
pub struct Handover {
    /// Where a tile that was loaded into registers is stored.
    pub store: Slot,
    /// Where a copy that goes straight to LDS is waited for.
    pub wait: Slot,
}

impl Schedule {
    /// The schedule that made a timetable.
    pub fn of(module: &Module, body: &Body, table: &Timetable, options: &Options) -> Schedule {
        if !options.arch.is_amd() {
            Schedule::ProducerLast
        } else if chained::made(module, body, table) {
            Schedule::Chained
        } else {
            Schedule::Plain
        }
    }

    pub fn handover(self, load: Slot, read: Slot, table: &Timetable, options: &Options) -> Handover {
        match self {
            Schedule::Plain => plain::handover(load, read, table, options),
            Schedule::Chained => chained::handover(load),
            Schedule::ProducerLast => producer_last::handover(load, read),
        }
    }
}

pub fn schedule_loops(module: &mut Module, cx: &mut Context) -> Result<()> {
    for body in Body::all(module) {
        let latencies = latencies(module, &body)?;
        for &op in latencies.keys() {
            module[op].attrs.remove(LATENCY);
        }
        let stages = Stages::from_latencies(&body, &latencies);
        if stages.last >= MAX_STAGES {
            let message = format!("the latencies add up to {} stages, and the limit is {MAX_STAGES}", stages.last + 1);
            return Err(module.error(body.for_loop.op, message));
        }
        let mut decision = Decision::new(DecisionId::LoopSchedule, body.for_loop.op);
        if !decision.check(
            Criterion::EarlyLoads,
            stages.last > 0,
            format!("{} with a latency", counted(latencies.len(), "op")),
        ) {
            cx.decide(decision.declined("the loop has nothing to schedule"));
            continue;
        }
        // The first step has shown these, but this one may be run alone. Only what fails is worth telling again.
        let mut again = Decision::about(None);
        check_loop(module, &body, &mut again);
        decision.conditions.extend(again.failed().cloned());
        let (schedule, table) = choose(module, &body, &latencies, &stages, cx);
        table.check(module, &body, &mut decision);
        if decision.all_held() {
            table.write(module, &body);
            note_stages(module, &body, &table, &mut decision);
            cx.decide(decision.applied(format!("the {schedule} schedule, in {} stages", table.last_stage + 1)));
        } else if again.all_held() && gets_idle_rings(&body, &table, cx.options) {
            table.write(module, &body);
            if schedule == Schedule::Chained {
                decision.note("Triton tries no other schedule. Any other number of stages gives the plain one");
            }
            cx.decide(decision.declined(format!("the {schedule} schedule cannot be carried out")));
        } else {
            cx.decide(decision.declined("the loop is left as it was"));
        }
    }
    Ok(())
}

fn choose(
    module: &Module,
    body: &Body,
    latencies: &FxHashMap<OpId, usize>,
    stages: &Stages,
    cx: &mut Context,
) -> (Schedule, Timetable) {
    if !cx.options.arch.is_amd() {
        return (Schedule::ProducerLast, producer_last::timetable(module, body, stages));
    }
    match chained::timetable(module, body, latencies, cx) {
        Some(table) => (Schedule::Chained, table),
        None => (Schedule::Plain, plain::timetable(module, body, stages)),
    }
}

fn note_stages(module: &Module, body: &Body, table: &Timetable, decision: &mut Decision) {
    for load in body.loads(module) {
        decision.note(format!("stage {}: load {}", table[load].stage, describe_load(module, load)));
    }
    for &dot in body.ops.iter().filter(|&&op| module[op].kind.is_dot()) {
        decision.note(format!("stage {}: {}", table[dot].stage, module[dot].kind.name()));
    }
}

/// The latest stage of each op that has a latency or depends on one.
struct Stages {
    last: usize,
    by_op: FxHashMap<OpId, usize>,
}

impl Stages {
    /// For example, let an index have a latency of 1, and the tile that is loaded with it a latency of 2. The index then
    /// leads the end of the iteration by 3, the tile by 2 and its dot by 0, so their stages are 0, 1 and 3.
    fn from_latencies(body: &Body, latencies: &FxHashMap<OpId, usize>) -> Stages {
        // The longest sum of latencies from each op to the end of its iteration.
        let mut lead: FxHashMap<OpId, usize> = FxHashMap::default();
        for &op in body.ops.iter().rev() {
            let after = body.users(op).iter().map(|user| lead[user]).max().unwrap_or(0);
            lead.insert(op, after + latencies.get(&op).unwrap_or(&0));
        }
        let last = lead.values().copied().max().unwrap_or(0);
        let mut by_op = FxHashMap::default();
        for &op in &body.ops {
            if latencies.contains_key(&op) || body.producers(op).iter().any(|producer| by_op.contains_key(producer)) {
                by_op.insert(op, last - lead[&op]);
            }
        }
        Stages { last, by_op }
    }
}
