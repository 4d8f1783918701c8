//! A linked HSACO read back: its kernel's descriptor, metadata and disassembled instructions.

mod bundle;
mod code;
mod descriptor;
mod flow;
mod lines;
mod listing;
mod metadata;
pub mod wait_states;

use std::collections::BTreeSet;
use std::fmt::{Display, Write};
use std::ops::Range;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSegment, ObjectSymbol};

pub use bundle::is_machine_code;
pub use descriptor::{Descriptor, UserRegister};
pub use flow::Loop;
pub use metadata::{Argument, Metadata, readable_name};

use super::toolchain::Llvm;

type Elf<'a> = ElfFile64<'a, LittleEndian>;

const EM_AMDGPU: [u8; 2] = 224u16.to_le_bytes();
const MACHINE_FIELD: Range<usize> = 18..20;
/// A linker makes fewer than ten. The limit bounds the memory that a damaged file takes.
const MAX_SEGMENTS: usize = 32;

/// Why a file cannot be read as an HSACO.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ObjectError(String);

fn damaged(cause: impl Display) -> ObjectError {
    ObjectError(format!("not a usable HSACO: {cause}"))
}

/// A kernel of a file, before its code is read.
#[derive(Debug, Clone)]
pub struct ListedKernel {
    /// The GPU that it was built for, as LLVM names it.
    pub processor: String,
    pub metadata: Metadata,
    /// Where its code object lies in the file, which may be a bundle of several.
    place: Range<usize>,
}

/// One kernel of an HSACO.
#[derive(Debug, Clone)]
pub struct CodeObject {
    /// The GPU that it was built for, as LLVM names it.
    pub processor: String,
    pub descriptor: Descriptor,
    pub metadata: Metadata,
    /// The kernel and the functions that it may call, by rising address.
    pub instructions: Vec<Instruction>,
    /// The index of the kernel's first instruction.
    pub entry: usize,
    /// What the loader maps, by address. Code reaches its constant tables here.
    pub segments: Vec<(u64, Vec<u8>)>,
}

/// One machine instruction, as LLVM prints it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Instruction {
    pub address: u64,
    pub text: String,
    /// Its line in the debug line table, if it has one.
    pub line: Option<u32>,
    /// The name of that line's file, without its folder.
    pub file: Option<std::sync::Arc<str>>,
}

impl Instruction {
    pub fn mnemonic(&self) -> &str {
        self.text.split(' ').next().unwrap_or_default()
    }

    pub fn is_matrix(&self) -> bool {
        ["v_mfma", "v_smfmac", "v_wmma", "v_dot"].iter().any(|prefix| self.text.starts_with(prefix))
    }

    pub fn is_barrier(&self) -> bool {
        matches!(self.mnemonic(), "s_barrier" | "s_barrier_wait")
    }

    /// Whether it reads or writes LDS. A load straight to LDS does, and a permutation through its crossbar does not.
    pub fn uses_lds(&self) -> bool {
        match self.mnemonic().strip_prefix("ds_") {
            Some(operation) => !operation.contains("permute") && !operation.starts_with("swizzle"),
            None => self.is_vector_memory() && self.text.split([' ', '_']).any(|word| word == "lds"),
        }
    }

    /// Whether it goes to global memory or scratch, for each lane.
    pub fn is_vector_memory(&self) -> bool {
        ["global_", "buffer_", "flat_", "scratch_"].iter().any(|prefix| self.text.starts_with(prefix))
    }

    /// The priority that it gives its warp.
    pub fn priority(&self) -> Option<u8> {
        self.text.strip_prefix("s_setprio ")?.parse().ok()
    }

    /// The address that a direct branch goes to.
    pub fn branch_target(&self) -> Option<u64> {
        let (mnemonic, operand) = self.text.split_once(' ')?;
        if mnemonic != "s_branch" && !mnemonic.starts_with("s_cbranch_") {
            return None;
        }
        let words = operand.parse::<i32>().ok()? as i16;
        self.address.checked_add_signed(4 + 4 * i64::from(words))
    }
}

/// The kernels of a code object, or of a bundle of code objects. There is at least one.
pub fn list_kernels(file: &[u8]) -> Result<Vec<ListedKernel>, ObjectError> {
    let mut kernels = Vec::new();
    for place in bundle::code_objects(file)? {
        let (processor, listed) = metadata::read(&parse_elf(&file[place.clone()])?)?;
        for metadata in listed {
            kernels.push(ListedKernel { processor: processor.clone(), metadata, place: place.clone() });
        }
    }
    if kernels.is_empty() {
        return Err(damaged("it holds no kernel"));
    }
    Ok(kernels)
}

