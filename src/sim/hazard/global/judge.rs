//! Compares each access to global memory with the earlier ones to its bytes.
//!
//! The shadow gives each byte a [`State`]: its last store, and the loads and atomics since. A new access must come after
//! those that it conflicts with, which [`Order`] decides, and then it leaves a new state.
//!
//! | Access | Must come after | The state afterwards |
//! |---|---|---|
//! | A stores X | Nothing | stores: A |
//! | B loads X | A's store | stores: A, loads: B |
//! | C loads X | A's store | stores: A, loads: C and B |
//! | D stores X | A's store and both loads | stores: D |
//!
//! One instruction touches thousands of bytes, but they have few states between them. So states are immutable and
//! shared, and an access is compared with each state once.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Access;
use super::order::{Order, SignalId};
use super::shadow::StateId;
use crate::sim::event::{GlobalEffect, Site};
use crate::sim::hazard::{Conflict, GlobalRace, Hazard, HazardKind, Missing, WarpSite, merge};
use crate::sim::memory::Memory;

/// An access is compared with at most so many of each kind before it, which keeps the work linear in the grid's size.
const MOST_COMPARED: usize = 256;

/// How many accesses are searched for a warp's earlier ones, to word a finding.
const LOOKED_BACK: usize = 1 << 14;

type AccessId = u32;

/// The head of a list of accesses, the latest first. Lists share their tails.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct List(u32);

impl List {
    const EMPTY: Self = Self(0);
}

#[derive(Default)]
struct Lists {
    /// An access and the rest of its list. `List(n)` starts at index `n - 1`.
    nodes: Vec<(AccessId, List)>,
}

impl Lists {
    fn push(&mut self, list: List, access: AccessId) -> List {
        self.nodes.push((access, list));
        List(self.nodes.len() as u32)
    }

    fn iter(&self, mut list: List) -> impl Iterator<Item = AccessId> {
        std::iter::from_fn(move || {
            let (access, rest) = self.nodes[list.0.checked_sub(1)? as usize];
            list = rest;
            Some(access)
        })
    }
}

/// The accesses to some bytes that a later one may race with. Bytes with one history share one state.
#[derive(Clone, Copy, Default)]
struct State {
    /// The last store that changed the bytes, and those that have stored the same value since.
    stores: List,
    loads: List,
    coherent_loads: List,
    atomics: List,
    /// What a receipt would read.
    signal: Option<SignalId>,
}

/// A buffer and an offset in it.
type Byte = (usize, usize);

/// Takes one access at a time, and compares it with each state that it touches.
pub struct Judge<'a> {
    memory: &'a Memory,
    /// The current one is the last.
    accesses: Vec<Access>,
    lists: Lists,
    states: Vec<State>,
    pub order: Order,
    /// What the current access has made of each state, where it stores the same value and where it does not.
    changes: FxHashMap<(StateId, bool), StateId>,
    last_change: Option<((StateId, bool), StateId)>,
    /// The states from this one on are the work of the current access.
    first_new_state: StateId,
    /// The signals that the current access reads.
    received: SmallVec<[SignalId; 2]>,
    /// The pairs of places that have a hazard, the lower first.
    reported: FxHashSet<(u64, u64)>,
    hazards: Vec<Hazard>,
    /// The races between a load and an atomic, by the load's place. They count unless it is among `guesses`.
    races_with_atomics: Vec<(u64, Hazard)>,
    /// The places of loads that only fetch the expected value for a compare-and-swap, which may be stale without harm.
    guesses: FxHashSet<u64>,
}

impl<'a> Judge<'a> {
    pub fn new(memory: &'a Memory) -> Self {
        Self {
            memory,
            accesses: Vec::new(),
            lists: Lists::default(),
            states: vec![State::default()],
            order: Order::default(),
            changes: FxHashMap::default(),
            last_change: None,
            first_new_state: 0,
            received: SmallVec::new(),
            reported: FxHashSet::default(),
            hazards: Vec::new(),
            races_with_atomics: Vec::new(),
            guesses: FxHashSet::default(),
        }
    }

    /// The races, earliest first.
    pub fn finish(mut self) -> Vec<Hazard> {
        for (load, hazard) in self.races_with_atomics {
            if !self.guesses.contains(&load) {
                merge(&mut self.hazards, [hazard]);
            }
        }
        self.hazards
    }

    /// Starts on an access. [`touch`](Self::touch) follows for each of its cells, and then [`end`](Self::end).
    pub fn begin(&mut self, access: Access) {
        debug_assert!(self.received.is_empty(), "the access before has ended");
        self.accesses.push(access);
        self.changes.clear();
        self.last_change = None;
        self.first_new_state = self.states.len() as StateId;
    }

