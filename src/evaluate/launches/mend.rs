//! Computes every address of a guess, and changes the values that are to blame for what is wrong with them.
//!
//! A change is kept only if the guess still covers as much, and a fault counts as mended only if the op that had it
//! still touches memory. So no launch is ever shrunk to avoid a fault: one that stays is the kernel's.

use itertools::Itertools;

use super::NeedsLaunch;
use super::dataflow::{Access, Effect};
use super::flaw::{Flaw, Kind, Severity, badness};
use super::goal::{Goal, work};
use super::guess::{Guess, Setting, blank_launch};
use super::kernel::Kernel;
use super::search::Search;
use super::slice::Slice;
use super::trial::{Runner, Trial};
use super::variables::{AXES, Pattern, Purpose, VariableId};
use crate::ir::OpId;

/// The work that one launch's flaws are worth, in a monitor's steps, of which one is 64 elements of a tensor.
const STEPS_FOR_FAULTS: u64 = 1 << 23;
const STEPS_FOR_SUSPECT_FLAWS: u64 = 1 << 20;
const STEPS_FOR_OTHER_FLAWS: u64 = 1 << 18;
/// However long a run is, so many are allowed.
const MIN_RUNS: u64 = 4;
/// What a run costs at least.
const MIN_RUN_STEPS: u64 = 1 << 12;

/// A guess with all that its addresses tell.
#[derive(Clone)]
pub struct Examined {
    pub guess: Guess,
    pub trial: Trial,
}

pub struct Mender<'a> {
    kernel: &'a Kernel<'a>,
    slice: Slice,
    /// Whether a load that is always masked off needs mending. On few trips, a pipeline's prologue has such loads.
    pub minds_masked_loads: bool,
    /// The lesser flaws that no change has helped. They are not tried again for the next launch.
    tolerated: Vec<(Kind, OpId)>,
    steps: u64,
    runs: u64,
}

impl<'a> Mender<'a> {
    pub fn new(kernel: &'a Kernel<'a>) -> Self {
        let slice = Slice::addresses(kernel);
        Self { kernel, slice, minds_masked_loads: true, tolerated: Vec::new(), steps: 0, runs: 0 }
    }

    pub fn examine(&mut self, search: &Search, guess: Guess) -> Examined {
        let kernel = self.kernel;
        let runner = Runner { kernel, slice: &self.slice, max_steps: u64::MAX, monitor: search.monitor };
        let mut trial = Trial::of(&runner, &guess, &mut blank_launch(kernel));
        if !self.minds_masked_loads {
            let is_load = |op| Access::of(kernel.module, op).is_some_and(|access| access.effect == Effect::Read);
            trial.flaws.retain(|flaw| flaw.kind != Kind::MaskedOff || !is_load(flaw.op));
        }
        self.steps += trial.steps.max(MIN_RUN_STEPS);
        self.runs += 1;
        Examined { guess, trial }
    }

    /// Mends what it can, worst first. Fails if what remains would make the launch misleading.
    pub fn mend(&mut self, search: &mut Search, goal: &Goal, guess: Guess) -> Result<Examined, NeedsLaunch> {
        let control = search.trial(&guess);
        if let Some(flaw) = control.flaws_of(Severity::Unsound).next() {
            return Err(NeedsLaunch::of_flaw(self.kernel.module, flaw));
        }
        (self.steps, self.runs) = (0, 0);
        let mut current = self.examine(search, guess);
        let mut stubborn = self.tolerated.clone();
        while let Some(flaw) = current.trial.flaws.iter().find(|flaw| !stubborn.contains(&(flaw.kind.clone(), flaw.op)))
        {
            match self.improve(search, goal, &current, flaw) {
                Some(better) => current = better,
                None => {
                    stubborn.push((flaw.kind.clone(), flaw.op));
                    if flaw.kind.severity() >= Severity::Weak {
                        self.tolerated.push((flaw.kind.clone(), flaw.op));
                    }
                }
            }
        }
        for flaw in &current.trial.flaws {
            if flaw.kind.severity() == Severity::Unsound || is_wild(self.kernel, flaw) {
                return Err(NeedsLaunch::of_flaw(self.kernel.module, flaw));
            }
        }
        Ok(current)
    }

