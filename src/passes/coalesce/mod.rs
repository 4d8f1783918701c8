//! From TTIR to TTGIR: each access to global memory gets the layout in which neighbouring lanes touch
//! neighbouring addresses, as widely as alignment allows, and the rest follows from those.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::conversions::impose;
use super::rules::Rules;
use super::{Context, Decision, Options, propagate, simplify};
use crate::analysis::axis::{Axes, Facts, WIDEST_ACCESS_BITS};
use crate::ir::{Attr, Module, OpId, OpKind, Result, Role, Type, Uses, Value, Version};
use crate::layout::{Blocked, Encoding};

/// A load, store or atomic on a tensor of pointers.
struct Access {
    op: OpId,
    pointers: Type,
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
    let uses = module.uses();
    for (op, layout, decision) in choose_layouts(module, &module.walk(), options)? {
        impose(module, &uses, op, |_| layout.clone(), &layout);
        cx.decide(decision);
    }
    let uses = module.uses();
    for op in module.walk() {
        if matches!(module[op].kind, OpKind::Dot { .. }) {
            lay_out_dot(module, &uses, op, options)?;
        }
    }
    propagate::remove_conversions(module)?;
    Ok(())
}

/// The layout for each of `ops` that accesses memory through a tensor of pointers, with the reasons.
pub fn choose_layouts(module: &Module, ops: &[OpId], options: &Options) -> Result<Vec<(OpId, Encoding, Decision)>> {
    let axes = Axes::of(module);
    let accesses: Vec<Access> = ops.iter().filter_map(|&op| Access::of(module, &axes, op, options.rules)).collect();
    let mut widest: FxHashMap<_, usize> = FxHashMap::default();
    for access in &accesses {
        let width = widest.entry(access.form()).or_default();
        *width = access.width().max(*width);
    }
    let mut chosen = Vec::new();
    for access in &accesses {
        let (layout, decision) = access.choose_layout(module, &axes, widest[&access.form()], options)?;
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
        if matches!(module[op].kind, OpKind::Reshape { .. }) {
            let [from, to] = [module[op].source(), module[op].result()].map(|value| module.ty(value).shape());
            let adds = |&axis: &usize| to == [&from[..axis], &[1], &from[axis..]].concat();
            if let Some(axis) = (0..=from.len()).find(adds) {
                module[op].kind = OpKind::ExpandDims { axis };
            }
        }
    }
}

/// Gives every tensor one element per thread. Ops that change a shape are put right by propagation.
fn assign_defaults(module: &mut Module, options: &Options) -> Result<()> {
    for op in module.walk() {
        let with_default = |module: &Module, ty: &Type| match ty.as_tensor() {
            Some(tensor) if tensor.encoding.is_none() => {
                let layout = Blocked::default_for(&tensor.shape, options.num_warps, options.arch.warp_size());
                checked(module, op, layout, &tensor.shape).map(|layout| ty.with_encoding(layout))
            }
            _ => Ok(ty.clone()),
        };
        let arguments = module[op].blocks().flat_map(|block| module[block].arguments.clone());
        for value in arguments.chain(module[op].results.clone()).collect::<Vec<Value>>() {
            module.set_type(value, with_default(module, module.ty(value))?);
        }
        if let OpKind::Func { result_types, .. } = &module[op].kind {
            let laid_out = result_types.iter().map(|ty| with_default(module, ty)).try_collect()?;
            if let OpKind::Func { result_types, .. } = &mut module[op].kind {
                *result_types = laid_out;
            }
        }
    }
    Ok(())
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
fn lay_out_dot(module: &mut Module, uses: &Uses, op: OpId, options: &Options) -> Result<()> {
    let shape = module.ty(module[op].result()).shape().to_vec();
    let side = match shape.iter().product::<usize>() / threads(options) {
        16.. => 4,
        4.. => 2,
        _ => 1,
    };
    let rank = shape.len();
    let per_thread = (0..rank).map(|dim| if dim + 2 >= rank { side.min(shape[dim]) } else { 1 }).collect();
    let layout = covering(module, op, &shape, per_thread, (0..rank).rev().collect(), options)?;
    let operand = |index| if index < 2 { layout.dot_operand(index, 0) } else { layout.clone() };
    impose(module, uses, op, operand, &layout);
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
    fn of(module: &Module, axes: &Axes, op: OpId, rules: Version) -> Option<Access> {
        let facts = axes.addresses(module, op)?;
        let pointers = module.ty(module[op].source()).clone();
        let mut order: Vec<usize> = (0..pointers.as_tensor()?.shape.len()).collect();
        if Rules::of(rules).ties_go_to_last_dimension {
            order.reverse();
        }
        order.sort_by_key(|&dim| Reverse(facts.axis(dim).contiguity));
        (!order.is_empty()).then_some(Access { op, pointers, facts, order })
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
        let (shape, dim, own) = (self.pointers.shape(), self.order[0], self.width());
        let is_load = matches!(module[self.op].kind, OpKind::Load { .. });
        // A load may hold more than it can move at once, to share a layout with its like. A store may
        // not, since its warps would write with gaps.
        let widest = if is_load { widest_alike } else { own };
        let share = (self.pointers.size() / threads(options)).max(1);
        let width = widest.min(share);
        let per_thread = (0..shape.len()).map(|other| if other == dim { width } else { 1 }).collect();
        let layout = covering(module, self.op, shape, per_thread, self.order.clone(), options)?;

        let mut decision = Decision::about(self.op);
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
        let (dim, bytes) = (self.order[0], WIDEST_ACCESS_BITS as u64 / 8);
        let (axis, full) = (self.facts.axis(dim), bytes / self.element_bytes() as u64);
        let (size, threads) = (self.pointers.size(), threads(options));
        let contiguity = axis.contiguity;
        decision
            .prefer(contiguity >= full, format!("addresses come in runs of {contiguity}; {bytes} bytes take {full}"));
        let alignment = axis.divisibility.min(bytes);
        decision.prefer(alignment == bytes, format!("each run is aligned to {alignment} bytes of {bytes}"));
        let share = size / threads;
        decision.prefer(share as u64 >= full, format!("{size} elements give each of {threads} threads {share}"));
        if let Some(mask) = module[self.op].optional(Role::Mask) {
            let constancy = axes.facts(module, mask).axis(dim).constancy;
            decision.prefer(constancy >= full, format!("the mask is equal over runs of {constancy}"));
        }
    }
}
