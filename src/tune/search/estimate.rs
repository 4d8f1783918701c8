//! A rough time for an order of a loop's tasks, found at once and without LLVM. It only chooses what to compile.
//!
//! Each group of warps runs the tasks in order. The matrix unit, the vector ALU, LDS and the path to memory each serve
//! one task at a time, first come first served.

use super::tasks::{self, Demand, Kind, Task};
use crate::analysis::clusters::{MARKER, needs_barrier_after, offset_of};
use crate::ir::{ForLoop, Module, OpKind};

const LDS_LATENCY: f64 = 64.0;
const MEMORY_LATENCY: f64 = 600.0;
/// For how many cycles of work each queue has room. A warp that asks for more must wait.
const LDS_QUEUE: f64 = 64.0;
const MEMORY_QUEUE: f64 = 1000.0;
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

impl Step {
    fn task(self) -> Option<usize> {
        match self {
            Step::Task(task) => Some(task),
            Step::Barrier => None,
        }
    }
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
}

/// When each unit is next free.
#[derive(Default)]
struct Units {
    matrix: f64,
    vector: f64,
    lds: f64,
    memory: f64,
}

/// The estimate for a loop as it stands in a module.
pub fn of_loop(module: &Module, for_loop: &ForLoop, demand: &Demand) -> f64 {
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
    cycles(&tasks, &steps, is_staged || offset_of(module, for_loop.op).is_some(), demand)
}

/// The compute unit's cycles for one iteration of any of its workgroups. The steps hold each task once.
pub fn cycles(tasks: &[Task], steps: &[Step], is_offset: bool, demand: &Demand) -> f64 {
    let order: Vec<usize> = steps.iter().filter_map(|step| step.task()).collect();
    let registers = tasks::most_registers(tasks, &order) + demand.other_registers;
    let workgroups = demand.resources.workgroups(demand.warps, registers, demand.lds_bytes).min(MOST_WORKGROUPS);
    let mut cycles = simulate(tasks, steps, is_offset, demand, 1);
    if workgroups > 1 {
        cycles = UNHIDDEN * cycles + (1.0 - UNHIDDEN) * simulate(tasks, steps, is_offset, demand, workgroups);
    }
    let room = demand.resources.registers_per_lane / demand.groups;
    cycles * (1.0 + SPILL_COST * registers.saturating_sub(room) as f64)
}

fn simulate(tasks: &[Task], steps: &[Step], is_offset: bool, demand: &Demand, workgroups: usize) -> f64 {
    let mut positions = vec![0; tasks.len()];
    for (position, step) in steps.iter().enumerate() {
        if let Some(task) = step.task() {
            positions[task] = position;
        }
    }
    let mut groups = vec![Group::default(); workgroups * demand.groups];
    if is_offset && steps.contains(&Step::Barrier) {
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
            Step::Task(task) => group.run(&tasks[task], &positions, steps.len(), &mut units),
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
    fn run(&mut self, task: &Task, positions: &[usize], steps: usize, units: &mut Units) {
        let iteration = self.done / steps;
        let mut operands_ready = self.now;
        for need in &task.needs {
            if need.uses_result && need.distance <= iteration {
                let made_in = (iteration - need.distance) * steps + positions[need.task];
                operands_ready = operands_ready.max(self.ready[made_in]);
            }
        }
        let occupy = |unit: &mut f64| {
            *unit = unit.max(operands_ready) + task.cycles;
            *unit
        };
        let (goes_on, ready) = match task.kind {
            Kind::Dot => [occupy(&mut units.matrix); 2].into(),
            Kind::Vector => [occupy(&mut units.vector); 2].into(),
            Kind::Read | Kind::Write => {
                let end = occupy(&mut units.lds);
                self.lds_ready = end + LDS_LATENCY;
                (operands_ready.max(end - LDS_QUEUE), self.lds_ready)
            }
            Kind::Memory => {
                let end = occupy(&mut units.memory);
                (operands_ready.max(end - MEMORY_QUEUE), end + MEMORY_LATENCY)
            }
            // A commit only names its copies. It is the wait that waits.
            Kind::Commit => (self.now, operands_ready),
            Kind::Wait | Kind::Other => (operands_ready, operands_ready),
        };
        self.now = goes_on;
        self.ready.push(ready);
    }
}