fn parse_elf(bytes: &[u8]) -> Result<Elf<'_>, ObjectError> {
    let elf = Elf::parse(bytes).map_err(damaged)?;
    if bytes.get(MACHINE_FIELD) != Some(&EM_AMDGPU) {
        return Err(damaged("it is not built for an AMD GPU"));
    }
    if elf.kind() != object::ObjectKind::Dynamic {
        return Err(damaged("it is not linked"));
    }
    if elf.segments().count() > MAX_SEGMENTS {
        return Err(damaged(format!("it has more than {MAX_SEGMENTS} segments")));
    }
    Ok(elf)
}

impl CodeObject {
    /// Reads one of the kernels that [`list_kernels`] found in the same file.
    pub fn read(file: &[u8], kernel: &ListedKernel) -> Result<Self, ObjectError> {
        let mut llvm = Llvm::start().map_err(|error| ObjectError(error.message))?;
        Self::read_kernel(&mut llvm, file, kernel)
    }

    /// Reads an HSACO of our own, which holds one kernel.
    pub(super) fn read_with(llvm: &mut Llvm, file: &[u8]) -> Result<Self, ObjectError> {
        Self::read_kernel(llvm, file, &list_kernels(file)?[0])
    }

    fn read_kernel(llvm: &mut Llvm, file: &[u8], kernel: &ListedKernel) -> Result<Self, ObjectError> {
        let ListedKernel { processor, metadata, place } = kernel.clone();
        let elf = parse_elf(&file[place])?;
        let (descriptor, entry_address) = read_descriptor(&elf, &metadata.symbol)?;
        let mut other_entries = kernel_entries(&elf);
        other_entries.retain(|&entry| entry != entry_address);
        let mut instructions = code::read(llvm, &elf, &processor, metadata.wavefront_size, &other_entries)?;
        lines::annotate(&elf, &mut instructions)?;
        let entry = instructions
            .binary_search_by_key(&entry_address, |instruction| instruction.address)
            .map_err(|_| damaged("the kernel's entry is not at an instruction"))?;
        let segments = elf
            .segments()
            .map(|segment| Ok((segment.address(), segment.data().map_err(damaged)?.to_vec())))
            .collect::<Result<_, _>>()?;
        Ok(Self { processor, descriptor, metadata, instructions, entry, segments })
    }

    /// The index of the instruction at an address.
    pub fn index_at(&self, address: u64) -> Option<usize> {
        self.instructions.binary_search_by_key(&address, |instruction| instruction.address).ok()
    }

    /// The listing, with a label in place of each branch offset.
    pub fn assembly(&self) -> String {
        let targets: BTreeSet<u64> = self.instructions.iter().filter_map(Instruction::branch_target).collect();
        let mut text = String::new();
        for (index, instruction) in self.instructions.iter().enumerate() {
            if index == self.entry {
                let _ = writeln!(text, "{}:", self.metadata.name);
            }
            if targets.contains(&instruction.address) {
                let _ = writeln!(text, ".L{:x}:", instruction.address);
            }
            let _ = match instruction.branch_target() {
                Some(target) => writeln!(text, "\t{} .L{target:x}", instruction.mnemonic()),
                None => writeln!(text, "\t{}", instruction.text),
            };
        }
        text
    }
}

/// Returns the descriptor and the address of the code that it describes.
fn read_descriptor(elf: &Elf, name: &str) -> Result<(Descriptor, u64), ObjectError> {
    let symbol = elf
        .dynamic_symbols()
        .find(|symbol| symbol.name() == Ok(name))
        .ok_or_else(|| damaged(format!("the kernel descriptor {name:?} is missing")))?;
    descriptor_at(elf, symbol.address()).ok_or_else(|| damaged("the kernel descriptor lies outside the file"))
}

fn descriptor_at(elf: &Elf, address: u64) -> Option<(Descriptor, u64)> {
    let bytes = elf.sections().find_map(|section| section.data_range(address, 64).ok().flatten())?;
    let descriptor = Descriptor::parse(bytes.try_into().ok()?);
    let entry = address.wrapping_add_signed(descriptor.entry_offset);
    Some((descriptor, entry))
}

/// Where the code of each kernel starts.
fn kernel_entries(elf: &Elf) -> Vec<u64> {
    let descriptors = elf.dynamic_symbols().filter(|symbol| symbol.name().is_ok_and(|name| name.ends_with(".kd")));
    descriptors.filter_map(|symbol| Some(descriptor_at(elf, symbol.address())?.1)).collect()
}
