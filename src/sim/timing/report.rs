//! What the model predicts, as plain data.

use std::collections::BTreeMap;

use crate::layout::Service;

/// The part of the hardware that an instruction goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Unit {
    Scalar,
    Vector,
    Matrix,
    Lds,
    Memory,
    /// Waits, barriers and priorities.
    Sync,
}

/// What keeps a warp from issuing. Warps are indices into [`Tracks::warps`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stall {
    MatrixUnit {
        warp: usize,
    },
    /// That warp issues an instruction of the same kind.
    Port {
        warp: usize,
    },
    LdsQueue,
    MemoryQueue,
    /// A wait for this instruction's completion.
    Lds {
        instruction: usize,
    },
    Memory {
        instruction: usize,
    },
    /// That warp has not arrived.
    Barrier {
        warp: usize,
    },
    /// A trace tells only the kind of instruction that stalls, or that a wait counts.
    Measured(Unit),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Issue(Unit),
    Stall(Stall),
    /// The matrix unit works for this warp.
    Multiply {
        warp: usize,
    },
}

/// Some cycles spent on one instruction, which is an index into the code object's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
    pub instruction: usize,
    pub activity: Activity,
}

#[derive(Clone, Debug)]
pub struct WarpTrack {
    pub workgroup: usize,
    pub warp: usize,
    pub simd: usize,
    pub spans: Vec<Span>,
}

/// What the warps and the matrix units of a compute unit do over a few trips.
#[derive(Clone, Debug)]
pub struct Tracks {
    /// The cycles at which the first warp starts each trip, and ends the last.
    pub iterations: Vec<u32>,
    pub warps: Vec<WarpTrack>,
    /// The matrix unit of each SIMD.
    pub matrix_units: Vec<Vec<Span>>,
}

impl Tracks {
    pub fn has_several_workgroups(&self) -> bool {
        self.warps.iter().any(|track| track.workgroup > 0)
    }
}

/// The time that a warp spends at some instructions in a trip, on average.
#[derive(Clone, Copy, Debug, Default)]
pub struct Time {
    pub cycles: f64,
    /// The part of them in which it cannot issue.
    pub stalled: f64,
}

/// The time of each instruction of a loop. Those of one loop add up to its trip.
#[derive(Clone, Debug, Default)]
pub struct Profile(pub BTreeMap<usize, Time>);

impl Profile {
    pub fn add(&mut self, instruction: usize, time: Time, weight: f64) {
        let total = self.0.entry(instruction).or_default();
        total.cycles += weight * time.cycles;
        total.stalled += weight * time.stalled;
    }

    pub fn sum(&self, instructions: impl IntoIterator<Item = usize>) -> Time {
        let mut sum = Time::default();
        for time in instructions.into_iter().filter_map(|instruction| self.0.get(&instruction)) {
            sum.cycles += time.cycles;
            sum.stalled += time.stalled;
        }
        sum
    }
}

/// What holds a loop back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Limit {
    #[strum(to_string = "matrix unit")]
    MatrixUnit,
    #[strum(to_string = "LDS")]
    Lds,
    #[strum(to_string = "LDS bank conflicts")]
    BankConflicts,
    #[strum(to_string = "global memory latency")]
    MemoryLatency,
    #[strum(to_string = "global memory bandwidth")]
    MemoryBandwidth,
    #[strum(to_string = "vector ALU")]
    VectorUnit,
    #[strum(to_string = "scalar ALU")]
    ScalarUnit,
    #[strum(to_string = "barriers")]
    Barriers,
}

impl Limit {
    pub const ALL: [Self; 8] = [
        Self::MatrixUnit,
        Self::Lds,
        Self::BankConflicts,
        Self::MemoryLatency,
        Self::MemoryBandwidth,
        Self::VectorUnit,
        Self::ScalarUnit,
        Self::Barriers,
    ];
}

/// One instruction of the loop that uses LDS, in the warp for which it is slowest.
#[derive(Clone, Copy, Debug)]
pub struct LdsAccess {
    pub instruction: usize,
    pub bytes_per_lane: usize,
    pub banks: Service,
    /// Whether the lane groups behind that come from measurements of this GPU.
    pub is_measured: bool,
}

#[derive(Clone, Debug)]
pub struct Prediction {
    /// How long one workgroup takes for one trip, while all of `workgroups` share the compute unit.
    pub cycles_per_iteration: f64,
    /// The least and the most that it is likely to take.
    pub range: [f64; 2],
    pub workgroups: usize,
    /// The shares of time for which the matrix units, the vector ALUs, the LDS banks and the path to memory are busy.
    pub matrix_use: f64,
    pub vector_use: f64,
    pub lds_use: f64,
    pub memory_use: f64,
    pub bottleneck: Limit,
    /// The shares of time for which each limit leaves the matrix units idle, largest first.
    pub losses: Vec<(Limit, f64)>,
    pub lds_accesses: Vec<LdsAccess>,
    pub tracks: Tracks,
    pub profile: Profile,
    /// Where some warps run a barrier behind: the profile of those that lead, and that of the others.
    pub group_profiles: Option<[Profile; 2]>,
    /// For each warp of a workgroup, the barriers that it passes on its way to the loop.
    pub barriers_before_loop: Vec<usize>,
    /// What the reader should know of how far the model was checked on this GPU.
    pub caveat: Option<String>,
}

impl Prediction {
    /// The compute unit's cycles for each trip of any workgroup. Rank kernels by this.
    pub fn cycles_per_workgroup_iteration(&self) -> f64 {
        self.cycles_per_iteration / self.workgroups as f64
    }
}
