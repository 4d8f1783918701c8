//! The types of each op's operands and results.

mod dots;
mod memory;
mod shapes;

use itertools::Itertools;

use super::{Verdict, ensure, same};
use crate::ir::{CastOp, Literal, Module, Op, OpId, OpKind, Role, Type, UnaryOp};
use crate::layout::Encoding;
use crate::target::Scalar;

/// An op whose counts are right, so that its operands and results can be indexed.
struct Signature<'a> {
    module: &'a Module,
    op: &'a Op,
}

#[rustfmt::skip]
pub fn types(module: &Module, id: OpId) -> Verdict {
    use OpKind::*;
    let signature = Signature { module, op: &module[id] };
    signature.optional(Role::Pred, &Type::I1)?;
    match signature.op.kind {
        Constant(_) | DenseConstant(_) | Binary(_) | Unary(_) | Cast(_) | CmpI { .. } | CmpF { .. } | Select | Fma
        | FpToFp { .. } | ClampF { .. } | ExternElementwise { .. } | InlineAsm { .. } | AddPtr | Assume | CondBarrier
        | Assert { .. } | AssertInThread { .. } | ProgramId { .. } | NumPrograms { .. } | ThreadId
        | WarpId => signature.arithmetic(),
        MakeRange { .. } | Splat | Unsplat | ExpandDims { .. } | Broadcast | Reshape { .. } | Trans { .. } | Join
        | Split | Cat | Gather { .. } | Histogram | ConvertLayout | InThreadTranspose | Fp4ToFp { .. }
        | ScaledUpcastFp4 { .. } | ScaledUpcastFp8 | UpcastMxfp { .. } | Reduce { .. } | Scan { .. } | SetAutoLayout
        | ExtractSlice { .. } | Concat | ScaledDowncastFp4 { .. } | ScaledDowncastFp8 { .. }
        | MapElementwise { .. } => signature.shapes(),
        Load { .. } | Store { .. } | AtomicRmw { .. } | AtomicCas { .. } | AsyncCopy { .. } | BufferLoad { .. }
        | BufferStore { .. } | BufferAtomicRmw { .. } | BufferAtomicCas { .. } | BufferLoadToLocal { .. }
        | DescriptorLoad { .. } | DescriptorStore | TmaLoad { .. } | TmaStore
        | GlobalScratchAlloc { .. } => signature.global_memory(),
        LocalAlloc | LocalDealloc | LocalLoad | LocalLoadPackedTransposed | LocalStore | MemDescIndex
        | MemDescSubslice { .. } | MemDescTrans { .. } | MemDescReshape | MemDescReinterpret | LocalGather { .. }
        | LocalScatter { .. } | LocalAtomicScatter { .. } | InitBarrier { .. } | InvalBarrier | ArriveBarrier { .. }
        | BarrierExpect { .. } | WaitBarrier | AsyncCommit | AsyncWait { .. }
        | InstructionWait { .. } => signature.local_memory(),
        Dot { .. } | DotScaled { .. } | WarpGroupDot { .. } => signature.dots(),
        // `control::flow` checks these.
        Func { .. } | Call { .. } | For | If | While | ExecuteRegion { .. } | Branch | CondBranch | Yield | Condition
        | Return | ReduceReturn | ScanReturn | MapReturn => Ok(()),
        // These have no operands, or take any.
        Barrier { .. } | SBarrier | Fence { .. } | SWaitcnt { .. } | CounterWait { .. } | SetPrio { .. }
        | SchedBarrier { .. } | SchedGroupBarrier { .. } | SchedHint | TmaStoreWait { .. } | FenceAsyncShared { .. }
        | WarpGroupDotWait { .. } | Poison | Print { .. } | Unknown { .. } => Ok(()),
        // The interpreter checks the sanitizer's tables as it uses them.
        BufferPointers { .. } | SetWriteState { .. } | CommitWriteWithBarrier { .. } | SetReadBarrier { .. }
        | ClearWriteBarrier { .. } | ClearReadBarrier { .. } | CheckWriteState { .. } | CheckReadBarriers { .. }
        | CheckBarrierWritesCleared { .. } | StageAccessForCommit { .. } | CommitAccesses { .. }
        | ClearOutstandingCommits { .. } | CheckOutstandingCommits { .. } => Ok(()),
    }
}

