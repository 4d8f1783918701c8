//! What a thread trace says of one loop.
//!
//! Each wave is cut into trips at the loop's header, and a record is charged the time up to the next one. The waves are
//! read one at a time, so a trace of any size takes little memory.

mod tracks;

use anyhow::{Result, ensure};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Code, parallel};
use crate::analysis::clusters::GROUP_THREADS;
use crate::codegen::object::{CodeObject, Loop};
use crate::input::thread_trace::{MatchedTrace, Record, Wave};
use crate::sim::timing::{self, Prediction, Profile, Time, Tracks, trips_of};

/// The first trips still wait for what the prologue loaded.
const DROPPED_TRIPS: usize = 2;
/// Warps alternate if they ask for their matrix unit at once for less than this share of the time that either does.
const ALTERNATING: f64 = 0.25;

/// No compute unit holds more.
const MOST_RESIDENTS: usize = 64;
const LISTED_DIFFERENCES: usize = 5;

pub struct Measured {
    /// The mean time of a trip of the machine code.
    pub cycles_per_iteration: f64,
    /// `None` for a trace that has only its totals, and no files of waves.
    pub spread: Option<Spread>,
    pub trips: usize,
    pub workgroups_per_unit: usize,
    pub matrix_use: f64,
    pub profile: Profile,
    /// The profile of each workgroup's first warp group, and that of its other warps, if both ran the chosen loop.
    pub group_profiles: Option<[Profile; 2]>,
    pub tracks: Option<Tracks>,
    /// Of the time in which a SIMD's warps are in a dot cluster, the share in which several are.
    pub overlap: Option<f64>,
    is_made_up: bool,
}

#[derive(Clone, Copy)]
pub struct Spread {
    pub median: i64,
    pub tenth_percentile: i64,
}

/// The trips of some waves in one loop.
#[derive(Default)]
struct Totals {
    trips: Vec<i64>,
    times: Profile,
    matrix_cycles: f64,
}

impl Totals {
    fn add(&mut self, other: &Totals) {
        self.trips.extend(&other.trips);
        self.matrix_cycles += other.matrix_cycles;
        for (&instruction, &time) in &other.times.0 {
            self.times.add(instruction, time, 1.0);
        }
    }

    fn per_trip(&self) -> Profile {
        let mut profile = Profile::default();
        for (&instruction, &time) in &self.times.0 {
            profile.add(instruction, time, 1.0 / self.trips.len() as f64);
        }
        profile
    }
}

/// The warp group of each wave. A workgroup's waves start one right after another, in the order of their warps.
fn groups<'a>(waves: &'a [Wave], code: &'a Code) -> impl Iterator<Item = usize> + 'a {
    let warps = waves.chunk_by(|one, other| one.engine == other.engine).flat_map(|waves| 0..waves.len());
    warps.map(|index| usize::from(index % code.artifact.num_warps * code.artifact.arch.warp_size() >= GROUP_THREADS))
}

impl Measured {
    pub fn new(trace: &MatchedTrace, code: &Code, chosen: &Loop) -> Result<Measured> {
        let object = &code.artifact.object;
        let mut loops = vec![chosen.clone()];
        loops.extend(object.loops_beside(chosen));
        let mut by_loop: FxHashMap<usize, Totals> = FxHashMap::default();
        let per_wave =
            parallel::map(&trace.trace.waves, |wave| anyhow::Ok(of_wave(&trace.records(wave)?, code, &loops)));
        let mut by_group: [Totals; 2] = Default::default();
        for (wave, group) in per_wave.into_iter().zip(groups(&trace.trace.waves, code)) {
            let Some((header, of_wave)) = wave? else { continue };
            by_loop.entry(header).or_default().add(&of_wave);
            if header == chosen.header {
                by_group[group].add(&of_wave);
            }
        }
        let workgroups_per_unit = resident_workgroups(&trace.trace.waves, code.artifact.num_warps);
        let warps_per_simd =
            (workgroups_per_unit * code.artifact.num_warps) as f64 / code.artifact.arch.resources().simds as f64;
        if by_loop.is_empty() {
            return Measured::of_totals(trace, code, chosen, workgroups_per_unit, warps_per_simd);
        }

        let mut profile = Profile::default();
        for (instruction, time) in by_loop.values().flat_map(|totals| totals.per_trip().0) {
            profile.add(instruction, time, 1.0);
        }
        let has_both_groups = by_group.iter().all(|totals| !totals.trips.is_empty());
        let trips = by_loop.values().flat_map(|totals| &totals.trips).copied().sorted().collect_vec();
        let cycles: f64 = trips.iter().map(|&cycles| cycles as f64).sum();
        ensure!(cycles > 0.0, "the trips in {} take no time", trace.trace.folder.display());
        let matrix_cycles: f64 = by_loop.values().map(|totals| totals.matrix_cycles).sum();
        let tracks = tracks::of_one_round(trace, code, &loops)?;
        Ok(Measured {
            cycles_per_iteration: cycles / trips.len() as f64,
            spread: Some(Spread { median: trips[trips.len() / 2], tenth_percentile: trips[trips.len() / 10] }),
            trips: trips.len(),
            workgroups_per_unit,
            matrix_use: (matrix_cycles * warps_per_simd / cycles).min(1.0),
            profile,
            group_profiles: has_both_groups.then(|| by_group.each_ref().map(Totals::per_trip)),
            overlap: tracks.as_ref().and_then(|tracks| tracks::overlap(tracks, object)),
            tracks,
            is_made_up: false,
        })
    }

