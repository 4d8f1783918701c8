//! Buffers in LDS, and the widest accesses that their layouts allow.
//!
//! A buffer is two values: the address of its slot in bytes, and the offset of its first element in that slot.
//! As offsets are linear in an element's index, a slice only toggles bits of the second.
//!
//! The offset of what a register holds is the XOR of a part from the thread's index and a constant for the register.
//! Where those two set different bits, XOR is addition, and the constant goes into the instruction's offset field. So a
//! thread needs one address register for each value that the constant takes in the bits which threads set too.

use inkwell::IntPredicate;
use itertools::Itertools;

use super::global::runs;
use super::{Lowering, memory_type};
use crate::codegen::ssa::{Access, Binary, Graph, Op, Space, Ty, Unit, Val};
use crate::ir::{MemDesc, OpKind, Result, Role, Value};
use crate::layout::exchange::Exchange;
use crate::layout::{LdsAccess, LinearMap, RegisterLayout, SharedLayout, Transfer};
use crate::target::{Direction, Family, MatrixForm};

/// The bits of an LDS address that fit an instruction's offset field.
const OFFSET_FIELD: i64 = 0xffff;

/// A register, and the offset in the instruction.
pub(super) type Address = (Val, i64);

/// Where in LDS each register of each thread lies. Offsets count elements, before padding.
#[derive(Clone)]
pub(super) struct Addressing {
    base: Val,
    element: Ty,
    pub register: LinearMap,
    pub thread: LinearMap,
    /// An offset that is toggled into every one.
    pub origin: usize,
    /// Another, which only the running kernel knows, and the bits that it may set.
    pub moving_origin: Option<(Val, usize)>,
    /// After every `.0` elements come `.1` unused ones.
    pub paddings: Vec<(usize, usize)>,
}

fn padded(offset: usize, paddings: &[(usize, usize)]) -> usize {
    offset + paddings.iter().map(|&(interval, padding)| offset / interval * padding).sum::<usize>()
}

/// How many registers the addresses take if an instruction can hold the bits `field` of their constants.
fn address_registers(addresses: &[Address], field: i64) -> usize {
    addresses.iter().map(|&(register, constant)| (register, constant & !field)).unique().count()
}

pub(super) fn lds_pointer(graph: &mut Graph, (register, constant): Address) -> Val {
    graph.effect(Op::Pointer(constant), Ty::of(Unit::Pointer(Space::Lds)), &[register])
}

impl Addressing {
    pub fn plain(base: Val, element: Ty, register: LinearMap, thread: LinearMap) -> Self {
        Addressing { base, element, register, thread, origin: 0, moving_origin: None, paddings: Vec::new() }
    }

    /// That of the writes, and that of the reads.
    pub fn of_exchange(base: Val, element: Ty, exchange: &Exchange) -> [Self; 2] {
        let offsets = &exchange.scratch.offsets;
        [&exchange.writer, &exchange.reader].map(|layout| {
            Addressing::plain(base, element, layout.register.then(offsets), layout.thread().then(offsets))
        })
    }

    pub fn bytes(&self) -> usize {
        memory_type(self.element).bytes()
    }

    /// The bits of an offset that differ between threads or are unknown.
    fn varying(&self) -> usize {
        self.thread.output_mask() | self.moving_origin.map_or(0, |origin| origin.1)
    }

    /// Whether padding leaves runs of `width` elements whole and aligned.
    pub fn keeps_runs_of(&self, width: usize) -> bool {
        self.paddings.iter().all(|&(interval, padding)| interval % width == 0 && padding % width == 0)
    }

    fn has_whole_words(&self) -> bool {
        self.moving_origin.is_none() && self.keeps_runs_of(2)
    }

    /// The instructions that move it. A slice that starts inside a vector narrows them.
    fn plan(&self, family: Family, direction: Direction) -> LdsAccess {
        let toggled = self.origin | self.moving_origin.map_or(0, |origin| origin.1);
        let is_whole = |&width: &usize| toggled.is_multiple_of(width) && self.keeps_runs_of(width);
        let unbroken = [16, 8, 4, 2].into_iter().find(is_whole).unwrap_or(1);
        let transfer = Transfer {
            register: self.register.clone(),
            lane: self.thread.clone(),
            warp: LinearMap::default(),
            unbroken,
        };
        LdsAccess::plan(family, direction, transfer, self.bytes())
    }
}

