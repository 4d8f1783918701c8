//! Chooses the few launches that together cover a kernel.
//!
//! The first aims at a long run of every loop. Loops that it leaves out or short get further launches. Then come up to
//! three short ones, with two trips, one trip and none, each kept only if it gives some loop a count that is new.

use std::collections::BTreeSet;

use super::NeedsLaunch;
use super::flaw::Severity;
use super::goal::{Goal, work};
use super::guess::{Company, Guess};
use super::handover;
use super::kernel::{Kernel, WorkLoop};
use super::mend::{Examined, Mender};
use super::search::Search;
use super::trial::Trial;
use super::variables::AXES;
use crate::ir::{OpId, OpKind};
use crate::sim::launch::Monitor;

/// Enough for a four-stage pipeline to go round its ring of buffers after the prologue.
const LONG_TRIPS: u32 = 6;
const MAX_LONG_TRIPS: u32 = 32;
const MAX_LONG_LAUNCHES: usize = 4;
/// The trips of all launches together, beyond which only very short ones are added.
const MAX_WORK: u64 = 48;

/// The ids differ, so that code which mixes up the axes gives other numbers.
const OTHER_WORKGROUP: [i64; AXES] = [1, 2, 3];

/// Whether a loop only moves data, in a kernel that has matrix loops.
fn is_minor(kernel: &Kernel, the_loop: &WorkLoop) -> bool {
    !the_loop.is_outer && !the_loop.is_heavy && kernel.loops.iter().any(|other| other.has_dot)
}

/// The trips that a long launch wants of a loop.
fn long_trips(kernel: &Kernel, the_loop: &WorkLoop) -> u32 {
    let module = kernel.module;
    if the_loop.is_outer {
        return if the_loop.has_dot { 3 } else { 1 };
    }
    if is_minor(kernel, the_loop) {
        return 2;
    }
    let inside = module.walk_inside(the_loop.op);
    let rings = inside.iter().filter(|&&op| module[op].kind == OpKind::MemDescIndex);
    let slots = rings.filter_map(|&op| module.ty(module[op].buffer()).shape().first()).max().map_or(0, |&slots| slots);
    let stages = module[the_loop.op].attrs.int("tt.num_stages").unwrap_or(0);
    let wanted = (slots as i64 + 2).max(stages.saturating_mul(2));
    wanted.clamp(LONG_TRIPS.into(), MAX_LONG_TRIPS.into()) as u32
}

pub struct Cover<'a> {
    kernel: &'a Kernel<'a>,
    search: Search<'a>,
    mender: Mender<'a>,
    launches: Vec<Examined>,
}

impl<'a> Cover<'a> {
    pub fn new(kernel: &'a Kernel<'a>, monitor: &'a Monitor) -> Self {
        Self { kernel, search: Search::new(kernel, monitor), mender: Mender::new(kernel), launches: Vec::new() }
    }

    /// The launches, the fullest first.
    pub fn all(mut self) -> Result<Vec<Examined>, NeedsLaunch> {
        let first = self.one(&self.long_goal())?;
        self.launches.push(first);
        self.add_long_launches();
        self.mender.minds_masked_loads = false;
        self.add_two_trips();
        self.add_one_trip();
        self.add_no_trip();
        handover::add(&mut self.search, &mut self.mender, &mut self.launches);
        Ok(self.launches)
    }

    /// One launch for a goal. Where the smallest sizes cannot be made sound, larger ones may.
    pub fn one(&mut self, goal: &Goal) -> Result<Examined, NeedsLaunch> {
        let small = self.one_from(goal, self.kernel.widest);
        if small.is_err()
            && let Ok(large) = self.one_from(goal, 4 * self.kernel.widest)
        {
            return Ok(large);
        }
        small
    }

    fn one_from(&mut self, goal: &Goal, size: i64) -> Result<Examined, NeedsLaunch> {
        let guess = self.search.solve_thoroughly(goal, &Guess::first(self.kernel, size));
        self.mender.mend(&mut self.search, goal, guess)
    }

