//! From TTIR to TTGIR: each access to global memory gets the layout in which neighbouring lanes touch
//! neighbouring addresses, as widely as alignment allows, and the rest follows from those.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::conversions::impose;
use super::rules::Rules;
use super::{Context, Criterion, Decision, DecisionId, Options, propagate, simplify};
use crate::analysis::axis::{Axes, Facts, WIDEST_ACCESS_BITS};
use crate::ir::{Attr, Module, OpId, OpKind, Result, Role, Type, Value, Version};
use crate::layout::{Blocked, Encoding};

/// A load, store or atomic on a tensor of pointers.
struct Access {
    op: OpId,
    pointers: Type,
    /// Whether its pointers are a block's argument, as when a loop carries them, and not the result of an op.
    is_carried: bool,
    facts: Facts,
    /// The dimensions, from the most contiguous to the least.
    order: Vec<usize>,
}

pub fn run(module: &mut Module, cx: &mut Context) -> Result<()> {
    let options = cx.options;
    simplify::remove_dead(module);
    describe_target(module, options);
    spell_new_axes(module);
    assign_defaults(module, options)?;
    for (op, layout, decision) in choose_layouts(module, &module.walk(), options)? {
        impose(module, op, |_| layout.clone(), &layout);
        cx.decide(decision);
    }
    for op in module.walk() {
        if matches!(module[op].kind, OpKind::Dot { .. }) {
            lay_out_dot(module, op, options)?;
        }
    }
    propagate::remove_conversions(module)?;
    Ok(())
}

/// The layout for each of `ops` that accesses memory through a tensor of pointers, with the reasons.
pub fn choose_layouts(module: &Module, ops: &[OpId], options: &Options) -> Result<Vec<(OpId, Encoding, Decision)>> {
    let axes = Axes::of(module);
    let accesses: Vec<Access> = ops.iter().filter_map(|&op| Access::read(module, &axes, op, options.rules)).collect();
    let mut widest_by_form: FxHashMap<_, usize> = FxHashMap::default();
    for access in &accesses {
        let widest = widest_by_form.entry(access.form()).or_default();
        *widest = access.width().max(*widest);
    }
    let mut chosen = Vec::new();
    for access in &accesses {
        let (layout, decision) = access.choose_layout(module, &axes, widest_by_form[&access.form()], options)?;
        chosen.push((access.op, layout, decision));
    }
    Ok(chosen)
}

fn describe_target(module: &mut Module, options: &Options) {
    module.attrs.set("ttg.num-ctas", Attr::i32(1));
    module.attrs.set("ttg.num-warps", Attr::i32(options.num_warps as i64));
    module.attrs.set("ttg.target", Attr::string(&options.arch.triton_target()));
    module.attrs.set("ttg.threads-per-warp", Attr::i32(options.arch.warp_size() as i64));
}

/// A reshape that only adds a dimension of size 1 becomes an `expand_dims`, whose operand can be a plain slice.
fn spell_new_axes(module: &mut Module) {
    for op in module.walk() {
        if !matches!(module[op].kind, OpKind::Reshape { .. }) {
            continue;
        }
        let from = module.ty(module[op].source()).shape();
        let to = module.ty(module[op].result()).shape();
        if let Some(axis) = (0..=from.len()).find(|&axis| to == [&from[..axis], &[1], &from[axis..]].concat()) {
            module[op].kind = OpKind::ExpandDims { axis };
        }
    }
}

/// Gives every tensor one element per thread. Ops that change a shape are put right by propagation.
fn assign_defaults(module: &mut Module, options: &Options) -> Result<()> {
    for op in module.walk() {
        let mut values: Vec<Value> = module[op].blocks().flat_map(|block| module[block].arguments.clone()).collect();
        values.extend(&module[op].results);
        for value in values {
            module.set_type(value, with_default_layout(module, op, module.ty(value), options)?);
        }
        let mut kind = module[op].kind.clone();
        if let OpKind::Func { result_types, .. } = &mut kind {
            for ty in result_types {
                *ty = with_default_layout(module, op, ty, options)?;
            }
            module[op].kind = kind;
        }
    }
    Ok(())
}

fn with_default_layout(module: &Module, op: OpId, ty: &Type, options: &Options) -> Result<Type> {
    if !ty.is_tensor() || ty.encoding().is_some() {
        return Ok(ty.clone());
    }
    let layout = Blocked::default_for(ty.shape(), options.num_warps, options.arch.warp_size());
    Ok(ty.with_encoding(checked(module, op, layout, ty.shape())?))
}

fn checked(module: &Module, op: OpId, layout: Blocked, shape: &[usize]) -> Result<Encoding> {
    let layout = Encoding::Blocked(layout);
    match layout.in_registers(shape) {
        Ok(_) => Ok(layout),
        Err(error) => Err(module.error(op, format!("no layout fits a {} tensor: {error}", shape.iter().join("x")))),
    }
}

