//! Elementary functions from the GPU's instructions and short series. Only f32 has instructions for them.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2, LOG2_E, LOG10_E, PI};

use inkwell::FloatPredicate::{OEQ, OGT, OLT, ONE, UNE};
use itertools::Itertools;

use super::real::Real;
use crate::codegen::ssa::Ty;

/// What `LN_2` lacks of the logarithm of 2.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;

/// Past this size, any power is infinite or zero.
const SATURATED: f64 = 1100.0;

/// Past this size, `exp(-x)` is lost beside `exp(x)`.
const ONE_SIDED: f64 = 40.0;

/// The binary digits of 1/π after the point, so many at a time that their product with an f32 is exact in an f64.
const INVERSE_PI_DIGITS: [u32; 5] = [0x0a2f_9836, 0x1c9c_882a, 0x0a7f_09d5, 0x1e8f_a9a6, 0x1dc0_db62];
const DIGITS_AT_A_TIME: i32 = 29;

/// What those digits lack of 1/π.
const INVERSE_PI_REST: f64 = 1.310_201_590_874_657e-44;

/// `tl.exp2`. As in Triton, f32 results below the least normal number become zero.
pub fn fast_exp2(x: Real) -> Real {
    if x.is_f64() { exp2(x) } else { x.apply("amdgcn.exp2") }
}

/// `tl.exp`. As in Triton, in f32 the rounding of the product makes the error grow with the argument.
pub fn fast_exp(x: Real) -> Real {
    if x.is_f64() { exp(x) } else { fast_exp2(x * LOG2_E) }
}

pub fn exp2(x: Real) -> Real {
    if !x.is_f64() {
        return x.apply("exp2");
    }
    let x = bounded(x);
    let whole = x.apply("rint");
    (expm1_near_zero((x - whole) * LN_2) + 1.0).scaled(whole)
}

pub fn exp(x: Real) -> Real {
    if !x.is_f64() {
        return x.apply("exp");
    }
    let x = bounded(x);
    let whole = (x * LOG2_E).apply("rint");
    let rest = whole.mul_add(-LN_2_REST, whole.mul_add(-LN_2, x));
    (expm1_near_zero(rest) + 1.0).scaled(whole)
}

fn bounded(x: Real) -> Real {
    x.unless(x.abs().is(OGT, SATURATED), x.constant(SATURATED).with_sign_of(x))
}

pub fn expm1(x: Real) -> Real {
    (exp(x) - 1.0).unless(x.abs().is(OLT, LN_2 / 2.0), expm1_near_zero(x))
}

/// Taylor's series, with enough terms for half the logarithm of 2.
fn expm1_near_zero(x: Real) -> Real {
    let terms = if x.is_f64() { 13 } else { 7 };
    x * x.polynomial(&(1..=terms).rev().map(|power| factorial(power).recip()).collect_vec())
}

fn factorial(count: u32) -> f64 {
    (1..=count).map(f64::from).product()
}

pub fn log2(x: Real) -> Real {
    if x.is_f64() { logarithm(x, 1.0, LOG2_E) } else { x.apply("log2") }
}

pub fn log(x: Real) -> Real {
    if x.is_f64() { logarithm(x, LN_2, 1.0) } else { x.apply("log") }
}

pub fn log10(x: Real) -> Real {
    log(x) * LOG10_E
}

/// In the base where 2 and e have these logarithms. The mantissa's comes from the series of the inverse of tanh.
fn logarithm(x: Real, of_two: f64, of_e: f64) -> Real {
    let exponent = (x * FRAC_1_SQRT_2).exponent();
    let mantissa = x.scaled(-exponent);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let series = (0..11).rev().map(|term| 2.0 * of_e / f64::from(2 * term + 1)).collect_vec();
    let finite = exponent.mul_add(of_two, ratio * (ratio * ratio).polynomial(&series));
    finite
        .unless(x.is(OEQ, f64::INFINITY), x)
        .unless(x.is(OEQ, 0.0), f64::NEG_INFINITY)
        .unless(x.is(OLT, 0.0), f64::NAN)
}

/// The ratio undoes the rounding of the sum.
pub fn log1p(x: Real) -> Real {
    let sum = x + 1.0;
    (log(sum) * (x / (sum - 1.0))).unless(sum.is(OEQ, 1.0), x).unless(x.is(OEQ, f64::INFINITY), x)
}

/// In f64, as the power multiplies the error of the logarithm.
pub fn pow<'a>(x: Real<'a>, y: Real<'a>) -> Real<'a> {
    let ty = x.ty();
    let x = x.to(Ty::F64);
    let y = y.to(Ty::F64);
    let size = exp2(y * log2(x.abs())).unless(y.is(OEQ, 0.0), 1.0).unless(x.abs().is(OEQ, 1.0), 1.0);
    let has_fraction = |number: Real| number.apply("trunc").is(UNE, number);
    let of_whole_power = size.unless(has_fraction(y * 0.5), size.with_sign_of(x));
    let of_fraction = size.unless(x.is(OLT, 0.0), size.unless(x.is(ONE, f64::NEG_INFINITY), f64::NAN));
    of_whole_power.unless(has_fraction(y), of_fraction).to(ty)
}

