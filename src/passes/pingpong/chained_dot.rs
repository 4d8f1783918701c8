//! Two dots of which one feeds the other, as in attention, at four stages.
//!
//! The pipeliner has already ordered the body as dot, memory, dot, memory, so nothing moves. Memory clusters
//! get the high priority here: the softmax would otherwise starve their address arithmetic.

use super::Recipe;
use super::cursor::{Cursor, FENCED_BARRIER, HIGH, LOW, PIN};
use super::survey::Survey;
use crate::ir::{Attr, MemoryOrder, OpId, OpKind};
use crate::passes::Decision;
use crate::passes::rules::{ClusterEnd, Rules};

/// Limits a fence to LDS, so that it does not wait for global loads.
const LDS_ONLY: &str = r#"#llvm.mmra_tag<"amdgpu-synchronize-as":"local">"#;

pub const RECIPE: Recipe = Recipe { title: "chained dots", check, slices: 1, arrange, offsets_groups: true, race };

fn check(survey: &Survey, _: Rules, decision: &mut Decision) {
    survey.check_dots(2, false, decision);
    survey.check_stages(survey.stages == 4, "4", decision);
    survey.check_unnested(&[&survey.dots], decision);
    if survey.dots.len() == 2 {
        let held = memory_starts(survey).is_some();
        let text = if held {
            "an LDS store or a wait follows each dot"
        } else {
            "a dot has no LDS store or wait of its own after it, to start a memory cluster"
        };
        decision.require(held, text);
    }
}

/// The first op of the memory cluster after each dot.
fn memory_starts(survey: &Survey) -> Option<[OpId; 2]> {
    let module = survey.module;
    let after = |dot: OpId| {
        let mut rest = module[survey.of.body].ops().iter().copied().skip_while(|&op| op != dot);
        rest.find(|&op| matches!(module[op].kind, OpKind::AsyncWait { .. } | OpKind::LocalStore))
    };
    Some([after(survey.dots[0])?, after(*survey.dots.get(1)?)?]).filter(|[first, second]| first != second)
}

fn arrange(cursor: &mut Cursor, survey: &Survey, rules: Rules) -> Option<()> {
    let (starts, dots) = (memory_starts(survey)?, [survey.dots[0], survey.dots[1]]);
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
        match is_wait(cursor, start) {
            true => cursor.last = start,
            false => cursor.add([FENCED_BARRIER]),
        }
        cursor.add([PIN]);
    }
    cursor.add_before(dots[0], [LOW]);
    cursor.add_before(dots[1], [PIN, OpKind::SBarrier, LOW]);
    cursor.add_before(cursor.of.terminator, [PIN, OpKind::SBarrier]);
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
    finish_memory(cursor, cursor.of.terminator, end);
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

fn race(survey: &Survey, rules: Rules) -> Option<&'static str> {
    (rules.chained_dot_end == ClusterEnd::Nothing && !survey.lds_stores.is_empty()).then_some(
        "a memory cluster ends without a fence, so one warp group reads LDS while the other's stores may be in flight",
    )
}
