//! What each GPU has, as plain data.
//!
//! [`gpus`] has one file for each family, which states every fact with its source. The other modules say what the
//! facts mean. No description has a default or borrows from another, so a new GPU does not compile until each question
//! is answered for it.

mod arch;
mod card;
mod counters;
mod elf;
mod gpus;
mod instruction_set;
mod lds;
mod matrix;
mod profiler;
mod resources;
mod scalar;
pub mod wait_states;

pub use arch::{Arch, Family};
pub use card::Card;
pub use counters::{Counter, Counters, Traffic, Wait};
pub use elf::processor_in_elf_flags;
pub use instruction_set::{Agprs, Atomics, Barrier, CachePolicy, Generation, InstructionSet, WorkgroupIds};
pub use lds::{BANK_BYTES, Direction, LaneGroups};
pub use matrix::{Format, Fp8Encoding, MatrixForm, MatrixInstruction, MatrixUnit};
pub use resources::Resources;
pub use scalar::Scalar;
