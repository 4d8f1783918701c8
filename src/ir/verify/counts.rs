//! The number of each op's operands and results.

use super::{Verdict, ensure};
use crate::ir::template::Templates;
use crate::ir::{Module, OpId, OpKind};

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
    ensure((least..=most).contains(&given), || format!("needs {least} operands, not {given}"))?;
    let results = match op.kind {
        For | If | While | Call { .. } | InlineAsm { .. } => op.results.len(),
        Reduce { .. } | Scan { .. } | WarpGroupDotWait { .. } => given,
        Split => 2,
        _ => usize::from(gives_a_value(&op.kind)),
    };
    ensure(op.results.len() == results, || format!("gives {results} results, not {}", op.results.len()))
}

fn gives_a_value(kind: &OpKind) -> bool {
    use OpKind::*;
    kind.is_elementwise()
        || kind.is_view()
        || kind.is_dot()
        || matches!(
            kind,
            Constant(_)
                | DenseConstant(_)
                | Poison
                | ProgramId { .. }
                | NumPrograms { .. }
                | MakeRange { .. }
                | Splat
                | Unsplat
                | ExpandDims { .. }
                | Broadcast
                | Reshape { .. }
                | Trans { .. }
                | Join
                | Cat
                | Gather { .. }
                | Histogram
                | Load { .. }
                | AtomicRmw { .. }
                | AtomicCas { .. }
                | DescriptorLoad { .. }
                | ConvertLayout
                | Fp4ToFp { .. }
                | LocalAlloc
                | LocalLoad
                | AsyncCopy { .. }
                | AsyncCommit
                | AsyncWait { .. }
                | InstructionWait { .. }
                | GlobalScratchAlloc { .. }
                | ThreadId
                | InThreadTranspose
                | UpcastMxfp { .. }
                | ScaledUpcastFp4 { .. }
                | ScaledUpcastFp8
                | LocalLoadPackedTransposed
                | BufferLoad { .. }
                | BufferAtomicRmw { .. }
                | BufferLoadToLocal { .. }
                | BufferPointers { .. }
        )
}
