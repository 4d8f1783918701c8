//! The 64-byte kernel descriptor, which tells the hardware how to start a warp.
//!
//! The fields are those of "Kernel Descriptor" in LLVM's AMDGPU user guide.

/// What the hardware may put in the first scalar registers, in the order that it does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UserRegister {
    PrivateSegmentBuffer,
    DispatchPointer,
    QueuePointer,
    ArgumentPointer,
    DispatchId,
    FlatScratchInit,
    PrivateSegmentSize,
}

impl UserRegister {
    const ALL: [Self; 7] = [
        Self::PrivateSegmentBuffer,
        Self::DispatchPointer,
        Self::QueuePointer,
        Self::ArgumentPointer,
        Self::DispatchId,
        Self::FlatScratchInit,
        Self::PrivateSegmentSize,
    ];

    /// How many registers it fills.
    pub fn words(self) -> usize {
        match self {
            Self::PrivateSegmentBuffer => 4,
            Self::PrivateSegmentSize => 1,
            _ => 2,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Descriptor {
    /// LDS that the code itself declares. Triton's kernels get all of theirs at launch.
    pub static_lds_bytes: u32,
    pub scratch_bytes_per_lane: u32,
    pub user_registers: Vec<UserRegister>,
    /// The scalar register at which the workgroup ids start.
    pub user_register_count: usize,
    /// Which workgroup ids (x, y, z) arrive in scalar registers.
    pub workgroup_ids: [bool; 3],
    pub workgroup_info: bool,
    /// On RDNA, whether a workgroup may spread over both compute units of a workgroup processor.
    pub wgp_mode: bool,
    /// The 32-bit words of the arguments that arrive in scalar registers.
    pub preloaded_words: std::ops::Range<usize>,
    /// The rounding and denormal fields of the MODE register.
    pub float_mode: u8,
    /// The other fields of MODE. The newest GPUs have only the last, and use the bits of the first two otherwise.
    pub dx10_clamp: bool,
    pub ieee_mode: bool,
    pub fp16_overflow: bool,
    /// Whether a scalar register after the workgroup's gets the warp's offset in scratch, on the GPUs that need one.
    pub scratch_offset: bool,
    /// How many of the thread's ids (x, y, z) arrive in vector registers.
    pub thread_ids: usize,
    /// The warp's registers, in blocks whose size depends on the GPU.
    pub vector_register_blocks: usize,
    pub scalar_register_blocks: usize,
    /// Where the accumulation registers share a file with the other vector registers, they start here.
    pub accumulator_offset: usize,
    pub(super) entry_offset: i64,
}

impl Descriptor {
    pub(super) fn parse(bytes: &[u8; 64]) -> Self {
        let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
        let bit = |word: u32, index: usize| word >> index & 1 == 1;
        let resources3 = word(11);
        let resources1 = word(12);
        let resources2 = word(13);
        let properties = word(14);
        let preload_length = (properties >> 16 & 0x7f) as usize;
        let preload_offset = (properties >> 23) as usize;
        Self {
            static_lds_bytes: word(0),
            scratch_bytes_per_lane: word(1),
            user_registers: (UserRegister::ALL.into_iter())
                .filter(|&register| bit(properties, register as usize))
                .collect(),
            user_register_count: (resources2 >> 1 & 0x1f) as usize,
            workgroup_ids: [7, 8, 9].map(|index| bit(resources2, index)),
            workgroup_info: bit(resources2, 10),
            wgp_mode: bit(resources1, 29),
            preloaded_words: preload_offset..preload_offset + preload_length,
            float_mode: (resources1 >> 12) as u8,
            dx10_clamp: bit(resources1, 21),
            ieee_mode: bit(resources1, 23),
            fp16_overflow: bit(resources1, 26),
            scratch_offset: bit(resources2, 0),
            thread_ids: (resources2 >> 11 & 3) as usize + 1,
            vector_register_blocks: (resources1 & 0x3f) as usize + 1,
            scalar_register_blocks: (resources1 >> 6 & 0xf) as usize + 1,
            accumulator_offset: 4 * ((resources3 & 0x3f) as usize + 1),
            entry_offset: i64::from(word(5) as i32) << 32 | i64::from(word(4)),
        }
    }
}
