//! Layout propagation: everything between the loads, dots and stores takes the layouts that need the fewest conversions.
//!
//! It forgets the conversions that are there and starts over:
//!
//! 1. `graph` sees the module as nodes, and says which have *fixed* layouts, as dots and wide loads do.
//! 2. `plan` spreads those layouts forward and *pins* each node that they reach. The other nodes get a copy for each
//!    layout that their users want. The layouts of one copy are its *frame*.
//! 3. `hoist` unpins the work before a conversion where converting earlier is better.
//! 4. `rewrite` retypes and copies the ops, and converts wherever a value is wanted in a layout that it is not made in.
//!
//! For example, take `store(p + offsets, dot(extf(load(q + offsets)), b))`. The load's layout pins `extf`, and `hoist`
//! unpins it again, so the one conversion comes right after the load, where LDS can do it. The store takes the dot's
//! layout. `offsets` depends on no loaded data, so it is computed twice: in the load's layout and in the dot's.

mod graph;
mod hoist;
mod plan;
mod rewrite;

use graph::{Graph, is_matrix};
use plan::Planner;

use super::rules::Rules;
use super::{Context, Criterion, Decision, DecisionId, conversions, flatten, simplify};
use crate::analysis::clusters::describe;
use crate::ir::{Module, OpId, OpKind, Result};
use crate::layout::Conversion;

pub fn run(module: &mut Module, cx: &mut Context) -> Result<()> {
    let before = conversions::all(module).len();
    let mut decisions = remove_conversions(module)?;
    simplify::merge_common(module);
    let hoisted = simplify::hoist_invariants(module);
    decisions.extend(flatten::flatten_loops(module, Rules::of(cx.options.rules)));
    simplify::fold_all(module);

    let remaining = conversions::all(module);
    let mut summary = Decision::new(DecisionId::Conversions, None);
    summary.notes.extend(remaining.iter().filter_map(|&op| describe_conversion(module, op)));
    summary.note(format!("{hoisted} invariant ops moved out of loops"));
    cx.decide(summary.applied(format!("{} layout conversions remain of {before}", remaining.len())));
    for decision in decisions {
        cx.decide(decision);
    }
    Ok(())
}

/// Lays everything out anew around the ops whose layouts are fixed: dots, upcasts, copies, atomics, and loads
/// and stores with an element for every thread. A pass that changes one of those wraps it in conversions
/// and calls this. Returns what it decided about matrix operands and stores.
pub fn remove_conversions(module: &mut Module) -> Result<Vec<Decision>> {
    simplify::remove_dead(module);
    let graph = Graph::of(module);
    let mut planner = Planner::new(module, &graph);
    let mut decisions = planner.hoist_to_loads();
    planner.hoist_to_narrower(&planner.plan().conversions);
    decisions.extend(graph.nodes.iter().filter_map(|node| describe_store(&planner, node)));
    let plan = planner.plan();
    rewrite::apply(module, &graph, plan);
    simplify::fold_all(module);
    Ok(decisions)
}

fn describe_conversion(module: &Module, op: OpId) -> Option<String> {
    let source = module[op].source();
    let from = module.ty(source).registers()?;
    let to = module.ty(module[op].result()).registers()?;
    let route = match from.conversion_to(&to) {
        Conversion::WithinThreads => "stay in their threads",
        Conversion::WithinWarps => "move between lanes",
        Conversion::AcrossWarps => "pass through LDS",
    };
    let in_loop = module.ancestors(op).any(|op| module[op].kind.is_loop());
    let maker = module.defining_op(source).map_or("an argument".into(), |maker| describe(module, maker));
    Some(format!(
        "{} bytes from {maker} {route}{}",
        module.ty(source).bytes(),
        if in_loop { ", in a loop" } else { "" }
    ))
}

/// Says whether a matrix result is stored from the registers that it is in.
fn describe_store(planner: &Planner, node: &graph::Node) -> Option<Decision> {
    let op = &planner.module[node.op];
    if !matches!(op.kind, OpKind::Store { .. }) {
        return None;
    }
    let stored = conversions::unconverted(planner.module, op.value());
    if !is_matrix(planner.home(stored)?) {
        return None;
    }
    let bytes = planner.module.ty(stored).bytes();
    let mut decision = Decision::new(DecisionId::DirectStore, node.op);
    let direct = planner.direct_store(node).is_some();
    Some(
        if decision.check(
            Criterion::AddressesFollow,
            direct,
            "its pointers and mask can be computed in the matrix layout",
        ) {
            decision.applied(format!("store from the matrix layout, which keeps {bytes} bytes out of LDS"))
        } else {
            decision.declined(format!("{bytes} bytes are converted before the store"))
        },
    )
}
