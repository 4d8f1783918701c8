//! The ops that move elements without computing.

use super::dispatch::{Exec, Fault, Result, unsupported};
use super::value::{Elements, Number};
use crate::ir::{OpKind, Role};
use crate::layout::Shape;

/// Whether each element of the op's results is one of its operands', at a place that the types alone decide.
pub fn moves_elements(kind: &OpKind) -> bool {
    use OpKind::*;
    matches!(
        kind,
        Splat
            | Unsplat
            | ExpandDims { .. }
            | Broadcast
            | Reshape { .. }
            | Trans { .. }
            | Join
            | Split
            | Cat
            | ConvertLayout
    )
}

impl Exec<'_, '_> {
    pub fn rearrange(&mut self) -> Result<()> {
        use OpKind::*;
        if let MakeRange { start, end } = self.op.kind {
            return self.give((start..end).map(|index| u64::from(index as u32)).collect::<Elements>());
        }
        let (source, count) = (self.tensor(self.op.source())?, self.result_type().size());
        let shapes = || {
            Ok::<_, Fault>((Shape::new(self.ty(self.op.source()).shape())?, Shape::new(self.result_type().shape())?))
        };
        let elements = match &self.op.kind {
            Splat | Unsplat | ExpandDims { .. } | Reshape { .. } | ConvertLayout | InThreadTranspose => source,
            Broadcast => {
                let (from, to) = shapes()?;
                source.gather(to.onto(&from).table())
            }
            Trans { order } => {
                let mut moved = vec![0; count];
                let places = shapes()?.0.transposed(order)?.1.table();
                places.into_iter().enumerate().for_each(|(element, place)| moved[place] = source.at(element));
                moved.into()
            }
            Join => {
                let pair = [source, self.elements(self.op.rhs())?];
                (0..count).map(|element| pair[element % 2].at(element / 2)).collect()
            }
            Split => {
                self.cohort.values[self.op.results[1]].data =
                    source.gather((0..count).map(|element| 2 * element + 1)).into();
                source.gather((0..count).map(|element| 2 * element))
            }
            Cat => [source.expanded(count / 2), self.elements(self.op.rhs())?.expanded(count / 2)].concat().into(),
            &Gather { axis } => self.gather(&source, shapes()?, axis)?,
            Histogram => self.histogram(&source, count)?,
            _ => return unsupported("the interpreter does not know what this op does"),
        };
        self.give(elements)
    }

    fn gather(&self, source: &Elements, (from, to): (Shape, Shape), axis: usize) -> Result<Elements> {
        let (indices, number) =
            (self.elements(self.op.operand(Role::Index))?, Number::of(self.ty(self.op.operand(Role::Index))));
        let pick = |element: usize| {
            let (mut coordinates, index) = (to.coordinates(element), number.signed(indices.at(element)));
            if !(0..from.sizes()[axis] as i64).contains(&index) {
                return Err(Fault::OutOfBounds(format!(
                    "index {index} lies outside a dimension of {}",
                    from.sizes()[axis]
                )));
            }
            coordinates[axis] = index as usize;
            Ok(source.at(from.element(&coordinates)))
        };
        (0..to.elements()).map(pick).collect()
    }

    fn histogram(&self, source: &Elements, bins: usize) -> Result<Elements> {
        let mask = self.optional(Role::Mask)?.unwrap_or(Elements::uniform(1));
        let mut counts = vec![0; bins];
        for element in 0..self.ty(self.op.source()).size() {
            if let Some(count) = counts.get_mut(source.at(element) as usize) {
                *count += mask.at(element);
            }
        }
        Ok(counts.into())
    }
}
