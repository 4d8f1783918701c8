//! Copies from global memory straight to LDS, and the counts that their waits need.
//!
//! One instruction fills a contiguous run of LDS, lane after lane. A swizzle is therefore undone on the other side:
//! each lane fetches the elements that belong in its place.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Lowering;
use super::global::{Route, Vectors, pointer};
use super::lds::{Addressing, lds_pointer};
use crate::codegen::ssa::{Binary, BlockId, Graph, Op, Ty};
use crate::ir::{Access, Result, Role};
use crate::layout::LinearMap;

/// The most that `vmcnt` can count.
const MAX_COUNT: usize = 63;

/// How to fill a buffer with direct copies.
struct Plan {
    width: usize,
    /// Where each instruction's run starts.
    runs: Addressing,
    /// Which other lane's vector a lane fetches, by thread and by offset within the run.
    by_thread: LinearMap,
    by_offset: LinearMap,
}

impl Plan {
    fn new(places: &Addressing, width: usize, lane_bits: usize) -> Option<Plan> {
        let (vector_bits, run) = (width.ilog2() as usize, (width << lane_bits) - 1);
        let (vector, others) = places.register.bases().split_at_checked(vector_bits)?;
        let (lanes, warps) = places.thread.bases().split_at(lane_bits);
        let is_aligned =
            others.iter().chain(places.thread.bases()).chain([&places.origin]).all(|offset| offset % width == 0);
        let is_whole = places.keeps_runs_of(width) && places.paddings.iter().all(|&(interval, _)| interval > run);
        if vector != LinearMap::identity(vector_bits).bases()
            || !is_aligned
            || !is_whole
            || places.moving_origin.is_some()
        {
            return None;
        }
        let in_order = LinearMap::identity(lane_bits).map(|lane| lane * width);
        let by_offset = LinearMap::identity(lane_bits).through(&lanes.iter().map(|offset| offset / width).collect())?;
        let stray: LinearMap = in_order.bases().iter().chain(warps).map(|offset| (offset & run) / width).collect();
        let own = |bit: usize| if bit < lane_bits { 1 << bit } else { 0 };
        let by_thread = (0..).zip(stray.then(&by_offset).bases()).map(|(bit, lane)| lane ^ own(bit)).collect();
        let mut runs = places.clone();
        runs.thread = places.thread.map(|offset| offset & !run);
        lanes.iter().all(|&offset| offset <= run).then_some(Plan { width, runs, by_thread, by_offset })
    }
}

