//! The parts of an `scf.for` by name.

use super::{BlockId, Def, Module, OpId, OpKind, Value};

const BOUNDS: usize = 3;

/// A copy of a loop's parts. Take a new one after changing the loop.
#[derive(Clone, Debug)]
pub struct ForLoop {
    pub op: OpId,
    pub body: BlockId,
    pub lower: Value,
    pub upper: Value,
    pub step: Value,
    pub counter: Value,
    /// One entry per carried value, as are the next three.
    pub initial: Vec<Value>,
    pub carried: Vec<Value>,
    pub yielded: Vec<Value>,
    pub results: Vec<Value>,
    pub terminator: OpId,
}

impl ForLoop {
    /// Which carried value this argument of the body is.
    pub fn slot_of(&self, value: Value) -> Option<usize> {
        self.carried.iter().position(|&carried| carried == value)
    }
}

impl Module {
    /// `None` for any other op, or while the loop's body is still empty.
    pub fn for_loop(&self, id: OpId) -> Option<ForLoop> {
        let op = &self[id];
        let (OpKind::For, Some(body), [lower, upper, step, initial @ ..]) = (&op.kind, op.entry(0), &op.operands[..])
        else {
            return None;
        };
        let (&counter, carried) = self[body].arguments.split_first()?;
        let terminator = self[body].terminator()?;
        Some(ForLoop {
            op: id,
            body,
            lower: *lower,
            upper: *upper,
            step: *step,
            counter,
            initial: initial.to_vec(),
            carried: carried.to_vec(),
            yielded: self[terminator].operands.clone(),
            results: op.results.clone(),
            terminator,
        })
    }

    /// Every `scf.for`, an outer one before those inside it.
    pub fn for_loops(&self) -> Vec<ForLoop> {
        self.walk().into_iter().filter_map(|op| self.for_loop(op)).collect()
    }

    /// The loop that carries this block argument, and its slot there.
    pub fn carrying_loop(&self, value: Value) -> Option<(ForLoop, usize)> {
        let Def::Argument(block, index) = self.def(value) else {
            return None;
        };
        Some((self.for_loop(self[block].owner?)?, index.checked_sub(1)?))
    }

    /// Makes a loop carry one more value, which it yields unchanged until the caller says otherwise.
    /// Returns the body's new argument and the loop's new result.
    pub fn add_carried(&mut self, for_loop: &ForLoop, initial: Value) -> (Value, Value) {
        let ty = self.ty(initial).clone();
        let carried = self.add_argument(for_loop.body, ty.clone());
        self[for_loop.op].operands.push(initial);
        self[for_loop.terminator].operands.push(carried);
        (carried, self.add_result(for_loop.op, ty))
    }

    /// Makes the carried value in this slot start as `initial`.
    pub fn set_initial(&mut self, for_loop: &ForLoop, slot: usize, initial: Value) {
        self[for_loop.op].operands[BOUNDS + slot] = initial;
    }

    /// Makes a loop yield `next` for the carried value in this slot.
    pub fn set_yielded(&mut self, for_loop: &ForLoop, slot: usize, next: Value) {
        self[for_loop.terminator].operands[slot] = next;
    }

    /// Drops a carried value whose argument and result are no longer used.
    pub fn remove_carried(&mut self, for_loop: &ForLoop, slot: usize) {
        self[for_loop.op].operands.remove(BOUNDS + slot);
        self[for_loop.terminator].operands.remove(slot);
        self.remove_argument(for_loop.body, 1 + slot);
        self.remove_result(for_loop.op, slot);
    }
}
