//! What a made-up launch can choose, and what the kernel uses each choice for.
//!
//! The purposes come from dataflow alone. They only say where the search starts and which values it tries first: a
//! guess is judged by running it.

use indexmap::IndexSet;

use super::data::Fill;
use super::dataflow::{Access, Dataflow};
use crate::ir::{BinaryOp, CastOp, Module, OpId, OpKind, Role, Type, UnaryOp, Value};
use crate::target::Scalar;

/// An index into the variables: first the kernel's parameters, then [`AXES`] program ids, then as many grid sizes.
pub type VariableId = usize;

pub const AXES: usize = 3;

/// No variable needs to be larger than this to reach a loop at a cost that a check can bear.
const LARGEST: i64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Bounds a loop, a branch or a mask.
    Size,
    /// A small number. Splits, heads and groups divide a scalar, are a loop's step or count an outer loop's trips.
    /// Paddings and dilations move the indices that a mask tests.
    Small,
    /// Only says where a loop starts.
    Start,
    /// Only moves addresses: a stride or an offset.
    Stride,
    /// A buffer of integers that steer the kernel, which is first filled by this pattern.
    Table(Pattern),
    /// The workgroup's id along one axis.
    ProgramId,
    /// How many workgroups follow the chosen one along an axis.
    Followers,
    /// A float or a buffer of data. The search leaves it alone.
    Data,
}

impl Purpose {
    /// Whether it is a size of the problem, or a table of such.
    pub fn is_size(self) -> bool {
        matches!(self, Purpose::Size | Purpose::Table(Pattern::Constant | Pattern::Ramp))
    }
}

/// How a table's entries follow from an amount. A scalar is a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pattern {
    /// Every entry is the amount: lengths, flags, locks and counters.
    Constant,
    /// 0, the amount, twice the amount and so on: where each sequence or row starts.
    Ramp,
    /// Small distinct indices, out of order: pages, tokens and experts.
    Shuffled,
    /// Addresses that lie the amount apart, further on in the table's own buffer.
    Addresses,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub purpose: Purpose,
    /// The kernel was compiled for multiples of this.
    pub multiple: i64,
    pub largest: i64,
    /// It multiplies an index in an address. At 0 it would hide whatever is wrong with that index.
    pub is_factor: bool,
    /// What a buffer holds where it is no table.
    pub fill: Fill,
}

/// The values that a kernel uses in each way.
#[derive(Default)]
struct Uses {
    starts: Vec<Value>,
    /// The upper bounds of `scf.for`, and the conditions of `scf.while`.
    bounds: Vec<Value>,
    /// The conditions of branches.
    conditions: Vec<Value>,
    counts: Vec<Value>,
    /// Masks, and the results of other comparisons of integer tensors.
    masks: Vec<Value>,
    /// What indices are compared with or divided by.
    limits: Vec<Value>,
    addresses: Vec<Value>,
    /// Pairs that mark the two ends of a range: a loop's bounds, or a difference's operands.
    ends: Vec<[Value; 2]>,
    /// Integers that become pointers, each with the type that it then points to.
    raw_addresses: Vec<(Value, Scalar)>,
    scales: Vec<Value>,
    /// Divisors, and operands of roots and logarithms.
    positives: Vec<Value>,
    /// Integers that are shifted right to take them apart.
    packed: Vec<Value>,
}

