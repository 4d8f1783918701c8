//! The number and the types of each op's operands and results.

use itertools::Itertools;

use super::{Verdict, ensure, same};
use crate::ir::template::Templates;
use crate::ir::{CastOp, Literal, Module, Op, OpId, OpKind, Role, Type, UnaryOp};
use crate::layout::Encoding;
use crate::target::Scalar;

pub fn counts(module: &Module, id: OpId, templates: &mut Templates) -> Verdict {
    use OpKind::*;
    let op = &module[id];
    let given = op.required().len();
    let (least, most) = match (&op.kind, templates.get(op.kind.name())) {
        (Unknown { .. }, _) => return Ok(()),
        (LocalAlloc, _) => (0, 1),
        (Constant(_) | DenseConstant(_) | Func { .. }, _) => (0, 0),
        (For, _) => (3, usize::MAX),
        (Reduce { .. } | Scan { .. } | WarpGroupDotWait { .. }, _) => (1, usize::MAX),
        (_, Some(template)) => {
            ensure(op.roles.iter().all(|role| template.roles.contains(role)), || {
                "has an optional operand of another op".into()
            })?;
            (template.fixed, if template.is_variadic { usize::MAX } else { template.fixed })
        }
        (_, None) => (0, usize::MAX),
    };
    ensure((least..=most).contains(&given), || format!("needs {least} operands, not {given}"))?;
    let results = match op.kind {
        For | If | While | Call { .. } | InlineAsm { .. } => op.results.len(),
        Reduce { .. } | Scan { .. } | WarpGroupDotWait { .. } => given,
        Split => 2,
        _ => usize::from(gives_a_value(&op.kind)),
    };
    ensure(op.results.len() == results, || format!("gives {results} results, not {}", op.results.len()))
}

fn gives_a_value(kind: &OpKind) -> bool {
    use OpKind::*;
    kind.is_elementwise()
        || kind.is_view()
        || kind.is_dot()
        || matches!(
            kind,
            Constant(_)
                | DenseConstant(_)
                | Poison
                | ProgramId { .. }
                | NumPrograms { .. }
                | MakeRange { .. }
                | Splat
                | Unsplat
                | ExpandDims { .. }
                | Broadcast
                | Reshape { .. }
                | Trans { .. }
                | Join
                | Cat
                | Gather { .. }
                | Histogram
                | Load { .. }
                | AtomicRmw { .. }
                | AtomicCas { .. }
                | DescriptorLoad { .. }
                | ConvertLayout
                | Fp4ToFp { .. }
                | LocalAlloc
                | LocalLoad
                | AsyncCopy { .. }
                | AsyncCommit
                | AsyncWait { .. }
                | InstructionWait { .. }
                | GlobalScratchAlloc { .. }
                | ThreadId
                | InThreadTranspose
                | UpcastMxfp { .. }
                | ScaledUpcastFp4 { .. }
                | ScaledUpcastFp8
                | LocalLoadPackedTransposed
                | BufferLoad { .. }
                | BufferAtomicRmw { .. }
                | BufferLoadToLocal { .. }
                | BufferPointers { .. }
        )
}

/// An op whose counts are right, so that its operands and results can be indexed.
struct Signature<'a> {
    module: &'a Module,
    op: &'a Op,
}

pub fn types(module: &Module, id: OpId) -> Verdict {
    let signature = Signature { module, op: &module[id] };
    signature.arithmetic()?;
    signature.shapes()?;
    signature.global_memory()?;
    signature.local_memory()?;
    signature.dots()
}

fn is(what: &str, ty: &Type, wanted: &str, holds: bool) -> Verdict {
    ensure(holds, || format!("needs {what} to be {wanted}, not {ty}"))
}

