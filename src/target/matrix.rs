//! The matrix instructions of each GPU family.

use strum::IntoEnumIterator;

use super::{Family, Scalar};

/// A number format that a matrix instruction reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    F64,
    F32,
    /// An f32 of which only 10 mantissa bits are used.
    Xf32,
    F16,
    Bf16,
    /// E4M3: the FNUZ form on CDNA 3, the OCP form elsewhere.
    Fp8,
    /// E5M2, likewise.
    Bf8,
    /// An 8-, 6- or 4-bit float, chosen by a field of the instruction.
    F8f6f4,
    I8,
}

impl Format {
    /// The most bits that one value takes.
    pub fn bits(self) -> usize {
        match self {
            F64 => 64,
            F32 | Xf32 => 32,
            F16 | Bf16 => 16,
            Fp8 | Bf8 | F8f6f4 | I8 => 8,
        }
    }
}

/// One MFMA or WMMA instruction: `blocks` independent products of `m`×`k` by `k`×`n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixInstruction {
    pub mnemonic: &'static str,
    pub intrinsic: &'static str,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub blocks: usize,
    pub a: Format,
    pub b: Format,
    /// How long it holds the matrix unit. An `F8f6f4` takes twice this if A or B has 8 bits.
    pub cycles: usize,
}

impl MatrixInstruction {
    pub fn accumulator(&self) -> Scalar {
        match self.a {
            F64 => Scalar::F64,
            I8 => Scalar::I32,
            _ => Scalar::F32,
        }
    }

    /// The K of Triton's tile. It builds a 4×64 or 64×4 tile from one instruction per block, each
    /// of which broadcasts that block of the narrow operand.
    pub fn tile_k(&self) -> usize {
        self.k * self.blocks
    }

    /// Whether it computes Triton's `m`×`n` tile.
    fn has_tile(&self, m: usize, n: usize) -> bool {
        (m.min(n), m.max(n)) == (self.m, self.n * self.blocks)
    }
}

/// A family's matrix instructions, and how they are called.
#[derive(Debug)]
pub struct MatrixUnit {
    pub form: MatrixForm,
    /// The `version` of Triton's `amd_mfma` or `amd_wmma` encoding.
    pub layout_version: usize,
    /// How many lanes hold one copy of A or B between them. A warp with more lanes repeats it.
    pub operand_lanes: usize,
    /// Whether f16 and bf16 inputs and results that are denormal become zero, whatever the MODE register says.
    pub flushes_16_bit_denormals: bool,
    /// Whether a result saturates when the MODE register says that narrow floats do.
    pub saturates_by_mode: bool,
    /// Of two instructions that differ only in K, the deeper comes first.
    pub(super) tables: &'static [&'static [MatrixInstruction]],
}

/// The arguments of the matrix intrinsics, as LLVM's IntrinsicsAMDGPU.td declares them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatrixForm {
    /// A, B and C, then the three broadcast controls. The name carries no types.
    Mfma,
    /// A, B and C. With integers, A and B each follow a flag for their sign, and a flag to clamp comes last. The name
    /// ends in the types of C and A. Every instruction is `k` deep, so Triton's encoding does not state it.
    Wmma { k: usize },
}

/// The 8-bit floats that `fp8` and `bf8` stand for in a family's instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fp8Encoding {
    /// No infinity and no negative zero, and a bias that is one higher.
    Fnuz,
    Ocp,
}