    /// The first change that lessens a flaw.
    fn improve(&mut self, search: &mut Search, goal: &Goal, current: &Examined, flaw: &Flaw) -> Option<Examined> {
        let severity = flaw.kind.severity();
        let budget = match severity {
            Severity::Unsound | Severity::Fault => STEPS_FOR_FAULTS,
            Severity::Suspect => STEPS_FOR_SUSPECT_FLAWS,
            Severity::Weak | Severity::Slow => STEPS_FOR_OTHER_FLAWS,
        };
        let shortfall = goal.shortfall(&search.trial(&current.guess));
        let mut culprits = self.kernel.variables_of(flaw.values.iter().copied());
        culprits.retain(|id| !goal.pinned.contains(id));

        let mut changes = changes(self.kernel, &current.guess, &flaw.kind, &culprits);
        if matches!(flaw.kind, Kind::Collision | Kind::Overlap(_)) {
            changes.insert(0, self.spread(search, &current.guess, flaw));
        }
        for mut guess in changes.into_iter().unique().filter(|guess| *guess != current.guess) {
            if (self.steps > budget && self.runs >= MIN_RUNS) || search.monitor.is_cancelled() {
                return None;
            }
            if severity <= Severity::Fault && !covers_as_much(search, goal, &guess, shortfall) {
                // Other variables may win back the trips that this change has lost, but not by leaving workgroup 0.
                let changed = culprits.iter().copied().filter(|&id| guess[id] != current.guess[id]);
                let at_zero = (0..AXES).map(|axis| self.kernel.program_id(axis)).filter(|&id| guess[id].amount == 0);
                let pinned = changed.chain(at_zero).chain(goal.pinned.iter().copied()).collect();
                guess = search.solve(&Goal { pinned, ..goal.clone() }, &guess);
                self.steps += STEPS_FOR_FAULTS / 32;
            }
            if !covers_as_much(search, goal, &guess, shortfall) {
                continue;
            }
            // No flaw is worth a much longer launch.
            let slack = if severity <= Severity::Suspect { 16 } else { 2 };
            let allowed_work = work(self.kernel, &current.trial).saturating_mul(2).saturating_add(slack);
            if work(self.kernel, &search.trial(&guess)) > allowed_work {
                continue;
            }
            let changed = self.examine(search, guess);
            let evades = severity == Severity::Fault && !changed.trial.reached.contains(&flaw.op);
            if !evades && badness(&changed.trial.flaws) < badness(&current.trial.flaws) {
                return Some(changed);
            }
        }
        None
    }

    /// Gives the strides of an output the values of a dense array. With all of them at 0, the last is set to the span
    /// of what is then written, the one before it to the span after that, and so on.
    fn spread(&mut self, search: &Search, guess: &Guess, flaw: &Flaw) -> Guess {
        let kernel = self.kernel;
        let buffers = Access::of(kernel.module, flaw.op).map_or(Vec::new(), |access| kernel.dataflow.buffers(&access));
        let writers = kernel.writers.iter().filter(|(_, written)| written.iter().any(|id| buffers.contains(id)));
        let in_addresses = kernel.variables_of(writers.flat_map(|(access, _)| access.address()));
        let strides = of_purpose(kernel, &in_addresses, |purpose| purpose == Purpose::Stride);
        let mut guess = guess.with_amount(kernel, &strides, 0);
        for &stride in strides.iter().rev() {
            let spans = self.examine(search, guess.clone()).trial.written_spans;
            let span = buffers.iter().map(|&buffer| spans[buffer]).max().unwrap_or(1);
            let aligned = if span == 1 { 1 } else { span.next_multiple_of(16) };
            guess.set(kernel, stride, Setting::constant(aligned as i64));
        }
        guess
    }

    /// Takes a little off the sizes, where that changes no trips and adds no flaw, so that masks cut through tiles.
    pub fn make_ragged(&mut self, search: &mut Search, round: Examined) -> Examined {
        let kernel = self.kernel;
        let all: Vec<VariableId> = (0..kernel.variables.len()).collect();
        let sizes = of_purpose(kernel, &all, Purpose::is_size);
        let in_bounds =
            kernel.variables_of(kernel.loops.iter().flat_map(|the_loop| kernel.dataflow.deciding(the_loop.op)));
        let loop_sizes = of_purpose(kernel, &in_bounds, Purpose::is_size);
        let control = search.trial(&round.guess);
        for variables in [sizes, loop_sizes].into_iter().dedup() {
            let mut guess = round.guess.clone();
            for id in variables.into_iter().filter(|&id| round.guess[id].amount >= 32) {
                let less = guess.with_amount(kernel, &[id], guess[id].amount - kernel.variables[id].multiple.max(3));
                let trial = search.trial(&less);
                if trial.is_sound() && trial.trips == control.trips {
                    guess = less;
                }
            }
            if guess != round.guess {
                let ragged = self.examine(search, guess);
                let is_known =
                    |flaw: &Flaw| round.trial.flaws.iter().any(|of| of.op == flaw.op && of.kind == flaw.kind);
                if ragged.trial.flaws.iter().all(is_known) {
                    return ragged;
                }
            }
        }
        round
    }
}

