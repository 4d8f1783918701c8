//! Types. They are immutable, shared and compared by structure, so they need no context.

use std::sync::Arc;

use crate::layout::{Encoding, RegisterLayout};
use crate::target::Scalar;

/// What a tensor can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    Scalar(Scalar),
    /// A 64-bit pointer to global memory.
    Pointer(Scalar),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Scalar(Scalar),
    /// MLIR's `index`, in which hand-written IR counts its loops. It behaves as an `i64`.
    Index,
    Pointer(Scalar),
    Tensor(Arc<Tensor>),
    MemDesc(Arc<MemDesc>),
    /// A TMA descriptor, with the block that one copy moves.
    TensorDesc(Arc<Tensor>),
    Token,
    /// A type of another dialect, kept as its text.
    Opaque(Arc<str>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tensor {
    pub shape: Vec<usize>,
    pub element: Element,
    /// `None` until layouts are assigned.
    pub encoding: Option<Encoding>,
    /// Set only while there is no encoding.
    pub inferred: Option<Inferred>,
}

/// How the author of a Gluon kernel has asked for a tensor's layout to be found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::IntoStaticStr)]
pub enum Inferred {
    /// From the tensors that it meets.
    #[strum(serialize = "#gluon.auto_encoding")]
    Auto,
    /// From the addresses of the access to global memory that it is part of.
    #[strum(serialize = "#gluon.coalesced_encoding")]
    Coalesced,
}

/// A view of a buffer in LDS.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MemDesc {
    pub shape: Vec<usize>,
    pub element: Element,
    pub encoding: Encoding,
    pub mutable: bool,
    /// The shape of the buffer that is viewed. Triton 3.5 may keep a ring buffer's leading dimension here.
    pub alloc_shape: Vec<usize>,
}

impl Tensor {
    /// Triton's own limit.
    pub const MAX_ELEMENTS: usize = 1 << 20;
}

impl MemDesc {
    /// A whole buffer, rather than a part of one.
    pub fn new(shape: &[usize], element: impl Into<Element>, encoding: Encoding, mutable: bool) -> MemDesc {
        MemDesc { shape: shape.to_vec(), element: element.into(), encoding, mutable, alloc_shape: shape.to_vec() }
    }

    /// Its size in LDS. Padding runs through all slots of a ring, but none follows the last element.
    pub fn padded_bytes(&self) -> usize {
        let elements: usize = self.shape.iter().product();
        let mut total = elements;
        if let Encoding::PaddedShared(padded) = &self.encoding {
            for &(interval, padding) in &padded.paddings {
                total += elements.saturating_sub(1).checked_div(interval).unwrap_or(0) * padding;
            }
        }
        total * self.element.bytes()
    }
}

impl Element {
    pub fn bits(self) -> usize {
        match self {
            Element::Scalar(scalar) => scalar.bits(),
            Element::Pointer(_) => 64,
        }
    }

    pub fn bytes(self) -> usize {
        self.bits().div_ceil(8)
    }
}

impl From<Scalar> for Element {
    fn from(scalar: Scalar) -> Self {
        Element::Scalar(scalar)
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Type::Scalar(scalar)
    }
}

impl From<Element> for Type {
    fn from(element: Element) -> Self {
        match element {
            Element::Scalar(scalar) => Type::Scalar(scalar),
            Element::Pointer(pointee) => Type::Pointer(pointee),
        }
    }
}

impl From<Tensor> for Type {
    fn from(tensor: Tensor) -> Self {
        Type::Tensor(Arc::new(tensor))
    }
}

impl From<MemDesc> for Type {
    fn from(buffer: MemDesc) -> Self {
        Type::MemDesc(Arc::new(buffer))
    }
}

impl Type {
    pub const I1: Type = Type::Scalar(Scalar::I1);
    pub const I32: Type = Type::Scalar(Scalar::I32);
    pub const I64: Type = Type::Scalar(Scalar::I64);

    pub fn tensor(shape: &[usize], element: impl Into<Element>, encoding: Option<Encoding>) -> Type {
        Tensor { shape: shape.to_vec(), element: element.into(), encoding, inferred: None }.into()
    }

