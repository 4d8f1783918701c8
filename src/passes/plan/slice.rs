//! Cuts a dot and its two LDS loads along K, finds such slices, and joins them again.

use itertools::Itertools;

use crate::ir::{MemDesc, Module, OpId, OpKind, Role, Value, ValueMap};
use crate::layout::{Encoding, Mfma};
use crate::passes::{Criterion, Decision};
use crate::text::counted;

/// The smallest K of a matrix instruction that Triton slices for.
const NARROWEST: usize = 16;
const LANES: usize = 64;

/// A dot that stands in slices. Each list has an op for each slice, in the order of K.
pub struct SlicedDot {
    pub dots: Vec<OpId>,
    pub a: SlicedOperand,
    pub b: SlicedOperand,
}

/// A buffer that is read in slices, with the view and the load of each.
pub struct SlicedOperand {
    buffer: Value,
    pub views: Vec<OpId>,
    pub loads: Vec<OpId>,
}

impl SlicedDot {
    pub fn has_view(&self, op: OpId) -> bool {
        self.a.views.contains(&op) || self.b.views.contains(&op)
    }
}

/// A dot's matrix layout, and how many elements along K a lane holds together.
pub fn mfma(module: &Module, dot: OpId) -> Option<(&Mfma, usize)> {
    let Encoding::DotOperand { parent, k_width, .. } = module.ty(module[dot].lhs()).encoding()? else {
        return None;
    };
    match &**parent {
        Encoding::Mfma(mfma) => Some((mfma, *k_width)),
        _ => None,
    }
}

/// The error says why the dot cannot be cut into so many slices.
pub fn can_cut(module: &Module, dot: OpId, slices: usize) -> Result<(), String> {
    if !matches!(module[dot].kind, OpKind::Dot { .. }) {
        return Err("only a dot without scales can be sliced".into());
    }
    if mfma(module, dot).is_none() {
        return Err("the dot uses no MFMA instruction".into());
    }
    let mut decision = Decision::about(dot);
    check(module, dot, slices, &mut decision);
    if !decision.all_held() {
        return Err(decision.failed().map(|failed| &failed.text).join("; "));
    }
    for operand in [module[dot].lhs(), module[dot].rhs()] {
        if module.defining_op(operand).is_some_and(|load| module.block_of(load) != module.block_of(dot)) {
            return Err("an operand is read from LDS outside the loop's body".into());
        }
    }
    Ok(())
}

/// Records the conditions for cutting a plain MFMA dot.
pub fn check(module: &Module, dot: OpId, slices: usize, decision: &mut Decision) {
    // A slice narrower than one step of the operand's layout would be added more than once.
    let step = mfma(module, dot).map_or(0, |(mfma, k_width)| k_width * LANES / mfma.m.min(mfma.n).max(1));
    let dot = &module[dot];
    let [k, _] = *module.ty(dot.rhs()).shape() else {
        decision.check(Criterion::DotRank, false, "only a dot of rank 2 can be sliced");
        return;
    };
    let least = NARROWEST.max(step);
    let fits = k.is_multiple_of(slices) && k / slices >= least;
    let parts = counted(slices, "slice");
    let width = k / slices.max(1);
    let criterion = Criterion::SliceWidth { k, slices, least };
    let too_narrow = format!("K = {k} in {parts} leaves {width} each, and a slice needs {least} or more");
    if fits {
        decision.check(criterion, true, format!("{parts} of K = {width}, at least {least}"));
    } else if k.is_multiple_of(slices) && width >= NARROWEST {
        decision.fail_check_unlike_triton(
            criterion,
            too_narrow,
            format!("slices of K = {width} add some products more than once"),
        );
    } else {
        decision.check(criterion, false, too_narrow);
    }
    for (name, operand) in [("A", dot.lhs()), ("B", dot.rhs())] {
        if module.kind_of(operand) != Some(&OpKind::LocalLoad) {
            decision.check(
                Criterion::OperandFromLds,
                false,
                format!("{name} does not come straight from an LDS load, so it cannot be sliced"),
            );
        } else if module.users(operand).len() > 1 {
            decision.check(Criterion::OperandUsedOnce, false, format!("{name} has another user, which needs it whole"));
        }
    }
}

/// Cuts a dot that passes [`check`]. Each slice stands where the op that it came from stood.
pub fn cut(module: &mut Module, dot: OpId, slices: usize) {
    let load_a = module.defining_op(module[dot].lhs()).expect("A comes from an LDS load");
    let load_b = module.defining_op(module[dot].rhs()).expect("B comes from an LDS load");
    let mut sum = module[dot].accumulator();
    for index in 0..slices {
        let part_a = part_of_load(module, load_a, 1, index, slices);
        let part_b = part_of_load(module, load_b, 0, index, slices);
        let a = module[part_a].result();
        let b = module[part_b].result();
        let part = module.before(dot).copy(dot, &mut ValueMap::default());
        module[part].set(Role::Lhs, a);
        module[part].set(Role::Rhs, b);
        module[part].set(Role::Accumulator, sum);
        sum = module[part].result();
    }
    module.replace_op(dot, &[sum]);
    module.erase(load_a);
    module.erase(load_b);
}

