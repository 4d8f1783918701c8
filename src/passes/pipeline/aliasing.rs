//! Which of the kernel's buffers an access to global memory may touch.
//!
//! As in Triton, different arguments are taken not to overlap.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::ir::{Def, Module, OpId, OpKind, Role, Type, Value, flow};

/// The pointers, mostly the kernel's arguments, from which an op reads and to which it writes.
#[derive(Default)]
pub struct Reach {
    reads: BTreeSet<Value>,
    writes: BTreeSet<Value>,
    /// Whether it acquires and looks at the result, as a wait for another workgroup does. Then any buffer may change.
    acquires: bool,
}

impl Reach {
    pub fn of(module: &Module, op: OpId) -> Reach {
        let mut reach = Reach::default();
        for op in module.walk_inside(op).into_iter().chain([op]).filter(|&op| module[op].regions.is_empty()) {
            let (effects, Some(pointer)) = (module.effects(op), module[op].find(Role::Source)) else {
                continue;
            };
            if module[op].kind.acquires() && !module.users(module[op].result()).is_empty() {
                reach.acquires = true;
            }
            if effects.reads_global {
                reach.reads.extend(roots(module, pointer));
            }
            if effects.writes_global {
                reach.writes.extend(roots(module, pointer));
            }
        }
        reach
    }

    pub fn is_empty(&self) -> bool {
        self.reads.is_empty() && self.writes.is_empty()
    }

    pub fn reads_what_it_writes(&self) -> bool {
        !self.reads.is_disjoint(&self.writes)
    }

    pub fn acquires(&self) -> bool {
        self.acquires
    }

    /// Whether the order of the two ops can matter.
    pub fn conflicts_with(&self, other: &Reach) -> bool {
        self.acquires || other.acquires || self.shares_written_buffer_with(other)
    }

    pub fn shares_written_buffer_with(&self, other: &Reach) -> bool {
        !(self.writes.is_disjoint(&other.writes)
            && self.writes.is_disjoint(&other.reads)
            && self.reads.is_disjoint(&other.writes))
    }
}

/// A load in the user's words: "a (256×64 f16)".
pub fn describe_load(module: &Module, load: OpId) -> String {
    let name = |root| match (module.value_name(root), module.def(root)) {
        (Some(name), _) => name.to_owned(),
        (None, Def::Argument(_, index)) => format!("arg{index}"),
        (None, Def::Result(..)) => "a computed pointer".to_owned(),
    };
    let source = roots(module, module[load].source()).into_iter().map(name).join(" or ");
    let ty = module.ty(module[load].result());
    let element = ty.scalar().map_or("pointer".to_owned(), |scalar| scalar.to_string());
    format!("{source} ({})", format!("{} {element}", ty.shape().iter().join("×")).trim_start())
}

fn roots(module: &Module, pointer: Value) -> BTreeSet<Value> {
    let is_pointer =
        |&value: &Value| module.ty(value).pointee().is_some() || matches!(module.ty(value), Type::TensorDesc(_));
    let pointers = |value| sources(module, value).into_iter().filter(is_pointer).collect_vec();
    let is_root = |&value: &Value| pointers(value).is_empty() && module.kind_of(value) != Some(&OpKind::Poison);
    flow::reachable([pointer], pointers).into_iter().filter(is_root).collect()
}

/// The values that one may be computed from.
fn sources(module: &Module, value: Value) -> Vec<Value> {
    let op = match module.def(value) {
        Def::Result(op, _) if module[op].regions.is_empty() => return module[op].operands.clone(),
        Def::Result(op, _) => Some(op),
        Def::Argument(block, _) => module[block].owner(),
    };
    let slots = op.map_or(Vec::new(), |op| flow::slots(module, op));
    slots.iter().filter(|slot| slot.values.contains(&value)).flat_map(|slot| slot.incoming(module)).collect()
}
