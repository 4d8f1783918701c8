//! Executes one op for one cohort: hands it to the file that knows its kind.

use std::iter::repeat_n;

use super::placement::Warps;
use super::shape::moves_elements;
use super::slice::Probe;
use super::value::{Data, Elements, Number, View};
use super::workgroup::{Cohort, Mode, Workgroup};
use super::{Failure, Visit, elementwise};
use crate::ir::{Module, Op, OpId, OpKind, Role, Type, Value};
use crate::layout::LayoutError;

/// Where the cohort goes after an op.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Next,
    /// The op has moved the cohort itself.
    Jumped,
    /// To a barrier, then to the next op.
    Barrier,
    /// To a barrier, then to the op's next phase.
    BarrierWithin,
}

pub enum Fault {
    Unsupported(String),
    OutOfBounds(String),
    /// The op has done nothing, because these warps see another scalar than the rest of the cohort.
    Diverged(Warps),
}

pub type Result<T> = std::result::Result<T, Fault>;

pub fn unsupported<T>(cause: impl Into<String>) -> Result<T> {
    Err(Fault::Unsupported(cause.into()))
}

impl From<LayoutError> for Fault {
    fn from(error: LayoutError) -> Self {
        Fault::Unsupported(error.to_string())
    }
}

pub struct Exec<'e, 'a> {
    pub module: &'a Module,
    pub group: &'e mut Workgroup<'a>,
    pub cohort: &'e mut Cohort,
    pub id: OpId,
    pub op: &'a Op,
    /// In the run of a slice, what stands in for global memory.
    pub probe: Option<&'a dyn Probe>,
}

impl Exec<'_, '_> {
    pub fn execute(&mut self) -> Result<Flow> {
        use OpKind::*;
        if self.op.kind.is_terminator() || self.op.kind.is_structured_control() {
            return self.control();
        }
        if !self.is_enabled()? {
            return Ok(Flow::Next);
        }
        if let Some(flow) = self.exchange()? {
            return Ok(flow);
        }
        self.await_operands();
        match self.op.kind {
            Barrier { .. } | SBarrier | CondBarrier => return self.barrier(),
            _ => self.perform()?,
        }
        Ok(if self.has_barrier_inside() { Flow::Barrier } else { Flow::Next })
    }

    /// Everything that an op does but move the cohort or meet other warps.
    #[rustfmt::skip]
    pub fn perform(&mut self) -> Result<()> {
        use OpKind::*;
        match self.op.kind {
            Assume | SetPrio { .. } | SchedBarrier { .. } | SchedGroupBarrier { .. } | SchedHint | Print { .. }
            | LocalDealloc => Ok(()),
            Fence { .. } | SWaitcnt { .. } | CounterWait { .. } | AsyncCommit | AsyncWait { .. }
            | InstructionWait { .. } => self.wait(),
            LocalAlloc | MemDescIndex | MemDescSubslice { .. } | MemDescTrans { .. } | MemDescReshape
            | MemDescReinterpret => self.make_view(),
            LocalLoad | LocalLoadPackedTransposed => self.local_load(),
            LocalStore => self.local_store(self.op.value(), self.op.buffer()),
            LocalGather { axis } | LocalScatter { axis } | LocalAtomicScatter { axis, .. } => self.indexed_access(axis),
            AsyncCopy { .. } | BufferLoadToLocal { .. } => self.async_copy(),
            InitBarrier { .. } | InvalBarrier | BarrierExpect { .. } | WaitBarrier | ArriveBarrier { .. } => {
                self.mbarrier()
            }
            TmaLoad { .. } | TmaStore | TmaStoreWait { .. } | FenceAsyncShared { .. } => self.tma(),
            WarpGroupDot { .. } | WarpGroupDotWait { .. } => self.warp_group_dot(),
            GlobalScratchAlloc { .. } => self.global_scratch(),
            Select if !self.ty(self.op.condition()).is_tensor() => self.select_whole(),
            BufferPointers { .. } | SetWriteState { .. } | CommitWriteWithBarrier { .. } | SetReadBarrier { .. }
            | ClearWriteBarrier { .. } | ClearReadBarrier { .. } | CheckWriteState { .. } | CheckReadBarriers { .. }
            | CheckBarrierWritesCleared { .. } | StageAccessForCommit { .. } | CommitAccesses { .. }
            | ClearOutstandingCommits { .. } | CheckOutstandingCommits { .. }
            | AssertInThread { .. } => self.sanitize(),
            _ if self.is_dry() && !self.is_computed_dry() => {
for &result in &self.op.results { self.cohort.values[result].data = Data::Unknown; }
                Ok(())
            }
            Load { .. } | BufferLoad { .. } => self.load(),
            Store { .. } | BufferStore { .. } => self.store(),
            AtomicRmw { .. } | BufferAtomicRmw { .. } | AtomicCas { .. } | BufferAtomicCas { .. } => self.atomic(),
            DescriptorLoad { .. } | DescriptorStore => self.descriptor_access(),
            Dot { .. } | DotScaled { .. } => self.dot(),
            Fp4ToFp { .. } | UpcastMxfp { .. } | ScaledUpcastFp4 { .. } | ScaledUpcastFp8 => self.upcast(),
            ScaledDowncastFp4 { axis } | ScaledDowncastFp8 { axis } => self.downcast(axis),
            MapElementwise { pack } => self.map_elementwise(pack),
            Reduce { axis } => self.reduce(axis),
            Scan { axis, reverse } => self.scan(axis, reverse),
            Assert { ref message } => self.assert(message, false),
            Constant(_) | DenseConstant(_) | Poison | ProgramId { .. } | NumPrograms { .. } | ThreadId | WarpId
            | AddPtr | Binary(_) | Unary(_) | Cast(_) | CmpI { .. } | CmpF { .. } | Select | Fma | FpToFp { .. }
            | ClampF { .. } | ExternElementwise { .. } => self.compute(),
            MakeRange { .. } | Splat | Unsplat | ExpandDims { .. } | Broadcast | Reshape { .. } | Trans { .. } | Join
            | Split | Cat | Gather { .. } | Histogram | ConvertLayout | InThreadTranspose | SetAutoLayout
            | ExtractSlice { .. } | Concat => self.rearrange(),
            Unknown { .. } | InlineAsm { .. } | Func { .. } | Call { .. } => {
                unsupported("the interpreter does not know what this op does")
            }
            // `execute` takes these, as they move the cohort or make it wait.
            For | If | While | ExecuteRegion { .. } | Branch | CondBranch | Yield | Condition | Return | ReduceReturn
            | ScanReturn | MapReturn | Barrier { .. } | SBarrier
            | CondBarrier => unsupported("it cannot run as a part of another op"),
        }
    }

