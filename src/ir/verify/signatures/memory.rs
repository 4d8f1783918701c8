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
            DescriptorLoad { .. } => return tensor("its result", self.result()).and(self.descriptor(self.result(), 1)),
            DescriptorStore => return tensor("its values", self.operand(1)).and(self.descriptor(self.operand(1), 2)),
            TmaStore => return buffer(self.operand(1)).and(self.descriptor(self.operand(1), 2)),
            TmaLoad { .. } => {
                buffer(self.operand(1)).and(buffer(self.operand(2)))?;
                return same("its predicate", self.operand(3), &Type::I1).and(self.descriptor(self.operand(1), 4));
            }
            GlobalScratchAlloc { .. } => {
                return is("its result", self.result(), "a pointer", is_pointer(self.result()));
            }
            _ => return self.has_no_rule(),
        };
        let values = pointed(self.operand(0), elements)?;
        if self.op.kind.is_buffer_op() {
            is("its base", self.operand(0), "one pointer", is_pointer(self.operand(0)))?;
            same("its offsets", elements, &elements.with_element(Scalar::I32)).and(tensor("its offsets", elements))?;
        }
        self.optional(Role::Mask, &values.with_element(Scalar::I1))?;
        self.optional(Role::Other, &values)?;
        value_operands.into_iter().try_for_each(|index| same("its values", self.operand(index), &values))?;
        match (&self.op.kind, self.op.required().last()) {
            (AsyncCopy { .. } | BufferLoadToLocal { .. }, Some(&target)) => {
                holds(&values, self.module.ty(target)).and(same("its result", self.result(), &Type::Token))
            }
            _ if self.op.results.is_empty() => Ok(()),
            _ => same("its result", self.result(), &values),
        }
    }

    fn descriptor(&self, block: &Type, first_coordinate: usize) -> Verdict {
        let descriptor = self.operand(0);
        is("its descriptor", descriptor, "a !tt.tensordesc", matches!(descriptor, Type::TensorDesc(_)))?;
        is("its block", block, &format!("as large as that of {descriptor}"), block.bytes() == descriptor.bytes())?;
        let coordinates = first_coordinate..self.op.operands.len();
        ensure(coordinates.len() == descriptor.rank(), || format!("needs {} coordinates", descriptor.rank()))?;
        coordinates.into_iter().try_for_each(|index| same("each coordinate", self.operand(index), &Type::I32))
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
                let (whole, part) = (self.operand(0).shape(), self.result().shape());
                let fits = offsets.len() == whole.len()
                    && part.len() == whole.len()
                    && (0..whole.len()).all(|dim| offsets[dim] + part[dim] <= whole[dim]);
                ensure(fits, || format!("cannot find {} at {offsets:?} of {}", sizes(part), sizes(whole)))?;
                views(part)?;
                ensure(self.result().encoding() == self.operand(0).encoding(), || "cannot change the layout".into())
            }
            MemDescTrans { order } => views(&permuted(self.operand(0), order)?),
            MemDescReshape => self.keeps_size().and(views(self.result().shape())),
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
