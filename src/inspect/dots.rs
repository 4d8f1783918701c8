//! The sizes of a kernel's dots.

use itertools::Itertools;

use crate::analysis::clusters::main_loop;
use crate::ir::{Module, OpId, OpKind, ScaledFormat};

/// Every op, those of the main loop first.
pub fn main_loop_first(module: &Module) -> impl Iterator<Item = OpId> + use<> {
    main_loop(module).map_or(Vec::new(), |of| module.walk_inside(of)).into_iter().chain(module.walk()).unique()
}

/// The dot that the kernel is about.
pub fn main(module: &Module) -> Option<OpId> {
    main_loop_first(module).find(|&op| module[op].kind.is_dot())
}

/// M, N and K of a dot, after its batch if it has one. K counts elements, also where a byte holds two.
pub fn sizes(module: &Module, dot: OpId) -> Vec<usize> {
    let op = &module[dot];
    let is_packed = matches!(op.kind, OpKind::DotScaled { a_format: ScaledFormat::E2M1, a_along_k: true, .. });
    let depth = module.ty(op.operands[0]).shape().last().map(|depth| depth << u8::from(is_packed));
    module.ty(op.result()).shape().iter().copied().chain(depth).collect()
}

/// The shape and type of the main dot, such as "256×128×64 f16".
pub fn tile(module: &Module) -> Option<String> {
    let first = main(module)?;
    // In a scheduled file, each slice adds to the result of the one before.
    let next = |&dot: &OpId| {
        let adds_to_it = |&user: &OpId| {
            module[user].kind.is_dot()
                && module[user].operands[2] == module[dot].result()
                && module.parent(user) == module.parent(dot)
        };
        module.users(module[dot].result()).into_iter().find(adds_to_it)
    };
    let mut sizes = sizes(module, first);
    *sizes.last_mut()? *= std::iter::successors(Some(first), next).count();
    let scalar = match (&module[first].kind, module.ty(module[first].operands[0]).scalar()?) {
        (OpKind::DotScaled { a_format, .. }, _) => a_format.to_string(),
        (_, scalar) if scalar.is_fp8() => "fp8".into(),
        (_, scalar) => scalar.to_string(),
    };
    Some(format!("{} {scalar}", sizes.iter().join("×")))
}

/// The floating-point operations in one trip of the loop that does the most, not counting the loops inside it.
pub fn flop_per_iteration(module: &Module) -> Option<usize> {
    let innermost_loop = |op| module.ancestors(op).find(|&op| module[op].kind.is_loop());
    let dots = module.walk().into_iter().filter(|&op| module[op].kind.is_dot());
    let flop = dots.filter_map(|dot| Some((innermost_loop(dot)?, 2 * sizes(module, dot).iter().product::<usize>())));
    flop.into_grouping_map().sum().into_values().max()
}
