//! Types.

use std::sync::Arc;

use super::Parser;
use crate::ir::spelling::Change;
use crate::ir::{Attr, Element, Inferred, MemDesc, Result, Tensor, Type};

const MAX_ELEMENTS: usize = Tensor::MAX_ELEMENTS;
const MAX_RANK: usize = 24;

impl Parser<'_> {
    pub(super) fn ty(&mut self) -> Result<Type> {
        self.nested(Self::type_body)
    }

    fn type_body(&mut self) -> Result<Type> {
        let start = self.mark();
        if self.eat("!") {
            self.word("a type")?;
            if let Some(Attr::Type(ty)) = self.alias(start)? {
                return Ok(ty);
            }
        } else if let Ok(scalar) = self.word("a type")?.parse() {
            return Ok(Type::Scalar(scalar));
        }
        match &self.text[start..self.at] {
            "tensor" => Ok(self.tensor()?.into()),
            "index" => Ok(Type::Index),
            "!tt.ptr" => self.pointer(),
            "!ttg.memdesc" => self.memdesc(),
            "!ttg.async.token" => Ok(Type::Token),
            "!tt.tensordesc" => self.descriptor(),
            _ => {
                self.skip_angles()?;
                Ok(Type::Opaque(self.spelled_out(start)?.into()))
            }
        }
    }

    /// A pointer or a buffer, which may be written without its prefix.
    pub(super) fn bare_type(&mut self) -> Result<Type> {
        let start = self.mark();
        if !self.eat("<") {
            return self.ty();
        }
        let has_shape = self.peek_number();
        self.at = start;
        if has_shape { self.memdesc() } else { self.pointer() }
    }

    /// `(a, b) -> c`
    pub(super) fn function_type(&mut self) -> Result<(Vec<Type>, Vec<Type>)> {
        let inputs = self.list("(", ")", Self::ty)?;
        self.expect("->")?;
        Ok((inputs, self.result_types()?))
    }

    pub(super) fn result_types(&mut self) -> Result<Vec<Type>> {
        if self.peek("(") { self.list("(", ")", Self::ty) } else { Ok(vec![self.ty()?]) }
    }

    fn pointer(&mut self) -> Result<Type> {
        self.expect("<")?;
        let start = self.mark();
        let pointee = match self.ty()? {
            Type::Scalar(scalar) => scalar,
            Type::Tensor(_) => {
                return Err(self.error(
                    start,
                    "block pointers are not supported: pass the .ttir, where Triton has rewritten them",
                ));
            }
            other => {
                return Err(self.error(start, format!("a pointer to {other} is not supported")));
            }
        };
        if self.eat(",") && self.unsigned::<u32>()? != 1 {
            return Err(self.error(start, "only pointers to global memory are supported"));
        }
        self.expect(">")?;
        Ok(Type::Pointer(pointee))
    }

    fn descriptor(&mut self) -> Result<Type> {
        let start = self.mark();
        self.expect("<")?;
        let is_bare = !self.eat("tensor");
        self.fit.saw(Change::BareDescriptor, is_bare);
        if is_bare {
            self.at = start;
            return Ok(Type::TensorDesc(Arc::new(self.tensor()?)));
        }
        let block = self.tensor()?;
        self.expect(">")?;
        Ok(Type::TensorDesc(Arc::new(block)))
    }

    fn tensor(&mut self) -> Result<Tensor> {
        self.expect("<")?;
        let mut tensor = Tensor { shape: self.shape()?, element: self.element()?, encoding: None, inferred: None };
        if self.eat(",") {
            tensor.inferred = self.inferred_layout();
            if tensor.inferred.is_none() {
                tensor.encoding = Some(self.encoding()?);
            }
        }
        self.expect(">")?;
        Ok(tensor)
    }

    fn inferred_layout(&mut self) -> Option<Inferred> {
        [Inferred::Auto, Inferred::Coalesced].into_iter().find(|inferred| self.eat(inferred.into()))
    }

    fn memdesc(&mut self) -> Result<Type> {
        self.expect("<")?;
        let shape = self.shape()?;
        let element = self.element()?;
        self.expect(",")?;
        let encoding = self.encoding()?;
        self.expect(",")?;
        let start = self.mark();
        if self.attr()? != Attr::Opaque("#ttg.shared_memory".into()) {
            return Err(self.error(start, "only buffers in #ttg.shared_memory are supported"));
        }
        let mut buffer = MemDesc::new(&shape, element, encoding, false);
        while self.eat(",") {
            if self.eat("mutable") {
                buffer.mutable = true;
            } else {
                buffer.alloc_shape = self.shape()?;
            }
        }
        self.expect(">")?;
        if buffer.alloc_shape.len() > buffer.shape.len() {
            self.fit.saw(Change::SlotShape, false);
        }
        Ok(buffer.into())
    }

    /// `256x64x` before an element type, or `256x64` alone.
    fn shape(&mut self) -> Result<Vec<usize>> {
        let start = self.mark();
        let mut shape: Vec<usize> = Vec::new();
        while self.peek_number() {
            shape.push(self.unsigned()?);
            self.at += usize::from(self.rest().starts_with('x'));
        }
        match shape.iter().try_fold(1, |size: usize, &dim| size.checked_mul(dim)) {
            Some(0) => Err(self.error(start, "a dimension cannot be 0")),
            _ if shape.len() > MAX_RANK => Err(self.error(start, format!("the limit is {MAX_RANK} dimensions"))),
            Some(..=MAX_ELEMENTS) => Ok(shape),
            _ => {
                Err(self.error(start, format!("this shape has more than {MAX_ELEMENTS} elements, which is the limit")))
            }
        }
    }

    fn element(&mut self) -> Result<Element> {
        let start = self.mark();
        match self.ty()? {
            Type::Scalar(scalar) => Ok(Element::Scalar(scalar)),
            Type::Pointer(pointee) => Ok(Element::Pointer(pointee)),
            other => Err(self.error(start, format!("elements of type {other} are not supported"))),
        }
    }
}
