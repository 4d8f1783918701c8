//! Cuts a dot and its two LDS loads along K, and joins such slices again.

use itertools::Itertools;

use super::facts::LoopFacts;
use crate::ir::{ForLoop, MemDesc, Module, OpId, OpKind, Role, Value, ValueMap};
use crate::passes::{Criterion, Decision};
use crate::text::counted;

/// The smallest K of a matrix instruction that Triton slices for.
const NARROWEST: usize = 16;
const LANES: usize = 64;

#[derive(Clone, Copy)]
pub struct Slice {
    /// The LDS loads of A and of B.
    pub loads: [OpId; 2],
    pub dot: OpId,
}

pub fn check(facts: &LoopFacts, slices: usize, decision: &mut Decision) {
    let module = facts.module;
    let dot = &module[facts.dots[0]];
    let [k, _] = *module.ty(dot.rhs()).shape() else {
        decision.check(Criterion::DotRank, false, "only a dot of rank 2 can be sliced");
        return;
    };
    // A slice narrower than one step of the operand's layout would be added more than once.
    let step = facts.mfma().map_or(0, |(mfma, k_width)| k_width * LANES / mfma.m.min(mfma.n).max(1));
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

/// Each slice stands where the op that it came from stood. Fewer than two slices leave the dot alone.
pub fn cut(module: &mut Module, dot: OpId, slices: usize) -> Vec<Slice> {
    if slices < 2 {
        return Vec::new();
    }
    let (Some(load_a), Some(load_b)) = (module.defining_op(module[dot].lhs()), module.defining_op(module[dot].rhs()))
    else {
        return Vec::new();
    };
    let mut sum = module[dot].accumulator();
    let mut made = Vec::new();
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
        made.push(Slice { loads: [part_a, part_b], dot: part });
    }
    module.replace_op(dot, &[sum]);
    module.erase(load_a);
    module.erase(load_b);
    made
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

/// Undoes [`cut`], if the loop's dots are the slices of one. The whole loads stand where the first slices did.
pub fn join(module: &mut Module, for_loop: &ForLoop) -> Option<()> {
    let dots = module[for_loop.body].ops().iter().copied().filter(|&op| module[op].kind.is_dot()).collect_vec();
    let [first, .., last] = dots[..] else {
        return None;
    };
    let a = sliced_operand(module, &dots, Role::Lhs)?;
    let b = sliced_operand(module, &dots, Role::Rhs)?;
    for (&dot, &next) in dots.iter().tuple_windows() {
        let sum = module[dot].result();
        if module.users(sum) != [next] || module[next].accumulator() != sum {
            return None;
        }
    }

    // The last slice becomes the whole dot, so its users need no change.
    let initial = module[first].accumulator();
    module[last].set(Role::Accumulator, initial);
    for &dot in &dots[..dots.len() - 1] {
        module.erase(dot);
    }
    for (role, operand) in [(Role::Lhs, a), (Role::Rhs, b)] {
        let earliest = operand.loads.iter().copied().min_by_key(|&load| module.position(load))?;
        let tensor = module.ty(module[earliest].result()).with_shape(module.ty(operand.buffer).shape());
        let whole = module.before(earliest).value(OpKind::LocalLoad, &[operand.buffer], tensor);
        module[last].set(role, whole);
        for (view, load) in operand.views.into_iter().zip(operand.loads) {
            module.erase(view);
            module.erase(load);
        }
    }
    Some(())
}

/// A buffer that is read in slices, with the view and the load of each.
struct SlicedOperand {
    buffer: Value,
    views: Vec<OpId>,
    loads: Vec<OpId>,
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
        if module[load].kind != OpKind::LocalLoad || module[load].optional(Role::Token).is_some() {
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
