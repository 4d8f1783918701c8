//! The number formats, under MLIR's names.

use half::{bf16, f16};
use strum::{Display, EnumIter, EnumString};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum Scalar {
    I1,
    I8,
    I16,
    I32,
    I64,
    #[strum(serialize = "f8E4M3FN")]
    F8E4M3Fn,
    #[strum(serialize = "f8E5M2")]
    F8E5M2,
    #[strum(serialize = "f8E4M3FNUZ")]
    F8E4M3Fnuz,
    #[strum(serialize = "f8E5M2FNUZ")]
    F8E5M2Fnuz,
    F16,
    Bf16,
    F32,
    F64,
}

impl Scalar {
    pub fn bits(self) -> usize {
        use Scalar::*;
        match self {
            I1 => 1,
            I8 | F8E4M3Fn | F8E5M2 | F8E4M3Fnuz | F8E5M2Fnuz => 8,
            I16 | F16 | Bf16 => 16,
            I32 | F32 => 32,
            I64 | F64 => 64,
        }
    }

    /// The size in memory, where an `i1` takes a byte.
    pub fn bytes(self) -> usize {
        self.bits().div_ceil(8)
    }

    pub fn is_integer(self) -> bool {
        use Scalar::*;
        matches!(self, I1 | I8 | I16 | I32 | I64)
    }

    pub fn is_float(self) -> bool {
        !self.is_integer()
    }

    pub fn is_fp8(self) -> bool {
        self.is_float() && self.bits() == 8
    }

    /// The nearest value that a float of 16 bits or more holds. MLIR writes fp8 values exactly, so they stay as they are.
    pub fn nearest(self, value: f64) -> f64 {
        match self {
            Scalar::F32 => (value as f32).into(),
            Scalar::F16 => f16::from_f64(value).into(),
            Scalar::Bf16 => bf16::from_f64(value).into(),
            _ => value,
        }
    }
}
