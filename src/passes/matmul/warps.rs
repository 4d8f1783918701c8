//! How warps share a dot's result, and the chains of dots that change it.

use cranelift_entity::{EntitySet, SecondaryMap};

use super::{Dot, Selector};
use crate::ir::{Module, OpId, Role, Value};

/// How a dot is tied to the other dots of its region, as in attention.
#[derive(Clone, Copy, Default)]
pub(super) struct Chain {
    /// Whether its result reaches operand A, and operand B, of a later dot.
    pub feeds: [bool; 2],
    /// Whether its operand A comes from an earlier dot.
    pub is_tail: bool,
}

/// Each dot's chain. As in Triton, a chain neither enters nor leaves a region.
pub(super) fn find_chains(module: &Module) -> SecondaryMap<OpId, Chain> {
    let mut chains = SecondaryMap::new();
    for owner in module.walk() {
        for region in &module[owner].regions {
            let ops: Vec<OpId> = region.iter().flat_map(|&block| module[block].ops()).copied().collect();
            if ops.iter().any(|&op| module[op].kind.is_dot()) {
                find_tails(module, &ops, &mut chains);
                find_heads(module, &ops, &mut chains);
            }
        }
    }
    chains
}

/// Walks forward, and marks all that is computed from a dot.
fn find_tails(module: &Module, ops: &[OpId], chains: &mut SecondaryMap<OpId, Chain>) {
    let mut from_dot: EntitySet<Value> = EntitySet::new();
    for &op in ops {
        let is_dot = module[op].kind.is_dot();
        if is_dot {
            chains[op].is_tail = from_dot.contains(module[op].lhs());
        }
        if is_dot || module[op].operands.iter().any(|&operand| from_dot.contains(operand)) {
            from_dot.extend(module[op].results.iter().copied());
        }
    }
}

/// Walks backward, and marks all that a dot's A is computed from. Then the same for B.
fn find_heads(module: &Module, ops: &[OpId], chains: &mut SecondaryMap<OpId, Chain>) {
    for (index, role) in Role::FACTORS.into_iter().enumerate() {
        let mut feeds_factor: EntitySet<Value> = EntitySet::new();
        for &op in ops.iter().rev() {
            let feeds = module[op].results.iter().any(|&result| feeds_factor.contains(result));
            if feeds {
                feeds_factor.extend(module[op].operands.iter().copied());
            }
            if module[op].kind.is_dot() {
                chains[op].feeds[index] = feeds;
                feeds_factor.insert(module[op].operand(role));
            }
        }
    }
}

impl Selector<'_> {
    /// The warps along each dimension of the result, for an instruction of `m`×`n`.
    pub(super) fn arrange_warps(&mut self, dot: &Dot, [m, n]: [usize; 2]) -> Vec<usize> {
        let warps = self.warps;
        let rows = dot.m / m;
        let columns = dot.n / n;
        let (grid, reason) = if dot.rank == 3 {
            (vec![warps, 1, 1], "a batched dot gives each warp whole products".to_owned())
        } else if self.chain.feeds[0] {
            (vec![warps, 1], "the result is the next dot's A, so each row stays in one warp".to_owned())
        } else if self.chain.is_tail {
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

/// Doubles the warps down the rows while each keeps at least twice as many rows as columns, and else across.
/// So 8 warps on 8×4 instruction tiles go 2×1, 2×2 and 4×2, which leaves each 2×2 tiles.
fn balance(warps: usize, rows: usize, columns: usize) -> [usize; 2] {
    let mut down = 1;
    let mut across = 1;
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
