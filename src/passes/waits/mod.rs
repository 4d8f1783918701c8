//! How much may still be in flight at each async wait.
//!
//! A wait's tokens say which copies it needs. Copies finish in order, so it may leave in flight whatever was issued
//! after them, on the path that issues the least.

mod distance;

use itertools::Itertools;

use self::distance::Distances;
use super::{Context, Criterion, Decision, DecisionId};
use crate::analysis::axis::Axes;
use crate::ir::{Module, OpId, OpKind, Result, Version};

pub fn run(module: &mut Module, cx: &mut Context) -> Result<()> {
    count_groups(module);
    for (wait, pending) in waits(module) {
        let (mut decision, tokens) = (Decision::new(DecisionId::WaitCount, wait), module[wait].operands.len());
        cx.decide(
            if decision.check(
                Criterion::HasTokens,
                tokens > 0,
                format!("tokens that name the copies it needs: {tokens}"),
            ) {
                decision.check(
                    Criterion::LaterCommits,
                    true,
                    format!("commits after the newest of them, on the shortest path: {pending}"),
                );
                decision.applied(format!("commit groups left in flight: {pending}"))
            } else {
                decision.declined(format!("the wait keeps its count of {pending}"))
            },
        );
    }
    Ok(())
}

/// Makes every wait that has tokens count the commit groups after them.
pub fn count_groups(module: &mut Module) {
    let counts = Distances::new(module, |op| usize::from(module[op].kind == OpKind::AsyncCommit));
    let counts =
        waits(module).into_iter().filter_map(|(wait, _)| Some((wait, counts.after_tokens(wait)?))).collect_vec();
    set_counts(module, counts);
}

/// Makes the waits of a module that was just read count commit groups, whatever its Triton counted.
pub fn from_triton(module: &mut Module, spelling: Version, is_final: bool) {
    if spells_groups(module, spelling) {
        return;
    }
    if !is_final {
        count_groups(module);
        return;
    }
    // The count decides here, not the tokens: one that was edited must mean what the hardware would make of it.
    let axes = Axes::of(module);
    let distances = Distances::new(module, |op| instructions(module, op, &axes));
    let groups = |(wait, allowed)| (wait, distances.groups_within(wait, allowed));
    let counts = waits(module).into_iter().map(groups).collect_vec();
    set_counts(module, counts);
}

/// Makes the waits count what a final `.ttgir` of this Triton counts.
pub fn to_triton(module: &mut Module, spelling: Version) {
    if spells_groups(module, spelling) {
        return;
    }
    let axes = Axes::of(module);
    let distances = Distances::new(module, |op| instructions(module, op, &axes));
    let instructions = |(wait, groups)| (wait, distances.after_groups(wait, groups));
    let counts = waits(module).into_iter().map(instructions).collect_vec();
    set_counts(module, counts);
}

/// A module as the final `.ttgir` of a Triton that spells so.
pub fn ttgir_text(module: &Module, spelling: Version) -> String {
    let mut module = module.clone();
    to_triton(&mut module, spelling);
    crate::ir::print(&module, spelling)
}

/// Whether every wait's text counts commit groups, as ours do. Only Triton 3.5 on AMD writes anything else.
fn spells_groups(module: &Module, spelling: Version) -> bool {
    spelling != Version::V3_5 || !module.arch().is_some_and(|arch| arch.is_amd()) || waits(module).is_empty()
}

fn waits(module: &Module) -> Vec<(OpId, usize)> {
    let count = |op: OpId| match module[op].kind {
        OpKind::AsyncWait { pending } => Some((op, pending)),
        _ => None,
    };
    module.walk().into_iter().filter_map(count).collect()
}

fn set_counts(module: &mut Module, counts: Vec<(OpId, usize)>) {
    for (wait, pending) in counts {
        module[wait].kind = OpKind::AsyncWait { pending };
    }
}

/// The instructions that a warp issues for an async copy; 0 for any other op.
fn instructions(module: &Module, op: OpId, axes: &Axes) -> usize {
    if !module[op].kind.is_copy() {
        return 0;
    }
    let addresses = module.ty(module[op].element_addresses());
    let count = || {
        let registers = addresses.registers()?;
        let buffer = module.ty(module.lds_written(op)?).as_memdesc()?;
        let stored = buffer.encoding.in_lds(&buffer.shape).ok()?.transfer(&registers).ok()?;
        let (width, distinct) = stored.vectors(axes.vector_width(module, op, &registers));
        Some(distinct.size() / width)
    };
    count().unwrap_or(0)
}
