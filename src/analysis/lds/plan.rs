//! Gives every buffer an offset, so that two buffers share bytes only if they are never live together.

use std::cmp::Reverse;
use std::ops::{Range, RangeInclusive};

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Aliases, scratch};
use crate::analysis::clusters::offset_of;
use crate::ir::{MemDesc, Module, OpId, OpKind, Result};
use crate::layout::Encoding;

/// The widest LDS access.
const ALIGNMENT: usize = 16;

/// A `local_alloc`'s memory, or the scratch through which an op exchanges values between warps.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub op: OpId,
    pub offset: usize,
    pub bytes: usize,
    alignment: usize,
    /// Positions in the module's program order.
    live: RangeInclusive<usize>,
}

#[derive(Clone, Debug)]
pub struct Plan {
    /// In program order.
    pub buffers: Vec<Buffer>,
    /// Each op's place in `buffers`.
    indices: FxHashMap<OpId, usize>,
}

impl Buffer {
    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset.saturating_add(self.bytes)
    }

    pub fn shares_bytes_with(&self, other: &Buffer) -> bool {
        self.offset < other.range().end && other.offset < self.range().end
    }

    pub fn is_live_with(&self, other: &Buffer) -> bool {
        self.live.start() <= other.live.end() && other.live.start() <= self.live.end()
    }

    fn keep_until(&mut self, position: usize) {
        self.live = position.min(*self.live.start())..=position.max(*self.live.end());
    }
}

impl Plan {
    /// Places the largest buffer first, each at the lowest offset that is free while it lives.
    ///
    /// Say A has 32 KiB and lives throughout, B has 16 KiB in the first half, and C has 8 KiB in the second. A goes to
    /// 0 and B to 32 KiB. C meets only A, so it goes to 32 KiB too.
    pub fn of(module: &Module) -> Result<Plan> {
        let mut buffers = buffers(module)?;
        let interferences = interferences(&buffers);
        let mut is_placed = vec![false; buffers.len()];
        for index in (0..buffers.len()).sorted_by_key(|&index| Reverse(buffers[index].bytes)) {
            let placed = interferences[index].iter().copied().filter(|&other| is_placed[other]);
            for other in placed.sorted_by_key(|&other| buffers[other].offset) {
                if buffers[index].shares_bytes_with(&buffers[other]) {
                    buffers[index].offset = buffers[other].range().end.next_multiple_of(buffers[index].alignment);
                }
            }
            is_placed[index] = true;
        }
        let indices = buffers.iter().map(|buffer| buffer.op).zip(0..).collect();
        Ok(Plan { buffers, indices })
    }

    /// The offsets that the module's ops already carry. An op without one keeps that of [`Plan::of`].
    pub fn as_allocated(module: &Module) -> Result<Plan> {
        let mut plan = Plan::of(module)?;
        for buffer in &mut plan.buffers {
            buffer.offset = super::offset(module, buffer.op).unwrap_or(buffer.offset);
        }
        Ok(plan)
    }

    pub fn bytes(&self) -> usize {
        self.buffers.iter().map(|buffer| buffer.range().end).max().unwrap_or(0)
    }

    pub fn buffer(&self, op: OpId) -> Option<&Buffer> {
        Some(&self.buffers[*self.indices.get(&op)?])
    }
}

/// For each buffer, the indices of those that are live with it.
fn interferences(buffers: &[Buffer]) -> Vec<Vec<usize>> {
    let mut found = vec![Vec::new(); buffers.len()];
    let mut live: Vec<usize> = Vec::new();
    for index in (0..buffers.len()).sorted_by_key(|&index| buffers[index].live.start()) {
        live.retain(|&other| buffers[other].is_live_with(&buffers[index]));
        for &other in &live {
            found[index].push(other);
            found[other].push(index);
        }
        live.push(index);
    }
    found
}

fn alignment(buffer: &MemDesc) -> usize {
    match &buffer.encoding {
        // The hardware swizzles eight rows by their address bits.
        Encoding::NvmmaShared(shared) => (8 * shared.swizzle_bytes).max(128),
        Encoding::LinearShared { alignment, .. } => ALIGNMENT.max(*alignment),
        _ => ALIGNMENT.min(buffer.padded_bytes().next_power_of_two()),
    }
}

/// Every buffer with its size and lifetime, not yet placed.
fn buffers(module: &Module) -> Result<Vec<Buffer>> {
    let ops = module.walk();
    if let Some(&call) = ops.iter().find(|&&op| matches!(module[op].kind, OpKind::Call { .. })) {
        return Err(module.error(call, "LDS cannot be planned across a call: add `--through input`, which inlines it"));
    }
    let mut buffers = IndexMap::new();
    for (position, &op) in ops.iter().enumerate() {
        let size = if module[op].kind == OpKind::LocalAlloc {
            module.ty(module[op].result()).as_memdesc().map(|buffer| (buffer.padded_bytes(), alignment(buffer)))
        } else {
            scratch(module, op).map(|scratch| (scratch.bytes, ALIGNMENT))
        };
        if let Some((bytes, alignment)) = size {
            buffers.insert(op, Buffer { op, offset: 0, bytes, alignment, live: position..=position });
        }
    }
    let aliases = Aliases::of(module);
    for (position, &op) in ops.iter().enumerate() {
        let mut views = module[op].operands.clone();
        if !matches!(module[op].kind, OpKind::Func { .. }) {
            views.extend(module[op].blocks().flat_map(|block| &module[block].arguments));
        }
        for &alloc in views.into_iter().flat_map(|view| aliases.allocations(view)) {
            buffers.entry(alloc).and_modify(|buffer| buffer.keep_until(position));
        }
    }
    let mut buffers = buffers.into_values().collect_vec();
    keep_through_loops(module, &ops, &mut buffers);
    Ok(buffers)
}

/// Lengthens the lives that program order alone makes too short.
fn keep_through_loops(module: &Module, ops: &[OpId], buffers: &mut [Buffer]) {
    for cycle in cycles(module, ops) {
        // What a loop needs from before it, it needs again in the next iteration.
        for buffer in buffers.iter_mut() {
            if buffer.live.start() <= cycle.start() && cycle.contains(buffer.live.end()) {
                buffer.keep_until(*cycle.end());
            }
        }
    }
    // Offset warp groups are at different places in their loop, so no two of its buffers can take turns.
    for (start, &op) in ops.iter().enumerate() {
        if module[op].kind == OpKind::For && offset_of(module, op).is_some() {
            let whole = start..=start + module.walk_inside(op).len();
            for buffer in buffers.iter_mut().filter(|buffer| whole.contains(buffer.live.start())) {
                buffer.live = start..=*whole.end().max(buffer.live.end());
            }
        }
    }
}

/// The stretches of program order that may run again: loops, and branches backwards.
fn cycles(module: &Module, ops: &[OpId]) -> Vec<RangeInclusive<usize>> {
    let positions: FxHashMap<OpId, usize> = ops.iter().copied().zip(0..).collect();
    let mut cycles = Vec::new();
    for (position, &op) in ops.iter().enumerate() {
        if module[op].kind.is_loop() {
            cycles.push(position..=position + module.walk_inside(op).len());
        }
        for first in module[op].successors.iter().filter_map(|&block| module[block].ops().first()) {
            if positions[first] <= position {
                cycles.push(positions[first]..=position);
            }
        }
    }
    cycles
}
