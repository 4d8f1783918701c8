//! What a thread trace says of the main loop, and where the prediction is furthest from it.

use std::fmt::{self, Display};

use anyhow::Result;
use indexmap::IndexMap;
use serde::Serialize;

use crate::evaluate::lines::LineTable;
use crate::evaluate::{Build, Builder, Code};
use crate::input::thread_trace::Row;

/// The text lists only the source lines that take longest.
const PRINTED_LINES: usize = 8;

#[derive(Serialize)]
pub struct Measurement {
    build: String,
    cycles_per_iteration: u64,
    median: Option<i64>,
    tenth_percentile: Option<i64>,
    trips: usize,
    workgroups_per_cu: usize,
    matrix_use: f64,
    warps_alternate: Option<bool>,
    differences: Vec<Difference>,
    /// The longest first.
    lines: Vec<SourceLine>,
    #[serde(skip)]
    builder: Builder,
    #[serde(skip)]
    sentences: Vec<String>,
}

#[derive(Serialize)]
struct Difference {
    address: String,
    instruction: String,
    measured_cycles: u64,
    predicted_cycles: u64,
}

#[derive(Serialize)]
struct SourceLine {
    source: String,
    cycles: u64,
    stall_cycles: u64,
}

impl Measurement {
    pub fn of(build: &Build) -> Result<Measurement> {
        let measured = build.measured()?;
        let code = build.code()?;
        let mut differences = Vec::new();
        for (index, measured, predicted) in
            build.timeline().iter().flat_map(|it| measured.differences(&it.prediction.profile))
        {
            let instruction = &code.artifact.object.instructions[index];
            differences.push(Difference {
                address: format!("{:#x}", instruction.address),
                instruction: instruction.text.clone(),
                measured_cycles: measured.round() as u64,
                predicted_cycles: predicted.round() as u64,
            });
        }
        let table = LineTable::of(build, code);
        let mut by_source: IndexMap<String, Vec<usize>> = IndexMap::new();
        for (index, row) in build.thread_trace()?.rows().filter(|(index, _)| measured.profile.0.contains_key(index)) {
            if let Some(source) = source_of(&table, code, index, row) {
                by_source.entry(source).or_default().push(index);
            }
        }
        let mut lines = Vec::new();
        for (source, instructions) in by_source {
            let time = measured.profile.sum(instructions);
            lines.push(SourceLine {
                source,
                cycles: time.cycles.round() as u64,
                stall_cycles: time.stalled.round() as u64,
            });
        }
        lines.sort_by_key(|line| std::cmp::Reverse(line.cycles));
        let mut sentences = vec![measured.summary(build.timed_loop()?.unrolled)];
        sentences.extend(measured.alternation());
        Ok(Measurement {
            build: build.builder.to_string(),
            cycles_per_iteration: measured.cycles_per_iteration.round() as u64,
            median: measured.spread.map(|spread| spread.median),
            tenth_percentile: measured.spread.map(|spread| spread.tenth_percentile),
            trips: measured.trips,
            workgroups_per_cu: measured.workgroups_per_unit,
            matrix_use: (measured.matrix_use * 1e3).round() / 1e3,
            warps_alternate: measured.do_warps_alternate(),
            differences,
            lines,
            builder: build.builder,
            sentences,
        })
    }
}

/// The line table of our own code holds ops, so what the profiler made of it is no Python line.
fn source_of(table: &LineTable, code: &Code, index: usize, row: &Row) -> Option<String> {
    let instruction = &code.artifact.object.instructions[index];
    if let Some((file, line)) = table.line_of(instruction) {
        return Some(format!("{file}:{line}"));
    }
    if code.module.is_some() {
        return None;
    }
    if !row.source.is_empty() {
        return Some(row.source.clone());
    }
    code.python_line(instruction).map(|line| format!("line {line}"))
}

impl Display for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "\nthread trace of {}, {} trips", self.builder.phrase(), self.trips)?;
        for sentence in &self.sentences {
            writeln!(f, "  {sentence}")?;
        }
        for SourceLine { source, cycles, stall_cycles } in self.lines.iter().take(PRINTED_LINES) {
            writeln!(f, "  {cycles:6} cycles, {stall_cycles} of them stalled, at {source}")?;
        }
        if !self.differences.is_empty() {
            writeln!(f, "  measured predicted  the instructions at which they differ most")?;
        }
        for Difference { address, instruction, measured_cycles, predicted_cycles } in &self.differences {
            writeln!(f, "  {measured_cycles:8}{predicted_cycles:10}  {address}  {instruction}")?;
        }
        Ok(())
    }
}