impl Family {
    fn matrix_unit(self) -> Option<&'static MatrixUnit> {
        Some(&self.instruction_set()?.matrix)
    }

    /// The `version` of its `amd_mfma` encodings.
    pub fn mfma_version(self) -> Option<usize> {
        let unit = self.matrix_unit()?;
        match unit.form {
            MatrixForm::Mfma => Some(unit.layout_version),
            MatrixForm::Wmma { .. } => None,
        }
    }

    /// The `version` of its `amd_wmma` encodings.
    pub fn wmma_version(self) -> Option<usize> {
        let unit = self.matrix_unit()?;
        match unit.form {
            MatrixForm::Mfma => None,
            MatrixForm::Wmma { .. } => Some(unit.layout_version),
        }
    }

    /// Whether one of its matrix instructions reads this format.
    pub fn multiplies(self, format: Format) -> bool {
        self.matrix_instructions().any(|instruction| instruction.a == format)
    }

    /// Whether Triton's `kpack` is worth tuning. From CDNA 4 on, one instruction's operands already fill an LDS read.
    pub fn gains_from_kpack(self) -> bool {
        matches!(self, Family::Cdna2 | Family::Cdna3)
    }

    /// The format under which this family's matrix instructions would know `scalar`.
    pub fn format_of(self, scalar: Scalar) -> Option<Format> {
        let fnuz = self.instruction_set().is_some_and(|set| set.fp8 == Some(Fp8Encoding::Fnuz));
        Some(match scalar {
            Scalar::F64 => F64,
            Scalar::F32 => F32,
            Scalar::F16 => F16,
            Scalar::Bf16 => Bf16,
            Scalar::I8 => I8,
            Scalar::F8E4M3Fnuz if fnuz => Fp8,
            Scalar::F8E5M2Fnuz if fnuz => Bf8,
            Scalar::F8E4M3Fn if !fnuz => Fp8,
            Scalar::F8E5M2 if !fnuz => Bf8,
            _ => return None,
        })
    }

    /// The inverse of [`Self::format_of`].
    pub fn scalar_of(self, format: Format) -> Option<Scalar> {
        Scalar::iter().find(|&scalar| self.format_of(scalar) == Some(format))
    }

    /// Of two instructions that differ only in K, the deeper comes first.
    pub fn matrix_instructions(self) -> impl Iterator<Item = &'static MatrixInstruction> {
        let tables = self.matrix_unit().map_or(&[][..], |unit| unit.tables);
        tables.iter().copied().flatten()
    }

    pub fn matrix_instruction_named(self, mnemonic: &str) -> Option<&'static MatrixInstruction> {
        self.matrix_instructions().find(|instruction| instruction.mnemonic == mnemonic)
    }

    /// The instruction that Triton takes for an `m`×`n` tile of a dot that is `k` deep: the
    /// deepest that fits in `k`, or else the shallowest.
    pub fn matrix_instruction(self, [m, n, k]: [usize; 3], a: Format, b: Format) -> Option<&'static MatrixInstruction> {
        let candidates = || self.matrix_instructions().filter(|it| it.has_tile(m, n) && (it.a, it.b) == (a, b));
        candidates().find(|it| it.tile_k() <= k).or_else(|| candidates().last())
    }

    /// How many elements of A, and of B, a lane gives to `instruction` (Triton's kBase).
    pub fn operand_elements(self, instruction: &MatrixInstruction) -> usize {
        let unit = self.matrix_unit().expect("a family with a matrix instruction has a matrix unit");
        instruction.m * instruction.tile_k() / unit.operand_lanes
    }
}

use Format::*;

/// Rows of mnemonic and intrinsic without their prefixes, M (and N), K, A, B and cycles.
macro_rules! table {
    ($kind:literal: $($mnemonic:literal $intrinsic:literal $m:literal $k:literal $a:ident $b:ident $cycles:literal;)*) => {
        &[$(MatrixInstruction {
            mnemonic: concat!("v_", $kind, "_", $mnemonic),
            intrinsic: concat!("llvm.amdgcn.", $kind, ".", $intrinsic),
            m: $m,
            n: $m,
            k: $k,
            blocks: if $m == 4 { 16 } else { 1 },
            a: $a,
            b: $b,
            cycles: $cycles,
        }),*]
    };
}

