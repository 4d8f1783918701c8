//! Scaled dots: on an instruction that applies the scales, or with one operand upcast in its MFMA layout.

use super::dot::widen_float;
use super::mfma::{SCALED_K_WIDTH, summary};
use super::scales::{SCALE_GROUP, Scales};
use super::{Choice, Dot, Selector};
use crate::ir::{Builder, MemDesc, Module, OpKind, Precision, Result, Role, ScaledFormat, Type, Value};
use crate::layout::{Blocked, Encoding, Mfma};
use crate::passes::{Criterion, swizzle};
use crate::target::{Format, Scalar};

/// 1.0 as an E8M0 scale.
const UNIT_SCALE: i64 = 127;

/// What a scaled dot has besides a plain one's operands.
pub(super) struct Scaled {
    pub formats: [ScaledFormat; 2],
    pub scales: Scales,
    /// Whether fp4 pairs are packed along K, and not along M or N.
    pub along_k: [bool; 2],
    pub fast_math: bool,
}

impl Scaled {
    fn read(module: &Module, dot: &Dot) -> Option<Scaled> {
        let op = &module[dot.op];
        let OpKind::DotScaled { a_format, b_format, fast_math, a_along_k, b_along_k } = op.kind else {
            return None;
        };
        let scales = [Role::AScale, Role::BScale].map(|role| op.optional(role));
        Some(Scaled { formats: [a_format, b_format], scales, along_k: [a_along_k, b_along_k], fast_math })
    }

    pub fn is_fp4(&self, index: usize) -> bool {
        self.formats[index] == ScaledFormat::E2M1
    }

    pub fn is_16_bit(&self, index: usize) -> bool {
        matches!(self.formats[index], ScaledFormat::Bf16 | ScaledFormat::Fp16)
    }

    /// The type in which the dot is emulated.
    pub fn wide_type(&self) -> Scalar {
        if self.formats.contains(&ScaledFormat::Fp16) { Scalar::F16 } else { Scalar::Bf16 }
    }

    /// K in values rather than in bytes.
    fn k(&self, dot: &Dot) -> usize {
        if self.is_fp4(0) && self.along_k[0] { dot.k * 2 } else { dot.k }
    }
}

