//! Makers of pure nodes that fold constants and identities on the way.

use inkwell::IntPredicate;

use super::{Binary, Cast, Graph, Op, PERMUTE, Ty, Val};

/// A Rust integer whose bits can be a constant.
pub trait Immediate {
    fn bits(self) -> i64;
}

macro_rules! immediates {
    ($($ty:ty),*) => {$(
        impl Immediate for $ty {
            fn bits(self) -> i64 {
                self as i64
            }
        }
    )*};
}

immediates!(i32, u32, i64, usize);

impl Graph {
    /// The constant with these bits in every element.
    pub fn int(&mut self, ty: Ty, bits: i64) -> Val {
        self.pure(Op::Const(ty.wrap(bits)), ty, &[])
    }

    pub fn i32(&mut self, value: impl Immediate) -> Val {
        self.int(Ty::I32, value.bits())
    }

    pub fn bool(&mut self, value: bool) -> Val {
        self.int(Ty::I1, value.into())
    }

    pub fn f32(&mut self, value: f32) -> Val {
        self.int(Ty::F32, value.to_bits().into())
    }

    pub fn constant(&self, value: Val) -> Option<i64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn binary(&mut self, op: Binary, a: Val, b: Val) -> Val {
        use Binary::*;
        let ty = self.ty(a);
        if !ty.is_int() {
            return self.pure(Op::Binary(op), ty, &[a, b]);
        }
        let is_bitwise = matches!(op, And | Or | Xor);
        let (a, b) = if is_bitwise && self.constant(a).is_some() { (b, a) } else { (a, b) };
        if let Some(folded) = self.constant(a).zip(self.constant(b)).and_then(|(a, b)| evaluate(op, ty, a, b)) {
            return self.int(ty, folded);
        }
        let is_sum = ty == Ty::I32 || ty == Ty::I64;
        match (op, self.constant(b)) {
            (Add, _) if is_sum => self.add(a, b),
            (Sub, _) if is_sum => self.sub(a, b),
            (Mul, _) if is_sum => self.mul(a, b),
            (Or | Xor | Shl | LShr | AShr, Some(0)) | (And, Some(-1)) | (SDiv | UDiv, Some(1)) => a,
            (And, Some(0)) | (Or, Some(-1)) => b,
            (And | Or, _) if a == b => a,
            _ => self.pure(Op::Binary(op), ty, &[a, b]),
        }
    }

    /// A binary operation whose second operand is a constant.
    pub fn binary_with(&mut self, op: Binary, a: Val, b: impl Immediate) -> Val {
        let b = self.int(self.ty(a), b.bits());
        self.binary(op, a, b)
    }

    pub fn compare(&mut self, predicate: IntPredicate, a: Val, b: Val) -> Val {
        use IntPredicate::*;
        let Some((x, y)) = self.constant(a).zip(self.constant(b)) else {
            return self.pure(Op::ICmp(predicate), Ty::I1, &[a, b]);
        };
        let order = if matches!(predicate, ULT | ULE | UGT | UGE) { (x as u64).cmp(&(y as u64)) } else { x.cmp(&y) };
        self.bool(match predicate {
            EQ => order.is_eq(),
            NE => order.is_ne(),
            SLT | ULT => order.is_lt(),
            SLE | ULE => order.is_le(),
            SGT | UGT => order.is_gt(),
            SGE | UGE => order.is_ge(),
        })
    }

    pub fn compare_with(&mut self, predicate: IntPredicate, a: Val, b: impl Immediate) -> Val {
        let b = self.int(self.ty(a), b.bits());
        self.compare(predicate, a, b)
    }

    pub fn select(&mut self, condition: Val, then: Val, otherwise: Val) -> Val {
        let ty = self.ty(then);
        match self.constant(condition) {
            Some(0) => return otherwise,
            Some(_) => return then,
            None if then == otherwise => return then,
            None => {}
        }
        // Addresses that differ by a uniform amount need one scalar select, not one for each element.
        if (ty == Ty::I32 || ty == Ty::I64) && !self[condition].divergent && self[then].divergent {
            let difference = self.sub(then, otherwise);
            if !self[difference].divergent {
                let zero = self.int(ty, 0);
                let step = self.select(condition, difference, zero);
                return self.add(otherwise, step);
            }
        }
        let [a, b] = [then, otherwise].map(|arm| &self[arm]);
        let is_permute = Op::Call(PERMUTE.into());
        if a.op == is_permute && b.op == is_permute && a.args[..2] == b.args[..2] {
            let high = a.args[0];
            let low = a.args[1];
            let selector = self.select(condition, a.args[2], b.args[2]);
            return self.call(PERMUTE, ty, &[high, low, selector]);
        }
        self.pure(Op::Select, ty, &[condition, then, otherwise])
    }

    pub fn cast(&mut self, cast: Cast, value: Val, to: Ty) -> Val {
        let from = self.ty(value);
        match (cast, self.constant(value)) {
            _ if from == to => value,
            (Cast::Bits, _) => self.bitcast(value, to),
            (Cast::Trunc | Cast::SExt, Some(bits)) => self.int(to, bits),
            (Cast::ZExt, Some(bits)) => self.int(to, from.unsigned(bits) as i64),
            _ => self.pure(Op::Cast(cast), to, &[value]),
        }
    }

    /// An integer cut or zero-extended to another width.
    pub fn resize(&mut self, value: Val, to: Ty) -> Val {
        let cast = if to.bits() < self.ty(value).bits() { Cast::Trunc } else { Cast::ZExt };
        self.cast(cast, value, to)
    }

    pub fn bitcast(&mut self, value: Val, to: Ty) -> Val {
        let from = self.ty(value);
        match self[value].op {
            _ if from == to => value,
            Op::Const(bits) if bits == 0 || from.len == to.len => self.int(to, bits),
            Op::Cast(Cast::Bits) => self.bitcast(self[value].args[0], to),
            Op::Part(index) if to.len == 1 => self.pure(Op::Part(index), to, &[self[value].args[0]]),
            _ => self.pure(Op::Cast(Cast::Bits), to, &[value]),
        }
    }
}

fn evaluate(op: Binary, ty: Ty, a: i64, b: i64) -> Option<i64> {
    let x = ty.unsigned(a);
    let y = ty.unsigned(b);
    let shift = usize::try_from(y).ok().filter(|&by| by < ty.element().bits());
    match op {
        Binary::Add => Some(a.wrapping_add(b)),
        Binary::Sub => Some(a.wrapping_sub(b)),
        Binary::Mul => Some(a.wrapping_mul(b)),
        Binary::SDiv => a.checked_div(b),
        Binary::SRem => a.checked_rem(b),
        Binary::UDiv => x.checked_div(y).map(|quotient| quotient as i64),
        Binary::URem => x.checked_rem(y).map(|remainder| remainder as i64),
        Binary::Shl => shift.map(|by| a << by),
        Binary::LShr => shift.map(|by| (x >> by) as i64),
        Binary::AShr => shift.map(|by| a >> by),
        Binary::And => Some(a & b),
        Binary::Or => Some(a | b),
        Binary::Xor => Some(a ^ b),
        Binary::FAdd | Binary::FSub | Binary::FMul | Binary::FDiv | Binary::FRem => None,
    }
}
