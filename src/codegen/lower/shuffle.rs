//! Moves a tensor's elements between the lanes of a warp.
//!
//! Where an element comes from is a *source*: a register, and above its bits, what to XOR this lane's index with.
//! Layouts are linear, so a source is the XOR of one part for the register that is wanted and one for the thread.
//!
//! A shuffle reads the same register in every lane, so it takes more where the thread's part changes the register.
//! In a transpose, each lane first reorders its registers, so that in each round it is asked for the one that it sends.
//! Where lanes cannot take turns so, every register that may be meant is shuffled, and selects keep the right one.

use inkwell::IntPredicate;
use itertools::Itertools;

use super::Lowering;
use crate::codegen::ssa::{Binary, Ty, Val};
use crate::ir::Result;
use crate::layout::exchange::independent;
use crate::layout::{LinearMap, RegisterLayout};

/// The sources of a conversion.
#[derive(Clone)]
struct Sources {
    by_register: LinearMap,
    by_thread: LinearMap,
    /// How many bits of a source name the register.
    register_bits: usize,
}

/// The same conversion in three steps, of which only the second moves anything between lanes. Both maps go from a
/// thread's index to what it XORs its registers' numbers with.
struct Turns {
    before: LinearMap,
    sources: Sources,
    after: LinearMap,
}

impl Sources {
    fn register(&self, source: usize) -> usize {
        source % (1 << self.register_bits)
    }

    fn lane(&self, source: usize) -> usize {
        source >> self.register_bits
    }

    /// `None` if two lanes would still ask one lane for different registers at once.
    fn in_turns(&self, lane_bits: usize) -> Option<Turns> {
        // Each lane bit gets a bit of the wanted register, if its lanes would otherwise ask the same lane as others do.
        let mut asked = LinearMap::default();
        let mut after = LinearMap::default();
        for (bit, &source) in self.by_thread.bases().iter().enumerate().take(lane_bits) {
            let lane = |register: usize| (1 << bit) ^ self.lane(source ^ self.by_register.apply(register));
            let mut registers = [0].into_iter().chain(LinearMap::identity(self.by_register.bits()).bases().to_vec());
            let register = registers.find(|&register| asked.preimage(lane(register)).is_none()).unwrap_or(0);
            asked.push(lane(register));
            after.push(register);
        }
        let shifts = (0..self.by_thread.bits()).map(|bit| after.bases().get(bit).copied().unwrap_or(0));
        let after: LinearMap = shifts.collect();
        let by_thread: LinearMap = self
            .by_thread
            .bases()
            .iter()
            .zip(after.bases())
            .map(|(own, &shift)| own ^ self.by_register.apply(shift))
            .collect();

        // A lane that is asked must be able to tell the register from its own index.
        let wanted: LinearMap = by_thread.bases()[..lane_bits].iter().map(|&source| self.register(source)).collect();
        let any_lane = asked.concat(&LinearMap::identity(lane_bits));
        let sent = any_lane.inverse(lane_bits)?.map(|asker| wanted.apply(asker % (1 << lane_bits)));
        if asked.then(&sent) != wanted {
            return None;
        }
        let unexplained = |source: usize| self.register(source) ^ sent.apply(self.lane(source));
        let before = sent.concat(&by_thread.bases()[lane_bits..].iter().map(|&source| unexplained(source)).collect());
        let sources = Sources {
            by_register: self.by_register.map(|source| source ^ sent.apply(self.lane(source))),
            by_thread: by_thread.map(|source| source ^ self.register(source)),
            register_bits: self.register_bits,
        };
        Some(Turns { before, sources, after })
    }
}

