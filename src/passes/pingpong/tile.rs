//! Triton's measure of a dot's size, and every threshold by which the schedules judge a tile.

use std::fmt;

use crate::passes::{Criterion, Decision};

pub const ONE_CLUSTER_LEAST_BITS: usize = 1 << 18;
pub const ONE_CLUSTER_MOST_BITS: usize = 1 << 24;
pub const TWO_CLUSTER_BITS: usize = 1 << 25;
pub const FOUR_CLUSTER_LEAST_BITS: usize = 1 << 26;
/// The asynchronous schedule needs both M and N to be greater.
pub const ASYNC_SMALL_SIDE: usize = 64;
/// The two-step schedule needs both M and N to be exactly this.
pub const TWO_STEP_SIDE: usize = 256;

#[derive(Clone, Copy)]
pub struct Tile {
    pub m: usize,
    pub n: usize,
    pub k: usize,
    /// Of operand A.
    pub element_bits: usize,
}

impl Tile {
    fn factors(self) -> [usize; 4] {
        [self.m, self.n, self.k, self.element_bits]
    }

    pub fn bits(self) -> usize {
        self.factors().into_iter().fold(1, usize::saturating_mul)
    }

    pub fn check_for_one_cluster(self, decision: &mut Decision) {
        let held = (ONE_CLUSTER_LEAST_BITS..=ONE_CLUSTER_MOST_BITS).contains(&self.bits());
        let range = format!("{} to {}", power(ONE_CLUSTER_LEAST_BITS), power(ONE_CLUSTER_MOST_BITS));
        let text = if held { format!("{self}, within {range}") } else { format!("{self}, and 4 warps need {range}") };
        decision.check(self.criterion(ONE_CLUSTER_LEAST_BITS), held, text);
    }

    pub fn check_for_two_clusters(self, decision: &mut Decision) {
        let held = self.bits() == TWO_CLUSTER_BITS;
        let text = self.text_for_eight_warps(held, &format!("exactly {}", power(TWO_CLUSTER_BITS)));
        decision.check(self.criterion(TWO_CLUSTER_BITS), held, text);
    }

    pub fn check_for_four_clusters(self, decision: &mut Decision) {
        let held = self.bits() >= FOUR_CLUSTER_LEAST_BITS;
        let text = self.text_for_eight_warps(held, &format!("at least {}", power(FOUR_CLUSTER_LEAST_BITS)));
        decision.check(self.criterion(FOUR_CLUSTER_LEAST_BITS), held, text);
    }

    fn criterion(self, least_bits: usize) -> Criterion {
        Criterion::TileSize { factors: self.factors(), least_bits }
    }

    /// A tile that suits neither schedule for eight warps is told what both need.
    fn text_for_eight_warps(self, held: bool, wanted: &str) -> String {
        if held {
            format!("{self}, {wanted}")
        } else if self.bits() == TWO_CLUSTER_BITS || self.bits() >= FOUR_CLUSTER_LEAST_BITS {
            format!("{self}; the schedule needs {wanted}")
        } else {
            let medium = power(TWO_CLUSTER_BITS);
            let large = power(FOUR_CLUSTER_LEAST_BITS);
            format!("{self}, and 8 warps need {medium}, or {large} and more")
        }
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}·{}·{}·{} = {} bits", self.m, self.n, self.k, self.element_bits, power(self.bits()))
    }
}

fn power(number: usize) -> String {
    if number.is_power_of_two() { format!("2^{}", number.ilog2()) } else { number.to_string() }
}
