//! Options as far as one source gives them: the flags, a kernel's metadata, or its module.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::builder::BoolishValueParser;
use itertools::Itertools;
use serde::{Deserialize, Deserializer, de};
use strum::IntoEnumIterator;

use super::BackEnd;
pub(super) use super::option_table::refuse_changes;
use super::option_table::{MOST_STAGES, MOST_WAVES_PER_EU};
use crate::ir::Version;
use crate::passes::plan::Plan;
use crate::passes::{CodegenOptions, Language, Options, Pass, Pingpong};
use crate::target::Arch;

// The fields' comments are the flags' help, and their names are the `options` of a GEMM description.
#[derive(Clone, Debug, Default, PartialEq, clap::Args, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Kernel options (else from NAME.json, the module, or the default)")]
pub struct Settings {
    #[arg(long, value_parser = parse_arch, help = format!("The GPU [default: {}]", Arch::DEFAULT))]
    pub arch: Option<Arch>,
    /// Warps in a workgroup [default: 4]
    #[arg(long, value_name = "N")]
    pub num_warps: Option<usize>,
    /// Stages of the software pipeline [default: 2]
    #[arg(long, value_name = "N")]
    pub num_stages: Option<usize>,
    /// M and N of the matrix instruction; 0 lets the pass choose [default: 0]
    #[arg(long, value_name = "N")]
    pub matrix_instr_nonkdim: Option<usize>,
    /// Matrix instructions whose operands one LDS read fetches [default: 1]
    #[arg(long, value_name = "N")]
    pub kpack: Option<usize>,
    /// Warps that each SIMD must have room for; 0 asks for nothing
    #[arg(long, value_name = "N")]
    pub waves_per_eu: Option<usize>,
    /// Copy from global memory straight to LDS (--async-copy=false turns it off)
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub async_copy: Option<bool>,
    /// auto, off, or a schedule to force: one-cluster, two-cluster, four-cluster, chained-dot, async, two-step
    #[arg(long, value_name = "SCHEDULE")]
    #[serde(deserialize_with = "read_pingpong")]
    pub pingpong: Option<Pingpong>,
    /// Order the loops as this plan file says, in place of Triton's schedule
    #[arg(long, value_name = "FILE", value_parser = read_plan)]
    #[serde(skip)]
    pub plan: Option<Arc<Plan>>,
    /// Transpose operands in registers on their way to LDS (--in-thread-transpose=false turns it off)
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub in_thread_transpose: Option<bool>,
    /// The Triton version whose decisions to reproduce, 3.5 to 3.9 [default: the input's]
    #[arg(long, value_name = "VERSION", value_parser = parse_rules)]
    pub rules: Option<Version>,
    /// Add the concurrency sanitizer's checks
    #[arg(long)]
    #[serde(skip)]
    pub sanitize: bool,
    /// The last pass that the file has been through, or `final` for a cached .ttgir [default: judged from the file]
    #[arg(long, value_name = "PASS", value_parser = Settings::parse_stage)]
    #[serde(skip)]
    pub stage: Option<Pass>,
    /// For a code object, the LDS that a launch adds to what the code declares [default: `shared` in NAME.json]
    #[arg(long, value_name = "BYTES")]
    #[serde(skip)]
    pub lds: Option<usize>,
    /// Only a kernel's metadata gives these
    #[arg(skip)]
    #[serde(skip)]
    pub codegen: Option<CodegenOptions>,
    /// Only the kernel's file gives this
    #[arg(skip)]
    #[serde(skip)]
    pub language: Option<Language>,
    /// The flags about Python give this
    #[arg(skip)]
    #[serde(skip)]
    pub back_end: Option<Arc<BackEnd>>,
}

pub fn parse_arch(text: &str) -> Result<Arch, String> {
    let name = text.split(':').next().unwrap_or(text);
    name.parse().map_err(|_| Arch::refusal(text))
}

pub(super) fn parse_rules(text: &str) -> Result<Version, String> {
    Version::from_release(text)
        .ok_or_else(|| format!("`{text}` is not one of the Triton versions {}", Version::iter().join(", ")))
}

