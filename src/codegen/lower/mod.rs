//! Lowers a kernel, op by op, to the program of one thread.
//!
//! A tensor becomes the values in a thread's registers, in its layout's order. A scalar is one value, a buffer in
//! LDS is two (see [`lds`]), and a token is none.

mod atomic;
mod control;
mod convert;
mod copy;
mod dot;
mod downcast;
mod elementwise;
mod float;
mod gather;
mod global;
mod indexed;
mod lds;
mod loops;
mod math;
mod matrix;
mod reduce;
mod sanitize;
mod scan;
mod shuffle;
mod sync;
mod thread;
mod upcast;
mod window;

use std::rc::Rc;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::attributes;
use super::llvm::{Accumulators, Argument, Kernel};
use super::ssa::{self, Graph, Space, Ty, Unit, Val};
use crate::analysis::axis::Axes;
use crate::ir::{BlockId, Element, Error, Module, OpId, OpKind, Result, Role, Type, Use, Value};
use crate::layout::{LinearMap, RegisterLayout, Shape};
use crate::passes::CodegenOptions;
use crate::target::{Arch, Family, InstructionSet, Scalar};

/// The most steps that lowering may take, where a step makes a node or visits an op.
const MAX_STEPS: usize = 1 << 21;

/// The most LLVM instructions of a kernel. The largest GEMMs have a few thousand, and LLVM would take minutes.
const MAX_INSTRUCTIONS: usize = 100_000;

/// The most elements of one tensor in a thread: eight times what fits in its registers.
const MAX_REGISTERS: usize = 1 << 14;

const SMALLER: &str = "use a smaller tile or more warps";

const UNKNOWN_OP: &str = "the code generator does not know this op";

/// The order of a dot's matrix instructions.
#[derive(Clone, Copy)]
pub enum DotOrder {
    /// One step along K for every tile, then the next. No instruction waits for the one before it.
    ByDepth,
    /// All the steps of one tile, then the next tile. Partial sums die at once, which eases register allocation.
    ByTile,
}

type Values = Rc<[Val]>;

struct Lowering<'a> {
    module: &'a Module,
    family: Family,
    isa: &'static InstructionSet,
    flushes_denormals: bool,
    hints_attention: bool,
    dot_order: DotOrder,
    /// The bits of a thread's index that give its lane, and the ones above that give its warp.
    lane_bits: usize,
    warp_bits: usize,
    axes: Axes,
    uses: SecondaryMap<Value, Vec<Use>>,
    /// Whether the kernel copies straight to LDS anywhere.
    has_copies: bool,
    /// Whether some copy had to go through registers.
    has_staged_copies: bool,
    /// Whether no dot or loop follows the op in its block, and that is not an innermost loop's.
    is_in_epilogue: bool,
    accumulators: Accumulators,
    /// How many ops have been lowered, counting each time.
    visits: usize,
    graph: Graph,
    values: SecondaryMap<Value, Option<Values>>,
    layouts: FxHashMap<&'a Type, Rc<RegisterLayout>>,
    loops: loops::Loops,
    /// The op that is being lowered.
    op: OpId,
}

/// The debug table's line for an op. Line 0 means none.
pub fn line_of(op: OpId) -> u32 {
    op.index() as u32 + 1
}

pub fn op_at(line: u32) -> Option<OpId> {
    Some(OpId::new(line.checked_sub(1)? as usize))
}

pub fn lower(
    module: &Module,
    arch: Arch,
    warps: usize,
    options: &CodegenOptions,
    dot_order: DotOrder,
) -> Result<Kernel> {
    let family = arch.family();
    let warp_size = arch.warp_size();
    let module = &*crate::passes::sanitizer::carry_tables(module);
    let function = module.kernel()?;
    let Some(isa) = arch.instruction_set() else {
        let cause = format!("wavepong emits AMD code only, and this module is for NVIDIA's {arch}");
        return Err(module.error(function, cause));
    };
    let most_threads = arch.resources().workgroup_threads;
    if !warps.is_power_of_two() || warps > most_threads / warp_size {
        let needs = format!("a workgroup needs a power of two of warps and at most {most_threads} threads");
        return Err(module.error(function, format!("{needs}, not {warps} warps of {warp_size}")));
    }
    let attributes =
        attributes::requested(options, isa.pairs_compute_units).map_err(|refusal| module.error(function, refusal))?;
    let mut lowering = Lowering {
        module,
        family,
        isa,
        flushes_denormals: attributes::flush_denormals(&attributes),
        hints_attention: options.schedule_hints.iter().any(|hint| hint == CodegenOptions::ATTENTION_HINT),
        dot_order,
        lane_bits: warp_size.ilog2() as usize,
        warp_bits: warps.ilog2() as usize,
        axes: Axes::of(module),
        uses: module.uses(),
        has_copies: module.walk_inside(function).iter().any(|&op| module[op].kind.is_copy()),
        has_staged_copies: false,
        is_in_epilogue: false,
        accumulators: Accumulators::default(),
        visits: 0,
        graph: Graph::default(),
        values: SecondaryMap::new(),
        layouts: FxHashMap::default(),
        loops: loops::Loops::default(),
        op: function,
    };
    let arguments = lowering.arguments(function)?;
    lowering.function(function)?;
    lowering.count_copies();
    lowering.harden_fences();
    let placement = ssa::place::place(&mut lowering.graph);
    if placement.instructions.len() > MAX_INSTRUCTIONS {
        lowering.visit(function);
        return Err(lowering.too_large());
    }
    Ok(Kernel {
        name: module.function_name(function).to_owned(),
        arguments,
        graph: lowering.graph,
        placement,
        accumulators: lowering.accumulators,
        fp_fusion: options.fp_fusion,
        attributes,
    })
}

