//! The debug line table, which ties each instruction to what it was made from.

use gimli::{DebugLine, DebugLineOffset, LittleEndian};
use object::{Object, ObjectSection};

use super::{Elf, Instruction, ObjectError, damaged};

/// Sets each instruction's line. A file without a line table leaves them all unset.
pub(super) fn annotate(elf: &Elf, instructions: &mut [Instruction]) -> Result<(), ObjectError> {
    let Some(section) = elf.section_by_name(".debug_line") else {
        return Ok(());
    };
    let rows = rows(section.data().map_err(damaged)?)
        .map_err(|error| damaged(format!("its line table is damaged: {error}")))?;
    for instruction in instructions {
        let before = rows.partition_point(|&(address, _)| address <= instruction.address);
        instruction.line = rows[..before].last().and_then(|&(_, line)| line);
    }
    Ok(())
}

/// Each address at which the line changes, in rising order.
fn rows(section: &[u8]) -> gimli::Result<Vec<(u64, Option<u32>)>> {
    let table = DebugLine::new(section, LittleEndian);
    let mut rows = Vec::new();
    let mut offset = 0;
    while offset < section.len() {
        let program = table.program(DebugLineOffset(offset), 8, None, None)?;
        let header = program.header();
        offset += header.unit_length() + usize::from(header.format().initial_length_size());
        let mut cursor = program.rows();
        while let Some((_, row)) = cursor.next_row()? {
            let line = row.line().filter(|_| !row.end_sequence());
            rows.push((row.address(), line.and_then(|line| u32::try_from(line.get()).ok())));
        }
    }
    rows.sort_by_key(|&(address, _)| address);
    Ok(rows)
}