    pub fn end(&mut self) {
        let &Access { workgroup, moment, effect, .. } = self.current();
        if !self.received.is_empty() {
            self.received.sort_unstable();
            self.received.dedup();
            self.order.add_receipt(workgroup, moment, std::mem::take(&mut self.received));
        }
        if effect.is_signal() {
            self.order.add_signal(workgroup, moment);
        }
    }

    fn current(&self) -> &Access {
        &self.accesses[self.accesses.len() - 1]
    }

    /// The state that the current access leaves behind. Each state is judged once, however many bytes have it.
    /// `is_same` says that the access stores the value which the last store did.
    #[inline]
    pub fn touch(&mut self, state: StateId, is_same: bool, byte: Byte) -> StateId {
        let key = (state, is_same);
        if let Some((last, next)) = self.last_change
            && last == key
        {
            return next;
        }
        let next = match self.changes.get(&key) {
            Some(&next) => next,
            // Several lanes have one address, and the first has made this state.
            None if state >= self.first_new_state => state,
            None => {
                let next = self.judge(self.states[state as usize], is_same, byte);
                self.states.push(next);
                let next = self.states.len() as StateId - 1;
                self.changes.insert(key, next);
                next
            }
        };
        self.last_change = Some((key, next));
        next
    }

    fn judge(&mut self, old: State, is_same: bool, byte: Byte) -> State {
        let id = self.accesses.len() as AccessId - 1;
        let &Access { effect, time, .. } = self.current();
        let mut new = old;
        match effect {
            GlobalEffect::Load => {
                self.check_after_any_store(old, byte);
                self.check_after_all(old.atomics, old, byte);
                new.loads = self.lists.push(old.loads, id);
            }
            GlobalEffect::CoherentLoad => {
                self.check_after_any_store(old, byte);
                self.received.extend(old.signal);
                new.coherent_loads = self.lists.push(old.coherent_loads, id);
            }
            GlobalEffect::Atomic | GlobalEffect::CompareSwap => {
                if effect == GlobalEffect::CompareSwap {
                    self.note_guesses(old.loads);
                }
                self.check_after_all(old.stores, old, byte);
                self.check_after_all(old.loads, old, byte);
                self.received.extend(old.signal);
                new.atomics = self.lists.push(old.atomics, id);
            }
            // Storing what the last store did changes nothing for anybody, whenever it lands.
            _ if is_same && old.stores != List::EMPTY && old.atomics == List::EMPTY => {
                new.stores = self.lists.push(old.stores, id);
            }
            GlobalEffect::FlagStore => {
                self.check_after_all(old.stores, old, byte);
                self.check_after_all(old.loads, old, byte);
                new.stores = self.lists.push(List::EMPTY, id);
                new.loads = self.own_recent_loads(old.loads);
            }
            GlobalEffect::Store | GlobalEffect::CoherentStore => {
                for earlier in [old.stores, old.loads, old.coherent_loads, old.atomics] {
                    self.check_after_all(earlier, old, byte);
                }
                new = State {
                    stores: self.lists.push(List::EMPTY, id),
                    loads: self.own_recent_loads(old.loads),
                    coherent_loads: self.own_recent_loads(old.coherent_loads),
                    atomics: List::EMPTY,
                    signal: None,
                };
            }
        }
        if effect.is_signal() {
            // It will be the next signal to be numbered.
            new.signal = Some(time);
        }
        new
    }

    /// The loads of a list that the current warp has made since its last barrier, one for each place.
    /// [`is_redundant_load`](Self::is_redundant_load) needs them after its store.
    fn own_recent_loads(&mut self, loads: List) -> List {
        let store = self.current();
        let mut kept: SmallVec<[AccessId; 4]> = SmallVec::new();
        for id in self.lists.iter(loads).take(MOST_COMPARED) {
            let load = &self.accesses[id as usize];
            let is_new = kept.iter().all(|&other| self.accesses[other as usize].site.place != load.site.place);
            if load.is_by_warp_of(store) && is_new && load.moment.passed == store.moment.passed {
                kept.push(id);
            }
        }
        let mut list = List::EMPTY;
        for id in kept.into_iter().rev() {
            list = self.lists.push(list, id);
        }
        list
    }

    /// An atomic that the GPU lacks becomes a plain load and a loop of compare-and-swap, which checks what was loaded.
    fn note_guesses(&mut self, loads: List) {
        let swap = &self.accesses[self.accesses.len() - 1];
        for id in self.lists.iter(loads).take(MOST_COMPARED) {
            let load = &self.accesses[id as usize];
            if load.is_by_warp_of(swap) && load.moment.passed == swap.moment.passed {
                self.guesses.insert(load.site.place);
                return;
            }
        }
    }

    /// Reports each access of the list that does not happen before the current one.
    fn check_after_all(&mut self, earlier: List, state: State, byte: Byte) {
        let earlier: SmallVec<[AccessId; 8]> = self.lists.iter(earlier).take(MOST_COMPARED).collect();
        for id in earlier {
            if let Some(missing) = self.missing(id, state) {
                self.report(id, missing, byte);
            }
        }
    }

