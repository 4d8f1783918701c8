//! Schedules of a sliced dot, written as plain lists. The two- and four-cluster schedules are two such lists.

use super::cursor::{Cursor, FENCED_BARRIER, PIN};
use super::facts::{LoopFacts, check_need};
use super::gemm::{self, Feeders};
use super::slice;
use crate::ir::OpKind;
use crate::passes::rules::Rules;
use crate::passes::{Criterion, Decision};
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

pub fn check(facts: &LoopFacts, rules: Rules, slices: usize, decision: &mut Decision) {
    gemm::check(facts, rules, decision);
    let stores = Feeders::of(facts).lds_stores;
    let found = stores.len();
    let text = format!("{} to its buffers", counted(found, "LDS store"));
    check_need(decision, Criterion::LdsStores { found }, found == 2, text, 2);
    facts.check_unnested(&[&stores], decision);
    slice::check(facts, slices, decision);
}

/// Starts after the second global load, where both addresses are ready.
pub fn arrange(cursor: &mut Cursor, facts: &LoopFacts, items: &[Item]) -> Option<()> {
    let feeders = Feeders::of(facts);
    let slices = if cursor.slices.is_empty() {
        vec![slice::Slice { loads: feeders.lds_loads.try_into().ok()?, dot: facts.dots[0] }]
    } else {
        cursor.slices.clone()
    };
    cursor.last = *feeders.global_loads.get(1)?;
    for (index, &item) in items.iter().enumerate() {
        match item {
            Item::GlobalLoad(which) => cursor.append(*feeders.global_loads.get(which)?),
            Item::LdsLoads(which) => {
                for load in slices.get(which)?.loads {
                    if let Some(view) = cursor.module.defining_op(cursor.module[load].buffer()) {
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
                if index + 1 == items.len() {
                    cursor.add_before(cursor.for_loop.terminator, barrier);
                } else {
                    cursor.add(barrier);
                }
            }
        }
    }
    Some(())
}

/// The four-cluster schedule's pattern, for any number of slices.
///
/// Each slice is read from LDS just before its dot. The last memory cluster refills LDS, so the last slice is read
/// one cluster early. The first global load is not moved. With four slices the memory clusters are:
/// read 0; second global load and read 1; reads 2 and 3; both stores. A dot follows each.
pub fn just_in_time(slices: usize) -> Vec<Item> {
    // A whole dot still needs two memory clusters, one to read and one to refill.
    let refilling_cluster = slices.max(2) - 1;
    let last_reading_cluster = refilling_cluster - 1;
    let mut items = Vec::new();
    for cluster in 0..=refilling_cluster {
        if cluster == last_reading_cluster.min(1) {
            items.push(Item::GlobalLoad(1));
        }
        for slice in 0..slices {
            if slice.min(last_reading_cluster) == cluster {
                items.push(Item::LdsLoads(slice));
            }
        }
        if cluster == refilling_cluster {
            items.extend([Item::LdsStore(0), Item::LdsStore(1)]);
        }
        items.push(Item::FENCED);
        if cluster < slices {
            items.extend(Item::dot_cluster(cluster));
        } else {
            items.push(Item::FENCED);
        }
    }
    items
}
