//! Turning a scaled dot into a plain one, by widening its operands and multiplying the scales in.

use super::dot::{cast, widen_float};
use super::scaled::Scaled;
use super::scales::SCALE_GROUP;
use super::{Choice, Dot, MatrixRules, Selector};
use crate::ir::{BinaryOp, Builder, CastOp, IntPredicate, Literal, OpKind, Precision, Result, Type, Value};
use crate::layout::{Blocked, Encoding, LayoutError};
use crate::target::Scalar;

type Built = std::result::Result<Value, LayoutError>;

impl Selector<'_> {
    pub(super) fn decompose(&mut self, dot: &Dot, scaled: &Scaled) -> Result<Choice> {
        let keeps_least_scale = self.keeps_least_scale;
        // An f16 cannot hold that scale either way.
        let has_wide_scale = scaled.scales != [None; 2] && scaled.wide_type() == Scalar::Bf16;
        if keeps_least_scale && !self.rules.keeps_least_scale && has_wide_scale {
            self.depart("decodes a scale byte of 0 as zero, which drops its block", "it is decoded as 2^-127");
        }
        let mut scaler = Scaler {
            keeps_least_scale,
            builder: self.module.before(dot.op),
            scaled,
            warps: self.warps,
            warp_size: self.arch.warp_size(),
            rules: &self.rules,
        };
        let mut operands = dot.operands;
        for (index, operand) in operands[..2].iter_mut().enumerate() {
            let plain =
                scaler.operand(dot, index).map_err(|error| scaler.builder.module.error(dot.op, error.to_string()))?;
            *operand = scaler.builder.convert_layout(plain, dot.encoding.dot_operand(index, 0));
        }
        dot.rewire(self.module, operands);
        dot.become_kind(self.module, OpKind::Dot { precision: Precision::Ieee }, [None; 2]);
        let wide = scaled.wide_type();
        self.decision
            .note(format!("the operands are widened to {wide} and multiplied by their scales before a plain dot"));
        Ok(match self.select_plain(&Dot::read(self.module, dot.op)?, scaled.scales) {
            Choice::Matrix(summary) => Choice::Matrix(format!("scaled in {wide}, {summary}")),
            none => none,
        })
    }
}

struct Scaler<'a> {
    builder: Builder<'a>,
    scaled: &'a Scaled,
    warps: usize,
    warp_size: usize,
    rules: &'a MatrixRules,
    keeps_least_scale: bool,
}

