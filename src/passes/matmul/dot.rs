//! What selection needs to know of a dot, and the edits that all its rewrites share.

use crate::ir::{Builder, CastOp, Module, OpId, OpKind, Result, Role, Rounding, Value};
use crate::layout::Encoding;
use crate::target::Scalar;

/// A `tt.dot` or `tt.dot_scaled` as it stood when it was read.
pub(super) struct Dot {
    pub op: OpId,
    /// A, B and the accumulator.
    pub operands: [Value; 3],
    pub types: [Scalar; 3],
    /// The result's encoding.
    pub encoding: Encoding,
    pub rank: usize,
    pub m: usize,
    pub n: usize,
    /// The last size of A, in which a pair of fp4 values counts once.
    pub k: usize,
}

impl Dot {
    pub fn read(module: &Module, op: OpId) -> Result<Dot> {
        Dot::try_read(module, op)
            .ok_or_else(|| module.error(op, "selection needs a dot of rank 2 or 3 whose tensors have layouts"))
    }

    fn try_read(module: &Module, op: OpId) -> Option<Dot> {
        let operands = [module[op].lhs(), module[op].rhs(), module[op].accumulator()];
        let [a, b, c] = operands.map(|operand| module.ty(operand));
        let (&[m, n] | &[_, m, n]) = c.shape() else {
            return None;
        };
        if [a, b].iter().any(|factor| factor.encoding().is_none() || factor.rank() != c.rank()) {
            return None;
        }
        Some(Dot {
            op,
            operands,
            types: [a.scalar()?, b.scalar()?, c.scalar()?],
            encoding: c.encoding()?.clone(),
            rank: c.rank(),
            m,
            n,
            k: *a.shape().last()?,
        })
    }

    pub fn accumulator(&self) -> Value {
        let [_, _, accumulator] = self.operands;
        accumulator
    }

    /// The dimension of operand `index` that is summed over.
    pub fn k_dim(&self, index: usize) -> usize {
        self.rank - 1 - index
    }

    /// A value per dimension: 1 for the batch, if there is one, then those for M and N.
    pub fn per_dim(&self, values: [usize; 2]) -> Vec<usize> {
        [&[1][..self.rank - 2], &values].concat()
    }

    /// Gives the op new operands, and returns its result to the old layout and type.
    pub fn rewire(&self, module: &mut Module, operands: [Value; 3]) {
        self.rewire_with(module, operands, |builder, result| {
            convert(builder, result, self.encoding.clone(), self.types[2])
        });
    }

    /// The same, with the ops that `restore` builds from the result.
    pub fn rewire_with(
        &self,
        module: &mut Module,
        operands: [Value; 3],
        restore: impl FnOnce(&mut Builder, Value) -> Value,
    ) {
        let result = module[self.op].result();
        for (role, operand) in [Role::Lhs, Role::Rhs, Role::Accumulator].into_iter().zip(operands) {
            module[self.op].set(role, operand);
        }
        module.set_type(result, module.ty(module[self.op].accumulator()).clone());
        let restored = restore(&mut module.after(self.op), result);
        if let Some(last) = module.defining_op(restored) {
            // The ops that restore the result go on taking it as it is.
            let block = &module[module.block_of(self.op)];
            let restoring = block.ops()[module.position(self.op)..=module.position(last)].to_vec();
            module.replace_uses_where(result, restored, |_, user| !restoring.contains(&user));
        }
    }

    /// Moves all three operands to a matrix layout, and to the types of its instruction.
    pub fn lay_out(&self, module: &mut Module, layout: &Encoding, k_width: usize, types: [Scalar; 3]) {
        let builder = &mut module.before(self.op);
        let c = convert(builder, self.accumulator(), layout.clone(), types[2]);
        let [a, b] = [0, 1]
            .map(|index| convert(builder, self.operands[index], layout.dot_operand(index, k_width), types[index]));
        self.rewire(module, [a, b, c]);
    }

    /// Makes it another kind of dot, with these scales.
    pub fn become_kind(&self, module: &mut Module, kind: OpKind, scales: [Option<Value>; 2]) {
        let op = &mut module[self.op];
        op.kind = kind;
        op.attrs = Default::default();
        op.set_optional(Role::AScale, scales[0]);
        op.set_optional(Role::BScale, scales[1]);
    }
}

/// Whether every value of `from` is one of `to`.
pub(super) fn widens(from: Scalar, to: Scalar) -> bool {
    from == to || from.is_float() == to.is_float() && from.bits() < to.bits()
}

fn convert(builder: &mut Builder, value: Value, encoding: Encoding, to: Scalar) -> Value {
    let value = builder.convert_layout(value, encoding);
    cast(builder, value, to)
}

/// Converts between two integer types or two float types.
pub(super) fn cast(builder: &mut Builder, value: Value, to: Scalar) -> Value {
    let ty = builder.ty(value);
    let Some(from) = ty.scalar().filter(|&from| from != to) else {
        return value;
    };
    let narrows = to.bits() < from.bits();
    let kind = match (from, to) {
        (Scalar::F16, Scalar::F32) => OpKind::Cast(CastOp::ExtF),
        (Scalar::F32, Scalar::F16) => OpKind::Cast(CastOp::TruncF),
        _ if from.is_float() && narrows => OpKind::FpToFp { rounding: Some(Rounding::NearestEven) },
        _ if from.is_float() => OpKind::FpToFp { rounding: None },
        _ => OpKind::Cast(if narrows { CastOp::TruncI } else { CastOp::ExtSI }),
    };
    builder.value(kind, &[value], ty.with_element(to))
}

/// Widens a float with `tt.fp_to_fp`, unless it has the type already.
pub(super) fn widen_float(builder: &mut Builder, value: Value, to: Scalar) -> Value {
    let ty = builder.ty(value);
    if ty.scalar() == Some(to) {
        return value;
    }
    builder.value(OpKind::FpToFp { rounding: None }, &[value], ty.with_element(to))
}
