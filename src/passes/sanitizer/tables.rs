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
        let (Some(entry), false) = (module[kernel].entry(0), buffers.is_empty()) else {
            return Ok(None);
        };
        let has =
            |wanted: fn(&OpKind) -> bool| module.walk_inside(kernel).into_iter().any(|op| wanted(&module[op].kind));
        let has_copies = has(OpKind::is_copy);
        let has_dots = has(|kind| matches!(kind, OpKind::WarpGroupDot { is_async: true, .. }));
        let mut builder = module.builder(Place::Start(entry), kernel);
        let (rows, columns) = (buffers.len().next_power_of_two(), mbarriers.len().next_power_of_two());
        let buffers = pointers(&mut builder, buffers);
        let state = table(&mut builder, &[rows]);
        let mbarriers = (!mbarriers.is_empty()).then(|| Mbarriers {
            pointers: pointers(&mut builder, mbarriers),
            state,
            writes: table(&mut builder, &[rows, columns]),
            reads: table(&mut builder, &[rows, columns]),
        });
        let [copies, dots] = [has_copies, has_dots].map(|needed| needed.then(|| table(&mut builder, &[rows])));
        Ok(Some(Tables { buffers, mbarriers, copies, dots }))
    }
}

/// The offsets of the buffers and of the mbarriers, each slot of a ring on its own.
fn tracked(module: &Module, kernel: OpId) -> Result<[IndexSet<usize>; 2]> {
    let uses = module.uses();
    let users = |value: Value| uses[value].iter().map(|used| &module[used.op]);
    let is_mbarrier = |value: Value| users(value).any(|user| matches!(user.kind, OpKind::InitBarrier { .. }));
    let mut offsets = [IndexSet::new(), IndexSet::new()];
    for op in module.walk_inside(kernel).into_iter().filter(|&op| module[op].kind == OpKind::LocalAlloc) {
        let start = lds::offset(module, op).ok_or_else(|| {
            module.error(op, "the module states its LDS size, but this buffer has no `allocation.offset`")
        })?;
        let whole = module[op].result();
        let slots: Vec<Value> =
            users(whole).filter(|user| user.kind == OpKind::MemDescIndex).map(|user| user.result()).collect();
        let list = &mut offsets[usize::from(is_mbarrier(whole) || slots.iter().any(|&slot| is_mbarrier(slot)))];
        match (slots.first().and_then(|&slot| module.ty(slot).as_memdesc()), module.ty(whole).shape().first()) {
            (Some(slot), Some(&count)) => {
                list.extend((0..count.min(MAX_TRACKED + 1)).map(|index| start.saturating_add(slot_start(slot, index))))
            }
            _ => list.extend([start]),
        }
        if list.len() > MAX_TRACKED {
            return Err(
                module.error(op, format!("the sanitizer tracks at most {MAX_TRACKED} buffers and as many mbarriers"))
            );
        }
    }
    Ok(offsets)
}

/// A layout in which every thread holds all of the tensor.
fn in_every_thread(module: &Module, shape: &[usize]) -> Encoding {
    let in_last = |count: Option<usize>| {
        (0..shape.len()).map(|dim| count.filter(|_| dim + 1 == shape.len()).unwrap_or(1)).collect()
    };
    Encoding::Blocked(Blocked {
        size_per_thread: shape.to_vec(),
        threads_per_warp: in_last(module.warp_size()),
        warps: in_last(module.num_warps()),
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
        let other = (shape.len() == 2).then(|| 1 - dim);
        let line = Type::tensor(
            &[shape[dim]],
            Scalar::I32,
            Some(other.map_or(encoding.clone(), |other| encoding.slice(other))),
        );
        let indices = builder.value(OpKind::MakeRange { start: 0, end: shape[dim] as i32 }, &[], line.clone());
        let stride = builder.int(shape[..dim].iter().product::<usize>() as i64, line);
        let mut offsets = builder.binary(BinaryOp::MulI, indices, stride);
        if let Some(axis) = other {
            let (mut thin, whole) = (shape.to_vec(), ty.with_element(Scalar::I32));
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
