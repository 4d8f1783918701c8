//! Chooses what a loop is timed on.
//!
//! The user's launch comes first. Next comes a large problem whose buffers hold zeros, which needs no IR and gives
//! realistic strides. A loop whose trips depend on loaded data makes none there, and gets a made-up launch.

use super::super::loops::MachineLoop;
use super::super::{Code, Missing, Part, Workload};
use crate::codegen::object::Loop;
use crate::sim::timing::{Recording, Stimulus, TRIPS_NEEDED};

/// A causal kernel's first workgroup makes few trips, so a later one is tried too.
const LARGE_PROBLEM: [[u32; 3]; 2] = [[0; 3], [16, 0, 0]];
/// Trips that pipelining may have peeled off the loop.
const PEELED_TRIPS: usize = 6;
/// Enough to tell a main loop from a short one beside it.
const COUNTED_TRIPS: usize = 12;

/// A recording of the loop's steady state, or else of as many trips as any launch gives it.
pub fn steady_trips(code: &Code, timed: &MachineLoop, workload: &Workload) -> Part<Recording> {
    let mut recorder = Recorder { code, timed: &timed.cycle, workload, longest: None, error: None };
    for stimulus in without_making_up(workload) {
        if let Some(steady) = recorder.attempt(stimulus) {
            return Ok(steady);
        }
    }
    let chosen = workload.loops.chosen().map(|chosen| chosen.op);
    let the_loop = chosen.or_else(|| workload.loops.chosen_in(workload.source.as_ref()?));
    if let Some(the_loop) = the_loop {
        match workload.deep(the_loop, (TRIPS_NEEDED * timed.unrolled + PEELED_TRIPS) as u32) {
            Ok(trial) => {
                let workgroup = trial.trips.get(the_loop).map_or([0; 3], |trips| trips.workgroup);
                if let Some(steady) = recorder.attempt(Stimulus { launch: Some(&trial.launch), workgroup }) {
                    return Ok(steady);
                }
            }
            Err(reason) => recorder.error = Some(reason.to_string()),
        }
    }
    let cause = recorder.error.unwrap_or("no launch that was tried enters the loop".into());
    recorder.longest.ok_or(Missing::skipped(format!("{cause}: give a launch that enters the loop with --launch")))
}

/// How many trips a loop makes, up to a dozen, in a workgroup that makes many.
pub fn first_trips(code: &Code, timed: &Loop, workload: &Workload) -> usize {
    let mut most = 0;
    for stimulus in without_making_up(workload) {
        if let Ok(recording) = Recording::new(&code.program, timed, stimulus, COUNTED_TRIPS, &workload.monitor) {
            most = most.max(recording.trips());
        }
    }
    most
}

fn without_making_up(workload: &Workload) -> Vec<Stimulus<'_>> {
    let mut stimuli = Vec::new();
    if let Some(given) = workload.given() {
        let launch = &*given.launch;
        let ends = match &launch.workgroups {
            Some(chosen) => chosen.first().into_iter().chain(chosen.last()).copied().collect(),
            None => vec![[0; 3], launch.grid.map(|count| count.saturating_sub(1))],
        };
        stimuli.extend(ends.into_iter().map(|workgroup| Stimulus { launch: Some(launch), workgroup }));
    }
    stimuli.extend(LARGE_PROBLEM.map(|workgroup| Stimulus { launch: None, workgroup }));
    stimuli
}

struct Recorder<'a> {
    code: &'a Code,
    timed: &'a Loop,
    workload: &'a Workload,
    /// The best recording so far that is not steady.
    longest: Option<Recording>,
    error: Option<String>,
}

impl Recorder<'_> {
    fn attempt(&mut self, stimulus: Stimulus) -> Option<Recording> {
        match Recording::new(&self.code.program, self.timed, stimulus, TRIPS_NEEDED, &self.workload.monitor) {
            Ok(recording) if recording.is_steady() => return Some(recording),
            Ok(recording) if recording.trips() > self.longest.as_ref().map_or(0, Recording::trips) => {
                self.longest = Some(recording);
            }
            Ok(_) => {}
            Err(error) => self.error = Some(format!("the loop cannot be replayed ({error})")),
        }
        None
    }
}
