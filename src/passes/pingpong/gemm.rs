//! The loop that the one-, two- and four-cluster schedules expect: two operands that pass from global
//! memory through registers and LDS to one dot.

use itertools::Itertools;

use super::facts::{LoopFacts, check_need};
use crate::analysis::clusters::{Activity, OpName};
use crate::ir::{IntPredicate, Module, OpId, OpKind, Role, Value, flow};
use crate::passes::rules::Rules;
use crate::passes::{Criterion, Decision};
use crate::text::counted;

/// The loop's memory ops that feed its dot, in program order.
pub struct Feeders {
    pub global_loads: Vec<OpId>,
    pub lds_stores: Vec<OpId>,
    pub lds_loads: Vec<OpId>,
}

impl Feeders {
    pub fn of(facts: &LoopFacts) -> Feeders {
        let dot = &facts.module[facts.dots[0]];
        Feeders::of_operands(facts, &[dot.lhs(), dot.rhs()])
    }

    /// Walks back from the dot: to its LDS loads, to the buffer slots that they read, to the stores that fill
    /// those slots, and to the global loads whose values are stored.
    fn of_operands(facts: &LoopFacts, operands: &[Value]) -> Feeders {
        let module = facts.module;
        let lds_loads = nearest_producers(module, operands, |op| module[op].kind == OpKind::LocalLoad);
        let buffers = lds_loads.iter().map(|&load| module[load].buffer()).collect_vec();
        let slots = nearest_producers(module, &buffers, |op| module[op].kind == OpKind::MemDescIndex);
        let mut lds_stores = Vec::new();
        for &store in &facts.lds_stores {
            if let Some(view) = module.defining_op(module[store].buffer())
                && slots.contains(&view)
            {
                lds_stores.push(store);
            }
        }
        let stored = lds_stores.iter().map(|&store| module[store].value()).collect_vec();
        let global_loads = nearest_producers(module, &stored, |op| Activity::of(module, op) == Activity::GlobalLoad);
        // The walk also reaches the prologue. The loop's own lists leave that out, and are in program order.
        Feeders {
            global_loads: facts.global_loads.iter().copied().filter(|op| global_loads.contains(op)).collect(),
            lds_stores,
            lds_loads: facts.lds_loads.iter().copied().filter(|op| lds_loads.contains(op)).collect(),
        }
    }
}

/// The conditions that the three schedules share.
pub fn check(facts: &LoopFacts, rules: Rules, decision: &mut Decision) {
    let feeders = Feeders::of(facts);
    facts.check_dots(1, false, decision);
    facts.check_mfma(decision);
    let global = feeders.global_loads.len();
    let lds = feeders.lds_loads.len();
    let fact = format!("{} and {} feed the dot", counted(global, "global load"), counted(lds, "LDS load"));
    check_need(
        decision,
        Criterion::OperandLoads { global, lds },
        global == 2 && lds == 2,
        fact,
        "2 of each, pipelined",
    );
    facts.check_unnested(&[&facts.dots, &feeders.global_loads, &feeders.lds_loads], decision);
    check_other_accesses(facts, &feeders, decision);
    if rules.declines_varying_mask {
        check_masks(facts, decision);
    }
}

fn check_other_accesses(facts: &LoopFacts, feeders: &Feeders, decision: &mut Decision) {
    let persistent = is_persistent(facts);
    let mut others = Vec::new();
    // Without a pipeline nothing feeds the dot through LDS, which another condition has reported.
    if !feeders.lds_loads.is_empty() {
        for (noun, all, feeding) in [
            ("global load", &facts.global_loads, &feeders.global_loads),
            ("LDS load", &facts.lds_loads, &feeders.lds_loads),
            ("LDS store", &facts.lds_stores, &feeders.lds_stores),
        ] {
            let mut count = 0;
            for &op in all {
                let is_rare = persistent && runs_once_per_tile(facts.module, op);
                if !feeding.contains(&op) && !is_rare {
                    count += 1;
                }
            }
            if count > 0 {
                others.push(counted(count, noun));
            }
        }
    }
    let text = if !others.is_empty() {
        format!("every iteration also makes {} that the dot does not need", others.join(" and "))
    } else if persistent {
        "a persistent GEMM: its other accesses are in branches taken once per tile".to_owned()
    } else {
        "no other loads".to_owned()
    };
    decision.check(Criterion::NoOtherAccesses, others.is_empty(), text);
}

