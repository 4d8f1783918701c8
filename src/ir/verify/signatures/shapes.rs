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
}
