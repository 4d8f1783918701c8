//! The types that mnemonics name, and the wide form in which instructions compute.
//!
//! Integers are computed as 64-bit values and floats as `f64`, so one definition of an operation
//! serves all its widths. `f64` has over twice the precision of the narrower formats, which makes
//! rounding a sum, product, quotient or root twice the same as rounding it once.

mod mode;

pub use mode::Mode;

use super::syntax::Isa;
use crate::sim::number::Format;
use crate::target::Fp8Encoding;

/// The bit that tells a quiet NaN from a signalling one, in a wide form.
pub const QUIET_BIT: u64 = 1 << 51;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Unsigned(u32),
    Signed(u32),
    Float(Format),
}

impl Type {
    pub const U32: Self = Self::Unsigned(32);
    pub const U64: Self = Self::Unsigned(64);
    pub const F32: Self = Self::Float(Format::F32);

    pub fn parse(name: &str, isa: Isa) -> Option<Self> {
        let fnuz = isa.set.fp8 == Some(Fp8Encoding::Fnuz);
        Some(Self::Float(match name {
            "f64" => Format::F64,
            "f32" => Format::F32,
            "f16" => Format::F16,
            "bf16" => Format::Bf16,
            "fp8" if fnuz => Format::E4m3Fnuz,
            "bf8" if fnuz => Format::E5m2Fnuz,
            "fp8" => Format::E4m3,
            "bf8" => Format::E5m2,
            "fp4" => Format::E2m1,
            _ => {
                let (kind, bits) = name.split_at_checked(1)?;
                let bits = bits.parse().ok().filter(|bits| [4, 8, 16, 24, 32, 64].contains(bits))?;
                return match kind {
                    "b" | "u" => Some(Self::Unsigned(bits)),
                    "i" => Some(Self::Signed(bits)),
                    _ => None,
                };
            }
        }))
    }

    /// Splits a name such as `mad_u64_u32` into its stem and the types that end it.
    pub fn split(name: &str, isa: Isa) -> (&str, Vec<Self>) {
        let (mut stem, mut types) = (name, Vec::new());
        while let Some((rest, ty)) =
            stem.rsplit_once('_').and_then(|(rest, last)| Some((rest, Self::parse(last, isa)?)))
        {
            types.insert(0, ty);
            stem = rest;
        }
        (stem, types)
    }

    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Self::Unsigned(bits) | Self::Signed(bits) => bits,
            Self::Float(format) => format.bits(),
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }

    /// The wide form of the low bits of `code`.
    #[inline(always)]
    pub fn widen(self, code: u64) -> u64 {
        match self {
            Self::Unsigned(bits) => code & low_bits(bits),
            Self::Signed(bits) => sign_extend(code, bits) as u64,
            Self::Float(format) => format.decode(code & low_bits(format.bits())).to_bits(),
        }
    }

    /// The value of a wide form, as a float.
    #[inline]
    pub fn real(self, wide: u64) -> f64 {
        match self {
            Self::Unsigned(_) => wide as f64,
            Self::Signed(_) => wide as i64 as f64,
            Self::Float(_) => f64::from_bits(wide),
        }
    }

    /// The nearest value that an integer type holds.
    pub fn saturate(self, value: i64) -> i64 {
        match self {
            Self::Unsigned(bits @ ..64) => value.clamp(0, (1 << bits) - 1),
            Self::Signed(bits @ ..64) => value.clamp(-1 << (bits - 1), (1 << (bits - 1)) - 1),
            _ => value,
        }
    }
}

/// Zero in place of what would be a denormal of a format.
#[inline]
pub fn flush(format: Format, value: f64) -> f64 {
    if value.abs() < format.smallest_normal() { 0f64.copysign(value) } else { value }
}

/// A mask of the lowest `count` bits, for up to 64.
#[inline]
pub fn low_bits(count: u32) -> u64 {
    u64::MAX.checked_shr(64 - count).unwrap_or(0)
}

/// The lowest `bits` bits, from 1 to 64, as a signed number.
#[inline]
pub fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}
