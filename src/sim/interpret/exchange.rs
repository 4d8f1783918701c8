//! The ops that hand elements from warp to warp through scratch LDS: store, barrier, load, in one or more rounds.
//!
//! The IR does not say where in the scratch an element goes. Each warp is taken to write an equal share of it, and to
//! read the shares of the warps that hold what it needs.

use std::ops::Range;

use super::dispatch::{Exec, Flow, Result};
use super::placement::Warps;
use super::value::{Data, Elements};
use crate::analysis::lds;
use crate::ir::{OpKind, Value};
use crate::layout::RegisterLayout;
use crate::sim::event::{Detail, Effect, Event, Queue, Ticket};
use crate::sim::memory::lds_range;

impl Exec<'_, '_> {
    /// Executes the next phase of an op that needs other warps; `None` for any other op.
    pub fn exchange(&mut self) -> Result<Option<Flow>> {
        let Some((rounds, bytes)) = self.scratch()? else {
            return Ok(None);
        };
        let phase = self.cohort.phase;
        // An atomic hands on its result, and the others their operands.
        let is_atomic = self.op.kind.is_atomic();
        let values = if is_atomic { &self.op.results } else { &self.op.operands };
        if phase == 0 {
            if is_atomic {
                self.perform()?;
            }
            values.iter().try_for_each(|&value| self.post(value))?;
        }
        let ticket = self.touch_scratch(bytes, phase.is_multiple_of(2))?;
        if phase + 1 < 2 * rounds {
            self.drain(Queue::Lds, 0);
            return Ok(Some(Flow::BarrierWithin));
        }
        values.iter().for_each(|&value| self.collect(value));
        if !is_atomic {
            self.perform()?;
        }
        for &result in &self.op.results {
            self.cohort.values[result].pending = Some(ticket);
        }
        if self.op.kind != OpKind::ConvertLayout {
            self.drain(Queue::Lds, 0);
        }
        Ok(Some(Flow::Next))
    }

    /// The op's rounds, and its bytes of LDS once it has been given some.
    fn scratch(&mut self) -> Result<Option<(usize, Range<usize>)>> {
        use OpKind::*;
        let offset = self.group.lds.offset(self.id);
        if self.op.kind == LocalAlloc || (offset.is_none() && self.is_whole_workgroup()) {
            return Ok(None);
        }
        let scratch = match self.group.placements.scratch.get(&self.id) {
            Some(&known) => known,
            None => {
                let scratch = lds::scratch(self.module, self.id);
                *self
                    .group
                    .placements
                    .scratch
                    .entry(self.id)
                    .or_insert(scratch.map(|scratch| (1 << scratch.rounds.len(), scratch.bytes)))
            }
        };
        let Some((rounds, size)) = scratch else {
            return Ok(matches!(self.op.kind, Histogram | Reshape { allow_reorder: true, .. }).then_some((1, 0..0)));
        };
        let bytes = offset.map_or(Ok(0..0), |offset| lds_range(offset as u64, size, self.group.lds.size()));
        Ok(Some((rounds, bytes.map_err(|cause| self.out_of_bounds(self.op.source(), 0, cause))?)))
    }

    fn touch_scratch(&mut self, bytes: Range<usize>, is_store: bool) -> Result<Ticket> {
        let (ticket, site) = (self.issue(Queue::Lds), self.cohort.site(self.id));
        if is_store {
            self.group.lds.spoil(bytes.clone());
        }
        if self.group.events.wants(Detail::Memory) {
            let warps = self.group.num_warps;
            let boundary = |warp: usize| bytes.start + bytes.len() * warp / warps;
            let suppliers =
                if is_store { (0..warps).map(|warp| Warps::from_iter([warp])).collect() } else { self.suppliers()? };
            let effect = if is_store { Effect::Write } else { Effect::Read };
            for warp in self.cohort.warps.iter() {
                let shares = suppliers[warp].iter().map(|supplier| boundary(supplier)..boundary(supplier + 1));
                self.group.events.emit(Event::Lds { warp, site, ticket, effect, bytes: &shares.collect() });
            }
        }
        Ok(ticket)
    }

    /// For each warp, the warps that hold elements which it needs.
    fn suppliers(&self) -> Result<Vec<Warps>> {
        let all = Warps::all(self.group.num_warps);
        let meeting = |source: &RegisterLayout, target: &RegisterLayout, ignored: usize| {
            let within_warps = source
                .register
                .concat(&source.lane)
                .concat(&target.register)
                .concat(&target.lane)
                .map(|element| element & !ignored);
            let meet = |from: usize, to: usize| {
                within_warps.preimage((source.warp.apply(from) ^ target.warp.apply(to)) & !ignored).is_some()
            };
            all.iter().map(|to| all.iter().filter(|&from| meet(from, to)).collect()).collect()
        };
        Ok(match (&self.op.kind, self.ty(self.op.source()).registers(), self.result_type().registers()) {
            (OpKind::ConvertLayout, Some(source), Some(target)) => meeting(&source, &target, 0),
            (&OpKind::Reduce { axis } | &OpKind::Scan { axis, .. }, Some(source), _) => {
                meeting(&source, &source, source.shape.mask(axis))
            }
            _ => vec![all; self.group.num_warps],
        })
    }

    fn post(&mut self, value: Value) -> Result<()> {
        let (Data::Numbers(elements), false) = (self.data(value).clone(), self.is_whole_workgroup()) else {
            return Ok(());
        };
        let (held, size) = (
            if self.ty(value).is_tensor() && self.op.operands.contains(&value) {
                self.held(value)?
            } else {
                self.owned(value)?
            },
            self.ty(value).size(),
        );
        let mailbox = self.group.mailboxes.entry((self.id, value)).or_insert_with(|| vec![0; size]);
        held.iter().for_each(|element| mailbox[element] = elements.at(element));
        Ok(())
    }

    fn collect(&mut self, value: Value) {
        if let Some(mailbox) = self.group.mailboxes.get(&(self.id, value)) {
            self.cohort.values[value].data = Elements::from(mailbox.clone()).into();
        }
    }
}
