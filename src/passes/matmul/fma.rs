//! Dots without a matrix instruction, and dots whose operands differ in type.

use super::dot::{cast, widen_float, widens};
use super::{Dot, Selector};
use crate::ir::{Builder, CastOp, Literal, OpId, OpKind, Result, Role, Rounding, Value};
use crate::layout::Encoding;
use crate::passes::Criterion;
use crate::target::Scalar::{self, *};

impl Selector<'_> {
    /// Gives the dot types that the vector ALU can multiply and add, and says which.
    pub(super) fn fall_back(&mut self, dot: &Dot) -> String {
        if let Some(mnemonic) = self.packed_dot(dot) {
            return format!("no matrix instruction: {mnemonic}");
        }
        let [a, b, c] = dot.types;
        let common = common_type(dot.types);
        if [a, b, c] != [common; 3] {
            self.decision.note(format!("{a} × {b} + {c} is computed in {common}, which holds all three"));
            if common.is_integer() {
                self.depart(
                    "sums this integer dot in floats, which drops low bits",
                    &format!("it is summed in {common}"),
                );
            }
            let always_rounds = self.rules.rounds_widening;
            let builder = &mut self.module.before(dot.op);
            let operands = dot.operands.map(|operand| cast_number(builder, operand, common, always_rounds));
            dot.rewire_with(self.module, operands, |builder, result| cast_number(builder, result, c, always_rounds));
        }
        format!("no matrix instruction: {common} FMA")
    }

    /// The instruction that sums several products of narrow operands at once, if one fits.
    fn packed_dot(&mut self, dot: &Dot) -> Option<&'static str> {
        let (mnemonic, products) = match dot.types {
            [F16, F16, F32] => ("v_dot2_f32_f16", 2),
            [Bf16, Bf16, F32] if self.rules.has_bf16_dot2 => ("v_dot2_f32_bf16", 2),
            [I8, I8, I32] => ("v_dot4_i32_i8", 4),
            _ => return None,
        };
        let text = format!("{mnemonic} takes {products} of K = {} at a time", dot.k);
        if self.decision.check(Criterion::KDivisible, dot.k.is_multiple_of(products), text) {
            Some(mnemonic)
        } else {
            None
        }
    }

    /// Only 8-bit floats can be mixed in one matrix instruction.
    pub(super) fn promote_mixed_operands(&mut self, op: OpId) -> Result<()> {
        let dot = Dot::read(self.module, op)?;
        let [a, b, _] = dot.types;
        let is_plain = matches!(self.module[op].kind, OpKind::Dot { .. });
        if !is_plain || a == b || a.is_fp8() && b.is_fp8() || a.is_integer() || b.is_integer() {
            return Ok(());
        }
        let wider = if a.bits() > b.bits() { a } else { b };
        let common = match dot.encoding {
            Encoding::Mfma(_) if wider != F64 => F32,
            Encoding::Mfma(_) | Encoding::Wmma(_) if a.bits() != b.bits() => wider,
            _ => return Ok(()),
        };
        self.decision.note(format!("no instruction mixes {a} and {b}, so both become {common}"));
        for (role, operand) in [Role::Lhs, Role::Rhs].into_iter().zip(dot.operands) {
            let widened = widen_float(&mut self.module.before(op), operand, common);
            self.module[op].set(role, widened);
        }
        Ok(())
    }
}

/// The narrowest type with a multiply-add that holds all three.
fn common_type(types: [Scalar; 3]) -> Scalar {
    let candidates: &[Scalar] = if types.iter().all(|ty| ty.is_integer()) { &[I32, I64] } else { &[F16, F32, F64] };
    for &common in candidates {
        if types.iter().all(|&ty| widens(ty, common) || ty.is_integer() && ty.bits() < common.bits()) {
            return common;
        }
    }
    F64
}

/// Converts between any two number types. A zero stays a constant.
fn cast_number(builder: &mut Builder, value: Value, to: Scalar, always_rounds: bool) -> Value {
    let ty = builder.ty(value);
    let Some(from) = ty.scalar().filter(|&from| from != to) else {
        return value;
    };
    if builder.module.constant(value).is_some_and(Literal::is_zero) {
        return builder.zero(ty.with_element(to));
    }
    let rounding = if always_rounds || to.bits() < from.bits() { Some(Rounding::NearestEven) } else { None };
    let kind = match (from.is_float(), to.is_float()) {
        (true, true) => OpKind::FpToFp { rounding },
        (true, false) => OpKind::Cast(CastOp::FpToSi),
        (false, true) => OpKind::Cast(CastOp::SiToFp),
        (false, false) => return cast(builder, value, to),
    };
    builder.value(kind, &[value], ty.with_element(to))
}
