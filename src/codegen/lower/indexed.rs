//! Gathers from LDS and scatters to it, an element at a time.

use inkwell::AtomicOrdering;

use super::lds::lds_pointer;
use super::{Lowering, memory_type};
use crate::codegen::ssa::{Access, Binary, Op, Scope, Ty, Val};
use crate::ir::{Result, Role, Value};
use crate::layout::{LinearMap, RegisterLayout};

impl Lowering<'_> {
    pub(super) fn local_gather(&mut self, axis: usize) -> Result<Vec<Val>> {
        let result = self.current().result();
        let layout = self.layout(result)?;
        let element = self.element_type(result)?;
        let addresses = self.indexed_addresses(axis, &layout)?;
        Ok(addresses.into_iter().map(|address| self.read_element(address, element)).collect())
    }

    pub(super) fn read_element(&mut self, address: Val, element: Ty) -> Val {
        let bytes = memory_type(element).bytes();
        let pointer = lds_pointer(&mut self.graph, (address, 0));
        let bits = self.graph.effect(Op::Load(Access::aligned(bytes)), Ty::raw(8 * bytes), &[pointer]);
        self.unpack_from_memory(bits, element)[0]
    }

    pub(super) fn local_scatter(&mut self, axis: usize) -> Result<()> {
        let layout = self.layout(self.current().value())?;
        let addresses = self.indexed_addresses(axis, &layout)?;
        let mut writes = Vec::new();
        for (address, &value) in addresses.into_iter().zip(self.operand(Role::Value).iter()) {
            writes.push(((address, 0), self.pack_for_memory(&[value])));
        }
        // Of two threads that hold the same elements, the slower could undo a later write of the other.
        let is_first_owner = self.is_first_owner(&layout);
        self.store_if(is_first_owner, writes);
        Ok(())
    }

    /// Only the first owner of an element performs its atomic.
    pub(super) fn local_atomic(&mut self, axis: usize) -> Result<Vec<Val>> {
        let op = self.current();
        let layout = self.layout(op.result())?;
        let element = self.element_type(op.result())?;
        let atomic = Op::Atomic(self.atomic_kind(element)?, AtomicOrdering::Monotonic, Scope::Workgroup);
        let addresses = self.indexed_addresses(axis, &layout)?;
        let values = self.in_layout(op.value(), &layout)?;
        let masks = match op.optional(Role::Mask) {
            Some(mask) => self.in_layout(mask, &layout)?,
            None => vec![self.graph.bool(true); layout.registers()],
        };
        let is_first_owner = self.is_first_owner(&layout);
        let zero = self.graph.int(element, 0);
        let mut old: Vec<Val> = Vec::new();
        for register in 0..layout.registers() {
            let first = layout.register.preimage(layout.register.apply(register)).unwrap_or(register);
            if first < register {
                old.push(old[first]);
                continue;
            }
            let is_performed = self.graph.binary(Binary::And, is_first_owner, masks[register]);
            old.extend(self.graph.when(is_performed, &[zero], |graph| {
                let pointer = lds_pointer(graph, (addresses[register], 0));
                vec![graph.effect(atomic.clone(), element, &[pointer, values[register]])]
            }));
        }
        self.share_with_other_owners(old)
    }

    /// For each register of `layout`, the address of the element that its index names.
    ///
    /// A buffer's offsets are linear in the coordinates, so an offset is the XOR of four parts: those of the view's
    /// first element, the thread, the register and the index. Only the index's low bits count, which keeps a wrong
    /// one inside the buffer.
    fn indexed_addresses(&mut self, axis: usize, layout: &RegisterLayout) -> Result<Vec<Val>> {
        let op = self.current();
        let buffer = self.memdesc(op.buffer())?;
        let slot = self.slot(buffer)?;
        if slot.shape.rank() != layout.shape.rank() {
            return Err(self.error("its buffer has several slots"));
        }
        let off_axis = layout.shape.onto(&slot.shape).map(|element| element & !slot.shape.mask(axis));
        let off_axis = off_axis.then(&slot.offsets);
        let index_bits = buffer.shape[axis].ilog2() as usize;
        let on_axis = LinearMap::identity(index_bits).map(|bit| bit * slot.shape.stride(axis)).then(&slot.offsets);

        let of_view = self.get(op.buffer())[1];
        let of_thread = self.of_thread(&layout.thread().then(&off_axis));
        let first = self.graph.binary(Binary::Xor, of_view, of_thread);
        let indices = self.in_layout(op.index(), layout)?;
        let mut addresses = Vec::new();
        for (of_register, index) in layout.register.then(&off_axis).table().into_iter().zip(indices) {
            let index = self.graph.resize(index, Ty::I32);
            let of_index = self.apply_map(&on_axis, index);
            let fixed = self.graph.binary_with(Binary::Xor, first, of_register);
            let offset = self.graph.binary(Binary::Xor, fixed, of_index);
            addresses.push(self.address_at(op.buffer(), offset)?);
        }
        Ok(addresses)
    }

    /// A tensor's elements in another layout that leaves them in their warps.
    pub(super) fn in_layout(&mut self, tensor: Value, layout: &RegisterLayout) -> Result<Vec<Val>> {
        let held = self.layout(tensor)?;
        self.redistribute(&self.get(tensor), &held, layout)
    }
}
