//! Recognises a dot that stands in slices, whether we cut it or Triton did.

use itertools::Itertools;

use super::math::Work;
use super::{Axis, Slice, Slices, extent, is_sliceable, tensors_of};
use crate::ir::{Module, OpId, OpKind, Role, Value};

pub struct SlicedDot {
    pub slices: Slices,
    /// By K, then by M, then by N.
    pub dots: Vec<OpId>,
    pub a: SlicedTensor,
    pub b: SlicedTensor,
    /// The accumulator before the first slice.
    pub sum: SlicedTensor,
    pub scales: Vec<SlicedTensor>,
    /// What puts the parts of the result together, if it is cut along M or N.
    pub concat: Option<OpId>,
    /// For each of those parts, the work between its last dot and the `concat`.
    following: Vec<Work>,
}

/// Both lists are in the order in which the dots first need the parts, and are empty for a tensor that is not cut.
pub struct SlicedTensor {
    /// A buffer if the parts are read from LDS, and else the tensor. If they are computed, one that they come from.
    pub whole: Value,
    /// The views of the buffer, or the ops that take the parts of the tensor.
    pub views: Vec<OpId>,
    pub reads: Vec<OpId>,
    slices: Vec<Slice>,
    /// What computes each part, if they are not merely taken.
    work: Vec<Work>,
    has_read_ahead: bool,
}

/// One operand of one slice.
struct Part<'m> {
    whole: Value,
    offsets: &'m [usize],
    view: OpId,
    read: Option<OpId>,
    work: Option<Work>,
    /// The iteration before read it, so `whole` is the buffer as that one names it.
    is_ahead: bool,
}

impl SlicedDot {
    /// Why it cannot be joined, if it cannot.
    pub fn why_it_stays(&self) -> Option<&'static str> {
        if self.a.has_read_ahead || self.b.has_read_ahead {
            Some("some of their reads run ahead")
        } else if self.slices.math {
            Some("the vector work around it is cut with them")
        } else {
            None
        }
    }

    fn tensors(&self) -> impl Iterator<Item = &SlicedTensor> {
        [&self.a, &self.b, &self.sum].into_iter().chain(&self.scales)
    }

    fn work(&self) -> impl Iterator<Item = &Work> {
        self.tensors().flat_map(|tensor| &tensor.work).chain(&self.following)
    }

    pub fn has_view(&self, op: OpId) -> bool {
        self.tensors().any(|tensor| tensor.views.contains(&op)) || self.work().any(|work| work.views.contains(&op))
    }

    /// Each of its dots, LDS loads and vector ops, with the first op that was cut from the same one, and which part it is.
    pub fn members(&self) -> Vec<(OpId, OpId, Slice)> {
        let mut members = Vec::new();
        for (&dot, index) in self.dots.iter().zip(self.slices.indices()) {
            members.push((dot, self.dots[0], slice_at(index, self.slices, &[Axis::M, Axis::N, Axis::K])));
        }
        for tensor in [&self.a, &self.b] {
            for (&read, &slice) in tensor.reads.iter().zip(&tensor.slices) {
                members.push((read, tensor.reads[0], slice));
            }
        }
        let of_sum = (&self.following, &self.sum.slices);
        for (parts, slices) in self.tensors().map(|tensor| (&tensor.work, &tensor.slices)).chain([of_sum]) {
            for (part, &slice) in parts.iter().zip(slices) {
                members.extend(part.ops.iter().zip(&parts[0].ops).map(|(&op, &first)| (op, first, slice)));
            }
        }
        members
    }
}

fn slice_at(index: [usize; 3], slices: Slices, axes: &[Axis]) -> Slice {
    let mut slice = Slice::default();
    for &axis in axes {
        if slices.along(axis) > 1 {
            slice[axis as usize] = Some(index[axis as usize]);
        }
    }
    slice
}

/// The dots among `ops` that stand in slices: chains in which each dot adds to the one before it, and whose operands
/// together cover whole tensors or buffers.
pub fn sliced_dots(module: &Module, ops: &[OpId]) -> Vec<SlicedDot> {
    let mut found = Vec::new();
    for &op in ops {
        if !module.is_live(op) {
            continue;
        }
        if module[op].kind == OpKind::Concat {
            found.extend(ending_in_concat(module, op));
        } else if k_offset(module, op) == Some(0) {
            let chain = chain_from(module, op);
            if chain.len() > 1 {
                found.extend(recognise(module, Slices::along_k(chain.len()), chain, None, Vec::new()));
            }
        }
    }
    found
}

fn ending_in_concat(module: &Module, concat: OpId) -> Option<SlicedDot> {
    let mut chains = Vec::new();
    let mut following = Vec::new();
    for &last in &module[concat].operands {
        let work = Work::of(module, last)?;
        let mut chain = Vec::new();
        let mut sum = module[work.dot?].result();
        following.push(work);
        while let Some(dot) = module.defining_op(sum).filter(|&op| is_sliceable(module, op)) {
            if module.users(sum).len() != 1 || module.block_of(dot) != module.block_of(concat) {
                return None;
            }
            chain.insert(0, dot);
            sum = module[dot].accumulator();
        }
        chains.push(chain);
    }
    let k = chains.iter().map(Vec::len).all_equal_value().ok().filter(|&k| k > 0)?;
    let ([rows, columns], [part_rows, part_columns]) =
        (module.ty(module[concat].result()).shape(), module.ty(module[concat].operands[0]).shape())
    else {
        return None;
    };
    let slices = Slices { m: rows / part_rows, n: columns / part_columns, k, math: false };
    let dots = slices.indices().into_iter().map(|[m, n, k]| chains[m * slices.n + n][k]).collect();
    recognise(module, slices, dots, Some(concat), following)
}

