//! Microscaled operands on GPUs that cannot multiply them: fp4 and fp8 values, widened and times their scales.

use inkwell::IntPredicate;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Lowering;
use crate::codegen::ssa::{Binary, Cast, PERMUTE, Ty, Val};
use crate::ir::{OpKind, Result, Role, Rounding, ScaledFormat, Value};
use crate::layout::{Encoding, LinearMap, RegisterLayout, Shape};
use crate::target::Scalar;

/// The eight fp4 magnitudes as E5M2 bytes, in the two words of a byte permute.
const FP4_AS_E5M2: [usize; 2] = [0x4644_4240, 0x3e3c_3800];

/// The owners of `layout` for a tensor of `shape`, which is as large or smaller by a power of two along each dimension.
fn shrunk(layout: &RegisterLayout, shape: &Shape) -> RegisterLayout {
    let sizes = || layout.shape.sizes().iter().zip(shape.sizes());
    let moves = LinearMap::identity(layout.shape.bits()).map(|element| {
        let coordinates = layout.shape.coordinates(element).into_iter().zip(sizes());
        shape
            .element(&coordinates.map(|(coordinate, (large, small))| coordinate / (large / small).max(1)).collect_vec())
    });
    layout.moved(shape.clone(), &moves)
}

/// The dimension along which `long` is twice `short`.
fn doubled_dim(short: &Shape, long: &Shape) -> Option<usize> {
    short.sizes().iter().zip(long.sizes()).position(|(short, long)| short * 2 == *long)
}