impl<'a> Lowering<'a> {
    /// The LDS that was allocated to the current op.
    pub(super) fn scratch_address(&mut self) -> Result<Val> {
        let offset = crate::analysis::lds::offset(self.module, self.op)
            .ok_or_else(|| self.error("it needs LDS, and none was allocated"))?;
        Ok(self.graph.i32(offset))
    }

    pub(super) fn local_alloc(&mut self) -> Result<Vec<Val>> {
        let op = self.current();
        let buffer = vec![self.scratch_address()?, self.graph.i32(0)];
        self.set(op.result(), buffer.clone());
        if let Some(initial) = op.find(Role::Value) {
            self.local_store(&self.get(initial), initial, op.result())?;
        }
        Ok(buffer)
    }

    pub(super) fn view(&mut self) -> Result<Vec<Val>> {
        let op = self.current();
        let source = self.memdesc(op.buffer())?;
        let view = self.operand(Role::Buffer);
        let mut base = view[0];
        let mut origin = view[1];
        match &op.kind {
            OpKind::MemDescIndex => {
                let slot = self.slot(self.memdesc(op.result())?)?;
                let stride = slot.padded(slot.shape.elements()) * source.element.bytes();
                base = self.graph.add_scaled(base, self.scalar(op.index()), stride as i64);
            }
            OpKind::MemDescSubslice { offsets } => {
                let slot = self.slot(source)?;
                let first = slot.shape.element(offsets);
                origin = self.graph.binary_with(Binary::Xor, origin, slot.offsets.apply(first));
            }
            OpKind::MemDescReinterpret => {
                // Offsets mean something else in the result, so its first element moves into the base.
                if self.graph.constant(origin) != Some(0) {
                    base = self.address_at(op.buffer(), origin)?;
                }
                origin = self.graph.i32(0);
            }
            // The result's encoding describes the same bytes.
            _ => {}
        }
        Ok(vec![base, origin])
    }

    /// The address of the element at `offset` in a buffer's slot, which only the running kernel knows.
    pub(super) fn address_at(&mut self, buffer: Value, offset: Val) -> Result<Val> {
        let ty = self.memdesc(buffer)?;
        let bytes = ty.element.bytes();
        let mut address = self.graph.add_scaled(self.get(buffer)[0], offset, bytes as i64);
        for (interval, padding) in self.slot(ty)?.paddings {
            let intervals = self.graph.binary_with(Binary::LShr, offset, interval.ilog2() as usize);
            address = self.graph.add_scaled(address, intervals, (padding * bytes) as i64);
        }
        Ok(address)
    }

