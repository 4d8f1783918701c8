//! What the last step means for the GPU: bank conflicts, races, registers and predicted cycles.

use std::fmt::{self, Display};

use anyhow::{Context, Result};
use serde::Serialize;

use super::passes::Place;
use crate::codegen::{self, Artifact};
use crate::evaluate::check;
use crate::evaluate::timeline::{Predicted, Timeline};
use crate::inspect::layouts::{self, AccessFigures, Traffic};
use crate::passes::Trace;

#[derive(Default, Serialize)]
pub struct Machine {
    conflicts: Vec<Conflict>,
    /// What shows in synchronisation and addresses alone. Only `check` gives a verdict.
    race_warnings: Vec<String>,
    lds_bytes: Option<usize>,
    registers: Option<Registers>,
    main_loop: Option<MainLoop>,
    not_compiled: Option<String>,
    predicted: Option<Predicted>,
    not_predicted: Option<String>,
    #[serde(skip)]
    timeline: Option<Timeline>,
}

#[derive(Serialize)]
struct Conflict {
    #[serde(flatten)]
    place: Place,
    #[serde(flatten)]
    figures: AccessFigures,
}

#[derive(Serialize)]
struct Registers {
    vgprs: usize,
    sgprs: usize,
    spills: usize,
    warps_per_simd: usize,
}

#[derive(Serialize)]
struct MainLoop {
    matrix_instructions: usize,
    other_instructions: usize,
}

impl Machine {
    pub fn of(trace: &Trace) -> Machine {
        let Ok(module) = trace.finished() else {
            return Machine::default();
        };
        let race_warnings = check::quick_races(trace).into_iter().map(|finding| finding.message).collect();
        let artifact = codegen::compile(module, &trace.options);
        let machine = match &artifact {
            Ok(artifact) => Machine::of_code(artifact),
            Err(error) => Machine { not_compiled: Some(error.to_string()), ..Machine::default() },
        };
        let figures = |op| match machine.timeline.as_ref().zip(artifact.as_ref().ok()) {
            Some((timeline, artifact)) if layouts::is_settled_late(module, op) => {
                timeline.lds_figures(|instruction| artifact.op_of(instruction) == Some(op))
            }
            _ => Vec::from_iter(Traffic::of(module, op, trace.options.arch).map(|traffic| traffic.figures)),
        };
        let conflicts_of =
            |op| figures(op).into_iter().map(move |figures| Conflict { place: Place::of(module, Some(op)), figures });
        Machine { conflicts: module.walk().into_iter().flat_map(conflicts_of).collect(), race_warnings, ..machine }
    }

    /// The part that machine code alone can tell.
    pub fn of_code(artifact: &Artifact) -> Machine {
        let registers = Registers {
            vgprs: artifact.vgprs(),
            sgprs: artifact.object.metadata.sgprs as usize,
            spills: artifact.spills(),
            warps_per_simd: artifact.warps_per_simd(),
        };
        let body = artifact.object.main_loop();
        let matrix_instructions = body.iter().filter(|&&index| artifact.object.instructions[index].is_matrix()).count();
        let main_loop = MainLoop { matrix_instructions, other_instructions: body.len() - matrix_instructions };
        let timeline = Timeline::predict(artifact);
        Machine {
            lds_bytes: Some(artifact.lds_bytes),
            registers: Some(registers),
            main_loop: (!body.is_empty()).then_some(main_loop),
            predicted: timeline.as_ref().ok().map(Timeline::predicted),
            not_predicted: timeline.as_ref().err().map(ToString::to_string),
            timeline: timeline.ok(),
            ..Machine::default()
        }
    }

    pub fn timeline(&self) -> Result<&Timeline> {
        let cause = self.not_predicted.as_deref().or(self.not_compiled.as_deref());
        self.timeline.as_ref().with_context(|| format!("there is no timeline: {}", cause.unwrap_or("a pass failed")))
    }
}

impl Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let (Some(Registers { vgprs, spills, warps_per_simd, .. }), Some(lds)) = (&self.registers, self.lds_bytes) {
            writeln!(f, "\nmachine code")?;
            writeln!(f, "  VGPRs {vgprs}, spills {spills}, LDS {lds} bytes, warps per SIMD {warps_per_simd}")?;
        }
        self.not_compiled.iter().try_for_each(|cause| writeln!(f, "\nmachine code\n  not compiled: {cause}"))?;
        self.timeline.iter().try_for_each(|timeline| writeln!(f, "  {}", timeline.summary()))?;
        self.not_predicted.iter().try_for_each(|cause| writeln!(f, "  no prediction: {cause}"))?;
        let mut conflicts = self.conflicts.iter().filter(|conflict| conflict.figures.conflict_degree > 1);
        conflicts.try_for_each(|conflict| writeln!(f, "  bank conflict: {}{}", conflict.figures, conflict.place))?;
        self.race_warnings.iter().try_for_each(|race| writeln!(f, "  warning: {race}"))
    }
}
