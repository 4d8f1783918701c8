//! Checks an HSACO in the emulator.

use super::scene::Scene;
use super::{Finding, Kind, Report};
use crate::passes::sanitizer::Assertion;
use crate::sim::launch::{Launch, Monitor, Outcome};
use crate::sim::machine::{self, Cause, Program, RunError};

/// Checks an HSACO alone.
pub fn check_machine_code(program: &Program, launch: &Launch, monitor: &Monitor) -> Report {
    let scene = Scene { module: None, machine: Some((program, &|_| None)) };
    judge(&scene, &machine::run(program, launch, true, monitor))
}

/// What a run with hazards tracked has shown.
pub fn judge(scene: &Scene, run: &Result<Outcome, RunError>) -> Report {
    let error = match run {
        Ok(outcome) => {
            let checked = vec!["races and waits in the machine code".into()];
            return Report { findings: scene.findings(&outcome.hazards), checked, ..Report::default() };
        }
        Err(error) => error,
    };
    let kind = match error {
        RunError::Fault(fault) if matches!(fault.cause, Cause::Access { .. } | Cause::Scratch { .. }) => {
            Kind::OutOfBounds
        }
        RunError::Trap { .. } if recorded_assertion(error).is_some() => Kind::PendingAccess,
        RunError::Trap { .. } => Kind::Assertion,
        _ => return Report::unchecked(format_args!("the machine code: {error}")),
    };
    Report { findings: vec![Finding::plain(kind, machine_error(error) + ".")], ..Report::default() }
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
