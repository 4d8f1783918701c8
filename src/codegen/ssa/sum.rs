//! Integers as sums of terms. Wrapping arithmetic is a ring, so a sum can be regrouped freely: into what all lanes
//! share and what they do not, or into what a loop changes and what it does not.

use smallvec::{SmallVec, smallvec};

use super::fold::Immediate;
use super::{Args, Binary, Graph, Op, Ty, Val};

/// A longer sum is kept whole inside the next one, which bounds the work that flattening repeats.
const MAX_TERMS: usize = 12;

#[derive(Clone, Default, PartialEq)]
pub struct Sum {
    /// Values and their factors, sorted by value.
    pub terms: SmallVec<[(Val, i64); 4]>,
    pub constant: i64,
}

impl Sum {
    fn of(value: Val) -> Sum {
        Sum { terms: smallvec![(value, 1)], constant: 0 }
    }

    /// Adds `other` times `factor`.
    fn accumulate(&mut self, other: &Sum, factor: i64) {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        for &(value, own) in &other.terms {
            let added = own.wrapping_mul(factor);
            match self.terms.binary_search_by_key(&value, |term| term.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(added),
                Err(at) => self.terms.insert(at, (value, added)),
            }
        }
    }
}

impl Graph {
    pub fn sum(&self, value: Val) -> Sum {
        match &self[value].op {
            Op::Const(constant) => Sum { terms: SmallVec::new(), constant: *constant },
            Op::Sum(factors, constant) if factors.len() <= MAX_TERMS => Sum {
                terms: self[value].args.iter().copied().zip(factors.iter().copied()).collect(),
                constant: *constant,
            },
            _ => Sum::of(value),
        }
    }

    pub fn total(&mut self, ty: Ty, sum: &Sum) -> Val {
        let wrapped = sum.terms.iter().map(|&(value, factor)| (value, ty.wrap(factor)));
        let (args, factors): (Args, SmallVec<[i64; 2]>) = wrapped.filter(|term| term.1 != 0).unzip();
        match (&factors[..], ty.wrap(sum.constant)) {
            ([], constant) => self.int(ty, constant),
            ([1], 0) => args[0],
            (_, constant) => self.pure(Op::Sum(factors, constant), ty, &args),
        }
    }

    /// `a + b * factor`.
    pub fn add_scaled(&mut self, a: Val, b: Val, factor: i64) -> Val {
        let mut sum = self.sum(a);
        sum.accumulate(&self.sum(b), factor);
        self.total(self.ty(a), &sum)
    }

    pub fn add(&mut self, a: Val, b: Val) -> Val {
        self.add_scaled(a, b, 1)
    }

    pub fn sub(&mut self, a: Val, b: Val) -> Val {
        self.add_scaled(a, b, -1)
    }

    pub fn offset(&mut self, value: Val, by: impl Immediate) -> Val {
        let mut sum = self.sum(value);
        sum.constant = sum.constant.wrapping_add(by.bits());
        self.total(self.ty(value), &sum)
    }

    pub fn scale(&mut self, value: Val, factor: impl Immediate) -> Val {
        let mut sum = Sum::default();
        sum.accumulate(&self.sum(value), factor.bits());
        self.total(self.ty(value), &sum)
    }

    /// Distributes a uniform factor, such as a stride, over the terms of the other.
    pub fn mul(&mut self, a: Val, b: Val) -> Val {
        let ty = self.ty(a);
        let left = self.sum(a);
        let right = self.sum(b);
        let is_small = (left.terms.len() + 1) * (right.terms.len() + 1) <= MAX_TERMS + 2;
        if !is_small || self[a].divergent && self[b].divergent {
            return self.pure(Op::Binary(Binary::Mul), ty, &[a.min(b), a.max(b)]);
        }
        let mut product = Sum::default();
        product.accumulate(&right, left.constant);
        for &(x, factor) in &left.terms {
            product.accumulate(&Sum::of(x), factor.wrapping_mul(right.constant));
            for &(y, other) in &right.terms {
                let term = self.pure(Op::Binary(Binary::Mul), ty, &[x.min(y), x.max(y)]);
                product.accumulate(&Sum::of(term), factor.wrapping_mul(other));
            }
        }
        self.total(ty, &product)
    }

    /// The value without its constant term, and that term.
    pub fn split_constant(&mut self, value: Val) -> (Val, i64) {
        let constant = self.sum(value).constant;
        (self.offset(value, constant.wrapping_neg()), constant)
    }

    /// The sum of the terms that all lanes share, without the constant.
    pub fn uniform_part(&mut self, value: Val) -> Val {
        let terms = self.sum(value).terms.into_iter().filter(|&(term, _)| !self[term].divergent).collect();
        self.total(self.ty(value), &Sum { terms, constant: 0 })
    }

    /// A sum as one machine operation on smaller sums. What varies least is added first, so that it can leave
    /// the loop or run on the scalar unit, and the constant last, so that the elements of a tensor share the rest.
    ///
    /// `lane + counter + base + 8` becomes `(lane + counter + base) + 8`. Expanding that in turn gives
    /// `(base + lane) + counter`, whose first half does not depend on the loop.
    pub(super) fn expand(&mut self, value: Val) -> Val {
        let Op::Sum(factors, constant) = self[value].op.clone() else {
            return value;
        };
        let ty = self.ty(value);
        self.line = self[value].line;
        let mut terms: Vec<(Val, i64)> = self[value].args.iter().copied().zip(factors).collect();
        let class = |graph: &Graph, term: Val| (graph[term].depth, graph[term].divergent);
        terms.sort_by_key(|&(term, _)| class(self, term));
        let (op, left, right) = match terms[..] {
            _ if constant != 0 => (Binary::Add, self.partial(ty, &terms, 1), self.int(ty, constant)),
            [(term, -1)] => (Binary::Sub, self.int(ty, 0), term),
            [(term, factor)] if factor.count_ones() == 1 => {
                (Binary::Shl, term, self.int(ty, factor.trailing_zeros().into()))
            }
            [(term, factor)] => (Binary::Mul, term, self.int(ty, factor)),
            _ => {
                let last = terms.len() - 1;
                let lower = terms.iter().rposition(|&(term, _)| class(self, term) != class(self, terms[last].0));
                let (first, second) = terms.split_at(lower.map_or(last, |at| at + 1));
                let (op, sign) =
                    if second.iter().all(|term| term.1 < 0) { (Binary::Sub, -1) } else { (Binary::Add, 1) };
                (op, self.partial(ty, first, 1), self.partial(ty, second, sign))
            }
        };
        self.pure(Op::Binary(op), ty, &[left, right])
    }

    fn partial(&mut self, ty: Ty, terms: &[(Val, i64)], sign: i64) -> Val {
        let mut sum = Sum::default();
        sum.accumulate(&Sum { terms: terms.into(), constant: 0 }, sign);
        self.total(ty, &sum)
    }
}
