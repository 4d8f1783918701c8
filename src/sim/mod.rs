//! Running kernels on the CPU: the IR, the machine code, their hazards and their timing.

pub mod event;
pub mod hazard;
pub mod interpret;
pub mod launch;
pub mod machine;
pub mod memory;
pub mod number;
pub mod timing;