pub(super) const CDNA1: &[MatrixInstruction] = table! { "mfma":
    "f32_32x32x2f32"   "f32.32x32x2f32"   32  2 F32  F32  64;
    "f32_16x16x4f32"   "f32.16x16x4f32"   16  4 F32  F32  32;
    "f32_4x4x1f32"     "f32.4x4x1f32"      4  1 F32  F32   8;
    "f32_32x32x8f16"   "f32.32x32x8f16"   32  8 F16  F16  64;
    "f32_16x16x16f16"  "f32.16x16x16f16"  16 16 F16  F16  32;
    "f32_4x4x4f16"     "f32.4x4x4f16"      4  4 F16  F16   8;
    "f32_32x32x4bf16"  "f32.32x32x4bf16"  32  4 Bf16 Bf16 64;
    "f32_16x16x8bf16"  "f32.16x16x8bf16"  16  8 Bf16 Bf16 32;
    "f32_4x4x2bf16"    "f32.4x4x2bf16"     4  2 Bf16 Bf16  8;
    "i32_32x32x8i8"    "i32.32x32x8i8"    32  8 I8   I8   64;
    "i32_16x16x16i8"   "i32.16x16x16i8"   16 16 I8   I8   32;
    "i32_4x4x4i8"      "i32.4x4x4i8"       4  4 I8   I8    8;
};

pub(super) const CDNA2: &[MatrixInstruction] = table! { "mfma":
    "f64_16x16x4f64"       "f64.16x16x4f64"       16  4 F64  F64  32;
    "f32_32x32x8bf16_1k"   "f32.32x32x8bf16.1k"   32  8 Bf16 Bf16 64;
    "f32_16x16x16bf16_1k"  "f32.16x16x16bf16.1k"  16 16 Bf16 Bf16 32;
    "f32_4x4x4bf16_1k"     "f32.4x4x4bf16.1k"      4  4 Bf16 Bf16  8;
};

pub(super) const CDNA3: &[MatrixInstruction] = table! { "mfma":
    "f32_32x32x2_f32"       "f32.32x32x2f32"        32  2 F32  F32  64;
    "f32_16x16x4_f32"       "f32.16x16x4f32"        16  4 F32  F32  32;
    "f32_4x4x1_16b_f32"     "f32.4x4x1f32"           4  1 F32  F32   8;
    "f32_32x32x8_f16"       "f32.32x32x8f16"        32  8 F16  F16  32;
    "f32_16x16x16_f16"      "f32.16x16x16f16"       16 16 F16  F16  16;
    "f32_4x4x4_16b_f16"     "f32.4x4x4f16"           4  4 F16  F16   8;
    "f32_32x32x8_bf16"      "f32.32x32x8bf16.1k"    32  8 Bf16 Bf16 32;
    "f32_16x16x16_bf16"     "f32.16x16x16bf16.1k"   16 16 Bf16 Bf16 16;
    "f32_4x4x4_16b_bf16"    "f32.4x4x4bf16.1k"       4  4 Bf16 Bf16  8;
    "f32_32x32x16_fp8_fp8"  "f32.32x32x16.fp8.fp8"  32 16 Fp8  Fp8  32;
    "f32_32x32x16_fp8_bf8"  "f32.32x32x16.fp8.bf8"  32 16 Fp8  Bf8  32;
    "f32_32x32x16_bf8_fp8"  "f32.32x32x16.bf8.fp8"  32 16 Bf8  Fp8  32;
    "f32_32x32x16_bf8_bf8"  "f32.32x32x16.bf8.bf8"  32 16 Bf8  Bf8  32;
    "f32_16x16x32_fp8_fp8"  "f32.16x16x32.fp8.fp8"  16 32 Fp8  Fp8  16;
    "f32_16x16x32_fp8_bf8"  "f32.16x16x32.fp8.bf8"  16 32 Fp8  Bf8  16;
    "f32_16x16x32_bf8_fp8"  "f32.16x16x32.bf8.fp8"  16 32 Bf8  Fp8  16;
    "f32_16x16x32_bf8_bf8"  "f32.16x16x32.bf8.bf8"  16 32 Bf8  Bf8  16;
    "i32_32x32x16_i8"       "i32.32x32x16.i8"       32 16 I8   I8   32;
    "i32_16x16x32_i8"       "i32.16x16x32.i8"       16 32 I8   I8   16;
    "i32_4x4x4_16b_i8"      "i32.4x4x4i8"            4  4 I8   I8    8;
};

