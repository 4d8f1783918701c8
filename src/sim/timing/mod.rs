//! A cycle model of one compute unit running one loop of a kernel.
//!
//! The emulator records a few trips of the real machine code, with each lane's addresses. The model
//! replays them without end on as many workgroups as fit, and measures once they have settled.
//!
//! | File | Job |
//! |---|---|
//! | `work.rs` | Turns each recorded instruction into what it asks of the hardware |
//! | `unit.rs` | Steps the compute unit: which warp issues, and what keeps the others waiting |
//! | `queues.rs` | LDS and the path to global memory, which say when an access completes |
//! | `replay.rs` | Counts the cycles of some trips, and names what limits them |
//! | `duration.rs` | Predicts a whole launch from its loops, the grid and the card |

mod duration;
mod parameters;
mod queues;
mod replay;
mod report;
mod unit;
mod warp;
mod work;

use std::ops::Range;

pub use duration::milliseconds;
pub use report::{Activity, Limit, Prediction, Span, Stall, Unit};

use super::launch::{Launch, Monitor};
use super::machine::{Program, RunError, Step, record_large, record_launch};
use crate::codegen::object::Loop;
use crate::target::Arch;
use parameters::Parameters;
use replay::{MAX_CYCLES, replay};
use warp::Script;
use work::Work;

/// The first trip may differ from the others, so it is not among those that repeat.
const REPEATED_TRIPS: usize = 2;
/// The trips that a steady recording needs: the first, those that repeat, and the start of one more.
pub const TRIPS_NEEDED: usize = REPEATED_TRIPS + 2;

#[derive(Debug, thiserror::Error)]
pub enum TimingError {
    #[error("{0} has no published timings to predict from")]
    NoTimings(String),
    #[error("the loop did not settle within {MAX_CYCLES} cycles")]
    TooLong,
}

/// What a loop is recorded on.
#[derive(Clone, Copy)]
pub struct Stimulus<'a> {
    /// Without one, every size is large and every buffer holds zeros.
    pub launch: Option<&'a Launch>,
    pub workgroup: [u32; 3],
}

/// The instructions that each warp of a workgroup ran, up to and through the first trips of a loop.
pub struct Recording {
    warps: Vec<RecordedWarp>,
}

struct RecordedWarp {
    steps: Vec<Step>,
    /// The steps of each trip, for as long as the warp stayed in the loop.
    trips: Vec<Range<usize>>,
}

impl Recording {
    /// Records until the loop has started `trips` trips, or the kernel ends.
    pub fn new(
        program: &Program,
        timed: &Loop,
        stimulus: Stimulus,
        trips: usize,
        monitor: &Monitor,
    ) -> Result<Recording, RunError> {
        let warps = match stimulus.launch {
            Some(launch) => record_launch(program, launch, stimulus.workgroup, timed.header, trips, monitor)?,
            None => record_large(program, stimulus.workgroup, timed.header, trips, monitor)?,
        };
        Ok(Recording { warps: warps.into_iter().map(|steps| RecordedWarp::new(steps, timed)).collect() })
    }

    /// The trips that every warp made without leaving the loop.
    pub fn trips(&self) -> usize {
        self.warps.iter().map(|warp| warp.trips.len()).min().unwrap_or(0)
    }

    /// Whether it holds enough trips after the first. If not, a prediction repeats the last one alone.
    pub fn is_steady(&self) -> bool {
        self.trips() > REPEATED_TRIPS
    }
}

impl RecordedWarp {
    fn new(steps: Vec<Step>, timed: &Loop) -> RecordedWarp {
        let mut trips: Vec<Range<usize>> = Vec::new();
        let mut trip_start = None;
        for (index, step) in steps.iter().enumerate() {
            if step.instruction == timed.header {
                if let Some(start) = trip_start {
                    trips.push(start..index);
                }
                trip_start = Some(index);
            } else if let Some(start) = trip_start
                && !timed.contains(step.instruction)
            {
                // A loop that tests at its top passes the header once more, to leave at once. That is no trip.
                let usual_length = trips.last().map_or(0, Range::len);
                if 2 * (index - start - 1) >= usual_length {
                    trips.push(start..index);
                }
                break;
            }
        }
        RecordedWarp { steps, trips }
    }
}

/// Whether the model knows this GPU.
pub fn has_timings(arch: Arch) -> bool {
    Parameters::of(arch).is_some()
}

/// The recording must hold at least one trip.
pub fn predict(program: &Program, arch: Arch, recording: &Recording) -> Result<Prediction, TimingError> {
    predict_with_at_most(usize::MAX, program, arch, recording)
}

/// A small grid leaves a compute unit with fewer workgroups than fit.
fn predict_with_at_most(
    residents: usize,
    program: &Program,
    arch: Arch,
    recording: &Recording,
) -> Result<Prediction, TimingError> {
    let parameters = Parameters::of(arch).ok_or_else(|| TimingError::NoTimings(arch.to_string()))?;
    let recorded = recording.trips();
    assert!(recorded > 0, "there is no trip to repeat");
    let repeated = if recording.is_steady() { 1..1 + REPEATED_TRIPS } else { recorded - 1..recorded };
    let mut scripts = Vec::new();
    for warp in &recording.warps {
        let mut steps = Vec::new();
        for step in &warp.steps[..warp.trips[repeated.end - 1].end] {
            steps.push((step.instruction, Work::of(step, program, arch.family(), &parameters)?));
        }
        scripts.push(Script { steps, repeat: warp.trips[repeated.start].start, trips: repeated.len() });
    }
    let vgprs = program.object.metadata.vgprs as usize;
    let workgroups = arch.resources().workgroups(program.warps, vgprs, program.lds_bytes()).clamp(1, residents);
    replay(&scripts, workgroups, &parameters)
}
