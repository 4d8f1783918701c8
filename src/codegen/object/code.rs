//! The instructions of an HSACO's `.text`.

use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use super::{Elf, Instruction, ObjectError, damaged};
use crate::codegen::toolchain::Llvm;
use crate::target::Arch;

/// Far more than any kernel has; it bounds the time spent on a damaged file.
const MAX_CODE_BYTES: usize = 16 << 20;

pub(super) fn read(llvm: &mut Llvm, elf: &Elf, processor: &str, lanes: u32) -> Result<Vec<Instruction>, ObjectError> {
    let features = features(processor, lanes)
        .ok_or_else(|| damaged(format!("it is for {processor:?} with {lanes} lanes, which is not supported")))?;
    let (start, code) = text(elf)?;
    let listing = (llvm.disassemble(processor, features, code))
        .map_err(|error| damaged(format!("its code cannot be disassembled: {}", error.message)))?;
    let (mut instructions, mut address) = (Vec::new(), start);
    for (size, text) in listing {
        instructions.push(Instruction { address, text, line: None });
        address += u64::from(size);
    }
    if address != start + code.len() as u64 {
        return Err(damaged(format!("the bytes at {address:#x} are no instruction")));
    }
    Ok(instructions)
}

fn features(processor: &str, lanes: u32) -> Option<&'static str> {
    let arch: Arch = processor.parse().ok()?;
    arch.instruction_set()?.disassembler_features(lanes)
}

/// The address and the bytes of `.text`, up to the end of its last function, which leaves out the padding.
fn text<'a>(elf: &Elf<'a>) -> Result<(u64, &'a [u8]), ObjectError> {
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
    Ok((section.address(), code))
}
