//! Loops and branches, on an explicit stack so that a cohort can stop at a barrier or be copied.

use super::dispatch::{Exec, Flow, Result, unsupported};
use super::trips::LoopTrips;
use super::value::{Data, Elements, Number, Slot};
use super::workgroup::{Cohort, Mode};
use crate::ir::{BlockId, OpId, OpKind, Role, UNSIGNED_LOOP, Value};

/// A block being executed. The frame below it stands at the op that entered it.
#[derive(Clone)]
pub struct Frame {
    pub block: BlockId,
    pub next: usize,
    /// Which trip this is, for a loop's block.
    pub trip: Option<u32>,
}

impl Frame {
    pub fn at_start(block: BlockId, trip: Option<u32>) -> Self {
        Self { block, next: 0, trip }
    }
}

impl Cohort {
    pub fn advance(&mut self) {
        self.phase = 0;
        if let Some(frame) = self.frames.last_mut() {
            frame.next += 1;
        }
    }
}

fn endless<T>(step: i128) -> Result<T> {
    unsupported(format!("the loop's step is {step}, so it never ends"))
}

impl Exec<'_, '_> {
    pub fn control(&mut self) -> Result<Flow> {
        let op = self.op;
        match &op.kind {
            OpKind::For => self.begin_for()?,
            OpKind::If => {
                let guess = self.cohort.iteration().is_none_or(|trip| trip % 2 == 0);
                let taken = self.scalar(op.condition())?.map_or(guess, |bits| bits != 0);
                match op.entry(usize::from(!taken)) {
                    Some(block) => self.enter(block, None, &[]),
                    None => self.cohort.advance(),
                }
            }
            OpKind::While => self.enter(self.region(self.id, 0)?, Some(0), &op.operands),
            OpKind::ExecuteRegion { .. } => self.enter(self.region(self.id, 0)?, None, &[]),
            OpKind::Yield => self.end_block()?,
            OpKind::Condition => {
                let (owner, trip) = self.enclosing()?;
                if self.scalar(op.condition())? != Some(0) && self.may_take(trip) {
                    self.jump(self.region(owner, 1)?, Some(trip), op.variadic());
                } else {
                    self.leave(op.variadic());
                }
            }
            OpKind::Branch => self.jump(op.successors[0], None, &op.operands),
            OpKind::CondBranch => {
                let (then, otherwise) = op.variadic().split_at(self.module[op.successors[0]].arguments.len());
                // Where a dry run cannot tell, it does not take the early return.
                let guess = self.module[op.successors[0]].ops().len() > 1;
                let taken = self.scalar(op.condition())?.map_or(guess, |bits| bits != 0);
                self.jump(op.successors[usize::from(!taken)], None, if taken { then } else { otherwise });
            }
            _ => self.leave(&op.operands),
        }
        Ok(Flow::Jumped)
    }

    fn begin_for(&mut self) -> Result<()> {
        let lower = self.op.lower();
        let initial = self.op.variadic();
        if self.is_in_range(self.id, self.counter(self.id, lower)?)? {
            self.enter(self.region(self.id, 0)?, Some(0), &[&[lower], initial].concat());
        } else {
            self.assign(&self.op.results, self.slots(initial));
            self.cohort.advance();
        }
        Ok(())
    }

    /// Counts the trips of an `scf.for` from its bounds, and goes on past it. Its results stay unknown.
    pub fn count_trips(&mut self) -> Result<Flow> {
        let bound = |role| self.counter(self.id, self.op.operand(role));
        let (Some(lower), Some(upper), Some(step)) = (bound(Role::Lower)?, bound(Role::Upper)?, bound(Role::Step)?)
        else {
            return unsupported("its bounds are not known");
        };
        if lower >= upper {
            return Ok(Flow::Next);
        }
        if step <= 0 {
            return endless(step);
        }
        let most = u32::try_from((upper - lower + step - 1) / step).unwrap_or(u32::MAX);
        self.note_trips(self.id, most, most.into());
        Ok(Flow::Next)
    }

