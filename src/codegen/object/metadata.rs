//! The MessagePack note that lists a kernel's arguments and what it uses.

use object::{Object, ObjectSection};
use serde::Deserialize;

use super::{Elf, ObjectError, damaged};

const NT_AMDGPU_METADATA: u32 = 32;

#[derive(Debug, Clone, Deserialize)]
pub struct Metadata {
    #[serde(rename = ".name")]
    pub name: String,
    #[serde(rename = ".symbol")]
    pub(super) symbol: String,
    #[serde(rename = ".args", default)]
    pub arguments: Vec<Argument>,
    #[serde(rename = ".kernarg_segment_size")]
    pub argument_bytes: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_threads: u32,
    #[serde(rename = ".wavefront_size")]
    pub wavefront_size: u32,
    /// Vector registers per lane, accumulation registers included.
    #[serde(rename = ".vgpr_count")]
    pub vgprs: u32,
    #[serde(rename = ".sgpr_count")]
    pub sgprs: u32,
    #[serde(rename = ".vgpr_spill_count", default)]
    pub vgpr_spills: u32,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Argument {
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub size: u32,
    /// `global_buffer`, `by_value`, or one of the `hidden_*` kinds.
    #[serde(rename = ".value_kind")]
    kind: String,
    /// Our own HSACOs name each argument's type as the IR does. Triton's name none.
    #[serde(rename = ".type_name", default)]
    pub type_name: Option<String>,
}

impl Metadata {
    /// Those that a launch gives.
    pub fn explicit_arguments(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| argument.hidden_name().is_none())
    }
}

impl Argument {
    pub fn is_pointer(&self) -> bool {
        self.kind == "global_buffer"
    }

    /// What it holds, such as `block_count_x`, if the runtime fills it in.
    pub fn hidden_name(&self) -> Option<&str> {
        self.kind.strip_prefix("hidden_")
    }
}

#[derive(Deserialize)]
struct Document {
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<Metadata>,
    #[serde(rename = "amdhsa.target")]
    target: String,
}

/// Returns the processor's name and the kernel's metadata.
pub(super) fn read(elf: &Elf) -> Result<(String, Metadata), ObjectError> {
    let note = (elf.section_by_name(".note"))
        .and_then(|section| find_note(section.data().ok()?))
        .ok_or_else(|| damaged("its AMDGPU metadata is missing"))?;
    let document: Document =
        rmp_serde::from_slice(note).map_err(|error| damaged(format!("its metadata is damaged: {error}")))?;
    // A target reads `amdgcn-amd-amdhsa--PROCESSOR:xnack-`.
    let without_features = document.target.split(':').next().unwrap_or_default();
    let processor = without_features.rsplit('-').next().unwrap_or_default().to_owned();
    let [kernel] = <[Metadata; 1]>::try_from(document.kernels)
        .map_err(|kernels| damaged(format!("it holds {} kernels, not one", kernels.len())))?;
    if !matches!(kernel.wavefront_size, 32 | 64) {
        return Err(damaged(format!("its warps have {} lanes", kernel.wavefront_size)));
    }
    Ok((processor, kernel))
}

fn find_note(mut notes: &[u8]) -> Option<&[u8]> {
    loop {
        let (header, rest) = notes.split_first_chunk::<12>()?;
        let [name_size, size, kind] = [0, 1, 2].map(|i| u32::from_le_bytes(header.as_chunks().0[i]));
        let body = rest.get((name_size as usize).next_multiple_of(4)..)?;
        if kind == NT_AMDGPU_METADATA {
            return body.get(..size as usize);
        }
        notes = body.get((size as usize).next_multiple_of(4)..)?;
    }
}
