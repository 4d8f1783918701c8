//! What the user can change about a kernel, by name.

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use strum::{Display, EnumIter, EnumString, IntoEnumIterator};

use crate::input::Kernel;
use crate::input::gemm::{Description, Dtype};
use crate::ir::Version;
use crate::passes::{Options, Pass, Schedule};
use crate::target::Arch;

/// The names are those of the command line's flags, and lessons use them too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Setting {
    NumWarps,
    NumStages,
    MatrixInstrNonkdim,
    Kpack,
    InThreadTranspose,
    AsyncCopy,
    Pingpong,
    Rules,
    WavesPerEu,
    Arch,
    TileM,
    TileN,
    TileK,
    Type,
    TransposeA,
    TransposeB,
    MaskMn,
    MaskK,
    Persistent,
}

/// A setting and its new value.
pub type Change = (Setting, String);

impl Setting {
    /// `None` for a GEMM's setting when the kernel is no GEMM description.
    pub fn value(self, kernel: &Kernel) -> Option<String> {
        let (options, gemm) = (&kernel.options, kernel.gemm.as_ref());
        let switch = |on: bool| if on { "on" } else { "off" }.to_owned();
        Some(match self {
            Setting::NumWarps => options.num_warps.to_string(),
            Setting::NumStages => options.num_stages.to_string(),
            Setting::MatrixInstrNonkdim => options.matrix_instr_nonkdim.to_string(),
            Setting::Kpack => options.kpack.to_string(),
            Setting::InThreadTranspose => switch(options.in_thread_transpose),
            Setting::AsyncCopy => switch(options.async_copy),
            Setting::Pingpong => options.pingpong.to_string(),
            Setting::Rules => options.rules.to_string(),
            Setting::WavesPerEu => options.waves_per_eu.to_string(),
            Setting::Arch => options.arch.to_string(),
            Setting::TileM => gemm?.tile[0].to_string(),
            Setting::TileN => gemm?.tile[1].to_string(),
            Setting::TileK => gemm?.tile[2].to_string(),
            Setting::Type => gemm?.a.to_string(),
            Setting::TransposeA => switch(gemm?.transpose_a),
            Setting::TransposeB => switch(gemm?.transpose_b),
            Setting::MaskMn => switch(gemm?.mask_mn),
            Setting::MaskK => switch(gemm?.mask_k),
            Setting::Persistent => switch(gemm?.persistent),
        })
    }

    pub fn choices(self) -> Vec<String> {
        fn all<T: ToString>(values: impl IntoIterator<Item = T>) -> Vec<String> {
            values.into_iter().map(|value| value.to_string()).collect()
        }
        match self {
            Setting::NumWarps => all([1, 2, 4, 8, 16]),
            Setting::NumStages => all(1..=4),
            Setting::MatrixInstrNonkdim => all([0, 16, 32]),
            Setting::Kpack => all([1, 2]),
            Setting::Pingpong => [all(["off", "auto"]), all(Schedule::iter())].concat(),
            Setting::Rules => all(Version::iter()),
            Setting::WavesPerEu => all(0..=8),
            Setting::Arch => all(Arch::iter().filter(|arch| arch.is_amd())),
            Setting::TileM | Setting::TileN | Setting::TileK => all([16, 32, 64, 128, 256, 512]),
            Setting::Type => all(Dtype::iter().filter(|&dtype| dtype != Dtype::I32)),
            _ => all(["off", "on"]),
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Setting::NumWarps => "warps in a workgroup",
            Setting::NumStages => "pipeline stages; 1 turns pipelining off",
            Setting::MatrixInstrNonkdim => "the matrix instruction's M and N; 0 is automatic",
            Setting::Kpack => "instructions' worth of K per LDS read",
            Setting::InThreadTranspose => "transpose in registers before storing to LDS",
            Setting::AsyncCopy => "copy from global memory straight to LDS",
            Setting::Pingpong => "a named schedule is forced past the heuristics",
            Setting::Rules => "the Triton version whose decisions to make",
            Setting::WavesPerEu => "warps per SIMD to leave registers for",
            Setting::Arch => "the GPU",
            Setting::TileM => "rows of C per workgroup",
            Setting::TileN => "columns of C per workgroup",
            Setting::TileK => "depth of one iteration",
            Setting::Type => "the type of A and B",
            Setting::TransposeA => "A is stored as K rows of M",
            Setting::TransposeB => "B is stored as N rows of K",
            Setting::MaskMn => "M and N need not be multiples of the tile",
            Setting::MaskK => "K need not be a multiple of the tile",
            Setting::Persistent => "each workgroup walks several tiles",
        }
    }

