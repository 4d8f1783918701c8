//! The pingpong step under a plan: the plan orders the loops that it lists, and Triton's rules order the others.

use std::sync::Arc;

use strum::IntoEnumIterator;

use super::plan::{self, Caution, Misfit, Plan};
use super::{Context, Decision, DecisionId, FrontEnd, Options, Pass, SubStep, Trace, pingpong, waits};
use crate::analysis::clusters;
use crate::ir::{self, Error, Module, OpId, OpKind, Result};
use crate::text::counted;

impl Trace {
    /// As [`Trace::run_through`], with a plan. One that does not fit is a failure of the pingpong pass.
    pub fn planned(module: Arc<Module>, done: Pass, last: Pass, options: &Options, plan: &Plan) -> Trace {
        let before = Pass::iter().rfind(|&pass| pass < Pass::Pingpong).unwrap_or(Pass::Input);
        let unplanned = Trace::run_through(module, done, before, options);
        if unplanned.failure.is_some() {
            return unplanned;
        }
        let planned = if done > Pass::CACHED {
            Err(Error::new(
                "the kernel's LDS is already allocated, so no plan fits it: pass its .ttir or .ttgir instead",
            ))
        } else {
            unplanned.with_plan(done, plan, SubStep::Plan)
        };
        match planned {
            Ok(mut trace) => {
                trace.steps.retain(|step| step.pass <= last);
                trace.failure.take_if(|(pass, _)| *pass > last);
                trace
            }
            Err(error) => {
                let mut trace = unplanned;
                trace.failure = Some((Pass::Pingpong, error));
                trace
            }
        }
    }

    /// The module that a plan's names refer to.
    pub fn before_pingpong(&self) -> &Arc<Module> {
        &self.steps.iter().rfind(|step| step.pass < Pass::Pingpong).expect("a trace starts with its input").module
    }

    /// The plan of the schedule that the trace has, whoever made it.
    pub fn plan(&self) -> Plan {
        Plan::read(self.before_pingpong(), self.module_after(Pass::Pingpong))
    }

    /// The trace with one more step after those of pingpong, in which the plan is applied. The later passes run again.
    ///
    /// `done` is the last pass that the trace's input had been through. The error says why the plan does not fit.
    pub fn with_plan(&self, done: Pass, plan: &Plan, part: SubStep) -> Result<Trace> {
        if let Some((pass, error)) = &self.failure
            && *pass < Pass::Pingpong
        {
            return Err(error.clone());
        }
        let input = self.before_pingpong();
        let mut module = plan::apply_patches(input, &plan.patches).map_err(|misfit| refusal("the kernel", &misfit))?;
        let loops = plan::plannable_loops(input);
        let mut planned_loops = Vec::new();
        for planned in &plan.loops {
            let Some(&loop_op) = loops.get(planned.number - 1) else {
                let misfit = Misfit::Other(format!("it has {}", counted(loops.len(), "loop")));
                return Err(refusal(&format!("the kernel, in which it orders loop {}", planned.number), &misfit));
            };
            module = plan::apply(input, &module, loop_op, planned, Caution::Full)
                .map_err(|misfit| refusal(&format!("loop {}", planned.number), &misfit))?;
            planned_loops.push(loop_op);
        }

        let mut cx = Context::new(&self.options);
        if FrontEnd::for_options(&self.options).passes_after(done).contains(&Pass::Pingpong) {
            pingpong::run_except(&mut module, &mut cx, &planned_loops);
        }
        // The counts in a finished file may have been set by hand, so they change only if they have to.
        if commits_and_waits(input) != commits_and_waits(&module) {
            waits::count_groups(&mut module);
        }
        ir::verify(&module).map_err(|error| error.prefixed("the plan does not fit"))?;

        let mut decisions =
            if part == SubStep::Plan { loop_reports(&module, plan, &planned_loops) } else { steps(plan) };
        if !self.steps.iter().any(|step| step.pass == Pass::Pingpong) {
            decisions.extend(cx.decisions().cloned());
        }
        Ok(self.with_schedule(part, Arc::new(module), decisions))
    }
}

fn refusal(what: &str, misfit: &Misfit) -> Error {
    Error::new(format!("the plan does not fit {what}: {misfit}"))
}

fn commits_and_waits(module: &Module) -> Vec<OpId> {
    let mut ops = module.walk();
    ops.retain(|&op| match module[op].kind {
        OpKind::AsyncWait { .. } => !module[op].operands.is_empty(),
        _ => module[op].kind == OpKind::AsyncCommit,
    });
    ops
}

fn loop_reports(module: &Module, plan: &Plan, loops: &[OpId]) -> Vec<Decision> {
    let mut decisions = Vec::new();
    for &loop_op in loops {
        let mut decision = Decision::new(DecisionId::Plan, loop_op);
        decision.note(clusters::outline(module, loop_op));
        if !plan.notes.is_empty() {
            decision.note(format!("how the plan came about: {}", plan.notes.join("; ")));
        }
        decisions.push(decision.applied("as planned"));
    }
    decisions
}

/// The newest comes first.
fn steps(plan: &Plan) -> Vec<Decision> {
    plan.notes.iter().rev().map(|note| Decision::about(None).applied(note)).collect()
}
