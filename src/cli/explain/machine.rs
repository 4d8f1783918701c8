//! What the last step means for the GPU: bank conflicts, races, registers and predicted cycles.

use std::fmt::{self, Display};

use anyhow::{Context, Result};
use serde::Serialize;

use super::passes::Place;
use crate::codegen::{self, Artifact};
use crate::explore::check;
use crate::explore::layouts::{self, AccessFigures};
use crate::explore::timeline::{Predicted, Timeline};
use crate::passes::Trace;

#[derive(Default, Serialize)]
pub struct Machine {
    conflicts: Vec<Conflict>,
    /// What shows in synchronisation and addresses alone. Only `check` gives a verdict.
    race_warnings: Vec<String>,
    lds_bytes: Option<usize>,
    registers: Option<Registers>,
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

impl Machine {
    pub fn of(trace: &Trace) -> Machine {
        let Ok(module) = trace.finished() else {
            return Machine::default();
        };
        let conflict = |(op, figures)| Conflict { place: Place::of(module, Some(op)), figures };
        let mut machine = Machine {
            conflicts: layouts::accesses(module, trace.options.arch).into_iter().map(conflict).collect(),
            race_warnings: check::quick_races(trace).into_iter().map(|finding| finding.message).collect(),
            ..Machine::default()
        };
        match codegen::compile(module, &trace.options) {
            Ok(artifact) => machine.add_code(&artifact),
            Err(error) => machine.not_compiled = Some(error.to_string()),
        }
        machine
    }

    /// The part that machine code alone can tell.
    pub fn of_code(artifact: &Artifact) -> Machine {
        let mut machine = Machine::default();
        machine.add_code(artifact);
        machine
    }

    pub fn timeline(&self) -> Result<&Timeline> {
        let cause = self.not_predicted.as_deref().or(self.not_compiled.as_deref());
        self.timeline.as_ref().with_context(|| format!("there is no timeline: {}", cause.unwrap_or("a pass failed")))
    }

    fn add_code(&mut self, artifact: &Artifact) {
        self.lds_bytes = Some(artifact.lds_bytes);
        self.registers = Some(Registers {
            vgprs: artifact.vgprs(),
            sgprs: artifact.object.metadata.sgprs as usize,
            spills: artifact.spills(),
            warps_per_simd: artifact.warps_per_simd(),
        });
        match Timeline::predict(&artifact.object, artifact.num_warps, artifact.lds_bytes) {
            Ok(timeline) => (self.predicted, self.timeline) = (Some(timeline.predicted()), Some(timeline)),
            Err(error) => self.not_predicted = Some(error.to_string()),
        }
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
