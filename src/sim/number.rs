//! The floating-point formats of AMD's matrix units: their bits, their values and how values round into them.

use std::sync::LazyLock;

/// A floating-point format. The `Fnuz` ones have no infinity and no negative zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    F64,
    F32,
    F16,
    Bf16,
    E4m3,
    E5m2,
    E4m3Fnuz,
    E5m2Fnuz,
    E2m3,
    E3m2,
    E2m1,
}

/// Where a value between two neighbours of a format goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    TowardZero,
}

/// What a format does with its largest exponent and with the code of negative zero.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Specials {
    /// The largest exponent holds the infinities and the NaNs.
    Ieee,
    /// All ones is NaN.
    TopIsNan,
    /// Negative zero is NaN.
    SignIsNan,
    None,
}

/// The fields of a format narrower than `f64`.
#[derive(Clone, Copy)]
struct Fields {
    exponent: u32,
    mantissa: u32,
    bias: i32,
    specials: Specials,
}

impl Format {
    const TABLED: [Format; 7] =
        [Self::E4m3, Self::E5m2, Self::E4m3Fnuz, Self::E5m2Fnuz, Self::E2m3, Self::E3m2, Self::E2m1];

    #[inline]
    const fn fields(self) -> Fields {
        let (exponent, mantissa, bias, specials) = match self {
            Self::F64 => (11, 52, 1023, Specials::Ieee),
            Self::F32 => (8, 23, 127, Specials::Ieee),
            Self::F16 => (5, 10, 15, Specials::Ieee),
            Self::Bf16 => (8, 7, 127, Specials::Ieee),
            Self::E4m3 => (4, 3, 7, Specials::TopIsNan),
            Self::E5m2 => (5, 2, 15, Specials::Ieee),
            Self::E4m3Fnuz => (4, 3, 8, Specials::SignIsNan),
            Self::E5m2Fnuz => (5, 2, 16, Specials::SignIsNan),
            Self::E2m3 => (2, 3, 1, Specials::None),
            Self::E3m2 => (3, 2, 3, Specials::None),
            Self::E2m1 => (2, 1, 1, Specials::None),
        };
        Fields { exponent, mantissa, bias, specials }
    }

    /// The width of one value.
    pub const fn bits(self) -> u32 {
        1 + self.fields().exponent + self.fields().mantissa
    }

    /// The gap between 1 and the next value.
    pub fn epsilon(self) -> f64 {
        power_of_two(-(self.fields().mantissa as i32))
    }

    /// The smallest positive value that is not a denormal.
    #[inline]
    pub fn smallest_normal(self) -> f64 {
        power_of_two(1 - self.fields().bias)
    }

    /// The bit that is set in a quiet NaN and clear in a signalling one.
    pub fn quiet_bit(self) -> u64 {
        1 << (self.fields().mantissa - 1)
    }

    /// The code of zero, with the same sign, in place of that of a denormal.
    #[inline]
    pub fn flush(self, code: u64) -> u64 {
        let fields = self.fields();
        let exponent = (code & (fields.sign() - 1)) >> fields.mantissa;
        if exponent == 0 { code & fields.sign() } else { code }
    }

    /// The value of the low [`bits`](Self::bits) of `code`.
    #[inline(always)]
    pub fn decode(self, code: u64) -> f64 {
        match self {
            Self::F64 => f64::from_bits(code),
            _ => f64::from(self.decode_f32(code)),
        }
    }

    /// Like [`decode`](Self::decode), and exact for every format but `F64`.
    #[inline(always)]
    pub fn decode_f32(self, code: u64) -> f32 {
        match self {
            Self::F64 => f64::from_bits(code) as f32,
            Self::F32 => f32::from_bits(code as u32),
            Self::F16 => decode_f16(code as u32),
            Self::Bf16 => f32::from_bits((code as u32) << 16),
            _ => self.table()[code as u8 as usize],
        }
    }

