//! One description for each GPU.
//!
//! Comments name the source of each fact:
//! - "CDNA4 4.4" is a section of AMD's Instruction Set Architecture reference guide, and so are "RDNA3" and "RDNA4".
//! - "LLVM" is the AMDGPU back end, with the file or the subtarget feature.
//! - "Triton" is what Triton 3.9 emits for that GPU.
//! - "ROCm" is the table of GPU specifications in ROCm's documentation.
//! - LDS lane groups come from the measurements in nod-ai/amd-shark-ai (`docs/empirical-lds`) and HipKittens.

pub(super) mod cdna1;
pub(super) mod cdna2;
pub(super) mod cdna3;
pub(super) mod cdna4;
mod gfx9;
pub(super) mod nvidia;
pub(super) mod rdna3;
pub(super) mod rdna4;