    fn of_totals(trace: &MatchedTrace, code: &Code, chosen: &Loop, workgroups: usize, warps: f64) -> Result<Measured> {
        let trips = trace.hits(chosen.header);
        let mut profile = Profile::default();
        let mut matrix_cycles = 0.0;
        for (instruction, row) in trace.rows().filter(|&(instruction, _)| chosen.contains(instruction)) {
            let time = Time { cycles: row.cycles as f64, stalled: row.stalled as f64 };
            profile.add(instruction, time, 1.0 / trips as f64);
            matrix_cycles += f64::from(matrix_cycles_of(code, instruction)) * row.hits as f64 / trips as f64;
        }
        let cycles = profile.sum(chosen.body.iter().copied()).cycles;
        ensure!(trips > 0 && cycles > 0.0, "no wave in {} ran the loop", trace.trace.folder.display());
        Ok(Measured {
            cycles_per_iteration: cycles,
            spread: None,
            trips: trips as usize,
            workgroups_per_unit: workgroups,
            matrix_use: (matrix_cycles * warps / cycles).min(1.0),
            profile,
            group_profiles: None,
            tracks: None,
            overlap: None,
            is_made_up: false,
        })
    }

    /// A prediction that stands in for a trace, in a lesson.
    pub fn made_up(prediction: Prediction) -> Measured {
        Measured {
            cycles_per_iteration: prediction.cycles_per_iteration,
            spread: None,
            trips: 0,
            workgroups_per_unit: prediction.workgroups,
            matrix_use: prediction.matrix_use,
            profile: prediction.profile,
            group_profiles: prediction.group_profiles,
            tracks: Some(prediction.tracks),
            overlap: None,
            is_made_up: true,
        }
    }

    /// The word that goes with each of its figures.
    pub fn origin(&self) -> &'static str {
        if self.is_made_up { "made up" } else { "measured" }
    }

    pub fn do_warps_alternate(&self) -> Option<bool> {
        self.overlap.map(|overlap| overlap < ALTERNATING)
    }

    /// Says whether the warps of a SIMD take turns at its matrix unit.
    pub fn alternation(&self) -> Option<String> {
        let verb = if self.do_warps_alternate()? { "alternate" } else { "do not alternate" };
        Some(format!("the warps of a SIMD {verb}: their dots overlap by {:.0}%", 100.0 * self.overlap?))
    }

    /// The main figures in one line, for an iteration of a loop that was unrolled so many times.
    pub fn summary(&self, unrolled: usize) -> String {
        let per_iteration = |cycles: f64| (cycles / unrolled as f64).round();
        let mut words = format!("{} {} cycles per iteration", self.origin(), per_iteration(self.cycles_per_iteration));
        if let Some(Spread { median, tenth_percentile }) = self.spread {
            let [median, tenth] = [median, tenth_percentile].map(|cycles| per_iteration(cycles as f64));
            words += &format!(" (median {median}, 10th percentile {tenth})");
        }
        format!("{words}, matrix use {:.0}%", 100.0 * self.matrix_use)
    }

    /// The loop's instructions at which a prediction is furthest off, the worst first, with both times.
    pub fn differences(&self, predicted: &Profile) -> Vec<(usize, f64, f64)> {
        let instructions = self.profile.0.keys().copied();
        let mut all =
            instructions.map(|at| (at, self.profile.sum([at]).cycles, predicted.sum([at]).cycles)).collect_vec();
        all.sort_by(|one, other| (other.1 - other.2).abs().total_cmp(&(one.1 - one.2).abs()));
        all.truncate(LISTED_DIFFERENCES);
        all
    }
}

