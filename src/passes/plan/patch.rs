//! The changes of a mend that are no matter of a loop's order: those outside the loops' bodies, and separate scratch.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Member, Misfit, Name, SyncOp, body, offset, plannable_loops, scratch};
use crate::analysis::clusters::MARKER;
use crate::ir::{Module, OpId, OpKind};

/// Its names are among all the ops of the kernel, before any loop is put in order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Patch {
    /// Adds a sync op.
    Add { op: Member, before: Name },
    /// Gives a bare barrier a fence.
    Fence { at: Name },
    /// Sets how many groups of copies a wait leaves in flight.
    Await { at: Name, groups: usize },
    /// Gives each warp group its own LDS for the tensor that an op passes through it.
    OwnScratch { at: Name },
}

/// The patches that lead from `input` to `scheduled`.
pub fn read(input: &Module, scheduled: &Module) -> Vec<Patch> {
    let loops = plannable_loops(input);
    let mut added = Vec::new();
    let mut fenced = Vec::new();
    let mut recounted = Vec::new();
    for op in scheduled.walk() {
        let Some(sync) = SyncOp::from_op(scheduled, op) else {
            continue;
        };
        if scheduled.parent(op).is_some_and(|parent| loops.contains(&parent)) || scheduled[op].attrs.has(MARKER) {
            continue;
        }
        if input.is_live(op) {
            match sync {
                _ if input[op].kind == scheduled[op].kind => {}
                SyncOp::FENCED_BARRIER => fenced.push(op),
                SyncOp::AwaitCopies(groups) => recounted.push((op, groups)),
                _ => {}
            }
        } else if !loops.iter().any(|&loop_op| offset::opening_barrier(scheduled, loop_op) == Some(op)) {
            let later = &scheduled[scheduled.block_of(op)].ops()[scheduled.position(op)..];
            let next = later.iter().find(|&&next| input.is_live(next)).expect("a block keeps its terminator");
            added.push((sync, *next));
        }
    }
    let stores = scheduled.walk().into_iter().filter(|&op| scheduled[op].kind == OpKind::LocalStore);
    let mut separated: Vec<OpId> = stores.filter_map(|store| scheduled[store].origin).collect();
    separated.retain(|&op| {
        input.is_live(op)
            && matches!(input[op].kind, OpKind::ConvertLayout | OpKind::LocalAlloc)
            && !scheduled.is_live(op)
    });
    if added.is_empty() && fenced.is_empty() && recounted.is_empty() && separated.is_empty() {
        return Vec::new();
    }

    let names = kernel_names(input);
    let mut patches = Vec::new();
    for (sync, next) in added {
        patches.push(Patch::Add { op: Member::Sync(sync), before: names[&next].clone() });
    }
    for op in fenced {
        patches.push(Patch::Fence { at: names[&op].clone() });
    }
    for (op, groups) in recounted {
        patches.push(Patch::Await { at: names[&op].clone(), groups });
    }
    for op in separated {
        patches.push(Patch::OwnScratch { at: names[&op].clone() });
    }
    patches
}

/// The input with the patches made.
pub fn apply_patches(input: &Module, patches: &[Patch]) -> Result<Module, Misfit> {
    let mut module = input.clone();
    if patches.is_empty() {
        return Ok(module);
    }
    let names = kernel_names(input);
    for patch in patches {
        let (Patch::Add { before: name, .. }
        | Patch::Fence { at: name }
        | Patch::Await { at: name, .. }
        | Patch::OwnScratch { at: name }) = patch;
        let Some((&op, _)) = names.iter().find(|&(&op, present)| present == name && module.is_live(op)) else {
            return Err(Misfit::Missing { name: name.clone().into(), present: Vec::new() });
        };
        // In the body of such a loop, the loop's own plan says where the sync ops stand.
        let takes_additions = module.parent(op).is_some_and(|parent| !plannable_loops(input).contains(&parent));
        match patch {
            Patch::Add { op: Member::Sync(sync), .. } if takes_additions => {
                sync.build(&mut module.before(op));
            }
            Patch::Add { op, .. } => return Err(Misfit::Other(format!("`{op}` cannot be added before `{name}`"))),
            Patch::Fence { .. } if matches!(module[op].kind, OpKind::SBarrier | OpKind::Barrier { .. }) => {
                module[op].kind = SyncOp::FENCED_BARRIER.kind();
            }
            Patch::Fence { .. } => return Err(Misfit::Other(format!("`{name}` is no barrier"))),
            Patch::Await { groups, .. } if matches!(SyncOp::from_op(&module, op), Some(SyncOp::AwaitCopies(_))) => {
                module[op].kind = SyncOp::AwaitCopies(*groups).kind();
            }
            Patch::Await { .. } => return Err(Misfit::Other(format!("`{name}` is no wait that goes by a count"))),
            Patch::OwnScratch { .. } => {
                if !scratch::can_separate(&module, op) || scratch::separate(&mut module, op).is_none() {
                    return Err(Misfit::Other(format!("the warp groups cannot have their own LDS for `{name}`")));
                }
            }
        }
    }
    Ok(module)
}

fn kernel_names(input: &Module) -> FxHashMap<OpId, Name> {
    body::names(input, &input.walk(), &[])
}
