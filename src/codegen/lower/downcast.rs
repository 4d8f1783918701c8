//! Conversions to fp8 and fp4 that divide by a scale on the way.

use super::Lowering;
use crate::codegen::ssa::{Ty, Val};
use crate::ir::{OpKind, Result, Role, Rounding};
use crate::layout::{LinearMap, RegisterLayout};
use crate::target::Scalar;

impl Lowering<'_> {
    /// One instruction converts two values under one scale, and puts them in a part of a word.
    pub(super) fn downcast(&mut self, axis: usize) -> Result<Vec<Val>> {
        if !self.isa.scaled_conversions {
            return Err(self.error("this GPU has no scaled conversions"));
        }
        let op = self.current();
        let is_fp4 = matches!(op.kind, OpKind::ScaledDowncastFp4 { .. });
        let result = self.layout(op.result())?;
        let layout = if is_fp4 { self.unpacked(&result, axis)? } else { RegisterLayout::clone(&result) };
        let values = self.in_layout(op.source(), &layout)?;
        let values = self.convert_floats(&values, self.format(op.source()), Scalar::F32, Rounding::NearestEven);
        let scales = self.scales(op.operand(Role::Scale), &layout)?;
        if values.len() < 2 || scales.chunks(2).any(|pair| pair[0] != pair[1]) {
            return Err(self.error("each two neighbouring registers must share a scale"));
        }
        let (format, word_type, per_word) = match self.format(op.result()) {
            Scalar::I8 => ("fp4", Ty::I32, 8),
            Scalar::F8E5M2 => ("bf8", Ty::I16.times(2), 4),
            _ => ("fp8", Ty::I16.times(2), 4),
        };
        let intrinsic = format!("llvm.amdgcn.cvt.scalef32.pk.{format}.f32");
        let mut bytes = Vec::new();
        for (values, scales) in values.chunks(per_word).zip(scales.chunks(per_word)) {
            let mut word = self.graph.int(word_type, 0);
            for (part, pair) in values.chunks(2).enumerate() {
                let selector = if is_fp4 { self.graph.i32(part) } else { self.graph.bool(part == 1) };
                let args = [word, pair[0], pair[1], scales[2 * part], selector];
                word = self.graph.call(intrinsic.as_str(), word_type, &args);
            }
            let word = self.graph.bitcast(word, Ty::I32);
            bytes.extend(self.graph.unpack(word, Ty::I8));
        }
        bytes.truncate(result.registers());
        self.keep_in_place(&bytes);
        Ok(bytes)
    }

    /// The layout in which the two values of each byte of `packed` are in neighbouring registers.
    fn unpacked(&self, packed: &RegisterLayout, axis: usize) -> Result<RegisterLayout> {
        let shape = self.shape(self.module.ty(self.current().source()).shape())?;
        let low_halves = LinearMap::identity(packed.shape.bits()).map(|byte| {
            let mut coordinates = packed.shape.coordinates(byte);
            coordinates[axis] *= 2;
            shape.element(&coordinates)
        });
        let mut layout = packed.moved(shape.clone(), &low_halves);
        layout.register = LinearMap::from_iter([shape.stride(axis)]).concat(&layout.register);
        Ok(layout)
    }
}
