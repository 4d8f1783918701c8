//! The dots.

use super::*;
use crate::ir::ScaledFormat;

impl Signature<'_> {
    pub(super) fn dots(&self) -> Verdict {
        let a = self.operand(0);
        let b = self.operand(1);
        let result = self.result();
        same("its accumulator", self.operand(2), result).and(tensor("its result", result))?;
        let rank = result.rank();
        let are_numbers = [a, b, result].iter().all(|ty| ty.scalar().is_some() && ty.rank() == rank);
        ensure(are_numbers && matches!(rank, 2 | 3), || "needs numbers in operands of one rank, 2 or 3".into())?;
        let [(m, a_k), (n, b_k)] = [0, 1].map(|index| self.outer_and_depth(index));
        let batches_agree = [a, b].iter().all(|ty| ty.shape()[..rank - 2] == result.shape()[..rank - 2]);
        ensure(a_k == b_k && result.shape()[rank - 2..] == [m, n] && batches_agree, || {
            format!("cannot multiply {} by {} into {}", sizes(a.shape()), sizes(b.shape()), sizes(result.shape()))
        })?;
        match self.op.kind {
            OpKind::DotScaled { a_format, b_format, .. } => {
                numbers("its result", result, true)?;
                self.scaled_operand(0, a_format, Role::AScale).and(self.scaled_operand(1, b_format, Role::BScale))
            }
            OpKind::WarpGroupDot { .. } => buffer(b).and(self.optional(Role::UseAcc, &Type::I1)),
            _ => self.plain_operand(0).and(self.plain_operand(1)),
        }
    }

    /// M and K of A, or N and K of B, with pairs of fp4 counted as two.
    fn outer_and_depth(&self, index: usize) -> (usize, usize) {
        let shape = self.operand(index).shape();
        let rank = self.result().rank();
        let outer = shape[rank - 2 + index];
        let depth = shape[rank - 1 - index];
        let OpKind::DotScaled { a_format, b_format, a_along_k, b_along_k, .. } = self.op.kind else {
            return (outer, depth);
        };
        match [(a_format, a_along_k), (b_format, b_along_k)][index] {
            (ScaledFormat::E2M1, true) => (outer, 2 * depth),
            (ScaledFormat::E2M1, false) => (2 * outer, depth),
            _ => (outer, depth),
        }
    }

    fn plain_operand(&self, index: usize) -> Verdict {
        let ty = self.operand(index);
        let result = self.result();
        let what = ["A", "B"][index];
        numbers(what, ty, result.scalar().is_some_and(Scalar::is_float)).and(tensor(what, ty))?;
        let k_width = match self.operand(0).encoding() {
            Some(Encoding::DotOperand { k_width, .. }) => *k_width,
            _ => 0,
        };
        same(what, ty, &ty.with_encoding(result.encoding().map(|parent| parent.dot_operand(index, k_width))))
    }

    fn scaled_operand(&self, index: usize, format: ScaledFormat, role: Role) -> Verdict {
        let ty = self.operand(index);
        let what = ["A", "B"][index];
        let bits = if matches!(format, ScaledFormat::Bf16 | ScaledFormat::Fp16) { 16 } else { 8 };
        let holds = ty.is_tensor() && ty.scalar().map(Scalar::bits) == Some(bits);
        is(what, ty, &format!("a tensor of {bits}-bit elements, to hold {format}"), holds)?;
        let Some(scales) = self.op.optional(role).map(|scales| self.module.ty(scales)) else {
            return Ok(());
        };
        let (outer, depth) = self.outer_and_depth(index);
        let rows = [&ty.shape()[..ty.rank() - 2], &[outer]].concat();
        let fits = scales.shape().split_last().is_some_and(|(&columns, rest)| rest == rows && columns <= depth);
        let holds = fits && scales.is_tensor() && scales.scalar().map(Scalar::bits) == Some(8);
        is(&format!("the scales of {what}"), scales, &format!("a tensor of bytes in {} rows", sizes(&rows)), holds)
    }
}
