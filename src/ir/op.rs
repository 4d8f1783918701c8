//! Every op that we know: its class, its typed fields, its name and its syntax, in one table.
//!
//! A row reads `Kind: Class { field: Type = "attribute" | default } "name" "syntax"`. The syntax is a
//! template that both the parser and the printer follow; `template.rs` explains it. `$0`, `$1` and
//! so on give the order of the operands, and `$mask` is an optional one with that [`Role`].

use std::sync::Arc;

use strum::{Display, EnumString};

use super::keywords::*;
use super::property::{put, take};
use super::{Attrs, Literal, Type};

/// What an optional operand is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Mask,
    /// The value of masked-off elements.
    Other,
    Stride,
    Token,
    AScale,
    BScale,
    /// A scalar condition, without which the op does nothing.
    Pred,
    /// Whether an asynchronous dot adds to its accumulator.
    UseAcc,
}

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

/// What an op gives, and whether it may go when nothing uses it. `effects.rs` adds the memory that it touches.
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

macro_rules! ops {
    ($(
        $(#[$doc:meta])*
        $kind:ident: $class:ident $({ $($field:ident: $ty:ty = $attr:literal $(| $default:expr)?),* })?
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
    CmpI: Elementwise { predicate: IntPredicate = "predicate" } "arith.cmpi" " @predicate, $0, $1& : %0"
    CmpF: Elementwise { predicate: FloatPredicate = "predicate" }
        "arith.cmpf" " @predicate, $0, $1?( fastmath<@fastmath..>)& : %0"
    /// The condition may be a scalar when the values are tensors.
    Select: Elementwise "arith.select" " $0, $1, $2& : %select"
    Fma: Elementwise "math.fma" " $0, $1, $2& : %r"
    Poison: Value "ub.poison" "& : %r"
    Assume: Pinned "llvm.intr.assume" " $0& : %0"
    Yield: Terminator "scf.yield" "&?( $0.. : %0..)"
    /// Operands: whether to go on, then the values for the loop's body and results.
    Condition: Terminator "scf.condition" "($0)&?( $1.. : %1..)"

    Return: Terminator "tt.return" "&?( $0.. : %0..)"
    Call: Pinned { callee: Arc<str> = "callee" } "tt.call" " @@callee($0..)& : %fn"
    ProgramId: Value { axis: GridAxis = "axis" } "tt.get_program_id" " @axis& : %r"
    NumPrograms: Value { axis: GridAxis = "axis" } "tt.get_num_programs" " @axis& : %r"
    MakeRange: Value { start: i32 = "start", end: i32 = "end" } "tt.make_range" "& : %r"
    Splat: Value "tt.splat" " $0& : %0 -> %r"
    Unsplat: Value "tt.unsplat" " $0& : %0"
    ExpandDims: Value { axis: usize = "axis" } "tt.expand_dims" " $0& : %0 -> %r"
    Broadcast: Value "tt.broadcast" " $0& : %0 -> %r"
    Reshape: Value {
        allow_reorder: bool = "allow_reorder" | false, efficient_layout: bool = "efficient_layout" | false
    }
        "tt.reshape" " $0?( @!allow_reorder)?( @!efficient_layout)& : %0 -> %r"
    Trans: Value { order: Vec<usize> = "order" } "tt.trans" " $0& : %0 -> %r"
    Join: Value "tt.join" " $0, $1& : %0 -> %r"
    Split: Value "tt.split" " $0& : %0 -> %r"
    Cat: Value "tt.cat" " $0, $1& : %0 -> %r"
    Gather: Value { axis: usize = "axis" } "tt.gather" " $0[$1]& : %fn"
    Histogram: Value "tt.histogram" " $0?(, $mask)& : %0 -> %r"
    FpToFp: Elementwise { rounding: Option<Rounding> = "rounding" | None }
        "tt.fp_to_fp" " $0&?(, rounding = @rounding) : %0 -> %r"
    /// Operands: value, least, greatest.
    ClampF: Elementwise { nan: PropagateNan = "propagateNan" }
        "tt.clampf" " $0, $1, $2, propagateNan = @propagateNan& : %r"
    ExternElementwise: Elementwise { symbol: Arc<str> = "symbol" } "tt.extern_elementwise" "?( $0..)& : %fn"
    InlineAsm: Elementwise { text: Arc<str> = "asm_string" }
        "tt.elementwise_inline_asm" " @asm_string&?( $0.. : %0..) -> %r.."
    AddPtr: Elementwise "tt.addptr" " $0, $1& : %r, %1"
    Load: Value { access: Access = "access" | Access::default() } "tt.load" " $0?(, $mask)?(, $other)@access& : %0"
    /// Operands: pointers, values.
    Store: Write { access: Access = "access" | Access::default() } "tt.store" " $0, $1?(, $mask)@access& : %0"
    /// Operands: pointers, values.
    AtomicRmw: Value { op: AtomicOp = "atomic_rmw_op", order: MemoryOrder = "sem", scope: Scope = "scope" }
        "tt.atomic_rmw" " @atomic_rmw_op, @sem, @scope, $0, $1?(, $mask)& : %fn"
    /// Operands: pointers, expected values, new values.
    AtomicCas: Value { order: MemoryOrder = "sem", scope: Scope = "scope" }
        "tt.atomic_cas" " @sem, @scope, $0, $1, $2& : %fn"
    /// Operands: A, B, accumulator.
    Dot: Dot { precision: Precision = "inputPrecision" | Precision::Ieee }
        "tt.dot" " $0, $1, $2?(, inputPrecision = @inputPrecision)& : %0 * %1 -> %r"
    /// Operands: A, B, accumulator. `a_along_k` says that fp4 pairs are packed along K.
    DotScaled: Dot {
        a_format: ScaledFormat = "a_elem_type", b_format: ScaledFormat = "b_elem_type", fast_math: bool = "fastMath",
        a_along_k: bool = "lhs_k_pack" | true, b_along_k: bool = "rhs_k_pack" | true
    } "tt.dot_scaled" " $0?( scale $a_scale), $1?( scale $b_scale), $2 lhs = @a_elem_type rhs = @b_elem_type& : \
        %0?(, %a_scale) * %1?(, %b_scale) -> %r"
    /// One region, which takes all the left values and then all the right ones.
    Reduce: Value { axis: usize = "axis" } "tt.reduce" ""
    ReduceReturn: Terminator "tt.reduce.return" " $0..& : %0.."
    Scan: Value { axis: usize = "axis", reverse: bool = "reverse" } "tt.scan" ""
    ScanReturn: Terminator "tt.scan.return" " $0..& : %0.."
    Assert: Pinned { message: Arc<str> = "message" } "tt.assert" " $0, @message& : %0"
    Print: Pinned { prefix: Arc<str> = "prefix" } "tt.print" " @prefix&?( : $0.. : %0..)"
    /// Operands: descriptor, coordinates.
    DescriptorLoad: Value { access: Access = "access" | Access::default() }
        "tt.descriptor_load" " $0[$1..]@access& : %0 -> %r"
    /// Operands: descriptor, values, coordinates.
    DescriptorStore: Write "tt.descriptor_store" " $0[$2..], $1& : %0, %1"

    ConvertLayout: Value "ttg.convert_layout" " $0& : %0 -> %r"
    Fp4ToFp: Value { axis: usize = "axis" } "ttg.fp4_to_fp" " $0& : %0 -> %r"
    /// No operand, or the tensor that fills the buffer.
    LocalAlloc: Value "ttg.local_alloc" "?( $0..)& : %fn"
    LocalDealloc: Pinned "ttg.local_dealloc" " $0& : %0"
    LocalLoad: Value "ttg.local_load" " $0?( token $token)& : %0 -> %r"
    /// Operands: values, buffer.
    LocalStore: Write "ttg.local_store" " $0, $1& : %0 -> %1"
    MemDescIndex: View "ttg.memdesc_index" " $0[$1]& : %0 -> %r"
    MemDescSubslice: View { offsets: Vec<usize> = "offsets" } "ttg.memdesc_subslice" " $0[@offsets..]& : %0 -> %r"
    MemDescTrans: View { order: Vec<usize> = "order" } "ttg.memdesc_trans" " $0& : %0 -> %r"
    MemDescReshape: View "ttg.memdesc_reshape" " $0& : %0 -> %r"
    /// Operands: pointers, buffer. Gives a token.
    AsyncCopy: Value { access: Access = "access" | Access::default() }
        "ttg.async_copy_global_to_local" " $0, $1?( mask $mask)?( other $other)@access& : %0 -> ~1"
    /// Operands: the copies' tokens. Gives a token.
    AsyncCommit: Token "ttg.async_commit_group" "?( tokens $0..)&"
    /// Waits until at most `pending` commit groups are in flight. Operands: tokens. Gives a token.
    AsyncWait: Token { pending: usize = "num" } "ttg.async_wait" "?( $0..)&"
    GlobalScratchAlloc: Value { bytes: usize = "nbytes", alignment: usize = "alignment" }
        "ttg.global_scratch_alloc" "& : %r"
    /// Every warp finishes its accesses to the fenced memory, then all meet.
    Barrier: Pinned { fenced: Fenced = "addrSpace" } "ttg.barrier" " @addrSpace&"

    /// A bare barrier: the warps meet, and nothing is fenced.
    SBarrier: Pinned "rocdl.s.barrier" "&"
    /// A bare barrier that only the warps with a true operand take.
    CondBarrier: Pinned "amdgpu.cond_barrier" " $0&"
    /// A fence without a barrier. A release fence waits for the warp's own LDS accesses.
    Fence: Pinned { order: MemoryOrder = "ordering" } "llvm.fence" "?( syncscope(@syncscope\\)) @ordering&"
    /// The raw immediate of `s_waitcnt`.
    SWaitcnt: Pinned { bits: i32 = "bitfield" } "rocdl.s.waitcnt" " @bitfield&"
    /// Waits until at most so many of the warp's LDS accesses, global loads and global stores are in flight.
    CounterWait: Pinned {
        lds: Option<usize> = "ds" | None, loads: Option<usize> = "load" | None, stores: Option<usize> = "store" | None
    }
        "amdgpu.memory_counter_wait" "?( load(@load\\))?( store(@store\\))?( ds(@ds\\))&"
    /// An async wait as Triton's lowering leaves it, counting instructions.
    InstructionWait: Token { pending: usize = "num_inst" } "amdgpu.async_wait" "?( $0..)&"
    SetPrio: Pinned { priority: usize = "priority" } "rocdl.s.setprio" " @priority&"
    /// `mask` lists the classes of instruction that LLVM may move across it.
    SchedBarrier: Pinned { mask: usize = "mask" } "rocdl.sched.barrier" " @mask&"
    SchedGroupBarrier: Pinned { mask: usize = "mask", size: usize = "size", group: usize = "groupId" }
        "rocdl.sched.group.barrier" " @mask, @size, @groupId&"
    SchedHint: Pinned "amdgpu.instruction_sched_hint" "&"
    ThreadId: Value "rocdl.workitem.id.x" "& : %r"
    InThreadTranspose: Value "amdgpu.in_thread_transpose" " $0& : %0 -> %r"
    /// Operands: values, scales.
    UpcastMxfp: Value { format: ScaledFormat = "fp_type", fast_math: bool = "fastMath" }
        "amdgpu.upcast_mxfp" " $0, $1 fp_type = @fp_type& : %0, %1 -> %r"
    /// Operands: packed values, one scale per result element.
    ScaledUpcastFp4: Value { axis: usize = "axis" } "amdgpu.scaled_upcast_fp4" " $0 scale $1& : %0, %1 -> %r"
    ScaledUpcastFp8: Value "amdgpu.scaled_upcast_fp8" " $0 scale $1& : %0, %1 -> %r"
    /// Reads fp4 pairs that are packed along M or N, and gives them packed along K.
    LocalLoadPackedTransposed: Value "amdgpu.local_load_packed_tranposed" " $0?( token $token)& : %0 -> %r"
    /// Operands: base pointer, offsets in elements.
    BufferLoad: Value { access: Access = "access" | Access::default() }
        "amdgpu.buffer_load" " $0[$1]?(, $mask)?(, $other)@access?( stride = $stride)& : %buffer%r"
    /// Operands: base pointer, offsets in elements, values.
    BufferStore: Write { access: Access = "access" | Access::default() }
        "amdgpu.buffer_store" " $2, $0[$1]?(, $mask)@access?( stride = $stride)& : %buffer%2"
    /// Operands: base pointer, offsets in elements, values.
    BufferAtomicRmw: Value { op: AtomicOp = "atomic_rmw_op", order: MemoryOrder = "sem", scope: Scope = "scope" }
        "amdgpu.buffer_atomic_rmw"
        " @atomic_rmw_op, @sem, @scope, $2, $0[$1]?(, $mask)?( stride = $stride)& : %buffer%r"
    /// Operands: base pointer, offsets in elements, buffer. Gives a token.
    BufferLoadToLocal: Value { access: Access = "access" | Access::default() } "amdgpu.buffer_load_to_local"
        " $0[$1]?( mask = $mask)?( other = $other)?( stride = $stride)@access into $2& : ~0[%1]?( %other) -> ~2"

    InitBarrier: Pinned { count: usize = "count" } "ttng.init_barrier" " $0, @count& : %0"
    InvalBarrier: Pinned "ttng.inval_barrier" " $0& : %0"
    /// Operands: mbarrier, predicate.
    BarrierExpect: Pinned { bytes: usize = "size" } "ttng.barrier_expect" " $0, @size&, $1 : %0"
    /// Operands: mbarrier, phase, the buffers that it guards.
    WaitBarrier: Pinned "ttng.wait_barrier" " $0, $1?(, $pred)?( deps $2..)& : %0?(, %2..)"
    ArriveBarrier: Pinned { count: usize = "count" } "ttng.arrive_barrier" " $0, @count?(, $pred)& : %0"
    /// Operands: descriptor, buffer, mbarrier, predicate, coordinates.
    TmaLoad: Write { access: Access = "access" | Access::default() }
        "ttng.async_tma_copy_global_to_local" " $0[$4..] $1, $2, $3@access& : %0, %2 -> %1"
    /// Operands: descriptor, buffer, coordinates.
    TmaStore: Write "ttng.async_tma_copy_local_to_global" " $0[$2..] $1& : %0, %1"
    TmaStoreWait: Pinned { pending: usize = "pendings" } "ttng.async_tma_store_wait" "&"
    FenceAsyncShared: Pinned { cluster: bool = "bCluster" } "ttng.fence_async_shared" "&"
    /// Operands: A (a tensor or a buffer), B (a buffer), accumulator.
    WarpGroupDot: Dot { precision: Precision = "inputPrecision" | Precision::Ieee, is_async: bool = "isAsync" | false }
        "ttng.warp_group_dot" " $0, $1, $2?(, $use_acc)& : %0 * %1 -> %r"
    /// Gives its operands back once at most `pending` dots are in flight.
    WarpGroupDotWait: Pinned { pending: usize = "pendings" } "ttng.warp_group_dot_wait" " $0..& : %0.."

    /// The LDS offsets of the tracked buffers, or of the tracked mbarriers.
    BufferPointers: Value { offsets: Vec<usize> = "offsets" }
        "tti.experimental_buffer_pointers" " [@offsets..], shared_mem& : %r"
    /// Operands: buffer, buffer pointers, write state.
    SetWriteState: Pinned {
        state: Type = "writeStateType", pipelined: bool = "hwPipelined"
    } "tti.experimental_set_write_state"
        " $0{$1, $2(@writeStateType)}?(, $pred) pipelined @hwPipelined& : ~0, %1, %2"
    /// Operands: mbarrier, mbarrier pointers, write barriers, write state.
    CommitWriteWithBarrier: Pinned { barriers: Type = "writeBarsType", state: Type = "writeStateType" }
        "tti.experimental_commit_write_with_barrier"
        " $0{$1, $2(@writeBarsType), $3(@writeStateType)}?(, $pred)& : ~0, %1, %2, %3"
    /// Operands: buffer, mbarrier, buffer pointers, mbarrier pointers, read barriers.
    SetReadBarrier: Pinned { barriers: Type = "readBarsType" } "tti.experimental_set_read_barrier"
        " $0, $1{$2, $3, $4(@readBarsType)}?(, $pred)& : ~0, ~1, %2, %3, %4"
    /// Operands: mbarrier, mbarrier pointers, write barriers, write state.
    ClearWriteBarrier: Pinned { barriers: Type = "writeBarsType", state: Type = "writeStateType" }
        "tti.experimental_clear_write_barrier"
        " $0{$1, $2(@writeBarsType), $3(@writeStateType)}?(, $pred)& : ~0, %1, %2, %3"
    /// Operands: mbarrier, mbarrier pointers, read barriers.
    ClearReadBarrier: Pinned { barriers: Type = "readBarsType" } "tti.experimental_clear_read_barrier"
        " $0{$1, $2(@readBarsType)}?(, $pred)& : ~0, %1, %2"
    /// Operands: buffer, buffer pointers, write barriers, write state.
    CheckWriteState: Pinned {
        barriers: Type = "writeBarsType", state: Type = "writeStateType", pipelined: bool = "hwPipelined"
    }
        "tti.experimental_check_write_state"
        " $0{$1, $2(@writeBarsType), $3(@writeStateType)}?(, $pred) pipelined @hwPipelined& : ~0, %1, %2, %3"
    /// Operands: buffer, buffer pointers, read barriers.
    CheckReadBarriers: Pinned { barriers: Type = "readBarsType" } "tti.experimental_check_read_barriers"
        " $0{$1, $2(@readBarsType)}?(, $pred)& : ~0, %1, %2"
    /// Operands: mbarrier, mbarrier pointers, write barriers.
    CheckBarrierWritesCleared: Pinned {
        barriers: Type = "writeBarsType"
    } "tti.experimental_check_barrier_writes_cleared"
        " $0{$1, $2(@writeBarsType)}?(, $pred)& : ~0, %1, %2"
    /// Operands: buffer, buffer pointers, outstanding commits.
    StageAccessForCommit: Pinned { commits: Type = "outstandingCommitsType" } "tti.experimental_stage_access_for_commit"
        " $0{$1, $2(@outstandingCommitsType)}?(, $pred)& : ~0, %1, %2"
    /// Operand: outstanding commits.
    CommitAccesses: Pinned { commits: Type = "outstandingCommitsType" } "tti.experimental_commit_accesses"
        "{$0(@outstandingCommitsType)}?(, $pred)& : %0"
    /// Operand: outstanding commits.
    ClearOutstandingCommits: Pinned { commits: Type = "outstandingCommitsType", pending: usize = "outstandingNum" }
        "tti.experimental_clear_outstanding_commits" "{$0(@outstandingCommitsType)}, @outstandingNum?(, $pred)& : %0"
    /// Operands: buffer, buffer pointers, outstanding commits.
    CheckOutstandingCommits: Pinned { commits: Type = "outstandingCommitsType", access: Arc<str> = "pendingAccessType" }
        "tti.experimental_check_outstanding_commits"
        " $0{$1, $2(@outstandingCommitsType)}, @pendingAccessType?(, $pred)& : ~0, %1, %2"
    /// Fails unless all of a thread's elements hold, or with `any`, one of them.
    AssertInThread: Pinned { message: Arc<str> = "message", any: bool = "check_any" }
        "tti.experimental_assert_in_thread" " $0, @message& : %0"
}
