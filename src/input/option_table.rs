//! The one description of each thing that the user can change about a kernel: its values, the passes that read it,
//! and how to get and set it.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, ensure};
use strum::{Display, EnumIter, EnumString, IntoEnumIterator};

use super::Kernel;
use super::gemm::{Description, Dtype};
use crate::ir::Version;
use crate::passes::{Language, Options, Pass, Pingpong, Schedule};
use crate::target::Arch;

pub(super) const MOST_STAGES: usize = 16;
pub(super) const MOST_WAVES_PER_EU: usize = 16;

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

/// The values of all settings, while some of them are being changed.
pub struct Choices {
    options: Options,
    gemm: Option<Description>,
    tile: Option<[usize; 3]>,
    /// For a kernel that is no description.
    keeps_k_masks: bool,
}

impl Choices {
    pub fn of(kernel: &Kernel) -> Choices {
        Choices {
            options: kernel.options.clone(),
            gemm: kernel.gemm.clone(),
            tile: kernel.tile(),
            keeps_k_masks: kernel.masked.is_none(),
        }
    }

    pub fn apply_to(self, kernel: &Kernel) -> Result<Kernel> {
        let reshaped = match (self.gemm, self.tile) {
            // Another type may need another tile, so a description changes in one step.
            (Some(gemm), Some(tile)) if Some(&gemm) != kernel.gemm.as_ref() => {
                kernel.with_gemm(gemm.with_tile(tile))?
            }
            (_, Some(tile)) => kernel.with_tile(tile)?,
            (_, None) => kernel.clone(),
        };
        reshaped.with_k_masks(self.keeps_k_masks)?.with_options(self.options)
    }
}

struct Row {
    meaning: &'static str,
    /// The usual values. Numbers are in ascending order.
    choices: Vec<String>,
    field: Field,
}

/// Where a setting is kept, with the functions that read and write it as text.
enum Field {
    Option {
        readers: Readers,
        get: fn(&Options) -> String,
        set: fn(&mut Options, &str) -> Result<()>,
    },
    Gemm {
        get: fn(&Description) -> String,
        set: fn(&mut Description, &str) -> Result<()>,
    },
    Tile {
        axis: usize,
    },
    /// In a GEMM description, or in the IR of a kernel that has them.
    KMasks,
}

enum Readers {
    /// From the first pass that builds the option into the module to the last one that looks at it.
    Passes(RangeInclusive<Pass>),
    CodeGenerator,
}

/// The `Field` of an option or of a GEMM description that is simply assigned.
macro_rules! field {
    (options.$name:ident, $readers:expr) => {
        Field::Option {
            readers: $readers,
            get: |options| options.$name.to_text(),
            set: |options, text| Text::from_text(text).map(|value| options.$name = value),
        }
    };
    (gemm.$($place:tt)+) => {
        Field::Gemm {
            get: |gemm| gemm.$($place)+.to_text(),
            set: |gemm, text| Text::from_text(text).map(|value| gemm.$($place)+ = value),
        }
    };
}

