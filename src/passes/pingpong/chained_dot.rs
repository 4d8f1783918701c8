//! Two dots of which one feeds the other, as in attention, at four stages.
//!
//! The pipeliner has already ordered the body as dot, memory, dot, memory, so nothing moves. Memory clusters
//! get the high priority here: the softmax would otherwise starve their address arithmetic.

use super::ScheduleSpec;
use super::cursor::{Cursor, FENCED_BARRIER, HIGH, LOW, PIN};
use super::facts::LoopFacts;
use crate::ir::{Attr, MemoryOrder, OpId, OpKind};
use crate::passes::rules::{ClusterEnd, Rules};
use crate::passes::{Criterion, Decision};

/// Limits a fence to LDS, so that it does not wait for global loads.
const LDS_ONLY: &str = r#"#llvm.mmra_tag<"amdgpu-synchronize-as":"local">"#;

pub const SPEC: ScheduleSpec = ScheduleSpec { check, slices: 1, arrange, offsets_groups: true, race };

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
    for start in starts {
        cursor.add_before(start, [HIGH]);
        if is_wait(cursor, start) {
            cursor.last = start;
        } else {
            cursor.add([FENCED_BARRIER]);
        }
        cursor.add([PIN]);
    }
    cursor.add_before(dots[0], [LOW]);
    cursor.add_before(dots[1], [PIN, OpKind::SBarrier, LOW]);
    cursor.add_before(cursor.for_loop.terminator, [PIN, OpKind::SBarrier]);
}

/// Every scalar instruction falls in a memory cluster, the loop's branch too: its last barrier opens the body.
fn with_fences(cursor: &mut Cursor, dots: [OpId; 2], starts: [OpId; 2], end: ClusterEnd) {
    cursor.add_before(dots[0], [OpKind::SBarrier, PIN]);
    for start in starts {
        cursor.add_before(start, [PIN]);
        if is_wait(cursor, start) {
            cursor.last = start;
            cursor.add([HIGH, PIN]);
        } else {
            cursor.add([FENCED_BARRIER, HIGH]);
        }
    }
    finish_memory(cursor, dots[1], end);
    cursor.add([OpKind::SBarrier]);
    if end == ClusterEnd::Fence {
        fence(cursor, MemoryOrder::Acquire);
    }
    cursor.add([PIN]);
    finish_memory(cursor, cursor.for_loop.terminator, end);
}

fn finish_memory(cursor: &mut Cursor, next: OpId, end: ClusterEnd) {
    cursor.add_before(next, [PIN, LOW]);
    match end {
        ClusterEnd::Fence => fence(cursor, MemoryOrder::Release),
        _ => cursor.add([OpKind::CounterWait { lds: Some(0), loads: None, stores: None }]),
    }
}

fn fence(cursor: &mut Cursor, order: MemoryOrder) {
    cursor.add([OpKind::Fence { order }]);
    let attrs = &mut cursor.module[cursor.last].attrs;
    attrs.set("syncscope", Attr::string("workgroup"));
    attrs.set("llvm.mmra", Attr::Opaque(LDS_ONLY.into()));
}

fn race(facts: &LoopFacts, rules: Rules) -> Option<&'static str> {
    if rules.chained_dot_end != ClusterEnd::Nothing || facts.lds_stores.is_empty() {
        return None;
    }
    Some("a memory cluster ends without a fence, so one warp group reads LDS while the other's stores may be in flight")
}
