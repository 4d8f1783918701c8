//! One workgroup: its cohorts, what they share, and the loop that runs them from barrier to barrier.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use super::control::Frame;
use super::dispatch::{Exec, Fault, Flow};
use super::global::Scratch;
use super::lds::Lds;
use super::placement::{Placements, Warps};
use super::slice::Probe;
use super::tma::Mbarrier;
use super::value::{Data, Slot};
use super::{Error, Seen};
use crate::ir::{self, Module, OpId, Value};
use crate::sim::hazard::{Site, Tracker};
use crate::sim::launch::Meter;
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
    Rehearsal {
        trips: u32,
    },
    /// The ops that the probe asks for, on its memory.
    Slice {
        probe: &'a dyn Probe,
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
    pub tracker: Tracker,
    pub track_hazards: bool,
    pub seen: Seen,
    last_uses: SecondaryMap<OpId, Vec<Value>>,
}

impl Cohort {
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
        let (num_warps, warp_size) = (module.num_warps().unwrap_or(1), module.warp_size().unwrap_or(1));
        if !(1..=MAX_WARPS).contains(&num_warps) || !(1..=MAX_WARP_SIZE).contains(&warp_size) {
            let message =
                format!("{num_warps} warps of {warp_size} threads: the limits are {MAX_WARPS} and {MAX_WARP_SIZE}");
            return Err(module.error(module.kernel()?, message));
        }
        Ok(Self {
            module,
            mode,
            id,
            num_warps,
            warp_size,
            lds: match mode {
                Mode::Slice { probe, .. } if !probe.needs_lds() => Lds::none(),
                _ => Lds::new(module)?,
            },
            mbarriers: FxHashMap::default(),
            mailboxes: FxHashMap::default(),
            placements: Placements::default(),
            tracker: Tracker::new(id, num_warps),
            // Hazards that involve mbarriers are the sanitizer's to find.
            track_hazards: track_hazards && module.arch().is_some_and(|arch| arch.is_amd()),
            seen: Seen::default(),
            last_uses: if let Mode::Numbers { .. } = mode { last_uses(module) } else { SecondaryMap::new() },
        })
    }

    pub fn run(mut self, arguments: &[Data], meter: &mut Meter) -> Result<Seen, Error> {
        let kernel = self.module.kernel()?;
        let entry = self.module[kernel].entry(0).ok_or_else(|| self.module.error(kernel, "the kernel has no body"))?;
        let mut values = SecondaryMap::new();
        for (&parameter, data) in self.module[entry].arguments.iter().zip(arguments) {
            values[parameter] = Slot { data: data.clone(), pending: None };
        }
        let frames = vec![Frame::at_start(entry, None)];
        let mut cohorts =
            vec![Cohort { warps: Warps::all(self.num_warps), values, frames, phase: 0, tables: FxHashMap::default() }];
        loop {
            let mut index = 0;
            while index < cohorts.len() {
                match self.run_to_barrier(&mut cohorts[index], meter)? {
                    Some(parted) => cohorts.insert(index + 1, parted),
                    None => index += 1,
                }
            }
            cohorts.retain(|cohort| !cohort.frames.is_empty());
            if cohorts.is_empty() {
                return Ok(Seen { hazards: self.tracker.finish(), ..self.seen });
            }
            self.tracker.release();
        }
    }

    /// Stops early if the cohort splits, and returns the warps that left it.
    fn run_to_barrier(&mut self, cohort: &mut Cohort, meter: &mut Meter) -> Result<Option<Cohort>, Error> {
        let module = self.module;
        while let Some(frame) = cohort.frames.last() {
            let Some(&id) = module[frame.block].ops().get(frame.next) else {
                return Err(module.error(module.kernel()?, "a block has no terminator").into());
            };
            let site = cohort.site(id);
            let mut exec = Exec { module, group: self, cohort, id, op: &module[id] };
            meter.spend(exec.cost())?;
            match exec.execute() {
                Ok(Flow::Next) => {
                    self.last_uses[id].iter().for_each(|&dead| cohort.values[dead] = Slot::default());
                    cohort.advance();
                }
                Ok(Flow::Jumped) => {}
                Ok(flow @ (Flow::Barrier | Flow::BarrierWithin)) => {
                    if flow == Flow::Barrier {
                        cohort.advance()
                    } else {
                        cohort.phase += 1
                    }
                    cohort.warps.iter().for_each(|warp| self.tracker.arrive(warp, site));
                    return Ok(None);
                }
                Err(Fault::Diverged(staying)) => {
                    let leaving = Cohort { warps: cohort.warps.without(staying), ..cohort.clone() };
                    cohort.warps = staying;
                    return Ok(Some(leaving));
                }
                Err(Fault::Unsupported(cause)) => return Err(self.error(id, site, &cause).into()),
                Err(Fault::OutOfBounds(cause)) => {
                    return Err(Error::OutOfBounds(self.error(id, site, &cause)));
                }
            }
            if cohort.frames.is_empty() {
                cohort.warps.iter().for_each(|warp| self.tracker.exit(warp, site));
            }
        }
        Ok(None)
    }

    pub fn error(&self, op: OpId, site: Site, cause: &str) -> ir::Error {
        let iteration = site.iteration.map(|trip| format!(", iteration {trip}")).unwrap_or_default();
        self.module.error(op, format!("{} in workgroup {:?}{iteration}: {cause}", self.module[op].kind.name(), self.id))
    }
}
