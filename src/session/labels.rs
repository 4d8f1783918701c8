//! A few words for each op that matters to a schedule, such as "LDS → A".

use itertools::Itertools;

use crate::analysis::clusters::Activity;
use crate::inspect::dots;
use crate::inspect::sources::Sources;
use crate::ir::{Fenced, Module, OpId, OpKind, Value};

const LONGEST_NAME: usize = 7;

#[derive(Clone, Debug)]
pub struct Label {
    pub op: OpId,
    pub activity: Activity,
    pub text: String,
    /// The shape that it works on.
    pub detail: String,
}

/// Names a module's ops after the kernel arguments whose data they move.
pub struct Labels<'a> {
    module: &'a Module,
    sources: Sources<'a>,
}

impl<'a> Labels<'a> {
    pub fn of(module: &'a Module) -> Labels<'a> {
        Labels { module, sources: Sources::of(module) }
    }

    pub fn label(&self, op: OpId) -> Label {
        let module = self.module;
        let activity = Activity::of(module, op);
        let name = || {
            let name = module[op].operands.first().and_then(|&value| self.matrix_name(value));
            name.unwrap_or("regs".into())
        };
        let text = match (activity, &module[op].kind) {
            (Activity::Dot, _) => "dot".into(),
            (Activity::GlobalLoad, _) => format!("global → {}", name()),
            (Activity::GlobalStore, _) => format!("{} → global", name()),
            (Activity::Copy, _) => format!("copy {} → LDS", name()),
            (Activity::LdsLoad, _) => format!("LDS → {}", name()),
            (Activity::LdsStore, _) => format!("{} → LDS", name()),
            (_, OpKind::For | OpKind::While) => "inner loop".into(),
            (_, OpKind::InThreadTranspose) => format!("transpose {}", name()),
            (_, OpKind::SBarrier | OpKind::Barrier { fenced: Fenced::None }) => "s_barrier".into(),
            (_, OpKind::SetPrio { priority }) => format!("prio {priority}"),
            (_, OpKind::AsyncWait { pending }) => format!("wait({pending})"),
            (_, kind) => kind.name().split_once('.').map_or(kind.name(), |(_, rest)| rest).into(),
        };
        let sizes = if activity == Activity::Dot { dots::sizes(module, op) } else { shape(module, op) };
        Label { op, activity, text, detail: sizes.iter().join("×") }
    }

    /// Such as "A" for a value that comes from `a_ptr`.
    fn matrix_name(&self, value: Value) -> Option<String> {
        let name = self.sources.matrix(value)?.trim_end_matches("_ptr").trim_end_matches("_desc");
        let short: String = name.chars().take(LONGEST_NAME).collect();
        Some(if short.len() == 1 { short.to_uppercase() } else { short })
    }
}

fn shape(module: &Module, op: OpId) -> Vec<usize> {
    let values = module[op].results.iter().chain(&module[op].operands);
    let shaped = values.map(|&value| module.ty(value).shape()).find(|shape| !shape.is_empty());
    shaped.unwrap_or_default().to_vec()
}
