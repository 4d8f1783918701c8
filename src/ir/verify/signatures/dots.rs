//! The dots.

use super::*;

impl Signature<'_> {
    pub(super) fn dots(&self) -> Verdict {
        if !self.op.kind.is_dot() {
            return Ok(());
        }
        let (a, b, result) = (self.operand(0), self.operand(1), self.result());
        same("its accumulator", self.operand(2), result).and(tensor("its result", result))?;
        let rank = result.rank();
        let are_numbers = [a, b, result].iter().all(|ty| ty.scalar().is_some() && ty.rank() == rank);
        ensure(are_numbers && matches!(rank, 2 | 3), || "needs numbers in operands of one rank, 2 or 3".into())?;
        let sides = |ty: &Type| (ty.shape()[rank - 2], ty.shape()[rank - 1]);
        let ((mut m, mut a_k), (mut b_k, mut n)) = (sides(a), sides(b));
        if let OpKind::DotScaled { a_format, b_format, a_along_k, b_along_k, .. } = self.op.kind {
            let packed = |format| {
                if format == crate::ir::ScaledFormat::E2M1 { 2 } else { 1 }
            };
            *(if a_along_k { &mut a_k } else { &mut m }) *= packed(a_format);
            *(if b_along_k { &mut b_k } else { &mut n }) *= packed(b_format);
        }
        let batches_agree = [a, b].iter().all(|ty| ty.shape()[..rank - 2] == result.shape()[..rank - 2]);
        ensure(a_k == b_k && (m, n) == sides(result) && batches_agree, || {
            let shape = |ty: &Type| ty.shape().iter().join("x");
            format!("cannot multiply {} by {} into {}", shape(a), shape(b), shape(result))
        })?;
        if matches!(self.op.kind, OpKind::Dot { .. }) {
            for (wanted, ty) in [a, b].into_iter().enumerate() {
                let fits = match ty.encoding() {
                    Some(Encoding::DotOperand { index, .. }) => *index == wanted,
                    other => other.is_none() && result.encoding().is_none(),
                };
                is(
                    "each operand",
                    ty,
                    &format!("a tensor in the layout of a dot's operand {wanted}"),
                    fits && ty.is_tensor(),
                )?;
            }
        }
        Ok(())
    }
}
