//! Edits to a loop of Gluon's stages. Each is one that the author can make in the Python, and is worded as that.
//!
//! Triton makes the barriers from the stages. So adding a barrier ends a stage, and removing one merges two.

use itertools::Itertools;

use super::{Edit, Refusal, cluster_at, in_body, movement};
use crate::analysis::clusters::{
    Activity, Boundary, LoopClusters, MARKER, OpName, PRIORITY, describe, source_place, stage_end, stage_name,
    stage_of, stage_priority,
};
use crate::ir::{Attr, Module, OpId, OpKind, Place};
use crate::passes::plan::{HIGHEST_PRIORITY, LARGEST_COUNT};
use crate::passes::warp_pipeline::{Neighbour, StageChange, marker};

const SPLIT_LABEL_ENDING: &str = "_start";

/// Changes `module`, which has the stages as markers, and says how. `found` are the loop's clusters in `shown`.
pub fn change(module: &mut Module, shown: &Module, found: &LoopClusters, edit: Edit) -> Result<String, Refusal> {
    let markers = stage_ends(module, found.op);
    let marker_of = |cluster: usize| {
        let end = stage_end(shown, cluster_at(found, cluster)?.ops[0]);
        let index = stage_ends(shown, found.op).into_iter().position(|other| Some(other) == end);
        index.map(|index| markers[index]).ok_or(Refusal::from("that cluster is no stage"))
    };
    match edit {
        Edit::Move { op, cluster } => {
            let is_up = Some(cluster) < found.cluster_of(in_body(found, op)?);
            cluster_at(found, cluster)?;
            move_statement(module, authors(module, shown, op)?, is_up)
        }
        // A wait between two stages is drawn with the one before it, so it can stand in the first cluster.
        Edit::Ahead { op, wanted } if matches!(shown[op].kind, OpKind::AsyncWait { .. }) => {
            move_statement(module, authors(module, shown, op)?, wanted)
        }
        Edit::Ahead { wanted, .. } => Err(format!("this is the {} stage", if wanted { "first" } else { "last" })),
        Edit::Spread(_) => Err("Triton takes no scheduling hints within stages".into()),
        Edit::Layout { .. } | Edit::Buffers { .. } => Err("a Gluon kernel's source sets up its buffers".into()),
        Edit::Shift { op, up } => {
            let op = authors(module, shown, in_body(found, op)?)?;
            let stage = stage_end(module, op);
            movement::shift(module, found.op, op, up)?;
            if stage_end(module, op) != stage {
                return Err(format!(
                    "{} is at the edge of its stage, so move it to the next one",
                    describe(module, op)
                ));
            }
            Ok(format!("move {} {} in its stage", phrase(module, op), if up { "up" } else { "down" }))
        }
        Edit::Pending { wait, groups } => {
            if groups > LARGEST_COUNT {
                return Err(format!("a wait can leave at most {LARGEST_COUNT} groups in flight"));
            }
            let wait = authors(module, shown, in_body(found, wait)?)?;
            make(module, StageChange::DeepenWait { wait, pending: groups }).ok_or("that wait cannot be changed".into())
        }
        Edit::Priority { cluster, priority } => {
            if priority > HIGHEST_PRIORITY {
                return Err(format!("priorities go from 0 to {HIGHEST_PRIORITY}"));
            }
            let own = marker_of(cluster)?;
            module[own].attrs.set(PRIORITY, Attr::i32(priority as i64));
            Ok(format!("give {} `priority={priority}`", phrase(module, own)))
        }
        Edit::AddBarrier { after, .. } => {
            let after = authors(module, shown, in_body(found, after)?)?;
            let own = stage_end(module, after).ok_or("that op is in no stage")?;
            let label = format!("{}{SPLIT_LABEL_ENDING}", stage_of(module, own).unwrap_or_default());
            let (stage, place) = (phrase(module, own), phrase(module, after));
            let note = format!("split {stage} after {place}, and call the first part `{label}`");
            marker(module, Place::After(after), &label, stage_priority(module, own));
            Ok(note)
        }
        Edit::Remove(op) => {
            let cluster = found.cluster_of(in_body(found, op)?).expect("it is in the body");
            let is_own = module.is_live(op) && module[op].kind == shown[op].kind;
            if is_own && matches!(module[op].kind, OpKind::AsyncWait { .. } | OpKind::Barrier { .. }) {
                let note = format!("remove {}", phrase(module, op));
                module.erase(op);
                return Ok(note);
            }
            if !matches!(found.clusters[cluster].end, Boundary::Barrier { op: end, .. } if end == op) {
                return Err("among stages, only a wait or a barrier can be removed".into());
            }
            let own = marker_of(cluster)?;
            let next = markers.iter().skip_while(|&&other| other != own).nth(1).ok_or("no stage follows this one")?;
            let note = format!("merge {} into {}", phrase(module, own), phrase(module, *next));
            module.erase(own);
            Ok(note)
        }
        Edit::Slices { .. } | Edit::SliceMath(_) => {
            Err("in Gluon the source cuts a dot, with `.slice` on its buffers".into())
        }
        Edit::Fence { .. } => Err("Triton decides which barriers between stages are fenced".into()),
        Edit::Offset(_) => Err("Triton always offsets the warp groups of a loop with stages".into()),
    }
}

fn stage_ends(module: &Module, loop_op: OpId) -> Vec<OpId> {
    module.walk_inside(loop_op).into_iter().filter(|&op| stage_end(module, op) == Some(op)).collect_vec()
}

/// The op itself, unless converting the stages made it.
fn authors(module: &Module, shown: &Module, op: OpId) -> Result<OpId, Refusal> {
    if !module.is_live(op) || module[op].kind != shown[op].kind || Activity::of(shown, op) == Activity::Hint {
        return Err(format!("Triton makes {} from the stages, so the source cannot place it", describe(shown, op)));
    }
    Ok(op)
}

fn move_statement(module: &mut Module, op: OpId, is_up: bool) -> Result<String, Refusal> {
    let what = describe(module, op);
    if matches!(module[op].kind, OpKind::AsyncWait { .. }) {
        if !is_up {
            return Err("a wait can only move up, since the next stage may need what it waits for".into());
        }
        let refusal = "the wait cannot move up: that boundary has one, or the stage between commits what it waits for";
        return make(module, StageChange::RaiseWait(op)).ok_or(refusal.into());
    }
    let to = if is_up { Neighbour::Previous } else { Neighbour::Next };
    make(module, StageChange::MoveStatement { op, to, with_rest: false }).ok_or(format!(
        "the statement of {what} cannot leave its stage that way: another one must stay on that side of it"
    ))
}

fn make(module: &mut Module, change: StageChange) -> Option<String> {
    let note = change.describe(module);
    change.apply(module)?;
    Some(note)
}

fn phrase(module: &Module, op: OpId) -> String {
    if module[op].attrs.has(MARKER) {
        return format!("stage `{}`", stage_name(module, op).unwrap_or_default());
    }
    match source_place(module, op) {
        Some(place) => format!("{} ({place})", OpName::of(module, op).phrase),
        None => describe(module, op),
    }
}
