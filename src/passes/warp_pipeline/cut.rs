//! `tritonamdgpu-warp-pipeline`: cuts code at the markers, and makes each piece a region.
//!
//! Only the end of a stage is marked, so whatever stands before a `with` block belongs to its stage too.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{EMPTY, PIPELINED, SCHEDULING_WALL, ops_of_stage, stands_between_stages, top_level_blocks};
use crate::analysis::clusters::{Activity, MARKER, PRIORITY, STAGE, describe, stage_priority};
use crate::ir::{Attr, Module, OpId, OpKind, Place, Result, Type, Value};
use crate::passes::rules::GluonRules;
use crate::passes::{Context, Criterion, Decision, DecisionId};
use crate::text::counted;

/// Triton's label for the ops after a loop's last marker.
const UNMARKED_LABEL: &str = "last_cluster";
const HIGHEST_PRIORITY: i64 = 3;

/// The ops of one stage, and the marker that ends it.
struct Piece {
    ops: Vec<OpId>,
    marker: Option<OpId>,
}

pub fn cut(module: &mut Module, cx: &mut Context) -> Result<()> {
    let mut has_pipeline = false;
    for for_loop in module.for_loops() {
        if module[for_loop.body].ops().iter().any(|&op| is_marker(module, op)) {
            cx.decide(cut_loop(module, for_loop.op)?);
            has_pipeline = true;
        }
    }
    for block in top_level_blocks(module) {
        let ops = module[block].ops().to_vec();
        if GluonRules::of(cx.options.rules).has_flat_pipelines && ops.iter().any(|&op| is_marker(module, op)) {
            cx.decide(cut_flat(module, &ops)?);
            has_pipeline = true;
        }
    }
    if !has_pipeline {
        let mut decision = Decision::new(DecisionId::Stages, None);
        decision.check(
            Criterion::HasStages,
            false,
            "a `warp_pipeline_stage` stands directly in a `for` loop or in the kernel",
        );
        cx.decide(decision.declined("no stages"));
    }
    Ok(())
}

fn is_marker(module: &Module, op: OpId) -> bool {
    module[op].attrs.str(MARKER).is_some()
}

fn cut_loop(module: &mut Module, for_loop: OpId) -> Result<Decision> {
    sink_scalars(module, for_loop);
    let pieces = divide(module, ops_of_stage(module, for_loop))?;
    if pieces.len() < 2 {
        return Err(module.error(for_loop, "warp_pipeline_stage borders did not produce at least two stages"));
    }
    module[for_loop].attrs.set(PIPELINED, Attr::Unit);
    let mut decision = Decision::new(DecisionId::Stages, for_loop);
    let summary = counted(pieces.len(), "stage");
    for piece in pieces {
        decision.note(describe_piece(module, &piece));
        make_region(module, piece);
    }
    Ok(decision.applied(summary))
}

/// A flat pipeline ends at the block's last marker, and its first stage reaches back to a loop, a wait or a barrier.
fn cut_flat(module: &mut Module, ops: &[OpId]) -> Result<Decision> {
    let markers = ops.iter().positions(|&op| is_marker(module, op)).collect_vec();
    let [first, .., last] = markers[..] else {
        let message = "warp_pipeline_stage requires at least two borders to form a flat pipeline";
        return Err(module.error(ops[markers[0]], message));
    };
    let outside = ops[..first].iter().rposition(|&op| {
        module[op].kind.is_loop() || module[op].kind == OpKind::CondBarrier || stands_between_stages(module, op)
    });
    let pieces = divide(module, &ops[outside.map_or(0, |position| position + 1)..=last])?;
    let mut decision = Decision::new(DecisionId::Stages, None);
    let summary = format!("{} with no loop", counted(pieces.len(), "stage"));
    for piece in pieces {
        decision.note(describe_piece(module, &piece));
        let region = make_region(module, piece);
        decision.subject.get_or_insert(region);
    }
    Ok(decision.applied(summary))
}

/// Unrolling computes the loop's counter just before a wait. Such scalars move below the wait, into the next stage.
fn sink_scalars(module: &mut Module, for_loop: OpId) {
    let body = ops_of_stage(module, for_loop).to_vec();
    let mut scalars: Vec<OpId> = Vec::new();
    for run in body
        .chunk_by(|&one, &next| stands_between_stages(module, one) && stands_between_stages(module, next))
        .collect_vec()
    {
        if is_pure_scalar(module, run[0]) {
            scalars.push(run[0]);
            continue;
        }
        let mut operands = run.iter().flat_map(|&op| &module[op].operands);
        let needs_one = operands.any(|&value| module.defining_op(value).is_some_and(|op| scalars.contains(&op)));
        if stands_between_stages(module, run[0]) && !needs_one {
            for &scalar in scalars.iter().rev() {
                module.move_op(scalar, Place::After(run[run.len() - 1]));
            }
        }
        scalars.clear();
    }
}

