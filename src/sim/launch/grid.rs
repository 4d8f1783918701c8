//! Runs the workgroups of a grid on all cores, in a way that is repeatable and lets them wait for each other.
//!
//! Some workgroups are *resident*, as on a GPU, and the run goes in rounds. First the residents run side by side, each
//! until it ends, waits, or is about to *signal*: to make an atomic or to store to a flag. Then those that paused take
//! a turn each, alone and in the order of their ids. So signals come in one order whatever the number of cores, and no
//! thread ever blocks. New workgroups take the place of those that end, and more are let in when all residents wait.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::meter::Pause;
use super::{Launch, Meter, Monitor, Stop};
use crate::sim::hazard::{Checks, GlobalRaces, Hazard, merge};
use crate::sim::memory::Memory;

pub const MAX_WORKGROUPS: u64 = 1 << 20;

/// How many workgroups are resident at first. A paused one holds its registers and its LDS, a few megabytes.
const FIRST_RESIDENTS: usize = 32;
/// How many are let in at once while none pauses.
const UNPAUSED_RESIDENTS: usize = 256;
/// How many can wait for each other.
const MAX_RESIDENTS: usize = 1024;

/// The residents are deadlocked once they have only waited for so many rounds and steps. In that many rounds each
/// warp has had a turn to see that its flag is set.
const DEADLOCK_ROUNDS: u64 = 80;
const DEADLOCK_STEPS: u64 = 200_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// Its meter told it to.
    Paused,
    Ended,
}

/// A workgroup of the interpreter or of the emulator.
pub trait Resumable: Send {
    type Error: From<Stop> + Send;
    type Output: Send;

    fn resume(&mut self, meter: &mut Meter) -> Result<Status, Self::Error>;

    /// `None` if the run looks for no hazards.
    fn checks(&mut self) -> &mut Option<Checks>;

    fn finish(self) -> Self::Output;
}

pub struct GridRun<T> {
    pub hazards: Vec<Hazard>,
    /// Each workgroup's, in an order that is the same in every run.
    pub outputs: Vec<T>,
}

/// Runs the workgroup that `start` makes for each id of the launch, on `memory`. Of several errors in one round, the
/// lowest id's is returned.
pub fn run_grid<W: Resumable>(
    launch: &Launch,
    memory: &Memory,
    monitor: &Monitor,
    start: impl Fn([u32; 3]) -> Result<W, W::Error> + Sync,
) -> Result<GridRun<W::Output>, W::Error> {
    let count = match &launch.workgroups {
        Some(ids) => ids.len() as u64,
        None => launch.grid_size(),
    };
    if count > MAX_WORKGROUPS {
        return Err(Stop::GridLimit.into());
    }
    monitor.add_workgroups(count);
    let mut races = GlobalRaces::new(memory, count);
    loop {
        let mut scheduler = Scheduler {
            launch,
            memory,
            monitor,
            start: &start,
            races: &mut races,
            count,
            started: 0,
            capacity: FIRST_RESIDENTS,
            residents: Vec::new(),
            idle_rounds: 0,
            idle_steps: 0,
            run: GridRun { hazards: Vec::new(), outputs: Vec::new() },
        };
        while !scheduler.is_done() && !scheduler.races.has_missed_loads() {
            scheduler.round()?;
        }
        let mut run = scheduler.run;
        if !races.has_missed_loads() {
            merge(&mut run.hazards, races.finish());
            return Ok(run);
        }
        monitor.add_workgroups(run.outputs.len() as u64);
        races = races.start_over();
        memory.reset();
    }
}

fn workgroup_id(launch: &Launch, index: u64) -> [u32; 3] {
    match &launch.workgroups {
        Some(ids) => ids[index as usize],
        None => launch.workgroup_at(index),
    }
}

enum State<W: Resumable> {
    New,
    Paused(W),
    /// The rest of the workgroup is dropped as soon as it ends.
    Ended(W::Output, Option<Box<Checks>>),
}

struct Resident<'a, W: Resumable> {
    id: [u32; 3],
    meter: Meter<'a>,
    state: State<W>,
}

impl<W: Resumable> Resident<'_, W> {
    fn needs_exclusive_turn(&self) -> bool {
        matches!(self.state, State::Paused(_)) && self.meter.pause() != Some(Pause::Shares)
    }

    /// The address that it polls.
    fn awaited(&self) -> Option<u64> {
        match (&self.state, self.meter.pause()) {
            (State::Paused(_), Some(Pause::Waiting(address))) => Some(address),
            _ => None,
        }
    }

    fn take_turn(
        &mut self,
        is_exclusive: bool,
        start: &impl Fn([u32; 3]) -> Result<W, W::Error>,
        races: &GlobalRaces,
    ) -> Result<(), W::Error> {
        self.meter.report()?;
        let mut workgroup = match std::mem::replace(&mut self.state, State::New) {
            State::New => start(self.id)?,
            State::Paused(workgroup) => workgroup,
            State::Ended(..) => unreachable!("a workgroup that has ended gets no turn"),
        };
        if let Some(checks) = workgroup.checks() {
            races.prepare(&mut checks.global);
        }
        self.meter.begin_turn(is_exclusive);
        self.state = match workgroup.resume(&mut self.meter)? {
            Status::Paused => State::Paused(workgroup),
            Status::Ended => {
                let checks = workgroup.checks().take().map(Box::new);
                State::Ended(workgroup.finish(), checks)
            }
        };
        Ok(self.meter.end_turn()?)
    }

    fn hand_over_log(&mut self, races: &mut GlobalRaces) {
        let checks = match &mut self.state {
            State::New => return,
            State::Paused(workgroup) => workgroup.checks().as_mut(),
            State::Ended(_, checks) => checks.as_deref_mut(),
        };
        if let Some(checks) = checks {
            races.take(&mut checks.global);
        }
    }
}

