//! The instructions of a kernel, from the `.text` that it may share with others.

use std::collections::BTreeMap;
use std::ops::Range;

use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use super::{Elf, Instruction, ObjectError, damaged};
use crate::codegen::toolchain::Llvm;
use crate::target::Arch;

/// Far more than any kernel has; it bounds the time spent on a damaged file.
const MAX_CODE_BYTES: u64 = 16 << 20;

/// Reads every function but the other kernels, which start at `other_entries`.
pub(super) fn read(
    llvm: &mut Llvm,
    elf: &Elf,
    processor: &str,
    lanes: u32,
    other_entries: &[u64],
) -> Result<Vec<Instruction>, ObjectError> {
    let features = features(processor, lanes).ok_or_else(|| {
        ObjectError(format!("it is built for {processor} with warps of {lanes} lanes, which is not supported"))
    })?;
    let section = elf.section_by_name(".text").ok_or_else(|| damaged("it has no code"))?;
    let bytes = section.data().map_err(damaged)?;
    if section.address() > u64::from(u32::MAX) {
        return Err(damaged("its code lies past the limit of 4 GiB"));
    }
    let text = section.address()..section.address() + bytes.len() as u64;
    let stretches = stretches(elf, &text, other_entries)?;
    if stretches.iter().map(|stretch| stretch.end - stretch.start).sum::<u64>() > MAX_CODE_BYTES {
        return Err(damaged(format!("its code is past the limit of {MAX_CODE_BYTES} bytes")));
    }
    let mut instructions = Vec::new();
    for stretch in stretches {
        let code = &bytes[(stretch.start - text.start) as usize..(stretch.end - text.start) as usize];
        let listing = (llvm.disassemble(processor, features, code))
            .map_err(|error| damaged(format!("its code cannot be disassembled: {}", error.message)))?;
        let mut address = stretch.start;
        for (size, text) in listing {
            instructions.push(Instruction { address, text, line: None, file: None });
            address += u64::from(size);
        }
        if address != stretch.end {
            return Err(damaged(format!("the bytes at {address:#x} are no instruction")));
        }
    }
    Ok(instructions)
}

fn features(processor: &str, lanes: u32) -> Option<&'static str> {
    let arch: Arch = processor.parse().ok()?;
    arch.instruction_set()?.disassembler_features(lanes)
}

/// The addresses to disassemble: the runs of functions between the other kernels, without the padding after each run.
///
/// Hand-written assembly often gives a function no size. It then reaches to the next one.
fn stretches(elf: &Elf, text: &Range<u64>, other_entries: &[u64]) -> Result<Vec<Range<u64>>, ObjectError> {
    let mut sizes = BTreeMap::from([(text.start, 0)]);
    sizes.extend(other_entries.iter().filter(|entry| text.contains(entry)).map(|&entry| (entry, 0)));
    for symbol in elf.symbols().chain(elf.dynamic_symbols()) {
        if symbol.kind() == SymbolKind::Text && text.contains(&symbol.address()) {
            let size = sizes.entry(symbol.address()).or_default();
            *size = symbol.size().max(*size);
        }
    }
    let mut stretches: Vec<Range<u64>> = Vec::new();
    let mut follows_a_kept_one = false;
    for (&start, &size) in &sizes {
        if other_entries.contains(&start) {
            follows_a_kept_one = false;
            continue;
        }
        let next = sizes.range(start + 1..).next().map_or(text.end, |(&next, _)| next);
        let end = if size == 0 { next } else { start.saturating_add(size) };
        if end > text.end {
            return Err(damaged("a function runs past the end of the code"));
        }
        match stretches.last_mut() {
            Some(last) if follows_a_kept_one || start < last.end => last.end = end.max(last.end),
            _ => stretches.push(start..end),
        }
        follows_a_kept_one = true;
    }
    Ok(stretches)
}
