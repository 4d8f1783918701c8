//! Cuts a dot along M, N and K, finds such slices, and joins them again.
//!
//! An operand that comes straight from LDS is read in parts. Any other, such as attention's queries or its softmax, is
//! cut in registers, which costs no instruction. So is the accumulator:
//!
//! ```text
//! sum = dot a, b, sum    becomes, for m = 2,    top    = dot a[m0], b, sum[m0]
//!                                               bottom = dot a[m1], b, sum[m1]
//!                                               sum    = concat top, bottom
//! ```

mod conditions;
mod find;
mod math;

use std::collections::BTreeMap;

pub use conditions::{can_cut, check, mfma, splits_no_swizzle};
pub use find::{SlicedDot, sliced_dots};
use itertools::{Itertools, iproduct};
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use crate::ir::{MemDesc, Module, OpId, OpKind, Role, ValueMap};

/// Of one dot.
pub const MOST_SLICES: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, VariantArray)]
pub enum Axis {
    M,
    N,
    #[default]
    K,
}

/// How many parts a dot is cut into along each axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Slices {
    #[serde(skip_serializing_if = "is_one")]
    pub m: usize,
    #[serde(skip_serializing_if = "is_one")]
    pub n: usize,
    #[serde(skip_serializing_if = "is_one")]
    pub k: usize,
    /// Whether the element-wise work before and after it is cut too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub math: bool,
}

/// Which part an op is, from 0, along each [`Axis`] on which it is cut.
pub type Slice = [Option<usize>; 3];

/// For the two dimensions of A, of B and of the accumulator, the axis that each lies along.
const TENSORS: [(Role, [Axis; 2]); 3] =
    [(Role::Lhs, [Axis::M, Axis::K]), (Role::Rhs, [Axis::K, Axis::N]), (Role::Accumulator, [Axis::M, Axis::N])];

/// The same for the scales. They are few, so they are always cut in registers.
const SCALES: [(Role, [Axis; 2]); 2] = [(Role::AScale, [Axis::M, Axis::K]), (Role::BScale, [Axis::N, Axis::K])];

/// Those of [`TENSORS`], and then the scales that the dot has.
fn tensors_of(module: &Module, dot: OpId) -> Vec<(Role, [Axis; 2])> {
    TENSORS.into_iter().chain(SCALES).filter(|&(role, _)| module[dot].find(role).is_some()).collect()
}

fn is_sliceable(module: &Module, op: OpId) -> bool {
    matches!(module[op].kind, OpKind::Dot { .. } | OpKind::DotScaled { a_along_k: true, b_along_k: true, .. })
}

fn is_one(count: &usize) -> bool {
    *count == 1
}

impl Default for Slices {
    fn default() -> Slices {
        Slices::WHOLE
    }
}

impl Slices {
    pub const WHOLE: Slices = Slices { m: 1, n: 1, k: 1, math: false };

    pub fn along_k(k: usize) -> Slices {
        Slices { k, ..Slices::WHOLE }
    }

    pub fn along(self, axis: Axis) -> usize {
        [self.m, self.n, self.k][axis as usize]
    }

    pub fn with(self, axis: Axis, count: usize) -> Slices {
        match axis {
            Axis::M => Slices { m: count, ..self },
            Axis::N => Slices { n: count, ..self },
            Axis::K => Slices { k: count, ..self },
        }
    }

    pub fn count(self) -> usize {
        self.m.saturating_mul(self.n).saturating_mul(self.k)
    }

    /// Each part's index along M, N and K, in the order in which the parts are made.
    fn indices(self) -> Vec<[usize; 3]> {
        iproduct!(0..self.k, 0..self.m, 0..self.n).map(|(k, m, n)| [m, n, k]).collect()
    }

    /// Such as "cut the dot into 2 slices along M and 4 along K".
    pub fn instruction(self, subject: &str) -> String {
        let mut phrases = Vec::new();
        for &axis in Axis::VARIANTS {
            let noun = if phrases.is_empty() { " slices" } else { "" };
            if self.along(axis) > 1 {
                phrases.push(format!("{}{noun} along {axis}", self.along(axis)));
            }
        }
        if phrases.is_empty() {
            format!("leave {subject} whole")
        } else {
            let math = if self.math { " and the vector work around it" } else { "" };
            format!("cut {subject}{math} into {}", phrases.join(" and "))
        }
    }
}

