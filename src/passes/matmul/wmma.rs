//! Laying a dot out for a WMMA instruction.

use super::dot::widens;
use super::warps::times;
use super::{Dot, Selector};
use crate::layout::{Encoding, Wmma};
use crate::passes::Criterion;
use crate::target::{MatrixInstruction, Scalar};

const TILE: usize = 16;

impl Selector<'_> {
    pub(super) fn select_wmma(&mut self, dot: &Dot) -> Option<String> {
        let found = self.cheapest_wmma(dot);
        let [a, b, c] = dot.types;
        self.decision.check(
            Criterion::InstructionExists,
            found.is_some(),
            match found {
                Some((instruction, _)) => {
                    format!("{} has {}, which holds {a} × {b} + {c}", self.arch, instruction.mnemonic)
                }
                None => format!("{} has no WMMA that holds {a} × {b} + {c}", self.arch),
            },
        );
        let fits = self.fits_wmma_tile(dot);
        let deep_enough = if self.rules.pads_wmma {
            self.decision.check(Criterion::WmmaDepth, dot.k > 1, format!("K = {}; WMMA needs 2 or more", dot.k))
        } else {
            self.fits_k(dot.k, TILE, found.is_some() && self.forced_size == Some(TILE))
        };
        if !fits || !deep_enough {
            return None;
        }
        let (instruction, types) = found?;
        let version = self.family.wmma_version()?;
        if types[0] != types[1] && !self.rules.mixes_wmma_fp8 {
            self.depart(
                &format!("converts A from {a} to {b}, which loses values"),
                "the instruction that mixes them is used",
            );
        }
        let warps = self.arrange_warps(dot, [TILE; 2]);
        let k_width = self.family.operand_elements(instruction);
        let summary = format!("{}, warps {}, kWidth {k_width}", instruction.mnemonic, times(&warps));
        let layout = Wmma { version, transposed: self.rules.transposes_wmma, warps };
        dot.lay_out(self.module, &Encoding::Wmma(layout), k_width, types);
        Some(summary)
    }

    /// The instruction that needs the fewest conversions, none of which may lose a value.
    fn cheapest_wmma(&self, dot: &Dot) -> Option<(&'static MatrixInstruction, [Scalar; 3])> {
        let mut fitting = Vec::new();
        for instruction in self.family.matrix_instructions() {
            let (Some(a), Some(b)) = (self.family.scalar_of(instruction.a), self.family.scalar_of(instruction.b))
            else {
                continue;
            };
            let types = [a, b, instruction.accumulator()];
            if dot.types.into_iter().zip(types).all(|(from, to)| widens(from, to)) {
                fitting.push((instruction, types));
            }
        }
        fitting.into_iter().min_by_key(|(_, types)| dot.types.iter().zip(types).filter(|(from, to)| from != to).count())
    }

    fn fits_wmma_tile(&mut self, dot: &Dot) -> bool {
        if self.rules.takes_small_wmma {
            return true;
        }
        let mut is_allowed = true;
        if let Some(size) = self.forced_size
            && !self.rules.pads_wmma
        {
            let text = format!("matrix_instr_nonkdim asks for {size}×{size}, and WMMA is 16×16");
            is_allowed = self.decision.check(Criterion::ForcedSize, size == TILE, text);
        }
        let Dot { m, n, .. } = *dot;
        self.decision.check(Criterion::TileFits, m.min(n) >= TILE, format!("M×N = {m}×{n}; WMMA needs 16×16 or more"))
            && is_allowed
    }
}