/// A persistent GEMM takes its branches once per tile. An access in one is rare unless the `else` has its like.
fn runs_once_per_tile(module: &Module, op: OpId) -> bool {
    let Some(branch) = module.parent(op) else {
        return false;
    };
    if module[branch].kind != OpKind::If {
        return false;
    }
    let Some(otherwise) = module[branch].entry(1) else {
        return true;
    };
    let activity = Activity::of(module, op);
    !module[otherwise].ops().iter().any(|&other| Activity::of(module, other) == activity)
}

/// Whether the body is a branch on an equality, the dot, and another such branch.
fn is_persistent(facts: &LoopFacts) -> bool {
    let module = facts.module;
    let mut outline = module[facts.for_loop.body].ops().to_vec();
    outline.retain(|&op| module[op].kind == OpKind::If || module[op].kind.is_dot());
    let [start, dot, finish] = outline[..] else {
        return false;
    };
    facts.dots == [dot] && branches_on_equality(module, start) && branches_on_equality(module, finish)
}

fn branches_on_equality(module: &Module, op: OpId) -> bool {
    module[op].kind == OpKind::If
        && module.kind_of(module[op].condition()) == Some(&OpKind::CmpI { predicate: IntPredicate::Eq })
}

fn check_masks(facts: &LoopFacts, decision: &mut Decision) {
    let dot = &facts.module[facts.dots[0]];
    let module = facts.module;
    let mut varying = Vec::new();
    for (operand, letter) in [(dot.lhs(), "A"), (dot.rhs(), "B")] {
        let has_varying_mask = |&load: &OpId| {
            module[load].optional(Role::Mask).is_some_and(|mask| varies_in_loop(module, facts.for_loop.op, mask))
        };
        if let Some(load) = Feeders::of_operands(facts, &[operand]).global_loads.into_iter().find(has_varying_mask) {
            varying.push(match (OpName::of(module, load).variable, module[load].location.innermost()) {
                (Some(variable), Some(position)) => format!("`{variable}` ({position})"),
                _ => letter.to_owned(),
            });
        }
    }
    let text = match &varying[..] {
        [] => "no mask on A or B varies with k".to_owned(),
        [only] => format!("the mask on {only} varies with k"),
        [a, b, ..] => format!("the mask on {a} varies with k, as does the mask on {b}"),
    };
    decision.check(Criterion::InvariantMasks, varying.is_empty(), text);
}

/// Whether the value depends on a block argument inside the loop, such as its induction variable.
fn varies_in_loop(module: &Module, loop_op: OpId, value: Value) -> bool {
    let inputs = flow::reachable([value], |value| match module.defining_op(value) {
        Some(op) if module.is_defined_inside(value, loop_op) => module[op].operands.clone(),
        _ => Vec::new(),
    });
    inputs.into_iter().any(|input| module.is_defined_inside(input, loop_op) && module.defining_op(input).is_none())
}

/// The first wanted op on each path back from the values. A carried value leads to what its loop yields.
fn nearest_producers(module: &Module, values: &[Value], is_wanted: impl Fn(OpId) -> bool) -> Vec<OpId> {
    let reached = flow::reachable(values.iter().copied(), |value| match module.defining_op(value) {
        Some(op) if is_wanted(op) => Vec::new(),
        Some(op) => module[op].operands.clone(),
        None => match module.carrying_loop(value) {
            Some((for_loop, slot)) => vec![for_loop.yielded[slot]],
            None => Vec::new(),
        },
    });
    reached.into_iter().filter_map(|value| module.defining_op(value)).filter(|&op| is_wanted(op)).collect()
}