impl Scaler<'_> {
    /// Operand `index` in the wide type, with its scale applied.
    fn operand(&mut self, dot: &Dot, index: usize) -> Built {
        let scaled = self.scaled;
        let value = dot.operands[index];
        let k_dim = dot.k_dim(index);
        let packed_dim = if scaled.along_k[index] { k_dim } else { dot.k_dim(1 - index) };
        let axis = if scaled.is_fp4(index) { Some(packed_dim) } else { None };
        let has_scale = scaled.scales[index].is_some();
        let fuses = has_scale && self.rules.fuses_scaling && !scaled.is_16_bit(index) && scaled.along_k[index];
        let value = if fuses && self.rules.scales_whole_words { self.in_whole_words(value, k_dim) } else { value };
        let wide = self.widened_type(value, axis)?;
        let Some(mut scale) = scaled.scales[index] else {
            return Ok(self.widen(value, axis, &wide));
        };
        let value = if fuses { value } else { self.widen(value, axis, &wide) };
        if index == 1 {
            // B's scales have a row for each N, as A's have for each M.
            let mut order: Vec<_> = (0..dot.rank).collect();
            order.swap(dot.rank - 2, dot.rank - 1);
            scale = self.transpose(scale, order)?;
        }
        let factor = self.decode(scale, if fuses { Scalar::Bf16 } else { scaled.wide_type() });
        let factor = self.stretch(factor, k_dim, &wide)?;
        let kind = match axis {
            _ if !fuses => OpKind::Binary(BinaryOp::MulF),
            Some(axis) => OpKind::ScaledUpcastFp4 { axis },
            None => OpKind::ScaledUpcastFp8,
        };
        let product = self.builder.value(kind, &[value, factor], wide.clone());
        if scaled.fast_math {
            return Ok(product);
        }
        // A scale of 255 is NaN.
        let all_ones = self.builder.int(-1, self.builder.ty(scale));
        let is_nan = self.builder.compare(IntPredicate::Eq, scale, all_ones);
        let is_nan = self.stretch(is_nan, k_dim, &wide)?;
        let nan = self.builder.constant(Literal::float(f64::NAN), wide);
        Ok(self.builder.select(is_nan, nan, product))
    }

    /// The bytes in a layout that gives a thread runs of at least four along `dim`.
    fn in_whole_words(&mut self, value: Value, dim: usize) -> Value {
        let Some(Encoding::Blocked(mut blocked)) = self.builder.ty(value).encoding().cloned() else {
            return value;
        };
        blocked.size_per_thread[dim] = blocked.size_per_thread[dim].max(4);
        blocked.order.sort_by_key(|&other| other != dim);
        self.builder.convert_layout(value, Encoding::Blocked(blocked))
    }

    /// `axis` is the dimension along which fp4 pairs are packed, for an fp4 operand.
    fn widened_type(&self, value: Value, axis: Option<usize>) -> std::result::Result<Type, LayoutError> {
        let ty = self.builder.ty(value).with_element(self.scaled.wide_type());
        let Some(axis) = axis else { return Ok(ty) };
        let mut sizes = ty.shape().to_vec();
        sizes[axis] *= 2;
        // Triton infers it at the unpacked size. That only adds a basis past the tensor's edge.
        let encoding = encoding_of(&ty)?.unpacked(&sizes, axis)?;
        Ok(ty.with_shape(&sizes).with_encoding(encoding))
    }

    fn widen(&mut self, value: Value, axis: Option<usize>, wide: &Type) -> Value {
        match axis {
            Some(axis) => self.builder.value(OpKind::Fp4ToFp { axis }, &[value], wide.clone()),
            None => widen_float(&mut self.builder, value, self.scaled.wide_type()),
        }
    }

    /// An E8M0 scale is the exponent field of a bf16 or an f32.
    fn decode(&mut self, scale: Value, to: Scalar) -> Value {
        let (bits, float, mantissa) =
            if to == Scalar::Bf16 { (Scalar::I16, to, 7) } else { (Scalar::I32, Scalar::F32, 23) };
        let builder = &mut self.builder;
        let ty = builder.ty(scale).with_element(bits);
        let exponent = builder.value(OpKind::Cast(CastOp::ExtUI), &[scale], ty.clone());
        let shift = builder.int(mantissa, ty.clone());
        let mut pattern = builder.binary(BinaryOp::ShlI, exponent, shift);
        if self.keeps_least_scale {
            let subnormal = builder.int(1 << (mantissa - 1), ty.clone());
            pattern = builder.binary(BinaryOp::MaxUI, pattern, subnormal);
        }
        let decoded = builder.value(OpKind::Cast(CastOp::Bitcast), &[pattern], ty.with_element(float));
        cast(builder, decoded, to)
    }

    /// Repeats each element along `dim` for its group, giving the shape and layout of `like`.
    /// For B, scales of `[K/32, N]` are broadcast to `[K/32, N, 32]`, transposed to `[K/32, 32, N]`, and reshaped to `[K, N]`.
    fn stretch(&mut self, value: Value, dim: usize, like: &Type) -> Built {
        let ty = self.builder.ty(value);
        let axis = ty.rank();
        let column_shape = [ty.shape(), &[1]].concat();
        let group_shape = [ty.shape(), &[SCALE_GROUP]].concat();
        let layout = Encoding::Blocked(Blocked::default_for(&column_shape, self.warps, self.warp_size));
        let sliced = self.builder.convert_layout(value, layout.slice(axis));
        let column = ty.with_encoding(layout).with_shape(&column_shape);
        let expanded = self.builder.value(OpKind::ExpandDims { axis }, &[sliced], column.clone());
        let repeated = self.builder.value(OpKind::Broadcast, &[expanded], column.with_shape(&group_shape));
        let mut order: Vec<_> = (0..axis).collect();
        order.insert(dim + 1, axis);
        let grouped = self.transpose(repeated, order)?;
        let ty = self.builder.ty(grouped);
        let flat = ty.with_encoding(encoding_of(&ty)?.reshaped(ty.shape(), like.shape())?).with_shape(like.shape());
        let reshape = OpKind::Reshape { allow_reorder: false, efficient_layout: false };
        let stretched = self.builder.value(reshape, &[grouped], flat);
        Ok(self.builder.convert_layout(stretched, encoding_of(like)?.clone()))
    }

    fn transpose(&mut self, value: Value, order: Vec<usize>) -> Built {
        let ty = self.builder.ty(value);
        let encoding = encoding_of(&ty)?.transposed(ty.shape(), &order)?;
        if order.is_sorted() {
            return Ok(value);
        }
        let sizes: Vec<_> = order.iter().map(|&dim| ty.shape()[dim]).collect();
        Ok(self.builder.value(OpKind::Trans { order }, &[value], ty.with_shape(&sizes).with_encoding(encoding)))
    }
}

fn encoding_of(ty: &Type) -> std::result::Result<&Encoding, LayoutError> {
    ty.encoding().ok_or(LayoutError::Invalid("a scale has no layout"))
}
