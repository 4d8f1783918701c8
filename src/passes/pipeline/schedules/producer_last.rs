//! NVIDIA's schedule: a trip runs its oldest iteration first, so a buffer is read before the next copy refills it.

use super::{Body, Handover, Slot, Stages, Timetable};
use crate::ir::{Module, OpKind};

pub fn timetable(module: &Module, body: &Body, stages: &Stages) -> Timetable {
    let cluster = |age: usize| 2 * age + 1;
    let mut table = Timetable::new(stages.last);
    for &(op, stage) in &stages.by_op {
        // A conditional epilogue goes after the copies, which then overlap with it.
        let is_epilogue = module[op].kind == OpKind::If && body.users(op).is_empty();
        table.place(op, Slot::new(stage, cluster(if is_epilogue { stages.last + 1 } else { stages.last - stage })));
    }
    table.complete(module, body, cluster(0));
    table
}

pub fn handover(load: Slot, read: Slot) -> Handover {
    Handover { store: load, wait: read }
}