/// The layout for a dot done with plain multiply-adds, which stays unless a matrix instruction is found for it:
/// a square of results per thread, so that each operand element is used several times.
fn lay_out_dot(module: &mut Module, op: OpId, options: &Options) -> Result<()> {
    let shape = module.ty(module[op].result()).shape().to_vec();
    let side = match shape.iter().product::<usize>() / threads(options) {
        16.. => 4,
        4.. => 2,
        _ => 1,
    };
    let rank = shape.len();
    let mut per_thread = vec![1; rank];
    for dim in rank.saturating_sub(2)..rank {
        per_thread[dim] = side.min(shape[dim]);
    }
    let layout = covering(module, op, &shape, per_thread, (0..rank).rev().collect(), options)?;
    let operands = [layout.dot_operand(0, 0), layout.dot_operand(1, 0), layout.clone()];
    impose(module, op, |index| operands[index].clone(), &layout);
    Ok(())
}

fn threads(options: &Options) -> usize {
    (options.num_warps * options.arch.warp_size()).max(1)
}

fn covering(
    module: &Module,
    op: OpId,
    shape: &[usize],
    per_thread: Vec<usize>,
    order: Vec<usize>,
    options: &Options,
) -> Result<Encoding> {
    let layout = Blocked::covering(shape, per_thread, order, options.num_warps, options.arch.warp_size());
    checked(module, op, layout, shape)
}

impl Access {
    fn read(module: &Module, axes: &Axes, op: OpId, rules: Version) -> Option<Access> {
        let facts = axes.addresses(module, op)?;
        let pointers = module.ty(module[op].source()).clone();
        let mut order: Vec<usize> = (0..pointers.as_tensor()?.shape.len()).collect();
        if Rules::of(rules).ties_go_to_last_dimension {
            order.reverse();
        }
        order.sort_by_key(|&dim| Reverse(facts.axis(dim).contiguity));
        if order.is_empty() {
            return None;
        }
        let is_carried = module.defining_op(module[op].source()).is_none();
        Some(Access { op, pointers, is_carried, facts, order })
    }

    /// Its shape and its order. Accesses of one form can share a layout.
    fn form(&self) -> (&[usize], &[usize]) {
        (self.pointers.shape(), &self.order)
    }

    fn element_bytes(&self) -> usize {
        self.pointers.pointee().map_or(1, |pointee| pointee.bytes())
    }

    /// How many neighbours its addresses let one instruction move.
    fn width(&self) -> usize {
        (self.facts.aligned_run(self.order[0]) as usize).min(WIDEST_ACCESS_BITS / 8 / self.element_bytes())
    }

    fn choose_layout(
        &self,
        module: &Module,
        axes: &Axes,
        widest_alike: usize,
        options: &Options,
    ) -> Result<(Encoding, Decision)> {
        let shape = self.pointers.shape();
        let dim = self.order[0];
        let own = self.width();
        // A load may hold more than it can move at once, to share a layout with its like. A store may not, since its
        // warps would write with gaps. Triton looks for the like only from pointers that an op computes.
        let is_load = matches!(module[self.op].kind, OpKind::Load { .. });
        let widest = if is_load && !self.is_carried { widest_alike } else { own };
        let share = (self.pointers.size() / threads(options)).max(1);
        let width = widest.min(share);
        let mut per_thread = vec![1; shape.len()];
        per_thread[dim] = width;
        let layout = covering(module, self.op, shape, per_thread, self.order.clone(), options)?;

        let mut decision = Decision::new(DecisionId::AccessLayout, self.op);
        self.explain(module, axes, options, &mut decision);
        if width > own {
            decision.note(format!("a thread holds {width} neighbours, as in another access of this shape"));
        }
        let moved = axes.vector_width_along(module, self.op, dim).min(width);
        let name = module[self.op].kind.name().trim_start_matches("tt.");
        let bits = moved * self.element_bytes() * 8;
        let summary =
            format!("{} {name}: {moved} at a time ({bits} bits) along dimension {dim}", shape.iter().join("×"));
        Ok((layout, decision.applied(summary)))
    }

    /// Records each thing that a full-width access needs.
    fn explain(&self, module: &Module, axes: &Axes, options: &Options, decision: &mut Decision) {
        let dim = self.order[0];
        let axis = self.facts.axis(dim);
        let bytes = WIDEST_ACCESS_BITS as u64 / 8;
        let full = bytes / self.element_bytes() as u64;
        let size = self.pointers.size();
        let threads = threads(options);
        let contiguity = axis.contiguity;
        decision.check(
            Criterion::Contiguous,
            contiguity >= full,
            format!("addresses come in runs of {contiguity}; {bytes} bytes take {full}"),
        );
        let alignment = axis.divisibility.min(bytes);
        decision.check(
            Criterion::Aligned,
            alignment == bytes,
            format!("each run is aligned to {alignment} bytes of {bytes}"),
        );
        let share = size / threads;
        decision.check(
            Criterion::ElementsPerThread,
            share as u64 >= full,
            format!("{size} elements give each of {threads} threads {share}"),
        );
        if let Some(mask) = module[self.op].optional(Role::Mask) {
            let constancy = axes.facts(module, mask).axis(dim).constancy;
            decision.check(
                Criterion::UniformMask,
                constancy >= full,
                format!("the mask is equal over runs of {constancy}"),
            );
        }
    }
}
