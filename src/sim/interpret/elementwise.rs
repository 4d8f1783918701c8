//! The meaning of the element-wise ops.

use super::dispatch::{Result, unsupported};
use super::library;
use super::value::{Elements, Number};
use crate::ir::{
    self, BinaryOp, CastOp, FloatPredicate, IntPredicate, Module, Op, OpKind, PropagateNan, Role, UnaryOp,
};
use crate::sim::number::{Format, Rounding};

pub fn apply(module: &Module, op: &Op, operands: &[Elements]) -> Result<Elements> {
    let to = Number::of(module.ty(op.result()));
    let from = op.find(Role::Source).map_or(to, |value| Number::of(module.ty(value)));
    Ok(match (&op.kind, operands) {
        (&OpKind::Binary(kind), [a, b]) if kind.is_float() => floats(to, a, b, float_function(kind)),
        (&OpKind::Binary(kind), [a, b]) => integers(kind, to, a, b),
        (&OpKind::Unary(kind), [a]) => unary(kind, to, a),
        (&OpKind::Cast(kind), [a]) => cast(kind, from, to, a),
        (&OpKind::CmpI { predicate }, [a, b]) => a.zip(b, |a, b| compare_integers(predicate, from, a, b).into()),
        (&OpKind::CmpF { predicate }, [a, b]) => {
            a.zip(b, |a, b| compare_floats(predicate, from.decode(a), from.decode(b)).into())
        }
        (OpKind::Select, [a, b, c]) => Elements::zip3([a, b, c], |a, b, c| if a != 0 { b } else { c }),
        (OpKind::Fma, [a, b, c]) => {
            Elements::zip3([a, b, c], |a, b, c| to.encode(to.decode(a).mul_add(to.decode(b), to.decode(c))))
        }
        (&OpKind::FpToFp { rounding }, [a]) => convert(from, to, rounding, a),
        (&OpKind::ClampF { nan }, [a, least, greatest]) => {
            Elements::zip3([a, least, greatest], |a, least, greatest| {
                if nan == PropagateNan::All && to.decode(a).is_nan() {
                    a
                } else {
                    to.encode(to.decode(a).max(to.decode(least)).min(to.decode(greatest)))
                }
            })
        }
        (OpKind::AddPtr, [pointers, offsets]) => {
            let size = module.ty(op.result()).pointee().map_or(1, |pointee| pointee.bytes());
            add_offsets(pointers, offsets, Number::of(module.ty(op.offsets())), size)
        }
        (OpKind::ExternElementwise { symbol }, _) => {
            let numbers: Vec<Number> = op.operands.iter().map(|&value| Number::of(module.ty(value))).collect();
            library::call(symbol, &numbers, to, operands)?
        }
        _ => return unsupported("the interpreter does not know what this op does"),
    })
}

pub fn add_offsets(pointers: &Elements, offsets: &Elements, offset: Number, size: usize) -> Elements {
    let unused = 64 - offset.bits();
    pointers.zip(offsets, |pointer, offset| {
        pointer.wrapping_add_signed(((offset << unused) as i64 >> unused).wrapping_mul(size as i64))
    })
}

/// `f64` has over twice the digits of the narrower formats, so rounding twice gives the correctly rounded result.
fn floats(number: Number, a: &Elements, b: &Elements, function: fn(f64, f64) -> f64) -> Elements {
    a.zip(b, |a, b| number.encode(function(number.decode(a), number.decode(b))))
}

fn float_function(kind: BinaryOp) -> fn(f64, f64) -> f64 {
    use BinaryOp::*;
    match kind {
        AddF => |a, b| a + b,
        SubF => |a, b| a - b,
        MulF => |a, b| a * b,
        RemF => |a, b| a % b,
        MinNumF => libm::fminimum_num,
        MaxNumF => libm::fmaximum_num,
        MinimumF => libm::fminimum,
        MaximumF => libm::fmaximum,
        _ => |a, b| a / b,
    }
}