/// The type in which a register holds an element.
fn register_type(element: Element) -> Ty {
    match element {
        Element::Pointer(_) => Ty::I64,
        Element::Scalar(Scalar::F16) => Ty::F16,
        Element::Scalar(Scalar::Bf16) => Ty::BF16,
        Element::Scalar(Scalar::F32) => Ty::F32,
        Element::Scalar(Scalar::F64) => Ty::F64,
        Element::Scalar(other) => Ty::int(other.bits()),
    }
}

/// The type in which memory holds what a register holds as `ty`.
fn memory_type(ty: Ty) -> Ty {
    if ty == Ty::I1 { Ty::I8 } else { ty }
}

impl<'a> Lowering<'a> {
    /// Declares the function's arguments, and after them Triton's two hidden scratch pointers.
    fn arguments(&mut self, function: OpId) -> Result<Vec<Argument>> {
        let pointer_to =
            |pointee| Argument { ty: Ty::of(Unit::Pointer(Space::Global)), type_name: format!("{pointee}*") };
        let mut declared = Vec::new();
        for (index, &argument) in self.module.arguments(function).iter().enumerate() {
            declared.push(match *self.module.ty(argument) {
                Type::Pointer(pointee) => pointer_to(pointee),
                Type::Scalar(scalar) => Argument { ty: register_type(scalar.into()), type_name: scalar.to_string() },
                _ => return Err(self.error("a kernel's arguments must be scalars or pointers")),
            });
            let value = self.graph.pure(ssa::Op::Argument(index), self.element_type(argument)?, &[]);
            if let Some(divisor @ 1..) =
                self.module.argument_attrs(argument).and_then(|attrs| attrs.int("tt.divisibility"))
            {
                self.graph.promise_zeros(value, divisor.trailing_zeros());
            }
            self.set(argument, [value]);
        }
        declared.extend([Scalar::I8; 2].map(pointer_to));
        Ok(declared)
    }

    /// Lowers a block but for its terminator, whose operands it returns.
    fn block(&mut self, block: BlockId) -> Result<Vec<Values>> {
        let outer = self.op;
        let Some((&terminator, ops)) = self.module[block].ops().split_last() else {
            return Ok(Vec::new());
        };
        let epilogue = self.epilogue_start(ops);
        for (position, &op) in ops.iter().enumerate() {
            self.visit(op);
            self.is_in_epilogue = position >= epilogue;
            self.lower_op()?;
            self.visits += 1;
            self.expect_room_for(0)?;
        }
        self.visit(outer);
        Ok(self.all(&self.module[terminator].operands))
    }

    /// Where the epilogue starts among the ops of one of the current op's blocks.
    fn epilogue_start(&self, ops: &[OpId]) -> usize {
        let is_innermost_loop = self.current().kind.is_loop() && self.is_innermost_loop();
        let is_inlined = matches!(self.current().kind, OpKind::ExecuteRegion { .. });
        if is_innermost_loop || is_inlined && !self.is_in_epilogue {
            return ops.len();
        }
        let is_heavy = |op: OpId| self.module[op].kind.is_dot() || self.module[op].kind.is_loop();
        let last = ops.iter().rposition(|&op| is_heavy(op) || self.module.walk_inside(op).into_iter().any(is_heavy));
        last.map_or(0, |position| position + 1)
    }

    fn expect_room_for(&self, nodes: usize) -> Result<()> {
        if self.graph.size() + self.visits + nodes > MAX_STEPS {
            return Err(self.too_large());
        }
        Ok(())
    }