impl Selector<'_> {
    pub(super) fn select_scaled(&mut self, dot: &Dot) -> Result<Choice> {
        let scaled =
            &Scaled::read(self.module, dot).ok_or_else(|| self.module.error(dot.op, "this is not a scaled dot"))?;
        let [a, b] = scaled.formats;
        if [a, b].iter().any(|format| matches!(format, ScaledFormat::E2M3 | ScaledFormat::E3M2)) {
            self.decision.check(
                Criterion::ScaledFormats,
                false,
                format!("{a} × {b}: no layout is defined for 6-bit floats"),
            );
            return Ok(Choice::None("no matrix instruction".into()));
        }
        if let Some(summary) = self.select_native(dot, scaled)? {
            return Ok(Choice::Matrix(summary));
        }
        let upcasts = self.rules.upcasts_in_layout;
        if upcasts && let Some(summary) = self.select_upcast(dot, scaled) {
            return Ok(Choice::Matrix(summary));
        }
        if upcasts || scaled.along_k.contains(&false) {
            self.depart("cannot lower this scaled dot", "the scales are multiplied into the operands of a plain dot");
        }
        self.decompose(dot, scaled)
    }

    fn select_native(&mut self, dot: &Dot, scaled: &Scaled) -> Result<Option<String>> {
        let [a, b] = scaled.formats;
        if !self.rules.has_scaled_mfma {
            self.decision.check(Criterion::InstructionExists, false, format!("{} has no scaled MFMA", self.arch));
            return Ok(None);
        }
        let decision = &mut self.decision;
        let holds = [
            decision.check(
                Criterion::ScaledFormats,
                !scaled.is_16_bit(0) && !scaled.is_16_bit(1),
                format!("scaled MFMA takes 8- and 4-bit floats: {a} × {b}"),
            ),
            decision.check(
                Criterion::AccumulatorType,
                dot.types[2] == Scalar::F32,
                format!("scaled MFMA sums in f32, and the accumulator is {}", dot.types[2]),
            ),
            decision.check(
                Criterion::ScaledRank,
                dot.rank == 2,
                format!("Triton uses it at rank 2, and the rank is {}", dot.rank),
            ),
            decision.check(
                Criterion::ScaledWarps,
                self.warps > 1,
                format!("Triton uses it with 2 warps or more: {}", self.warps),
            ),
        ];
        if holds.contains(&false) {
            return Ok(None);
        }
        let Some(tile) = self.choose_tile(dot, false) else {
            return Ok(None);
        };
        let Some(pick) = self.choose_instruction(tile, scaled.k(dot), [Format::F8f6f4; 2]) else {
            return Ok(None);
        };
        let warps = self.arrange_warps(dot, [pick.m, pick.n]);
        let mut layout = self.plain_layout(dot, pick, warps, Scalar::F32);
        self.group_tiles_for_scales(dot, &mut layout, scaled.scales);
        self.lay_out_native(dot, scaled, &layout)?;
        Ok(Some(summary(pick, &layout, SCALED_K_WIDTH)))
    }

    fn lay_out_native(&mut self, dot: &Dot, scaled: &Scaled, layout: &Mfma) -> Result<()> {
        let encoding = Encoding::Mfma(layout.clone());
        let builder = &mut self.module.before(dot.op);
        let c = builder.convert_layout(dot.accumulator(), encoding.clone());
        let [a, b] = [0, 1].map(|index| {
            let operand = encoding.dot_operand(index, SCALED_K_WIDTH);
            if scaled.along_k[index] {
                builder.convert_layout(dot.operands[index], operand)
            } else {
                self.decision.note(format!(
                    "{} is packed along {}: a transposing read from LDS packs it along K",
                    ["A", "B"][index],
                    ["M", "N"][index]
                ));
                repack_along_k(builder, dot.operands[index], index, operand)
            }
        });
        // The instruction takes both scales or neither.
        let mut scales = [None; 2];
        if scaled.scales != [None; 2] {
            for (index, scale) in scales.iter_mut().enumerate() {
                *scale = Some(native_scale(builder, dot, scaled, layout, index)?);
            }
        }
        dot.rewire(self.module, [a, b, c]);
        let [a_format, b_format] = scaled.formats;
        let fast_math = scaled.fast_math;
        let kind = OpKind::DotScaled { a_format, b_format, fast_math, a_along_k: true, b_along_k: true };
        dot.become_kind(self.module, kind, scales);
        Ok(())
    }

    /// Whether `amdgpu.upcast_mxfp` can make both operands plain.
    fn can_upcast(&mut self, dot: &Dot, scaled: &Scaled) -> bool {
        let count = scaled.scales.iter().flatten().count();
        let bare_fp4 = (0..2).filter(|&index| scaled.is_fp4(index) && scaled.scales[index].is_none()).count();
        let decision = &mut self.decision;
        let holds = [
            decision.check(
                Criterion::OneScale,
                count < 2,
                format!("upcasting in the MFMA layout takes at most one scale: {count}"),
            ),
            decision.check(
                Criterion::Fp4HasScale,
                bare_fp4 == 0,
                format!("it unpacks fp4 only together with a scale: {bare_fp4} without"),
            ),
            decision.check(Criterion::Fp4AlongK, scaled.along_k == [true; 2], "it needs fp4 packed along K"),
            decision.check(
                Criterion::UpcastResult,
                dot.rank == 2 && dot.types[2] == Scalar::F32,
                format!("it needs f32 sums at rank 2: {} at rank {}", dot.types[2], dot.rank),
            ),
        ];
        !holds.contains(&false)
    }

    fn select_upcast(&mut self, dot: &Dot, scaled: &Scaled) -> Option<String> {
        if !self.can_upcast(dot, scaled) {
            return None;
        }
        let wide = scaled.wide_type();
        let tile = self.choose_tile(dot, false)?;
        let pick = self.choose_instruction(tile, dot.k, [self.family.format_of(wide)?; 2])?;
        if !self.decision.check(
            Criterion::SquareTile,
            pick.m == pick.n,
            format!("it needs a square tile: {}×{}", pick.m, pick.n),
        ) {
            return None;
        }
        let warps = if scaled.scales[0].is_some() { vec![self.warps, 1] } else { vec![1, self.warps] };
        self.note_warps(&warps, "no two warps share a scale");
        let layout = self.plain_layout(dot, pick, warps, Scalar::F32);
        let k_width = if scaled.is_fp4(0) || scaled.is_fp4(1) {
            self.decision.note("kWidth 8: a lane unpacks 4 bytes of fp4 at a time");
            8
        } else {
            self.limit_k_width(self.family.operand_elements(pick.instruction).saturating_mul(self.kpack), dot.k, pick)
        };
        self.lay_out_upcast(dot, scaled, &layout, k_width);
        Some(format!("upcast to {wide}, {}", summary(pick, &layout, k_width)))
    }

    fn lay_out_upcast(&mut self, dot: &Dot, scaled: &Scaled, layout: &Mfma, k_width: usize) {
        let encoding = Encoding::Mfma(layout.clone());
        let wide = scaled.wide_type();
        let builder = &mut self.module.before(dot.op);
        let c = builder.convert_layout(dot.accumulator(), encoding.clone());
        let mut operands = [0, 1].map(|index| {
            let per_byte = if scaled.is_fp4(index) { 2 } else { 1 };
            let operand = builder.convert_layout(dot.operands[index], encoding.dot_operand(index, k_width / per_byte));
            // A GPU that takes 8-bit floats as they are widens them as it scales them.
            if scaled.is_fp4(index) || scaled.is_16_bit(index) || self.rules.takes_ocp_fp8 {
                operand
            } else {
                widen_float(builder, operand, wide)
            }
        });
        let one_scale_per_lane = Encoding::Blocked(Blocked {
            size_per_thread: vec![1, 1],
            threads_per_warp: vec![layout.m, self.arch.warp_size() / layout.m],
            warps: vec![self.warps, 1],
            order: vec![1, 0],
        });
        for (index, operand) in operands.iter_mut().enumerate() {
            let Some(scale) = scaled.scales[index] else {
                continue;
            };
            let scale = builder.convert_layout(scale, one_scale_per_lane.clone());
            let sizes = [[dot.m, scaled.k(dot)], [scaled.k(dot), dot.n]][index];
            let ty = Type::tensor(&sizes, wide, Some(encoding.dot_operand(index, k_width)));
            let kind = OpKind::UpcastMxfp { format: scaled.formats[index], fast_math: scaled.fast_math };
            *operand = builder.value(kind, &[*operand, scale], ty);
        }
        dot.rewire(self.module, [operands[0], operands[1], c]);
        dot.become_kind(self.module, OpKind::Dot { precision: Precision::Ieee }, [None; 2]);
    }
}

