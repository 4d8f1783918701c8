//! Buffers in LDS, and the widest accesses that their layouts allow.
//!
//! A buffer is two values: the address of its slot in bytes, and the offset of its first element in that slot.
//! As offsets are linear in an element's index, a slice only toggles bits of the second.

use itertools::Itertools;

use super::{Lowering, memory_type};
use crate::codegen::ssa::{Access, Binary, Op, Space, Ty, Unit, Val};
use crate::ir::{MemDesc, OpKind, Result, Value};
use crate::layout::{LdsAccess, LinearMap, RegisterLayout, SharedLayout, Transfer};
use crate::target::{Direction, Family};

/// The bits of an LDS address that fit an instruction's offset field.
const OFFSET_FIELD: i64 = 0xffff;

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
    offset
        + paddings
            .iter()
            .map(|&(interval, padding)| offset / interval * padding)
            .sum::<usize>()
}

impl Addressing {
    pub fn plain(base: Val, element: Ty, register: LinearMap, thread: LinearMap) -> Self {
        Addressing {
            base,
            element,
            register,
            thread,
            origin: 0,
            moving_origin: None,
            paddings: Vec::new(),
        }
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
        self.paddings
            .iter()
            .all(|&(interval, padding)| interval % width == 0 && padding % width == 0)
    }

    /// The instructions that move it. A slice that starts inside a vector narrows them.
    fn plan(&self, family: Family, direction: Direction) -> LdsAccess {
        let toggled = self.origin | self.moving_origin.map_or(0, |origin| origin.1);
        let is_whole = |&width: &usize| toggled % width == 0 && self.keeps_runs_of(width);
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
        if let Some(&initial) = op.operands.first() {
            self.local_store(&self.get(initial), initial, op.result())?;
        }
        Ok(buffer)
    }

    pub(super) fn view(&mut self) -> Result<Vec<Val>> {
        let op = self.current();
        let (source, view) = (self.memdesc(op.operands[0])?, self.operand(0));
        let (mut base, mut origin) = (view[0], view[1]);
        match &op.kind {
            OpKind::MemDescIndex => {
                let slot = self.slot(self.memdesc(op.result())?)?;
                let stride = slot.padded(slot.shape.elements()) * source.element.bytes();
                base = self
                    .graph
                    .add_scaled(base, self.scalar(op.operands[1]), stride as i64);
            }
            OpKind::MemDescSubslice { offsets } => {
                let slot = self.slot(source)?;
                let first = slot.shape.element(offsets);
                origin = self
                    .graph
                    .binary_with(Binary::Xor, origin, slot.offsets.apply(first));
            }
            // The result's encoding describes the same bytes.
            _ => {}
        }
        Ok(vec![base, origin])
    }

