//! Readies the steps of a trace to be run, and finds the first one that has a fault.

use std::sync::Arc;

use super::finding::{Finding, Origin};
use super::reporter::Reporter;
use crate::analysis::lds;
use crate::evaluate::{Missing, Part};
use crate::ir::{self, Module, OpId, OpKind};
use crate::passes::{Options, Pass, Trace, sanitizer};
use crate::sim::interpret;
use crate::sim::launch::{Launch, Monitor};

/// Twice round a ring of four buffers.
const DRY_RUN_TRIPS: u32 = 8;

pub fn origin(trace: &Trace, index: usize) -> Origin {
    let step = &trace.steps[index];
    let title = step.part.as_ref().map_or(step.title().to_owned(), |part| format!("{}: {part}", step.pass.title()));
    Origin { index: Some(index), title }
}

/// The steps whose IR differs from that of the step before.
pub fn changed(trace: &Trace) -> Vec<usize> {
    let texts: Vec<String> = trace.steps.iter().map(|step| ir::print(&step.module, trace.options.rules)).collect();
    (1..texts.len()).filter(|&index| texts[index] != texts[index - 1]).collect()
}

/// The module with its waits counted, its LDS allocated and its barriers in, if it has layouts and fits.
fn completed(module: &Arc<Module>, options: &Options) -> Option<Arc<Module>> {
    module.num_warps()?;
    let done = if lds::total(module).is_some() { Pass::Sanitize } else { Pass::BufferOps };
    Trace::run(module.clone(), done, &Options { sanitize: false, ..options.clone() }).finished().ok().cloned()
}

/// A module of any step, ready to be run for its numbers. Warps that stay together need no barriers; those that part do.
pub fn runnable(module: &Arc<Module>, options: &Options) -> Arc<Module> {
    let warps_part = module.walk().into_iter().any(|op| matches!(module[op].kind, OpKind::ThreadId | OpKind::WarpId));
    warps_part.then(|| completed(module, options)).flatten().unwrap_or_else(|| module.clone())
}

/// The module with the sanitizer's ops, if it has anything for them to track.
pub fn with_sanitizer(module: &Arc<Module>) -> ir::Result<Arc<Module>> {
    if sanitizer::is_instrumented(module) || !sanitizer::is_asynchronous(module) {
        return Ok(module.clone());
    }
    let mut module = Module::clone(module);
    sanitizer::instrument(&mut module)?;
    Ok(Arc::new(module))
}

/// The races that show in a last step's synchronisation and LDS addresses alone, with no launch.
pub fn quick_races(last: &Module) -> Part<Vec<Finding>> {
    match interpret::dry_run(last, DRY_RUN_TRIPS, true) {
        Ok(seen) => Ok(Reporter::of_ir(last).findings(&seen.hazards)),
        Err(error) => {
            Err(Missing::skipped(format!("its synchronisation cannot be followed without a launch: {error}")))
        }
    }
}

/// The races of a last step on one launch.
pub fn races_on(last: &Module, launch: &Launch, monitor: &Monitor) -> Part<Vec<Finding>> {
    let run = interpret::run(last, launch, true, monitor).map_err(Missing::skipped)?;
    Ok(Reporter::of_ir(last).findings(&run.outcome.hazards))
}

/// Gives each finding in the last step the first step from which on it is there. A race on global memory gets none,
/// since only a launch shows it.
pub fn trace_back(trace: &Trace, findings: &mut [Finding]) {
    let mut open: Vec<&mut Finding> = findings.iter_mut().filter(|finding| !finding.is_global_race).collect();
    for index in (0..trace.steps.len()).rev() {
        if index + 1 < trace.steps.len() && !open.is_empty() {
            let earlier = findings_at(trace, index).unwrap_or_default();
            open.retain(|finding| earlier.iter().any(|earlier| is_same(trace.last_module(), earlier, finding)));
        }
        open.iter_mut().for_each(|finding| finding.step = Some(origin(trace, index)));
    }
}

fn findings_at(trace: &Trace, index: usize) -> Option<Vec<Finding>> {
    let module = with_sanitizer(&completed(&trace.steps[index].module, &trace.options)?).ok()?;
    let seen = interpret::dry_run(&module, DRY_RUN_TRIPS, true).ok()?;
    Some(Reporter::of_ir(&module).all_findings(&seen.hazards, &seen.failures))
}

/// Whether a finding's ops are, or were made from, those of one in an earlier step.
fn is_same(last: &Module, earlier: &Finding, later: &Finding) -> bool {
    let ops = |finding: &Finding| finding.accesses.iter().filter_map(|access| access.place.op).collect::<Vec<OpId>>();
    let descends = |op: OpId| last.lineage(op).any(|ancestor| ops(earlier).contains(&ancestor));
    earlier.accesses.len() == later.accesses.len() && ops(later).into_iter().all(descends)
}
