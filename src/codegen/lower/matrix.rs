//! Dots on the matrix unit: MFMA, with and without scales, and WMMA.

use itertools::Itertools;

use super::dot::{Line, MISMATCH, Operand, line_of};
use super::{DotOrder, Lowering, register_type};
use crate::analysis::clusters::TWO_STEP;
use crate::codegen::ssa::{Op, Ty, Val};
use crate::ir::{OpKind, Precision, Result, Role, Rounding, ScaledFormat};
use crate::layout::Encoding;
use crate::target::{Format, MatrixForm, MatrixInstruction, Scalar};

/// On a dot: `"a"` for an accumulator in accumulation registers, or `"v"` for plain ones.
const REGISTER_CLASS: &str = "amdg.cd_regclass";

/// The E8M0 code of 1.
const UNIT_SCALE: u32 = 127;

/// The instruction's code for fp4 operands.
const FP4: usize = 4;

/// One of the two operands, as the instruction reads it.
struct Side {
    operand: Operand,
    /// The dimension of the result that its lines run along.
    dim: usize,
    /// How many of a line's registers one instruction takes, and as what.
    width: usize,
    ty: Ty,
    scaling: Option<Scaling>,
}

struct Scaling {
    /// The instruction's code for the operand's format.
    code: usize,
    scales: Option<Operand>,
}

