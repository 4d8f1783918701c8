//! Whether a tile can be copied straight into LDS, and in which layouts.

use itertools::Itertools;

use super::{Planner, padding, vector_width};
use crate::ir::{OpId, Tensor};
use crate::layout::{Bases, Blocked, Encoding, Padded};
use crate::passes::{Criterion, Decision};

pub(super) const NARROWEST_COPY_BITS: usize = 32;

/// A copy from global memory straight into LDS.
pub(super) struct DirectCopy {
    pub shared: Encoding,
    /// The elements that a lane copies at once.
    pub width: usize,
}

impl Planner<'_> {
    /// `None` if the tile has to pass through registers.
    pub(super) fn direct_copy(
        &self,
        load: OpId,
        tensor: &Tensor,
        swizzled: &Encoding,
        decision: &mut Decision,
    ) -> Option<DirectCopy> {
        let arch = self.options.arch;
        if arch.is_amd() && !self.options.async_copy {
            return None;
        }
        let padded = match self.body.users(load) {
            &[user] => self.padded_for(user, tensor, swizzled),
            _ => None,
        };
        let shared = padded.map_or(swizzled.clone(), Encoding::PaddedShared);
        let width = self.copy_width(load, tensor, &shared, decision)?;

        // On AMD a warp's copy fills one range of LDS. A swizzle can only permute its lanes, within that range.
        if arch.is_amd() {
            let per_warp = width * arch.warp_size();
            let size: usize = tensor.shape.iter().product();
            let period = match &shared {
                Encoding::SwizzledShared(swizzle) => swizzle.vec * swizzle.max_phase,
                _ => 1,
            };
            let text = format!(
                "a warp fills {per_warp} neighbouring elements; the tile has {size}, and its swizzle spans {period}"
            );
            if !decision.check(Criterion::CopyFitsTile, period <= per_warp && per_warp <= size, text) {
                return None;
            }
        }
        Some(DirectCopy { shared, width })
    }

    /// The widest copy that the GPU has, of elements that are neighbours both in memory and in `shared`.
    fn copy_width(&self, load: OpId, tensor: &Tensor, shared: &Encoding, decision: &mut Decision) -> Option<usize> {
        let arch = self.options.arch;
        let registers = tensor.encoding.as_ref()?.in_registers(&tensor.shape).ok()?;
        let stored = shared.in_lds(&tensor.shape).ok()?.transfer(&registers).ok()?;
        let (run, _) = stored.vectors(vector_width(self.module, load, &self.axes));

        let mut offered = if arch.is_amd() { arch.family().direct_to_lds_bits().to_vec() } else { vec![128, 64, 32] };
        offered.retain(|&bits| bits >= NARROWEST_COPY_BITS);
        let element_bits = tensor.element.bits();
        let width = offered.iter().map(|bits| bits / element_bits).find(|width| (1..=run).contains(width));

        let run_bits = run * element_bits;
        let offered = if offered.is_empty() { "none".to_owned() } else { offered.iter().join(" or ") };
        decision.check(
            Criterion::CopyWidth,
            width.is_some(),
            format!(
                "a lane has {run_bits} bits in a row, in memory and in LDS; an async copy on {arch} takes {offered}"
            ),
        );
        width
    }

    /// The padded layout that `user` wants of a buffer that async copies fill, if it wants one.
    pub(super) fn padded_for(&self, user: OpId, tensor: &Tensor, swizzled: &Encoding) -> Option<Padded> {
        let Encoding::SwizzledShared(swizzle) = swizzled else {
            return None;
        };
        let operand = self.module.ty(*self.module[user].results.first()?).encoding()?;
        padding::for_operand(self.rules.padding?, operand, &tensor.shape, &swizzle.order, tensor.element.bits())
    }

    /// The pointers' layout in which each warp's copy fills one range of LDS, if theirs is another.
    /// A swizzle is left out, since it only permutes the lanes of a warp.
    pub(super) fn contiguous_layout(&self, tensor: &Tensor, copy: &DirectCopy) -> Option<Encoding> {
        let warps = self.module.num_warps()?;
        let lanes = self.options.arch.warp_size();
        let rank = tensor.shape.len();
        let layout = match &copy.shared {
            Encoding::SwizzledShared(swizzle) if self.options.arch.is_amd() => {
                let mut per_thread = vec![1; rank];
                per_thread[swizzle.order[0]] = copy.width;
                Encoding::Blocked(Blocked::covering(&tensor.shape, per_thread, swizzle.order.clone(), warps, lanes))
            }
            Encoding::PaddedShared(padded) => {
                // From the lowest, the bits of an offset go to one copy's registers, the lanes, the warps, and further
                // copies. If they run out, the remaining lanes or warps repeat the others.
                let mut bases = padded.offset.iter().cloned();
                let mut register = take_bases(&mut bases, copy.width, rank);
                let lane = take_bases(&mut bases, lanes, rank);
                let warp = take_bases(&mut bases, warps, rank);
                register.extend(bases);
                Encoding::Linear { register, lane, warp }
            }
            _ => return None,
        };
        if layout.is_equivalent(tensor.encoding.as_ref()?, &tensor.shape) { None } else { Some(layout) }
    }
}

/// As many bases as tell `count` owners apart, made up with zeros.
fn take_bases(bases: &mut impl Iterator<Item = Vec<usize>>, count: usize, rank: usize) -> Bases {
    (0..count.ilog2()).map(|_| bases.next().unwrap_or(vec![0; rank])).collect()
}
