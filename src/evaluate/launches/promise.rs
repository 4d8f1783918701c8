//! Tests what `tl.multiple_of`, `tl.max_contiguous` and `tl.max_constancy` promise of a value.
//!
//! The code generator relies on these hints, so a launch that breaks one would make right code look wrong.

use crate::ir::{Module, OpId, Value};
use crate::sim::interpret::{Elements, Number};

/// The hints on one value, each with an entry for every dimension or none.
#[derive(Clone, Debug)]
pub struct Hints {
    pub value: Value,
    divisibility: Vec<i64>,
    contiguity: Vec<i64>,
    constancy: Vec<i64>,
}

impl Hints {
    /// `None` if the op promises nothing.
    pub fn of(module: &Module, id: OpId) -> Option<Hints> {
        let op = &module[id];
        let [divisibility, contiguity, constancy] = ["tt.divisibility", "tt.contiguity", "tt.constancy"]
            .map(|name| op.attrs.get(name).and_then(|attr| attr.as_ints()).unwrap_or_default());
        let value = *op.results.first()?;
        let promises_nothing = divisibility.is_empty() && contiguity.is_empty() && constancy.is_empty();
        if promises_nothing || module.ty(value).scalar().is_some_and(|scalar| scalar.is_float()) {
            return None;
        }
        Some(Hints { value, divisibility, contiguity, constancy })
    }

    pub fn hold_for(&self, module: &Module, elements: &Elements) -> bool {
        let ty = module.ty(self.value);
        let shape = if ty.rank() == 0 { &[1] } else { ty.shape() };
        let number = Number::of(ty);
        // Pointers count bytes, and follow each other at the size of what they point to.
        let unit = ty.pointee().map_or(1, |pointee| pointee.bytes()) as i64;
        for (dim, &length) in shape.iter().enumerate() {
            let apart: usize = shape[dim + 1..].iter().product();
            let line_starts = (0..ty.size()).step_by(apart * length).flat_map(|block| block..block + apart);
            for start in line_starts {
                let at = |index: usize| number.signed(elements.at(start + index * apart));
                if !self.hold_along(dim, length, unit, shape.len() == 1, at) {
                    return false;
                }
            }
        }
        true
    }

    /// Tests one line of `length` elements along `dim`.
    fn hold_along(&self, dim: usize, length: usize, unit: i64, is_only_line: bool, at: impl Fn(usize) -> i64) -> bool {
        let hint = |hints: &[i64]| hints.get(dim).or(hints.first()).map_or(1, |&hint| hint.max(1));
        let (contiguous, constant) = (hint(&self.contiguity) as usize, hint(&self.constancy) as usize);
        if contiguous > 1 || constant > 1 {
            for index in 1..length {
                let step = at(index).wrapping_sub(at(index - 1));
                if (index % contiguous != 0 && step != unit) || (index % constant != 0 && step != 0) {
                    return false;
                }
            }
        }
        // Divisibility is of the start of a run of consecutive elements. Kernels claim it for every dimension alike,
        // and it only has an effect along the one that has such runs.
        let is_run = length > 1 && at(1).wrapping_sub(at(0)) == unit;
        !(is_run || is_only_line) || at(0) % hint(&self.divisibility) == 0
    }
}