fn numbers(what: &str, ty: &Type, are_floats: bool) -> Verdict {
    let holds = matches!(ty, Type::Scalar(_) | Type::Tensor(_))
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
    ensure(ty.shape() == shape, || format!("needs {what} to have the shape {}, not {ty}", shape.iter().join("x")))?;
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

fn permuted(ty: &Type, order: &[usize]) -> Result<Vec<usize>, String> {
    ensure(order.iter().copied().sorted().eq(0..ty.rank()), || {
        format!("needs an order of the axes of {ty}, not {order:?}")
    })?;
    Ok(order.iter().map(|&axis| ty.shape()[axis]).collect())
}

/// What pointers of this type load.
fn pointed(pointers: &Type, like: &Type) -> Result<Type, String> {
    let pointee = pointers.pointee().filter(|_| pointers.as_memdesc().is_none());
    Ok(like.with_element(pointee.ok_or_else(|| format!("needs pointers, not {pointers}"))?))
}

impl Signature<'_> {
    fn operand(&self, index: usize) -> &Type {
        self.module.ty(self.op.operands[index])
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
            ExternElementwise { .. } => {
                (0..self.op.operands.len()).try_for_each(|index| self.alike("each operand", self.operand(index)))
            }
            Assume | CondBarrier => self.operands_are(&Type::I1),
            Assert { .. } | AssertInThread { .. } => self.operands_are(&self.operand(0).with_element(Scalar::I1)),
            ProgramId { .. } | NumPrograms { .. } | ThreadId => same("its result", self.result(), &Type::I32),
            _ => self.optional(Role::Pred, &Type::I1),
        }
    }

    /// `ty` has the result's shape and layout.
    fn alike(&self, what: &str, ty: &Type) -> Verdict {
        let element = ty.element().ok_or_else(|| format!("cannot take {ty}"))?;
        same(what, ty, &self.result().with_element(element))
    }

    fn cast(&self, op: Option<CastOp>) -> Verdict {
        use CastOp::*;
        let (from, to) = (self.operand(0), self.result());
        self.alike("its operand", from)?;
        let bits = |ty: &Type| ty.element().map(|element| element.bits());
        let floats = [from, to].map(|ty| ty.scalar().map(Scalar::is_float));
        let (int, float) = (Some(false), Some(true));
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
            None => floats == [float, float],
        };
        ensure(fits, || format!("cannot turn {from} into {to}"))
    }

    fn shapes(&self) -> Verdict {
        use OpKind::*;
        let becomes = |shape: &[usize]| {
            tensor("its operand", self.operand(0))?;
            tensor("its result", self.result())?;
            shaped("its result", self.result(), shape, self.operand(0))
        };
        let shape = || self.operand(0).shape();
        match &self.op.kind {
            MakeRange { start, end } => {
                let length = usize::try_from(i64::from(*end) - i64::from(*start)).unwrap_or(0);
                shaped("its result", self.result(), &[length], &Type::I32).and(tensor("its result", self.result()))
            }
            Splat => {
                tensor("its result", self.result())?;
                is(
                    "its operand",
                    self.operand(0),
                    "one element of the result",
                    self.result().element().map(Type::from).as_ref() == Some(self.operand(0)),
                )
            }
            Unsplat => is("its operand", self.operand(0), "a tensor of one element", self.operand(0).size() == 1),
            ExpandDims { axis } => {
                ensure(*axis <= shape().len(), || format!("names axis {axis}, which its result lacks"))?;
                becomes(&[&shape()[..*axis], &[1], &shape()[*axis..]].concat())?;
                let sliced = self.result().encoding().map(|encoding| encoding.slice(*axis));
                laid_out("its operand", self.operand(0), sliced.as_ref())
            }
            Broadcast => {
                let wanted =
                    shape().iter().zip(self.result().shape()).map(|(&from, &to)| if from == 1 { to } else { from });
                ensure(shape().len() == self.result().rank(), || "cannot change the rank".into())?;
                becomes(&wanted.collect_vec())?;
                laid_out("its operand", self.operand(0), self.result().encoding())
            }
            Reshape { .. } => {
                ensure(self.result().size() == self.operand(0).size(), || {
                    "cannot change the number of elements".into()
                })?;
                becomes(self.result().shape())
            }
            Trans { order } => becomes(&permuted(self.operand(0), order)?),
            Join => self.operands_are(self.operand(0)).and_then(|()| becomes(&[shape(), &[2]].concat())),
            Split => match shape() {
                [rest @ .., 2] => shaped("its results", self.result(), rest, self.operand(0)),
                _ => is("its operand", self.operand(0), "2 long in its last dimension", false),
            },
            Cat => self.operands_are(self.operand(0)).and_then(|()| becomes(&[2 * self.operand(0).size()])),
            Gather { axis } => has_axis(self.operand(0), *axis).and_then(|()| becomes(self.operand(1).shape())),
            ConvertLayout | InThreadTranspose => becomes(shape()),
            Fp4ToFp { axis } | ScaledUpcastFp4 { axis } => {
                has_axis(self.operand(0), *axis)?;
                let mut unpacked = shape().to_vec();
                unpacked[*axis] *= 2;
                shaped("its result", self.result(), &unpacked, self.result()).and(numbers(
                    "its result",
                    self.result(),
                    true,
                ))
            }
            UpcastMxfp { .. } | ScaledUpcastFp8 => [self.operand(0), self.operand(1), self.result()]
                .into_iter()
                .try_for_each(|ty| tensor("each value", ty)),
            Reduce { axis } | Scan { axis, .. } => {
                self.op.operands.iter().zip(&self.op.results).try_for_each(|(&from, &to)| {
                    let (from, to) = (self.module.ty(from), self.module.ty(to));
                    tensor("each operand", from).and(has_axis(from, *axis))?;
                    shaped("each operand", from, shape(), from)?;
                    let mut kept = shape().to_vec();
                    if matches!(self.op.kind, Reduce { .. }) {
                        kept.remove(*axis);
                    }
                    shaped("each result", to, &kept, from)
                })
            }
            _ => Ok(()),
        }
    }

    fn global_memory(&self) -> Verdict {
        use OpKind::*;
        let (elements, value_operands) = match self.op.kind {
            Load { .. } | AsyncCopy { .. } => (self.operand(0), 0..0),
            Store { .. } | AtomicRmw { .. } => (self.operand(0), 1..2),
            AtomicCas { .. } => (self.operand(0), 1..3),
            BufferLoad { .. } | BufferLoadToLocal { .. } => (self.operand(1), 0..0),
            BufferStore { .. } | BufferAtomicRmw { .. } => (self.operand(1), 2..3),
            DescriptorLoad { .. } => return self.descriptor(self.result(), 1),
            DescriptorStore | TmaStore => return self.descriptor(self.operand(1), 2),
            TmaLoad { .. } => return self.descriptor(self.operand(1), 4),
            _ => return Ok(()),
        };
        let values = pointed(self.operand(0), elements)?;
        if self.op.kind.name().starts_with("amdgpu.buffer") {
            is("its base", self.operand(0), "one pointer", !self.operand(0).is_tensor())?;
            same("its offsets", elements, &elements.with_element(Scalar::I32)).and(tensor("its offsets", elements))?;
        }
        self.optional(Role::Mask, &values.with_element(Scalar::I1))?;
        self.optional(Role::Other, &values)?;
        value_operands.into_iter().try_for_each(|index| same("its values", self.operand(index), &values))?;
        match (&self.op.kind, self.op.required().last()) {
            (AsyncCopy { .. } | BufferLoadToLocal { .. }, Some(&target)) => buffer(self.module.ty(target)).and(shaped(
                "its buffer",
                self.module.ty(target),
                values.shape(),
                &values,
            )),
            _ if self.op.results.is_empty() => Ok(()),
            _ => same("its result", self.result(), &values),
        }
    }

    fn descriptor(&self, block: &Type, first_coordinate: usize) -> Verdict {
        let descriptor = self.operand(0);
        is("its descriptor", descriptor, "a !tt.tensordesc", matches!(descriptor, Type::TensorDesc(_)))?;
        is("its block", block, &format!("as large as that of {descriptor}"), block.size() == descriptor.size())?;
        let coordinates = first_coordinate..self.op.operands.len();
        ensure(coordinates.len() == descriptor.rank(), || format!("needs {} coordinates", descriptor.rank()))?;
        coordinates.into_iter().try_for_each(|index| same("each coordinate", self.operand(index), &Type::I32))
    }

    fn local_memory(&self) -> Verdict {
        use OpKind::*;
        let holds = |values: &Type, lds: &Type| {
            tensor("its values", values).and(buffer(lds))?;
            shaped("its values", values, lds.shape(), lds)
        };
        let views = |shape: &[usize]| {
            buffer(self.operand(0)).and(buffer(self.result()))?;
            shaped("its result", self.result(), shape, self.operand(0))
        };
        self.optional(Role::Token, &Type::Token)?;
        match &self.op.kind {
            LocalAlloc if self.op.operands.is_empty() => buffer(self.result()),
            LocalAlloc => holds(self.operand(0), self.result()),
            LocalLoad => holds(self.result(), self.operand(0)),
            LocalStore => holds(self.operand(0), self.operand(1)),
            LocalLoadPackedTransposed => buffer(self.operand(0)).and(tensor("its result", self.result())),
            LocalDealloc
            | InitBarrier { .. }
            | InvalBarrier
            | BarrierExpect { .. }
            | WaitBarrier
            | ArriveBarrier { .. } => buffer(self.operand(0)),
            MemDescIndex => {
                same("its index", self.operand(1), &Type::I32)?;
                match self.operand(0).shape() {
                    [_] | [] => views(&[1]),
                    [_, slot @ ..] => views(slot),
                }
            }
            MemDescSubslice { offsets } => {
                let (whole, part) = (self.operand(0).shape(), self.result().shape());
                let fits = offsets.len() == whole.len()
                    && part.len() == whole.len()
                    && (0..whole.len()).all(|dim| offsets[dim] + part[dim] <= whole[dim]);
                ensure(fits, || {
                    format!("cannot find {} at {offsets:?} of {}", part.iter().join("x"), whole.iter().join("x"))
                })?;
                views(part)
            }
            MemDescTrans { order } => views(&permuted(self.operand(0), order)?),
            MemDescReshape => {
                ensure(self.result().size() == self.operand(0).size(), || {
                    "cannot change the number of elements".into()
                })?;
                views(self.result().shape())
            }
            AsyncCommit | AsyncWait { .. } | InstructionWait { .. } => self.operands_are(&Type::Token),
            _ => Ok(()),
        }
    }

    fn dots(&self) -> Verdict {
        if !self.op.kind.is_dot() {
            return Ok(());
        }
        let (a, b, result) = (self.operand(0), self.operand(1), self.result());
        same("its accumulator", self.operand(2), result).and(tensor("its result", result))?;
        let rank = result.rank();
        let are_numbers = [a, b, result].iter().all(|ty| ty.scalar().is_some() && ty.rank() == rank);
        ensure(are_numbers && matches!(rank, 2 | 3), || "needs numbers in operands of one rank, 2 or 3".into())?;
        let sides = |ty: &Type| (ty.shape()[rank - 2], ty.shape()[rank - 1]);
        let ((mut m, mut a_k), (mut b_k, mut n)) = (sides(a), sides(b));
        if let OpKind::DotScaled { a_format, b_format, a_along_k, b_along_k, .. } = self.op.kind {
            let packed = |format| {
                if format == crate::ir::ScaledFormat::E2M1 { 2 } else { 1 }
            };
            *(if a_along_k { &mut a_k } else { &mut m }) *= packed(a_format);
            *(if b_along_k { &mut b_k } else { &mut n }) *= packed(b_format);
        }
        let batches_agree = [a, b].iter().all(|ty| ty.shape()[..rank - 2] == result.shape()[..rank - 2]);
        ensure(a_k == b_k && (m, n) == sides(result) && batches_agree, || {
            let shape = |ty: &Type| ty.shape().iter().join("x");
            format!("cannot multiply {} by {} into {}", shape(a), shape(b), shape(result))
        })?;
        if matches!(self.op.kind, OpKind::Dot { .. }) {
            for (wanted, ty) in [a, b].into_iter().enumerate() {
                let fits = match ty.encoding() {
                    Some(Encoding::DotOperand { index, .. }) => *index == wanted,
                    other => other.is_none() && result.encoding().is_none(),
                };
                is(
                    "each operand",
                    ty,
                    &format!("a tensor in the layout of a dot's operand {wanted}"),
                    fits && ty.is_tensor(),
                )?;
            }
        }
        Ok(())
    }
}
