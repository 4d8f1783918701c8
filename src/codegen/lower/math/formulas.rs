//! Elementary functions from the GPU's instructions and short series. Only f32 has instructions for them.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2, LOG2_E, LOG10_E, TAU};

use inkwell::FloatPredicate::{OEQ, OGT, OLT, ONE, UNE};
use itertools::Itertools;

use super::real::Real;
use crate::codegen::ssa::Ty;

/// What `LN_2` lacks of the logarithm of 2.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;

/// Past this size, any power is infinite or zero.
const SATURATED: f64 = 1100.0;

/// As in Triton, f32 results below the least normal number become zero.
pub fn exp2(x: Real) -> Real {
    if !x.is_f64() {
        return x.apply("amdgcn.exp2");
    }
    let x = bounded(x);
    let whole = x.apply("rint");
    (expm1_near_zero((x - whole) * LN_2) + 1.0).scaled(whole)
}

pub fn exp(x: Real) -> Real {
    if !x.is_f64() {
        return exp2(x * LOG2_E);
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
    let factorial = |count: u32| (1..=count).map(f64::from).product::<f64>();
    x * x.polynomial(&(1..=terms).rev().map(|power| factorial(power).recip()).collect_vec())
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
    let (ty, x, y) = (x.ty(), x.to(Ty::F64), y.to(Ty::F64));
    let size = exp2(y * log2(x.abs())).unless(y.is(OEQ, 0.0), 1.0).unless(x.abs().is(OEQ, 1.0), 1.0);
    let has_fraction = |number: Real| number.apply("trunc").is(UNE, number);
    let of_whole_power = size.unless(has_fraction(y * 0.5), size.with_sign_of(x));
    let of_fraction = size.unless(x.is(OLT, 0.0), size.unless(x.is(ONE, f64::NEG_INFINITY), f64::NAN));
    of_whole_power.unless(has_fraction(y), of_fraction).to(ty)
}

pub fn rsqrt(x: Real) -> Real {
    if x.is_f64() { x.constant(1.0) / x.apply("sqrt") } else { x.apply("amdgcn.rsq") }
}

pub fn sin(x: Real) -> Real {
    turns(x).apply("amdgcn.sin")
}

pub fn cos(x: Real) -> Real {
    turns(x).apply("amdgcn.cos")
}

pub fn tan(x: Real) -> Real {
    sin(x) / cos(x)
}

/// The instructions take fractions of a turn. Finding one in f64 keeps large angles accurate.
fn turns(angle: Real) -> Real {
    let turns = angle.to(Ty::F64) * TAU.recip();
    (turns - turns.apply("rint")).to(Ty::F32)
}

pub fn sinh(x: Real) -> Real {
    (expm1(x) - expm1(-x)) * 0.5
}

pub fn cosh(x: Real) -> Real {
    (exp(x) + exp(-x)) * 0.5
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
    (exp2(x * (2.0 * LOG2_E)) + 1.0).apply("amdgcn.rcp").mul_add(-2.0, 1.0)
}

/// Abramowitz and Stegun's formula 7.1.26, and Taylor's series near zero, where that one cancels.
pub fn erf(x: Real) -> Real {
    let t = x.abs().mul_add(0.327_591_1, 1.0).apply("amdgcn.rcp");
    let factor = t.polynomial(&[-1.061_405_429, 1.453_152_027, -1.421_413_741, 0.284_496_736, -0.254_829_592, 0.0]);
    let far = factor.mul_add(exp2(x * x * -LOG2_E), 1.0).with_sign_of(x);
    odd_near_zero(x, &[1.0 / 216.0, -1.0 / 42.0, 0.1, -1.0 / 3.0, 1.0].map(|term| term * FRAC_2_SQRT_PI), far)
}

/// `x` times a series in its square for small `x`, else `far`.
fn odd_near_zero<'a>(x: Real<'a>, series: &[f64], far: Real<'a>) -> Real<'a> {
    let square = x * x;
    far.unless(square.is(OLT, 0.0625), x * square.polynomial(series))
}