    fn too_large(&self) -> Error {
        self.error(format!("each thread would run more than {MAX_INSTRUCTIONS} instructions without a loop; {SMALLER}"))
    }

    fn visit(&mut self, op: OpId) {
        self.op = op;
        self.graph.line = line_of(op);
    }

    #[rustfmt::skip]
    fn lower_op(&mut self) -> Result<()> {
        use OpKind::*;
        let op = self.current();
        let thread_bits = self.lane_bits + self.warp_bits;
        let result = match &op.kind {
            For => return self.for_loop(),
            If => return self.conditional(),
            While => return self.while_loop(),
            ExecuteRegion { .. } => return self.execute_region(),
            Reduce { axis } => return self.reduce(*axis),
            Scan { axis, reverse } => return self.scan(*axis, *reverse),
            MapElementwise { pack } => return self.map_elementwise(*pack),
            Split => return self.split(),
            ProgramId { axis } => {
                vec![self.graph.call(format!("llvm.amdgcn.workgroup.id.{axis}"), Ty::I32, &[])]
            }
            NumPrograms { axis } => vec![self.programs(*axis)],
            ThreadId => vec![self.thread()],
            WarpId => vec![self.of_thread(&LinearMap::identity(thread_bits).map(|bit| bit >> self.lane_bits))],
            MakeRange { start, .. } => self.range(*start)?,
            Constant(_) | DenseConstant(_) | Poison => self.constant()?,
            Splat => vec![self.scalar(op.source()); self.layout(op.result())?.registers()],
            Unsplat => vec![self.scalar(op.source())],
            AddPtr => self.add_pointers(&self.get(op.address()), op.address(), &self.get(op.offsets()))?,
            InlineAsm { .. } | Histogram => return Err(self.error("it can be explored, but not compiled")),
            Binary(_) | Unary(_) | Cast(_) | CmpI { .. } | CmpF { .. } | Select | Fma | FpToFp { .. } | ClampF { .. }
            | ExternElementwise { .. } => self.elementwise()?,
            ExpandDims { .. } | Broadcast | Reshape { .. } | Trans { .. } | InThreadTranspose => self.rearrange()?,
            ExtractSlice { offsets } => self.extract_slice(offsets)?,
            Concat => self.concat_tiles()?,
            Join => self.join()?,
            Gather { axis } => self.gather(*axis)?,
            Cat => self.concatenate()?,
            ConvertLayout => self.convert_layout()?,
            Load { access } | BufferLoad { access } => self.load(*access)?,
            Store { access } | BufferStore { access } => self.store(*access).map(|()| Vec::new())?,
            AtomicRmw { scope, .. } | BufferAtomicRmw { scope, .. } | AtomicCas { scope, .. }
            | BufferAtomicCas { scope, .. } => self.atomic(*scope)?,
            AsyncCopy { access } | BufferLoadToLocal { access } => self.copy(*access).map(|()| Vec::new())?,
            LocalAlloc => self.local_alloc()?,
            LocalLoad => self.layout(op.result()).and_then(|layout| self.local_load(op.buffer(), &layout))?,
            LocalStore => self.local_store(&self.get(op.value()), op.value(), op.buffer()).map(|()| Vec::new())?,
            LocalGather { axis } => self.local_gather(*axis)?,
            LocalScatter { axis } => self.local_scatter(*axis).map(|()| Vec::new())?,
            LocalAtomicScatter { axis, .. } => self.local_atomic(*axis)?,
            LocalLoadPackedTransposed => self.load_packed_transposed()?,
            MemDescIndex | MemDescSubslice { .. } | MemDescTrans { .. } | MemDescReshape
            | MemDescReinterpret => self.view()?,
            Dot { .. } | DotScaled { .. } => self.dot()?,
            Fp4ToFp { .. } | UpcastMxfp { .. } | ScaledUpcastFp4 { .. } | ScaledUpcastFp8 => self.upcast()?,
            ScaledDowncastFp4 { axis } | ScaledDowncastFp8 { axis } => self.downcast(*axis)?,
            SetAutoLayout => return Err(self.error("its layout has not been inferred")),
            BufferPointers { .. } | StageAccessForCommit { .. } | CommitAccesses { .. }
            | ClearOutstandingCommits { .. } | CheckOutstandingCommits { .. } | AssertInThread { .. }
            | Assert { .. } => self.sanitize()?,
            // Assumptions have already served the analysis of alignment, and printing takes a service of the host.
            LocalDealloc | Assume | SchedHint | Print { .. } => Vec::new(),
            Barrier { .. } | SBarrier | Fence { .. } | SWaitcnt { .. } | CounterWait { .. } | SetPrio { .. }
            | SchedBarrier { .. } | SchedGroupBarrier { .. } | CondBarrier | AsyncCommit | AsyncWait { .. }
            | InstructionWait { .. } => self.synchronise().map(|()| Vec::new())?,
            // NVIDIA's ops, and the tracking of its mbarriers.
            DescriptorLoad { .. } | DescriptorStore | InitBarrier { .. } | InvalBarrier | BarrierExpect { .. }
            | WaitBarrier | ArriveBarrier { .. } | TmaLoad { .. } | TmaStore | TmaStoreWait { .. }
            | FenceAsyncShared { .. } | WarpGroupDot { .. } | WarpGroupDotWait { .. } | SetWriteState { .. }
            | CommitWriteWithBarrier { .. } | SetReadBarrier { .. } | ClearWriteBarrier { .. }
            | ClearReadBarrier { .. } | CheckWriteState { .. } | CheckReadBarriers { .. }
            | CheckBarrierWritesCleared { .. } => return Err(self.error(UNKNOWN_OP)),
            // A terminator goes with its block, calls are inlined, and the sanitizer's scratch is in registers.
            Branch | CondBranch | Yield | Condition | Return | ReduceReturn | ScanReturn | MapReturn | Func { .. }
            | Call { .. } | GlobalScratchAlloc { .. } | Unknown { .. } => return Err(self.error(UNKNOWN_OP)),
        };
        if let Some(&value) = op.results.first() {
            self.set(value, result);
        }
        Ok(())
    }

