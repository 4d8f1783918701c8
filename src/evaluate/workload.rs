//! What the builds of one kernel are run and timed on: its loops, and the user's launch or made-up ones.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;

use super::check::runnable;
use super::launches::{self, MadeUp};
use super::loops::Loops;
use super::part::{Missing, Part, borrowed};
use crate::input::thread_trace::ThreadTrace;
use crate::input::{Binary, Kernel};
use crate::ir::{self, Module, OpId, Source};
use crate::sim::interpret::{self, Run, Trips};
use crate::sim::launch::{Launch, Monitor};
use crate::sim::timing::Parameters;

/// What the user says about how a kernel is to be run and timed.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub launch: Option<Arc<Launch>>,
    /// The loop to time in place of the main one, counted from 1 among the loops with dots.
    pub loop_number: Option<NonZeroUsize>,
    /// The most steps that one workgroup may take.
    pub max_steps: Option<u64>,
    /// A thread trace, to lay over the build that it is a trace of.
    pub measured: Option<Arc<ThreadTrace>>,
    /// For a lesson: in place of a trace, one that the timing model makes up with memory so many times as slow.
    pub made_up_trace: Option<f64>,
    /// The user's parameters for the timing model.
    pub timings: Option<Arc<Parameters>>,
}

pub struct Workload {
    /// The kernel as it was read, whose numbers every build must give. An HSACO alone has none.
    pub source: Option<Arc<Module>>,
    pub loops: Loops,
    pub request: Request,
    /// Cancelling it ends every run on this workload.
    pub monitor: Monitor,
    /// The source, with barriers if it needs them to run.
    runnable: Option<Arc<Module>>,
    /// For an HSACO of ours, the IR that its metadata records. It serves only to make up launches.
    recorded: Option<Arc<Source>>,
    given: Option<Arc<Trial>>,
    given_trips: OnceLock<Option<Trips>>,
    made_up: OnceLock<Part<Vec<Arc<Trial>>>>,
    deep: Mutex<Vec<DeepTrial>>,
}

/// A launch, with what the source makes of it.
pub struct Trial {
    pub launch: Arc<Launch>,
    /// The launch in a few words, if we made it up.
    pub made_up: Option<String>,
    /// For a made-up launch, the trips of the source's loops.
    pub trips: Trips,
    expected: OnceLock<Result<Run, interpret::Error>>,
}

/// A launch that was made up to give one loop many trips.
struct DeepTrial {
    the_loop: OpId,
    trips: u32,
    trial: Part<Arc<Trial>>,
}

const NO_IR: &str = "an HSACO does not say what its arguments mean";

impl Request {
    pub fn monitor(&self) -> Monitor {
        Monitor::new(self.max_steps.unwrap_or(Monitor::DEFAULT_MAX_STEPS))
    }
}

impl Workload {
    pub fn of_kernel(kernel: &Kernel, request: Request) -> Result<Arc<Workload>> {
        let mut workload = Workload::new(request);
        workload.source = Some(kernel.module.clone());
        workload.runnable = Some(runnable(&kernel.module, &kernel.options));
        workload.loops = Loops::of(&kernel.module, workload.request.loop_number, || match workload.given {
            Some(_) => workload.given_trips().cloned(),
            None => launches::typical_trips(&kernel.module, &workload.monitor).ok(),
        })?;
        Ok(Arc::new(workload))
    }

    pub fn of_binary(binary: &Binary, request: Request) -> Arc<Workload> {
        Arc::new(Workload { recorded: binary.recorded_source(), ..Workload::new(request) })
    }

    /// The same workload with a monitor of its own, for work that must outlast this one's cancelling.
    pub fn renewed(&self) -> Arc<Workload> {
        let mut workload = Workload::new(self.request.clone());
        workload.source = self.source.clone();
        workload.runnable = self.runnable.clone();
        workload.recorded = self.recorded.clone();
        workload.loops = self.loops.clone();
        Arc::new(workload)
    }

    fn new(request: Request) -> Workload {
        Workload {
            source: None,
            loops: Loops::default(),
            monitor: request.monitor(),
            runnable: None,
            recorded: None,
            given: request.launch.clone().map(Trial::given),
            given_trips: OnceLock::new(),
            made_up: OnceLock::new(),
            deep: Mutex::default(),
            request,
        }
    }

    /// The user's launch.
    pub fn given(&self) -> Option<&Arc<Trial>> {
        self.given.as_ref()
    }

    /// The trips of the source's loops on the user's launch. `None` if there is none, or it does not run.
    pub fn given_trips(&self) -> Option<&Trips> {
        let trips = self.given_trips.get_or_init(|| {
            launches::trips_on(self.source.as_ref()?, &self.given.as_ref()?.launch, &self.monitor).ok()
        });
        trips.as_ref()
    }

    /// Launches that together cover the kernel, the fullest first.
    pub fn made_up(&self) -> Part<&Vec<Arc<Trial>>> {
        borrowed(self.made_up.get_or_init(|| {
            let source = match (&self.source, &self.recorded) {
                (Some(source), _) => source.clone(),
                (None, Some(recorded)) => Arc::new(ir::parse(recorded.clone())?),
                (None, None) => return Err(Missing::skipped(NO_IR)),
            };
            let launches = launches::make_up(&source, &self.monitor).map_err(Missing::skipped)?;
            Ok(launches.into_iter().map(Trial::made_up).collect())
        }))
    }

    /// A made-up launch on which a loop of the source makes `trips` trips, or as many as it can.
    pub fn deep(&self, the_loop: OpId, trips: u32) -> Part<Arc<Trial>> {
        let mut known = self.deep.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if let Some(deep) = known.iter().find(|deep| deep.the_loop == the_loop && deep.trips == trips) {
            return deep.trial.clone();
        }
        let source = self.source.as_ref().ok_or(Missing::skipped(NO_IR))?;
        let trial = match launches::reach(source, the_loop, trips, &self.monitor) {
            Ok(made_up) => Ok(Trial::made_up(made_up)),
            Err(error) => Err(Missing::skipped(error)),
        };
        known.push(DeepTrial { the_loop, trips, trial: trial.clone() });
        trial
    }

    /// The source's run on a launch, which is shared between the builds. `None` without a source.
    pub fn expected<'a>(&self, trial: &'a Trial) -> Option<&'a Result<Run, interpret::Error>> {
        let source = self.runnable.as_ref()?;
        Some(trial.expected.get_or_init(|| interpret::run(source, &trial.launch, false, &self.monitor)))
    }
}

impl Trial {
    pub fn given(launch: Arc<Launch>) -> Arc<Trial> {
        Arc::new(Trial { launch, made_up: None, trips: Trips::default(), expected: OnceLock::new() })
    }

    fn made_up(made_up: MadeUp) -> Arc<Trial> {
        let summary = made_up.summary();
        let MadeUp { launch, trips, .. } = made_up;
        Arc::new(Trial { launch: Arc::new(launch), made_up: Some(summary), trips, expected: OnceLock::new() })
    }
}
