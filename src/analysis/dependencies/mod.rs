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
        hazard: Hazard,
        certain: bool,
    },
    /// Pointers are not compared, so any two accesses may meet.
    Global(Hazard),
    /// Copies, commits and waits that no token ties together keep their order.
    Wait,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hazard {
    ReadAfterWrite,
    WriteAfterRead,
    WriteAfterWrite,
}

#[derive(Clone, Debug)]
pub struct Graph {
    /// The body's own ops in order, without its `yield`. An op with regions stands for all that it holds.
    pub ops: Vec<OpId>,
    pub dependencies: Vec<Dependency>,
}

/// The nearest dependencies that keep an op from moving further within its iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub above: Option<Dependency>,
    pub below: Option<Dependency>,
}

impl Graph {
    pub fn of(module: &Module, of: &ForLoop) -> Graph {
        let ops = module[of.body].ops().iter().copied().filter(|&op| op != of.terminator).collect_vec();
        let mut dependencies = Vec::new();
        for &to in &ops {
            for (value, from, distance) in module.inputs(to).into_iter().filter_map(|value| producer(module, of, value))
            {
                dependencies.push(Dependency { from, to, reason: Reason::Value(value), distance });
            }
        }
        dependencies.extend(memory::dependencies(module, of, &ops));
        Graph { ops, dependencies: dependencies.into_iter().unique().collect() }
    }

    /// What the op waits for.
    pub fn leading_to(&self, op: OpId) -> impl Iterator<Item = &Dependency> {
        self.dependencies.iter().filter(move |dependency| dependency.to == op)
    }

    /// What waits for the op.
    pub fn out_of(&self, op: OpId) -> impl Iterator<Item = &Dependency> {
        self.dependencies.iter().filter(move |dependency| dependency.from == op)
    }

    pub fn limits(&self, op: OpId) -> Limits {
        let position = |op: OpId| self.ops.iter().position(|&other| other == op);
        let same_iteration = |dependency: &&Dependency| dependency.distance == 0;
        Limits {
            above: self
                .leading_to(op)
                .filter(same_iteration)
                .max_by_key(|dependency| position(dependency.from))
                .copied(),
            below: self.out_of(op).filter(same_iteration).min_by_key(|dependency| position(dependency.to)).copied(),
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
        matches!(self.reason, Reason::Value(_) | Reason::Lds { hazard: Hazard::ReadAfterWrite, .. })
    }

    /// Whether breaking it is known to change the result.
    pub fn is_certain(&self) -> bool {
        matches!(self.reason, Reason::Value(_) | Reason::Lds { certain: true, .. } | Reason::Wait)
    }

    /// Such as "the 256×64 LDS store overwrites the slot that the 256×32 LDS load reads".
    pub fn explain(&self, module: &Module) -> String {
        let (from, to) = (describe(module, self.from), describe(module, self.to));
        let through = |hazard: Hazard, place: &str| match hazard {
            Hazard::ReadAfterWrite => format!("{to} reads {place} that {from} writes"),
            Hazard::WriteAfterRead => format!("{to} overwrites {place} that {from} reads"),
            Hazard::WriteAfterWrite => format!("{to} overwrites {place} that {from} writes"),
        };
        let text = match self.reason {
            Reason::Value(_) => format!("{to} uses the result of {from}"),
            Reason::Lds { hazard, certain: true } => through(hazard, "the slot"),
            Reason::Lds { hazard, certain: false } => through(hazard, "what may be the slot"),
            Reason::Global(hazard) => through(hazard, "what may be the memory"),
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
fn producer(module: &Module, of: &ForLoop, mut value: Value) -> Option<(Value, OpId, usize)> {
    for distance in 0..=of.carried.len() {
        match of.slot_of(value) {
            Some(slot) => value = of.yielded[slot],
            None => {
                return module
                    .defining_op(value)
                    .filter(|&op| module.block_of(op) == of.body)
                    .map(|op| (value, op, distance));
            }
        }
    }
    None
}