    /// A long launch in which every workgroup of a small grid is sound.
    pub fn whole_grid(mut self) -> Result<Examined, NeedsLaunch> {
        const MAX_WORKGROUPS: u64 = 16;
        let kernel = self.kernel;
        let mut goal = self.long_goal();
        goal.pinned = (0..AXES).map(|axis| kernel.followers(axis)).collect();
        let mut guess = self.search.solve_thoroughly(&goal, &Guess::first(kernel, kernel.widest));
        guess.company = Company::WholeGrid;
        let workgroups: u64 = guess.grid(kernel).into_iter().map(u64::from).product();
        if workgroups <= MAX_WORKGROUPS
            && let Ok(found) = self.mender.mend(&mut self.search, &goal, guess)
        {
            return Ok(found);
        }
        goal.pinned.extend((0..AXES).map(|axis| kernel.program_id(axis)));
        self.one(&goal)
    }

    /// A long run of each loop, and each branch, that no launch has yet.
    fn long_goal(&self) -> Goal {
        let mut goal = self.branches_goal();
        for the_loop in &self.kernel.loops {
            let wanted = long_trips(self.kernel, the_loop).min(the_loop.limit);
            if self.most_trips(the_loop.op) < wanted {
                goal.loops.push((the_loop.op, wanted..=u32::MAX));
            }
        }
        goal
    }

    fn branches_goal(&self) -> Goal {
        let mut goal = Goal::default();
        for branch in self.kernel.branches.iter().filter(|branch| !self.is_reached(branch.end)) {
            if branch.is_heavy { goal.required.push(branch.end) } else { goal.welcome.push(branch.end) }
        }
        goal
    }

    fn add_long_launches(&mut self) {
        for _ in 1..MAX_LONG_LAUNCHES {
            let goal = self.long_goal();
            if goal.loops.is_empty() && goal.required.is_empty() {
                break;
            }
            let start = Guess::first(self.kernel, self.kernel.widest);
            let guess = self.search.solve_thoroughly(&goal, &start);
            let trial = self.search.trial(&guess);
            let gains = goal.required.iter().any(|end| trial.reached.contains(end))
                || goal.loops.iter().any(|(op, wanted)| {
                    let trips = trial.trips.most(*op);
                    wanted.contains(&trips) || (trips > 0 && self.most_trips(*op) == 0)
                });
            if !gains {
                break;
            }
            let Ok(found) = self.mender.mend(&mut self.search, &goal, guess) else {
                break;
            };
            self.launches.push(found);
        }
    }

    /// So many trips of each inner loop. The first `repeated` outer loops make two trips, and the others one.
    fn short_goal(&self, inner: u32, repeated: usize) -> Goal {
        let mut goal = Goal { required: Vec::new(), ..self.branches_goal() };
        let twice: Vec<OpId> = self.outer_loops().take(repeated).collect();
        for the_loop in &self.kernel.loops {
            let trips = if the_loop.is_outer { 1 + u32::from(twice.contains(&the_loop.op)) } else { inner };
            let trips = trips.min(the_loop.limit);
            // A loop that no long launch could enter would only lead the search astray.
            if self.most_trips(the_loop.op) > 0 && !is_minor(self.kernel, the_loop) {
                goal.loops.push((the_loop.op, trips..=trips));
            }
        }
        goal
    }

    /// This launch is also the one that leaves workgroup 0, and whose sizes end inside a tile.
    fn add_two_trips(&mut self) {
        let kernel = self.kernel;
        let axes = kernel.grid_axes();
        let tiles = axes.iter().map(|&axis| OTHER_WORKGROUP[axis] + 1).max().unwrap_or(1);
        let mut start = Guess::first(kernel, tiles * kernel.widest);
        for axis in axes {
            start = start.with_amount(kernel, &[kernel.program_id(axis)], OTHER_WORKGROUP[axis]);
        }
        let goal = self.short_goal(2, 0);
        let guess = self.solve_short(&goal, &start);
        let trial = self.search.trial(&guess);
        let is_cheap = work(kernel, &trial) <= LONG_TRIPS.into() && goal.is_entered(&trial);
        if !(self.has_new_trips(&goal, &trial) || is_cheap) {
            return;
        }
        if let Ok(round) = self.mender.mend(&mut self.search, &goal, guess) {
            let ragged = self.mender.make_ragged(&mut self.search, round);
            if self.launches.iter().all(|launch| launch.guess != ragged.guess) {
                self.launches.push(ragged);
            }
        }
    }

