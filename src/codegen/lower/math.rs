//! Elementary functions. Triton takes some from AMD's device library; we build those from the GPU's instructions.

use std::f32::consts::LOG2_E;

use inkwell::FloatPredicate;

use super::{Lowering, Values};
use crate::codegen::ssa::{Binary, Cast, Graph, Op, Ty, Val};
use crate::ir::{Result, UnaryOp};

type Function = fn(&mut Graph, Val) -> Val;

impl Lowering<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, operands: &[Values], ty: Ty) -> Result<Vec<Val>> {
        let exact: Function = match op {
            UnaryOp::NegF => |graph, x| graph.pure(Op::FNeg, graph.ty(x), &[x]),
            UnaryOp::AbsF => |graph, x| graph.math("fabs", &[x]),
            UnaryOp::AbsI => |graph, x| {
                let minimum_is_poison = graph.bool(false);
                graph.math("abs", &[x, minimum_is_poison])
            },
            UnaryOp::Floor => |graph, x| graph.math("floor", &[x]),
            UnaryOp::Ceil => |graph, x| graph.math("ceil", &[x]),
            UnaryOp::Sqrt | UnaryOp::PreciseSqrt => |graph, x| graph.math("sqrt", &[x]),
            UnaryOp::Rsqrt if ty == Ty::F64 => |graph, x| {
                let (one, root) = (graph.int(Ty::F64, 1f64.to_bits() as i64), graph.math("sqrt", &[x]));
                graph.binary(Binary::FDiv, one, root)
            },
            UnaryOp::Rsqrt => {
                return self.in_f32(operands, ty, |graph, x| graph.math("amdgcn.rsq", &[x]));
            }
            UnaryOp::Exp2 => return self.in_f32(operands, ty, exp2),
            UnaryOp::Exp => return self.in_f32(operands, ty, exp),
            UnaryOp::Log2 => return self.in_f32(operands, ty, |graph, x| graph.math("log2", &[x])),
            UnaryOp::Log => return self.in_f32(operands, ty, |graph, x| graph.math("log", &[x])),
            UnaryOp::Sin => {
                return self.in_f32(operands, ty, |graph, x| periodic(graph, "amdgcn.sin", x));
            }
            UnaryOp::Cos => {
                return self.in_f32(operands, ty, |graph, x| periodic(graph, "amdgcn.cos", x));
            }
            UnaryOp::Erf => return self.in_f32(operands, ty, erf),
        };
        Ok(self.each(operands, |graph, args| exact(graph, args[0])))
    }

    /// A function of AMD's device library, as `tl.extra.libdevice` calls it.
    pub(super) fn library_call(&mut self, symbol: &str, operands: &[Values], ty: Ty) -> Result<Vec<Val>> {
        let name =
            symbol.strip_prefix("__ocml_").and_then(|name| name.rsplit_once('_')).map_or(symbol, |(name, _)| name);
        let are_floats = !ty.is_int() && operands.iter().all(|values| self.graph.ty(values[0]) == ty);
        let op = match (name, if are_floats { operands.len() } else { 0 }) {
            ("exp" | "__triton_hip_fast_expf", 1) => UnaryOp::Exp,
            ("exp2", 1) => UnaryOp::Exp2,
            ("log", 1) => UnaryOp::Log,
            ("log2", 1) => UnaryOp::Log2,
            ("sqrt", 1) => UnaryOp::Sqrt,
            ("rsqrt", 1) => UnaryOp::Rsqrt,
            ("sin", 1) => UnaryOp::Sin,
            ("cos", 1) => UnaryOp::Cos,
            ("erf", 1) => UnaryOp::Erf,
            ("__triton_hip_fabs", 1) => UnaryOp::AbsF,
            ("tanh" | "__triton_hip_fast_tanhf", 1) => return self.in_f32(operands, ty, tanh),
            ("floor" | "ceil" | "trunc" | "rint" | "round", 1) | ("copysign", 2) | ("fma", 3) => {
                return Ok(self.each(operands, |graph, args| graph.math(name, args)));
            }
            ("__triton_hip_fast_fdividef", 2) => {
                return Ok(self.each(operands, |graph, args| graph.binary(Binary::FDiv, args[0], args[1])));
            }
            _ => {
                return Err(self.error(format!("`{symbol}` needs AMD's device library, which we do not link")));
            }
        };
        self.unary(op, operands, ty)
    }

    fn in_f32(&mut self, operands: &[Values], ty: Ty, function: Function) -> Result<Vec<Val>> {
        if ty == Ty::F64 {
            return Err(self.error("in f64 it needs AMD's device library, which we do not link"));
        }
        Ok(self.each(operands, |graph, args| {
            let wide = graph.cast(Cast::FpExt, args[0], Ty::F32);
            let result = function(graph, wide);
            graph.cast(Cast::FpTrunc, result, ty)
        }))
    }
}

