//! What depends on which thread runs: its coordinates in a layout, and the values of other lanes.

use indexmap::IndexMap;
use inkwell::IntPredicate;
use rustc_hash::FxHashMap;

use super::Lowering;
use crate::codegen::ssa::{Access, Binary, Cast, Op, Space, Ty, Unit, Val};
use crate::ir::{GridAxis, Result};
use crate::layout::{LinearMap, RegisterLayout};

impl Lowering<'_> {
    pub(super) fn thread(&mut self) -> Val {
        self.graph.pure(Op::Thread, Ty::I32, &[])
    }

    /// The size of the grid, which the dispatch packet gives in threads.
    pub(super) fn programs(&mut self, axis: GridAxis) -> Val {
        const GRID_SIZES: i64 = 12;
        let pointer = Ty::of(Unit::Pointer(Space::Constant));
        let packet = self.graph.call("llvm.amdgcn.dispatch.ptr", pointer, &[]);
        let packet = self.graph.cast(Cast::Address, packet, Ty::I64);
        let field = self.graph.effect(Op::Pointer(GRID_SIZES + 4 * axis as i64), pointer, &[packet]);
        let threads = self.graph.effect(Op::Load(Access::aligned(4)), Ty::I32, &[field]);
        let per_workgroup = if axis == GridAxis::X { self.lane_bits + self.warp_bits } else { 0 };
        self.graph.binary_with(Binary::LShr, threads, per_workgroup)
    }

    /// Applies a map to the thread's index.
    pub(super) fn of_thread(&mut self, map: &LinearMap) -> Val {
        let mut thread = self.thread();
        if map.bases().iter().take(self.lane_bits).all(|&basis| basis == 0) {
            thread = self.graph.first_lane(thread);
        }
        self.apply_map(map, thread)
    }

    /// Applies a map to an integer of the running kernel. Bits beyond the map's inputs are ignored.
    pub(super) fn apply_map(&mut self, map: &LinearMap, value: Val) -> Val {
        // All the bits that move by one distance take one mask and one shift.
        let mut masks: IndexMap<i64, usize> = IndexMap::new();
        for (input, basis) in (0..).zip(map.bases()) {
            for output in (0..32).filter(|output| basis >> output & 1 == 1) {
                *masks.entry(output - input).or_default() |= 1 << input;
            }
        }
        let mut result = self.graph.i32(0);
        for (distance, mask) in masks {
            let bits = self.graph.binary_with(Binary::And, value, mask);
            let shift = if distance < 0 { Binary::LShr } else { Binary::Shl };
            let moved = self.graph.binary_with(shift, bits, distance.abs());
            result = self.graph.binary(Binary::Xor, result, moved);
        }
        result
    }

    /// `value ^ constant`, for a value that sets no bit outside `mask`. The other bits are added instead, so that
    /// they can end up in an instruction's offset.
    pub(super) fn toggle(&mut self, value: Val, mask: usize, constant: usize) -> Val {
        let toggled = self.graph.binary_with(Binary::Xor, value, constant & mask);
        self.graph.offset(toggled, constant & !mask)
    }

    /// The element that each of the thread's registers holds.
    pub(super) fn elements(&mut self, layout: &RegisterLayout) -> Vec<Val> {
        let map = layout.thread();
        let first = self.of_thread(&map);
        layout.register.table().into_iter().map(|element| self.toggle(first, map.output_mask(), element)).collect()
    }

    pub(super) fn range(&mut self, start: i32) -> Result<Vec<Val>> {
        let layout = self.layout(self.current().result())?;
        Ok(self.elements(&layout).into_iter().map(|index| self.graph.offset(index, start)).collect())
    }

    /// Whether these bits of the thread's index are all clear.
    pub(super) fn has_none_of(&mut self, bits: usize) -> Val {
        let map = LinearMap::identity(self.lane_bits + self.warp_bits).map(|bit| bit & bits);
        let bits = self.of_thread(&map);
        self.graph.compare_with(IntPredicate::EQ, bits, 0)
    }

    /// Whether this thread is the one to write the elements that it shares with others.
    pub(super) fn is_first_owner(&mut self, layout: &RegisterLayout) -> Val {
        let free = layout.free_bits();
        self.has_none_of(free.lane | free.warp << self.lane_bits)
    }

    /// The lane whose index differs from this one's by `difference`, a map of the thread's index.
    pub(super) fn lane_at(&mut self, difference: &LinearMap) -> Val {
        let own = (0..self.lane_bits + self.warp_bits).map(|bit| if bit < self.lane_bits { 1 << bit } else { 0 });
        let map =
            own.zip(difference.bases().iter().chain(std::iter::repeat(&0))).map(|(own, other)| own ^ other).collect();
        self.of_thread(&map)
    }

    /// The lane whose index differs from this one's in `bits`.
    pub(super) fn lane_toggled(&mut self, bits: usize) -> Val {
        let own = self.lane_at(&LinearMap::default());
        self.graph.binary_with(Binary::Xor, own, bits)
    }

    /// The value that another lane of this warp holds.
    pub(super) fn shuffle(&mut self, value: Val, lane: Val) -> Val {
        if !self.graph[value].divergent {
            return value;
        }
        const SHUFFLE: &str = "llvm.amdgcn.ds.bpermute";
        // If that lane has it from a third, this one can ask the third.
        if matches!(&self.graph[value].op, Op::Collective(name) if **name == *SHUFFLE)
            && let [address, word] = self.graph[value].args[..]
            && self.graph[address].is_index
        {
            let address = self.recompute_in_lane(&[address], lane)[0];
            return self.graph.collective(SHUFFLE, Ty::I32, &[address, word]);
        }
        let address = self.graph.scale(lane, 4);
        self.graph.map_words(value, |graph, word| graph.collective(SHUFFLE, Ty::I32, &[address, word]))
    }

    /// The same, but computed here with the other thread's index wherever a value depends on nothing else.
    pub(super) fn recompute_in_lane(&mut self, values: &[Val], lane: Val) -> Vec<Val> {
        let thread = self.thread();
        let warp = self.graph.binary_with(Binary::And, thread, -1 << self.lane_bits);
        let mut theirs = FxHashMap::from_iter([(thread, self.graph.binary(Binary::Or, warp, lane))]);
        let mut pending = values.to_vec();
        while let Some(&value) = pending.last() {
            let node = &self.graph[value];
            let moved = if theirs.contains_key(&value) {
                theirs[&value]
            } else if !node.divergent
                || node.pinned
                || node.ty.len > 1
                || matches!(node.op, Op::Collective(_) | Op::Extract(_))
            {
                self.shuffle(value, lane)
            } else if let Some(&missing) = node.args.iter().find(|arg| !theirs.contains_key(arg)) {
                pending.push(missing);
                continue;
            } else {
                let args: Vec<Val> = node.args.iter().map(|arg| theirs[arg]).collect();
                self.graph.remake(value, &args)
            };
            theirs.insert(value, moved);
            pending.pop();
        }
        values.iter().map(|value| theirs[value]).collect()
    }

    /// Whether a condition holds in any lane of the warp.
    pub(super) fn in_any_lane(&mut self, condition: Val) -> Val {
        if !self.graph[condition].divergent {
            return condition;
        }
        let ty = Ty::int(1 << self.lane_bits);
        let lanes = self.graph.pure(Op::Uniform(format!("llvm.amdgcn.ballot.{ty}").into()), ty, &[condition]);
        self.graph.compare_with(IntPredicate::NE, lanes, 0)
    }
}