impl Uses {
    fn of(module: &Module, dataflow: &Dataflow, ops: &[OpId]) -> Self {
        use BinaryOp::*;
        let mut uses = Uses::default();
        for &id in ops {
            let op = &module[id];
            if let Some(access) = Access::of(module, id) {
                uses.addresses.extend(access.address());
                uses.masks.extend(access.mask);
            }
            let is_tensor = op.results.first().is_some_and(|&result| module.ty(result).is_tensor());
            match (&op.kind, &op.operands[..]) {
                (OpKind::For, &[lower, upper, step, ..]) => {
                    uses.starts.push(lower);
                    uses.bounds.push(upper);
                    uses.counts.push(step);
                    uses.ends.push([lower, upper]);
                    if module.constant_int(step) == Some(1) && has_inner_loop(module, id) {
                        uses.counts.push(upper);
                    }
                }
                (OpKind::While, _) => uses.bounds.extend(dataflow.deciding(id)),
                (OpKind::If | OpKind::CondBranch, _) => uses.conditions.extend(dataflow.deciding(id)),
                (OpKind::Binary(SubI), &[left, right]) => uses.ends.push([left, right]),
                (OpKind::Binary(DivSI | DivUI | RemSI | RemUI | CeilDivSI), &[_, divisor]) => {
                    uses.positives.push(divisor);
                    if is_tensor { uses.limits.push(divisor) } else { uses.counts.push(divisor) }
                }
                (OpKind::CmpI { .. }, _) if is_tensor => uses.masks.push(op.result()),
                (OpKind::Binary(DivF | RemF), &[_, divisor]) => uses.positives.push(divisor),
                (OpKind::Binary(ShrSI | ShrUI), &[packed, _]) => uses.packed.push(packed),
                (OpKind::Unary(kind), &[operand]) if needs_positive(*kind) => uses.positives.push(operand),
                // One zero among a kernel's few scalars would wipe out all its results.
                (OpKind::Load { .. }, _) if !is_tensor => uses.positives.push(op.result()),
                (OpKind::MemDescIndex, &[_, index]) => uses.addresses.push(index),
                (OpKind::Cast(CastOp::IntToPtr), &[address]) => {
                    uses.raw_addresses.push((address, module.ty(op.result()).pointee().unwrap_or(Scalar::I8)));
                }
                (
                    OpKind::UpcastMxfp { .. } | OpKind::ScaledUpcastFp4 { .. } | OpKind::ScaledUpcastFp8,
                    &[_, scales],
                ) => {
                    uses.scales.push(scales);
                }
                _ => uses.scales.extend([Role::AScale, Role::BScale].into_iter().filter_map(|role| op.optional(role))),
            }
        }
        for value in dataflow.ancestry(uses.masks.iter().copied()) {
            if let Some(op) = module.defining_op(value).filter(|&op| matches!(module[op].kind, OpKind::CmpI { .. })) {
                uses.limits.extend(module[op].operands.iter().filter(|&&side| !is_index(module, dataflow, side)));
            }
        }
        uses
    }
}

/// Whether a value is computed from a `tl.arange`.
fn is_index(module: &Module, dataflow: &Dataflow, value: Value) -> bool {
    dataflow
        .ancestry([value])
        .into_iter()
        .any(|source| matches!(module.kind_of(source), Some(OpKind::MakeRange { .. })))
}

fn needs_positive(kind: UnaryOp) -> bool {
    matches!(kind, UnaryOp::Sqrt | UnaryOp::PreciseSqrt | UnaryOp::Rsqrt | UnaryOp::Log | UnaryOp::Log2)
}

pub fn has_inner_loop(module: &Module, op: OpId) -> bool {
    module.walk_inside(op).into_iter().any(|inner| module[inner].kind.is_loop())
}

/// The variables of a kernel, in the order of [`VariableId`].
pub fn variables(module: &Module, dataflow: &Dataflow, ops: &[OpId]) -> Vec<Variable> {
    let uses = Uses::of(module, dataflow, ops);
    let mut variables: Vec<Variable> = dataflow.parameters.iter().map(|&value| unused(module, value)).collect();
    let addresses = dataflow.ancestry(uses.addresses.iter().copied());
    classify_scalars(module, dataflow, &uses, &addresses, &mut variables);
    classify_data(dataflow, &uses, &mut variables);
    classify_tables(module, dataflow, &uses, &addresses, &mut variables);
    for purpose in [Purpose::ProgramId, Purpose::Followers] {
        let variable =
            Variable { purpose, multiple: 1, largest: 1 << 12, is_factor: false, fill: Fill::Small(Scalar::I32) };
        variables.extend(vec![variable; AXES]);
    }
    variables
}

fn unused(module: &Module, parameter: Value) -> Variable {
    let ty = module.ty(parameter);
    let element = ty.pointee().or(ty.scalar()).unwrap_or(Scalar::I8);
    let largest = if element.bits() > 16 { LARGEST } else { (1 << (element.bits().max(2) - 1)) - 1 };
    let mut variable =
        Variable { purpose: Purpose::Data, multiple: 1, largest, is_factor: false, fill: Fill::Small(element) };
    if matches!(ty, Type::Scalar(scalar) if scalar.is_integer()) {
        let promised = module.argument_attrs(parameter).and_then(|attrs| attrs.int("tt.divisibility"));
        variable.multiple = promised.map_or(1, |multiple| multiple.clamp(1, LARGEST));
        variable.purpose = if element.bits() > 8 { Purpose::Stride } else { Purpose::Small };
    }
    variable
}

