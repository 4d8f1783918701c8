//! A loop as the few ops that take time, with what each costs and what it must follow.
//!
//! The costs are shares of what the timing model found for the schedule that the search starts from. Another order has
//! much the same instructions, so they carry over.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::clusters::{Activity, GROUP_THREADS};
use crate::analysis::dependencies::{Graph, Reason};
use crate::analysis::dots;
use crate::analysis::{lds, registers};
use crate::evaluate::timeline::Timeline;
use crate::ir::{BinaryOp, ForLoop, Module, OpId, OpKind, Role, UnaryOp, Value};
use crate::passes::plan;
use crate::target::Resources;

/// The cycles of an ordinary vector instruction, and of a transcendental one.
const VECTOR_CYCLES: usize = 4;
const TRANSCENDENTAL_CYCLES: usize = 16;
/// Arithmetic on fewer elements in a thread is not worth placing.
const LEAST_ELEMENTS: usize = 8;
/// What LLVM needs beyond the tensors, for temporaries and LDS addresses.
const SPARE_REGISTERS: usize = 24;

/// In the order in which a cluster holds them, where dependencies leave a choice. What takes longest to finish starts
/// first, and what may have to wait comes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Commit,
    /// A global load or store, or a copy to LDS.
    Memory,
    Read,
    Dot,
    /// Arithmetic on the loop's data, such as a softmax or a dequantisation.
    Vector,
    Write,
    /// A branch or the like, whose cost is not known.
    Other,
    Wait,
}

pub struct Task {
    pub op: OpId,
    pub kind: Kind,
    /// For how long one group of warps keeps the task's unit busy.
    pub cycles: f64,
    /// Of its results, in one thread.
    pub registers: usize,
    pub needs: Vec<Need>,
}

/// A task that another must follow.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Need {
    pub task: usize,
    /// How many iterations earlier that ran.
    pub distance: usize,
    pub uses_result: bool,
    /// Whether other warps count on it too, so that a barrier must lie between the two.
    pub is_shared: bool,
}

/// What is known of a loop whatever its schedule.
#[derive(Clone, Copy)]
pub struct Demand {
    /// The cycles for which one iteration of one workgroup keeps each unit busy.
    matrix: f64,
    lds: f64,
    memory: f64,
    pub warps: usize,
    /// The groups of a workgroup that each have a warp on every SIMD.
    pub groups: usize,
    pub lds_bytes: usize,
    /// Those that no task's result accounts for.
    pub other_registers: usize,
    pub resources: Resources,
}

impl Demand {
    /// `module` is the one that the timeline's code was built from.
    pub fn of(module: &Module, for_loop: &ForLoop, timeline: &Timeline) -> Option<Demand> {
        let cycles = timeline.unit_cycles_per_iteration();
        let prediction = &timeline.prediction;
        let warps = module.num_warps()?;
        let mut demand = Demand {
            matrix: cycles * prediction.matrix_use,
            lds: cycles * prediction.lds_use,
            memory: cycles * prediction.memory_use,
            warps,
            groups: (warps * module.warp_size()? / GROUP_THREADS).max(1),
            lds_bytes: lds::total(module)?,
            other_registers: 0,
            resources: module.arch()?.resources(),
        };
        let in_tensors = registers::along(module, for_loop).iter().map(|pressure| pressure.total()).max()?;
        demand.calibrate(module, for_loop, in_tensors + SPARE_REGISTERS);
        Some(demand)
    }

    /// Takes it that the loop, in the order that it has in this module, needs so many registers.
    pub fn calibrate(&mut self, module: &Module, for_loop: &ForLoop, registers: usize) {
        let tasks = of_loop(module, for_loop, self);
        self.other_registers = registers.saturating_sub(most_registers(&tasks, &Vec::from_iter(0..tasks.len())));
    }
}

