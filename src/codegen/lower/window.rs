//! Addresses in global memory, which are exact: each 32-bit offset wraps and is sign-extended as the IR says.
//!
//! The shortest form is a *window*: a scalar base that a loop advances, and 32-bit offsets that are computed once. A
//! buffer op has one by definition. Other accesses get one only where their lanes are proved to lie close together,
//! since a stride that the launch chooses can put two rows any distance apart. The rest carry a pointer for each vector.

use itertools::Itertools;

use super::Lowering;
use crate::codegen::ssa::{Cast, Ty, Val};
use crate::ir::{Result, Value};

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
        let mut sums = Vec::new();
        for (&pointer, &offset) in pointers.iter().cycle().zip(offsets) {
            let wide = match self.graph.ty(offset) {
                Ty::I32 => self.graph.widen(offset),
                Ty::I1 => self.graph.cast(Cast::ZExt, offset, Ty::I64),
                _ => self.graph.cast(Cast::SExt, offset, Ty::I64),
            };
            sums.push(self.graph.add_scaled(pointer, wide, size));
        }
        Ok(sums)
    }

    /// A window on the addresses, if they surely fit one and a loop changes only their base. With `anywhere`, also
    /// outside such loops.
    pub(super) fn window(&mut self, addresses: &[Val], anywhere: bool) -> Option<Window> {
        if !self.graph[addresses[0]].divergent {
            return None;
        }
        let lowest = addresses.iter().map(|&address| self.graph.sum(address).constant).min()?;
        let base = self.graph.uniform_part(addresses[0]);
        let base = self.graph.offset(base, lowest);
        let distances = addresses.iter().map(|&address| self.graph.sub(address, base)).collect_vec();
        if distances.iter().any(|&distance| self.graph[distance].bounds.max > (WINDOW_BYTES - VECTOR_BYTES) as u64) {
            return None;
        }
        let are_fixed = self.is_in_innermost_loop() && distances.iter().all(|&one| self.graph.is_invariant(one));
        if !are_fixed && !anywhere {
            return None;
        }
        Some(Window {
            base: self.carried(base),
            offsets: distances.into_iter().map(|distance| self.graph.cast(Cast::Trunc, distance, Ty::I32)).collect(),
        })
    }

    /// Has a loop step each address in place, where it would otherwise add a moving base to a fixed part on every trip.
    pub(super) fn carry_addresses(&mut self, addresses: &mut [Val]) {
        for address in addresses {
            // Addresses that are a constant apart share one pair of registers.
            let (varying, constant) = self.graph.split_constant(*address);
            let carried = self.carried(varying);
            *address = self.graph.offset(carried, constant);
        }
    }

    /// The four words that describe a window to a buffer instruction.
    pub(super) fn descriptor(&mut self, base: Val) -> Val {
        self.descriptor_of_size(base, WINDOW_BYTES)
    }

    /// A descriptor for which every access is out of range: it touches no memory, and reads zeros.
    pub(super) fn empty_descriptor(&mut self) -> Val {
        let null = self.graph.int(Ty::I64, 0);
        self.descriptor_of_size(null, 0)
    }

    fn descriptor_of_size(&mut self, base: Val, bytes: usize) -> Val {
        let mut words = self.graph.unpack(base, Ty::I32);
        words.extend([self.graph.i32(bytes), self.graph.i32(self.isa.raw_buffer_flags)]);
        self.graph.vector(&words)
    }

    /// The offset, or one past the window where the mask is off.
    pub(super) fn masked_offset(&mut self, offset: Val, mask: Val) -> Val {
        let outside = self.graph.i32(WINDOW_BYTES);
        self.graph.select(mask, offset, outside)
    }
}
