//! Every op that we know, in one table. A row reads
//!
//! ```text
//! Kind(operands): Class [traits] regions Regions { field: Type = "attribute" | default } "name" "syntax"
//! ```
//!
//! | Part | Says |
//! |---|---|
//! | operands | The [`Role`] of each required operand, in order. A list of further operands may follow them |
//! | [`Class`] | What the op gives, and whether it may go when nothing uses that |
//! | [`Trait`]s | What it reads and writes, and how it synchronises. Left out if there are none |
//! | [`Regions`] | How its regions run. Left out if it has none |
//! | fields | The attributes that the program reads. Any other attribute is kept and printed back |
//! | syntax | A template that both the parser and the printer follow: see `template.rs` |
//!
//! In the syntax, `$0` is the first of the row's operands, and `$mask` is an optional one with that role.
//!
//! Effects, activities, barriers and the sanitizer ask the table. The verifier, the interpreter and the lowering each
//! match on every kind, so the compiler points to those three places when a row is added.

use std::any::Any;
use std::sync::Arc;

use super::keywords::*;
use super::property::{put, take};
use super::{Attrs, Literal, Role, Type};

/// The hints on an access to global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub cache: CacheModifier,
    pub eviction: Eviction,
    pub volatile: bool,
}

impl Default for Access {
    fn default() -> Self {
        Access { cache: CacheModifier::None, eviction: Eviction::Normal, volatile: false }
    }
}

/// What an op gives, and whether it may go when nothing uses it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// Gives a result, and may go.
    Value,
    /// A `Value` whose elements each depend only on the operands' elements at the same place.
    Elementwise,
    /// A `Value` that views the buffer which is its first operand.
    View,
    /// A `Value` that is a matrix product.
    Dot,
    /// Writes memory, and gives nothing.
    Write,
    /// Synchronises, hints or checks, and gives nothing.
    Pinned,
    /// `Pinned`, but gives a token.
    Token,
    /// `Pinned`, and ends its block.
    Terminator,
}

/// What an op does besides giving its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trait {
    ReadsGlobal,
    WritesGlobal,
    /// Reads each buffer among its operands.
    ReadsLds,
    /// Writes its buffer operand, or the buffer that it allocates if it has a value to fill that with.
    WritesLds,
    /// Its address is a tensor descriptor, and its other operands are coordinates.
    UsesDescriptor,
    /// It reads and writes each element in one indivisible step, and gives the old values.
    Atomic,
    /// Each execution gives memory of its own.
    Allocates,
    /// It must stay if its attribute `pure` is false.
    MayBeImpure,
    /// Its write goes on after it, until a wait for the commit group that it joins.
    JoinsCommitGroup,
    /// Asynchronous dots read the buffers among its operands until this op.
    EndsLdsReads,
    ReadsMbarrier,
    WritesMbarrier,
    /// Waits for copies or dots in flight.
    Waits,
    /// A barrier, a fence, or a wait on the hardware's counters.
    Synchronises,
    SetsPriority,
    /// It only steers LLVM's instruction scheduler.
    SteersScheduler,
}

/// How an op's regions run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Regions {
    /// One region, which runs when the function is called or launched.
    Function,
    /// One region, which runs once.
    Once,
    /// One region, which runs any number of times, zero included.
    CountedLoop,
    /// The first region or the second, which may be missing.
    Alternatives,
    /// The first region runs, and then either the second and the first again, or whatever follows the op.
    TestAndBody,
    /// One region, a function of scalars that the op applies to elements. It does not access LDS.
    Combiner,
}