    /// For a format of up to 8 bits, the value of the low bits of each byte.
    #[inline]
    pub fn table(self) -> &'static [f32; 256] {
        static TABLES: LazyLock<[[f32; 256]; 7]> = LazyLock::new(|| {
            Format::TABLED.map(|format| std::array::from_fn(|code| format.fields().decode(code as u64) as f32))
        });
        &TABLES[self as usize - Self::E4m3 as usize]
    }

    /// The nearest value, ties to even. Past the range that is infinity, else NaN, else the largest value.
    #[inline(always)]
    pub fn encode(self, value: f64) -> u64 {
        match self {
            Self::F64 => value.to_bits(),
            Self::F32 => u64::from((value as f32).to_bits()),
            Self::F16 | Self::Bf16 => self.fields().encode_ieee(value),
            _ => self.fields().encode(value, Rounding::NearestEven),
        }
    }

    /// Like [`encode`](Self::encode), in either rounding mode.
    pub fn encode_rounding(self, value: f64, rounding: Rounding) -> u64 {
        match self {
            Self::F64 => value.to_bits(),
            _ => self.fields().encode(value, rounding),
        }
    }

    /// Like [`encode_rounding`](Self::encode_rounding), but a value past the range becomes the largest one. As in AMD's
    /// conversions, an infinity does so only in the formats of up to 8 bits.
    pub fn encode_saturating(self, value: f64, rounding: Rounding) -> u64 {
        let largest = self.largest();
        let is_clamped = value.is_finite() || self.bits() <= 8;
        self.encode_rounding(if is_clamped { value.clamp(-largest, largest) } else { value }, rounding)
    }

    /// The largest finite value.
    pub fn largest(self) -> f64 {
        self.decode(self.fields().largest_code())
    }
}

impl Fields {
    #[inline]
    fn sign(self) -> u64 {
        1 << (self.exponent + self.mantissa)
    }

    #[inline]
    fn largest_code(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.sign() - 1 - (1 << self.mantissa),
            Specials::TopIsNan => self.sign() - 2,
            Specials::SignIsNan | Specials::None => self.sign() - 1,
        }
    }

    #[inline]
    fn nan(self) -> u64 {
        match self.specials {
            Specials::Ieee => (self.largest_code() + 1) | 1 << (self.mantissa - 1),
            Specials::TopIsNan | Specials::None => self.sign() - 1,
            Specials::SignIsNan => self.sign(),
        }
    }

    fn decode(self, code: u64) -> f64 {
        let (negative, magnitude) = (code & self.sign() != 0, code & (self.sign() - 1));
        let value = if self.specials == Specials::Ieee && magnitude == self.largest_code() + 1 {
            f64::INFINITY
        } else if magnitude > self.largest_code()
            || (self.specials == Specials::SignIsNan && negative && magnitude == 0)
        {
            f64::NAN
        } else {
            let exponent = (magnitude >> self.mantissa).max(1);
            let significand = magnitude - ((exponent - 1) << self.mantissa);
            significand as f64 * power_of_two(exponent as i32 - self.bias - self.mantissa as i32)
        };
        if negative { -value } else { value }
    }

    #[inline]
    fn encode(self, value: f64, rounding: Rounding) -> u64 {
        if value.is_nan() {
            return self.nan();
        }
        let sign = if value.is_sign_negative() { self.sign() } else { 0 };
        let magnitude = if value.is_finite() { self.round(value.abs(), rounding) } else { u64::MAX };
        if magnitude == 0 && self.specials == Specials::SignIsNan {
            return 0;
        }
        if magnitude <= self.largest_code() {
            return sign | magnitude;
        }
        match self.specials {
            _ if rounding == Rounding::TowardZero && value.is_finite() => sign | self.largest_code(),
            Specials::None => sign | self.largest_code(),
            Specials::Ieee => sign | (self.largest_code() + 1),
            Specials::TopIsNan | Specials::SignIsNan => sign | self.nan(),
        }
    }

    /// [`encode`](Self::encode) to the nearest value of a format with infinities, in a form that vectorizes.
    ///
    /// Adding a large power of two makes the host round the value to the format's precision, and leaves the
    /// significand in the low bits of the sum.
    #[inline(always)]
    fn encode_ieee(self, value: f64) -> u64 {
        let smallest_normal = power_of_two(1 - self.bias);
        // The first power of two past the range has the code of infinity.
        let infinity = power_of_two(self.bias + 1);
        let magnitude = if value.abs() < infinity { value.abs() } else { infinity };
        let exponent = if magnitude < smallest_normal { smallest_normal } else { magnitude }.to_bits() >> 52;
        let addend = (exponent + 52 - u64::from(self.mantissa)) << 52;
        let significand = (magnitude + f64::from_bits(addend)).to_bits() - addend;
        let code = ((exponent - (smallest_normal.to_bits() >> 52)) << self.mantissa) + significand;
        let sign = (value.to_bits() >> 63) * self.sign();
        if value.is_nan() { self.nan() } else { sign | code }
    }

    /// The code of a finite, non-negative value if the exponent field had no upper end.
    #[inline]
    fn round(self, value: f64, rounding: Rounding) -> u64 {
        let exponent = ((value.to_bits() >> 52) as i32 - 1023).max(1 - self.bias);
        let steps = value * power_of_two(self.mantissa as i32 - exponent);
        let steps = if rounding == Rounding::NearestEven { steps.round_ties_even() } else { steps };
        // A significand that rounds up to 2 carries into the exponent.
        (((exponent + self.bias - 1) as u64) << self.mantissa) + steps as u64
    }
}

