//! Measured waves in the form of predicted ones, so that one view draws both.

use std::ops::Range;

use anyhow::Result;
use itertools::Itertools;

use super::{entered_loop, matrix_cycles_of, whole_trips};
use crate::codegen::object::{CodeObject, Instruction, Loop};
use crate::evaluate::Code;
use crate::input::thread_trace::{MatchedTrace, Record};
use crate::sim::timing::{Activity, Span, Stall, Tracks, Unit, WarpTrack};

/// These bound the memory of the tracks.
const MOST_TRIPS: usize = 64;
const MOST_WORKGROUPS: usize = 32;

/// The trips of a workgroup from the middle of the launch, with the others that shared its compute unit.
pub fn of_one_round(trace: &MatchedTrace, code: &Code, loops: &[Loop]) -> Result<Option<Tracks>> {
    let mut workgroups = trace.trace.workgroups(code.artifact.num_warps);
    let Some(engine) = workgroups.first().map(|waves| waves[0].engine) else {
        return Ok(None);
    };
    workgroups.retain(|waves| waves[0].engine == engine);
    let shown = workgroups.remove((workgroups.len() - 1) / 2);
    let records = trace.records(&shown[0])?;
    let mut trips = entered_loop(&records, loops).map_or(Vec::new(), |the_loop| whole_trips(&records, the_loop));
    trips.truncate(MOST_TRIPS);
    let (Some(first), Some(last)) = (trips.first(), trips.last()) else {
        return Ok(None);
    };
    let window = records[first.start].time..records[last.end].time;
    if window.is_empty() || u32::try_from(window.end - window.start).is_err() {
        return Ok(None);
    }
    let marks = trips.iter().map(|trip| trip.start).chain([last.end]);
    let mut tracks = Tracks {
        iterations: marks.map(|mark| (records[mark].time - window.start) as u32).collect(),
        warps: Vec::new(),
        matrix_units: vec![Vec::new(); code.artifact.arch.resources().simds],
    };
    workgroups.retain(|waves| waves[0].begin < window.end && window.start < waves[0].end);
    for (workgroup, waves) in [shown].into_iter().chain(workgroups).take(MOST_WORKGROUPS).enumerate() {
        for (warp, wave) in waves.iter().enumerate() {
            let spans = spans(&trace.records(wave)?, &code.artifact.object, &window);
            tracks.warps.push(WarpTrack { workgroup, warp, simd: wave.simd % tracks.matrix_units.len(), spans });
        }
    }
    fill_matrix_units(&mut tracks, code);
    Ok(Some(tracks))
}

fn unit_of(instruction: &Instruction) -> Unit {
    let name = instruction.mnemonic();
    match name.split('_').next() {
        _ if instruction.is_matrix() => Unit::Matrix,
        _ if instruction.is_vector_memory() => Unit::Memory,
        Some("ds") => Unit::Lds,
        Some("v") => Unit::Vector,
        _ if instruction.is_barrier() || name.starts_with("s_wait") || name == "s_setprio" => Unit::Sync,
        _ => Unit::Scalar,
    }
}

/// A wait for both counters is put down to the slower one.
fn stall_of(instruction: &Instruction) -> Stall {
    Stall::Measured(match instruction.mnemonic() {
        "s_waitcnt" if instruction.text.contains("vmcnt") => Unit::Memory,
        "s_waitcnt" => Unit::Lds,
        _ => unit_of(instruction),
    })
}

fn spans(records: &[Record], object: &CodeObject, window: &Range<i64>) -> Vec<Span> {
    let mut spans = Vec::new();
    for (record, next) in records.iter().tuple_windows().filter(|(record, next)| record.time < next.time) {
        let instruction = &object.instructions[record.instruction];
        // A wait is all stall in the trace. It keeps a cycle to issue in, so that it is drawn like any instruction.
        let issue = record.time + record.stall.min(next.time - record.time - 1);
        let stall = (record.time..issue, Activity::Stall(stall_of(instruction)));
        for (cycles, activity) in [stall, (issue..next.time, Activity::Issue(unit_of(instruction)))] {
            let [start, end] =
                [cycles.start, cycles.end].map(|time| time.clamp(window.start, window.end) - window.start);
            if start < end {
                spans.push(Span { start: start as u32, end: end as u32, instruction: record.instruction, activity });
            }
        }
    }
    spans
}

/// A trace shows only when a matrix instruction issues. Its published cycles say how long it then holds the unit.
fn fill_matrix_units(tracks: &mut Tracks, code: &Code) {
    for (warp, track) in tracks.warps.iter().enumerate() {
        for span in track.spans.iter().filter(|span| span.activity == Activity::Issue(Unit::Matrix)) {
            let end = span.start.saturating_add(matrix_cycles_of(code, span.instruction));
            tracks.matrix_units[track.simd].push(Span { end, activity: Activity::Multiply { warp }, ..*span });
        }
    }
    for unit in &mut tracks.matrix_units {
        unit.sort_by_key(|span| span.start);
        for next in 1..unit.len() {
            unit[next - 1].end = unit[next - 1].end.min(unit[next].start);
        }
    }
    for track in &mut tracks.warps {
        let unit = &tracks.matrix_units[track.simd];
        for span in
            track.spans.iter_mut().filter(|span| span.activity == Activity::Stall(Stall::Measured(Unit::Matrix)))
        {
            if let Some(busy) = unit.get(unit.partition_point(|busy| busy.end <= span.start))
                && let Activity::Multiply { warp } = busy.activity
                && busy.start <= span.start
            {
                span.activity = Activity::Stall(Stall::MatrixUnit { warp });
            }
        }
    }
}

/// See [`super::Measured::overlap`]. A dot cluster reaches from the first matrix instruction between two barriers to
/// the last. `None` unless warps with matrix work share a SIMD.
pub fn overlap(tracks: &Tracks, object: &CodeObject) -> Option<f64> {
    let mut edges = Vec::new();
    let mut simds = Vec::new();
    for track in &tracks.warps {
        let edges_before = edges.len();
        for stretch in track.spans.split(|span| object.instructions[span.instruction].is_barrier()) {
            let mut matrix = stretch.iter().filter(|span| object.instructions[span.instruction].is_matrix());
            if let Some(first) = matrix.next() {
                edges.extend([(track.simd, first.start, 1), (track.simd, matrix.next_back().unwrap_or(first).end, -1)]);
            }
        }
        if edges.len() > edges_before {
            simds.push(track.simd);
        }
    }
    if simds.iter().all_unique() {
        return None;
    }
    let mut in_dots = 0;
    let [mut any, mut several] = [0.0; 2];
    for ((_, time, change), (_, next, _)) in edges.into_iter().sorted().tuple_windows() {
        in_dots += change;
        if in_dots > 0 {
            any += f64::from(next - time);
        }
        if in_dots > 1 {
            several += f64::from(next - time);
        }
    }
    Some(several / any)
}
