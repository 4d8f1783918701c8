//! Moves a tensor's elements to other owners: by renaming registers, between lanes, or through LDS.

use itertools::Itertools;

use super::lds::Addressing;
use super::{Lowering, memory_type};
use crate::analysis::lds::scratch;
use crate::codegen::ssa::{Scope, Val};
use crate::ir::{OpKind, Result, Role};
use crate::layout::exchange::{Exchange, independent, split_registers};
use crate::layout::{LinearMap, RegisterLayout, inverse_order};

const CHANGES_THREADS: &str = "its elements would have to change threads, which takes a layout conversion";

impl Lowering<'_> {
    /// An op whose result has its operand's elements under other coordinates.
    pub(super) fn rearrange(&mut self) -> Result<Vec<Val>> {
        let op = self.current();
        let values = self.operand(Role::Source);
        let from = self.layout(op.source())?;
        let to = self.layout(op.result())?;
        let wanted = match &op.kind {
            OpKind::Broadcast => to.moved(from.shape.clone(), &to.shape.onto(&from.shape)),
            OpKind::Trans { order } => to.transposed(&inverse_order(order)).map_err(|error| self.error(error))?,
            _ => RegisterLayout { shape: from.shape.clone(), ..(*to).clone() },
        };
        let may_reorder = matches!(op.kind, OpKind::Reshape { allow_reorder: true, .. });
        match self.redistribute(&values, &from, &wanted) {
            Err(_) if may_reorder && from.free_bits() == to.free_bits() && from.registers() == to.registers() => {
                Ok(values.to_vec())
            }
            moved => moved,
        }
    }

    pub(super) fn join(&mut self) -> Result<Vec<Val>> {
        let op = self.current();
        let half = self.layout(op.source())?;
        let to = self.layout(op.result())?;
        let mut from = half.moved(to.shape.clone(), &LinearMap::identity(half.shape.bits()).map(|element| element * 2));
        from.register.push(1);
        self.redistribute(&self.all(&op.operands).concat(), &from, &to)
    }

    pub(super) fn split(&mut self) -> Result<()> {
        let op = self.current();
        let from = self.layout(op.source())?;
        let half = self.layout(op.result())?;
        let mut to = half.moved(from.shape.clone(), &LinearMap::identity(half.shape.bits()).map(|element| element * 2));
        to.register.push(1);
        let both = self.redistribute(&self.operand(Role::Source), &from, &to)?;
        self.set_all(&op.results, both.chunks(both.len() / 2).map(Into::into).collect());
        Ok(())
    }

    pub(super) fn extract_slice(&mut self, offsets: &[usize]) -> Result<Vec<Val>> {
        let op = self.current();
        let whole = self.layout(op.source())?;
        let part = self.layout(op.result())?;
        let places = part.shape.onto(&whole.shape);
        let corner = whole.shape.element(offsets);
        let threads = whole.thread();
        if part.thread().then(&places) != threads {
            return Err(self.error(CHANGES_THREADS));
        }
        let values = self.operand(Role::Source);
        let mut slice = Vec::new();
        for element in part.register.then(&places).table() {
            // The bits that moving to the corner changes must not be ones that a thread's index toggles.
            let moved = element + corner;
            let is_alike_in_all = ((moved ^ element) | corner) & threads.output_mask() == 0;
            match whole.register.preimage(moved) {
                Some(register) if is_alike_in_all => slice.push(values[register]),
                _ => return Err(self.error(CHANGES_THREADS)),
            }
        }
        Ok(slice)
    }

    pub(super) fn concat_tiles(&mut self) -> Result<Vec<Val>> {
        let op = self.current();
        let tile = self.layout(op.source())?;
        let whole = self.layout(op.result())?;
        if tile.thread().then(&tile.shape.onto(&whole.shape)) != whole.thread() {
            return Err(self.error(CHANGES_THREADS));
        }
        let tiles = self.all(&op.operands);
        let places = whole.shape.onto(&tile.shape);
        let mut values = Vec::new();
        for element in whole.register.table() {
            let Some(register) = tile.register.preimage(places.apply(element)) else {
                return Err(self.error(CHANGES_THREADS));
            };
            values.push(tiles[whole.shape.tile_of(element, &tile.shape)][register]);
        }
        Ok(values)
    }

    pub(super) fn convert_layout(&mut self) -> Result<Vec<Val>> {
        let op = self.current();
        let values = self.operand(Role::Source);
        let from = self.layout(op.source())?;
        let to = self.layout(op.result())?;
        match scratch(self.module, self.op) {
            Some(scratch) => self.through_lds(&values, &from, &to, &scratch.rounds),
            None => self.redistribute(&values, &from, &to),
        }
    }

    /// The elements that `to` gives this thread, from `values` in `from`, as long as they stay in their warps.
    pub(super) fn redistribute(
        &mut self,
        values: &[Val],
        from: &RegisterLayout,
        to: &RegisterLayout,
    ) -> Result<Vec<Val>> {
        if let Some(renaming) = from.renaming_to(to) {
            return Ok(renaming.table().into_iter().map(|register| values[register]).collect());
        }
        // An element that `to` has in several registers is fetched once.
        let distinct = independent(to.register.bases().iter().copied());
        if distinct != to.register
            && let Some(repeats) = to.register.through(&distinct)
        {
            let moved = self.redistribute(values, from, &RegisterLayout { register: distinct, ..to.clone() })?;
            return Ok(repeats.table().into_iter().map(|register| moved[register]).collect());
        }
        self.shuffle_between(values, from, to)
    }

    /// Each round stores and loads the elements that have certain values in the `rounds` bits of their index.
    fn through_lds(
        &mut self,
        values: &[Val],
        from: &RegisterLayout,
        to: &RegisterLayout,
        rounds: &[usize],
    ) -> Result<Vec<Val>> {
        let element = self.graph.ty(values[0]);
        let (stored, stored_rounds) = split_registers(from, rounds);
        let (loaded, loaded_rounds) = split_registers(to, rounds);
        let Some(exchange) = Exchange::of_conversion(from, to, rounds, memory_type(element).bytes()) else {
            return Err(self.error("its layouts do not divide into the rounds that LDS was allocated for"));
        };
        let [writes, reads] = Addressing::of_exchange(self.scratch_address()?, element, &exchange);
        let mut results = vec![values[0]; to.registers()];
        for (round, (source, target)) in stored_rounds.table().into_iter().zip(loaded_rounds.table()).enumerate() {
            if round > 0 {
                self.barrier(Scope::Lds);
            }
            self.write_lds(
                &writes,
                &stored.table().into_iter().map(|register| values[register | source]).collect_vec(),
            );
            self.barrier(Scope::Lds);
            for (register, value) in loaded.table().into_iter().zip(self.read_lds(&reads)) {
                results[register | target] = value;
            }
        }
        Ok(results)
    }
}
