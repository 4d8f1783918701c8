//! The main loop of a code object that has no IR, told by its machine code alone.

use std::fmt::{self, Display};

use serde::Serialize;

use crate::analysis::lds::AccessFigures;
use crate::evaluate::Build;
use crate::evaluate::clusters::{self, Counts};

#[derive(Serialize)]
pub struct RecoveredLoop {
    address: String,
    clusters: Vec<Cluster>,
    /// For each warp. Those with more run that many barriers behind.
    barriers_before_loop: Option<Vec<usize>>,
    #[serde(skip)]
    conflicts: Vec<AccessFigures>,
    #[serde(skip)]
    groups: Option<String>,
}

#[derive(Serialize)]
struct Cluster {
    kind: &'static str,
    address: String,
    priority: Option<u8>,
    ends_at_barrier: bool,
    instructions: Counts,
    predicted_cycles: Option<u64>,
    measured_cycles: Option<u64>,
    measured_stall_cycles: Option<u64>,
}

impl RecoveredLoop {
    pub fn of(build: &Build) -> Option<RecoveredLoop> {
        let object = &build.code().ok()?.artifact.object;
        let timeline = build.timeline().ok();
        let the_loop = timeline.map_or(&build.timed_loop().ok()?.cycle, |timeline| &timeline.the_loop);
        let address = |index: usize| format!("{:#x}", object.instructions[index].address);
        let mut clusters = Vec::new();
        for cluster in clusters::recover(object, the_loop) {
            let predicted = timeline.map(|it| it.prediction.profile.sum(cluster.instructions.iter().copied()));
            let measured = build.measured().ok().map(|it| it.profile.sum(cluster.instructions.iter().copied()));
            clusters.push(Cluster {
                kind: cluster.kind(),
                address: address(cluster.instructions[0]),
                priority: cluster.priority,
                ends_at_barrier: cluster.ends_at_barrier,
                instructions: cluster.counts,
                predicted_cycles: predicted.map(|time| time.cycles.round() as u64),
                measured_cycles: measured.map(|time| time.cycles.round() as u64),
                measured_stall_cycles: measured.map(|time| time.stalled.round() as u64),
            });
        }
        let mut conflicts = timeline.map_or(Vec::new(), |timeline| timeline.lds_figures(|_| true));
        conflicts.retain(|figures| figures.conflict_degree > 1);
        Some(RecoveredLoop {
            address: address(the_loop.header),
            clusters,
            barriers_before_loop: timeline.map(|timeline| timeline.prediction.barriers_before_loop.clone()),
            conflicts,
            groups: timeline.map(|timeline| clusters::groups_in_words(timeline)),
        })
    }
}

impl Display for RecoveredLoop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for figures in &self.conflicts {
            writeln!(f, "  bank conflict: {figures}")?;
        }
        writeln!(f, "\nclusters of the loop at {}", self.address)?;
        if let Some(groups) = &self.groups {
            writeln!(f, "  {groups}")?;
        }
        for cluster in &self.clusters {
            write!(f, "  {:5} {}", cluster.kind, cluster.instructions.summary())?;
            if let Some(priority) = cluster.priority {
                write!(f, "; priority {priority}")?;
            }
            if cluster.ends_at_barrier {
                write!(f, "; then a barrier")?;
            }
            if let Some(cycles) = cluster.predicted_cycles {
                write!(f, "; {cycles} cycles predicted")?;
            }
            if let Some(cycles) = cluster.measured_cycles {
                write!(f, "; {cycles} measured")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