fn matrix_cycles_of(code: &Code, instruction: usize) -> u32 {
    timing::matrix_cycles(&code.program, code.artifact.arch.family(), instruction).unwrap_or(0)
}

fn entered_loop<'a>(records: &[Record], loops: &'a [Loop]) -> Option<&'a Loop> {
    records.iter().find_map(|record| loops.iter().find(|the_loop| the_loop.header == record.instruction))
}

/// The trips that start and end at the header. An outer loop may bring a wave back to the loop many times.
fn whole_trips(records: &[Record], the_loop: &Loop) -> Vec<std::ops::Range<usize>> {
    let mut whole = Vec::new();
    let mut done = 0;
    loop {
        let mut trips = trips_of(the_loop, records[done..].iter().map(|record| record.instruction));
        let Some(end) = trips.last().map(|last| done + last.end) else {
            return whole;
        };
        trips.retain(|trip| records[done + trip.end].instruction == the_loop.header);
        let dropped = if trips.len() > DROPPED_TRIPS { DROPPED_TRIPS } else { 0 };
        whole.extend(trips[dropped..].iter().map(|trip| done + trip.start..done + trip.end));
        done = end;
    }
}

/// The header of the loop that a wave ran, and its trips there.
fn of_wave(records: &[Record], code: &Code, loops: &[Loop]) -> Option<(usize, Totals)> {
    let the_loop = entered_loop(records, loops)?;
    let mut totals = Totals::default();
    let mut sums = vec![(0_u32, Time::default()); code.artifact.object.instructions.len()];
    for trip in whole_trips(records, the_loop) {
        totals.trips.push(records[trip.end].time - records[trip.start].time);
        for (record, next) in records[trip.start..=trip.end].iter().tuple_windows() {
            let (runs, time) = &mut sums[record.instruction];
            *runs += 1;
            time.cycles += (next.time - record.time) as f64;
            time.stalled += record.stall.min(next.time - record.time) as f64;
        }
    }
    for (instruction, (runs, time)) in sums.into_iter().enumerate().filter(|(_, (runs, _))| *runs > 0) {
        totals.times.add(instruction, time, 1.0);
        totals.matrix_cycles += f64::from(runs) * f64::from(matrix_cycles_of(code, instruction));
    }
    if totals.trips.is_empty() { None } else { Some((the_loop.header, totals)) }
}

/// The most workgroups that shared a traced compute unit. A small or a persistent grid has fewer than would fit.
pub fn resident_workgroups(waves: &[Wave], warps: usize) -> usize {
    let events = waves.iter().flat_map(|wave| [(wave.engine, wave.begin, 1), (wave.engine, wave.end, -1)]);
    let mut resident: isize = 0;
    let mut most = 0;
    for (_, _, change) in events.sorted() {
        resident += change;
        most = most.max(resident);
    }
    (most as usize / warps).clamp(1, MOST_RESIDENTS)
}

/// For each warp of the first workgroup, whether each of its conditional branches jumped. It uses no time.
pub fn traced_jumps(trace: &MatchedTrace, object: &CodeObject, warps: usize) -> Result<Option<Vec<Vec<bool>>>> {
    let workgroups = trace.trace.workgroups(warps);
    let Some(first) = workgroups.first() else {
        return Ok(None);
    };
    let is_branch = object.instructions.iter().map(|it| it.text.starts_with("s_cbranch_")).collect_vec();
    let mut all = Vec::new();
    for wave in *first {
        let mut jumps = Vec::new();
        for (record, next) in trace.records(wave)?.iter().tuple_windows() {
            if is_branch[record.instruction] {
                jumps.push(next.instruction != record.instruction + 1);
            }
        }
        all.push(jumps);
    }
    Ok(Some(all))
}
