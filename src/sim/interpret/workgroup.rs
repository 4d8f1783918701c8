//! One workgroup: its cohorts, what they share, and the loop that runs them from barrier to barrier.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::control::Frame;
use super::dispatch::{Exec, Fault, Flow};
use super::global::Scratch;
use super::lds::Lds;
use super::placement::{Placements, Warps};
use super::tma::Mbarrier;
use super::value::{Data, Slot};
use super::{Error, Seen};
use crate::ir::{self, Module, OpId, Value};
use crate::sim::event::{Emitter, Event, Observer, Site};
use crate::sim::hazard::Checks;
use crate::sim::launch::{Meter, Poll, Resumable, Status};
use crate::sim::memory::Memory;

const MAX_WARPS: usize = 32;
const MAX_WARP_SIZE: usize = 64;

#[derive(Clone, Copy)]
pub enum Mode<'a> {
    Numbers {
        memory: &'a Memory,
        grid: [u32; 3],
        scratch: &'a Scratch,
    },
    /// Scalars and LDS addresses only, with loops cut to this many trips.
    Dry {
        trips: u32,
    },
    /// The ops that a probe asks for, on its memory.
    Slice {
        needs_lds: bool,
        grid: [u32; 3],
    },
}

/// Warps that have taken the same path.
#[derive(Clone)]
pub struct Cohort {
    pub warps: Warps,
    pub values: SecondaryMap<Value, Slot>,
    /// Empty once the kernel has returned.
    pub frames: Vec<Frame>,
    /// How many of its own barriers the current op has passed.
    pub phase: usize,
    /// The sanitizer's tables by address. Each cohort follows its own copies and waits.
    pub tables: FxHashMap<u64, Vec<i8>>,
}

pub struct Workgroup<'a> {
    pub module: &'a Module,
    pub mode: Mode<'a>,
    pub id: [u32; 3],
    pub num_warps: usize,
    pub warp_size: usize,
    pub lds: Lds,
    pub mbarriers: FxHashMap<usize, Mbarrier>,
    /// The tensors that cohorts have handed to each other.
    pub mailboxes: FxHashMap<(OpId, Value), Vec<u64>>,
    pub placements: Placements,
    pub events: Emitter<Option<Checks>>,
    /// Set by an op that may be waiting for another workgroup.
    pub poll: Option<Poll>,
    pub seen: Seen,
    last_uses: SecondaryMap<OpId, Vec<Value>>,
}

/// Why a cohort has stopped running.
enum Halt {
    /// At a barrier, or at the kernel's end.
    Blocked,
    /// These warps have left it.
    Parted(Cohort),
    Paused,
}

impl Cohort {
    /// All warps, at the start of the kernel.
    pub fn at_entry(module: &Module, arguments: &[Data], num_warps: usize) -> ir::Result<Self> {
        let kernel = module.kernel()?;
        let entry = module[kernel].entry(0).ok_or_else(|| module.error(kernel, "the kernel has no body"))?;
        let mut values = SecondaryMap::new();
        for (&parameter, data) in module[entry].arguments.iter().zip(arguments) {
            values[parameter] = Slot { data: data.clone(), pending: None };
        }
        let frames = vec![Frame::at_start(entry, None)];
        Ok(Self { warps: Warps::all(num_warps), values, frames, phase: 0, tables: FxHashMap::default() })
    }

    /// The trip of the innermost loop.
    pub fn iteration(&self) -> Option<u32> {
        self.frames.iter().rev().find_map(|frame| frame.trip)
    }

    pub fn site(&self, op: OpId) -> Site {
        Site { place: op.index() as u64, iteration: self.iteration() }
    }
}

/// For each op, the tensors that nothing needs after it. Dropping them keeps a run's memory near what is live.
fn last_uses(module: &Module) -> SecondaryMap<OpId, Vec<Value>> {
    let (uses, mut last_uses) = (module.uses(), SecondaryMap::<OpId, Vec<Value>>::new());
    for op in module.walk() {
        let block = module.block_of(op);
        for &value in module[op].results.iter().filter(|&&value| module.ty(value).is_tensor()) {
            let users: Option<Vec<OpId>> = uses[value].iter().map(|used| module.ancestor_in(block, used.op)).collect();
            if let Some(&last) = users.as_ref().and_then(|users| users.last()) {
                last_uses[last].push(value);
            }
        }
    }
    last_uses
}

impl<'a> Workgroup<'a> {
    pub fn new(module: &'a Module, mode: Mode<'a>, id: [u32; 3], track_hazards: bool) -> ir::Result<Self> {
        let num_warps = module.num_warps().unwrap_or(1);
        let warp_size = module.warp_size().unwrap_or(1);
        if !(1..=MAX_WARPS).contains(&num_warps) || !(1..=MAX_WARP_SIZE).contains(&warp_size) {
            let message =
                format!("{num_warps} warps of {warp_size} threads: the limits are {MAX_WARPS} and {MAX_WARP_SIZE}");
            return Err(module.error(module.kernel()?, message));
        }
        // Hazards that involve mbarriers are the sanitizer's to find.
        let is_amd = module.arch().is_some_and(|arch| arch.is_amd());
        let checks = if track_hazards && is_amd { Some(Checks::new(id, num_warps)) } else { None };
        Ok(Self {
            module,
            mode,
            id,
            num_warps,
            warp_size,
            lds: match mode {
                Mode::Slice { needs_lds: false, .. } => Lds::none(),
                _ => Lds::new(module)?,
            },
            mbarriers: FxHashMap::default(),
            mailboxes: FxHashMap::default(),
            placements: Placements::default(),
            events: Emitter::new(num_warps, checks),
            poll: None,
            seen: Seen::default(),
            last_uses: if let Mode::Numbers { .. } = mode { last_uses(module) } else { SecondaryMap::new() },
        })
    }

