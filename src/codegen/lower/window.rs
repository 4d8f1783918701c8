//! Addresses in global memory, kept as a base that all lanes share, an offset for each lane, and a constant.
//!
//! In a loop, the accesses of one op go through a *window*: a scalar base that advances, and 32-bit offsets that are
//! computed once. Like Triton's own passes, this takes it that a pointer's 32-bit offsets do not overflow.

use inkwell::IntPredicate;
use itertools::Itertools;

use super::Lowering;
use crate::codegen::ssa::{Binary, Cast, Op, Ty, Val};
use crate::ir::{Result, Value};
use crate::target::Family;

/// The size of a window in bytes. A masked-off lane takes this offset, for which a buffer instruction does nothing.
/// As -64, it fits in an instruction without a register.
const WINDOW_BYTES: usize = 0xffff_ffc0;

/// The widest access, which must still end inside the window.
const VECTOR_BYTES: usize = 16;

pub(super) struct Window {
    pub base: Val,
    /// Unsigned, in bytes.
    pub offsets: Vec<Val>,
}

impl Lowering<'_> {
    /// `pointers + offsets`, in elements of what `typed` points to. One pointer may go with many offsets.
    pub(super) fn add_pointers(&mut self, pointers: &[Val], typed: Value, offsets: &[Val]) -> Result<Vec<Val>> {
        let size = self.module.ty(typed).pointee().ok_or_else(|| self.error("it needs a pointer"))?.bytes() as i64;
        let graph = &mut self.graph;
        let ty = graph.ty(offsets[0]);
        let shared = graph.uniform_part(offsets[0]);
        let sums = pointers.iter().cycle().zip(offsets).map(|(&pointer, &offset)| {
            let wide = if ty == Ty::I32 {
                let own = graph.sub(offset, shared);
                let (own, constant) = graph.split_constant(own);
                let (own, shared) = (graph.widen(own), graph.widen(shared));
                let varying = graph.add(own, shared);
                graph.offset(varying, constant)
            } else {
                graph.cast(if ty == Ty::I1 { Cast::ZExt } else { Cast::SExt }, offset, Ty::I64)
            };
            graph.add_scaled(pointer, wide, size)
        });
        Ok(sums.collect())
    }

    /// A window on the addresses, if a loop changes only their base. With `anywhere`, also outside such loops.
    ///
    /// Offsets that the kernel computes in 64 bits get none. For the rest, lanes that are too far apart for
    /// one window trap before the first access.
    pub(super) fn window(&mut self, addresses: &[Val], anywhere: bool) -> Option<Window> {
        let base = self.graph.uniform_part(addresses[0]);
        let base = self.graph.offset(base, self.graph.sum(addresses[0]).constant);
        let distances = addresses.iter().map(|&address| self.graph.sub(address, base)).collect_vec();
        let graph = &self.graph;
        let are_narrow = distances
            .iter()
            .all(|&distance| graph.sum(distance).terms.iter().all(|&(term, _)| graph[term].op == Op::Widen));
        let preheader = graph.blocks[graph.current]
            .preheader
            .filter(|_| distances.iter().all(|&distance| graph.is_invariant(distance)));
        if !are_narrow || !graph[addresses[0]].divergent || preheader.is_none() && !anywhere {
            return None;
        }
        // With a negative stride, the window starts below the base.
        let signs = distances.iter().copied().reduce(|all, distance| self.graph.binary(Binary::Or, all, distance))?;
        let is_negative = self.graph.compare_with(IntPredicate::SLT, signs, 0);
        let (looks_back, half, zero) =
            (self.in_any_lane(is_negative), self.graph.int(Ty::I64, 1 << 31), self.graph.int(Ty::I64, 0));
        let behind = self.graph.select(looks_back, half, zero);
        let offsets = distances.iter().map(|&distance| self.graph.add(distance, behind)).collect_vec();

        let outside = offsets
            .iter()
            .map(|&offset| self.graph.compare_with(IntPredicate::UGT, offset, WINDOW_BYTES - VECTOR_BYTES))
            .collect_vec();
        let outside = outside.into_iter().reduce(|any, one| self.graph.binary(Binary::Or, any, one))?;
        let outside = self.in_any_lane(outside);
        self.graph.effect_in(preheader.unwrap_or(self.graph.current), Op::TrapIf, Ty::VOID, &[outside]);

        let mut base = self.graph.sub(base, behind);
        if preheader.is_some() && !self.graph.is_invariant(base) {
            base = self.graph.placeholder(base);
            self.loops.recurring.push(base);
        }
        Some(Window {
            base,
            offsets: offsets.into_iter().map(|offset| self.graph.cast(Cast::Trunc, offset, Ty::I32)).collect(),
        })
    }

    /// The four words that describe a window to a buffer instruction.
    pub(super) fn descriptor(&mut self, base: Val) -> Val {
        // Raw 32-bit data. RDNA must also be told to check the offset alone against the size.
        let is_rdna = matches!(self.family, Family::Rdna3 | Family::Rdna4);
        let flags = 7 << 12 | 4 << 15 | if is_rdna { 1 << 24 | 3 << 28 } else { 0 };
        let mut words = self.graph.unpack(base, Ty::I32);
        words.extend([self.graph.i32(WINDOW_BYTES), self.graph.i32(flags)]);
        self.graph.vector(&words)
    }

    /// The offset, or one past the window where the mask is off.
    pub(super) fn masked_offset(&mut self, offset: Val, mask: Val) -> Val {
        let outside = self.graph.i32(WINDOW_BYTES);
        self.graph.select(mask, offset, outside)
    }
}