    fn memdesc(&self, buffer: Value) -> Result<&'a MemDesc> {
        self.module
            .ty(buffer)
            .as_memdesc()
            .ok_or_else(|| self.error("it needs a buffer in LDS"))
    }

    fn slot(&self, buffer: &MemDesc) -> Result<SharedLayout> {
        let sizes =
            &buffer.alloc_shape[buffer.alloc_shape.len().saturating_sub(buffer.shape.len())..];
        buffer
            .encoding
            .in_lds(sizes)
            .map_err(|error| self.error(error))
    }

    /// Where the registers of `layout` lie in a buffer of its shape.
    pub(super) fn addressing(
        &mut self,
        buffer: Value,
        layout: &RegisterLayout,
    ) -> Result<Addressing> {
        let (slot, view) = (self.slot(self.memdesc(buffer)?)?, self.get(buffer));
        let elements = layout.shape.onto(&slot.shape);
        let offsets = elements.then(&slot.offsets);
        let outside = LinearMap::identity(slot.shape.bits())
            .map(|bit| bit & !elements.output_mask())
            .then(&slot.offsets);
        let origin = self.graph.constant(view[1]);
        Ok(Addressing {
            origin: origin.unwrap_or(0) as usize,
            moving_origin: (origin.is_none() && outside.output_mask() != 0)
                .then(|| (view[1], outside.output_mask())),
            paddings: slot.paddings,
            ..Addressing::plain(
                view[0],
                self.element_type(buffer)?,
                layout.register.then(&offsets),
                layout.thread().then(&offsets),
            )
        })
    }

    pub(super) fn local_load(
        &mut self,
        buffer: Value,
        layout: &RegisterLayout,
    ) -> Result<Vec<Val>> {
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
        let sources = Addressing {
            thread: plan.addresses.lane.clone(),
            ..addressing.clone()
        };
        let (op, ty) = match (plan.transposing, plan.element_bytes) {
            (true, 2) => (
                Op::Read("llvm.amdgcn.ds.read.tr16.b64.v4i16".into()),
                Ty::I16.times(4),
            ),
            (true, _) => (
                Op::Read("llvm.amdgcn.ds.read.tr8.b64.v2i32".into()),
                Ty::I32.times(2),
            ),
            (false, _) => (
                Op::Load(Access::aligned(plan.bytes())),
                Ty::raw(8 * plan.bytes()),
            ),
        };
        let offsets = plan.registers.then(&addressing.register);
        let mut elements = Vec::new();
        for offset in offsets.table().into_iter().step_by(plan.vector) {
            let pointer = self.lds_pointer(&sources, offset ^ addressing.origin);
            let vector = self.graph.effect(op.clone(), ty, &[pointer]);
            elements.extend(self.unpack_from_memory(vector, addressing.element));
        }
        let positions = addressing.register.through(&offsets).unwrap_or_default();
        positions
            .table()
            .into_iter()
            .map(|position| elements[position])
            .collect()
    }

    pub(super) fn write_lds(&mut self, addressing: &Addressing, values: &[Val]) {
        let always = self.graph.bool(true);
        self.write_lds_if(always, addressing, values);
    }

    pub(super) fn write_lds_if(&mut self, condition: Val, addressing: &Addressing, values: &[Val]) {
        let plan = addressing.plan(self.family, Direction::Write);
        let mut writes = Vec::new();
        for registers in plan.registers.table().chunks(plan.vector) {
            let address = self.lds_address(
                addressing,
                addressing.register.apply(registers[0]) ^ addressing.origin,
            );
            writes.push((
                address,
                self.pack_for_memory(
                    &registers
                        .iter()
                        .map(|&register| values[register])
                        .collect_vec(),
                ),
            ));
        }
        self.graph.only_if(condition, |graph| {
            for ((address, constant), vector) in writes {
                let pointer = graph.effect(
                    Op::Pointer(constant),
                    Ty::of(Unit::Pointer(Space::Lds)),
                    &[address],
                );
                graph.effect(
                    Op::Store(Access::aligned(graph.ty(vector).bytes())),
                    Ty::VOID,
                    &[pointer, vector],
                );
            }
        });
    }

    pub(super) fn lds_pointer(&mut self, addressing: &Addressing, offset: usize) -> Val {
        let (address, constant) = self.lds_address(addressing, offset);
        self.graph.effect(
            Op::Pointer(constant),
            Ty::of(Unit::Pointer(Space::Lds)),
            &[address],
        )
    }

    /// This thread's address for what thread 0 has at `offset`, as a register and an instruction's offset.
    fn lds_address(&mut self, addressing: &Addressing, offset: usize) -> (Val, i64) {
        let (bytes, varying) = (addressing.bytes(), addressing.varying());
        // Working in bytes leaves one toggle for each distinct address.
        let mut own = self.of_thread(&addressing.thread.map(|basis| basis * bytes));
        if let Some((origin, _)) = addressing.moving_origin {
            let origin = self.graph.scale(origin, bytes);
            own = self.graph.binary(Binary::Xor, own, origin);
        }
        let own = self
            .graph
            .binary_with(Binary::Xor, own, (offset & varying) * bytes);
        let mut address = self.graph.add(addressing.base, own);
        for &(interval, padding) in addressing
            .paddings
            .iter()
            .filter(|(interval, _)| varying >= *interval)
        {
            let intervals =
                self.graph
                    .binary_with(Binary::LShr, own, (interval * bytes).ilog2() as usize);
            address = self
                .graph
                .add_scaled(address, intervals, (padding * bytes) as i64);
        }
        let (address, constant) = self.graph.split_constant(address);
        let constant = constant + (padded(offset & !varying, &addressing.paddings) * bytes) as i64;
        (
            self.graph.offset(address, constant & !OFFSET_FIELD),
            constant & OFFSET_FIELD,
        )
    }
}
