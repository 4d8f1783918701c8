//! What is certain of an integer before the kernel runs, and the splits of a sign extension that this proves exact.

use super::sum::Sum;
use super::{Binary, Cast, Graph, Op, Ty, Val};

/// The most threads in a workgroup, less one.
const LAST_THREAD: u64 = 1023;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// The value, read as unsigned, is at most this.
    pub max: u64,
    /// So many of its lowest bits are zero.
    pub zeros: u32,
}

impl Bounds {
    pub fn unknown(ty: Ty) -> Bounds {
        Bounds { max: if ty.is_int() && ty.bits() < 64 { ty.unsigned(-1) } else { u64::MAX }, zeros: 0 }
    }

    fn times(self, other: Bounds) -> Bounds {
        Bounds { max: self.max.saturating_mul(other.max), zeros: (self.zeros + other.zeros).min(64) }
    }

    fn plus(self, other: Bounds) -> Bounds {
        Bounds { max: self.max.saturating_add(other.max), zeros: self.zeros.min(other.zeros) }
    }

    fn of_constant(ty: Ty, bits: i64) -> Bounds {
        Bounds { max: ty.unsigned(bits), zeros: bits.trailing_zeros() }
    }
}

impl Graph {
    /// The bounds of a pure node, from those of its arguments.
    pub(super) fn infer_bounds(&self, op: &Op, ty: Ty, args: &[Val]) -> Bounds {
        let unknown = Bounds::unknown(ty);
        if ty != Ty::I32 && ty != Ty::I64 {
            return unknown;
        }
        let of = |index: usize| self[args[index]].bounds;
        let bounds = match op {
            Op::Const(bits) => Bounds::of_constant(ty, *bits),
            Op::Thread => Bounds { max: LAST_THREAD, zeros: 0 },
            Op::Uniform(name) if &**name == super::FIRST_LANE => of(0),
            Op::Cast(Cast::ZExt | Cast::Trunc) => of(0),
            Op::Cast(Cast::SExt) if self.is_non_negative(args[0]) => of(0),
            Op::Cast(Cast::SExt) => Bounds { zeros: of(0).zeros, ..unknown },
            Op::Select => Bounds { max: of(1).max.max(of(2).max), zeros: of(1).zeros.min(of(2).zeros) },
            Op::Binary(op) => self.binary_bounds(*op, args[0], args[1]).unwrap_or(unknown),
            Op::Sum(factors, constant) => {
                let terms = args.iter().zip(factors).map(|(&term, &factor)| self.term_bounds(term, factor));
                terms.fold(Bounds::of_constant(ty, *constant), Bounds::plus)
            }
            _ => unknown,
        };
        // Arithmetic that may wrap around keeps its zeros, and nothing else.
        Bounds { max: bounds.max.min(unknown.max), ..bounds }
    }

    fn binary_bounds(&self, op: Binary, left: Val, right: Val) -> Option<Bounds> {
        let a = self[left].bounds;
        let b = self[right].bounds;
        let constant = self.constant(right).and_then(|bits| u32::try_from(bits).ok());
        let shift = constant.filter(|&by| (by as usize) < self.ty(left).bits());
        Some(match op {
            Binary::Mul => a.times(b),
            Binary::And => Bounds { max: a.max.min(b.max), zeros: a.zeros.max(b.zeros) },
            Binary::Or | Binary::Xor => {
                let all_bits = u64::MAX.unbounded_shr((a.max | b.max).leading_zeros());
                let zeros = a.zeros.min(b.zeros);
                Bounds { max: all_bits & u64::MAX.unbounded_shl(zeros), zeros }
            }
            Binary::Shl => a.times(Bounds { max: 1 << shift?, zeros: shift? }),
            Binary::LShr => Bounds { max: a.max >> shift?, zeros: a.zeros.saturating_sub(shift?) },
            Binary::SDiv | Binary::UDiv if self.is_non_negative(left) => {
                Bounds { max: a.max.checked_div(constant?.into())?, zeros: 0 }
            }
            Binary::SRem | Binary::URem if self.is_non_negative(left) => {
                Bounds { max: a.max.min(u64::from(constant?).checked_sub(1)?), zeros: 0 }
            }
            _ => return None,
        })
    }

    fn term_bounds(&self, term: Val, factor: i64) -> Bounds {
        self[term].bounds.times(Bounds::of_constant(self.ty(term), factor))
    }

    fn is_non_negative(&self, value: Val) -> bool {
        self[value].bounds.max <= Bounds::unknown(self.ty(value)).max / 2
    }

    /// Records that an argument or a block's parameter is a multiple of `2^zeros`, before anything is made of it.
    pub fn promise_zeros(&mut self, value: Val, zeros: u32) {
        self.nodes[value].bounds.zeros = zeros;
    }

