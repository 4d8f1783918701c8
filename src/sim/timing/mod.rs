//! A cycle model of one compute unit running one loop of a kernel.
//!
//! The emulator records a few trips of the real machine code, with each lane's addresses. The model
//! replays them without end on the workgroups that share the unit, and measures once they have settled.
//!
//! | File | Job |
//! |---|---|
//! | `recording.rs` | Has the emulator run the first trips |
//! | `translate.rs` | Turns each recorded instruction into the `work.rs` that it asks of the hardware |
//! | `caches.rs` | Works out, from the size of the problem, where loads come from |
//! | `unit.rs` | Steps the compute unit: which warp issues, and what keeps the others waiting |
//! | `queues.rs` | LDS and the path to global memory, which say when an access completes |
//! | `replay.rs` | Counts the cycles of some trips |
//! | `predict.rs` | Makes a prediction and its range of several replays, and names what limits the loop |
//! | `gemm.rs`, `duration.rs` | A whole launch: a GEMM's at any size, and any kernel's on its own arguments |
//! | `fit.rs` | Fits `parameters.rs` to measured loops |

mod caches;
mod duration;
pub mod fit;
mod gemm;
mod parameters;
mod predict;
mod queues;
mod recording;
mod replay;
mod report;
mod translate;
mod unit;
mod warp;
mod work;

pub use caches::{Operands, Problem};
pub use duration::milliseconds;
pub use gemm::Gemm;
pub use parameters::Parameters;
pub use predict::{Loads, LoopWork};
pub use recording::{Recording, Stimulus, TRIPS_NEEDED, trips_of};
pub use report::{Activity, LdsAccess, Limit, Prediction, Profile, Span, Stall, Time, Tracks, Unit, WarpTrack};
pub use translate::matrix_cycles;

use replay::MAX_CYCLES;

#[derive(Debug, thiserror::Error)]
pub enum TimingError {
    #[error("{0} has no published timings to predict from")]
    NoTimings(String),
    #[error("the loop did not settle within {MAX_CYCLES} cycles")]
    TooLong,
}
