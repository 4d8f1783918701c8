//! The number of each op's operands and results, and the limits on functions.

use super::{Verdict, ensure};
use crate::ir::op::Class;
use crate::ir::template::Template;
use crate::ir::{Module, OpId, OpKind};
use crate::text::counted;

/// Some passes take time that grows with the square of each of these counts.
const MAX_FUNCTION_PARTS: usize = 1024;

pub fn check(module: &Module, id: OpId) -> Verdict {
    use OpKind::*;
    let op = &module[id];
    if matches!(op.kind, Func { .. }) {
        function_limits(module, id)?;
    }
    let given = op.required().len();
    let (least, most) = match (&op.kind, Template::of(op.kind.name())) {
        (Unknown { .. }, _) => return Ok(()),
        (LocalAlloc, _) => (0, 1),
        (Constant(_) | DenseConstant(_) | Func { .. }, _) => (0, 0),
        (For, _) => (3, usize::MAX),
        (Reduce { .. } | Scan { .. } | MapElementwise { .. } | Concat | WarpGroupDotWait { .. }, _) => (1, usize::MAX),
        (_, Some(template)) => {
            ensure(op.roles.iter().all(|role| template.roles.contains(role)), || {
                "has an optional operand of another op".into()
            })?;
            (template.fixed, if template.is_variadic { usize::MAX } else { template.fixed })
        }
        (_, None) => (0, usize::MAX),
    };
    ensure((least..=most).contains(&given), || {
        format!("needs {}, not {given}", counted(given.clamp(least, most), "operand"))
    })?;
    let results = match op.kind {
        For | If | While | ExecuteRegion { .. } | Call { .. } | InlineAsm { .. } => op.results.len(),
        Reduce { .. } | Scan { .. } | WarpGroupDotWait { .. } => given,
        MapElementwise { .. } => op.results.len().max(1),
        Split => 2,
        _ => usize::from(!matches!(op.kind.class(), Class::Write | Class::Pinned | Class::Terminator)),
    };
    ensure(op.results.len() == results, || format!("gives {}, not {}", counted(results, "result"), op.results.len()))
}

fn function_limits(module: &Module, function: OpId) -> Verdict {
    let counts = [
        (module[module.body()].ops().len(), "is one of", "functions"),
        (module[function].blocks().count(), "has", "blocks"),
        (module.arguments(function).len(), "has", "arguments"),
    ];
    counts.into_iter().try_for_each(|(count, verb, parts)| {
        ensure(count <= MAX_FUNCTION_PARTS, || format!("{verb} {count} {parts}, but the limit is {MAX_FUNCTION_PARTS}"))
    })
}
