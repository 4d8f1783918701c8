//! `tt.reduce`: within each thread, then across lanes, then across warps through LDS.
//!
//! `tt.map_elementwise` is here too, since it runs its region in the same way.

use std::cmp::Reverse;

use itertools::Itertools;

use super::convert::independent;
use super::lds::Addressing;
use super::{Lowering, Values, memory_type};
use crate::codegen::ssa::{Binary, Scope, Val};
use crate::ir::{BinaryOp, OpKind, Result};
use crate::layout::{LayoutError, LinearMap, RegisterLayout, Shape};

/// One value for each operand.
pub(super) type Tuple = Vec<Val>;

/// Who holds a part of each row along `axis`.
pub(super) fn without_axis(layout: &RegisterLayout, axis: usize) -> Result<RegisterLayout, LayoutError> {
    let mut sizes = layout.shape.sizes().to_vec();
    sizes[axis] = 1;
    let rows = Shape::new(&sizes)?;
    Ok(layout.moved(rows.clone(), &layout.shape.onto(&rows)))
}

impl Lowering<'_> {
    pub(super) fn reduce(&mut self, axis: usize) -> Result<()> {
        let op = self.current();
        let (from, to) = (self.layout(op.source())?, self.layout(op.result())?);
        let (along, free) = (from.shape.mask(axis), from.free_bits());
        if from.map().bases().iter().any(|basis| basis & along != 0 && basis & !along != 0) {
            return Err(self.error("its layout mixes the reduced dimension with another"));
        }
        let steps = |map: &LinearMap, free: usize| {
            (0..map.bits()).filter(|&bit| map.apply(1 << bit) & along != 0 && free >> bit & 1 == 0).collect_vec()
        };

        let mut held = without_axis(&from, axis).map_err(|error| self.error(error))?;
        let operands = self.all(&op.operands);
        let distinct = (0..from.registers()).filter(|register| register & free.register == 0);
        let rows = distinct
            .map(|register| (held.register.apply(register), operands.iter().map(|values| values[register]).collect()))
            .into_group_map();
        held.register = independent(held.register.bases().iter().copied());
        let mut totals: Vec<Tuple> = held.register.table().iter().map(|row| self.fold(&rows[row])).try_collect()?;
        for bit in steps(&from.lane, free.lane) {
            let lane = self.lane_toggled(1 << bit);
            for total in &mut totals {
                let other = total.iter().map(|&value| self.shuffle(value, lane)).collect_vec();
                *total = self.combine(total, &other)?;
            }
        }
        let warps = steps(&from.warp, free.warp);
        if !warps.is_empty() {
            totals = self
                .exchange(&totals, &held, &warps)?
                .chunks(1 << warps.len())
                .map(|row| self.fold(row))
                .try_collect()?;
        }
        for (index, &result) in op.results.iter().enumerate() {
            let values = self.redistribute(&totals.iter().map(|total| total[index]).collect_vec(), &held, &to)?;
            self.set(result, values);
        }
        Ok(())
    }

    /// For each of this thread's totals in turn, those of all the warps that differ in `bits`.
    pub(super) fn exchange(&mut self, totals: &[Tuple], held: &RegisterLayout, bits: &[usize]) -> Result<Vec<Tuple>> {
        let count = bits.len();
        let spaced = |map: &LinearMap| map.map(|element| element << count);
        let position = |bit: usize| bits.iter().position(|&own| own == bit).map_or(0, |position| 1 << position);
        let warps: LinearMap =
            (0..).zip(held.warp.bases()).map(|(bit, element)| element << count | position(bit)).collect();
        let mut base = self.scratch_address()?;
        let mut reads = Vec::new();
        // The widest come first, so that all stay aligned.
        let widths = totals[0].iter().map(|&value| self.graph.ty(value).bytes()).collect_vec();
        for index in (0..widths.len()).sorted_by_key(|&index| Reverse(widths[index])) {
            let values = totals.iter().map(|total| total[index]).collect_vec();
            let element = self.graph.ty(values[0]);
            self.write_lds(
                &Addressing::plain(base, element, spaced(&held.register), spaced(&held.lane).concat(&warps)),
                &values,
            );
            reads.push((
                index,
                Addressing::plain(
                    base,
                    element,
                    LinearMap::identity(count).concat(&spaced(&held.register)),
                    spaced(&held.thread()),
                ),
            ));
            base = self.graph.offset(base, (held.shape.elements() * memory_type(element).bytes()) << count);
        }
        self.barrier(Scope::Lds);
        let columns =
            reads.iter().sorted_by_key(|read| read.0).map(|(_, addressing)| self.read_lds(addressing)).collect_vec();
        Ok((0..columns[0].len()).map(|register| columns.iter().map(|column| column[register]).collect()).collect())
    }

    /// Combines a row in order. A plain sum runs as two interleaved ones, which packed additions do at once.
    fn fold(&mut self, row: &[Tuple]) -> Result<Tuple> {
        if self.is_plain_sum() && row.len() >= 4 {
            let ty = self.graph.ty(row[0][0]);
            let pairs = row.chunks(2).map(|pair| Values::from(pair.concat()));
            let sums = pairs.reduce(|sums, pair| {
                self.in_pairs(&[sums, pair], ty, |graph, args| graph.binary(Binary::FAdd, args[0], args[1])).into()
            });
            return self.fold(&sums.unwrap_or_default().iter().map(|&sum| vec![sum]).collect_vec());
        }
        row[1..].iter().try_fold(row[0].clone(), |total, next| self.combine(&total, next))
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
