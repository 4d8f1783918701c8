//! An estimate, from the IR, of the vector registers that are live along a loop.
//!
//! It counts what the tensors need. LLVM adds temporaries and LDS addresses, so the real count is higher.

use rustc_hash::FxHashMap;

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
///
/// It walks the body backwards. What the loop yields is live at the end, and what it takes from outside is live
/// throughout. Passing an op, its results stop being live and its inputs start.
pub fn along(module: &Module, for_loop: &ForLoop) -> Vec<Pressure> {
    let axes = Axes::of(module);
    let body = module[for_loop.body].ops();
    let mut live = Live { module, axes: &axes, values: FxHashMap::default(), counts: [0; 4] };
    for value in body.iter().flat_map(|&op| module.inputs(op)) {
        if !module.is_defined_inside(value, for_loop.op) {
            live.insert(value);
        }
    }
    for &value in &for_loop.yielded {
        live.insert(value);
    }
    let mut pressures = Vec::new();
    for &op in body.iter().rev().skip(1) {
        let [accumulators, operands, staged, addresses] = live.counts;
        pressures.push(Pressure { op, accumulators, operands, staged, addresses });
        for &result in &module[op].results {
            live.remove(result);
        }
        for input in module.inputs(op) {
            live.insert(input);
        }
    }
    pressures.reverse();
    pressures
}

/// The fields of [`Pressure`], in order.
#[derive(Clone, Copy)]
enum Purpose {
    Accumulator,
    Operand,
    Staged,
    Address,
}

struct Live<'a> {
    module: &'a Module,
    axes: &'a Axes,
    /// The live values that take vector registers, each with their number.
    values: FxHashMap<Value, (Purpose, usize)>,
    /// By purpose.
    counts: [usize; 4],
}

impl Live<'_> {
    fn insert(&mut self, value: Value) {
        if !self.values.contains_key(&value)
            && let Some((purpose, count)) = registers_of(self.module, self.axes, value)
        {
            self.values.insert(value, (purpose, count));
            self.counts[purpose as usize] += count;
        }
    }

    fn remove(&mut self, value: Value) {
        if let Some((purpose, count)) = self.values.remove(&value) {
            self.counts[purpose as usize] -= count;
        }
    }
}

/// `None` for what is the same in every lane, since that stays in scalar registers.
fn registers_of(module: &Module, axes: &Axes, value: Value) -> Option<(Purpose, usize)> {
    if matches!(module.kind_of(value), Some(OpKind::Constant(_) | OpKind::Splat)) {
        return None;
    }
    let ty = module.ty(value);
    let layout = ty.registers()?;
    let facts = axes.facts(module, value);
    // A run of equal or consecutive integers needs only its first.
    let mut run = 1;
    for dim in 0..ty.rank() {
        let in_tensor = facts.axis(dim).contiguity.max(facts.axis(dim).constancy) as usize;
        run = run.max(in_tensor.min(layout.contiguous_registers(dim)));
    }
    let elements = layout.register.without_zeros().size().div_ceil(run);
    let is_address = ty.pointee().is_some() || run > 1 && !ty.scalar().is_some_and(|scalar| scalar.is_float());
    let purpose = match ty.encoding() {
        _ if is_address => Purpose::Address,
        Some(Encoding::Mfma(_) | Encoding::Wmma(_) | Encoding::NvidiaMma(_)) => Purpose::Accumulator,
        Some(Encoding::DotOperand { .. }) => Purpose::Operand,
        _ => Purpose::Staged,
    };
    Some((purpose, (elements * ty.element()?.bits()).div_ceil(REGISTER_BITS)))
}
