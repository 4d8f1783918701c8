//! LDS: its bytes, the views into it, and the ops that read and write it.

use rustc_hash::FxHashMap;

use super::dispatch::{Exec, Fault, Result, unsupported};
use super::dot::{pack_nibbles, unpack_nibbles};
use super::placement::Held;
use super::value::{Data, Elements, Number, View};
use crate::analysis::lds;
use crate::ir::{self, Module, OpId, OpKind, Role, Value};
use crate::passes::sanitizer::slot_start;
use crate::sim::event::{Detail, Effect, Event, Queue, Ticket};

/// Far above any GPU's, because before allocation no two buffers share bytes.
const MAX_BYTES: usize = 1 << 26;

/// What LDS holds before it is written, and where scratch has been: NaN in most formats.
pub const GARBAGE: u8 = 0xff;

pub struct Lds {
    /// With seven bytes to spare, so that any element can be read as a word.
    bytes: Vec<u8>,
    offsets: FxHashMap<OpId, usize>,
}

impl Lds {
    /// Follows the module's allocation, and where it has none gives each buffer bytes of its own.
    pub fn new(module: &Module) -> ir::Result<Self> {
        let mut size = lds::total(module).unwrap_or(0);
        let mut offsets = FxHashMap::default();
        for op in module.walk() {
            if let Some(offset) = lds::total(module).and(lds::offset(module, op)) {
                offsets.insert(op, offset.min(MAX_BYTES));
            } else if let (OpKind::LocalAlloc, Some(buffer)) =
                (&module[op].kind, module[op].results.first().and_then(|&result| module.ty(result).as_memdesc()))
            {
                offsets.insert(op, size);
                size = size.saturating_add(buffer.padded_bytes());
            }
        }
        if size > MAX_BYTES {
            return Err(module.error(
                module.kernel()?,
                format!("the buffers need {size} bytes of LDS, and the interpreter's limit is {MAX_BYTES}"),
            ));
        }
        Ok(Self { bytes: vec![GARBAGE; size + 7], offsets })
    }

    /// For a run that uses no LDS.
    pub fn none() -> Self {
        Self { bytes: vec![GARBAGE; 7], offsets: FxHashMap::default() }
    }

    pub fn size(&self) -> usize {
        self.bytes.len() - 7
    }

    /// Where an op's buffer or scratch starts.
    pub fn offset(&self, op: OpId) -> Option<usize> {
        self.offsets.get(&op).copied()
    }

    pub fn spoil(&mut self, bytes: std::ops::Range<usize>) {
        self.bytes[bytes].fill(GARBAGE);
    }

    #[inline]
    pub fn load(&self, address: usize, number: Number) -> u64 {
        self.bytes[address..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word)) & number.mask()
    }

    #[inline]
    pub fn store(&mut self, address: usize, number: Number, bits: u64) {
        let kept = !(u64::MAX >> (64 - 8 * number.bytes()));
        if let Some(word) = self.bytes[address..].first_chunk_mut() {
            *word = (u64::from_le_bytes(*word) & kept | bits).to_le_bytes();
        }
    }

    fn read(&self, addresses: &[usize], number: Number) -> Elements {
        addresses.iter().map(|&address| self.load(address, number)).collect()
    }

    fn write(&mut self, addresses: &[usize], number: Number, elements: &Elements, held: &Held) {
        held.iter().for_each(|element| self.store(addresses[element], number, elements.at(element)));
    }
}

impl Exec<'_, '_> {
    pub fn make_view(&mut self) -> Result<()> {
        if self.op.kind == OpKind::LocalAlloc {
            let base = self.group.lds.offset(self.id).unwrap_or(0);
            self.give(Data::Buffer(View { allocation: self.id, slot: 0, base, origin: Default::default() }))?;
            if let Some(value) = self.op.find(Role::Value) {
                self.local_store(value, self.op.result())?;
            }
            return Ok(());
        }
        let mut view = self.view(self.op.buffer())?;
        match &self.op.kind {
            OpKind::MemDescIndex => self.index(&mut view)?,
            OpKind::MemDescSubslice { offsets } => {
                view.origin = offsets
                    .iter()
                    .enumerate()
                    .map(|(dim, offset)| offset + view.origin.get(dim).unwrap_or(&0))
                    .collect();
            }
            OpKind::MemDescReinterpret => {
                if view.origin.iter().any(|&coordinate| coordinate != 0) {
                    view.base = self.first_address(self.op.buffer())?;
                }
                view.origin.clear();
            }
            OpKind::MemDescTrans { order } if !view.origin.is_empty() => {
                view.origin = order.iter().map(|&dim| view.origin[dim]).collect()
            }
            _ if view.origin.iter().any(|&coordinate| coordinate != 0) => {
                return unsupported("it reshapes a part of a buffer");
            }
            _ => view.origin.clear(),
        }
        self.give(Data::Buffer(view))
    }

