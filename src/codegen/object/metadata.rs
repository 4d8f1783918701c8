//! The MessagePack note that lists a kernel's arguments and what it uses.

use object::{LittleEndian, Object, ObjectSection};
use serde::Deserialize;

use super::{Elf, ObjectError, damaged};
use crate::target::processor_in_elf_flags;

const NT_AMDGPU_METADATA: u32 = 32;
const MOST_THREADS: u32 = 1024;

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
    /// The workgroup's threads along X, Y and Z, if the kernel runs with no others.
    #[serde(rename = ".reqd_workgroup_size", default)]
    pub required_threads: Option<[u32; 3]>,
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
    /// Hand-written kernels have names. Compilers mostly leave them out.
    #[serde(rename = ".name", default)]
    pub name: Option<String>,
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

    /// The shape of a workgroup, if it has more than one dimension or is otherwise prescribed.
    pub fn required_shape(&self) -> Option<[u32; 3]> {
        self.required_threads.filter(|shape| shape.iter().all(|threads| (1..=MOST_THREADS).contains(threads)))
    }

    /// The warps of a workgroup. `None` if the metadata only repeats the limit of every kernel, as HIP's does for a
    /// kernel without `__launch_bounds__`.
    pub fn warps(&self) -> Option<usize> {
        let threads = match self.required_shape() {
            Some(shape) => shape.iter().product(),
            None if self.max_threads >= MOST_THREADS => return None,
            None => self.max_threads,
        };
        Some(threads.div_ceil(self.wavefront_size) as usize)
    }
}

impl Argument {
    pub(super) fn by_value(size: u32) -> Argument {
        Argument { name: None, offset: 0, size, kind: "by_value".into(), type_name: None }
    }

    pub fn is_pointer(&self) -> bool {
        self.kind == "global_buffer"
    }

    /// Whether it is a struct that is passed by value. The metadata says nothing of its fields.
    pub fn is_struct(&self) -> bool {
        self.size > 8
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
    /// Version 1.0, which hand-written kernels often state, has none.
    #[serde(rename = "amdhsa.target", default)]
    target: Option<String>,
}

/// Returns the processor's name and the metadata of each kernel.
pub(super) fn read(elf: &Elf) -> Result<(String, Vec<Metadata>), ObjectError> {
    let note = (elf.section_by_name(".note"))
        .and_then(|section| find_note(section.data().ok()?))
        .ok_or_else(|| damaged("its AMDGPU metadata is missing"))?;
    let document: Document =
        rmp_serde::from_slice(note).map_err(|error| damaged(format!("its metadata is damaged: {error}")))?;
    let processor = match &document.target {
        // A target reads `amdgcn-amd-amdhsa--PROCESSOR:xnack-`.
        Some(target) => target.split(':').next().and_then(|triple| triple.rsplit('-').next()),
        None => processor_in_elf_flags(elf.elf_header().e_flags.get(LittleEndian).0),
    };
    let processor = processor.ok_or_else(|| damaged("it is for a GPU that wavepong does not know"))?;
    if let Some(kernel) = document.kernels.iter().find(|kernel| !matches!(kernel.wavefront_size, 32 | 64)) {
        return Err(damaged(format!("its warps have {} lanes", kernel.wavefront_size)));
    }
    Ok((processor.to_owned(), document.kernels))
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

/// A kernel's name as its source has it, without C++'s mangling and parameters.
pub fn readable_name(symbol: &str) -> String {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    // The demangler would take a plain name such as `f` for a type.
    if symbol.starts_with("_Z")
        && let Ok(symbol) = cpp_demangle::Symbol::new(symbol)
        && let Ok(name) = symbol.demangle_with_options(&options)
    {
        return name;
    }
    symbol.to_owned()
}