impl Lowering<'_> {
    /// Fetches each register of `to` from the lane that has its element.
    pub(super) fn shuffle_between(
        &mut self,
        values: &[Val],
        from: &RegisterLayout,
        to: &RegisterLayout,
    ) -> Result<Vec<Val>> {
        let in_warp = from.register.concat(&from.lane);
        // What a thread has in register 0 of `to`, XORed with what it has in register 0 of `from`.
        let differences: LinearMap =
            from.thread().bases().iter().zip(to.thread().bases()).map(|(from, to)| from ^ to).collect();
        let (Some(by_register), Some(by_thread)) = (to.register.through(&in_warp), differences.through(&in_warp))
        else {
            return Err(self.error("its elements would have to change warps, which takes a layout conversion"));
        };
        let sources = Sources { by_register, by_thread, register_bits: from.register.bits() };
        // Between two registers, a second shuffle costs no more than the selects that would spare it.
        if sources.by_thread.map(|source| sources.register(source)).rank() > 1
            && let Some(turns) = sources.in_turns(self.lane_bits)
        {
            let sent = self.reorder_registers(values, &turns.before);
            let received = self.fetch(&sent, &turns.sources);
            return Ok(self.reorder_registers(&received, &turns.after));
        }
        Ok(self.fetch(values, &sources))
    }

    /// XORs each register's number with what `map` makes of the thread's index.
    fn reorder_registers(&mut self, values: &[Val], map: &LinearMap) -> Vec<Val> {
        let (flips, conditions) = self.choices(map);
        let mut values = values.to_vec();
        for (&flip, condition) in flips.bases().iter().zip(conditions) {
            let chosen = (0..values.len()).map(|own| self.graph.select(condition, values[own ^ flip], values[own]));
            values = chosen.collect();
        }
        values
    }

    fn fetch(&mut self, values: &[Val], sources: &Sources) -> Vec<Val> {
        let lanes = sources.by_thread.map(|source| sources.lane(source));
        let first_lane = self.lane_at(&lanes);
        let (choices, conditions) = self.choices(&sources.by_thread.map(|source| sources.register(source)));

        // Small elements that come from one lane travel in one word.
        let element = self.graph.ty(values[0]);
        let bits_in_one_lane =
            sources.by_register.bases().iter().take_while(|&&source| sources.lane(source) == 0).count();
        let per_word = if element == Ty::I1 { 1 } else { (32 / element.bits()).clamp(1, 1 << bits_in_one_lane) };
        let mut results = Vec::new();
        for of_word in sources.by_register.table().chunks(per_word) {
            let lane = self.graph.binary_with(Binary::Xor, first_lane, sources.lane(of_word[0]));
            let is_own_lane = lanes.output_mask() == 0 && sources.lane(of_word[0]) == 0;
            let mut words = Vec::new();
            for choice in choices.table() {
                let parts = of_word.iter().map(|&source| values[sources.register(source) ^ choice]).collect_vec();
                let word = self.graph.pack_raw(&parts);
                words.push(if is_own_lane { word } else { self.shuffle(word, lane) });
            }
            for &condition in &conditions {
                words = words.chunks(2).map(|pair| self.graph.select(condition, pair[1], pair[0])).collect();
            }
            debug_assert_eq!(words.len(), 1, "each condition halves the choices");
            results.extend(self.graph.unpack(words[0], element));
        }
        results
    }

    /// A basis of the outputs of a map from the thread's index, and whether each takes part in this thread's output.
    fn choices(&mut self, map: &LinearMap) -> (LinearMap, Vec<Val>) {
        let basis = independent(map.bases().iter().copied());
        let parts = map.through(&basis).unwrap_or_default();
        let mut conditions = Vec::new();
        for bit in 0..basis.bits() {
            let takes_part = self.of_thread(&parts.map(|part| part >> bit & 1));
            conditions.push(self.graph.compare_with(IntPredicate::NE, takes_part, 0));
        }
        (basis, conditions)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LANE_BITS: usize = 3;
    const REGISTER_BITS: usize = 3;

    /// The register and the thread that a thread's register is fetched from.
    fn origin(sources: &Sources, register: usize, thread: usize) -> (usize, usize) {
        let source = sources.by_register.apply(register) ^ sources.by_thread.apply(thread);
        (sources.register(source), thread ^ sources.lane(source))
    }

    #[test]
    fn taking_turns_fetches_the_same_elements_with_one_shuffle_each() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut maps = |bits: usize| (0..bits).map(|_| random.usize(..1 << (LANE_BITS + REGISTER_BITS))).collect();
        let mut found = 0;
        for _ in 0..200 {
            let sources = Sources {
                by_register: maps(REGISTER_BITS),
                by_thread: maps(LANE_BITS + 1),
                register_bits: REGISTER_BITS,
            };
            let Some(turns) = sources.in_turns(LANE_BITS) else { continue };
            found += 1;
            assert!(turns.sources.by_thread.bases().iter().all(|&source| sources.register(source) == 0));
            for (register, thread) in (0..1 << REGISTER_BITS).cartesian_product(0..2 << LANE_BITS) {
                let (sent, sender) = origin(&turns.sources, register ^ turns.after.apply(thread), thread);
                assert_eq!((sent ^ turns.before.apply(sender), sender), origin(&sources, register, thread));
            }
        }
        assert!(found > 100, "{found}");
    }
}
