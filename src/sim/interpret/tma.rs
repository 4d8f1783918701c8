//! NVIDIA's tensor descriptors, TMA copies and mbarriers. A copy lands at once; the sanitizer knows that it may not.

use super::dispatch::{Exec, Result, unsupported};
use super::value::{Data, Descriptor, Elements, Number};
use crate::ir::{OpKind, Role, Value};
use crate::layout::Shape;

/// A phase ends when all its arrivals and all its expected bytes are in.
#[derive(Clone, Copy)]
pub struct Mbarrier {
    arrivals: usize,
    awaited_arrivals: usize,
    awaited_bytes: i64,
    phase: u32,
}

impl Mbarrier {
    fn update(&mut self, arrivals: usize, bytes: i64) {
        self.awaited_arrivals = self.awaited_arrivals.saturating_sub(arrivals);
        self.awaited_bytes = self.awaited_bytes.saturating_add(bytes);
        if self.awaited_arrivals == 0 && self.awaited_bytes == 0 {
            (self.awaited_arrivals, self.phase) = (self.arrivals, self.phase ^ 1);
        }
    }
}

impl Descriptor {
    /// `None` for an element outside the tensor.
    fn address_of(&self, indices: impl Iterator<Item = i64>, element_bytes: u64) -> Option<u64> {
        let mut address = self.address;
        for (dim, index) in indices.enumerate() {
            let index = u64::try_from(index).ok().filter(|&index| index < self.shape[dim])?;
            address = address.wrapping_add(index.wrapping_mul(self.strides[dim]).wrapping_mul(element_bytes));
        }
        Some(address)
    }
}

impl Exec<'_, '_> {
    pub fn mbarrier(&mut self) -> Result<()> {
        let view = self.view(self.op.mbarrier())?;
        match self.op.kind {
            OpKind::InitBarrier { count } => {
                self.group.mbarriers.insert(
                    view.base,
                    Mbarrier { arrivals: count, awaited_arrivals: count, awaited_bytes: 0, phase: 0 },
                );
            }
            OpKind::InvalBarrier => _ = self.group.mbarriers.remove(&view.base),
            OpKind::BarrierExpect { bytes } => self.signal(self.op.mbarrier(), 1, bytes as i64)?,
            OpKind::ArriveBarrier { count } => self.signal(self.op.mbarrier(), count, 0)?,
            _ => {
                let phase = self.known_scalar(self.op.operand(Role::Phase))? as u32 & 1;
                self.visit(Some(phase));
                if self.mbarrier_at(self.op.mbarrier())?.phase == phase {
                    self.fail(
                        &format!("The wait never ends: nothing completes phase {phase} of the barrier"),
                        Some(view),
                    );
                }
            }
        }
        Ok(())
    }

    fn mbarrier_at(&mut self, mbarrier: Value) -> Result<&mut Mbarrier> {
        let base = self.view(mbarrier)?.base;
        self.group.mbarriers.get_mut(&base).map_or_else(|| unsupported("the mbarrier is not initialised"), Ok)
    }

    fn signal(&mut self, mbarrier: Value, arrivals: usize, bytes: i64) -> Result<()> {
        let state = self.mbarrier_at(mbarrier)?;
        let phase = state.phase;
        state.update(arrivals, bytes);
        self.visit(Some(phase));
        Ok(())
    }

    pub fn tma(&mut self) -> Result<()> {
        if let OpKind::TmaLoad { .. } = self.op.kind {
            let buffer = self.op.buffer();
            if !self.is_dry() {
                let block = self.read_block(buffer)?;
                self.write_buffer(buffer, buffer, &block)?;
            }
            return self.signal(
                self.op.mbarrier(),
                0,
                -((self.ty(buffer).size() * Number::of(self.ty(buffer)).bytes()) as i64),
            );
        }
        self.visit(None);
        if self.op.kind == OpKind::TmaStore && !self.is_dry() {
            let block = self.read_buffer(self.op.buffer())?;
            self.write_block(&block, self.op.buffer())?;
        }
        Ok(())
    }

    pub fn descriptor_access(&mut self) -> Result<()> {
        if self.op.kind == OpKind::DescriptorStore {
            return self.write_block(&self.elements(self.op.value())?, self.op.value());
        }
        let block = self.read_block(self.op.result())?;
        self.give(block)
    }

    /// The address of each element of the block at the op's coordinates; `None` outside the tensor.
    fn block_addresses(&self, like: Value) -> Result<Vec<Option<u64>>> {
        let (Data::Descriptor(descriptor), block) = (self.data(self.op.address()), self.ty(self.op.address())) else {
            return unsupported("the descriptor does not come from the launch");
        };
        let coordinate = |&value: &Value| Ok(Number::of(self.ty(value)).signed(self.known_scalar(value)?));
        let corner: Vec<i64> = self.op.variadic().iter().map(coordinate).collect::<Result<_>>()?;
        if corner.len() != descriptor.shape.len() || block.size() != self.ty(like).size() {
            return unsupported("the coordinates or the block do not fit the descriptor");
        }
        let shape = Shape::new(block.shape())?;
        let size = Number::of(block).bytes() as u64;
        let mut addresses = Vec::new();
        for element in 0..block.size() {
            let indices = corner.iter().zip(shape.coordinates(element));
            let indices = indices.map(|(first, within)| first.saturating_add(within as i64));
            addresses.push(descriptor.address_of(indices, size));
        }
        Ok(addresses)
    }

    fn read_block(&self, like: Value) -> Result<Elements> {
        let memory = self.memory()?;
        let size = Number::of(self.ty(like)).bytes();
        let mut block = Vec::new();
        for (element, address) in self.block_addresses(like)?.into_iter().enumerate() {
            block.push(match address {
                Some(address) => {
                    memory.load(address, size).map_err(|cause| self.out_of_bounds(like, element, cause))?
                }
                None => 0,
            });
        }
        Ok(block.into())
    }

    fn write_block(&self, block: &Elements, like: Value) -> Result<()> {
        let memory = self.memory()?;
        let size = Number::of(self.ty(like)).bytes();
        for (element, address) in self.block_addresses(like)?.into_iter().enumerate() {
            if let Some(address) = address {
                let stored = memory.store(address, size, block.at(element));
                stored.map_err(|cause| self.out_of_bounds(like, element, cause))?;
            }
        }
        Ok(())
    }
}
