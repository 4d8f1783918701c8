//! Scalar and vector arithmetic.
//!
//! An instruction is a few [`Assignment`]s that all read before any writes: the two halves of a
//! packed or dual instruction, or a sum and its carry. Each assignment widens its sources, applies
//! a function to every lane, and narrows the results.

mod convert;
mod dot;
mod dpp;
mod float;
mod function;
mod integer;
mod modifiers;
mod result;
mod scalar;
pub mod simd;
mod source;
mod vector;

use std::sync::Arc;

pub use scalar::decode as decode_scalar;
pub use source::Source;
pub use vector::decode as decode_vector;

use super::value::{Mode, Type};
use super::warp::{EXEC, MAX_LANES, MODE, Warp};
use crate::sim::number::Rounding;
use dpp::Permutation;
use function::{Function, Lanes, MAX_SOURCES, bits, identity, real, test};
use result::{Modifiers, Output, Rest, Target};
use simd::vectorized;
use source::Field;

const MAX_ASSIGNMENTS: usize = 4;

/// An operation apart from its operands.
#[derive(Clone)]
struct Meaning {
    inputs: Vec<Type>,
    output: Type,
    function: Function,
}

#[derive(Clone)]
pub struct Assignment {
    sources: Vec<Source>,
    /// Where each lane takes its first source from.
    permutation: Option<Arc<Permutation>>,
    function: Function,
    output: Output,
    target: Target,
}

impl Assignment {
    fn new(target: Target, output: Type, sources: Vec<Source>, function: Function) -> Self {
        debug_assert!(sources.len() <= MAX_SOURCES);
        Self { sources, permutation: None, function, output: Output::new(output), target }
    }

    /// Another result of the same sources.
    fn flag(&self, target: Target, function: Function) -> Self {
        let flag = Self::new(target, Type::U32, self.sources.clone(), function);
        Self { permutation: self.permutation.clone(), ..flag }
    }

    /// Makes it round in one way, whatever MODE says.
    fn rounding(mut self, rounding: Rounding) -> Self {
        self.output.rounding = Some(rounding);
        self
    }

    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    fn is_scalar(&self) -> bool {
        matches!(self.target, Target::Scalar(_) | Target::Scc)
    }

    fn compute_scalar(&self, warp: &Warp, mode: Mode) -> u64 {
        let mut arguments = [0; MAX_SOURCES];
        for (argument, source) in arguments.iter_mut().zip(&self.sources) {
            *argument = source.read_lane(warp, mode, 0);
        }
        let mut result = [self.function.apply(arguments)];
        self.output.narrow(mode, &mut result);
        result[0]
    }

    /// Computes a result in every lane, and returns the lanes that are to write theirs.
    #[inline(always)]
    fn compute_lanes(&self, warp: &Warp, mode: Mode, sources: &mut [Lanes; MAX_SOURCES], results: &mut [u64]) -> u64 {
        let mut active = warp.mask(EXEC);
        if active == 0 {
            return 0;
        }
        for (source, values) in self.sources.iter().zip(sources.iter_mut()) {
            source.read(warp, mode, &mut values[..results.len()]);
        }
        if let Some(permutation) = &self.permutation {
            active = permutation.apply(&mut sources[0], active);
        }
        self.function.apply_to_lanes(sources, results);
        self.output.narrow(mode, results);
        active
    }
}

/// The working space of one instruction, kept between instructions so that it is not cleared for each.
#[repr(C, align(64))]
pub struct Alu {
    sources: [Lanes; MAX_SOURCES],
    results: [Lanes; MAX_ASSIGNMENTS],
}

impl Default for Alu {
    fn default() -> Self {
        Self { sources: [[0; MAX_LANES]; MAX_SOURCES], results: [[0; MAX_LANES]; MAX_ASSIGNMENTS] }
    }
}

impl Alu {
    pub fn execute(&mut self, assignments: &[Assignment], warp: &mut Warp) {
        debug_assert!(assignments.len() <= MAX_ASSIGNMENTS);
        vectorized(
            #[inline(always)]
            || {
                let mode = Mode(warp.scalars[MODE]);
                let lanes = warp.lanes.min(MAX_LANES);
                let mut active = [0; MAX_ASSIGNMENTS];
                for (index, assignment) in assignments.iter().enumerate() {
                    let results = &mut self.results[index][..lanes];
                    if assignment.is_scalar() {
                        results[0] = assignment.compute_scalar(warp, mode);
                    } else {
                        active[index] = assignment.compute_lanes(warp, mode, &mut self.sources, results);
                    }
                }
                for (index, assignment) in assignments.iter().enumerate() {
                    let bits = assignment.output.ty.bits();
                    assignment.target.write(warp, bits, &self.results[index][..lanes], active[index]);
                }
            },
        );
    }
}
