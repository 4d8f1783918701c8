//! Finds the places where CDNA code has too few wait states, on any path, and works out the padding that mends them.
//!
//! The hardware does not check some dependencies between instructions, and `target` has the tables of those. For each
//! instruction and each row that names it first, the search walks every path on from it until the row's largest count
//! has passed. Each instruction on the way is held against the row's rules. Nothing is run, so no launch is needed.
//!
//! ```text
//!     v_mfma_f32_16x16x16_f16 v[0:3], …     a VALU read of its result needs, say, 7 wait states
//!     s_cbranch_scc1 .L                     gives 1
//!     s_nop 7                               gives 8
//! .L: v_add_f32 v4, v0, v1                  9 on one path and 1 on the other: a gap of 6
//! ```

mod dependency;
mod operation;
mod paths;
mod registers;
#[cfg(test)]
mod tests;

use operation::Operation;
use paths::Paths;
use registers::Registers;

use super::{CodeObject, Instruction};
use crate::target::Arch;
use crate::target::wait_states::{Row, Rule, Standing};
use crate::text::counted;

/// Two instructions that some path brings too close together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    /// An index into the object's instructions.
    pub first: usize,
    /// The one that depends on it. In a loop it may have the lower index.
    pub second: usize,
    pub needed: usize,
    /// On the shortest path.
    pub found: usize,
    /// Such as "an MFMA writes a register, and then a VALU instruction reads it".
    pub rule: String,
}

impl Gap {
    /// A sentence for the user.
    pub fn describe(&self, object: &CodeObject) -> String {
        let first = &object.instructions[self.first];
        let second = &object.instructions[self.second];
        format!(
            "`{}` at {:#x} follows `{}` at {:#x} after {} of the {} that are needed when {}.",
            second.text,
            second.address,
            first.text,
            first.address,
            self.found,
            counted(self.needed, "wait state"),
            self.rule,
        )
    }
}

/// The gaps that make the code wrong: for each instruction that opens any, the one that lacks most.
///
/// RDNA's hardware checks these dependencies itself, so its code has none.
pub fn missing(object: &CodeObject, arch: Arch) -> Vec<Gap> {
    Search::new(&object.instructions, arch).map_or_else(Vec::new, Search::gaps)
}

/// The wait states to put before each instruction, as pairs of its index and their number, so that every rule holds.
/// That includes the precautions, which [`missing`] does not report.
pub fn padding(object: &CodeObject, arch: Arch) -> Vec<(usize, usize)> {
    Search::new(&object.instructions, arch).map_or_else(Vec::new, Search::padding)
}

struct Search<'a> {
    rows: Vec<&'static Row>,
    operations: Vec<Operation<'a>>,
    paths: Paths,
}

/// A rule that the shortest path between two instructions breaks.
struct Shortfall {
    row: &'static Row,
    rule: &'static Rule,
    second: usize,
    /// Those through which the two depend on each other.
    registers: Registers,
    needed: usize,
    found: usize,
}

impl<'a> Search<'a> {
    fn new(code: &'a [Instruction], arch: Arch) -> Option<Search<'a>> {
        let gpu = arch.instruction_set()?.wait_states.as_ref()?;
        let operations: Vec<_> = code.iter().map(|instruction| Operation::decode(&instruction.text, gpu)).collect();
        let paths = Paths::new(code, &operations);
        Some(Search { rows: gpu.rows().collect(), operations, paths })
    }

    fn gaps(mut self) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for first in 0..self.operations.len() {
            let mut certain = Vec::new();
            for shortfall in self.shortfalls(first) {
                certain.extend(self.confirm(first, shortfall));
            }
            gaps.extend(certain.into_iter().max_by_key(|gap| gap.needed - gap.found));
        }
        gaps
    }

    /// Padding never shortens a path, so one pass is enough. Of an instruction's gaps the nearest goes first, as its
    /// padding also serves those beyond it.
    fn padding(mut self) -> Vec<(usize, usize)> {
        for first in 0..self.operations.len() {
            while let Some(nearest) = self.shortfalls(first).into_iter().min_by_key(|shortfall| shortfall.found) {
                self.paths.padding[nearest.second] += nearest.needed - nearest.found;
            }
        }
        self.paths.padding.into_iter().enumerate().filter(|&(_, states)| states > 0).collect()
    }

    fn shortfalls(&mut self, first: usize) -> Vec<Shortfall> {
        let earlier = &self.operations[first];
        let mut shortfalls = Vec::new();
        for &row in &self.rows {
            for open in dependency::opened_by(row.first, earlier) {
                if open.is_empty() {
                    continue;
                }
                let reach = row.rules.iter().map(|rule| rule.states(earlier.passes)).max().unwrap_or(0);
                for (second, found) in self.paths.after(first, reach, |_| false) {
                    let later = &self.operations[second];
                    for rule in row.rules {
                        let needed = rule.states(earlier.passes);
                        if found < needed
                            && let Some(registers) = dependency::closed_by(rule.second, earlier, open, later)
                        {
                            shortfalls.push(Shortfall { row, rule, second, registers, needed, found });
                        }
                    }
                }
            }
        }
        shortfalls
    }

    /// The gap, if the code is certainly wrong for it. It is not where the rule is only a precaution, or where every
    /// short path writes the registers anew: the second instruction then depends on that write and not on the first.
    fn confirm(&mut self, first: usize, shortfall: Shortfall) -> Option<Gap> {
        let Shortfall { row, rule, second, registers, needed, .. } = shortfall;
        if rule.standing == Standing::Precaution {
            return None;
        }
        let overwrites =
            |index: usize| self.operations[index].results().iter().any(|result| result.contains(registers));
        let reached = self.paths.after(first, needed, overwrites);
        let &(_, found) = reached.iter().find(|&&(index, _)| index == second)?;
        Some(Gap { first, second, needed, found, rule: format!("{}, and then {}", row.first, rule.second) })
    }
}

/// A number as LLVM prints it, in decimal or in hexadecimal.
fn integer(text: &str) -> Option<i64> {
    match text.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}
