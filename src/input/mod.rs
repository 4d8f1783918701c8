//! Reading what users hold.

pub mod gemm;
pub mod launch;
