//! Finds the buffers and mbarriers to track, and sets up the tables of their state at the top of the kernel.

use indexmap::IndexSet;

use crate::analysis::lds;
use crate::ir::{BinaryOp, Builder, Element, MemDesc, Module, OpId, OpKind, Place, Result, Type, Value};
use crate::layout::{Blocked, Encoding};
use crate::target::Scalar;

/// Each thread holds whole tables.
const MAX_TRACKED: usize = 256;

/// Bytes in global scratch, which start as zeros.
pub struct Table {
    pub address: Value,
    pub ty: Type,
}

pub struct Mbarriers {
    pub pointers: Value,
    /// By buffer, whether a write is outstanding.
    pub state: Table,
    /// By buffer and mbarrier, whether the mbarrier tracks a write, or a read.
    pub writes: Table,
    pub reads: Table,
}

pub struct Tables {
    pub buffers: Value,
    pub mbarriers: Option<Mbarriers>,
    /// By buffer, the age of the commit group that copies into it, or whose dot reads it.
    pub copies: Option<Table>,
    pub dots: Option<Table>,
}

/// The bytes from the start of a ring buffer to its slot `index`, which has the type `slot`.
pub fn slot_start(slot: &MemDesc, index: usize) -> usize {
    let elements = slot.shape.iter().fold(index, |elements, &size| elements.saturating_mul(size));
    let paddings = if let Encoding::PaddedShared(padded) = &slot.encoding { &padded.paddings[..] } else { &[] };
    let padding = paddings.iter().map(|&(interval, padding)| (elements / interval.max(1)).saturating_mul(padding));
    padding.fold(elements, usize::saturating_add).saturating_mul(slot.element.bytes())
}

impl Tables {
    /// `None` for a kernel without buffers.
    pub fn create(module: &mut Module, kernel: OpId) -> Result<Option<Tables>> {
        let [buffers, mbarriers] = tracked(module, kernel)?;
        let Some(entry) = module[kernel].entry(0) else {
            return Ok(None);
        };
        if buffers.is_empty() {
            return Ok(None);
        }
        let ops = module.walk_inside(kernel);
        let has_copies = ops.iter().any(|&op| module[op].kind.is_copy());
        let has_dots = ops.iter().any(|&op| matches!(module[op].kind, OpKind::WarpGroupDot { is_async: true, .. }));
        let rows = buffers.len().next_power_of_two();
        let columns = mbarriers.len().next_power_of_two();

        let builder = &mut module.builder(Place::Start(entry), kernel);
        let mut tables = Tables { buffers: pointers(builder, buffers), mbarriers: None, copies: None, dots: None };
        // Triton allocates the write state even for a kernel without mbarriers.
        let state = table(builder, &[rows]);
        if !mbarriers.is_empty() {
            tables.mbarriers = Some(Mbarriers {
                pointers: pointers(builder, mbarriers),
                state,
                writes: table(builder, &[rows, columns]),
                reads: table(builder, &[rows, columns]),
            });
        }
        if has_copies {
            tables.copies = Some(table(builder, &[rows]));
        }
        if has_dots {
            tables.dots = Some(table(builder, &[rows]));
        }
        Ok(Some(tables))
    }
}

