//! The modifiers that pick the parts of registers which a vector instruction reads and writes.

use std::sync::Arc;

use super::{Assignment, Field, Modifiers, Permutation, Rest, Source, Target};
use crate::sim::machine::syntax::{Generation, Operand, Place, Statement};
use crate::sim::machine::value::Type;
use crate::sim::machine::warp::Input;

/// The bits that an SDWA selector such as `BYTE_2` names.
fn selection(name: &str) -> Option<Field> {
    let (unit, index) = name.split_once('_').unwrap_or((name, "0"));
    let bits = match unit {
        "BYTE" => 8,
        "WORD" => 16,
        "DWORD" => 32,
        _ => return None,
    };
    Some(Field::nth(index.parse().ok()?, bits))
}

impl Statement<'_> {
    /// Reads the source with this number as `ty`, with the modifiers that pick a part of it.
    pub(super) fn read_source(&self, position: usize, ty: Type) -> Option<Source> {
        self.source(position, self.src(position)?, ty)
    }

    /// The same for an operand that takes the place of that source.
    pub(super) fn source(&self, position: usize, operand: Operand, ty: Type) -> Option<Source> {
        let selector = ["src0_sel", "src1_sel"].get(position).and_then(|name| self.modifier(name));
        let field = match selector {
            Some(name) => selection(name)?,
            None if ty.bits() == 16 => Field::nth((self.bit("op_sel", position) || operand.high_half).into(), 16),
            None if operand.high_half => Field::nth(1, 16),
            None => Field::WHOLE,
        };
        Some(Source::new(operand, ty).at(field))
    }

    /// Whether a 16-bit result goes to the upper half of its register.
    pub(super) fn writes_high_half(&self) -> bool {
        self.list("op_sel").last() == Some(&1) || self.destination().is_some_and(|operand| operand.high_half)
    }

    /// Where the result goes. On gfx9, the older 16-bit instructions clear the upper half.
    pub(super) fn target(&self, ty: Type, clears_upper_half: bool) -> Option<Target> {
        let destination = self.destination()?;
        let Place::Vector(register) = destination.place else {
            return Some(Target::Scalar(destination.scalar()?));
        };
        if let Some(name) = self.modifier("dst_sel") {
            let rest = match self.modifier("dst_unused")? {
                "UNUSED_PAD" => Rest::Zero,
                "UNUSED_SEXT" => Rest::SignExtend,
                _ => Rest::Preserve,
            };
            return Some(Target::Vector { register, field: selection(name)?, rest });
        }
        Some(match ty.bits() {
            16 if self.writes_high_half() => Target::part(register, Field::nth(1, 16)),
            16 if clears_upper_half && self.isa.generation == Generation::Gfx9 => Target::whole(register),
            16 => Target::part(register, Field::nth(0, 16)),
            _ => Target::whole(register),
        })
    }

    /// Adds the clamp, the output modifier and the lane permutation.
    pub(super) fn finish(&self, mut assignment: Assignment) -> Assignment {
        let factor = self.number("mul").unwrap_or(1) as f64 / self.number("div").unwrap_or(1) as f64;
        let clamp = self.has("clamp");
        if clamp || factor != 1.0 {
            assignment.output.modifiers = Some(Modifiers { factor, clamp, generation: self.isa.generation });
        }
        assignment.permutation = Permutation::decode(self).map(Arc::new);
        assignment
    }

    /// Like [`finish`](Self::finish), for the half of a result that is made from the source at `position`.
    pub(super) fn finish_half(&self, assignment: Assignment, position: usize) -> Assignment {
        let mut assignment = self.finish(assignment);
        // Only the first source comes from another lane, but the lanes that may write are the same for both halves.
        if position > 0
            && let Some(permutation) = &assignment.permutation
        {
            assignment.permutation = Some(Arc::new(permutation.without_moving()));
        }
        assignment
    }

    /// Whether one half of a packed instruction takes the upper half of a source, and negates it.
    pub(super) fn packed_half(&self, position: usize, high: bool) -> (bool, bool) {
        if high {
            // `op_sel_hi` is all ones unless it is given.
            (self.list("op_sel_hi").get(position) != Some(&0), self.bit("neg_hi", position))
        } else {
            (self.bit("op_sel", position), self.bit("neg_lo", position))
        }
    }

    /// What one half of a packed instruction reads of the source at a position.
    pub(super) fn packed_source(&self, position: usize, ty: Type, high: bool) -> Option<Source> {
        let operand = self.src(position)?;
        let (upper, negate) = self.packed_half(position, high);
        let source = Source::new(Operand { negate, ..operand }, ty);
        Some(source.at(Field::nth(upper.into(), ty.bits())))
    }
}

/// Each lane's bit of a mask operand.
pub fn lane_bit(operand: Operand) -> Option<Source> {
    let input = match operand.place {
        Place::Scalar(register) => Input::LaneBit(register),
        Place::Absent | Place::Integer(0) => Input::Constant(0),
        Place::Integer(-1) => Input::Constant(1),
        _ => return None,
    };
    Some(Source::plain(input, Type::U32))
}
