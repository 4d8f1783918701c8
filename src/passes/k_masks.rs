//! The masks that keep a GEMM's last loads within K, and the kernel as it would be without them.
//!
//! Triton runs no such pass. This is the change that an author makes where K is a multiple of the tile.

use itertools::Itertools;

use super::simplify::remove_dead;
use crate::analysis::dots;
use crate::analysis::sources::Sources;
use crate::ir::{BinaryOp, CastOp, ForLoop, IntPredicate, Module, OpId, OpKind, Role, Value, ValueMap, flow};

/// Masks are shallow expressions. This bounds the work on one that is not.
const MOST_DEPTH: usize = 12;

#[derive(Clone, Debug)]
pub struct KMasks {
    /// The loads that have one.
    pub loads: Vec<OpId>,
    /// The masks let everything through where K is a multiple of this.
    pub multiple: i64,
    /// The kernel argument that holds K, unless that is a constant or is worked out from several.
    pub size: Option<String>,
    /// The comparisons with K. The rest of a mask, such as a test of the row, stays.
    tests: Vec<Value>,
}

impl KMasks {
    /// Those of the loop around the main dot. `None` if it has none, or a mask that varies in any other way.
    pub fn of(module: &Module) -> Option<KMasks> {
        let the_loop = module.ancestors(dots::main(module)?).find_map(|op| module.for_loop(op))?;
        let mut masks = KMasks { loads: Vec::new(), multiple: 1, size: None, tests: Vec::new() };
        for load in module.walk_inside(the_loop.op) {
            let (OpKind::Load { .. }, Some(mask)) = (&module[load].kind, module[load].optional(Role::Mask)) else {
                continue;
            };
            for term in terms(module, mask) {
                if stride(module, &the_loop, term, 0) != Some(0) {
                    masks.multiple = masks.multiple.max(tail_step(module, &the_loop, term)?);
                    masks.tests.push(term);
                    masks.loads.push(load);
                }
            }
        }
        masks.loads.dedup();
        if masks.loads.is_empty() {
            return None;
        }
        // A mask whose limit is not also the loop's may cut off more than the last iteration.
        let sources = Sources::of(module);
        let (limits, bounds) = (sources.arguments(masks.tests.clone()), sources.arguments([the_loop.upper]));
        if bounds.is_empty() != limits.is_empty() || !limits.iter().all(|limit| bounds.contains(limit)) {
            return None;
        }
        masks.size = limits.iter().exactly_one().ok().and_then(|&size| module.value_name(size)).map(str::to_owned);
        Some(masks)
    }

    /// `module` is the one that they were found in.
    pub fn dropped_from(&self, module: &Module) -> Module {
        let mut module = module.clone();
        for &load in &self.loads {
            let rest = module[load].optional(Role::Mask).and_then(|mask| self.rest_of(&mut module, mask, load));
            module[load].set_optional(Role::Mask, rest);
            if rest.is_none() {
                module[load].set_optional(Role::Other, None);
            }
        }
        remove_dead(&mut module);
        module
    }

    /// Builds a mask again without the tests of K. `None` if nothing is left.
    fn rest_of(&self, module: &mut Module, mask: Value, load: OpId) -> Option<Value> {
        if self.tests.contains(&mask) {
            return None;
        }
        if !terms(module, mask).iter().any(|term| self.tests.contains(term)) {
            return Some(mask);
        }
        let op = module.defining_op(mask)?;
        let operands = module[op].operands.clone();
        let kept = operands.iter().filter_map(|&operand| self.rest_of(module, operand, load)).collect_vec();
        if kept.len() < operands.len() {
            return kept.first().copied();
        }
        let mut map: ValueMap = operands.into_iter().zip(kept).collect();
        let copy = module.before(load).copy(op, &mut map);
        Some(module[copy].result())
    }
}

fn only_spreads(kind: &OpKind) -> bool {
    matches!(kind, OpKind::Splat | OpKind::Broadcast | OpKind::ExpandDims { .. })
}

/// The tests that a mask is the conjunction of.
fn terms(module: &Module, mask: Value) -> Vec<Value> {
    let parts = |value: Value| {
        let op = &module[module.defining_op(value)?];
        (only_spreads(&op.kind) || op.kind == OpKind::Binary(BinaryOp::AndI)).then(|| op.operands.clone())
    };
    let reached = flow::reachable([mask], |value| parts(value).unwrap_or_default());
    reached.into_iter().filter(|&value| parts(value).is_none()).collect()
}

/// For a test such as `rk < K - k`, how far along K it moves in an iteration. That must be by whole tiles.
fn tail_step(module: &Module, the_loop: &ForLoop, test: Value) -> Option<i64> {
    let op = &module[module.defining_op(test)?];
    let (index, limit) = match op.kind {
        OpKind::CmpI { predicate: IntPredicate::Slt | IntPredicate::Ult } => (op.lhs(), op.rhs()),
        OpKind::CmpI { predicate: IntPredicate::Sgt | IntPredicate::Ugt } => (op.rhs(), op.lhs()),
        _ => return None,
    };
    let step = stride(module, the_loop, index, 0)?.checked_sub(stride(module, the_loop, limit, 0)?)?;
    let depth = i64::try_from(module.ty(test).shape().iter().product::<usize>()).ok()?;
    (step > 0 && depth > 1 && step % depth == 0).then_some(step)
}

/// By how much every element of a value grows from one iteration to the next, if that is a constant.
fn stride(module: &Module, the_loop: &ForLoop, value: Value, depth: usize) -> Option<i64> {
    if !module.is_defined_inside(value, the_loop.op) {
        return Some(0);
    }
    if value == the_loop.counter {
        return module.constant_int(the_loop.step);
    }
    if let Some(slot) = the_loop.slot_of(value) {
        let next = &module[module.defining_op(the_loop.yielded[slot])?];
        return match next.kind {
            OpKind::Binary(BinaryOp::AddI) if next.lhs() == value => module.constant_int(next.rhs()),
            OpKind::Binary(BinaryOp::SubI) if next.lhs() == value => module.constant_int(next.rhs())?.checked_neg(),
            _ => None,
        };
    }
    let id = module.defining_op(value).filter(|&op| depth < MOST_DEPTH && module.effects(op).is_pure())?;
    let op = &module[id];
    let strides: Vec<i64> =
        op.operands.iter().map(|&operand| stride(module, the_loop, operand, depth + 1)).collect::<Option<_>>()?;
    match (&op.kind, &strides[..]) {
        _ if op.regions.is_empty() && strides.iter().all(|&stride| stride == 0) => Some(0),
        (OpKind::Binary(BinaryOp::AddI), &[left, right]) => left.checked_add(right),
        (OpKind::Binary(BinaryOp::SubI), &[left, right]) => left.checked_sub(right),
        (OpKind::Binary(BinaryOp::MulI), &[left, 0]) => left.checked_mul(module.constant_int(op.rhs())?),
        (OpKind::Binary(BinaryOp::MulI), &[0, right]) => right.checked_mul(module.constant_int(op.lhs())?),
        (kind, &[only]) if only_spreads(kind) || *kind == OpKind::Cast(CastOp::ExtSI) => Some(only),
        _ => None,
    }
}