    fn current(&self) -> &'a crate::ir::Op {
        &self.module[self.op]
    }

    fn error(&self, cause: impl ToString) -> Error {
        self.module.error(self.op, format!("cannot lower `{}`: {}", self.current().kind.name(), cause.to_string()))
    }

    fn set(&mut self, value: Value, values: impl Into<Values>) {
        self.values[value] = Some(values.into());
    }

    fn set_all(&mut self, values: &[Value], lowered: Vec<Values>) {
        for (&value, lowered) in values.iter().zip(lowered) {
            self.set(value, lowered);
        }
    }

    fn get(&self, value: Value) -> Values {
        self.values[value].clone().expect("the verifier has checked that a definition dominates its uses")
    }

    fn all(&self, values: &[Value]) -> Vec<Values> {
        values.iter().map(|&value| self.get(value)).collect()
    }

    fn scalar(&self, value: Value) -> Val {
        self.get(value)[0]
    }

    fn operand(&self, role: Role) -> Values {
        self.get(self.current().operand(role))
    }

    fn optional(&self, role: Role) -> Option<Values> {
        self.current().optional(role).map(|value| self.get(value))
    }

    fn element(&self, value: Value) -> Result<Element> {
        self.module.ty(value).element().ok_or_else(|| self.error("it has a value of a type that no register can hold"))
    }

    fn element_type(&self, value: Value) -> Result<Ty> {
        self.element(value).map(register_type)
    }

    /// The number format of a value; a pointer counts as its address.
    fn format(&self, value: Value) -> Scalar {
        self.module.ty(value).scalar().unwrap_or(Scalar::I64)
    }

    fn shape(&self, sizes: &[usize]) -> Result<Shape> {
        Shape::new(sizes).map_err(|error| self.error(error))
    }

    /// Who holds each element of a value. Every thread holds a scalar.
    fn layout(&mut self, value: Value) -> Result<Rc<RegisterLayout>> {
        let ty = self.module.ty(value);
        if let Some(known) = self.layouts.get(ty) {
            return Ok(known.clone());
        }
        let zeros = |bits| LinearMap::identity(bits).map(|_| 0);
        let layout = match ty.encoding() {
            Some(encoding) => encoding.in_registers(ty.shape()).map_err(|error| self.error(error))?,
            None if ty.is_tensor() => return Err(self.error("a tensor has no layout")),
            None => RegisterLayout {
                shape: self.shape(&[])?,
                register: zeros(0),
                lane: zeros(self.lane_bits),
                warp: zeros(self.warp_bits),
            },
        };
        if (layout.lane.bits(), layout.warp.bits()) != (self.lane_bits, self.warp_bits) {
            let warps = layout.warp.size();
            let lanes = layout.lane.size();
            return Err(
                self.error(format!("a layout is for {warps} warps of {lanes} lanes, which the kernel does not have"))
            );
        }
        if layout.registers() > MAX_REGISTERS {
            return Err(self.error(format!(
                "each thread would hold {} elements of a tensor, and the limit is {MAX_REGISTERS}; {SMALLER}",
                layout.registers()
            )));
        }
        Ok(self.layouts.entry(ty).or_insert(Rc::new(layout)).clone())
    }
}