    pub(super) fn memdesc(&self, buffer: Value) -> Result<&'a MemDesc> {
        self.module.ty(buffer).as_memdesc().ok_or_else(|| self.error("it needs a buffer in LDS"))
    }

    pub(super) fn slot(&self, buffer: &MemDesc) -> Result<SharedLayout> {
        let sizes = &buffer.alloc_shape[buffer.alloc_shape.len().saturating_sub(buffer.shape.len())..];
        buffer.encoding.in_lds(sizes).map_err(|error| self.error(error))
    }

    /// Where the registers of `layout` lie in a buffer of its shape.
    pub(super) fn addressing(&mut self, buffer: Value, layout: &RegisterLayout) -> Result<Addressing> {
        let slot = self.slot(self.memdesc(buffer)?)?;
        let view = self.get(buffer);
        let elements = layout.shape.onto(&slot.shape);
        let offsets = elements.then(&slot.offsets);
        // The offsets at which a slice of this shape can start.
        let outside =
            LinearMap::identity(slot.shape.bits()).map(|bit| bit & !elements.output_mask()).then(&slot.offsets);
        let element = self.element_type(buffer)?;
        let mut addressing =
            Addressing::plain(view[0], element, layout.register.then(&offsets), layout.thread().then(&offsets));
        addressing.paddings = slot.paddings;
        match self.graph.constant(view[1]) {
            Some(origin) => addressing.origin = origin as usize,
            None if outside.output_mask() != 0 => addressing.moving_origin = Some((view[1], outside.output_mask())),
            None => {}
        }
        Ok(addressing)
    }

    pub(super) fn local_load(&mut self, buffer: Value, layout: &RegisterLayout) -> Result<Vec<Val>> {
        let addressing = self.addressing(buffer, layout)?;
        Ok(self.read_lds(&addressing))
    }

    /// Stores `values`, which have the layout of `like`.
    pub(super) fn local_store(&mut self, values: &[Val], like: Value, buffer: Value) -> Result<()> {
        let layout = self.layout(like)?;
        let addressing = self.addressing(buffer, &layout)?;
        self.write_lds(&addressing, values);
        Ok(())
    }

    pub(super) fn read_lds(&mut self, addressing: &Addressing) -> Vec<Val> {
        let plan = addressing.plan(self.family, Direction::Read);
        let lanes_share_words = addressing.thread.bases().first() == Some(&1) && addressing.has_whole_words();
        if self.isa.matrix.form == MatrixForm::Mfma && plan.bytes() == 2 && plan.vector == 1 && lanes_share_words {
            return self.read_halves(addressing);
        }
        let sources = Addressing { thread: plan.addresses.lane.clone(), ..addressing.clone() };
        let (op, ty) = match (plan.transposing, plan.element_bytes) {
            (true, 2) => (Op::Read("llvm.amdgcn.ds.read.tr16.b64.v4i16".into()), Ty::I16.times(4)),
            (true, _) => (Op::Read("llvm.amdgcn.ds.read.tr8.b64.v2i32".into()), Ty::I32.times(2)),
            (false, _) => (Op::Load(Access::aligned(plan.bytes())), Ty::raw(8 * plan.bytes())),
        };
        let offsets = plan.registers.then(&addressing.register);
        let firsts = offsets.table().into_iter().step_by(plan.vector).map(|offset| offset ^ addressing.origin);
        let mut elements = Vec::new();
        for address in self.lds_addresses(&sources, firsts, if plan.transposing { 0 } else { plan.bytes() }) {
            let pointer = lds_pointer(&mut self.graph, address);
            let vector = self.graph.effect(op.clone(), ty, &[pointer]);
            elements.extend(self.unpack_from_memory(vector, addressing.element));
        }
        let positions = addressing.register.through(&offsets).unwrap_or_default();
        positions.table().into_iter().map(|position| elements[position]).collect()
    }

    /// Where neighbouring lanes want the two halves of a word, both read the word. Unlike 16-bit reads, those go
    /// two to an instruction, and the permute that packs them picks the lane's half at no cost.
    fn read_halves(&mut self, addressing: &Addressing) -> Vec<Val> {
        let halve = |map: &LinearMap| map.map(|offset| offset / 2);
        let words = self.read_lds(&Addressing {
            origin: addressing.origin / 2,
            paddings: addressing.paddings.iter().map(|&(interval, padding)| (interval / 2, padding / 2)).collect(),
            ..Addressing::plain(addressing.base, Ty::I32, halve(&addressing.register), halve(&addressing.thread))
        });
        let half = self.of_thread(&addressing.thread.map(|offset| offset % 2));
        let mut values = Vec::new();
        for (word, offset) in words.into_iter().zip(addressing.register.table()) {
            let halves = self.graph.unpack(word, addressing.element);
            let is_low = self.graph.compare_with(IntPredicate::EQ, half, (offset ^ addressing.origin) % 2);
            values.push(self.graph.select(is_low, halves[0], halves[1]));
        }
        values
    }

    pub(super) fn write_lds(&mut self, addressing: &Addressing, values: &[Val]) {
        let always = self.graph.bool(true);
        self.write_lds_if(always, addressing, values);
    }

    pub(super) fn write_lds_if(&mut self, condition: Val, addressing: &Addressing, values: &[Val]) {
        let plan = addressing.plan(self.family, Direction::Write);
        let registers = plan.registers.table();
        let firsts = registers
            .iter()
            .step_by(plan.vector)
            .map(|&register| addressing.register.apply(register) ^ addressing.origin);
        let addresses = self.lds_addresses(addressing, firsts, plan.bytes());
        let vectors = registers
            .chunks(plan.vector)
            .map(|vector| self.pack_for_memory(&vector.iter().map(|&register| values[register]).collect_vec()));
        let mut writes = addresses.into_iter().zip(vectors).collect_vec();
        // LLVM pairs two writes into one instruction only if no write from another register stands between them.
        writes.sort_by_key(|&(address, _)| address);
        self.store_if(condition, writes);
    }

    /// Writes each register only in the lanes where its own mask holds.
    pub(super) fn write_lds_where(&mut self, masks: &[Val], addressing: &Addressing, values: &[Val]) {
        let offsets = addressing.register.table();
        for (mask, run) in runs(masks) {
            let mut writes = Vec::new();
            for register in run {
                let address = self.lds_address(addressing, offsets[register] ^ addressing.origin);
                writes.push((address, self.pack_for_memory(&[values[register]])));
            }
            self.store_if(mask, writes);
        }
    }

    pub(super) fn store_if(&mut self, condition: Val, writes: Vec<(Address, Val)>) {
        self.graph.only_if(condition, |graph| {
            for (address, vector) in writes {
                let pointer = lds_pointer(graph, address);
                graph.effect(Op::Store(Access::aligned(graph.ty(vector).bytes())), Ty::VOID, &[pointer, vector]);
            }
        });
    }

    /// The addresses of accesses of `bytes` each.
    ///
    /// LLVM joins two accesses of 4 or 8 bytes into one instruction, whose offsets count up to 255 of them or of 64
    /// of them. What does not fit it adds to the address each time, so a few more addresses are prepared instead.
    fn lds_addresses(
        &mut self,
        addressing: &Addressing,
        offsets: impl Iterator<Item = usize>,
        bytes: usize,
    ) -> Vec<Address> {
        const SPARE_REGISTERS: usize = 8;
        let mut addresses = offsets.map(|offset| self.lds_address(addressing, offset)).collect_vec();
        let mut field = OFFSET_FIELD;
        if matches!(bytes, 4 | 8) {
            let paired_fields = [255 * 64 * bytes as i64, 255 * bytes as i64];
            let best = paired_fields.into_iter().min_by_key(|&field| address_registers(&addresses, field));
            let most = (address_registers(&addresses, OFFSET_FIELD) + SPARE_REGISTERS).min(addresses.len() / 2);
            field = best.filter(|&best| address_registers(&addresses, best) <= most).unwrap_or(OFFSET_FIELD);
        }
        for (register, constant) in &mut addresses {
            *register = self.graph.offset(*register, *constant & !field);
            *constant &= field;
        }
        addresses
    }

    /// This thread's address for what thread 0 has at `offset`.
    pub(super) fn lds_address(&mut self, addressing: &Addressing, offset: usize) -> Address {
        let bytes = addressing.bytes();
        let varying = addressing.varying();
        // Working in bytes leaves one toggle for each distinct address.
        let mut own = self.of_thread(&addressing.thread.map(|basis| basis * bytes));
        if let Some((origin, _)) = addressing.moving_origin {
            let origin = self.graph.scale(origin, bytes);
            own = self.graph.binary(Binary::Xor, own, origin);
        }
        let own = self.graph.binary_with(Binary::Xor, own, (offset & varying) * bytes);
        let mut address = self.graph.add(addressing.base, own);
        for &(interval, padding) in addressing.paddings.iter().filter(|(interval, _)| varying >= *interval) {
            let intervals = self.graph.binary_with(Binary::LShr, own, (interval * bytes).ilog2() as usize);
            address = self.graph.add_scaled(address, intervals, (padding * bytes) as i64);
        }
        let (address, constant) = self.graph.split_constant(address);
        let constant = constant + (padded(offset & !varying, &addressing.paddings) * bytes) as i64;
        (self.graph.offset(address, constant & !OFFSET_FIELD), constant & OFFSET_FIELD)
    }
}
