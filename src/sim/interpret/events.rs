//! Says what each warp does to global memory: to the observers, and to the meter, which sees a workgroup wait.

use std::sync::Arc;

use super::dispatch::{Exec, Result};
use super::placement::layout_of;
use super::value::Elements;
use crate::ir::{CacheModifier, MemoryOrder, OpKind, Scope, Trait, Type, Value};
use crate::sim::event::{Detail, Event, Fence, GlobalBytes, GlobalEffect};
use crate::sim::launch::Poll;

/// Which elements of a tensor each warp holds.
pub struct WarpElements {
    /// Those of warp 0, in order.
    first: Vec<usize>,
    /// By warp, what to XOR them with.
    shifts: Vec<usize>,
    /// A warp with one of these bits in its id holds copies of another's elements, and stores nothing.
    copy_bits: usize,
}

impl WarpElements {
    fn new(ty: &Type, warps: usize) -> Result<Self> {
        let Some(layout) = layout_of(ty)? else {
            return Ok(Self { first: (0..ty.size()).collect(), shifts: vec![0; warps], copy_bits: usize::MAX });
        };
        let mut first = layout.register.concat(&layout.lane).without_zeros().table();
        first.sort_unstable();
        let shifts = (0..warps).map(|warp| layout.warp.apply(warp)).collect();
        Ok(Self { first, shifts, copy_bits: layout.free_bits().warp })
    }
}

/// One op's access to global memory, for a whole cohort.
pub struct TensorAccess<'a> {
    /// The operand whose layout the access has.
    pub like: Value,
    pub element_bytes: usize,
    pub pointers: &'a Elements,
    pub mask: &'a Elements,
    /// What a store wrote, or what an atomic found.
    pub values: &'a Elements,
}

impl Exec<'_, '_> {
    /// `None` for an op that reaches global memory through no pointer.
    pub fn global_effect(&self) -> Option<GlobalEffect> {
        let kind = &self.op.kind;
        if !kind.accesses_pointers() {
            return None;
        }
        let access = kind.access().unwrap_or_default();
        Some(if kind.atomic_op().is_some() {
            GlobalEffect::Atomic
        } else if kind.is_atomic() {
            GlobalEffect::CompareSwap
        } else if kind.has(Trait::ReadsGlobal) {
            let is_coherent = access.volatile || access.cache == CacheModifier::Cv;
            if is_coherent { GlobalEffect::CoherentLoad } else { GlobalEffect::Load }
        } else if access.cache == CacheModifier::Wt {
            let is_scalar = self.ty(self.op.element_addresses()).size() == 1;
            if is_scalar { GlobalEffect::FlagStore } else { GlobalEffect::CoherentStore }
        } else {
            GlobalEffect::Store
        })
    }

    pub fn report_access(&mut self, access: &TensorAccess) -> Result<()> {
        let Some(effect) = self.global_effect() else {
            return Ok(());
        };
        self.group.poll = self.as_poll(effect, access);
        if self.group.events.wants(Detail::Memory) {
            self.emit_fence(Fence::Release);
            self.emit_accesses(effect, access)?;
            self.emit_fence(Fence::Acquire);
        }
        Ok(())
    }

    fn as_poll(&self, effect: GlobalEffect, access: &TensorAccess) -> Option<Poll> {
        let size = self.ty(access.like).size();
        if effect.is_store() || (effect == GlobalEffect::Load && size > 1) || !self.may_repeat_for_ever() {
            return None;
        }
        let first = (0..size).find(|&element| access.mask.at(element) != 0)?;
        let mut found = 0u64;
        if effect.is_atomic() {
            for element in 0..size {
                found = found.wrapping_mul(31).wrapping_add(access.values.at(element));
            }
        }
        Some(Poll {
            warp: self.cohort.warps.first(),
            place: self.cohort.site(self.id).place,
            address: access.pointers.at(first),
            found,
            is_flag: size == 1 && effect != GlobalEffect::Load,
        })
    }

    /// An `scf.for` always ends. A while loop need not, and neither need a branch between blocks.
    fn may_repeat_for_ever(&self) -> bool {
        let module = self.module;
        self.module.lineage(self.id).any(|op| match module.parent(op) {
            Some(parent) if module[parent].kind == OpKind::While => true,
            Some(parent) if matches!(module[parent].kind, OpKind::Func { .. }) => {
                module[parent].entry(0) != Some(module.block_of(op))
            }
            _ => false,
        })
    }

    fn emit_accesses(&mut self, effect: GlobalEffect, access: &TensorAccess) -> Result<()> {
        let elements = self.warp_elements(access.like)?;
        let site = self.cohort.site(self.id);
        let size = access.element_bytes;
        let mut bytes = GlobalBytes::default();
        for warp in self.cohort.warps.iter() {
            if effect.writes() && warp & elements.copy_bits != 0 {
                continue;
            }
            bytes.clear();
            for element in elements.first.iter().map(|element| element ^ elements.shifts[warp]) {
                if access.mask.at(element) == 0 {
                    continue;
                }
                let address = access.pointers.at(element);
                if effect.is_store() {
                    bytes.add_stored(address, &access.values.at(element).to_le_bytes()[..size]);
                } else {
                    bytes.add(address, size);
                }
            }
            self.group.events.emit(Event::Global { warp, site, effect, bytes: &bytes, needs_release: false });
        }
        Ok(())
    }

    fn warp_elements(&mut self, tensor: Value) -> Result<Arc<WarpElements>> {
        let ty = self.ty(tensor);
        if let Some(known) = self.group.placements.warp_elements.get(ty) {
            return Ok(known.clone());
        }
        let elements = Arc::new(WarpElements::new(ty, self.group.num_warps)?);
        self.group.placements.warp_elements.insert(ty.clone(), elements.clone());
        Ok(elements)
    }

    /// Emits this half of a fence for each warp, if the op has it and its scope takes in other workgroups.
    pub fn emit_fence(&mut self, fence: Fence) {
        let order = match (&self.op.kind, self.op.kind.atomic_order()) {
            (kind, Some(order)) if kind.atomic_scope() != Some(Scope::Workgroup) => order,
            (&OpKind::Fence { order }, _) if self.is_wider_than_workgroup() => order,
            _ => return,
        };
        let has_half = match fence {
            Fence::Release => matches!(order, MemoryOrder::Release | MemoryOrder::AcqRel),
            Fence::Acquire => matches!(order, MemoryOrder::Acquire | MemoryOrder::AcqRel),
        };
        if has_half {
            for warp in self.cohort.warps.iter() {
                self.group.events.emit(Event::Fence { warp, fence });
            }
        }
    }

    /// Without a `syncscope`, an LLVM fence is for the whole system.
    fn is_wider_than_workgroup(&self) -> bool {
        let scope = self.op.attrs.get("syncscope").and_then(|scope| scope.as_str());
        scope.is_none_or(|scope| scope.starts_with("agent") || scope == "one-as")
    }
}