/// Whether a flaw is a fault at an index that was loaded. We made up that table, and a real one may hold other values.
fn is_wild(kernel: &Kernel, flaw: &Flaw) -> bool {
    let index = match Access::of(kernel.module, flaw.op) {
        Some(access) => access.address().collect(),
        None => flaw.values.clone(),
    };
    flaw.kind.severity() == Severity::Fault && !kernel.dataflow.loads(&kernel.dataflow.ancestry(index)).is_empty()
}

fn covers_as_much(search: &mut Search, goal: &Goal, guess: &Guess, shortfall: u64) -> bool {
    let trial = search.trial(guess);
    trial.is_sound() && goal.shortfall(&trial) <= shortfall
}

fn of_purpose(kernel: &Kernel, variables: &[VariableId], is_wanted: impl Fn(Purpose) -> bool) -> Vec<VariableId> {
    variables.iter().copied().filter(|&id| is_wanted(kernel.variables[id].purpose)).collect()
}

/// The changes to try against a flaw, the likeliest first.
fn changes(kernel: &Kernel, guess: &Guess, kind: &Kind, culprits: &[VariableId]) -> Vec<Guess> {
    let mut changes = Vec::new();
    if !matches!(kind, Kind::Large | Kind::TooLarge) {
        let mut larger = guess.clone();
        for id in of_purpose(kernel, culprits, Purpose::is_size) {
            larger.set(kernel, id, Setting { amount: guess[id].amount * 4, ..guess[id] });
        }
        changes.push(larger);
    }
    // Workgroup 0 is in every grid, so a flaw that it has is never a reason to move to another.
    let program_ids = of_purpose(kernel, culprits, |purpose| purpose == Purpose::ProgramId);
    changes.push(guess.with_amount(kernel, &program_ids, 0));
    let settings: Vec<Vec<Setting>> = culprits.iter().map(|&id| other_settings(kernel, guess, kind, id)).collect();
    for rank in 0..settings.iter().map(Vec::len).max().unwrap_or(0) {
        for (&id, settings) in culprits.iter().zip(&settings) {
            changes.extend(settings.get(rank).map(|&setting| guess.with(kernel, id, setting)));
        }
    }
    changes
}

fn other_settings(kernel: &Kernel, guess: &Guess, kind: &Kind, id: VariableId) -> Vec<Setting> {
    let variable = &kernel.variables[id];
    let Setting { pattern, amount } = guess[id];
    let size = guess.largest_size(kernel);
    let power_of_two = (amount as u64).next_power_of_two() as i64;
    let larger = [2 * amount, size, 2 * size, 16 * amount, 256 * amount];
    // With a factor of 0 in its address, an access could not go wrong.
    let smaller = [if variable.is_factor { 1 } else { 0 }, 1, (amount / 4).max(1)];
    let amounts: Vec<i64> = match kind {
        Kind::Large | Kind::TooLarge => vec![amount / 16, amount / 4, kernel.widest, 1],
        Kind::BrokenHint | Kind::BrokenAssumption => {
            [&[power_of_two, 4 * power_of_two][..], &smaller, &larger].concat()
        }
        Kind::BeforeBuffer | Kind::OutsideRing => [&smaller[..], &larger].concat(),
        _ => larger.into_iter().interleave(smaller).collect(),
    };
    let same_pattern = amounts.into_iter().map(|amount| Setting { pattern, amount });
    match variable.purpose {
        Purpose::ProgramId | Purpose::Followers => vec![Setting::constant(0)],
        Purpose::Table(Pattern::Addresses) => vec![Setting { pattern, amount: 8 * amount }],
        Purpose::Table(_) => {
            let patterns = [Pattern::Constant, Pattern::Shuffled, Pattern::Ramp].into_iter();
            let other_patterns =
                patterns.filter(|&other| other != pattern).map(|pattern| Setting { pattern, amount: size });
            if pattern == Pattern::Shuffled {
                other_patterns.chain([0, 1].map(Setting::constant)).collect()
            } else {
                same_pattern.chain(other_patterns).collect()
            }
        }
        _ => same_pattern.filter(|setting| setting.amount > 0 || !variable.is_factor).collect(),
    }
}
