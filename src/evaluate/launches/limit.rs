//! Proves how many trips a loop can make at most, whatever the launch.
//!
//! The diagonal loop of causal attention runs from `start` to `min(start + BLOCK, length)`. Its bounds vary,
//! yet it is short, and once it is pipelined it may never run at all.
//!
//! The proof bounds `upper - lower` from above, as a sum of multiples of values. It replaces the value that is defined
//! last by its definition, so that equal terms cancel before their turn comes. A minimum, a maximum or a choice splits
//! the proof into cases. It succeeds when only a constant is left. Loop bounds are taken not to overflow.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::ir::{BinaryOp, CastOp, Def, Module, OpId, OpKind, Type, UNSIGNED_LOOP, Value};

/// A proof gives up after replacing so many values, over all its cases.
const MAX_REPLACEMENTS: u32 = 256;

/// The most trips that an `scf.for` can make in one entry. `None` if no limit is found.
pub fn trip_limit(module: &Module, the_loop: OpId) -> Option<u64> {
    let bounds = module.for_loop(the_loop).filter(|_| !module[the_loop].attrs.has(UNSIGNED_LOOP))?;
    let step = module.constant_int(bounds.step).filter(|&step| step > 0)?;
    let order = module.walk().into_iter().zip(1..).collect();
    let mut proof = Proof { module, order, replacements_left: MAX_REPLACEMENTS };
    let distance = proof.upper_bound(Sum::default().plus(1, bounds.upper)?.plus(-1, bounds.lower)?)?;
    Some((distance.max(0) as u64).div_ceil(step as u64))
}

/// A constant plus multiples of values. Its operations give `None` where a coefficient would overflow.
#[derive(Clone, Default)]
struct Sum {
    terms: BTreeMap<Value, i64>,
    constant: i64,
}

impl Sum {
    fn plus(mut self, coefficient: i64, value: Value) -> Option<Sum> {
        let total = self.terms.remove(&value).unwrap_or(0).checked_add(coefficient)?;
        if total != 0 {
            self.terms.insert(value, total);
        }
        Some(self)
    }

    fn plus_constant(self, coefficient: i64, constant: i64) -> Option<Sum> {
        Some(Sum { constant: self.constant.checked_add(coefficient.checked_mul(constant)?)?, ..self })
    }

    fn times(mut self, factor: i64) -> Option<Sum> {
        for coefficient in self.terms.values_mut().chain([&mut self.constant]) {
            *coefficient = coefficient.checked_mul(factor)?;
        }
        Some(self)
    }
}

struct Proof<'a> {
    module: &'a Module,
    /// Each op's place in program order, from 1.
    order: FxHashMap<OpId, usize>,
    replacements_left: u32,
}

impl Proof<'_> {
    fn upper_bound(&mut self, mut sum: Sum) -> Option<i64> {
        let module = self.module;
        let place = |value: &Value| module.defining_op(*value).map_or(0, |op| self.order[&op]);
        let Some(last) = sum.terms.keys().copied().max_by_key(place) else {
            return Some(sum.constant);
        };
        self.replacements_left = self.replacements_left.checked_sub(1)?;
        let id = module.defining_op(last)?;
        if module[id].kind == OpKind::If {
            return self.bound_in_both_branches(sum, id);
        }
        let times = sum.terms.remove(&last)?;
        if let Some(constant) = module.constant_int(last) {
            return self.upper_bound(sum.plus_constant(times, constant)?);
        }
        let op = &module[id];
        match op.kind {
            OpKind::Binary(kind) => self.bound_with_binary(sum, times, kind, [op.lhs(), op.rhs()]),
            OpKind::Select => self.larger_bound(sum, times, [op.if_true(), op.if_false()]),
            OpKind::Cast(CastOp::ExtUI) if *module.ty(op.source()) == Type::I1 => {
                self.upper_bound(sum.plus_constant(times.max(0), 1)?)
            }
            OpKind::Cast(CastOp::ExtSI) if *module.ty(op.source()) != Type::I1 => {
                self.upper_bound(sum.plus(times, op.source())?)
            }
            _ => None,
        }
    }

    /// Bounds `rest + times * (left kind right)`.
    fn bound_with_binary(&mut self, rest: Sum, times: i64, kind: BinaryOp, [left, right]: [Value; 2]) -> Option<i64> {
        let [left_constant, right_constant] = [left, right].map(|value| self.module.constant_int(value));
        let divisor = right_constant.filter(|&divisor| divisor > 0);
        match kind {
            BinaryOp::AddI => self.upper_bound(rest.plus(times, left)?.plus(times, right)?),
            BinaryOp::SubI => self.upper_bound(rest.plus(times, left)?.plus(times.checked_neg()?, right)?),
            BinaryOp::MulI => {
                let (factor, value) = right_constant.zip(Some(left)).or(left_constant.zip(Some(right)))?;
                self.upper_bound(rest.plus(times.checked_mul(factor)?, value)?)
            }
            BinaryOp::MinSI if times > 0 => self.smaller_bound(rest, times, [left, right]),
            BinaryOp::MaxSI if times < 0 => self.smaller_bound(rest, times, [left, right]),
            BinaryOp::MinSI | BinaryOp::MaxSI => self.larger_bound(rest, times, [left, right]),
            BinaryOp::RemSI => self.upper_bound(rest.plus_constant(times.checked_abs()?, divisor? - 1)?),
            BinaryOp::DivSI => self.bound_with_quotient(rest, times, left, divisor?),
            _ => None,
        }
    }

    /// Bounds `rest + times * (dividend / divisor)`, by bounding that sum times the divisor.
    fn bound_with_quotient(&mut self, rest: Sum, times: i64, dividend: Value, divisor: i64) -> Option<i64> {
        let exact = self.upper_bound(rest.clone().times(divisor)?.plus(times, dividend)?)?;
        let rounded = exact.checked_add(times.checked_abs()?.checked_mul(divisor - 1)?)?.div_euclid(divisor);
        // Division rounds towards zero, so a quotient exceeds the exact one only where it is at most 0.
        if times > 0
            && let Some(without) = self.upper_bound(rest)
        {
            return Some(rounded.min(without.max(exact.div_euclid(divisor))));
        }
        Some(rounded)
    }

    /// The term is at most that of either value, so one bound is enough.
    fn smaller_bound(&mut self, rest: Sum, times: i64, values: [Value; 2]) -> Option<i64> {
        values.into_iter().filter_map(|value| self.upper_bound(rest.clone().plus(times, value)?)).min()
    }

    /// The term may be that of either value, so both need a bound.
    fn larger_bound(&mut self, rest: Sum, times: i64, [one, other]: [Value; 2]) -> Option<i64> {
        let first = self.upper_bound(rest.clone().plus(times, one)?)?;
        Some(first.max(self.upper_bound(rest.plus(times, other)?)?))
    }

    /// Replaces all results of an `scf.if` at once, since they come from the same branch.
    fn bound_in_both_branches(&mut self, sum: Sum, branching: OpId) -> Option<i64> {
        let module = self.module;
        let mut bound = i64::MIN;
        for region in 0..2 {
            let yielded = &module[module[module[branching].entry(region)?].terminator()?].operands;
            let mut replaced = Sum { terms: BTreeMap::new(), constant: sum.constant };
            for (&value, &times) in &sum.terms {
                let source = match module.def(value) {
                    Def::Result(op, index) if op == branching => yielded[index],
                    _ => value,
                };
                replaced = replaced.plus(times, source)?;
            }
            bound = bound.max(self.upper_bound(replaced)?);
        }
        Some(bound)
    }
}
