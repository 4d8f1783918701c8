//! The ops on global memory and on LDS.

use super::*;

impl Signature<'_> {
    pub(super) fn global_memory(&self) -> Verdict {
        use OpKind::*;
        let (elements, value_operands) = match self.op.kind {
            Load { .. } | AsyncCopy { .. } => (self.operand(0), 0..0),
            Store { .. } | AtomicRmw { .. } => (self.operand(0), 1..2),
            AtomicCas { .. } => (self.operand(0), 1..3),
            BufferLoad { .. } | BufferLoadToLocal { .. } => (self.operand(1), 0..0),
            BufferStore { .. } | BufferAtomicRmw { .. } => (self.operand(1), 2..3),
            DescriptorLoad { .. } => return self.descriptor(self.result(), 1),
            DescriptorStore | TmaStore => return self.descriptor(self.operand(1), 2),
            TmaLoad { .. } => return self.descriptor(self.operand(1), 4),
            _ => return Ok(()),
        };
        let values = pointed(self.operand(0), elements)?;
        if self.op.kind.name().starts_with("amdgpu.buffer") {
            is("its base", self.operand(0), "one pointer", !self.operand(0).is_tensor())?;
            same("its offsets", elements, &elements.with_element(Scalar::I32)).and(tensor("its offsets", elements))?;
        }
        self.optional(Role::Mask, &values.with_element(Scalar::I1))?;
        self.optional(Role::Other, &values)?;
        value_operands.into_iter().try_for_each(|index| same("its values", self.operand(index), &values))?;
        match (&self.op.kind, self.op.required().last()) {
            (AsyncCopy { .. } | BufferLoadToLocal { .. }, Some(&target)) => buffer(self.module.ty(target)).and(shaped(
                "its buffer",
                self.module.ty(target),
                values.shape(),
                &values,
            )),
            _ if self.op.results.is_empty() => Ok(()),
            _ => same("its result", self.result(), &values),
        }
    }

    fn descriptor(&self, block: &Type, first_coordinate: usize) -> Verdict {
        let descriptor = self.operand(0);
        is("its descriptor", descriptor, "a !tt.tensordesc", matches!(descriptor, Type::TensorDesc(_)))?;
        is("its block", block, &format!("as large as that of {descriptor}"), block.size() == descriptor.size())?;
        let coordinates = first_coordinate..self.op.operands.len();
        ensure(coordinates.len() == descriptor.rank(), || format!("needs {} coordinates", descriptor.rank()))?;
        coordinates.into_iter().try_for_each(|index| same("each coordinate", self.operand(index), &Type::I32))
    }

    pub(super) fn local_memory(&self) -> Verdict {
        use OpKind::*;
        let holds = |values: &Type, lds: &Type| {
            tensor("its values", values).and(buffer(lds))?;
            shaped("its values", values, lds.shape(), lds)
        };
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
            LocalDealloc
            | InitBarrier { .. }
            | InvalBarrier
            | BarrierExpect { .. }
            | WaitBarrier
            | ArriveBarrier { .. } => buffer(self.operand(0)),
            MemDescIndex => {
                same("its index", self.operand(1), &Type::I32)?;
                match self.operand(0).shape() {
                    [_] | [] => views(&[1]),
                    [_, slot @ ..] => views(slot),
                }
            }
            MemDescSubslice { offsets } => {
                let (whole, part) = (self.operand(0).shape(), self.result().shape());
                let fits = offsets.len() == whole.len()
                    && part.len() == whole.len()
                    && (0..whole.len()).all(|dim| offsets[dim] + part[dim] <= whole[dim]);
                ensure(fits, || {
                    format!("cannot find {} at {offsets:?} of {}", part.iter().join("x"), whole.iter().join("x"))
                })?;
                views(part)
            }
            MemDescTrans { order } => views(&permuted(self.operand(0), order)?),
            MemDescReshape => {
                ensure(self.result().size() == self.operand(0).size(), || {
                    "cannot change the number of elements".into()
                })?;
                views(self.result().shape())
            }
            AsyncCommit | AsyncWait { .. } | InstructionWait { .. } => self.operands_are(&Type::Token),
            _ => Ok(()),
        }
    }
}
