//! A compute unit, stepped one cycle at a time.

use std::cmp::Reverse;

use super::parameters::{ISSUE, L2_LATENCY, SIMDS};
use super::queues::{Lds, VectorMemory};
use super::report::{Activity, Limit, Span, Stall, Unit};
use super::warp::{Blame, Script, Warp};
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
        (now < self.until).then_some(self.warp)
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

pub struct ComputeUnit<'a> {
    pub now: u32,
    pub warps: Vec<Warp<'a>>,
    warps_per_group: usize,
    pub simds: [Simd; SIMDS],
    lds: Lds,
    memory: VectorMemory,
    /// Whether spans are kept.
    pub recording: bool,
    idle: Blame,
}

impl<'a> ComputeUnit<'a> {
    /// Warps go to the SIMDs in rotation.
    pub fn new(scripts: &'a [Script], workgroups: usize) -> Self {
        let warps: Vec<_> = scripts
            .iter()
            .cycle()
            .take(scripts.len() * workgroups)
            .enumerate()
            .map(|(index, script)| Warp::new(script, index))
            .collect();
        let simds =
            std::array::from_fn(|simd| Simd { order: (simd..warps.len()).step_by(SIMDS).collect(), ..Simd::default() });
        let (lds, memory, idle) = Default::default();
        Self { now: 0, warps, warps_per_group: scripts.len(), simds, lds, memory, recording: false, idle }
    }

    pub fn tick(&mut self) {
        let simd = self.now as usize % SIMDS;
        let mut order = std::mem::take(&mut self.simds[simd].order);
        order.sort_unstable_by_key(|&warp| (Reverse(self.warps[warp].priority), warp));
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
        if let Some(stall) = self.obstacle(index, work) {
            return self.warps[index].spend(Activity::Stall(stall), self.now, ISSUE, self.recording);
        }
        let cycles = self.issue(index, instruction, work);
        self.warps[index].spend(Activity::Issue(work.unit()), self.now, cycles, self.recording);
        self.warps[index].advance();
    }

    fn obstacle(&mut self, index: usize, work: Work) -> Option<Stall> {
        let (now, warp) = (self.now, &mut self.warps[index]);
        let simd = &self.simds[warp.simd()];
        let port = |port: Port| simd.ports[port as usize].holder(now).map(|warp| Stall::Port { warp });
        let matrix = || simd.matrix.holder(now).map(|warp| Stall::MatrixUnit { warp });
        match work {
            Work::Scalar { .. } | Work::ScalarLoad => port(Port::Scalar),
            Work::Branch => port(Port::Branch),
            Work::Priority(_) => None,
            Work::Matrix { .. } | Work::Vector { waits_for_matrix: true, .. } => matrix().or(port(Port::Vector)),
            Work::Vector { .. } => port(Port::Vector),
            Work::Lds(work) if !self.lds.has_room(warp.simd(), work) => Some(Stall::LdsQueue),
            Work::Lds(_) => port(Port::Lds),
            Work::Memory(_) if !self.memory.has_room() => Some(Stall::MemoryQueue),
            Work::Memory(_) => port(Port::Memory),
            Work::Wait { memory, lds } => {
                let on_lds = warp.lds.awaited(lds, now).map(|instruction| Stall::Lds { instruction });
                warp.memory.awaited(memory, now).map(|instruction| Stall::Memory { instruction }).or(on_lds)
            }
            Work::Barrier => self.meet(index),
        }
    }

    fn meet(&mut self, index: usize) -> Option<Stall> {
        let warp = &mut self.warps[index];
        let arrives = !std::mem::replace(&mut warp.at_barrier, true);
        warp.barriers += usize::from(arrives);
        let reached = warp.barriers;
        let late = self.workgroup(index).iter().rfind(|other| other.barriers < reached).map(|late| late.index);
        if arrives && late.is_none() {
            self.settle_blame(index);
        }
        late.map(|warp| Stall::Barrier { warp })
    }

    fn workgroup(&self, warp: usize) -> &[Warp<'a>] {
        &self.warps[warp - warp % self.warps_per_group..][..self.warps_per_group]
    }

    /// Returns the cycles until the warp may issue again.
    fn issue(&mut self, index: usize, instruction: usize, work: Work) -> u32 {
        let (now, warp) = (self.now, &mut self.warps[index]);
        let simd = &mut self.simds[warp.simd()];
        let mut claim = |port: Port, cycles| {
            simd.ports[port as usize] = Claim { until: now + cycles, warp: index };
            cycles
        };
        match work {
            Work::Scalar { cycles } => claim(Port::Scalar, ISSUE).max(cycles),
            Work::Branch => claim(Port::Branch, ISSUE),
            Work::Vector { cycles, .. } => claim(Port::Vector, cycles),
            Work::ScalarLoad => {
                warp.lds.issue(instruction);
                warp.lds.complete_next(now + L2_LATENCY);
                claim(Port::Scalar, ISSUE)
            }
            Work::Matrix { cycles, blocks_vector } => {
                claim(Port::Vector, blocks_vector);
                simd.matrix = Claim { until: now + cycles, warp: index };
                let span =
                    Span { start: now, end: now + cycles, instruction, activity: Activity::Multiply { warp: index } };
                simd.matrix_spans.extend(self.recording.then_some(span));
                ISSUE
            }
            Work::Lds(work) => {
                warp.lds.issue(instruction);
                self.lds.push(warp.simd(), index, now, work);
                claim(Port::Lds, if work.writes { work.port } else { ISSUE })
            }
            Work::Memory(work) => {
                warp.memory.issue(instruction);
                self.memory.push(index, now, work);
                claim(Port::Memory, ISSUE)
            }
            Work::Priority(priority) => {
                warp.priority = priority;
                ISSUE
            }
            Work::Wait { .. } | Work::Barrier => {
                warp.at_barrier = false;
                ISSUE
            }
        }
    }

    /// Notes what each warp does while a matrix unit is idle. Which of them held the others up is
    /// known only at their next barrier.
    fn note_idle_visit(&mut self) {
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
            warp.blame[limit as usize] += share;
        }
    }

    /// The last warp to reach a barrier answers for the idle time since the one before.
    fn settle_blame(&mut self, last: usize) {
        for (idle, blame) in self.idle.iter_mut().zip(self.warps[last].blame) {
            *idle += blame;
        }
        let first = last - last % self.warps_per_group;
        self.warps[first..][..self.warps_per_group].iter_mut().for_each(|warp| warp.blame = Blame::default());
    }

    /// The idle cycles since the last call. What no barrier has settled is shared among all warps.
    pub fn take_idle(&mut self) -> Blame {
        let mut idle = std::mem::take(&mut self.idle);
        for warp in &mut self.warps {
            for (idle, blame) in idle.iter_mut().zip(std::mem::take(&mut warp.blame)) {
                *idle += blame / self.warps_per_group as f64;
            }
        }
        idle
    }
}
