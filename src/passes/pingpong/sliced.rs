//! Schedules of a sliced dot, written as plain lists. The two- and four-cluster schedules are two such lists.

use super::cursor::{Cursor, FENCED_BARRIER, PIN};
use super::gemm::{self, Feeders};
use super::survey::{Survey, needing};
use super::{keeps_dependencies, offset, slice};
use crate::analysis::clusters::Activity;
use crate::ir::{Module, OpId, OpKind, Result};
use crate::passes::rules::Rules;
use crate::passes::{ConditionKind, Decision, Options};
use crate::text::counted;

pub const SLICE_COUNTS: [usize; 4] = [1, 2, 4, 8];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    /// The first or the second in program order.
    GlobalLoad(usize),
    /// One slice of A and of B.
    LdsLoads(usize),
    /// The first or the second in program order, with the arithmetic that it needs.
    LdsStore(usize),
    Dot(usize),
    Priority(usize),
    /// LLVM keeps the order across it.
    Pin,
    /// A list's last barrier goes to the very end of the body, after a persistent GEMM's epilogue.
    Barrier {
        fenced: bool,
    },
}

impl Item {
    pub const FENCED: Item = Item::Barrier { fenced: true };

    /// A slice's dot at high priority, and the barrier that ends its cluster.
    pub fn dot_cluster(slice: usize) -> [Item; 4] {
        [Item::Priority(1), Item::Dot(slice), Item::Priority(0), Item::FENCED]
    }
}

pub fn check(survey: &Survey, rules: Rules, slices: usize, decision: &mut Decision) {
    gemm::check(survey, rules, decision);
    let stores = Feeders::of(survey).lds_stores;
    decision.require(
        stores.len() == 2,
        needing(format!("{} to its buffers", counted(stores.len(), "LDS store")), stores.len() == 2, 2),
    );
    survey.check_unnested(&[&stores], decision);
    slice::check(survey, slices, decision);
}

/// Starts after the second global load, where both addresses are ready.
pub fn arrange(cursor: &mut Cursor, survey: &Survey, items: &[Item]) -> Option<()> {
    let feeders = Feeders::of(survey);
    let slices = match cursor.slices.is_empty() {
        true => vec![slice::Slice { loads: feeders.lds_loads.try_into().ok()?, dot: survey.dots[0] }],
        false => cursor.slices.clone(),
    };
    cursor.last = *feeders.global_loads.get(1)?;
    for (index, &item) in items.iter().enumerate() {
        match item {
            Item::GlobalLoad(which) => cursor.append(*feeders.global_loads.get(which)?),
            Item::LdsLoads(which) => {
                for load in slices.get(which)?.loads {
                    cursor
                        .module
                        .defining_op(cursor.module[load].operands[0])
                        .into_iter()
                        .for_each(|view| cursor.append(view));
                    cursor.append(load);
                }
            }
            Item::LdsStore(which) => cursor.append(*feeders.lds_stores.get(which)?),
            Item::Dot(which) => cursor.append(slices.get(which)?.dot),
            Item::Priority(priority) => cursor.add([OpKind::SetPrio { priority }]),
            Item::Pin => cursor.add([PIN]),
            Item::Barrier { fenced } => {
                let barrier = [if fenced { FENCED_BARRIER } else { OpKind::SBarrier }, PIN];
                match index + 1 == items.len() {
                    true => cursor.add_before(cursor.of.terminator, barrier),
                    false => cursor.add(barrier),
                }
            }
        }
    }
    Some(())
}

/// The four-cluster schedule's pattern for any number of slices: each is read just in time, but all before
/// the last memory cluster, which refills LDS. The first global load stays before the first LDS loads.
pub fn just_in_time(slices: usize) -> Vec<Item> {
    let last = slices.max(2) - 1;
    let mut items = Vec::new();
    for cluster in 0..=last {
        items.extend((cluster == 1.min(last - 1)).then_some(Item::GlobalLoad(1)));
        items.extend((0..slices).filter(|&slice| slice.min(last - 1) == cluster).map(Item::LdsLoads));
        if cluster == last {
            items.extend([Item::LdsStore(0), Item::LdsStore(1)]);
        }
        items.push(Item::FENCED);
        match cluster < slices {
            true => items.extend(Item::dot_cluster(cluster)),
            false => items.push(Item::FENCED),
        }
    }
    items
}

/// Lays a GEMM loop out afresh around so many slices, whatever schedule it has now.
/// No heuristic is asked. If it cannot be done, the decision says why.
pub fn reslice(
    module: &Module,
    op: OpId,
    options: &Options,
    slices: usize,
) -> Result<std::result::Result<Module, Decision>> {
    let items = &just_in_time(slices);
    let plain = unscheduled(module, op);
    let mut decision = Decision::about(op);
    let Some(survey) = Survey::of(&plain, op, options)? else {
        decision.require(false, "the loop has no dot");
        return Ok(Err(decision));
    };
    let offsets_groups = offset::has_two_groups(&plain);
    check(&survey, Rules::of(options.rules), slices, &mut decision);
    if offsets_groups {
        offset::check(&survey, &mut decision);
    }
    decision.conditions.retain(|condition| condition.kind == ConditionKind::Correctness);
    if !decision.all_held() {
        return Ok(Err(decision));
    }
    let mut sliced = plain.clone();
    let slices = slice::cut(&mut sliced, survey.dots[0], slices);
    let mut arranged = sliced.clone();
    let is_whole = arrange(&mut Cursor::new(&mut arranged, &survey.of, slices), &survey, items).is_some();
    if !(decision.require(is_whole, "the schedule names only ops that the loop has")
        && keeps_dependencies(&sliced, &arranged, op, &mut decision))
    {
        return Ok(Err(decision));
    }
    if offsets_groups {
        offset::offset_groups(&mut arranged, op);
    }
    Ok(Ok(arranged))
}

/// The loop without its barriers, priorities, slices and offset. Its other ops keep their order.
fn unscheduled(module: &Module, op: OpId) -> Module {
    let mut plain = module.clone();
    if let Some(of) = module.for_loop(op) {
        let scaffolding = module[of.body].ops().iter().filter(|&&op| Activity::of(module, op).is_scaffolding());
        scaffolding.for_each(|&op| plain.erase(op));
        offset::remove_offset(&mut plain, op);
        slice::join(&mut plain, &of);
    }
    plain
}
