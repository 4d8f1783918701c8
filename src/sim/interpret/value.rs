//! What a value holds while the kernel runs.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::ir::{Element, Literal, OpId, Type};
use crate::sim::event::Ticket;
use crate::sim::number::Format;
use crate::target::Scalar;

#[derive(Clone, Debug, Default)]
pub enum Data {
    /// What a dry run does not compute.
    #[default]
    Unknown,
    Numbers(Elements),
    Buffer(View),
    /// The last commit group that it stands for.
    Token(Option<Ticket>),
    Descriptor(Arc<Descriptor>),
}

/// A value's data, and the LDS read that has yet to deliver them.
#[derive(Clone, Debug, Default)]
pub struct Slot {
    pub data: Data,
    pub pending: Option<Ticket>,
}

/// The bits of a tensor's elements in row-major order, or of a scalar in each thread. One entry stands for all.
#[derive(Clone, Debug)]
pub struct Elements(Arc<Vec<u64>>);

/// A buffer in LDS, or a part of one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct View {
    /// The `local_alloc` that it belongs to.
    pub allocation: OpId,
    /// Its place in a ring buffer.
    pub slot: usize,
    /// The byte at which that slot starts.
    pub base: usize,
    /// The coordinates of its first element within the slot; empty at the corner.
    pub origin: SmallVec<[usize; 4]>,
}

/// A tensor in global memory; its sizes and strides count elements.
#[derive(Debug)]
pub struct Descriptor {
    pub address: u64,
    pub shape: Vec<u64>,
    pub strides: Vec<u64>,
}

/// How bits stand for a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    /// Of this many bits, kept zero-extended. A pointer has 64.
    Integer(u32),
    Float(Format),
}

impl Elements {
    pub fn uniform(bits: u64) -> Self {
        vec![bits].into()
    }

    #[inline]
    pub fn at(&self, index: usize) -> u64 {
        self.0[if self.0.len() == 1 { 0 } else { index }]
    }

    /// The entries that are stored.
    pub fn entries(&self) -> &[u64] {
        &self.0
    }

    pub fn as_uniform(&self) -> Option<u64> {
        (self.0.len() == 1).then(|| self.0[0])
    }

    /// All `count` elements.
    pub fn expanded(&self, count: usize) -> Vec<u64> {
        self.as_uniform().map_or_else(|| self.0.to_vec(), |bits| vec![bits; count])
    }

    #[inline]
    pub fn map(&self, function: impl Fn(u64) -> u64) -> Self {
        self.0.iter().map(|&bits| function(bits)).collect()
    }

    #[inline]
    pub fn zip(&self, other: &Self, function: impl Fn(u64, u64) -> u64) -> Self {
        match (self.as_uniform(), other.as_uniform()) {
            (_, Some(right)) => self.map(|left| function(left, right)),
            (Some(left), _) => other.map(|right| function(left, right)),
            _ => self.0.iter().zip(other.0.iter()).map(|(&left, &right)| function(left, right)).collect(),
        }
    }

    pub fn zip3(all: [&Self; 3], function: impl Fn(u64, u64, u64) -> u64) -> Self {
        let count = all.iter().map(|elements| elements.0.len()).max().unwrap_or(1);
        (0..count).map(|index| function(all[0].at(index), all[1].at(index), all[2].at(index))).collect()
    }

    /// The elements at these indices.
    pub fn gather(&self, indices: impl IntoIterator<Item = usize>) -> Self {
        if self.0.len() == 1 { self.clone() } else { indices.into_iter().map(|index| self.0[index]).collect() }
    }
}

impl From<Vec<u64>> for Elements {
    fn from(bits: Vec<u64>) -> Self {
        Self(Arc::new(bits))
    }
}

impl FromIterator<u64> for Elements {
    #[inline]
    fn from_iter<I: IntoIterator<Item = u64>>(bits: I) -> Self {
        Vec::from_iter(bits).into()
    }
}

impl From<Elements> for Data {
    fn from(elements: Elements) -> Self {
        Data::Numbers(elements)
    }
}

impl From<Scalar> for Number {
    fn from(scalar: Scalar) -> Self {
        Number::Float(match scalar {
            Scalar::F8E4M3Fn => Format::E4m3,
            Scalar::F8E5M2 => Format::E5m2,
            Scalar::F8E4M3Fnuz => Format::E4m3Fnuz,
            Scalar::F8E5M2Fnuz => Format::E5m2Fnuz,
            Scalar::F16 => Format::F16,
            Scalar::Bf16 => Format::Bf16,
            Scalar::F32 => Format::F32,
            Scalar::F64 => Format::F64,
            Scalar::I1 | Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 => {
                return Number::Integer(scalar.bits() as u32);
            }
        })
    }
}

impl Number {
    /// That of a scalar type, or of a tensor's elements.
    pub fn of(ty: &Type) -> Self {
        match ty.element() {
            Some(Element::Scalar(scalar)) => scalar.into(),
            _ => Number::Integer(64),
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Number::Integer(bits) => bits,
            Number::Float(format) => format.bits(),
        }
    }

    pub fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    /// Ones in all its bits.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    #[inline]
    pub fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        (bits << unused) as i64 >> unused
    }

    /// The value, an integer being read as signed.
    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Number::Integer(_) => self.signed(bits) as f64,
            Number::Float(format) => format.decode(bits),
        }
    }

    #[inline]
    pub fn encode(self, value: f64) -> u64 {
        match self {
            Number::Integer(_) => value as i64 as u64 & self.mask(),
            Number::Float(format) => format.encode(value),
        }
    }

    pub fn literal(self, literal: Literal) -> u64 {
        match (self, literal) {
            (Number::Integer(_), Literal::Int(value)) => value as u64 & self.mask(),
            (_, Literal::Int(value)) => self.encode(value as f64),
            (_, Literal::Float(value)) => self.encode(value.0),
        }
    }
}
