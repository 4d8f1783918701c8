//! Gives a ring of buffers more slots, so that a write need not wait for the read of the slot that it used to refill.
//!
//! The loop's write goes round the longer ring by an index of its own, and each read follows the data. That alone changes
//! no order. But the write may now move up past the reads, and a copy that runs ahead deepens the pipeline by a stage.
//!
//! ```text
//! write ring[0]                       write ring[0]
//! for ...                             for ..., carrying i = 0 and full = ring[0]
//!     read ring[0]         becomes        read full
//!     write ring[0]                       i = (i + 1) % 2;  full = ring[i];  write full
//! read ring[0]                        read full
//! ```

use itertools::Itertools;

use super::{Buffer, memdesc};
use crate::analysis::lds::Slots;
use crate::ir::{BinaryOp, ForLoop, IntPredicate, MemDesc, Module, OpId, OpKind, Role, Type, Value};

pub const MOST_SLOTS: usize = 8;

impl Buffer {
    /// How many tiles it holds, if it is a ring.
    pub fn slots(&self, module: &Module) -> Option<usize> {
        match self.ty(module).shape[..] {
            [slots, _, _] => Some(slots),
            _ => None,
        }
    }

    pub(super) fn set_slots(&self, module: &mut Module, loop_op: OpId, wanted: usize) -> Result<(), String> {
        let slots = self.slots(module).ok_or("it is no ring, as in a loop of one stage")?;
        if wanted == slots {
            return Ok(());
        }
        if wanted < slots {
            return Err(format!("its pipeline needs {slots}"));
        }
        if module.block_of(self.allocation) != module.block_of(loop_op) {
            return Err("it is not allocated beside the loop".into());
        }
        let for_loop = module.for_loop(loop_op).expect("a plan keeps its loop");
        let inside = self.accesses.iter().copied().filter(|&op| module.ancestors(op).contains(&loop_op));
        let write = match inside.filter(|&op| module.lds_written(op).is_some()).exactly_one() {
            Ok(write) if module.block_of(write) == for_loop.body => write,
            _ => return Err("the loop does not write it exactly once in each iteration".into()),
        };
        if slots == 1 {
            self.grow_single(module, &for_loop, write, wanted)
        } else {
            self.grow_ring(module, &for_loop, write, slots, wanted)
        }
    }

    /// All the views of a single slot are alike, so only their order says which write a read follows.
    fn grow_single(&self, module: &mut Module, for_loop: &ForLoop, write: OpId, wanted: usize) -> Result<(), String> {
        if self.accesses.iter().any(|&op| *module.ty(module[op].buffer()).shape() != self.ty(module).shape[1..]) {
            return Err("it is used in parts".into());
        }
        self.resize(module, wanted);
        let slot_type = module.ty(module[write].buffer()).clone();
        let mut builder = module.before(for_loop.op);
        let zero = builder.int(0, Type::I32);
        let first = builder.value(OpKind::MemDescIndex, &[self.views[0], zero], slot_type);
        let (full, last) = module.add_carried(for_loop, first);
        let slot = module[for_loop.terminator].operands.len() - 1;
        let next = self.next_slot(module, for_loop, write, 1, wanted);
        module.set_yielded(for_loop, slot, next);

        let block = module.block_of(for_loop.op);
        for &access in &self.accesses {
            let view = match module.ancestor_in(for_loop.body, access) {
                Some(op) if module.position(op) < module.position(write) => full,
                Some(_) => next,
                None => match module.ancestor_in(block, access) {
                    Some(op) if module.position(op) > module.position(for_loop.op) => last,
                    _ => continue,
                },
            };
            module[access].set(Role::Buffer, view);
        }
        Ok(())
    }

    /// The pipeliner takes one view in each iteration, and the loop carries that to the reads.
    fn grow_ring(
        &self,
        module: &mut Module,
        for_loop: &ForLoop,
        write: OpId,
        slots: usize,
        wanted: usize,
    ) -> Result<(), String> {
        const OWN_INDICES: &str = "its reads and writes count round it on their own";
        let written = module[write].buffer();
        let mut indices = module.users(self.views[0]);
        indices.retain(|&op| {
            let beside_loop = module.ancestor_in(module.block_of(for_loop.op), op);
            let is_in_prologue = beside_loop.is_some_and(|op| module.position(op) < module.position(for_loop.op));
            module[op].kind != OpKind::LocalDealloc && !is_in_prologue
        });
        let index = indices.into_iter().exactly_one().map_err(|_| OWN_INDICES)?;
        let known = Slots::of(module, for_loop);
        let first = known.slot(written, 0).and_then(|slot| usize::try_from(slot).ok()).ok_or(OWN_INDICES)?;
        let goes_round = (0..=slots).all(|step| known.slot(written, step) == Some(((first + step) % slots) as i64));
        let is_always_carried = self.accesses.iter().all(|&op| {
            let view = module[op].buffer();
            !module.ancestors(op).contains(&for_loop.op) || view == written || for_loop.slot_of(view).is_some()
        });
        if module[index].results != [written] || !goes_round || !is_always_carried {
            return Err(OWN_INDICES.into());
        }
        self.resize(module, wanted);
        // No slot that the prologue filled may be refilled sooner than it was. So the new ones come before slot 0.
        let next = self.next_slot(module, for_loop, index, if first == 0 { slots } else { first }, wanted);
        module.replace_op(index, &[next]);
        Ok(())
    }

    fn resize(&self, module: &mut Module, slots: usize) {
        for &view in &self.views {
            module.set_type(view, with_slots(module.ty(view), slots));
        }
    }

    /// A view, made just before `user`, that goes round the ring from the slot `first` on.
    fn next_slot(&self, module: &mut Module, for_loop: &ForLoop, user: OpId, first: usize, slots: usize) -> Value {
        let like = module.lds_written(user).unwrap_or_else(|| module[user].result());
        let slot_type = memdesc(module, like).clone().into();
        let mut builder = module.before(for_loop.op);
        let [zero, one, start, end] = [0, 1, first - 1, slots].map(|value| builder.int(value as i64, Type::I32));
        let (previous, _) = module.add_carried(for_loop, start);
        let mut builder = module.before(user);
        let stepped = builder.binary(BinaryOp::AddI, previous, one);
        let is_inside = builder.compare(IntPredicate::Slt, stepped, end);
        let index = builder.select(is_inside, stepped, zero);
        let view = builder.value(OpKind::MemDescIndex, &[self.views[0], index], slot_type);
        module.set_yielded(for_loop, module[for_loop.terminator].operands.len() - 1, index);
        view
    }
}

/// The type that a ring, or a view of it, has once the ring has so many slots.
fn with_slots(view: &Type, slots: usize) -> Type {
    let mut buffer: MemDesc = view.as_memdesc().expect("only a buffer is a view of a ring").clone();
    for shape in [&mut buffer.shape, &mut buffer.alloc_shape] {
        if let [count, _, _] = &mut shape[..] {
            *count = slots;
        }
    }
    buffer.into()
}
