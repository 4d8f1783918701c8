//! A schedule that compiled, with what is predicted of it.

use std::sync::Arc;

use crate::analysis::clusters;
use crate::evaluate::timeline::Limit;
use crate::evaluate::{Build, Part};
use crate::input::Kernel;
use crate::ir::OpId;
use crate::passes::plan::Plan;

#[derive(Clone)]
pub struct Candidate {
    /// Its notes are the schedule that it starts from, then each edit.
    pub plan: Plan,
    /// The loop on one line, as [`clusters::outline`] writes it.
    pub outline: String,
    pub build: Arc<Build>,
    /// The same schedule from the user's Triton. Where there is one, the figures are its.
    pub rebuilt: Option<Arc<Build>>,
    /// The compute unit's, for each iteration of any of its `workgroups`.
    pub cycles: f64,
    /// The same with quick memory, and with slow.
    range: [f64; 2],
    pub workgroups: usize,
    pub matrix_use: f64,
    pub bound: Bound,
    /// The shares of time for which each limit leaves the matrix units idle.
    losses: Vec<(Limit, f64)>,
    pub vgprs: usize,
    pub spills: usize,
    /// Only Triton's own can have this: any other is dropped.
    pub has_race: bool,
}

/// The cycles that the busiest unit needs for a loop's instructions. No order of those takes fewer.
#[derive(Clone, Copy)]
pub struct Bound {
    pub cycles: f64,
    pub unit: Limit,
}

impl Candidate {
    pub(super) fn predict(plan: Plan, build: &Build, loop_op: OpId) -> Part<Candidate> {
        Candidate::predict_from(plan, build, build, loop_op)
    }

    fn predict_from(plan: Plan, build: &Build, timed: &Build, loop_op: OpId) -> Part<Candidate> {
        let artifact = &timed.code()?.artifact;
        let timeline = timed.timeline()?;
        let prediction = &timeline.prediction;
        let cycles = timeline.unit_cycles_per_iteration();
        let mut bound = Bound { cycles: cycles * prediction.matrix_use, unit: Limit::MatrixUnit };
        for (unit, share) in [
            (Limit::Lds, prediction.lds_use),
            (Limit::MemoryBandwidth, prediction.memory_use),
            (Limit::VectorUnit, prediction.vector_use),
            (Limit::MemoryLatency, timeline.loads().least_cycles / timeline.unrolled as f64 / cycles),
        ] {
            if cycles * share > bound.cycles {
                bound = Bound { cycles: cycles * share, unit };
            }
        }
        Ok(Candidate {
            plan,
            outline: clusters::outline(build.trace()?.last_module(), loop_op),
            cycles,
            range: timeline.relative_range().map(|end| end * cycles),
            workgroups: prediction.workgroups,
            matrix_use: prediction.matrix_use,
            bound,
            losses: prediction.losses.clone(),
            vgprs: artifact.vgprs(),
            spills: artifact.spills(),
            has_race: false,
            rebuilt: None,
            // The search keeps hundreds of candidates, and needs the code of few again.
            build: Build::of_trace(build.trace()?.clone(), build.done(), &build.workload),
        })
    }

    /// The same schedule with the figures of the user's Triton's build. `None` if that cannot build it.
    pub(super) fn rebuilt_by_triton(&self, kernel: &Kernel, loop_op: OpId) -> Option<Candidate> {
        let rebuilt = self.build.rebuilt_by_triton(kernel)?;
        let mut candidate = Candidate::predict_from(self.plan.clone(), &self.build, &rebuilt, loop_op).ok()?;
        candidate.has_race = self.has_race || !rebuilt.races().ok()?.is_empty();
        candidate.rebuilt = Some(rebuilt);
        Some(candidate)
    }

    /// Whether it holds its own at both ends of the model's range.
    pub(super) fn is_nowhere_slower_than(&self, other: &Candidate) -> bool {
        // Both may stand at the matrix unit's floor, but for rounding.
        self.range.iter().zip(other.range).all(|(own, others)| own.round() <= others.round())
    }

    /// How far above its bound it is, as a share of that.
    pub fn gap(&self) -> f64 {
        self.cycles / self.bound.cycles - 1.0
    }

    /// What it does better than another schedule, as a clause.
    pub fn why_it_beats(&self, other: &Candidate) -> String {
        let mut reasons = Vec::new();
        if other.has_race {
            reasons.push("it has no race".to_owned());
        }
        if self.spills < other.spills {
            reasons.push(format!("it spills {} registers, not {}", self.spills, other.spills));
        }
        if self.workgroups > other.workgroups {
            reasons.push(format!("{} workgroups share a compute unit, not {}", self.workgroups, other.workgroups));
        }
        let saving = |limit: Limit| other.lost_to(limit) - self.lost_to(limit);
        let most_saved = Limit::ALL.into_iter().max_by(|&one, &another| saving(one).total_cmp(&saving(another)));
        if let Some(limit) = most_saved.filter(|&limit| saving(limit) >= 1.0) {
            let (now, before) = (self.lost_to(limit), other.lost_to(limit));
            reasons.push(format!("the matrix unit loses {now:.0} cycles to {limit}, not {before:.0}"));
        }
        if reasons.is_empty() { "it passes the full check".into() } else { reasons.join("; ") }
    }

    fn lost_to(&self, limit: Limit) -> f64 {
        self.losses.iter().filter(|(cause, _)| *cause == limit).map(|(_, share)| share * self.cycles).sum()
    }
}
