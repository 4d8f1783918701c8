//! Finds the races of a schedule as cheaply as the kernel allows.
//!
//! Following synchronisation and LDS addresses needs no launch. A kernel is run only if that fails, as when a ring's
//! slot depends on an argument, or if it may race on global memory.

use std::sync::Arc;

use crate::analysis::clusters::Activity;
use crate::analysis::lds::Flow;
use crate::evaluate::check::{self, Finding};
use crate::evaluate::{Build, Missing, Part, Trial};
use crate::ir::flow::reachable;
use crate::ir::{Fenced, Module, OpId, OpKind, Value};
use crate::sim::launch::Monitor;

pub struct Judge<'a> {
    follows_synchronisation: bool,
    trials: Vec<Arc<Trial>>,
    monitor: &'a Monitor,
}

impl Judge<'_> {
    /// The judge that suits a build, and the races that it finds there.
    pub fn first_look(build: &Build) -> Part<(Judge<'_>, Vec<Finding>)> {
        let last = build.trace()?.finished()?;
        let workload = &build.workload;
        let quick = build.quick_races();
        let mut judge =
            Judge { follows_synchronisation: quick.is_ok(), trials: Vec::new(), monitor: &workload.monitor };
        let mut findings = quick.clone().cloned().unwrap_or_default();
        if quick.is_ok() && !may_race_on_global_memory(last) {
            return Ok((judge, findings));
        }
        let on_launches = match workload.given() {
            Some(given) => Ok(vec![given.clone()]),
            None => workload.made_up().cloned(),
        };
        let found = on_launches.and_then(|trials| {
            judge.trials = trials;
            judge.add_races_on_launches(last, &mut findings)
        });
        match (found, quick) {
            (Ok(()), _) => {}
            (Err(cause), Err(reason)) if has_loose_synchronisation(last) => {
                return Err(Missing::skipped(format!("{reason}; and {cause}")));
            }
            (Err(_), _) => judge.trials.clear(),
        }
        Ok((judge, findings))
    }

    pub fn races(&self, last: &Module) -> Part<Vec<Finding>> {
        let mut findings = Vec::new();
        if self.follows_synchronisation {
            findings = check::quick_races(last)?;
        }
        self.add_races_on_launches(last, &mut findings)?;
        Ok(findings)
    }

    fn add_races_on_launches(&self, last: &Module, findings: &mut Vec<Finding>) -> Part<()> {
        for trial in &self.trials {
            for finding in check::races_on(last, &trial.launch, self.monitor)? {
                if !findings.iter().any(|known| known.has_same_ops(&finding)) {
                    findings.push(finding);
                }
            }
        }
        Ok(())
    }
}

/// Without these ops, the barriers that our pass inserts order every access to LDS.
fn has_loose_synchronisation(module: &Module) -> bool {
    module.walk().into_iter().any(|op| {
        let is_bare = matches!(module[op].kind, OpKind::SBarrier | OpKind::Barrier { fenced: Fenced::None });
        is_bare || module[op].kind == OpKind::CondBarrier || Activity::of(module, op) == Activity::Copy
    })
}

/// Whether one op writes through a pointer argument that another op also uses.
fn may_race_on_global_memory(module: &Module) -> bool {
    let flow = Flow::of(module);
    let mut accesses: Vec<(OpId, Vec<Value>)> = Vec::new();
    for op in module.walk() {
        let effects = module.effects(op);
        if (effects.reads_global || effects.writes_global) && module[op].regions.is_empty() {
            accesses.push((op, pointer_arguments(module, &flow, op)));
        }
    }
    let writers = accesses.iter().filter(|(op, _)| module.effects(*op).writes_global);
    writers.into_iter().any(|(writer, written)| {
        accesses.iter().any(|(other, used)| other != writer && used.iter().any(|pointer| written.contains(pointer)))
    })
}

/// The kernel's arguments that an op's addresses point into.
fn pointer_arguments(module: &Module, flow: &Flow, op: OpId) -> Vec<Value> {
    let is_pointer = |value: &Value| module.ty(*value).pointee().is_some();
    let bases = |value: Value| {
        let mut bases = flow.sources(value).to_vec();
        if let Some(producer) = module.defining_op(value).filter(|&op| !module[op].kind.is_loop()) {
            bases.extend(&module[producer].operands);
        }
        bases.retain(is_pointer);
        bases
    };
    let pointers = reachable(module[op].operands.iter().copied().filter(is_pointer), bases);
    pointers.into_iter().filter(|&value| module.argument_attrs(value).is_some()).collect()
}
