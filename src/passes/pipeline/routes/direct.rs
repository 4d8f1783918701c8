//! Whether a tile can be copied straight into LDS, and in which layouts.

use itertools::Itertools;

use super::{Planner, padding, vector_width};
use crate::ir::{OpId, Tensor};
use crate::layout::{Blocked, Encoding, Padded};
use crate::passes::Decision;

pub(super) const NARROWEST_COPY_BITS: usize = 32;

impl Planner<'_> {
    /// The layout in LDS and the elements that a lane copies at once, if the tile can skip the registers.
    pub(super) fn direct_copy(
        &self,
        load: OpId,
        tensor: &Tensor,
        swizzled: &Encoding,
        decision: &mut Decision,
    ) -> Option<(Encoding, usize)> {
        let (arch, bits) = (self.options.arch, tensor.element.bits());
        if arch.is_amd() && !self.options.async_copy {
            return None;
        }
        let padded = match self.body.users(load) {
            &[user] => self.padded_for(user, tensor, swizzled),
            _ => None,
        };
        let shared = padded.map_or(swizzled.clone(), Encoding::PaddedShared);
        let registers = tensor.encoding.as_ref()?.in_registers(&tensor.shape).ok()?;
        let stored = shared.in_lds(&tensor.shape).ok()?.transfer(&registers).ok()?;
        let (run, _) = stored.vectors(vector_width(self.module, load, &self.axes));
        let widths: &[usize] = if arch.is_amd() { arch.family().direct_to_lds_bits() } else { &[128, 64, 32] };
        let widths: Vec<usize> = widths.iter().copied().filter(|&width| width >= NARROWEST_COPY_BITS).collect();
        let width = widths.iter().map(|width| width / bits).find(|width| (1..=run).contains(width));
        let offered = if widths.is_empty() { "none".to_owned() } else { widths.iter().join(" or ") };
        decision.require(
            width.is_some(),
            format!(
                "a lane has {} bits in a row, in memory and in LDS; an async copy on {arch} takes {offered}",
                run * bits
            ),
        );
        let (per_warp, size) = (width? * arch.warp_size(), tensor.shape.iter().product::<usize>());
        let period = match &shared {
            Encoding::SwizzledShared(swizzle) => swizzle.vec * swizzle.max_phase,
            _ => 1,
        };
        let text = format!(
            "a warp fills {per_warp} neighbouring elements; the tile has {size}, and its swizzle spans {period}"
        );
        let fits = !arch.is_amd() || decision.require((period..=size).contains(&per_warp), text);
        fits.then_some((shared, width?))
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
    pub(super) fn contiguous_layout(&self, tensor: &Tensor, shared: &Encoding, width: usize) -> Option<Encoding> {
        let (warps, lanes) = (self.module.num_warps()?, self.options.arch.warp_size());
        let layout = match shared {
            Encoding::SwizzledShared(swizzle) if self.options.arch.is_amd() => {
                let per_thread = (0..tensor.shape.len()).map(|dim| if dim == swizzle.order[0] { width } else { 1 });
                Encoding::Blocked(Blocked::covering(
                    &tensor.shape,
                    per_thread.collect(),
                    swizzle.order.clone(),
                    warps,
                    lanes,
                ))
            }
            Encoding::PaddedShared(padded) => {
                let (mut bases, none) = (padded.offset.iter().cloned(), vec![0; tensor.shape.len()]);
                let mut take =
                    |count: usize| (0..count.ilog2()).map(|_| bases.next().unwrap_or(none.clone())).collect_vec();
                let (mut register, lane, warp) = (take(width), take(lanes), take(warps));
                register.extend(bases);
                Encoding::Linear { register, lane, warp }
            }
            _ => return None,
        };
        (!layout.is_equivalent(tensor.encoding.as_ref()?, &tensor.shape)).then_some(layout)
    }
}
