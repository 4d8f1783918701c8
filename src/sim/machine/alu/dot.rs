//! The `v_dot` instructions: a short dot product within each lane.

use super::{Assignment, Source, bits};
use crate::sim::machine::syntax::{Operand, Statement};
use crate::sim::machine::value::Type;

pub fn decode(statement: &Statement, name: &str) -> Option<Vec<Assignment>> {
    let mut parts = name.split('_').skip(1);
    let output = Type::parse(parts.next()?, statement.isa)?;
    let first = parts.next()?;
    let element = |position, name: &str| match name.strip_prefix("iu") {
        Some(width) if statement.bit("neg_lo", position) => Some(Type::Signed(width.parse().ok()?)),
        Some(width) => Some(Type::Unsigned(width.parse().ok()?)),
        None => Type::parse(name, statement.isa),
    };
    let (a, b) = (
        element(0, first)?,
        element(1, parts.next().unwrap_or(first))?,
    );
    let packed = |position: usize, ty| {
        Some(Source {
            ty: Type::U32,
            ..Source::new(statement.operand(position + 1)?, ty)
        })
    };
    // Without a third source, the instruction adds to its destination.
    let addend = statement.operand(3).or(statement.operand(0))?;
    let negate = addend.negate || output.is_float() && statement.bit("neg_lo", 2);
    let sources = vec![
        packed(0, a)?,
        packed(1, b)?,
        statement.source(2, Operand { negate, ..addend }, output)?,
    ];
    let signs = |position| {
        [("neg_lo", 15), ("neg_hi", 31)]
            .map(|(name, bit)| u64::from(statement.bit(name, position)) << bit)
    };
    let flips = [0, 1].map(|position| {
        if a.is_float() && a.bits() == 16 {
            signs(position).iter().sum()
        } else {
            0
        }
    });
    let function = bits(move |[x, y, addend, _]| {
        let item = |ty: Type, word: u64, index| ty.real(ty.widen(word >> (index * ty.bits())));
        let products = (0..32 / a.bits())
            .map(|index| item(a, x ^ flips[0], index) * item(b, y ^ flips[1], index));
        let sum = output.real(addend) + products.sum::<f64>();
        if output.is_float() {
            sum.to_bits()
        } else {
            sum as i64 as u64
        }
    });
    Some(vec![statement.finish(Assignment::new(
        statement.target(output, false)?,
        output,
        sources,
        function,
    ))])
}