impl Setting {
    fn row(self) -> Row {
        use Pass::{AssignLatencies, AssignLayouts, Pipeline, SelectMatrix, Transpose};
        use Readers::{CodeGenerator, Passes};
        const SWITCH: [bool; 2] = [false, true];
        const TILE_SIDES: [usize; 6] = [16, 32, 64, 128, 256, 512];
        match self {
            Setting::NumWarps => Row {
                meaning: "warps in a workgroup",
                choices: texts([1, 2, 4, 8, 16]),
                field: field!(options.num_warps, Passes(AssignLayouts..=AssignLayouts)),
            },
            Setting::NumStages => Row {
                meaning: "pipeline stages; 1 turns pipelining off",
                choices: texts(1..=4),
                field: field!(options.num_stages, Passes(AssignLatencies..=Pass::Pingpong)),
            },
            Setting::MatrixInstrNonkdim => Row {
                meaning: "the matrix instruction's M and N; 0 is automatic",
                choices: texts([0, 16, 32]),
                field: field!(options.matrix_instr_nonkdim, Passes(SelectMatrix..=SelectMatrix)),
            },
            Setting::Kpack => Row {
                meaning: "instructions' worth of K per LDS read",
                choices: texts([1, 2]),
                field: field!(options.kpack, Passes(SelectMatrix..=SelectMatrix)),
            },
            Setting::InThreadTranspose => Row {
                meaning: "transpose in registers before storing to LDS",
                choices: texts(SWITCH),
                field: field!(options.in_thread_transpose, Passes(Transpose..=Transpose)),
            },
            Setting::AsyncCopy => Row {
                meaning: "copy from global memory straight to LDS",
                choices: texts(SWITCH),
                field: field!(options.async_copy, Passes(AssignLatencies..=Pipeline)),
            },
            Setting::Pingpong => Row {
                meaning: "a named schedule is forced past the heuristics",
                choices: texts(
                    [Pingpong::Off, Pingpong::Auto].into_iter().chain(Schedule::iter().map(Pingpong::Forced)),
                ),
                field: field!(options.pingpong, Passes(Pass::Pingpong..=Pass::Pingpong)),
            },
            Setting::Rules => Row {
                meaning: "the Triton version whose decisions to make",
                choices: texts(Version::iter()),
                field: Field::Option {
                    // Earlier passes read it too, but the versions' schedules can be compared on any earlier stage.
                    readers: Passes(Pass::Pingpong..=Pass::Pingpong),
                    get: |options| options.rules.to_text(),
                    set: |options, text| Text::from_text(text).map(|rules| retarget(options, options.arch, rules)),
                },
            },
            Setting::WavesPerEu => Row {
                meaning: "warps per SIMD to leave registers for",
                choices: texts(0..=8),
                field: field!(options.waves_per_eu, CodeGenerator),
            },
            Setting::Arch => Row {
                meaning: "the GPU",
                choices: texts(Arch::iter().filter(|arch| arch.is_amd())),
                field: Field::Option {
                    readers: Passes(AssignLayouts..=AssignLayouts),
                    get: |options| options.arch.to_text(),
                    set: |options, text| Text::from_text(text).map(|arch| retarget(options, arch, options.rules)),
                },
            },
            Setting::TileM => {
                Row { meaning: "rows of C per workgroup", choices: texts(TILE_SIDES), field: Field::Tile { axis: 0 } }
            }
            Setting::TileN => Row {
                meaning: "columns of C per workgroup",
                choices: texts(TILE_SIDES),
                field: Field::Tile { axis: 1 },
            },
            Setting::TileK => {
                Row { meaning: "depth of one iteration", choices: texts(TILE_SIDES), field: Field::Tile { axis: 2 } }
            }
            Setting::Type => Row {
                meaning: "the type of A and B",
                choices: texts(Dtype::iter().filter(|&dtype| dtype != Dtype::I32)),
                field: Field::Gemm { get: |gemm| gemm.a.to_text(), set: set_operand_type },
            },
            Setting::TransposeA => {
                Row { meaning: "A is stored as K rows of M", choices: texts(SWITCH), field: field!(gemm.transpose_a) }
            }
            Setting::TransposeB => {
                Row { meaning: "B is stored as N rows of K", choices: texts(SWITCH), field: field!(gemm.transpose_b) }
            }
            Setting::MaskMn => Row {
                meaning: "M and N need not be multiples of the tile",
                choices: texts(SWITCH),
                field: field!(gemm.mask_mn),
            },
            Setting::MaskK => {
                Row { meaning: "K need not be a multiple of the tile", choices: texts(SWITCH), field: Field::KMasks }
            }
            Setting::Persistent => Row {
                meaning: "each workgroup walks several tiles",
                choices: texts(SWITCH),
                field: field!(gemm.persistent),
            },
        }
    }

