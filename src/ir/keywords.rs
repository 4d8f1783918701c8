//! The enumerations inside ops, with the words and codes that Triton gives them.

use strum::{Display, EnumString, FromRepr, IntoStaticStr};

use super::Attr;
use super::property::Property;

macro_rules! keywords {
    ($($(#[$doc:meta])* $name:ident { $($case:ident = $code:literal $word:literal),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, FromRepr, IntoStaticStr)]
        pub enum $name {
            $(#[strum(serialize = $word)] $case = $code),*
        }

        impl Property for $name {
            fn from_attr(attr: &Attr) -> Option<Self> {
                match attr {
                    Attr::Keyword(word, _) => word.parse().ok(),
                    other => Self::from_repr(other.as_int()?.try_into().ok()?),
                }
            }

            fn to_attr(&self) -> Attr {
                Attr::Keyword(<&str>::from(self).into(), *self as i64)
            }
        }
    )*};
}

keywords! {
    IntPredicate {
        Eq = 0 "eq", Ne = 1 "ne", Slt = 2 "slt", Sle = 3 "sle", Sgt = 4 "sgt", Sge = 5 "sge",
        Ult = 6 "ult", Ule = 7 "ule", Ugt = 8 "ugt", Uge = 9 "uge",
    }
    FloatPredicate {
        False = 0 "false", Oeq = 1 "oeq", Ogt = 2 "ogt", Oge = 3 "oge", Olt = 4 "olt", Ole = 5 "ole",
        One = 6 "one", Ord = 7 "ord", Ueq = 8 "ueq", Ugt = 9 "ugt", Uge = 10 "uge", Ult = 11 "ult",
        Ule = 12 "ule", Une = 13 "une", Uno = 14 "uno", True = 15 "true",
    }
    /// A dimension of the launch grid.
    GridAxis { X = 0 "x", Y = 1 "y", Z = 2 "z" }
    CacheModifier { None = 1 "none", Ca = 2 "ca", Cg = 3 "cg", Wb = 4 "wb", Cs = 5 "cs", Wt = 6 "wt", Cv = 7 "cv" }
    Eviction { Normal = 1 "evict_normal", First = 2 "evict_first", Last = 3 "evict_last" }
    AtomicOp {
        And = 1 "and", Or = 2 "or", Xor = 3 "xor", Add = 4 "add", FAdd = 5 "fadd",
        Max = 6 "max", Min = 7 "min", UMax = 8 "umax", UMin = 9 "umin", Exchange = 10 "exch",
    }
    MemoryOrder { Relaxed = 1 "relaxed", Acquire = 2 "acquire", Release = 3 "release", AcqRel = 4 "acq_rel" }
    Scope { Gpu = 1 "gpu", Workgroup = 2 "cta", System = 3 "sys" }
    Rounding { TowardZero = 0 "rtz", NearestEven = 1 "rtne" }
    PropagateNan { None = 0 "none", All = 0xFFFF "all" }
    Precision { Tf32 = 0 "tf32", Tf32x3 = 1 "tf32x3", Ieee = 2 "ieee", Bf16x3 = 3 "bf16x3", Bf16x6 = 4 "bf16x6" }
    /// How a scaled dot reads an operand's bits.
    ScaledFormat {
        E4M3 = 0 "e4m3", E5M2 = 1 "e5m2", E2M3 = 2 "e2m3", E3M2 = 3 "e3m2", E2M1 = 4 "e2m1",
        Bf16 = 5 "bf16", Fp16 = 6 "fp16",
    }
    /// The memory that a barrier fences. `gpu.barrier` reads as `All`, and is what both become before Triton 3.7.
    Fenced { None = 0 "none", Local = 1 "local", Global = 6 "global_read|global_write", All = 31 "all" }
}

/// Element-wise ops with two operands of the result's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
pub enum BinaryOp {
    #[strum(serialize = "arith.addi")]
    AddI,
    #[strum(serialize = "arith.subi")]
    SubI,
    #[strum(serialize = "arith.muli")]
    MulI,
    #[strum(serialize = "arith.divsi")]
    DivSI,
    #[strum(serialize = "arith.divui")]
    DivUI,
    #[strum(serialize = "arith.remsi")]
    RemSI,
    #[strum(serialize = "arith.remui")]
    RemUI,
    #[strum(serialize = "arith.ceildivsi")]
    CeilDivSI,
    #[strum(serialize = "arith.andi")]
    AndI,
    #[strum(serialize = "arith.ori")]
    OrI,
    #[strum(serialize = "arith.xori")]
    XorI,
    #[strum(serialize = "arith.shli")]
    ShlI,
    #[strum(serialize = "arith.shrsi")]
    ShrSI,
    #[strum(serialize = "arith.shrui")]
    ShrUI,
    #[strum(serialize = "arith.minsi")]
    MinSI,
    #[strum(serialize = "arith.maxsi")]
    MaxSI,
    #[strum(serialize = "arith.minui")]
    MinUI,
    #[strum(serialize = "arith.maxui")]
    MaxUI,
    #[strum(serialize = "arith.addf")]
    AddF,
    #[strum(serialize = "arith.subf")]
    SubF,
    #[strum(serialize = "arith.mulf")]
    MulF,
    #[strum(serialize = "arith.divf")]
    DivF,
    #[strum(serialize = "arith.remf")]
    RemF,
    #[strum(serialize = "arith.minnumf")]
    MinNumF,
    #[strum(serialize = "arith.maxnumf")]
    MaxNumF,
    #[strum(serialize = "arith.minimumf")]
    MinimumF,
    #[strum(serialize = "arith.maximumf")]
    MaximumF,
    #[strum(serialize = "tt.mulhiui")]
    MulHiUI,
    #[strum(serialize = "tt.precise_divf")]
    PreciseDivF,
    #[strum(serialize = "tt.approx_divf")]
    ApproxDivF,
}

/// Element-wise ops with one operand of the result's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
pub enum UnaryOp {
    #[strum(serialize = "arith.negf")]
    NegF,
    #[strum(serialize = "math.absf")]
    AbsF,
    #[strum(serialize = "math.absi")]
    AbsI,
    #[strum(serialize = "math.exp")]
    Exp,
    #[strum(serialize = "math.exp2")]
    Exp2,
    #[strum(serialize = "math.log")]
    Log,
    #[strum(serialize = "math.log2")]
    Log2,
    #[strum(serialize = "math.sqrt")]
    Sqrt,
    #[strum(serialize = "math.rsqrt")]
    Rsqrt,
    #[strum(serialize = "math.sin")]
    Sin,
    #[strum(serialize = "math.cos")]
    Cos,
    #[strum(serialize = "math.erf")]
    Erf,
    #[strum(serialize = "math.floor")]
    Floor,
    #[strum(serialize = "math.ceil")]
    Ceil,
    #[strum(serialize = "tt.precise_sqrt")]
    PreciseSqrt,
}

/// Element-wise ops that change the element type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
pub enum CastOp {
    #[strum(serialize = "arith.extsi")]
    ExtSI,
    #[strum(serialize = "arith.extui")]
    ExtUI,
    #[strum(serialize = "arith.trunci")]
    TruncI,
    /// To or from `index`. It widens or narrows as need be, and so does the next.
    #[strum(serialize = "arith.index_cast")]
    IndexCast,
    #[strum(serialize = "arith.index_castui")]
    IndexCastUI,
    #[strum(serialize = "arith.extf")]
    ExtF,
    #[strum(serialize = "arith.truncf")]
    TruncF,
    #[strum(serialize = "arith.sitofp")]
    SiToFp,
    #[strum(serialize = "arith.uitofp")]
    UiToFp,
    #[strum(serialize = "arith.fptosi")]
    FpToSi,
    #[strum(serialize = "arith.fptoui")]
    FpToUi,
    #[strum(serialize = "arith.bitcast")]
    ArithBitcast,
    #[strum(serialize = "tt.bitcast")]
    Bitcast,
    #[strum(serialize = "tt.int_to_ptr")]
    IntToPtr,
    #[strum(serialize = "tt.ptr_to_int")]
    PtrToInt,
}

impl Fenced {
    pub fn covers_lds(self) -> bool {
        matches!(self, Fenced::Local | Fenced::All)
    }
}

impl BinaryOp {
    pub fn is_float(self) -> bool {
        use BinaryOp::*;
        matches!(
            self,
            AddF | SubF | MulF | DivF | RemF | MinNumF | MaxNumF | MinimumF | MaximumF | PreciseDivF | ApproxDivF
        )
    }
}
