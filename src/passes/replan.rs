//! The pingpong step under a plan: the plan orders the loops that it lists, and Triton's rules order the others.
//!
//! A plan of Gluon's stages goes in earlier, and Triton's passes then make its barriers.

use std::sync::Arc;

use strum::IntoEnumIterator;

use super::plan::{self, Caution, Misfit, Plan};
use super::rules::Rules;
use super::{Context, Decision, DecisionId, FrontEnd, Options, Pass, SubStep, Trace, pingpong, waits, warp_pipeline};
use crate::analysis::clusters;
use crate::ir::{self, Error, Module, OpId, OpKind, Result};
use crate::text::counted;

/// The two modules between which a trace's plan leads.
#[derive(Clone)]
pub struct Planning {
    /// The one whose ops a plan names.
    pub input: Arc<Module>,
    pub result: Arc<Module>,
    /// Whether the schedule is Gluon's stages. Both modules then have them as markers.
    pub is_staged: bool,
}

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

    fn before_pingpong(&self) -> &Arc<Module> {
        &self.steps.iter().rfind(|step| step.pass < Pass::Pingpong).expect("a trace starts with its input").module
    }

    /// A Gluon kernel as its author wrote it, with markers. `None` for others, and once the stages are barriers.
    fn authors_stages(&self) -> Option<Arc<Module>> {
        self.steps.iter().find(|step| step.pass == Pass::ConvertWarpPipeline)?;
        let step = self.steps.iter().rfind(|step| step.pass <= Pass::WarpPipeline && step.part.is_none())?;
        Some(with_markers(&step.module))
    }

    pub fn planning(&self) -> Planning {
        let staged = self.module_after(Pass::WarpPipeline);
        let is_rescheduled = self.steps.iter().any(|step| step.pass == Pass::Pingpong);
        if !is_rescheduled
            && warp_pipeline::has_stages(staged)
            && let Some(input) = self.authors_stages()
        {
            return Planning { input, result: with_markers(staged), is_staged: true };
        }
        let result = self.module_after(Pass::Pingpong).clone();
        Planning { input: self.before_pingpong().clone(), result, is_staged: false }
    }

    /// The plan of the schedule that the trace has, whoever made it.
    pub fn plan(&self) -> Result<Plan> {
        let Planning { input, result, is_staged } = self.planning();
        let mut plan = Plan::read(&input, &result);
        plan.staged = is_staged;
        if is_staged && kinds(&applied(&input, &plan)?.0) != kinds(&result) {
            return Err(Error::new(
                "a plan cannot change the stages outside a loop, so make that change in the source",
            ));
        }
        Ok(plan)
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
        if !Rules::of(self.options.rules).pads_any_buffer && plan.loops.iter().any(|it| !it.paddings.is_empty()) {
            return Err(Error::new(format!("the plan pads a buffer, which Triton {} cannot", self.options.rules)));
        }
        if plan.staged {
            return self.with_staged_plan(plan, part);
        }
        let input = self.before_pingpong();
        let (mut module, planned_loops) = applied(input, plan)?;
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

    fn with_staged_plan(&self, plan: &Plan, part: SubStep) -> Result<Trace> {
        let Some(input) = self.authors_stages() else {
            return Err(Error::new(
                "the plan gives stages, so it fits only a Gluon kernel that has yet to get its barriers",
            ));
        };
        let (module, _) = applied(&input, plan)?;
        let trace = ir::verify(&module).and_then(|()| self.with_stages(part, module, steps(plan)));
        let trace = trace.and_then(|trace| match &trace.failure {
            Some((Pass::ConvertWarpPipeline, error)) => Err(error.clone()),
            _ => Ok(trace),
        });
        trace.map_err(|error| error.prefixed("the plan does not fit"))
    }
}

fn with_markers(module: &Module) -> Arc<Module> {
    let mut module = module.clone();
    warp_pipeline::unstage(&mut module);
    Arc::new(module)
}

fn kinds(module: &Module) -> Vec<OpKind> {
    module.walk().into_iter().map(|op| module[op].kind.clone()).collect()
}

/// The input with a plan's patches and orders, and the loops that it orders.
fn applied(input: &Module, plan: &Plan) -> Result<(Module, Vec<OpId>)> {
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
    Ok((module, planned_loops))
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
