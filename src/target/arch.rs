//! The GPUs that a module can name.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};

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
    Gfx1150,
    Gfx1151,
    Gfx1200,
    Gfx1201,
    Sm80,
    Sm90,
}

impl Arch {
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
        !matches!(self, Arch::Sm80 | Arch::Sm90)
    }

    pub fn warp_size(self) -> usize {
        match self {
            Arch::Gfx908 | Arch::Gfx90a | Arch::Gfx942 | Arch::Gfx950 => 64,
            _ => 32,
        }
    }
}
