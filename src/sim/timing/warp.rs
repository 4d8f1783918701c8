//! One warp as the scheduler sees it.

use std::collections::VecDeque;

use super::parameters::{ISSUE, SIMDS};
use super::report::{Activity, Limit, Span, Time, Unit};
use super::work::Work;

/// A warp's recorded instructions: the way to the loop, and then trips that repeat without end.
pub struct Script {
    pub steps: Vec<(usize, Work)>,
    /// Where the repeating trips start.
    pub repeat: usize,
    pub trips: usize,
}

impl Script {
    pub fn repeated(&self) -> &[(usize, Work)] {
        &self.steps[self.repeat..]
    }

    /// The instruction at which its loop starts.
    pub fn header(&self) -> usize {
        self.steps[self.repeat].0
    }

    pub fn barriers_before_loop(&self) -> usize {
        let before = self.steps.iter().take_while(|&&(instruction, _)| instruction != self.header());
        before.filter(|(_, work)| matches!(work, Work::Barrier)).count()
    }
}

/// The operations that a wait counts, oldest first.
#[derive(Default)]
pub struct Counter {
    /// Each one's instruction.
    pending: VecDeque<usize>,
    /// When the oldest ones complete, as far as that is known yet.
    completions: VecDeque<u32>,
}

impl Counter {
    pub fn issue(&mut self, instruction: usize) {
        self.pending.push_back(instruction);
    }

    pub fn complete_next(&mut self, at: u32) {
        self.completions.push_back(at);
        debug_assert!(self.completions.len() <= self.pending.len(), "only what was issued completes");
    }

    /// The last instruction that must complete before at most `allowed` remain.
    pub fn awaited(&mut self, allowed: usize, now: u32) -> Option<usize> {
        while self.completions.pop_front_if(|done| *done <= now).is_some() {
            self.pending.pop_front();
        }
        self.pending.iter().rev().nth(allowed).copied()
    }
}

/// For each limit, the cycles for which it left a matrix unit idle.
pub type IdleCycles = [f64; Limit::ALL.len()];

pub struct Warp<'a> {
    pub script: &'a Script,
    /// Its place among all warps of the compute unit, oldest first.
    pub index: usize,
    position: usize,
    pub executed: usize,
    pub priority: u8,
    /// When it may issue again.
    pub free: u32,
    /// How many barriers it has reached.
    pub barriers: usize,
    pub at_barrier: bool,
    pub memory: Counter,
    pub lds: Counter,
    /// What it did when the scheduler last looked.
    pub activity: Activity,
    /// What it did while a matrix unit was idle, since its last barrier.
    pub idle: IdleCycles,
    pub spans: Vec<Span>,
    /// What it has spent on each step of its script.
    pub times: Vec<Time>,
}

impl<'a> Warp<'a> {
    pub fn new(script: &'a Script, index: usize) -> Self {
        Self {
            script,
            index,
            position: 0,
            executed: 0,
            priority: 0,
            free: 0,
            barriers: 0,
            at_barrier: false,
            memory: Counter::default(),
            lds: Counter::default(),
            activity: Activity::Issue(Unit::Scalar),
            idle: IdleCycles::default(),
            spans: Vec::new(),
            times: vec![Time::default(); script.steps.len()],
        }
    }

    pub fn simd(&self) -> usize {
        self.index % SIMDS
    }

    pub fn next(&self) -> (usize, Work) {
        self.script.steps[self.position]
    }

    pub fn advance(&mut self) {
        self.executed += 1;
        self.position =
            if self.position + 1 == self.script.steps.len() { self.script.repeat } else { self.position + 1 };
    }

    /// Spends some cycles on the next instruction, and keeps that if `recording`.
    pub fn spend(&mut self, activity: Activity, now: u32, cycles: u32, recording: bool) {
        self.activity = activity;
        self.free = now + cycles.next_multiple_of(ISSUE);
        let time = &mut self.times[self.position];
        time.cycles += f64::from(self.free - now);
        if let Activity::Stall(_) = activity {
            time.stalled += f64::from(self.free - now);
        }
        if !recording {
            return;
        }
        let (instruction, _) = self.next();
        if let Some(last) = self.spans.last_mut()
            && matches!(activity, Activity::Stall(_))
            && last.activity == activity
            && last.instruction == instruction
        {
            last.end = self.free;
        } else {
            self.spans.push(Span { start: now, end: self.free, instruction, activity });
        }
    }
}
