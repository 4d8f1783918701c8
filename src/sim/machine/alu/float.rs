//! What the floating-point operations compute.

use std::f64::consts::TAU;

use super::{Function, Meaning, bits, real, test};
use crate::sim::machine::value::{QUIET_BIT, Type, flush};
use crate::sim::number::Format;

pub fn meaning(stem: &str, output: Type, format: Format) -> Option<Meaning> {
    let input = Type::Float(format);
    let (count, function) = match stem {
        "ldexp" => {
            let function = bits(|[a, b, ..]| libm::ldexp(f64::from_bits(a), b as i32).to_bits());
            return Some(Meaning { inputs: vec![input, Type::Signed(format.bits().min(32))], output, function });
        }
        "trig_preop" => {
            let function = bits(|[a, segment, ..]| two_over_pi_segment(a, segment as u32).to_bits());
            return Some(Meaning { inputs: vec![input, Type::U32], output, function });
        }
        "frexp_exp" => (1, bits(|[a, ..]| libm::frexp(f64::from_bits(a)).1 as u64)),
        "fma" | "fmac" | "fmaak" | "fmamk" if format == Format::F32 => {
            (3, real(|[a, b, c, _]| (a as f32).mul_add(b as f32, c as f32).into()))
        }
        "fma" | "fmac" | "fmaak" | "fmamk" => (3, real(|[a, b, c, _]| a.mul_add(b, c))),
        "mad" | "mac" | "madak" | "madmk" => (3, real(move |[a, b, c, _]| multiply_then_add(format, a, b, c))),
        "fract" => (1, real(move |[a, ..]| minimum(a - a.floor(), 1.0 - format.epsilon() / 2.0))),
        "div_scale" => (3, real(move |[a, b, c, _]| Division::of(format).scale(a, b, c).0)),
        "div_fmas" => (3, bits(move |arguments| Division::of(format).fused(arguments).to_bits())),
        "div_fixup" => (3, real(|[quotient, divisor, dividend, _]| fix_quotient(quotient, divisor, dividend))),
        "sin" => (1, real(|[turns, ..]| sine(turns))),
        "cos" => (1, real(|[turns, ..]| sine(0.25 - turns.fract().abs()))),
        _ => match transcendental(stem) {
            Some(function) if format == Format::F32 => {
                (1, real(move |[a, ..]| flush(Format::F32, function(flush(Format::F32, a)))))
            }
            Some(function) => (1, real(move |[a, ..]| function(a))),
            None => arithmetic(stem)?,
        },
    };
    Some(Meaning { inputs: vec![input; count], output, function })
}

/// The hardware's results are within an ulp or so of these, and know no `f32` denormals.
fn transcendental(stem: &str) -> Option<fn(f64) -> f64> {
    Some(match stem {
        "rcp" | "rcp_iflag" => f64::recip,
        "rsq" => |a| a.sqrt().recip(),
        "sqrt" => f64::sqrt,
        "exp" => libm::exp2,
        "log" => libm::log2,
        _ => return None,
    })
}

/// The sine of an angle in turns. It is exactly zero at each half turn.
fn sine(turns: f64) -> f64 {
    if turns != 0.0 && (2.0 * turns).fract() == 0.0 { 0.0 } else { libm::sin(turns % 1.0 * TAU) }
}

/// `v_mad` rounds its product, and knows no denormals whatever MODE says.
fn multiply_then_add(format: Format, a: f64, b: f64, c: f64) -> f64 {
    let product = format.decode(format.encode(flush(format, a) * flush(format, b)));
    flush(format, flush(format, product) + flush(format, c))
}

/// The first 1216 bits of the fraction 2/π.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_6bab,
];

/// 53 bits of 2/π with their weight, for reducing a large angle. A larger angle starts further in, since the bits
/// before only add whole turns.
fn two_over_pi_segment(angle: u64, segment: u32) -> f64 {
    const KNOWN_BITS: u32 = 1201;
    let exponent = (angle >> 52) as u32 & 0x7ff;
    let first = segment % 32 * 53 + exponent.saturating_sub(1077);
    let mut digits = 0;
    for position in first..first + 53 {
        digits <<= 1;
        if position < KNOWN_BITS {
            digits |= TWO_OVER_PI[position as usize / 64] >> (63 - position % 64) & 1;
        }
    }
    // For the largest angles the result is scaled up, so that it does not underflow.
    let boost = if exponent >= 1968 { 128 } else { 0 };
    libm::ldexp(digits as f64, boost - 53 - first as i32)
}

/// Whether an operation picks among its sources, and so treats a signalling NaN apart.
pub fn is_min_or_max(stem: &str) -> bool {
    matches!(stem, "min" | "max" | "min3" | "max3" | "minmax" | "maxmin" | "med3")
}

