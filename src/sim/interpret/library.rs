//! The functions that `tl.extra.libdevice` calls, computed in `f64`.

use super::dispatch::{Result, unsupported};
use super::elementwise::unary;
use super::value::{Elements, Number};
use crate::ir::UnaryOp;

/// `symbol` is one such as `__ocml_tanh_f32` or `__triton_hip_fast_expf`, and `from` has the operands' types.
pub fn call(symbol: &str, from: &[Number], to: Number, operands: &[Elements]) -> Result<Elements> {
    let ocml = symbol.strip_prefix("__ocml_").and_then(|rest| Some(rest.rsplit_once('_')?.0));
    let name = ocml.or(symbol.strip_prefix("__triton_hip_")).unwrap_or_default();
    Ok(match operands {
        [a] if name == "iabs" => unary(UnaryOp::AbsI, to, a),
        [a] if let Some(function) = of_one(name) => a.map(|a| to.encode(function(from[0].decode(a)))),
        [a, b] if let Some(function) = of_two(name) => {
            a.zip(b, |a, b| to.encode(function(from[0].decode(a), from[1].decode(b))))
        }
        [a, b, c] if name == "fma" => {
            Elements::zip3([a, b, c], |a, b, c| to.encode(to.decode(a).mul_add(to.decode(b), to.decode(c))))
        }
        _ => return unsupported(format!("the interpreter does not know the function {symbol}")),
    })
}

fn of_one(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "exp" | "fast_expf" => libm::exp,
        "exp2" => libm::exp2,
        "expm1" => libm::expm1,
        "log" => libm::log,
        "log2" => libm::log2,
        "log10" => libm::log10,
        "log1p" => libm::log1p,
        "sqrt" => f64::sqrt,
        "rsqrt" => |a| a.sqrt().recip(),
        "sin" => libm::sin,
        "cos" => libm::cos,
        "tan" => libm::tan,
        "asin" => libm::asin,
        "acos" => libm::acos,
        "atan" => libm::atan,
        "sinh" => libm::sinh,
        "cosh" => libm::cosh,
        "tanh" | "fast_tanhf" => libm::tanh,
        "erf" => libm::erf,
        "erfc" => libm::erfc,
        "fabs" => f64::abs,
        "floor" => f64::floor,
        "ceil" => f64::ceil,
        "trunc" => f64::trunc,
        "round" => f64::round,
        "rint" | "nearbyint" | "llrint" => f64::round_ties_even,
        "isnan" => |a| a.is_nan().into(),
        "isinf" => |a| a.is_infinite().into(),
        "isfinite" => |a| a.is_finite().into(),
        "signbit" => |a| a.is_sign_negative().into(),
        _ => return None,
    })
}

fn of_two(name: &str) -> Option<fn(f64, f64) -> f64> {
    Some(match name {
        "pow" | "pown" => libm::pow,
        "ldexp" => |a, b| libm::ldexp(a, b as i32),
        "atan2" => libm::atan2,
        "hypot" => libm::hypot,
        "fmod" => libm::fmod,
        "copysign" => libm::copysign,
        "fast_fdividef" => |a, b| a / b,
        _ => return None,
    })
}
