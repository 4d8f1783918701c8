//! Stable names for steps and decisions. Those of conditions are in `criterion`.
//!
//! Code, tests, lessons and JSON identify things by these, so the English beside them is free to change.
//! A variant's name in kebab case is its id. Renaming one breaks users' files.

use std::fmt;

use strum::IntoStaticStr;

use super::Pass;

/// A step of a trace. Its `Display` is the id, such as `reorder` or `pingpong.slice-dot`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StepId {
    pub pass: Pass,
    pub part: Option<SubStep>,
}

/// A part of the pingpong pass, or a change that was made to its result. Its `Display` is the title.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum SubStep {
    Match,
    SliceDot,
    FormClusters,
    AddBarriers,
    OffsetGroups,
    Plan,
    HandEdits,
    Mend,
    Search,
}

/// What a decision is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum DecisionId {
    /// Whether a loop gets a schedule.
    Schedule,
    /// A loop is in the order that a plan gives.
    Plan,
    Slices,
    Clusters,
    Barriers,
    Offset,
    /// Triton does something that we decline or do more safely. Any pass may say so.
    UnsafeInTriton,
    /// The schedule lacks a fence under the chosen rules.
    MissingFence,
    /// Both warp groups write the same values to the same LDS.
    SharedWrites,
    /// How a Gluon kernel is cut into stages.
    Stages,
    /// Whether the barrier between two stages is fenced.
    Boundary,
    /// Whether the warp groups stay offset from one pipeline to the next.
    Join,
    /// A join removes the author's barrier, and something after it touches LDS.
    RemovedBarrier,
    /// A stage stands where Triton does not look for one.
    IgnoredMarker,
    /// A kernel has stages, but too few warps for a second group.
    OneGroup,
    /// A change that removes a race.
    Mend,

    CleanUp,
    Unroll,
    InferredLayouts,
    /// The layout of one load, store or atomic.
    AccessLayout,
    /// The matrix instruction of one dot.
    Instruction,
    /// The layout conversions that remain.
    Conversions,
    HoistConversion,
    /// Whether a dot's result is stored from the registers that it is in.
    DirectStore,
    Flatten,

    /// Whether a loop has loads that run ahead.
    Latencies,
    /// How far one load runs ahead.
    Latency,
    BypassLds,
    ChainedDots,
    /// The stages and places of a loop's ops.
    LoopSchedule,
    /// Whether a loop is rewritten to follow its schedule.
    Expansion,
    /// Where an early load's tile waits.
    Ring,
    /// The buffer of a dot operand that no ring serves.
    OperandBuffer,
    AsyncDot,
    AsyncStore,

    Transpose,
    PrologueLoads,
    SinkConversion,
    SinkLoad,
    BufferOp,
    WaitCount,
    Allocation,
    Sanitizer,
    /// A barrier that LDS or an atomic needs.
    Barrier,
}

impl StepId {
    pub fn title(self) -> &'static str {
        match self.part {
            Some(part) => part.title(),
            None => self.pass.title(),
        }
    }
}

impl From<Pass> for StepId {
    fn from(pass: Pass) -> StepId {
        StepId { pass, part: None }
    }
}

impl fmt::Display for StepId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.part {
            Some(part) => write!(f, "{}.{}", self.pass, <&str>::from(part)),
            None => write!(f, "{}", self.pass),
        }
    }
}

impl SubStep {
    pub fn title(self) -> &'static str {
        match self {
            SubStep::Match => "match",
            SubStep::SliceDot => "slice the dot",
            SubStep::FormClusters => "form the clusters",
            SubStep::AddBarriers => "add priorities and barriers",
            SubStep::OffsetGroups => "offset the warp groups",
            SubStep::Plan => "plan",
            SubStep::HandEdits => "hand edits",
            SubStep::Mend => "mend",
            SubStep::Search => "search",
        }
    }
}

impl fmt::Display for SubStep {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.title())
    }
}
