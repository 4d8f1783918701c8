//! Searches for values that meet a goal, by running the slice that decides the kernel's control flow.
//!
//! The search is a steepest descent. Each step tries a ladder of values for every variable that steers the kernel,
//! first powers of two and then values near the best of those, and takes the one change that lowers the goal's cost
//! most. Sizes that meet in one loop's bounds also move together, since a persistent loop over M × N tiles needs both
//! to grow. Of equally good guesses, the one with round values near the start wins.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::flaw::Severity;
use super::goal::{Goal, work};
use super::guess::{Guess, Setting, blank_launch};
use super::kernel::Kernel;
use super::slice::Slice;
use super::trial::{Runner, Trial};
use super::variables::{Pattern, Purpose, VariableId};
use crate::ir::{OpId, OpKind};
use crate::sim::interpret::Treatment;
use crate::sim::launch::{Launch, Monitor};

/// The limit on one run of the control slice, in a [`Monitor`]'s steps. A scalar op takes four.
const MAX_TRIAL_STEPS: u64 = 1 << 19;
/// The limit on all those runs for one goal.
const MAX_GOAL_STEPS: u64 = 1 << 21;
/// A run this short is always worth its time.
const CHEAP_TRIAL_STEPS: u64 = 1 << 13;
/// What a run costs before its first op.
const SETUP_STEPS: u64 = 256;
const MAX_DESCENT_STEPS: usize = 12;
const RANDOM_STARTS: usize = 256;
/// A random start may take any amount below this, which is about the workgroups of a persistent kernel.
const SMALL_AMOUNTS: i64 = 320;
const LARGEST_POWER: u32 = 17;

/// What each flaw that makes a guess unsound adds to its cost.
#[derive(Clone, Copy)]
enum Strictness {
    /// Less than entering a loop gains: what goes wrong inside may take a second variable to put right.
    Lenient = 100,
    Strict = 1 << 30,
}

/// A table was read before its start, which the address slice would find as a fault.
const STRAYED: u64 = 50;

/// An odd value tends to mask everything off, so a few trips or a store are not worth one.
const ODDITY: u64 = 20;

/// Less is better, and the cost counts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    cost: u64,
    distance: u64,
}

/// The best guess so far.
#[derive(Clone)]
struct Best {
    score: Score,
    guess: Guess,
}

pub struct Search<'a> {
    pub kernel: &'a Kernel<'a>,
    pub monitor: &'a Monitor,
    slice: Slice,
    launch: Launch,
    /// The variables that decide loops and branches: each alone, and the sizes of each loop together.
    steering: Vec<Vec<VariableId>>,
    /// What the kernel compares scalars with, and one more than each.
    thresholds: Vec<i64>,
    trials: FxHashMap<Guess, Rc<Trial>>,
    steps_left: u64,
}

/// One descent.
struct Descent<'a> {
    goal: &'a Goal,
    start: &'a Guess,
    strictness: Strictness,
}

impl Descent<'_> {
    fn score(&self, kernel: &Kernel, guess: &Guess, trial: &Trial) -> Score {
        let mut cost = self.goal.cost(kernel, trial);
        cost += self.strictness as u64 * trial.flaws_of(Severity::Unsound).count() as u64;
        cost += ODDITY * oddities(kernel, self.goal, guess);
        if trial.strayed {
            cost += STRAYED;
        }
        Score { cost, distance: distance(kernel, self.start, guess) }
    }
}

impl<'a> Search<'a> {
    pub fn new(kernel: &'a Kernel<'a>, monitor: &'a Monitor) -> Self {
        let slice = Slice::control(kernel);
        let steering = steering(kernel, &slice);
        let thresholds = thresholds(kernel, &slice);
        let (launch, trials) = (blank_launch(kernel), FxHashMap::default());
        Self { kernel, monitor, slice, launch, steering, thresholds, trials, steps_left: MAX_GOAL_STEPS }
    }

    /// What a guess does to the control flow.
    pub fn trial(&mut self, guess: &Guess) -> Rc<Trial> {
        if let Some(known) = self.trials.get(guess) {
            return known.clone();
        }
        let trial = Rc::new(self.run(guess, MAX_TRIAL_STEPS));
        self.trials.insert(guess.clone(), trial.clone());
        trial
    }

