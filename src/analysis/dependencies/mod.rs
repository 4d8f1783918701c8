//! What orders the ops of a loop's body: values, LDS slots, global memory and waits, within and across iterations.

mod memory;

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::clusters::describe;
use crate::ir::{ForLoop, Module, OpId, Value};

/// `to` must run after the `from` of `distance` iterations earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dependency {
    pub from: OpId,
    pub to: OpId,
    pub reason: Reason,
    pub distance: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    Value(Value),
    /// Not `certain` when the slots could not be worked out.
    Lds {
        conflict: Conflict,
        certain: bool,
    },
    /// Pointers are not compared, so any two accesses may meet.
    Global(Conflict),
    /// Copies, commits and waits that no token ties together keep their order.
    Wait,
}

/// Which of two accesses to the same memory write, the earlier one being named last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Conflict {
    ReadAfterWrite,
    WriteAfterRead,
    WriteAfterWrite,
}

impl Conflict {
    /// `None` for two reads.
    pub fn between(first_writes: bool, second_writes: bool) -> Option<Conflict> {
        match (first_writes, second_writes) {
            (true, false) => Some(Conflict::ReadAfterWrite),
            (false, true) => Some(Conflict::WriteAfterRead),
            (true, true) => Some(Conflict::WriteAfterWrite),
            (false, false) => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Graph {
    /// The body's own ops in order, without its `yield`. An op with regions stands for all that it holds.
    pub ops: Vec<OpId>,
    pub dependencies: Vec<Dependency>,
    /// For each op, the indices of the dependencies that it is an end of.
    by_op: FxHashMap<OpId, Vec<usize>>,
    positions: FxHashMap<OpId, usize>,
}

/// The nearest dependencies that keep an op from moving further within its iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub above: Option<Dependency>,
    pub below: Option<Dependency>,
}

impl Graph {
    pub fn of(module: &Module, for_loop: &ForLoop) -> Graph {
        let ops = module[for_loop.body].ops().iter().copied().filter(|&op| op != for_loop.terminator).collect_vec();
        let mut dependencies = Vec::new();
        for &to in &ops {
            for input in module.inputs(to) {
                if let Some((value, from, distance)) = producer(module, for_loop, input) {
                    dependencies.push(Dependency { from, to, reason: Reason::Value(value), distance });
                }
            }
        }
        dependencies.extend(memory::dependencies(module, for_loop, &ops));
        let dependencies = dependencies.into_iter().unique().collect_vec();
        let mut by_op: FxHashMap<OpId, Vec<usize>> = FxHashMap::default();
        for (index, dependency) in dependencies.iter().enumerate() {
            for end in [dependency.from, dependency.to].into_iter().dedup() {
                by_op.entry(end).or_default().push(index);
            }
        }
        let positions = ops.iter().copied().zip(0..).collect();
        Graph { ops, dependencies, by_op, positions }
    }

    fn touching(&self, op: OpId) -> impl Iterator<Item = &Dependency> {
        self.by_op.get(&op).into_iter().flatten().map(|&index| &self.dependencies[index])
    }

    /// What the op waits for.
    pub fn leading_to(&self, op: OpId) -> impl Iterator<Item = &Dependency> {
        self.touching(op).filter(move |dependency| dependency.to == op)
    }

    /// What waits for the op.
    pub fn out_of(&self, op: OpId) -> impl Iterator<Item = &Dependency> {
        self.touching(op).filter(move |dependency| dependency.from == op)
    }

    pub fn limits(&self, op: OpId) -> Limits {
        let before = self.leading_to(op).filter(|dependency| dependency.distance == 0);
        let after = self.out_of(op).filter(|dependency| dependency.distance == 0);
        Limits {
            above: before.max_by_key(|dependency| self.positions[&dependency.from]).copied(),
            below: after.min_by_key(|dependency| self.positions[&dependency.to]).copied(),
        }
    }

    /// The dependencies that the ops break in the order that they have in `reordered`.
    pub fn broken_in<'a>(&'a self, reordered: &'a Module) -> impl Iterator<Item = &'a Dependency> {
        self.dependencies.iter().filter(|dependency| {
            let Dependency { from, to, distance, .. } = **dependency;
            distance == 0
                && reordered.is_live(from)
                && reordered.is_live(to)
                && reordered.position(to) < reordered.position(from)
        })
    }

    /// Each op's pipeline stage, read from how many iterations pass before its work reaches the last dot.
    /// Ops whose work never does, such as barriers, have none.
    ///
    /// An op's *lead* is the shortest such distance. If the dot reads a slot that was stored one iteration earlier, from
    /// a load of that same iteration, the store and the load have a lead of 1. They are stage 0, and the dot is stage 1.
    pub fn stages(&self, module: &Module) -> FxHashMap<OpId, usize> {
        let last_dot = self.ops.iter().rfind(|&&op| module[op].kind.is_dot());
        let mut work: BTreeSet<(usize, OpId)> = last_dot.map(|&dot| (0, dot)).into_iter().collect();
        let mut leads = FxHashMap::default();
        while let Some((lead, op)) = work.pop_first() {
            if let Entry::Vacant(unseen) = leads.entry(op) {
                unseen.insert(lead);
                let feeding = self.leading_to(op).filter(|dependency| dependency.carries_data());
                work.extend(feeding.map(|dependency| (lead + dependency.distance, dependency.from)));
            }
        }
        let deepest = leads.values().copied().max().unwrap_or(0);
        leads.into_iter().map(|(op, lead)| (op, deepest - lead)).collect()
    }
}

impl Dependency {
    /// Whether `to` uses what `from` made, rather than only having to keep out of its way.
    fn carries_data(&self) -> bool {
        matches!(self.reason, Reason::Value(_) | Reason::Lds { conflict: Conflict::ReadAfterWrite, .. })
    }

    /// Whether breaking it is known to change the result.
    pub fn is_certain(&self) -> bool {
        matches!(self.reason, Reason::Value(_) | Reason::Lds { certain: true, .. } | Reason::Wait)
    }

    /// Such as "the LDS store of `x` (gemm.py:9) overwrites the slot that the LDS load of `x[k0]` (gemm.py:9) reads".
    pub fn explain(&self, module: &Module) -> String {
        let from = describe(module, self.from);
        let to = describe(module, self.to);
        let through = |conflict: Conflict, place: &str| match conflict {
            Conflict::ReadAfterWrite => format!("{to} reads {place} that {from} writes"),
            Conflict::WriteAfterRead => format!("{to} overwrites {place} that {from} reads"),
            Conflict::WriteAfterWrite => format!("{to} overwrites {place} that {from} writes"),
        };
        let text = match self.reason {
            Reason::Value(_) => format!("{to} uses the result of {from}"),
            Reason::Lds { conflict, certain: true } => through(conflict, "the slot"),
            Reason::Lds { conflict, certain: false } => through(conflict, "what may be the slot"),
            Reason::Global(conflict) => through(conflict, "what may be the memory"),
            Reason::Wait => format!("{to} must follow {from}, since only their order says which copies are waited for"),
        };
        match self.distance {
            0 => text,
            1 => format!("{text}, one iteration earlier"),
            distance => format!("{text}, {distance} iterations earlier"),
        }
    }
}

/// The result of the body that a value is, its op, and how many iterations ago that ran.
fn producer(module: &Module, for_loop: &ForLoop, mut value: Value) -> Option<(Value, OpId, usize)> {
    // Carried values that only pass each other on would go round for ever.
    for distance in 0..=for_loop.carried.len() {
        let Some(slot) = for_loop.slot_of(value) else {
            let op = module.defining_op(value)?;
            return if module.block_of(op) == for_loop.body { Some((value, op, distance)) } else { None };
        };
        value = for_loop.yielded[slot];
    }
    None
}