    fn index(&self, view: &mut View) -> Result<()> {
        let index = Number::of(self.ty(self.op.index())).signed(self.known_scalar(self.op.index())?);
        let (Some(&slots), Some(slot)) = (self.ty(self.op.buffer()).shape().first(), self.result_type().as_memdesc())
        else {
            return unsupported("it needs a buffer of slots");
        };
        if !(0..slots as i64).contains(&index) {
            return Err(Fault::OutOfBounds(format!(
                "warp {} asks for slot {index} of {slots}",
                self.cohort.warps.first()
            )));
        }
        let index = index as usize + view.origin.first().unwrap_or(&0);
        view.slot = view.slot * slots + index;
        view.base += slot_start(slot, index).min(MAX_BYTES);
        view.origin = view.origin.iter().skip(1).copied().collect();
        if view.origin.len() != slot.shape.len() {
            view.origin.clear();
        }
        Ok(())
    }

    pub fn local_load(&mut self) -> Result<()> {
        let buffer = self.op.buffer();
        let result = self.op.result();
        self.cohort.values[result].pending = Some(self.track(buffer, result, Queue::Lds, Effect::Read)?);
        if self.is_dry() {
            return self.give(Data::Unknown);
        }
        if self.op.kind == OpKind::LocalLoadPackedTransposed {
            let repacked = self.read_repacked(buffer)?;
            return self.give(repacked);
        }
        let addresses = self.address_table(buffer, result)?;
        self.give(self.group.lds.read(&addresses, Number::of(self.ty(buffer))))
    }

    /// fp4 pairs are packed along the dimension that is twice as long in the result, and come out packed along the other.
    fn read_repacked(&mut self, buffer: Value) -> Result<Elements> {
        let from = self.ty(buffer).shape();
        let to = self.result_type().shape();
        let axis = |longer: &[usize], shorter: &[usize]| {
            longer.iter().zip(shorter).position(|(&longer, &shorter)| longer == 2 * shorter)
        };
        let (Some(unpacked), Some(packed), true) =
            (axis(to, from), axis(from, to), self.ty(buffer).size() == self.result_type().size())
        else {
            return unsupported("its shapes are not those of a repacking");
        };
        let (shape, codes) = unpack_nibbles(&self.read_buffer(buffer)?, from, unpacked);
        Ok(pack_nibbles(&codes, &shape, packed))
    }

    /// All of a buffer, as a unit other than the warps reads it.
    pub fn read_buffer(&mut self, buffer: Value) -> Result<Elements> {
        let addresses = self.address_table(buffer, buffer)?;
        Ok(self.group.lds.read(&addresses, Number::of(self.ty(buffer))))
    }

    /// Writes the elements that the cohort holds of `like`, or all of them if that is the buffer itself.
    pub fn write_buffer(&mut self, buffer: Value, like: Value, elements: &Elements) -> Result<()> {
        if self.ty(like).size() != self.ty(buffer).size() {
            return unsupported("the tensor and the buffer differ in size");
        }
        let held = if like == buffer { Held::All(self.ty(buffer).size()) } else { self.held(like)? };
        let addresses = self.address_table(buffer, like)?;
        self.group.lds.write(&addresses, Number::of(self.ty(buffer)), elements, &held);
        Ok(())
    }

    pub fn local_store(&mut self, source: Value, buffer: Value) -> Result<()> {
        // Where warps store to the same bytes, the layout has given them copies of one element.
        self.track(buffer, source, Queue::Lds, Effect::Rewrite)?;
        if self.is_dry() { Ok(()) } else { self.write_buffer(buffer, source, &self.elements(source)?) }
    }

    pub fn async_copy(&mut self) -> Result<()> {
        let like = self.op.element_addresses();
        let buffer = self.op.buffer();
        if !self.is_dry() {
            let mut elements = self.fetch(Number::of(self.ty(buffer)))?;
            if let Some(mask) = self.optional(Role::Mask)?
                && self.keeps_masked_elements()
            {
                let addresses = self.address_table(buffer, like)?;
                let old = self.group.lds.read(&addresses, Number::of(self.ty(buffer)));
                elements =
                    Elements::zip3([&mask, &elements, &old], |is_on, new, old| if is_on != 0 { new } else { old });
            }
            self.write_buffer(buffer, like, &elements)?;
        }
        let group = self.track(buffer, like, Queue::Vector, Effect::Rewrite)?;
        self.give(Data::Token(Some(group)))
    }

    /// Without `other`, the masked-off lanes of an AMD copy through pointers do nothing. A buffer load, like NVIDIA's
    /// `cp.async`, writes zeros for them.
    fn keeps_masked_elements(&self) -> bool {
        matches!(self.op.kind, OpKind::AsyncCopy { .. })
            && self.op.optional(Role::Other).is_none()
            && self.module.arch().is_some_and(|arch| arch.is_amd())
    }

    /// Emits each warp's access. A copy joins the commit group that is open.
    fn track(&mut self, buffer: Value, tensor: Value, queue: Queue, effect: Effect) -> Result<Ticket> {
        self.visit(None);
        let ticket = if queue == Queue::Lds {
            self.issue(queue)
        } else {
            self.group.events.upcoming(self.cohort.warps.first(), queue)
        };
        if self.group.events.wants(Detail::Memory) {
            let footprints = self.footprints(buffer, tensor)?;
            let site = self.cohort.site(self.id);
            for warp in self.cohort.warps.iter() {
                self.group.events.emit(Event::Lds { warp, site, ticket, effect, bytes: &footprints[warp] });
            }
        }
        Ok(ticket)
    }
}
