//! An estimate, from the IR, of the vector registers that are live along a loop.
//!
//! It counts what the tensors need. LLVM adds temporaries and LDS addresses, so the real count is higher.

use rustc_hash::FxHashSet;

use super::axis::Axes;
use crate::ir::{ForLoop, Module, OpId, OpKind, Value};
use crate::layout::Encoding;

const REGISTER_BITS: usize = 32;

/// The registers of one thread that are live after an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pressure {
    pub op: OpId,
    /// Tensors in a matrix instruction's result layout.
    pub accumulators: usize,
    pub operands: usize,
    /// Other data, such as tiles on their way from global memory to LDS.
    pub staged: usize,
    /// Pointers and offsets.
    pub addresses: usize,
}

impl Pressure {
    pub fn total(&self) -> usize {
        self.accumulators + self.operands + self.staged + self.addresses
    }
}

/// One entry for each op of the body but its `yield`, in order.
pub fn along(module: &Module, of: &ForLoop) -> Vec<Pressure> {
    let axes = Axes::of(module);
    let body = module[of.body].ops();
    let outside = |value: &Value| !module.is_defined_inside(*value, of.op);
    let invariant = body.iter().flat_map(|&op| module.inputs(op)).filter(outside);
    let mut live: FxHashSet<Value> = invariant.chain(of.yielded.iter().copied()).collect();
    let mut pressures = Vec::new();
    for &op in body.iter().rev().skip(1) {
        let mut pressure = Pressure { op, accumulators: 0, operands: 0, staged: 0, addresses: 0 };
        live.iter().for_each(|&value| add(module, &axes, value, &mut pressure));
        pressures.push(pressure);
        live.retain(|value| !module[op].results.contains(value));
        live.extend(module.inputs(op));
    }
    pressures.reverse();
    pressures
}

fn add(module: &Module, axes: &Axes, value: Value, pressure: &mut Pressure) {
    let ty = module.ty(value);
    // What is the same in every lane stays in scalar registers.
    let is_uniform = matches!(module.kind_of(value), Some(OpKind::Constant(_) | OpKind::Splat));
    let (Some(layout), Some(element), false) = (ty.registers(), ty.element(), is_uniform) else {
        return;
    };
    let facts = axes.facts(module, value);
    // A run of equal or consecutive integers needs only its first.
    let run = |dim: usize| {
        (facts.axis(dim).contiguity.max(facts.axis(dim).constancy) as usize).min(layout.contiguous_registers(dim))
    };
    let run = (0..ty.rank()).map(run).max().unwrap_or(1).max(1);
    let registers = (layout.register.without_zeros().size().div_ceil(run) * element.bits()).div_ceil(REGISTER_BITS);
    let is_address = ty.pointee().is_some() || run > 1 && !ty.scalar().is_some_and(|scalar| scalar.is_float());
    *match ty.encoding() {
        _ if is_address => &mut pressure.addresses,
        Some(Encoding::Mfma(_) | Encoding::Wmma(_) | Encoding::NvidiaMma(_)) => &mut pressure.accumulators,
        Some(Encoding::DotOperand { .. }) => &mut pressure.operands,
        _ => &mut pressure.staged,
    } += registers;
}