/// In the order of the loop's body.
pub fn of_loop(module: &Module, for_loop: &ForLoop, demand: &Demand) -> Vec<Task> {
    let graph = Graph::of(module, for_loop);
    let on_data = ops_on_data(module, &graph);
    let mut tasks = Vec::new();
    for &op in &graph.ops {
        if let Some(kind) = kind_of(module, op, on_data.contains(&op)) {
            let registers = module[op].results.iter().map(|&result| registers_of(module, result)).sum();
            tasks.push(Task { op, kind, cycles: size(module, op, kind), registers, needs: Vec::new() });
        }
    }

    let units: [(&[Kind], f64); 3] =
        [(&[Kind::Dot], demand.matrix), (&[Kind::Read, Kind::Write], demand.lds), (&[Kind::Memory], demand.memory)];
    for (kinds, cycles) in units {
        let total: f64 = tasks.iter().filter(|task| kinds.contains(&task.kind)).map(|task| task.cycles).sum();
        for task in tasks.iter_mut().filter(|task| kinds.contains(&task.kind)) {
            task.cycles *= cycles / total.max(1.0) / demand.groups as f64;
        }
    }

    let indices: FxHashMap<OpId, usize> = tasks.iter().map(|task| task.op).zip(0..).collect();
    for index in 0..tasks.len() {
        tasks[index].needs = needs_of(tasks[index].op, &graph, &tasks, &indices);
    }
    // The parts of an accumulator are put together and taken apart again, but each slice adds only to its own.
    for sliced in plan::slice::sliced_dots(module, &graph.ops) {
        let part_of = |task: usize| {
            let position = sliced.dots.iter().position(|dot| indices[dot] == task)?;
            Some(position % (sliced.slices.m * sliced.slices.n))
        };
        for dot in &sliced.dots {
            let own = part_of(indices[dot]);
            tasks[indices[dot]].needs.retain(|need| part_of(need.task).is_none() || part_of(need.task) == own);
        }
    }
    tasks
}

/// The ops that work on what a load, a read or a dot gave, unlike those that work out addresses.
fn ops_on_data(module: &Module, graph: &Graph) -> FxHashSet<OpId> {
    let mut open = graph.ops.clone();
    open.retain(|&op| matches!(Activity::of(module, op), Activity::GlobalLoad | Activity::LdsLoad | Activity::Dot));
    let mut found = FxHashSet::default();
    while let Some(op) = open.pop() {
        for dependency in graph.out_of(op) {
            if matches!(dependency.reason, Reason::Value(_)) && found.insert(dependency.to) {
                open.push(dependency.to);
            }
        }
    }
    found
}

/// `None` for an op that takes too little time to matter.
fn kind_of(module: &Module, op: OpId, is_on_data: bool) -> Option<Kind> {
    let kind = &module[op].kind;
    match Activity::of(module, op) {
        Activity::Dot => Some(Kind::Dot),
        Activity::GlobalLoad | Activity::GlobalStore | Activity::Copy => Some(Kind::Memory),
        Activity::LdsLoad => Some(Kind::Read),
        Activity::LdsStore => Some(Kind::Write),
        Activity::Wait => Some(Kind::Wait),
        Activity::Synchronise | Activity::Priority | Activity::Hint => None,
        Activity::Other if *kind == OpKind::AsyncCommit => Some(Kind::Commit),
        Activity::Other if !plan::is_arithmetic(module, op) => Some(Kind::Other),
        Activity::Other => {
            let converts = matches!(
                kind,
                OpKind::Fp4ToFp { .. }
                    | OpKind::UpcastMxfp { .. }
                    | OpKind::ScaledUpcastFp4 { .. }
                    | OpKind::ScaledUpcastFp8
            );
            let computes = converts || kind.is_elementwise() || matches!(kind, OpKind::Reduce { .. });
            if is_on_data && computes && elements_worked_on(module, op) >= LEAST_ELEMENTS {
                Some(Kind::Vector)
            } else {
                None
            }
        }
    }
}

