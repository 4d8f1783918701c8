//! Gives a buffer another swizzle or a padding, and finds those that the bank model likes best.
//!
//! Triton swizzles for the reads alone, and not at all where K is not the fastest dimension. Here the writes count too,
//! and the buffer may be transposed: a tile is written once, but every warp along M or N reads it.
//!
//! Padding costs LDS. But a thread's addresses then differ by constants, so they need fewer registers than a swizzle's.

use itertools::{Itertools, iproduct};
use serde::{Deserialize, Serialize};

use super::{Buffer, memdesc};
use crate::analysis::lds::Traffic;
use crate::ir::{MemDesc, Module, OpId};
use crate::layout::{Encoding, Padded, Swizzle, bases_in_order};

/// Another swizzle must save this share of a buffer's cycles. A padding may lose as much.
const LEAST_SAVING: f64 = 0.05;
const POWERS: [usize; 5] = [1, 2, 4, 8, 16];
const ORDERS: [[usize; 2]; 2] = [[1, 0], [0, 1]];

/// A `#ttg.swizzled_shared` of rank 2, or a `#ttg.amd_rotating_shared`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BufferSwizzle {
    pub vec: usize,
    pub per_phase: usize,
    pub max_phase: usize,
    pub order: [usize; 2],
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rotating: bool,
}

/// A `#ttg.padded_shared` in which so many unused `elements` follow every so many `rows`. A row lies along `order[0]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BufferPadding {
    pub rows: usize,
    pub elements: usize,
    pub order: [usize; 2],
}

impl BufferSwizzle {
    pub(super) fn of(buffer: &MemDesc) -> Option<BufferSwizzle> {
        let (Encoding::SwizzledShared(swizzle) | Encoding::RotatingShared(swizzle)) = &buffer.encoding else {
            return None;
        };
        let Swizzle { vec, per_phase, max_phase, .. } = *swizzle;
        let rotating = matches!(buffer.encoding, Encoding::RotatingShared(_));
        Some(BufferSwizzle { vec, per_phase, max_phase, order: swizzle.order[..].try_into().ok()?, rotating })
    }

    fn encoding(self) -> Encoding {
        let BufferSwizzle { vec, per_phase, max_phase, order, rotating } = self;
        let swizzle = Swizzle { vec, per_phase, max_phase, order: order.to_vec() };
        if rotating { Encoding::RotatingShared(swizzle) } else { Encoding::SwizzledShared(swizzle) }
    }
}

impl BufferPadding {
    pub(super) fn of(buffer: &MemDesc) -> Option<BufferPadding> {
        let Encoding::PaddedShared(Padded { paddings, offset }) = &buffer.encoding else {
            return None;
        };
        let (&[(interval, elements)], sizes) = (&paddings[..], tile(buffer)) else {
            return None;
        };
        let order = ORDERS.into_iter().find(|&order| *offset == bases_in_order(&sizes, order))?;
        Some(BufferPadding { rows: interval / sizes[order[0]], elements, order })
    }

    fn encoding(self, sizes: [usize; 2]) -> Encoding {
        let interval = self.rows.saturating_mul(sizes[self.order[0]]);
        let offset = bases_in_order(&sizes, self.order);
        Encoding::PaddedShared(Padded { paddings: vec![(interval, self.elements)], offset })
    }
}