macro_rules! ops {
    ($(
        $(#[$doc:meta])*
        $kind:ident($($role:ident),*): $class:ident $([$($property:ident),*])? $(regions $regions:ident)?
        $({ $($field:ident: $ty:ty = $attr:literal $(| $default:expr)?),* })?
        $name:literal $syntax:literal
    )*) => {
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub enum OpKind {
            /// A scalar, or a tensor with this value in every element.
            Constant(Literal),
            /// A tensor with the given elements, in row-major order.
            DenseConstant(Arc<[Literal]>),
            Binary(BinaryOp),
            Unary(UnaryOp),
            Cast(CastOp),
            /// One region, whose first block takes the arguments.
            Func { name: Arc<str>, public: bool, argument_attrs: Vec<Attrs>, result_types: Vec<Type> },
            /// Operands: lower, upper, step, initial values. The body takes the counter, then the carried values.
            For,
            /// Operand: the condition. Two regions; the second has no block when there is no `else`.
            If,
            /// Operands: the initial values. The first region ends in `Condition`, the second in `Yield`.
            While,
            /// One successor, whose arguments are the operands.
            Branch,
            /// Two successors. Operands: the condition, then each successor's arguments.
            CondBranch,
            $($(#[$doc])* $kind $({ $($field: $ty),* })?,)*
            /// An op that we only keep and print back.
            Unknown { name: Arc<str>, properties: Attrs },
        }

        $(const _: () = {
            let traits: &[Trait] = &[$($(Trait::$property),*)?];
            let writes = matches!(Class::$class, Class::Write);
            assert!(!writes || !traits.is_empty(), "a `Write` must say what it writes, or it would count as dead code");
        };)*

        impl OpKind {
            /// The name, with Triton 3.5's dialect prefix.
            pub fn name(&self) -> &str {
                match self {
                    OpKind::Constant(_) | OpKind::DenseConstant(_) => "arith.constant",
                    OpKind::Binary(op) => op.into(),
                    OpKind::Unary(op) => op.into(),
                    OpKind::Cast(op) => op.into(),
                    OpKind::Func { .. } => "tt.func",
                    OpKind::For => "scf.for",
                    OpKind::If => "scf.if",
                    OpKind::While => "scf.while",
                    OpKind::Branch => "cf.br",
                    OpKind::CondBranch => "cf.cond_br",
                    $(OpKind::$kind { .. } => $name,)*
                    OpKind::Unknown { name, .. } => name,
                }
            }

            /// The roles of its first operands. An op that takes a list has that after them.
            pub(super) fn operand_roles(&self) -> &'static [Role] {
                use OpKind::*;
                match self {
                    Constant(_) | DenseConstant(_) | Func { .. } | While | Branch | Unknown { .. } => &[],
                    Binary(_) => &[Role::Lhs, Role::Rhs],
                    Unary(_) | Cast(_) => &[Role::Source],
                    For => &[Role::Lower, Role::Upper, Role::Step],
                    If | CondBranch => &[Role::Condition],
                    $($kind { .. } => &[$(Role::$role),*],)*
                }
            }

            pub(super) fn traits(&self) -> &'static [Trait] {
                use OpKind::*;
                match self {
                    Constant(_) | DenseConstant(_) | Binary(_) | Unary(_) | Cast(_) => &[],
                    Func { .. } | For | If | While | Branch | CondBranch => &[],
                    Unknown { .. } => &[Trait::ReadsGlobal, Trait::WritesGlobal],
                    $($kind { .. } => &[$($(Trait::$property),*)?],)*
                }
            }

            /// `None` for an op without regions, and for an unknown one.
            pub fn regions(&self) -> Option<Regions> {
                use OpKind::*;
                match self {
                    Constant(_) | DenseConstant(_) | Binary(_) | Unary(_) | Cast(_) => None,
                    Branch | CondBranch | Unknown { .. } => None,
                    Func { .. } => Some(Regions::Function),
                    For => Some(Regions::CountedLoop),
                    If => Some(Regions::Alternatives),
                    While => Some(Regions::TestAndBody),
                    $($kind { .. } => None $(.or(Some(Regions::$regions)))?,)*
                }
            }

            /// The first of a row's fields that has this type.
            pub(super) fn field<T: Any>(&self) -> Option<&T> {
                match self {
                    $(OpKind::$kind $({ $($field),* })? => { $($(
                        if let Some(found) = <dyn Any>::downcast_ref::<T>($field) {
                            return Some(found);
                        }
                    )*)? })*
                    _ => {}
                }
                None
            }

            pub(super) fn class(&self) -> Class {
                use OpKind::*;
                match self {
                    Constant(_) | DenseConstant(_) | For | If | While => Class::Value,
                    Binary(_) | Unary(_) | Cast(_) => Class::Elementwise,
                    Branch | CondBranch => Class::Terminator,
                    Func { .. } | Unknown { .. } => Class::Pinned,
                    $($kind { .. } => Class::$class,)*
                }
            }

            /// The syntax of the table's row of this name. An empty one stands for the generic form.
            pub(super) fn syntax_in_table(name: &str) -> Option<&'static str> {
                match name {
                    $($name => Some($syntax),)*
                    _ => None,
                }
            }

            /// Builds the table's op of this name, taking its fields out of `attrs`.
            pub(super) fn from_table(name: &str, attrs: &mut Attrs) -> Result<Option<OpKind>, String> {
                Ok(Some(match name {
                    $($name => OpKind::$kind $({ $($field: take(attrs, $attr, None $(.or(Some($default)))?)?),* })?,)*
                    _ => return Ok(None),
                }))
            }

            /// The fields as attributes, without those that have their default.
            pub(super) fn fields(&self) -> Attrs {
                let mut attrs = Attrs::default();
                match self {
                    $(OpKind::$kind $({ $($field),* })? => { $($(
                        put(&mut attrs, $attr, $field, None $(.or(Some($default)))?);
                    )*)? })*
                    _ => {}
                }
                attrs
            }
        }
    };
}

