//! The `v_dot` instructions: a short dot product within each lane.

use super::function::Arguments;
use super::{Assignment, Function, Source, bits};
use crate::sim::machine::syntax::{Generation, Operand, Place, Statement};
use crate::sim::machine::value::{Type, flush};
use crate::sim::number::{Format, Rounding};

/// The elements that one source holds.
#[derive(Clone, Copy)]
struct Elements {
    ty: Type,
    /// For pairs, the half that each element is taken from, and whether it is negated.
    halves: [(bool, bool); 2],
    flushes: bool,
}

impl Elements {
    fn decode(statement: &Statement, position: usize, name: &str, flushes: bool) -> Option<Self> {
        let ty = match name.strip_prefix("iu") {
            Some(width) if statement.bit("neg_lo", position) => Type::Signed(width.parse().ok()?),
            Some(width) => Type::Unsigned(width.parse().ok()?),
            None => Type::parse(name, statement.isa)?,
        };
        let mut halves = [(false, false), (true, false)];
        if ty.bits() == 16 {
            halves = [statement.packed_half(position, false), statement.packed_half(position, true)];
            let is_inline = matches!(statement.src(position)?.place, Place::Float(_) | Place::Integer(_));
            if is_inline && repeats_inline_constants(statement) {
                halves = halves.map(|(_, negate)| (false, negate));
            }
        }
        Some(Self { ty, halves, flushes })
    }

    /// `ty` is the elements' type. The caller passes it so that it can be a constant.
    #[inline(always)]
    fn get(&self, ty: Type, word: u64, index: u32) -> f64 {
        let mut position = index;
        let mut negate = false;
        if ty.bits() == 16 {
            let upper;
            (upper, negate) = self.halves[index as usize];
            position = upper.into();
        }
        let value = flush_if(self.flushes, ty, ty.real(ty.widen(word >> (position * ty.bits()))));
        if negate { -value } else { value }
    }
}

/// `types` are those of the two sources' elements and of the result.
#[inline(always)]
fn dot(a: &Elements, b: &Elements, types: [Type; 3], [x, y, addend, _]: Arguments) -> u64 {
    let [a_type, b_type, output] = types;
    let mut products = -0.0;
    for index in 0..32 / a_type.bits() {
        products += a.get(a_type, x, index) * b.get(b_type, y, index);
    }
    let sum = flush_if(a.flushes, output, output.real(addend)) + products;
    if output.is_float() { flush_if(a.flushes, output, sum).to_bits() } else { sum as i64 as u64 }
}

/// The dots that take the place of matrix instructions in a main loop each get a copy of their own, for speed.
fn function(a: Elements, b: Elements, output: Type) -> Function {
    const F16: [Type; 3] = [Type::Float(Format::F16), Type::Float(Format::F16), Type::F32];
    const BF16: [Type; 3] = [Type::Float(Format::Bf16), Type::Float(Format::Bf16), Type::F32];
    const I8: [Type; 3] = [Type::Signed(8), Type::Signed(8), Type::Signed(32)];
    match [a.ty, b.ty, output] {
        F16 => bits(move |arguments| dot(&a, &b, F16, arguments)),
        BF16 => bits(move |arguments| dot(&a, &b, BF16, arguments)),
        I8 => bits(move |arguments| dot(&a, &b, I8, arguments)),
        types => bits(move |arguments| dot(&a, &b, types, arguments)),
    }
}

/// On RDNA an inline constant stands for both elements, but for `v_dot2_f32_f16`, where `op_sel` decides.
fn repeats_inline_constants(statement: &Statement) -> bool {
    statement.isa.generation > Generation::Gfx9 && statement.name != "v_dot2_f32_f16"
}

#[inline(always)]
fn flush_if(flushes: bool, ty: Type, value: f64) -> f64 {
    match ty {
        Type::Float(format) if flushes => flush(format, value),
        _ => value,
    }
}

/// A source that is read as one word. The type of its elements only says how a constant is encoded.
fn whole_word(operand: Operand, elements: Type) -> Source {
    Source { ty: Type::U32, ..Source::new(operand, elements) }
}

pub fn decode(statement: &Statement, name: &str) -> Option<Vec<Assignment>> {
    let mut types = name.split('_').skip(1);
    let output = Type::parse(types.next()?, statement.isa)?;
    let first = types.next()?;
    // With a 16-bit result, `op_sel` picks the halves of the addend and the result instead.
    if output.bits() == 16 && (statement.bit("op_sel", 0) || statement.bit("op_sel", 1)) {
        return None;
    }
    // Whatever MODE says, CDNA's float dots know no denormals, and neither does RDNA's with a `bf16` result.
    let flushes = statement.isa.generation == Generation::Gfx9 || output == Type::Float(Format::Bf16);
    let a = Elements::decode(statement, 0, first, flushes)?;
    let b = Elements::decode(statement, 1, types.next().unwrap_or(first), flushes)?;
    // Without a third source, the instruction adds to its destination.
    let addend = statement.src(2).or(statement.destination())?;
    let negate = addend.negate || output.is_float() && statement.bit("neg_lo", 2);
    // The dots of 8-bit floats have no upper half to negate, and take this bit for `|x|`.
    let absolute = addend.absolute || output.is_float() && a.ty.bits() == 8 && statement.bit("neg_hi", 2);
    let addend = statement.source(2, Operand { negate, absolute, ..addend }, output)?;
    let sources = vec![whole_word(statement.src(0)?, a.ty), whole_word(statement.src(1)?, b.ty), addend];
    let target = statement.target(output, false)?;
    let mut assignment = statement.finish(Assignment::new(target, output, sources, function(a, b, output)));
    if output.is_float() && statement.isa.generation > Generation::Gfx9 {
        // RDNA ignores `clamp` on these.
        assignment.output.modifiers = None;
    }
    Some(vec![assignment.rounding(Rounding::NearestEven)])
}
