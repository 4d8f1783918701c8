//! Runs a slice of the kernel on a guess or on a given launch, and notes what it covers and what is wrong.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::dataflow::Access;
use super::flaw::{Flaw, Kind, Severity};
use super::footprint::Footprint;
use super::guess::Guess;
use super::kernel::Kernel;
use super::slice::{Check, Slice};
use crate::ir::{OpId, Value};
use crate::sim::interpret::{self, Number, Probe, State, Treatment, Trips, run_slice};
use crate::sim::launch::{Launch, Monitor};
use crate::sim::memory::Memory;

/// With no other workgroup running, a wait that lasts this many trips will last for ever.
const MAX_SPINS: u32 = 8;

const BULKY_BYTES: usize = 1 << 24;

/// What a guess does.
#[derive(Clone, Debug)]
pub struct Trial {
    pub trips: Trips,
    /// The loops and the ends of branches that the run came to, and the checked accesses that touched memory.
    pub reached: BTreeSet<OpId>,
    /// The worst first.
    pub flaws: Vec<Flaw>,
    /// Whether a value that steers the kernel was read from before its buffer.
    pub strayed: bool,
    /// Whether a workgroup was steered by what another had stored.
    pub has_handover: bool,
    /// By argument, the bytes that its buffer needs. Only a slice with addresses tells.
    pub extents: Vec<usize>,
    /// By argument, the elements from the first that is written to the last. Likewise.
    pub written_spans: Vec<u64>,
    pub steps: u64,
}

impl Trial {
    /// Runs the guess's workgroups in turn. `launch` is scratch space.
    pub fn of(runner: &Runner, guess: &Guess, launch: &mut Launch) -> Trial {
        let kernel = runner.kernel;
        guess.apply(kernel, launch);
        let watcher = Watcher::new(kernel, runner.slice, Source::Guess(guess));
        let (mut trips, mut steps) = (Trips::default(), 0);
        for id in guess.workgroups(kernel) {
            watcher.notes.borrow_mut().workgroup = id;
            match run_slice(kernel.module, launch, id, &watcher, runner.max_steps, runner.monitor) {
                Ok(run) => {
                    trips.merge(&run.trips);
                    steps += run.steps;
                    if let Some(op) = run.stopped_at {
                        watcher.note_endless(op);
                    }
                }
                Err(interpret::Error::Stopped(_)) => watcher.note_endless(kernel.function),
                Err(error) => {
                    watcher.notes.borrow_mut().flaw(Kind::Unrunnable(error.to_string()), kernel.function, vec![])
                }
            }
        }
        let Notes { reached, unmasked, mut flaws, strayed, has_handover, footprint, .. } = watcher.notes.into_inner();
        flaws.extend(unmasked.into_iter().filter_map(|(op, elements)| masked_off(kernel, op, elements)));
        flaws.extend(footprint.flaws(kernel, guess.company));
        flaws.sort_by(|one, other| one.kind.cmp(&other.kind));
        let (extents, written_spans) = (footprint.extents(), footprint.written_spans());
        Trial { trips, reached, flaws, strayed, has_handover, extents, written_spans, steps }
    }

    pub fn flaws_of(&self, severity: Severity) -> impl Iterator<Item = &Flaw> {
        self.flaws.iter().filter(move |flaw| flaw.kind.severity() == severity)
    }

    /// Whether its buffers take longer to copy and compare than a short launch takes to run.
    pub fn is_bulky(&self) -> bool {
        self.extents.iter().sum::<usize>() > BULKY_BYTES
    }

    pub fn is_sound(&self) -> bool {
        self.flaws_of(Severity::Unsound).next().is_none()
    }
}

/// The flaw of an access whose mask lets at most a sixteenth of its elements through. Each further halving adds one.
fn masked_off(kernel: &Kernel, op: OpId, unmasked: usize) -> Option<Flaw> {
    const WHOLLY: u32 = 32;
    let mask = Access::of(kernel.module, op)?.mask?;
    let halvings = kernel.module.ty(mask).size().checked_div(unmasked).map_or(WHOLLY, usize::ilog2);
    let amount = u64::from(halvings.saturating_sub(3));
    if amount == 0 { None } else { Some(Flaw { kind: Kind::MaskedOff, op, values: vec![mask], amount }) }
}

/// A slice, and the limits on running it.
pub struct Runner<'a> {
    pub kernel: &'a Kernel<'a>,
    pub slice: &'a Slice,
    pub max_steps: u64,
    pub monitor: &'a Monitor,
}

/// The trips of these workgroups of a given launch, run one after another.
pub fn count_trips(
    kernel: &Kernel,
    launch: &Launch,
    workgroups: &[[u32; 3]],
    monitor: &Monitor,
) -> Result<Trips, interpret::Error> {
    let slice = Slice::trips(kernel);
    let watcher = Watcher::new(kernel, &slice, Source::Launch(launch));
    let mut trips = Trips::default();
    for &id in workgroups {
        trips.merge(&run_slice(kernel.module, launch, id, &watcher, u64::MAX, monitor)?.trips);
    }
    Ok(trips)
}

/// What the buffers hold before the kernel runs.
enum Source<'a> {
    Guess(&'a Guess),
    Launch(&'a Launch),
}

struct Notes {
    workgroup: [u32; 3],
    reached: BTreeSet<OpId>,
    /// For each access with a mask, the most elements that it has let through at once.
    unmasked: BTreeMap<OpId, usize>,
    flaws: Vec<Flaw>,
    strayed: bool,
    has_handover: bool,
    footprint: Footprint,
    /// The bytes that the slice has stored, by address, each with the workgroup that did.
    stored: FxHashMap<u64, (u8, [u32; 3])>,
}

impl Notes {
    fn flaw(&mut self, kind: Kind, op: OpId, values: Vec<Value>) {
        if !self.flaws.iter().any(|known| known.op == op && known.kind == kind) {
            self.flaws.push(Flaw { kind, op, values, amount: 1 });
        }
    }
}

struct Watcher<'a> {
    kernel: &'a Kernel<'a>,
    slice: &'a Slice,
    source: Source<'a>,
    notes: RefCell<Notes>,
}

