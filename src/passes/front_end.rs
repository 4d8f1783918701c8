//! The pipelines: for each front end, the list of passes that its kernels go through.

use super::{Options, Pass};

/// What the kernel was written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    #[default]
    Triton,
    /// The author chooses layouts, matrix instructions, buffers and the schedule.
    Gluon,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrontEnd {
    TritonAmd,
    TritonNvidia,
    Gluon,
}

const TRITON_AMD: &[Pass] = &[
    Pass::AssignLayouts,
    Pass::SelectMatrix,
    Pass::PropagateLayouts,
    Pass::AssignLatencies,
    Pass::ScheduleLoops,
    Pass::Pipeline,
    Pass::Transpose,
    Pass::Reorder,
    Pass::Pingpong,
    Pass::BufferOps,
    Pass::Waits,
    Pass::AllocateLds,
    Pass::Sanitize,
    Pass::Barriers,
];

const TRITON_NVIDIA: &[Pass] = &[
    Pass::AssignLayouts,
    Pass::AssignLatencies,
    Pass::ScheduleLoops,
    Pass::Pipeline,
    Pass::AllocateLds,
    Pass::Sanitize,
    Pass::Barriers,
];

const GLUON: &[Pass] = &[
    Pass::InferLayouts,
    Pass::Simplify,
    Pass::Unroll,
    Pass::WarpPipeline,
    Pass::ConvertWarpPipeline,
    Pass::AllocateLds,
    Pass::Sanitize,
    Pass::Barriers,
];

impl FrontEnd {
    pub fn for_options(options: &Options) -> FrontEnd {
        match options.language {
            Language::Gluon => FrontEnd::Gluon,
            Language::Triton if options.arch.is_amd() => FrontEnd::TritonAmd,
            Language::Triton => FrontEnd::TritonNvidia,
        }
    }

    /// The passes that remain for a module that has been through `done`, which need not be in this pipeline.
    pub fn passes_after(self, done: Pass) -> &'static [Pass] {
        let passes = match self {
            FrontEnd::TritonAmd => TRITON_AMD,
            FrontEnd::TritonNvidia => TRITON_NVIDIA,
            FrontEnd::Gluon => GLUON,
        };
        // A file's stage is a `Pass` too, so every list must keep the order of the enum.
        debug_assert!(passes.is_sorted());
        &passes[passes.partition_point(|&pass| pass <= done)..]
    }
}
