//! Scalar and vector arithmetic.
//!
//! An instruction is a few [`Assignment`]s that all read before any writes: the two halves of a
//! packed or dual instruction, or a sum and its carry.

mod convert;
mod dot;
mod dpp;
mod float;
mod integer;
mod modifiers;
mod scalar;
mod vector;

use std::sync::Arc;

pub use scalar::decode as decode_scalar;
pub use vector::decode as decode_vector;

use super::syntax::Operand;
use super::value::{Mode, Type, flush, low_bits, sign_extend};
use super::warp::{EXEC, Input, MAX_LANES, MODE, Warp, lanes_of};
use dpp::Permutation;

const MAX_SOURCES: usize = 4;
const MAX_ASSIGNMENTS: usize = 3;

type Lanes = [u64; MAX_LANES];
type Arguments = [u64; MAX_SOURCES];

/// What one lane computes, from wide forms to a wide form.
type Function = Arc<dyn Fn(Arguments) -> u64 + Send + Sync>;

fn bits(function: impl Fn(Arguments) -> u64 + Send + Sync + 'static) -> Function {
    Arc::new(function)
}

fn test(function: impl Fn(Arguments) -> bool + Send + Sync + 'static) -> Function {
    bits(move |arguments| function(arguments).into())
}

fn real(function: impl Fn([f64; MAX_SOURCES]) -> f64 + Send + Sync + 'static) -> Function {
    bits(move |[a, b, c, d]| {
        function([f64::from_bits(a), f64::from_bits(b), f64::from_bits(c), f64::from_bits(d)]).to_bits()
    })
}

fn identity() -> Function {
    bits(|[a, ..]| a)
}

/// An operation apart from its operands.
#[derive(Clone)]
struct Meaning {
    inputs: Vec<Type>,
    output: Type,
    function: Function,
}

/// A run of bits in a register.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Field {
    offset: u32,
    bits: u32,
}

impl Field {
    const WHOLE: Self = Self { offset: 0, bits: 64 };

    /// The `index`th run of this width.
    fn nth(index: usize, bits: u32) -> Self {
        Self { offset: index as u32 * bits, bits }
    }
}

#[derive(Clone)]
struct Source {
    input: Input,
    ty: Type,
    field: Field,
    sign_extend: bool,
    negate: bool,
    absolute: bool,
}

impl Source {
    fn new(operand: Operand, ty: Type) -> Self {
        let Operand { sign_extend, negate, absolute, .. } = operand;
        Self { sign_extend, negate, absolute, ..Self::plain(Input::new(operand, ty), ty) }
    }

    fn plain(input: Input, ty: Type) -> Self {
        Self { input, ty, field: Field::WHOLE, sign_extend: false, negate: false, absolute: false }
    }

    fn at(self, field: Field) -> Self {
        Self { field, ..self }
    }

    fn read(&self, warp: &Warp, values: &mut [u64]) {
        let sign = 1 << (self.ty.bits() - 1);
        let (keep, flip) = (if self.absolute { !sign } else { !0 }, if self.negate { sign } else { 0 });
        let (Field { offset, bits }, ty) = (self.field, self.ty);
        let field = low_bits(bits);
        let widen = |raw: u64| {
            let code = if self.sign_extend { sign_extend(raw >> offset, bits) as u64 } else { raw >> offset & field };
            ty.widen(code & keep ^ flip)
        };
        match self.input {
            Input::Scalar(_) | Input::Constant(_) | Input::Scc => values.fill(widen(warp.wide(self.input, 0))),
            input => values.iter_mut().enumerate().for_each(|(lane, value)| *value = widen(warp.wide(input, lane))),
        }
        if ty == Type::F32 && Mode(warp.scalars[MODE]).flushes() {
            values.iter_mut().for_each(|value| *value = flush(f64::from_bits(*value)).to_bits());
        }
    }
}

/// What becomes of a register's bits outside the field that is written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rest {
    Zero,
    SignExtend,
    Preserve,
}

#[derive(Clone, Copy)]
enum Target {
    Vector {
        register: usize,
        field: Field,
        rest: Rest,
    },
    /// A bit for each lane; inactive lanes get 0.
    Mask(usize),
    /// Computed once, whatever EXEC holds.
    Scalar(usize),
    Scc,
}

impl Target {
    fn whole(register: usize) -> Self {
        Self::Vector { register, field: Field::WHOLE, rest: Rest::Zero }
    }

    fn part(register: usize, field: Field) -> Self {
        Self::Vector { register, field, rest: Rest::Preserve }
    }
}

