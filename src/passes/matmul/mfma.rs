//! Choosing an MFMA instruction, and laying a plain dot out for it.

use super::dot::widens;
use super::scales::Scales;
use super::warps::times;
use super::{Dot, Selector};
use crate::ir::{OpKind, Precision, ScaledFormat, Version};
use crate::layout::{Encoding, Mfma};
use crate::passes::Criterion;
use crate::target::{Format, MatrixInstruction, Scalar};

/// An instruction, and the `m`×`n` tile of the result that Triton computes with it.
#[derive(Clone, Copy)]
pub(super) struct Pick {
    pub instruction: &'static MatrixInstruction,
    pub m: usize,
    pub n: usize,
}

/// A scaled MFMA takes 32 values from a lane, as two runs of 16 bytes or one of packed fp4.
pub(super) const SCALED_K_WIDTH: usize = 16;

impl Selector<'_> {
    pub(super) fn select_mfma(&mut self, dot: &Dot, scales: Scales) -> Option<String> {
        let [a, b, c] = dot.types;
        let tile = self.choose_tile(dot, a == Scalar::F64 || b == Scalar::F64)?;
        if self.rules.has_scaled_mfma
            && widens(c, Scalar::F32)
            && let Some(a_format) = ocp_format(a)
            && let Some(b_format) = ocp_format(b)
            && let Some(pick) = self.choose_instruction(tile, dot.k, [Format::F8f6f4; 2])
        {
            let layout = self.mfma_layout(dot, pick, Scalar::F32, [None; 2]);
            dot.lay_out(self.module, &Encoding::Mfma(layout.clone()), SCALED_K_WIDTH, [a, b, Scalar::F32]);
            let kind = OpKind::DotScaled { a_format, b_format, fast_math: false, a_along_k: true, b_along_k: true };
            dot.become_kind(self.module, kind, [None; 2]);
            self.decision.note("8-bit floats go through the scaled instruction without scales, at twice the rate");
            return Some(summary(pick, &layout, SCALED_K_WIDTH));
        }
        let (types, formats) = self.operand_formats(dot)?;
        let pick = self.choose_instruction(tile, dot.k, formats)?;
        let sums_in = pick.instruction.accumulator();
        let text = format!("the instruction sums in {sums_in}, and the accumulator is {c}");
        if !self.decision.check(Criterion::AccumulatorType, widens(c, sums_in), text) {
            return None;
        }
        let layout = self.mfma_layout(dot, pick, sums_in, scales);
        let k_width = self.choose_k_width(dot, pick);
        dot.lay_out(self.module, &Encoding::Mfma(layout.clone()), k_width, [types[0], types[1], sums_in]);
        Some(summary(pick, &layout, k_width))
    }

    /// The M and N that one instruction computes.
    pub(super) fn choose_tile(&mut self, dot: &Dot, is_f64: bool) -> Option<[usize; 2]> {
        let Dot { m, n, .. } = *dot;
        if let Some(size) = self.forced_size {
            self.decision.note(format!("matrix_instr_nonkdim asks for {size}×{size}"));
            return Some([size; 2]);
        }
        let tile = match m.min(n) {
            32.. if !is_f64 => Some([32, 32]),
            16.. => Some([16, 16]),
            4.. if m >= 64 => Some([64, 4]),
            4.. if n >= 64 => Some([4, 64]),
            _ => None,
        };
        self.decision.check(
            Criterion::TileFits,
            tile.is_some(),
            match tile {
                Some(tile) => format!("M×N = {m}×{n}: the largest instruction tile that fits is {}", times(&tile)),
                None => format!("M×N = {m}×{n} holds none of the tiles 32×32, 16×16, 64×4 and 4×64"),
            },
        );
        tile
    }

    /// The types to which A and B are converted, and the instruction's names for them.
    fn operand_formats(&mut self, dot: &Dot) -> Option<([Scalar; 2], [Format; 2])> {
        let [a, b, _] = dot.types;
        let wants_tf32 = self.module[dot.op].kind == OpKind::Dot { precision: Precision::Tf32 };
        if wants_tf32 && [a, b] == [Scalar::F32; 2] && self.rules.has_xf32 {
            self.decision.note("input precision tf32 selects the xf32 instructions");
            return Some(([a, b], [Format::Xf32; 2]));
        }
        if ocp_format(a).is_some() && ocp_format(b).is_some() && !self.rules.takes_ocp_fp8 {
            self.decision.note(format!("{} has no MFMA for {a} × {b}, so both become f16", self.arch));
            return Some(([Scalar::F16; 2], [Format::F16; 2]));
        }
        let (Some(a_format), Some(b_format)) = (self.family.format_of(a), self.family.format_of(b)) else {
            self.decision.check(
                Criterion::InstructionExists,
                false,
                format!("{} has no MFMA for {a} × {b}", self.arch),
            );
            return None;
        };
        Some(([a, b], [a_format, b_format]))
    }

    /// The deepest instruction for the tile, if `k` is deep enough for it.
    pub(super) fn choose_instruction(&mut self, [m, n]: [usize; 2], k: usize, [a, b]: [Format; 2]) -> Option<Pick> {
        let arch = self.arch;
        let Some(instruction) = self.family.matrix_instruction([m, n, k], a, b) else {
            self.decision.check(
                Criterion::InstructionExists,
                false,
                format!("{arch} has no {m}×{n} instruction for {a} × {b}"),
            );
            return None;
        };
        self.decision.check(
            Criterion::InstructionExists,
            true,
            format!("{arch} has {} for {a} × {b}", instruction.mnemonic),
        );
        let unchecked = self.forced_size.is_some() && !self.rules.checks_forced_k;
        if !self.fits_k(k, instruction.tile_k(), unchecked) {
            return None;
        }
        Some(Pick { instruction, m, n })
    }

    /// `unchecked` says that Triton would go on regardless, and count some products twice.
    pub(super) fn fits_k(&mut self, k: usize, needed: usize, unchecked: bool) -> bool {
        let fits = k.is_multiple_of(needed);
        let verb = if fits { "is" } else { "is not" };
        if !fits && unchecked {
            self.depart(
                &format!("takes an instruction with K = {needed} for a tile with K = {k}, which repeats operands"),
                "that instruction is not used",
            );
        }
        self.decision.check(
            Criterion::KDivisible,
            fits,
            format!("K = {k} {verb} a multiple of the instruction's {needed}"),
        )
    }

    /// The layout with the usual choices: one tile per warp, and transposed, so that a lane holds
    /// neighbours along N for wide stores. A 4×64 tile cannot be, as only A can be broadcast.
    pub(super) fn plain_layout(&self, dot: &Dot, pick: Pick, warps: Vec<usize>, element: Scalar) -> Mfma {
        // From 3.6 the encoding is spelled with K, and with only the accumulator's width.
        let names_k = self.version.max(*self.module.spellings.start()) >= Version::V3_6;
        Mfma {
            version: self.family.mfma_version().unwrap_or(0),
            warps,
            tiles_per_warp: dot.per_dim([1, 1]),
            m: pick.m,
            n: pick.n,
            k: if names_k { Some(pick.instruction.tile_k()) } else { None },
            transposed: pick.m != 4,
            element: if names_k && element == Scalar::I32 { Scalar::F32 } else { element },
        }
    }

    fn mfma_layout(&mut self, dot: &Dot, pick: Pick, element: Scalar, scales: Scales) -> Mfma {
        let is_flat_and_square = dot.rank == 2 && pick.m == pick.n;
        let warps = match scales.map(|scale| scale.is_some()) {
            [on_a, on_b] if on_a != on_b && is_flat_and_square && self.rules.spreads_scale => {
                let along = self.warps.min(if on_a { dot.m } else { dot.n } / pick.m).max(1);
                let grid = if on_a { vec![along, self.warps / along] } else { vec![self.warps / along, along] };
                self.note_warps(&grid, "as few warps as can be share a scale");
                grid
            }
            _ => self.arrange_warps(dot, [pick.m, pick.n]),
        };
        let mut layout = self.plain_layout(dot, pick, warps, element);
        if is_flat_and_square && self.rules.groups_tiles_freely {
            self.group_tiles_for_scales(dot, &mut layout, scales);
            if self.rules.pairs_tiles_for_next_dot && pick.m == 16 && pick.instruction.a.bits() == 16 {
                self.pair_tiles_for_next_dot(dot, &mut layout);
            }
        }
        layout
    }

    /// A result only 16 wide along the next dot's K becomes its operand within each warp if a warp
    /// has two neighbouring tiles.
    fn pair_tiles_for_next_dot(&mut self, dot: &Dot, layout: &mut Mfma) {
        let sizes = [dot.m, dot.n];
        if layout.tiles_per_warp == [2, 2] {
            return;
        }
        // `index` is the operand that the result becomes, and also its dimension that is not the next dot's K.
        for index in 0..2 {
            let has_two_tiles = sizes[index] >= 32 * layout.warps[index];
            let k_is_one_tile = sizes[1 - index] == 16 && layout.warps[1 - index] == 1;
            if !(self.chain.feeds[index] && has_two_tiles && k_is_one_tile) {
                continue;
            }
            layout.transposed = index == 0;
            layout.tiles_per_warp = vec![2 - index, 1 + index];
            self.decision.note(format!(
                "{} tiles per warp: the next dot then needs no LDS for this operand",
                times(&layout.tiles_per_warp)
            ));
            return;
        }
    }

    /// How many neighbours along K a lane holds, and so reads from LDS at once.
    fn choose_k_width(&mut self, dot: &Dot, pick: Pick) -> usize {
        let base = self.family.operand_elements(pick.instruction);
        let (wanted, reason) = match (self.chain.is_tail, pick.instruction.a.bits()) {
            (true, 16) => (4, "A comes from a dot, whose lanes hold runs of 4".to_owned()),
            (true, _) => (base, "A comes from a dot, so kpack does not apply".to_owned()),
            (false, _) => (base.saturating_mul(self.kpack), format!("{base} per instruction × kpack {}", self.kpack)),
        };
        self.decision.note(format!("kWidth {wanted}: {reason}"));
        self.limit_k_width(wanted, dot.k, pick)
    }

    /// Operands wider than the tile would hold some elements twice, and the sums would be wrong.
    pub(super) fn limit_k_width(&mut self, wanted: usize, k: usize, pick: Pick) -> usize {
        let base = self.family.operand_elements(pick.instruction);
        let lanes = pick.instruction.tile_k() / base;
        let width = wanted.min(k / lanes).max(1);
        if wanted > base {
            let span = wanted.saturating_mul(lanes);
            self.decision.check(
                Criterion::KWidthFits,
                width == wanted,
                format!("{lanes} lanes × kWidth {wanted} span {span} of K = {k}"),
            );
        }
        if width < wanted && !self.rules.limits_kpack {
            self.depart(
                &format!("makes the operands wider than K = {k} and computes wrong sums"),
                &format!("kWidth is {width} instead of {wanted}"),
            );
        }
        width
    }
}

fn ocp_format(scalar: Scalar) -> Option<ScaledFormat> {
    match scalar {
        Scalar::F8E4M3Fn => Some(ScaledFormat::E4M3),
        Scalar::F8E5M2 => Some(ScaledFormat::E5M2),
        _ => None,
    }
}

pub(super) fn summary(pick: Pick, layout: &Mfma, k_width: usize) -> String {
    format!("{}, warps {}, kWidth {k_width}", pick.instruction.mnemonic, times(&layout.warps))
}
