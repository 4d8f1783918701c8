//! What the instructions of an AMD family can do.

use super::wait_states::WaitStates;
use super::{Counters, Fp8Encoding, MatrixUnit};

#[derive(Debug)]
pub struct InstructionSet {
    pub generation: Generation,
    pub counters: Counters,
    /// Whether two vector loads into one register write it in the order that they were issued.
    pub loads_land_in_order: bool,
    /// Whether a workgroup may span two compute units, each with a first-level cache of its own.
    pub pairs_compute_units: bool,
    pub barrier: Barrier,
    pub workgroup_ids: WorkgroupIds,
    /// Whether a thread's three ids arrive in one register, and not in one each.
    pub packed_thread_ids: bool,
    /// Whether the hardware adds a warp's offset in scratch memory. If not, the warp gets it in a scalar register.
    pub architected_scratch: bool,
    /// The most scratch memory that the lanes of one warp may have together.
    pub scratch_bytes_per_warp: usize,
    pub matrix: MatrixUnit,
    pub agprs: Agprs,
    /// `None` where no instruction reads 8-bit floats.
    pub fp8: Option<Fp8Encoding>,
    /// Whether a conversion to or from an 8-bit or 4-bit float can apply a scale.
    pub scaled_conversions: bool,
    /// Whether one instruction adds or multiplies two f32 a lane.
    pub packed_f32: bool,
    /// Whether the dot of four bytes takes a flag for the sign of each operand: `sudot4` in place of `sdot4`.
    pub dot4_takes_signs: bool,
    /// The widths in bits, per lane, at which a global load can go straight to LDS.
    pub direct_to_lds_bits: &'static [usize],
    /// The last word of a buffer descriptor for raw 32-bit data, whose range check looks at the offset alone.
    pub raw_buffer_flags: u32,
    pub cache_policy: CachePolicy,
    /// Whether each chiplet has an L2 cache of its own, so that a release to the whole GPU must write that back.
    pub several_l2_caches: bool,
    pub atomics: Atomics,
    /// `None` where the hardware checks dependencies itself.
    pub wait_states: Option<WaitStates>,
}

impl InstructionSet {
    /// What LLVM's disassembler needs to know beyond the GPU's name, if the GPU has warps of this size.
    ///
    /// From gfx11 on, a 16-bit operand is one half of a register. Without `real-true16`, LLVM takes `v0.h` for `v0` or
    /// `v128`, or for no instruction.
    pub fn disassembler_features(&self, lanes: u32) -> Option<&'static str> {
        match (self.generation, lanes) {
            (Generation::Gfx9, 64) => Some(""),
            (Generation::Gfx11 | Generation::Gfx12, 32) => Some("+real-true16"),
            (Generation::Gfx11 | Generation::Gfx12, 64) => Some("+real-true16,+wavefrontsize64"),
            _ => None,
        }
    }
}

/// The encodings and mnemonics. An instruction can differ in meaning between them under one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generation {
    Gfx9,
    Gfx11,
    Gfx12,
}

/// How the warps of a workgroup meet. No barrier waits for memory, and a warp that has ended counts as arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Barrier {
    /// A warp arrives and waits in one `s_barrier`.
    Single,
    /// A warp arrives at `s_barrier_signal`, and waits at `s_barrier_wait` until all have signalled. What it does
    /// between the two is not ordered by that barrier.
    Split,
}

/// Where a warp finds the id of its workgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkgroupIds {
    /// In the scalar registers after the user's, for each axis that the kernel descriptor asks for.
    AfterUserRegisters,
    /// X in `ttmp9`, and Y and Z in the low and the high half of `ttmp7`.
    TrapTemporaries,
}

/// The `cachepolicy` argument of LLVM's buffer intrinsics for each of Triton's cache modifiers. `.ca` and `.wb` are 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CachePolicy {
    pub load_cg: u32,
    pub load_cs: u32,
    pub load_cv: u32,
    pub store_cg: u32,
    pub store_cs: u32,
    pub store_wt: u32,
}

/// What atomics on global memory do. Which of them are one instruction, and which a loop, is left to LLVM.
#[derive(Debug)]
pub struct Atomics {
    pub f32_add_keeps_denormals: bool,
}

/// The registers that only MFMAs, memory instructions and moves can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agprs {
    None,
    /// A second file, of which a warp gets as many as of the first.
    OwnFile,
    /// A warp divides its vector registers between the two kinds.
    SharedFile,
}
