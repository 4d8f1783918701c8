//! What to ask `rocprofv3` for on each family.

use super::Family;

pub struct Profiler {
    /// The names are those of rocprofiler-sdk's `counter_defs.yaml`. `rocprofv3` fails on one that the GPU lacks.
    pub counters: &'static [&'static str],
    /// What a thread trace needs beyond `--att`.
    pub trace_flags: &'static [&'static str],
}

impl Family {
    /// `None` for NVIDIA.
    pub fn profiler(self) -> Option<Profiler> {
        Some(match self {
            Family::Cdna1 => Profiler {
                counters: &["SQ_INSTS_MFMA", "SQ_INSTS_LDS", "SQ_LDS_BANK_CONFLICT", "SQ_WAIT_INST_LDS"],
                trace_flags: &[],
            },
            Family::Cdna2 | Family::Cdna3 | Family::Cdna4 => Profiler {
                counters: &[
                    "SQ_INSTS_MFMA",
                    "SQ_VALU_MFMA_BUSY_CYCLES",
                    "SQ_INSTS_LDS",
                    "SQ_LDS_BANK_CONFLICT",
                    "SQ_WAIT_INST_LDS",
                ],
                trace_flags: &[],
            },
            // RDNA has no counter of matrix instructions, and traces one SIMD, which small workgroups must not miss.
            Family::Rdna3 | Family::Rdna4 => Profiler {
                counters: &["SQ_INSTS_VALU", "SQ_INSTS_LDS", "SQC_LDS_BANK_CONFLICT", "SQC_LDS_IDX_ACTIVE"],
                trace_flags: &["--att-simd-select 0x0"],
            },
            Family::Nvidia => return None,
        })
    }
}
