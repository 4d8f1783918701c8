//! Linear maps over GF(2): the algebra under every layout.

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

    /// Input bits beyond [`Self::bits`] are ignored.
    pub fn apply(&self, input: usize) -> usize {
        let chosen = self.0.iter().enumerate().filter(|(bit, _)| input >> bit & 1 == 1);
        chosen.fold(0, |sum, (_, basis)| sum ^ basis)
    }

    /// The image of every input, in order.
    pub fn table(&self) -> Vec<usize> {
        let mut table = Vec::with_capacity(self.size());
        table.push(0);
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

    /// The mask of input bits that reach nothing beyond what lower bits reach. The inputs in which
    /// these bits are clear give each output of the map exactly once.
    pub fn free_bits(&self) -> usize {
        self.solver().free
    }

    /// The number of bits that it takes to count the distinct outputs.
    pub fn rank(&self) -> usize {
        self.bits() - self.free_bits().count_ones() as usize
    }

    /// The input without free bits that gives `output`, if any input does.
    pub fn preimage(&self, output: usize) -> Option<usize> {
        self.solver().solve(output)
    }

    /// The map `x` with `x.then(other) == self`, if `other` reaches all that `self` does. It never
    /// sets a free bit of `other`.
    pub fn through(&self, other: &Self) -> Option<Self> {
        let solver = other.solver();
        self.0.iter().map(|&basis| solver.solve(basis)).collect()
    }

    /// A map back from all outputs of `bits` bits, if each is reached. Where several inputs give
    /// one output, it picks the one without free bits.
    pub fn inverse(&self, bits: usize) -> Option<Self> {
        Self::identity(bits).through(self)
    }

    fn solver(&self) -> Solver {
        let mut solver = Solver { pivots: [(0, 0); usize::BITS as usize], free: 0 };
        for (bit, &basis) in self.0.iter().enumerate() {
            match solver.reduce(basis, 1 << bit) {
                (0, _) => solver.free |= 1 << bit,
                (output, input) => solver.pivots[output.ilog2() as usize] = (output, input),
            }
        }
        solver
    }
}

impl FromIterator<usize> for LinearMap {
    fn from_iter<I: IntoIterator<Item = usize>>(bases: I) -> Self {
        Self(bases.into_iter().collect())
    }
}

/// A map in echelon form.
struct Solver {
    /// For each output bit, an output that has it as its highest, and the input that gives it.
    pivots: [(usize, usize); usize::BITS as usize],
    free: usize,
}

impl Solver {
    fn reduce(&self, mut output: usize, mut input: usize) -> (usize, usize) {
        while let Some(top) = output.checked_ilog2() {
            let (pivot, source) = self.pivots[top as usize];
            if pivot == 0 {
                break;
            }
            output ^= pivot;
            input ^= source;
        }
        (output, input)
    }

    fn solve(&self, output: usize) -> Option<usize> {
        let (rest, input) = self.reduce(output, 0);
        (rest == 0).then_some(input)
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