    pub fn as_tensor(&self) -> Option<&Tensor> {
        match self {
            Type::Tensor(tensor) => Some(tensor),
            _ => None,
        }
    }

    pub fn as_memdesc(&self) -> Option<&MemDesc> {
        match self {
            Type::MemDesc(buffer) => Some(buffer),
            _ => None,
        }
    }

    /// Whether it is one integer.
    pub fn is_integer(&self) -> bool {
        match self {
            Type::Scalar(scalar) => scalar.is_integer(),
            Type::Index => true,
            _ => false,
        }
    }

    pub fn is_tensor(&self) -> bool {
        matches!(self, Type::Tensor(_))
    }

    /// Empty for a type that has no shape.
    pub fn shape(&self) -> &[usize] {
        match self {
            Type::Tensor(tensor) | Type::TensorDesc(tensor) => &tensor.shape,
            Type::MemDesc(buffer) => &buffer.shape,
            _ => &[],
        }
    }

    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// How many elements it holds: 1 for a scalar.
    pub fn size(&self) -> usize {
        self.shape().iter().product()
    }

    /// The bytes of all its elements, without padding.
    pub fn bytes(&self) -> usize {
        self.size() * self.element().map_or(0, Element::bytes)
    }

    /// Where a tensor is held; `None` for any other type, and until layouts are assigned.
    pub fn registers(&self) -> Option<RegisterLayout> {
        self.as_tensor()?.encoding.as_ref()?.in_registers(self.shape()).ok()
    }

    pub fn encoding(&self) -> Option<&Encoding> {
        match self {
            Type::Tensor(tensor) | Type::TensorDesc(tensor) => tensor.encoding.as_ref(),
            Type::MemDesc(buffer) => Some(&buffer.encoding),
            _ => None,
        }
    }

    /// For a tensor whose layout is yet to be inferred, how.
    pub fn inferred(&self) -> Option<Inferred> {
        self.as_tensor()?.inferred
    }

    /// The type itself for a scalar or a pointer, else what it holds.
    pub fn element(&self) -> Option<Element> {
        match self {
            Type::Scalar(scalar) => Some(Element::Scalar(*scalar)),
            Type::Index => Some(Element::Scalar(Scalar::I64)),
            Type::Pointer(pointee) => Some(Element::Pointer(*pointee)),
            Type::Tensor(tensor) | Type::TensorDesc(tensor) => Some(tensor.element),
            Type::MemDesc(buffer) => Some(buffer.element),
            Type::Token | Type::Opaque(_) => None,
        }
    }

    /// The number format of a scalar or of each element.
    pub fn scalar(&self) -> Option<Scalar> {
        match self.element()? {
            Element::Scalar(scalar) => Some(scalar),
            Element::Pointer(_) => None,
        }
    }

    /// What a pointer, or each pointer of a tensor, points to.
    pub fn pointee(&self) -> Option<Scalar> {
        match self.element()? {
            Element::Pointer(pointee) => Some(pointee),
            Element::Scalar(_) => None,
        }
    }

    /// A tensor of the same shape and layout; for any other type, the element alone.
    pub fn with_element(&self, element: impl Into<Element>) -> Type {
        match self {
            Type::Tensor(tensor) => Tensor { element: element.into(), ..Tensor::clone(tensor) }.into(),
            _ => element.into().into(),
        }
    }

    /// A tensor in another layout. Other types stay as they are.
    pub fn with_encoding(&self, encoding: impl Into<Option<Encoding>>) -> Type {
        let Type::Tensor(tensor) = self else {
            return self.clone();
        };
        let encoding = encoding.into();
        let inferred = if encoding.is_some() { None } else { tensor.inferred };
        Tensor { shape: tensor.shape.clone(), element: tensor.element, encoding, inferred }.into()
    }

    /// A tensor of another shape. Other types stay as they are.
    pub fn with_shape(&self, shape: &[usize]) -> Type {
        match self {
            Type::Tensor(tensor) => Tensor { shape: shape.to_vec(), ..Tensor::clone(tensor) }.into(),
            _ => self.clone(),
        }
    }
}
