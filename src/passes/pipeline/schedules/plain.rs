//! AMD's usual schedule: loads and compute keep their program order, and tiles enter LDS at the end of the trip.

use super::{Body, Handover, Slot, Stages, Timetable};
use crate::ir::Module;
use crate::passes::{Options, Pingpong};

const MAIN: usize = 3;

pub fn timetable(module: &Module, body: &Body, stages: &Stages) -> Timetable {
    let mut table = Timetable::new(stages.last);
    for (&op, &stage) in &stages.by_op {
        table.place(op, Slot::new(stage, MAIN));
    }
    table.complete(module, body, MAIN);
    table
}

pub fn handover(load: Slot, read: Slot, table: &Timetable, options: &Options) -> Handover {
    let end = table.last_cluster() + 1;
    // Under the async pingpong schedule one warp group runs ahead, so a copy must land a trip before it is read.
    let waits_early = table.last_stage == 2 && options.pingpong != Pingpong::Off;
    Handover {
        store: Slot::new(load.stage, end),
        wait: if waits_early { Slot::new(read.stage - 1, end + 1) } else { Slot::new(read.stage, 0) },
    }
}