    fn run(&mut self, guess: &Guess, max_steps: u64) -> Trial {
        let runner = Runner { kernel: self.kernel, slice: &self.slice, max_steps, monitor: self.monitor };
        let trial = Trial::of(&runner, guess, &mut self.launch);
        self.steps_left = self.steps_left.saturating_sub(trial.steps + SETUP_STEPS);
        trial
    }

    /// The best guess that a descent from `start` finds.
    pub fn solve(&mut self, goal: &Goal, start: &Guess) -> Guess {
        self.steps_left = MAX_GOAL_STEPS;
        self.descend_to_sound(goal, start, start.clone())
    }

    /// As [`Search::solve`], and tries harder where that falls short.
    pub fn solve_thoroughly(&mut self, goal: &Goal, start: &Guess) -> Guess {
        let first = self.solve(goal, start);
        let second = self.serve_neglected_loops(goal, start, first);
        let trial = self.trial(&second);
        if goal.is_entered(&trial) && trial.is_sound() {
            return second;
        }
        self.restart(goal, start, second)
    }

    /// One loop's trips may come at the cost of another's until a second variable makes up for them. So this descends
    /// for the loops that are short of trips alone, and from there for all.
    fn serve_neglected_loops(&mut self, goal: &Goal, start: &Guess, best: Guess) -> Guess {
        let trial = self.trial(&best);
        let mut neglected = goal.clone();
        neglected.loops.retain(|(the_loop, wanted)| !wanted.contains(&trial.trips.most(*the_loop)));
        if neglected.loops.is_empty() || neglected.loops.len() == goal.loops.len() {
            return best;
        }
        let detour = self.descend_to_sound(&neglected, start, best.clone());
        let found = self.descend_to_sound(goal, start, detour);
        let strict = Descent { goal, start, strictness: Strictness::Strict };
        if self.score(&strict, &found) < self.score(&strict, &best) { found } else { best }
    }

    /// Descends from the best of some random guesses. A loop behind two conditions comes no nearer by any one change.
    fn restart(&mut self, goal: &Goal, start: &Guess, mut best: Guess) -> Guess {
        self.steps_left = MAX_GOAL_STEPS;
        let strict = Descent { goal, start, strictness: Strictness::Strict };
        let lenient = Descent { strictness: Strictness::Lenient, ..strict };
        let mut others = Vec::new();
        for other in self.random_starts(goal, start) {
            if self.is_exhausted() {
                break;
            }
            // Random sizes are often huge, and a run that is cut short tells enough.
            let trial = self.run(&other, CHEAP_TRIAL_STEPS);
            others.push((lenient.score(self.kernel, &other, &trial), other));
        }
        others.sort_by_key(|&(score, _)| score);
        for (_, other) in others.into_iter().take(2) {
            let found = self.descend_to_sound(goal, start, other);
            if self.score(&strict, &found) < self.score(&strict, &best) {
                best = found;
            }
        }
        best
    }

    fn random_starts(&self, goal: &Goal, start: &Guess) -> Vec<Guess> {
        let mut random = fastrand::Rng::with_seed(0);
        let singles = self.steering.iter().filter(|group| group.len() == 1 && !goal.pinned.contains(&group[0]));
        let ladders: Vec<(VariableId, Vec<i64>)> = singles.map(|group| (group[0], self.ladder(group[0]))).collect();
        let mut starts = vec![start.clone(); RANDOM_STARTS];
        for guess in &mut starts {
            for (id, ladder) in &ladders {
                let amount = match random.u8(..4) {
                    0 => continue,
                    1 => random.i64(0..SMALL_AMOUNTS),
                    2 if !self.thresholds.is_empty() => self.thresholds[random.usize(..self.thresholds.len())],
                    _ => ladder[random.usize(..ladder.len())],
                };
                guess.set(self.kernel, *id, Setting { amount, ..start[*id] });
            }
        }
        starts
    }

    fn is_exhausted(&self) -> bool {
        self.steps_left == 0 || self.monitor.is_cancelled()
    }

