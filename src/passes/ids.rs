//! Stable names for steps, decisions and conditions.
//!
//! Code, tests, lessons and JSON identify things by these, so the English beside them is free to change.
//! A variant's name in kebab case is its id. Renaming one breaks users' files.

use std::fmt;

use strum::IntoStaticStr;

use super::{ConditionKind, Pass};
use crate::target::Arch;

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

/// What a decision of the pingpong pass or a warp-pipeline pass is about.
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
    /// Triton would apply a schedule that we decline, or would spoil one that we apply.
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
}

/// What a condition of the pingpong pass tests. The variant is its id.
///
/// The fields are the figures that were tested, so that two runs of the pass can tell whether a change of
/// settings had any effect on the condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Criterion {
    Enabled,
    Gpu { arch: Arch },
    Warps { found: usize, wanted: usize },
    Stages { found: usize, least: usize },
    TileSize { factors: [usize; 4], least_bits: usize },
    TileSides { m: usize, n: usize },
    ElementBits { found: usize },
    NoKnownSpill,
    NoOtherAccesses,
    InvariantMasks,
    LoopWithDot,
    Dots { found: usize, wanted: usize },
    Mfma,
    OperandLoads { global: usize, lds: usize },
    LdsStores { found: usize },
    LdsLoads { found: usize },
    AsyncCopies { found: usize },
    CommitGroups { found: usize },
    Waits { found: usize },
    NotNested,
    MemoryAfterEachDot,
    DotRank,
    SliceWidth { k: usize, slices: usize, least: usize },
    OperandFromLds,
    OperandUsedOnce,
    NoGroupExchange,
    NoGroupRelease,
    OpsPresent,
    Dependencies,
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

impl Criterion {
    pub fn kind(self) -> ConditionKind {
        match self {
            Criterion::Enabled
            | Criterion::Gpu { .. }
            | Criterion::Warps { .. }
            | Criterion::Stages { .. }
            | Criterion::TileSize { .. }
            | Criterion::TileSides { .. }
            | Criterion::ElementBits { .. }
            | Criterion::NoKnownSpill
            | Criterion::NoOtherAccesses
            | Criterion::InvariantMasks => ConditionKind::Heuristic,
            Criterion::LoopWithDot
            | Criterion::Dots { .. }
            | Criterion::Mfma
            | Criterion::OperandLoads { .. }
            | Criterion::LdsStores { .. }
            | Criterion::LdsLoads { .. }
            | Criterion::AsyncCopies { .. }
            | Criterion::CommitGroups { .. }
            | Criterion::Waits { .. }
            | Criterion::NotNested
            | Criterion::MemoryAfterEachDot
            | Criterion::DotRank
            | Criterion::SliceWidth { .. }
            | Criterion::OperandFromLds
            | Criterion::OperandUsedOnce
            | Criterion::NoGroupExchange
            | Criterion::NoGroupRelease
            | Criterion::OpsPresent
            | Criterion::Dependencies => ConditionKind::Correctness,
        }
    }
}