/// The offsets of the buffers and of the mbarriers, each slot of a ring on its own.
fn tracked(module: &Module, kernel: OpId) -> Result<[IndexSet<usize>; 2]> {
    let mut buffers = IndexSet::new();
    let mut mbarriers = IndexSet::new();
    for op in module.walk_inside(kernel).into_iter().filter(|&op| module[op].kind == OpKind::LocalAlloc) {
        let Some(start) = lds::offset(module, op) else {
            return Err(module.error(op, "the module states its LDS size, but this buffer has no `allocation.offset`"));
        };
        let whole = module[op].result();
        let mut slots = Vec::new();
        for user in module.users(whole) {
            if module[user].kind == OpKind::MemDescIndex {
                slots.push(module[user].result());
            }
        }
        let holds_mbarriers = is_mbarrier(module, whole) || slots.iter().any(|&slot| is_mbarrier(module, slot));
        let offsets = if holds_mbarriers { &mut mbarriers } else { &mut buffers };
        offsets.insert(start);
        if let Some(slot) = slots.first().and_then(|&slot| module.ty(slot).as_memdesc()) {
            for index in 1..module.ty(whole).shape()[0].min(MAX_TRACKED + 1) {
                offsets.insert(start.saturating_add(slot_start(slot, index)));
            }
        }
        if offsets.len() > MAX_TRACKED {
            let cause = format!("the sanitizer tracks at most {MAX_TRACKED} buffers and as many mbarriers");
            return Err(module.error(op, cause));
        }
    }
    Ok([buffers, mbarriers])
}

fn is_mbarrier(module: &Module, view: Value) -> bool {
    module.users(view).into_iter().any(|user| matches!(module[user].kind, OpKind::InitBarrier { .. }))
}

/// A layout in which every thread holds all of the tensor.
fn in_every_thread(module: &Module, shape: &[usize]) -> Encoding {
    let mut threads_per_warp = vec![1; shape.len()];
    let mut warps = vec![1; shape.len()];
    threads_per_warp[shape.len() - 1] = module.warp_size().unwrap_or(1);
    warps[shape.len() - 1] = module.num_warps().unwrap_or(1);
    Encoding::Blocked(Blocked {
        size_per_thread: shape.to_vec(),
        threads_per_warp,
        warps,
        order: (0..shape.len()).collect(),
    })
}

fn pointers(builder: &mut Builder, offsets: IndexSet<usize>) -> Value {
    let mut offsets = Vec::from_iter(offsets);
    offsets.resize(offsets.len().next_power_of_two(), 0);
    let shape = [offsets.len()];
    let ty = Type::tensor(&shape, Scalar::I64, Some(in_every_thread(builder.module, &shape)));
    builder.value(OpKind::BufferPointers { offsets }, &[], ty)
}

/// Allocates a table and stores its zeros, column after column.
fn table(builder: &mut Builder, shape: &[usize]) -> Table {
    let encoding = in_every_thread(builder.module, shape);
    let ty = Type::tensor(shape, Scalar::I8, Some(encoding.clone()));
    let zeros = builder.zero(ty.clone());
    let address =
        builder.value(OpKind::GlobalScratchAlloc { bytes: ty.size(), alignment: 1 }, &[], Type::Pointer(Scalar::I8));
    let mut pointers = builder.splat(address, &ty);
    for dim in 0..shape.len() {
        let other = if shape.len() == 2 { Some(1 - dim) } else { None };
        let line_encoding = other.map_or(encoding.clone(), |other| encoding.slice(other));
        let line = Type::tensor(&[shape[dim]], Scalar::I32, Some(line_encoding));
        let indices = builder.value(OpKind::MakeRange { start: 0, end: shape[dim] as i32 }, &[], line.clone());
        let stride = builder.int(shape[..dim].iter().product::<usize>() as i64, line);
        let mut offsets = builder.binary(BinaryOp::MulI, indices, stride);
        if let Some(axis) = other {
            let mut thin = shape.to_vec();
            let whole = ty.with_element(Scalar::I32);
            thin[axis] = 1;
            offsets = builder.value(OpKind::ExpandDims { axis }, &[offsets], whole.with_shape(&thin));
            if thin != shape {
                offsets = builder.value(OpKind::Broadcast, &[offsets], whole);
            }
        }
        pointers = builder.value(OpKind::AddPtr, &[pointers, offsets], ty.with_element(Element::Pointer(Scalar::I8)));
    }
    builder.effect(OpKind::Store { access: Default::default() }, &[pointers, zeros]);
    Table { address, ty }
}
