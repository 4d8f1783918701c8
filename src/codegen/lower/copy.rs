//! Copies from global memory straight to LDS, and the counts that their waits need.
//!
//! One instruction fills a contiguous run of LDS, lane after lane. A swizzle is therefore undone on the other side:
//! each lane fetches the elements that belong in its place.
//!
//! Say a swizzle swaps the vectors of lanes 8 and 9. The hardware still writes lane 8's data at position 8, so lane 8
//! takes the global address of lane 9, and lane 9 that of lane 8.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Lowering;
use super::global::{Route, Vectors, pointer, runs};
use super::lds::{Address, Addressing, lds_pointer};
use super::sync::LDS_ACCESSES;
use crate::codegen::ssa::{Binary, BlockId, Graph, Op, Ty, Val};
use crate::ir::{Access, Result, Role};
use crate::layout::LinearMap;
use crate::layout::exchange::lanes_of_run;
use crate::target::{Traffic, Wait};

/// What a copy leaves in LDS where its mask is off.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fill {
    /// What was there before.
    Nothing,
    Zeros,
    /// The op's `other`.
    Values,
}

/// Where one instruction writes, and how.
#[derive(Clone, Copy)]
struct Target {
    address: Address,
    size: Val,
    policy: Val,
}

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
    /// `None` unless vectors of `width` elements can go straight to LDS.
    fn new(places: &Addressing, width: usize, lane_bits: usize) -> Option<Plan> {
        if places.moving_origin.is_some() || !places.origin.is_multiple_of(width) {
            return None;
        }
        let by_offset = lanes_of_run(&places.register, &places.thread, lane_bits, &places.paddings, width)?;
        // The bits of an offset that lie within a run.
        let run = (width << lane_bits) - 1;
        let warps = &places.thread.bases()[lane_bits..];
        // A lane writes the position of its own number, and a warp's index may swizzle that further.
        let mut by_thread = LinearMap::default();
        for lane in (0..lane_bits).map(|bit| 1 << bit) {
            by_thread.push(by_offset.apply(lane) ^ lane);
        }
        for offset in warps {
            by_thread.push(by_offset.apply((offset & run) / width));
        }
        let mut runs = places.clone();
        runs.thread = places.thread.map(|offset| offset & !run);
        Some(Plan { width, runs, by_thread, by_offset })
    }
}