fn read_plan(path: &str) -> Result<Arc<Plan>, String> {
    let plan = super::read_text(Path::new(path)).and_then(|source| Plan::from_json(&source.text));
    plan.map(Arc::new).map_err(|error| crate::text::printable(&format!("{error:#}")))
}

fn read_pingpong<'de, D: Deserializer<'de>>(reader: D) -> Result<Option<Pingpong>, D::Error> {
    Option::<String>::deserialize(reader)?.map(|text| text.parse().map_err(de::Error::custom)).transpose()
}

impl Settings {
    pub fn parse_stage(text: &str) -> Result<Pass, String> {
        match text {
            "final" => Ok(Pass::CACHED),
            _ => text.parse().map_err(|_| format!("expected {}, or final", Pass::iter().join(", "))),
        }
    }

    /// These settings, and `other`'s where they have none.
    pub fn or(&self, other: &Settings) -> Settings {
        Settings {
            arch: self.arch.or(other.arch),
            num_warps: self.num_warps.or(other.num_warps),
            num_stages: self.num_stages.or(other.num_stages),
            matrix_instr_nonkdim: self.matrix_instr_nonkdim.or(other.matrix_instr_nonkdim),
            kpack: self.kpack.or(other.kpack),
            waves_per_eu: self.waves_per_eu.or(other.waves_per_eu),
            async_copy: self.async_copy.or(other.async_copy),
            pingpong: self.pingpong.or(other.pingpong),
            plan: self.plan.clone().or_else(|| other.plan.clone()),
            in_thread_transpose: self.in_thread_transpose.or(other.in_thread_transpose),
            rules: self.rules.or(other.rules),
            sanitize: self.sanitize || other.sanitize,
            stage: self.stage.or(other.stage),
            lds: self.lds.or(other.lds),
            codegen: self.codegen.clone().or_else(|| other.codegen.clone()),
            language: self.language.or(other.language),
            back_end: self.back_end.clone().or_else(|| other.back_end.clone()),
        }
    }

    /// The options, with defaults for all that is not set.
    pub fn options(&self) -> Options {
        let default = Options::new(self.arch.unwrap_or(Arch::DEFAULT), self.rules.unwrap_or(Version::NEWEST));
        Options {
            language: self.language.unwrap_or_default(),
            num_warps: self.num_warps.unwrap_or(default.num_warps),
            num_stages: self.num_stages.unwrap_or(default.num_stages),
            matrix_instr_nonkdim: self.matrix_instr_nonkdim.unwrap_or(default.matrix_instr_nonkdim),
            kpack: self.kpack.unwrap_or(default.kpack),
            waves_per_eu: self.waves_per_eu.unwrap_or(default.waves_per_eu),
            async_copy: self.async_copy.unwrap_or(default.async_copy),
            pingpong: self.pingpong.unwrap_or(default.pingpong),
            in_thread_transpose: self.in_thread_transpose.unwrap_or(default.in_thread_transpose),
            sanitize: self.sanitize,
            codegen: self.codegen.clone().unwrap_or_default(),
            ..default
        }
    }
}

/// Refuses options that no GPU or pass can follow.
pub fn validate(options: &Options) -> Result<()> {
    let Options { arch, num_warps, num_stages, matrix_instr_nonkdim, kpack, waves_per_eu, .. } = *options;
    let most_warps = 1024 / arch.warp_size();
    ensure!(
        num_warps.is_power_of_two() && num_warps <= most_warps,
        "num_warps is {num_warps}, but on {arch} it must be a power of two up to {most_warps}"
    );
    ensure!(num_stages <= MOST_STAGES, "num_stages is {num_stages}, but the limit is {MOST_STAGES}");
    ensure!(
        matches!(matrix_instr_nonkdim, 0 | 4 | 16 | 32),
        "matrix_instr_nonkdim is {matrix_instr_nonkdim}, but it must be 0, 4, 16 or 32"
    );
    ensure!(matches!(kpack, 1 | 2 | 4), "kpack is {kpack}, but it must be 1, 2 or 4");
    ensure!(waves_per_eu <= MOST_WAVES_PER_EU, "waves_per_eu is {waves_per_eu}, but the limit is {MOST_WAVES_PER_EU}");
    Ok(())
}
