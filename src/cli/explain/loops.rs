//! The list of a kernel's loops with dots.

use std::fmt::{self, Display};

use serde::Serialize;

use super::passes::OpLocation;
use crate::evaluate::{Build, loops};
use crate::passes::Decision;

#[derive(Serialize)]
pub struct Loop {
    number: usize,
    #[serde(flatten)]
    place: OpLocation,
    /// Of its first instruction, where only machine code is known.
    address: Option<u64>,
    dots: Option<usize>,
    flop_per_iteration: u64,
    share_of_matrix_work: Option<f64>,
    /// What the pingpong pass decided for it.
    pingpong: Option<String>,
    /// The schedule that it got.
    schedule_id: Option<String>,
    /// Whether the figures of the machine code are about this loop.
    timed: bool,
}

pub fn list(build: &Build) -> Vec<Loop> {
    let workload = &build.workload;
    let Some(source) = &workload.source else {
        return list_in_machine_code(build);
    };
    let mut list = Vec::new();
    for listed in &workload.loops.all {
        let decision = build.trace().ok().and_then(|trace| workload.loops.schedule(Some(listed), trace));
        list.push(Loop {
            number: listed.number,
            place: OpLocation::of(source, Some(listed.op)),
            address: None,
            dots: Some(listed.dots.len()),
            flop_per_iteration: listed.flop_per_iteration,
            share_of_matrix_work: Some((listed.share * 1e3).round() / 1e3),
            pingpong: decision.map(|decision| decision.summary.clone()),
            schedule_id: decision.and_then(Decision::applied_schedule).map(|schedule| schedule.to_string()),
            timed: workload.loops.chosen().is_some_and(|chosen| chosen.number == listed.number),
        });
    }
    list
}

fn list_in_machine_code(build: &Build) -> Vec<Loop> {
    let Ok(code) = build.code() else {
        return Vec::new();
    };
    let mut list = Vec::new();
    for found in loops::matrix_loops(code) {
        list.push(Loop {
            number: list.len() + 1,
            place: OpLocation::default(),
            address: Some(code.artifact.object.instructions[found.cycle.header].address),
            dots: None,
            flop_per_iteration: found.flop_per_trip,
            share_of_matrix_work: None,
            pingpong: None,
            schedule_id: None,
            timed: build.timed_loop().is_ok_and(|timed| timed.cycle.header == found.cycle.header),
        });
    }
    list
}

impl Display for Loop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "loop {}: {:.1} MFLOP per iteration", self.number, self.flop_per_iteration as f64 / 1e6)?;
        if let Some(share) = self.share_of_matrix_work {
            write!(f, ", {:.0}% of the matrix work", 100.0 * share)?;
        }
        if let Some(pingpong) = &self.pingpong {
            write!(f, ", {pingpong}")?;
        }
        if self.timed {
            f.write_str(", timed below")?;
        }
        match self.address {
            Some(address) => write!(f, "  [at {address:#x}]"),
            None => write!(f, "{}", self.place),
        }
    }
}
