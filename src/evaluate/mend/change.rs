//! The changes that a mend can make to a schedule, and which of them a race suggests.

use super::Race;
use crate::analysis::clusters::{Activity, Boundary, Cluster, describe, of_loop, offset_of, place};
use crate::evaluate::loops::loop_around;
use crate::ir::{Fenced, MemoryOrder, Module, OpId, OpKind};
use crate::passes::Pass;
use crate::passes::plan::{SyncOp, offset, scratch};
use crate::text::counted;

/// Its ops are those of the unmended schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Makes each warp finish its LDS accesses before it arrives at this barrier.
    Fence(OpId),
    /// The same by a fence before the barrier. The barrier stays bare, so the pass that inserts barriers does not count
    /// on it, and leaves none out that the warp groups need to stay in step.
    FenceBefore(OpId),
    /// Waits until at most `pending` groups of copies are in flight. Beside another wait, it makes that one deeper.
    Wait {
        before: OpId,
        pending: usize,
    },
    Barrier {
        before: OpId,
        fenced: Fenced,
    },
    /// Gives each warp group its own bytes for the tensor that this op passes through LDS.
    OwnScratch(OpId),
    /// Lets the warp groups of this loop run together.
    NoOffset(OpId),
}

/// The changes that might order the two accesses of a race, in a schedule that has been through `done`.
pub fn suggestions(schedule: &Module, race: &Race, done: Pass) -> Vec<Change> {
    let (Some(first), Some(second)) = (race.first, race.second) else {
        return Vec::new();
    };
    if race.finding.is_global_race {
        return vec![Change::Barrier { before: second, fenced: Fenced::All }];
    }
    let mut changes = Vec::new();
    if Activity::of(schedule, first) == Activity::Copy {
        // Only a wait completes a copy. The more it leaves in flight, the less it costs.
        let commits = schedule.walk().into_iter().filter(|&op| schedule[op].kind == OpKind::AsyncCommit).count();
        for pending in (0..=commits).rev() {
            changes.extend(race.crossed.map(|before| Change::Wait { before, pending }));
        }
        for pending in (0..=commits).rev() {
            changes.push(Change::Wait { before: second, pending });
        }
    } else if let Some(barrier) = race.crossed {
        if is_bare_barrier(schedule, barrier) {
            changes.push(Change::Fence(barrier));
        }
        changes.push(Change::FenceBefore(barrier));
    }
    changes.push(Change::Barrier { before: second, fenced: Fenced::Local });
    if let Some(&next) = schedule[schedule.block_of(first)].ops().get(schedule.position(first) + 1) {
        changes.push(Change::Barrier { before: next, fenced: Fenced::Local });
    }
    for op in [first, second] {
        let is_offset = loop_around(schedule, op).is_some_and(|the_loop| offset_of(schedule, the_loop).is_some());
        if is_offset && done < Pass::AllocateLds && scratch::can_separate(schedule, op) {
            changes.push(Change::OwnScratch(op));
        }
    }
    changes
}

fn is_bare_barrier(module: &Module, op: OpId) -> bool {
    matches!(module[op].kind, OpKind::SBarrier | OpKind::Barrier { fenced: Fenced::None })
}

impl Change {
    /// Cheaper kinds come first.
    pub fn cost(&self) -> u8 {
        match self {
            Change::Fence(_) | Change::FenceBefore(_) => 0,
            Change::Wait { .. } => 1,
            Change::Barrier { .. } => 2,
            Change::OwnScratch(_) => 3,
            Change::NoOffset(_) => 4,
        }
    }

    /// Returns the op that shows the change; `None` if an earlier change has removed its place.
    pub fn apply(&self, module: &mut Module) -> Option<OpId> {
        let (Change::Fence(anchor)
        | Change::FenceBefore(anchor)
        | Change::Wait { before: anchor, .. }
        | Change::Barrier { before: anchor, .. }
        | Change::OwnScratch(anchor)
        | Change::NoOffset(anchor)) = *self;
        if !module.is_live(anchor) {
            return None;
        }
        match *self {
            Change::Fence(barrier) => {
                module[barrier].kind = SyncOp::FENCED_BARRIER.kind();
                Some(barrier)
            }
            Change::FenceBefore(barrier) => {
                let fence = SyncOp::Fence { order: MemoryOrder::Release, lds_only: false };
                Some(fence.build(&mut module.before(barrier)))
            }
            Change::Wait { before, pending } => {
                // A wait gets a barrier after it unless a fenced one follows. One more would shift the warp groups.
                if is_bare_barrier(module, before) {
                    module[before].kind = SyncOp::FENCED_BARRIER.kind();
                }
                Some(SyncOp::AwaitCopies(pending).build(&mut module.before(before)))
            }
            Change::Barrier { before, fenced } => Some(SyncOp::Barrier(fenced).build(&mut module.before(before))),
            Change::OwnScratch(op) => scratch::separate(module, op),
            Change::NoOffset(the_loop) => {
                offset::remove(module, the_loop);
                Some(the_loop)
            }
        }
    }

    pub fn describe(&self, schedule: &Module) -> String {
        let named = |op| name(schedule, op);
        match *self {
            Change::Fence(barrier) | Change::FenceBefore(barrier) => format!("fence {}", named(barrier)),
            Change::Wait { before, pending } => {
                format!("before {}, wait for all but {} of copies", named(before), counted(pending, "group"))
            }
            Change::Barrier { before, .. } => format!("add a barrier before {}", named(before)),
            Change::OwnScratch(op) => format!("give each warp group its own LDS for {}", named(op)),
            Change::NoOffset(the_loop) => format!("run the warp groups of {} together", named(the_loop)),
        }
    }
}

/// A schedule's barriers all have the line of their loop, so they go by the clusters that they end.
fn name(schedule: &Module, op: OpId) -> String {
    let clusters = schedule.parent(op).and_then(|parent| of_loop(schedule, parent));
    let ends_with_it = |cluster: &Cluster| matches!(cluster.end, Boundary::Barrier { op: end, .. } if end == op);
    let what = match clusters.and_then(|found| found.clusters.into_iter().find(ends_with_it)) {
        Some(cluster) => format!("the barrier after {}", cluster.name()),
        None => return describe(schedule, op),
    };
    match place(schedule, op) {
        Some(place) => format!("{what} ({place})"),
        None => what,
    }
}
