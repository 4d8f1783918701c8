//! `tt.scan`, by doubling: each step joins neighbouring blocks along the axis, whichever registers, lanes or warps
//! hold them.
//!
//! Every element knows the scan of its block up to itself, and the total of its block. Joining two blocks adds the first
//! one's total to the prefixes of the second. A sum over `1 2 3 4` goes:
//!
//! | Block size | Prefixes | Totals |
//! |---|---|---|
//! | 1 | `1 2 3 4` | `1 2 3 4` |
//! | 2 | `1 3 3 7` | `3 3 7 7` |
//! | 4 | `1 3 6 10` | `10 10 10 10` |

use inkwell::IntPredicate;
use itertools::Itertools;

use super::Lowering;
use super::reduce::Tuple;
use crate::codegen::ssa::{Scope, Val};
use crate::ir::Result;
use crate::layout::exchange::without_axis;
use crate::layout::{LinearMap, RegisterLayout};

/// For each register: the scan of its block up to its element, and of the whole block.
struct Blocks {
    prefixes: Vec<Tuple>,
    totals: Vec<Tuple>,
    reverse: bool,
}

impl Lowering<'_> {
    pub(super) fn scan(&mut self, axis: usize, reverse: bool) -> Result<()> {
        let op = self.current();
        let layout = self.layout(op.source())?;
        let bases = layout.map().without_zeros();
        if !bases.bases().iter().all(|basis| basis.is_power_of_two()) || !bases.bases().iter().all_unique() {
            return Err(self.error("its layout is swizzled"));
        }
        let operands = self.all(&op.operands);
        let mut prefixes = Vec::new();
        for register in 0..layout.registers() {
            prefixes.push(operands.iter().map(|values| values[register]).collect());
        }
        let mut blocks = Blocks { totals: prefixes.clone(), prefixes, reverse };
        // The bits of an element's index along the axis, lowest first. Neighbouring ones that warps hold go together.
        let mut steps = LinearMap::identity(layout.shape.bits()).bases().to_vec();
        steps.retain(|step| step & layout.shape.mask(axis) != 0);
        for run in steps.chunk_by(|&a, &b| layout.warp.preimage(a).is_some() && layout.warp.preimage(b).is_some()) {
            match (layout.register.preimage(run[0]), layout.lane.preimage(run[0])) {
                (Some(bit), _) => self.join_registers(&mut blocks, bit)?,
                (_, Some(bit)) => self.join_lanes(&mut blocks, bit)?,
                _ => self.join_warps(&mut blocks, &layout, axis, run)?,
            }
        }
        for (index, &result) in op.results.iter().enumerate() {
            self.set(result, blocks.prefixes.iter().map(|prefix| prefix[index]).collect_vec());
        }
        Ok(())
    }

    fn join_registers(&mut self, blocks: &mut Blocks, bit: usize) -> Result<()> {
        for first in (0..blocks.totals.len()).filter(|register| (register & bit != 0) == blocks.reverse) {
            let second = first ^ bit;
            blocks.prefixes[second] = self.combine(&blocks.totals[first], &blocks.prefixes[second])?;
            blocks.totals[first] = self.combine(&blocks.totals[first], &blocks.totals[second])?;
            blocks.totals[second] = blocks.totals[first].clone();
        }
        Ok(())
    }

    fn join_lanes(&mut self, blocks: &mut Blocks, bit: usize) -> Result<()> {
        let (lane, side) =
            (self.lane_toggled(bit), self.of_thread(&LinearMap::identity(self.lane_bits).map(|lane| lane & bit)));
        let is_first = self.graph.compare_with(IntPredicate::EQ, side, if blocks.reverse { bit } else { 0 });
        for (prefix, total) in blocks.prefixes.iter_mut().zip(&mut blocks.totals) {
            let other = total.iter().map(|&value| self.shuffle(value, lane)).collect_vec();
            let continued = self.combine(&other, prefix)?;
            *prefix = self.choose(is_first, prefix, &continued);
            let first = self.choose(is_first, total, &other);
            let second = self.choose(is_first, &other, total);
            *total = self.combine(&first, &second)?;
        }
        Ok(())
    }

    /// The scratch holds one total for each row and warp, so blocks that lie further along the axis take turns.
    fn join_warps(&mut self, blocks: &mut Blocks, layout: &RegisterLayout, axis: usize, steps: &[usize]) -> Result<()> {
        let further = layout.shape.mask(axis) & !(2 * steps[steps.len() - 1] - 1);
        if layout.thread().output_mask() & further != 0 {
            return Err(self.error("its layout must put warps after lanes along the axis"));
        }
        let warp_bits =
            steps.iter().filter_map(|&step| layout.warp.preimage(step)).map(|warp| warp.ilog2() as usize).collect_vec();
        // Which of the blocks that are being joined this warp holds.
        let positions =
            layout.thread().map(|basis| steps.iter().position(|&step| step == basis).map_or(0, |bit| 1 << bit));
        let position = self.of_thread(&positions);
        // The rows of the registers that take one turn.
        let rows = without_axis(layout, axis).map_err(|error| self.error(error))?;
        let mut rows_of_turn = RegisterLayout { register: LinearMap::default(), ..rows.clone() };
        for (&element, &row) in layout.register.bases().iter().zip(rows.register.bases()) {
            if element & further == 0 {
                rows_of_turn.register.push(row);
            }
        }

        let elements = layout.register.table();
        for (turn, place) in elements.iter().map(|element| element & further).unique().enumerate() {
            if turn > 0 {
                self.barrier(Scope::Lds);
            }
            let registers = (0..elements.len()).filter(|&register| elements[register] & further == place).collect_vec();
            let own = registers.iter().map(|&register| blocks.totals[register].clone()).collect_vec();
            let of_all_warps = self.exchange(&own, &rows_of_turn, &warp_bits)?;
            for (register, totals) in registers.into_iter().zip(of_all_warps.chunks(1 << warp_bits.len())) {
                self.join_totals(blocks, register, totals, position)?;
            }
        }
        Ok(())
    }

    /// Joins the blocks whose totals these are, for a register of the one at `position`.
    fn join_totals(&mut self, blocks: &mut Blocks, register: usize, totals: &[Tuple], position: Val) -> Result<()> {
        let mut order = (0..totals.len()).collect_vec();
        if blocks.reverse {
            order.reverse();
        }
        let within_block = blocks.prefixes[register].clone();
        let mut before = totals[order[0]].clone();
        for &block in &order[1..] {
            let is_own = self.graph.compare_with(IntPredicate::EQ, position, block);
            let continued = self.combine(&before, &within_block)?;
            blocks.prefixes[register] = self.choose(is_own, &continued, &blocks.prefixes[register]);
            before = self.combine(&before, &totals[block])?;
        }
        blocks.totals[register] = before;
        Ok(())
    }

    fn choose(&mut self, condition: Val, then: &[Val], otherwise: &[Val]) -> Tuple {
        then.iter().zip(otherwise).map(|(&then, &otherwise)| self.graph.select(condition, then, otherwise)).collect()
    }
}
