//! Proves that a loop makes a fixed number of trips, even where its bounds are not constants.
//!
//! The diagonal loop of causal attention runs from `pid * 128` to `(pid + 1) * 128`. Each bound is written as a sum of
//! multiples of unknown values and a constant: `128 pid + 0` and `128 pid + 128`. The unknowns cancel, leaving 128.

use rustc_hash::FxHashMap;

use crate::ir::{BinaryOp, Module, OpId, OpKind, Value};

/// Below this many ops from a bound, a value counts as unknown. It keeps the expansion small.
const DEEPEST: usize = 10;

#[derive(Default)]
struct Sum {
    multiples: FxHashMap<Value, i64>,
    constant: i64,
}

/// The trips of an `scf.for`, if they are the same on every launch.
pub fn constant_trips(module: &Module, op: OpId) -> Option<u64> {
    let the_loop = module.for_loop(op)?;
    let step = module.constant_int(the_loop.step).filter(|&step| step > 0)?;
    let mut span = Sum::default();
    span.add(module, the_loop.upper, 1, 0)?;
    span.add(module, the_loop.lower, -1, 0)?;
    if span.multiples.values().any(|&multiple| multiple != 0) {
        return None;
    }
    Some((span.constant.max(0) as u64).div_ceil(step as u64))
}

impl Sum {
    /// Adds `times` times a value. `None` on overflow.
    fn add(&mut self, module: &Module, value: Value, times: i64, depth: usize) -> Option<()> {
        if let Some(constant) = module.constant_int(value) {
            self.constant = self.constant.checked_add(constant.checked_mul(times)?)?;
            return Some(());
        }
        if let Some(op) = module.defining_op(value)
            && let (OpKind::Binary(operator), &[left, right]) = (&module[op].kind, &module[op].operands[..])
            && depth < DEEPEST
        {
            match (operator, module.constant_int(left), module.constant_int(right)) {
                (BinaryOp::AddI, ..) => {
                    self.add(module, left, times, depth + 1)?;
                    return self.add(module, right, times, depth + 1);
                }
                (BinaryOp::SubI, ..) => {
                    self.add(module, left, times, depth + 1)?;
                    return self.add(module, right, times.checked_neg()?, depth + 1);
                }
                (BinaryOp::MulI, Some(factor), _) => {
                    return self.add(module, right, times.checked_mul(factor)?, depth + 1);
                }
                (BinaryOp::MulI, _, Some(factor)) => {
                    return self.add(module, left, times.checked_mul(factor)?, depth + 1);
                }
                _ => {}
            }
        }
        let multiple = self.multiples.entry(value).or_default();
        *multiple = multiple.checked_add(times)?;
        Some(())
    }
}