fn arithmetic(stem: &str) -> Option<(usize, Function)> {
    Some(match stem {
        "add" => (2, real(|[a, b, ..]| a + b)),
        "sub" => (2, real(|[a, b, ..]| a - b)),
        "subrev" => (2, real(|[a, b, ..]| b - a)),
        "mul" => (2, real(|[a, b, ..]| a * b)),
        "mul_legacy" | "mul_dx9_zero" => (2, real(|[a, b, ..]| if a == 0.0 || b == 0.0 { 0.0 } else { a * b })),
        "min" => (2, real(|[a, b, ..]| min(a, b))),
        "max" => (2, real(|[a, b, ..]| max(a, b))),
        "min3" => (3, real(|[a, b, c, _]| min(min(a, b), c))),
        "max3" => (3, real(|[a, b, c, _]| max(max(a, b), c))),
        "minmax" => (3, real(|[a, b, c, _]| max(min(a, b), c))),
        "maxmin" => (3, real(|[a, b, c, _]| min(max(a, b), c))),
        "minimum" => (2, real(|[a, b, ..]| minimum(a, b))),
        "maximum" => (2, real(|[a, b, ..]| maximum(a, b))),
        "minimum3" => (3, real(|[a, b, c, _]| minimum(minimum(a, b), c))),
        "maximum3" => (3, real(|[a, b, c, _]| maximum(maximum(a, b), c))),
        "minimummaximum" => (3, real(|[a, b, c, _]| maximum(minimum(a, b), c))),
        "maximumminimum" => (3, real(|[a, b, c, _]| minimum(maximum(a, b), c))),
        "med3" => (3, real(|[a, b, c, _]| median(a, b, c))),
        "trunc" => (1, real(|[a, ..]| a.trunc())),
        "ceil" => (1, real(|[a, ..]| a.ceil())),
        "floor" => (1, real(|[a, ..]| a.floor())),
        "rndne" => (1, real(|[a, ..]| a.round_ties_even())),
        "frexp_mant" => (1, real(|[a, ..]| libm::frexp(a).0)),
        _ => return None,
    })
}

/// Ignores a quiet NaN, and puts -0 below +0. Only in IEEE mode does a signalling NaN arrive here.
#[inline]
fn max(a: f64, b: f64) -> f64 {
    if is_signalling(a) {
        f64::from_bits(a.to_bits() | QUIET_BIT)
    } else if is_signalling(b) {
        f64::from_bits(b.to_bits() | QUIET_BIT)
    } else if a.is_nan() || b > a || (a == b && a.is_sign_negative()) {
        b
    } else {
        a
    }
}

#[inline]
fn is_signalling(value: f64) -> bool {
    value.is_nan() && value.to_bits() & QUIET_BIT == 0
}

#[inline]
fn min(a: f64, b: f64) -> f64 {
    -max(-a, -b)
}

fn maximum(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { max(a, b) }
}

fn minimum(a: f64, b: f64) -> f64 {
    if a.is_nan() || b.is_nan() { f64::NAN } else { min(a, b) }
}

fn median(a: f64, b: f64, c: f64) -> f64 {
    if a.is_nan() || b.is_nan() || c.is_nan() { min(min(a, b), c) } else { max(min(a, b), min(max(a, b), c)) }
}

/// Whether the bits of a float are in one of the classes that a mask lists.
pub fn class_test(format: Format) -> Function {
    let quiet = format.quiet_bit();
    test(move |[code, mask, ..]| {
        let value = format.decode(code);
        let magnitude = code & !(1 << (format.bits() - 1));
        let rank = match magnitude {
            0 => 0,
            _ if magnitude < 2 * quiet => 1,
            _ if value.is_finite() => 2,
            _ => 3,
        };
        let class = match () {
            () if value.is_nan() => u32::from(code & quiet != 0),
            () if value.is_sign_negative() => 5 - rank,
            () => 6 + rank,
        };
        mask >> class & 1 == 1
    })
}

/// The limits by which a division's operands are scaled away from the ends of the range.
#[derive(Clone, Copy)]
pub struct Division {
    largest_exponent_gap: i32,
    shift: i32,
    smallest_normal: f64,
    tiny_dividend: i32,
}

impl Division {
    pub fn of(format: Format) -> Self {
        match format {
            Format::F64 => {
                Self { largest_exponent_gap: 768, shift: 128, smallest_normal: f64::MIN_POSITIVE, tiny_dividend: -970 }
            }
            _ => Self {
                largest_exponent_gap: 96,
                shift: 64,
                smallest_normal: f32::MIN_POSITIVE.into(),
                tiny_dividend: -104,
            },
        }
    }

    /// Scales `value`, which is the divisor or the dividend, and says whether the quotient changes by it.
    pub fn scale(self, value: f64, divisor: f64, dividend: f64) -> (f64, bool) {
        if divisor == 0.0 || dividend == 0.0 || !divisor.is_finite() || !dividend.is_finite() {
            return (f64::NAN, false);
        }
        let is_denormal = |value: f64| value.abs() < self.smallest_normal;
        let exponent = |value: f64| libm::ilogb(value.abs().max(self.smallest_normal / 2.0));
        let (divisor_shift, dividend_shift) = match (is_denormal(1.0 / divisor), is_denormal(dividend / divisor)) {
            _ if exponent(dividend) - exponent(divisor) >= self.largest_exponent_gap => (1, 0),
            _ if is_denormal(divisor) => (1, 1),
            (true, true) => (-1, 0),
            (true, false) => (-1, -1),
            (false, true) => (0, 1),
            _ if exponent(dividend) <= self.tiny_dividend => (1, 1),
            _ => (0, 0),
        };
        let shift = if value == divisor { divisor_shift } else { dividend_shift };
        (libm::ldexp(value, shift * self.shift), divisor_shift != dividend_shift)
    }

    /// The last step of the iteration, which also undoes the scaling.
    fn fused(self, [a, b, c, scaled]: [u64; 4]) -> f64 {
        let [a, b, quotient] = [a, b, c].map(f64::from_bits);
        let direction = if quotient.abs() >= 2.0 { 1 } else { -1 };
        libm::ldexp(a.mul_add(b, quotient), scaled as i32 * direction * self.shift)
    }
}

/// The iteration gives no number where an operand is special or the quotient overflows.
fn fix_quotient(quotient: f64, divisor: f64, dividend: f64) -> f64 {
    let exact = dividend / divisor;
    if quotient.is_finite() && exact.is_finite() && exact != 0.0 { quotient.copysign(exact) } else { exact }
}
