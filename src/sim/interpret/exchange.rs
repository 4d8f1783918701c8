//! The ops that hand elements from warp to warp through scratch LDS: store, barrier, load, in one or more rounds.
//!
//! The IR does not say where in the scratch an element goes. Each warp is taken to write an equal share of it, and to
//! read the shares of the warps that hold what it needs.
//!
//! An op of two rounds has four phases, with a barrier after each but the last: store, load, store, load. The elements
//! themselves do not pass through LDS. A cohort posts its own to a mailbox in the first phase, and takes out all that the
//! mailbox holds in the last. If another cohort is a barrier behind, its elements are then missing, as on a GPU.

use std::ops::Range;

use super::dispatch::{Exec, Flow, Result};
use super::placement::Warps;
use super::value::{Data, Elements};
use crate::analysis::lds;
use crate::ir::{OpKind, Value};
use crate::layout::RegisterLayout;
use crate::sim::event::{Detail, Effect, Event, Queue, Ticket};
use crate::sim::memory::lds_range;

/// For each warp of `target`, the warps of `source` with which it has an element in common, if the bits `ignored` of an
/// element's index do not count.
fn meeting(source: &RegisterLayout, target: &RegisterLayout, ignored: usize, warps: usize) -> Vec<Warps> {
    // Two warps meet if registers and lanes can make up the difference between their first elements.
    let within_warps = source.register.concat(&source.lane).concat(&target.register).concat(&target.lane);
    let within_warps = within_warps.map(|element| element & !ignored);
    let mut suppliers = Vec::new();
    for to in 0..warps {
        let meets = (0..warps).filter(|&from| {
            let difference = source.warp.apply(from) ^ target.warp.apply(to);
            within_warps.preimage(difference & !ignored).is_some()
        });
        suppliers.push(meets.collect());
    }
    suppliers
}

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
            for &value in values {
                self.post(value)?;
            }
        }
        let ticket = self.touch_scratch(bytes, phase.is_multiple_of(2))?;
        if phase + 1 < 2 * rounds {
            self.drain(Queue::Lds, 0);
            return Ok(Some(Flow::BarrierWithin));
        }
        for &value in values.iter() {
            self.collect(value);
        }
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
        let scratch = *self.group.placements.scratch.entry(self.id).or_insert_with(|| {
            lds::scratch(self.module, self.id).map(|scratch| (1 << scratch.rounds.len(), scratch.bytes))
        });
        let Some((rounds, size)) = scratch else {
            // These have no scratch, but may need the elements of any warp.
            let needs_other_warps = matches!(self.op.kind, Histogram | Reshape { allow_reorder: true, .. });
            return Ok(if needs_other_warps { Some((1, 0..0)) } else { None });
        };
        let Some(offset) = offset else {
            return Ok(Some((rounds, 0..0)));
        };
        match lds_range(offset as u64, size, self.group.lds.size()) {
            Ok(bytes) => Ok(Some((rounds, bytes))),
            Err(cause) => Err(self.out_of_bounds(self.op.source(), 0, cause)),
        }
    }

    fn touch_scratch(&mut self, bytes: Range<usize>, is_store: bool) -> Result<Ticket> {
        let ticket = self.issue(Queue::Lds);
        let site = self.cohort.site(self.id);
        if is_store {
            self.group.lds.spoil(bytes.clone());
        }
        if self.group.events.wants(Detail::Memory) {
            let warps = self.group.num_warps;
            let boundary = |warp: usize| bytes.start + bytes.len() * warp / warps;
            let suppliers =
                if is_store { (0..warps).map(|warp| Warps::from_iter([warp])).collect() } else { self.suppliers() };
            let effect = if is_store { Effect::Write } else { Effect::Read };
            for warp in self.cohort.warps.iter() {
                let shares = suppliers[warp].iter().map(|supplier| boundary(supplier)..boundary(supplier + 1));
                self.group.events.emit(Event::Lds { warp, site, ticket, effect, bytes: &shares.collect() });
            }
        }
        Ok(ticket)
    }

    /// For each warp, the warps that hold elements which it needs.
    fn suppliers(&self) -> Vec<Warps> {
        let warps = self.group.num_warps;
        match (&self.op.kind, self.ty(self.op.source()).registers(), self.result_type().registers()) {
            (OpKind::ConvertLayout, Some(source), Some(target)) => meeting(&source, &target, 0, warps),
            (&OpKind::Reduce { axis } | &OpKind::Scan { axis, .. }, Some(source), _) => {
                meeting(&source, &source, source.shape.mask(axis), warps)
            }
            _ => vec![Warps::all(warps); warps],
        }
    }

    fn post(&mut self, value: Value) -> Result<()> {
        if self.is_whole_workgroup() {
            return Ok(());
        }
        let Data::Numbers(elements) = self.data(value).clone() else {
            return Ok(());
        };
        // Every warp that holds an operand's element knows it, but only the first knows an atomic's result.
        let is_operand = self.ty(value).is_tensor() && self.op.operands.contains(&value);
        let known = if is_operand { self.held(value)? } else { self.owned(value)? };
        let size = self.ty(value).size();
        let mailbox = self.group.mailboxes.entry((self.id, value)).or_insert_with(|| vec![0; size]);
        for element in known.iter() {
            mailbox[element] = elements.at(element);
        }
        Ok(())
    }

    fn collect(&mut self, value: Value) {
        if let Some(mailbox) = self.group.mailboxes.get(&(self.id, value)) {
            self.cohort.values[value].data = Elements::from(mailbox.clone()).into();
        }
    }
}
