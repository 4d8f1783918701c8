//! Each GPU's family, and what one of its compute units has to share out.

use super::Arch;

/// GPUs with the same instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    Cdna1,
    Cdna2,
    Cdna3,
    Cdna4,
    Rdna3,
    Rdna4,
    Nvidia,
}

impl Family {
    /// The `version` of its `amd_mfma` encodings.
    pub fn mfma_version(self) -> Option<usize> {
        let families = [Self::Cdna1, Self::Cdna2, Self::Cdna3, Self::Cdna4];
        families.iter().position(|&family| family == self).map(|index| index + 1)
    }

    /// The `version` of its `amd_wmma` encodings.
    pub fn wmma_version(self) -> Option<usize> {
        [Self::Rdna3, Self::Rdna4].iter().position(|&family| family == self).map(|index| index + 1)
    }

    /// The widths in bits, per lane, at which a global load can go straight to LDS.
    pub fn direct_to_lds_bits(self) -> &'static [usize] {
        match self {
            Self::Cdna1 | Self::Cdna2 | Self::Cdna3 => &[32, 16, 8],
            Self::Cdna4 => &[128, 32, 16, 8],
            _ => &[],
        }
    }
}

/// One compute unit: on RDNA a workgroup processor, on NVIDIA an SM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resources {
    /// The most LDS that one workgroup may have, in bytes.
    pub lds_bytes: usize,
    /// The LDS that all resident workgroups share.
    pub unit_lds_bytes: usize,
    pub simds: usize,
    pub warps_per_simd: usize,
    /// The vector registers of one SIMD lane, which its resident warps share.
    pub registers_per_lane: usize,
    /// A warp's registers are rounded up to a multiple of this.
    pub register_granule: usize,
}

impl Resources {
    /// How many warps that hold `registers` each fit on a SIMD.
    fn occupancy(&self, registers: usize) -> usize {
        let granules = registers.max(1).div_ceil(self.register_granule);
        (self.registers_per_lane / self.register_granule / granules).min(self.warps_per_simd)
    }

    /// How many workgroups fit on the unit.
    pub fn workgroups(&self, warps: usize, registers: usize, lds_bytes: usize) -> usize {
        let by_registers = self.occupancy(registers) * self.simds / warps.max(1);
        by_registers.min(self.unit_lds_bytes / lds_bytes.max(1))
    }
}

impl Arch {
    pub fn family(self) -> Family {
        use Arch::*;
        match self {
            Gfx908 => Family::Cdna1,
            Gfx90a => Family::Cdna2,
            Gfx942 => Family::Cdna3,
            Gfx950 => Family::Cdna4,
            Gfx1100 | Gfx1101 | Gfx1102 | Gfx1150 | Gfx1151 => Family::Rdna3,
            Gfx1200 | Gfx1201 => Family::Rdna4,
            Sm80 | Sm90 => Family::Nvidia,
        }
    }

    pub fn resources(self) -> Resources {
        use Arch::*;
        let (lds_kib, unit_lds_kib, warps_per_simd, registers_per_lane, register_granule) = match self {
            Gfx908 => (64, 64, 10, 256, 4),
            Gfx90a | Gfx942 => (64, 64, 8, 512, 8),
            Gfx950 => (160, 160, 8, 512, 8),
            Gfx1100 | Gfx1101 | Gfx1151 | Gfx1200 | Gfx1201 => (64, 128, 16, 1536, 24),
            Gfx1102 | Gfx1150 => (64, 128, 16, 1024, 16),
            Sm80 => (163, 164, 16, 512, 8),
            Sm90 => (227, 228, 16, 512, 8),
        };
        Resources {
            lds_bytes: lds_kib * 1024,
            unit_lds_bytes: unit_lds_kib * 1024,
            simds: 4,
            warps_per_simd,
            registers_per_lane,
            register_granule,
        }
    }
}