struct Scheduler<'a, 'm, W: Resumable, F> {
    launch: &'a Launch,
    memory: &'a Memory,
    monitor: &'a Monitor,
    start: &'a F,
    races: &'a mut GlobalRaces<'m>,
    count: u64,
    started: u64,
    capacity: usize,
    /// In the order of their ids.
    residents: Vec<Resident<'a, W>>,
    /// Since any resident last did something but wait.
    idle_rounds: u64,
    idle_steps: u64,
    run: GridRun<W::Output>,
}

impl<W: Resumable, F: Fn([u32; 3]) -> Result<W, W::Error> + Sync> Scheduler<'_, '_, W, F> {
    fn is_done(&self) -> bool {
        self.started == self.count && self.residents.is_empty()
    }

    fn round(&mut self) -> Result<(), W::Error> {
        while self.residents.len() < self.capacity && self.started < self.count {
            let id = workgroup_id(self.launch, self.started);
            self.residents.push(Resident { id, meter: self.monitor.meter(), state: State::New });
            self.started += 1;
        }
        let were_all_paused = self.residents.iter().all(Resident::needs_exclusive_turn);
        if !were_all_paused {
            self.run_side_by_side()?;
        }
        let has_any_paused = self.residents.iter().any(|resident| matches!(resident.state, State::Paused(_)));
        for resident in &mut self.residents {
            if resident.needs_exclusive_turn() {
                resident.take_turn(true, self.start, self.races)?;
                resident.hand_over_log(self.races);
            }
        }

        let do_all_wait = self.residents.iter().all(|resident| resident.awaited().is_some());
        if do_all_wait {
            self.capacity = (2 * self.capacity).min(MAX_RESIDENTS);
        } else if !has_any_paused {
            self.capacity = self.capacity.max(UNPAUSED_RESIDENTS);
        }
        self.watch_for_deadlock(were_all_paused && do_all_wait)?;
        self.retire();
        Ok(())
    }

    fn run_side_by_side(&mut self) -> Result<(), W::Error> {
        let first_failure = AtomicUsize::new(usize::MAX);
        let (start, races) = (self.start, &*self.races);
        let turns = self.residents.par_iter_mut().enumerate().filter_map(|(position, resident)| {
            if resident.needs_exclusive_turn() || position > first_failure.load(Relaxed) {
                return None;
            }
            let error = resident.take_turn(false, start, races).err()?;
            first_failure.fetch_min(position, Relaxed);
            Some((position, error))
        });
        if let Some((_, error)) = turns.min_by_key(|&(position, _)| position) {
            return Err(error);
        }
        for resident in &mut self.residents {
            resident.hand_over_log(self.races);
        }
        Ok(())
    }

    fn watch_for_deadlock(&mut self, do_all_wait: bool) -> Result<(), Stop> {
        let idle_steps: Option<u64> = self.residents.iter().map(|resident| resident.meter.idle_steps_of_turn()).sum();
        let (Some(idle_steps), true) = (idle_steps, do_all_wait) else {
            self.idle_rounds = 0;
            self.idle_steps = 0;
            return Ok(());
        };
        self.idle_rounds += 1;
        self.idle_steps += idle_steps;
        if self.idle_rounds < DEADLOCK_ROUNDS || self.idle_steps < DEADLOCK_STEPS {
            return Ok(());
        }
        let first = &self.residents[0];
        let (buffer, offset) = Memory::nearest(first.awaited().expect("all residents wait"));
        Err(Stop::Deadlock {
            workgroup: first.id,
            buffer: self.memory.name(buffer).to_owned(),
            offset,
            is_grid_running: self.started == self.launch.grid_size(),
        })
    }

    /// Takes the results of the residents that have ended.
    fn retire(&mut self) {
        for resident in self.residents.extract_if(.., |resident| matches!(resident.state, State::Ended(..))) {
            if let State::Ended(output, checks) = resident.state {
                self.run.outputs.push(output);
                merge(&mut self.run.hazards, checks.map(|checks| checks.finish()).unwrap_or_default());
                self.monitor.add_finished(1);
            }
        }
    }
}
