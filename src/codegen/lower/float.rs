//! Conversions between float formats. An 8-bit format takes the GPU's instructions where it has them for that
//! format, and integer arithmetic elsewhere. As in Triton, narrowing to 8 bits saturates.

use inkwell::{FloatPredicate, IntPredicate};

use super::{Lowering, register_type};
use crate::codegen::ssa::{Binary, Cast, Graph, Op, Ty, Val};
use crate::ir::Rounding;
use crate::target::{Fp8Encoding, Scalar};

/// An 8-bit float format.
#[derive(Clone, Copy)]
struct Float8 {
    mantissa_bits: i32,
    bias: i32,
    largest: f32,
    /// Whether the code of negative zero is the one NaN.
    unsigned_zero: bool,
}

impl Float8 {
    fn of(format: Scalar) -> Option<Float8> {
        let (mantissa_bits, bias, largest, unsigned_zero) = match format {
            Scalar::F8E4M3Fn => (3, 7, 448.0, false),
            Scalar::F8E5M2 => (2, 15, 57344.0, false),
            Scalar::F8E4M3Fnuz => (3, 8, 240.0, true),
            Scalar::F8E5M2Fnuz => (2, 16, 57344.0, true),
            _ => return None,
        };
        Some(Float8 { mantissa_bits, bias, largest, unsigned_zero })
    }

    /// Its name in the intrinsics, if the GPU's instructions read it.
    fn native_name(self, native: Option<Fp8Encoding>) -> Option<&'static str> {
        let own = if self.unsigned_zero { Fp8Encoding::Fnuz } else { Fp8Encoding::Ocp };
        if native != Some(own) {
            return None;
        }
        Some(if self.mantissa_bits == 3 { "fp8" } else { "bf8" })
    }

    /// The bits sit in an f32's as they are, which only leaves the bias to correct.
    fn decode(self, graph: &mut Graph, byte: Val, flushes_denormals: bool) -> Val {
        let code = graph.cast(Cast::SExt, byte, Ty::I32);
        let shifted = graph.binary_with(Binary::Shl, code, 23 - self.mantissa_bits);
        let bits = graph.binary_with(Binary::And, shifted, 1u32 << 31 | 0x7f << (23 - self.mantissa_bits));
        let biased = graph.bitcast(bits, Ty::F32);
        let mut value = times(graph, biased, 2f32.powi(127 - self.bias));
        if flushes_denormals {
            // A subnormal code is a subnormal f32 before the product, and so has just been lost.
            let magnitude = graph.binary_with(Binary::And, code, 0x7f);
            let is_subnormal = graph.compare_with(IntPredicate::ULT, magnitude, 1 << self.mantissa_bits);
            let steps = graph.cast(Cast::UiToFp, magnitude, Ty::F32);
            let size = times(graph, steps, 2f32.powi(1 - self.bias - self.mantissa_bits));
            let subnormal = graph.math("copysign", &[size, biased]);
            value = graph.select(is_subnormal, subnormal, value);
        }
        let (mask, nan_code) = if self.unsigned_zero { (0xff, 0x80) } else { (0x7f, 0x7f) };
        let tested = graph.binary_with(Binary::And, code, mask);
        let is_nan = graph.compare_with(IntPredicate::EQ, tested, nan_code);
        let nan = graph.f32(f32::NAN);
        graph.select(is_nan, nan, value)
    }

    fn encode(self, graph: &mut Graph, value: Val, rounding: Rounding) -> Val {
        let dropped = 23 - self.mantissa_bits;
        let size = graph.math("fabs", &[value]);
        let largest = graph.f32(self.largest);
        let size = graph.math("minnum", &[size, largest]);
        let mut bits = graph.bitcast(size, Ty::I32);
        let mut steps = times(graph, size, 2f32.powi(self.bias - 1 + self.mantissa_bits));
        let is_normal = graph.compare_with(IntPredicate::UGE, bits, (128 - self.bias) << 23);
        if rounding == Rounding::NearestEven {
            let kept = graph.binary_with(Binary::LShr, bits, dropped);
            let odd = graph.binary_with(Binary::And, kept, 1);
            let nudge = graph.offset(odd, (1 << (dropped - 1)) - 1);
            bits = graph.add(bits, nudge);
            steps = graph.math("rint", &[steps]);
        }
        let kept = graph.binary_with(Binary::LShr, bits, dropped);
        let normal = graph.offset(kept, i64::from(self.bias - 127) << self.mantissa_bits);
        let subnormal = graph.cast(Cast::FpToUi, steps, Ty::I32);
        let code = graph.select(is_normal, normal, subnormal);
        let signed = self.with_sign(graph, code, value);
        let is_nan = is_nan(graph, value);
        let nan = graph.i32(if self.unsigned_zero { 0x80 } else { 0x7f });
        let code = graph.select(is_nan, nan, signed);
        graph.cast(Cast::Trunc, code, Ty::I8)
    }

    fn with_sign(self, graph: &mut Graph, code: Val, value: Val) -> Val {
        let bits = graph.bitcast(value, Ty::I32);
        let top = graph.binary_with(Binary::LShr, bits, 24);
        let sign = graph.binary_with(Binary::And, top, 0x80);
        let signed = graph.binary(Binary::Or, code, sign);
        if !self.unsigned_zero {
            return signed;
        }
        let is_zero = graph.compare_with(IntPredicate::EQ, code, 0);
        graph.select(is_zero, code, signed)
    }

    fn saturate(self, graph: &mut Graph, value: Val) -> Val {
        let least = graph.f32(-self.largest);
        let largest = graph.f32(self.largest);
        let clamped = graph.math("amdgcn.fmed3", &[value, least, largest]);
        let is_nan = is_nan(graph, value);
        graph.select(is_nan, value, clamped)
    }
}