fn is_pure_scalar(module: &Module, op: OpId) -> bool {
    let mut values = module[op].operands.iter().chain(&module[op].results);
    module.effects(op).is_pure() && values.all(|&value| matches!(module.ty(value), Type::Scalar(_)))
}

fn divide(module: &Module, ops: &[OpId]) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    let mut gathered = Vec::new();
    for &op in ops {
        if is_marker(module, op) {
            if module[op].attrs.int(PRIORITY).is_some_and(|priority| priority > HIGHEST_PRIORITY) {
                return Err(module.error(op, format!("a stage's priority must be 0 to {HIGHEST_PRIORITY}")));
            }
            pieces.push(Piece { ops: std::mem::take(&mut gathered), marker: Some(op) });
        } else if module[op].kind.is_loop() {
            let message = "loop op cannot appear inside a warp_pipeline_stage region: \
                           put the stages in the loop's body, or all of the others on one side of it";
            return Err(module.error(op, message));
        } else if !stands_between_stages(module, op) {
            gathered.push(op);
        } else if let Some(&before) = gathered.last() {
            let message = format!(
                "barrier or wait op cannot appear inside a warp_pipeline_stage region: \
                 no stage ends between {} and this op",
                describe(module, before)
            );
            return Err(module.error(op, message));
        }
    }
    if !gathered.is_empty() {
        pieces.push(Piece { ops: gathered, marker: None });
    }
    Ok(pieces)
}

fn label_of<'m>(module: &'m Module, piece: &Piece) -> &'m str {
    piece.marker.and_then(|marker| module[marker].attrs.str(MARKER)).unwrap_or(UNMARKED_LABEL)
}

fn describe_piece(module: &Module, piece: &Piece) -> String {
    let mut text = format!("`{}`", label_of(module, piece));
    match piece.marker.map(|marker| stage_priority(module, marker)) {
        Some(Some(priority)) => text += &format!(", priority {priority}"),
        Some(None) => {}
        None => text += ", made of what follows the last `with` block, and costing a barrier like any stage",
    }
    let work = piece.ops.iter().filter(|&&op| Activity::of(module, op).is_work());
    let members = work.map(|&op| describe(module, op)).join(", ");
    if members.is_empty() {
        return format!("{text}: {}, with no dot or access", counted(piece.ops.len(), "op"));
    }
    format!("{text}: {members}")
}

/// The region yields each value that is used outside it, in the order of their definitions. Triton takes a use in an
/// `scf.if` of the stage for one outside, so such a value is yielded too, to nobody.
fn make_region(module: &mut Module, mut piece: Piece) -> OpId {
    if let (Some(marker), true) = (piece.marker, piece.ops.is_empty()) {
        let filler = module.before(marker).effect(SCHEDULING_WALL, &[]);
        module[filler].attrs.set(EMPTY, Attr::Unit);
        piece.ops.push(filler);
    }
    let mut members: FxHashSet<OpId> = piece.ops.iter().copied().collect();
    let uses = module.uses();
    let mut yielded: Vec<Value> = piece.ops.iter().flat_map(|&op| module[op].results.clone()).collect();
    yielded.retain(|&value| uses[value].iter().any(|usage| !members.contains(&usage.op)));
    members.extend(piece.ops.iter().flat_map(|&op| module.walk_inside(op)));

    let types = yielded.iter().map(|&value| module.ty(value).clone()).collect();
    let origin = piece.marker.unwrap_or(piece.ops[0]);
    let (region, block) = module.builder(Place::Before(piece.ops[0]), origin).execute_region(types);
    for (&value, result) in yielded.iter().zip(module[region].results.clone()) {
        for usage in uses[value].iter().filter(|usage| !members.contains(&usage.op)) {
            module[usage.op].operands[usage.operand] = result;
        }
        if let Some(name) = module.value_name(value).map(str::to_owned) {
            module.set_name(result, &name);
        }
    }
    let mut builder = module.builder(Place::End(block), origin);
    for &op in &piece.ops {
        builder.append(op);
    }
    builder.effect(OpKind::Yield, &yielded);

    let label = Attr::string(label_of(module, &piece));
    module[region].attrs.set(STAGE, label);
    if let Some(marker) = piece.marker {
        if let Some(priority) = stage_priority(module, marker) {
            module[region].attrs.set(PRIORITY, Attr::i32(priority as i64));
        }
        module.erase(marker);
    }
    region
}