/// As in Triton, results below the least normal number become zero.
fn exp2(graph: &mut Graph, x: Val) -> Val {
    graph.math("amdgcn.exp2", &[x])
}

fn exp(graph: &mut Graph, x: Val) -> Val {
    let power = times(graph, x, LOG2_E);
    exp2(graph, power)
}

/// The instructions take whole turns. Finding the fraction in f64 keeps large angles accurate.
fn periodic(graph: &mut Graph, instruction: &str, x: Val) -> Val {
    let angle = graph.cast(Cast::FpExt, x, Ty::F64);
    let per_radian = graph.int(Ty::F64, std::f64::consts::TAU.recip().to_bits() as i64);
    let turns = graph.binary(Binary::FMul, angle, per_radian);
    let whole = graph.math("rint", &[turns]);
    let fraction = graph.binary(Binary::FSub, turns, whole);
    let fraction = graph.cast(Cast::FpTrunc, fraction, Ty::F32);
    graph.math(instruction, &[fraction])
}

/// Abramowitz and Stegun's formula 7.1.26, and the Taylor series near zero, where that one cancels.
fn erf(graph: &mut Graph, x: Val) -> Val {
    let size = graph.math("fabs", &[x]);
    let divisor = polynomial(graph, size, &[0.327_591_1, 1.0]);
    let t = graph.math("amdgcn.rcp", &[divisor]);
    let factor = polynomial(graph, t, &[-1.061_405_4, 1.453_152, -1.421_413_8, 0.284_496_72, -0.254_829_6, 0.0]);
    let square = graph.binary(Binary::FMul, x, x);
    let power = times(graph, square, -LOG2_E);
    let (bell, one) = (exp2(graph, power), graph.f32(1.0));
    let far = graph.math("fma", &[factor, bell, one]);
    let series = [1.0 / 216.0, -1.0 / 42.0, 0.1, -1.0 / 3.0, 1.0].map(|term| term * std::f32::consts::FRAC_2_SQRT_PI);
    odd_function(graph, x, &series, far)
}

fn tanh(graph: &mut Graph, x: Val) -> Val {
    let size = graph.math("fabs", &[x]);
    let power = times(graph, size, 2.0 * LOG2_E);
    let grown = exp2(graph, power);
    let divisor = polynomial(graph, grown, &[1.0, 1.0]);
    let share = graph.math("amdgcn.rcp", &[divisor]);
    let far = polynomial(graph, share, &[-2.0, 1.0]);
    odd_function(graph, x, &[62.0 / 2835.0, -17.0 / 315.0, 2.0 / 15.0, -1.0 / 3.0, 1.0], far)
}

/// `x` times a series in its square for small `x`, else `far` with the sign of `x`.
fn odd_function(graph: &mut Graph, x: Val, series: &[f32], far: Val) -> Val {
    let (square, limit) = (graph.binary(Binary::FMul, x, x), graph.f32(0.0625));
    let ratio = polynomial(graph, square, series);
    let (near, far) = (graph.binary(Binary::FMul, x, ratio), graph.math("copysign", &[far, x]));
    let is_small = graph.pure(Op::FCmp(FloatPredicate::OLT), Ty::I1, &[square, limit]);
    graph.select(is_small, near, far)
}

/// The coefficients run from the highest power down.
fn polynomial(graph: &mut Graph, x: Val, coefficients: &[f32]) -> Val {
    let leading = graph.f32(coefficients[0]);
    coefficients[1..].iter().fold(leading, |sum, &coefficient| {
        let coefficient = graph.f32(coefficient);
        graph.math("fma", &[sum, x, coefficient])
    })
}

pub(super) fn times(graph: &mut Graph, x: Val, factor: f32) -> Val {
    let factor = graph.f32(factor);
    graph.binary(Binary::FMul, x, factor)
}
