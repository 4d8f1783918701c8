//! The ops that make, reshape and reduce tensors.

use super::*;

impl Signature<'_> {
    pub(super) fn shapes(&self) -> Verdict {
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
                self.result().element().map_or(Ok(()), |element| same("its operand", self.operand(0), &element.into()))
            }
            Unsplat => {
                let is_single = self.operand(0).is_tensor() && self.operand(0).size() == 1;
                is("its operand", self.operand(0), "a tensor of one element", is_single)
            }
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
            Reshape { .. } => self.keeps_size().and(becomes(self.result().shape())),
            Trans { order } => becomes(&permuted(self.operand(0), order)?),
            Join => self.operands_are(self.operand(0)).and_then(|()| becomes(&[shape(), &[2]].concat())),
            Split => match shape() {
                [rest @ .., 2] => {
                    tensor("its operand", self.operand(0))?;
                    same("its second result", self.module.ty(self.op.results[1]), self.result())?;
                    shaped("its results", self.result(), rest, self.operand(0))
                }
                _ => is("its operand", self.operand(0), "2 long in its last dimension", false),
            },
            Cat => self.operands_are(self.operand(0)).and_then(|()| becomes(&[2 * self.operand(0).size()])),
            Gather { axis } => {
                let indices = self.operand(1);
                has_axis(self.operand(0), *axis).and(has_axis(indices, *axis))?;
                let mut wanted = shape().to_vec();
                wanted[*axis] = indices.shape()[*axis];
                numbers("its indices", indices, false).and(shaped("its indices", indices, &wanted, indices))?;
                becomes(&wanted)
            }
            Histogram => {
                for (what, ty) in [("its operand", self.operand(0)), ("its result", self.result())] {
                    numbers(what, ty, false).and(is(what, ty, "a vector", ty.rank() == 1))?;
                }
                self.optional(Role::Mask, &self.operand(0).with_element(Scalar::I1))
            }
            ConvertLayout | InThreadTranspose => becomes(shape()),
            SetAutoLayout => {
                let source = self.ty(Role::Source);
                is("its operand", source, "in an automatic layout", source.inferred().is_some())?;
                becomes(shape())
            }
            ExtractSlice { offsets } => {
                lies_within(self.result().shape(), offsets, shape())?;
                becomes(self.result().shape())
            }
            Concat => {
                self.operands_are(self.operand(0))?;
                let whole = self.result();
                let is_tiled = whole.rank() == shape().len()
                    && whole.shape().iter().zip(shape()).all(|(whole, part)| whole % part == 0)
                    && whole.size() == self.operand(0).size() * self.op.operands.len();
                is("its result", whole, "tiled by its operands", is_tiled)?;
                becomes(whole.shape())
            }
            ScaledDowncastFp4 { axis } | ScaledDowncastFp8 { axis } => self.downcast(*axis),
            MapElementwise { .. } => {
                for &value in self.op.operands.iter().chain(&self.op.results) {
                    tensor("each value", self.module.ty(value))?;
                    self.alike("each value", self.module.ty(value))?;
                }
                Ok(())
            }
            Fp4ToFp { axis } | ScaledUpcastFp4 { axis } => {
                let packed = self.operand(0);
                let result = self.result();
                same("its operand", packed, &packed.with_element(Scalar::I8)).and(has_axis(packed, *axis))?;
                let mut unpacked = shape().to_vec();
                unpacked[*axis] *= 2;
                shaped("its result", result, &unpacked, result).and(numbers("its result", result, true))?;
                self.scales(self.result(), *axis)
            }
            ScaledUpcastFp8 => {
                numbers("its result", self.result(), true).and(tensor("its operand", self.operand(0)))?;
                shaped("its operand", self.operand(0), self.result().shape(), self.operand(0))?;
                shaped("its scales", self.ty(Role::Scale), self.result().shape(), self.ty(Role::Scale))?;
                tensor("its scales", self.ty(Role::Scale))
            }
            UpcastMxfp { .. } => {
                let types = [self.operand(0), self.operand(1), self.result()];
                types.into_iter().try_for_each(|ty| tensor("each value", ty))
            }
            Reduce { axis } | Scan { axis, .. } => {
                let mut pairs = self.op.operands.iter().zip(&self.op.results);
                pairs.try_for_each(|(&from, &to)| self.combines(self.module.ty(from), self.module.ty(to), *axis))
            }
            _ => self.has_no_rule(),
        }
    }

    /// The op's scales, if it has any: one for each run of the elements of `scaled` along `axis`.
    fn scales(&self, scaled: &Type, axis: usize) -> Verdict {
        let Some(scales) = self.op.find(Role::Scale) else {
            return Ok(());
        };
        let scales = self.module.ty(scales);
        tensor("its scales", scales)?;
        has_axis(scales, axis)?;
        let mut wanted = scaled.shape().to_vec();
        wanted[axis] = wanted[axis].min(scales.shape()[axis]);
        shaped("its scales", scales, &wanted, scales)
    }

    fn downcast(&self, axis: usize) -> Verdict {
        let source = self.ty(Role::Source);
        let result = self.result();
        tensor("its operand", source)?;
        numbers("its operand", source, true)?;
        has_axis(source, axis)?;
        self.scales(source, axis)?;
        same("its scales", self.ty(Role::Scale), &self.ty(Role::Scale).with_element(Scalar::I8))?;
        let mut shape = source.shape().to_vec();
        if matches!(self.op.kind, OpKind::ScaledDowncastFp4 { .. }) {
            shape[axis] /= 2;
            same("its result", result, &result.with_element(Scalar::I8))?;
        } else {
            let is_fp8 = matches!(result.scalar(), Some(Scalar::F8E4M3Fn | Scalar::F8E5M2));
            is("its result", result, "in e4m3 or e5m2", is_fp8)?;
        }
        tensor("its result", result)?;
        shaped("its result", result, &shape, result)
    }

    /// One operand of a reduction or a scan, and its result.
    fn combines(&self, from: &Type, to: &Type, axis: usize) -> Verdict {
        tensor("each operand", from).and(has_axis(from, axis))?;
        let Some(element) = from.element() else { return Ok(()) };
        same("each operand", from, &self.operand(0).with_element(element))?;
        if matches!(self.op.kind, OpKind::Scan { .. }) {
            return same("each result", to, from);
        }
        let mut kept = from.shape().to_vec();
        kept.remove(axis);
        if kept.is_empty() {
            return same("each result", to, &element.into());
        }
        tensor("each result", to).and(shaped("each result", to, &kept, from))?;
        laid_out("each result", to, from.encoding().map(|encoding| encoding.slice(axis)).as_ref())
    }
}