ops! {
    CmpI(Lhs, Rhs): Elementwise { predicate: IntPredicate = "predicate" } "arith.cmpi" " @predicate, $0, $1& : %0"
    CmpF(Lhs, Rhs): Elementwise { predicate: FloatPredicate = "predicate" }
        "arith.cmpf" " @predicate, $0, $1?( fastmath<@fastmath..>)& : %0"
    /// The condition may be a scalar when the values are tensors.
    Select(Condition, IfTrue, IfFalse): Elementwise "arith.select" " $0, $1, $2& : %select"
    Fma(Lhs, Rhs, Accumulator): Elementwise "math.fma" " $0, $1, $2?( fastmath<@fastmath..>)& : %r"
    Poison(): Value "ub.poison" "& : %r"
    Assume(Condition): Pinned "llvm.intr.assume" " $0& : %0"
    /// One region of one block, which runs once and yields the results. A stage of a warp pipeline is one.
    ExecuteRegion(): Value regions Once { no_inline: bool = "no_inline" | false } "scf.execute_region" ""
    Yield(): Terminator "scf.yield" "&?( $0.. : %0..)"
    /// The other operands are the values for the loop's body and results.
    Condition(Condition): Terminator "scf.condition" "($0)&?( $1.. : %1..)"

    Return(): Terminator "tt.return" "&?( $0.. : %0..)"
    Call(): Pinned [ReadsGlobal, WritesGlobal] { callee: Arc<str> = "callee" } "tt.call" " @@callee($0..)& : %fn"
    ProgramId(): Value { axis: GridAxis = "axis" } "tt.get_program_id" " @axis& : %r"
    NumPrograms(): Value { axis: GridAxis = "axis" } "tt.get_num_programs" " @axis& : %r"
    MakeRange(): Value { start: i32 = "start", end: i32 = "end" } "tt.make_range" "& : %r"
    Splat(Source): Value "tt.splat" " $0& : %0 -> %r"
    Unsplat(Source): Value "tt.unsplat" " $0& : %0"
    ExpandDims(Source): Value { axis: usize = "axis" } "tt.expand_dims" " $0& : %0 -> %r"
    Broadcast(Source): Value "tt.broadcast" " $0& : %0 -> %r"
    Reshape(Source): Value {
        allow_reorder: bool = "allow_reorder" | false, efficient_layout: bool = "efficient_layout" | false
    }
        "tt.reshape" " $0?( @!allow_reorder)?( @!efficient_layout)& : %0 -> %r"
    Trans(Source): Value { order: Vec<usize> = "order" } "tt.trans" " $0& : %0 -> %r"
    Join(Lhs, Rhs): Value "tt.join" " $0, $1& : %0 -> %r"
    Split(Source): Value "tt.split" " $0& : %0 -> %r"
    Cat(Lhs, Rhs): Value "tt.cat" " $0, $1& : %0 -> %r"
    Gather(Source, Index): Value { axis: usize = "axis" } "tt.gather" " $0[$1]& : %fn"
    Histogram(Source): Value "tt.histogram" " $0?(, $mask)& : %0 -> %r"
    FpToFp(Source): Elementwise { rounding: Option<Rounding> = "rounding" | None }
        "tt.fp_to_fp" " $0&?(, rounding = @rounding) : %0 -> %r"
    ClampF(Source, Lower, Upper): Elementwise { nan: PropagateNan = "propagateNan" }
        "tt.clampf" " $0, $1, $2, propagateNan = @propagateNan& : %r"
    ExternElementwise(): Elementwise [MayBeImpure] { symbol: Arc<str> = "symbol" }
        "tt.extern_elementwise" "?( $0..)& : %fn"
    InlineAsm(): Elementwise [MayBeImpure] { text: Arc<str> = "asm_string" }
        "tt.elementwise_inline_asm" " @asm_string&?( $0.. : %0..) -> %r.."
    AddPtr(Address, Offsets): Elementwise "tt.addptr" " $0, $1& : %r, %1"
    Load(Address): Value [ReadsGlobal] { access: Access = "access" | Access::default() }
        "tt.load" " $0?(, $mask)?(, $other)@access& : %0"
    Store(Address, Value): Write [WritesGlobal] { access: Access = "access" | Access::default() }
        "tt.store" " $0, $1?(, $mask)@access& : %0"
    AtomicRmw(Address, Value): Value [ReadsGlobal, WritesGlobal, Atomic]
        { op: AtomicOp = "atomic_rmw_op", order: MemoryOrder = "sem", scope: Scope = "scope" }
        "tt.atomic_rmw" " @atomic_rmw_op, @sem, @scope, $0, $1?(, $mask)& : %fn"
    AtomicCas(Address, Expected, Value): Value [ReadsGlobal, WritesGlobal, Atomic]
        { order: MemoryOrder = "sem", scope: Scope = "scope" }
        "tt.atomic_cas" " @sem, @scope, $0, $1, $2& : %fn"
    Dot(Lhs, Rhs, Accumulator): Dot { precision: Precision = "inputPrecision" | Precision::Ieee }
        "tt.dot" " $0, $1, $2?(, inputPrecision = @inputPrecision)& : %0 * %1 -> %r"
    /// `a_along_k` says that fp4 pairs are packed along K.
    DotScaled(Lhs, Rhs, Accumulator): Dot {
        a_format: ScaledFormat = "a_elem_type", b_format: ScaledFormat = "b_elem_type", fast_math: bool = "fastMath",
        a_along_k: bool = "lhs_k_pack" | true, b_along_k: bool = "rhs_k_pack" | true
    } "tt.dot_scaled" " $0?( scale $a_scale), $1?( scale $b_scale), $2 lhs = @a_elem_type rhs = @b_elem_type& : \
        %0?(, %a_scale) * %1?(, %b_scale) -> %r"
    /// One region, which takes all the left values and then all the right ones.
    Reduce(): Value regions Combiner { axis: usize = "axis" } "tt.reduce" ""
    ReduceReturn(): Terminator "tt.reduce.return" " $0..& : %0.."
    Scan(): Value regions Combiner { axis: usize = "axis", reverse: bool = "reverse" } "tt.scan" ""
    ScanReturn(): Terminator "tt.scan.return" " $0..& : %0.."
    /// One region, which takes `pack` elements of each operand in turn, and gives as many of each result.
    MapElementwise(): Value regions Combiner { pack: usize = "pack" } "tt.map_elementwise" ""
    MapReturn(): Terminator "tt.map_elementwise.return" "&?( $0.. : %0..)"
    Assert(Condition): Pinned { message: Arc<str> = "message" } "tt.assert" " $0, @message& : %0"
    Print(): Pinned { prefix: Arc<str> = "prefix" } "tt.print" " @prefix&?( : $0.. : %0..)"
    DescriptorLoad(Address): Value [ReadsGlobal, UsesDescriptor] { access: Access = "access" | Access::default() }
        "tt.descriptor_load" " $0[$1..]@access& : %0 -> %r"
    DescriptorStore(Address, Value): Write [WritesGlobal, UsesDescriptor]
        "tt.descriptor_store" " $0[$2..], $1& : %0, %1"

    ConvertLayout(Source): Value "ttg.convert_layout" " $0& : %0 -> %r"
    Fp4ToFp(Source): Value { axis: usize = "axis" } "ttg.fp4_to_fp" " $0& : %0 -> %r"
    /// The value, which fills the buffer, may be left out.
    LocalAlloc(Value): Value [Allocates, WritesLds] "ttg.local_alloc" "?( $0..)& : %fn"
    LocalDealloc(Buffer): Pinned "ttg.local_dealloc" " $0& : %0"
    LocalLoad(Buffer): Value [ReadsLds] "ttg.local_load" " $0?( token $token)& : %0 -> %r"
    LocalStore(Value, Buffer): Write [WritesLds] "ttg.local_store" " $0, $1& : %0 -> %1"
    MemDescIndex(Buffer, Index): View "ttg.memdesc_index" " $0[$1]& : %0 -> %r"
    MemDescSubslice(Buffer): View { offsets: Vec<usize> = "offsets" }
        "ttg.memdesc_subslice" " $0[@offsets..]& : %0 -> %r"
    MemDescTrans(Buffer): View { order: Vec<usize> = "order" } "ttg.memdesc_trans" " $0& : %0 -> %r"
    MemDescReshape(Buffer): View "ttg.memdesc_reshape" " $0& : %0 -> %r"
    /// The same bytes with another shape, element type or layout.
    MemDescReinterpret(Buffer): View "ttg.memdesc_reinterpret" " $0& : %0 -> %r"
    /// Each element comes from its own place in the buffer, but for its coordinate along `axis`, which is its index.
    LocalGather(Buffer, Index): Value [ReadsLds] { axis: usize = "axis" }
        "ttg.local_gather" " $0[$1]?( token $token)& : %0, %1 -> %r"
    LocalScatter(Buffer, Value, Index): Write [WritesLds] { axis: usize = "axis" }
        "ttg.local_scatter" " $0[$2], $1?( token $token)& : %0, %2, %1"
    LocalAtomicScatter(Buffer, Value, Index): Value [ReadsLds, WritesLds, Atomic]
        { op: AtomicOp = "atomic_rmw_op", axis: usize = "axis" }
        "ttg.local_atomic_scatter_rmw" " @atomic_rmw_op, $0[$2], $1?(, $mask)& : %fn"
    /// Gives a token.
    AsyncCopy(Address, Buffer): Value [ReadsGlobal, WritesLds, JoinsCommitGroup]
        { access: Access = "access" | Access::default() }
        "ttg.async_copy_global_to_local" " $0, $1?( mask $mask)?( other $other)@access& : %0 -> ~1"
    /// Takes the copies' tokens.
    AsyncCommit(): Token "ttg.async_commit_group" "?( tokens $0..)&"
    /// Waits until at most `pending` commit groups are in flight. Takes their tokens.
    AsyncWait(): Token [Waits] { pending: usize = "num" } "ttg.async_wait" "?( $0..)&"
    GlobalScratchAlloc(): Value [Allocates] { bytes: usize = "nbytes", alignment: usize = "alignment" }
        "ttg.global_scratch_alloc" "& : %r"
    /// Every warp finishes its accesses to the fenced memory, then all meet.
    Barrier(): Pinned [Synchronises] { fenced: Fenced = "addrSpace" } "ttg.barrier" " @addrSpace&"
    WarpId(): Value "ttg.warp_id" "&"
    /// Its operand has an automatic layout, which must turn out to be the result's.
    SetAutoLayout(Source): Value "gluon.set_auto_layout" " $0& : %0 -> %r"

    /// A bare barrier: the warps meet, and nothing is fenced.
    SBarrier(): Pinned [Synchronises] "rocdl.s.barrier" "&"
    /// A bare barrier that only the warps with a true operand take.
    CondBarrier(Condition): Pinned [Synchronises] "amdgpu.cond_barrier" " $0&"
    /// A fence without a barrier. A release fence waits for the warp's own LDS accesses.
    Fence(): Pinned [Synchronises] { order: MemoryOrder = "ordering" }
        "llvm.fence" "?( syncscope(@syncscope\\)) @ordering&"
    /// The raw immediate of `s_waitcnt`.
    SWaitcnt(): Pinned [Synchronises] { bits: i32 = "bitfield" } "rocdl.s.waitcnt" " @bitfield&"
    /// Waits until at most so many of the warp's LDS accesses, global loads and global stores are in flight.
    CounterWait(): Pinned [Synchronises] {
        lds: Option<usize> = "ds" | None, loads: Option<usize> = "load" | None, stores: Option<usize> = "store" | None
    }
        "amdgpu.memory_counter_wait" "?( load(@load\\))?( store(@store\\))?( ds(@ds\\))&"
    /// An async wait as Triton's lowering leaves it, counting instructions.
    InstructionWait(): Token [Waits] { pending: usize = "num_inst" } "amdgpu.async_wait" "?( $0..)&"
    SetPrio(): Pinned [SetsPriority] { priority: usize = "priority" } "rocdl.s.setprio" " @priority&"
    /// `mask` lists the classes of instruction that LLVM may move across it.
    SchedBarrier(): Pinned [SteersScheduler] { mask: usize = "mask" } "rocdl.sched.barrier" " @mask&"
    SchedGroupBarrier(): Pinned [SteersScheduler]
        { mask: usize = "mask", size: usize = "size", group: usize = "groupId" }
        "rocdl.sched.group.barrier" " @mask, @size, @groupId&"
    SchedHint(): Pinned [SteersScheduler] "amdgpu.instruction_sched_hint" "&"
    ThreadId(): Value "rocdl.workitem.id.x" "& : %r"
    InThreadTranspose(Source): Value "amdgpu.in_thread_transpose" " $0& : %0 -> %r"
    /// The part of a tensor that starts at `offsets`. No element changes threads.
    ExtractSlice(Source): Value { offsets: Vec<usize> = "static_offsets" }
        "amdgpu.extract_slice" " $0 [@static_offsets..]& : %0 to %r"
    /// Its operands tile the result in row-major order. No element changes threads.
    Concat(): Value "amdgpu.concat" " $0..& : %0.. -> %r"
    UpcastMxfp(Source, Scale): Value { format: ScaledFormat = "fp_type", fast_math: bool = "fastMath" }
        "amdgpu.upcast_mxfp" " $0, $1 fp_type = @fp_type& : %0, %1 -> %r"
    /// Each scale serves one element of the result, or a run of them along `axis`.
    ScaledUpcastFp4(Source, Scale): Value { axis: usize = "axis" }
        "amdgpu.scaled_upcast_fp4" " $0 scale $1& : %0, %1 -> %r"
    ScaledUpcastFp8(Source, Scale): Value "amdgpu.scaled_upcast_fp8" " $0 scale $1& : %0, %1 -> %r"
    /// Divides each run of elements along `axis` by its scale, and packs the results in pairs along `axis`.
    ScaledDowncastFp4(Source, Scale): Value { axis: usize = "axis" }
        "amdgpu.scaled_downcast_fp4" " $0 scale $1& : %0, %1 -> %r"
    ScaledDowncastFp8(Source, Scale): Value { axis: usize = "axis" }
        "amdgpu.scaled_downcast_fp8" " $0 scale $1& : %0, %1 -> %r"
    /// Reads fp4 pairs that are packed along M or N, and gives them packed along K.
    LocalLoadPackedTransposed(Buffer): Value [ReadsLds]
        "amdgpu.local_load_packed_tranposed" " $0?( token $token)& : %0 -> %r"
    BufferLoad(Address, Offsets): Value [ReadsGlobal] { access: Access = "access" | Access::default() }
        "amdgpu.buffer_load" " $0[$1]?(, $mask)?(, $other)@access?( stride = $stride)& : %buffer%r"
    BufferStore(Address, Offsets, Value): Write [WritesGlobal] { access: Access = "access" | Access::default() }
        "amdgpu.buffer_store" " $2, $0[$1]?(, $mask)@access?( stride = $stride)& : %buffer%2"
    BufferAtomicRmw(Address, Offsets, Value): Value [ReadsGlobal, WritesGlobal, Atomic]
        { op: AtomicOp = "atomic_rmw_op", order: MemoryOrder = "sem", scope: Scope = "scope" }
        "amdgpu.buffer_atomic_rmw"
        " @atomic_rmw_op, @sem, @scope, $2, $0[$1]?(, $mask)?( stride = $stride)& : %buffer%r"
    BufferAtomicCas(Address, Offsets, Expected, Value): Value [ReadsGlobal, WritesGlobal, Atomic]
        { order: MemoryOrder = "sem", scope: Scope = "scope" }
        "amdgpu.buffer_atomic_cas" " @sem, @scope, $2, $3, $0[$1]?( stride = $stride)& : %buffer%r"
    /// Gives a token.
    BufferLoadToLocal(Address, Offsets, Buffer): Value [ReadsGlobal, WritesLds, JoinsCommitGroup]
        { access: Access = "access" | Access::default() } "amdgpu.buffer_load_to_local"
        " $0[$1]?( mask = $mask)?( other = $other)?( stride = $stride)@access@policy into $2& : \
        ~0[%1]?( %other) -> ~2"

    InitBarrier(Mbarrier): Pinned [WritesMbarrier] { count: usize = "count" } "ttng.init_barrier" " $0, @count& : %0"
    InvalBarrier(Mbarrier): Pinned [WritesMbarrier] "ttng.inval_barrier" " $0& : %0"
    BarrierExpect(Mbarrier, Pred): Pinned [WritesMbarrier] { bytes: usize = "size" }
        "ttng.barrier_expect" " $0, @size&, $1 : %0"
    /// The other operands are the buffers that it guards.
    WaitBarrier(Mbarrier, Phase): Pinned [Waits, ReadsMbarrier]
        "ttng.wait_barrier" " $0, $1?(, $pred)?( deps $2..)& : %0?(, %2..)"
    ArriveBarrier(Mbarrier): Pinned [WritesMbarrier] { count: usize = "count" }
        "ttng.arrive_barrier" " $0, @count?(, $pred)& : %0"
    TmaLoad(Address, Buffer, Mbarrier, Pred): Write [ReadsGlobal, WritesLds, UsesDescriptor]
        { access: Access = "access" | Access::default() }
        "ttng.async_tma_copy_global_to_local" " $0[$4..] $1, $2, $3@access& : %0, %2 -> %1"
    TmaStore(Address, Buffer): Write [ReadsLds, WritesGlobal, UsesDescriptor]
        "ttng.async_tma_copy_local_to_global" " $0[$2..] $1& : %0, %1"
    TmaStoreWait(): Pinned [Waits] { pending: usize = "pendings" } "ttng.async_tma_store_wait" "&"
    FenceAsyncShared(): Pinned { cluster: bool = "bCluster" } "ttng.fence_async_shared" "&"
    /// A is a tensor or a buffer, and B a buffer.
    WarpGroupDot(Lhs, Rhs, Accumulator): Dot [ReadsLds]
        { precision: Precision = "inputPrecision" | Precision::Ieee, is_async: bool = "isAsync" | false }
        "ttng.warp_group_dot" " $0, $1, $2?(, $use_acc)& : %0 * %1 -> %r"
    /// Gives its operands back once at most `pending` dots are in flight.
    WarpGroupDotWait(): Pinned [Waits, EndsLdsReads] { pending: usize = "pendings" }
        "ttng.warp_group_dot_wait" " $0..& : %0.."

    /// The LDS offsets of the tracked buffers, or of the tracked mbarriers.
    BufferPointers(): Value { offsets: Vec<usize> = "offsets" }
        "tti.experimental_buffer_pointers" " [@offsets..], shared_mem& : %r"
    SetWriteState(Buffer, BufferTable, WriteState): Pinned {
        state: Type = "writeStateType", pipelined: bool = "hwPipelined"
    } "tti.experimental_set_write_state"
        " $0{$1, $2(@writeStateType)}?(, $pred) pipelined @hwPipelined& : ~0, %1, %2"
    CommitWriteWithBarrier(Mbarrier, MbarrierTable, WriteBarriers, WriteState): Pinned
        { barriers: Type = "writeBarsType", state: Type = "writeStateType" }
        "tti.experimental_commit_write_with_barrier"
        " $0{$1, $2(@writeBarsType), $3(@writeStateType)}?(, $pred)& : ~0, %1, %2, %3"
    SetReadBarrier(Buffer, Mbarrier, BufferTable, MbarrierTable, ReadBarriers): Pinned
        { barriers: Type = "readBarsType" } "tti.experimental_set_read_barrier"
        " $0, $1{$2, $3, $4(@readBarsType)}?(, $pred)& : ~0, ~1, %2, %3, %4"
    ClearWriteBarrier(Mbarrier, MbarrierTable, WriteBarriers, WriteState): Pinned
        { barriers: Type = "writeBarsType", state: Type = "writeStateType" }
        "tti.experimental_clear_write_barrier"
        " $0{$1, $2(@writeBarsType), $3(@writeStateType)}?(, $pred)& : ~0, %1, %2, %3"
    ClearReadBarrier(Mbarrier, MbarrierTable, ReadBarriers): Pinned { barriers: Type = "readBarsType" }
        "tti.experimental_clear_read_barrier"
        " $0{$1, $2(@readBarsType)}?(, $pred)& : ~0, %1, %2"
    CheckWriteState(Buffer, BufferTable, WriteBarriers, WriteState): Pinned {
        barriers: Type = "writeBarsType", state: Type = "writeStateType", pipelined: bool = "hwPipelined"
    }
        "tti.experimental_check_write_state"
        " $0{$1, $2(@writeBarsType), $3(@writeStateType)}?(, $pred) pipelined @hwPipelined& : ~0, %1, %2, %3"
    CheckReadBarriers(Buffer, BufferTable, ReadBarriers): Pinned { barriers: Type = "readBarsType" }
        "tti.experimental_check_read_barriers"
        " $0{$1, $2(@readBarsType)}?(, $pred)& : ~0, %1, %2"
    CheckBarrierWritesCleared(Mbarrier, MbarrierTable, WriteBarriers): Pinned {
        barriers: Type = "writeBarsType"
    } "tti.experimental_check_barrier_writes_cleared"
        " $0{$1, $2(@writeBarsType)}?(, $pred)& : ~0, %1, %2"
    StageAccessForCommit(Buffer, BufferTable, Commits): Pinned { commits: Type = "outstandingCommitsType" }
        "tti.experimental_stage_access_for_commit"
        " $0{$1, $2(@outstandingCommitsType)}?(, $pred)& : ~0, %1, %2"
    CommitAccesses(Commits): Pinned { commits: Type = "outstandingCommitsType" } "tti.experimental_commit_accesses"
        "{$0(@outstandingCommitsType)}?(, $pred)& : %0"
    ClearOutstandingCommits(Commits): Pinned
        { commits: Type = "outstandingCommitsType", pending: usize = "outstandingNum" }
        "tti.experimental_clear_outstanding_commits" "{$0(@outstandingCommitsType)}, @outstandingNum?(, $pred)& : %0"
    CheckOutstandingCommits(Buffer, BufferTable, Commits): Pinned
        { commits: Type = "outstandingCommitsType", access: Arc<str> = "pendingAccessType" }
        "tti.experimental_check_outstanding_commits"
        " $0{$1, $2(@outstandingCommitsType)}, @pendingAccessType?(, $pred)& : ~0, %1, %2"
    /// Fails unless all of a thread's elements hold, or with `any`, one of them.
    AssertInThread(Condition): Pinned { message: Arc<str> = "message", any: bool = "check_any" }
        "tti.experimental_assert_in_thread" " $0, @message& : %0"
}
