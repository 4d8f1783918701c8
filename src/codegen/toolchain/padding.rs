//! Puts the wait states that LLVM has left out into its assembly text.
//!
//! Padding the text, and not the machine code, leaves it to the assembler to redo branches, symbols and the line table.

use std::fmt::Write;

use crate::codegen::object::Instruction;

/// The most wait states that LLVM gives one `s_nop` on every CDNA GPU.
const STATES_PER_NOP: usize = 8;

/// `assembly` with wait states before some of its instructions. `listing` is what it assembles to, and `padding` pairs
/// rising indices into that with numbers of wait states.
///
/// The two hold the same instructions in the same order, except that an alignment in the text is a run of `s_nop` in
/// the listing. `None` if they turn out to differ.
pub fn pad(assembly: &str, listing: &[Instruction], padding: &[(usize, usize)]) -> Option<String> {
    let mut padding = padding.iter().peekable();
    let mut padded = String::with_capacity(assembly.len());
    let mut index = 0;
    for line in assembly.lines() {
        // Directives and instructions are indented by a tab. Labels and the metadata are not.
        let statement = line.strip_prefix('\t').unwrap_or_default().trim_start();
        if let Some(alignment) = alignment_of(statement) {
            while listing.get(index).is_some_and(|instruction| instruction.address % alignment != 0) {
                index += 1;
            }
        } else if statement.starts_with(|first: char| first.is_ascii_lowercase()) {
            // They come after the instruction's labels and its `.loc`, so every path has them and they share its op.
            if let Some(&(_, states)) = padding.next_if(|&&(position, _)| position == index) {
                write_nops(&mut padded, states);
            }
            index += 1;
        }
        padded.push_str(line);
        padded.push('\n');
    }
    if index != listing.len() || padding.next().is_some() {
        return None;
    }
    Some(padded)
}

/// In bytes, for a directive such as `.p2align 8`.
fn alignment_of(statement: &str) -> Option<u64> {
    let arguments = statement.strip_prefix(".p2align")?;
    let exponent = arguments.split(',').next()?.trim().parse().ok()?;
    1u64.checked_shl(exponent)
}

fn write_nops(text: &mut String, mut states: usize) {
    while states > 0 {
        let taken = states.min(STATES_PER_NOP);
        let _ = writeln!(text, "\ts_nop {}", taken - 1);
        states -= taken;
    }
}
