//! Which of the kernel's buffers an access to global memory may touch.
//!
//! As in Triton, different arguments are taken not to overlap.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::ir::{Def, Module, OpId, OpKind, Role, Type, Value, flow};

/// The pointers, mostly the kernel's arguments, from which an op reads and to which it writes.
#[derive(Default)]
pub struct Footprint {
    reads: BTreeSet<Value>,
    writes: BTreeSet<Value>,
    /// Whether it acquires and looks at the result, as a wait for another workgroup does. Then any buffer may change.
    acquires: bool,
}

impl Footprint {
    pub fn of(module: &Module, op: OpId) -> Footprint {
        let mut footprint = Footprint::default();
        for op in module.walk_inside(op).into_iter().chain([op]) {
            if !module[op].kind.accesses_global() {
                continue;
            }
            if module[op].kind.acquires() && !module.users(module[op].result()).is_empty() {
                footprint.acquires = true;
            }
            let Some(pointer) = module[op].find(Role::Source) else {
                continue;
            };
            let effects = module.effects(op);
            if effects.reads_global {
                footprint.reads.extend(roots(module, pointer));
            }
            if effects.writes_global {
                footprint.writes.extend(roots(module, pointer));
            }
        }
        footprint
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
    pub fn conflicts_with(&self, other: &Footprint) -> bool {
        self.acquires || other.acquires || self.shares_written_buffer_with(other)
    }

    pub fn shares_written_buffer_with(&self, other: &Footprint) -> bool {
        !(self.writes.is_disjoint(&other.writes)
            && self.writes.is_disjoint(&other.reads)
            && self.reads.is_disjoint(&other.writes))
    }
}

/// A load in the user's words: "a (256×64 f16)".
pub fn describe_load(module: &Module, load: OpId) -> String {
    let source = roots(module, module[load].source()).into_iter().map(|root| describe_root(module, root)).join(" or ");
    let ty = module.ty(module[load].result());
    let element = ty.scalar().map_or("pointer".to_owned(), |scalar| scalar.to_string());
    match ty.shape() {
        [] => format!("{source} ({element})"),
        shape => format!("{source} ({} {element})", shape.iter().join("×")),
    }
}

fn describe_root(module: &Module, root: Value) -> String {
    match (module.value_name(root), module.def(root)) {
        (Some(name), _) => name.to_owned(),
        (None, Def::Argument(_, index)) => format!("arg{index}"),
        (None, Def::Result(..)) => "a computed pointer".to_owned(),
    }
}

/// The pointers that `pointer` may be computed from, and that are computed from no other.
fn roots(module: &Module, pointer: Value) -> BTreeSet<Value> {
    let mut roots = BTreeSet::new();
    for value in flow::reachable([pointer], |value| source_pointers(module, value)) {
        if source_pointers(module, value).is_empty() && module.kind_of(value) != Some(&OpKind::Poison) {
            roots.insert(value);
        }
    }
    roots
}

fn source_pointers(module: &Module, value: Value) -> Vec<Value> {
    let mut sources = sources(module, value);
    sources.retain(|&source| module.ty(source).pointee().is_some() || matches!(module.ty(source), Type::TensorDesc(_)));
    sources
}

/// Whether `value` may be computed from any of `others`, in any number of steps.
pub fn depends_on(module: &Module, value: Value, others: &FxHashSet<Value>) -> bool {
    flow::reachable([value], |value| sources(module, value)).iter().any(|source| others.contains(source))
}

/// The values that one may be computed from.
fn sources(module: &Module, value: Value) -> Vec<Value> {
    let owner = match module.def(value) {
        Def::Result(op, _) if module[op].regions.is_empty() => return module[op].operands.clone(),
        Def::Result(op, _) => Some(op),
        Def::Argument(block, _) => module[block].owner(),
    };
    let Some(owner) = owner else {
        return Vec::new();
    };
    match flow::slots(module, owner).iter().find(|slot| slot.values.contains(&value)) {
        Some(slot) => slot.incoming(module).collect(),
        None => Vec::new(),
    }
}