/// What LLVM leaves undefined gives 0: masked-off lanes and loops that do not run divide by zero legally enough.
fn integers(kind: BinaryOp, number: Number, a: &Elements, b: &Elements) -> Elements {
    use BinaryOp::*;
    let mask = number.mask();
    let width = u64::from(number.bits());
    let signed =
        |function: fn(i64, i64) -> i64| a.zip(b, |a, b| function(number.signed(a), number.signed(b)) as u64 & mask);
    match kind {
        AddI => a.zip(b, |a, b| a.wrapping_add(b) & mask),
        SubI => a.zip(b, |a, b| a.wrapping_sub(b) & mask),
        MulI => a.zip(b, |a, b| a.wrapping_mul(b) & mask),
        AndI => a.zip(b, |a, b| a & b),
        OrI => a.zip(b, |a, b| a | b),
        XorI => a.zip(b, |a, b| a ^ b),
        DivUI => a.zip(b, |a, b| a.checked_div(b).unwrap_or(0)),
        RemUI => a.zip(b, |a, b| a.checked_rem(b).unwrap_or(0)),
        MinUI => a.zip(b, u64::min),
        MaxUI => a.zip(b, u64::max),
        ShlI => a.zip(b, |a, b| if b < width { a << b & mask } else { 0 }),
        ShrUI => a.zip(b, |a, b| if b < width { a >> b } else { 0 }),
        ShrSI => signed(|a, b| a >> (b as u64).min(63)),
        DivSI => signed(|a, b| a.checked_div(b).unwrap_or(0)),
        RemSI => signed(|a, b| a.checked_rem(b).unwrap_or(0)),
        CeilDivSI => {
            signed(|a, b| a.checked_div(b).map_or(0, |quotient| quotient + i64::from(a % b != 0 && (a < 0) == (b < 0))))
        }
        MinSI => signed(i64::min),
        MaxSI => signed(i64::max),
        _ => a.zip(b, |a, b| ((u128::from(a) * u128::from(b)) >> width) as u64),
    }
}

pub fn unary(kind: UnaryOp, number: Number, a: &Elements) -> Elements {
    use UnaryOp::*;
    let function: fn(f64) -> f64 = match kind {
        AbsI => return a.map(|a| number.signed(a).unsigned_abs() & number.mask()),
        NegF => |a| -a,
        AbsF => f64::abs,
        Exp => libm::exp,
        Exp2 => libm::exp2,
        Log => libm::log,
        Log2 => libm::log2,
        Sqrt | PreciseSqrt => f64::sqrt,
        Rsqrt => |a| a.sqrt().recip(),
        Sin => libm::sin,
        Cos => libm::cos,
        Erf => libm::erf,
        Floor => f64::floor,
        Ceil => f64::ceil,
    };
    a.map(|a| number.encode(function(number.decode(a))))
}

fn cast(kind: CastOp, from: Number, to: Number, a: &Elements) -> Elements {
    use CastOp::*;
    let mask = to.mask();
    match kind {
        ExtSI | IndexCast => a.map(|a| from.signed(a) as u64 & mask),
        TruncI | IndexCastUI | PtrToInt => a.map(|a| a & mask),
        ExtUI | ArithBitcast | Bitcast | IntToPtr => a.clone(),
        ExtF | TruncF | SiToFp => a.map(|a| to.encode(from.decode(a))),
        UiToFp => a.map(|a| to.encode(a as f64)),
        // The hardware saturates.
        FpToSi => a.map(|a| (from.decode(a) as i64).clamp(!(mask >> 1) as i64, (mask >> 1) as i64) as u64 & mask),
        FpToUi => a.map(|a| (from.decode(a) as u64).min(mask)),
    }
}

/// Triton's conversions to fp8 saturate.
fn convert(from: Number, to: Number, rounding: Option<ir::Rounding>, a: &Elements) -> Elements {
    let rounding =
        if rounding == Some(ir::Rounding::TowardZero) { Rounding::TowardZero } else { Rounding::NearestEven };
    let format = if let Number::Float(format) = to { format } else { Format::F64 };
    let encode = if format.bits() == 8 { Format::encode_saturating } else { Format::encode_rounding };
    a.map(|a| encode(format, from.decode(a), rounding))
}

fn compare_integers(predicate: IntPredicate, number: Number, a: u64, b: u64) -> bool {
    use IntPredicate::*;
    let order =
        if matches!(predicate, Slt | Sle | Sgt | Sge) { number.signed(a).cmp(&number.signed(b)) } else { a.cmp(&b) };
    match predicate {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Slt | Ult => order.is_lt(),
        Sle | Ule => order.is_le(),
        Sgt | Ugt => order.is_gt(),
        Sge | Uge => order.is_ge(),
    }
}

fn compare_floats(predicate: FloatPredicate, a: f64, b: f64) -> bool {
    use FloatPredicate::*;
    let Some(order) = a.partial_cmp(&b) else {
        return matches!(predicate, Ueq | Ugt | Uge | Ult | Ule | Une | Uno | True);
    };
    match predicate {
        False | Uno => false,
        True | Ord => true,
        Oeq | Ueq => order.is_eq(),
        One | Une => order.is_ne(),
        Olt | Ult => order.is_lt(),
        Ole | Ule => order.is_le(),
        Ogt | Ugt => order.is_gt(),
        Oge | Uge => order.is_ge(),
    }
}