/// The scales of operand `index` in the instruction's layout. An operand without any gets ones.
fn native_scale(builder: &mut Builder, dot: &Dot, scaled: &Scaled, layout: &Mfma, index: usize) -> Result<Value> {
    let sizes = match scaled.scales[index] {
        Some(scale) => builder.ty(scale).shape().to_vec(),
        None => vec![[dot.m, dot.n][index], scaled.k(dot) / SCALE_GROUP],
    };
    let registers = layout.scales(index, &sizes).map_err(|error| builder.module.error(dot.op, error.to_string()))?;
    Ok(match scaled.scales[index] {
        Some(scale) => builder.convert_layout(scale, registers.encoding()),
        None => builder.int(UNIT_SCALE, Type::tensor(&sizes, Scalar::I8, Some(registers.encoding()))),
    })
}

/// Stores fp4 pairs that are packed along dimension `packed`, and reads them back packed along K.
fn repack_along_k(builder: &mut Builder, value: Value, packed: usize, operand: Encoding) -> Value {
    let mut sizes = builder.ty(value).shape().to_vec();
    let encoding = Encoding::SwizzledShared(swizzle::for_operand(&operand, &sizes, &[packed, 1 - packed], 8));
    let ty = MemDesc::new(&sizes, Scalar::I8, encoding, false);
    let buffer = builder.value(OpKind::LocalAlloc, &[value], ty.into());
    sizes[packed] *= 2;
    sizes[1 - packed] /= 2;
    builder.value(OpKind::LocalLoadPackedTransposed, &[buffer], Type::tensor(&sizes, Scalar::I8, Some(operand)))
}