impl Buffer {
    /// The error says why its layout must stay.
    pub fn can_change_layout(&self, module: &Module) -> Result<(), &'static str> {
        if self.accesses.iter().any(|&op| module[op].kind.is_copy()) {
            return Err("a copy fills it, in an order of its own");
        }
        Ok(())
    }

    pub(super) fn set_swizzle(&self, module: &mut Module, swizzle: BufferSwizzle) -> Result<(), String> {
        self.set_layout(module, &swizzle.encoding())
    }

    pub(super) fn set_padding(&self, module: &mut Module, padding: BufferPadding) -> Result<(), String> {
        if !ORDERS.contains(&padding.order) {
            return Err("its order must be [1, 0] or [0, 1]".into());
        }
        self.set_layout(module, &padding.encoding(tile(self.ty(module))))
    }

    fn set_layout(&self, module: &mut Module, encoding: &Encoding) -> Result<(), String> {
        self.can_change_layout(module)?;
        self.fits(module, encoding)?;
        for &view in &self.views {
            let buffer = memdesc(module, view).clone();
            module.set_type(view, MemDesc { encoding: encoding.clone(), ..buffer }.into());
        }
        Ok(())
    }

    /// Triton's back end takes a view of a buffer only if it starts where the swizzle starts afresh.
    fn fits(&self, module: &Module, encoding: &Encoding) -> Result<(), String> {
        let slot = encoding.in_lds(&self.ty(module).alloc_shape).map_err(|error| error.to_string())?;
        for &view in &self.views {
            let sizes = module.ty(view).shape();
            for dim in (0..2).filter(|_| sizes.len() == 2) {
                let starts = (sizes[dim].ilog2()..slot.shape.sizes()[dim].ilog2()).map(|bit| 1 << bit);
                if starts
                    .map(|start| slot.offsets.apply(start * slot.shape.stride(dim)))
                    .any(|it| !it.is_power_of_two())
                {
                    return Err("its slices would split the swizzle".into());
                }
            }
        }
        Ok(())
    }

    /// The swizzle under which the loop's accesses take the fewest cycles, if that saves any to speak of.
    pub fn best_swizzle(&self, module: &Module, loop_op: OpId) -> Option<BufferSwizzle> {
        let sizes = tile(self.ty(module));
        let mut to_beat = self.cost(module, loop_op, &self.ty(module).encoding)? * (1.0 - LEAST_SAVING);
        let mut best = None;
        // Of equals, the first has the shortest pattern, which leaves the most ways to slice it.
        for (rotating, order, max_phase, per_phase, vec) in iproduct!([false, true], ORDERS, POWERS, POWERS, POWERS) {
            let swizzle = BufferSwizzle { vec, per_phase, max_phase, order, rotating };
            if vec * max_phase <= sizes[order[0]]
                && let Some(cost) = self.cost(module, loop_op, &swizzle.encoding()).filter(|&cost| cost < to_beat)
                && self.fits(module, &swizzle.encoding()).is_ok()
            {
                (best, to_beat) = (Some(swizzle), cost);
            }
        }
        best
    }

    /// The padding under which they take the fewest, if that is about as good as the present layout. Of equals, the smallest.
    pub fn best_padding(&self, module: &Module, loop_op: OpId) -> Option<BufferPadding> {
        let sizes = tile(self.ty(module));
        let mut to_beat = self.cost(module, loop_op, &self.ty(module).encoding)? * (1.0 + LEAST_SAVING);
        let mut best = None;
        let paddings =
            iproduct!(ORDERS, POWERS, POWERS).map(|(order, rows, elements)| BufferPadding { rows, elements, order });
        for padding in paddings.sorted_by_key(|it| sizes[it.order[1]] / it.rows * it.elements) {
            if let Some(cost) = self.cost(module, loop_op, &padding.encoding(sizes)).filter(|&cost| cost < to_beat) {
                (best, to_beat) = (Some(padding), cost);
            }
        }
        best
    }

    /// An instruction also takes the warp's time to issue, and narrow ones need packing.
    fn cost(&self, module: &Module, loop_op: OpId, encoding: &Encoding) -> Option<f64> {
        let mut cost = 0;
        for &op in self.accesses.iter().filter(|&&op| module.ancestors(op).contains(&loop_op)) {
            let traffic = Traffic::under(module, op, module.arch()?, encoding)?;
            cost += traffic.busy_cycles() + traffic.figures.instructions;
        }
        Some(cost as f64)
    }
}

/// The sizes of one slot.
fn tile(buffer: &MemDesc) -> [usize; 2] {
    buffer.alloc_shape.last_chunk().copied().unwrap_or([1, 1])
}
