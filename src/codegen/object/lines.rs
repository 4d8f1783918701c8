//! The debug line table, which ties each instruction to what it was made from.

use std::sync::Arc;

use gimli::{AttributeValue, DebugLine, DebugLineOffset, LittleEndian};
use object::{Object, ObjectSection};

use super::{Elf, Instruction, ObjectError, damaged};

struct Row {
    address: u64,
    line: Option<u32>,
    file: Option<Arc<str>>,
}

/// Sets each instruction's line. A file without a line table leaves them all unset.
pub(super) fn annotate(elf: &Elf, instructions: &mut [Instruction]) -> Result<(), ObjectError> {
    let Some(section) = elf.section_by_name(".debug_line") else {
        return Ok(());
    };
    let rows = rows(section.data().map_err(damaged)?)
        .map_err(|error| damaged(format!("its line table is damaged: {error}")))?;
    for instruction in instructions {
        let before = rows.partition_point(|row| row.address <= instruction.address);
        if let Some(row) = rows[..before].last() {
            (instruction.line, instruction.file) = (row.line, row.file.clone());
        }
    }
    Ok(())
}

/// Each address at which the line changes, in rising order.
fn rows(section: &[u8]) -> gimli::Result<Vec<Row>> {
    let table = DebugLine::new(section, LittleEndian);
    let mut rows = Vec::new();
    let mut offset = 0;
    while offset < section.len() {
        let program = table.program(DebugLineOffset(offset), 8, None, None)?;
        let header = program.header();
        offset += header.unit_length() + usize::from(header.format().initial_length_size());
        let mut cursor = program.rows();
        while let Some((header, row)) = cursor.next_row()? {
            let line = row.line().filter(|_| !row.end_sequence());
            // Triton writes DWARF 4, whose names stand in the table itself.
            let file = match row.file(header).map(|file| file.path_name()) {
                Some(AttributeValue::String(path)) => {
                    Some(Arc::from(crate::text::file_name(&String::from_utf8_lossy(path.slice()))))
                }
                _ => None,
            };
            rows.push(Row { address: row.address(), line: line.and_then(|line| line.get().try_into().ok()), file });
        }
    }
    rows.sort_by_key(|row| row.address);
    Ok(rows)
}
