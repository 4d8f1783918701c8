//! A loop as the few ops that take time, with what each costs and what it must follow.
//!
//! The costs of dots and global accesses are shares of what the timing model found for the schedule that the search starts from. Another order has
//! much the same instructions, so they carry over.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::estimate::{Order, Step};
use crate::analysis::clusters::{Activity, GROUP_THREADS};
use crate::analysis::dependencies::{Graph, Reason};
use crate::analysis::dots;
use crate::analysis::{lds, registers};
use crate::evaluate::timeline::Timeline;
use crate::ir::{BinaryOp, ForLoop, Module, OpId, OpKind, Role, UnaryOp, Value};
use crate::passes::plan;
use crate::sim::timing::Loads;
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
    /// What one group moves to or from global memory.
    pub bytes: f64,
    /// The allocation that a read or a write touches.
    pub buffer: Option<OpId>,
    pub can_run_ahead: bool,
    pub needs: Vec<Need>,
}

impl Task {
    /// Whether the barrier pass parts the two. It does not tell the slots of a ring apart.
    pub fn conflicts_with(&self, other: &Task) -> bool {
        self.buffer == other.buffer && (self.kind == Kind::Write || other.kind == Kind::Write)
    }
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
    memory: f64,
    pub loads: Loads,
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
            memory: cycles * prediction.memory_use,
            loads: timeline.loads(),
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

    /// The same for a module whose buffers may be larger, or live for longer.
    pub fn with_buffers_of(&self, module: &Module) -> Demand {
        Demand { lds_bytes: lds::Plan::of(module).map_or(self.lds_bytes, |plan| plan.bytes()), ..*self }
    }

    /// Takes it that the loop, in the order that it has in this module, needs so many registers.
    pub fn calibrate(&mut self, module: &Module, for_loop: &ForLoop, registers: usize) {
        let tasks = of_loop(module, for_loop, self);
        let steps = Vec::from_iter((0..tasks.len()).map(Step::Task));
        let in_results = Order::new(&tasks, &steps, &vec![false; tasks.len()], false).most_registers();
        self.other_registers = registers.saturating_sub(in_results);
    }
}

/// In the order of the loop's body.
pub fn of_loop(module: &Module, for_loop: &ForLoop, demand: &Demand) -> Vec<Task> {
    let graph = Graph::of(module, for_loop);
    let on_data = ops_on_data(module, &graph);
    let aliases = lds::Aliases::of(module);
    let mut tasks = Vec::new();
    for &op in &graph.ops {
        if let Some(kind) = kind_of(module, op, on_data.contains(&op)) {
            let registers = module[op].results.iter().map(|&result| registers_of(module, result)).sum();
            let size = size(module, op, kind, demand);
            let view = lds::ends(module, op).map(|(_, _, view)| view);
            tasks.push(Task {
                op,
                kind,
                cycles: size,
                registers,
                bytes: if kind == Kind::Memory { size / demand.groups as f64 } else { 0.0 },
                buffer: view.and_then(|view| aliases.allocations(view).first().copied()),
                can_run_ahead: plan::ahead::can_run_ahead(module, op),
                needs: Vec::new(),
            });
        }
    }

    let units: [(Kind, f64); 2] = [(Kind::Dot, demand.matrix), (Kind::Memory, demand.memory)];
    for (kind, cycles) in units {
        let total: f64 = tasks.iter().filter(|task| task.kind == kind).map(|task| task.cycles).sum();
        for task in tasks.iter_mut().filter(|task| task.kind == kind) {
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
    keep_registers_until_used(&mut tasks);
    // A copy also needs its commit, so that the two stay together.
    for (index, task) in tasks.iter_mut().enumerate() {
        for commit in plan::ahead::commits_of(module, task.op).iter().filter_map(|commit| indices.get(commit)) {
            if *commit > index {
                task.needs.push(Need { task: *commit, distance: 0, uses_result: false, is_shared: false });
            }
        }
    }
    tasks
}

/// Makes each load and read follow the last use of its previous result. Otherwise the loop would have to copy registers
/// that are still being filled, and wait for them.
fn keep_registers_until_used(tasks: &mut [Task]) {
    for user in 0..tasks.len() {
        for need in tasks[user].needs.clone() {
            let is_in_time = need.distance == 0 || need.distance == 1 && user < need.task;
            if need.uses_result && is_in_time && tasks[need.task].can_run_ahead && tasks[need.task].registers > 0 {
                let distance = 1 - need.distance;
                tasks[need.task].needs.push(Need { task: user, distance, uses_result: false, is_shared: false });
            }
        }
    }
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

/// What a task's share of its unit goes by. For LDS and vector work, that is its cycles.
fn size(module: &Module, op: OpId, kind: Kind, demand: &Demand) -> f64 {
    let bytes = |value: Value| module.ty(value).bytes();
    let warps_of_group = demand.warps / demand.groups;
    let size = match kind {
        Kind::Dot => return dots::flop(module, op) as f64,
        Kind::Read | Kind::Write => {
            let traffic = module.arch().and_then(|arch| lds::Traffic::of(module, op, arch));
            traffic.map_or(0, |traffic| traffic.busy_cycles() * warps_of_group)
        }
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
