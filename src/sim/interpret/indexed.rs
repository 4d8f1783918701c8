//! Gathers from LDS and scatters to it, where a tensor of indices gives each element's coordinate along one axis.

use super::dispatch::{Exec, Fault, Result};
use super::global::combine;
use super::placement::{Held, Warps};
use super::value::{Data, Elements, Number};
use crate::ir::{Role, Trait, Value};
use crate::layout::Shape;
use crate::sim::event::{Detail, Effect, Event, Queue, Ticket};
use crate::sim::hazard::Footprint;

impl Exec<'_, '_> {
    /// Pairs each of these elements of the op's indices with the element of `source` that it names. Those that are
    /// masked off are left out.
    pub fn indexed_elements(&self, source: Value, axis: usize, elements: &Held) -> Result<Vec<(usize, usize)>> {
        let index_type = self.ty(self.op.index());
        let number = Number::of(index_type);
        let indices = self.elements(self.op.index())?;
        let mask = self.optional(Role::Mask)?.unwrap_or(Elements::uniform(1));
        let from = Shape::new(self.ty(source).shape())?;
        let to = Shape::new(index_type.shape())?;
        let length = from.sizes()[axis];
        let mut pairs = Vec::new();
        for element in elements.iter().filter(|&element| mask.at(element) != 0) {
            let index = number.signed(indices.at(element));
            if !(0..length as i64).contains(&index) {
                return Err(Fault::OutOfBounds(format!("index {index} lies outside a dimension of {length}")));
            }
            let mut coordinates = to.coordinates(element);
            coordinates[axis] = index as usize;
            pairs.push((element, from.element(&coordinates)));
        }
        Ok(pairs)
    }

    pub fn indexed_access(&mut self, axis: usize) -> Result<()> {
        self.visit(None);
        let ticket = self.issue(Queue::Lds);
        let data = if self.is_dry() {
            self.report_whole_axis(axis, ticket)?;
            Data::Unknown
        } else {
            let mut old = vec![0; self.ty(self.op.index()).size()];
            for warp in self.cohort.warps.iter() {
                self.access_as(warp, axis, ticket, &mut old)?;
            }
            Elements::from(old).into()
        };
        if let Some(&result) = self.op.results.first() {
            self.cohort.values[result].data = data;
            self.cohort.values[result].pending = Some(ticket);
        }
        Ok(())
    }

    /// Does one warp's share, and notes in `old` what LDS held for each of its elements.
    fn access_as(&mut self, warp: usize, axis: usize, ticket: Ticket, old: &mut [u64]) -> Result<()> {
        let buffer = self.op.buffer();
        let indices = self.op.index();
        let number = Number::of(self.ty(buffer));
        let values = self.op.find(Role::Value).map(|value| self.elements(value)).transpose()?;
        // An element that several warps hold is written once.
        let share = self.held_by(Warps::from_iter([warp]), indices, values.is_some())?;
        let addresses = self.address_table(buffer, buffer)?;
        let mut bytes = Vec::new();
        let mut has_changed = false;
        for (element, place) in self.indexed_elements(buffer, axis, &share)? {
            let address = addresses[place];
            old[element] = self.group.lds.load(address, number);
            if let Some(values) = &values {
                let new = match self.op.kind.atomic_op() {
                    Some(op) => combine(op, number, old[element], values.at(element)) & number.mask(),
                    None => values.at(element),
                };
                self.group.lds.store(address, number, new);
                has_changed |= new != old[element];
            }
            bytes.push(address..address + number.bytes());
        }
        if self.group.events.wants(Detail::Memory) {
            self.report(warp, ticket, has_changed, &bytes.into_iter().collect());
        }
        Ok(())
    }

    /// A dry run does not know the indices, so each warp may touch any place along the axis.
    fn report_whole_axis(&mut self, axis: usize, ticket: Ticket) -> Result<()> {
        if self.group.events.wants(Detail::Memory) {
            let footprints = self.footprints_along(self.op.buffer(), self.op.index(), axis)?;
            for warp in self.cohort.warps.iter() {
                self.report(warp, ticket, false, &footprints[warp]);
            }
        }
        Ok(())
    }

    fn report(&mut self, warp: usize, ticket: Ticket, has_changed: bool, bytes: &Footprint) {
        let effect = if self.op.kind.is_atomic() {
            Effect::Atomic
        } else if self.op.kind.has(Trait::ReadsLds) {
            Effect::Read
        } else if has_changed {
            Effect::Write
        } else {
            Effect::Rewrite
        };
        self.group.events.emit(Event::Lds { warp, site: self.cohort.site(self.id), ticket, effect, bytes });
    }
}