fn classify_scalars(
    module: &Module,
    dataflow: &Dataflow,
    uses: &Uses,
    addresses: &IndexSet<Value>,
    variables: &mut [Variable],
) {
    let starts = dataflow.ancestry(uses.starts.iter().copied());
    let bounds = dataflow.ancestry(uses.bounds.iter().chain(&uses.conditions).chain(&uses.counts).copied());
    let limits = dataflow.ancestry(uses.limits.iter().copied());
    let masks = dataflow.ancestry(uses.masks.iter().copied());
    let counts = dataflow.factors(uses.counts.iter().copied());
    let direct_starts = dataflow.factors(uses.starts.iter().copied());
    let direct_limits = dataflow.factors(uses.limits.iter().copied());
    let products = addresses.iter().filter(|&&value| module.kind_of(value) == Some(&OpKind::Binary(BinaryOp::MulI)));
    let factors = dataflow.factors(products.copied());
    for (variable, parameter) in variables.iter_mut().zip(dataflow.parameters) {
        if variable.purpose != Purpose::Stride {
            continue;
        }
        variable.is_factor = factors.contains(parameter);
        variable.purpose = if counts.contains(parameter) && !direct_limits.contains(parameter) {
            Purpose::Small
        } else if direct_starts.contains(parameter) && !variable.is_factor {
            Purpose::Start
        } else if bounds.contains(parameter) || limits.contains(parameter) || starts.contains(parameter) {
            Purpose::Size
        } else if masks.contains(parameter) {
            Purpose::Small
        } else {
            Purpose::Stride
        };
    }
}

fn classify_data(dataflow: &Dataflow, uses: &Uses, variables: &mut [Variable]) {
    for buffer in dataflow.buffers_read(&dataflow.factors(uses.packed.iter().copied())) {
        if let Fill::Small(element @ (Scalar::I16 | Scalar::I32 | Scalar::I64)) = variables[buffer].fill {
            variables[buffer].fill = Fill::Nibbles(element);
        }
    }
    for buffer in dataflow.buffers_read(&dataflow.factors(uses.positives.iter().copied())) {
        variables[buffer].fill = Fill::Positive(variables[buffer].fill.element());
    }
    for buffer in dataflow.buffers_read(&dataflow.ancestry(uses.scales.iter().copied())) {
        if variables[buffer].fill.element() == Scalar::I8 {
            variables[buffer].fill = Fill::Scales;
        }
    }
}

/// Each rule overrides those before it.
fn classify_tables(
    module: &Module,
    dataflow: &Dataflow,
    uses: &Uses,
    addresses: &IndexSet<Value>,
    variables: &mut [Variable],
) {
    let is_scalar = |load: &Access| !module.ty(load.shaped_like()).is_tensor();
    let mut mark = |loads: Vec<Access>, pattern: Pattern| {
        for buffer in loads.iter().flat_map(|load| dataflow.buffers(load)) {
            if variables[buffer].fill.element().is_integer() {
                variables[buffer].purpose = Purpose::Table(pattern);
            }
        }
    };
    let limits = dataflow.loads(&dataflow.ancestry(uses.limits.iter().chain(&uses.masks).copied()));
    let bounds = dataflow.loads(&dataflow.ancestry(uses.bounds.iter().chain(&uses.starts).copied()));
    let (scalar_bounds, tensor_bounds): (Vec<Access>, Vec<Access>) = bounds.into_iter().partition(is_scalar);
    mark(dataflow.loads(&dataflow.ancestry(uses.conditions.iter().copied())), Pattern::Constant);
    mark(tensor_bounds, Pattern::Constant);
    mark(dataflow.loads(addresses), Pattern::Shuffled);
    mark(limits.into_iter().filter(is_scalar).collect(), Pattern::Constant);
    mark(scalar_bounds, Pattern::Constant);
    for &[one, other] in &uses.ends {
        mark(ends_from_one_table(dataflow, one, other), Pattern::Ramp);
    }
    for &(address, pointee) in &uses.raw_addresses {
        for buffer in dataflow.buffers_read(&dataflow.ancestry([address])) {
            if variables[buffer].fill.element() == Scalar::I64 {
                variables[buffer].purpose = Purpose::Table(Pattern::Addresses);
                variables[buffer].fill = Fill::Small(pointee);
            }
        }
    }
}

/// The loads by which the two ends of a range come from different entries of one table.
fn ends_from_one_table(dataflow: &Dataflow, one: Value, other: Value) -> Vec<Access> {
    let [first, second] = [one, other].map(|end| dataflow.loads(&dataflow.factors([end])));
    let mut found = Vec::new();
    for load in first {
        if second.iter().any(|twin| twin.op != load.op && dataflow.buffers(twin) == dataflow.buffers(&load)) {
            found.push(load);
        }
    }
    found
}
