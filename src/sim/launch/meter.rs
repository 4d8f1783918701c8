//! Counts the steps of one workgroup, and tells it when to pause.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Monitor, Stop};

/// Steps between two looks at the shared state.
const REPORT_EVERY: u64 = 1 << 12;

/// A workgroup that has the memory to itself goes back to running beside the others after so many steps with no signal.
const EXCLUSIVE_STEPS: u64 = 1 << 14;

/// A loop that makes more different reads than this on each trip is not seen to spin.
const REMEMBERED_POLLS: usize = 1 << 16;

/// A read of global memory with which a warp may be waiting for another.
#[derive(Clone, Copy, Hash)]
pub struct Poll {
    pub warp: usize,
    pub place: u64,
    /// That of its first lane.
    pub address: u64,
    /// For an atomic, a digest of what it found. A counter that moves is not being polled.
    pub found: u64,
    /// Whether it is an atomic or a coherent load, at one address.
    pub is_flag: bool,
}

/// Why a workgroup has paused.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pause {
    /// It is about to signal, or its log of accesses is full.
    NeedsExclusive,
    /// It has made the same read of this address twice.
    Waiting(u64),
    /// It no longer needs the memory to itself.
    Shares,
}

pub struct Meter<'a> {
    monitor: &'a Monitor,
    reported: u64,
    unreported: u64,
    /// The steps of turns in which it only waited. They do not count against the limit.
    idle_steps: u64,
    /// Whether no other workgroup runs during this turn.
    is_exclusive: bool,
    /// The step after which an exclusive turn ends, if it ever does.
    exclusive_until: Option<u64>,
    pause: Option<Pause>,
    /// Counts what the workgroup has done that a waiting one does not do.
    progress: u64,
    turn: Turn,
    /// By the hash of each poll, the turn in which it was last made and the progress then.
    polls: FxHashMap<u64, (u64, u64)>,
}

/// The run of a workgroup from one pause to the next, by the counts at its start.
#[derive(Default)]
struct Turn {
    number: u64,
    steps: u64,
    progress: u64,
}

impl<'a> Meter<'a> {
    pub(super) fn new(monitor: &'a Monitor) -> Self {
        Self {
            monitor,
            reported: 0,
            unreported: 0,
            idle_steps: 0,
            is_exclusive: true,
            exclusive_until: None,
            pause: None,
            progress: 0,
            turn: Turn::default(),
            polls: FxHashMap::default(),
        }
    }

    /// Cheap enough to call for every instruction.
    #[inline]
    pub fn spend(&mut self, steps: u64) -> Result<(), Stop> {
        self.unreported += steps;
        if self.unreported < REPORT_EVERY { Ok(()) } else { self.report() }
    }

    pub(super) fn report(&mut self) -> Result<(), Stop> {
        self.monitor.add_steps(self.unreported);
        self.reported += std::mem::take(&mut self.unreported);
        if self.monitor.is_cancelled() {
            Err(Stop::Cancelled)
        } else if self.reported - self.idle_steps > self.monitor.max_steps() {
            Err(Stop::StepLimit(self.monitor.max_steps()))
        } else {
            Ok(())
        }
    }

    fn steps(&self) -> u64 {
        self.reported + self.unreported
    }

    /// Asks to make an atomic or a store to a flag. If the answer is no, the workgroup must pause first.
    pub fn may_signal(&mut self) -> bool {
        if !self.is_exclusive {
            self.pause = Some(Pause::NeedsExclusive);
        } else if self.exclusive_until.is_some() {
            self.exclusive_until = Some(self.steps() + EXCLUSIVE_STEPS);
        }
        self.is_exclusive
    }

    /// Asks for a pause in which the workgroup's log of accesses is emptied.
    pub fn note_full_log(&mut self) {
        self.pause.get_or_insert(Pause::NeedsExclusive);
    }

    /// The workgroup has stored, loaded data or multiplied matrices.
    #[inline]
    pub fn note_progress(&mut self) {
        self.progress += 1;
    }

    /// A new poll is progress. One that comes round again within a turn means that the workgroup waits, if it reads a
    /// flag or nothing else has happened since.
    pub fn note_poll(&mut self, poll: Poll) {
        if self.polls.len() >= REMEMBERED_POLLS {
            self.polls.clear();
        }
        let key = FxBuildHasher.hash_one(poll);
        match self.polls.get(&key) {
            None => self.progress += 1,
            Some(&(turn, progress)) if turn == self.turn.number && (poll.is_flag || progress == self.progress) => {
                self.pause = Some(Pause::Waiting(poll.address));
            }
            Some(_) => {}
        }
        self.polls.insert(key, (self.turn.number, self.progress));
    }

    /// Whether the workgroup is to pause now.
    #[inline]
    pub fn must_pause(&mut self) -> bool {
        if self.exclusive_until.is_some_and(|until| self.steps() > until) {
            self.pause.get_or_insert(Pause::Shares);
        }
        self.pause.is_some()
    }

    /// Lets a workgroup that runs alone go on after a pause. Returns whether it has only waited since the last one.
    pub fn resume_alone(&mut self) -> bool {
        let is_idle = self.idle_steps_of_turn().is_some();
        self.begin_turn(true);
        self.exclusive_until = None;
        is_idle
    }

    pub(super) fn begin_turn(&mut self, is_exclusive: bool) {
        self.turn = Turn { number: self.turn.number + 1, steps: self.steps(), progress: self.progress };
        self.pause = None;
        self.is_exclusive = is_exclusive;
        // One that may never end keeps its turn, so that not all workgroups have to reach the limit before one does.
        let may_never_end = self.steps() - self.idle_steps > self.monitor.max_steps() / 8;
        self.exclusive_until = if is_exclusive && !may_never_end { Some(self.steps() + EXCLUSIVE_STEPS) } else { None };
    }

    pub(super) fn pause(&self) -> Option<Pause> {
        self.pause
    }

    /// The steps of the turn that has just ended, if the workgroup did nothing in it but wait.
    pub(super) fn idle_steps_of_turn(&self) -> Option<u64> {
        if matches!(self.pause, Some(Pause::Waiting(_))) && self.progress == self.turn.progress {
            Some(self.steps() - self.turn.steps)
        } else {
            None
        }
    }

    pub(super) fn end_turn(&mut self) -> Result<(), Stop> {
        self.idle_steps += self.idle_steps_of_turn().unwrap_or(0);
        self.report()
    }
}
