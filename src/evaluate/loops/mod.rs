//! The loops with dots, and the one definition of the main loop: the one that executes the most matrix work.
//!
//! Loops are listed and chosen in the kernel as it was read. [`Loops::chosen_in`] finds the chosen one in any later
//! step, and [`in_machine_code`] in an HSACO.

mod machine;
mod stages;

use std::num::NonZeroUsize;
use std::sync::Arc;

use anyhow::{Result, ensure};

pub use machine::{MachineLoop, in_machine_code, matrix_loops};
pub use stages::MachineStage;

use super::launches::trip_limit;
use crate::analysis::clusters::place;
use crate::analysis::dots;
use crate::ir::{Module, OpId, OpKind};
use crate::passes::{Decision, DecisionId, Outcome, Pass, Trace};
use crate::sim::interpret::Trips;
use crate::text::counted;

/// The trips that a loop is taken to make when no run tells them and its bounds set no limit.
const ASSUMED_TRIPS: u64 = 64;

/// A loop that has dots of its own, outside its inner loops.
#[derive(Clone, Debug)]
pub struct DotLoop {
    /// From 1, in program order. `--loop` takes it.
    pub number: usize,
    pub op: OpId,
    pub dots: Vec<OpId>,
    pub flop_per_iteration: u64,
    /// Its share of the matrix work that the loops execute.
    pub share: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Loops {
    pub all: Vec<DotLoop>,
    source: Option<Arc<Module>>,
    main: usize,
    chosen: usize,
}

impl Loops {
    /// `count_trips` is called only if there is a choice to make.
    pub fn of(
        source: &Arc<Module>,
        wanted: Option<NonZeroUsize>,
        count_trips: impl FnOnce() -> Option<Trips>,
    ) -> Result<Loops> {
        let mut all = dot_loops(source);
        let trips = if all.len() > 1 { count_trips() } else { None };
        weigh(&mut all, source, trips);
        let mut main = 0;
        for (index, candidate) in all.iter().enumerate() {
            if candidate.share > all[main].share {
                main = index;
            }
        }
        let chosen = match wanted {
            Some(number) => index_of(number, all.len())?,
            None => main,
        };
        Ok(Loops { all, source: Some(source.clone()), main, chosen })
    }

    pub fn main(&self) -> Option<&DotLoop> {
        self.all.get(self.main)
    }

    /// The loop that is shown and timed: the user's pick, or else the main one.
    pub fn chosen(&self) -> Option<&DotLoop> {
        self.all.get(self.chosen)
    }

    /// The chosen loop in a later step. In a kernel without dots in loops, it is the first loop.
    pub fn chosen_in(&self, module: &Module) -> Option<OpId> {
        match self.chosen() {
            Some(chosen) => self.locate(chosen, module),
            None => module.walk().into_iter().find(|&op| module[op].kind == OpKind::For),
        }
    }

    /// One of the loops in a later step, or in another compiler's build of the kernel.
    pub fn locate(&self, wanted: &DotLoop, module: &Module) -> Option<OpId> {
        let source = self.source.as_ref()?;
        let candidates = dot_loops(module);
        if !Arc::ptr_eq(&source.source, &module.source) {
            return self.locate_by_order(wanted, module, &candidates);
        }
        if let Some(same) = candidates.iter().find(|other| module.lineage(other.op).any(|op| op == wanted.op)) {
            return Some(same.op);
        }
        // Flattening makes one loop of a nest, so only the dots show where the inner loop went.
        let holds_its_dots = |other: &&DotLoop| {
            other.dots.iter().flat_map(|&dot| module.lineage(dot)).any(|dot| wanted.dots.contains(&dot))
        };
        let innermost = candidates.iter().filter(holds_its_dots).max_by_key(|other| module.ancestors(other.op).count());
        innermost.map(|other| other.op)
    }

    /// Passes keep the innermost loops in order, though they may move dots into the loops around them.
    fn locate_by_order(&self, wanted: &DotLoop, module: &Module, candidates: &[DotLoop]) -> Option<OpId> {
        let ours = innermost(self.source.as_ref()?, &self.all);
        let theirs = innermost(module, candidates);
        match ours.iter().position(|other| other.op == wanted.op) {
            Some(position) if ours.len() == theirs.len() => Some(theirs[position].op),
            _ if self.all.len() == candidates.len() => Some(candidates[wanted.number - 1].op),
            _ => None,
        }
    }

    /// The loops that have no loop with dots inside them.
    pub fn innermost(&self) -> Vec<&DotLoop> {
        self.source.as_ref().map_or(Vec::new(), |source| innermost(source, &self.all))
    }

