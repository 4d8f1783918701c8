//! Integer ops on known values, held as [`super::Literal::Int`] holds them.

use super::{BinaryOp, CastOp, IntPredicate};

fn signed(value: i64, bits: usize) -> i64 {
    value << (64 - bits) >> (64 - bits)
}

fn unsigned(value: i64, bits: usize) -> u64 {
    value as u64 & u64::MAX >> (64 - bits)
}

fn wrapped(value: i64, bits: usize) -> i64 {
    if bits == 1 { value & 1 } else { signed(value, bits) }
}

/// `None` for a float op, and where the result is undefined.
pub fn binary(op: BinaryOp, left: i64, right: i64, bits: usize) -> Option<i64> {
    use BinaryOp::*;
    let a = signed(left, bits);
    let b = signed(right, bits);
    let x = unsigned(left, bits);
    let y = unsigned(right, bits);
    let shift = (y < bits as u64).then_some(y);
    let result = match op {
        AddI => a.wrapping_add(b),
        SubI => a.wrapping_sub(b),
        MulI => a.wrapping_mul(b),
        DivSI => a.checked_div(b)?,
        DivUI => x.checked_div(y)? as i64,
        RemSI => a.checked_rem(b)?,
        RemUI => x.checked_rem(y)? as i64,
        CeilDivSI => a.checked_div(b)? + i64::from(a % b != 0 && (a < 0) == (b < 0)),
        AndI => a & b,
        OrI => a | b,
        XorI => a ^ b,
        ShlI => a << shift?,
        ShrSI => a >> shift?,
        ShrUI => (x >> shift?) as i64,
        MinSI => a.min(b),
        MaxSI => a.max(b),
        MinUI => x.min(y) as i64,
        MaxUI => x.max(y) as i64,
        _ => return None,
    };
    Some(wrapped(result, bits))
}

pub fn compare(predicate: IntPredicate, left: i64, right: i64, bits: usize) -> bool {
    use IntPredicate::*;
    let order = match predicate {
        Slt | Sle | Sgt | Sge => signed(left, bits).cmp(&signed(right, bits)),
        _ => unsigned(left, bits).cmp(&unsigned(right, bits)),
    };
    match predicate {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Slt | Ult => order.is_lt(),
        Sle | Ule => order.is_le(),
        Sgt | Ugt => order.is_gt(),
        Sge | Uge => order.is_ge(),
    }
}

/// `None` for a cast that is not between integers.
pub fn cast(op: CastOp, value: i64, from_bits: usize, to_bits: usize) -> Option<i64> {
    match op {
        CastOp::ExtSI => Some(signed(value, from_bits)),
        CastOp::ExtUI => Some(unsigned(value, from_bits) as i64),
        CastOp::TruncI => Some(wrapped(value, to_bits)),
        CastOp::IndexCast => Some(wrapped(signed(value, from_bits), to_bits)),
        CastOp::IndexCastUI => Some(wrapped(unsigned(value, from_bits) as i64, to_bits)),
        _ => None,
    }
}
