//! `scf.for`, carrying as little as it can from trip to trip.
//!
//! The body is lowered on the most hopeful guess about each carried value, and again if what it yields proves a
//! guess wrong. A tensor of pointers that all advance together thus costs one scalar.
//!
//! Take a loop that carries the pointers `p` and yields `p + 64`. The first guess is that `p` is its initial value plus
//! one scalar `shift`. The body then yields the initial value plus `shift + 128` bytes in every element, which bears
//! the guess out. Had each row advanced by its own amount, the body would be lowered again with `p` in registers.
//!
//! The blocks are: a test that may skip the loop, a preheader, the body with a second test at its end, and the exit.

use std::ops::Range;

use indexmap::IndexMap;
use inkwell::IntPredicate;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::control::Bundling;
use super::{Lowering, Values};
use crate::codegen::ssa::{Binary, BlockId, Cast, Edge, Exit, Op, Ty, Val};
use crate::ir::{CastOp, ForLoop, OpId, OpKind, Result, Type, UNSIGNED_LOOP, Value};
use crate::layout::Encoding;

/// Strides this small cannot take an address round 2^64 in 2^32 trips.
const SMALL_STEPS: Range<i64> = 1..1 << 24;

/// What a loop does to a carried value, from the most hopeful guess to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Carry {
    Unchanged,
    /// Every element of every thread changes by the same amount.
    Shifted,
    Free,
}

#[derive(Default)]
pub(super) struct Loops {
    /// By loop and slot. A guess that failed stays failed when an outer loop is lowered again.
    guesses: FxHashMap<(OpId, usize), Carry>,
    /// The addresses that the loop being lowered would rather carry than compute, each with its placeholder.
    recurring: IndexMap<Val, Val>,
}

/// A carried tensor or scalar, or one of the two parts of a buffer.
struct Slot {
    /// Which of the loop's carried values it belongs to.
    position: usize,
    bundling: Bundling,
    initial: Vec<Val>,
    carry: Carry,
}

/// The blocks of a loop, and the arguments of the edges into its header: the counter, then the slots.
struct Frame {
    header: BlockId,
    is_signed: bool,
    first: Vec<Val>,
    next: Vec<Val>,
}