    /// The listed loop that is nearest around an op of a later step, or is that op.
    pub fn around(&self, op: OpId, module: &Module) -> Option<&DotLoop> {
        let located: Vec<Option<OpId>> = self.all.iter().map(|listed| self.locate(listed, module)).collect();
        for ancestor in module.ancestors(op) {
            if let Some(index) = located.iter().rposition(|&place| place == Some(ancestor)) {
                return Some(&self.all[index]);
            }
        }
        None
    }

    /// Such as "loop 2 (attention.py:41)". The loops that one helper gives are told apart by their calls.
    pub fn name(&self, listed: &DotLoop) -> String {
        let Some((source, own)) = self.source.as_ref().and_then(|source| Some((source, place(source, listed.op)?)))
        else {
            return format!("loop {}", listed.number);
        };
        match source[listed.op].location.calls()[..] {
            [call, _, ..] => format!("loop {} ({own}, called from {call})", listed.number),
            _ => format!("loop {} ({own})", listed.number),
        }
    }

    /// The decision that gave a loop its stages or its pingpong, or the one on all loops where that pass made only one.
    pub fn schedule<'t>(&self, listed: Option<&DotLoop>, trace: &'t Trace) -> Option<&'t Decision> {
        let module = trace.module_after(Pass::Pingpong);
        let located = listed.and_then(|listed| self.locate(listed, module));
        let mut verdicts = Vec::new();
        for (pass, decision) in trace.decisions() {
            let is_on_a_loop = decision.subject.is_none_or(|op| module.get(op).is_some_and(|op| op.kind.is_loop()));
            let is_a_schedule =
                pass == Pass::Pingpong || pass == Pass::ConvertWarpPipeline && decision.id == Some(DecisionId::Offset);
            if is_a_schedule && decision.outcome != Outcome::Warning && is_on_a_loop {
                verdicts.push(decision);
            }
        }
        let own = verdicts.iter().find(|decision| located.is_some() && decision.subject == located);
        own.or(verdicts.first().filter(|only| verdicts.len() == 1 && only.outcome == Outcome::Declined)).copied()
    }
}

/// The index of the loop that `--loop` names.
fn index_of(number: NonZeroUsize, count: usize) -> Result<usize> {
    ensure!(number.get() <= count, "there is no loop {number}: the kernel has {} with dots", counted(count, "loop"));
    Ok(number.get() - 1)
}

/// The innermost loop around an op.
pub fn loop_around(module: &Module, op: OpId) -> Option<OpId> {
    module.ancestors(op).find(|&ancestor| module[ancestor].kind.is_loop())
}

fn dot_loops(module: &Module) -> Vec<DotLoop> {
    let ops = module.walk();
    let all_dots: Vec<OpId> = ops.iter().copied().filter(|&op| module[op].kind.is_dot()).collect();
    let mut found: Vec<DotLoop> = Vec::new();
    for op in ops.into_iter().filter(|&op| module[op].kind.is_loop()) {
        let dots: Vec<OpId> = all_dots.iter().copied().filter(|&dot| loop_around(module, dot) == Some(op)).collect();
        if !dots.is_empty() {
            let flop_per_iteration = dots.iter().map(|&dot| dots::flop(module, dot)).sum();
            found.push(DotLoop { number: found.len() + 1, op, dots, flop_per_iteration, share: 1.0 });
        }
    }
    found
}

fn innermost<'a>(module: &Module, loops: &'a [DotLoop]) -> Vec<&'a DotLoop> {
    let holds = |outer: &DotLoop, inner: &DotLoop| module.ancestors(inner.op).skip(1).any(|op| op == outer.op);
    loops.iter().filter(|outer| !loops.iter().any(|inner| holds(outer, inner))).collect()
}

/// Gives each loop its share of the matrix work, from a run's trips if any loop ran, and else from the loops' bounds.
fn weigh(loops: &mut [DotLoop], module: &Module, trips: Option<Trips>) {
    let trips = trips.filter(|trips| loops.iter().any(|listed| trips.total(listed.op) > 0));
    for listed in loops.iter_mut() {
        let executed = match &trips {
            Some(trips) => trips.total(listed.op) as f64,
            None => assumed_trips(module, listed.op),
        };
        listed.share = executed * listed.flop_per_iteration as f64;
    }
    let total: f64 = loops.iter().map(|listed| listed.share).sum();
    for listed in loops {
        listed.share /= total.max(1.0);
    }
}

fn assumed_trips(module: &Module, the_loop: OpId) -> f64 {
    let nest = module.ancestors(the_loop).filter(|&op| module[op].kind.is_loop());
    nest.map(|op| trip_limit(module, op).unwrap_or(ASSUMED_TRIPS) as f64).product()
}