/// Makes one slice of an LDS load, with its view, just before the load.
pub fn part_of_load(module: &mut Module, load: OpId, k_dim: usize, index: usize, slices: usize) -> OpId {
    let whole = module[load].buffer();
    let tensor = module.ty(module[load].result()).clone();
    let mut shape = tensor.shape().to_vec();
    let mut offsets = vec![0, 0];
    shape[k_dim] /= slices;
    offsets[k_dim] = index * shape[k_dim];
    let view = module.ty(whole).as_memdesc().map(|whole| MemDesc { shape: shape.clone(), ..whole.clone() });
    let token = module[load].optional(Role::Token);
    let mut builder = module.before(load);
    let view = view.map_or(whole, |view| builder.value(OpKind::MemDescSubslice { offsets }, &[whole], view.into()));
    let part = builder.op(OpKind::LocalLoad, &[view], [tensor.with_shape(&shape)]);
    module[part].set_optional(Role::Token, token);
    part
}

/// Undoes [`cut`], and returns the whole dot. The whole loads stand where their earliest slices did.
pub fn join(module: &mut Module, sliced: SlicedDot) -> OpId {
    // The last slice becomes the whole dot, so its users need no change.
    let (&whole_dot, earlier) = sliced.dots.split_last().expect("a sliced dot has two slices or more");
    let initial = module[earlier[0]].accumulator();
    module[whole_dot].set(Role::Accumulator, initial);
    for &dot in earlier {
        module.erase(dot);
    }
    for (role, operand) in [(Role::Lhs, sliced.a), (Role::Rhs, sliced.b)] {
        let earliest = *operand.loads.iter().min_by_key(|&&load| module.position(load)).expect("it has slices");
        let tensor = module.ty(module[earliest].result()).with_shape(module.ty(operand.buffer).shape());
        let token = module[earliest].optional(Role::Token);
        let whole_load = module.before(earliest).op(OpKind::LocalLoad, &[operand.buffer], [tensor]);
        module[whole_load].set_optional(Role::Token, token);
        let value = module[whole_load].result();
        module[whole_dot].set(role, value);
        for op in operand.views.into_iter().chain(operand.loads) {
            module.erase(op);
        }
    }
    whole_dot
}

/// The dots among `ops` that stand in slices: chains in which each dot adds to the one before it, and whose operands
/// together cover two buffers along K.
pub fn sliced_dots(module: &Module, ops: &[OpId]) -> Vec<SlicedDot> {
    let mut found = Vec::new();
    for &first in ops {
        if !module.is_live(first) || k_offset(module, first) != Some(0) {
            continue;
        }
        let mut dots = vec![first];
        while let Some(next) = next_slice(module, dots[dots.len() - 1]) {
            dots.push(next);
        }
        if dots.len() > 1
            && let Some(a) = sliced_operand(module, &dots, Role::Lhs)
            && let Some(b) = sliced_operand(module, &dots, Role::Rhs)
        {
            found.push(SlicedDot { dots, a, b });
        }
    }
    found
}

/// Where along K a dot's A starts, if that is read from a part of a buffer.
fn k_offset(module: &Module, dot: OpId) -> Option<usize> {
    if !matches!(module[dot].kind, OpKind::Dot { .. }) {
        return None;
    }
    let load = module.defining_op(module[dot].lhs())?;
    match module.kind_of(module[load].find(Role::Buffer)?)? {
        OpKind::MemDescSubslice { offsets } => offsets.get(1).copied(),
        _ => None,
    }
}

fn next_slice(module: &Module, dot: OpId) -> Option<OpId> {
    let sum = module[dot].result();
    let [next] = module.users(sum)[..] else {
        return None;
    };
    let goes_on = k_offset(module, next)? > 0 && module[next].accumulator() == sum;
    if goes_on && module.block_of(next) == module.block_of(dot) { Some(next) } else { None }
}

/// `None` unless the dots' operands of this role cover one buffer along K, in order.
fn sliced_operand(module: &Module, dots: &[OpId], role: Role) -> Option<SlicedOperand> {
    let k_dim = if role == Role::Lhs { 1 } else { 0 };
    let other_dim = 1 - k_dim;
    let mut covered = 0;
    let mut views = Vec::new();
    let mut loads = Vec::new();
    for &dot in dots {
        let load = producer_if_used_once(module, module[dot].operand(role))?;
        if module[load].kind != OpKind::LocalLoad {
            return None;
        }
        let view = producer_if_used_once(module, module[load].buffer())?;
        let OpKind::MemDescSubslice { offsets } = &module[view].kind else {
            return None;
        };
        let comes_next = offsets.len() == 2 && offsets[k_dim] == covered && offsets[other_dim] == 0;
        if !comes_next || module.block_of(view) != module.block_of(dot) {
            return None;
        }
        covered += module.ty(module[view].result()).shape()[k_dim];
        views.push(view);
        loads.push(load);
    }
    let buffer = views.iter().map(|&view| module[view].buffer()).all_equal_value().ok()?;
    loads.iter().map(|&load| module[load].optional(Role::Token)).all_equal_value().ok()?;
    let whole = module.ty(buffer).shape();
    let part = module.ty(module[dots[0]].operand(role)).shape();
    if whole[k_dim] != covered || whole[other_dim] != part[other_dim] {
        return None;
    }
    Some(SlicedOperand { buffer, views, loads })
}

fn producer_if_used_once(module: &Module, value: Value) -> Option<OpId> {
    if module.users(value).len() != 1 {
        return None;
    }
    module.defining_op(value)
}
