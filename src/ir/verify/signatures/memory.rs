//! The ops on global memory and on LDS.

use super::*;
use crate::ir::MemDesc;

impl Signature<'_> {
    pub(super) fn global_memory(&self) -> Verdict {
        use OpKind::*;
        match self.op.kind {
            GlobalScratchAlloc { .. } => is("its result", self.result(), "a pointer", is_pointer(self.result())),
            DescriptorLoad { .. } => {
                tensor("its result", self.result())?;
                self.descriptor(self.result())
            }
            DescriptorStore => {
                tensor("its values", self.ty(Role::Value))?;
                self.descriptor(self.ty(Role::Value))
            }
            TmaStore => {
                buffer(self.ty(Role::Buffer))?;
                self.descriptor(self.ty(Role::Buffer))
            }
            TmaLoad { .. } => {
                buffer(self.ty(Role::Buffer))?;
                buffer(self.ty(Role::Mbarrier))?;
                same("its predicate", self.ty(Role::Pred), &Type::I1)?;
                self.descriptor(self.ty(Role::Buffer))
            }
            _ if self.op.kind.accesses_pointers() => self.pointer_access(),
            _ => self.has_no_rule(),
        }
    }

    /// A load, store, atomic or copy. The roles of its operands tell what each must be.
    fn pointer_access(&self) -> Verdict {
        let address = self.ty(Role::Address);
        let elements = self.module.ty(self.op.element_addresses());
        let values = pointed(address, elements)?;
        if self.op.kind.is_buffer_op() {
            is("its base", address, "one pointer", is_pointer(address))?;
            same("its offsets", elements, &elements.with_element(Scalar::I32))?;
            tensor("its offsets", elements)?;
        }
        self.optional(Role::Mask, &values.with_element(Scalar::I1))?;
        self.optional(Role::Other, &values)?;
        for role in [Role::Expected, Role::Value] {
            if let Some(written) = self.op.find(role) {
                same("its values", self.module.ty(written), &values)?;
            }
        }
        if let Some(target) = self.op.find(Role::Buffer) {
            holds(&values, self.module.ty(target))?;
            return same("its result", self.result(), &Type::Token);
        }
        if self.op.results.is_empty() { Ok(()) } else { same("its result", self.result(), &values) }
    }

    fn descriptor(&self, block: &Type) -> Verdict {
        let descriptor = self.ty(Role::Address);
        is("its descriptor", descriptor, "a !tt.tensordesc", matches!(descriptor, Type::TensorDesc(_)))?;
        is("its block", block, &format!("as large as that of {descriptor}"), block.bytes() == descriptor.bytes())?;
        let coordinates = self.op.variadic();
        ensure(coordinates.len() == descriptor.rank(), || format!("needs {} coordinates", descriptor.rank()))?;
        for &coordinate in coordinates {
            same("each coordinate", self.module.ty(coordinate), &Type::I32)?;
        }
        Ok(())
    }

    /// A gather from LDS, or a scatter to it.
    fn indexed_access(&self, axis: usize) -> Verdict {
        let lds = self.ty(Role::Buffer);
        let indices = self.ty(Role::Index);
        buffer(lds)?;
        tensor("its indices", indices)?;
        numbers("its indices", indices, false)?;
        has_axis(lds, axis)?;
        let fits = indices.rank() == lds.rank()
            && (0..lds.rank()).all(|dim| dim == axis || indices.shape()[dim] <= lds.shape()[dim]);
        is("its indices", indices, &format!("within {} off axis {axis}", sizes(lds.shape())), fits)?;
        self.optional(Role::Mask, &indices.with_element(Scalar::I1))?;
        for value in self.op.find(Role::Value).into_iter().chain(self.op.results.iter().copied()) {
            let values = self.module.ty(value);
            tensor("its values", values)?;
            shaped("its values", values, indices.shape(), lds)?;
            laid_out("its values", values, indices.encoding())?;
        }
        Ok(())
    }

    pub(super) fn local_memory(&self) -> Verdict {
        use OpKind::*;
        let views = |shape: &[usize]| {
            buffer(self.operand(0)).and(buffer(self.result()))?;
            shaped("its result", self.result(), shape, self.operand(0))
        };
        self.optional(Role::Token, &Type::Token)?;
        match &self.op.kind {
            LocalAlloc if self.op.operands.is_empty() => buffer(self.result()),
            LocalAlloc => holds(self.operand(0), self.result()),
            LocalLoad => holds(self.result(), self.operand(0)),
            LocalStore => holds(self.operand(0), self.operand(1)),
            LocalLoadPackedTransposed => buffer(self.operand(0)).and(tensor("its result", self.result())),
            LocalDealloc | InitBarrier { .. } | InvalBarrier | ArriveBarrier { .. } => buffer(self.operand(0)),
            BarrierExpect { .. } => buffer(self.operand(0)).and(same("its predicate", self.operand(1), &Type::I1)),
            WaitBarrier => buffer(self.operand(0)).and(same("its phase", self.operand(1), &Type::I32)),
            MemDescIndex => {
                same("its index", self.operand(1), &Type::I32)?;
                match self.operand(0).shape() {
                    [_] | [] => views(&[1]),
                    [_, slot @ ..] => views(slot),
                }
            }
            MemDescSubslice { offsets } => {
                lies_within(self.result().shape(), offsets, self.ty(Role::Buffer).shape())?;
                views(self.result().shape())?;
                ensure(self.result().encoding() == self.operand(0).encoding(), || "cannot change the layout".into())
            }
            MemDescTrans { order } => views(&permuted(self.operand(0), order)?),
            MemDescReshape => self.keeps_size().and(views(self.result().shape())),
            MemDescReinterpret => {
                let source = self.ty(Role::Buffer);
                buffer(source)?;
                buffer(self.result())?;
                // Padding may hold elements of the result.
                let room = source.as_memdesc().map_or(0, MemDesc::padded_bytes);
                is("its result", self.result(), &format!("no larger than {source}"), self.result().bytes() <= room)
            }
            LocalGather { axis } | LocalScatter { axis } | LocalAtomicScatter { axis, .. } => {
                self.indexed_access(*axis)
            }
            AsyncCommit | AsyncWait { .. } | InstructionWait { .. } => self.operands_are(&Type::Token),
            _ => self.has_no_rule(),
        }
    }
}

fn holds(values: &Type, lds: &Type) -> Verdict {
    tensor("its values", values).and(buffer(lds))?;
    shaped("its values", values, lds.shape(), lds)
}

fn is_pointer(ty: &Type) -> bool {
    matches!(ty, Type::Pointer(_))
}
