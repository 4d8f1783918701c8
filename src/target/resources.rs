//! What one compute unit has to share out, and how many workgroups fit on it.

/// One compute unit: on RDNA a workgroup processor, on NVIDIA an SM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resources {
    /// The most threads that one workgroup may have.
    pub workgroup_threads: usize,
    /// The most LDS that one workgroup may have, in bytes.
    pub lds_bytes: usize,
    /// The LDS that all resident workgroups share.
    pub unit_lds_bytes: usize,
    /// A workgroup's LDS is rounded up to a multiple of this many bytes.
    pub lds_granule: usize,
    pub simds: usize,
    pub warps_per_simd: usize,
    /// The vector registers of one SIMD lane, which its resident warps share.
    pub registers_per_lane: usize,
    /// A warp's registers are rounded up to a multiple of this.
    pub register_granule: usize,
}

impl Resources {
    /// How many workgroups fit on the unit.
    pub fn workgroups(&self, warps: usize, registers: usize, lds_bytes: usize) -> usize {
        let by_registers = self.occupancy(registers) * self.simds / warps.max(1);
        if lds_bytes == 0 {
            return by_registers;
        }
        let by_lds = self.unit_lds_bytes / lds_bytes.next_multiple_of(self.lds_granule);
        by_registers.min(by_lds)
    }

    /// How many warps that hold `registers` each fit on a SIMD.
    fn occupancy(&self, registers: usize) -> usize {
        let allocated = registers.max(1).next_multiple_of(self.register_granule);
        (self.registers_per_lane / allocated).min(self.warps_per_simd)
    }
}

#[cfg(test)]
mod tests {
    use crate::target::Arch;

    #[test]
    fn lds_is_shared_out_in_whole_blocks() {
        let fitting = |arch: Arch, lds_bytes| arch.resources().workgroups(1, 8, lds_bytes);
        assert_eq!(fitting(Arch::Gfx950, 32000), 5);
        assert_eq!(fitting(Arch::Gfx950, 32768), 4);
        assert_eq!(fitting(Arch::Gfx942, 21504), 3);
        assert_eq!(fitting(Arch::Gfx942, 21505), 2);
        assert_eq!(fitting(Arch::Gfx1100, 43008), 3);
        assert_eq!(fitting(Arch::Gfx1100, 43009), 2);
    }
}