pub(super) const CDNA3_ONLY: &[MatrixInstruction] = table! { "mfma":
    "f64_16x16x4_f64"   "f64.16x16x4f64"    16 4 F64  F64  32;
    "f32_32x32x4_xf32"  "f32.32x32x4.xf32"  32 4 Xf32 Xf32 32;
    "f32_16x16x8_xf32"  "f32.16x16x8.xf32"  16 8 Xf32 Xf32 16;
};

/// LLVM picks the `f8f6f4` form without scales when both scales are the constant 0.
pub(super) const CDNA4: &[MatrixInstruction] = table! { "mfma":
    "f64_16x16x4_f64"             "f64.16x16x4f64"              16   4 F64    F64    64;
    "f32_32x32x16_f16"            "f32.32x32x16.f16"            32  16 F16    F16    32;
    "f32_16x16x32_f16"            "f32.16x16x32.f16"            16  32 F16    F16    16;
    "f32_32x32x16_bf16"           "f32.32x32x16.bf16"           32  16 Bf16   Bf16   32;
    "f32_16x16x32_bf16"           "f32.16x16x32.bf16"           16  32 Bf16   Bf16   16;
    "i32_32x32x32_i8"             "i32.32x32x32.i8"             32  32 I8     I8     32;
    "i32_16x16x64_i8"             "i32.16x16x64.i8"             16  64 I8     I8     16;
    "scale_f32_32x32x64_f8f6f4"   "scale.f32.32x32x64.f8f6f4"   32  64 F8f6f4 F8f6f4 32;
    "scale_f32_16x16x128_f8f6f4"  "scale.f32.16x16x128.f8f6f4"  16 128 F8f6f4 F8f6f4 16;
    "f32_32x32x64_f8f6f4"         "scale.f32.32x32x64.f8f6f4"   32  64 F8f6f4 F8f6f4 32;
    "f32_16x16x128_f8f6f4"        "scale.f32.16x16x128.f8f6f4"  16 128 F8f6f4 F8f6f4 16;
};

pub(super) const RDNA3: &[MatrixInstruction] = table! { "wmma":
    "f32_16x16x16_f16"   "f32.16x16x16.f16"   16 16 F16  F16  32;
    "f32_16x16x16_bf16"  "f32.16x16x16.bf16"  16 16 Bf16 Bf16 32;
    "i32_16x16x16_iu8"   "i32.16x16x16.iu8"   16 16 I8   I8   32;
};

pub(super) const RDNA4: &[MatrixInstruction] = table! { "wmma":
    "f32_16x16x16_f16"      "f32.16x16x16.f16"      16 16 F16  F16  16;
    "f32_16x16x16_bf16"     "f32.16x16x16.bf16"     16 16 Bf16 Bf16 16;
    "i32_16x16x16_iu8"      "i32.16x16x16.iu8"      16 16 I8   I8    8;
    "f32_16x16x16_fp8_fp8"  "f32.16x16x16.fp8.fp8"  16 16 Fp8  Fp8   8;
    "f32_16x16x16_fp8_bf8"  "f32.16x16x16.fp8.bf8"  16 16 Fp8  Bf8   8;
    "f32_16x16x16_bf8_fp8"  "f32.16x16x16.bf8.fp8"  16 16 Bf8  Fp8   8;
    "f32_16x16x16_bf8_bf8"  "f32.16x16x16.bf8.bf8"  16 16 Bf8  Bf8   8;
};
