//! Where Triton's versions decide differently. The passes ask these switches and never the version.

use crate::ir::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rules {
    /// Between equally contiguous dimensions, an access is laid out along the last rather than the first.
    pub ties_go_to_last_dimension: bool,
    /// Flattening keeps no copy for an empty inner loop that `tl.assume` rules out.
    pub flattening_trusts_assumptions: bool,
    /// Accesses to a small allocation become buffer ops.
    pub buffer_ops: bool,
    /// How the chained-dot schedule ends its memory clusters.
    pub chained_dot_end: ClusterEnd,
    /// The async schedule takes three stages and no more.
    pub async_needs_three_stages: bool,
    /// The one-, two- and four-cluster schedules decline a load whose mask varies with the loop.
    pub declines_varying_mask: bool,
    /// The two-cluster schedule's first barrier is fenced.
    pub fences_two_clusters: bool,
    /// Pingpong counts the async waits again after it has moved ops.
    pub recounts_waits: bool,
    /// In a pingponged loop, a barrier parts an LDS load from a later copy to any slot of its buffer.
    pub barrier_before_refill: bool,
}

/// What a warp does about its LDS accesses before a bare barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClusterEnd {
    Nothing,
    CounterWait,
    Fence,
}

impl Rules {
    pub fn of(version: Version) -> Rules {
        use Version::*;
        Rules {
            ties_go_to_last_dimension: version >= V3_7,
            flattening_trusts_assumptions: version >= V3_6,
            buffer_ops: version >= V3_6,
            chained_dot_end: match version {
                V3_5 => ClusterEnd::Nothing,
                V3_6 | V3_7 => ClusterEnd::CounterWait,
                V3_8 | V3_9 => ClusterEnd::Fence,
            },
            async_needs_three_stages: version >= V3_7,
            declines_varying_mask: version >= V3_8,
            fences_two_clusters: version >= V3_9,
            recounts_waits: version >= V3_8,
            barrier_before_refill: version >= V3_9,
        }
    }
}