impl Lowering<'_> {
    pub(super) fn for_loop(&mut self) -> Result<()> {
        let for_loop = self.module.for_loop(self.op).ok_or_else(|| self.error("it has no body"))?;
        let before = self.graph.current;
        let outer_addresses = std::mem::take(&mut self.loops.recurring);
        let mut slots = self.slots(&for_loop)?;
        // Each failure weakens a guess, and the weakest always holds.
        let (preheader, mut frame) = loop {
            let preheader = self.graph.arm(before);
            self.graph.enter(preheader);
            if let Some(frame) = self.try_body(&for_loop, &mut slots)? {
                break (preheader, frame);
            }
            self.graph.rewind(before);
            self.loops.recurring.clear();
        };
        debug_assert_eq!(frame.first.len(), frame.next.len(), "both edges pass every parameter of the header");

        // The exit takes the slots, without the counter and the addresses that are added next.
        let after = self.graph.join(before);
        let skip = Edge { to: after, args: frame.first[1..].to_vec() };
        let leave = Edge { to: after, args: frame.next[1..].to_vec() };
        for placeholder in std::mem::replace(&mut self.loops.recurring, outer_addresses).into_values() {
            self.step_instead(placeholder, &mut frame);
        }

        let upper = self.scalar(for_loop.upper);
        let below = if self.counts_signed() { IntPredicate::SLT } else { IntPredicate::ULT };
        let enters = self.graph.compare(below, self.scalar(for_loop.lower), upper);
        let repeats = match self.test_by_address(&for_loop, &frame) {
            Some(repeats) => repeats,
            None => self.graph.compare(below, frame.next[0], upper),
        };
        let back = Edge { to: frame.header, args: frame.next };
        self.graph.close(before, Exit::Branch(enters, [Edge::bare(preheader), skip]));
        self.graph.close(preheader, Exit::Jump(Edge { to: frame.header, args: frame.first }));
        self.graph.close(self.graph.current, Exit::Branch(repeats, [back, leave]));

        if self.is_matrix_loop() {
            self.graph.section += 1;
        }
        self.graph.enter(after);
        let results = self.receive_slots(after, &slots, for_loop.results.len());
        self.set_all(&for_loop.results, results);
        Ok(())
    }

    fn is_matrix_loop(&self) -> bool {
        self.is_innermost_loop() && self.module.walk_inside(self.op).iter().any(|&op| self.module[op].kind.is_dot())
    }

    fn counts_signed(&self) -> bool {
        !self.current().attrs.has(UNSIGNED_LOOP)
    }

    /// Whether the current block runs on every trip of an innermost loop, or under a mask there.
    pub(super) fn is_in_innermost_loop(&self) -> bool {
        self.graph.blocks[self.graph.current].preheader.is_some()
    }

    /// An address that the innermost loop carries, if each trip turns out to add the same to it.
    pub(super) fn carried(&mut self, address: Val) -> Val {
        if !self.is_in_innermost_loop() || self.graph.is_invariant(address) {
            return address;
        }
        *self.loops.recurring.entry(address).or_insert_with(|| self.graph.placeholder(address))
    }

    fn slots(&mut self, for_loop: &ForLoop) -> Result<Vec<Slot>> {
        let mut slots = Vec::new();
        for (position, &value) in for_loop.initial.iter().enumerate() {
            let ty = self.module.ty(value);
            let mut bundling = self.bundling(value)?;
            if let Type::MemDesc(_) = ty {
                bundling = Bundling::single(Ty::I32);
            }
            if self.is_only_widened(for_loop.carried[position]) {
                bundling = bundling.unpacked();
            }
            let hope = match bundling.element {
                Ty::I32 | Ty::I64 if ty.is_tensor() => Carry::Shifted,
                Ty::I32 | Ty::I64 => Carry::Unchanged,
                _ => Carry::Free,
            };
            for initial in self.get(value).chunks(bundling.elements.max(1)) {
                let carry = self.loops.guesses.get(&(for_loop.op, slots.len())).copied().unwrap_or(hope);
                slots.push(Slot { position, bundling, initial: initial.to_vec(), carry });
            }
        }
        Ok(slots)
    }

    /// Whether a value is a 16-bit accumulator, which each trip widens for its dot. Packing it would only cost instructions.
    fn is_only_widened(&self, carried: Value) -> bool {
        let ty = self.module.ty(carried);
        matches!(ty.encoding(), Some(Encoding::Mfma(_) | Encoding::Wmma(_)))
            && ty.element().is_some_and(|element| element.bits() == 16)
            && self.module.users(carried).iter().all(|&user| self.module[user].kind == OpKind::Cast(CastOp::ExtF))
    }

    /// Lowers the body after the current block. If a guess was wrong, it weakens that and returns nothing.
    fn try_body(&mut self, for_loop: &ForLoop, slots: &mut [Slot]) -> Result<Option<Frame>> {
        let lower = self.scalar(for_loop.lower);
        let header = self.graph.header(self.graph.current, self.is_innermost_loop());
        self.graph.enter(header);
        let counter = self.graph.param(header, self.graph.ty(lower), false);
        let zeros = self.graph[lower].bounds.zeros.min(self.graph[self.scalar(for_loop.step)].bounds.zeros);
        self.graph.promise_zeros(counter, zeros);
        self.set(for_loop.counter, [counter]);
        let carried = self.receive_slots(header, slots, for_loop.carried.len());
        self.set_all(&for_loop.carried, carried);
        self.hint_attention();
        let yielded = self.block(for_loop.body)?.concat();

        let next = self.graph.binary(Binary::Add, counter, self.scalar(for_loop.step));
        let mut frame = Frame { header, is_signed: self.counts_signed(), first: vec![lower], next: vec![next] };
        let mut all_held = true;
        let mut start = 0;
        for (index, slot) in slots.iter_mut().enumerate() {
            let own = &yielded[start..start + slot.initial.len()];
            start += own.len();
            if let (Some(first), Some(next)) = (self.pass(slot, &slot.initial), self.pass(slot, own)) {
                frame.first.extend(first);
                frame.next.extend(next);
            } else {
                slot.carry = if slot.carry == Carry::Unchanged { Carry::Shifted } else { Carry::Free };
                self.loops.guesses.insert((for_loop.op, index), slot.carry);
                all_held = false;
            }
        }
        Ok(if all_held { Some(frame) } else { None })
    }

    /// The block arguments that pass `values` through a slot, if its guess allows for them.
    fn pass(&mut self, slot: &Slot, values: &[Val]) -> Option<Vec<Val>> {
        match slot.carry {
            Carry::Unchanged if values == slot.initial => Some(Vec::new()),
            Carry::Unchanged => None,
            Carry::Shifted => {
                let fixed = self.unshifted(slot);
                let mut shifts = values.iter().zip(fixed).map(|(&value, fixed)| self.graph.sub(value, fixed));
                let shift = shifts.all_equal_value().ok()?;
                if self.graph[shift].divergent { None } else { Some(vec![shift]) }
            }
            Carry::Free => Some(self.bundle(slot.bundling, values)),
        }
    }

    /// The initial elements without the uniform part that the loop carries.
    fn unshifted(&mut self, slot: &Slot) -> Vec<Val> {
        let first = slot.initial[0];
        let carried = if self.graph[first].divergent { self.graph.uniform_part(first) } else { first };
        slot.initial.iter().map(|&value| self.graph.sub(value, carried)).collect()
    }

    /// Gives a block the slots' parameters, and returns the carried values as they stand there.
    fn receive_slots(&mut self, block: BlockId, slots: &[Slot], count: usize) -> Vec<Values> {
        let mut carried = vec![Vec::new(); count];
        for slot in slots {
            carried[slot.position].extend(match slot.carry {
                Carry::Unchanged => slot.initial.clone(),
                Carry::Shifted => {
                    let shift = self.graph.param(block, slot.bundling.element, false);
                    self.unshifted(slot).into_iter().map(|fixed| self.graph.add(fixed, shift)).collect()
                }
                Carry::Free => self.receive(block, slot.bundling, true),
            });
        }
        carried.into_iter().map(Values::from).collect()
    }

    /// If a placeholder's value grows by the same step on every trip, carries it instead of computing it anew.
    fn step_instead(&mut self, placeholder: Val, frame: &mut Frame) {
        // A step that differs between lanes would cost more registers than it saves instructions.
        if let Some((first, step)) = self.progression(self.graph[placeholder].args[0], frame, 0)
            && !self.graph[step].divergent
        {
            self.graph.promote(placeholder, frame.header);
            frame.first.push(first);
            frame.next.push(self.graph.add(placeholder, step));
        }
    }

    /// Whether the loop goes on, told by an address that advances anyway, so that the counter can go.
    ///
    /// The loop makes `(upper - lower - 1) / step + 1` trips, so it ends when the address is that many strides on.
    fn test_by_address(&mut self, for_loop: &ForLoop, frame: &Frame) -> Option<Val> {
        let step = self.graph.constant(self.scalar(for_loop.step)).filter(|step| SMALL_STEPS.contains(step))?;
        let span = self.graph.binary(Binary::Sub, self.scalar(for_loop.upper), self.scalar(for_loop.lower));
        if self.graph.ty(span) != Ty::I32 {
            return None;
        }
        let (index, stride) = self.stepped_address(frame)?;
        let graph = &mut self.graph;
        let last = graph.offset(span, -1);
        let repeats = graph.binary_with(Binary::UDiv, last, step);
        let trips = graph.resize(repeats, Ty::I64);
        let trips = graph.offset(trips, 1);
        let end = graph.add_scaled(frame.first[index], trips, stride);
        Some(graph.compare(IntPredicate::NE, frame.next[index], end))
    }

    /// The last of the header's parameters that is a scalar address with a constant stride, and that stride.
    fn stepped_address(&mut self, frame: &Frame) -> Option<(usize, i64)> {
        let graph = &mut self.graph;
        let params = graph.blocks[frame.header].params.clone();
        // Where each lane carries its pointers, the scalar that they started from is no longer stepped.
        if params.iter().any(|&param| graph.ty(param) == Ty::I64 && graph[param].divergent) {
            return None;
        }
        for (index, param) in params.into_iter().enumerate().rev() {
            if graph.ty(param) == Ty::I64 {
                let stride = graph.sub(frame.next[index], param);
                if let Some(stride) = graph.constant(stride).filter(|stride| SMALL_STEPS.contains(stride)) {
                    return Some((index, stride));
                }
            }
        }
        None
    }

    /// A value on the first trip, and what each trip adds to it.
    fn progression(&mut self, value: Val, frame: &Frame, nesting: u32) -> Option<(Val, Val)> {
        const MAX_NESTING: u32 = 5;
        let zero = self.graph.int(self.graph.ty(value), 0);
        if self.graph.is_invariant(value) {
            return Some((value, zero));
        }
        let args = self.graph[value].args.clone();
        match self.graph[value].op.clone() {
            _ if nesting > MAX_NESTING => None,
            Op::Param(block, index) if block == frame.header => {
                let step = self.graph.sub(frame.next[index], value);
                if self.graph.is_invariant(step) { Some((frame.first[index], step)) } else { None }
            }
            // The counter stays between the loop's bounds. Any other narrow value may wrap, which its extension would not.
            Op::Cast(Cast::SExt) if frame.is_signed && self.graph[args[0]].op == Op::Param(frame.header, 0) => {
                let (first, step) = self.progression(args[0], frame, nesting + 1)?;
                let ty = self.graph.ty(value);
                Some((self.graph.cast(Cast::SExt, first, ty), self.graph.cast(Cast::ZExt, step, ty)))
            }
            Op::Binary(Binary::Mul) => {
                let fixed = args.iter().position(|&arg| self.graph.is_invariant(arg))?;
                let (first, step) = self.progression(args[1 - fixed], frame, nesting + 1)?;
                Some((self.graph.mul(first, args[fixed]), self.graph.mul(step, args[fixed])))
            }
            Op::Sum(factors, constant) => {
                let mut total_first = self.graph.offset(zero, constant);
                let mut total_step = zero;
                for (term, factor) in args.into_iter().zip(factors) {
                    let (first, step) = self.progression(term, frame, nesting + 1)?;
                    total_first = self.graph.add_scaled(total_first, first, factor);
                    total_step = self.graph.add_scaled(total_step, step, factor);
                }
                Some((total_first, total_step))
            }
            _ => None,
        }
    }
}