impl Lowering<'_> {
    pub(super) fn copy(&mut self, access: Access) -> Result<()> {
        let buffer = self.current().operands[1 + self.address_operand()];
        let layout = self.layout(self.indexed())?;
        let places = self.addressing(buffer, &layout)?;
        // Narrower copies still take a word of LDS for each lane.
        let sizes = self.family.direct_to_lds_bits().iter().map(|bits| bits / 8).filter(|&bytes| bytes >= 4);
        let widest = self.width()?;
        let mut widths = sizes.map(|size| size / places.bytes()).filter(|width| (1..=widest).contains(width));
        let fills_zeros = self
            .optional(Role::Other)
            .is_none_or(|values| values.iter().all(|&value| self.graph.constant(value) == Some(0)));
        if let Some(plan) = widths.find_map(|width| Plan::new(&places, width, self.lane_bits)).filter(|_| fills_zeros) {
            let mut vectors = self.vectors(plan.width)?;
            let starts = self.unswizzle(&plan, &mut vectors);
            let route = self.route(&mut vectors, true);
            // Without a buffer instruction, masked-off lanes would leave what LDS held before.
            let is_masked = vectors.masks.iter().any(|&mask| self.graph.constant(mask) != Some(-1));
            if !is_masked || matches!(route, Route::Buffer { .. }) {
                self.issue(&plan, &vectors, &starts, route, access);
                return Ok(());
            }
        }
        self.has_staged_copies = true;
        let values = self.load(access)?;
        self.write_lds(&places, &values);
        Ok(())
    }

    /// Gives each lane the addresses and masks of the lane whose vectors belong in its place.
    /// Returns the offset at which each vector's run starts.
    fn unswizzle(&mut self, plan: &Plan, vectors: &mut Vectors) -> Vec<usize> {
        let run = (plan.width << self.lane_bits) - 1;
        let first = self.lane_at(&plan.by_thread);
        let mut starts = Vec::new();
        for (index, &register) in vectors.registers.iter().enumerate() {
            let offset = plan.runs.register.apply(register) ^ plan.runs.origin;
            starts.push(offset & !run);
            let toggled = plan.by_offset.apply((offset & run) / plan.width);
            if toggled == 0 && plan.by_thread.output_mask() == 0 {
                continue;
            }
            let lane = self.graph.binary_with(Binary::Xor, first, toggled);
            let offsets = vectors.buffer.as_mut().map(|window| &mut window.offsets[index]);
            let moved =
                [&mut vectors.addresses[index], &mut vectors.masks[index]].into_iter().chain(offsets).collect_vec();
            let theirs = self.recompute_in_lane(&moved.iter().map(|value| **value).collect_vec(), lane);
            moved.into_iter().zip(theirs).for_each(|(own, theirs)| *own = theirs);
        }
        starts
    }

    fn issue(&mut self, plan: &Plan, vectors: &Vectors, starts: &[usize], route: Route, access: Access) {
        let (size, zero, policy) =
            (self.graph.i32(plan.width * plan.runs.bytes()), self.graph.i32(0), self.cache_policy(access));
        let copy = |lowering: &mut Self, index: usize| {
            let target = lowering.lds_address(&plan.runs, starts[index]);
            let graph = &mut lowering.graph;
            let target = lds_pointer(graph, target);
            let (name, args) = match &route {
                Route::Buffer { descriptor, offsets } => (
                    "llvm.amdgcn.raw.buffer.load.lds",
                    vec![*descriptor, target, size, offsets[index], zero, zero, policy],
                ),
                _ => (
                    "llvm.amdgcn.global.load.lds",
                    vec![pointer(graph, &[vectors.addresses[index]]), target, size, zero, policy],
                ),
            };
            graph.effect(Op::Copy(name.into()), Ty::VOID, &args);
        };
        // LLVM 22 takes the global form for an LDS access when it works out `lgkmcnt`, and so would wait too little
        // for a read that is in flight. These waits keep reads away from it.
        let is_global = !matches!(route, Route::Buffer { .. });
        if is_global {
            self.wait(Some(0), None);
        }
        (0..starts.len()).for_each(|index| copy(self, index));
        if is_global {
            self.wait(Some(0), None);
        }
    }

    /// Turns each wait for groups of copies into one for instructions.
    pub(super) fn count_copies(&mut self) {
        let graph = &self.graph;
        let predecessors = graph.predecessors();
        let mut waits = Vec::new();
        for &block in &graph.order {
            for (position, &node) in graph.blocks[block].body.iter().enumerate() {
                if let Op::AwaitGroups(groups) = graph[node].op {
                    waits.push((node, younger_copies(graph, &predecessors, (block, position), groups)));
                }
            }
        }
        for (node, count) in waits {
            // A copy that went through registers is complete when its LDS writes are.
            let (name, argument) = self.counter_wait(self.has_staged_copies.then_some(0), Some(count));
            self.graph.replace(node, Op::Command(name.into()), &[argument]);
        }
    }
}

/// The fewest copy instructions that any path issues after the newest group that a wait must cover. Copies retire
/// in order, so that many may stay in flight. No copy sits under a mask, so every warp issues all that are counted.
fn younger_copies(
    graph: &Graph,
    predecessors: &SecondaryMap<BlockId, Vec<BlockId>>,
    wait: (BlockId, usize),
    groups: usize,
) -> usize {
    let mut paths = BinaryHeap::from([Reverse((0, wait, groups.min(MAX_COUNT)))]);
    let mut seen = FxHashSet::default();
    while let Some(Reverse((count, (block, position), groups))) = paths.pop() {
        if count >= MAX_COUNT || !seen.insert((block, position, groups)) {
            continue;
        }
        let Some(previous) = position.checked_sub(1) else {
            paths.extend(
                predecessors[block].iter().map(|&from| Reverse((count, (from, graph.blocks[from].body.len()), groups))),
            );
            continue;
        };
        let (count, groups) = match graph[graph.blocks[block].body[previous]].op {
            Op::Commit if groups == 0 => return count,
            Op::Commit => (count, groups - 1),
            Op::Copy(_) => (count + 1, groups),
            _ => (count, groups),
        };
        paths.push(Reverse((count, (block, previous), groups)));
    }
    MAX_COUNT
}
