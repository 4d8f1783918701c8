//! Unary ops, and the functions that Triton takes from AMD's device library, which we do not link.

mod formulas;
mod real;

use std::cell::RefCell;

use inkwell::{FloatPredicate, IntPredicate};
use real::Real;

use super::{Lowering, Values};
use crate::codegen::ssa::{Binary, Cast, Graph, Op, Ty, Val};
use crate::ir::{Result, UnaryOp};

impl Lowering<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, operands: &[Values], ty: Ty) -> Result<Vec<Val>> {
        let name = match op {
            UnaryOp::NegF => return Ok(self.each(operands, |graph, args| graph.pure(Op::FNeg, ty, args))),
            UnaryOp::AbsI => "iabs",
            UnaryOp::AbsF => "fabs",
            UnaryOp::Floor => "floor",
            UnaryOp::Ceil => "ceil",
            UnaryOp::Sqrt | UnaryOp::PreciseSqrt => "sqrt",
            UnaryOp::Rsqrt => "rsqrt",
            UnaryOp::Exp2 => "fast_exp2f",
            UnaryOp::Exp => "fast_expf",
            UnaryOp::Log2 => "log2",
            UnaryOp::Log => "log",
            UnaryOp::Sin => "sin",
            UnaryOp::Cos => "cos",
            UnaryOp::Erf => "erf",
        };
        self.function_of(name, operands, ty)
            .ok_or_else(|| self.error(format!("in {ty} it needs AMD's device library, which we do not link")))
    }

    /// A function that `tl.extra.libdevice` calls, such as `__ocml_tanh_f32` or `__triton_hip_fast_expf`.
    pub(super) fn library_call(&mut self, symbol: &str, operands: &[Values], ty: Ty) -> Result<Vec<Val>> {
        let ocml = symbol.strip_prefix("__ocml_").and_then(|rest| Some(rest.rsplit_once('_')?.0));
        (ocml.or(symbol.strip_prefix("__triton_hip_")))
            .and_then(|name| self.function_of(name, operands, ty))
            .ok_or_else(|| self.error(format!("`{symbol}` needs AMD's device library, which we do not link")))
    }

    /// Applies the library's function of this name, if we have it for these types.
    fn function_of(&mut self, name: &str, operands: &[Values], result: Ty) -> Option<Vec<Val>> {
        let types: Vec<Ty> = operands.iter().map(|values| self.graph.ty(values[0])).collect();
        let are_alike = types.iter().all(|&ty| ty == result);
        Some(match (name, &types[..]) {
            ("iabs", [ty]) if ty.is_int() && are_alike => self.each(operands, |graph, args| {
                let minimum_is_poison = graph.bool(false);
                graph.math("abs", &[args[0], minimum_is_poison])
            }),
            (_, [first, ..]) if first.is_int() => return None,
            (_, [_]) if result.is_int() => {
                let function = to_integer(name)?;
                self.each(operands, |graph, args| function(graph, args[0], result))
            }
            ("ldexp", &[ty, Ty::I32]) if ty == result => {
                self.each(operands, |graph, args| graph.call(format!("llvm.ldexp.{ty}.i32"), ty, args))
            }
            ("pown", &[ty, Ty::I32]) if ty == result => {
                let powers = self.each(&operands[1..], |graph, args| graph.cast(Cast::SiToFp, args[0], Ty::F64));
                self.formula(&[operands[0].clone(), powers.into()], result, |args| formulas::pow(args[0], args[1]))
            }
            _ if !are_alike => return None,
            ("fabs" | "sqrt" | "floor" | "ceil" | "trunc" | "round" | "rint" | "nearbyint", [_])
            | ("copysign", [_, _])
            | ("fma", [_, _, _]) => self.each(operands, |graph, args| graph.math(name, args)),
            ("fmod", [_, _]) => self.each(operands, |graph, args| graph.binary(Binary::FRem, args[0], args[1])),
            ("pow", [_, _]) => self.formula(operands, result, |args| formulas::pow(args[0], args[1])),
            ("fast_fdividef", [Ty::F32, _]) => {
                self.formula(operands, result, |args| args[0] * args[1].apply("amdgcn.rcp"))
            }
            (_, [_]) => {
                let function = elementary(name, result)?;
                self.formula(operands, result, |args| function(args[0]))
            }
            _ => return None,
        })
    }

    /// Applies a formula to each register's elements, in f32 where they are narrower.
    fn formula(
        &mut self,
        operands: &[Values],
        result: Ty,
        formula: impl for<'a> Fn(&[Real<'a>]) -> Real<'a>,
    ) -> Vec<Val> {
        self.each(operands, |graph, args| {
            let shared = RefCell::new(std::mem::take(graph));
            let args = args.iter().map(|&value| Real { graph: &shared, value });
            let args: Vec<Real> = args.map(|arg| if arg.is_f64() { arg } else { arg.to(Ty::F32) }).collect();
            let value = formula(&args).to(result).value;
            *graph = shared.into_inner();
            value
        })
    }
}

fn elementary(name: &str, ty: Ty) -> Option<fn(Real) -> Real> {
    Some(match name {
        "fast_expf" => formulas::fast_exp,
        "fast_exp2f" => formulas::fast_exp2,
        "exp" => formulas::exp,
        "exp2" => formulas::exp2,
        "expm1" => formulas::expm1,
        "log" => formulas::log,
        "log2" => formulas::log2,
        "log10" => formulas::log10,
        "log1p" => formulas::log1p,
        "rsqrt" => formulas::rsqrt,
        "sinh" => formulas::sinh,
        "cosh" => formulas::cosh,
        "tanh" => formulas::tanh,
        // The rest are only as accurate as an f32.
        _ if ty == Ty::F64 => return None,
        "fast_tanhf" => formulas::fast_tanh,
        "sin" => formulas::sin,
        "cos" => formulas::cos,
        "tan" => formulas::tan,
        "erf" => formulas::erf,
        _ => return None,
    })
}

/// The functions from a float to an integer of a given type.
fn to_integer(name: &str) -> Option<fn(&mut Graph, Val, Ty) -> Val> {
    Some(match name {
        "isnan" => |graph, x, to| compare_size(graph, x, FloatPredicate::UNO, to),
        "isinf" => |graph, x, to| compare_size(graph, x, FloatPredicate::OEQ, to),
        "isfinite" => |graph, x, to| compare_size(graph, x, FloatPredicate::ONE, to),
        "signbit" => |graph, x, to| {
            let bits = graph.bitcast(x, Ty::int(graph.ty(x).bits()));
            let is_negative = graph.compare_with(IntPredicate::SLT, bits, 0);
            graph.resize(is_negative, to)
        },
        "llrint" => |graph, x, to| {
            let whole = graph.math("rint", &[x]);
            graph.cast(Cast::FpToSi, whole, to)
        },
        _ => return None,
    })
}

/// Whether the size of `x` compares so with infinity.
fn compare_size(graph: &mut Graph, x: Val, predicate: FloatPredicate, to: Ty) -> Val {
    let ty = graph.ty(x);
    let size = graph.math("fabs", &[x]);
    let infinity = graph.f32(f32::INFINITY);
    let infinity = graph.cast(if ty == Ty::F64 { Cast::FpExt } else { Cast::FpTrunc }, infinity, ty);
    let holds = graph.pure(Op::FCmp(predicate), Ty::I1, &[size, infinity]);
    graph.resize(holds, to)
}
