//! A linked HSACO read back: its kernel's descriptor, metadata and disassembled instructions.

mod code;
mod descriptor;
mod flow;
mod lines;
mod metadata;
pub mod wait_states;

use std::collections::BTreeSet;
use std::fmt::{Display, Write};

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSegment, ObjectSymbol};

pub use descriptor::{Descriptor, UserRegister};
pub use flow::Loop;
pub use metadata::{Argument, Metadata};

use super::toolchain::Llvm;

type Elf<'a> = ElfFile64<'a, LittleEndian>;

const EM_AMDGPU: [u8; 2] = 224u16.to_le_bytes();
const MACHINE_FIELD: std::ops::Range<usize> = 18..20;
/// A linker makes fewer than ten. The limit bounds the memory that a damaged file takes.
const MAX_SEGMENTS: usize = 32;

/// Why a file cannot be read as an HSACO.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ObjectError(String);

fn damaged(cause: impl Display) -> ObjectError {
    ObjectError(format!("not a usable HSACO: {cause}"))
}

/// The one kernel of an HSACO.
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
}

impl Instruction {
    pub fn mnemonic(&self) -> &str {
        self.text.split(' ').next().unwrap_or_default()
    }

    pub fn is_matrix(&self) -> bool {
        ["v_mfma", "v_wmma", "v_dot"].iter().any(|prefix| self.text.starts_with(prefix))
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

impl CodeObject {
    pub fn read(bytes: &[u8]) -> Result<Self, ObjectError> {
        let mut llvm = Llvm::start().map_err(|error| ObjectError(error.message))?;
        Self::read_with(&mut llvm, bytes)
    }

    pub(super) fn read_with(llvm: &mut Llvm, bytes: &[u8]) -> Result<Self, ObjectError> {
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
        let (processor, metadata) = metadata::read(&elf)?;
        let (descriptor, entry_address) = read_descriptor(&elf, &metadata.symbol)?;
        let mut instructions = code::read(llvm, &elf, &processor, metadata.wavefront_size)?;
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
    let bytes = elf
        .sections()
        .find_map(|section| section.data_range(symbol.address(), 64).ok().flatten())
        .and_then(|bytes| <&[u8; 64]>::try_from(bytes).ok())
        .ok_or_else(|| damaged("the kernel descriptor lies outside the file"))?;
    let descriptor = Descriptor::parse(bytes);
    let entry = symbol.address().wrapping_add_signed(descriptor.entry_offset);
    Ok((descriptor, entry))
}