#[derive(Clone)]
pub struct Assignment {
    sources: Vec<Source>,
    /// Where each lane takes its first source from.
    permutation: Option<Arc<Permutation>>,
    function: Function,
    output: Type,
    /// The output modifier, a power of two.
    factor: f64,
    clamp: bool,
    target: Target,
}

impl Assignment {
    fn new(target: Target, output: Type, sources: Vec<Source>, function: Function) -> Self {
        Self { sources, permutation: None, function, output, factor: 1.0, clamp: false, target }
    }

    /// Another result of the same sources.
    fn flag(&self, target: Target, function: Function) -> Self {
        let flag = Self::new(target, Type::U32, self.sources.clone(), function);
        Self { permutation: self.permutation.clone(), ..flag }
    }

    /// Computes the results and returns the lanes that have one.
    fn compute(&self, warp: &Warp, sources: &mut [Lanes; MAX_SOURCES], results: &mut Lanes) -> u64 {
        let (count, mut active) = match self.target {
            Target::Scalar(_) | Target::Scc => (1, 1),
            Target::Vector { .. } | Target::Mask(_) => (warp.lanes, warp.mask(EXEC)),
        };
        for (source, values) in self.sources.iter().zip(sources.iter_mut()) {
            source.read(warp, &mut values[..count]);
        }
        if let Some(permutation) = &self.permutation {
            active = permutation.apply(&mut sources[0], active);
        }
        let [a, b, c, d] = &*sources;
        for lane in lanes_of(active) {
            results[lane] = (self.function)([a[lane], b[lane], c[lane], d[lane]]);
        }
        self.narrow(Mode(warp.scalars[MODE]), &mut results[..count]);
        active
    }

    fn narrow(&self, mode: Mode, results: &mut [u64]) {
        let Type::Float(format) = self.output else {
            if self.clamp {
                results.iter_mut().for_each(|wide| *wide = self.output.saturate(*wide as i64) as u64);
            }
            return;
        };
        let flushes = self.output == Type::F32 && mode.flushes();
        for result in results {
            let value = f64::from_bits(*result) * self.factor;
            let value = if !self.clamp {
                value
            } else if value > 0.0 {
                value.min(1.0)
            } else {
                0.0
            };
            *result = mode.encode(format, if flushes { flush(value) } else { value });
        }
    }

    fn write(&self, warp: &mut Warp, results: &Lanes, active: u64) {
        let wide = self.output.bits() == 64;
        match self.target {
            Target::Scc => warp.scc = results[0] != 0,
            Target::Scalar(register) if wide => warp.set_pair(register, results[0]),
            Target::Scalar(register) => warp.scalars[register] = (results[0] & low_bits(self.output.bits())) as u32,
            Target::Mask(register) => {
                warp.set_mask(register, lanes_of(active).fold(0, |mask, lane| mask | (results[lane] & 1) << lane));
            }
            Target::Vector { register, .. } if wide => lanes_of(active).for_each(|lane| {
                warp.vectors[register][lane] = results[lane] as u32;
                warp.vectors[register + 1][lane] = (results[lane] >> 32) as u32;
            }),
            Target::Vector { register, field, rest } => {
                let bits = field.bits.min(self.output.bits());
                let kept = if rest == Rest::Preserve { !(low_bits(field.bits) << field.offset) as u32 } else { 0 };
                let (row, mask) = (&mut warp.vectors[register], low_bits(bits));
                for lane in lanes_of(active) {
                    let code = if rest == Rest::SignExtend {
                        sign_extend(results[lane], bits) as u64
                    } else {
                        results[lane] & mask
                    };
                    row[lane] = row[lane] & kept | (code << field.offset) as u32;
                }
            }
        }
    }
}

/// The working space of one instruction, kept between instructions so that it is not cleared for each.
pub struct Alu {
    sources: [Lanes; MAX_SOURCES],
    results: [(Lanes, u64); MAX_ASSIGNMENTS],
}

impl Default for Alu {
    fn default() -> Self {
        Self { sources: [[0; MAX_LANES]; MAX_SOURCES], results: [([0; MAX_LANES], 0); MAX_ASSIGNMENTS] }
    }
}

impl Alu {
    pub fn execute(&mut self, assignments: &[Assignment], warp: &mut Warp) {
        for (assignment, (results, active)) in assignments.iter().zip(&mut self.results) {
            *active = assignment.compute(warp, &mut self.sources, results);
        }
        for (assignment, (results, active)) in assignments.iter().zip(&self.results) {
            assignment.write(warp, results, *active);
        }
    }
}
