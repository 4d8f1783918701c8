//! Stable names for conditions. A variant's name in kebab case is its id, so renaming one breaks users' scripts.

use strum::IntoStaticStr;

use super::ConditionKind;
use crate::target::Arch;

/// What a condition tests. It is named for what is so when the condition holds.
///
/// Pingpong's have the figures that were tested as fields, so that two runs of that pass can tell whether a change of
/// settings had any effect on the condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Criterion {
    // Pingpong.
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

    // Layouts and flattening.
    Contiguous,
    Aligned,
    ElementsPerThread,
    UniformMask,
    OneInnerLoop,
    InvariantBounds,
    SameCounterType,
    NoAllocation,
    FromLoadsAlone,
    AddressesFollow,
    UnrollFactor,

    // Matrix instructions.
    KDivisible,
    AccumulatorType,
    TileFits,
    InstructionExists,
    KWidthFits,
    ScaledFormats,
    ScaledRank,
    ScaledWarps,
    OneScale,
    Fp4HasScale,
    Fp4AlongK,
    UpcastResult,
    SquareTile,
    WmmaDepth,
    ForcedSize,

    // Pipelining.
    OnlyRearranged,
    RunsAsLong,
    NoSharedElements,
    SeveralStages,
    EarlyLoads,
    Innermost,
    NoOrderedOps,
    YieldsNewValues,
    FeedsDot,
    StagesForIndirection,
    BufferNotWritten,
    NoAcquire,
    LoadWidth,
    CostlyConversion,
    OneWarpGroupDot,
    OperandsOutliveIteration,
    OnlyAccumulates,
    NoImmediateUse,
    DescriptorLayout,
    CopyFitsTile,
    CopyWidth,
    HasTma,
    UpcastScale,
    UsersAreDots,
    SameSwizzle,
    SinglePaddedUser,
    TwoDots,
    DotsChained,
    FourStages,
    ValuesReady,
    AccessOrder,

    // The transpose and reordering.
    CanMove,
    BufferFreedFirst,
    VersionReorders,
    PlainGemm,
    LargeTile,
    TransposeEnabled,
    ReadFromLds,
    OperandRank,
    SameLoadType,
    RoomAlongK,
    BlockedStore,
    NotAlongK,
    ThroughRegisters,
    NoOtherBufferUsers,
    NotFromCaller,
    FromGlobalLoads,

    // Warp pipelines.
    TwoGroups,
    LdsDependency,
    OwnBarrier,
    OwnWait,
    HasStages,
    PipelineFollows,
    NoOpeningBarrier,
    FenceBetween,

    // The passes after the schedule.
    FitsInLds,
    ReleaseCoversAllWarps,
    AcquireCoversAllWarps,
    WaitCoversAllWarps,
    LdsHazard,
    BufferOpsEnabled,
    MaskedCopyHasOther,
    SmallAllocation,
    Asynchronous,
    NotInstrumented,
    HasTokens,
    LaterCommits,
}

impl Criterion {
    pub fn kind(self) -> ConditionKind {
        use Criterion::*;
        match self {
            Enabled
            | Gpu { .. }
            | Warps { .. }
            | Stages { .. }
            | TileSize { .. }
            | TileSides { .. }
            | ElementBits { .. }
            | NoKnownSpill
            | NoOtherAccesses
            | InvariantMasks
            | Contiguous
            | Aligned
            | ElementsPerThread
            | UniformMask
            | FromLoadsAlone
            | AddressesFollow
            | UnrollFactor
            | ScaledRank
            | ScaledWarps
            | WmmaDepth
            | OnlyRearranged
            | RunsAsLong
            | NoSharedElements
            | FeedsDot
            | LoadWidth
            | CostlyConversion
            | OneWarpGroupDot
            | NoImmediateUse
            | UpcastScale
            | UsersAreDots
            | SameSwizzle
            | SinglePaddedUser
            | BufferFreedFirst
            | VersionReorders
            | PlainGemm
            | LargeTile
            | TransposeEnabled
            | RoomAlongK
            | NotAlongK
            | BufferOpsEnabled => ConditionKind::Heuristic,
            LoopWithDot
            | Dots { .. }
            | Mfma
            | OperandLoads { .. }
            | LdsStores { .. }
            | LdsLoads { .. }
            | AsyncCopies { .. }
            | CommitGroups { .. }
            | Waits { .. }
            | NotNested
            | MemoryAfterEachDot
            | DotRank
            | SliceWidth { .. }
            | OperandFromLds
            | OperandUsedOnce
            | NoGroupExchange
            | NoGroupRelease
            | OpsPresent
            | Dependencies
            | OneInnerLoop
            | InvariantBounds
            | SameCounterType
            | NoAllocation
            | KDivisible
            | AccumulatorType
            | TileFits
            | InstructionExists
            | KWidthFits
            | ScaledFormats
            | OneScale
            | Fp4HasScale
            | Fp4AlongK
            | UpcastResult
            | SquareTile
            | ForcedSize
            | SeveralStages
            | EarlyLoads
            | Innermost
            | NoOrderedOps
            | YieldsNewValues
            | StagesForIndirection
            | BufferNotWritten
            | NoAcquire
            | OperandsOutliveIteration
            | OnlyAccumulates
            | DescriptorLayout
            | CopyFitsTile
            | CopyWidth
            | HasTma
            | TwoDots
            | DotsChained
            | FourStages
            | ValuesReady
            | AccessOrder
            | CanMove
            | ReadFromLds
            | OperandRank
            | SameLoadType
            | BlockedStore
            | ThroughRegisters
            | NoOtherBufferUsers
            | NotFromCaller
            | FromGlobalLoads
            | TwoGroups
            | LdsDependency
            | OwnBarrier
            | OwnWait
            | HasStages
            | PipelineFollows
            | NoOpeningBarrier
            | FenceBetween
            | FitsInLds
            | ReleaseCoversAllWarps
            | AcquireCoversAllWarps
            | WaitCoversAllWarps
            | LdsHazard
            | MaskedCopyHasOther
            | SmallAllocation
            | Asynchronous
            | NotInstrumented
            | HasTokens
            | LaterCommits => ConditionKind::Correctness,
        }
    }
}
