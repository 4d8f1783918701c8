//! Turns what the emulator saw, and what the instructions show by themselves, into findings.

use super::reporter::Reporter;
use super::{Finding, Kind, MACHINE_CODE, Origin, Report, is_a_deadlock};
use crate::analysis::clusters::is_gluon;
use crate::codegen::object::wait_states;
use crate::evaluate::{Build, Code};
use crate::passes::sanitizer::Assertion;
use crate::sim::launch::Outcome;
use crate::sim::machine::{Cause, RunError};

pub fn races(build: &Build, code: &Code, outcome: &Outcome) -> Vec<Finding> {
    let mut reporter = Reporter::of_code(code);
    if !outcome.hazards.is_empty()
        && build.workload.source.as_deref().is_some_and(is_gluon)
        && let Ok(timed) = build.timed_loop()
    {
        reporter.stages = &timed.stages;
    }
    reporter.findings(&outcome.hazards)
}

/// The finding, if the kernel is to blame for a run that ended early.
pub fn fault(error: &RunError) -> Option<Finding> {
    let kind = match error {
        RunError::Fault(fault) if matches!(fault.cause, Cause::Access { .. } | Cause::Scratch { .. }) => {
            Kind::OutOfBounds
        }
        RunError::Trap { .. } if recorded_assertion(error).is_some() => Kind::PendingAccess,
        RunError::Trap { .. } => Kind::Assertion,
        RunError::Stop(stop) if is_a_deadlock(stop) => Kind::EndlessWait,
        _ => return None,
    };
    Some(Finding::plain(kind, machine_error(error) + "."))
}

/// This needs no launch, and covers every path. Each rule that is broken is reported once.
pub fn check_wait_states(code: &Code, report: &mut Report) {
    let object = &code.artifact.object;
    if code.artifact.arch.instruction_set().is_none_or(|set| set.wait_states.is_none()) {
        return;
    }
    report.cover("wait states");
    let gaps = wait_states::missing(object, code.artifact.arch);
    for (index, gap) in gaps.iter().enumerate() {
        if gaps[..index].iter().any(|earlier| earlier.rule == gap.rule) {
            continue;
        }
        let mut message = gap.describe(object);
        let others = gaps[index + 1..].iter().filter(|later| later.rule == gap.rule).count();
        if others > 0 {
            message += &format!(" The same holds in {}.", crate::text::counted(others, "other place"));
        }
        let addresses = [gap.first, gap.second].map(|at| object.instructions[at].address);
        let mut finding = Reporter::of_code(code).finding_between(Kind::WaitStates, message, addresses);
        finding.step = Some(Origin { index: None, title: MACHINE_CODE.into() });
        report.findings.push(finding);
    }
}

/// An error of the emulator, with the assertion that a sanitized kernel recorded before its trap.
pub fn machine_error(error: &RunError) -> String {
    recorded_assertion(error).map_or_else(|| error.to_string(), |assertion| format!("{assertion}: {error}"))
}

fn recorded_assertion(error: &RunError) -> Option<Assertion> {
    let RunError::Trap { at, .. } = error else {
        return None;
    };
    let Cause::Trap { m0 } = at.cause else {
        return None;
    };
    Assertion::of_trap(m0)
}
