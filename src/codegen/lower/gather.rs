//! `tt.gather` and `tt.cat`, for which a thread may need any element. They pass whole tensors through LDS.

use super::Lowering;
use super::lds::Addressing;
use crate::codegen::ssa::{Binary, Scope, Ty, Val};
use crate::ir::{Result, Role, Value};

impl Lowering<'_> {
    pub(super) fn gather(&mut self, axis: usize) -> Result<Vec<Val>> {
        let op = self.current();
        let from = self.layout(op.source())?;
        let to = self.layout(op.result())?;
        let indices = self.in_layout(op.index(), &to)?;
        let source = self.in_scratch(op.source(), 0)?;
        self.write_lds(&source, &self.operand(Role::Source));
        self.barrier(Scope::Lds);

        // For each element of the result, the source's element that an index of 0 picks.
        let starts = to.shape.onto(&from.shape).map(|element| element & !from.shape.mask(axis));
        let starts = self.elements(&to.moved(from.shape.clone(), &starts));
        let base = self.scratch_address()?;
        let element = self.element_type(op.result())?;
        let bytes = source.bytes();
        let mut values = Vec::new();
        for (start, index) in starts.into_iter().zip(indices) {
            // Wrapping keeps a bad index inside the scratch.
            let index = self.graph.resize(index, Ty::I32);
            let index = self.graph.binary_with(Binary::And, index, from.shape.sizes()[axis] - 1);
            let place = self.graph.add_scaled(start, index, from.shape.stride(axis) as i64);
            let address = self.graph.add_scaled(base, place, bytes as i64);
            values.push(self.read_element(address, element));
        }
        Ok(values)
    }

    pub(super) fn concatenate(&mut self) -> Result<Vec<Val>> {
        let op = self.current();
        for (position, &half) in op.operands.iter().enumerate() {
            let places = self.in_scratch(half, position * self.module.ty(half).size())?;
            self.write_lds(&places, &self.get(half));
        }
        self.barrier(Scope::Lds);
        let whole = self.in_scratch(op.result(), 0)?;
        Ok(self.read_lds(&whole))
    }

    /// A tensor in row-major order, from this element of the op's scratch on.
    fn in_scratch(&mut self, tensor: Value, first: usize) -> Result<Addressing> {
        let layout = self.layout(tensor)?;
        let base = self.scratch_address()?;
        let element = self.element_type(tensor)?;
        let mut places = Addressing::plain(base, element, layout.register.clone(), layout.thread());
        places.origin = first;
        Ok(places)
    }
}
