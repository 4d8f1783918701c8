//! A cycle model of one compute unit running one loop of a kernel.
//!
//! The emulator records a few trips of the real machine code, with each lane's addresses. The model
//! replays them without end on as many workgroups as fit, and measures once they have settled.
//!
//! | File | Job |
//! |---|---|
//! | `recording.rs` | Has the emulator run the first trips |
//! | `work.rs` | Turns each recorded instruction into what it asks of the hardware |
//! | `unit.rs` | Steps the compute unit: which warp issues, and what keeps the others waiting |
//! | `queues.rs` | LDS and the path to global memory, which say when an access completes |
//! | `replay.rs` | Counts the cycles of some trips, and names what limits them |
//! | `duration.rs` | Predicts a whole launch from its loops, the grid and the card |

mod duration;
mod parameters;
mod queues;
mod recording;
mod replay;
mod report;
mod unit;
mod warp;
mod work;

pub use duration::milliseconds;
pub use recording::{Recording, Stimulus, TRIPS_NEEDED};
pub use report::{Activity, LdsAccess, Limit, Prediction, Profile, Span, Stall, Tracks, Unit};

use super::machine::Program;
use crate::target::Arch;
use parameters::Parameters;
use replay::{MAX_CYCLES, replay};
use warp::Script;
use work::Work;

#[derive(Debug, thiserror::Error)]
pub enum TimingError {
    #[error("{0} has no published timings to predict from")]
    NoTimings(String),
    #[error("the loop did not settle within {MAX_CYCLES} cycles")]
    TooLong,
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
    let repeated = recording.repeated_trips();
    let mut scripts = Vec::new();
    for warp in &recording.warps {
        let mut steps = Vec::new();
        for step in &warp.steps[..warp.trips[repeated.end - 1].end] {
            let work = Work::of(step, program, recording.is_steered, arch.family(), &parameters)?;
            steps.push((step.instruction, work));
        }
        scripts.push(Script { steps, repeat: warp.trips[repeated.start].start, trips: repeated.len() });
    }
    let vgprs = program.object.metadata.vgprs as usize;
    let lds_bytes = if program.is_lds_known { program.lds_bytes() } else { recording.lds_reach(program) };
    let workgroups = arch.resources().workgroups(program.warps, vgprs, lds_bytes).clamp(1, residents);
    replay(&scripts, workgroups, &parameters)
}