impl<'a> Watcher<'a> {
    fn new(kernel: &'a Kernel<'a>, slice: &'a Slice, source: Source<'a>) -> Self {
        let notes = Notes {
            workgroup: [0; 3],
            reached: BTreeSet::new(),
            unmasked: BTreeMap::new(),
            flaws: Vec::new(),
            strayed: false,
            has_handover: false,
            footprint: Footprint::new(kernel),
            stored: FxHashMap::default(),
        };
        Self { kernel, slice, source, notes: RefCell::new(notes) }
    }

    /// Blames the loops around the op at which a run was cut short.
    fn note_endless(&self, op: OpId) {
        let around = self.kernel.module.ancestors(op);
        let values = around.flat_map(|outer| self.kernel.dataflow.deciding(outer)).collect();
        self.notes.borrow_mut().flaw(Kind::Endless, op, values);
    }

    /// Returns what is wrong, if anything.
    fn check(&self, op: OpId, check: &Check, state: &State) -> Option<Kind> {
        let module = self.kernel.module;
        let has_zero = |value: Value| state.elements(value).is_some_and(|elements| elements.entries().contains(&0));
        match *check {
            Check::Reached => _ = self.notes.borrow_mut().reached.insert(op),
            Check::Holds(condition) if has_zero(condition) => return Some(Kind::BrokenAssumption),
            Check::Divisor(divisor) if has_zero(divisor) => return Some(Kind::ZeroDivisor),
            Check::SpinWait(_) if state.iteration() > Some(MAX_SPINS) => return Some(Kind::Endless),
            Check::Holds(_) | Check::Divisor(_) | Check::SpinWait(_) => {}
            Check::Access(access) => return self.check_access(access, state),
            Check::Slot { index, slots } => {
                self.notes.borrow_mut().reached.insert(op);
                if state.elements(index)?.entries().iter().any(|&slot| slot >= slots as u64) {
                    return Some(Kind::OutsideRing);
                }
            }
            Check::Hints(ref hints) => {
                if !hints.hold_for(module, state.elements(hints.value)?) {
                    return Some(Kind::BrokenHint);
                }
            }
        }
        None
    }

    fn check_access(&self, access: Access, state: &State) -> Option<Kind> {
        let module = self.kernel.module;
        let mut addresses = state.elements(access.pointers)?.expanded(module.ty(access.shaped_like()).size());
        if let Some(offsets) = access.offsets {
            let (number, offsets) = (Number::of(module.ty(offsets)), state.elements(offsets)?);
            for (element, address) in addresses.iter_mut().enumerate() {
                let bytes = number.signed(offsets.at(element)).wrapping_mul(access.element_bytes as i64);
                *address = address.wrapping_add_signed(bytes);
            }
        }
        let notes = &mut *self.notes.borrow_mut();
        if let Some(mask) = access.mask {
            let is_on = state.elements(mask)?;
            if is_on.entries().contains(&0) {
                let live = addresses.iter().enumerate().filter(|&(element, _)| is_on.at(element) != 0);
                addresses = live.map(|(_, &address)| address).collect();
            }
            let most = notes.unmasked.entry(access.op).or_default();
            *most = addresses.len().max(*most);
            if addresses.is_empty() {
                return None;
            }
        }
        notes.reached.insert(access.op);
        notes.footprint.add(self.kernel, access, notes.workgroup, &addresses)
    }

    /// `None` outside the buffers.
    fn initial_byte(&self, address: u64) -> Option<u8> {
        let (argument, offset) = Memory::nearest(address);
        let offset = usize::try_from(offset).ok()?;
        match self.source {
            Source::Guess(guess) => {
                Some(self.kernel.contents.get(argument)?.byte(guess.table(self.kernel, argument), offset))
            }
            Source::Launch(launch) => launch.buffer_at(argument)?.bytes.get(offset).copied(),
        }
    }
}

impl Probe for Watcher<'_> {
    fn visit(&self, op: OpId, state: &State) -> Treatment {
        for check in &self.slice.checks[op] {
            match self.check(op, check, state) {
                None => {}
                Some(Kind::Endless) => return Treatment::Stop,
                Some(kind) => self.notes.borrow_mut().flaw(kind, op, check.values()),
            }
        }
        self.slice.treatments[op]
    }

    fn needs_lds(&self) -> bool {
        self.slice.needs_lds
    }

    fn load(&self, address: u64, size: usize) -> u64 {
        let mut notes = self.notes.borrow_mut();
        let mut bytes = [0; 8];
        for (index, byte) in bytes[..size].iter_mut().enumerate() {
            let at = address.wrapping_add(index as u64);
            if let Some(&(stored, by)) = notes.stored.get(&at) {
                *byte = stored;
                notes.has_handover |= by != notes.workgroup;
            } else if let Some(initial) = self.initial_byte(at) {
                *byte = initial;
            } else {
                notes.strayed = true;
            }
        }
        u64::from_le_bytes(bytes)
    }

    fn store(&self, address: u64, size: usize, bits: u64) {
        let notes = &mut *self.notes.borrow_mut();
        for (index, &byte) in bits.to_le_bytes()[..size].iter().enumerate() {
            notes.stored.insert(address.wrapping_add(index as u64), (byte, notes.workgroup));
        }
    }
}
