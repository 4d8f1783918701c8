//! The types and operations of the graph: LLVM's, and a few that are expanded on the way there.

use std::fmt;
use std::rc::Rc;

use inkwell::{AtomicOrdering, FloatPredicate, IntPredicate};
use smallvec::SmallVec;

use super::BlockId;

/// A scalar type. Addresses are integers up to the access, and 8-bit floats are `I8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    Void,
    Int(u8),
    F16,
    Bf16,
    F32,
    F64,
    Pointer(Space),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Global = 1,
    Lds = 3,
    Constant = 4,
}

/// A scalar, or a vector of `len` of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty {
    pub unit: Unit,
    pub len: usize,
}

impl Ty {
    pub const VOID: Ty = Ty::of(Unit::Void);
    pub const I1: Ty = Ty::int(1);
    pub const I8: Ty = Ty::int(8);
    pub const I16: Ty = Ty::int(16);
    pub const I32: Ty = Ty::int(32);
    pub const I64: Ty = Ty::int(64);
    pub const F16: Ty = Ty::of(Unit::F16);
    pub const BF16: Ty = Ty::of(Unit::Bf16);
    pub const F32: Ty = Ty::of(Unit::F32);
    pub const F64: Ty = Ty::of(Unit::F64);

    pub const fn of(unit: Unit) -> Ty {
        Ty { unit, len: 1 }
    }

    pub const fn int(bits: usize) -> Ty {
        Ty::of(Unit::Int(bits as u8))
    }

    /// The integer, or vector of words, that has this many bits.
    pub fn raw(bits: usize) -> Ty {
        if bits <= 32 { Ty::int(bits) } else { Ty::I32.times(bits / 32) }
    }

    pub fn times(self, len: usize) -> Ty {
        Ty { unit: self.unit, len }
    }

    pub fn element(self) -> Ty {
        self.times(1)
    }

    pub fn is_int(self) -> bool {
        matches!(self.unit, Unit::Int(_))
    }

    pub fn bits(self) -> usize {
        self.len
            * match self.unit {
                Unit::Void => 0,
                Unit::Int(bits) => usize::from(bits),
                Unit::F16 | Unit::Bf16 => 16,
                Unit::F32 | Unit::Pointer(Space::Lds) => 32,
                Unit::F64 | Unit::Pointer(_) => 64,
            }
    }

    pub fn bytes(self) -> usize {
        self.bits().div_ceil(8)
    }

    /// `value` cut to the width of an element and sign-extended, which is how constants are kept.
    pub fn wrap(self, value: i64) -> i64 {
        let unused = 64 - self.element().bits();
        value << unused >> unused
    }

    /// The bits of an element that holds `value`.
    pub fn unsigned(self, value: i64) -> u64 {
        value as u64 & u64::MAX >> (64 - self.element().bits())
    }
}

/// The type as the name of an overloaded intrinsic spells it.
impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.len > 1 {
            write!(f, "v{}", self.len)?;
        }
        match self.unit {
            Unit::Void => f.write_str("isVoid"),
            Unit::Int(bits) => write!(f, "i{bits}"),
            Unit::Bf16 => f.write_str("bf16"),
            Unit::F16 | Unit::F32 | Unit::F64 => write!(f, "f{}", self.element().bits()),
            Unit::Pointer(space) => write!(f, "p{}", space as u8),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    SDiv,
    UDiv,
    SRem,
    URem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FRem,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cast {
    Trunc,
    ZExt,
    SExt,
    FpTrunc,
    FpExt,
    FpToSi,
    FpToUi,
    SiToFp,
    UiToFp,
    Bits,
    /// A pointer as an integer.
    Address,
}

/// How a load or store touches memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    pub align: usize,
    pub nontemporal: bool,
    pub volatile: bool,
}

impl Access {
    pub fn aligned(align: usize) -> Self {
        Access { align, ..Access::default() }
    }
}

/// The threads that an atomic or a fence synchronises with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    /// The workgroup, for LDS alone.
    Lds,
    Workgroup,
    Agent,
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Add,
    FAdd,
    And,
    Or,
    Xor,
    Max,
    Min,
    UMax,
    UMin,
    FMax,
    FMin,
    Exchange,
    CompareExchange,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// These bits in every element.
    Const(i64),
    /// A kernel argument; a pointer is read as its address.
    Argument(usize),
    /// The thread's index in its workgroup.
    Thread,
    /// The parameter of a block with this position.
    Param(BlockId, usize),
    /// The argument itself.
    Alias,
    /// The sum of the arguments, each times its factor, and a constant.
    Sum(SmallVec<[i64; 2]>, i64),
    Binary(Binary),
    FNeg,
    ICmp(IntPredicate),
    FCmp(FloatPredicate),
    Cast(Cast),
    Select,
    Vector,
    Extract(usize),
    /// One of the small elements that are packed in a 32-bit word.
    Part(usize),
    Call(Rc<str>),
    /// An intrinsic that reads other lanes.
    Collective(Rc<str>),
    /// An intrinsic that gives all lanes one value.
    Uniform(Rc<str>),
    /// The argument itself, in registers of the class that this letter names in inline assembly.
    InClass(char),
    /// A pointer from an address, an optional unsigned 32-bit offset and a constant. It stays beside its access,
    /// where instruction selection can fold the three into an addressing mode.
    Pointer(i64),
    Load(Access),
    Store(Access),
    /// An intrinsic that reads memory.
    Read(Rc<str>),
    /// An intrinsic with an effect.
    Command(Rc<str>),
    /// An instruction without operands, for which LLVM has no intrinsic.
    Assembly(Rc<str>),
    /// An intrinsic that starts a copy to LDS.
    Copy(Rc<str>),
    /// Says that a warp which gets here has issued so many more copies, whatever its masks. It is no instruction.
    Issued(usize),
    /// Closes a group of copies. It is no instruction.
    Commit,
    /// Waits until at most this many groups of copies are in flight. A wait for instructions follows it once they are counted.
    AwaitGroups(usize),
    Atomic(Atomic, AtomicOrdering, Scope),
    Fence(AtomicOrdering, Scope),
    /// Traps if the argument holds.
    TrapIf,
}

impl Op {
    /// Whether a pinned node must stay though nothing uses its value.
    pub fn is_observable(&self) -> bool {
        match self {
            Op::Load(access) => access.volatile,
            Op::Read(_) | Op::Param(..) | Op::Pointer(_) => false,
            Op::Issued(_) | Op::Commit | Op::AwaitGroups(_) => false,
            _ => true,
        }
    }
}