/// Decodes the low 16 bits with no table and no jump, so that a loop of these vectorizes.
#[inline(always)]
fn decode_f16(code: u32) -> f32 {
    /// The gap between the biases of `f32` and `f16`, in the exponent field.
    const REBIAS: u32 = (127 - 15) << 23;
    const SMALLEST_DENORMAL: f32 = 1.0 / (1 << 24) as f32;
    let magnitude = code & 0x7fff;
    let bits = if magnitude < 0x400 {
        (magnitude as i32 as f32 * SMALLEST_DENORMAL).to_bits()
    } else if magnitude < 0x7c00 {
        (magnitude << 13) + REBIAS
    } else {
        // An infinity or a NaN, whose exponent is all ones.
        (magnitude << 13) + 2 * REBIAS
    };
    f32::from_bits((code & 0x8000) << 16 | bits)
}

#[inline]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The factor that an E8M0 scale stands for.
pub fn e8m0(code: u8) -> f32 {
    if code == u8::MAX { f32::NAN } else { power_of_two(i32::from(code) - 127) as f32 }
}

/// What the xf32 matrix instructions keep of an operand: ten bits of mantissa.
pub fn xf32(value: f32) -> f32 {
    if value.is_nan() { value } else { f32::from_bits(value.to_bits() & !0x1fff) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_code_survives_a_round_trip() {
        for format in Format::TABLED.into_iter().chain([Format::F16, Format::Bf16]) {
            for code in (0..1 << format.bits()).filter(|&code| !format.decode(code).is_nan()) {
                assert_eq!(format.encode(format.decode(code)), code, "{format:?}");
            }
        }
    }

    #[test]
    fn f16_decodes_as_in_the_half_crate() {
        for code in 0..=u16::MAX {
            let ours = Format::F16.decode_f32(code.into());
            let theirs = half::f16::from_bits(code).to_f32();
            assert!(ours.to_bits() == theirs.to_bits() || ours.is_nan() && theirs.is_nan(), "{code:#x}");
        }
    }

    #[test]
    fn both_ways_of_rounding_to_16_bits_agree() {
        let mut random = fastrand::Rng::with_seed(1);
        let specials = [0., -0., 65519.99, 65520., 3.4e38, f64::MAX, f64::NEG_INFINITY, f64::NAN, 5e-324];
        // Around the range of both formats, with few bits so that ties are common, or just past such a tie.
        let values = (0..100_000).map(|_| {
            let exponent = random.u64(1023 - 140..1023 + 140);
            f64::from_bits(random.u64(..2) << 63 | exponent << 52 | random.u64(..1 << 12) << 40 | random.u64(..2))
        });
        for value in values.chain(specials) {
            for format in [Format::F16, Format::Bf16] {
                assert_eq!(format.encode(value), format.encode_rounding(value, Rounding::NearestEven), "{value:e}");
            }
        }
    }

    #[test]
    fn ranges_are_those_of_the_specifications() {
        assert_eq!(Format::TABLED.map(Format::largest), [448., 57344., 240., 57344., 7.5, 28., 6.]);
        assert!(Format::E4m3.decode(Format::E4m3.encode(465.)).is_nan());
        assert_eq!(Format::E4m3.encode_saturating(1e9, Rounding::NearestEven), 0x7e);
        let infinities =
            [Format::E5m2, Format::F16].map(|to| to.encode_saturating(f64::INFINITY, Rounding::NearestEven));
        assert_eq!(infinities, [0x7b, 0x7c00]);
        assert_eq!(Format::E4m3Fnuz.encode(-0.), 0);
        assert_eq!([e8m0(127), e8m0(0)], [1., f32::MIN_POSITIVE / 2.]);
    }

    #[test]
    fn rounding_agrees_with_the_half_crate() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            // Clearing low bits makes ties common.
            let value = f32::from_bits(random.u32(..) & !0 << random.u32(..16));
            if !value.is_nan() {
                assert_eq!(Format::F16.encode(value.into()), u64::from(half::f16::from_f32(value).to_bits()));
                assert_eq!(Format::Bf16.encode(value.into()), u64::from(half::bf16::from_f32(value).to_bits()));
                assert_eq!(
                    Format::Bf16.encode_rounding(value.into(), Rounding::TowardZero),
                    u64::from(value.to_bits() >> 16)
                );
            }
        }
    }
}
