//! A rough time for an order of a loop's tasks, found at once and without LLVM. It only chooses what to compile.
//!
//! Each group of warps runs the tasks in order. The matrix unit, the vector ALU, LDS and the path to memory each serve
//! one task at a time, first come first served.

use std::collections::VecDeque;

use super::tasks::{self, Demand, Kind, Need, Task};
use crate::analysis::clusters::{MARKER, needs_barrier_after, offset_of};
use crate::ir::{ForLoop, Module, OpKind};

const LDS_LATENCY: f64 = 64.0;
/// For how many cycles of work the queue has room. A warp that asks for more must wait.
const LDS_QUEUE: f64 = 64.0;
/// Global accesses go in pieces of this size, of which the queue before L1 holds a few.
const PIECE_BYTES: f64 = 4096.0;
const QUEUED_PIECES: usize = 3;
/// The last warp of a group comes this much after the first.
const BARRIER_CYCLES: f64 = 16.0;
const SETTLING_ITERATIONS: usize = 2;
const MEASURED_ITERATIONS: usize = 2;
/// Further workgroups on a compute unit hide little more.
const MOST_WORKGROUPS: usize = 4;
/// Workgroups do not take turns as neatly as here, so this share of their time counts as if each ran alone.
const UNHIDDEN: f64 = 0.3;
/// Each register that does not fit adds this share to the time.
const SPILL_COST: f64 = 0.01;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Task(usize),
    Barrier,
}

/// One iteration of a loop.
pub struct Order<'a> {
    tasks: &'a [Task],
    steps: Vec<Step>,
    /// Each task's place among the steps.
    positions: Vec<usize>,
    /// For each task, whether it works for the next iteration.
    is_ahead: &'a [bool],
    is_offset: bool,
}

/// One warp on each SIMD.
#[derive(Clone, Default)]
struct Group {
    now: f64,
    /// How many steps it has begun, over all iterations.
    done: usize,
    is_at_barrier: bool,
    /// When the result of each of those steps is there.
    ready: Vec<f64>,
    lds_ready: f64,
    memory_ready: f64,
}

/// When each unit is next free.
#[derive(Default)]
struct Units {
    matrix: f64,
    vector: f64,
    lds: f64,
    memory: f64,
    /// When each of the latest pieces returns.
    in_flight: VecDeque<f64>,
}

impl<'a> Order<'a> {
    /// The steps hold each task once. They get the barriers that the barrier pass would add.
    pub fn new(tasks: &'a [Task], given: &[Step], is_ahead: &'a [bool], is_offset: bool) -> Order<'a> {
        let mut steps = Vec::new();
        let mut positions = vec![0; tasks.len()];
        let since_last_barrier = given.iter().rev().map_while(|step| step.task());
        let mut pending: Vec<usize> = since_last_barrier.filter(|&task| tasks[task].buffer.is_some()).collect();
        for &step in given {
            let Step::Task(task) = step else {
                pending.clear();
                steps.push(step);
                continue;
            };
            if tasks[task].buffer.is_some() {
                if pending.iter().any(|&earlier| earlier != task && tasks[earlier].conflicts_with(&tasks[task])) {
                    pending.clear();
                    steps.push(Step::Barrier);
                }
                pending.push(task);
            }
            positions[task] = steps.len();
            steps.push(step);
        }
        Order { tasks, steps, positions, is_ahead, is_offset }
    }

    /// How many steps before a task its need runs.
    fn steps_back(&self, task: usize, need: &Need) -> usize {
        let iterations = need.distance + usize::from(self.is_ahead[need.task]) - usize::from(self.is_ahead[task]);
        self.positions[task] + iterations * self.steps.len() - self.positions[need.task]
    }

    /// The most registers that the tasks' results hold at once.
    pub fn most_registers(&self) -> usize {
        let count = self.steps.len();
        let mut lifetimes = vec![0; self.tasks.len()];
        for (user, task) in self.tasks.iter().enumerate() {
            for need in task.needs.iter().filter(|need| need.uses_result) {
                lifetimes[need.task] = lifetimes[need.task].max(self.steps_back(user, need));
            }
        }
        let mut live = vec![0; count];
        for ((task, &start), lifetime) in self.tasks.iter().zip(&self.positions).zip(lifetimes) {
            // A sum that only the next iteration's instance of its task replaces stays in the same registers.
            let is_sum = !matches!(task.kind, Kind::Memory | Kind::Read);
            for position in start..start + if is_sum { lifetime.min(count) } else { lifetime } {
                live[position % count] += task.registers;
            }
        }
        live.into_iter().max().unwrap_or(0)
    }
}

impl Step {
    fn task(self) -> Option<usize> {
        match self {
            Step::Task(task) => Some(task),
            Step::Barrier => None,
        }
    }
}

/// The estimate for a loop as it stands in a module.
pub fn of_loop(module: &Module, for_loop: &ForLoop, demand: &Demand) -> f64 {
    let demand = &demand.with_buffers_of(module);
    let tasks = tasks::of_loop(module, for_loop, demand);
    let body = module[for_loop.body].ops();
    let is_staged = body.iter().any(|&op| module[op].attrs.has(MARKER));
    let mut steps = Vec::new();
    for &op in body {
        steps.extend(tasks.iter().position(|task| task.op == op).map(Step::Task));
        let is_barrier = matches!(module[op].kind, OpKind::Barrier { .. } | OpKind::SBarrier);
        let ends_cluster =
            if is_staged { module[op].attrs.has(MARKER) } else { is_barrier || needs_barrier_after(module, op) };
        if ends_cluster {
            steps.push(Step::Barrier);
        }
    }
    let is_offset = is_staged || offset_of(module, for_loop.op).is_some();
    cycles(&Order::new(&tasks, &steps, &vec![false; tasks.len()], is_offset), demand)
}

