//! The schedule for two chained dots, as in attention.
//!
//! The dots are one stage apart. A trip is dot, memory, dot, memory, and the arithmetic between the dots is split
//! in two, so that each half runs beside the dot that it does not depend on. For `o += softmax(q·k)·v`, trip `t` runs:
//!
//! ```text
//! clusters   ops                                                 of iteration
//! 1, 3       q·k; the softmax's second half                      t - 2; t - 3
//! 5 to 11    store k; read v; load k                             t - 1; t - 3; t
//! 13, 15     p·v; the softmax's first half                       t - 3; t - 2
//! 17 to 23   store v; read k; load v                             t - 2; t - 1; t - 1
//! ```

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Body, Handover, Slot, Timetable};
use crate::ir::{Module, OpId, OpKind};
use crate::passes::{Context, Criterion, Decision, DecisionId};
use crate::text::counted;

const LAST_STAGE: usize = 3;

/// The slots of one dot and of the loads that feed it.
struct Half {
    load: Slot,
    store: Slot,
    wait: Slot,
    read: Slot,
    dot: Slot,
}

const FIRST: Half = Half {
    load: Slot::new(0, 11),
    store: Slot::new(1, 7),
    wait: Slot::new(1, 17),
    read: Slot::new(1, 21),
    dot: Slot::new(2, 1),
};
const SECOND: Half = Half {
    load: Slot::new(1, 23),
    store: Slot::new(2, 19),
    wait: Slot::new(3, 5),
    read: Slot::new(3, 9),
    dot: Slot::new(3, 13),
};
const BESIDE_SECOND_DOT: Slot = Slot::new(2, 15);
const BESIDE_FIRST_DOT: Slot = Slot::new(3, 3);

fn dots(module: &Module, body: &Body) -> Vec<OpId> {
    body.ops.iter().copied().filter(|&op| matches!(module[op].kind, OpKind::Dot { .. })).collect()
}

/// Whether a timetable is one of this schedule's.
pub fn made(module: &Module, body: &Body, table: &Timetable) -> bool {
    dots(module, body).into_iter().map(|dot| table[dot]).eq([FIRST.dot, SECOND.dot])
}

pub fn handover(load: Slot) -> Handover {
    let half = if load.stage == FIRST.load.stage { FIRST } else { SECOND };
    Handover { store: half.store, wait: half.wait }
}

/// `None`, with the reasons if the loop has several dots, when the schedule is not meant for it.
///
/// Triton looks no further, so two dots that only share an accumulator get it too. It is then invalid.
pub fn timetable(
    module: &Module,
    body: &Body,
    latencies: &FxHashMap<OpId, usize>,
    cx: &mut Context,
) -> Option<Timetable> {
    let dots = dots(module, body);
    let [first, second, ..] = dots[..] else {
        return None;
    };
    let after_first = body.downstream(first);
    let mut decision = Decision::new(DecisionId::ChainedDots, body.for_loop.op);
    decision.check(Criterion::TwoDots, dots.len() == 2, format!("{}; it takes 2", counted(dots.len(), "dot")));
    let is_chained = after_first.contains(&second);
    decision.check(
        Criterion::DotsChained,
        is_chained,
        format!("the first dot {} the second", if is_chained { "feeds" } else { "does not feed" }),
    );
    decision.check(
        Criterion::FourStages,
        latencies.values().all(|&latency| latency == LAST_STAGE),
        format!("the latencies are {}; it takes 3 for each, from 4 stages", latencies.values().sorted().join(", ")),
    );
    if !decision.all_held() {
        cx.decide(decision.declined("no chained-dot schedule"));
        return None;
    }
    cx.decide(decision.applied("the dots run one stage apart"));
    Some(place(module, body, latencies, [first, second], &after_first))
}

fn place(
    module: &Module,
    body: &Body,
    latencies: &FxHashMap<OpId, usize>,
    [first, second]: [OpId; 2],
    after_first: &FxHashSet<OpId>,
) -> Timetable {
    let mut table = Timetable::new(LAST_STAGE);
    table.place(first, FIRST.dot);
    table.place(second, SECOND.dot);
    for load in body.loads(module) {
        if !latencies.contains_key(&load) {
            continue;
        }
        let fed = body.downstream(load);
        let half = if fed.contains(&first) {
            FIRST
        } else if fed.contains(&second) {
            SECOND
        } else {
            continue;
        };
        table.place(load, half.load);
        for &user in body.users(load) {
            if matches!(module[user].kind, OpKind::ConvertLayout | OpKind::LocalAlloc) {
                table.place(user, half.read);
            }
        }
    }
    for &operand in body.producers(second) {
        split_at_shared_values(body, operand, after_first, &mut table);
    }
    // What the first dot leads to besides the second, such as a running sum, goes with the later half.
    for &yielded in &body.for_loop.yielded {
        if let Some(op) = body.producer(module, yielded)
            && after_first.contains(&op)
        {
            table.place_if_free(op, BESIDE_FIRST_DOT);
        }
    }
    table.complete(module, body, SECOND.load.cluster);
    table
}

/// Walks from an operand of the second dot towards the first dot, and cuts at each op with several users:
/// a cut above it would have to carry two values to the next trip instead of one.
fn split_at_shared_values(body: &Body, operand: OpId, after_first: &FxHashSet<OpId>, table: &mut Timetable) {
    let mut pending = vec![operand];
    while let Some(op) = pending.pop() {
        if !after_first.contains(&op) || table.slot(op).is_some() {
            continue;
        }
        if body.users(op).len() > 1 {
            table.place(op, BESIDE_SECOND_DOT);
            table.place_if_free(operand, BESIDE_FIRST_DOT);
        } else {
            pending.extend(body.producers(op));
        }
    }
}
