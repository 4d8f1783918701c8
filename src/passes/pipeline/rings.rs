//! Replacing each early load with the ops that pass its tile through a ring of buffers.
//!
//! With a ring of two buffers, `x = load p` and the conversion of `x` for a dot become one of these:
//!
//! ```text
//!              through registers             by async copy
//! index        i = (i + 1) % 2               i = (i + 1) % 2
//! write slot   x = load p (its own slot)     token = async_copy p, ring[i]
//!              local_store x, ring[i]        group = async_commit_group token
//! wait slot                                  done = async_wait group
//! read slot    a = local_load ring[i]        a = local_load ring[i] token done
//! ```
//!
//! All of that is still one iteration, which writes and reads the same buffer. Each new op only gets a slot: a stage
//! and a place in the trip. Expansion then runs the stages on different iterations, and so on different buffers.
//!
//! The body is only a list of ops with slots until it has been expanded, so a wait may stand before its copies.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::body::Body;
use super::guard::zero_filling;
use super::routes::{Route, Tile};
use super::timetable::{Slot, Timetable};
use crate::ir::{Attr, BinaryOp, Builder, IntPredicate, MemDesc, Module, OpId, OpKind, Place, Role, Type, Value};
use crate::layout::Encoding;
use crate::passes::swizzle;
use crate::target::Scalar;

struct Lowering<'a> {
    module: &'a mut Module,
    body: &'a Body,
    table: &'a mut Timetable,
    /// The index that all rings of one depth share.
    counters: FxHashMap<usize, Value>,
    /// Whether the body will be expanded. If not, it must stay valid in its present order.
    is_feasible: bool,
    /// The wait that all copies awaited in one slot share.
    waits: FxHashMap<Slot, OpId>,
}

/// An index that goes round a ring, from 0 in the first iteration.
struct Counter {
    index: Value,
    wraps: Value,
}

pub fn lower(module: &mut Module, body: &Body, table: &mut Timetable, tiles: &[Tile]) {
    let is_feasible = table.is_feasible(body);
    let mut lowering =
        Lowering { module, body, table, is_feasible, counters: FxHashMap::default(), waits: FxHashMap::default() };
    let rings: Vec<Value> = tiles.iter().map(|tile| lowering.tile_ring(tile)).collect();
    let mut batches: IndexMap<_, Vec<_>> = IndexMap::new();
    for (tile, ring) in tiles.iter().zip(rings) {
        match &tile.route {
            Route::Staged => lowering.staged(tile, ring),
            Route::Direct { width, pointer_layout, wait } => {
                lowering.direct(tile, ring, *width, pointer_layout.as_ref(), *wait);
            }
            Route::Tma => batches.entry((tile.write, tile.read, tile.depth)).or_default().push((tile, ring)),
        }
    }
    for batch in batches.values() {
        lowering.tma(batch);
    }
    if !lowering.waits.is_empty() && !lowering.module.arch().is_some_and(|arch| arch.is_amd()) {
        // With no epilogue, nothing else waits for the last, masked copies before their buffers are freed.
        lowering.module.after(body.for_loop.op).value(OpKind::AsyncWait { pending: 0 }, &[], Type::Token);
    }
}

/// The type of a buffer that can be written.
pub fn buffer_type(like: &Type, shape: &[usize], encoding: &Encoding) -> Type {
    let element = like.element().unwrap_or(Scalar::I8.into());
    MemDesc::new(shape, element, encoding.clone(), true).into()
}

/// One buffer of a ring.
fn view(builder: &mut Builder, ring: Value, index: Value) -> Value {
    let ty = builder.ty(ring);
    let ty = buffer_type(&ty, &ty.shape()[1..], ty.encoding().expect("a ring is a buffer"));
    builder.value(OpKind::MemDescIndex, &[ring, index], ty)
}

/// The value as it is, if no layout is given.
fn in_layout(builder: &mut Builder, value: Value, layout: Option<&Encoding>) -> Value {
    match layout {
        Some(layout) => builder.convert_layout(value, layout.clone()),
        None => value,
    }
}

