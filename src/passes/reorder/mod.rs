//! Moving ops within their blocks before pingpong, as each Triton version does.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::pipeline::PART;
use super::rules::Rules;
use super::{Context, Criterion, Decision, DecisionId, conversions};
use crate::analysis::clusters::Activity;
use crate::ir::{ForLoop, Module, OpId, OpKind, Place, Result, Role};

/// The least M, N and K of a tile whose dot is long enough to hide a global load.
const LARGE_TILE: [usize; 3] = [128, 128, 64];

pub fn run(module: &mut Module, cx: &mut Context) -> Result<()> {
    sink_conversions(module, cx);
    hoist_prologue_loads(module, cx);
    for for_loop in module.for_loops() {
        sink_second_load(module, &for_loop, cx);
    }
    Ok(())
}

/// Starts each load of a prologue as soon as its addresses are known.
fn hoist_prologue_loads(module: &mut Module, cx: &mut Context) {
    let loads = module.walk().into_iter().filter(|&op| module[op].attrs.has(PART)).collect_vec();
    let mut decision = Decision::new(DecisionId::PrologueLoads, loads.first().copied());
    let mut moved = 0;
    for &load in loads.iter().rev() {
        module[load].attrs.remove(PART);
        moved += usize::from(hoist(module, load));
    }
    decision.check(
        Criterion::CanMove,
        moved > 0,
        format!("{moved} of the prologue's {} loads can start earlier", loads.len()),
    );
    cx.decide(match moved {
        0 => decision.declined("no load moves up"),
        _ => decision.applied("the prologue's loads move up to their addresses"),
    });
}

/// Moves a load up to its pointers, with all that it needs. Returns whether it passed anything.
///
/// It walks up from the load. An op that the load needs comes along, and what that needs is then needed too. The walk ends
/// at the pointers, at a needed op that cannot move, or at an op that no load may pass.
fn hoist(module: &mut Module, load: OpId) -> bool {
    let block = module.block_of(load);
    let old_position = module.position(load);
    let pointers = module[load].find(Role::Address).and_then(|pointers| module.defining_op(pointers));
    let mut needed: FxHashSet<OpId> = producers(module, load).collect();
    let mut moving = vec![load];
    let mut place = Place::Start(block);
    for &op in module[block].ops()[..old_position].iter().rev() {
        let effects = module.effects(op);
        let is_fence = effects.writes_global || effects.pinned || module[op].kind.is_loop();
        if is_fence || Some(op) == pointers || needed.contains(&op) && !effects.is_pure() {
            place = Place::After(op);
            break;
        }
        if needed.contains(&op) {
            needed.extend(producers(module, op));
            moving.push(op);
        }
    }
    // Each goes in front of those already moved, which restores their order.
    for op in moving {
        module.move_op(op, place);
    }
    module.position(load) < old_position
}

fn producers(module: &Module, op: OpId) -> impl Iterator<Item = OpId> {
    module.inputs(op).into_iter().filter_map(|value| module.defining_op(value))
}

/// A conversion's scratch space can reuse a buffer that has been freed, so it waits for that where it can.
fn sink_conversions(module: &mut Module, cx: &mut Context) {
    for op in conversions::all(module) {
        if let Some(dealloc) = last_dealloc_before_use(module, op) {
            module.move_op(op, Place::After(dealloc));
            let mut decision = Decision::new(DecisionId::SinkConversion, op);
            decision.check(Criterion::BufferFreedFirst, true, "a buffer is freed before its first use");
            cx.decide(decision.applied("a layout conversion moves down to reuse that LDS"));
        }
    }
}

fn last_dealloc_before_use(module: &Module, op: OpId) -> Option<OpId> {
    let mut last = None;
    for &later in &module[module.block_of(op)].ops()[module.position(op) + 1..] {
        if module.inputs(later).contains(&module[op].result()) {
            break;
        }
        if module[later].kind == OpKind::LocalDealloc {
            last = Some(later);
        }
    }
    last
}

/// In a plain GEMM, puts the second global load just before the dot, whose instructions then hide its issue.
fn sink_second_load(module: &mut Module, for_loop: &ForLoop, cx: &mut Context) {
    let ops = module[for_loop.body].ops();
    let dots = ops.iter().copied().filter(|&op| matches!(module[op].kind, OpKind::Dot { .. })).collect_vec();
    let loads = ops.iter().copied().filter(|&op| matches!(module[op].kind, OpKind::Load { .. })).collect_vec();
    let Some(&dot) = dots.first() else { return };
    let mut decision = Decision::new(DecisionId::SinkLoad, for_loop.op);
    let rules = cx.options.rules;
    decision.check(
        Criterion::VersionReorders,
        Rules::of(rules).reorders_loops,
        format!("the rules are {rules}'s; Triton does this up to 3.6"),
    );
    decision.check(
        Criterion::PlainGemm,
        (dots.len(), loads.len()) == (1, 2),
        format!("dots in the loop: {}, global loads: {}; it takes 1 and 2", dots.len(), loads.len()),
    );
    let tile = match (module.ty(module[dot].lhs()).shape(), module.ty(module[dot].rhs()).shape()) {
        (&[m, k], &[_, n]) => [m, n, k],
        _ => [1; 3],
    };
    decision.check(
        Criterion::LargeTile,
        tile.iter().zip(LARGE_TILE).all(|(&size, least)| size >= least),
        format!("the tile is {}; it takes {} or more", tile.iter().join("×"), LARGE_TILE.iter().join("×")),
    );
    if let [_, load] = loads[..] {
        let passed = ops.get(module.position(load) + 1..=module.position(dot)).unwrap_or_default();
        let can_move = !passed.is_empty() && passed.iter().all(|&op| can_pass(module, load, op));
        decision.check(
            Criterion::CanMove,
            can_move,
            "the second load stands before the dot, and is first needed after it",
        );
        if decision.all_held() {
            module.move_op(load, Place::Before(dot));
            return cx.decide(decision.applied("the second global load moves down to the dot"));
        }
    }
    cx.decide(decision.declined("the loop keeps its order"));
}

/// Whether a load can move down past `op`.
fn can_pass(module: &Module, load: OpId, op: OpId) -> bool {
    let is_fence = module.effects(op).writes_global || Activity::of(module, op) == Activity::Synchronise;
    !is_fence && !module.inputs(op).contains(&module[load].result())
}
