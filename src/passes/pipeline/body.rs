//! A loop's body as the pipeliner sees it: a list of ops, and what each needs from the others.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{ForLoop, Module, OpId, OpKind, Value};

pub struct Body {
    pub for_loop: ForLoop,
    /// In program order, without the terminator. An op with regions counts as one.
    pub ops: Vec<OpId>,
    links: FxHashMap<OpId, Links>,
}

#[derive(Default)]
struct Links {
    producers: Vec<OpId>,
    carried_producers: Vec<OpId>,
    users: Vec<OpId>,
}

impl Body {
    pub fn new(module: &Module, for_loop: ForLoop) -> Body {
        let mut ops = module[for_loop.body].ops().to_vec();
        ops.pop();
        let mut links: FxHashMap<_, _> = ops.iter().map(|&op| (op, Links::default())).collect();
        for &op in &ops {
            for input in module.inputs(op).into_iter().unique() {
                let slot = for_loop.slot_of(input);
                let value = slot.map_or(input, |slot| for_loop.yielded[slot]);
                let Some(producer) = module.defining_op(value).filter(|producer| links.contains_key(producer)) else {
                    continue;
                };
                if slot.is_some() {
                    links.entry(op).or_default().carried_producers.push(producer);
                } else {
                    links.entry(op).or_default().producers.push(producer);
                    links.entry(producer).or_default().users.push(op);
                }
            }
        }
        Body { for_loop, ops, links }
    }

    /// Every loop's body, an outer one before those inside it.
    pub fn all(module: &Module) -> Vec<Body> {
        module.for_loops().into_iter().map(|for_loop| Body::new(module, for_loop)).collect()
    }

    /// The same loop after a change.
    pub fn refreshed(&self, module: &Module) -> Body {
        Body::new(module, module.for_loop(self.for_loop.op).expect("a loop stays a loop"))
    }

    /// The ops whose results of the same iteration it uses.
    pub fn producers(&self, op: OpId) -> &[OpId] {
        &self.links[&op].producers
    }

    /// The ops whose results of the iteration before it uses.
    pub fn carried_producers(&self, op: OpId) -> &[OpId] {
        &self.links[&op].carried_producers
    }

    pub fn users(&self, op: OpId) -> &[OpId] {
        &self.links[&op].users
    }

    /// The op of the body that defines a value.
    pub fn producer(&self, module: &Module, value: Value) -> Option<OpId> {
        module.defining_op(value).filter(|op| self.links.contains_key(op))
    }

    /// The ops that depend on `source` within one iteration.
    pub fn downstream(&self, source: OpId) -> FxHashSet<OpId> {
        let mut found = FxHashSet::default();
        for &op in &self.ops {
            if self.producers(op).iter().any(|producer| *producer == source || found.contains(producer)) {
                found.insert(op);
            }
        }
        found
    }

    pub fn loads(&self, module: &Module) -> Vec<OpId> {
        self.ops.iter().copied().filter(|&op| is_load(module, op)).collect()
    }
}

pub fn is_load(module: &Module, op: OpId) -> bool {
    matches!(module[op].kind, OpKind::Load { .. } | OpKind::DescriptorLoad { .. })
}
