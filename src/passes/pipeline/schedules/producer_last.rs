//! NVIDIA's schedule: a trip runs its oldest iteration first, so a buffer is read before the next copy refills it.

use super::{Body, Handover, Slot, Stages, Timetable};
use crate::ir::{Module, OpKind};

pub fn timetable(module: &Module, body: &Body, stages: &Stages) -> Timetable {
    let mut table = Timetable::new(stages.last);
    for (&op, &stage) in &stages.by_op {
        // A conditional epilogue goes after the copies, which then overlap with it.
        let is_epilogue = module[op].kind == OpKind::If && body.users(op).is_empty();
        let turn = if is_epilogue { stages.last + 1 } else { stages.last - stage };
        table.place(op, Slot::new(stage, cluster(turn)));
    }
    table.complete(module, body, cluster(0));
    table
}

/// Schedules use the odd clusters.
fn cluster(turn: usize) -> usize {
    2 * turn + 1
}

pub fn handover(load: Slot, read: Slot) -> Handover {
    Handover { store: load, wait: read }
}