    /// Notes `new` trips, which bring this entry of a loop to `most`.
    fn note_trips(&mut self, for_op: OpId, most: u32, new: u64) {
        // Cohorts that have parted make the same trips side by side, so only one of them adds to the total.
        let total = if self.cohort.warps.contains(0) { new } else { 0 };
        self.group.seen.trips.add(for_op, LoopTrips { total, most, workgroup: self.group.id });
    }

    fn end_block(&mut self) -> Result<()> {
        let (owner, trip) = self.enclosing()?;
        let trip = trip.saturating_add(1);
        if self.module[owner].kind.is_loop() {
            self.note_trips(owner, trip, 1);
        }
        match self.module[owner].kind {
            OpKind::For => return self.next_trip(owner, trip),
            OpKind::While => self.jump(self.region(owner, 0)?, Some(trip), &self.op.operands),
            _ => self.leave(&self.op.operands),
        }
        Ok(())
    }

    fn next_trip(&mut self, owner: OpId, trip: u32) -> Result<()> {
        let body = self.region(owner, 0)?;
        let counter = self.module.arguments(owner)[0];
        let step = self.counter(owner, self.module[owner].operand(Role::Step))?;
        if let Some(step @ ..=0) = step {
            return endless(step);
        }
        let next = self.counter(owner, counter)?.zip(step).map(|(counter, step)| counter + step);
        if self.is_in_range(owner, next)? && self.may_take(trip) {
            let mask = Number::of(self.ty(counter)).mask();
            let data = next.map_or(Data::Unknown, |next| Elements::uniform(next as u64 & mask).into());
            self.jump(body, Some(trip), &[&[counter], &self.op.operands[..]].concat());
            self.cohort.values[counter] = Slot { data, pending: None };
        } else {
            self.leave(&self.op.operands);
        }
        Ok(())
    }

    /// A bound, the step or the counter of a loop.
    fn counter(&self, for_op: OpId, value: Value) -> Result<Option<i128>> {
        let unsigned = self.module[for_op].attrs.has(UNSIGNED_LOOP);
        Ok(self
            .scalar(value)?
            .map(|bits| if unsigned { bits.into() } else { Number::of(self.ty(value)).signed(bits).into() }))
    }

    fn is_in_range(&self, for_op: OpId, counter: Option<i128>) -> Result<bool> {
        let upper = self.counter(for_op, self.module[for_op].operand(Role::Upper))?;
        Ok(counter.zip(upper).is_none_or(|(counter, upper)| counter < upper))
    }

    /// A dry run cuts loops short, and those around other loops shorter still.
    fn may_take(&self, trip: u32) -> bool {
        let Mode::Dry { trips } = self.group.mode else {
            return true;
        };
        let is_loop = |op: &OpId| self.module[*op].kind.is_loop();
        let innermost =
            self.module.parent(self.id).is_some_and(|owner| !self.module.walk_inside(owner).iter().any(is_loop));
        trip < if innermost { trips } else { 2 }
    }

    /// The op whose block is being executed, and its trip if it is a loop.
    fn enclosing(&self) -> Result<(OpId, u32)> {
        let trip = self.cohort.frames.last().and_then(|frame| frame.trip).unwrap_or(0);
        self.module.parent(self.id).map_or_else(|| unsupported("it stands in no region"), |owner| Ok((owner, trip)))
    }

    pub fn region(&self, op: OpId, index: usize) -> Result<BlockId> {
        self.module[op].entry(index).map_or_else(|| unsupported("a region is empty"), Ok)
    }

    fn enter(&mut self, block: BlockId, trip: Option<u32>, arguments: &[Value]) {
        self.assign(&self.module[block].arguments, self.slots(arguments));
        self.cohort.frames.push(Frame::at_start(block, trip));
    }

    fn jump(&mut self, block: BlockId, trip: Option<u32>, arguments: &[Value]) {
        self.cohort.frames.pop();
        self.enter(block, trip, arguments);
    }

    /// Ends the op that entered this block, with these results.
    fn leave(&mut self, results: &[Value]) {
        self.cohort.frames.pop();
        if let Some(frame) = self.cohort.frames.last() {
            let entering = self.module[frame.block].ops()[frame.next];
            self.assign(&self.module[entering].results, self.slots(results));
            self.cohort.advance();
        }
    }
}