impl Lowering<'_> {
    pub(super) fn matrix_dot(&mut self, encoding: &Encoding) -> Result<Vec<Val>> {
        let op = self.current();
        let (tile, stated_depth, transposed) = match encoding {
            Encoding::Mfma(mfma) => ([mfma.m, mfma.n], mfma.k, mfma.transposed),
            Encoding::Wmma(wmma) => ([16; 2], Some(16), wmma.transposed),
            _ => return Err(self.error("its result has no matrix layout")),
        };
        // A transposed result is the product of the operands in the other order.
        let order = if transposed { [1, 0] } else { [0, 1] };
        let instruction = self.instruction(tile, stated_depth, order)?;
        if instruction.blocks > 1 && tile[order[0]] != 4 {
            return Err(
                self.error("the instruction can only broadcast its first operand, which must be the narrow one")
            );
        }
        let sides = [self.side(order[0], instruction)?, self.side(order[1], instruction)?];
        let layout = self.layout(op.result())?;
        let fit = sides[0].scaling.is_some() || instruction.blocks > 1 || sides[0].operand.meets(&sides[1].operand);
        if !fit || sides.iter().any(|side| !side.operand.serves(&layout, side.dim, self.lane_bits)) {
            return Err(self.error(MISMATCH));
        }
        let format = instruction.accumulator();
        self.accumulators.registers = self.accumulators.registers.max(layout.registers() * format.bytes() / 4);
        let per_tile = (tile[0] * tile[1]) >> self.lane_bits;
        let mut tiles = self
            .operand_as(op.accumulator(), format)?
            .chunks(per_tile)
            .map(|tile| self.graph.vector(tile))
            .collect_vec();
        self.put_in_class(&mut tiles)?;
        let corners = layout.register.table().into_iter().step_by(per_tile).collect_vec();

        let steps = sides[0].operand.depths.len().div_ceil(sides[0].width);
        self.expect_room_for(steps * tiles.len() * instruction.blocks)?;
        let halfway = op.attrs.has(TWO_STEP).then_some(steps * tiles.len() / 2);
        for issued in 0..steps * tiles.len() {
            let (step, tile) = match self.dot_order {
                DotOrder::ByDepth => (issued / tiles.len(), issued % tiles.len()),
                DotOrder::ByTile => (issued % steps, issued / steps),
            };
            if Some(issued) == halfway {
                self.cluster_boundary();
            }
            let lines = sides.each_ref().map(|side| line_of(&layout, corners[tile], side.dim));
            tiles[tile] =
                self.multiply(instruction, &sides, lines, step, tiles[tile]).ok_or_else(|| self.error(MISMATCH))?;
            if issued == 0 {
                self.set_priority_of_dot();
            }
        }
        self.put_in_class(&mut tiles)?;
        let sums =
            tiles.into_iter().flat_map(|tile| self.graph.unpack(tile, register_type(format.into()))).collect_vec();
        match self.format(op.result()) {
            wanted if wanted.is_float() => Ok(self.convert_floats(&sums, format, wanted, Rounding::NearestEven)),
            wanted => Ok(sums.into_iter().map(|sum| self.graph.resize(sum, register_type(wanted.into()))).collect()),
        }
    }

    /// Moves the tiles of an accumulator to the registers that the dot asks for, if it asks.
    fn put_in_class(&mut self, tiles: &mut [Val]) -> Result<()> {
        let class = match self.current().attrs.str(REGISTER_CLASS) {
            None => return Ok(()),
            Some("a") if self.isa.matrix.form == MatrixForm::Mfma => 'a',
            Some("v") => 'v',
            Some(other) => return Err(self.error(format!("this GPU has no register class `{other}`"))),
        };
        self.accumulators.some_in_agprs |= class == 'a';
        self.accumulators.some_in_vgprs |= class == 'v';
        for tile in tiles {
            // One dot's result is often the next one's accumulator.
            if self.graph[*tile].op != Op::InClass(class) {
                *tile = self.graph.pure(Op::InClass(class), self.graph.ty(*tile), &[*tile]);
            }
        }
        Ok(())
    }

    /// Where the layout states no depth, the deepest instruction that the dot fills is taken.
    fn instruction(
        &self,
        [m, n]: [usize; 2],
        k: Option<usize>,
        order: [usize; 2],
    ) -> Result<&'static MatrixInstruction> {
        let op = self.current();
        let depth = self.module.ty(op.lhs()).shape().last().copied().unwrap_or(1);
        let find = |a, b| self.family.matrix_instruction([m, n, k.unwrap_or(depth)], a, b);
        let formats = order.map(|index| self.format(op.operand(Role::FACTORS[index])));
        let found = match (&op.kind, formats.map(|format| self.family.format_of(format))) {
            (OpKind::DotScaled { .. }, _) => find(Format::F8f6f4, Format::F8f6f4),
            (OpKind::Dot { precision: Precision::Tf32 }, [Some(Format::F32), Some(Format::F32)]) => {
                find(Format::Xf32, Format::Xf32)
                    .filter(|found| k.is_none_or(|k| found.k <= k))
                    .or_else(|| find(Format::F32, Format::F32))
            }
            (_, [Some(a), Some(b)]) if find(a, b).is_some() => find(a, b),
            // Every 8-bit float fits an f16.
            _ if formats.iter().all(|&format| format.is_fp8() || format == Scalar::F16) => {
                find(Format::F16, Format::F16)
            }
            _ => None,
        };
        found.ok_or_else(|| {
            self.error(format!(
                "this GPU has no {m}x{n} matrix instruction for {} and {}",
                formats[order[0]], formats[order[1]]
            ))
        })
    }

    fn side(&mut self, index: usize, instruction: &MatrixInstruction) -> Result<Side> {
        let value = self.current().operand(Role::FACTORS[index]);
        let values =
            if instruction.a == Format::F16 { self.operand_as(value, Scalar::F16)? } else { self.get(value).to_vec() };
        let mut operand = self.by_line(value, &values, index == 0)?;
        let scaling = self.scaling(index)?;
        let is_fp4 = scaling.as_ref().is_some_and(|scaling| scaling.code == FP4);
        let width = self.family.operand_elements(instruction) >> usize::from(is_fp4);
        if instruction.blocks == 1 && self.isa.matrix.operand_lanes == 1 << self.lane_bits {
            // In a dot that is shallower than the instruction, some lanes repeat the K of others.
            let repeats = (instruction.m.ilog2() as usize..self.lane_bits)
                .map(|bit| 1 << bit)
                .filter(|&bit| operand.thread_depths.apply(bit) == 0);
            let counts = self.has_none_of(repeats.sum());
            let zero = self.graph.int(self.graph.ty(values[0]), 0);
            operand.map(|value| self.graph.select(counts, value, zero));
        }
        let is_wmma = matches!(self.isa.matrix.form, MatrixForm::Wmma { .. });
        let ty = match (instruction.a, self.graph.ty(values[0])) {
            (Format::Bf16, _) if is_wmma || width < 8 => Ty::I16.times(width),
            (_, Ty::I8) if !is_wmma && width == 8 => Ty::I64,
            (_, Ty::I8) => Ty::raw(8 * width),
            (_, element) => element.times(width),
        };
        Ok(Side { operand, dim: self.module.ty(value).rank() - 2 + index, width, ty, scaling })
    }

    fn scaling(&mut self, index: usize) -> Result<Option<Scaling>> {
        let op = self.current();
        let OpKind::DotScaled { a_format, b_format, a_along_k, b_along_k, .. } = op.kind else {
            return Ok(None);
        };
        let code = match [a_format, b_format][index] {
            _ if !(a_along_k && b_along_k) => {
                return Err(self.error("its fp4 values must be packed along K"));
            }
            _ if self.element_type(op.operand(Role::FACTORS[index]))? != Ty::I8 => {
                return Err(self.error("its operands must be bytes"));
            }
            ScaledFormat::E4M3 => 0,
            ScaledFormat::E5M2 => 1,
            ScaledFormat::E2M1 => FP4,
            other => return Err(self.error(format!("it cannot take {other} operands"))),
        };
        let scales = op
            .optional([Role::AScale, Role::BScale][index])
            .map(|scales| self.by_line(scales, &self.get(scales), true));
        Ok(Some(Scaling { code, scales: scales.transpose()? }))
    }

    /// Adds one step along K to a tile of the result.
    fn multiply(
        &mut self,
        instruction: &MatrixInstruction,
        sides: &[Side; 2],
        lines: [Line; 2],
        step: usize,
        tile: Val,
    ) -> Option<Val> {
        if instruction.blocks > 1 {
            return self.multiply_by_blocks(instruction, sides, lines, step, tile);
        }
        let [a, b] = [0, 1].map(|index| self.fragment(&sides[index], lines[index], step * sides[index].width));
        let a = a?;
        let b = b?;
        let zero = self.graph.i32(0);
        let ty = self.graph.ty(tile);
        let name = instruction.intrinsic;
        Some(match (&sides[0].scaling, &sides[1].scaling, self.isa.matrix.form) {
            (Some(first), Some(second), _) => {
                let mut args = vec![a, b, tile, self.graph.i32(first.code), self.graph.i32(second.code)];
                // Zero for both scales selects the instruction that has none.
                let missing = if first.scales.is_none() && second.scales.is_none() { 0 } else { UNIT_SCALE };
                args.extend(self.scale(first, lines[0], step, missing)?);
                args.extend(self.scale(second, lines[1], step, missing)?);
                self.graph.collective(format!("{name}.{}.{}", sides[0].ty, sides[1].ty), ty, &args)
            }
            (_, _, MatrixForm::Wmma { .. }) => {
                let signed = self.graph.bool(true);
                let clamp = self.graph.bool(false);
                let args: &[Val] = if ty.is_int() { &[signed, a, signed, b, tile, clamp] } else { &[a, b, tile] };
                self.graph.collective(format!("{name}.{ty}.{}", sides[0].ty), ty, args)
            }
            (_, _, MatrixForm::Mfma) => self.graph.collective(name, ty, &[a, b, tile, zero, zero, zero]),
        })
    }

    /// A 4x64 tile: each block of four lanes holds another part of K of the narrow operand, and is broadcast in turn.
    fn multiply_by_blocks(
        &mut self,
        instruction: &MatrixInstruction,
        [narrow, wide]: &[Side; 2],
        lines: [Line; 2],
        step: usize,
        mut tile: Val,
    ) -> Option<Val> {
        let a = self.fragment(narrow, lines[0], step * narrow.width)?;
        let all_blocks = self.graph.i32(instruction.blocks.ilog2() as usize);
        let zero = self.graph.i32(0);
        let depth = |block: &usize| {
            narrow.operand.depths[step * narrow.width] ^ narrow.operand.thread_depths.apply(block * instruction.m)
        };
        for block in (0..instruction.blocks).unique_by(depth) {
            let b = self.fragment(wide, lines[1], wide.operand.depths.binary_search(&depth(&block)).ok()?)?;
            let block = self.graph.i32(block);
            tile = self.graph.collective(
                instruction.intrinsic,
                self.graph.ty(tile),
                &[a, b, tile, all_blocks, block, zero],
            );
        }
        Some(tile)
    }

    /// The registers of a line from `first` on that one instruction takes, with zeros past its end.
    fn fragment(&mut self, side: &Side, line: Line, first: usize) -> Option<Val> {
        let registers = side.operand.line(line)?;
        let zero = self.graph.int(self.graph.ty(registers[0]), 0);
        let elements =
            (first..first + side.width).map(|index| registers.get(index).copied().unwrap_or(zero)).collect_vec();
        Some(self.graph.pack(&elements, side.ty))
    }

    /// Which byte of which word is a step's scale.
    fn scale(&mut self, scaling: &Scaling, line: Line, step: usize, missing: u32) -> Option<[Val; 2]> {
        let Some(scales) = &scaling.scales else {
            return Some([self.graph.i32(0), self.graph.i32(missing)]);
        };
        let scale = *scales.line(line)?.get(step)?;
        Some(match self.graph[scale].op {
            Op::Part(byte) => [self.graph.i32(byte), self.graph[scale].args[0]],
            _ => [self.graph.i32(0), self.graph.as_word(scale)],
        })
    }
}
