//! A linked HSACO read back: its kernel's descriptor, metadata and disassembled instructions.

mod descriptor;
mod disassemble;
mod flow;
mod lines;
mod metadata;

use std::collections::BTreeSet;
use std::fmt::Write;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSegment, ObjectSymbol, SymbolKind};

pub use descriptor::{Descriptor, UserRegister};
pub use flow::Loop;
pub use metadata::{Argument, Metadata};

type Elf<'a> = ElfFile64<'a, LittleEndian>;

const EM_AMDGPU: [u8; 2] = 224u16.to_le_bytes();
const MACHINE_FIELD: std::ops::Range<usize> = 18..20;
/// Far more than any kernel has; it bounds the time spent on a damaged file.
const MAX_CODE_BYTES: usize = 16 << 20;

/// Why a file cannot be read as an HSACO.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("not a usable HSACO: {0}")]
pub struct ObjectError(String);

fn damaged(cause: impl ToString) -> ObjectError {
    ObjectError(cause.to_string())
}

/// The one kernel of an HSACO.
#[derive(Debug, Clone)]
pub struct CodeObject {
    /// The GPU that it was built for, as LLVM names it: `gfx942`.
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
    pub size: u8,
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
        let elf = Elf::parse(bytes).map_err(damaged)?;
        if bytes.get(MACHINE_FIELD) != Some(&EM_AMDGPU) {
            return Err(damaged("it is not built for an AMD GPU"));
        }
        if elf.kind() != object::ObjectKind::Dynamic {
            return Err(damaged("it is not linked"));
        }
        let (processor, metadata) = metadata::read(&elf)?;
        let (descriptor, entry_address) = read_descriptor(&elf, &metadata.symbol)?;
        let mut instructions = read_code(&elf, &processor, metadata.wavefront_size)?;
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

/// Disassembles `.text` up to the end of its last function, which leaves out the padding.
fn read_code(elf: &Elf, processor: &str, lanes: u32) -> Result<Vec<Instruction>, ObjectError> {
    let section = elf.section_by_name(".text").ok_or_else(|| damaged("it has no code"))?;
    let bytes = section.data().map_err(damaged)?;
    if bytes.len() > MAX_CODE_BYTES || section.address() > u64::from(u32::MAX) {
        return Err(damaged(format!("its code is past the limit of {MAX_CODE_BYTES} bytes")));
    }
    let end = elf
        .symbols()
        .chain(elf.dynamic_symbols())
        .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0)
        .map(|symbol| symbol.address().saturating_add(symbol.size()))
        .max()
        .map_or(bytes.len(), |end| end.saturating_sub(section.address()) as usize);
    let code = bytes.get(..end).ok_or_else(|| damaged("a function runs past the end of the code"))?;
    disassemble::disassemble(processor, lanes, section.address(), code)
}
