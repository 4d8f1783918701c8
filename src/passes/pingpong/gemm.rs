//! The loop that the one-, two- and four-cluster schedules expect: two operands that pass from global
//! memory through registers and LDS to one dot.

use itertools::Itertools;

use super::survey::{Survey, require};
use crate::analysis::clusters::Activity;
use crate::ir::{IntPredicate, Module, OpId, OpKind, Role, Value, flow};
use crate::passes::Decision;
use crate::passes::rules::Rules;
use crate::text::counted;

/// The loop's memory ops that feed its dot, in program order.
pub struct Feeders {
    pub global_loads: Vec<OpId>,
    pub lds_stores: Vec<OpId>,
    pub lds_loads: Vec<OpId>,
}

impl Feeders {
    pub fn of(survey: &Survey) -> Feeders {
        Feeders::of_operands(survey, &survey.module[survey.dots[0]].operands[..2])
    }

    fn of_operands(survey: &Survey, operands: &[Value]) -> Feeders {
        let module = survey.module;
        let sources = |ops: &[OpId]| ops.iter().map(|&op| module[op].operands[0]).collect_vec();
        let among = |all: &[OpId], found: &[OpId]| all.iter().copied().filter(|op| found.contains(op)).collect_vec();
        let lds_loads = nearest(module, operands, |op| module[op].kind == OpKind::LocalLoad);
        let slots = nearest(module, &sources(&lds_loads), |op| module[op].kind == OpKind::MemDescIndex);
        let fills_a_slot =
            |store: &OpId| module.defining_op(module[*store].operands[1]).is_some_and(|view| slots.contains(&view));
        let lds_stores = survey.lds_stores.iter().copied().filter(fills_a_slot).collect_vec();
        let global_loads =
            nearest(module, &sources(&lds_stores), |op| Activity::of(module, op) == Activity::GlobalLoad);
        Feeders {
            global_loads: among(&survey.global_loads, &global_loads),
            lds_stores,
            lds_loads: among(&survey.lds_loads, &lds_loads),
        }
    }
}

/// The conditions that the three schedules share.
pub fn check(survey: &Survey, rules: Rules, decision: &mut Decision) {
    let feeders = Feeders::of(survey);
    survey.check_dots(1, false, decision);
    survey.check_mfma(decision);
    let (global, lds) = (feeders.global_loads.len(), feeders.lds_loads.len());
    let fact = format!("{} and {} feed the dot", counted(global, "global load"), counted(lds, "LDS load"));
    require(decision, global == 2 && lds == 2, fact, "2 of each, pipelined");
    survey.check_unnested(&[&survey.dots, &feeders.global_loads, &feeders.lds_loads], decision);
    check_other_accesses(survey, &feeders, decision);
    if rules.declines_varying_mask {
        check_masks(survey, decision);
    }
}

fn check_other_accesses(survey: &Survey, feeders: &Feeders, decision: &mut Decision) {
    let (module, persistent) = (survey.module, is_persistent(survey));
    // A persistent GEMM takes its branches once per tile, so only what their `else` holds counts.
    let is_rare = |op: OpId| {
        let branch = module.parent(op).filter(|&parent| persistent && module[parent].kind == OpKind::If);
        let is_alike = |other: &OpId| Activity::of(module, *other) == Activity::of(module, op);
        branch.is_some_and(|branch| {
            module[branch].entry(1).is_none_or(|otherwise| !module[otherwise].ops().iter().any(is_alike))
        })
    };
    let kinds = [
        ("global load", &survey.global_loads, &feeders.global_loads),
        ("LDS load", &survey.lds_loads, &feeders.lds_loads),
        ("LDS store", &survey.lds_stores, &feeders.lds_stores),
    ];
    // Without a pipeline nothing feeds the dot that way, which another condition has said.
    let others = kinds.into_iter().filter(|_| !feeders.lds_loads.is_empty()).filter_map(|(noun, all, feeding)| {
        let others = all.iter().filter(|&&op| !feeding.contains(&op) && !is_rare(op)).count();
        (others > 0).then(|| counted(others, noun))
    });
    match others.collect_vec() {
        others if !others.is_empty() => decision
            .prefer(false, format!("every iteration also makes {} that the dot does not need", others.join(" and "))),
        _ if persistent => {
            decision.prefer(true, "a persistent GEMM: its other accesses are in branches taken once per tile")
        }
        _ => decision.prefer(true, "no other loads"),
    };
}

/// Whether the body is a branch on an equality, the dot, and another such branch.
fn is_persistent(survey: &Survey) -> bool {
    let module = survey.module;
    let tests_equality = |op: OpId| {
        module[op].kind == OpKind::If
            && module.kind_of(module[op].operands[0]) == Some(&OpKind::CmpI { predicate: IntPredicate::Eq })
    };
    let outline = module[survey.of.body]
        .ops()
        .iter()
        .copied()
        .filter(|&op| module[op].kind == OpKind::If || module[op].kind.is_dot());
    matches!(outline.collect_vec()[..], [start, dot, finish] if survey.dots == [dot] && tests_equality(start) && tests_equality(finish))
}

fn check_masks(survey: &Survey, decision: &mut Decision) {
    let module = survey.module;
    let varies =
        |load: &OpId| module[*load].optional(Role::Mask).is_some_and(|mask| varies_with(module, survey.of.op, mask));
    let operands = ["A", "B"].into_iter().zip(&module[survey.dots[0]].operands);
    let masked =
        operands.filter(|&(_, &operand)| Feeders::of_operands(survey, &[operand]).global_loads.iter().any(varies));
    match masked.map(|(name, _)| name).collect_vec()[..] {
        [] => decision.prefer(true, "no mask on A or B varies with k"),
        [name] => decision.prefer(false, format!("the mask on {name} varies with k")),
        _ => decision.prefer(false, "the mask on A varies with k, as does the mask on B"),
    };
}

fn varies_with(module: &Module, of: OpId, value: Value) -> bool {
    let is_inside = |&value: &Value| module.is_defined_inside(value, of);
    let operands = |value| {
        module.defining_op(value).filter(|_| is_inside(&value)).map_or(Vec::new(), |op| module[op].operands.clone())
    };
    flow::reachable([value], operands).into_iter().any(|value| is_inside(&value) && module.defining_op(value).is_none())
}

/// The first wanted op on each path back from the values. A carried value leads to what its loop yields.
fn nearest(module: &Module, values: &[Value], is_wanted: impl Fn(OpId) -> bool) -> Vec<OpId> {
    let before = |value| match module.defining_op(value) {
        Some(op) if is_wanted(op) => Vec::new(),
        Some(op) => module[op].operands.clone(),
        None => Vec::from_iter(module.carrying_loop(value).map(|(of, slot)| of.yielded[slot])),
    };
    let reached = flow::reachable(values.iter().copied(), before);
    reached.into_iter().filter_map(|value| module.defining_op(value)).filter(|&op| is_wanted(op)).collect()
}
