//! A few words for each op that matters to a schedule, such as "LDS → A".

use itertools::Itertools;

use crate::analysis::clusters::{Activity, STAGE};
use crate::analysis::dots;
use crate::analysis::sources::Sources;
use crate::ir::{Fenced, Module, OpId, OpKind, Role, Value};

const LONGEST_NAME: usize = 7;

#[derive(Clone, Debug)]
pub struct Label {
    pub op: OpId,
    pub activity: Activity,
    pub text: String,
    /// For an op that moves data, the two ends that `text` joins with an arrow.
    pub route: Option<Route>,
    /// The shape that it works on.
    pub detail: String,
}

#[derive(Clone, Debug)]
pub struct Route {
    pub from: String,
    pub to: String,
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
        let route = self.route(op, activity);
        let text = match (&route, &module[op].kind) {
            (Some(Route { from, to }), _) => format!("{from} → {to}"),
            _ if activity == Activity::Dot => "dot".into(),
            _ if module[op].attrs.has(STAGE) => "the stage".into(),
            (_, OpKind::For | OpKind::While) => "inner loop".into(),
            (_, OpKind::InThreadTranspose) => format!("transpose {}", self.data_name(op)),
            (_, OpKind::SBarrier | OpKind::Barrier { fenced: Fenced::None }) => "s_barrier".into(),
            (_, OpKind::SetPrio { priority }) => format!("prio {priority}"),
            (_, OpKind::AsyncWait { pending }) => format!("wait({pending})"),
            (_, kind) => kind.name().split_once('.').map_or(kind.name(), |(_, rest)| rest).into(),
        };
        let sizes = if activity == Activity::Dot { dots::sizes(module, op) } else { shape(module, op) };
        Label { op, activity, text, route, detail: sizes.iter().join("×") }
    }

    fn route(&self, op: OpId, activity: Activity) -> Option<Route> {
        let (from, to) = match activity {
            Activity::GlobalLoad => ("global".into(), self.data_name(op)),
            Activity::GlobalStore => (self.data_name(op), "global".into()),
            Activity::Copy => (format!("copy {}", self.data_name(op)), "LDS".into()),
            Activity::LdsLoad => ("LDS".into(), self.data_name(op)),
            Activity::LdsStore => (self.data_name(op), "LDS".into()),
            _ => return None,
        };
        Some(Route { from, to })
    }

    /// The matrix whose data the op moves, or "regs" if that is not known.
    fn data_name(&self, op: OpId) -> String {
        let name = self.module[op].find(Role::Source).and_then(|value| self.matrix_name(value));
        name.unwrap_or("regs".into())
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