fn chain_from(module: &Module, first: OpId) -> Vec<OpId> {
    let mut chain = vec![first];
    let mut sum = module[first].result();
    while let [next] = module.users(sum)[..]
        && k_offset(module, next).is_some_and(|offset| offset > 0)
        && module[next].accumulator() == sum
        && module.block_of(next) == module.block_of(first)
    {
        chain.push(next);
        sum = module[next].result();
    }
    chain
}

/// Where along K a dot's A starts, if that is a part of something.
fn k_offset(module: &Module, dot: OpId) -> Option<usize> {
    if !is_sliceable(module, dot) {
        return None;
    }
    part_of(module, module[dot].lhs())?.offsets.get(1).copied()
}

fn part_of(module: &Module, operand: Value) -> Option<Part<'_>> {
    let Some((for_loop, slot)) = module.carrying_loop(operand) else {
        return part_made_here(module, operand);
    };
    let part = part_made_here(module, for_loop.yielded[slot]).filter(|part| part.read.is_some())?;
    Some(Part { is_ahead: true, ..part })
}

fn part_made_here(module: &Module, operand: Value) -> Option<Part<'_>> {
    let op = module.defining_op(operand)?;
    if let OpKind::ExtractSlice { offsets } = &module[op].kind {
        return Some(Part { whole: module[op].source(), offsets, view: op, read: None, work: None, is_ahead: false });
    }
    if module[op].kind != OpKind::LocalLoad {
        let work = Work::of(module, operand).filter(|work| work.dot.is_none())?;
        let taken = part_made_here(module, module[*work.views.first()?].result())?;
        return Some(Part { work: Some(work), ..taken });
    }
    let view = module.defining_op(module[op].buffer())?;
    match &module[view].kind {
        OpKind::MemDescSubslice { offsets } => {
            Some(Part { whole: module[view].buffer(), offsets, view, read: Some(op), work: None, is_ahead: false })
        }
        _ => None,
    }
}

fn recognise(
    module: &Module,
    slices: Slices,
    dots: Vec<OpId>,
    concat: Option<OpId>,
    following: Vec<Work>,
) -> Option<SlicedDot> {
    let roles = dots.iter().map(|&dot| tensors_of(module, dot)).all_equal_value().ok()?;
    let tensors = roles.into_iter().map(|(role, axes)| sliced_tensor(module, &dots, slices, role, axes));
    let mut tensors = tensors.collect::<Option<Vec<_>>>()?.into_iter();
    let (a, b, sum) = tensors.next_tuple()?;
    let scales = tensors.collect_vec();
    // Scales that someone else has read in parts would have no names.
    if scales.iter().any(|scales| !scales.reads.is_empty()) {
        return None;
    }
    let mut sliced = SlicedDot { slices, dots, a, b, sum, scales, concat, following };
    let is_cut_too = sliced.work().any(|work| !work.ops.is_empty());
    sliced.slices.math = is_cut_too;
    Some(sliced)
}

/// `None` unless the dots' operands of this role tile one tensor, or are reads that tile one buffer and serve nothing else.
fn sliced_tensor(module: &Module, dots: &[OpId], slices: Slices, role: Role, axes: [Axis; 2]) -> Option<SlicedTensor> {
    let counts = axes.map(|axis| slices.along(axis));
    // The later slices along K add to the result of the one before.
    let users = if role == Role::Accumulator { &dots[..slices.m * slices.n] } else { dots };
    let mut operands = Vec::new();
    for (&dot, index) in users.iter().zip(slices.indices()) {
        operands.push((module[dot].operand(role), slice_at(index, slices, &axes)));
    }
    let operands = operands.into_iter().unique().collect_vec();
    if operands.len() != counts[0] * counts[1] {
        return None;
    }
    let mut tensor = SlicedTensor {
        whole: operands[0].0,
        views: Vec::new(),
        reads: Vec::new(),
        slices: Vec::new(),
        work: Vec::new(),
        has_read_ahead: false,
    };
    if counts == [1, 1] {
        return Some(tensor);
    }

    let parts: Vec<Part> = operands.iter().map(|&(operand, _)| part_of(module, operand)).collect::<Option<_>>()?;
    tensor.whole = parts.iter().min_by_key(|part| part.is_ahead)?.whole;
    tensor.has_read_ahead = parts.iter().any(|part| part.is_ahead);
    let whole_shape = module.ty(tensor.whole).shape();
    for ((operand, slice), part) in operands.into_iter().zip(parts) {
        if whole_shape.len() != 2 || part.whole != tensor.whole && !part.is_ahead {
            return None;
        }
        let (shape, offsets) = extent(whole_shape, counts, axes.map(|axis| slice[axis as usize].unwrap_or(0)));
        let is_in_place = module.ty(operand).shape() == shape && part.offsets == offsets;
        // A part of a tensor may have other users, since equal ops are merged.
        let serves_the_dots = part.read.is_none()
            || module.users(operand).iter().all(|user| dots.contains(user))
                && module.users(module[part.view].result()).len() == 1;
        if !is_in_place || !serves_the_dots || module.block_of(part.view) != module.block_of(dots[0]) {
            return None;
        }
        tensor.views.push(part.view);
        tensor.reads.extend(part.read);
        tensor.slices.push(slice);
        tensor.work.extend(part.work);
    }
    if !tensor.has_read_ahead && !tensor.reads.iter().map(|&read| module[read].optional(Role::Token)).all_equal() {
        return None;
    }
    Some(tensor)
}
