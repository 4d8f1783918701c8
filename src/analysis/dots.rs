//! The sizes of a kernel's dots.

use itertools::Itertools;

use crate::ir::{Module, OpId, OpKind, ScaledFormat};

/// Every op, those of one loop first.
pub fn loop_first(module: &Module, the_loop: Option<OpId>) -> impl Iterator<Item = OpId> + use<> {
    let inside = the_loop.map_or(Vec::new(), |the_loop| module.walk_inside(the_loop));
    inside.into_iter().chain(module.walk()).unique()
}

/// The dot that gives the kernel its tile: the first of those that lie deepest in loops.
pub fn main(module: &Module) -> Option<OpId> {
    let depth = |&dot: &OpId| module.ancestors(dot).filter(|&op| module[op].kind.is_loop()).count();
    module.walk().into_iter().filter(|&op| module[op].kind.is_dot()).rev().max_by_key(depth)
}

/// M, N and K of a dot, after its batch if it has one. K counts elements, also where a byte holds two.
pub fn sizes(module: &Module, dot: OpId) -> Vec<usize> {
    let op = &module[dot];
    let is_packed = matches!(op.kind, OpKind::DotScaled { a_format: ScaledFormat::E2M1, a_along_k: true, .. });
    let depth = module.ty(op.lhs()).shape().last().map(|depth| depth << u8::from(is_packed));
    module.ty(op.result()).shape().iter().copied().chain(depth).collect()
}

/// M, N and K of the main dot.
pub fn main_sizes(module: &Module) -> Option<[usize; 3]> {
    sizes(module, main(module)?).last_chunk().copied()
}

/// The shape and type of the main dot, such as "256×128×64 f16".
pub fn tile(module: &Module) -> Option<String> {
    let first = main(module)?;
    // In a scheduled file, each slice adds to the result of the one before.
    let next = |&dot: &OpId| {
        let adds_to_it = |&user: &OpId| {
            module[user].kind.is_dot()
                && module[user].accumulator() == module[dot].result()
                && module.parent(user) == module.parent(dot)
        };
        module.users(module[dot].result()).into_iter().find(adds_to_it)
    };
    let mut sizes = sizes(module, first);
    *sizes.last_mut()? *= std::iter::successors(Some(first), next).count();
    let scalar = match (&module[first].kind, module.ty(module[first].lhs()).scalar()?) {
        (OpKind::DotScaled { a_format, .. }, _) => a_format.to_string(),
        (_, scalar) if scalar.is_fp8() => "fp8".into(),
        (_, scalar) => scalar.to_string(),
    };
    Some(format!("{} {scalar}", sizes.iter().join("×")))
}

/// The floating-point operations of a dot.
pub fn flop(module: &Module, dot: OpId) -> u64 {
    2 * sizes(module, dot).iter().map(|&size| size as u64).product::<u64>()
}
