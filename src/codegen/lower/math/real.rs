//! Floats of the graph that Rust's operators work on, so that a formula reads as one.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Neg, Sub};

use inkwell::FloatPredicate;

use crate::codegen::ssa::{Binary, Cast, Graph, Op, Ty, Val};

/// An f32 or an f64.
#[derive(Clone, Copy)]
pub struct Real<'a> {
    pub graph: &'a RefCell<Graph>,
    pub value: Val,
}

/// A `Real`, or a constant that takes the type of the one that it meets.
pub trait Term {
    fn beside(self, other: Real) -> Val;
}

impl Term for Real<'_> {
    fn beside(self, _: Real) -> Val {
        self.value
    }
}

impl Term for f64 {
    fn beside(self, other: Real) -> Val {
        let ty = other.ty();
        let mut graph = other.graph.borrow_mut();
        if ty == Ty::F64 { graph.int(ty, self.to_bits() as i64) } else { graph.f32(self as f32) }
    }
}

impl<'a> Real<'a> {
    pub fn ty(self) -> Ty {
        self.graph.borrow().ty(self.value)
    }

    pub fn is_f64(self) -> bool {
        self.ty() == Ty::F64
    }

    fn make(self, node: impl FnOnce(&mut Graph) -> Val) -> Real<'a> {
        Real { value: node(&mut self.graph.borrow_mut()), ..self }
    }

    pub fn constant(self, value: f64) -> Real<'a> {
        Real { value: value.beside(self), ..self }
    }

    pub fn to(self, ty: Ty) -> Real<'a> {
        let cast = if ty.bits() < self.ty().bits() { Cast::FpTrunc } else { Cast::FpExt };
        self.make(|graph| graph.cast(cast, self.value, ty))
    }

    /// Calls an intrinsic on it alone.
    pub fn apply(self, intrinsic: &str) -> Real<'a> {
        self.make(|graph| graph.math(intrinsic, &[self.value]))
    }

    pub fn abs(self) -> Real<'a> {
        self.apply("fabs")
    }

    pub fn with_sign_of(self, other: Real) -> Real<'a> {
        self.make(|graph| graph.math("copysign", &[self.value, other.value]))
    }

    pub fn mul_add(self, factor: impl Term, addend: impl Term) -> Real<'a> {
        let args = [self.value, factor.beside(self), addend.beside(self)];
        self.make(|graph| graph.math("fma", &args))
    }

    /// The coefficients run from the highest power down.
    pub fn polynomial(self, coefficients: &[f64]) -> Real<'a> {
        coefficients[1..].iter().fold(self.constant(coefficients[0]), |sum, &next| sum.mul_add(self, next))
    }

    /// Itself times two to the power of a whole number.
    pub fn scaled(self, exponent: Real) -> Real<'a> {
        let ty = self.ty();
        self.make(|graph| {
            let exponent = graph.cast(Cast::FpToSi, exponent.value, Ty::I32);
            graph.call(format!("llvm.ldexp.{ty}.i32"), ty, &[self.value, exponent])
        })
    }

    /// The exponent that goes with a mantissa from a half up to one.
    pub fn exponent(self) -> Real<'a> {
        let ty = self.ty();
        self.make(|graph| {
            let exponent = graph.call(format!("llvm.amdgcn.frexp.exp.i32.{ty}"), Ty::I32, &[self.value]);
            graph.cast(Cast::SiToFp, exponent, ty)
        })
    }

    pub fn is(self, predicate: FloatPredicate, other: impl Term) -> Val {
        let args = [self.value, other.beside(self)];
        self.graph.borrow_mut().pure(Op::FCmp(predicate), Ty::I1, &args)
    }

    /// Itself, but `instead` where the condition holds.
    pub fn unless(self, condition: Val, instead: impl Term) -> Real<'a> {
        let instead = instead.beside(self);
        self.make(|graph| graph.select(condition, instead, self.value))
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $op:ident),*) => {$(
        impl<'a, T: Term> $operator<T> for Real<'a> {
            type Output = Real<'a>;

            fn $method(self, other: T) -> Real<'a> {
                let other = other.beside(self);
                self.make(|graph| graph.binary(Binary::$op, self.value, other))
            }
        }
    )*};
}

operators!(Add add FAdd, Sub sub FSub, Mul mul FMul, Div div FDiv);

impl<'a> Neg for Real<'a> {
    type Output = Real<'a>;

    fn neg(self) -> Real<'a> {
        self.make(|graph| graph.pure(Op::FNeg, graph.ty(self.value), &[self.value]))
    }
}
