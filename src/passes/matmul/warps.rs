//! How warps share a dot's result, and the chains of dots that change it.

use rustc_hash::FxHashSet;

use super::{Dot, Selector};
use crate::ir::{Module, OpId, Value};

/// How a dot is tied to the other dots of its region, as in attention.
#[derive(Clone, Copy)]
pub(super) struct Chain {
    /// Whether its result reaches operand A, and operand B, of a later dot.
    pub feeds: [bool; 2],
    /// Whether its operand A comes from an earlier dot.
    pub is_tail: bool,
}

impl Chain {
    pub fn of(module: &Module, dot: OpId) -> Chain {
        let region = region_of(module, dot);
        let reads =
            |op: OpId, values: &FxHashSet<Value>| module[op].operands.iter().any(|operand| values.contains(operand));
        let (mut from_any_dot, mut from_this_dot) = (FxHashSet::default(), FxHashSet::default());
        let mut feeds = [false; 2];
        for &op in &region {
            let is_dot = module[op].kind.is_dot();
            if is_dot || reads(op, &from_any_dot) {
                from_any_dot.extend(&module[op].results);
            }
            if op == dot || reads(op, &from_this_dot) {
                from_this_dot.extend(&module[op].results);
            }
            for (fed, operand) in feeds.iter_mut().zip(&module[op].operands) {
                *fed |= is_dot && from_this_dot.contains(operand);
            }
        }
        Chain { feeds, is_tail: from_any_dot.contains(&module[dot].lhs()) }
    }
}

/// The ops of the region that holds `op`, without those nested in them.
fn region_of(module: &Module, op: OpId) -> Vec<OpId> {
    let block = module.block_of(op);
    let regions = module.parent(op).map_or(&[][..], |parent| &module[parent].regions);
    let blocks = regions.iter().find(|blocks| blocks.contains(&block)).into_iter().flatten();
    blocks.flat_map(|&block| module[block].ops()).copied().collect()
}

impl Selector<'_> {
    /// The warps along each dimension of the result, for an instruction of `m`×`n`.
    pub(super) fn arrange_warps(&mut self, dot: &Dot, [m, n]: [usize; 2]) -> Vec<usize> {
        let (warps, rows, columns) = (self.warps, dot.m / m, dot.n / n);
        let (grid, reason) = if dot.rank == 3 {
            (vec![warps, 1, 1], "a batched dot gives each warp whole products".to_owned())
        } else if dot.chain.feeds[0] {
            (vec![warps, 1], "the result is the next dot's A, so each row stays in one warp".to_owned())
        } else if dot.chain.is_tail {
            let down = warps.min(rows.max(1));
            (
                vec![down, warps / down],
                format!("A comes from a dot, so warps go down M first, where {} fit", rows.max(1)),
            )
        } else {
            (balance(warps, rows, columns).to_vec(), format!("the result holds {rows}×{columns} instruction tiles"))
        };
        self.note_warps(&grid, &reason);
        grid
    }

    pub(super) fn note_warps(&mut self, grid: &[usize], reason: &str) {
        self.decision.note(format!("warps {}: {reason}", times(grid)));
    }
}

/// Doubles the warps down the rows while each keeps at least twice as many rows as columns.
fn balance(warps: usize, rows: usize, columns: usize) -> [usize; 2] {
    let [mut down, mut across] = [1, 1];
    while down * across < warps {
        if rows / 2 / down >= columns / across && down < rows {
            down *= 2;
        } else {
            across *= 2;
        }
    }
    if across > columns { [across, down] } else { [down, across] }
}

pub(super) fn times(sizes: &[usize]) -> String {
    itertools::join(sizes, "×")
}