    fn run_to_barrier(&mut self, cohort: &mut Cohort, meter: &mut Meter) -> Result<Halt, Error> {
        let module = self.module;
        while let Some(frame) = cohort.frames.last() {
            let Some(&id) = module[frame.block].ops().get(frame.next) else {
                return Err(module.error(module.kernel()?, "a block has no terminator").into());
            };
            let site = cohort.site(id);
            let mut exec = Exec { module, group: self, cohort, id, op: &module[id], probe: None };
            // An op with barriers of its own makes its access in the first phase.
            let effect = if exec.cohort.phase == 0 { exec.global_effect() } else { None };
            if meter.must_pause() || (effect.is_some_and(|effect| effect.is_signal()) && !meter.may_signal()) {
                return Ok(Halt::Paused);
            }
            meter.spend(exec.cost())?;
            let flow = exec.execute();
            if let Some(poll) = self.poll.take() {
                meter.note_poll(poll);
            } else if effect.is_some() || module[id].kind.is_dot() {
                meter.note_progress();
            }
            if effect.is_some() && self.events.observer.is_full() {
                meter.note_full_log();
            }
            match flow {
                Ok(Flow::Next) => {
                    for &dead in &self.last_uses[id] {
                        cohort.values[dead] = Slot::default();
                    }
                    cohort.advance();
                }
                Ok(Flow::Jumped) => {}
                Ok(flow @ (Flow::Barrier | Flow::BarrierWithin)) => {
                    if flow == Flow::Barrier {
                        cohort.advance()
                    } else {
                        cohort.phase += 1
                    }
                    self.emit_for(cohort.warps, |warp| Event::Arrive { warp, site });
                    return Ok(Halt::Blocked);
                }
                Err(Fault::Diverged(staying)) => {
                    let leaving = Cohort { warps: cohort.warps.without(staying), ..cohort.clone() };
                    cohort.warps = staying;
                    return Ok(Halt::Parted(leaving));
                }
                Err(Fault::Unsupported(cause)) => return Err(self.error(id, site, &cause).into()),
                Err(Fault::OutOfBounds(cause)) => {
                    return Err(Error::OutOfBounds(self.error(id, site, &cause)));
                }
            }
            if cohort.frames.is_empty() {
                self.emit_for(cohort.warps, |warp| Event::Exit { warp, site });
            }
        }
        Ok(Halt::Blocked)
    }

    fn emit_for(&mut self, warps: Warps, event: impl Fn(usize) -> Event<'static>) {
        for warp in warps.iter() {
            self.events.emit(event(warp));
        }
    }

    pub fn error(&self, op: OpId, site: Site, cause: &str) -> ir::Error {
        let iteration = site.iteration.map(|trip| format!(", iteration {trip}")).unwrap_or_default();
        self.module.error(op, format!("{} in workgroup {:?}{iteration}: {cause}", self.module[op].kind.name(), self.id))
    }
}

/// A workgroup with its cohorts, which can pause between any two ops.
pub struct Runner<'a> {
    group: Workgroup<'a>,
    cohorts: Vec<Cohort>,
    /// The cohorts before this one have reached the next barrier.
    next: usize,
}

impl<'a> Runner<'a> {
    pub fn new(
        module: &'a Module,
        mode: Mode<'a>,
        id: [u32; 3],
        arguments: &[Data],
        track_hazards: bool,
    ) -> Result<Self, Error> {
        let group = Workgroup::new(module, mode, id, track_hazards)?;
        let cohorts = vec![Cohort::at_entry(module, arguments, group.num_warps)?];
        Ok(Self { group, cohorts, next: 0 })
    }

    pub fn run_alone(mut self, meter: &mut Meter) -> Result<Seen, Error> {
        while self.resume(meter)? == Status::Paused {
            meter.resume_alone();
        }
        let hazards = self.checks().take().map(Checks::finish).unwrap_or_default();
        Ok(Seen { hazards, ..self.finish() })
    }
}

impl Resumable for Runner<'_> {
    type Error = Error;
    type Output = Seen;

    fn resume(&mut self, meter: &mut Meter) -> Result<Status, Error> {
        loop {
            while let Some(cohort) = self.cohorts.get_mut(self.next) {
                match self.group.run_to_barrier(cohort, meter)? {
                    Halt::Blocked => self.next += 1,
                    Halt::Parted(parted) => self.cohorts.insert(self.next + 1, parted),
                    Halt::Paused => return Ok(Status::Paused),
                }
            }
            self.cohorts.retain(|cohort| !cohort.frames.is_empty());
            if self.cohorts.is_empty() {
                return Ok(Status::Ended);
            }
            self.group.events.emit(Event::BarrierDone);
            self.next = 0;
        }
    }

    fn checks(&mut self) -> &mut Option<Checks> {
        &mut self.group.events.observer
    }

    fn finish(self) -> Seen {
        self.group.seen
    }
}
