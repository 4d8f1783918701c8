//! Which slot of a ring buffer a view refers to in each iteration, found by running the loop's index arithmetic.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use crate::ir::flow::{reachable, slots};
use crate::ir::{ForLoop, Module, OpId, OpKind, Role, Value, integers};

/// Indices that have not come round after so many iterations are taken as unknown.
const MOST_ITERATIONS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    Never,
    Unknown,
    /// In some iteration, both views are the same slot.
    Certain,
}

/// The integers that are known, and for a buffer view, its slot.
type Known = FxHashMap<Value, i64>;

pub struct Slots {
    iterations: Vec<Known>,
    /// The iteration that the one after the last repeats.
    repeats_from: usize,
}

impl Slots {
    /// Runs the index arithmetic one iteration after another, until the carried indices repeat an earlier state.
    ///
    /// An index that starts at 0 and steps as `(i + 1) % 3` has the states 0, 1, 2 and then 0 again. Those three
    /// iterations stand for all. The loop's counter is never known, so nor is a slot that depends on it.
    pub fn of(module: &Module, for_loop: &ForLoop) -> Slots {
        let wanted = index_arithmetic(module, for_loop);
        let mut outside = Known::default();
        for op in module.walk().into_iter().take_while(|&op| op != for_loop.op) {
            evaluate(module, op, &wanted, &mut outside);
        }
        let body = module.walk_inside(for_loop.op);
        // The carried indices at the start of each iteration.
        let mut states: Vec<Known> = Vec::new();
        let mut iterations = Vec::new();
        let mut state = carried(for_loop, &for_loop.initial, &wanted, &outside);
        while iterations.len() < MOST_ITERATIONS {
            let mut known = outside.clone();
            known.extend(&state);
            for &op in &body {
                evaluate(module, op, &wanted, &mut known);
            }
            states.push(state);
            state = carried(for_loop, &for_loop.yielded, &wanted, &known);
            iterations.push(known);
            if let Some(repeats_from) = states.iter().position(|earlier| *earlier == state) {
                return Slots { iterations, repeats_from };
            }
        }
        Slots { iterations: vec![outside], repeats_from: 0 }
    }

    pub fn slot(&self, view: Value, mut iteration: usize) -> Option<i64> {
        if iteration >= self.iterations.len() {
            let period = self.iterations.len() - self.repeats_from;
            iteration = self.repeats_from + (iteration - self.repeats_from) % period;
        }
        self.iterations[iteration].get(&view).copied()
    }

    /// Whether two views of one allocation meet, when the second is taken `distance` iterations after the first.
    pub fn overlap(&self, first: Value, second: Value, distance: usize) -> Overlap {
        let mut overlap = Overlap::Never;
        for iteration in 0..self.iterations.len() {
            match self.slot(first, iteration).zip(self.slot(second, iteration + distance)) {
                Some((first, second)) if first == second => return Overlap::Certain,
                Some(_) => {}
                None => overlap = Overlap::Unknown,
            }
        }
        overlap
    }
}

/// What is known of the wanted ones among a loop's carried values, when `passed` is handed to them.
fn carried(for_loop: &ForLoop, passed: &[Value], wanted: &IndexSet<Value>, known: &Known) -> Known {
    let mut state = Known::default();
    for (argument, value) in for_loop.carried.iter().zip(passed) {
        if wanted.contains(argument)
            && let Some(&number) = known.get(value)
        {
            state.insert(*argument, number);
        }
    }
    state
}

/// The slot of a view that is taken straight from an allocation at a constant index.
pub fn constant_slot(module: &Module, view: Value) -> Option<i64> {
    let op = &module[module.defining_op(view)?];
    if op.kind != OpKind::MemDescIndex || module.kind_of(op.buffer()) != Some(&OpKind::LocalAlloc) {
        return None;
    }
    module.constant_int(op.operand(Role::Index))
}

/// The loop's buffer views, and the scalars that they are computed from.
fn index_arithmetic(module: &Module, for_loop: &ForLoop) -> IndexSet<Value> {
    let operands = module.walk_inside(for_loop.op).into_iter().flat_map(|op| module[op].operands.clone());
    let views = operands.filter(|&value| module.ty(value).as_memdesc().is_some());
    reachable(views, |value| {
        let sources = match (for_loop.slot_of(value), module.defining_op(value)) {
            (Some(slot), _) => vec![for_loop.initial[slot], for_loop.yielded[slot]],
            (None, Some(op)) if is_stage(module, op) => yielded_for(module, op, value).into_iter().collect(),
            (None, Some(op)) => module[op].operands.clone(),
            (None, None) => Vec::new(),
        };
        sources.into_iter().filter(|&source| !module.ty(source).is_tensor())
    })
}

fn is_stage(module: &Module, op: OpId) -> bool {
    matches!(module[op].kind, OpKind::ExecuteRegion { .. })
}

/// What the region of a stage yields for one of its results.
fn yielded_for(module: &Module, stage: OpId, result: Value) -> Option<Value> {
    let slot = slots(module, stage).into_iter().find(|slot| slot.values.contains(&result))?;
    slot.incoming(module).next()
}

fn evaluate(module: &Module, op: OpId, wanted: &IndexSet<Value>, known: &mut Known) {
    if module[op].kind == OpKind::Yield
        && let Some(stage) = module.parent(op).filter(|&parent| is_stage(module, parent))
    {
        for (yielded, &result) in module[op].operands.iter().zip(&module[stage].results) {
            if let Some(&value) = known.get(yielded) {
                known.insert(result, value);
            }
        }
    }
    if let [result] = module[op].results[..]
        && wanted.contains(&result)
        && let Some(value) = result_of(module, op, known)
    {
        known.insert(result, value);
    }
}

fn result_of(module: &Module, op: OpId, known: &Known) -> Option<i64> {
    let op = &module[op];
    let operand = |role| known.get(&op.operand(role)).copied();
    let bits = || Some(module.ty(op.lhs()).scalar()?.bits());
    match &op.kind {
        OpKind::Constant(literal) => literal.as_int(),
        OpKind::MemDescIndex if module.kind_of(op.buffer()) == Some(&OpKind::LocalAlloc) => {
            let has_one_slot = module.ty(op.buffer()).shape().first() == Some(&1);
            if has_one_slot { Some(0) } else { operand(Role::Index) }
        }
        kind if kind.is_view() => operand(Role::Buffer),
        OpKind::Select => operand(if operand(Role::Condition)? != 0 { Role::IfTrue } else { Role::IfFalse }),
        OpKind::Binary(binary) => integers::binary(*binary, operand(Role::Lhs)?, operand(Role::Rhs)?, bits()?),
        OpKind::CmpI { predicate } => {
            Some(integers::compare(*predicate, operand(Role::Lhs)?, operand(Role::Rhs)?, bits()?).into())
        }
        _ => None,
    }
}
