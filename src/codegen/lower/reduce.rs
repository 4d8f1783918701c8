//! `tt.reduce`: within each thread, then across lanes, then across warps through LDS.
//!
//! `tt.map_elementwise` is here too, since it runs its region in the same way.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::lds::Addressing;
use super::{Lowering, Values, memory_type};
use crate::codegen::ssa::{Binary, Scope, Val};
use crate::ir::{BinaryOp, OpKind, Result};
use crate::layout::RegisterLayout;
use crate::layout::exchange::{Exchange, bits_along, independent, without_axis};

/// One value for each operand.
pub(super) type Tuple = Vec<Val>;

impl Lowering<'_> {
    /// To sum 64x64 elements along their rows, with 4 in each thread, 8 lanes and 2 warps to a row: a thread adds its 4,
    /// three shuffles give every lane the sum of its warp, and the two warps swap those sums through LDS.
    pub(super) fn reduce(&mut self, axis: usize) -> Result<()> {
        let op = self.current();
        let from = self.layout(op.source())?;
        let to = self.layout(op.result())?;
        let along = from.shape.mask(axis);
        // Owners that only repeat an element must not count it again.
        let repeats = from.free_bits();
        if from.map().bases().iter().any(|basis| basis & along != 0 && basis & !along != 0) {
            return Err(self.error("its layout mixes the reduced dimension with another"));
        }

        let mut held = without_axis(&from, axis).map_err(|error| self.error(error))?;
        let operands = self.all(&op.operands);
        let mut rows: FxHashMap<usize, Vec<Tuple>> = FxHashMap::default();
        for register in (0..from.registers()).filter(|register| register & repeats.register == 0) {
            let tuple = operands.iter().map(|values| values[register]).collect();
            rows.entry(held.register.apply(register)).or_default().push(tuple);
        }
        held.register = independent(held.register.bases().iter().copied());
        let mut totals: Vec<Tuple> = held.register.table().iter().map(|row| self.fold(&rows[row])).try_collect()?;

        for bit in bits_along(&from.lane, along, repeats.lane) {
            let lane = self.lane_toggled(1 << bit);
            for total in &mut totals {
                let other = total.iter().map(|&value| self.shuffle(value, lane)).collect_vec();
                *total = self.combine(total, &other)?;
            }
        }

        let warp_bits = bits_along(&from.warp, along, repeats.warp);
        if !warp_bits.is_empty() {
            let of_all_warps = self.exchange(&totals, &held, &warp_bits)?;
            totals = of_all_warps.chunks(1 << warp_bits.len()).map(|row| self.fold(row)).try_collect()?;
        }
        for (index, &result) in op.results.iter().enumerate() {
            let values = self.redistribute(&totals.iter().map(|total| total[index]).collect_vec(), &held, &to)?;
            self.set(result, values);
        }
        Ok(())
    }

    /// For each of this thread's totals in turn, those of all the warps that differ in `bits`.
    ///
    /// Each operand has a table of its own in scratch.
    pub(super) fn exchange(&mut self, totals: &[Tuple], held: &RegisterLayout, bits: &[usize]) -> Result<Vec<Tuple>> {
        let exchange = Exchange::of_totals(held, bits).map_err(|error| self.error(error))?;
        let mut base = self.scratch_address()?;
        let mut tables = BTreeMap::new();
        // The widest come first, so that all stay aligned.
        let widths = totals[0].iter().map(|&value| self.graph.ty(value).bytes()).collect_vec();
        for operand in (0..widths.len()).sorted_by_key(|&operand| Reverse(widths[operand])) {
            let values = totals.iter().map(|total| total[operand]).collect_vec();
            let element = self.graph.ty(values[0]);
            let [writes, reads] = Addressing::of_exchange(base, element, &exchange);
            self.write_lds(&writes, &values);
            tables.insert(operand, reads);
            base = self.graph.offset(base, exchange.scratch.span() * memory_type(element).bytes());
        }
        self.barrier(Scope::Lds);
        let read = tables.values().map(|table| self.read_lds(table)).collect_vec();
        Ok((0..read[0].len()).map(|register| read.iter().map(|values| values[register]).collect()).collect())
    }

    /// Combines a row in order. A plain sum runs as two interleaved ones, which packed additions do at once.
    fn fold(&mut self, row: &[Tuple]) -> Result<Tuple> {
        if self.is_plain_sum() && row.len() >= 4 {
            let ty = self.graph.ty(row[0][0]);
            let mut sums = row[..2].concat();
            for pair in row[2..].chunks(2) {
                let terms = [Values::from(sums), Values::from(pair.concat())];
                sums = self.in_pairs(&terms, ty, |graph, args| graph.binary(Binary::FAdd, args[0], args[1]));
            }
            return self.combine(&sums[..1], &sums[1..]);
        }
        let mut total = row[0].clone();
        for next in &row[1..] {
            total = self.combine(&total, next)?;
        }
        Ok(total)
    }

    fn is_plain_sum(&self) -> bool {
        let arguments = self.module.arguments(self.op);
        match self.module.walk_inside(self.op)[..] {
            [add, end] => {
                let add = &self.module[add];
                add.kind == OpKind::Binary(BinaryOp::AddF)
                    && add.operands == arguments
                    && self.module[end].operands == add.results
            }
            _ => false,
        }
    }

    /// Runs the op's region on two tuples.
    pub(super) fn combine(&mut self, left: &[Val], right: &[Val]) -> Result<Tuple> {
        self.apply_region(&[left, right].concat())
    }

    pub(super) fn map_elementwise(&mut self, pack: usize) -> Result<()> {
        let op = self.current();
        let registers = self.layout(op.result())?.registers();
        if registers < pack {
            return Err(self.error(format!("it takes {pack} elements at a time, and a thread has {registers}")));
        }
        let operands = self.all(&op.operands);
        let mut results = vec![Vec::new(); op.results.len()];
        for first in (0..registers).step_by(pack) {
            let arguments = operands.iter().flat_map(|values| &values[first..first + pack]).copied().collect_vec();
            for (result, part) in results.iter_mut().zip(self.apply_region(&arguments)?.chunks(pack)) {
                result.extend_from_slice(part);
            }
        }
        self.set_all(&op.results, results.into_iter().map(Values::from).collect());
        Ok(())
    }

    /// Lowers the op's region, a function of scalars, for these arguments.
    fn apply_region(&mut self, arguments: &[Val]) -> Result<Tuple> {
        let [block] = self.current().regions[0][..] else {
            return Err(self.error("its region has several blocks"));
        };
        self.set_all(&self.module[block].arguments, arguments.iter().map(|&value| [value].into()).collect());
        Ok(self.block(block)?.concat())
    }
}
