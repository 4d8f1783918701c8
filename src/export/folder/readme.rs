//! The folder's README, whose profiler commands suit the exported kernel and its GPU.

use crate::codegen::Artifact;
use crate::target::Family;
use crate::text::file_stem;

const TEMPLATE: &str = include_str!("../../../assets/export/README.md");

pub fn text(artifact: &Artifact) -> String {
    // The names are those of rocprofiler-sdk's `counter_defs.yaml`. rocprofv3 fails on one that the GPU lacks.
    let (counters, trace_flags) = match artifact.arch.family() {
        Family::Cdna1 => ("SQ_INSTS_MFMA SQ_INSTS_LDS SQ_LDS_BANK_CONFLICT SQ_WAIT_INST_LDS", ""),
        Family::Cdna2 | Family::Cdna3 | Family::Cdna4 => {
            ("SQ_INSTS_MFMA SQ_VALU_MFMA_BUSY_CYCLES SQ_INSTS_LDS SQ_LDS_BANK_CONFLICT SQ_WAIT_INST_LDS", "")
        }
        // RDNA has no counter of matrix instructions, and traces one SIMD, which small workgroups must not miss.
        Family::Rdna3 | Family::Rdna4 => {
            ("SQ_INSTS_VALU SQ_INSTS_LDS SQC_LDS_BANK_CONFLICT SQC_LDS_IDX_ACTIVE", " --att-simd-select 0x0")
        }
        Family::Nvidia => unreachable!("only AMD GPUs have an HSACO"),
    };
    TEMPLATE
        .replace("{gpu}", &artifact.arch.to_string())
        .replace("{counters}", counters)
        .replace("{trace_flags}", trace_flags)
        .replace("{kernel}", &file_stem(&artifact.name))
}
