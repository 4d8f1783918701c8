//! What a build means for the GPU: registers, predicted cycles, bank conflicts and races.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use serde::Serialize;

use super::passes::OpLocation;
use crate::analysis::lds::{self, AccessFigures, Traffic};
use crate::evaluate::lines::{LineTable, SourceLine};
use crate::evaluate::timeline::{Predicted, Timeline};
use crate::evaluate::{Build, Builder, Code};
use crate::text::{counted, file_name};

/// The figures that machine code alone gives.
#[derive(Clone, Serialize)]
pub struct Figures {
    build: String,
    lds_bytes: Option<usize>,
    registers: Option<Registers>,
    main_loop: Option<MainLoop>,
    not_compiled: Option<String>,
    predicted: Option<Predicted>,
    not_predicted: Option<String>,
    /// Those of a Gluon loop.
    stages: Vec<Stage>,
    #[serde(skip)]
    builder: Builder,
    #[serde(skip)]
    summary: Option<String>,
    #[serde(skip)]
    caveat: Option<String>,
    #[serde(skip)]
    pub cycles_per_mflop: Option<f64>,
    /// Those of the timed loop by Python line, for Triton's build. Ours are listed by op, in [`Hazards`].
    #[serde(skip)]
    conflicts: Vec<(SourceLine, AccessFigures)>,
}

/// What our build's IR shows besides.
#[derive(Default, Serialize)]
pub struct Hazards {
    conflicts: Vec<Conflict>,
    /// What shows in synchronisation and addresses alone. Only `check` gives a verdict.
    race_warnings: Vec<String>,
    races_not_followed: Option<String>,
    /// What `compile` would change.
    mend: Option<String>,
}

#[derive(Serialize)]
struct Conflict {
    #[serde(flatten)]
    place: OpLocation,
    #[serde(flatten)]
    figures: AccessFigures,
}

#[derive(Clone, Serialize)]
struct Registers {
    vgprs: usize,
    sgprs: usize,
    spills: usize,
    warps_per_simd: usize,
}

/// The instructions are those of one trip of the machine code, which makes `unrolled` iterations.
#[derive(Clone, Serialize)]
struct MainLoop {
    matrix_instructions: usize,
    other_instructions: usize,
    unrolled: usize,
}

#[derive(Clone, Serialize)]
struct Stage {
    name: String,
    priority: usize,
    predicted_cycles: u64,
    predicted_cycles_at_barrier: u64,
}

impl Figures {
    pub fn of(build: &Build) -> Figures {
        let mut figures = Figures {
            build: build.builder.to_string(),
            lds_bytes: None,
            registers: None,
            main_loop: None,
            not_compiled: None,
            predicted: None,
            not_predicted: None,
            stages: Vec::new(),
            builder: build.builder,
            summary: None,
            caveat: None,
            cycles_per_mflop: None,
            conflicts: Vec::new(),
        };
        let code = match build.code() {
            Ok(code) => code,
            Err(reason) => return Figures { not_compiled: Some(reason.to_string()), ..figures },
        };
        let artifact = &code.artifact;
        figures.lds_bytes = artifact.total_lds_bytes();
        figures.registers = Some(Registers {
            vgprs: artifact.vgprs(),
            sgprs: artifact.object.metadata.sgprs as usize,
            spills: artifact.spills(),
            warps_per_simd: artifact.warps_per_simd(),
        });
        figures.registers.take_if(|_| artifact.object.is_listing());
        figures.main_loop = build.timed_loop().ok().map(|timed| MainLoop {
            matrix_instructions: timed.matrix.len(),
            other_instructions: timed.other_instructions(),
            unrolled: timed.unrolled,
        });
        match build.timeline() {
            Ok(timeline) => {
                figures.predicted = Some(timeline.predicted());
                figures.summary = Some(timeline.summary());
                figures.caveat = timeline.caveat();
                figures.cycles_per_mflop = timeline.cycles_per_mflop();
                if build.builder == Builder::Triton && build.workload.source.is_some() {
                    figures.conflicts = conflicts_by_line(build, code, timeline);
                }
                for stage in &timeline.stages {
                    let time = stage.time(timeline);
                    figures.stages.push(Stage {
                        name: stage.name.clone(),
                        priority: stage.priority,
                        predicted_cycles: time.cycles.round() as u64,
                        predicted_cycles_at_barrier: time.at_barrier.round() as u64,
                    });
                }
            }
            Err(reason) => figures.not_predicted = Some(reason.to_string()),
        }
        figures
    }