/// Cuts a dot for which [`can_cut`] holds. Each slice stands where the op that it came from stood.
pub fn cut(module: &mut Module, dot: OpId, slices: Slices) {
    let reads = [Role::Lhs, Role::Rhs].map(|role| own_read(module, dot, role));
    // For each tensor, its parts by their index along its two dimensions.
    let tensors = tensors_of(module, dot);
    let mut parts = vec![BTreeMap::new(); tensors.len()];
    let mut views = vec![BTreeMap::new(); tensors.len()];
    for index in slices.indices() {
        let mut operands = Vec::new();
        for (tensor, (role, axes)) in tensors.iter().copied().enumerate() {
            let counts = axes.map(|axis| slices.along(axis));
            let place = axes.map(|axis| index[axis as usize]);
            let part = parts[tensor].entry(place).or_insert_with(|| match reads.get(tensor) {
                _ if counts == [1, 1] => module[dot].operand(role),
                Some(&Some(read)) => {
                    let part = part_of_read(module, read, counts, place);
                    module[part].result()
                }
                _ => {
                    let view = part_in_registers(module, dot, role, counts, place);
                    views[tensor].insert(place, view);
                    module[view].result()
                }
            });
            operands.push(*part);
        }
        let sum_type = module.ty(operands[2]).clone();
        let part = module.before(dot).copy(dot, &mut ValueMap::default());
        for (&(role, _), operand) in tensors.iter().zip(operands) {
            module[part].set(role, operand);
        }
        let sum = module[part].result();
        module.set_type(sum, sum_type);
        parts[2].insert([index[0], index[1]], sum);
    }

    let sums = iproduct!(0..slices.m, 0..slices.n).map(|(m, n)| parts[2][&[m, n]]).collect_vec();
    let whole_type = module.ty(module[dot].result()).clone();
    let sum = if sums.len() == 1 { sums[0] } else { module.before(dot).value(OpKind::Concat, &sums, whole_type) };
    module.replace_op(dot, &[sum]);
    for read in reads.into_iter().flatten() {
        if module.users(module[read].result()).is_empty() {
            module.erase(read);
        }
    }

    if slices.math {
        for views in views.into_iter().filter(|views| !views.is_empty()) {
            math::cut_before(module, views.into_values().collect());
        }
        if let Some(concat) = module.defining_op(sum).filter(|_| sums.len() > 1) {
            let counts = [slices.m, slices.n];
            let offsets = parts[2].keys().map(|&place| extent(module.ty(sum).shape(), counts, place).1).collect();
            math::cut_after(module, concat, offsets);
        }
    }
}

/// The LDS load beside a dot that gives it an operand, and nothing else anything.
fn own_read(module: &Module, dot: OpId, role: Role) -> Option<OpId> {
    let operand = module[dot].operand(role);
    let read = module.defining_op(operand)?;
    let is_beside = module.block_of(read) == module.block_of(dot);
    if module[read].kind == OpKind::LocalLoad && is_beside && module.users(operand).len() == 1 {
        Some(read)
    } else {
        None
    }
}

/// The shape of a part, and where it starts.
fn extent(whole: &[usize], counts: [usize; 2], place: [usize; 2]) -> (Vec<usize>, Vec<usize>) {
    let shape = vec![whole[0] / counts[0], whole[1] / counts[1]];
    let offsets = vec![shape[0] * place[0], shape[1] * place[1]];
    (shape, offsets)
}

/// Makes one part of an LDS load, with its view, just before the load.
pub fn part_of_read(module: &mut Module, read: OpId, counts: [usize; 2], place: [usize; 2]) -> OpId {
    let whole = module[read].buffer();
    let tensor = module.ty(module[read].result()).clone();
    let (shape, offsets) = extent(tensor.shape(), counts, place);
    let buffer = module.ty(whole).as_memdesc().expect("a verified LDS load reads a buffer");
    let view_type = MemDesc { shape: shape.clone(), ..buffer.clone() };
    let token = module[read].optional(Role::Token);
    let mut builder = module.before(read);
    let view = builder.value(OpKind::MemDescSubslice { offsets }, &[whole], view_type.into());
    let part = builder.op(OpKind::LocalLoad, &[view], [tensor.with_shape(&shape)]);
    module[part].set_optional(Role::Token, token);
    module[part].attrs = module[read].attrs.clone();
    part
}

fn part_in_registers(module: &mut Module, dot: OpId, role: Role, counts: [usize; 2], place: [usize; 2]) -> OpId {
    let whole = module[dot].operand(role);
    let (shape, offsets) = extent(module.ty(whole).shape(), counts, place);
    let part_type = module.ty(whole).with_shape(&shape);
    module.before(dot).op(OpKind::ExtractSlice { offsets }, &[whole], [part_type])
}

/// Undoes [`cut`] for a dot that [can be joined](SlicedDot::why_it_stays), and returns the whole dot. The whole loads stand where their earliest slices did.
pub fn join(module: &mut Module, sliced: SlicedDot) -> OpId {
    // The latest slice becomes the whole dot, since all that the dot needs is ready there.
    let whole_dot = *sliced.dots.iter().max_by_key(|&&dot| module.position(dot)).expect("it has slices");
    let sum = module[whole_dot].result();
    module.set_type(sum, module.ty(sliced.sum.whole).clone());
    if let Some(concat) = sliced.concat {
        module.replace_op(concat, &[sum]);
    }
    for &dot in &sliced.dots {
        if dot != whole_dot {
            module.erase(dot);
        }
    }
    let tensors = [sliced.a, sliced.b, sliced.sum].into_iter().chain(sliced.scales);
    for ((role, _), tensor) in tensors_of(module, whole_dot).into_iter().zip(tensors) {
        let mut whole = tensor.whole;
        if let Some(&earliest) = tensor.reads.iter().min_by_key(|&&read| module.position(read)) {
            let whole_type = module.ty(module[earliest].result()).with_shape(module.ty(tensor.whole).shape());
            let token = module[earliest].optional(Role::Token);
            let read = module.before(earliest).op(OpKind::LocalLoad, &[tensor.whole], [whole_type]);
            module[read].set_optional(Role::Token, token);
            module[read].attrs = module[earliest].attrs.clone();
            whole = module[read].result();
        }
        module[whole_dot].set(role, whole);
        for op in tensor.reads.into_iter().chain(tensor.views) {
            if module.users(module[op].result()).is_empty() {
                module.erase(op);
            }
        }
    }
    whole_dot
}
