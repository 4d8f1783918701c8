//! Puts the functions that a kernel calls into it, so that the passes see one function.

use std::sync::Arc;

use super::early_returns;
use crate::ir::{Location, Module, OpId, OpKind, Result, ValueMap};

/// Recursion, or calls that multiply, would otherwise never end.
const MAX_INLINED_OPS: usize = 50_000;

pub fn run(module: &mut Module) -> Result<()> {
    let kernel = module.kernel()?;
    let mut inlined = 0;
    loop {
        let calls: Vec<OpId> =
            module.walk_inside(kernel).into_iter().filter(|&op| callee(module, op).is_some()).collect();
        if calls.is_empty() {
            break;
        }
        for call in calls {
            inlined += inline(module, call)?;
            if inlined > MAX_INLINED_OPS {
                return Err(
                    module.error(call, format!("this call is recursive, or brings in more than {MAX_INLINED_OPS} ops"))
                );
            }
        }
    }
    for op in module.walk_inside(kernel) {
        if matches!(module[op].kind, OpKind::MapElementwise { .. }) && module.is_live(op) {
            early_returns::remove(module, op)?;
        }
    }
    for function in module.functions() {
        if function != kernel {
            module.erase(function);
        }
    }
    Ok(())
}

fn callee(module: &Module, op: OpId) -> Option<OpId> {
    let OpKind::Call { callee } = &module[op].kind else {
        return None;
    };
    module.function_named(callee)
}

/// Returns how many ops it copied.
fn inline(module: &mut Module, call: OpId) -> Result<usize> {
    let function = callee(module, call).expect("only calls are inlined");
    early_returns::remove(module, function)?;
    let body = module[function].entry(0).expect("a verified function has a body");
    if module.lineage(call).any(|earlier| module.ancestors(earlier).any(|around| around == function)) {
        return Err(module.error(call, "this call is recursive"));
    }
    let mut map: ValueMap = module[body].arguments.iter().copied().zip(module[call].operands.iter().copied()).collect();
    let ops = module[body].ops().to_vec();
    let (&exit, ops) = ops.split_last().expect("a verified block has a terminator");
    let mut builder = module.before(call);
    let copies: Vec<OpId> = ops.iter().map(|&op| builder.copy(op, &mut map)).collect();
    let caller = Arc::new(module[call].location.clone());
    for copy in copies {
        for op in [copy].into_iter().chain(module.walk_inside(copy)) {
            if *caller != Location::Unknown {
                let callee = Arc::new(module[op].location.clone());
                module[op].location = Location::CallSite { callee, caller: caller.clone() };
            }
        }
    }
    let results: Vec<_> = module[exit].operands.iter().map(|value| map[value]).collect();
    module.replace_op(call, &results);
    Ok(module.walk_inside(function).len())
}
