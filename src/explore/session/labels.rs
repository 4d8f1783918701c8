//! A few words for each op that matters to a schedule, such as "LDS → A".

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::analysis::clusters::Activity;
use crate::analysis::lds::{Aliases, Flow};
use crate::ir::{Fenced, Module, OpId, OpKind, ScaledFormat, Value};

const LONGEST_NAME: usize = 7;

#[derive(Clone, Debug)]
pub struct Label {
    pub op: OpId,
    pub activity: Activity,
    pub text: String,
    /// The shape that it works on, or what else there is to say.
    pub detail: String,
}

/// Names a module's ops after the kernel arguments whose data they move.
pub struct Labels<'a> {
    module: &'a Module,
    flow: Flow,
    aliases: Aliases,
    /// Each view of LDS that is written, and where its data comes from.
    writes: Vec<(Value, Value)>,
}

impl<'a> Labels<'a> {
    pub fn of(module: &'a Module) -> Labels<'a> {
        let write = |op| Some((module.lds_written(op)?, *module[op].operands.first()?));
        let writes = module.walk().into_iter().filter_map(write).collect();
        Labels { module, flow: Flow::of(module), aliases: Aliases::of(module), writes }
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
        let detail = if activity == Activity::Dot { dot_shape(module, op, 1) } else { shape(module, op) };
        Label { op, activity, text, detail }
    }

    /// The kernel argument that a value points into or was loaded from: "A" for `a_ptr`.
    pub fn matrix_name(&self, value: Value) -> Option<String> {
        let module = self.module;
        let mut seen = FxHashSet::default();
        let mut open = vec![value];
        while let Some(value) = open.pop() {
            if module.argument_attrs(value).is_some() && module.ty(value).scalar().is_none() {
                let name = module.value_name(value)?.trim_end_matches("_ptr").trim_end_matches("_desc");
                let short: String = name.chars().take(LONGEST_NAME).collect();
                return Some(if short.len() == 1 { short.to_uppercase() } else { short });
            }
            if seen.insert(value) {
                open.extend(self.sources(value).into_iter().rev());
            }
        }
        None
    }

    /// Where a value's data comes from, the likeliest first.
    fn sources(&self, value: Value) -> Vec<Value> {
        if self.module.ty(value).as_memdesc().is_some() {
            let writes = self.writes.iter().filter(|(view, _)| self.aliases.share_an_allocation(*view, value));
            return writes.map(|&(_, data)| data).collect();
        }
        match self.module.defining_op(value).map(|op| &self.module[op]) {
            Some(op) if op.kind.is_dot() => Vec::new(),
            Some(op) if self.flow.sources(value).is_empty() => op.operands.clone(),
            _ => self.flow.sources(value).to_vec(),
        }
    }
}

/// M×N×K of so many dots like this one along K.
pub fn dot_shape(module: &Module, dot: OpId, slices: usize) -> String {
    let result = module.ty(module[dot].result()).shape();
    let is_packed = matches!(module[dot].kind, OpKind::DotScaled { a_format: ScaledFormat::E2M1, a_along_k: true, .. });
    let depth = module.ty(module[dot].operands[0]).shape().last().map(|depth| (depth * slices) << u8::from(is_packed));
    result.iter().copied().chain(depth).join("×")
}

fn shape(module: &Module, op: OpId) -> String {
    let values = module[op].results.iter().chain(&module[op].operands);
    let shaped = values.map(|&value| module.ty(value).shape()).find(|shape| !shape.is_empty());
    shaped.unwrap_or_default().iter().join("×")
}
