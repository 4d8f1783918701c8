//! Attributes: the hints and marks that an op carries besides the fields of its kind.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::Type;
use crate::layout::Encoding;

/// A float that compares by its bits, so that equal constants merge and NaN equals itself.
#[derive(Clone, Copy, Debug)]
pub struct Float(pub f64);

impl PartialEq for Float {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

impl Eq for Float {}

impl Hash for Float {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    /// Sign-extended from its type's width, except that `true` is 1.
    Int(i64),
    Float(Float),
}

impl Literal {
    pub fn float(value: f64) -> Literal {
        Literal::Float(Float(value))
    }

    pub fn as_int(self) -> Option<i64> {
        match self {
            Literal::Int(value) => Some(value),
            Literal::Float(_) => None,
        }
    }

    /// Whether all its bits are zero.
    pub fn is_zero(self) -> bool {
        self == Literal::Int(0) || self == Literal::float(0.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attr {
    Unit,
    /// `16 : i32`, `true`, or `dense<16> : tensor<2xi32>` when the type is a tensor.
    Number(Literal, Type),
    /// `dense<[16, 1]> : tensor<2xi32>`, in row-major order.
    Dense(Vec<Literal>, Type),
    /// `array<i32: 1, 0>`
    Ints(Vec<i64>),
    String(Arc<str>),
    /// A case of an enumeration: a word in an op's own syntax, its code in a dictionary.
    Keyword(Arc<str>, i64),
    Type(Type),
    Encoding(Encoding),
    List(Vec<Attr>),
    Dictionary(Attrs),
    /// An attribute of another dialect, kept as its text.
    Opaque(Arc<str>),
}

impl Attr {
    pub fn i32(value: i64) -> Attr {
        Attr::Number(Literal::Int(value), Type::I32)
    }

    pub fn bool(value: bool) -> Attr {
        Attr::Number(Literal::Int(value.into()), Type::I1)
    }

    pub fn string(text: &str) -> Attr {
        Attr::String(text.into())
    }

    pub fn as_int(&self) -> Option<i64> {
        match self {
            Attr::Number(literal, _) => literal.as_int(),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Attr::String(text) => Some(text),
            _ => None,
        }
    }

    /// The integers of a list or a dense attribute, or a lone integer once per element of its type.
    pub fn as_ints(&self) -> Option<Vec<i64>> {
        match self {
            Attr::Number(literal, ty) => Some(vec![literal.as_int()?; ty.size()]),
            Attr::Dense(literals, _) => literals.iter().map(|literal| literal.as_int()).collect(),
            Attr::Ints(values) => Some(values.clone()),
            Attr::List(items) => items.iter().map(Attr::as_int).collect(),
            _ => None,
        }
    }
}

/// A dictionary of attributes, sorted by name as MLIR prints it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attrs(BTreeMap<Arc<str>, Attr>);

impl Attrs {
    pub fn get(&self, name: &str) -> Option<&Attr> {
        self.0.get(name)
    }

    pub fn int(&self, name: &str) -> Option<i64> {
        self.get(name)?.as_int()
    }

    pub fn str(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn set(&mut self, name: &str, value: Attr) {
        self.0.insert(name.into(), value);
    }

    pub fn remove(&mut self, name: &str) -> Option<Attr> {
        self.0.remove(name)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Attr)> {
        self.0.iter().map(|(name, value)| (&**name, value))
    }

    pub fn extend(&mut self, other: Attrs) {
        self.0.extend(other.0);
    }
}
