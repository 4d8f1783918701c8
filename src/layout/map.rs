//! Linear maps over GF(2): the algebra under every layout.
//!
//! A number is taken as a vector of bits, and XOR adds two vectors. A linear map is then fixed by what it does to each
//! single bit, and those images are its *bases*. For example, the bases `[1, 2, 5]` send 6, which is bits 1 and 2, to
//! `2 ^ 5 = 7`.
//!
//! Layouts use this to say who holds what. With lanes as inputs and the indices of elements as outputs, `[4, 8, 0]`
//! says that lane 1 holds element 4, lane 2 holds element 8, lane 3 holds element 12, and lanes 4 to 7 hold the same
//! as lanes 0 to 3. Bit 2 of the lane is *free*: it reaches nothing that the lower bits do not.
//!
//! The opposite question, which lane holds element 12, is a system of linear equations. [`Echelon`] solves it.

use smallvec::SmallVec;

/// A map from bit vectors to bit vectors for which `f(a ^ b) == f(a) ^ f(b)`.
///
/// It is held as the image of each input bit, lowest bit first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LinearMap(SmallVec<[usize; 12]>);

impl LinearMap {
    pub fn identity(bits: usize) -> Self {
        (0..bits).map(|bit| 1 << bit).collect()
    }

    /// The image of each input bit.
    pub fn bases(&self) -> &[usize] {
        &self.0
    }

    /// How many bits an input has.
    pub fn bits(&self) -> usize {
        self.0.len()
    }

    /// How many inputs there are.
    pub fn size(&self) -> usize {
        1 << self.bits()
    }

    /// The XOR of the bases that the input's bits select. Input bits beyond [`Self::bits`] are ignored.
    pub fn apply(&self, input: usize) -> usize {
        let mut output = 0;
        for (bit, basis) in self.0.iter().enumerate() {
            if (input >> bit) & 1 == 1 {
                output ^= basis;
            }
        }
        output
    }

    /// The image of every input, in order.
    pub fn table(&self) -> Vec<usize> {
        let mut table = Vec::with_capacity(self.size());
        table.push(0);
        // Each input bit doubles the table: its new half is the old half XOR the bit's basis.
        for basis in &self.0 {
            for index in 0..table.len() {
                table.push(table[index] ^ basis);
            }
        }
        table
    }

    /// This map followed by `next`.
    pub fn then(&self, next: &Self) -> Self {
        self.map(|basis| next.apply(basis))
    }

    /// This map followed by a function, which must be linear itself.
    pub fn map(&self, function: impl FnMut(usize) -> usize) -> Self {
        self.0.iter().copied().map(function).collect()
    }

    /// The map whose low input bits go through `self` and whose high ones go through `high`.
    pub fn concat(&self, high: &Self) -> Self {
        self.0.iter().chain(&high.0).copied().collect()
    }

    /// Adds a highest input bit.
    pub fn push(&mut self, basis: usize) {
        self.0.push(basis);
    }

    /// The map without the input bits that it sends to zero.
    pub fn without_zeros(&self) -> Self {
        self.0.iter().copied().filter(|&basis| basis != 0).collect()
    }

    /// Every output bit that some input sets.
    pub fn output_mask(&self) -> usize {
        self.0.iter().fold(0, |mask, basis| mask | basis)
    }

    /// The mask of the input bits whose bases are zero, or an XOR of lower bits' bases.
    /// The inputs in which these bits are clear give each output of the map exactly once.
    pub fn free_bits(&self) -> usize {
        Echelon::new(self).free_bits
    }

    /// The number of independent bases. The map has `2^rank` distinct outputs.
    pub fn rank(&self) -> usize {
        self.bits() - self.free_bits().count_ones() as usize
    }

    /// The least input that gives `output`, if any does. It has no free bit set.
    pub fn preimage(&self, output: usize) -> Option<usize> {
        Echelon::new(self).solve(output)
    }

    /// Factors this map through `other`: the result `x` has `x.then(other) == self`, and sets no free bit of `other`.
    /// `None` if this map has an output that `other` cannot give.
    ///
    /// For example, if both maps go from registers to elements, `x` takes each of our registers to the one of `other`
    /// that holds the same element.
    pub fn through(&self, other: &Self) -> Option<Self> {
        let echelon = Echelon::new(other);
        let mut factor = Self::default();
        for &basis in &self.0 {
            factor.push(echelon.solve(basis)?);
        }
        Some(factor)
    }

