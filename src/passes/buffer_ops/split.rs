//! Writing each pointer into a small allocation as that allocation's start and a 32-bit offset.
//!
//! The offset counts from the start, so it is never negative for an element that is really accessed,
//! and it stays right even where a partial sum wraps around.
//!
//! Each op on pointers gets a twin on offsets. `addptr(splat(addptr(a, 8)), range)` has the base `a` and the offsets
//! `splat(0 + 8) + range`. A loop that carries pointers also carries their base and their offsets.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::flow::{self, Slot};
use crate::ir::{BinaryOp, CastOp, Module, OpId, OpKind, Place, Type, Value};
use crate::target::Scalar;

#[derive(Clone, Copy)]
pub struct Split {
    /// A scalar pointer.
    pub base: Value,
    /// In elements, with the shape and layout of the pointer.
    pub offsets: Value,
}

/// Whether an argument points into an allocation of less than 2 GiB.
pub fn is_small(module: &Module, value: Value) -> bool {
    let range = module.argument_attrs(value).and_then(|attrs| attrs.int("tt.pointer_range"));
    range.is_some_and(|bits| bits <= 32) && matches!(module.ty(value), Type::Pointer(_))
}

/// The pointers from which an op computes its own without leaving their allocation.
pub fn derived_from(module: &Module, op: OpId) -> Option<Vec<Value>> {
    use OpKind::*;
    let op = &module[op];
    module.ty(*op.results.first()?).pointee()?;
    match op.kind {
        AddPtr | Splat | Broadcast | ExpandDims { .. } | Reshape { .. } | Trans { .. } | ConvertLayout => {
            Some(vec![op.source()])
        }
        Select if !module.ty(op.condition()).is_tensor() => Some(vec![op.if_true(), op.if_false()]),
        Poison => Some(Vec::new()),
        _ => None,
    }
}

fn scalar_of(pointers: &Type) -> Type {
    pointers.element().map_or(pointers.clone(), Type::from)
}

fn pointer_slots(module: &Module, op: OpId) -> Vec<Slot> {
    let mut slots = flow::slots(module, op);
    slots.retain(|slot| {
        module.ty(slot.values[0]).pointee().is_some() && module.ty(slot.values[0]).as_memdesc().is_none()
    });
    slots
}

/// The pointers that can be split. A carried one is taken to be so until one of its sources is not.
fn splittable(module: &Module) -> FxHashSet<Value> {
    let ops = module.walk();
    let mut slots: Vec<Slot> = ops.iter().flat_map(|&op| pointer_slots(module, op)).collect();
    loop {
        let arguments = module.functions().into_iter().flat_map(|function| module.arguments(function));
        let mut found: FxHashSet<Value> = arguments.copied().filter(|&argument| is_small(module, argument)).collect();
        found.extend(slots.iter().flat_map(|slot| &slot.values));
        for &op in &ops {
            if derived_from(module, op).is_some_and(|sources| sources.iter().all(|source| found.contains(source))) {
                found.insert(module[op].result());
            }
        }
        let before = slots.len();
        slots.retain(|slot| slot.incoming(module).all(|source| found.contains(&source)));
        if slots.len() == before {
            return found;
        }
    }
}

/// Computes the split of every pointer that has one, beside the pointer. What stays unused is dead code.
pub fn split_pointers(module: &mut Module) -> FxHashMap<Value, Split> {
    let wanted = splittable(module);
    let mut splits = FxHashMap::default();
    let mut open_slots = Vec::new();
    for op in module.walk() {
        if let (OpKind::Func { .. }, Some(entry)) = (&module[op].kind, module[op].entry(0)) {
            let offsets = module.builder(Place::Start(entry), None).int(0, Type::I32);
            let bases = module[entry].arguments.iter().filter(|argument| wanted.contains(argument));
            splits.extend(bases.map(|&base| (base, Split { base, offsets })));
        }
        for slot in pointer_slots(module, op) {
            if !wanted.contains(&slot.values[0]) {
                continue;
            }
            let bases = slot.duplicate(module);
            let offsets = slot.duplicate(module);
            for (index, &pointer) in slot.values.iter().enumerate() {
                let ty = module.ty(pointer).clone();
                let split = Split { base: bases.values[index], offsets: offsets.values[index] };
                module.set_type(split.base, scalar_of(&ty));
                module.set_type(split.offsets, ty.with_element(Scalar::I32));
                splits.insert(pointer, split);
            }
            open_slots.push((bases, offsets));
        }
        if derived_from(module, op).is_some() && wanted.contains(&module[op].result()) {
            let split = split_result(module, op, &splits);
            splits.insert(module[op].result(), split);
        }
    }
    // The new slots are still fed by the pointers, since what a loop yields was not yet split when they were made.
    for (bases, offsets) in open_slots {
        for (&base, &offset) in bases.sources.iter().zip(&offsets.sources) {
            let split = splits[&module.used(base)];
            module.set_used(base, split.base);
            module.set_used(offset, split.offsets);
        }
    }
    splits
}

fn split_result(module: &mut Module, op: OpId, splits: &FxHashMap<Value, Split>) -> Split {
    let original = module[op].clone();
    let pointers = module.ty(original.result()).clone();
    let ty = pointers.with_element(Scalar::I32);
    let mut build = module.before(op);
    match &original.kind {
        OpKind::Poison => {
            let base = build.value(OpKind::Poison, &[], scalar_of(&pointers));
            Split { base, offsets: build.value(OpKind::Poison, &[], ty) }
        }
        OpKind::Select => {
            let then = splits[&original.if_true()];
            let otherwise = splits[&original.if_false()];
            let base = build.select(original.condition(), then.base, otherwise.base);
            Split { base, offsets: build.select(original.condition(), then.offsets, otherwise.offsets) }
        }
        OpKind::AddPtr => {
            let Split { base, offsets } = splits[&original.source()];
            let step = match build.ty(original.offsets()).scalar() {
                Some(Scalar::I32) => original.offsets(),
                Some(Scalar::I64) => build.value(OpKind::Cast(CastOp::TruncI), &[original.offsets()], ty),
                _ => build.value(OpKind::Cast(CastOp::ExtSI), &[original.offsets()], ty),
            };
            Split { base, offsets: build.binary(BinaryOp::AddI, offsets, step) }
        }
        shape_op => {
            let Split { base, offsets } = splits[&original.source()];
            Split { base, offsets: build.value(shape_op.clone(), &[offsets], ty) }
        }
    }
}

/// Where each pointer comes from, for telling the user why an access can or cannot be split.
pub struct Origins {
    /// A pointer that starts from nothing else has no entry.
    sources: FxHashMap<Value, Vec<Value>>,
}

impl Origins {
    pub fn of(module: &Module) -> Origins {
        let mut sources: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
        for op in module.walk() {
            for slot in flow::slots(module, op) {
                for &value in &slot.values {
                    sources.insert(value, slot.incoming(module).collect());
                }
            }
            let Some(mut direct) = derived_from(module, op) else {
                continue;
            };
            // Skipping to the head of a chain keeps the searches short in an unrolled kernel.
            if let [source] = direct[..]
                && let Some(earlier) = sources.get(&source)
            {
                direct = earlier.clone();
            }
            sources.insert(module[op].result(), direct);
        }
        Origins { sources }
    }

    /// The arguments, loaded pointers and the like that `pointer` may start from.
    pub fn starts(&self, pointer: Value) -> Vec<Value> {
        let all = flow::reachable([pointer], |value| self.sources.get(&value).cloned().unwrap_or_default());
        all.into_iter().filter(|value| !self.sources.contains_key(value)).collect()
    }
}
