//! A compute unit, stepped one cycle at a time.
//!
//! In each cycle the scheduler visits one SIMD and goes through its warps, by priority and then by age. A warp issues
//! its next instruction unless something is in the way: its port is taken, the matrix unit is busy, a queue is full, a
//! wait is not met, or another warp has not reached the barrier. Then it stalls until the next visit.
//!
//! Say warps 0 and 4 share SIMD 0, and both are at a matrix instruction of 16 cycles. In cycle 0, warp 0 issues and
//! takes the matrix unit. Warp 4 stalls in cycles 0, 4, 8 and 12, and issues in cycle 16 unless warp 0, which is older,
//! has another such instruction ready. Meanwhile warp 0 is free to issue loads.
//!
//! Idle matrix units are charged to a cause as follows. At every visit that finds one idle, each warp notes what it is
//! doing. At a barrier, only the notes of the last warp to arrive count, since all the others were waiting for it.

use std::cmp::Reverse;
use std::ops::Range;

use super::caches::Surroundings;
use super::parameters::{ISSUE, Parameters, SIMDS, ScalarParameters};
use super::queues::{Lds, VectorMemory};
use super::report::{Activity, Limit, Span, Stall, Unit};
use super::warp::{IdleCycles, Script, Warp};
use super::work::Work;

/// The kinds of instruction of which a SIMD issues at most one in each visit.
#[derive(Clone, Copy)]
enum Port {
    Scalar,
    Branch,
    Vector,
    Lds,
    Memory,
}

/// Busy until a cycle, with an instruction of some warp.
#[derive(Clone, Copy, Default)]
struct Claim {
    until: u32,
    warp: usize,
}

impl Claim {
    fn holder(self, now: u32) -> Option<usize> {
        if now < self.until { Some(self.warp) } else { None }
    }
}

#[derive(Default)]
pub struct Simd {
    /// Its warps, in the order in which they get to issue.
    order: Vec<usize>,
    ports: [Claim; 5],
    matrix: Claim,
    pub matrix_spans: Vec<Span>,
}

impl Simd {
    fn port_stall(&self, port: Port, now: u32) -> Option<Stall> {
        Some(Stall::Port { warp: self.ports[port as usize].holder(now)? })
    }

    fn take_port(&mut self, port: Port, warp: usize, until: u32) {
        self.ports[port as usize] = Claim { until, warp };
    }
}

/// Which of two warps of equal priority issues first.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Arbitration {
    /// The older, even in the middle of the other's dot. Traces show this in most such contests within a workgroup.
    #[default]
    Oldest,
    /// The one that used the matrix unit last, so that a dot runs to its end.
    Running,
}

/// How the workgroups on a compute unit meet.
#[derive(Clone, Copy, Default)]
pub struct Sharing {
    /// The cycles from one's start to the next one's.
    pub stagger: u32,
    pub arbitration: Arbitration,
}

pub struct ComputeUnit<'a> {
    pub now: u32,
    arbitration: Arbitration,
    /// Those of one workgroup lie together.
    pub warps: Vec<Warp<'a>>,
    warps_per_group: usize,
    pub simds: [Simd; SIMDS],
    lds: Lds,
    pub memory: VectorMemory,
    scalar: ScalarParameters,
    scalar_load_latency: u32,
    /// Whether spans are kept.
    pub recording: bool,
    /// The idle cycles that barriers have charged so far.
    idle: IdleCycles,
}

impl<'a> ComputeUnit<'a> {
    /// Each workgroup has a warp for each script. Warps go to the SIMDs in rotation.
    pub fn new(scripts: &'a [Script], surroundings: Surroundings, sharing: Sharing, parameters: &Parameters) -> Self {
        let mut warps = Vec::new();
        let mut simds: [Simd; SIMDS] = Default::default();
        for index in 0..surroundings.residents * scripts.len() {
            let mut warp = Warp::new(&scripts[index % scripts.len()], index);
            warp.free = sharing.stagger * (index / scripts.len()) as u32;
            simds[warp.simd()].order.push(index);
            warps.push(warp);
        }
        Self {
            now: 0,
            arbitration: sharing.arbitration,
            warps,
            warps_per_group: scripts.len(),
            simds,
            lds: Lds::new(parameters.lds),
            memory: VectorMemory::new(parameters, surroundings),
            scalar: parameters.scalar,
            scalar_load_latency: parameters.l2.latency,
            recording: false,
            idle: IdleCycles::default(),
        }
    }

