//! The predicted time of a configuration's whole launch, at the sizes that a sweep is for.

use anyhow::{Result, ensure};
use itertools::Itertools;

use crate::analysis::dots;
use crate::evaluate::Workload;
use crate::evaluate::timeline::Timeline;
use crate::input::Kernel;
use crate::sim::timing::Gemm;

/// M, N and K.
pub type Size = [usize; 3];

/// So large that the last, partial round of workgroups hardly counts.
const ASSUMED: Size = [16384; 3];
const LARGEST: usize = 1 << 24;
/// What is assumed of a result whose type no description gives.
const RESULT_BYTES: usize = 2;

/// The sizes to predict. A GEMM description without any gets a large one, unless its launch is given.
pub fn sizes(listed: &[Size], kernel: &Kernel, workload: &Workload) -> Result<Vec<Size>> {
    if listed.is_empty() {
        let is_assumed = kernel.gemm.is_some() && workload.given().is_none();
        return Ok(if is_assumed { vec![ASSUMED] } else { Vec::new() });
    }
    ensure!(
        listed.iter().flatten().all(|side| (1..=LARGEST).contains(side)),
        "a size must lie between 1 and {LARGEST}"
    );
    ensure!(tile(workload).is_some(), "--sizes is for a GEMM, whose main loop has one dot of two dimensions");
    Ok(listed.iter().copied().unique().collect())
}

fn tile(workload: &Workload) -> Option<Size> {
    let [dot] = workload.loops.chosen()?.dots[..] else {
        return None;
    };
    dots::sizes(workload.source.as_ref()?, dot).try_into().ok()
}

/// In cycles of the peak clock.
pub(super) fn launch_cycles(
    size: Size,
    kernel: &Kernel,
    workload: &Workload,
    timeline: &Timeline,
) -> Result<f64, String> {
    let gemm = Gemm {
        size: size.map(|side| side as u64),
        tile: tile(workload).ok_or("its main loop is not that of a GEMM")?.map(|side| side as u64),
        unrolled: timeline.unrolled as u64,
        result_bytes: kernel.gemm.as_ref().map_or(RESULT_BYTES, |gemm| gemm.types()[2].scalar().bytes()) as u64,
    };
    timeline.work.launch_cycles(&gemm, &timeline.parameters).map_err(|error| error.to_string())
}
