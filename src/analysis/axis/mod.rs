//! The contiguity, divisibility and constancy of every value, and the width of each access to global memory.
//!
//! The facts rest on what Triton itself asks of a kernel: its hints are true, index arithmetic does
//! not overflow, and no scalar makes the dividend of a tensor's `/` or `%` negative.

mod facts;
mod transfer;

use cranelift_entity::SecondaryMap;

use facts::Axis;
pub use facts::Facts;

use crate::ir::{BlockId, Module, OpId, Role, Value, flow};
use crate::layout::RegisterLayout;

/// The widest access that one lane can make.
pub const WIDEST_ACCESS_BITS: usize = 128;

/// The facts of a module's values, as it stood when they were worked out.
pub struct Axes(SecondaryMap<Value, Option<Facts>>);

impl Axes {
    pub fn of(module: &Module) -> Axes {
        let mut axes = Axes(SecondaryMap::new());
        axes.visit_block(module, module.body());
        axes
    }

    /// Nothing is known of a value that is newer than the analysis.
    pub fn facts(&self, module: &Module, value: Value) -> Facts {
        self.0[value].clone().unwrap_or_else(|| Facts::unknown(module.ty(value)))
    }

    /// The integer that a value always has, in every element and every iteration.
    pub fn constant(&self, value: Value) -> Option<i64> {
        self.0[value].as_ref()?.constant
    }

    /// The facts of the addresses of a load, store, atomic or copy, in pointer or buffer form.
    pub fn addresses(&self, module: &Module, op: OpId) -> Option<Facts> {
        let op = &module[op];
        if !op.kind.accesses_pointers() {
            return None;
        }
        let address = self.facts(module, op.address());
        let Some(offsets) = op.find(Role::Offsets) else {
            return Some(address);
        };
        let ty = module.ty(offsets).with_element(module.ty(op.address()).element()?);
        let bases = Facts::new(&ty, |_, size| Axis::flat(address.axis(0).divisibility, size));
        Some(transfer::sum(&ty, &bases, &self.facts(module, offsets)))
    }

    /// How many neighbours along `dim` an access may move at once, whatever its layout:
    /// they are consecutive, aligned, under one mask bit and no wider than a lane's access.
    pub fn vector_width_along(&self, module: &Module, op: OpId, dim: usize) -> usize {
        let Some(addresses) = self.addresses(module, op) else {
            return 1;
        };
        let mask = module[op].optional(Role::Mask);
        let masked = mask.map_or(u64::MAX, |mask| self.facts(module, mask).axis(dim).constancy);
        let widest = WIDEST_ACCESS_BITS as u64 / 8 / addresses.unit;
        addresses.aligned_run(dim).max(self.promised_run(module, op)).min(masked).min(widest) as usize
    }

    /// Triton records on a buffer op how wide it may be, since its offsets may have lost their hints.
    fn promised_run(&self, module: &Module, op: OpId) -> u64 {
        let promised = module[op].attrs.int("contiguity").filter(|&run| run > 0);
        promised.map_or(1, facts::power_dividing)
    }

    /// How many consecutive registers of `layout`, the layout of its pointers, an access moves at once.
    pub fn vector_width(&self, module: &Module, op: OpId, layout: &RegisterLayout) -> usize {
        let along = |&dim: &usize| self.vector_width_along(module, op, dim).min(layout.contiguous_registers(dim));
        layout.order().first().map_or(1, along)
    }

    fn visit_block(&mut self, module: &Module, block: BlockId) {
        for &argument in &module[block].arguments {
            if self.0[argument].is_none() {
                let mut facts = Facts::unknown(module.ty(argument));
                if let Some(hints) = module.argument_attrs(argument) {
                    transfer::apply_argument_hints(&mut facts, module.ty(argument), hints);
                }
                self.0[argument] = Some(facts);
            }
        }
        for &op in module[block].ops() {
            if module[op].kind.is_structured_control() {
                self.visit_control_flow(module, op);
            } else {
                self.visit_op(module, op);
            }
        }
    }

    fn visit_op(&mut self, module: &Module, id: OpId) {
        let op = &module[id];
        for block in op.blocks() {
            self.visit_block(module, block);
        }
        let operands: Vec<Facts> = op.operands.iter().map(|&operand| self.facts(module, operand)).collect();
        for &result in &op.results {
            let mut facts = transfer::of_result(module, op, module.ty(result), &operands);
            transfer::apply_hints(&mut facts, module.ty(result), &op.attrs);
            self.0[result] = Some(facts);
        }
    }

    /// Starts from what enters the op, and weakens it until the regions keep it true.
    fn visit_control_flow(&mut self, module: &Module, id: OpId) {
        let op = &module[id];
        if let Some(for_loop) = module.for_loop(id) {
            let facts = self.facts(module, for_loop.lower).either(&self.facts(module, for_loop.step));
            self.0[for_loop.counter] = Some(Facts { constant: None, ..facts });
        }
        let slots = flow::slots(module, id);
        self.merge(module, &slots);
        let mut changed = true;
        while changed {
            changed = false;
            for block in op.blocks() {
                self.visit_block(module, block);
                changed |= self.merge(module, &slots);
            }
        }
        if let [result] = op.results[..]
            && let Some(facts) = &mut self.0[result]
        {
            transfer::apply_hints(facts, module.ty(result), &op.attrs);
        }
    }

    /// Weakens each slot by what is known of its sources. Returns whether any changed.
    fn merge(&mut self, module: &Module, slots: &[flow::Slot]) -> bool {
        let mut changed = false;
        for slot in slots {
            let known = slot.incoming(module).chain([slot.values[0]]).filter_map(|value| self.0[value].clone());
            let merged = known.reduce(|all, one| all.either(&one));
            changed |= merged != self.0[slot.values[0]];
            for &value in &slot.values {
                self.0[value] = merged.clone();
            }
        }
        changed
    }
}