    fn heading(&self) -> String {
        match self.builder {
            Builder::Other => "machine code".into(),
            builder => format!("machine code of {}", builder.phrase()),
        }
    }
}

fn conflicts_by_line(build: &Build, code: &Code, timeline: &Timeline) -> Vec<(SourceLine, AccessFigures)> {
    let table = LineTable::of(build, code);
    let lines: BTreeSet<SourceLine> =
        code.artifact.object.instructions.iter().filter_map(|it| table.line_of(it)).collect();
    let mut conflicts = Vec::new();
    for line in lines {
        for figures in timeline.lds_figures(|instruction| table.line_of(instruction).as_ref() == Some(&line)) {
            if figures.conflict_degree > 1 {
                conflicts.push((line.clone(), figures));
            }
        }
    }
    conflicts
}

impl Hazards {
    pub fn of(build: &Build) -> Hazards {
        let mut hazards = Hazards::default();
        let Some(trace) = build.trace().ok().filter(|trace| trace.failure.is_none()) else {
            return hazards;
        };
        match build.quick_races() {
            Ok(races) => hazards.race_warnings = races.iter().map(|race| race.message.clone()).collect(),
            Err(reason) => hazards.races_not_followed = Some(reason.to_string()),
        }
        if !hazards.race_warnings.is_empty() && build.has_machine_code() {
            hazards.mend = super::super::output::mend_on_offer(build);
        }
        let module = trace.last_module();
        for op in module.walk() {
            let figures = match (build.timeline(), build.code()) {
                (Ok(timeline), Ok(code)) if lds::is_settled_late(module, op) => {
                    timeline.lds_figures(|instruction| code.artifact.op_of(instruction) == Some(op))
                }
                _ => Vec::from_iter(Traffic::of(module, op, trace.options.arch).map(|traffic| traffic.figures)),
            };
            for figures in figures {
                hazards.conflicts.push(Conflict { place: OpLocation::of(module, Some(op)), figures });
            }
        }
        hazards
    }

    pub fn write_races(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for race in &self.race_warnings {
            writeln!(f, "  ✗ a race in {}: {race}", Builder::Wavepong.phrase())?;
        }
        self.mend.iter().try_for_each(|mend| writeln!(f, "  → {mend}"))
    }
}

impl Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "\n{}", self.heading())?;
        if let Some(Registers { vgprs, spills, warps_per_simd, .. }) = &self.registers {
            let lds = self.lds_bytes.map_or("unknown".into(), |bytes| format!("{bytes} bytes"));
            writeln!(f, "  VGPRs {vgprs}, spills {spills}, LDS {lds}, warps per SIMD {warps_per_simd}")?;
        }
        if let Some(cause) = &self.not_compiled {
            writeln!(f, "  not compiled: {cause}")?;
        }
        if let Some(main_loop) = self.main_loop.as_ref().filter(|main_loop| main_loop.unrolled > 1) {
            writeln!(f, "  the loop is unrolled: a trip makes {}", counted(main_loop.unrolled, "iteration"))?;
        }
        if let Some(summary) = &self.summary {
            writeln!(f, "  {summary}")?;
        }
        for Stage { name, priority, predicted_cycles: cycles, predicted_cycles_at_barrier: idle } in &self.stages {
            writeln!(f, "    stage `{name}`, priority {priority}: {cycles} cycles, then {idle} at the barrier")?;
        }
        for ((file, line), figures) in &self.conflicts {
            writeln!(f, "  bank conflict: {figures}  [{}:{line}]", file_name(file))?;
        }
        if let Some(caveat) = &self.caveat {
            writeln!(f, "  {caveat}")?;
        }
        if let Some(cause) = &self.not_predicted {
            writeln!(f, "  no prediction: {cause}")?;
        }
        Ok(())
    }
}

impl Display for Hazards {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for conflict in self.conflicts.iter().filter(|conflict| conflict.figures.conflict_degree > 1) {
            writeln!(f, "  bank conflict: {}{}", conflict.figures, conflict.place)?;
        }
        if let Some(reason) = &self.races_not_followed {
            writeln!(f, "  races not looked for: {reason}. `wavepong check` runs the kernel")?;
        }
        Ok(())
    }
}