impl Lowering<'_> {
    /// Makes ops at `place`, which moves on past them, and puts them in `slot`.
    fn emit<T>(&mut self, tile: &Tile, place: &mut Place, slot: Slot, make: impl FnOnce(&mut Builder) -> T) -> T {
        let known: FxHashSet<OpId> = self.module[self.body.for_loop.body].ops().iter().copied().collect();
        let mut builder = self.module.builder(*place, tile.load);
        let made = make(&mut builder);
        *place = builder.place;
        for &op in self.module[self.body.for_loop.body].ops().iter().filter(|op| !known.contains(*op)) {
            self.table.place(op, slot);
        }
        made
    }

    /// A buffer that lives from just before the loop to just after it.
    fn allocate(&mut self, origin: OpId, ty: Type) -> Value {
        let ring = self.module.builder(Place::Before(self.body.for_loop.op), origin).value(OpKind::LocalAlloc, &[], ty);
        self.module.builder(Place::After(self.body.for_loop.op), origin).effect(OpKind::LocalDealloc, &[ring]);
        ring
    }

    fn tile_ring(&mut self, tile: &Tile) -> Value {
        let loaded = self.module.ty(self.module[tile.load].result());
        let ty = buffer_type(loaded, &[&[tile.depth], loaded.shape()].concat(), &tile.shared);
        self.allocate(tile.load, ty)
    }

    fn barrier_ring(&mut self, tile: &Tile) -> Value {
        let ty = buffer_type(&Type::I64, &[tile.depth, 1], &Encoding::SwizzledShared(swizzle::none(&[0])));
        let ring = self.allocate(tile.load, ty);
        for index in 0..tile.depth {
            let mut builder = self.module.builder(Place::Before(self.body.for_loop.op), tile.load);
            let index = builder.int(index as i64, Type::I32);
            let barrier = view(&mut builder, ring, index);
            builder.effect(OpKind::InitBarrier { count: 1 }, &[barrier]);
            self.module
                .builder(Place::After(self.body.for_loop.op), tile.load)
                .effect(OpKind::InvalBarrier, &[barrier]);
        }
        ring
    }

    fn constant(&mut self, value: i64) -> Value {
        self.module.before(self.body.for_loop.op).int(value, Type::I32)
    }

    /// Makes the loop carry an `i32`, and yield what `next` makes of it at `place`.
    fn carry(&mut self, initial: i64, place: Place, next: impl FnOnce(&mut Builder, Value) -> Value) -> Value {
        let initial = self.constant(initial);
        let (carried, _) = self.module.add_carried(&self.body.for_loop, initial);
        let next = next(&mut self.module.builder(place, self.body.for_loop.op), carried);
        let yielded = &mut self.module[self.body.for_loop.terminator].operands;
        yielded.pop();
        yielded.push(next);
        next
    }

    fn counter(&mut self, depth: usize) -> Counter {
        let [zero, one, depth] = [0, 1, depth as i64].map(|value| self.constant(value));
        let mut wraps = zero;
        let index = self.carry(-1, Place::Start(self.body.for_loop.body), |builder, previous| {
            let next = builder.binary(BinaryOp::AddI, previous, one);
            wraps = builder.compare(IntPredicate::Sge, next, depth);
            builder.select(wraps, zero, next)
        });
        Counter { index, wraps }
    }

    /// The parity of the round that a counter is in.
    fn phase(&mut self, counter: &Counter) -> Value {
        let one = self.constant(1);
        let after = self.module.defining_op(counter.index).expect("a counter is computed");
        self.carry(0, Place::After(after), |builder, previous| {
            let flipped = builder.binary(BinaryOp::XorI, previous, one);
            builder.select(counter.wraps, flipped, previous)
        })
    }

    fn shared_index(&mut self, depth: usize) -> Value {
        if let Some(&index) = self.counters.get(&depth) {
            return index;
        }
        let index = self.counter(depth).index;
        self.counters.insert(depth, index);
        index
    }

    /// Stores the loaded registers to the ring, and reads them back for the users.
    fn staged(&mut self, tile: &Tile, ring: Value) {
        let index = self.shared_index(tile.depth);
        let mut place = Place::After(tile.load);
        let buffer = self.emit(tile, &mut place, tile.write, |builder| view(builder, ring, index));
        // The store is made last, or `read_back` would take it for one of the users to redirect.
        let mut store_place = place;
        self.read_back(tile, &mut place, buffer, None);
        let loaded = self.module[tile.load].result();
        self.emit(tile, &mut store_place, tile.write, |builder| builder.effect(OpKind::LocalStore, &[loaded, buffer]));
    }

    /// Replaces the load with an async copy, its commit, a wait and the reads.
    fn direct(&mut self, tile: &Tile, ring: Value, width: usize, layout: Option<&Encoding>, wait: Slot) {
        let index = self.shared_index(tile.depth);
        let mut place = Place::After(tile.load);
        let load = self.module[tile.load].clone();
        let OpKind::Load { access } = load.kind else { unreachable!("only a tt.load becomes an async copy") };
        let (buffer, group) = self.emit(tile, &mut place, tile.write, |builder| {
            let pointers = in_layout(builder, load.address(), layout);
            let mask = load.optional(Role::Mask).map(|mask| in_layout(builder, mask, layout));
            let other = match load.optional(Role::Other) {
                Some(other) => Some(in_layout(builder, other, layout)),
                None if mask.is_some() => zero_filling(builder, pointers),
                None => None,
            };
            let buffer = view(builder, ring, index);
            let copy = builder.op(OpKind::AsyncCopy { access }, &[pointers, buffer], [Type::Token]);
            let copy = &mut builder.module[copy];
            copy.set_optional(Role::Mask, mask);
            copy.set_optional(Role::Other, other);
            copy.attrs.set("contiguity", Attr::i32(width as i64));
            let token = copy.result();
            (buffer, builder.value(OpKind::AsyncCommit, &[token], Type::Token))
        });
        let op = match self.waits.get(&wait) {
            Some(&shared) if self.is_feasible => shared,
            // How many groups may stay pending is counted once the loop has its final order.
            _ => self.emit(tile, &mut place, wait, |builder| {
                builder.op(OpKind::AsyncWait { pending: 0 }, &[], [Type::Token])
            }),
        };
        self.waits.insert(wait, op);
        self.module[op].operands.push(group);
        self.read_back(tile, &mut place, buffer, Some(self.module[op].result()));
        self.module.erase(tile.load);
    }

    /// Tiles that are copied and read together share an mbarrier. The copies and the reads each count round the
    /// ring on their own, so that no index is carried across stages.
    fn tma(&mut self, batch: &[(&Tile, Value)]) {
        let (first, _) = batch[0];
        let barriers = self.barrier_ring(first);
        let filling = self.counter(first.depth);
        let reading = self.counter(first.depth);
        let phase = self.phase(&reading);
        let always = self.module.before(self.body.for_loop.op).int(1, Type::I1);
        let bytes = batch.iter().map(|(tile, _)| self.module.ty(self.module[tile.load].result()).bytes()).sum();

        let mut place = Place::Before(first.load);
        let barrier = self.emit(first, &mut place, first.write, |builder| {
            let barrier = view(builder, barriers, filling.index);
            builder.effect(OpKind::BarrierExpect { bytes }, &[barrier, always]);
            barrier
        });
        self.emit(first, &mut place, first.read, |builder| {
            let barrier = view(builder, barriers, reading.index);
            builder.effect(OpKind::WaitBarrier, &[barrier, phase]);
        });
        for &(tile, ring) in batch {
            let load = self.module[tile.load].clone();
            let mut place = Place::After(tile.load);
            let OpKind::DescriptorLoad { access } = load.kind else {
                unreachable!("only a descriptor load becomes a TMA copy")
            };
            self.emit(tile, &mut place, tile.write, |builder| {
                let buffer = view(builder, ring, filling.index);
                let operands = [&[load.address(), buffer, barrier, always], load.variadic()].concat();
                builder.effect(OpKind::TmaLoad { access }, &operands);
            });
            let buffer = self.emit(tile, &mut place, tile.read, |builder| view(builder, ring, reading.index));
            self.read_back(tile, &mut place, buffer, None);
            self.module.erase(tile.load);
        }
    }

    /// Gives the load's users the tile from its buffer, each in the layout that it wants.
    fn read_back(&mut self, tile: &Tile, place: &mut Place, buffer: Value, token: Option<Value>) {
        for &allocation in &tile.allocations {
            self.module.replace_op(allocation, &[buffer]);
        }
        self.adopt_views(buffer, token);
        let loaded = self.module[tile.load].result();
        for user in self.module.users(loaded) {
            if self.module[user].kind == OpKind::ConvertLayout {
                self.replace_with_read(self.module[user].result(), tile, place, buffer, token);
                self.module.erase(user);
            }
        }
        self.replace_with_read(loaded, tile, place, buffer, token);
    }

    fn replace_with_read(&mut self, old: Value, tile: &Tile, place: &mut Place, buffer: Value, token: Option<Value>) {
        if self.module.users(old).is_empty() {
            return;
        }
        let read =
            self.emit(tile, place, tile.read, |builder| builder.op(OpKind::LocalLoad, &[buffer], [builder.ty(old)]));
        self.module[read].set_optional(Role::Token, token);
        self.module.replace_uses(old, self.module[read].result());
    }

    /// Makes the views of a ring's buffer mutable like it, and their reads depend on its wait.
    fn adopt_views(&mut self, buffer: Value, token: Option<Value>) {
        for user in self.module.users(buffer) {
            if self.module[user].kind.is_view() {
                let result = self.module[user].result();
                if let Some(old) = self.module.ty(result).as_memdesc() {
                    self.module.set_type(result, MemDesc { mutable: true, ..old.clone() }.into());
                }
                self.adopt_views(result, token);
            } else if matches!(self.module[user].kind, OpKind::LocalLoad | OpKind::LocalLoadPackedTransposed) {
                self.module[user].set_optional(Role::Token, token);
            }
        }
    }
}
