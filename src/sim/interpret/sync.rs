//! Barriers, fences and waits, and the wait that the compiler adds before a value from LDS is used.

use super::dispatch::{Exec, Flow, Result};
use super::shape::moves_elements;
use super::value::Data;
use crate::analysis::clusters::TWO_STEP;
use crate::ir::{CastOp, MemoryOrder, OpKind};
use crate::sim::event::{Fence, Queue, Ticket};

impl Exec<'_, '_> {
    /// The warps of a cohort have done the same, so they get the same ticket.
    pub fn issue(&mut self, queue: Queue) -> Ticket {
        let ticket = self.group.events.upcoming(self.cohort.warps.first(), queue);
        for warp in self.cohort.warps.iter() {
            self.group.events.issue(warp, queue);
        }
        ticket
    }

    pub fn drain(&mut self, queue: Queue, outstanding: usize) {
        for warp in self.cohort.warps.iter() {
            self.group.events.wait(warp, queue, outstanding as u64);
        }
    }

    fn wait_for(&mut self, ticket: Ticket) {
        for warp in self.cohort.warps.iter() {
            self.group.events.wait_for(warp, ticket);
        }
    }

    /// An op that may only rename registers waits for nothing, and passes the read on to its results.
    pub fn await_operands(&mut self) {
        let pending = self.op.operands.iter().filter_map(|&operand| self.cohort.values[operand].pending).max();
        let renames = moves_elements(&self.op.kind)
            || matches!(self.op.kind, OpKind::Cast(CastOp::Bitcast | CastOp::ArithBitcast));
        if let Some(ticket) = pending.filter(|_| !renames) {
            self.wait_for(ticket);
        }
        for &result in &self.op.results {
            self.cohort.values[result].pending = pending.filter(|_| renames);
        }
    }

    pub fn barrier(&mut self) -> Result<Flow> {
        match self.op.kind {
            OpKind::CondBarrier if self.known_scalar(self.op.condition())? == 0 => {
                return Ok(Flow::Next);
            }
            OpKind::Barrier { fenced } if fenced.covers_lds() => self.drain(Queue::Lds, 0),
            _ => {}
        }
        Ok(Flow::Barrier)
    }

    /// The two-step schedule's dot has a barrier between its halves. Our lowering adds a wait for LDS to it, which the
    /// IR does not promise.
    pub fn has_barrier_inside(&self) -> bool {
        self.op.kind.is_dot() && self.op.attrs.has(TWO_STEP)
    }

    pub fn wait(&mut self) -> Result<()> {
        self.visit(None);
        let token = |value| {
            if let Data::Token(ticket) = self.data(value) { *ticket } else { None }
        };
        let awaited = self.op.operands.iter().filter_map(|&value| token(value)).max();
        let (lds, copies) = match self.op.kind {
            OpKind::AsyncCommit => {
                let group = self.issue(Queue::Vector);
                return self.give(Data::Token(Some(group)));
            }
            OpKind::AsyncWait { pending } => (None, Some(pending)),
            OpKind::Fence { order } => {
                self.emit_fence(Fence::Acquire);
                self.emit_fence(Fence::Release);
                (matches!(order, MemoryOrder::Release | MemoryOrder::AcqRel).then_some(0), None)
            }
            // These count instructions, which the IR does not show: only their tokens and a count of zero tell.
            OpKind::InstructionWait { pending } => {
                if let Some(ticket) = awaited {
                    self.wait_for(ticket);
                }
                (None, (pending == 0).then_some(0))
            }
            OpKind::CounterWait { lds, loads, .. } => {
                (lds.filter(|&count| count == 0), loads.filter(|&count| count == 0))
            }
            OpKind::SWaitcnt { bits } => {
                let set = self.module.arch().and_then(|arch| arch.instruction_set());
                let wait = set.map(|set| set.counters.decode(bits as u16)).unwrap_or_default();
                (wait.lds.filter(|&count| count == 0), wait.loads.filter(|&count| count == 0))
            }
            _ => (None, None),
        };
        // The hardware's counter knows no commit groups, so a wait for all loads also covers the group that is open.
        if copies.is_some() && matches!(self.op.kind, OpKind::CounterWait { .. } | OpKind::SWaitcnt { .. }) {
            self.issue(Queue::Vector);
        }
        for (queue, outstanding) in [(Queue::Lds, lds), (Queue::Vector, copies)] {
            if let Some(outstanding) = outstanding {
                self.drain(queue, outstanding);
            }
        }
        if self.op.results.is_empty() { Ok(()) } else { self.give(Data::Token(awaited)) }
    }
}
