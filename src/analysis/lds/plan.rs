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
    pub fn of(module: &Module) -> Result<Plan> {
        let mut buffers = buffers(module)?;
        let mut placed: Vec<Buffer> = Vec::new();
        for buffer in buffers.iter_mut().sorted_by_key(|buffer| Reverse(buffer.bytes)) {
            let rivals = placed.iter().filter(|other| other.is_live_with(buffer));
            for rival in rivals.sorted_by_key(|rival| rival.offset) {
                if buffer.shares_bytes_with(rival) {
                    buffer.offset = rival.range().end.next_multiple_of(buffer.alignment);
                }
            }
            placed.push(buffer.clone());
        }
        Ok(Plan { buffers })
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
        self.buffers.iter().find(|buffer| buffer.op == op)
    }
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
        let allocated = (module[op].kind == OpKind::LocalAlloc).then(|| module.ty(module[op].result()).as_memdesc());
        let size = match allocated.flatten() {
            Some(buffer) => Some((buffer.padded_bytes(), alignment(buffer))),
            None => scratch(module, op).map(|scratch| (scratch.bytes, ALIGNMENT)),
        };
        if let Some((bytes, alignment)) = size {
            buffers.insert(op, Buffer { op, offset: 0, bytes, alignment, live: position..=position });
        }
    }
    let aliases = Aliases::of(module);
    for (position, &op) in ops.iter().enumerate() {
        let arguments = module[op].blocks().flat_map(|block| &module[block].arguments);
        let carried = arguments.filter(|_| !matches!(module[op].kind, OpKind::Func { .. }));
        for &alloc in module[op].operands.iter().chain(carried).flat_map(|&view| aliases.allocations(view)) {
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
        let enters = |buffer: &&mut Buffer| buffer.live.start() <= cycle.start() && cycle.contains(buffer.live.end());
        buffers.iter_mut().filter(enters).for_each(|buffer| buffer.keep_until(*cycle.end()));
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
        let targets = module[op].successors.iter().filter_map(|&block| module[block].ops().first());
        cycles.extend(targets.map(|first| positions[first]..=position).filter(|cycle| !cycle.is_empty()));
    }
    cycles
}
