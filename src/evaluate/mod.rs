//! The one evaluation of a kernel, which every command and the explorer use.
//!
//! A kernel has up to two [`Build`]s: Triton's, which the user runs, and ours. Both are run and timed on one
//! [`Workload`], which holds the main loop, the launches and the monitor that cancels them. Every part of a build is
//! worked out when it is first asked for, and is a [`Part`]: done, skipped with a reason, or failed.

mod build;
pub mod check;
pub mod clusters;
pub mod launches;
pub mod lines;
pub mod loops;
pub mod measured;
pub mod mend;
pub mod parallel;
mod part;
pub mod size;
pub mod timeline;
mod workload;

use std::sync::Arc;

use itertools::Itertools;

pub use build::{Build, Builder, Code};
pub use part::{Missing, Part};
pub use workload::{Request, Trial, Workload};

use crate::input::{Binary, Kernel};
use check::Verdict;

#[derive(Clone)]
pub struct Evaluation {
    /// `None` unless Triton's files are a build under these very options, or the user's Triton can make one.
    pub triton: Option<Arc<Build>>,
    /// `None` for an HSACO of Triton's that comes without its IR.
    pub ours: Option<Arc<Build>>,
    /// A code object that is not known to be of either.
    pub other: Option<Arc<Build>>,
    pub workload: Arc<Workload>,
}

impl Evaluation {
    /// Fails only if the request names a loop that the kernel lacks.
    pub fn of_kernel(kernel: &Kernel, request: Request) -> anyhow::Result<Evaluation> {
        let workload = Workload::of_kernel(kernel, request)?;
        let ours = Build::of_kernel(kernel, &workload);
        let triton = match &kernel.triton {
            Some(files) if kernel.is_as_triton_built_it() => Some(Build::of_triton(kernel, files, &workload)),
            _ => ours.rebuilt_by_triton(kernel),
        };
        Ok(Evaluation { triton, ours: Some(ours), other: None, workload })
    }

    pub fn of_binary(binary: &Binary, request: Request) -> Evaluation {
        let workload = Workload::of_binary(binary, request);
        let build = Build::of_binary(binary, &workload);
        match build.builder {
            Builder::Triton => Evaluation { triton: Some(build), ours: None, other: None, workload },
            Builder::Wavepong => Evaluation { triton: None, ours: Some(build), other: None, workload },
            Builder::Other => Evaluation { triton: None, ours: None, other: Some(build), workload },
        }
    }

    /// Triton's comes first.
    pub fn builds(&self) -> Vec<&Arc<Build>> {
        self.triton.iter().chain(&self.ours).chain(&self.other).collect()
    }

    /// The launches that the checks made up, the fullest first.
    pub fn made_up_launches(&self) -> Vec<String> {
        self.builds().iter().flat_map(|build| &build.report().made_up_launches).unique().cloned().collect()
    }

    /// Without Triton's files, its faults cannot be found. These are the places where our passes took a safer path.
    pub fn where_triton_is_less_safe(&self) -> Vec<String> {
        let (None, Some(Ok(trace))) = (&self.triton, self.ours.as_ref().map(|ours| ours.trace())) else {
            return Vec::new();
        };
        trace.decisions().filter_map(|(_, decision)| decision.triton_would.clone()).unique().collect()
    }

    /// Checks the builds side by side, and gives the worst of their verdicts.
    pub fn verdict(&self) -> Verdict {
        let verdicts = parallel::map(&self.builds(), |build| build.report().verdict());
        verdicts.into_iter().max().unwrap_or(Verdict::NotChecked)
    }
}
