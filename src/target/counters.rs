//! The counters of memory instructions in flight, and the instructions that wait for them to drop.

use std::fmt;

/// What a counter can count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Traffic {
    /// Vector memory loads, copies to LDS, and atomics that return a value.
    Loads,
    /// Vector memory stores, and atomics that return nothing.
    Stores,
    Lds,
    /// Scalar loads. They return in any order, so only a wait for all of them settles any.
    Scalar,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Counter {
    /// As assembly spells it: `vmcnt`.
    pub name: &'static str,
    /// Empty for a counter of graphics work, which kernels have none of.
    pub counts: &'static [Traffic],
    /// The largest count that a wait can state, which means not to wait.
    pub max: usize,
    pub(super) encoding: Encoding,
}

/// Where a wait states a counter's count.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    /// In these bits of the immediate of `s_waitcnt`, which need not be adjacent.
    Packed { mask: u16 },
    /// In an instruction of its own: this text, and then the count.
    Alone { assembly: &'static str, intrinsic: Option<&'static str> },
}

/// All the counters of a family.
#[derive(Debug)]
pub struct Counters(pub(super) &'static [Counter]);

/// A wait until at most so many instructions of each kind are in flight. `None` does not wait.
///
/// Where two kinds share a counter, the count is of both together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wait {
    pub loads: Option<usize>,
    pub stores: Option<usize>,
    pub lds: Option<usize>,
    pub scalar: Option<usize>,
}

/// One instruction of a wait. It prints as assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitInstruction {
    assembly: &'static str,
    /// LLVM's intrinsic and the bits of its one argument. It has none for gfx11's `s_waitcnt_vscnt`.
    pub intrinsic: Option<(&'static str, usize)>,
    pub immediate: u16,
}

impl fmt::Display for WaitInstruction {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {:#x}", self.assembly, self.immediate)
    }
}

impl Wait {
    fn count(&mut self, traffic: Traffic) -> &mut Option<usize> {
        match traffic {
            Traffic::Loads => &mut self.loads,
            Traffic::Stores => &mut self.stores,
            Traffic::Lds => &mut self.lds,
            Traffic::Scalar => &mut self.scalar,
        }
    }

    /// The strictest count among the kinds that share `counter`, which never holds more than its maximum.
    fn count_on(mut self, counter: &Counter) -> Option<u16> {
        let strictest = counter.counts.iter().filter_map(|&traffic| *self.count(traffic)).min()?;
        Some(strictest.min(counter.max) as u16)
    }
}

impl Counters {
    pub fn named(&self, name: &str) -> Option<&'static Counter> {
        self.0.iter().find(|counter| counter.name == name)
    }

    pub fn of(&self, traffic: Traffic) -> &'static Counter {
        self.0.iter().find(|counter| counter.counts.contains(&traffic)).expect("each kind of traffic has a counter")
    }

    /// The instructions that make up `wait`. None, if it waits for nothing.
    pub fn encode(&self, wait: Wait) -> Vec<WaitInstruction> {
        let mut instructions = Vec::new();
        let mut packed = 0;
        let mut needs_packed = false;
        for counter in self.0 {
            match (&counter.encoding, wait.count_on(counter)) {
                (&Encoding::Packed { mask }, Some(count)) => {
                    packed |= deposit(count, mask);
                    needs_packed = true;
                }
                (&Encoding::Packed { mask }, None) => packed |= mask,
                (&Encoding::Alone { assembly, intrinsic }, Some(immediate)) => {
                    let intrinsic = intrinsic.map(|name| (name, 16));
                    instructions.push(WaitInstruction { assembly, intrinsic, immediate });
                }
                (Encoding::Alone { .. }, None) => {}
            }
        }
        if needs_packed {
            let intrinsic = Some(("llvm.amdgcn.s.waitcnt", 32));
            instructions.insert(0, WaitInstruction { assembly: "s_waitcnt", intrinsic, immediate: packed });
        }
        instructions
    }

    /// What `s_waitcnt` waits for with this immediate.
    pub fn decode(&self, immediate: u16) -> Wait {
        // A GPU that packs no counter takes `s_waitcnt` as a wait for everything (RDNA4 manual, 16.5).
        if !self.0.iter().any(|counter| matches!(counter.encoding, Encoding::Packed { .. })) {
            return Wait { loads: Some(0), stores: Some(0), lds: Some(0), scalar: Some(0) };
        }
        let mut wait = Wait::default();
        for counter in self.0 {
            let Encoding::Packed { mask } = counter.encoding else {
                continue;
            };
            let count = usize::from(extract(immediate, mask));
            if count < counter.max {
                for &traffic in counter.counts {
                    *wait.count(traffic) = Some(count);
                }
            }
        }
        wait
    }
}