fn is(what: &str, ty: &Type, wanted: &str, holds: bool) -> Verdict {
    ensure(holds, || format!("needs {what} to be {wanted}, not {ty}"))
}

fn sizes(shape: &[usize]) -> String {
    shape.iter().join("x")
}

fn numbers(what: &str, ty: &Type, are_floats: bool) -> Verdict {
    let holds = matches!(ty, Type::Scalar(_) | Type::Index | Type::Tensor(_))
        && ty.scalar().is_some_and(|scalar| scalar.is_float() == are_floats);
    is(what, ty, if are_floats { "floating-point" } else { "integer" }, holds)
}

fn tensor(what: &str, ty: &Type) -> Verdict {
    is(what, ty, "a tensor", ty.is_tensor())
}

fn buffer(ty: &Type) -> Verdict {
    is("its buffer", ty, "a !ttg.memdesc", ty.as_memdesc().is_some())
}

/// `ty` has this shape, and the elements of `like`.
fn shaped(what: &str, ty: &Type, shape: &[usize], like: &Type) -> Verdict {
    ensure(ty.shape() == shape, || format!("needs {what} to have the shape {}, not {ty}", sizes(shape)))?;
    ensure(ty.element() == like.element(), || format!("needs {what} to have the elements of {like}, not {ty}"))
}

/// `ty` gives each thread the elements that this encoding would, though maybe in other registers.
fn laid_out(what: &str, ty: &Type, wanted: Option<&Encoding>) -> Verdict {
    let placement = |encoding: Option<&Encoding>| {
        let layout = encoding?.in_registers(ty.shape()).ok()?;
        let registers = layout.register.bases().iter().copied().filter(|&basis| basis != 0);
        Some((registers.sorted().collect_vec(), layout.lane, layout.warp))
    };
    if ty.encoding() == wanted || placement(ty.encoding()).is_some_and(|actual| Some(actual) == placement(wanted)) {
        return Ok(());
    }
    same(what, ty, &ty.with_encoding(wanted.cloned()))
}

fn has_axis(ty: &Type, axis: usize) -> Verdict {
    ensure(axis < ty.rank(), || format!("names axis {axis}, which {ty} lacks"))
}

/// A part of this shape, which starts at `offsets`, ends within the whole.
fn lies_within(part: &[usize], offsets: &[usize], whole: &[usize]) -> Verdict {
    let fits = offsets.len() == whole.len()
        && part.len() == whole.len()
        && (0..whole.len()).all(|dim| offsets[dim] + part[dim] <= whole[dim]);
    ensure(fits, || format!("cannot find {} at {offsets:?} of {}", sizes(part), sizes(whole)))
}

fn permuted(ty: &Type, order: &[usize]) -> Result<Vec<usize>, String> {
    ensure(order.iter().copied().sorted().eq(0..ty.rank()), || {
        format!("needs an order of the axes of {ty}, not {order:?}")
    })?;
    Ok(order.iter().map(|&axis| ty.shape()[axis]).collect())
}

/// What pointers of this type load.
fn pointed(pointers: &Type, like: &Type) -> Result<Type, String> {
    let pointee = pointers.pointee().filter(|_| matches!(pointers, Type::Pointer(_) | Type::Tensor(_)));
    Ok(like.with_element(pointee.ok_or_else(|| format!("needs pointers, not {pointers}"))?))
}

