//! From the last step's IR to an HSACO.
//!
//! [`lower`] turns the kernel into the program of one thread, a graph of [`ssa`]. [`llvm`] writes that as an LLVM
//! module, the [`toolchain`] compiles and links it, and [`object`] reads the result back.

mod attributes;
mod build;
mod llvm;
mod lower;
pub mod object;
mod ssa;
mod toolchain;
mod tuning;

use std::cmp::{Reverse, min_by_key};

use build::build;
use lower::DotOrder;
use object::{CodeObject, Instruction};
pub use toolchain::{Process, Toolchain, spawn_tied, worker_main};
use tuning::{Goal, Tuning};

use crate::analysis::lds;
use crate::ir::{Error, Module, OpId, Result};
use crate::passes::Options;
use crate::passes::rules::Rules;
use crate::target::Arch;

/// So few spills may come from how the registers were dealt out, and not from a lack of them.
const FEW_SPILLS: usize = 32;
/// In instructions. If a longer block is ordered for latency, so many values overlap that allocating them can take minutes.
const LONGEST_BLOCK_FOR_LATENCY: usize = 2000;

/// A compiled kernel.
#[derive(Clone, Debug)]
pub struct Artifact {
    pub name: String,
    pub arch: Arch,
    pub num_warps: usize,
    pub llvm_ir: String,
    pub hsaco: Vec<u8>,
    /// The HSACO, read back.
    pub object: CodeObject,
    /// What a launch must ask for. As with Triton, the HSACO does not say it.
    pub lds_bytes: usize,
    /// False for a file that came without that figure. `lds_bytes` is then all that the GPU has left.
    pub is_lds_known: bool,
}

impl Artifact {
    /// The op that one of its instructions came from.
    pub fn op_of(&self, instruction: &Instruction) -> Option<OpId> {
        lower::op_at(instruction.line?)
    }

    /// Vector registers per lane, accumulation registers included.
    pub fn vgprs(&self) -> usize {
        self.object.metadata.vgprs as usize
    }

    pub fn spills(&self) -> usize {
        self.object.metadata.vgpr_spills as usize
    }

    /// The LDS of one workgroup: what the code declares, and what a launch adds.
    pub fn total_lds_bytes(&self) -> Option<usize> {
        if !self.is_lds_known {
            return None;
        }
        Some(self.lds_bytes.saturating_add(self.object.descriptor.static_lds_bytes as usize))
    }

    /// How many warps a SIMD holds, by registers and LDS.
    pub fn warps_per_simd(&self) -> usize {
        tuning::warps_per_simd(self.arch, self.num_warps, self.vgprs(), self.total_lds_bytes().unwrap_or(0))
    }
}

/// Compiles a module that has its LDS offsets and barriers, with tools that were started earlier.
pub fn compile_with(tools: Toolchain, module: &Module, options: &Options) -> Result<Artifact> {
    let function = module.kernel()?;
    let arch = module.arch().unwrap_or(options.arch);
    let num_warps = module.num_warps().unwrap_or(options.num_warps);
    let kernel = lower::lower(module, arch, num_warps, &options.codegen, DotOrder::ByDepth)?;
    let lds_bytes = lds::total(module).unwrap_or(0);
    let available = arch.resources().lds_bytes;
    if lds_bytes > available {
        return Err(
            module.error(function, format!("the kernel needs {lds_bytes} bytes of LDS, and {arch} has {available}"))
        );
    }
    let mut tuning = Tuning::new(arch, num_warps, lds_bytes, options.waves_per_eu, kernel.accumulators);
    let longest_block = kernel.placement.blocks.values().map(|block| block.instructions.len()).max().unwrap_or(0);
    let is_tuned = Rules::of(options.rules).schedules_for_latency && !options.only_ranks;
    if is_tuned && tuning.has_registers_to_spare() && longest_block <= LONGEST_BLOCK_FOR_LATENCY {
        tuning = tuning.with_goal(Goal::Latency);
    }
    let located = |error: Error| module.error(function, error.message);
    let mut best = build(tools, &kernel, tuning).map_err(located)?;
    if tuning.goal == Goal::Latency && (best.spills() > 0 || best.warps_per_simd() < tuning.most_warps_per_simd()) {
        tuning = tuning.with_goal(Goal::Occupancy);
        let frugal = build(Toolchain::start()?, &kernel, tuning).map_err(located)?;
        best = min_by_key(best, frugal, |artifact| (artifact.spills(), Reverse(artifact.warps_per_simd())));
    }
    // Further tries are for loops around matrix instructions. On a long kernel without any, they can take minutes.
    if best.spills() == 0 || kernel.accumulators.registers == 0 {
        return Ok(best);
    }
    let second = build(Toolchain::start()?, &kernel, tuning.with_goal(Goal::NoSpills)).map_err(located)?;
    best = min_by_key(best, second, Artifact::spills);
    if (1..=FEW_SPILLS).contains(&best.spills()) {
        let reordered = lower::lower(module, arch, num_warps, &options.codegen, DotOrder::ByTile)?;
        let third = build(Toolchain::start()?, &reordered, tuning).map_err(located)?;
        best = min_by_key(best, third, Artifact::spills);
    }
    Ok(best)
}