    pub fn tick(&mut self) {
        let simd = self.now as usize % SIMDS;
        let mut order = std::mem::take(&mut self.simds[simd].order);
        let favoured = (self.arbitration == Arbitration::Running).then_some(self.simds[simd].matrix.warp);
        order.sort_unstable_by_key(|&warp| (Reverse(self.warps[warp].priority), Some(warp) != favoured, warp));
        for &warp in &order {
            if self.warps[warp].free <= self.now {
                self.visit(warp);
            }
        }
        if self.simds[simd].matrix.holder(self.now).is_none() {
            self.note_idle_visit();
        }
        self.simds[simd].order = order;
        if let Some(served) = self.lds.serve(self.now) {
            self.warps[served.warp].lds.complete_next(served.done);
        }
        if let Some(served) = self.memory.serve(self.now, &mut self.lds) {
            self.warps[served.warp].memory.complete_next(served.done);
        }
        self.now += 1;
    }

    fn visit(&mut self, index: usize) {
        let (instruction, work) = self.warps[index].next();
        if let Some(stall) = self.stall(index, work) {
            self.warps[index].spend(Activity::Stall(stall), self.now, ISSUE, self.recording);
            return;
        }
        let cycles = self.issue(index, instruction, work);
        self.warps[index].spend(Activity::Issue(work.unit()), self.now, cycles, self.recording);
        self.warps[index].advance();
    }

    /// What keeps a warp from issuing now, if anything does.
    fn stall(&mut self, index: usize, work: Work) -> Option<Stall> {
        let now = self.now;
        let warp = &mut self.warps[index];
        let simd = &self.simds[warp.simd()];
        match work {
            Work::Scalar { .. } | Work::ScalarLoad => simd.port_stall(Port::Scalar, now),
            Work::Branch { .. } => simd.port_stall(Port::Branch, now),
            Work::Priority(_) => None,
            Work::Matrix { .. } | Work::Vector { waits_for_matrix: true, .. } => match simd.matrix.holder(now) {
                Some(warp) => Some(Stall::MatrixUnit { warp }),
                None => simd.port_stall(Port::Vector, now),
            },
            Work::Vector { .. } => simd.port_stall(Port::Vector, now),
            Work::Lds(work) if !self.lds.has_room(warp.simd(), work) => Some(Stall::LdsQueue),
            Work::Lds(_) => simd.port_stall(Port::Lds, now),
            Work::Memory(_) if !self.memory.has_room() => Some(Stall::MemoryQueue),
            Work::Memory(_) => simd.port_stall(Port::Memory, now),
            Work::Wait { memory, lds } => match (warp.memory.awaited(memory, now), warp.lds.awaited(lds, now)) {
                (Some(instruction), _) => Some(Stall::Memory { instruction }),
                (None, Some(instruction)) => Some(Stall::Lds { instruction }),
                (None, None) => None,
            },
            Work::Barrier => self.stall_at_barrier(index),
        }
    }

    /// Barriers pair up by count: a warp passes its nth once every warp of its workgroup has reached n.
    fn stall_at_barrier(&mut self, index: usize) -> Option<Stall> {
        let warp = &mut self.warps[index];
        let has_just_arrived = !warp.at_barrier;
        if has_just_arrived {
            warp.at_barrier = true;
            warp.barriers += 1;
        }
        let reached = warp.barriers;
        if let Some(late) = self.warps[self.workgroup_of(index)].iter().rfind(|other| other.barriers < reached) {
            return Some(Stall::Barrier { warp: late.index });
        }
        if has_just_arrived {
            self.charge_idle_time_to(index);
        }
        None
    }

    fn workgroup_of(&self, warp: usize) -> Range<usize> {
        let first = warp - warp % self.warps_per_group;
        first..first + self.warps_per_group
    }

