//! Loads, stores and atomics on global memory, through pointers or a base with offsets.

use rustc_hash::FxHashMap;

use super::dispatch::{Exec, Result, unsupported};
use super::elementwise::add_offsets;
use super::events::TensorAccess;
use super::slice::GlobalMemory;
use super::value::{Data, Elements, Number};
use super::workgroup::Mode;
use crate::ir::{self, AtomicOp, Module, OpId, OpKind, Role, Value};
use crate::sim::memory::{AccessError, Memory};

const MAX_SCRATCH_BYTES: usize = 1 << 28;

/// Where each `global_scratch_alloc` has its bytes, one workgroup's after another's.
pub type Scratch = FxHashMap<OpId, u64>;

pub fn map_scratch(module: &Module, grid: [u32; 3], memory: &mut Memory) -> ir::Result<Scratch> {
    let mut scratch = Scratch::default();
    let mut total = 0usize;
    for op in module.walk() {
        if let OpKind::GlobalScratchAlloc { bytes, .. } = module[op].kind {
            let size = grid.iter().fold(bytes, |size, &count| size.saturating_mul(count as usize));
            total = total.saturating_add(size);
            if total > MAX_SCRATCH_BYTES {
                return Err(module.error(
                    op,
                    format!("the grid needs more than the limit of {MAX_SCRATCH_BYTES} bytes of global scratch"),
                ));
            }
            scratch.insert(op, memory.map("global scratch", &vec![0; size]));
        }
    }
    Ok(scratch)
}

/// What an atomic leaves in memory.
pub fn combine(op: AtomicOp, number: Number, old: u64, new: u64) -> u64 {
    let is_less = if let Number::Float(_) = number {
        number.decode(old) < number.decode(new)
    } else {
        number.signed(old) < number.signed(new)
    };
    match op {
        AtomicOp::And => old & new,
        AtomicOp::Or => old | new,
        AtomicOp::Xor => old ^ new,
        AtomicOp::Add => old.wrapping_add(new),
        AtomicOp::FAdd => number.encode(number.decode(old) + number.decode(new)),
        AtomicOp::Max if is_less => new,
        AtomicOp::Min if !is_less => new,
        AtomicOp::Max | AtomicOp::Min => old,
        AtomicOp::UMax => old.max(new),
        AtomicOp::UMin => old.min(new),
        AtomicOp::Exchange => new,
    }
}

impl<'a> Exec<'_, 'a> {
    pub fn memory(&self) -> Result<GlobalMemory<'a>> {
        match (self.group.mode, self.probe) {
            (Mode::Numbers { memory, .. }, _) => Ok(GlobalMemory::Launch(memory)),
            (_, Some(probe)) => Ok(GlobalMemory::Probe(probe)),
            (_, None) => unsupported("a dry run has no global memory"),
        }
    }

    pub fn global_scratch(&mut self) -> Result<()> {
        let address = match (self.group.mode, &self.op.kind) {
            (Mode::Numbers { grid, scratch, .. }, &OpKind::GlobalScratchAlloc { bytes, .. }) => {
                let index = self
                    .group
                    .id
                    .iter()
                    .zip(grid)
                    .rfold(0, |index, (&id, size)| index * u64::from(size) + u64::from(id));
                scratch[&self.id] + index * bytes as u64
            }
            // It only has to tell the sanitizer's tables apart.
            _ => self.cohort.site(self.id).place,
        };
        self.give(Elements::uniform(address))
    }

    fn pointers(&self, size: usize) -> Result<Elements> {
        let base = self.tensor(self.op.address())?;
        let like = self.op.element_addresses();
        Ok(if self.op.kind.is_buffer_op() {
            add_offsets(&base, &self.elements(like)?, Number::of(self.ty(like)), size)
        } else {
            base
        })
    }

    /// Calls `access` with each address of `held` that is not masked off, and gathers what it returns over `other`.
    fn for_each_address(
        &mut self,
        writes: bool,
        size: usize,
        access: impl Fn(usize, u64) -> std::result::Result<u64, AccessError>,
    ) -> Result<Elements> {
        let like = self.op.element_addresses();
        let pointers = self.pointers(size)?;
        let mask = self.optional(Role::Mask)?.unwrap_or(Elements::uniform(1));
        let mut results = self.optional(Role::Other)?.unwrap_or(Elements::uniform(0)).expanded(self.ty(like).size());
        let held = if writes { self.owned(like)? } else { self.held(like)? };
        held.iter().filter(|&element| mask.at(element) != 0).try_for_each(|element| {
            results[element] =
                access(element, pointers.at(element)).map_err(|cause| self.out_of_bounds(like, element, cause))?;
            Ok::<_, super::dispatch::Fault>(())
        })?;
        let results = Elements::from(results);
        if self.probe.is_none() {
            let is_store = writes && !self.op.kind.is_atomic();
            let values = if is_store { self.stored(Role::Value)?.0 } else { results.clone() };
            let access = TensorAccess { like, element_bytes: size, pointers: &pointers, mask: &mask, values: &values };
            self.report_access(&access)?;
        }
        Ok(results)
    }

    /// What a load or a copy reads.
    pub fn fetch(&mut self, number: Number) -> Result<Elements> {
        let memory = self.memory()?;
        let size = number.bytes();
        let mask = number.mask();
        self.for_each_address(false, size, |_, address| Ok(memory.load(address, size)? & mask))
    }

    pub fn load(&mut self) -> Result<()> {
        let elements = self.fetch(Number::of(self.result_type()))?;
        self.give(Data::Numbers(elements))
    }

    fn stored(&self, role: Role) -> Result<(Elements, Number)> {
        let value: Value = self.op.operand(role);
        Ok((self.tensor(value)?, Number::of(self.ty(value))))
    }

    pub fn store(&mut self) -> Result<()> {
        let memory = self.memory()?;
        let (values, number) = self.stored(Role::Value)?;
        let size = number.bytes();
        self.for_each_address(true, size, |element, address| {
            memory.store(address, size, values.at(element)).map(|()| 0)
        })
        .map(drop)
    }

    pub fn atomic(&mut self) -> Result<()> {
        let memory = self.memory()?;
        let (values, number) = self.stored(Role::Value)?;
        let size = number.bytes();
        let old = match self.op.kind.atomic_op() {
            Some(op) => self.for_each_address(true, size, |element, address| {
                memory.update(address, size, |old| combine(op, number, old, values.at(element)))
            })?,
            None => {
                let (expected, _) = self.stored(Role::Expected)?;
                self.for_each_address(true, size, |element, address| {
                    let swap = |old| if old == expected.at(element) { values.at(element) } else { old };
                    memory.update(address, size, swap)
                })?
            }
        };
        self.give(old)
    }
}