/// What a task's share of its unit goes by. For vector work, that is its cycles.
fn size(module: &Module, op: OpId, kind: Kind) -> f64 {
    let bytes = |value: Value| module.ty(value).bytes();
    let size = match kind {
        Kind::Dot => return dots::flop(module, op) as f64,
        // Several warps may read the same bytes, so LDS accesses go by a thread's part.
        Kind::Read => registers_of(module, module[op].result()),
        Kind::Write => module[op].find(Role::Value).map_or(0, |value| registers_of(module, value)),
        Kind::Memory => {
            let moved = module.lds_written(op).or(module[op].find(Role::Value)).or(module[op].results.first().copied());
            moved.map_or(0, bytes)
        }
        Kind::Vector => {
            let is_transcendental = matches!(
                module[op].kind,
                OpKind::Unary(
                    UnaryOp::Exp | UnaryOp::Exp2 | UnaryOp::Log | UnaryOp::Log2 | UnaryOp::Sqrt | UnaryOp::Rsqrt
                ) | OpKind::Binary(BinaryOp::DivF)
            );
            elements_worked_on(module, op) * if is_transcendental { TRANSCENDENTAL_CYCLES } else { VECTOR_CYCLES }
        }
        Kind::Commit | Kind::Wait | Kind::Other => 0,
    };
    size as f64
}

/// The distinct elements of a value in one thread.
fn elements_of(module: &Module, value: Value) -> usize {
    module.ty(value).registers().map_or(0, |layout| layout.register.without_zeros().size())
}

fn elements_worked_on(module: &Module, op: OpId) -> usize {
    let values = module[op].operands.iter().chain(&module[op].results);
    values.map(|&value| elements_of(module, value)).max().unwrap_or(0)
}

fn registers_of(module: &Module, value: Value) -> usize {
    let bits = module.ty(value).element().map_or(0, |element| element.bits());
    (elements_of(module, value) * bits).div_ceil(32)
}

/// The nearest tasks before an op, looking through the ops that are no tasks.
fn needs_of(op: OpId, graph: &Graph, tasks: &[Task], indices: &FxHashMap<OpId, usize>) -> Vec<Need> {
    let mut needs = Vec::new();
    let mut seen = FxHashSet::default();
    // The nearest iteration comes first, since that is the one which binds.
    let mut open = BTreeSet::from([(0, op)]);
    while let Some((behind, user)) = open.pop_first() {
        if !seen.insert(user) {
            continue;
        }

        for dependency in graph.leading_to(user) {
            let distance = behind + dependency.distance;
            let Some(&task) = indices.get(&dependency.from) else {
                open.insert((distance, dependency.from));
                continue;
            };
            let follows_wait = tasks[task].kind == Kind::Wait && tasks[indices[&op]].kind == Kind::Read;
            let need = Need {
                task,
                distance,
                uses_result: matches!(dependency.reason, Reason::Value(_)),
                is_shared: follows_wait || matches!(dependency.reason, Reason::Lds { .. }),
            };
            if !needs.contains(&need) {
                needs.push(need);
            }
        }
    }
    needs
}

/// The most registers that the tasks' results hold at once, when the tasks run in this order.
pub fn most_registers(tasks: &[Task], order: &[usize]) -> usize {
    let count = order.len();
    let mut positions = vec![0; count];
    for (position, &task) in order.iter().enumerate() {
        positions[task] = position;
    }
    let mut last_uses = positions.clone();
    for (user, task) in tasks.iter().enumerate() {
        for need in task.needs.iter().filter(|need| need.uses_result) {
            last_uses[need.task] = last_uses[need.task].max(positions[user] + need.distance * count);
        }
    }
    let mut live = vec![0; count];
    for (index, task) in tasks.iter().enumerate() {
        // A result that only the next iteration's instance of its task replaces stays in the same registers.
        let end = last_uses[index].min(positions[index] + count);
        for position in positions[index]..end {
            live[position % count] += task.registers;
        }
    }
    live.into_iter().max().unwrap_or(0)
}