    /// The sign extension of a 32-bit value, as a sum whose terms can be regrouped with those of a pointer.
    ///
    /// An extension does not distribute over a sum that wraps. But if `high` is a multiple of 2^k and `low` lies in
    /// [0, 2^k), their sum carries nothing, and extends to `sext(high) + low`. So this looks for the largest k at
    /// which the terms part in that way. At k = 0 they always do, with nothing in `low`.
    pub fn widen(&mut self, value: Val) -> Val {
        let sum = self.sum(value);
        let terms: Vec<Bounds> = sum.terms.iter().map(|&(term, factor)| self.term_bounds(term, factor)).collect();
        let low_constant = |k: u32| sum.constant & ((1 << k) - 1);
        let carries_nothing = |&k: &u32| {
            let low = terms.iter().filter(|term| term.zeros < k);
            low.fold(low_constant(k) as u64, |total, term| total.saturating_add(term.max)) < 1 << k
        };
        let k = (0..32).rev().find(carries_nothing).expect("an empty sum carries nothing");

        // What the lanes share stays apart from what they do not, as only then can it go to a scalar register.
        let mut high = Sum { constant: sum.constant - low_constant(k), ..Sum::default() };
        let mut shared = Sum::default();
        let mut own = Sum::default();
        for (&term, bounds) in sum.terms.iter().zip(&terms) {
            match (bounds.zeros < k, self[term.0].divergent) {
                (false, _) => high.terms.push(term),
                (true, false) => shared.terms.push(term),
                (true, true) => own.terms.push(term),
            }
        }
        let mut wide = self.int(Ty::I64, low_constant(k));
        for (part, cast) in [(high, Cast::SExt), (shared, Cast::ZExt), (own, Cast::ZExt)] {
            let part = self.total(Ty::I32, &part);
            let part = self.cast(cast, part, Ty::I64);
            wide = self.add(wide, part);
        }
        wide
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The value of an expression in one argument and the thread's index, sign-extended.
    fn evaluate(graph: &Graph, value: Val, argument: i64, thread: i64) -> i64 {
        let node = &graph[value];
        let args: Vec<i64> = node.args.iter().map(|&arg| evaluate(graph, arg, argument, thread)).collect();
        node.ty.wrap(match &node.op {
            Op::Const(bits) => *bits,
            Op::Argument(_) => argument,
            Op::Thread => thread,
            Op::Binary(Binary::And) => args[0] & args[1],
            Op::Binary(Binary::Xor) => args[0] ^ args[1],
            Op::Cast(Cast::SExt) => args[0],
            Op::Cast(Cast::ZExt) => args[0] & 0xffff_ffff,
            Op::Sum(factors, constant) => args
                .iter()
                .zip(factors)
                .fold(*constant, |sum, (arg, factor)| sum.wrapping_add(arg.wrapping_mul(*factor))),
            other => panic!("{other:?} is not drawn"),
        })
    }

    #[test]
    fn a_split_extension_equals_the_whole_one_where_sums_wrap() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let mut graph = Graph::default();
            let argument = graph.pure(Op::Argument(0), Ty::I32, &[]);
            let thread = graph.pure(Op::Thread, Ty::I32, &[]);
            let mut offset = graph.scale(argument, random.i64(-1..=1) << random.u32(0..12));
            for _ in 0..random.usize(0..3) {
                let bits = graph.binary_with(Binary::And, thread, random.i64(0..256));
                let bits = graph.binary_with(Binary::Xor, bits, random.i64(0..8));
                offset = graph.add_scaled(offset, bits, random.i64(-1..=3) << random.u32(0..28));
            }
            let offset = graph.offset(offset, random.i64(-300..300) << random.u32(0..24));
            let wide = graph.widen(offset);
            for _ in 0..20 {
                let argument = Ty::I32.wrap((1 << random.u32(19..32)) + random.i64(-2..2));
                let thread = random.i64(0..1024);
                assert_eq!(evaluate(&graph, wide, argument, thread), evaluate(&graph, offset, argument, thread));
            }
        }
    }

    #[test]
    fn a_tile_that_starts_at_a_multiple_of_its_size_keeps_its_lanes_near() {
        let mut graph = Graph::default();
        let program = graph.pure(Op::Argument(0), Ty::I32, &[]);
        let thread = graph.pure(Op::Thread, Ty::I32, &[]);
        let lane = graph.binary_with(Binary::And, thread, 63);
        let offset = graph.add_scaled(lane, program, 256);
        let offset = graph.offset(offset, 128);
        let wide = graph.widen(offset);
        let start = graph.uniform_part(wide);
        let distance = graph.sub(wide, start);
        assert_eq!(graph[distance].bounds.max, 63 + 128);
    }
}
