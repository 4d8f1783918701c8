//! The first trips of a loop, as the emulator ran them.

use std::ops::Range;

use itertools::Itertools;

use crate::codegen::object::Loop;
use crate::sim::launch::{Launch, Monitor};
use crate::sim::machine::{Program, RunError, Steering, Step, Until, record_large, record_launch};

/// The first trip may differ from the others, so it is not among those that repeat.
const REPEATED_TRIPS: usize = 2;
/// The trips that a steady recording needs: the first, those that repeat, and the start of one more.
pub const TRIPS_NEEDED: usize = REPEATED_TRIPS + 2;

/// What a loop is recorded on.
#[derive(Clone, Copy)]
pub enum Stimulus<'a> {
    Launch {
        launch: &'a Launch,
        workgroup: [u32; 3],
    },
    /// Every size is large, and every buffer holds zeros.
    Large {
        workgroup: [u32; 3],
    },
    /// The same, and the branches are steered into the loop.
    Steered,
    /// The same, and each warp's conditional branches jump where they did on a GPU.
    Traced(&'a [Vec<bool>]),
}

/// The instructions that each warp of a workgroup ran, up to and through the first trips of a loop.
pub struct Recording {
    pub(super) warps: Vec<RecordedWarp>,
    /// Whether its global addresses come from arguments that the kernel would not accept.
    pub is_steered: bool,
}

pub(super) struct RecordedWarp {
    pub steps: Vec<Step>,
    /// The steps of each trip, for as long as the warp stayed in the loop.
    pub trips: Vec<Range<usize>>,
}

impl Recording {
    /// Records until each warp has started `trips` trips of one of the loops, or the kernel ends.
    pub fn new(
        program: &Program,
        loops: &[Loop],
        stimulus: Stimulus,
        trips: usize,
        monitor: &Monitor,
    ) -> Result<Recording, RunError> {
        let headers = loops.iter().map(|the_loop| the_loop.header).collect_vec();
        let until = Until { headers: &headers, trips };
        let warps = match stimulus {
            Stimulus::Launch { launch, workgroup } => record_launch(program, launch, workgroup, until, monitor)?,
            Stimulus::Large { workgroup } => record_large(program, workgroup, None, until, monitor)?,
            Stimulus::Steered => {
                let steering = Steering::Route(program.object.route_into(loops));
                record_large(program, [0; 3], Some(steering), until, monitor)?
            }
            Stimulus::Traced(jumps) => {
                let steering = Steering::Traced(jumps.iter().cloned().map(Vec::into_iter).collect());
                record_large(program, [0; 3], Some(steering), until, monitor)?
            }
        };
        Ok(Recording {
            warps: warps.into_iter().map(|steps| RecordedWarp::new(steps, loops)).collect(),
            is_steered: !matches!(stimulus, Stimulus::Launch { .. } | Stimulus::Large { .. }),
        })
    }

    /// The trips that every warp made without leaving its loop.
    pub fn trips(&self) -> usize {
        self.warps.iter().map(|warp| warp.trips.len()).min().unwrap_or(0)
    }

    /// Whether it holds enough trips after the first. If not, a prediction repeats the last one alone.
    pub fn is_steady(&self) -> bool {
        self.trips() > REPEATED_TRIPS
    }

    /// The trips that stand for all. There must be at least one.
    pub(super) fn repeated_trips(&self) -> Range<usize> {
        let recorded = self.trips();
        assert!(recorded > 0, "there is no trip to repeat");
        if !self.is_steady() {
            return recorded - 1..recorded;
        }
        // A loop may load only on every fourth trip, say. A long recording shows that.
        let period =
            (REPEATED_TRIPS..recorded).find(|&period| self.warps.iter().all(|warp| warp.repeats(period, recorded)));
        1..1 + period.unwrap_or(recorded - 1)
    }

    /// For each warp, the header of the loop that it ran.
    pub fn headers(&self) -> impl Iterator<Item = usize> {
        self.warps.iter().filter_map(|warp| Some(warp.steps[warp.trips.first()?.start].instruction))
    }

    /// The highest LDS address that it used. The kernel has at least that much.
    pub(super) fn lds_reach(&self, program: &Program) -> usize {
        let mut reach = 0;
        for step in self.warps.iter().flat_map(|warp| &warp.steps) {
            if program.object.instructions[step.instruction].text.starts_with("ds_") {
                let addresses = step.addresses.iter().flatten().map(|&(_, address)| address as usize);
                reach = addresses.filter(|&address| address < program.lds_bytes()).fold(reach, usize::max);
            }
        }
        reach
    }
}

impl RecordedWarp {
    fn new(steps: Vec<Step>, loops: &[Loop]) -> RecordedWarp {
        let entered = steps.iter().find_map(|step| loops.iter().find(|it| it.header == step.instruction));
        let trips = entered.map_or(Vec::new(), |entered| trips_of(entered, steps.iter().map(|step| step.instruction)));
        RecordedWarp { steps, trips }
    }

    /// Whether each of its first trips, bar the very first, has the instructions of the one `period` later.
    fn repeats(&self, period: usize, trips: usize) -> bool {
        let instructions = |trip: usize| self.steps[self.trips[trip].clone()].iter().map(|step| step.instruction);
        (1..trips - period).all(|trip| instructions(trip).eq(instructions(trip + period)))
    }
}

/// The places, among the instructions that a warp ran, of each trip up to where it first leaves a loop.
pub fn trips_of(the_loop: &Loop, instructions: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let mut trips: Vec<Range<usize>> = Vec::new();
    let mut trip_start = None;
    for (index, instruction) in instructions.enumerate() {
        if instruction == the_loop.header {
            if let Some(start) = trip_start {
                trips.push(start..index);
            }
            trip_start = Some(index);
        } else if let Some(start) = trip_start
            && !the_loop.contains(instruction)
        {
            // A loop that tests at its top passes the header once more, to leave at once. That is no trip.
            let usual_length = trips.last().map_or(0, Range::len);
            if 2 * (index - start - 1) >= usual_length {
                trips.push(start..index);
            }
            break;
        }
    }
    trips
}
