//! The state of each slot of each ring buffer, iteration by iteration, and what guards it.

mod replay;

use std::fmt;

use rustc_hash::FxHashMap;

use crate::ir::OpId;

/// The rings of a kernel over its prologue, a few trips of its loop and its epilogue, as warp 0 sees them.
#[derive(Clone, Debug, Default)]
pub struct Buffers {
    pub rings: Vec<Ring>,
    pub rows: Vec<Row>,
    /// For the ops in the stages of Gluon's loops.
    stages: FxHashMap<OpId, Stage>,
}

#[derive(Clone, Debug)]
pub struct Stage {
    pub name: String,
    pub priority: usize,
}

#[derive(Clone, Debug)]
pub struct Ring {
    /// Its `local_alloc`.
    pub op: OpId,
    /// Such as "the 256×64 buffer of `a`".
    pub name: String,
    /// Its variable in a Gluon kernel, or else the argument that it is filled from.
    pub source: Option<String>,
    pub slots: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    Prologue,
    Iteration(u32),
    /// After a loop.
    Epilogue,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub period: Period,
    /// By ring and slot, the states that it enters in this period, in order; or the one that it stays in.
    pub slots: Vec<Vec<Vec<Change>>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum State {
    #[default]
    Free,
    Filling,
    Ready,
    Reading,
}

/// What a warp waits on before it reads a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// Counted from 0, in the order of the commits.
    CommitGroup(usize),
    /// The mbarrier in this slot of its own ring.
    Mbarrier { slot: usize, phase: u32 },
    /// A plain store is guarded by the workgroup's barrier.
    Barrier,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Change {
    pub state: State,
    pub guard: Option<Guard>,
    /// The op that brought it about.
    pub op: Option<OpId>,
}

impl Buffers {
    /// The stage that fills or reads a slot.
    pub fn stage_of(&self, change: &Change) -> Option<&Stage> {
        if matches!(change.state, State::Filling | State::Reading) { self.stages.get(&change.op?) } else { None }
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Period::Prologue => f.write_str("prologue"),
            Period::Iteration(trip) => write!(f, "iteration {trip}"),
            Period::Epilogue => f.write_str("epilogue"),
        }
    }
}

impl fmt::Display for Guard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Guard::CommitGroup(group) => write!(f, "group {group}"),
            Guard::Mbarrier { slot, phase } => write!(f, "mbarrier {slot} phase {phase}"),
            Guard::Barrier => f.write_str("barrier"),
        }
    }
}
