//! The settings that the passes and the code generator follow.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use strum::{Display, EnumIter, EnumString, IntoEnumIterator};

use crate::ir::Version;
use crate::target::{Arch, Family};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    pub arch: Arch,
    pub num_warps: usize,
    pub num_stages: usize,
    /// The matrix instruction's M and N; 0 leaves the choice to the pass.
    pub matrix_instr_nonkdim: usize,
    pub kpack: usize,
    pub waves_per_eu: usize,
    pub async_copy: bool,
    pub pingpong: Pingpong,
    pub in_thread_transpose: bool,
    /// Whose decisions to reproduce.
    pub rules: Version,
    /// Whether to add the concurrency sanitizer's checks.
    pub sanitize: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pingpong {
    /// As the rules decide, including whether Triton runs the pass on this GPU at all.
    Auto,
    Off,
    /// This schedule, past any heuristic condition but no correctness one.
    Forced(Schedule),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Schedule {
    OneCluster,
    TwoCluster,
    FourCluster,
    ChainedDot,
    Async,
    TwoStep,
}

impl Options {
    /// What Triton of this version does on this GPU when nothing is asked for.
    pub fn new(arch: Arch, rules: Version) -> Options {
        Options {
            arch,
            num_warps: 4,
            num_stages: if arch.is_amd() { 2 } else { 3 },
            matrix_instr_nonkdim: 0,
            kpack: 1,
            waves_per_eu: usize::from(rules == Version::V3_5),
            async_copy: arch == Arch::Gfx950 && rules >= Version::V3_8,
            pingpong: Pingpong::Auto,
            in_thread_transpose: arch == Arch::Gfx942
                || matches!(arch.family(), Family::Rdna3 | Family::Rdna4) && rules >= Version::V3_8,
            rules,
            sanitize: false,
        }
    }
}

impl fmt::Display for Pingpong {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Pingpong::Auto => f.write_str("auto"),
            Pingpong::Off => f.write_str("off"),
            Pingpong::Forced(schedule) => schedule.fmt(f),
        }
    }
}

impl FromStr for Pingpong {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "auto" => Ok(Pingpong::Auto),
            "off" => Ok(Pingpong::Off),
            _ => text
                .parse()
                .map(Pingpong::Forced)
                .map_err(|_| format!("expected auto, off, {}", Schedule::iter().join(", "))),
        }
    }
}
