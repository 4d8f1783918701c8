//! Two dots of which one feeds the other, as in attention, at four stages.
//!
//! The pipeliner has already ordered the body as dot, memory, dot, memory, so nothing moves. Memory clusters
//! get the high priority here: the softmax would otherwise starve their address arithmetic.

use super::cursor::Cursor;
use super::facts::LoopFacts;
use super::{Cut, ScheduleSpec};
use crate::ir::{MemoryOrder, OpId, OpKind};
use crate::passes::plan::SyncOp;
use crate::passes::rules::{ClusterEnd, Rules};
use crate::passes::{Criterion, Decision};

const RELEASE: SyncOp = SyncOp::Fence { order: MemoryOrder::Release, lds_only: true };
const ACQUIRE: SyncOp = SyncOp::Fence { order: MemoryOrder::Acquire, lds_only: true };

pub const SPEC: ScheduleSpec = ScheduleSpec { check, cut: Cut::Nothing, arrange, offsets_groups: true, race };

fn check(facts: &LoopFacts, _: Rules, decision: &mut Decision) {
    facts.check_dots(2, false, decision);
    facts.check_stages(4, decision);
    facts.check_unnested(&[&facts.dots], decision);
    if facts.dots.len() == 2 {
        let held = memory_starts(facts).is_some();
        let text = if held {
            "an LDS store or a wait follows each dot"
        } else {
            "a dot has no LDS store or wait of its own after it, to start a memory cluster"
        };
        decision.check(Criterion::MemoryAfterEachDot, held, text);
    }
}

/// The first op of the memory cluster after each dot.
fn memory_starts(facts: &LoopFacts) -> Option<[OpId; 2]> {
    let first = next_store_or_wait(facts, facts.dots[0])?;
    let second = next_store_or_wait(facts, *facts.dots.get(1)?)?;
    if first == second {
        return None;
    }
    Some([first, second])
}

fn next_store_or_wait(facts: &LoopFacts, dot: OpId) -> Option<OpId> {
    let module = facts.module;
    let mut rest = module[facts.for_loop.body].ops().iter().copied().skip_while(|&op| op != dot);
    rest.find(|&op| matches!(module[op].kind, OpKind::AsyncWait { .. } | OpKind::LocalStore))
}

fn arrange(cursor: &mut Cursor, facts: &LoopFacts, rules: Rules) -> Option<()> {
    let starts = memory_starts(facts)?;
    let dots = [facts.dots[0], facts.dots[1]];
    match rules.chained_dot_end {
        ClusterEnd::Nothing => without_fences(cursor, dots, starts),
        end => with_fences(cursor, dots, starts, end),
    }
    Some(())
}

/// A wait gets its barrier later, when barriers are inserted.
fn is_wait(cursor: &Cursor, op: OpId) -> bool {
    matches!(cursor.module[op].kind, OpKind::AsyncWait { .. })
}

fn without_fences(cursor: &mut Cursor, dots: [OpId; 2], starts: [OpId; 2]) {
    for (index, (dot, start)) in dots.into_iter().zip(starts).enumerate() {
        cursor.keep_before(dot);
        if index > 0 {
            cursor.add(&[SyncOp::PIN, SyncOp::BareBarrier]);
        }
        cursor.add(&[SyncOp::LOW]);

        cursor.keep_before(start);
        cursor.add(&[SyncOp::HIGH]);
        if is_wait(cursor, start) {
            cursor.keep_through(start);
        } else {
            cursor.add(&[SyncOp::FENCED_BARRIER]);
        }
        cursor.add(&[SyncOp::PIN]);
    }
    cursor.keep_rest();
    cursor.add(&[SyncOp::PIN, SyncOp::BareBarrier]);
}

/// Every scalar instruction falls in a memory cluster, the loop's branch too: its last barrier opens the body.
fn with_fences(cursor: &mut Cursor, dots: [OpId; 2], starts: [OpId; 2], end: ClusterEnd) {
    cursor.keep_before(dots[0]);
    cursor.add(&[SyncOp::BareBarrier, SyncOp::PIN]);
    start_memory(cursor, starts[0]);

    cursor.keep_before(dots[1]);
    finish_memory(cursor, end);
    cursor.add(&[SyncOp::BareBarrier]);
    if end == ClusterEnd::Fence {
        cursor.add(&[ACQUIRE]);
    }
    cursor.add(&[SyncOp::PIN]);
    start_memory(cursor, starts[1]);

    cursor.keep_rest();
    finish_memory(cursor, end);
}

fn start_memory(cursor: &mut Cursor, start: OpId) {
    cursor.keep_before(start);
    cursor.add(&[SyncOp::PIN]);
    if is_wait(cursor, start) {
        cursor.keep_through(start);
        cursor.add(&[SyncOp::HIGH, SyncOp::PIN]);
    } else {
        cursor.add(&[SyncOp::FENCED_BARRIER, SyncOp::HIGH]);
    }
}

fn finish_memory(cursor: &mut Cursor, end: ClusterEnd) {
    let wait_for_lds = if end == ClusterEnd::Fence { RELEASE } else { SyncOp::AwaitLds(0) };
    cursor.add(&[SyncOp::PIN, SyncOp::LOW, wait_for_lds]);
}

fn race(facts: &LoopFacts, rules: Rules) -> Option<&'static str> {
    if rules.chained_dot_end != ClusterEnd::Nothing || facts.lds_stores.is_empty() {
        return None;
    }
    Some("a memory cluster ends without a fence, so one warp group reads LDS while the other's stores may be in flight")
}
