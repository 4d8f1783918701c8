//! The ops that move elements without computing.

use super::dispatch::{Exec, Result, unsupported};
use super::placement::Held;
use super::value::Elements;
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
            | SetAutoLayout
            | ExtractSlice { .. }
            | Concat
    )
}

impl Exec<'_, '_> {
    pub fn rearrange(&mut self) -> Result<()> {
        use OpKind::*;
        if let MakeRange { start, end } = self.op.kind {
            return self.give((start..end).map(|index| u64::from(index as u32)).collect::<Elements>());
        }
        let source = self.tensor(self.op.source())?;
        let count = self.result_type().size();
        let elements = match &self.op.kind {
            Splat | Unsplat | ExpandDims { .. } | Reshape { .. } => source,
            ConvertLayout | InThreadTranspose | SetAutoLayout => source,
            Broadcast => source.gather(self.result_shape()?.onto(&self.source_shape()?).table()),
            Trans { order } => {
                let (_, places) = self.source_shape()?.transposed(order)?;
                let mut moved = vec![0; count];
                for (element, place) in places.table().into_iter().enumerate() {
                    moved[place] = source.at(element);
                }
                moved.into()
            }
            Join => {
                let pair = [source, self.elements(self.op.rhs())?];
                (0..count).map(|element| pair[element % 2].at(element / 2)).collect()
            }
            Split => {
                let odd = source.gather((0..count).map(|element| 2 * element + 1));
                self.cohort.values[self.op.results[1]].data = odd.into();
                source.gather((0..count).map(|element| 2 * element))
            }
            Cat => [source.expanded(count / 2), self.elements(self.op.rhs())?.expanded(count / 2)].concat().into(),
            ExtractSlice { offsets } => {
                let whole = self.source_shape()?;
                let corner = whole.element(offsets);
                source.gather(self.result_shape()?.onto(&whole).table().into_iter().map(|element| corner + element))
            }
            Concat => {
                let tile = self.source_shape()?;
                let whole = self.result_shape()?;
                let tiles = self.all_operands()?;
                let places = whole.onto(&tile).table().into_iter().enumerate();
                places.map(|(element, place)| tiles[whole.tile_of(element, &tile)].at(place)).collect()
            }
            &Gather { axis } => {
                let picked = self.indexed_elements(self.op.source(), axis, &Held::All(count))?;
                source.gather(picked.into_iter().map(|(_, place)| place))
            }
            Histogram => self.histogram(&source, count)?,
            _ => return unsupported("the interpreter does not know what this op does"),
        };
        self.give(elements)
    }

    fn source_shape(&self) -> Result<Shape> {
        Ok(Shape::new(self.ty(self.op.source()).shape())?)
    }

    fn result_shape(&self) -> Result<Shape> {
        Ok(Shape::new(self.result_type().shape())?)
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