    /// Whether the kernel has this setting, and the pass that reads it is still to come.
    pub fn is_open(self, kernel: &Kernel) -> bool {
        let first_reader = match self {
            Setting::NumWarps | Setting::Arch => Pass::AssignLayouts,
            Setting::MatrixInstrNonkdim | Setting::Kpack => Pass::SelectMatrix,
            Setting::NumStages | Setting::AsyncCopy => Pass::AssignLatencies,
            Setting::InThreadTranspose => Pass::Transpose,
            Setting::Pingpong | Setting::Rules => Pass::Pingpong,
            Setting::WavesPerEu => return true,
            _ => return kernel.gemm.is_some(),
        };
        kernel.done < first_reader
    }

    /// The change to the next value up or down the list, if there is one.
    pub fn nudged(self, kernel: &Kernel, by: isize) -> Option<Change> {
        let (choices, value) = (self.choices(), self.value(kernel)?);
        let next = match choices.iter().position(|choice| *choice == value) {
            Some(index) => index.checked_add_signed(by)?,
            None => 0,
        };
        Some((self, choices.get(next)?.clone()))
    }

    fn set(self, options: &mut Options, gemm: &mut Option<Description>, value: &str) -> Result<()> {
        ensure!(
            self.choices().iter().any(|choice| choice == value),
            "{self} is one of {}, not {value}",
            self.choices().join(", ")
        );
        let is_on = value == "on";
        let gemm = gemm.as_mut().context("only a GEMM description has this setting");
        match self {
            Setting::NumWarps => options.num_warps = value.parse()?,
            Setting::NumStages => options.num_stages = value.parse()?,
            Setting::MatrixInstrNonkdim => options.matrix_instr_nonkdim = value.parse()?,
            Setting::Kpack => options.kpack = value.parse()?,
            Setting::InThreadTranspose => options.in_thread_transpose = is_on,
            Setting::AsyncCopy => options.async_copy = is_on,
            Setting::Pingpong => options.pingpong = value.parse().map_err(|error| anyhow!("{error}"))?,
            Setting::Rules => retarget(options, options.arch, value.parse()?),
            Setting::WavesPerEu => options.waves_per_eu = value.parse()?,
            Setting::Arch => retarget(options, value.parse()?, options.rules),
            Setting::TileM => gemm?.tile[0] = value.parse()?,
            Setting::TileN => gemm?.tile[1] = value.parse()?,
            Setting::TileK => gemm?.tile[2] = value.parse()?,
            Setting::Type => {
                let gemm = gemm?;
                (gemm.a, gemm.b, gemm.c, gemm.tf32) = (value.parse()?, None, None, false);
            }
            Setting::TransposeA => gemm?.transpose_a = is_on,
            Setting::TransposeB => gemm?.transpose_b = is_on,
            Setting::MaskMn => gemm?.mask_mn = is_on,
            Setting::MaskK => gemm?.mask_k = is_on,
            Setting::Persistent => gemm?.persistent = is_on,
        }
        Ok(())
    }
}

/// Switches that stood at the old GPU's and version's defaults take the new ones'.
fn retarget(options: &mut Options, arch: Arch, rules: Version) {
    let (old, new) = (Options::new(options.arch, options.rules), Options::new(arch, rules));
    if options.async_copy == old.async_copy {
        options.async_copy = new.async_copy;
    }
    if options.in_thread_transpose == old.in_thread_transpose {
        options.in_thread_transpose = new.in_thread_transpose;
    }
    (options.arch, options.rules) = (arch, rules);
}

/// The kernel with other settings.
pub fn changed(kernel: &Kernel, changes: &[Change]) -> Result<Kernel> {
    let (mut options, mut gemm) = (kernel.options.clone(), kernel.gemm.clone());
    for (setting, value) in changes {
        ensure!(
            setting.is_open(kernel),
            "this input has already fixed {setting}; open its .ttir or a GEMM description"
        );
        setting.set(&mut options, &mut gemm, value)?;
    }
    match gemm.filter(|gemm| Some(gemm) != kernel.gemm.as_ref()) {
        Some(gemm) => kernel.with_gemm(gemm)?.with_options(options),
        None => kernel.with_options(options),
    }
}

/// The changes that lead from one kernel's settings to another's.
pub fn differences(from: &Kernel, to: &Kernel) -> Vec<Change> {
    let differing = Setting::iter().filter(|setting| setting.value(from) != setting.value(to));
    differing.filter_map(|setting| Some((setting, setting.value(to)?))).collect()
}

/// Such as "num-warps 4, kpack 2".
pub fn in_words(changes: &[Change]) -> String {
    changes.iter().map(|(setting, value)| format!("{setting} {value}")).join(", ")
}
