//! The settings that the passes and the code generator follow.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use strum::{Display, EnumIter, EnumString, IntoEnumIterator};

use super::Language;
use super::rules::Defaults;
use crate::ir::Version;
use crate::target::Arch;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    pub language: Language,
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
    /// Whether our build only ranks schedules for Triton to build. It is then not tuned further than Triton's would be.
    pub only_ranks: bool,
    pub codegen: CodegenOptions,
}

/// What a kernel's metadata says of its numbers and its machine code. No flag sets these.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CodegenOptions {
    /// Whether a product and a sum may become one FMA.
    pub fp_fusion: bool,
    /// Whether instructions may take a subnormal f32 for zero.
    pub flush_denormals: bool,
    /// On RDNA, whether a workgroup keeps to one compute unit of a pair.
    pub cu_mode: bool,
    /// Whether the launch must keep all workgroups resident. It changes no instruction.
    pub cooperative_grid: bool,
    pub schedule_hints: Vec<String>,
    /// Names and values of LLVM function attributes.
    pub llvm_attributes: Vec<(String, String)>,
    /// Whether to make buffer ops, if that is not left to the rules.
    pub buffer_ops: Option<bool>,
    /// Whether Triton was told to run its pingpong pass whatever the GPU.
    pub pingpong_on_any_gpu: bool,
    /// What we cannot build. Only compiling refuses these, so that Triton's build of the kernel can still be judged.
    pub unsupported: Vec<UnsupportedField>,
}

/// A field of a kernel's metadata, with a value that we cannot honour.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct UnsupportedField {
    pub name: &'static str,
    pub value: serde_json::Value,
    pub reason: &'static str,
}

impl CodegenOptions {
    /// The schedule hint that has LLVM interleave the exponentials of an attention loop with its matrix instructions.
    pub const ATTENTION_HINT: &str = "attention";
}

impl Default for CodegenOptions {
    fn default() -> Self {
        CodegenOptions {
            fp_fusion: true,
            flush_denormals: false,
            cu_mode: false,
            cooperative_grid: false,
            schedule_hints: Vec::new(),
            llvm_attributes: Vec::new(),
            buffer_ops: None,
            pingpong_on_any_gpu: false,
            unsupported: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pingpong {
    /// As the rules decide, including whether Triton runs the pass on this GPU at all.
    Auto,
    Off,
    /// This schedule, past any heuristic condition but no correctness one.
    Forced(Schedule),
}

/// Its `Display` is the id, as flags and JSON spell it.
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

impl Schedule {
    pub fn title(self) -> &'static str {
        match self {
            Schedule::OneCluster => "one cluster",
            Schedule::TwoCluster => "two clusters",
            Schedule::FourCluster => "four clusters",
            Schedule::ChainedDot => "chained dots",
            Schedule::Async => "async copies",
            Schedule::TwoStep => "two steps",
        }
    }
}

impl Options {
    /// What Triton of this version does on this GPU when nothing is asked for.
    pub fn new(arch: Arch, rules: Version) -> Options {
        let defaults = Defaults::of(rules, arch);
        Options {
            language: Language::Triton,
            arch,
            num_warps: 4,
            num_stages: defaults.num_stages,
            matrix_instr_nonkdim: 0,
            kpack: 1,
            waves_per_eu: defaults.waves_per_eu,
            async_copy: defaults.async_copy,
            pingpong: Pingpong::Auto,
            in_thread_transpose: defaults.in_thread_transpose,
            rules,
            sanitize: false,
            only_ranks: false,
            codegen: CodegenOptions::default(),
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