    fn descend_to_sound(&mut self, goal: &Goal, start: &Guess, from: Guess) -> Guess {
        let found = self.descend(&Descent { goal, start, strictness: Strictness::Lenient }, from);
        if self.trial(&found).is_sound() {
            return found;
        }
        self.descend(&Descent { goal, start, strictness: Strictness::Strict }, found)
    }

    fn descend(&mut self, descent: &Descent, mut current: Guess) -> Guess {
        let mut last_moved = None;
        for _ in 0..MAX_DESCENT_STEPS {
            let mut best = Best { score: self.score(descent, &current), guess: current.clone() };
            if best.score.cost == 0 {
                break;
            }
            let mut moved = None;
            for group in self.movable(descent.goal, &current) {
                if last_moved.as_ref() == Some(&group) {
                    continue;
                }
                let found = self.best_along(descent, &current, &group);
                if found.score < best.score {
                    (best, moved) = (found, Some(group));
                }
            }
            if moved.is_none() {
                break;
            }
            (current, last_moved) = (best.guess, moved);
        }
        current
    }

    /// The steering variables, and those behind whatever makes the guess unsound.
    fn movable(&mut self, goal: &Goal, guess: &Guess) -> Vec<Vec<VariableId>> {
        let trial = self.trial(guess);
        let culprits = self.kernel.variables_of(trial.flaws_of(Severity::Unsound).flat_map(|flaw| flaw.values.clone()));
        let groups = self.steering.iter().cloned().chain(culprits.into_iter().map(|id| vec![id])).unique();
        groups.filter(|group| !group.iter().any(|id| goal.pinned.contains(id))).collect()
    }

    /// The best guess that differs from `from` only in one group of variables.
    fn best_along(&mut self, descent: &Descent, from: &Guess, group: &[VariableId]) -> Best {
        let kernel = self.kernel;
        let id = group[0];
        let current = self.trial(from);
        let is_stuck = !descent.goal.is_entered(&current) || !current.is_sound();
        let too_much_work = work(kernel, &current).max(64).saturating_mul(8);
        let too_many_steps = CHEAP_TRIAL_STEPS.max(4 * current.steps);
        let mut best = Best { score: self.score(descent, from), guess: from.clone() };
        // The best rung that changes any trips. It may overshoot, and yet have the best value near it.
        let mut best_change = Best { score: Score { cost: u64::MAX, distance: 0 }, guess: from.clone() };
        for pattern in patterns(kernel, from, id, is_stuck) {
            let base = from.with(kernel, id, Setting { pattern, ..from[id] });
            for amount in self.ladder(id) {
                if self.is_exhausted() {
                    return best;
                }
                let guess = base.with_amount(kernel, group, amount);
                let trial = self.trial(&guess);
                self.consider(descent, &guess, &mut best);
                if !totals(&trial).eq(totals(&current)) {
                    self.consider(descent, &guess, &mut best_change);
                }
                // Further up the ladder there is only more work.
                let is_long = work(kernel, &trial) > too_much_work || trial.steps > too_many_steps;
                if is_long && amount > from[id].amount {
                    break;
                }
            }
        }
        for rough in [best.guess.clone(), best_change.guess].into_iter().dedup() {
            for amount in self.near(&rough, id) {
                self.consider(descent, &rough.with_amount(kernel, group, amount), &mut best);
            }
        }
        best
    }

    fn consider(&mut self, descent: &Descent, guess: &Guess, best: &mut Best) {
        if self.is_exhausted() {
            return;
        }
        let score = self.score(descent, guess);
        if score < best.score {
            *best = Best { score, guess: guess.clone() };
        }
    }

    /// The amounts to try first, in rising order.
    fn ladder(&self, id: VariableId) -> Vec<i64> {
        let powers = (0..=LARGEST_POWER).map(|power| 1 << power);
        let amounts = [0, 3].into_iter().chain(powers).chain(self.thresholds.iter().copied());
        amounts.filter(|&amount| amount <= self.kernel.variables[id].largest).sorted().dedup().collect()
    }

