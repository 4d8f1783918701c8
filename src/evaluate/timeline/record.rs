//! Chooses what a loop is timed on.
//!
//! The user's launch comes first. Next comes a large problem whose buffers hold zeros, which needs no IR and gives
//! realistic strides. A loop that makes too few trips there gets a made-up launch. One whose bounds are loaded gets
//! that first, since zeros may send a workgroup a long way round before it gives up.
//!
//! Without IR no launch can be made up, so the branches follow a thread trace, or as a last resort are steered into the loop. Code from an unknown
//! compiler goes straight to that, since its numbers need not be sizes.

use crate::analysis::sources::Sources;
use crate::codegen::object::Loop;
use crate::evaluate::measured::traced_jumps;
use crate::evaluate::{Build, Builder, Code, Missing, Part, Workload};
use crate::ir::{Module, OpId};
use crate::sim::timing::{Recording, Stimulus, TRIPS_NEEDED};

/// A causal kernel's first workgroup makes few trips, so a later one is tried too.
const LARGE_PROBLEM: [[u32; 3]; 2] = [[0; 3], [16, 0, 0]];
/// Trips that pipelining may have peeled off the loop.
const PEELED_TRIPS: usize = 6;
/// Enough to tell a main loop from a short one beside it.
const COUNTED_TRIPS: usize = 12;

/// Enough to see a pattern of four trips twice.
const TRACED_TRIPS: usize = 9;

enum Input {
    Given,
    Large,
    MadeUp,
    Traced,
    Steered,
}

/// A recording of the loop's steady state, or else of as many trips as any launch gives it.
pub fn steady_trips(build: &Build) -> Part<Recording> {
    let code = build.code()?;
    let timed = build.timed_loop()?;
    let workload = &*build.workload;
    let mut loops = vec![timed.cycle.clone()];
    if workload.source.is_none() {
        loops.extend(code.artifact.object.loops_beside(&timed.cycle));
    }
    let mut recorder = Recorder { code, loops: &loops, workload, longest: None, error: None };
    let the_loop = workload.source.as_ref().and_then(|source| workload.loops.chosen_in(source));
    let order: &[Input] = match workload.source.as_deref().zip(the_loop) {
        Some((source, the_loop)) if has_loaded_bounds(source, the_loop) => &[Input::Given, Input::MadeUp, Input::Large],
        _ if workload.source.is_some() => &[Input::Given, Input::Large, Input::MadeUp],
        _ if build.builder == Builder::Other => &[Input::Given, Input::Traced, Input::Steered],
        _ => &[Input::Given, Input::Traced, Input::Large, Input::Steered],
    };
    for input in order {
        let steady = match input {
            Input::Given => given(workload).into_iter().find_map(|stimulus| recorder.attempt(stimulus)),
            Input::Large => large().into_iter().find_map(|stimulus| recorder.attempt(stimulus)),
            Input::MadeUp => the_loop.and_then(|the_loop| recorder.attempt_made_up(the_loop, timed.unrolled)),
            Input::Traced => match build.thread_trace() {
                Ok(trace) => traced_jumps(trace, &code.artifact.object, code.artifact.num_warps)?
                    .and_then(|jumps| recorder.attempt(Stimulus::Traced(&jumps))),
                Err(_) => None,
            },
            Input::Steered => recorder.attempt(Stimulus::Steered),
        };
        if let Some(steady) = steady {
            return Ok(steady);
        }
    }
    let cause = recorder.error.unwrap_or("no launch that was tried enters the loop".into());
    recorder.longest.ok_or(Missing::skipped(format!("{cause}: give a launch that enters the loop with --launch")))
}

/// How many trips a loop makes, up to a dozen, in a workgroup that makes many.
pub fn first_trips(code: &Code, builder: Builder, timed: &Loop, workload: &Workload) -> usize {
    let mut stimuli = given(workload);
    let mut loops = vec![timed.clone()];
    if builder == Builder::Other {
        loops.extend(code.artifact.object.loops_beside(timed));
    } else {
        stimuli.extend(large());
    }
    let mut most = 0;
    for stimulus in stimuli {
        if let Ok(recording) = Recording::new(&code.program, &loops, stimulus, COUNTED_TRIPS, &workload.monitor) {
            most = most.max(recording.trips());
        }
    }
    most
}

/// The first and the last workgroup of the user's launch.
fn given(workload: &Workload) -> Vec<Stimulus<'_>> {
    let Some(given) = workload.given() else {
        return Vec::new();
    };
    let launch = &*given.launch;
    let ends = match &launch.workgroups {
        Some(chosen) => chosen.first().into_iter().chain(chosen.last()).copied().collect(),
        None => vec![[0; 3], launch.grid.map(|count| count.saturating_sub(1))],
    };
    ends.into_iter().map(|workgroup| Stimulus::Launch { launch, workgroup }).collect()
}

fn large<'a>() -> [Stimulus<'a>; 2] {
    LARGE_PROBLEM.map(|workgroup| Stimulus::Large { workgroup })
}

/// Whether the bounds of the loop, or of one around it, depend on what a pointer argument points to.
fn has_loaded_bounds(module: &Module, the_loop: OpId) -> bool {
    let mut bounds = Vec::new();
    for outer in module.ancestors(the_loop).filter_map(|op| module.for_loop(op)) {
        bounds.extend([outer.lower, outer.upper]);
    }
    Sources::of(module).arguments(bounds).into_iter().any(|argument| module.ty(argument).pointee().is_some())
}

struct Recorder<'a> {
    code: &'a Code,
    loops: &'a [Loop],
    workload: &'a Workload,
    /// The best recording so far that is not steady.
    longest: Option<Recording>,
    error: Option<String>,
}

impl Recorder<'_> {
    fn attempt_made_up(&mut self, the_loop: OpId, unrolled: usize) -> Option<Recording> {
        match self.workload.deep(the_loop, (TRIPS_NEEDED * unrolled + PEELED_TRIPS) as u32) {
            Ok(trial) => {
                let workgroup = trial.trips.get(the_loop).map_or([0; 3], |trips| trips.workgroup);
                self.attempt(Stimulus::Launch { launch: &trial.launch, workgroup })
            }
            Err(reason) => {
                self.error = Some(reason.to_string());
                None
            }
        }
    }

    fn attempt(&mut self, stimulus: Stimulus) -> Option<Recording> {
        let trips = if let Stimulus::Traced(_) = stimulus { TRACED_TRIPS } else { TRIPS_NEEDED };
        match Recording::new(&self.code.program, self.loops, stimulus, trips, &self.workload.monitor) {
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
