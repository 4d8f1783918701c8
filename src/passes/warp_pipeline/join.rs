//! When a loop is joined to the next pipeline, so that the warp groups do not meet between the two.
//!
//! Triton looks for a loop's closing `cond_barrier` with a fenced barrier right after it, and takes that barrier for the
//! opening of the next pipeline. It removes both, and the next pipeline's `cond_barrier`. The author's own
//! `gl.barrier()` after the loop passes that test too.

use super::convert::Conversion;
use super::fences::Analysis;
use crate::analysis::clusters::describe;
use crate::ir::{Module, OpId, OpKind};
use crate::passes::{Criterion, Decision, DecisionId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Join {
    /// The next pipeline follows the loop at once, and loses its opening barrier.
    Direct,
    /// This barrier of the author's follows the loop, and is removed in place of that one.
    AtBarrier(OpId),
}

impl Join {
    /// How two neighbours at the function's top level would be joined. `None` if Triton does not consider it.
    pub fn between(module: &Module, first: &Conversion, next: &Conversion) -> Option<Join> {
        let for_loop = first.pipeline.for_loop?;
        let block = module.block_of(for_loop);
        if !first.rules.has_flat_pipelines || module.block_of(next.pipeline.first_op()) != block {
            return None;
        }
        let follower = module[block].ops()[module.position(for_loop) + 1];
        if follower == next.pipeline.first_op() {
            return Some(Join::Direct);
        }
        if is_fenced_barrier(module, follower) { Some(Join::AtBarrier(follower)) } else { None }
    }

    /// The verdict, and then any warning. The join is made if all of the verdict's conditions hold.
    pub fn decide(self, module: &Module, analysis: &Analysis, first: &Conversion, next: &Conversion) -> Vec<Decision> {
        let mut decision = Decision::new(DecisionId::Join, first.pipeline.for_loop);
        match self {
            Join::Direct => {
                decision.check(Criterion::PipelineFollows, true, "another pipeline follows the loop at once")
            }
            Join::AtBarrier(_) => decision.check(
                Criterion::PipelineFollows,
                true,
                "a barrier follows the loop, and later another pipeline",
            ),
        };
        if first.rules.closes_open_loops {
            decision.check(
                Criterion::NoOpeningBarrier,
                !first.pipeline.opens_with_barrier,
                "the loop does not begin with a wait or a barrier",
            );
        }
        let mut fenced = fenced_boundaries(module, first);
        fenced.push(fenced[0]);
        fenced.extend(&fenced_boundaries(module, next)[1..]);
        match analysis.unfenced_between(&first.pipeline, &next.pipeline, &fenced) {
            Some(dependency) => {
                decision.check(Criterion::FenceBetween, false, format!("no fence lies in between where {dependency}"))
            }
            None => decision.check(
                Criterion::FenceBetween,
                true,
                "each LDS dependency from one to the other crosses a fence",
            ),
        };
        if !decision.all_held() {
            return vec![decision.declined("the warp groups meet between two pipelines")];
        }

        let mut warning = None;
        match self {
            Join::Direct => {
                if let Some(dependency) = analysis.between(first.pipeline.stage_before(0), &next.pipeline.stages[0]) {
                    decision
                        .note(format!("{dependency}, at the same time: a fence does not order the two warp groups"));
                }
            }
            Join::AtBarrier(barrier) => warning = removed_barrier(module, barrier, next.pipeline.first_op()),
        }
        let verdict = decision.applied("joined to the next pipeline: the warp groups stay a stage apart");
        [verdict].into_iter().chain(warning).collect()
    }
}

/// A warning if anything between the barrier and the next pipeline touches LDS.
fn removed_barrier(module: &Module, barrier: OpId, next: OpId) -> Option<Decision> {
    let between = &module[module.block_of(barrier)].ops()[module.position(barrier)..module.position(next)];
    let &user = between.iter().find(|&&op| module.effects(op).reads_lds || module.effects(op).writes_lds)?;
    Some(Decision::new(DecisionId::RemovedBarrier, user).warning(format!(
        "Triton removes the `gl.barrier()` after a pipelined loop, and runs {} with the warp groups still a stage apart",
        describe(module, user)
    )))
}

/// For each boundary, whether its op is a fenced barrier. A wait gets its own only later.
fn fenced_boundaries(module: &Module, conversion: &Conversion) -> Vec<bool> {
    let mut fenced = Vec::new();
    for (stage, fence) in conversion.pipeline.stages.iter().zip(&conversion.fences) {
        fenced.push(match stage.own_barrier {
            Some(op) => is_fenced_barrier(module, op),
            None => fence.cause.is_some(),
        });
    }
    fenced
}

fn is_fenced_barrier(module: &Module, op: OpId) -> bool {
    matches!(module[op].kind, OpKind::Barrier { fenced } if fenced.covers_lds())
}