    fn compute(&mut self) -> Result<()> {
        use OpKind::*;
        let number = || Number::of(self.result_type());
        let elements = match self.op.kind {
            Poison if self.result_type().element().is_none() => return self.give(Data::Unknown),
            Poison => Elements::uniform(0),
            Constant(literal) => Elements::uniform(number().literal(literal)),
            DenseConstant(ref literals) => literals.iter().map(|&literal| number().literal(literal)).collect(),
            ProgramId { axis } => Elements::uniform(self.group.id[axis as usize].into()),
            NumPrograms { axis } => match self.group.mode {
                Mode::Numbers { grid, .. } | Mode::Slice { grid, .. } => Elements::uniform(grid[axis as usize].into()),
                Mode::Dry { .. } => return self.give(Data::Unknown),
            },
            ThreadId => (0..(self.group.num_warps * self.group.warp_size) as u64).collect(),
            WarpId => (0..self.group.num_warps as u64).flat_map(|warp| repeat_n(warp, self.group.warp_size)).collect(),
            _ => elementwise::apply(self.module, self.op, &self.all_operands()?)?,
        };
        self.give(elements)
    }

    /// In steps of about one warp's instruction.
    pub fn cost(&self) -> u64 {
        if self.is_dry() {
            return 1;
        }
        let size = |values: &[Value]| {
            values.iter().map(|&value| self.ty(value)).filter(|ty| ty.is_tensor()).map(Type::size).max()
        };
        let elements = size(&self.op.results).max(size(&self.op.operands)).unwrap_or(0) as u64;
        let depth = || self.ty(self.op.lhs()).shape().last().map_or(1, |&depth| depth as u64);
        4 + if self.op.kind.is_dot() { elements * depth() / 512 } else { elements / 64 }
    }

    /// Whether the run leaves memory alone.
    pub fn is_dry(&self) -> bool {
        matches!(self.group.mode, Mode::Dry { .. })
    }

    fn is_computed_dry(&self) -> bool {
        use OpKind::*;
        let kind = &self.op.kind;
        let is_source = self.op.operands.is_empty() && self.module.effects(self.id).is_pure();
        if !(is_source || moves_elements(kind) || kind.is_elementwise())
            || matches!(kind, InlineAsm { .. } | ExternElementwise { .. })
        {
            return false;
        }
        let is_wanted = !self.result_type().is_tensor() && !matches!(self.op.kind, ProgramId { .. });
        is_wanted && self.op.operands.iter().all(|&value| matches!(self.data(value), Data::Numbers(_)))
    }

    /// Whether its predicate, if it has one, holds. A dry run takes an unknown one to hold.
    fn is_enabled(&self) -> Result<bool> {
        match self.op.find(Role::Pred) {
            Some(predicate) => Ok(self.scalar(predicate)? != Some(0)),
            None => Ok(true),
        }
    }

    fn select_whole(&mut self) -> Result<()> {
        if !self.result_type().is_tensor()
            && self.op.operands.iter().all(|&value| matches!(self.data(value), Data::Numbers(_)))
        {
            return self.compute();
        }
        let chosen = if self.scalar(self.op.condition())? == Some(0) { Role::IfFalse } else { Role::IfTrue };
        self.give(self.data(self.op.operand(chosen)).clone())
    }

    pub fn assert(&mut self, message: &str, any: bool) -> Result<()> {
        let Data::Numbers(condition) = self.data(self.op.condition()).clone() else {
            return Ok(());
        };
        let held = self.held(self.op.condition())?;
        let mut truths = held.iter().map(|element| condition.at(element) != 0);
        if !(if any { truths.any(|truth| truth) } else { truths.all(|truth| truth) }) {
            self.fail(message, None);
        }
        Ok(())
    }

    pub fn fail(&mut self, message: &str, buffer: Option<View>) {
        let failures = &mut self.group.seen.failures;
        if failures.iter().all(|failure| failure.op != self.id) {
            let workgroup = self.group.id;
            let iteration = self.cohort.iteration();
            failures.push(Failure { workgroup, iteration, op: self.id, message: message.to_owned(), buffer });
        }
    }

    /// Notes this execution for whoever asked for the dry run.
    pub fn visit(&mut self, phase: Option<u32>) {
        if matches!(self.group.mode, Mode::Dry { .. }) && self.cohort.warps.contains(0) {
            let buffers =
                self.op.operands.iter().chain(&self.op.results).filter_map(|&value| self.view(value).ok()).collect();
            self.group.seen.visits.push(Visit { op: self.id, iteration: self.cohort.iteration(), buffers, phase });
        }
    }
}