fn times(graph: &mut Graph, value: Val, factor: f32) -> Val {
    let factor = graph.f32(factor);
    graph.binary(Binary::FMul, value, factor)
}

fn is_nan(graph: &mut Graph, value: Val) -> Val {
    graph.pure(Op::FCmp(FloatPredicate::UNO), Ty::I1, &[value, value])
}

impl Lowering<'_> {
    pub(super) fn float_constant(&mut self, value: f64, format: Scalar) -> Val {
        let bits = match format {
            Scalar::F16 => half::f16::from_f64(value).to_bits().into(),
            Scalar::Bf16 => half::bf16::from_f64(value).to_bits().into(),
            Scalar::F32 => (value as f32).to_bits().into(),
            _ if format.is_fp8() && value.to_bits() != 0 => {
                let wide = self.graph.f32(value as f32);
                return self.convert_floats(&[wide], Scalar::F32, format, Rounding::NearestEven)[0];
            }
            _ => value.to_bits() as i64,
        };
        self.graph.int(register_type(format.into()), bits)
    }

    pub(super) fn convert_floats(&mut self, values: &[Val], from: Scalar, to: Scalar, rounding: Rounding) -> Vec<Val> {
        let ty = register_type(to.into());
        match (from, to) {
            _ if from == to => values.to_vec(),
            (Scalar::F8E5M2, Scalar::F16) => self.high_bytes(values),
            (_, Scalar::F32) => self.widen_to_f32(values, from),
            (Scalar::F32, _) => self.narrow_from_f32(values, to, rounding),
            (Scalar::F64, Scalar::F16 | Scalar::Bf16) => {
                values.iter().map(|&value| self.graph.cast(Cast::FpTrunc, value, ty)).collect()
            }
            _ => {
                let wide = self.widen_to_f32(values, from);
                // Cutting is cheaper than rounding, and every 8-bit value fits a bf16.
                let is_exact = from.is_fp8() && to == Scalar::Bf16;
                self.narrow_from_f32(&wide, to, if is_exact { Rounding::TowardZero } else { rounding })
            }
        }
    }

    /// E5M2 is the high byte of an f16.
    fn high_bytes(&mut self, bytes: &[Val]) -> Vec<Val> {
        let zero = self.graph.int(Ty::I8, 0);
        let padded: Vec<Val> = bytes.iter().flat_map(|&byte| [zero, byte]).collect();
        let halves = padded.chunks(4).flat_map(|word| {
            let word = self.graph.pack_raw(word);
            self.graph.unpack(word, Ty::F16)
        });
        halves.collect()
    }

    /// 8-bit integers as f16s. A byte under the high byte of 1024 is 1024 more than itself, so one permute and one
    /// packed addition convert two.
    pub(super) fn bytes_to_halves(&mut self, bytes: &[Val], signed: bool) -> Vec<Val> {
        let bias = if signed { 0x80u8 } else { 0 };
        let high = self.graph.int(Ty::I8, 0x64);
        let excess = half::f16::from_f32(-1024.0 - f32::from(bias)).to_bits();
        let excess = self.graph.int(Ty::F16.times(2), excess.into());
        self.in_fours(bytes, |graph, four| {
            let word = graph.pack_raw(four);
            let word = graph.binary_with(Binary::Xor, word, u32::from_le_bytes([bias; 4]));
            let unsigned = graph.unpack(word, Ty::I8);
            let pairs = unsigned.chunks(2).flat_map(|pair| {
                let raised = graph.pack(&[pair[0], high, pair[1], high], Ty::F16.times(2));
                let exact = graph.binary(Binary::FAdd, raised, excess);
                graph.unpack(exact, Ty::F16)
            });
            pairs.collect()
        })
    }

    fn widen_to_f32(&mut self, values: &[Val], from: Scalar) -> Vec<Val> {
        let Some(format) = Float8::of(from) else {
            let cast = if from == Scalar::F64 { Cast::FpTrunc } else { Cast::FpExt };
            return values.iter().map(|&value| self.graph.cast(cast, value, Ty::F32)).collect();
        };
        match format.native_name(self.isa.fp8) {
            Some(name) => self.in_fours(values, |graph, bytes| {
                let word = graph.pack_raw(bytes);
                let pairs = [false, true].map(|is_high| {
                    let is_high = graph.bool(is_high);
                    let pair = graph.call(format!("llvm.amdgcn.cvt.pk.f32.{name}"), Ty::F32.times(2), &[word, is_high]);
                    graph.unpack(pair, Ty::F32)
                });
                pairs.concat()
            }),
            None if from == Scalar::F8E5M2 => {
                let halves = self.high_bytes(values);
                self.widen_to_f32(&halves, Scalar::F16)
            }
            None => values.iter().map(|&byte| format.decode(&mut self.graph, byte, self.flushes_denormals)).collect(),
        }
    }

    fn narrow_from_f32(&mut self, values: &[Val], to: Scalar, rounding: Rounding) -> Vec<Val> {
        let ty = register_type(to.into());
        let Some(format) = Float8::of(to) else {
            return self.in_fours(values, |graph, four| {
                four.chunks(2).flat_map(|pair| narrow_pair(graph, pair, ty, rounding)).collect()
            });
        };
        match format.native_name(self.isa.fp8).filter(|_| rounding == Rounding::NearestEven) {
            Some(name) => self.in_fours(values, |graph, four| {
                let mut word = graph.i32(0);
                for (pair, is_high) in four.chunks(2).zip([false, true]) {
                    let args =
                        [format.saturate(graph, pair[0]), format.saturate(graph, pair[1]), word, graph.bool(is_high)];
                    word = graph.call(format!("llvm.amdgcn.cvt.pk.{name}.f32"), Ty::I32, &args);
                }
                graph.unpack(word, Ty::I8)
            }),
            None => values.iter().map(|&value| format.encode(&mut self.graph, value, rounding)).collect(),
        }
    }

    /// Converts four values at a time, repeating the last to fill up.
    fn in_fours(&mut self, values: &[Val], mut convert: impl FnMut(&mut Graph, &[Val]) -> Vec<Val>) -> Vec<Val> {
        let groups = values.chunks(4).flat_map(|group| {
            let four: [Val; 4] = std::array::from_fn(|index| group[index.min(group.len() - 1)]);
            convert(&mut self.graph, &four).into_iter().take(group.len())
        });
        groups.collect()
    }
}

fn narrow_pair(graph: &mut Graph, pair: &[Val], to: Ty, rounding: Rounding) -> Vec<Val> {
    let packed = match (to, rounding) {
        (Ty::F64, _) => {
            return pair.iter().map(|&value| graph.cast(Cast::FpExt, value, to)).collect();
        }
        (Ty::BF16, Rounding::TowardZero) => {
            return pair.iter().map(|&value| graph.unpack(value, to)[1]).collect();
        }
        (_, Rounding::TowardZero) => graph.call("llvm.amdgcn.cvt.pkrtz", to.times(2), pair),
        _ => {
            let wide = graph.vector(pair);
            graph.cast(Cast::FpTrunc, wide, to.times(2))
        }
    };
    graph.unpack(packed, to)
}
