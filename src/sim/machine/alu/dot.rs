//! The `v_dot` instructions: a short dot product within each lane.

use super::{Assignment, Source, bits};
use crate::sim::machine::syntax::{Operand, Statement};
use crate::sim::machine::value::Type;

/// The elements that one source holds.
#[derive(Clone, Copy)]
struct Elements {
    ty: Type,
    /// For pairs, the half that each element is taken from, and whether it is negated.
    halves: [(bool, bool); 2],
}

impl Elements {
    fn decode(statement: &Statement, position: usize, name: &str) -> Option<Self> {
        let ty = match name.strip_prefix("iu") {
            Some(width) if statement.bit("neg_lo", position) => Type::Signed(width.parse().ok()?),
            Some(width) => Type::Unsigned(width.parse().ok()?),
            None => Type::parse(name, statement.isa)?,
        };
        let halves = [false, true]
            .map(|high| if ty.bits() == 16 { statement.packed_half(position, high) } else { (high, false) });
        Some(Self { ty, halves })
    }

    fn get(self, word: u64, index: u32) -> f64 {
        let (index, negate) =
            self.halves.get(index as usize).map_or((index, false), |&(upper, negate)| (upper.into(), negate));
        let value = self.ty.real(self.ty.widen(word >> (index * self.ty.bits())));
        if negate { -value } else { value }
    }
}

pub fn decode(statement: &Statement, name: &str) -> Option<Vec<Assignment>> {
    let mut types = name.split('_').skip(1);
    let (output, first) = (Type::parse(types.next()?, statement.isa)?, types.next()?);
    // With a 16-bit result, `op_sel` picks the halves of the addend and the result instead.
    if output.bits() == 16 && (statement.bit("op_sel", 0) || statement.bit("op_sel", 1)) {
        return None;
    }
    let a = Elements::decode(statement, 0, first)?;
    let b = Elements::decode(statement, 1, types.next().unwrap_or(first))?;
    let packed = |index, ty| Some(Source { ty: Type::U32, ..Source::new(statement.operand(index)?, ty) });
    // Without a third source, the instruction adds to its destination.
    let addend = statement.operand(3).or(statement.operand(0))?;
    let negate = addend.negate || output.is_float() && statement.bit("neg_lo", 2);
    let addend = statement.source(2, Operand { negate, ..addend }, output)?;
    let sources = vec![packed(1, a.ty)?, packed(2, b.ty)?, addend];
    let function = bits(move |[x, y, addend, _]| {
        let products = (0..32 / a.ty.bits()).map(|index| a.get(x, index) * b.get(y, index));
        let sum = output.real(addend) + products.sum::<f64>();
        if output.is_float() { sum.to_bits() } else { sum as i64 as u64 }
    });
    let target = statement.target(output, false)?;
    Some(vec![statement.finish(Assignment::new(target, output, sources, function))])
}
