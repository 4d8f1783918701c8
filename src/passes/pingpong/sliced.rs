//! What the schedules of a sliced GEMM share. The two- and four-cluster schedules are two of them.

use super::cursor::Cursor;
use super::facts::{LoopFacts, check_need};
use super::gemm::{self, Feeders};
use crate::ir::OpId;
use crate::passes::plan::{SyncOp, slice};
use crate::passes::rules::Rules;
use crate::passes::{Criterion, Decision};
use crate::text::counted;

pub const FENCED_END: [SyncOp; 2] = [SyncOp::FENCED_BARRIER, SyncOp::PIN];

/// The ops that such a schedule places. The global loads and the LDS stores are in program order.
pub struct SlicedGemm {
    pub global_loads: [OpId; 2],
    pub lds_stores: [OpId; 2],
    /// For each slice, its LDS loads of A and of B, each after its view.
    pub reads: Vec<Vec<OpId>>,
    pub dots: Vec<OpId>,
}

pub fn check(facts: &LoopFacts, rules: Rules, slices: usize, decision: &mut Decision) {
    gemm::check(facts, rules, decision);
    let stores = Feeders::of(facts).lds_stores;
    let found = stores.len();
    let text = format!("{} to its buffers", counted(found, "LDS store"));
    check_need(decision, Criterion::LdsStores { found }, found == 2, text, 2);
    facts.check_unnested(&[&stores], decision);
    slice::check(facts.module, facts.dots[0], slices, decision);
}

impl SlicedGemm {
    /// `facts` are those of the whole dot, and the cursor's module has the slices.
    pub fn find(cursor: &Cursor, facts: &LoopFacts) -> Option<SlicedGemm> {
        let feeders = Feeders::of(facts);
        let mut gemm = SlicedGemm {
            global_loads: feeders.global_loads.try_into().ok()?,
            lds_stores: feeders.lds_stores.try_into().ok()?,
            reads: vec![feeders.lds_loads],
            dots: facts.dots.clone(),
        };
        if let Some(sliced) = slice::sliced_dots(cursor.module, cursor.body).pop() {
            let (a, b) = (&sliced.a, &sliced.b);
            gemm.reads = (0..sliced.dots.len()).map(|k| vec![a.views[k], a.reads[k], b.views[k], b.reads[k]]).collect();
            gemm.dots = sliced.dots;
        }
        Some(gemm)
    }

    pub fn read(&self, cursor: &mut Cursor, slice: usize) {
        for &op in &self.reads[slice] {
            cursor.append(op);
        }
    }

    pub fn refill(&self, cursor: &mut Cursor) {
        for store in self.lds_stores {
            cursor.append(store);
        }
    }

    pub fn dot_at_high_priority(&self, cursor: &mut Cursor, slice: usize) {
        cursor.add(&[SyncOp::HIGH]);
        cursor.append(self.dots[slice]);
        cursor.add(&[SyncOp::LOW]);
    }
}

/// The four-cluster schedule's pattern, for any number of slices.
///
/// Each slice is read from LDS just before its dot. The last memory cluster refills LDS, so the last slice is read
/// one cluster early. The first global load is not moved. With four slices the memory clusters are:
/// read 0; second global load and read 1; reads 2 and 3; both stores. A dot follows each.
pub fn just_in_time(cursor: &mut Cursor, facts: &LoopFacts, _: Rules) -> Option<()> {
    let gemm = SlicedGemm::find(cursor, facts)?;
    let slices = gemm.dots.len();
    // A whole dot still needs two memory clusters, one to read and one to refill.
    let refilling_cluster = slices.max(2) - 1;
    let last_reading_cluster = refilling_cluster - 1;

    // After the second global load, both addresses are ready.
    cursor.keep_through(gemm.global_loads[1]);
    for cluster in 0..=refilling_cluster {
        if cluster == last_reading_cluster.min(1) {
            cursor.append(gemm.global_loads[1]);
        }
        for slice in 0..slices {
            if slice.min(last_reading_cluster) == cluster {
                gemm.read(cursor, slice);
            }
        }
        if cluster == refilling_cluster {
            gemm.refill(cursor);
        }
        cursor.add(&FENCED_END);
        if cluster < slices {
            gemm.dot_at_high_priority(cursor, cluster);
        }
        // The last barrier goes to the very end of the body, after a persistent GEMM's epilogue.
        if cluster == refilling_cluster {
            cursor.keep_rest();
        }
        cursor.add(&FENCED_END);
    }
    Some(())
}
