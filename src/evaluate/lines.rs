//! What a build does for each line of the user's Python: its cycles, its bank conflicts and its findings.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::check::Finding;
use super::{Build, Code};
use crate::analysis::lds::{Traffic, is_settled_late};
use crate::codegen::object::Instruction;
use crate::ir::{Module, OpId, Position};
use crate::sim::timing::Time;

/// A file by its recorded path, and a line from 1.
pub type SourceLine = (Arc<str>, u32);

#[derive(Default)]
pub struct LineFigures {
    /// The time that a warp spends at each line in one iteration of the chosen loop.
    pub times: FxHashMap<SourceLine, Time>,
    /// The whole iteration, with the instructions that have no line.
    pub cycles: f64,
    /// If the times are a thread trace's, the word for where that comes from. Otherwise they are predicted.
    pub origin: Option<&'static str>,
    /// The worst bank conflict of each line that has one.
    pub conflicts: FxHashMap<SourceLine, usize>,
}

impl LineFigures {
    /// It holds whatever the build has: one without a prediction still has its conflicts.
    pub fn of(build: &Build) -> LineFigures {
        let mut figures = LineFigures::default();
        if let Ok(trace) = build.trace()
            && let Ok(module) = trace.finished()
        {
            for op in module.walk().into_iter().filter(|&op| !is_settled_late(module, op)) {
                if let Some(traffic) = Traffic::of(module, op, trace.options.arch) {
                    figures.add_conflict(line_of(module, op), traffic.figures.conflict_degree);
                }
            }
        }
        let (Ok(code), Ok(timeline)) = (build.code(), build.timeline()) else {
            return figures;
        };
        let (table, instructions) = (LineTable::of(build, code), &code.artifact.object.instructions);
        for access in &timeline.prediction.lds_accesses {
            figures.add_conflict(table.line_of(&instructions[access.instruction]), access.banks.degree);
        }
        figures.origin = timeline.measurement().map(|measured| measured.origin());
        let profile = timeline.measurement().map_or(&timeline.prediction.profile, |measured| &measured.profile);
        let share = 1.0 / timeline.unrolled as f64;
        for (&index, time) in &profile.0 {
            figures.cycles += share * time.cycles;
            if let Some(line) = table.line_of(&instructions[index]) {
                let total = figures.times.entry(line).or_default();
                total.cycles += share * time.cycles;
                total.stalled += share * time.stalled;
            }
        }
        figures
    }

    fn add_conflict(&mut self, line: Option<SourceLine>, degree: usize) {
        if let Some(line) = line.filter(|_| degree > 1) {
            let worst = self.conflicts.entry(line).or_default();
            *worst = degree.max(*worst);
        }
    }
}

/// The lines of a finding's accesses.
pub fn lines_of(finding: &Finding, build: &Build) -> Vec<SourceLine> {
    let line = |place: &super::check::Place| match (&place.source, place.address) {
        (Some(position), _) => Some(key(position)),
        (None, address) => {
            let (address, code) = (address?, build.code().ok()?);
            let object = &code.artifact.object;
            LineTable::of(build, code).line_of(&object.instructions[object.index_at(address)?])
        }
    };
    finding.accesses.iter().filter_map(|access| line(&access.place)).unique().collect()
}

fn key(position: &Position) -> SourceLine {
    (position.file.clone(), position.line)
}

fn line_of(module: &Module, op: OpId) -> Option<SourceLine> {
    module[op].location.innermost().map(key)
}

/// Leads from an instruction to the user's line.
///
/// Our instructions name their ops. Triton's name their innermost line, which may lie in its library. The ops that
/// have that line then tell who called it, unless several lines of the chosen loop did.
pub struct LineTable<'a> {
    code: &'a Code,
    /// By a file's name and line, as the debug line table has them.
    callers: FxHashMap<(&'a str, u32), Vec<(bool, SourceLine)>>,
}

impl<'a> LineTable<'a> {
    pub fn of(build: &'a Build, code: &'a Code) -> LineTable<'a> {
        let mut table = LineTable { code, callers: FxHashMap::default() };
        let Some(source) = build.workload.source.as_ref().filter(|_| code.module.is_none()) else {
            return table;
        };
        let chosen = build.workload.loops.chosen_in(source);
        for op in source.walk() {
            if let (Some(own), Some(line)) = (source[op].location.calls().pop(), line_of(source, op)) {
                let is_timed = source.ancestors(op).any(|around| Some(around) == chosen);
                table.callers.entry((own.file_name(), own.line)).or_default().push((is_timed, line));
            }
        }
        table
    }

    pub fn line_of(&self, instruction: &Instruction) -> Option<SourceLine> {
        if let Some((op, module)) = self.code.op_of(instruction) {
            return line_of(module, op);
        }
        let callers = self.callers.get(&(instruction.file.as_deref()?, self.code.python_line(instruction)?))?;
        let any_is_timed = callers.iter().any(|(is_timed, _)| *is_timed);
        let likely = callers.iter().filter(|(is_timed, _)| *is_timed == any_is_timed);
        likely.map(|(_, line)| line).all_equal_value().ok().cloned()
    }
}
