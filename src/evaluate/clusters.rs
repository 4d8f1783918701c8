//! Recovers a loop's clusters from its machine code, for a kernel that comes without IR.
//!
//! A barrier ends a cluster, and so does a change of priority. The few instructions that stand between two such marks,
//! say a wait between `s_setprio 0` and `s_barrier`, are no cluster: they join the work before them.

use itertools::Itertools;

use super::timeline::Timeline;
use crate::codegen::object::{CodeObject, Instruction, Loop};
use crate::text::counted;

/// Fewer vector instructions than this only compute addresses.
const VECTOR_WORK: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct Cluster {
    /// In the order in which a warp meets them.
    pub instructions: Vec<usize>,
    /// Its warp's priority when its work starts. `None` if the loop sets none.
    pub priority: Option<u8>,
    pub ends_at_barrier: bool,
    pub counts: Counts,
}

/// How many instructions of each kind.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Counts {
    pub matrix: usize,
    pub lds_reads: usize,
    pub lds_writes: usize,
    pub global: usize,
    /// The loads that go straight to LDS.
    pub copies: usize,
    pub vector: usize,
}

impl Counts {
    fn add(&mut self, instruction: &Instruction) {
        let name = instruction.mnemonic();
        match (instruction.uses_lds(), instruction.is_vector_memory()) {
            _ if instruction.is_matrix() => self.matrix += 1,
            (true, true) => self.copies += 1,
            (false, true) => self.global += 1,
            (true, false) if name.starts_with("ds_read") || name.starts_with("ds_load") => self.lds_reads += 1,
            (true, false) => self.lds_writes += 1,
            (false, false) => self.vector += usize::from(name.starts_with("v_") || name.starts_with("ds_")),
        }
    }

    fn memory(&self) -> usize {
        self.lds_reads + self.lds_writes + self.global + self.copies
    }

    fn is_work(&self) -> bool {
        self.matrix > 0 || self.memory() > 0 || self.vector >= VECTOR_WORK
    }

    /// Such as "32 matrix, 8 LDS reads".
    pub fn summary(&self) -> String {
        let parts = [
            (self.matrix, format!("{} matrix", self.matrix)),
            (self.lds_reads, counted(self.lds_reads, "LDS read")),
            (self.lds_writes, counted(self.lds_writes, "LDS write")),
            (self.global, format!("{} global", self.global)),
            (self.copies, format!("{} to LDS", self.copies)),
            (self.vector, format!("{} vector", self.vector)),
        ];
        parts.into_iter().filter(|&(count, _)| count > 0).map(|(_, words)| words).join(", ")
    }
}

impl Cluster {
    /// `dot`, `mem`, `mixed` for both, or `alu` for neither.
    pub fn kind(&self) -> &'static str {
        match (self.counts.matrix > 0, self.counts.memory() > 0) {
            (true, true) => "mixed",
            (true, false) => "dot",
            (false, true) => "mem",
            (false, false) => "alu",
        }
    }
}

/// Every instruction of the loop is in just one of them.
pub fn recover(object: &CodeObject, the_loop: &Loop) -> Vec<Cluster> {
    let order = object.flow_order();
    let body = the_loop.body.iter().copied().sorted_by_key(|&index| order[index]).collect_vec();
    // A trip starts with the priority that the one before it left.
    let mut priority = body.iter().rev().find_map(|&index| object.instructions[index].priority());
    let is_mark = |&index: &usize| {
        let instruction = &object.instructions[index];
        instruction.is_barrier() || instruction.priority().is_some()
    };
    let mut clusters = vec![Cluster::default()];
    for piece in body.split_inclusive(is_mark) {
        let instructions = || piece.iter().map(|&index| &object.instructions[index]);
        let mut counts = Counts::default();
        instructions().for_each(|instruction| counts.add(instruction));
        if counts.is_work() && clusters.last().is_some_and(|last| last.counts.is_work()) {
            clusters.push(Cluster::default());
        }
        let Some(cluster) = clusters.last_mut() else { continue };
        if counts.is_work() {
            cluster.priority = priority;
            cluster.ends_at_barrier = false;
        }
        cluster.instructions.extend(piece);
        for instruction in instructions() {
            cluster.counts.add(instruction);
            cluster.ends_at_barrier |= instruction.is_barrier();
            priority = instruction.priority().or(priority);
        }
    }
    // A barrier before the first work of a trip ends the last cluster of the trip before.
    let mut before_work = body.iter().map(|&index| &object.instructions[index]).take_while(|instruction| {
        !instruction.is_matrix() && !instruction.uses_lds() && !instruction.is_vector_memory()
    });
    if before_work.any(Instruction::is_barrier)
        && let Some(last) = clusters.last_mut()
    {
        last.ends_at_barrier = true;
    }
    clusters
}

/// Says which warps run the loop, and which the barriers before it leave behind the others.
pub fn groups_in_words(timeline: &Timeline) -> String {
    let barriers = &timeline.prediction.barriers_before_loop;
    let mut parts = Vec::new();
    let in_loop = timeline.headers.iter().positions(|&header| header == timeline.the_loop.header).collect_vec();
    if (1..barriers.len()).contains(&in_loop.len()) {
        parts.push(format!("it is for {}, and the others have their own", warps_in_words(&in_loop)));
    }
    let least = barriers.iter().copied().min().unwrap_or(0);
    let behind = barriers.iter().positions(|&passed| passed > least).collect_vec();
    if let Some(&first) = behind.first() {
        let lag = counted(barriers[first] - least, "barrier");
        parts.push(format!("{} run {lag} behind", warps_in_words(&behind)));
    }
    if parts.is_empty() {
        return format!("all {} are in the same cluster at a time", counted(barriers.len(), "warp"));
    }
    parts.join("; ")
}

fn warps_in_words(warps: &[usize]) -> String {
    match *warps {
        [only] => format!("warp {only}"),
        [first, .., last] if last - first + 1 == warps.len() => format!("warps {first}-{last}"),
        _ => format!("warps {}", warps.iter().join(", ")),
    }
}