impl Lowering<'_> {
    pub(super) fn upcast(&mut self) -> Result<Vec<Val>> {
        let op = self.current();
        let source = op.source();
        let to = self.format(op.result());
        let layout = self.layout(op.result())?;
        let (values, from) = match op.kind {
            OpKind::Fp4ToFp { axis } | OpKind::ScaledUpcastFp4 { axis } => (self.fp4(&layout, axis)?, Scalar::F8E5M2),
            OpKind::UpcastMxfp { format: ScaledFormat::E2M1, .. } => {
                let is_b = matches!(self.module.ty(source).encoding(), Some(Encoding::DotOperand { index: 1, .. }));
                (self.fp4(&layout, layout.shape.rank().saturating_sub(1 + usize::from(is_b)))?, Scalar::F8E5M2)
            }
            // Triton 3.5 may have widened the values already, and keeps the name of their format.
            _ if self.format(source).bits() > 8 => (self.spread(source, &layout)?, self.format(source)),
            OpKind::UpcastMxfp { format: ScaledFormat::E4M3, .. } => (self.spread(source, &layout)?, Scalar::F8E4M3Fn),
            OpKind::UpcastMxfp { format: ScaledFormat::E5M2, .. } => (self.spread(source, &layout)?, Scalar::F8E5M2),
            OpKind::UpcastMxfp { format: ScaledFormat::E2M3 | ScaledFormat::E3M2, .. } => {
                return Err(self.error("6-bit floats are not supported"));
            }
            _ => (self.spread(source, &layout)?, self.format(source)),
        };
        let results = match op.find(Role::Scale) {
            None => self.convert_floats(&values, from, to, Rounding::NearestEven),
            Some(scales) => {
                let factors = [
                    self.convert_floats(&values, from, Scalar::F32, Rounding::NearestEven).into(),
                    self.scales(scales, &layout)?.into(),
                ];
                let products =
                    self.in_pairs(&factors, Ty::F32, |graph, args| graph.binary(Binary::FMul, args[0], args[1]));
                // A power of two times a value that fits a bf16 needs no rounding.
                let is_exact = to == Scalar::Bf16 && (from.is_fp8() || from == to);
                self.convert_floats(
                    &products,
                    Scalar::F32,
                    to,
                    if is_exact { Rounding::TowardZero } else { Rounding::NearestEven },
                )
            }
        };
        self.keep_in_place(&results);
        Ok(results)
    }

    /// For each register of `layout`, the element of a smaller tensor that covers it.
    fn spread(&mut self, source: Value, layout: &RegisterLayout) -> Result<Vec<Val>> {
        let held = self.layout(source)?;
        self.redistribute(&self.get(source), &held, &shrunk(layout, &held.shape))
    }

    /// The scale of each register of `layout`, as an f32.
    pub(super) fn scales(&mut self, scales: Value, layout: &RegisterLayout) -> Result<Vec<Val>> {
        let op = self.current();
        let is_b = matches!(self.module.ty(op.result()).encoding(), Some(Encoding::DotOperand { index: 1, .. }));
        let values = if is_b && matches!(op.kind, OpKind::UpcastMxfp { .. }) {
            // B's scales are held with K last.
            let mut order = (0..layout.shape.rank()).collect_vec();
            order.swap(layout.shape.rank() - 2, layout.shape.rank() - 1);
            self.spread(scales, &layout.transposed(&order).map_err(|error| self.error(error))?)?
        } else {
            self.spread(scales, layout)?
        };
        let format = self.format(scales);
        if format.is_float() {
            let widened = self.convert_floats(&values, format, Scalar::F32, Rounding::NearestEven);
            return Ok(widened.into_iter().map(|scale| self.least_for_zero(scale)).collect());
        }
        Ok(values.into_iter().map(|exponent| self.power_of_two(exponent)).collect())
    }

    /// A float scale is an E8M0 byte that was shifted into the exponent field, so 0 stands for 2^-127.
    fn least_for_zero(&mut self, scale: Val) -> Val {
        let graph = &mut self.graph;
        let bits = graph.bitcast(scale, Ty::I32);
        let least = graph.i32(1 << 22);
        let raised = graph.math("umax", &[bits, least]);
        graph.bitcast(raised, Ty::F32)
    }

    /// An E8M0 scale. The highest bit of the mantissa makes 0 the subnormal 2^-127, and 255 a NaN.
    fn power_of_two(&mut self, exponent: Val) -> Val {
        let graph = &mut self.graph;
        let exponent = graph.cast(Cast::ZExt, exponent, Ty::I32);
        let plain = graph.binary_with(Binary::Shl, exponent, 23);
        let above_least = graph.offset(exponent, -1);
        let is_plain = graph.compare_with(IntPredicate::ULT, above_least, 254);
        let marked = graph.binary_with(Binary::Or, plain, 1 << 22);
        let bits = graph.select(is_plain, plain, marked);
        graph.bitcast(bits, Ty::F32)
    }

    /// The first operand's fp4 values, which are packed in pairs along `axis`, as E5M2 bytes in `layout`.
    fn fp4(&mut self, layout: &RegisterLayout, axis: usize) -> Result<Vec<Val>> {
        let odd = layout.shape.stride(axis);
        if layout.thread().output_mask() & odd != 0 {
            return Err(self.error("the two values of a byte must go to one thread"));
        }
        let bytes = self.spread(self.current().source(), layout)?;
        let mut decoded = FxHashMap::default();
        for group in bytes.iter().copied().unique().collect_vec().chunks(4) {
            let word = self.graph.pack_raw(&group.iter().copied().cycle().take(4).collect_vec());
            let [low, high] = [0, 4].map(|shift| self.nibbles_as_e5m2(word, shift));
            decoded.extend(group.iter().copied().zip(low.into_iter().zip(high)));
        }
        let pairs = bytes.iter().map(|byte| decoded[byte]).zip(layout.register.table());
        Ok(pairs.map(|((low, high), element)| if element & odd == 0 { low } else { high }).collect())
    }

    fn nibbles_as_e5m2(&mut self, word: Val, shift: i32) -> Vec<Val> {
        let graph = &mut self.graph;
        let lowered = graph.binary_with(Binary::LShr, word, shift);
        let raised = graph.binary_with(Binary::Shl, word, 4 - shift);
        let indices = graph.binary_with(Binary::And, lowered, 0x0707_0707);
        let signs = graph.binary_with(Binary::And, raised, 0x8080_8080u32);
        let [high, low] = FP4_AS_E5M2.map(|half| graph.i32(half));
        let sizes = graph.call(PERMUTE, Ty::I32, &[high, low, indices]);
        let bytes = graph.binary(Binary::Or, sizes, signs);
        graph.unpack(bytes, Ty::I8)
    }

    /// Reads fp4 pairs that are packed along one dimension, and packs them along the other.
    pub(super) fn load_packed_transposed(&mut self) -> Result<Vec<Val>> {
        let op = self.current();
        let layout = self.layout(op.result())?;
        let stored = self.shape(self.module.ty(op.buffer()).shape())?;
        let (Some(packed), Some(k)) = (doubled_dim(&stored, &layout.shape), doubled_dim(&layout.shape, &stored)) else {
            return Err(self.error("it must halve one dimension and double another"));
        };
        let moves = LinearMap::identity(layout.shape.bits()).map(|element| {
            let mut coordinates = layout.shape.coordinates(element);
            coordinates[packed] /= 2;
            coordinates[k] *= 2;
            stored.element(&coordinates)
        });
        let mut pairs = layout.moved(stored.clone(), &moves);
        pairs.register = LinearMap::from_iter([stored.stride(k)]).concat(&pairs.register);
        let bytes = self.local_load(op.buffer(), &pairs)?;

        let nibble = |element: usize| layout.shape.coordinate(element, packed) % 2 * 4;
        let own = self.of_thread(&layout.thread().map(nibble));
        let graph = &mut self.graph;
        let results = bytes.chunks(2).zip(layout.register.table()).map(|(pair, element)| {
            let pair = graph.pack_raw(pair);
            let shift = graph.binary_with(Binary::Xor, own, nibble(element));
            let pair = graph.as_word(pair);
            let low = graph.binary(Binary::LShr, pair, shift);
            let high = graph.binary_with(Binary::LShr, low, 4);
            let low = graph.binary_with(Binary::And, low, 0x0f);
            let high = graph.binary_with(Binary::And, high, 0xf0);
            let byte = graph.binary(Binary::Or, low, high);
            graph.unpack(byte, Ty::I8)[0]
        });
        Ok(results.collect())
    }
}
