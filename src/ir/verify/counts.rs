//! The number of each op's operands and results.

use super::{Verdict, ensure};
use crate::ir::op::Class;
use crate::ir::template::Templates;
use crate::ir::{Module, OpId, OpKind};
use crate::text::counted;

pub fn check(module: &Module, id: OpId, templates: &mut Templates) -> Verdict {
    use OpKind::*;
    let op = &module[id];
    let given = op.required().len();
    let (least, most) = match (&op.kind, templates.get(op.kind.name())) {
        (Unknown { .. }, _) => return Ok(()),
        (LocalAlloc, _) => (0, 1),
        (Constant(_) | DenseConstant(_) | Func { .. }, _) => (0, 0),
        (For, _) => (3, usize::MAX),
        (Reduce { .. } | Scan { .. } | WarpGroupDotWait { .. }, _) => (1, usize::MAX),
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
        For | If | While | Call { .. } | InlineAsm { .. } => op.results.len(),
        Reduce { .. } | Scan { .. } | WarpGroupDotWait { .. } => given,
        Split => 2,
        _ => usize::from(!matches!(op.kind.class(), Class::Write | Class::Pinned | Class::Terminator)),
    };
    ensure(op.results.len() == results, || format!("gives {}, not {}", counted(results, "result"), op.results.len()))
}