impl Signature<'_> {
    fn operand(&self, index: usize) -> &Type {
        self.module.ty(self.op.operands[index])
    }

    fn ty(&self, role: Role) -> &Type {
        self.module.ty(self.op.operand(role))
    }

    fn result(&self) -> &Type {
        self.module.ty(self.op.result())
    }

    fn optional(&self, role: Role, wanted: &Type) -> Verdict {
        self.op.optional(role).map_or(Ok(()), |value| same(&format!("its {role}"), self.module.ty(value), wanted))
    }

    fn operands_are(&self, wanted: &Type) -> Verdict {
        self.op.operands.iter().try_for_each(|&value| same("each operand", self.module.ty(value), wanted))
    }

    /// For a kind that `types` hands to a group of rules which has none for it.
    fn has_no_rule(&self) -> Verdict {
        Err("has no rule in the verifier".into())
    }

    fn keeps_size(&self) -> Verdict {
        ensure(self.result().size() == self.operand(0).size(), || "cannot change the number of elements".into())
    }

    fn arithmetic(&self) -> Verdict {
        use OpKind::*;
        let uniform =
            |are_floats| self.operands_are(self.result()).and(numbers("its result", self.result(), are_floats));
        match &self.op.kind {
            Constant(literal) => numbers("its result", self.result(), matches!(literal, Literal::Float(_))),
            DenseConstant(literals) => {
                ensure(literals.len() == self.result().size(), || "does not fill its tensor".into())
            }
            Binary(op) => uniform(op.is_float()),
            Unary(op) => uniform(*op != UnaryOp::AbsI),
            Fma | ClampF { .. } => uniform(true),
            CmpI { .. } | CmpF { .. } => {
                numbers("its operands", self.operand(0), matches!(self.op.kind, CmpF { .. }))?;
                self.operands_are(self.operand(0))?;
                same("its result", self.result(), &self.operand(0).with_element(Scalar::I1))
            }
            Select => {
                if *self.operand(0) != Type::I1 {
                    same("its condition", self.operand(0), &self.result().with_element(Scalar::I1))?;
                }
                (1..3).try_for_each(|index| same("each choice", self.operand(index), self.result()))
            }
            Cast(op) => self.cast(Some(*op)),
            FpToFp { .. } => self.cast(None),
            AddPtr => {
                pointed(self.operand(0), self.result())?;
                same("its pointers", self.operand(0), self.result())?;
                numbers("its offsets", self.operand(1), false)?;
                self.alike("its offsets", self.operand(1))
            }
            ExternElementwise { .. } | InlineAsm { .. } if !self.op.results.is_empty() => {
                let mut values = self.op.operands.iter().chain(&self.op.results);
                values.try_for_each(|&value| self.alike("each value", self.module.ty(value)))
            }
            ExternElementwise { .. } | InlineAsm { .. } => Ok(()),
            Assume | CondBarrier => self.operands_are(&Type::I1),
            Assert { .. } | AssertInThread { .. } => self.operands_are(&self.operand(0).with_element(Scalar::I1)),
            ProgramId { .. } | NumPrograms { .. } | ThreadId | WarpId => same("its result", self.result(), &Type::I32),
            _ => self.has_no_rule(),
        }
    }

    /// `ty` has the result's shape and layout.
    fn alike(&self, what: &str, ty: &Type) -> Verdict {
        let element = ty.element().ok_or_else(|| format!("cannot take {ty}"))?;
        same(what, ty, &self.result().with_element(element))
    }

    fn cast(&self, op: Option<CastOp>) -> Verdict {
        use CastOp::*;
        let from = self.operand(0);
        let to = self.result();
        if matches!(op, Some(IndexCast | IndexCastUI)) {
            let fits = from.is_integer() && to.is_integer() && (*from == Type::Index) != (*to == Type::Index);
            return ensure(fits, || format!("cannot turn {from} into {to}"));
        }
        self.alike("its operand", from)?;
        let bits = |ty: &Type| ty.element().map(|element| element.bits());
        let floats = [from, to].map(|ty| ty.scalar().map(Scalar::is_float));
        let int = Some(false);
        let float = Some(true);
        let fits = match op {
            Some(ExtSI | ExtUI) => floats == [int, int] && bits(from) < bits(to),
            Some(TruncI) => floats == [int, int] && bits(from) > bits(to),
            Some(ExtF) => floats == [float, float] && bits(from) < bits(to),
            Some(TruncF) => floats == [float, float] && bits(from) > bits(to),
            Some(SiToFp | UiToFp) => floats == [int, float],
            Some(FpToSi | FpToUi) => floats == [float, int],
            Some(Bitcast | ArithBitcast) => bits(from) == bits(to),
            Some(IntToPtr) => floats == [int, None],
            Some(PtrToInt) => floats == [None, int],
            Some(IndexCast | IndexCastUI) => false,
            None => floats == [float, float],
        };
        ensure(fits, || format!("cannot turn {from} into {to}"))
    }
}