    pub fn meaning(self) -> &'static str {
        self.row().meaning
    }

    pub fn choices(self) -> Vec<String> {
        self.row().choices
    }

    /// The values that it can be changed to. Counts go on past their usual values.
    fn steps(self) -> Vec<String> {
        match self {
            Setting::NumStages => texts(1..=MOST_STAGES),
            Setting::WavesPerEu => texts(0..=MOST_WAVES_PER_EU),
            _ => self.choices(),
        }
    }

    /// `None` for a setting of the source that this kernel's source does not have.
    pub fn value(self, kernel: &Kernel) -> Option<String> {
        match self.row().field {
            Field::Option { get, .. } => Some(get(&kernel.options)),
            Field::Gemm { get, .. } => kernel.gemm.as_ref().map(get),
            Field::KMasks => match &kernel.gemm {
                Some(gemm) => Some(gemm.mask_k.to_text()),
                None => kernel.k_masks().map(|_| kernel.masked.is_none().to_text()),
            },
            Field::Tile { axis } => Some(kernel.tile()?[axis].to_text()),
        }
    }

    /// Whether the value suits the kernel is left to [`Choices::apply_to`].
    pub fn set(self, choices: &mut Choices, value: &str) -> Result<()> {
        let steps = self.steps();
        ensure!(steps.iter().any(|step| step == value), "{self} is one of {}, not {value}", steps.join(", "));
        match self.row().field {
            Field::Option { set, .. } => set(&mut choices.options, value),
            Field::Gemm { set, .. } => {
                set(choices.gemm.as_mut().context("only a GEMM description has this setting")?, value)
            }
            Field::KMasks => {
                let place = choices.gemm.as_mut().map_or(&mut choices.keeps_k_masks, |gemm| &mut gemm.mask_k);
                *place = Text::from_text(value)?;
                Ok(())
            }
            Field::Tile { axis } => {
                choices.tile.as_mut().context("the tile is built into the IR")?[axis] = Text::from_text(value)?;
                Ok(())
            }
        }
    }

    /// Whether the kernel has this setting, and no pass has built it in yet.
    pub fn is_open(self, kernel: &Kernel) -> bool {
        match self.row().field {
            Field::Option { readers: Readers::Passes(passes), .. } => kernel.last_choice() < *passes.start(),
            Field::Option { readers: Readers::CodeGenerator, .. } => true,
            Field::Gemm { .. } => kernel.gemm.is_some(),
            Field::Tile { .. } | Field::KMasks => self.value(kernel).is_some(),
        }
    }

    /// The change to the next value up or down, if there is one.
    pub fn nudged(self, kernel: &Kernel, by: isize) -> Option<(Setting, String)> {
        let choices = self.steps();
        let value = self.value(kernel)?;
        let next = if let Some(index) = choices.iter().position(|choice| *choice == value) {
            index.checked_add_signed(by)?
        } else if let Ok(number) = value.parse::<usize>() {
            // A flag can give a number that lies between the listed ones, or outside them.
            let above = choices.partition_point(|choice| choice.parse().is_ok_and(|choice: usize| choice < number));
            if by > 0 { above } else { above.checked_sub(1)? }
        } else {
            0
        };
        Some((self, choices.get(next)?.clone()))
    }
}

/// Refuses a change to an option that nothing is left to read. `done` is the file's last pass; `None` for machine code.
pub(super) fn refuse_changes(file: &str, done: Option<Pass>, made: &Options, wanted: &Options) -> Result<()> {
    // Another GPU moves the defaults of other options, so it is named first.
    for setting in [Setting::Arch].into_iter().chain(Setting::iter()) {
        let Field::Option { readers, get, .. } = setting.row().field else { continue };
        let will_be_read = match (readers, done) {
            (_, None) => false,
            (Readers::Passes(passes), Some(done)) => done < *passes.end(),
            (Readers::CodeGenerator, Some(_)) => true,
        };
        let old = get(made);
        let new = get(wanted);
        let remedy = match made.language {
            Language::Triton => "pass the kernel's .ttir instead",
            Language::Gluon => "a Gluon kernel makes that choice in its source",
        };
        ensure!(
            will_be_read || old == new,
            "{file} was made with --{setting} {old}, so it cannot take --{setting} {new}: {remedy}"
        );
    }
    Ok(())
}

/// Switches that stood at the old GPU's and version's defaults take the new ones'.
fn retarget(options: &mut Options, arch: Arch, rules: Version) {
    let old = Options::new(options.arch, options.rules);
    let new = Options::new(arch, rules);
    if options.async_copy == old.async_copy {
        options.async_copy = new.async_copy;
    }
    if options.in_thread_transpose == old.in_thread_transpose {
        options.in_thread_transpose = new.in_thread_transpose;
    }
    options.arch = arch;
    options.rules = rules;
}

/// The other types and the precision go back to those that follow from A's.
fn set_operand_type(gemm: &mut Description, text: &str) -> Result<()> {
    gemm.a = Text::from_text(text)?;
    gemm.b = None;
    gemm.c = None;
    gemm.tf32 = false;
    Ok(())
}

/// A value as the explorer shows it and a lesson writes it.
trait Text: Sized {
    fn to_text(&self) -> String;
    fn from_text(text: &str) -> Result<Self>;
}

impl Text for bool {
    fn to_text(&self) -> String {
        if *self { "on" } else { "off" }.to_owned()
    }

    fn from_text(text: &str) -> Result<bool> {
        Ok(text == "on")
    }
}

/// The types whose `Display` and `FromStr` are their text.
trait Plain: Display + FromStr<Err: Display> {}
impl Plain for usize {}
impl Plain for Pingpong {}
impl Plain for Version {}
impl Plain for Arch {}
impl Plain for Dtype {}

impl<T: Plain> Text for T {
    fn to_text(&self) -> String {
        self.to_string()
    }

    fn from_text(text: &str) -> Result<T> {
        text.parse().map_err(|error| anyhow!("{error}"))
    }
}

fn texts<T: Text>(values: impl IntoIterator<Item = T>) -> Vec<String> {
    values.into_iter().map(|value| value.to_text()).collect()
}
