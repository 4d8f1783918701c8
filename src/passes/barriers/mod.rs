//! Puts a barrier between any two accesses to the same LDS bytes of which one writes.
//!
//! Like Triton, it follows one warp's program order and tells slots apart only at constant indices. It does
//! not see that `cond_barrier` offsets two warp groups, and leaves the races of such a schedule in place.
//! Copies to LDS are the exception: only a wait completes one, so a barrier follows each wait, and a copy
//! needs a barrier before it only if its own slot may still be in use.

mod access;
mod atomics;
mod order;

use std::collections::{BTreeMap, BTreeSet};

use access::{Accesses, Pending};
use order::{Edge, successors};
use rustc_hash::FxHashMap;

use super::rules::Rules;
use super::{Context, Criterion, Decision, DecisionId};
use crate::analysis::clusters::{describe, needs_barrier_after};
use crate::ir::{Fenced, Module, OpId, OpKind, Result};

pub fn run(module: &mut Module, cx: &mut Context) -> Result<()> {
    let fenced = OpKind::Barrier { fenced: Fenced::Local };
    let waits: Vec<OpId> = module.walk().into_iter().filter(|&op| needs_barrier_after(module, op)).collect();
    for &wait in &waits {
        let barrier = module.after(wait).effect(fenced.clone(), &[]);
        let mut decision = Decision::new(DecisionId::Barrier, barrier);
        decision.check(
            Criterion::WaitCoversAllWarps,
            true,
            "a wait covers only the warp's own copies, and other warps use what they copied",
        );
        cx.decide(decision.applied("barrier after the wait"));
    }
    let around_atomics = atomics::surround(module, cx);
    let accesses = Accesses::of(module, Rules::of(cx.options.rules))?;
    let conflicts = conflicts(module, &accesses);
    let overlooked = conflicts.iter().find(|(op, earlier)| accesses.triton_overlooks(earlier, **op));
    if let Some((&copy, earlier)) = overlooked {
        let (version, copy_name, read) = (cx.options.rules, describe(module, copy), describe(module, earlier.op));
        cx.decide(Decision::new(DecisionId::UnsafeInTriton, copy).safer_than_triton(
            format!(
                "Triton {version} puts no barrier before {copy_name}, which can then refill LDS \
                 that another warp still reads in {read}"
            ),
            "a barrier is added",
        ));
    }
    for (&op, earlier) in &conflicts {
        let barrier = module.before(op).effect(fenced.clone(), &[]);
        let when = if earlier.age > 0 { " of the previous iteration" } else { "" };
        let verb = if earlier.writes { "writing" } else { "reading" };
        let mut decision = Decision::new(DecisionId::Barrier, barrier);
        decision.check(
            Criterion::LdsHazard,
            true,
            format!("another warp may still be {verb} these bytes, in {}{when}", describe(module, earlier.op)),
        );
        cx.decide(decision.applied(format!("barrier before {}", describe(module, op))));
    }
    if waits.is_empty() && conflicts.is_empty() && around_atomics == 0 {
        let mut decision = Decision::new(DecisionId::Barrier, None);
        decision.check(
            Criterion::LdsHazard,
            true,
            "in program order, a fenced barrier already parts every LDS write from other accesses to its bytes",
        );
        cx.decide(decision.declined("no barrier to add"));
    }
    Ok(())
}

/// The ops that need a barrier before them, each with an access that it would otherwise overtake. That is one
/// which Triton sees too, if there is any.
///
/// This is a forward dataflow analysis. The state before an op is the set of accesses that some warp may not have
/// finished. An op that conflicts with one of them gets a barrier, which empties the set; the op then adds its own.
/// Where paths join the sets are united, and a loop's back edge makes each access one iteration older.
///
/// Take a loop whose body is `store A; load A`. The load finds the store pending, so it gets a barrier, and only the
/// load is pending at the end. That reaches the store over the back edge, so the store gets a barrier too. Sets only
/// grow and ages are capped, so the work list runs out.
fn conflicts(module: &Module, accesses: &Accesses) -> BTreeMap<OpId, Pending> {
    let ops = module.walk();
    let positions: FxHashMap<OpId, usize> = ops.iter().copied().zip(0..).collect();
    let entries =
        module.functions().into_iter().filter_map(|function| module[module[function].entry(0)?].ops().first());
    let mut before: FxHashMap<OpId, BTreeSet<Pending>> = entries.map(|&op| (op, BTreeSet::new())).collect();
    // Taking the earliest op first settles a loop before anything after it is judged.
    let mut work: BTreeSet<usize> = before.keys().map(|op| positions[op]).collect();
    let mut conflicts = BTreeMap::new();
    while let Some(op) = work.pop_first().map(|position| ops[position]) {
        let mut pending = before[&op].clone();
        let overtaken = pending.iter().filter(|earlier| accesses.conflict(earlier, op));
        if let Some(&earlier) = overtaken.min_by_key(|earlier| accesses.triton_overlooks(earlier, op)) {
            conflicts.entry(op).or_insert(earlier);
        }
        if conflicts.contains_key(&op) || accesses.synchronises(op) {
            pending.clear();
        }
        pending.extend(accesses.left_by(op));
        for (next, edge) in successors(module, op) {
            let known = before.get(&next).map(BTreeSet::len);
            let state = before.entry(next).or_default();
            state.extend(pending.iter().map(|access| if edge == Edge::Back { access.aged() } else { *access }));
            if known != Some(state.len()) {
                work.insert(positions[&next]);
            }
        }
    }
    conflicts
}