/// The compute unit's cycles for one iteration of any of its workgroups.
pub fn cycles(order: &Order, demand: &Demand) -> f64 {
    let registers = order.most_registers() + demand.other_registers;
    let workgroups = demand.resources.workgroups(demand.warps, registers, demand.lds_bytes).min(MOST_WORKGROUPS);
    let mut cycles = simulate(order, demand, 1);
    if workgroups > 1 {
        cycles = UNHIDDEN * cycles + (1.0 - UNHIDDEN) * simulate(order, demand, workgroups);
    }
    let room = demand.resources.registers_per_lane / demand.groups;
    cycles * (1.0 + SPILL_COST * registers.saturating_sub(room) as f64)
}

fn simulate(order: &Order, demand: &Demand, workgroups: usize) -> f64 {
    let steps = &order.steps;
    let mut groups = vec![Group::default(); workgroups * demand.groups];
    if order.is_offset && steps.contains(&Step::Barrier) {
        for workgroup in groups.chunks_mut(demand.groups) {
            workgroup[1..].iter_mut().for_each(|later| later.is_at_barrier = true);
        }
    }
    let mut units = Units::default();
    let mut start = 0.0;
    while groups[0].done < (SETTLING_ITERATIONS + MEASURED_ITERATIONS) * steps.len() {
        let index = earliest(&groups, steps.len());
        let group = &mut groups[index];
        match steps[group.done % steps.len()] {
            // It starts in a turn of its own, so that it holds no unit while it waits for its operands.
            Step::Task(task) if group.operands_ready(task, order) > group.now => {
                group.now = group.operands_ready(task, order);
                continue;
            }
            Step::Task(task) => group.run(&order.tasks[task], &mut units, demand),
            Step::Barrier => {
                group.now = group.now.max(group.lds_ready);
                group.ready.push(group.now);
                group.is_at_barrier = true;
            }
        }
        group.done += 1;
        if index == 0 && group.done == SETTLING_ITERATIONS * steps.len() {
            start = group.now;
        }
        let first = index - index % demand.groups;
        release_if_all_arrived(&mut groups[first..first + demand.groups]);
    }
    (groups[0].now - start) / (MEASURED_ITERATIONS * workgroups) as f64
}

/// The group whose next step comes first. None gets more than an iteration ahead of the first, which is the one timed.
fn earliest(groups: &[Group], steps: usize) -> usize {
    let mut earliest: Option<usize> = None;
    for (index, group) in groups.iter().enumerate() {
        let may_run = !group.is_at_barrier && group.done <= groups[0].done + steps;
        if may_run && earliest.is_none_or(|other| group.now < groups[other].now) {
            earliest = Some(index);
        }
    }
    earliest.expect("a barrier is released once all groups of its workgroup have arrived")
}

fn release_if_all_arrived(workgroup: &mut [Group]) {
    if workgroup.iter().all(|group| group.is_at_barrier) {
        let last_arrival = workgroup.iter().map(|group| group.now).fold(0.0, f64::max);
        for group in workgroup {
            group.now = last_arrival + BARRIER_CYCLES;
            group.is_at_barrier = false;
        }
    }
}

impl Group {
    fn operands_ready(&self, task: usize, order: &Order) -> f64 {
        let mut ready = self.now;
        // A commit only names its copies. It is the wait that waits.
        if order.tasks[task].kind != Kind::Commit {
            for need in order.tasks[task].needs.iter().filter(|need| need.uses_result) {
                if let Some(made_in) = self.done.checked_sub(order.steps_back(task, need)) {
                    ready = ready.max(self.ready[made_in]);
                }
            }
        }
        ready
    }

    fn run(&mut self, task: &Task, units: &mut Units, demand: &Demand) {
        let now = self.now;
        let occupy = |unit: &mut f64| {
            *unit = unit.max(now) + task.cycles;
            *unit
        };
        let (goes_on, ready) = match task.kind {
            Kind::Dot => [occupy(&mut units.matrix); 2].into(),
            Kind::Vector => [occupy(&mut units.vector); 2].into(),
            Kind::Read | Kind::Write => {
                let end = occupy(&mut units.lds);
                self.lds_ready = end + LDS_LATENCY;
                (now.max(end - LDS_QUEUE), self.lds_ready)
            }
            Kind::Memory => {
                let (goes_on, ready) = units.access_memory(task, now, demand);
                self.memory_ready = ready;
                (goes_on, ready)
            }
            Kind::Commit => (now, self.memory_ready),
            Kind::Wait | Kind::Other => (now, now),
        };
        self.now = goes_on;
        self.ready.push(ready);
    }
}

impl Units {
    /// When the last piece has entered the queue, and when it returns. L1 has room for only so many in flight.
    fn access_memory(&mut self, task: &Task, now: f64, demand: &Demand) -> (f64, f64) {
        let pieces = (task.bytes / PIECE_BYTES).round() as usize;
        let room = ((demand.loads.most_bytes_in_flight / PIECE_BYTES) as usize).max(1);
        self.memory = self.memory.max(now);
        for _ in 0..pieces {
            if self.in_flight.len() == room {
                self.memory = self.memory.max(self.in_flight.pop_front().unwrap_or(now));
            }
            self.memory += task.cycles / pieces as f64;
            self.in_flight.push_back(self.memory + demand.loads.latency);
        }
        let leaves_room = self.in_flight.iter().nth_back(QUEUED_PIECES).map_or(now, |back| back - demand.loads.latency);
        (now.max(leaves_room), self.memory + demand.loads.latency)
    }
}
