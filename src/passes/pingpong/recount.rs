//! The wait counts that Triton's pass leaves. The pipeline has no need of them: it counts again later.

use crate::ir::{Module, OpKind};
use crate::passes::waits;

/// Triton does not follow a token into the loop or branch that gave it, and so waits for more than it must.
pub fn as_triton(module: &mut Module) {
    waits::count_groups(module);
    for wait in module.walk() {
        let OpKind::AsyncWait { pending } = module[wait].kind else {
            continue;
        };
        let givers = module[wait].operands.iter().filter_map(|&token| module.defining_op(token));
        let commits = givers.filter(|&giver| !module[giver].regions.is_empty()).filter_map(|giver| {
            let block = module.block_of(giver);
            let between =
                &module[block].ops()[module.position(giver)..module.position(module.ancestor_in(block, wait)?)];
            Some(between.iter().filter(|&&op| module[op].kind == OpKind::AsyncCommit).count())
        });
        module[wait].kind = OpKind::AsyncWait { pending: commits.fold(pending, usize::min) };
    }
}
