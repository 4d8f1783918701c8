//! GEMM descriptions: a tile, types and a few switches, from which we write the kernel's TTIR.

mod kernel;
mod words;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use strum::{Display, EnumIter, EnumString};

use super::Settings;
use crate::ir::{Module, Tensor};
use crate::passes::simplify;
use crate::target::Scalar;

pub use words::parse_tile;

/// The field that marks a JSON file as a description, and holds the version of its format.
const VERSION_FIELD: &str = "gemm_version";
const VERSION: u64 = 1;

/// `C = A·B`, for a kernel with the arguments `a, b, c, M, N, K` and matrices without gaps between their rows.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    pub gemm_version: u64,
    /// M, N and K of one step of one workgroup.
    pub tile: [usize; 3],
    #[serde(default)]
    pub a: Dtype,
    /// The same as `a` unless given.
    #[serde(default)]
    pub b: Option<Dtype>,
    /// The same as `a` for 16-bit floats and the accumulator's type otherwise, unless given.
    #[serde(default)]
    pub c: Option<Dtype>,
    /// Whether A is stored as K rows of M.
    #[serde(default)]
    pub transpose_a: bool,
    /// Whether B is stored as N rows of K.
    #[serde(default)]
    pub transpose_b: bool,
    /// Whether M and N need not be multiples of the tile's.
    #[serde(default)]
    pub mask_mn: bool,
    #[serde(default)]
    pub mask_k: bool,
    /// Whether a masked size may be any number, and not only a multiple of 16.
    #[serde(default)]
    pub unaligned: bool,
    /// Whether each workgroup walks several tiles in one flat loop.
    #[serde(default)]
    pub persistent: bool,
    /// Whether f32 operands may be rounded to the matrix unit's xf32.
    #[serde(default)]
    pub tf32: bool,
    #[serde(default)]
    pub options: Settings,
}

/// An element type, under the name that Triton's signatures give it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, EnumIter, Deserialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Dtype {
    #[default]
    #[strum(to_string = "fp16", serialize = "f16")]
    #[serde(alias = "f16")]
    Fp16,
    Bf16,
    #[strum(to_string = "fp32", serialize = "f32")]
    #[serde(alias = "f32")]
    Fp32,
    #[strum(to_string = "fp64", serialize = "f64")]
    #[serde(alias = "f64")]
    Fp64,
    I8,
    I32,
    Fp8e4nv,
    Fp8e5,
    Fp8e4b8,
    Fp8e5b16,
}

impl Dtype {
    pub fn scalar(self) -> Scalar {
        match self {
            Dtype::Fp16 => Scalar::F16,
            Dtype::Bf16 => Scalar::Bf16,
            Dtype::Fp32 => Scalar::F32,
            Dtype::Fp64 => Scalar::F64,
            Dtype::I8 => Scalar::I8,
            Dtype::I32 => Scalar::I32,
            Dtype::Fp8e4nv => Scalar::F8E4M3Fn,
            Dtype::Fp8e5 => Scalar::F8E5M2,
            Dtype::Fp8e4b8 => Scalar::F8E4M3Fnuz,
            Dtype::Fp8e5b16 => Scalar::F8E5M2Fnuz,
        }
    }
}

impl Description {
    /// An fp16 product of row-major matrices whose sizes the tile divides.
    pub fn plain(tile: [usize; 3]) -> Description {
        Description { gemm_version: VERSION, tile, ..Description::default() }
    }

    /// Reads a description. `None` for JSON that does not claim to be one, such as Triton's metadata.
    pub fn from_json(text: &str) -> Result<Option<Description>> {
        let json: serde_json::Value = serde_json::from_str(text).context("it is not valid JSON")?;
        let Some(version) = json.get(VERSION_FIELD) else {
            ensure!(json.get("tile").is_none(), "a GEMM description needs \"{VERSION_FIELD}\": {VERSION}");
            return Ok(None);
        };
        ensure!(version == VERSION, "{VERSION_FIELD} is {version}, but this wavepong reads only version {VERSION}");
        // Read from the text again, so that an error has its line.
        let description: Description = serde_json::from_str(text).context("bad GEMM description")?;
        description.validate()?;
        Ok(Some(description))
    }

    pub fn with_tile(&self, tile: [usize; 3]) -> Description {
        Description { tile, ..self.clone() }
    }

    /// The kernel's TTIR.
    pub fn module(&self) -> Result<Module> {
        self.validate()?;
        let mut module = kernel::build(self);
        simplify::tidy(&mut module);
        simplify::hoist_invariants(&mut module);
        Ok(module)
    }

    /// The element types of A, B and C.
    pub fn types(&self) -> [Dtype; 3] {
        let narrow = matches!(self.a, Dtype::Fp16 | Dtype::Bf16);
        [self.a, self.b.unwrap_or(self.a), self.c.unwrap_or(if narrow { self.a } else { self.accumulator() })]
    }

    fn accumulator(&self) -> Dtype {
        match self.a {
            Dtype::I8 => Dtype::I32,
            Dtype::Fp64 => Dtype::Fp64,
            _ => Dtype::Fp32,
        }
    }

    fn validate(&self) -> Result<()> {
        let [m, n, k] = self.tile;
        for (name, size) in [("M", m), ("N", n), ("K", k)] {
            ensure!(size.is_power_of_two(), "the tile's {name} is {size}, which is not a power of two");
        }
        for (rows, columns) in [(m, k), (k, n), (m, n)] {
            let most = Tensor::MAX_ELEMENTS;
            let fits = rows.saturating_mul(columns) <= most;
            ensure!(fits, "the tile needs a {rows}x{columns} tensor, but a tensor holds at most {most} elements");
        }
        let [a, b, c] = self.types();
        ensure!(a != Dtype::I32, "i32 is a type for C, not for the operands");
        let is_pair = a == b || a.scalar().is_fp8() && b.scalar().is_fp8();
        ensure!(is_pair, "A is {a} and B is {b}, but only two fp8 types may differ");
        let sum = self.accumulator();
        let is_rounded_sum = sum == Dtype::Fp32 && matches!(c, Dtype::Fp16 | Dtype::Bf16);
        ensure!(c == sum || is_rounded_sum, "a product of {a} is summed in {sum} and cannot be stored as {c}");
        ensure!(!self.tf32 || a == Dtype::Fp32, "tf32 applies to fp32 operands, not to {a}");
        Ok(())
    }
}
