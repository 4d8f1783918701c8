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
    let [k, _] = *module.ty(dot.operands[1]).shape() else {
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
    for (name, &operand) in ["A", "B"].into_iter().zip(&dot.operands) {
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
    let [a, b, initial] = [0, 1, 2].map(|index| module[dot].operands[index]);
    let (Some(load_a), Some(load_b), 2..) = (module.defining_op(a), module.defining_op(b), slices) else {
        return Vec::new();
    };
    let (mut sum, mut made) = (initial, Vec::new());
    for index in 0..slices {
        let loads = [(load_a, 1), (load_b, 0)].map(|(load, k_dim)| part_of_load(module, load, k_dim, index, slices));
        let parts = [module[loads[0]].result(), module[loads[1]].result(), sum];
        let part = module.before(dot).copy(dot, &mut ValueMap::default());
        module[part].operands[..3].copy_from_slice(&parts);
        sum = module[part].result();
        made.push(Slice { loads, dot: part });
    }
    module.replace_op(dot, &[sum]);
    [load_a, load_b].into_iter().for_each(|load| module.erase(load));
    made
}

/// Makes one slice of an LDS load, with its view, just before the load.
pub fn part_of_load(module: &mut Module, load: OpId, k_dim: usize, index: usize, slices: usize) -> OpId {
    let (whole, tensor) = (module[load].operands[0], module.ty(module[load].result()).clone());
    let (mut shape, mut offsets) = (tensor.shape().to_vec(), vec![0, 0]);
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
    let feeds = |(&one, &next): (&OpId, &OpId)| {
        module.users(module[one].result()) == [next] && module[next].operands[2] == module[one].result()
    };
    let operands = [whole_operand(module, &dots, 0)?, whole_operand(module, &dots, 1)?];
    dots.iter().tuple_windows().all(feeds).then_some(())?;
    module[last].operands[2] = module[first].operands[2];
    dots.iter().filter(|&&dot| dot != last).for_each(|&dot| module.erase(dot));
    for (index, (buffer, parts)) in operands.into_iter().enumerate() {
        let earliest = parts.iter().map(|&[_, load]| load).min_by_key(|&load| module.position(load))?;
        let tensor = module.ty(module[earliest].result()).with_shape(module.ty(buffer).shape());
        module[last].operands[index] = module.before(earliest).value(OpKind::LocalLoad, &[buffer], tensor);
        parts.into_iter().flatten().for_each(|op| module.erase(op));
    }
    Some(())
}

/// The buffer that the dots' operands tile along K in order, and each slice's view and load.
fn whole_operand(module: &Module, dots: &[OpId], operand: usize) -> Option<(Value, Vec<[OpId; 2]>)> {
    let (k_dim, mut next) = (1 - operand, 0);
    let only_producer = |value: Value| module.defining_op(value).filter(|_| module.users(value).len() == 1);
    let mut parts = Vec::new();
    for &dot in dots {
        let load = only_producer(module[dot].operands[operand])
            .filter(|&op| module[op].kind == OpKind::LocalLoad && module[op].operands.len() == 1)?;
        let view = only_producer(module[load].operands[0]).filter(|&op| module.block_of(op) == module.block_of(dot))?;
        let OpKind::MemDescSubslice { offsets } = &module[view].kind else {
            return None;
        };
        (offsets.len() == 2 && offsets[k_dim] == next && offsets[operand] == 0).then_some(())?;
        next += module.ty(module[view].result()).shape()[k_dim];
        parts.push([view, load]);
    }
    let buffer = parts.iter().map(|&[view, _]| module[view].operands[0]).all_equal_value().ok()?;
    let (whole, part) = (module.ty(buffer).shape(), module.ty(module[dots[0]].operands[operand]).shape());
    (whole[k_dim] == next && whole[operand] == part[operand]).then_some((buffer, parts))
}