    /// This launch is also the one in which outer loops come round again, as a persistent kernel's next tile does.
    fn add_one_trip(&mut self) {
        for repeated in (0..=self.outer_loops().count()).rev() {
            if let Some(found) = self.short_launch(&self.short_goal(1, repeated)) {
                return self.launches.push(found);
            }
        }
    }

    fn add_no_trip(&mut self) {
        // Few kernels are ever launched on an empty problem, so a fault there says nothing against one.
        if let Some(found) = self.short_launch(&self.short_goal(0, 0))
            && found.trial.flaws.iter().all(|flaw| flaw.kind.severity() > Severity::Suspect)
        {
            self.launches.push(found);
        }
    }

    /// Where the start is too far from the loops, the first launch is known to reach them.
    fn solve_short(&mut self, goal: &Goal, start: &Guess) -> Guess {
        let from_start = self.search.solve(goal, start);
        let shortfall = goal.shortfall(&self.search.trial(&from_start));
        if shortfall == 0 {
            return from_start;
        }
        let from_long = self.search.solve(goal, &self.launches[0].guess);
        if goal.shortfall(&self.search.trial(&from_long)) < shortfall { from_long } else { from_start }
    }

    fn outer_loops(&self) -> impl Iterator<Item = OpId> {
        self.kernel.loops.iter().filter(|the_loop| the_loop.is_outer).map(|the_loop| the_loop.op)
    }

    fn short_launch(&mut self, goal: &Goal) -> Option<Examined> {
        if goal.loops.is_empty() {
            return None;
        }
        let guess = self.solve_short(goal, &Guess::first(self.kernel, self.kernel.widest));
        let trial = self.search.trial(&guess);
        if !self.has_new_trips(goal, &trial) || !self.is_short(&trial) {
            return None;
        }
        let found = self.mender.mend(&mut self.search, goal, guess).ok()?;
        if found.trial.is_bulky() { None } else { Some(found) }
    }

    /// Loops with constant bounds can keep any launch long. Such a kernel gets fewer launches.
    fn is_short(&self, trial: &Trial) -> bool {
        let spent: u64 = self.launches.iter().map(|launch| work(self.kernel, &launch.trial)).sum();
        let more = work(self.kernel, trial);
        more <= LONG_TRIPS.into() || spent.saturating_add(more) <= MAX_WORK
    }

    /// Whether a trial gives some loop the count that the goal asks for, which no launch has yet.
    fn has_new_trips(&self, goal: &Goal, trial: &Trial) -> bool {
        goal.loops.iter().any(|(op, wanted)| {
            let known: BTreeSet<u32> = self.launches.iter().filter_map(|launch| trips_of(&launch.trial, *op)).collect();
            trips_of(trial, *op).is_some_and(|trips| wanted.contains(&trips) && !known.contains(&trips))
        })
    }

    fn most_trips(&self, the_loop: OpId) -> u32 {
        self.launches.iter().map(|launch| launch.trial.trips.most(the_loop)).max().unwrap_or(0)
    }

    fn is_reached(&self, op: OpId) -> bool {
        self.launches.iter().any(|launch| launch.trial.reached.contains(&op))
    }
}

/// `None` if the run never came to the loop.
fn trips_of(trial: &Trial, the_loop: OpId) -> Option<u32> {
    if trial.reached.contains(&the_loop) { Some(trial.trips.most(the_loop)) } else { None }
}
