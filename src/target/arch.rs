//! The GPUs that a module can name, and where each is described.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoEnumIterator};

use super::gpus::{cdna1, cdna2, cdna3, cdna4, nvidia, rdna3, rdna4};
use super::lds::LdsLanes;
use super::{InstructionSet, Resources};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, EnumIter, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Arch {
    Gfx908,
    Gfx90a,
    Gfx942,
    Gfx950,
    Gfx1100,
    Gfx1101,
    Gfx1102,
    Gfx1103,
    Gfx1150,
    Gfx1151,
    Gfx1152,
    Gfx1153,
    Gfx1200,
    Gfx1201,
    Sm80,
    Sm90,
}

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

/// What can differ between the GPUs of a family.
pub struct Gpu {
    pub family: Family,
    /// The lanes of a warp in Triton's kernels. RDNA can also run warps of 64.
    pub warp_size: usize,
    pub resources: Resources,
}

impl Arch {
    /// The GPU of a kernel that names none.
    pub const DEFAULT: Arch = Arch::Gfx942;

    fn gpu(self) -> &'static Gpu {
        match self {
            Arch::Gfx908 => &cdna1::GFX908,
            Arch::Gfx90a => &cdna2::GFX90A,
            Arch::Gfx942 => &cdna3::GFX942,
            Arch::Gfx950 => &cdna4::GFX950,
            Arch::Gfx1100 | Arch::Gfx1101 | Arch::Gfx1151 => &rdna3::WITH_1536_REGISTERS,
            Arch::Gfx1102 | Arch::Gfx1103 | Arch::Gfx1150 | Arch::Gfx1152 | Arch::Gfx1153 => {
                &rdna3::WITH_1024_REGISTERS
            }
            Arch::Gfx1200 | Arch::Gfx1201 => &rdna4::GFX120X,
            Arch::Sm80 => &nvidia::SM80,
            Arch::Sm90 => &nvidia::SM90,
        }
    }

    /// Why a name that is no case of `Arch` is refused.
    pub fn refusal(name: &str) -> String {
        let known = Arch::iter().join(", ");
        if name.contains("gfx125") {
            return format!(
                "`{name}` is not supported yet: wavepong has no model of its matrix instructions, TDM copies and wait \
                 counters. The GPUs that it knows are {known}"
            );
        }
        format!("`{name}` is not a known GPU; they are {known}")
    }

    /// Reads a module's `ttg.target`, such as `hip:gfx942` or `cuda:90`.
    pub fn from_triton_target(target: &str) -> Option<Arch> {
        match target.split_once(':')? {
            ("hip", name) => name.split(':').next()?.parse().ok(),
            ("cuda", capability) => format!("sm{capability}").parse().ok(),
            _ => None,
        }
    }

    /// The value of a module's `ttg.target`.
    pub fn triton_target(self) -> String {
        match self.to_string().strip_prefix("sm") {
            Some(capability) => format!("cuda:{capability}"),
            None => format!("hip:{self}"),
        }
    }

    pub fn is_amd(self) -> bool {
        self.instruction_set().is_some()
    }

    pub fn family(self) -> Family {
        self.gpu().family
    }

    pub fn warp_size(self) -> usize {
        self.gpu().warp_size
    }

    pub fn resources(self) -> Resources {
        self.gpu().resources
    }

    /// `None` for NVIDIA, whose machine code we neither write nor read.
    pub fn instruction_set(self) -> Option<&'static InstructionSet> {
        self.family().instruction_set()
    }
}

impl Family {
    /// `None` for NVIDIA, whose machine code we neither write nor read.
    pub fn instruction_set(self) -> Option<&'static InstructionSet> {
        match self {
            Family::Cdna1 => Some(&cdna1::INSTRUCTION_SET),
            Family::Cdna2 => Some(&cdna2::INSTRUCTION_SET),
            Family::Cdna3 => Some(&cdna3::INSTRUCTION_SET),
            Family::Cdna4 => Some(&cdna4::INSTRUCTION_SET),
            Family::Rdna3 => Some(&rdna3::INSTRUCTION_SET),
            Family::Rdna4 => Some(&rdna4::INSTRUCTION_SET),
            Family::Nvidia => None,
        }
    }

    pub(super) fn lds_lanes(self) -> &'static LdsLanes {
        match self {
            Family::Cdna1 => &cdna1::LDS_LANES,
            Family::Cdna2 => &cdna2::LDS_LANES,
            Family::Cdna3 => &cdna3::LDS_LANES,
            Family::Cdna4 => &cdna4::LDS_LANES,
            Family::Rdna3 => &rdna3::LDS_LANES,
            Family::Rdna4 => &rdna4::LDS_LANES,
            Family::Nvidia => &nvidia::LDS_LANES,
        }
    }

    /// The widths in bits, per lane, at which an AMD GPU's global load can go straight to LDS.
    pub fn direct_to_lds_bits(self) -> &'static [usize] {
        self.instruction_set().map_or(&[], |set| set.direct_to_lds_bits)
    }
}
