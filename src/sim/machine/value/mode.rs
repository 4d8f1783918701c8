//! The MODE register, which steers floating-point arithmetic.

use crate::codegen::object::Descriptor;
use crate::sim::machine::syntax::Generation;
use crate::sim::number::{Format, Rounding};

const ROUNDING: u32 = 0xf;
const DX10_CLAMP: u32 = 1 << 8;
const IEEE: u32 = 1 << 9;
const FP16_OVERFLOW: u32 = 1 << 23;

/// The values of a rounding field that are modelled. The other two round toward an infinity.
const NEAREST_EVEN: u32 = 0;
const TOWARD_ZERO: u32 = 3;

/// The bits of a denormal field.
const KEEP_INPUTS: u32 = 1;
const KEEP_RESULTS: u32 = 2;

#[derive(Clone, Copy)]
pub struct Mode(pub u32);

impl Mode {
    /// The mode in which a warp starts.
    pub fn initial(descriptor: &Descriptor, generation: Generation) -> Self {
        let mut bits = u32::from(descriptor.float_mode);
        if descriptor.fp16_overflow {
            bits |= FP16_OVERFLOW;
        }
        // gfx12 has neither of these modes, and gives their bits in the descriptor other meanings.
        if generation < Generation::Gfx12 {
            if descriptor.dx10_clamp {
                bits |= DX10_CLAMP;
            }
            if descriptor.ieee_mode {
                bits |= IEEE;
            }
        }
        Self(bits)
    }

    /// Rounding toward an infinity is not modelled.
    pub fn is_supported(self) -> bool {
        [Format::F32, Format::F64].iter().all(|&format| matches!(self.field(0, format), NEAREST_EVEN | TOWARD_ZERO))
    }

    /// Each control has two bits for `f32`, and then two for `f16` and `f64`.
    #[inline]
    fn field(self, lowest_bit: u32, format: Format) -> u32 {
        let shift = if format == Format::F32 { lowest_bit } else { lowest_bit + 2 };
        self.0 >> shift & 3
    }

    #[inline]
    fn denormal_field(self, format: Format) -> u32 {
        match format {
            Format::F16 | Format::F32 | Format::F64 => self.field(4, format),
            _ => KEEP_INPUTS | KEEP_RESULTS,
        }
    }

    #[inline]
    pub fn flushes_inputs(self, format: Format) -> bool {
        self.denormal_field(format) & KEEP_INPUTS == 0
    }

    #[inline]
    pub fn flushes_results(self, format: Format) -> bool {
        self.denormal_field(format) & KEEP_RESULTS == 0
    }

    #[inline]
    pub fn rounding(self, format: Format) -> Rounding {
        if self.field(0, format) == TOWARD_ZERO { Rounding::TowardZero } else { Rounding::NearestEven }
    }

    /// This mode, for an instruction that always rounds in one way.
    pub fn with_rounding(self, rounding: Rounding) -> Self {
        match rounding {
            Rounding::NearestEven => Self(self.0 & !ROUNDING),
            Rounding::TowardZero => Self(self.0 | ROUNDING),
        }
    }

    /// In IEEE mode `min` and `max` do not ignore a signalling NaN, and output modifiers do nothing.
    pub fn is_ieee(self) -> bool {
        self.0 & IEEE != 0
    }

    /// Whether the `clamp` modifier turns NaN into zero.
    pub fn clamps_nan(self) -> bool {
        self.0 & DX10_CLAMP != 0
    }

    /// Whether a result that overflows a narrow format becomes its largest value.
    #[inline]
    pub fn saturates(self) -> bool {
        self.0 & FP16_OVERFLOW != 0
    }

    /// Rounds a result into a format.
    #[inline]
    pub fn encode(self, format: Format, value: f64) -> u64 {
        let rounding = self.rounding(format);
        if self.saturates() && format.bits() <= 16 && format != Format::Bf16 {
            format.encode_saturating(value, rounding)
        } else if rounding == Rounding::NearestEven {
            format.encode(value)
        } else {
            format.encode_rounding(value, rounding)
        }
    }
}