    /// The map from each output of `bits` bits back to its [preimage](Self::preimage). `None` if one has none.
    pub fn inverse(&self, bits: usize) -> Option<Self> {
        Self::identity(bits).through(self)
    }
}

impl FromIterator<usize> for LinearMap {
    fn from_iter<I: IntoIterator<Item = usize>>(bases: I) -> Self {
        Self(bases.into_iter().collect())
    }
}

/// An input of a map, with the output that it gives. The XOR of two rows is a row again, since the map is linear.
#[derive(Clone, Copy, Default)]
struct Row {
    input: usize,
    output: usize,
}

/// A map after Gaussian elimination: rows that span its outputs, no two with the same highest output bit.
///
/// For example, take the bases `[0b011, 0b010, 0b001]`, one at a time:
///
/// ```text
/// input   output   reduced by             leaves              and so
/// 001     011      nothing                001 -> 011          is the pivot of bit 1
/// 010     010      the pivot of bit 1     011 -> 001          is the pivot of bit 0
/// 100     001      the pivot of bit 0     111 -> 000          input bit 2 is free
/// ```
///
/// To solve for the output `010`, cancel its bits from the highest down. That takes both pivots, so the input is the
/// XOR of theirs: `001 ^ 011 = 010`.
struct Echelon {
    /// By output bit: the row whose output has that as its highest bit. Where there is none, the output is zero.
    pivots: [Row; usize::BITS as usize],
    free_bits: usize,
}

impl Echelon {
    fn new(map: &LinearMap) -> Echelon {
        let mut echelon = Echelon { pivots: [Row::default(); usize::BITS as usize], free_bits: 0 };
        for (bit, &basis) in map.bases().iter().enumerate() {
            let row = echelon.reduce(Row { input: 1 << bit, output: basis });
            if row.output == 0 {
                echelon.free_bits |= 1 << bit;
            } else {
                debug_assert_eq!(row.input & echelon.free_bits, 0, "a pivot is made of pivots alone");
                echelon.pivots[row.output.ilog2() as usize] = row;
            }
        }
        echelon
    }

    /// XORs pivots into a row until its output is zero, or has a highest bit for which there is no pivot.
    fn reduce(&self, mut row: Row) -> Row {
        while row.output != 0 {
            let pivot = self.pivots[row.output.ilog2() as usize];
            if pivot.output == 0 {
                break;
            }
            row.input ^= pivot.input;
            row.output ^= pivot.output;
        }
        row
    }

    /// If pivots cancel all of `output`, their outputs add up to it, and so their inputs add up to its preimage.
    fn solve(&self, output: usize) -> Option<usize> {
        let row = self.reduce(Row { input: 0, output });
        if row.output == 0 { Some(row.input) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn random_maps() -> impl Iterator<Item = LinearMap> {
        let mut random = fastrand::Rng::with_seed(1);
        (0..200).map(move |_| (0..random.usize(0..8)).map(|_| random.usize(0..32)).collect())
    }

    #[test]
    fn inputs_without_free_bits_give_each_output_once() {
        for map in random_maps() {
            let outputs = BTreeSet::from_iter(map.table());
            let leaders = (0..map.size()).filter(|input| input & map.free_bits() == 0);
            let mut reached: Vec<_> = leaders.map(|input| map.apply(input)).collect();
            reached.sort();
            assert_eq!(reached, Vec::from_iter(outputs));
            assert_eq!(reached.len(), 1 << map.rank());
        }
    }

    #[test]
    fn a_preimage_is_the_first_input_that_gives_the_output() {
        for map in random_maps() {
            let table = map.table();
            for output in 0..32 {
                let first = table.iter().position(|&value| value == output);
                assert_eq!(map.preimage(output), first);
            }
        }
    }

    #[test]
    fn an_inverse_exists_when_every_output_is_reached() {
        for map in random_maps() {
            let round_trip = map.inverse(5).map(|inverse| inverse.then(&map));
            assert_eq!(round_trip, (map.rank() == 5).then(|| LinearMap::identity(5)));
        }
    }
}
