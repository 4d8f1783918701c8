//! Schedules of a sliced dot, written as plain lists. The two- and four-cluster schedules are two such lists.

use super::cursor::{Cursor, FENCED_BARRIER, PIN};
use super::gemm::{self, Feeders};
use super::slice;
use super::survey::{Survey, require};
use crate::ir::OpKind;
use crate::passes::Decision;
use crate::passes::rules::Rules;
use crate::text::counted;

#[derive(Clone, Copy)]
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
    require(decision, stores.len() == 2, format!("{} to its buffers", counted(stores.len(), "LDS store")), 2);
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
                    if let Some(view) = cursor.module.defining_op(cursor.module[load].operands[0]) {
                        cursor.append(view);
                    }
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