/// The positions of a mask's bits, lowest first.
fn positions(mask: u16) -> impl Iterator<Item = usize> {
    (0..16).filter(move |position| mask >> position & 1 == 1)
}

/// Spreads the low bits of `count` over the bits of `mask`.
fn deposit(count: u16, mask: u16) -> u16 {
    positions(mask).enumerate().map(|(bit, position)| (count >> bit & 1) << position).sum()
}

/// The inverse of [`deposit`].
fn extract(immediate: u16, mask: u16) -> u16 {
    positions(mask).enumerate().map(|(bit, position)| (immediate >> position & 1) << bit).sum()
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;
    use crate::target::Arch;

    fn counters(arch: Arch) -> &'static Counters {
        &arch.instruction_set().unwrap().counters
    }

    fn assembly(arch: Arch, wait: Wait) -> Vec<String> {
        counters(arch).encode(wait).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn waits_are_encoded_as_the_manuals_say() {
        let lds = Wait { lds: Some(0), ..Wait::default() };
        assert_eq!(assembly(Arch::Gfx942, lds), ["s_waitcnt 0xc07f"]);
        assert_eq!(assembly(Arch::Gfx1100, lds), ["s_waitcnt 0xfc07"]);
        assert_eq!(assembly(Arch::Gfx1201, lds), ["s_wait_dscnt 0x0"]);

        let memory = Wait { loads: Some(35), stores: Some(18), ..Wait::default() };
        assert_eq!(assembly(Arch::Gfx942, memory), ["s_waitcnt 0x4f72"]);
        assert_eq!(assembly(Arch::Gfx1100, memory), ["s_waitcnt 0x8ff7", "s_waitcnt_vscnt null, 0x12"]);
        assert_eq!(assembly(Arch::Gfx1201, memory), ["s_wait_loadcnt 0x23", "s_wait_storecnt 0x12"]);

        assert!(assembly(Arch::Gfx942, Wait::default()).is_empty());
    }

    #[test]
    fn an_immediate_means_something_else_on_each_generation() {
        let gfx9 = counters(Arch::Gfx942).decode(0xfc07);
        assert_eq!((gfx9.lds, gfx9.loads, gfx9.stores), (Some(12), Some(55), Some(55)));
        let gfx11 = counters(Arch::Gfx1100).decode(0xfc07);
        assert_eq!((gfx11.lds, gfx11.loads, gfx11.stores), (Some(0), None, None));
        let gfx12 = counters(Arch::Gfx1201).decode(0xfc07);
        assert_eq!((gfx12.lds, gfx12.loads, gfx12.stores), (Some(0), Some(0), Some(0)));
    }

    #[test]
    fn each_kind_of_traffic_has_one_counter_and_each_field_fits_its_counter() {
        for set in Arch::iter().filter_map(Arch::instruction_set) {
            for traffic in [Traffic::Loads, Traffic::Stores, Traffic::Lds, Traffic::Scalar] {
                assert_eq!(set.counters.0.iter().filter(|counter| counter.counts.contains(&traffic)).count(), 1);
            }
            for counter in set.counters.0 {
                if let Encoding::Packed { mask } = counter.encoding {
                    assert_eq!(usize::from(extract(mask, mask)), counter.max, "{}", counter.name);
                }
            }
        }
    }
}