impl Lowering<'_> {
    pub(super) fn copy(&mut self, access: Access) -> Result<()> {
        let buffer = self.current().buffer();
        let layout = self.layout(self.indexed())?;
        let places = self.addressing(buffer, &layout)?;
        // Narrower copies still take a word of LDS for each lane.
        let sizes = self.isa.direct_to_lds_bits.iter().map(|bits| bits / 8).filter(|&bytes| bytes >= 4);
        let widest = self.width()?;
        let mut widths = sizes.map(|size| size / places.bytes()).filter(|width| (1..=widest).contains(width));
        let fill = self.fill();
        match widths.find_map(|width| Plan::new(&places, width, self.lane_bits)) {
            Some(plan) if fill != Fill::Values => self.copy_directly(&plan, fill, access),
            _ => self.copy_through_registers(&places, fill, access),
        }
    }

    /// Without `other`, Triton's buffer copy writes the zeros that a lane reads out of range, and its plain copy
    /// leaves the lane out.
    fn fill(&self) -> Fill {
        match self.optional(Role::Other) {
            None if self.current().kind.is_buffer_op() || self.optional(Role::Mask).is_none() => Fill::Zeros,
            None => Fill::Nothing,
            Some(values) if values.iter().all(|&value| self.graph.constant(value) == Some(0)) => Fill::Zeros,
            Some(_) => Fill::Values,
        }
    }

    fn copy_through_registers(&mut self, places: &Addressing, fill: Fill, access: Access) -> Result<()> {
        self.has_staged_copies = true;
        let values = self.load(access)?;
        match self.optional(Role::Mask) {
            Some(masks) if fill == Fill::Nothing => self.write_lds_where(&masks, places, &values),
            _ => self.write_lds(places, &values),
        }
        Ok(())
    }

    fn copy_directly(&mut self, plan: &Plan, fill: Fill, access: Access) -> Result<()> {
        let mut vectors = self.vectors(plan.width)?;
        let starts = self.unswizzle(plan, &mut vectors);
        let size = self.graph.i32(plan.width * plan.runs.bytes());
        let policy = self.cache_policy(access);
        let targets =
            starts.into_iter().map(|start| Target { address: self.lds_address(&plan.runs, start), size, policy });
        let targets = targets.collect_vec();
        let route = if fill == Fill::Zeros { self.route(&mut vectors, access) } else { Route::Addresses };
        if let Route::Buffer { descriptor, offsets } = route {
            for (&target, offset) in targets.iter().zip(offsets) {
                copy_from_buffer(&mut self.graph, descriptor, offset, target);
            }
        } else {
            self.copy_from_addresses(&vectors, &targets, fill);
        }
        // A warp issues a vector's copy, its zeros or both. With nothing to fill in, it may skip the vector.
        if fill == Fill::Zeros {
            self.mark(Op::Issued(targets.len()));
        }
        Ok(())
    }

    fn copy_from_addresses(&mut self, vectors: &Vectors, targets: &[Target], fill: Fill) {
        // LLVM 22 takes the global form for an LDS access when it works out `lgkmcnt`, and so would wait too little
        // for a read that is in flight. The two waits keep reads away from it.
        self.wait(LDS_ACCESSES);
        for (mask, run) in runs(&vectors.masks) {
            self.graph.only_if(mask, |graph| {
                for index in run.clone() {
                    copy_from_address(graph, vectors.addresses[index], targets[index]);
                }
            });
            if fill == Fill::Zeros {
                let is_off = self.graph.binary_with(Binary::Xor, mask, -1);
                let nowhere = self.empty_descriptor();
                let offset = self.graph.i32(0);
                self.graph.only_if(is_off, |graph| {
                    for index in run {
                        copy_from_buffer(graph, nowhere, offset, targets[index]);
                    }
                });
            }
        }
        self.wait(LDS_ACCESSES);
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
            let mut own = vec![&mut vectors.addresses[index], &mut vectors.masks[index]];
            own.extend(vectors.buffer.as_mut().map(|window| &mut window.offsets[index]));
            let theirs = self.recompute_in_lane(&own.iter().map(|value| **value).collect_vec(), lane);
            for (own, theirs) in own.into_iter().zip(theirs) {
                *own = theirs;
            }
        }
        starts
    }

    /// Turns each wait for groups of copies into one for instructions.
    pub(super) fn count_copies(&mut self) {
        let graph = &self.graph;
        let predecessors = graph.predecessors();
        let most = self.isa.counters.of(Traffic::Loads).max;
        let mut waits = Vec::new();
        for &block in &graph.order {
            for (position, &node) in graph.blocks[block].body.iter().enumerate() {
                if let Op::AwaitGroups(groups) = graph[node].op {
                    let count = younger_copies(graph, &predecessors, (block, position), groups, most);
                    waits.push((block, position, graph[node].line, count));
                }
            }
        }
        // A copy that went through registers is complete when its LDS writes are.
        let lds = if self.has_staged_copies { Some(0) } else { None };
        // Working backwards keeps the earlier positions right.
        for (block, position, line, count) in waits.into_iter().rev() {
            self.graph.line = line;
            self.wait_at(block, position, Wait { loads: count, lds, ..Wait::default() });
        }
    }
}

fn copy_from_buffer(graph: &mut Graph, descriptor: Val, offset: Val, target: Target) {
    let zero = graph.i32(0);
    let args = [descriptor, lds_pointer(graph, target.address), target.size, offset, zero, zero, target.policy];
    graph.effect(Op::Copy("llvm.amdgcn.raw.buffer.load.lds".into()), Ty::VOID, &args);
}

fn copy_from_address(graph: &mut Graph, address: Val, target: Target) {
    let args =
        [pointer(graph, &[address]), lds_pointer(graph, target.address), target.size, graph.i32(0), target.policy];
    graph.effect(Op::Copy("llvm.amdgcn.global.load.lds".into()), Ty::VOID, &args);
}

/// The fewest copy instructions that any path issues after the newest group that a wait must cover. Copies retire
/// in order, so that many may stay in flight. `None` if no path has such a group, or all issue `most` and more.
///
/// It searches backwards from the wait, the path with the fewest copies first. For `4 copies; commit; 2 copies; commit;
/// wait 1`, it passes one commit and two copies, and stops at the next commit with a count of 2.
fn younger_copies(
    graph: &Graph,
    predecessors: &SecondaryMap<BlockId, Vec<BlockId>>,
    wait: (BlockId, usize),
    groups: usize,
    most: usize,
) -> Option<usize> {
    let mut paths = BinaryHeap::from([Reverse((0, wait, groups.min(most)))]);
    let mut seen = FxHashSet::default();
    while let Some(Reverse((count, (block, position), groups))) = paths.pop() {
        if count >= most || !seen.insert((block, position, groups)) {
            continue;
        }
        let Some(previous) = position.checked_sub(1) else {
            for &from in &predecessors[block] {
                paths.push(Reverse((count, (from, graph.blocks[from].body.len()), groups)));
            }
            continue;
        };
        let (count, groups) = match graph[graph.blocks[block].body[previous]].op {
            Op::Commit if groups == 0 => return Some(count),
            Op::Commit => (count, groups - 1),
            Op::Issued(more) => (count + more, groups),
            _ => (count, groups),
        };
        paths.push(Reverse((count, (block, previous), groups)));
    }
    None
}