    /// The stores of a state all wrote one value, so a load need only come after one of them.
    fn check_after_any_store(&mut self, state: State, byte: Byte) {
        let mut unordered = None;
        let mut rest = state.stores;
        while rest != List::EMPTY {
            let (id, tail) = self.lists.nodes[rest.0 as usize - 1];
            let Some(missing) = self.missing(id, state) else {
                return;
            };
            unordered = Some((id, missing));
            rest = tail;
        }
        if let Some((id, missing)) = unordered {
            self.report(id, missing, byte);
        }
    }

    /// What is missing between an earlier access and the current one, if they race and that is not yet reported.
    fn missing(&mut self, earlier: AccessId, state: State) -> Option<Missing> {
        let first = &self.accesses[earlier as usize];
        let second = &self.accesses[self.accesses.len() - 1];
        let is_flag_read = second.effect == GlobalEffect::CoherentLoad || second.effect.is_atomic();
        if (first.effect == GlobalEffect::FlagStore && is_flag_read) || self.reported.contains(&places(first, second)) {
            return None;
        }
        let missing = self.order.missing(first, second)?;
        if self.is_redundant_load(first, second, state) || self.is_redundant_load(second, first, state) {
            return None;
        }
        Some(missing)
    }

    /// Where a layout gives several warps a copy of an element, all of them load it and only one stores it. To update
    /// such an element in place is no race, because the other copies are dropped. The sign of it is that the storing
    /// warp has loaded the same bytes at the same place first.
    fn is_redundant_load(&self, load: &Access, store: &Access, state: State) -> bool {
        let loads = match load.effect {
            GlobalEffect::Load => state.loads,
            GlobalEffect::CoherentLoad => state.coherent_loads,
            _ => return false,
        };
        load.workgroup == store.workgroup
            && self.lists.iter(loads).take(MOST_COMPARED).any(|id| {
                let own = &self.accesses[id as usize];
                own.is_by_warp_of(store)
                    && own.moment.order < store.moment.order
                    && own.moment.passed == load.moment.passed
                    && own.site.place == load.site.place
            })
    }

    /// Whether the warp of an access made one at `site` shortly before, so that `site` comes first in the program.
    fn comes_after(&self, id: usize, site: Site) -> bool {
        let access = &self.accesses[id];
        let mut earlier = self.accesses[..id].iter().rev().take(LOOKED_BACK);
        earlier.any(|own| own.site == site && own.is_by_warp_of(access))
    }

    /// Which of two unordered accesses ran first is chance, so a finding names them in the order of the program. Where
    /// that is not known, a workgroup's load is taken to be meant to see the other's store.
    fn in_program_order(&self, ran_first: usize, ran_second: usize) -> (usize, usize) {
        let one = &self.accesses[ran_first];
        let other = &self.accesses[ran_second];
        let is_reversed = match (self.comes_after(ran_first, other.site), self.comes_after(ran_second, one.site)) {
            (true, false) => true,
            (_, true) => false,
            (false, false) => one.workgroup != other.workgroup && !one.effect.writes(),
        };
        if is_reversed { (ran_second, ran_first) } else { (ran_first, ran_second) }
    }

    fn report(&mut self, earlier: AccessId, missing: Missing, (buffer, offset): Byte) {
        let mut first = earlier as usize;
        let mut second = self.accesses.len() - 1;
        if matches!(missing, Missing::Barrier | Missing::Signal) {
            (first, second) = self.in_program_order(first, second);
        }
        let first = &self.accesses[first];
        let second = &self.accesses[second];
        self.reported.insert(places(first, second));
        let conflict = match (first.effect.writes(), second.effect.writes()) {
            (true, true) => Conflict::WriteAfterWrite,
            (true, false) => Conflict::ReadAfterWrite,
            (false, _) => Conflict::WriteAfterRead,
        };
        let buffer = self.memory.name(buffer).to_owned();
        let race = GlobalRace { conflict, buffer, offset, first_workgroup: first.workgroup, missing };
        let hazard = Hazard {
            workgroup: second.workgroup,
            epoch: second.moment.passed.into(),
            first: WarpSite { warp: first.moment.warp as usize, site: first.site },
            second: WarpSite { warp: second.moment.warp as usize, site: second.site },
            kind: HazardKind::GlobalRace(race),
        };
        if first.effect == GlobalEffect::Load && second.effect.is_atomic() {
            self.races_with_atomics.push((first.site.place, hazard));
        } else if second.effect == GlobalEffect::Load && first.effect.is_atomic() {
            self.races_with_atomics.push((second.site.place, hazard));
        } else {
            merge(&mut self.hazards, [hazard]);
        }
    }
}

fn places(one: &Access, other: &Access) -> (u64, u64) {
    (one.site.place.min(other.site.place), one.site.place.max(other.site.place))
}