pub fn rsqrt(x: Real) -> Real {
    if x.is_f64() {
        return x.constant(1.0) / x.apply("sqrt");
    }
    // The instruction takes a subnormal for zero, so those are scaled up first.
    let scale = x.constant(1.0).unless(x.abs().is(OLT, f64::from(f32::MIN_POSITIVE)), 4096.0);
    (x * scale * scale).apply("amdgcn.rsq") * scale
}

pub fn sin(x: Real) -> Real {
    sin_of_half_turns(half_turns(x)).unless(x.is(OEQ, 0.0), x)
}

pub fn cos(x: Real) -> Real {
    sin_of_half_turns(half_turns(x) + 0.5)
}

pub fn tan(x: Real) -> Real {
    sin(x) / cos(x)
}

/// An f32 angle over π as an f64, less a whole number of turns.
///
/// This is Payne and Hanek's reduction. The angle is multiplied by 1/π piece by piece. Each product is exact, so its
/// whole turns can be taken off exactly, and what remains is right to about 2^-50 for the largest f32 too.
fn half_turns(angle: Real) -> Real {
    let angle = angle.to(Ty::F64);
    let mut turns = angle * (INVERSE_PI_REST / 2.0);
    for (index, &digits) in INVERSE_PI_DIGITS.iter().enumerate().rev() {
        let piece = f64::from(digits) * 2f64.powi(-DIGITS_AT_A_TIME * (index as i32 + 1));
        let product = angle * (piece / 2.0);
        turns = turns + (product - product.apply("rint"));
    }
    turns * 2.0
}

/// Taylor's series around the nearest zero. The GPU's own sine is accurate beside 1, but not beside a small result.
fn sin_of_half_turns(half_turns: Real) -> Real {
    let whole = half_turns.apply("rint");
    let angle = ((half_turns - whole) * PI).to(Ty::F32);
    let coefficient = |term: u32| (-1f64).powi(term as i32) / factorial(2 * term + 1);
    let square = angle * angle;
    let sine = (angle * square).mul_add(square.polynomial(&(1..=6).rev().map(coefficient).collect_vec()), angle);
    let half = whole.to(Ty::F32) * 0.5;
    sine.unless(half.apply("rint").is(UNE, half), -sine)
}

pub fn sinh(x: Real) -> Real {
    ((expm1(x) - expm1(-x)) * 0.5).unless(x.abs().is(OGT, ONE_SIDED), half_exp(x.abs()).with_sign_of(x))
}

pub fn cosh(x: Real) -> Real {
    ((exp(x) + exp(-x)) * 0.5).unless(x.abs().is(OGT, ONE_SIDED), half_exp(x.abs()))
}

/// Half of `exp`, which is still finite for a while after `exp` has overflowed.
fn half_exp(x: Real) -> Real {
    let root = exp(x * 0.5);
    root * 0.5 * root
}

pub fn tanh(x: Real) -> Real {
    if x.is_f64() {
        let shrunk = expm1(x.abs() * -2.0);
        return (shrunk / (shrunk + 2.0)).with_sign_of(x);
    }
    odd_near_zero(x, &[62.0 / 2835.0, -17.0 / 315.0, 2.0 / 15.0, -1.0 / 3.0, 1.0], fast_tanh(x))
}

/// Its error is small beside 1, but not beside a small result.
pub fn fast_tanh(x: Real) -> Real {
    (fast_exp2(x * (2.0 * LOG2_E)) + 1.0).apply("amdgcn.rcp").mul_add(-2.0, 1.0)
}

/// Abramowitz and Stegun's formula 7.1.26, and Taylor's series near zero, where that one cancels.
pub fn erf(x: Real) -> Real {
    let t = x.abs().mul_add(0.327_591_1, 1.0).apply("amdgcn.rcp");
    let factor = t.polynomial(&[-1.061_405_429, 1.453_152_027, -1.421_413_741, 0.284_496_736, -0.254_829_592, 0.0]);
    let far = factor.mul_add(fast_exp2(x * x * -LOG2_E), 1.0).with_sign_of(x);
    odd_near_zero(x, &[1.0 / 216.0, -1.0 / 42.0, 0.1, -1.0 / 3.0, 1.0].map(|term| term * FRAC_2_SQRT_PI), far)
}

/// `x` times a series in its square for small `x`, else `far`.
fn odd_near_zero<'a>(x: Real<'a>, series: &[f64], far: Real<'a>) -> Real<'a> {
    let square = x * x;
    far.unless(square.is(OLT, 0.0625), x * square.polynomial(series))
}