    /// The amounts around a variable's own, and those of the others, which it may have to equal.
    fn near(&self, guess: &Guess, id: VariableId) -> Vec<i64> {
        let amount = guess[id].amount;
        let scaled = [5, 6, 7, 10, 12, 14].map(|eighths| amount * eighths / 8);
        let raised = [1, 16, 32, 64, 128].map(|more| amount + more);
        let others = self.steering.iter().map(|group| guess[group[0]].amount);
        scaled.into_iter().chain(raised).chain(others).collect()
    }

    fn score(&mut self, descent: &Descent, guess: &Guess) -> Score {
        let trial = self.trial(guess);
        descent.score(self.kernel, guess, &trial)
    }
}

fn totals(trial: &Trial) -> impl Iterator<Item = (OpId, u64)> {
    trial.trips.iter().map(|(the_loop, trips)| (the_loop, trips.total))
}

/// The patterns whose amounts are worth trying for a variable. A table keeps its own while the search gets on.
fn patterns(kernel: &Kernel, guess: &Guess, id: VariableId, is_stuck: bool) -> Vec<Pattern> {
    let is_table = matches!(kernel.variables[id].purpose, Purpose::Table(_));
    match guess[id].pattern {
        Pattern::Addresses => Vec::new(),
        _ if is_table && is_stuck => vec![Pattern::Constant, Pattern::Ramp],
        Pattern::Shuffled => Vec::new(),
        own => vec![own],
    }
}

/// How many variables are at odds with their purpose: sizes of 0, unless the goal calls for an empty problem, and
/// tables with another pattern than their dataflow suggests.
fn oddities(kernel: &Kernel, goal: &Goal, guess: &Guess) -> u64 {
    let mut count = 0;
    for (id, variable) in kernel.variables.iter().enumerate() {
        let is_empty = variable.purpose.is_size() && guess[id].amount == 0 && !kernel.is_written(id);
        let is_refilled = matches!(variable.purpose, Purpose::Table(pattern) if pattern != guess[id].pattern);
        if is_refilled || (is_empty && !goal.wants_no_trip()) {
            count += 1;
        }
    }
    count
}

/// How far a guess is from the start. A value that is not round counts as further, and so does another workgroup.
fn distance(kernel: &Kernel, start: &Guess, guess: &Guess) -> u64 {
    let mut distance = 0;
    for (id, variable) in kernel.variables.iter().enumerate() {
        if guess[id] == start[id] {
            continue;
        }
        let amount = guess[id].amount.unsigned_abs();
        let odd_part = amount.checked_shr(amount.trailing_zeros()).unwrap_or(0);
        let weight = if matches!(variable.purpose, Purpose::ProgramId | Purpose::Followers) { 1024 } else { 1 };
        distance += weight * guess[id].amount.abs_diff(start[id].amount) + 64 * odd_part;
    }
    distance
}

fn steering(kernel: &Kernel, slice: &Slice) -> Vec<Vec<VariableId>> {
    let mut groups = Vec::new();
    for &op in kernel.ops.iter().filter(|&&op| slice.treatments[op] != Treatment::Skip) {
        let variables = kernel.variables_of(kernel.dataflow.deciding(op));
        groups.extend(variables.iter().map(|&id| vec![id]));
        let sizes: Vec<VariableId> =
            variables.into_iter().filter(|&id| kernel.variables[id].purpose.is_size()).collect();
        if sizes.len() > 1 && kernel.loops.iter().any(|the_loop| the_loop.op == op) {
            groups.push(sizes);
        }
    }
    groups.into_iter().sorted().dedup().collect()
}

fn thresholds(kernel: &Kernel, slice: &Slice) -> Vec<i64> {
    let module = kernel.module;
    let mut found = Vec::new();
    for &op in &kernel.ops {
        if slice.treatments[op] == Treatment::Run && matches!(module[op].kind, OpKind::CmpI { .. }) {
            let constants = module[op].operands.iter().filter_map(|&operand| module.constant_int(operand));
            for constant in constants.filter(|constant| (1..1 << LARGEST_POWER).contains(constant)) {
                found.extend([constant, constant + 1]);
            }
        }
    }
    found.into_iter().sorted().dedup().collect()
}
