//! Everything that shares a buffer with one LDS load, through any loops and branches. All of it changes together.

use indexmap::IndexSet;
use itertools::Itertools;

use crate::analysis::clusters::{Activity, describe};
use crate::analysis::lds::Flow;
use crate::ir::{Module, OpId, OpKind, Uses, Value};
use crate::passes::{Criterion, Decision};
use crate::text::counted;

#[derive(Default)]
pub struct Network {
    pub views: IndexSet<Value>,
    /// The `local_store`s, and the `local_alloc`s that have contents.
    pub stores: IndexSet<OpId>,
    pub global_loads: IndexSet<OpId>,
    /// Ops that use the buffer in a way that the transpose cannot follow.
    other_users: IndexSet<OpId>,
    /// Whether the buffer or its contents come from a function's caller or a loop's counter.
    is_open: bool,
}

impl Network {
    pub fn around(module: &Module, flow: &Flow, uses: &Uses, buffer: Value) -> Network {
        let mut network = Network { views: IndexSet::from([buffer]), ..Network::default() };
        let mut next = 0;
        while let Some(&view) = network.views.get_index(next) {
            network.views.extend(flow.sources(view).iter().chain(flow.targets(view)));
            network.is_open |= module.defining_op(view).is_none() && flow.sources(view).is_empty();
            for op in module.defining_op(view).into_iter().chain(uses[view].iter().map(|usage| usage.op)) {
                network.visit(module, op);
            }
            next += 1;
        }
        for origin in network.stores.iter().flat_map(|&store| flow.origins(module[store].value())) {
            match module.defining_op(origin) {
                Some(op) if matches!(module[op].kind, OpKind::Load { .. }) => {
                    network.global_loads.insert(op);
                }
                Some(_) => {}
                None => network.is_open = true,
            }
        }
        network
    }

    fn visit(&mut self, module: &Module, id: OpId) {
        use OpKind::*;
        let op = &module[id];
        match op.kind {
            LocalStore | LocalAlloc if module.lds_written(id).is_some() => {
                self.stores.insert(id);
            }
            MemDescIndex => self.views.extend([op.buffer(), op.result()]),
            LocalAlloc | LocalLoad | LocalDealloc | For | If | While | Yield | Condition | Branch | CondBranch => {}
            _ => self.other_users.extend([id]),
        }
    }

    pub fn check(&self, module: &Module, name: &str, decision: &mut Decision) {
        if self.other_users.iter().any(|&op| Activity::of(module, op) == Activity::Copy) {
            decision.check(
                Criterion::ThroughRegisters,
                false,
                format!("{name} is copied straight to LDS, and never passes through registers"),
            );
            return;
        }
        for user in self.other_users.iter().map(|&op| describe(module, op)).unique() {
            decision.check(
                Criterion::NoOtherBufferUsers,
                false,
                format!("{user} also uses the buffer, and its layout cannot be changed"),
            );
        }
        if self.is_open {
            decision.check(
                Criterion::NotFromCaller,
                false,
                "the buffer or its contents come from the function's caller",
            );
        }
        let loads = self.global_loads.len();
        let stores = self.stores.len();
        let reach = if loads == 1 { "goes" } else { "go" };
        decision.check(
            Criterion::FromGlobalLoads,
            loads > 0,
            format!(
                "{} {reach} straight to the buffer, through {}",
                counted(loads, "global load"),
                counted(stores, "LDS store")
            ),
        );
    }
}