    /// Returns the cycles until the warp may issue again.
    fn issue(&mut self, index: usize, instruction: usize, work: Work) -> u32 {
        let now = self.now;
        let warp = &mut self.warps[index];
        let simd = &mut self.simds[warp.simd()];
        match work {
            Work::Scalar { cycles } => {
                simd.take_port(Port::Scalar, index, now + ISSUE);
                cycles.max(ISSUE)
            }
            Work::Branch { jumps } => {
                simd.take_port(Port::Branch, index, now + ISSUE);
                if jumps { self.scalar.taken_branch_cycles } else { ISSUE }
            }
            Work::Vector { cycles, .. } => {
                simd.take_port(Port::Vector, index, now + cycles);
                cycles
            }
            Work::ScalarLoad => {
                // Scalar loads share the counter of LDS.
                warp.lds.issue(instruction);
                warp.lds.complete_next(now + self.scalar_load_latency);
                simd.take_port(Port::Scalar, index, now + ISSUE);
                ISSUE
            }
            Work::Matrix { cycles, blocks_vector, .. } => {
                debug_assert!(simd.matrix.holder(now).is_none(), "a matrix unit runs one instruction at a time");
                simd.take_port(Port::Vector, index, now + blocks_vector);
                simd.matrix = Claim { until: now + cycles, warp: index };
                if self.recording {
                    let activity = Activity::Multiply { warp: index };
                    simd.matrix_spans.push(Span { start: now, end: now + cycles, instruction, activity });
                }
                ISSUE
            }
            Work::Lds(work) => {
                warp.lds.issue(instruction);
                self.lds.push(warp.simd(), index, now, work);
                // A write holds the warp until its data has left the registers.
                let cycles = if work.writes { work.port } else { ISSUE };
                simd.take_port(Port::Lds, index, now + cycles);
                cycles
            }
            Work::Memory(work) => {
                warp.memory.issue(instruction);
                self.memory.push(index, now, work);
                simd.take_port(Port::Memory, index, now + ISSUE);
                ISSUE
            }
            Work::Priority(priority) => {
                warp.priority = priority;
                ISSUE
            }
            Work::Wait { .. } => ISSUE,
            Work::Barrier => {
                warp.at_barrier = false;
                self.scalar.barrier_cycles
            }
        }
    }

    /// Notes what each warp does while a matrix unit is idle. Which of them held the others up is
    /// known only at their next barrier.
    fn note_idle_visit(&mut self) {
        // One warp of each workgroup will be charged, so the workgroups split the cycles of this visit.
        let share = f64::from(ISSUE) * (self.warps_per_group as f64 / self.warps.len() as f64);
        for warp in &mut self.warps {
            let unit = match warp.activity {
                Activity::Issue(unit) => unit,
                Activity::Stall(Stall::Lds { .. }) => Unit::Lds,
                Activity::Stall(Stall::Memory { .. }) => Unit::Memory,
                Activity::Stall(_) | Activity::Multiply { .. } => warp.next().1.unit(),
            };
            let limit = match unit {
                Unit::Lds => Limit::Lds,
                Unit::Memory => Limit::MemoryLatency,
                Unit::Vector => Limit::VectorUnit,
                Unit::Scalar => Limit::ScalarUnit,
                Unit::Matrix | Unit::Sync => Limit::Barriers,
            };
            warp.idle[limit as usize] += share;
        }
    }

    /// The last warp to reach a barrier is the cause of the idle time since the one before.
    fn charge_idle_time_to(&mut self, last: usize) {
        for (total, cycles) in self.idle.iter_mut().zip(self.warps[last].idle) {
            *total += cycles;
        }
        for index in self.workgroup_of(last) {
            self.warps[index].idle = IdleCycles::default();
        }
    }

    /// The idle cycles since the last call. What no barrier has charged to one warp is shared among all.
    pub fn take_idle(&mut self) -> IdleCycles {
        let mut idle = std::mem::take(&mut self.idle);
        for warp in &mut self.warps {
            for (total, cycles) in idle.iter_mut().zip(std::mem::take(&mut warp.idle)) {
                *total += cycles / self.warps_per_group as f64;
            }
        }
        idle
    }
}
